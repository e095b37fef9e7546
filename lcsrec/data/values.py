"""Checks of the rating, count, time and feature columns."""

import datetime
from typing import Any

import numpy as np

from lcsrec._kernels import _arrays
from lcsrec._types import Array, Integers
from lcsrec.data.columns import NO_FEATURES
from lcsrec.data.dates import parse_time_texts
from lcsrec.data.decimals import ordered_bits
from lcsrec.data.ids import Coded, as_column, is_missing
from lcsrec.data.rows import owners

# Magnitudes from which a number counts nanoseconds, microseconds or milliseconds since 1970.
_TICKS_PER_SECOND = ((1e17, 1e9), (1e14, 1e6), (1e11, 1e3))


def number_column(values: Any, name: str) -> Array:
    column = as_column(values, name)
    if column.dtype == object:
        _refuse_missing(column, name)
        text = next((value for value in column if isinstance(value, str | bytes)), None)
        if text is not None:
            raise TypeError(f"{name} must be numbers, not text such as {text!r}")
        column = column.astype(np.float64)
    if column.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be numbers, not {column.dtype}")
    if not np.isfinite(column).all():
        position = np.isfinite(column).argmin()
        raise ValueError(f"{name} must be finite, but position {position} is {column[position]}")
    return column


def count_column(values: Any) -> Array:
    column = number_column(values, "counts").astype(np.float64)
    if (column < 0).any():
        raise ValueError(f"counts cannot be negative, but position {column.argmin()} is")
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
            raise ValueError(f"times has a missing value at position {np.isnat(column).argmax()}")
        return column
    column = number_column(column, "times")
    if column.dtype.kind == "f":
        return column.astype(np.float64) + 0.0
    if column.dtype.kind == "u" and column.max(initial=0) >= 2**63:
        raise ValueError("times must fit int64")
    return column.astype(np.int64, copy=False)


def sort_keys(column: Array) -> Integers:
    """Integers that order as a column of numbers or times does."""
    if column.dtype.kind == "f":
        return ordered_bits(column + 0.0)
    if column.dtype == np.uint64:
        return (column ^ np.uint64(2**63)).view(np.int64)
    return (
        column.view(np.int64) if column.dtype.kind in "Mm" else column.astype(np.int64, copy=False)
    )


def in_days(times: Array) -> Array:
    """Days since 1970. Numbers count seconds, or a finer unit if they are too large for that."""
    if times.dtype.kind in "Mm":
        since = times - np.datetime64(0, "s") if times.dtype.kind == "M" else times
        days: Array = since / np.timedelta64(1, "D")
        return days
    largest = np.abs(times).max(initial=0)
    return times / (86400 * next((ticks for at, ticks in _TICKS_PER_SECOND if largest >= at), 1))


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
    row_offsets, places = _arrays.spread(offsets[joined.codes], offsets[joined.codes + 1])
    return owners(row_offsets), Coded(values, codes[places])


def _refuse_missing(column: Array, name: str) -> None:
    position = next((i for i, value in enumerate(column.tolist()) if is_missing(value)), None)
    if position is not None:
        raise ValueError(f"{name} has a missing value at position {position}")


def _in_utc(moment: Any) -> np.datetime64:
    if hasattr(moment, "to_datetime64"):  # pandas' timestamps hold nanoseconds
        return np.datetime64(moment.to_datetime64())
    if getattr(moment, "tzinfo", None) is not None:
        moment = moment.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(moment, "us")
