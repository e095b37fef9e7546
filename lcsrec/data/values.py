"""Checks of the rating, count and time columns."""

import datetime
from typing import Any

import numpy as np

from lcsrec._core.checks import as_column
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._core.ids import is_missing
from lcsrec._kernels import _arrays
from lcsrec._types import Array

_PACKED_DATES = 1900_01_01, 2100_12_31


def number_column(values: Any, name: str) -> Array:
    column = as_column(values, name)
    if column.dtype == object:
        _refuse_missing(column, name)
        text = next((value for value in column if isinstance(value, str | bytes)), None)
        if text is not None:
            raise InputTypeError(f"{name} must be numbers, not text such as {text!r}")
        try:
            column = column.astype(np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputTypeError(f"{name} must be numbers ({error})") from None
    if column.dtype.kind not in "biuf":
        raise InputTypeError(f"{name} must be numbers, not {column.dtype}")
    if column.dtype.kind == "f" and not np.isfinite(column).all():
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
        if isinstance(column[0], str | datetime.date):
            from lcsrec._tables.dates import times_of_objects

            column = times_of_objects(column.tolist())
    if column.dtype.kind in "Mm":
        if np.isnat(column).any():
            raise InputError(f"times has a missing value at position {np.isnat(column).argmax()}")
        return column
    column = number_column(column, "times")
    if column.dtype.kind == "f":
        return _packed_dates(column.astype(np.float64) + 0.0)
    if column.dtype.kind == "u" and column.max(initial=0) >= 2**63:
        raise InputError("times must fit int64")
    return _packed_dates(column.astype(np.int64, copy=False))


def _packed_dates(numbers: Array) -> Array:
    """20240131 is a date, if every number reads as one."""
    first, last = _PACKED_DATES
    if not len(numbers) or not first <= numbers[0] <= last:
        return numbers
    if numbers.min() < first or numbers.max() > last or (numbers % 1).any():
        return numbers
    distinct, codes = _arrays.factorize(np.ascontiguousarray(numbers, np.int64))
    try:
        days = [datetime.date.fromisoformat(str(number)) for number in distinct]
    except ValueError:
        return numbers
    dates: Array = np.array(days, "M8[us]")
    return dates[codes]


def _refuse_missing(column: Array, name: str) -> None:
    position = next((i for i, value in enumerate(column.tolist()) if is_missing(value)), None)
    if position is not None:
        raise InputError(f"{name} has a missing value at position {position}")
