"""Checks of the rating, count, time and feature columns."""

import datetime
from typing import Any

import numpy as np

from lcsrec._core.checks import as_column
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._core.ids import Coded, is_missing
from lcsrec._core.rows import owners
from lcsrec._kernels import _arrays
from lcsrec._tables.columns import NO_FEATURES
from lcsrec._tables.dates import parse_time_texts
from lcsrec._types import Array


def number_column(values: Any, name: str) -> Array:
    column = as_column(values, name)
    if column.dtype == object:
        _refuse_missing(column, name)
        text = next((value for value in column if isinstance(value, str | bytes)), None)
        if text is not None:
            raise InputTypeError(f"{name} must be numbers, not text such as {text!r}")
        column = column.astype(np.float64)
    if column.dtype.kind not in "biuf":
        raise InputTypeError(f"{name} must be numbers, not {column.dtype}")
    if not np.isfinite(column).all():
        position = np.isfinite(column).argmin()
        raise InputError(f"{name} must be finite, but position {position} is {column[position]}")
    return column


def count_column(values: Any) -> Array:
    column = number_column(values, "counts").astype(np.float64)
    if (column < 0).any():
        raise InputError(f"counts cannot be negative, but position {column.argmin()} is")
    return column


def time_column(values: Any) -> Array:
    """Times as int64, float64 or datetime64, with nothing rounded."""
    column = as_column(values, "times")
    if column.dtype.kind in "OUT" and len(column):
        _refuse_missing(column, "times")
        if isinstance(column[0], str):
            return parse_time_texts(column)
        if isinstance(column[0], datetime.date):
            column = np.array([_in_utc(moment) for moment in column])
    if column.dtype.kind in "Mm":
        if np.isnat(column).any():
            raise InputError(f"times has a missing value at position {np.isnat(column).argmax()}")
        return column
    column = number_column(column, "times")
    if column.dtype.kind == "f":
        return column.astype(np.float64) + 0.0
    if column.dtype.kind == "u" and column.max(initial=0) >= 2**63:
        raise InputError("times must fit int64")
    return column.astype(np.int64, copy=False)


def split_features(joined: Coded) -> tuple[Array, Coded]:
    """The row and the value of each feature, from cells that hold none, one or several."""
    lists = []
    for cell in joined.values:
        parts = (
            cell.split("|")
            if isinstance(cell, str)
            else cell
            if isinstance(cell, tuple)
            else [cell]
        )
        parts = [part.strip() if isinstance(part, str) else part for part in parts]
        lists.append([p for p in parts if not is_missing(p) and str(p).lower() != NO_FEATURES])
    offsets = np.cumsum([0, *map(len, lists)])
    values, codes = _arrays.number_objects([part for parts in lists for part in parts])
    row_offsets, places = _arrays.concat_ranges(offsets[joined.codes], offsets[joined.codes + 1])
    return owners(row_offsets), Coded(values, codes[places])


def _refuse_missing(column: Array, name: str) -> None:
    position = next((i for i, value in enumerate(column.tolist()) if is_missing(value)), None)
    if position is not None:
        raise InputError(f"{name} has a missing value at position {position}")


def _in_utc(moment: Any) -> np.datetime64:
    if hasattr(moment, "to_datetime64"):  # pandas' timestamps hold nanoseconds
        return np.datetime64(moment.to_datetime64())
    if getattr(moment, "tzinfo", None) is not None:
        moment = moment.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(moment, "us")
