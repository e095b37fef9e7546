"""The columns of a table file as ids, numbers and times, or an error that names the cell."""

import re
from functools import partial

import numpy as np

from lcsrec._core.ids import Coded
from lcsrec._tables.columns import simplified, way_to_name
from lcsrec._tables.dates import from_parts, numeric_dates, parse_times
from lcsrec._tables.tables import Table
from lcsrec._types import Array

_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,19})([.,]0+)?")
_DIGITS = re.compile(r"-?[0-9]+([.,]0+)?")
_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[0-9]+")
_SUMMARIES = {"total", "totals", "grandtotal", "sum", "average", "mean"}
_NOT_IDS = {"na", "nan", "inf", "null", "none", *_SUMMARIES}
_SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!"}
_MOST_ODD_IDS = 3  # more kinds of text than this, and the ids are simply text
_LEAST_TIMESTAMP = 1e8
_THOUSANDS = "[1-9]\\d{{0,2}}([{mark}]\\d{{3}})+"


def read_coded(table: Table, text: str) -> Coded:
    """An expression's distinct values and each row's place among them. Null becomes ""."""
    database = table.database
    text = f"coalesce({text}, '')"
    database.run("DROP TYPE IF EXISTS distinct_text")
    database.run(f"CREATE TYPE distinct_text AS ENUM (SELECT DISTINCT {text} FROM rows)")
    [[values]] = database.run("SELECT enum_range(NULL::distinct_text)")
    codes = database.column(f"SELECT enum_code({text}::distinct_text)::INT FROM rows")
    return Coded(values, np.asarray(codes))


def read_plain_integers(table: Table, column: int) -> Array | None:
    """The column, if every cell is an int64 written in the one plain way."""
    value = f"TRY_CAST(c{column} AS BIGINT)"
    if table.types[column] not in ("BIGINT", "INTEGER"):
        if table.types[column].endswith("[]"):
            return None
        value = f"CASE WHEN {value}::VARCHAR = {table.text(column)} THEN {value} END"
    for limit in ("LIMIT 100", ""):  # failing casts are slow, so text is turned away early
        integers = table.database.column(f"SELECT {value} FROM rows {limit}")
        if np.ma.is_masked(integers):
            return None
    return np.asarray(integers)


def read_ids(table: Table, column: int, text_ids: bool) -> Array | Coded:
    integers = None if text_ids else read_plain_integers(table, column)
    if integers is not None:
        return integers
    values, codes = read_coded(table, table.text(column))
    values = [value.strip() for value in values]

    def blame(value: str, problem: str) -> ValueError:
        return table.blame([column], int(np.argmax(codes == values.index(value))), problem)

    if "" in values:
        raise blame("", "")
    if text_ids:
        return Coded(values, codes)
    is_odd = np.array([not _DIGITS.fullmatch(value) for value in values])
    odd = [values[place] for place in np.flatnonzero(is_odd)]
    hint = "remove the row, or if it is an id pass text_ids=True (--text-ids)"
    if odd and all(map(_ROUNDED.fullmatch, odd)):
        raise blame(odd[0], "was rounded by a spreadsheet; export the ids in full")
    name = simplified(table.names[column])
    if 0 < len(odd) <= _MOST_ODD_IDS and len(odd) < len(values):
        markers = [value for value in odd if simplified(value) in {name, "", *_NOT_IDS}]
        if markers or 20 * is_odd[codes].sum() < len(codes):
            raise blame((markers or odd)[0], f"is not a number, as the other ids are; {hint}")
    if errors := _SPREADSHEET_ERRORS.intersection(odd):
        raise blame(min(errors), f"is a spreadsheet's error; {hint}")
    if simplified(values[codes[-1]]) in _SUMMARIES and codes[-1] not in codes[:-1]:
        raise blame(values[codes[-1]], f"looks like a totals row; {hint}")
    return Coded(as_integers_if_all(values), codes)


def as_integers_if_all(texts: list[str]) -> list[str] | list[int]:
    """Integers, unless that would lose a leading zero or they do not fit 64 bits."""
    integers = []
    for text in texts:
        found = _INTEGER.fullmatch(text)
        if not found:
            return texts
        integers.append(int(found[1]))
    least, most = min(integers, default=0), max(integers, default=0)
    fits = (least >= -(2**63) and most < 2**63) or (least >= 0 and most < 2**64)
    return integers if fits else texts


def read_numbers(table: Table, column: int, role: str) -> Array:
    text = f"trim({table.text(column)})"
    plain = f"c{column}" if table.types[column] in ("DOUBLE", "BIGINT") else table.text(column)
    numbers = table.database.column(f"SELECT TRY_CAST({plain} AS DOUBLE) FROM rows")
    if np.ma.is_masked(numbers):
        grouped = _all_grouped(table, text, ",")
        if grouped is not None and role != "count":
            raise table.blame([column], grouped, "could have a decimal or a thousands comma")
        point = "''" if grouped is not None else "'.'"
        unspaced = f"regexp_replace({text}, '[\\s\u00a0\u202f](\\d{{3}})', '\\1', 'g')"
        respelled = f"replace({unspaced}, ',', {point})"
        numbers = table.database.column(f"SELECT TRY_CAST({respelled} AS DOUBLE) FROM rows")
    elif role == "count" and table.layout and (numbers % 1).any():
        grouped = _all_grouped(table, text, ".")
        if grouped is not None:
            raise table.blame([column], grouped, "could have a decimal or a thousands point")
    numbers = np.ma.filled(numbers, np.nan)
    wrong = ~np.isfinite(numbers) | ((numbers < 0) & (role == "count"))
    if wrong.any():
        problem = f"is not a {role}; correct or remove the row"
        raise table.blame([column], int(wrong.argmax()), problem)
    return np.asarray(numbers)


def read_ratings(table: Table, column: int, named: bool) -> Array:
    ratings = read_numbers(table, column, "rating")
    if not named and len(ratings) and ratings.min() >= _LEAST_TIMESTAMP:
        raise table.blame(
            [column],
            0,
            f"looks like a time; name the column with {way_to_name('time')}, or with "
            f"{way_to_name('rating')} if it is a rating",
        )
    return ratings


def read_times(table: Table, columns: list[int], time_format: str | None) -> Array:
    blame = partial(table.blame, columns)
    if len(columns) > 2:
        return from_parts([read_numbers(table, column, "number") for column in columns], blame)
    if len(columns) == 1 and time_format is None:
        integers = read_plain_integers(table, columns[0])
        if integers is not None:
            return numeric_dates(integers)
    text = " || ' ' || ".join(map(table.text, columns))
    if table.first_row(f"{text} LIKE ' %' OR {text} LIKE '% '") is not None:  # trimming is slow
        text = f"trim({text})"
    return parse_times(table.database, text, "rows", time_format, blame)


def _all_grouped(table: Table, text: str, mark: str) -> int | None:
    """The first row with this mark, if every such row could be using it to group thousands."""
    marked = f"contains({text}, '{mark}')"
    other = f"{marked} AND NOT regexp_full_match({text}, '{_THOUSANDS.format(mark=mark)}')"
    return table.first_row(marked) if table.first_row(other) is None else None
