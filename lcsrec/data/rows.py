"""Sparse rows in the form that the kernels read."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lcsrec._kernels import _lists
from lcsrec._types import Array, Codes, Floats, Integers

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Rows(NamedTuple):
    """Row i holds the columns and values from starts[i] up to stops[i]. Rows need not touch."""

    starts: Integers
    stops: Integers
    columns: Codes
    values: Floats

    @classmethod
    def from_offsets(cls, offsets: Integers, columns: Codes, values: Floats) -> "Rows":
        return cls(offsets[:-1], offsets[1:], columns, values)

    @classmethod
    def from_padded(cls, columns: Codes, values: Floats, sizes: Array) -> "Rows":
        starts = np.arange(len(sizes), dtype=np.int64) * columns.shape[1]
        return cls(starts, starts + sizes, columns.reshape(-1), values.reshape(-1))

    @property
    def sizes(self) -> Integers:
        return self.stops - self.starts

    def select(self, rows: Array | slice) -> "Rows":
        return Rows(self.starts[rows], self.stops[rows], self.columns, self.values)

    def head(self, size: int) -> "Rows":
        return self._replace(stops=np.minimum(self.stops, self.starts + min(size, 2**40)))

    def powered(self, exponent: float) -> "Rows":
        if exponent == 1:
            return self
        offsets, columns, values = self.packed()
        return Rows.from_offsets(offsets, columns, values**exponent)

    def packed(self) -> tuple[Integers, Codes, Floats]:
        """Offsets, columns and values, with the rows end to end."""
        offsets = np.concatenate([[0], np.cumsum(self.sizes)])
        if np.array_equal(self.starts[1:], self.stops[:-1]):
            span = slice(self.starts[0], self.stops[-1]) if len(self.starts) else slice(0)
            return offsets, self.columns[span], self.values[span]
        return offsets, *_lists.pack_rows(self, offsets)

    def compact(self) -> "Rows":
        """The same rows, without the entries that lie between them."""
        return Rows.from_offsets(*self.packed())

    def where(self, kept: Array) -> "Rows":
        """Only the entries that `kept`, which lines up with `columns`, marks."""
        places = np.flatnonzero(kept)
        starts, stops = np.searchsorted(places, self.starts), np.searchsorted(places, self.stops)
        return Rows(starts, stops, self.columns[places], self.values[places])

    def placed(self, positions: Array, height: int) -> "Rows":
        """These rows at `positions` among otherwise empty ones."""
        starts, stops = np.zeros((2, height), np.int64)
        starts[positions], stops[positions] = self.starts, self.stops
        return self._replace(starts=starts, stops=stops)

    def beside(self, other: "Rows") -> "Rows":
        """Each row followed by the same row of `other`."""
        turns = np.arange(2 * len(self.starts)).reshape(2, -1).T.reshape(-1)
        offsets, columns, values = stacked([self, other]).select(turns).packed()
        return Rows.from_offsets(offsets[::2].copy(), columns, values)

    def to_scipy(self, width: int) -> "csr_array[np.float64]":
        from scipy.sparse import csr_array

        offsets, columns, values = self.packed()
        index_type = np.int32 if offsets[-1] < 2**31 else np.int64
        matrix = csr_array(
            (np.array(values, np.float64), columns.astype(index_type), offsets.astype(index_type)),
            shape=(len(self.starts), width),
        )
        matrix.sort_indices()
        return matrix


def stacked(parts: Sequence[Rows]) -> Rows:
    """The rows of one part after those of another."""
    packed = [part.packed() for part in parts]
    offsets = np.cumsum(np.concatenate([[0], *(part.sizes for part in parts)]))
    columns = np.concatenate([np.empty(0, np.int32), *(part[1] for part in packed)])
    return Rows.from_offsets(offsets, columns, np.concatenate([[], *(part[2] for part in packed)]))


def padded(rows: Rows, width: int) -> Array:
    """The first columns of each row, then -1."""
    ranks = np.arange(width)
    places = np.where(ranks < rows.sizes[:, None], rows.starts[:, None] + ranks, -1)
    return np.append(rows.columns, [-1])[places]


def owners(offsets: Integers) -> Codes:
    """The segment of each entry."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def offsets_of_kept(offsets: Integers, kept: Array) -> Integers:
    """The segments' offsets once only the entries at the ascending places `kept` remain."""
    return np.searchsorted(kept, offsets)
