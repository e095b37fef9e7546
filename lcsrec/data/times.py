"""How long ago something happened, for the options that count days."""

import numpy as np

from lcsrec._core.errors import InputError
from lcsrec._types import Array

_TICKS_PER_DAY = {"D": 1, "h": 24, "m": 1440, "s": 86400, "ms": 864e5, "us": 864e8, "ns": 864e11}
TIME_UNITS = (*_TICKS_PER_DAY, "epoch")
# From these magnitudes on, a number is a date after 1973 in this unit, and hardly anything else.
_EPOCH_UNITS = ((1e17, "ns"), (1e14, "us"), (1e11, "ms"), (1e8, "s"))


def unit_of(times: Array, stated: str | None) -> str | None:
    """What the times count, if that is known. Under "epoch", small numbers count seconds."""
    if times.dtype.kind in "Mm":
        return "date"
    if stated not in (None, "epoch"):
        return stated
    largest = max(times.max(initial=0).item(), -times.min(initial=0).item())
    fallback = "s" if stated or not len(times) else None
    return next((unit for least, unit in _EPOCH_UNITS if largest >= least), fallback)


def in_days(times: Array, stated: str | None) -> Array:
    """Days since 1970."""
    unit = unit_of(times, stated)
    if unit is None:
        raise InputError(
            f"this counts days, and times of up to {times.max():,} could be in any unit; say "
            f"which with time_unit= (--time-unit): one of {', '.join(_TICKS_PER_DAY)}"
        )
    if unit != "date":
        return times / _TICKS_PER_DAY[unit]
    since = times - np.datetime64(0, "s") if times.dtype.kind == "M" else times
    return np.asarray(since / np.timedelta64(1, "D"))
