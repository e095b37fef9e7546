"""One table of a source, as batches of Arrow columns: delimited text, JSON or typed columns."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lcsrec._core.errors import InputError
from lcsrec._tables.layout import COMMENT_MARKS, Layout, Row, lines_of, rows_of
from lcsrec._types import Array, Arrow

BATCH_ROWS, SAMPLE_ROWS = 1 << 16, 50
_STAND_IN = "\x1f"  # for a separator of several characters
_JSON_GAP = re.compile(r"[\s,\[\]]*")


class Batch(NamedTuple):
    columns: Sequence[Arrow]
    places: range | Array  # of its rows, for errors
    comments: int = 0


Task = Callable[[], Batch]
"""Any thread may run it."""


class Part(ABC):
    names: list[str]
    has_header = True
    unit = "row"  # what places count
    skipped = 0  # titles and comments above the rows

    @abstractmethod
    def first_cells(self, column: int) -> list[str]: ...

    @abstractmethod
    def tasks(self, columns: list[int]) -> Iterator[Task]: ...


class Typed(Part):
    """A frame, Parquet or Feather. `batches` gives some of its columns, a few rows at a time."""

    def __init__(
        self,
        names: list[str],
        batches: Callable[[list[int]], Iterator[Sequence[Arrow]]],
        first_cells: Callable[[int], list[Any]] | None = None,
    ) -> None:
        self.names, self._batches, self._first_cells = names, batches, first_cells
        self.unit = "position" if first_cells else "row"

    def first_cells(self, column: int) -> list[str]:
        if self._first_cells:
            return list(map(_shown, self._first_cells(column)))
        with suppress(StopIteration, pa.ArrowException):  # no rows, or no text for this type
            [cells] = next(self._batches([column]))
            return list(map(_shown, cells[:SAMPLE_ROWS].cast(pa.string()).to_pylist()))
        return []

    def tasks(self, columns: list[int]) -> Iterator[Task]:
        first = int(self.unit == "row")
        for batch in self._batches(columns):
            yield partial(Batch, batch, range(first, first + len(batch[0])))
            first += len(batch[0])


class Json(Part):
    """Objects, one on a line or in an array. Numbers stay text, so that none is rounded."""

    def __init__(self, first: bytes, blocks: Iterator[bytes]) -> None:
        self._records = self._decoded(chain([first], blocks))
        self._head = list(islice(self._records, 1000))
        self.names = list(dict.fromkeys(chain.from_iterable(self._head)))

    def first_cells(self, column: int) -> list[str]:
        return [_shown(record.get(self.names[column])) for record in self._head[:SAMPLE_ROWS]]

    def tasks(self, columns: list[int]) -> Iterator[Task]:
        keys, first = [self.names[column] for column in columns], 1
        rows = ([record.get(key) for key in keys] for record in chain(self._head, self._records))
        while batch := list(islice(rows, BATCH_ROWS // 8)):
            arrays = [pa.array(cells) for cells in zip(*batch, strict=True)]
            yield partial(Batch, arrays, range(first, first + len(batch)))
            first += len(batch)

    @staticmethod
    def _decoded(blocks: Iterator[bytes]) -> Iterator[dict[str, Any]]:
        decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
        text, count = "", 0
        for block in chain(blocks, [b""]):
            text, start = text + block.decode(), 0
            while (start := _JSON_GAP.match(text, start).end()) < len(text):  # type: ignore[union-attr]
                try:
                    record, start = decoder.raw_decode(text, start)
                except json.JSONDecodeError as error:
                    if block and not text[error.pos :].strip():
                        break  # it goes on in the next block
                    raise InputError(f"row {count + 1} is not JSON: {error.msg}") from None
                count += 1
                if not isinstance(record, dict):
                    raise InputError(f"row {count} is not a JSON object")
                yield record
            text = text[start:]


class Delimited(Part):
    """Arrow splits the tidy blocks. Python's csv takes the others, since it knows their lines."""

    unit = "line"

    def __init__(self, layout: Layout, blocks: Iterator[bytes], joined_by: str | None) -> None:
        self.names, self.has_header, self.skipped = layout.names, layout.has_header, layout.skipped
        self._layout, self._blocks, self._separator = layout, blocks, layout.separator
        self._is_padded = any(f"{layout.separator} " in row.text for row in layout.sample[:1])
        self._ends_in_list = joined_by == layout.separator

    def first_cells(self, column: int) -> list[str]:
        return ["".join(row.cells[column : column + 1]) for row in self._layout.sample]

    def tasks(self, columns: list[int]) -> Iterator[Task]:
        line, block = self._layout.first_line, next(self._blocks)
        block = block[sum(len(text.encode()) for text in islice(lines_of(block), line - 1)) :]
        for block in filter(None, chain([block], self._blocks)):  # noqa: B020
            if self._has_plain_quotes(block):
                yield partial(self._split, block, line, columns)
                ends = np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))
                line += int(ends) or block.count(b"\r")
            else:
                lines = list(lines_of(block))
                yield partial(Batch, *self._batch(self._quoted_rows(lines, line), columns))
                line += len(lines)

    def _has_plain_quotes(self, block: bytes) -> bool:
        """Whether each quote opens or closes a cell of one line. Arrow lets stray ones pass."""
        if b'"' not in block or len(self._separator) > 1:
            return True
        ends = f"\\x{{{ord(self._separator):x}}}\\r\\n"
        cells = f'^(("([^"\\r\\n]|"")*"|[^"{ends}]*)([{ends}]|$))*$'
        text = pa.array([block], pa.string())
        return bool(pc.match_substring_regex(text, cells)[0].as_py())

    def _quoted_rows(self, lines: list[str], line: int) -> list[Row]:
        """Adds to `lines` until the last quote is closed."""

        def more(mend: Callable[[str], str]) -> list[str]:
            added = list(lines_of(next(self._blocks, b"")))
            lines.extend(added)
            return list(map(mend, added))

        errors = []
        padding = re.compile(f'" +(?={re.escape(self._separator)}|\\s*$)')
        for mend in str, partial(padding.sub, '"'), lambda text: text.replace('\\"', '""'):
            try:
                mended = list(map(mend, lines))
                return list(rows_of(mended, self._separator, line, more=partial(more, mend)))
            except InputError as error:
                errors.append(error)
        if self._separator != "\t":
            raise errors[0]
        # In many tab-separated files a quote is just a character.
        return list(rows_of(lines, self._separator, line, quoted=False))

    def _split(self, block: bytes, line: int, columns: list[int]) -> Batch:
        with suppress(pa.ArrowInvalid):  # a row has another length
            if cells := self._tidy_cells(block, columns):
                return Batch(cells, range(line, line + len(cells[0])))
        return self._batch(list(rows_of(lines_of(block), self._separator, line)), columns)

    def _tidy_cells(self, block: bytes, columns: list[int]) -> list[Arrow] | None:
        separator = self._separator
        marks = [mark.encode() for mark in COMMENT_MARKS if mark.encode() in block]
        if any(block.startswith(mark) or b"\n" + mark in block for mark in marks):
            return None
        if separator == " " and b"  " in block:
            return None
        if self._is_padded and b'"' not in block:
            block = block.replace(f"{separator} ".encode(), separator.encode())
        if len(separator.encode()) > 1:
            block, separator = block.replace(separator.encode(), _STAND_IN.encode()), _STAND_IN
        spare = self._all_names[len(self.names) :]  # after a trailing separator
        names = [*map(str, columns), *spare]
        quote: Any = '"' if len(self._separator) == 1 else False
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(block) + 1, column_names=self._all_names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char=quote, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=names,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        cells = table.columns[: len(columns)]
        may_have_blank_rows = all(column.null_count for column in cells)
        is_overlong = any(table[name].null_count < len(table) for name in spare)
        return None if may_have_blank_rows or is_overlong else list(cells)

    @cached_property
    def _all_names(self) -> list[str]:
        lengths = [len(row.cells) for row in self._layout.sample[:1]]
        return list(map(str, range(max([len(self.names), *lengths]))))

    def _batch(self, lines: list[Row], columns: list[int]) -> Batch:
        width = len(self.names)
        rows = [row for row in lines if not row.is_comment(width)]
        for line, cells, filled, _ in rows:
            if filled > width and not self._ends_in_list:
                raise InputError(
                    f"line {line} has {filled} values where {width} are expected; put a value "
                    f"that holds {self._separator!r} in double quotes, or if the line ends in a "
                    f"list of items pass joined_by={self._separator!r} (--items-joined-by)"
                )
            if filled > width:
                cells[width - 1] = self._separator.join(cells[width - 1 : filled])
            cells += [""] * (width - len(cells))
        arrays = [pa.array([row.cells[i] for row in rows], pa.string()) for i in columns]
        return Batch(arrays, np.array([row.line for row in rows]), len(lines) - len(rows))


def _shown(value: object) -> str:
    return "" if value is None else str(value).strip()
