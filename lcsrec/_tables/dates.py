"""Times from cells of any type: numbers stay numbers, and the rest become moments in UTC."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcsrec._tables.cells import Cells
from lcsrec._tables.roles import NUMBER
from lcsrec._types import Array, Arrow

_WAY_OUT = "give its format with time_format= (--time-format), such as '%d/%m/%Y %H:%M'"
_MOMENT = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>.*?)"
    r"(?:[T, ]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"[ \x{202f}]?(?P<half>[ap]m)? ?(?P<zone>[a-z+-][\w:+/-]*)?(?P<year> \d{4})?)?$"
)
_OFFSET = re.compile(r"(?:Z|UTC?|GMT)?(?:([+-])([01]?\d):?([0-5]\d)?)?", re.IGNORECASE)
_YEARS = ("%y", "%Y")
_UNAMBIGUOUS = [f"%Y{mark}%m{mark}%d" for mark in "-/."] + [
    spelling.replace("M", month).replace("Y", year)
    for spelling in ("%d M Y", "%d-M-Y", "M %d, Y", "M %d Y")
    for month in ("%b", "%B")
    for year in _YEARS
]
_DAY_FIRST = [f"%d{mark}%m{mark}{year}" for mark in "/-." for year in _YEARS]
_MONTH_FIRST = [f"%m{mark}%d{mark}{year}" for mark in "/-" for year in _YEARS]
_NANOSECOND_RANGE = np.datetime64("1678", "us"), np.datetime64("2262", "us")


def to_times(cells: Cells, time_format: str | None = None) -> Array:
    """A time for each row: int64, float64, or datetime64 in microseconds unless it is finer."""
    values = cells.values
    if pa.types.is_date(values.type) or pa.types.is_timestamp(values.type):
        moments = values.to_numpy(zero_copy_only=False)
        is_finer = moments.dtype == "M8[ns]" and (moments.view(np.int64) % 1000).any()
        return cells.by_row(moments if is_finer else moments.astype("M8[us]", copy=False))
    if time_format is not None:
        return cells.by_row(_formatted(cells, time_format))
    if not cells.is_text:
        found = values.to_numpy(zero_copy_only=False)
        if found.dtype.kind == "f":
            cells.refuse(np.isinf(found), "is not a time")
        return cells.by_row(found)
    is_number = cells.matching(NUMBER.pattern)
    return cells.by_row(_numeric(cells, is_number) if is_number.mean() > 0.5 else _spelled(cells))


def times_of_objects(values: list[object]) -> Array:
    """From text, dates and datetimes. Their text loses neither nanoseconds nor offsets."""
    texts = pa.array([str(value).strip() for value in values])
    return to_times(Cells(texts, None, "times, position {}".format))


def _numeric(cells: Cells, is_number: Array) -> Array:
    cells.refuse(~is_number, "is not a number, as the other times are")
    rounded = cells.matching(r"\d([.,]\d{1,5})?E\+\d+")
    cells.refuse(rounded, "was rounded by a spreadsheet; export it in full")
    with suppress(pa.ArrowInvalid):
        return np.asarray(pc.replace_substring_regex(cells.values, r"\.0*$", "").cast(pa.int64()))
    numbers = np.asarray(pc.replace_substring(cells.values, ",", ".").cast(pa.float64()))
    cells.refuse(np.isinf(numbers), "is not a time")
    return numbers


def _formatted(cells: Cells, time_format: str) -> Array:
    texts, spelling = cells.values.cast(pa.string()), time_format.replace("%-", "%")
    quick = pc.strptime(texts, spelling, "us", error_is_null=True)
    moments = np.asarray(quick).copy()
    # Arrow is quick, but rolls 30 February over into March, and takes any year and zone.
    is_sure = (np.asarray(pc.day(quick)) > 3) & (moments > np.datetime64("1000"))
    doubtful = np.flatnonzero(~is_sure | ("%z" in spelling.lower()))
    moments[doubtful] = [_moment(text, [spelling]) for text in texts.take(doubtful).to_pylist()]
    cells.refuse(np.isnat(moments), f"does not fit {time_format!r}")
    return moments


def _spelled(cells: Cells) -> Array:
    """Arrow takes each text apart, and Python reads the few distinct days and zones."""
    parts = pc.extract_regex(pc.replace_substring(cells.values, "\n", " "), _MOMENT)
    days = pc.binary_join_element_wise(parts.field("day"), parts.field("year"), pa.scalar(""))
    day_first, month_first = (
        _each(days, partial(_moment, spellings=order + _UNAMBIGUOUS), "M8[us]")
        for order in (_DAY_FIRST, _MONTH_FIRST)
    )
    if not np.isnat(day_first).any() and not np.isnat(month_first).any():
        cells.refuse(day_first != month_first, f"could have the day or the month first; {_WAY_OUT}")
    dates = min(day_first, month_first, key=lambda reading: np.isnat(reading).sum())
    hour, minute, second = (_integers(parts.field(name)) for name in ("hour", "minute", "second"))
    half = np.asarray(pc.index_in(pc.utf8_lower(parts.field("half")), pa.array(["am", "pm", ""])))
    is_wrong = np.isnat(dates) | (hour > np.where(half < 2, 12, 24)) | (minute > 59) | (second > 60)
    cells.refuse(is_wrong, f"is not a date, or not a time like the others; {_WAY_OUT}")
    offsets = _each(parts.field("zone"), _offset, "m8[s]")
    cells.refuse(
        np.isnat(offsets),
        "has a time zone whose name does not fix its offset; write the offset, such as +01:00, "
        "or make the name part of time_format= (--time-format) to ignore it",
    )
    hour = np.where(half < 2, hour % 12 + 12 * half, hour)
    moments: Array = dates + (3600 * hour + 60 * minute + second).astype("m8[s]") - offsets
    digits = pc.utf8_slice_codeunits(pc.utf8_rpad(parts.field("fraction"), 9, "0"), 0, 9)
    nanoseconds = _integers(digits)
    if not (nanoseconds % 1000).any():
        return np.asarray(moments + (nanoseconds // 1000).astype("m8[us]"))
    first, last = _NANOSECOND_RANGE
    problem = "is outside the years 1678 to 2261, which is all that times in nanoseconds can span"
    cells.refuse((moments < first) | (moments >= last), problem)
    return np.asarray(moments + nanoseconds.astype("m8[ns]"))


def _each(texts: Arrow, read: Callable[[str], object], dtype: str) -> Array:
    encoded = pc.dictionary_encode(texts)
    distinct = np.array(list(map(read, encoded.dictionary.to_pylist())), dtype)
    return distinct.take(encoded.indices)


def _integers(digits: Arrow) -> Array:
    return np.asarray(pc.utf8_lpad(digits, 1, "0").cast(pa.int64()))


def _moment(text: str, spellings: list[str]) -> datetime | None:
    """Python remembers only a few spellings, so the one that fits moves to the front."""
    for spelling in spellings:
        with suppress(ValueError, OverflowError, re.error):
            moment = datetime.strptime(text, spelling)
            spellings.sort(key=spelling.__ne__)
            return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    return None


def _offset(zone: str) -> timedelta | None:
    found = _OFFSET.fullmatch(zone)
    if found is None:
        return None
    sign, hours, minutes = found.groups("0")
    return timedelta(hours=int(hours), minutes=int(minutes)) * (-1 if sign == "-" else 1)
