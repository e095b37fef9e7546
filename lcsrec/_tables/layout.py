"""Where the table is in a text file: its separator, its header and its first row."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lcsrec._core.errors import InputError
from lcsrec._tables.columns import Column, is_known_name, listed, simplified, way_to_name

_SEPARATORS = ("::", "\t", ";", "|", ",", " ")  # of two that fit equally well, the earlier wins
_SAMPLE_ROWS = 1000
_MOST_TITLE_ROWS = 50
_SAMPLE_CHARACTERS = 1 << 20
_LEAST_TIMESTAMP = 1e7
_HIGHEST_RATING = 100
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_DATE = re.compile(
    r"\d{1,4}([-/.]\d{1,2}[-/.]\d|[- ][A-Za-z]{3,9},?[- ]\d)|[A-Za-z]{3,9} \d+,? \d{4}"
)


class Layout(NamedTuple):
    separator: str
    names: list[str] | None  # None without a header
    skipped_lines: int  # before the first row
    title_lines: int
    kinds: list[str]  # of each column's values, as roles_by_content takes them


class Row(NamedTuple):
    line: int  # its last, from 1
    cells: list[str]

    @property
    def width(self) -> int:
        return max((i + 1 for i, cell in enumerate(self.cells) if cell), default=0)


def rows_of(text: str, separator: str, quoted: bool = True) -> Iterator[Row]:
    """The rows of every line that is not empty."""
    lines = io.StringIO(text)
    if len(separator) > 1 or not quoted:
        split = ((n, line.rstrip("\n").split(separator)) for n, line in enumerate(lines, 1))
        yield from (Row(n, [cell.strip() for cell in cells]) for n, cells in split if cells != [""])
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    yield from (Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if cells)


def find_layout(text: str, separator: str | None, named: Mapping[str, Column]) -> Layout:
    sample = text[:_SAMPLE_CHARACTERS]
    wanted = {simplified(c) for c in named.values() if isinstance(c, str) and not c.isdecimal()}
    candidates = {
        candidate: _sample_rows(sample, candidate)
        for candidate in ([separator] if separator else _SEPARATORS)
    }
    separator = max(candidates, key=lambda candidate: _fit(candidates[candidate], wanted))
    rows = candidates[separator]
    if not rows:
        raise InputError("the file is empty")
    if max(row.width for row in rows) < 2:
        raise InputError(
            f"found only one column, which starts with {rows[0].cells[0][:40]!r}; give the "
            "separator with sep= (--sep)"
        )
    place, known = _best_header(rows, wanted)
    if not known:
        usual = Counter(len(row.cells) for row in rows if row.width > 1).most_common(1)[0][0]
        place = next(i for i, row in enumerate(rows) if not _is_title(row, usual))
    if known or _is_unknown_header(rows[place:], named):
        header, body = rows[place], rows[place + 1 :]
        width = max([header.width, *(min(row.width, len(header.cells)) for row in body)])
        return Layout(separator, header.cells[:width], header.line, place, [])
    body = rows[place:]
    width = max(2, Counter(row.width for row in body).most_common(1)[0][0])
    columns = list(itertools.zip_longest(*(row.cells for row in body), fillvalue=""))
    return Layout(separator, None, rows[place].line - 1, place, list(map(_kind, columns[:width])))


def _sample_rows(sample: str, separator: str) -> list[Row]:
    try:
        return list(
            itertools.islice((r for r in rows_of(sample, separator) if r.width), _SAMPLE_ROWS)
        )
    except csv.Error:  # a stray quote swallowed the rest
        return [row for row in rows_of(sample, separator, quoted=False) if row.width][:_SAMPLE_ROWS]


def _best_header(rows: list[Row], wanted: set[str]) -> tuple[int, int]:
    """The early row with the most names that we know, and how many it has."""
    counts = [0]
    for row in rows[:_MOST_TITLE_ROWS]:
        known = sum(is_known_name(cell) or simplified(cell) in wanted for cell in row.cells)
        # One known word may be a title or a value, unless it is all that a first row can show.
        is_first = all(earlier.width < 2 for earlier in rows[: len(counts) - 1])
        plausible = known > 1 or (is_first and not any(map(_NUMBER.fullmatch, row.cells)))
        counts.append(known if row.width > 1 and plausible else 0)
    return max(0, counts.index(max(counts)) - 1), max(counts)


def _fit(rows: list[Row], wanted: set[str]) -> tuple[bool, float, int]:
    place, known = _best_header(rows, wanted)
    rows = rows[place:]
    widths = Counter(len(row.cells) for row in rows if row.width > 1)
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    share = count / max(1, len(rows))
    return known > 1 and share > 0.3, 1 if share > 0.98 else share, width


def _is_title(row: Row, usual_length: int) -> bool:
    odd = row.width < 2 or len(row.cells) != usual_length
    return odd and not _NUMBER.fullmatch(row.cells[0])


def _is_unknown_header(rows: list[Row], named: Mapping[str, Column]) -> bool:
    first, below = rows[0].cells, [row.cells for row in rows[1:]]
    if first == [str(i) for i in range(len(first))] and len(first) > 2:
        return True  # what pandas writes for columns without names
    if any(_NUMBER.fullmatch(cell) or _DATE.match(cell) for cell in first):
        return False
    columns = list(itertools.zip_longest(*below, fillvalue=""))
    if any(_kind(column) in ("small", "large", "time") for column in columns):
        return True
    recurs = any(cell and cell in column for cell, column in zip(first, columns, strict=False))
    if recurs or any(str(column).isdecimal() for column in named.values()):
        return False
    raise InputError(
        f"cannot tell whether line {rows[0].line} ({listed(first)}) is a header; name a column "
        f"with {way_to_name('item')}: by its name if so, by its number if not"
    )


def _kind(column: tuple[str, ...]) -> str:
    cells = [cell for cell in column if cell]
    numbers = [abs(float(cell.replace(",", "."))) for cell in cells if _NUMBER.fullmatch(cell)]
    if not cells:
        return "empty"
    # A few bad values must not hide a column, or they would never be reported.
    if 2 * len(numbers) >= len(cells):
        numbers.sort()
        if numbers[len(numbers) // 2] >= _LEAST_TIMESTAMP:
            return "time"
        return "small" if numbers[-1] <= _HIGHEST_RATING else "large"
    if 2 * sum(bool(_DATE.match(cell)) for cell in cells) >= len(cells):
        return "time"
    return "joined" if 10 * sum("|" in cell for cell in cells) >= len(cells) else "text"
