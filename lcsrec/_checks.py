"""Checks of the arguments that users pass, and of whether a result can fit."""

import math
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_ALWAYS_FITS = 1 << 28  # bytes; smaller results are not worth asking the system about


def whole_number(name: str, value: object, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return int(value)


def finite_number(name: str, value: object, least: float = -math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    # Through its text, a float32 keeps the decimal that was written.
    number = float(str(value)) if isinstance(value, np.floating) else float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, not {value}")
    if number < least:
        raise ValueError(f"{name} must be at least {least:g}, not {value}")
    return number


def one_of(name: str, value: object, allowed: Iterable[str | None]) -> None:
    allowed = list(allowed)
    if not isinstance(value, str | None) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")


def zeros_that_fit(shape: tuple[int, ...], dtype: DTypeLike, way_out: str) -> NDArray[Any]:
    """Zeros, or MemoryError now: the system would promise them, and kill the process later."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    refusal = (
        f"a result of {' × '.join(f'{side:,}' for side in shape)} needs {size / 2**30:,.1f} GiB, "
        f"more than the memory available; {way_out}"
    )
    if size > _ALWAYS_FITS:
        import psutil

        if size > psutil.virtual_memory().available:
            raise MemoryError(refusal)
    try:
        return np.zeros(shape, dtype)
    except MemoryError:
        raise MemoryError(refusal) from None
