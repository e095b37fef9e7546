"""Where the table is in delimited text: its separator, its header and its first row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice, pairwise, zip_longest
from typing import NamedTuple

from lcsrec._core.errors import InputError
from lcsrec._tables.roles import DATE, NUMBER, Column, kind_of, known_names, simplified, way_to_name

_SEPARATORS = ("::", "\t", ";", "|", ",", " ")  # of two that fit equally well, the earlier wins
_SAMPLE_LINES, _MOST_TITLE_ROWS = 100, 50
COMMENT_MARKS = ("#", "%")
_OTHER_LAYOUTS = {
    r"\d+:\s*\n\d+,": "the Netflix Prize's layout, with each movie's id above its ratings, which "
    "lcsrec does not read; put the movie's id on every row",
    r"%%MatrixMarket": "a Matrix Market file, which lcsrec does not read; pass what "
    "scipy.io.mmread returns to Interactions.from_sparse",
}


class Row(NamedTuple):
    line: int  # its first, from 1
    cells: list[str]
    width: int  # without the empty cells at its end
    text: str  # of its first line

    def is_comment(self, usual_width: int) -> bool:
        """A row such as "#1,7,5" or "# 1,7,5" is data, if it has the width of the others."""
        if not self.text.startswith(COMMENT_MARKS):
            return False
        is_prose = self.text[1:2].isspace() and not any(map(NUMBER.fullmatch, self.cells))
        return is_prose or self.cells[0] in COMMENT_MARKS or self.width != usual_width


class Layout(NamedTuple):
    separator: str
    names: list[str]
    has_header: bool
    first_line: int  # of the rows
    skipped: int  # titles and comments above them
    sample: list[Row]


def lines_of(block: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(block), "utf-8", newline="")


def rows_of(
    lines: Iterable[str],
    separator: str,
    line: int = 1,
    *,
    more: Callable[[], list[str]] = list,
    quoted: bool = True,
    strict: bool = True,
) -> Iterator[Row]:
    """The rows that are not blank. `more` gives further lines while a quote is open."""
    taken: list[str] = []

    def source() -> Iterator[str]:
        coming = lines
        while coming:
            for text in coming:
                taken.append(text)
                yield text
            coming = more() if taken else []

    csv.field_size_limit(2**31 - 1)  # the default refuses cells above 128 kB
    split: Iterable[list[str]] = (text.rstrip("\r\n").split(separator) for text in source())
    if quoted and len(separator) == 1:
        split = csv.reader(source(), delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for cells in split:
            if width := filled_width(cells):
                yield Row(line, cells, width, taken[0])
            line += len(taken)
            taken.clear()
    except csv.Error:
        raise InputError(f"line {line} has a stray or unclosed quote") from None


def filled_width(cells: list[str]) -> int:
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def find_layout(
    block: bytes, separator: str | None, named: Mapping[str, Column], joined_by: str | None
) -> Layout:
    lines = list(islice(lines_of(block), _SAMPLE_LINES))
    for pattern, description in _OTHER_LAYOUTS.items():
        if re.match(pattern, "".join(lines[:2])):
            raise InputError(f"this is {description}")
    given = {simplified(c) for c in named.values() if isinstance(c, str) and not c.isdecimal()}
    known = known_names() | given - {""}
    text = "".join(lines)
    present = [separator] if separator else [s for s in _SEPARATORS if s in text] or [","]
    candidates = {candidate: _sample_rows(lines, candidate) for candidate in present}
    separator = max(present, key=lambda s: _fit(candidates[s], known) if present[1:] else 0)
    rows = candidates[separator]
    if not rows:
        raise InputError("the file is empty")
    if max(row.width for row in rows) < 2:
        raise InputError(
            f"found only one column, which starts with {rows[0].cells[0][:40]!r}; give the "
            "separator with sep= (--sep)"
        )
    usual = _usual_width(rows)
    place, count = _best_header(rows, known)
    if not count:
        titles = (_is_title(row, rows[i + 1 :], usual) for i, row in enumerate(rows))
        place = next((i for i, is_title in enumerate(titles) if not is_title), 0)
    first, body = rows[place], [row for row in rows[place + 1 :] if not row.is_comment(usual)]
    has_header = count > 0 or _is_unknown_header(first, body, named)
    starts = [*(row.line for row in rows), len(lines) + 1]
    for start, below in pairwise(starts[: place + has_header + 1]):
        _refuse_hidden_rows(lines[start - 1 : below - 1], separator, start)
    if not has_header:
        if joined_by == separator:  # the list runs from its column to the end of the line
            listed = str(named.get("feature", named["item"]))
            usual = int(listed) if listed.isdecimal() else 2
        names = [str(i + 1) for i in range(usual)]
        return Layout(separator, names, False, first.line, place, [first, *body])
    for row in rows[:place]:
        is_whole = row.width == usual or NUMBER.fullmatch(row.cells[0])
        if is_whole and not row.is_comment(usual) and _is_like(row, body or rows[:place]):
            raise InputError(
                f"line {row.line} looks like data, but the header is on line {first.line}; move "
                "the header to the top"
            )
    names = [name for name in first.cells if name not in COMMENT_MARKS]
    labels = {row.cells[0] for row in body if row.width == len(names) + 1 and row.text[0] == '"'}
    if first.text[0] == '"' and 0 < len(labels) == len(body):
        names.insert(0, "")  # R gives its rows names, and that column none
    width = max([filled_width(names), *(min(row.width, len(names)) for row in body)])
    last_line = first.line + sum(name.count("\n") for name in names)
    return Layout(separator, names[:width], True, last_line + 1, place, body)


def _refuse_hidden_rows(lines: list[str], separator: str, line: int) -> None:
    """A quote in a title or a header must not swallow the rows below it."""
    if len(list(rows_of(lines, separator, quoted=False))) > 1:
        cells = next(rows_of(lines, separator, line)).cells
        if any("\n" in cell and separator in cell for cell in cells):
            raise InputError(f"line {line} has a stray or unclosed quote")


def _sample_rows(lines: list[str], separator: str) -> list[Row]:
    rows = rows_of(lines, separator, strict=False)
    return [Row(line, [c.strip() for c in cells], width, text) for line, cells, width, text in rows]


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(row.width for row in rows if not row.text.startswith(COMMENT_MARKS))
    widths = widths or Counter(row.width for row in rows)
    return max(2, max(widths, key=lambda width: (width > 1, widths[width], width), default=0))


def _best_header(rows: list[Row], known: set[str]) -> tuple[int, int]:
    """The early row with the most names that we know, and how many it has."""
    best, is_first = (0, 0), True
    for place, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        count = sum(simplified(cell[:100]) in known for cell in row.cells)
        is_marked = row.text.startswith(COMMENT_MARKS)
        # One known word may be a title or a value, unless it is all that a first row can show.
        is_plausible = count > 1 or (is_first and not any(map(NUMBER.fullmatch, row.cells)))
        if is_marked and row.width - (row.cells[0] in COMMENT_MARKS) != _usual_width(rows):
            continue
        if row.width > 1 and is_plausible and count > best[1]:
            best = place, count
        is_first &= row.width < 2 or is_marked
    return best


def _fit(rows: list[Row], known: set[str]) -> tuple[bool, float, int]:
    place, count = _best_header(rows, known)
    rows = [row for row in rows[place:] if not row.text.startswith(("# ", "% "))]
    lengths = Counter(len(row.cells) for row in rows if row.width > 1)
    length, number = lengths.most_common(1)[0] if lengths else (0, 0)
    share = number / max(1, len(rows))
    return count > 1 and share > 0.3, 1 if share > 0.98 else share, length


def _columns(rows: list[Row]) -> list[tuple[str, ...]]:
    return list(zip_longest(*(row.cells for row in rows), fillvalue=""))


def _is_like(row: Row, others: list[Row]) -> bool:
    """Whether a row has numbers where the others have, and only there."""
    pairs = zip(row.cells, map(kind_of, _columns(others)), strict=False)
    return row.width > 1 and all(
        bool(NUMBER.fullmatch(cell)) == (kind in ("small", "large", "epoch"))
        for cell, kind in pairs
        if cell
    )


def _is_title(row: Row, below: list[Row], usual_width: int) -> bool:
    if row.is_comment(usual_width):
        return True
    is_odd = row.width != usual_width and not NUMBER.fullmatch(row.cells[0])
    return is_odd and not _is_like(row, below)


def _is_unknown_header(first: Row, below: list[Row], named: Mapping[str, Column]) -> bool:
    if first.width > 2 and first.cells == [str(i) for i in range(first.width)]:
        return all(len(row.cells) == first.width for row in below)  # pandas' nameless columns
    if any(NUMBER.fullmatch(cell) or DATE.match(cell) for cell in first.cells):
        return False
    if below and first.width < _usual_width(below) and _is_like(first, below):
        return False  # a row that lacks its last values
    columns = _columns(below)
    if any(kind_of(column) in ("small", "large", "epoch", "date") for column in columns):
        return True
    recurs = any(cell in column for cell, column in zip(first.cells, columns, strict=False) if cell)
    if recurs or any(str(column).isdecimal() for column in named.values()):
        return False
    raise InputError(
        f"cannot tell whether line {first.line} ({', '.join(map(repr, first.cells))[:200]}) is a "
        f"header; name a column with {way_to_name('item')}: by its name if so, by its number if not"
    )
