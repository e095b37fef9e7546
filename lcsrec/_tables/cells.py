"""One column of a table: how it is gathered in little memory, and how its errors name a cell."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcsrec._core.errors import InputError
from lcsrec._types import Array, Arrow, Codes

_ROWS_PER_VALUE = 8  # wait for this many new rows before hashing the known values again


class Cells(NamedTuple):
    """With `codes`, `values` are the distinct ones, and each row has its place among them."""

    values: Arrow
    codes: Codes | None
    where: Callable[[int], str]  # names a row's cell

    @property
    def is_text(self) -> bool:
        return bool(self.values.type == pa.string())

    def by_row(self, by_value: Array) -> Array:
        return by_value if self.codes is None else by_value[self.codes]

    def only(self, rows: Array) -> "Cells":
        def where(row: int) -> str:
            return self.where(int(rows[row]))

        if self.codes is None:
            return Cells(self.values.take(rows), None, where)
        used = pc.dictionary_encode(pa.array(self.codes[rows]))
        return Cells(self.values.take(used.dictionary), used.indices.to_numpy(), where)

    def matching(self, pattern: str) -> Array:
        """Which of the values, which are text, are wholly of this pattern."""
        return as_mask(pc.match_substring_regex(self.values, f"^({pattern})$"))

    def refuse(self, wrong: Array, problem: str) -> None:
        """Raise an error for the first row whose value is marked, if any is."""
        if wrong.any():
            raise self.blame(int(self.by_row(wrong).argmax()), problem)

    def blame(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.where(row)}: {self.text(row)[:60]!r} {problem}")

    def text(self, row: int) -> str:
        value = self.values[row if self.codes is None else int(self.codes[row])]
        return value.cast(pa.string()).as_py() or ""


class Gatherer:
    """Text is kept as distinct values and codes, and so is any column that is `coded`."""

    def __init__(self, coded: bool) -> None:
        self._coded = coded
        self._waiting: list[Arrow] = []
        self._known: list[Arrow] = []  # the distinct values so far, if there are any
        self._codes: list[Arrow] = []

    def add(self, chunks: list[Arrow], is_last: bool) -> None:
        self._waiting += chunks
        known = sum(map(len, self._known))
        arrays = [array for array in self._known + self._waiting if len(array)]
        types = {array.type for array in arrays}
        if len(types) == 1 and not self._coded and pa.string() not in types:
            return
        if is_last or sum(map(len, self._waiting)) > _ROWS_PER_VALUE * known:
            if len(types) != 1:
                arrays = [array.cast(pa.string()) for array in arrays or [pa.array([])]]
            encoded: Any = pc.dictionary_encode(pa.chunked_array(arrays), null_encoding="encode")
            self._codes += [chunk.indices for chunk in encoded[known:].chunks]
            self._known = [encoded.chunks[-1].dictionary if encoded.chunks else arrays[0]]
            self._waiting = []

    def cells(self, where: Callable[[int], str]) -> Cells:
        """The whole column. Its pieces are given up."""
        pieces = self._codes if self._known else [array for array in self._waiting if len(array)]
        whole = pa.concat_arrays(pieces) if pieces else pa.array([], pa.int32())
        pieces.clear()
        self._waiting.clear()
        pa.default_memory_pool().release_unused()
        return (
            Cells(self._known[0], whole.to_numpy(), where)
            if self._known
            else Cells(whole, None, where)
        )


def as_mask(truths: Arrow) -> Array:
    return np.asarray(truths.fill_null(False))


def plain(column: Arrow) -> Arrow:
    """One array, of the few types that conversion knows."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        return plain(column.dictionary).take(column.indices)
    if column.type == pa.uuid():
        return pa.array([id_ and str(id_) for id_ in column.to_pylist()], pa.string())
    if is_list(column):
        return column
    if pa.types.is_nested(column.type):
        raise InputError("holds nested records, which lcsrec does not read; give each a row")
    if pa.types.is_float16(column.type):
        return column.cast(pa.float32())
    is_kept = pa.types.is_primitive(column.type) and not pa.types.is_time(column.type)
    return column if is_kept and column.type != pa.null() else column.cast(pa.string())


def is_list(column: Arrow) -> bool:
    return hasattr(column.type, "value_field")


def narrowed(column: Arrow, *, is_time: bool) -> Arrow:
    """Text as integers or moments, if it is all written in their one plain way."""
    if column.type != pa.string() or not len(column):
        return column
    with suppress(pa.ArrowInvalid):
        first = column[0].as_py() or ""
        # A cast that fails is slow, so most other text is turned away by its start.
        if first.isdecimal() and pc.all(pc.ascii_is_decimal(column[:20])).as_py():
            odd = column.filter(pc.less(column, "1"))  # signs, leading zeros and 0x
            if not len(odd) or pc.all(pc.equal(odd, "0")).as_py():
                return column.cast(pa.int64())
        elif is_time and first[4:5] == "-":
            has_zone = first.endswith("Z") or "+" in first or "-" in first[10:]
            return column.cast(pa.timestamp("us", "UTC" if has_zone else None))
    return column
