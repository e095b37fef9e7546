"""Checks of the arguments that users pass."""

import math
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._types import Array

MOST_ENTRIES = 2**31 - 1  # of interactions, ids or symbols: their positions are int32
_WHOLE = int, numbers.Integral  # int first, since an abstract class is slow to check


def whole_number(name: str, value: object, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, _WHOLE):
        raise InputTypeError(f"{name} must be a whole number, not {value!r}")
    if int(value) < least:
        raise InputError(f"{name} must be at least {least}, not {value}")
    return int(value)


def limit(name: str, value: object, least: int = 0) -> int:
    """A whole number that caps a count, made to fit a kernel's integers. None is no cap."""
    return MOST_ENTRIES if value is None else min(whole_number(name, value, least), MOST_ENTRIES)


def finite_number(name: str, value: object, least: float = -math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputTypeError(f"{name} must be a number, not {value!r}")
    # Through its text, a float32 keeps the decimal that was written.
    number = float(str(value)) if isinstance(value, np.floating) else float(value)
    if not math.isfinite(number):
        raise InputError(f"{name} must be finite, not {value}")
    if number < least:
        raise InputError(f"{name} must be at least {least:g}, not {value}")
    return number


def positive_number(name: str, value: object) -> float:
    number = finite_number(name, value)
    if number <= 0:
        raise InputError(f"{name} must be above 0, not {value}")
    return number


def fraction(name: str, value: object) -> float:
    number = finite_number(name, value)
    if not 0 < number < 1:
        raise InputError(f"{name} must be between 0 and 1, not {value}")
    return number


def one_of(name: str, value: object, allowed: Iterable[str | None]) -> None:
    allowed = list(allowed)
    if not isinstance(value, str | None) or value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")


def check_count(count: int, what: str, most: int = MOST_ENTRIES) -> None:
    """`what` is a clause with {} for the count."""
    if count > most:
        raise InputError(f"{what.format(f'{count:,}')}, and at most {most:,} are supported")


def as_column(values: Any, name: str) -> Array:
    """A one-dimensional array in which no id or number has changed its value or kind."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputTypeError(f"{name} must be a list or an array, not {values!r}")
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise InputError(f"{name} has a missing value at position {np.argmax(values.mask)}")
    if not hasattr(values, "__array__"):
        values = list(values)
        # NumPy would turn [1, "a"] into text, and large integers of both signs into floats.
        is_flat = values and not isinstance(values[0], str | list | tuple | np.ndarray)
        plain = np.asarray(values) if is_flat else None
        if plain is None or plain.dtype.kind in "US":
            return np.fromiter(values, object, len(values))
        if plain.dtype.kind == "f" and np.abs(plain).max(initial=0) >= 2**53:
            return np.fromiter(values, object, len(values))
        values = plain
    column = np.asarray(values)
    if column.ndim != 1:
        raise InputError(f"{name} must have one dimension, not shape {column.shape}")
    return column
