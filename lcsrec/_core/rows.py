"""Sparse rows in the form that the kernels read."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from lcsrec._kernels import _rows
from lcsrec._types import Array, Codes, Floats, Integers, Sparse


class Packed(NamedTuple):
    """Rows end to end: row i runs from offsets[i] up to offsets[i + 1]."""

    offsets: Integers
    columns: Codes
    values: Floats


class SparseRows(NamedTuple):
    """Row i holds the columns and values from starts[i] up to stops[i]. Rows need not touch.

    Examples
    --------
    >>> rows = SparseRows.from_offsets([0, 2, 3], [4, 1, 0], [0.5, 2, 1])
    >>> rows.select(np.array([1])).to_scipy(5).toarray().tolist()
    [[1.0, 0.0, 0.0, 0.0, 0.0]]
    """

    starts: Integers
    stops: Integers
    columns: Codes
    values: Floats

    @classmethod
    def from_offsets(cls, offsets: Array, columns: Array, values: Array) -> SparseRows:
        """From rows that lie end to end, as in SciPy's `indptr`, `indices` and `data`."""
        offsets = np.ascontiguousarray(offsets, np.int64)
        columns = np.ascontiguousarray(columns, np.int32)
        return cls(offsets[:-1], offsets[1:], columns, np.ascontiguousarray(values, np.float64))

    @classmethod
    def from_padded(cls, columns: Codes, values: Floats, sizes: Array) -> SparseRows:
        """From the first sizes[i] entries of each row i of two matrices."""
        starts = np.arange(len(sizes), dtype=np.int64) * columns.shape[1]
        return cls(starts, starts + sizes, columns.reshape(-1), values.reshape(-1))

    @classmethod
    def singles(cls, columns: Array, value: float = 0) -> SparseRows:
        """One entry in each row."""
        return cls.from_offsets(np.arange(len(columns) + 1), columns, np.full(len(columns), value))

    @classmethod
    def empty(cls, height: int) -> SparseRows:
        return cls.from_offsets(np.zeros(height + 1), np.empty(0), np.empty(0))

    @property
    def height(self) -> int:
        return len(self.starts)

    @property
    def sizes(self) -> Integers:
        return self.stops - self.starts

    def whole(self) -> SparseRows:
        return self

    def select(self, rows: Array | slice) -> SparseRows:
        return SparseRows(self.starts[rows], self.stops[rows], self.columns, self.values)

    def head(self, size: int) -> SparseRows:
        stops = np.minimum(self.stops, self.starts + size)
        return SparseRows(self.starts, stops, self.columns, self.values)

    def power(self, exponent: float) -> SparseRows:
        if exponent == 1:
            return self
        offsets, columns, values = self.packed()
        return SparseRows.from_offsets(offsets, columns, values**exponent)

    def renumber(self, new_columns: Codes) -> SparseRows:
        """Column c becomes new_columns[c], or is dropped if that is -1."""
        offsets, columns, values = self.packed()
        rows = SparseRows.from_offsets(offsets, new_columns[columns], values)
        return rows if rows.columns.min(initial=0) >= 0 else rows.where(rows.columns >= 0)

    def packed(self) -> Packed:
        offsets = np.zeros(self.height + 1, np.int64)
        np.add.accumulate(self.sizes, out=offsets[1:])
        if self.height < 2 or np.array_equal(self.starts[1:], self.stops[:-1]):
            span = slice(self.starts[0], self.stops[-1]) if self.height else slice(0)
            return Packed(offsets, self.columns[span], self.values[span])
        return Packed(offsets, *_rows.pack_rows(self, offsets))

    def compact(self) -> SparseRows:
        """The same rows, without the entries that lie between them."""
        return SparseRows.from_offsets(*self.packed())

    def where(self, kept: Array) -> SparseRows:
        """Only the entries that `kept`, which lines up with `columns`, marks."""
        places = np.flatnonzero(kept)
        starts, stops = np.searchsorted(places, self.starts), np.searchsorted(places, self.stops)
        return SparseRows(starts, stops, self.columns[places], self.values[places])

    def scatter(self, positions: Array, height: int) -> SparseRows:
        """These rows at `positions` among otherwise empty ones."""
        starts, stops = np.zeros((2, height), np.int64)
        starts[positions], stops[positions] = self.starts, self.stops
        return SparseRows(starts, stops, self.columns, self.values)

    def hstack(self, other: SparseRows) -> SparseRows:
        """Each row followed by the same row of `other`."""
        in_turns = np.arange(2 * self.height).reshape(2, -1).T.reshape(-1)
        offsets, columns, values = vstack([self, other]).select(in_turns).packed()
        return SparseRows.from_offsets(offsets[::2], columns, values)

    def to_scipy(self, width: int) -> Sparse:
        from scipy.sparse import csr_array

        offsets, columns, values = self.packed()
        index_type = np.int32 if offsets[-1] < 2**31 else np.int64
        matrix = csr_array(
            (np.array(values, np.float64), columns.astype(index_type), offsets.astype(index_type)),
            shape=(self.height, width),
        )
        matrix.sort_indices()
        return matrix


class LazyRows(Protocol):
    """Rows that may be read from disk as they are used. `SparseRows` is one too."""

    @property
    def sizes(self) -> Integers: ...
    def select(self, rows: Array, /) -> SparseRows: ...
    def whole(self) -> SparseRows: ...


def vstack(parts: Sequence[SparseRows]) -> SparseRows:
    """The rows of one part after those of another."""
    packed = [part.packed() for part in (SparseRows.empty(0), *parts)]
    return SparseRows.from_offsets(
        np.cumsum(np.concatenate([[0], *(part.sizes for part in parts)])),
        np.concatenate([part.columns for part in packed]),
        np.concatenate([part.values for part in packed]),
    )


def padded(rows: SparseRows, width: int) -> Array:
    """The first columns of each row, then -1."""
    ranks = np.arange(width)
    places = np.where(ranks < rows.sizes[:, None], rows.starts[:, None] + ranks, -1)
    return np.append(rows.columns, [-1])[places]


def owners(offsets: Array) -> Codes:
    """The segment of each entry."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def ranks(offsets: Integers) -> Integers:
    """The place of each entry in its segment, from 0."""
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))


def run_starts(values: Array, offsets: Integers) -> Array:
    """Marks where each run of equal values within a segment begins, and the end of the last."""
    starts = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:-1])
    starts[offsets] = True
    return starts


def offsets_of_kept(offsets: Integers, kept: Array) -> Integers:
    """The segments' offsets once only the entries at the ascending places `kept` remain."""
    return np.searchsorted(kept, offsets)
