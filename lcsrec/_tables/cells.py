"""One column of a table: how it is gathered in little memory, and how its errors name a cell."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcsrec._core.errors import InputError
from lcsrec._core.ids import Coded
from lcsrec._kernels import _texts
from lcsrec._types import Array, Arrow, Codes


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

    def coded(self, values: object) -> Coded:
        """With these in place of the distinct values."""
        assert self.codes is not None
        return Coded(values, self.codes)

    def only(self, rows: Array) -> Cells:
        def where(row: int) -> str:
            return self.where(int(rows[row]))

        if self.codes is None:
            return Cells(self.values.take(rows), None, where)
        used = pc.dictionary_encode(pa.array(self.codes[rows]))
        return Cells(self.values.take(used.dictionary), used.indices.to_numpy(), where)

    def matching(self, pattern: str) -> Array:
        """Which of the values, which are text, are wholly of this pattern."""
        return as_mask(pc.match_substring_regex(self.values, f"^({pattern})$"))

    def among(self, texts: Iterable[str]) -> Array:
        return as_mask(pc.is_in(self.values, pa.array(list(texts))))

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
    """Keeps chunks of one type as they are. Text, or a mix of types, is kept as codes."""

    def __init__(self) -> None:
        self._type: pa.DataType | None = None
        self._rows: Array = np.empty(0, np.int32)
        self._nulls: list[Array] = []
        self._texts = _texts.TextNumbering()

    def add(self, chunks: Iterable[Arrow]) -> None:
        chunks = [chunk for chunk in chunks if len(chunk)]
        types = {chunk.type for chunk in chunks} | {self._type} - {None}
        if len(types) > 1 and self._type not in (None, pa.string()):
            chunks.insert(0, self._values())
            self._rows = np.empty(0, np.int32)
        self._type = types.pop() if len(types) == 1 else pa.string() if types else None
        start = len(self._rows)
        if self._type == pa.string():
            arrays = [self._texts.add(*buffers_of(chunk.cast(pa.string()))) for chunk in chunks]
        else:
            arrays = [_filled(chunk) for chunk in chunks]
            if any(chunk.null_count for chunk in chunks):
                self._nulls.append(start + np.flatnonzero(pa.chunked_array(chunks).is_null()))
        if arrays and not start:
            self._rows = np.concatenate(arrays)
        elif arrays:
            # An array that grows in place is never copied, and leaves no freed pieces behind.
            self._rows.resize(start + sum(map(len, arrays)), refcheck=False)
            np.concatenate(arrays, out=self._rows[start:])

    def cells(self, where: Callable[[int], str], coded: bool) -> Cells:
        """The whole column, with codes if it is text or must be `coded`."""
        if self._type not in (None, pa.string()):
            if not coded:
                return Cells(self._values(), None, where)
            # Arrow's own pool would keep this memory after use.
            encoded = pc.dictionary_encode(
                self._values(), "encode", memory_pool=pa.system_memory_pool()
            )
            return Cells(encoded.dictionary, encoded.indices.to_numpy(), where)
        offsets, data, order = self._texts.distinct()
        texts = pa.LargeStringArray.from_buffers(
            len(order), pa.py_buffer(offsets.data), pa.py_buffer(data.data)
        )
        places = np.empty(len(order), np.int32)
        places[order] = np.arange(len(order))
        return Cells(texts.take(order).cast(pa.string()), places[self._rows], where)

    def _values(self) -> Arrow:
        if not self._nulls:
            return pa.array(self._rows)
        is_null = np.zeros(len(self._rows), bool)
        is_null[np.concatenate(self._nulls)] = True
        return pa.array(self._rows, mask=is_null)


def _filled(chunk: Arrow) -> Array:
    """With anything in place of null. NumPy would turn such integers into floats."""
    if chunk.null_count and not pa.types.is_temporal(chunk.type):
        chunk = chunk.fill_null(pa.scalar(0).cast(chunk.type))
    return np.asarray(chunk)


def buffers_of(texts: Arrow) -> tuple[Codes, Array]:
    """The offsets and the bytes of a text column, in which null is the empty text."""
    texts = texts.fill_null("") if texts.null_count else texts
    _, offsets, data = texts.buffers()
    own = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return own, np.frombuffer(data or b"\0", np.uint8)


@contextmanager
def naming(column: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"column {column!r} {error}") from None
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        raise InputError(f"column {column!r} cannot be read ({error})") from None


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
    if column.type == pa.float16():
        return column.cast(pa.float32())
    if pa.types.is_decimal(column.type):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    is_kept = pa.types.is_primitive(column.type) and not pa.types.is_time(column.type)
    return column if is_kept and column.type != pa.null() else column.cast(pa.string())


def is_list(column: Arrow) -> bool:
    return hasattr(column.type, "value_field")


def narrowed(column: Arrow, *, is_time: bool) -> Arrow:
    """Text as integers or moments, if it is all written in their one plain way."""
    if column.type != pa.string() or not len(column):
        return column
    if (integers := _texts.plain_integers(*buffers_of(column))) is not None:
        return pa.array(integers)
    first = column[0].as_py() or ""
    if is_time and first[4:5] == "-":
        has_zone = first.endswith("Z") or "+" in first or "-" in first[10:]
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.timestamp("us", "UTC" if has_zone else None))
    return column
