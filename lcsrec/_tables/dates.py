"""Times from text, and from columns of year, month and day."""

from collections.abc import Callable, Sequence

import numpy as np

from lcsrec._core.errors import InputError
from lcsrec._tables.database import Database, literal, open_database
from lcsrec._types import Array

Blame = Callable[[int, str], ValueError]
"""Makes the error for a row's position and what is wrong with its value."""

_WAY_OUT = "give its format with time_format= (--time-format), such as '%d/%m/%Y %H:%M'"
_CLOCKS = [
    f"{joint}{clock}{zone}"
    for clock in ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p")
    for joint in (" ", ", ")
    for zone in ("", "%z", " %z")
]
_SERIAL_DAYS = 25_569, 55_000  # from 1970 to 2050
_YEARS = ("%y", "%Y")  # two digits first, or 24 would be the year 24
_YEAR_FIRST = [f"%Y{mark}%m{mark}%d" for mark in "-/."]
_MONTH_NAMED = [
    spelling.format(month=month, year=year)
    for spelling in (
        "%d {month} {year}",
        "%d-{month}-{year}",
        "{month} %d, {year}",
        "{month} %d {year}",
    )
    for month in ("%b", "%B")
    for year in _YEARS
]
_DAY_FIRST = [f"%d{mark}%m{mark}{year}" for mark in "/-." for year in _YEARS]
_MONTH_FIRST = [f"%m{mark}%d{mark}{year}" for mark in "/-" for year in _YEARS]


def parse_times(
    database: Database, text: str, source: str, time_format: str | None, blame: Blame
) -> Array:
    """The expression `text` over `source`, as numbers if it holds numbers, else as datetime64."""
    database.run("SET TimeZone = 'UTC'")

    def select(expression: str) -> Array:
        return database.column(f"SELECT {expression} FROM {source}")

    if time_format is not None:
        moments = select(f"epoch_us(try_strptime({text}, {literal(time_format)}))")
        return _complete(moments, blame, f"does not fit {time_format!r}").view("M8[us]")
    start = f"(SELECT {text} AS t FROM {source} LIMIT 100)"
    [[is_numeric]] = database.run(f"SELECT 2 * count({_as_number('t')}) > count(*) FROM {start}")
    if is_numeric:
        return _numeric(select, text, blame)
    year_first = f"regexp_matches({text}, '^\\d{{4}}[-/]')"
    moments = select(f"CASE WHEN {year_first} THEN epoch_us(TRY_CAST({text} AS TIMESTAMPTZ)) END")
    if np.ma.is_masked(moments):
        moments = _spelled(database, text, source, moments, blame)
    digits = f"regexp_extract({text}, ':\\d\\d\\.\\d{{6}}(\\d{{1,3}})', 1)"
    finer = select(f"CASE WHEN strlen({text}) > 26 THEN rpad({digits}, 3, '0')::INT ELSE 0 END")
    moments = np.asarray(moments)
    return (moments * 1000 + finer).view("M8[ns]") if finer.any() else moments.view("M8[us]")


def parse_time_texts(texts: Array) -> Array:
    """As `parse_times`, for text in memory."""

    def blame(position: int, problem: str) -> ValueError:
        return InputError(f"the time {texts[position]!r} at position {position} {problem}")

    with open_database() as database:
        values = database.text_list([str(text).strip() for text in texts.tolist()])
        database.run(f"CREATE TABLE texts AS SELECT unnest({values}) AS moment")
        return parse_times(database, "moment", "texts", None, blame)


def from_parts(parts: Sequence[Array], blame: Blame) -> Array:
    """Times from columns of year, month, day and, if given, hour, minute and second."""
    year, month, day, *clock = (np.asarray(part, np.int64) for part in parts)
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1).astype("m8[D]")
    wrong = (month < 1) | (month > 12) | (days.astype("M8[M]") != months)
    moments: Array = days.astype("M8[s]")
    for part, limit, seconds in zip(clock, (24, 60, 61), (3600, 60, 1), strict=False):
        wrong |= (part < 0) | (part >= limit)
        moments += part * np.timedelta64(seconds, "s")
    if wrong.any():
        raise blame(int(wrong.argmax()), "is not a date")
    return moments


def _as_number(text: str) -> str:
    return f"TRY_CAST(replace({text}, ',', '.') AS DOUBLE)"


def _numeric(select: Callable[[str], Array], text: str, blame: Blame) -> Array:
    is_whole = f"regexp_full_match({text}, '-?\\d+(\\.0*)?')"
    whole = select(f"CASE WHEN {is_whole} THEN TRY_CAST({text} AS BIGINT) END")
    if not np.ma.is_masked(whole):
        return numeric_dates(np.asarray(whole))
    rounded = select(f"regexp_matches({text}, '^\\d([.,]\\d{{1,5}})?E\\+')")
    if np.ma.any(rounded):
        raise blame(int(np.ma.argmax(rounded)), "was rounded by a spreadsheet; export it in full")
    numbers = np.ma.masked_invalid(select(_as_number(text)))
    return numeric_dates(_complete(numbers, blame, "is not a number, as the other times are"))


def _complete(column: Array, blame: Blame, problem: str) -> Array:
    if np.ma.is_masked(column):
        raise blame(int(np.ma.getmaskarray(column).argmax()), problem)
    return np.asarray(column)


def numeric_dates(numbers: Array) -> Array:
    """20240131 is a date, and so is a spreadsheet's 45322.5, if every number reads as one."""
    if len(numbers) and _SERIAL_DAYS[0] <= numbers.min() and numbers.max() <= _SERIAL_DAYS[1]:
        return np.asarray(np.rint((numbers - _SERIAL_DAYS[0]) * 864e5), np.int64).view("M8[ms]")
    is_whole = len(numbers) and numbers.dtype.kind == "i"
    if is_whole and numbers.min() >= 1900_01_01 and numbers.max() <= 2100_12_31:
        try:
            parts = numbers // 10000, numbers // 100 % 100, numbers % 100
            return from_parts(parts, lambda position, problem: InputError(problem))
        except ValueError:
            pass
    return numbers


def _spelled(database: Database, text: str, source: str, known: Array, blame: Blame) -> Array:
    """Fill in the times that are not ISO 8601, reading them day first and month first."""
    # Trying a format is slow, so each row meets only those that fit some row of the same shape.
    shape = f"regexp_replace(regexp_replace({text}, '\\d+', '0', 'g'), '\\pL+', 'a', 'g')"
    database.run(
        "CREATE OR REPLACE TABLE examples AS SELECT unnest(list(t ORDER BY hash(t))[:200]) AS t "
        f"FROM (SELECT DISTINCT {text} AS t, {shape} AS s FROM {source}) GROUP BY s LIMIT 20000"
    )
    readings = []
    for dates in (_DAY_FIRST, _MONTH_FIRST):
        dates = _fitting(database, dates, True) + _fitting(
            database, _YEAR_FIRST + _MONTH_NAMED, True
        )
        formats = _fitting(
            database, [date + clock for date in dates for clock in ("", *_CLOCKS)], False
        )
        reading = np.ma.array(known, copy=True)
        if formats:
            parsed = f"epoch_us(try_strptime({text}, [{', '.join(map(literal, formats))}]))"
            unread = np.ma.getmaskarray(known)
            reading[unread] = database.column(f"SELECT {parsed} FROM {source}")[unread]
        readings.append(reading)
    day_first, month_first = readings
    if not np.ma.is_masked(day_first) and not np.ma.is_masked(month_first):
        differ = np.asarray(day_first != month_first)
        if differ.any():
            raise blame(int(differ.argmax()), f"could have the day or the month first; {_WAY_OUT}")
    return _complete(
        max(readings, key=np.ma.count), blame, f"is not a time like the others; {_WAY_OUT}"
    )


def _fitting(database: Database, formats: list[str], as_start: bool) -> list[str]:
    """The formats that read some example, or with `as_start` its part before the clock."""
    text = "regexp_replace(t, ',? \\d+:.*', '')" if as_start else "t"
    tests = [f"count(try_strptime({text}, {literal(format_)}))" for format_ in formats]
    [counts] = database.run(f"SELECT {', '.join(tests)} FROM examples") if tests else [()]
    return [format_ for format_, count in zip(formats, counts, strict=True) if count]
