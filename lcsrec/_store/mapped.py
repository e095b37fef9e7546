"""Arrays, ids and sparse rows that are memory-mapped, each block checked when it is first read.

With one checksum for a whole file, opening a store would have to read all of it.
"""

import math
import mmap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_hexdigest

from lcsrec._core.checks import MOST_ENTRIES
from lcsrec._core.errors import StoreError
from lcsrec._core.rows import SparseRows
from lcsrec._kernels import _arrays
from lcsrec._store.manifest import ArrayEntry, damaged
from lcsrec._types import Array, Integers

BLOCK_BYTES = 1 << 18
HEADER_BYTES = 128
_DIGITS = 16  # of a block's checksum
_FEW = 32  # up to one text id in this many is worth decoding on its own
_A_PASS = 4096  # asking for more rows than this is part of a pass over the whole store


def npy_header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    """Always of one size, so that an array can grow behind it, and be compared without parsing."""
    fields = repr({"descr": dtype.str, "fortran_order": False, "shape": shape})
    return b"\x93NUMPY\x01\x00v\x00" + fields.encode().ljust(HEADER_BYTES - 11) + b"\n"


class File(NamedTuple):
    store: Path
    generation: str
    array: str

    def damaged(self, how: str) -> StoreError:
        return damaged(self.store, f"{self.array}.npy: {how}")


def map_file(file: File, entry: ArrayEntry) -> mmap.mmap:
    dtype, shape = np.dtype(entry["dtype"]), tuple(entry["shape"])
    with open(f"{file.store}/{file.generation}/{file.array}.npy", "rb", buffering=0) as stream:
        if stream.read(HEADER_BYTES) != npy_header(dtype, shape):
            raise file.damaged("its header has changed")
        mapping = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    if len(mapping) != HEADER_BYTES + math.prod(shape) * dtype.itemsize:
        raise file.damaged("it was cut short or added to")
    return mapping


class MappedArray:
    """One file's entries. With `limit`, they are positions that must lie below it.

    `ascending` marks offsets, which run from 0 up to the last such position.
    """

    def __init__(
        self, file: File, mapping: mmap.mmap, entry: ArrayEntry, limit: int | None, ascending: bool
    ) -> None:
        self.dtype, self.shape = np.dtype(entry["dtype"]), tuple(entry["shape"])
        self._file, self._map, self._checksums = file, mapping, entry["checksums"]
        self._limit, self._ascending = limit, ascending
        self._flat = np.frombuffer(mapping, self.dtype, math.prod(self.shape), HEADER_BYTES)
        self._per_block = BLOCK_BYTES // self.dtype.itemsize
        self._is_checked = np.zeros(-(-len(self) // self._per_block), bool)
        self._all_checked = False

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self._whole,)

    def __len__(self) -> int:
        return len(self._flat)

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Array:
        return self._whole.copy() if copy else self._whole

    def __getitem__(self, positions: Array) -> Array:
        positions = np.asarray(positions, np.int64)
        return self.checked(positions, positions + 1)[positions]

    def item(self, position: int) -> Any:
        return self.span(position, position + 1).item()

    def span(self, start: int, stop: int) -> Array:
        if not 0 <= start <= stop <= len(self):
            raise self.damaged("it does not fit its offsets")
        for block in range(start // self._per_block, -(-stop // self._per_block)):
            if not self._is_checked[block]:
                self._check(block)
        return self._flat[start:stop]

    def checked(self, starts: Integers, stops: Integers) -> Array:
        """The flat array, once these ranges are checked. Nothing else of it may be read."""
        if not self._all_checked:
            size = self._per_block
            _, blocks = _arrays.concat_ranges(starts // size, -(-stops // size))
            if len(blocks := blocks[~self._is_checked[blocks]]):
                for block in np.unique(blocks).tolist():
                    self._check(block)
                self._all_checked = bool(self._is_checked.all())
        return self._flat

    def pieces(self) -> Iterator[Array]:
        """All of the flat array, without keeping it in this process's memory."""
        step = 256 * self._per_block
        for start in range(0, len(self), step):
            yield self.span(start, min(start + step, len(self)))
            self.release()

    def release(self) -> None:
        if hasattr(mmap, "MADV_DONTNEED"):  # Windows takes the pages back as it needs them
            self._map.madvise(mmap.MADV_DONTNEED)

    def damaged(self, how: str) -> StoreError:
        return self._file.damaged(how)

    @cached_property
    def _whole(self) -> Array:
        whole = self.span(0, len(self))
        self._all_checked = True
        if self._ascending:
            spans_all = whole[0] == 0 and whole[-1] + 1 == self._limit
            if not spans_all or (whole[1:] < whole[:-1]).any():
                raise self.damaged("its offsets do not ascend")
        return whole.reshape(self.shape)

    def _check(self, block: int) -> None:
        part = self._flat[block * self._per_block : (block + 1) * self._per_block]
        expected = self._checksums[block * _DIGITS : (block + 1) * _DIGITS]
        if xxh3_64_hexdigest(part.view(np.uint8).data) != expected:
            raise self.damaged(f"block {block} does not match its checksum")
        if self._limit is not None and part.view(f"u{part.itemsize}").max() >= self._limit:
            raise self.damaged(f"block {block} holds a position that is out of range")
        self._is_checked[block] = True


class MappedText:
    """Text ids, from their UTF-8 bytes and its offsets."""

    dtype = np.dtype(object)

    def __init__(self, offsets: MappedArray, text: MappedArray) -> None:
        self._offsets, self._text = offsets, text
        self._whole: Array | None = None

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __array__(self, dtype: None = None, copy: None = None) -> Array:
        if self._whole is None:
            text, offsets = np.asarray(self._text).tobytes(), np.asarray(self._offsets).tolist()
            pieces = map(text.__getitem__, map(slice, offsets, offsets[1:], strict=False))
            self._whole = np.fromiter(map(_decoded, pieces), object, len(self))
        return self._whole

    def __getitem__(self, positions: Array) -> Array:
        if self._whole is not None or len(positions) * _FEW > len(self):
            return np.asarray(self)[positions]
        return np.fromiter(map(self.item, positions.tolist()), object, len(positions))

    def item(self, position: int) -> str:
        start, stop = self._offsets.span(position, position + 2).tolist()
        return _decoded(self._text.span(start, stop).tobytes())


class MappedRows:
    """Sparse rows, of which the first `width` entries count."""

    def __init__(
        self, offsets: MappedArray, columns: MappedArray, values: MappedArray, width: int | None
    ) -> None:
        self._offsets, self._columns, self._values = offsets, columns, values
        self._width = MOST_ENTRIES if width is None else min(width, MOST_ENTRIES)

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseRows.from_offsets, tuple(self.whole().packed())

    @property
    def sizes(self) -> Integers:
        return np.diff(np.asarray(self._offsets)).clip(0, self._width)

    def select(self, rows: Array) -> SparseRows:
        if len(rows) > _A_PASS:  # what was read before must not pile up in memory
            self.release()
        starts, stops = self._offsets[rows], self._offsets[rows + 1]
        if (starts > stops).any():
            raise self._offsets.damaged("its offsets do not ascend")
        entries = (array.checked(starts, stops) for array in (self._columns, self._values))
        return SparseRows(starts, stops, *entries).head(self._width)

    def whole(self) -> SparseRows:
        arrays = self._offsets, self._columns, self._values
        return SparseRows.from_offsets(*map(np.asarray, arrays)).head(self._width)

    def release(self) -> None:
        self._columns.release()
        self._values.release()


def _decoded(text: bytes) -> str:
    return text.decode("utf-8", "surrogatepass")
