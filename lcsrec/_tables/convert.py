"""Cells as ids, numbers and times, or an error that names the cell. Files and frames share it."""

import re
from contextlib import suppress
from itertools import filterfalse, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcsrec._core.errors import InputError
from lcsrec._core.ids import Coded, are_inexact
from lcsrec._tables.cells import Cells, as_mask
from lcsrec._tables.dates import to_times
from lcsrec._tables.exports import from_spreadsheet_text
from lcsrec._tables.roles import (
    DATE,
    HIGHEST_RATING,
    LEAST_TIMESTAMP,
    NUMBER,
    simplified,
    way_to_name,
)
from lcsrec._tables.table import Table
from lcsrec._types import Array

_MISSING = ["NA", "N/A", "n/a", "NULL", "null", "None", "NaN", "nan", "NaT", "<NA>", "\\N"]
_MISSING += ["__HIVE_DEFAULT_PARTITION__"]
_SPREADSHEET_ERRORS = ["#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!"]
_DIGITS = re.compile(r"-?[0-9]+([.,]0+)?")
_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[0-9]+")
_SUMMARIES = {"total", "totals", "grandtotal", "sum", "average", "mean"}
_MOST_ODD_IDS = 3  # more kinds of text than this, and the ids are simply text
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,19})([.,]0+)?")
_LIST = re.compile(r"\[.*\]|(?=\w*\d)\w+([ ,;|]+(?=\w*\d)\w+)+")
_NO_FEATURES = "(no genres listed)"
_AS_TEXT = "text_ids=True (--text-ids)"


def interaction_columns(table: Table) -> tuple[dict[str, Any], int]:
    """The arguments of `Interactions`, and the number of rows skipped for a missing value."""
    dropped = drop_missing(table, list(table.cells))
    cells = table.cells
    if "rating" in cells and not table.options.negative_ratings:
        dropped += _drop_unrated(table)
    columns: dict[str, Any] = {f"{role}s": ids(table, role) for role in ("user", "item")}
    if "rating" in cells:
        columns["ratings"] = cells["rating"].coded(_ratings(table))
    if "count" in cells:
        columns["counts"] = cells["count"].by_row(numbers(cells["count"], "count"))
    if "time" in cells:
        columns["times"] = to_times(cells["time"], table.options.time_format)
    cells.clear()
    return columns, dropped


def feature_columns(table: Table) -> tuple[dict[str, Any], int]:
    """The arguments of `ItemFeatures`, and the number of rows skipped for a missing item."""
    dropped = drop_missing(table, ["item"])
    features = table.cells["feature"] = trimmed(table.cells["feature"])
    is_none = _is_missing(features, keeps_words=True)
    if features.is_text:
        is_none |= as_mask(pc.match_like(features.values, _NO_FEATURES, ignore_case=True))
        if table.options.joined_by is None and not table.has_lists:
            features.refuse(
                features.matching(r"(?s).*[,;].*|\[.*\]"),
                "could be one feature or several; give what joins them with joined_by= "
                "(--joined-by), such as ',', or '|' to keep it whole",
            )
    items, rows = ids(table, "item"), np.flatnonzero(~features.by_row(is_none))
    items = Coded(items.values, items.codes[rows]) if isinstance(items, Coded) else items[rows]
    features = features.only(rows)
    values = features.values.to_pylist()
    if features.is_text and not table.options.text_ids and not table.opener.is_frame:
        values = as_integers_if_all(values)
    return {"items": items, "features": features.coded(values)}, dropped


def title_columns(table: Table) -> tuple[dict[str, Any], int]:
    dropped = drop_missing(table, ["item"])
    titles = table.cells["title"]
    texts = pc.utf8_trim_whitespace(titles.values.cast(pa.string()))
    return {"items": ids(table, "item"), "titles": texts.take(titles.codes).to_pylist()}, dropped


def trimmed(cells: Cells) -> Cells:
    return cells._replace(values=pc.utf8_trim_whitespace(cells.values)) if cells.is_text else cells


def drop_missing(table: Table, roles: list[str]) -> int:
    """Refuse the rows that lack a value for one of these roles, or skip and count them."""
    missing = {}
    for role in roles:
        cells = table.cells[role] = trimmed(table.cells[role])
        if cells.values.null_count or cells.is_text or pa.types.is_floating(cells.values.type):
            marked = _is_missing(cells, table.options.text_ids and role in ("user", "item"))
            if marked.any():
                missing[role] = cells.by_row(marked)
    if not missing:
        return 0
    rows = np.logical_or.reduce(list(missing.values()))
    if table.options.skip_missing and not rows.all():
        return _drop(table, rows)
    row = int(rows.argmax())
    role = next(role for role, marked in missing.items() if marked[row])
    cells = table.cells[role]
    problem = f"{cells.where(row)}: the value is missing"
    if table.opener.is_frame:
        problem = f"column {table.columns[role][0]!r} has a missing value at {table.place(row)}"
    way_out = "leave them out with skip_missing=True (--skip-missing)"
    if rows.all():
        way_out = f"name another column with {way_to_name(role)}"
    if text := cells.text(row):
        problem += f" ({text!r})"
        if cells.is_text and role in ("user", "item"):
            way_out += f", or if that is an id pass {_AS_TEXT}"
    raise InputError(
        f"{problem}. Rows with a missing value: {rows.sum():,} of {len(rows):,}; {way_out}"
    )


def ids(table: Table, role: str) -> Array | Coded:
    cells, as_text = table.cells[role], table.options.text_ids
    kind = cells.values.type
    if not cells.is_text:
        if not pa.types.is_integer(kind) and not pa.types.is_floating(kind):
            raise cells.blame(0, f"is not an id; name another column with {way_to_name(role)}")
        values = cells.values.to_numpy()
        if pa.types.is_floating(kind):
            cells.refuse(
                are_inexact(values), "is a float that holds no exact integer, and so no id"
            )
            values = values.astype(np.int64)
        if not as_text:
            return np.asarray(values)
        distinct, codes = np.unique_inverse(values)
        return Coded(distinct.astype(str).tolist(), codes.astype(np.int32))
    texts = cells.values.to_pylist()
    if as_text:
        return cells.coded(texts)
    if all(map(DATE.match, texts)):
        raise cells.blame(0, f"is a date, not an id; name another column, or pass {_AS_TEXT}")
    if role == "item" and "user" in table.named and not table.has_lists:
        _refuse_lists(cells, texts[:: len(texts) // 50 + 1])
    if table.opener.is_frame:
        return cells.coded(texts)
    _refuse_odd_ids(cells, texts, table.columns[role][0])
    return cells.coded(as_integers_if_all(texts))


def written_ids(table: Table) -> Array | Coded:
    """A table's users and then its items, exactly as they were before `write_table`."""
    both = table.cells["user"], table.cells["item"]
    for cells in both:
        cells.refuse(_is_missing(cells, keeps_words=True), "is missing")
    if both[0].values.type == both[1].values.type != pa.string():
        return np.concatenate([cells.values for cells in both])
    texts = [cells.values.cast(pa.string()) for cells in both]
    distinct = pc.unique(pa.chunked_array(texts))
    codes = [
        c.by_row(np.asarray(pc.index_in(t, distinct))) for c, t in zip(both, texts, strict=True)
    ]
    values = distinct.to_pylist()
    if table.is_text:
        # Another program may have saved 12 as "12.0" or " 12"; text ids that differ so stay text.
        stripped = [text.strip() for text in values]
        integers = as_integers_if_all(stripped)
        merges = (len({integers[i] for i in u}) < len(u) for u in map(np.unique, codes))
        is_numeric = integers is not stripped and not any(merges)
        values = integers if is_numeric else list(map(from_spreadsheet_text, values))
    return Coded(values, np.concatenate(codes))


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


def numbers(cells: Cells, role: str) -> Array:
    """A number for each of the values."""
    problem = f"is not a {role}; correct or remove the row"
    values = cells.values
    if cells.is_text and role != "count":
        with suppress(pa.ArrowInvalid):
            values = values.cast(pa.float64())
    if values.type == pa.string():
        for mark, name in (",", "comma"), (".", "point"):
            marked = as_mask(pc.match_substring(values, mark))
            if marked.any() and cells.matching(rf"[1-9]\d?\d?([{mark}]\d{{3}})+")[marked].all():
                if (mark == ".") == (role == "count"):
                    cells.refuse(marked, f"could have a decimal or a thousands {name}")
                values = pc.replace_substring(values, ",", "") if mark == "," else values
        values = pc.replace_substring_regex(values, "[\\s\u00a0\u202f](\\d{3})", "\\1")
        values = pc.replace_substring(values, ",", ".")
        cells.refuse(~cells._replace(values=values).matching(NUMBER.pattern), problem)
    elif pa.types.is_temporal(values.type):
        raise cells.blame(0, problem)
    found = np.asarray(
        values if values.type == pa.float32() else values.cast(pa.float64(), safe=False)
    )
    cells.refuse(~np.isfinite(found) | ((found < 0) & (role == "count")), problem)
    return found


def _is_missing(cells: Cells, keeps_words: bool) -> Array:
    marked = as_mask(pc.is_null(cells.values, nan_is_null=True))
    if cells.is_text:
        marked |= cells.among([""] if keeps_words else ["", *_MISSING])
    return marked


def _drop(table: Table, rows: Array) -> int:
    if rows.any():
        kept = np.flatnonzero(~rows).astype(np.int32)
        for role, cells in table.cells.items():
            table.cells[role] = cells.only(kept)
    return int(np.count_nonzero(rows))


def _drop_unrated(table: Table) -> int:
    """Some sites write −1 for an item that was seen and not rated."""
    cells = table.cells["rating"]
    if cells.is_text and not as_mask(pc.starts_with(cells.values, "-")).any():
        return 0
    ratings = numbers(cells, "rating")
    unrated = ratings == -1
    if not 0 < unrated.sum() == (ratings < 0).sum() or ratings.max() <= 1:
        return 0
    if not table.options.skip_missing:
        cells.refuse(
            unrated,
            "is the only rating below 0, and may mean that there is none. Rows with it: "
            f"{cells.by_row(unrated).sum():,}; leave them out with skip_missing=True "
            "(--skip-missing), keep them with negative_ratings=True (--negative-ratings), or "
            "ignore all ratings with rating=False (--rating-column none)",
        )
    return _drop(table, cells.by_row(unrated))


def _ratings(table: Table) -> Array:
    cells = table.cells["rating"]
    ratings = numbers(cells, "rating")
    role = "time" if ratings.min() >= LEAST_TIMESTAMP else "count"
    if not table.named["rating"] and (role == "time" or not table.has_header):
        cells.refuse(
            ratings > HIGHEST_RATING,
            f"looks like a {role}; name the column with {way_to_name(role)}, or with "
            f"{way_to_name('rating')} if it is a rating",
        )
    return ratings


def _refuse_lists(cells: Cells, sample: list[str]) -> None:
    lists = [text for text in sample if _LIST.fullmatch(text) and not _DIGITS.fullmatch(text)]
    if 3 * len(lists) > len(sample):
        cells.refuse(
            cells.among(lists),
            "looks like a list of items; give what joins them with joined_by= "
            f"(--items-joined-by), or if it is one id pass {_AS_TEXT}",
        )


def _refuse_odd_ids(cells: Cells, texts: list[str], name: str) -> None:
    """What spreadsheets, totals and joined files leave among ids."""
    assert cells.codes is not None
    hint = f"remove the row, or if it is an id pass {_AS_TEXT}"
    odd = list(islice(filterfalse(_DIGITS.fullmatch, texts), _MOST_ODD_IDS + 1))
    if odd and all(map(_ROUNDED.fullmatch, odd)):
        cells.refuse(cells.among(odd), "was rounded by a spreadsheet; export the ids in full")
    if 0 < len(odd) <= min(_MOST_ODD_IDS, len(texts) - 1):
        is_marker = {"", "inf", simplified(name), *_SUMMARIES} & set(map(simplified, odd))
        if is_marker or 20 * cells.by_row(cells.among(odd)).sum() < len(cells.codes):
            cells.refuse(cells.among(odd), f"is not a number, as the other ids are; {hint}")
    wrong = _SPREADSHEET_ERRORS if name.isdecimal() else [name, *_SPREADSHEET_ERRORS]
    cells.refuse(cells.among(wrong), f"is a header or a spreadsheet's error; {hint}")
    last = cells.codes[-1]
    if simplified(texts[last]) in _SUMMARIES and last not in cells.codes[:-1]:
        raise cells.blame(len(cells.codes) - 1, f"looks like a totals row; {hint}")
