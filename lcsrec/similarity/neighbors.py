"""Each user's most similar other users."""

import copy
import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._checks import whole_number
from lcsrec._types import Array, FilePath, Floats, Integers
from lcsrec.data.draft import Draft, check_store_target, drafting
from lcsrec.data.exports import FILE_SUFFIXES, suffix_of
from lcsrec.data.ids import Ids, UnknownId, encode_ids
from lcsrec.data.rows import Rows, owners
from lcsrec.data.store import Store, StoreError, partial_folder
from lcsrec.data.stored import StoredRows, append_rows
from lcsrec.similarity import neighbor_files
from lcsrec.similarity.origin import Origin, put_axes, stored_axes
from lcsrec.similarity.rankings import Rankings
from lcsrec.similarity.selection import top_of_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_UNKNOWN = Origin()


class Neighbors(Rankings):
    """A `Ranking` of neighbours for each user: positive similarities, ties by ascending id.

    Examples
    --------
    >>> from lcsrec import lcs_neighbors
    >>> neighbors = lcs_neighbors([[1, 2, 3], [1, 3], [3, 2, 1]], k=1)
    >>> neighbors[0].ids.tolist()
    [1]
    >>> neighbors.save(folder / "neighbors")
    >>> Neighbors.load(folder / "neighbors") == neighbors
    True
    """

    column_names = ("neighbor", "similarity")

    def __init__(
        self, row_index: Ids, column_index: Ids, rows: Rows, origin: Origin = _UNKNOWN
    ) -> None:
        super().__init__(row_index, column_index, rows)
        self.origin = origin

    def aligned_to(self, users: Ids) -> "Neighbors":
        """The same lists over the users of some data, which must include all that they name."""
        if self.column_index is users:
            return self
        places = users.match(self.column_index)
        if (places < 0).any():
            raise ValueError(
                f"the neighbours name {self.column_index[int(places.argmin())]!r}, "
                "who is not in the data; were they computed from other data?"
            )
        is_square = self.row_index is self.column_index
        if is_square and np.array_equal(places, np.arange(len(users))):
            aligned = copy.copy(self)
            aligned.row_index = aligned.column_index = users
            return aligned
        offsets, columns, values = self.rows.packed()
        rows = Rows.from_offsets(offsets, places[columns], values)
        if is_square:
            return Neighbors(users, users, rows.placed(places, len(users)), self.origin)
        return Neighbors(self.row_index, users, rows, self.origin)

    def of_columns(self, positions: Array) -> Rows:
        """The lists of the users at these positions among all who can be neighbours."""
        if self.row_index is self.column_index:
            return self.select(positions)
        wanted = self.column_index.take(positions)
        try:
            return self.select(self.row_index.positions(wanted))
        except UnknownId as error:
            raise UnknownId(f"{error}: the neighbours were computed for other users") from None

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, user_ids: ArrayLike, k: int = 100) -> "Neighbors":
        """The top k of a dense similarity matrix of your own, whose rows are `user_ids`.

        Examples
        --------
        >>> list(Neighbors.from_matrix([[1, 0.5], [0.5, 1]], ["al", "bo"])["al"])
        [('bo', 0.5)]
        """
        ids, codes = encode_ids(user_ids, "user")
        scores = np.asarray(matrix, np.float64)
        if scores.shape != (len(ids), len(codes)) or len(ids) != len(codes):
            raise ValueError(
                f"a matrix of shape {scores.shape} does not fit {len(ids):,} distinct ids"
            )
        if not np.isfinite(scores).all():
            raise ValueError("similarities must be finite")
        order, k = np.argsort(codes), whole_number("k", k)
        rows = top_of_rows(scores[np.ix_(order, order)], np.arange(len(ids), dtype=np.int32), k)
        return cls(ids, ids, rows, Origin(k=k))

    def to_sklearn(
        self, distance: Callable[[Floats], Floats] | None = None
    ) -> "csr_matrix[np.float64]":
        """The graph that scikit-learn takes with ``metric="precomputed"``.

        Distances ascend in each row, which opens with the user itself at 0 if it is among the
        columns. They are ``1 - similarity``, or ``1 / (1 + similarity)`` where similarities can
        exceed 1. scikit-learn wants k in every row, so short top-k lists go on with users of
        similarity 0.

        Examples
        --------
        >>> from lcsrec import lcs_neighbors
        >>> lcs_neighbors([[1, 2], [2, 3], [9]], k=1).to_sklearn().data.tolist()
        [0.0, 0.75, 0.0, 0.75, 0.0, 1.0]
        """
        from scipy.sparse import csr_matrix

        rows, width = self.rows, len(self.column_index)
        if distance is None:
            is_sim1 = getattr(self.origin.similarity, "normalization", None) == "sim1"
            unbounded = is_sim1 or rows.packed()[2].max(initial=0) > 1
            distance = (lambda s: 1 / (1 + s)) if unbounded else (lambda s: 1 - s)
        has_selves = self.row_index is self.column_index
        own = np.arange(len(self) * has_selves, dtype=np.int32)
        selves = Rows.from_offsets(np.arange(len(self) + 1) * has_selves, own, np.zeros(len(own)))
        if self.origin.k is not None and self.origin.threshold is None:
            size = min(self.origin.k, width - has_selves)
            rows = rows.beside(_strangers(selves.beside(rows), size + has_selves))
        offsets, columns, values = rows.packed()
        rows = selves.beside(Rows.from_offsets(offsets, columns, np.array(distance(values), float)))
        offsets, columns, values = rows.packed()
        return csr_matrix((values, columns, offsets), shape=(len(self), width))

    def save(self, path: FilePath) -> None:
        """Write a .csv, .tsv, .parquet or .npz file or else a store, whole or not at all."""
        if suffix_of(path) in FILE_SUFFIXES:
            return super().save(path)
        with drafting(check_store_target(path)) as draft:
            draft.publish({"kind": "neighbors", **self.put(draft)})

    def put(self, draft: Draft) -> dict[str, Any]:
        for positions in self.pieces():
            append_rows(draft, "neighbors", self.select(positions))
        return put_axes(draft, self.row_index, self.column_index) | self.origin.put(draft)

    @classmethod
    def load(cls, path: FilePath) -> "Neighbors":
        """Open what `save` or a precompute job wrote. A store is mapped, and read as it is used.

        A table does not list the users who have no neighbours.
        """
        is_unfinished = not os.path.exists(path) and partial_folder(path).exists()
        if os.path.isdir(path) or is_unfinished:
            store = Store(path)
            return StoredNeighbors(store, *stored_axes(store))
        read = neighbor_files.read_npz if suffix_of(path) == ".npz" else neighbor_files.read_table
        return cls(*read(path))


class StoredNeighbors(Neighbors):
    """The store may hold spare neighbours beyond k, which only updates see."""

    def __init__(self, store: Store, row_index: Ids, column_index: Ids) -> None:
        if "neighbors.offsets" not in store:
            way_out = "; open it with LengthMatrix.load" if "lengths" in store else ""
            raise StoreError(f"the store {store.path} holds no lists of neighbours{way_out}")
        self.row_index, self.column_index, self.scored = row_index, column_index, None
        self.origin = Origin.of_store(store)
        self.stored = StoredRows(store, "neighbors", len(row_index), len(column_index))

    def __reduce__(self) -> tuple[Any, ...]:
        rows = self.rows.compact()
        return Neighbors, (self.row_index, self.column_index, rows, self.origin)

    def __copy__(self) -> "StoredNeighbors":
        twin = object.__new__(StoredNeighbors)
        vars(twin).update(vars(self))
        return twin

    @cached_property
    def rows(self) -> Rows:  # type: ignore[override]
        return self._cut(self.stored.whole)

    @property
    def sizes(self) -> Integers:
        return np.diff(self.stored.offsets.whole()).clip(0, self.origin.k)

    def select(self, positions: Array) -> Rows:
        if len(positions) > 4096:  # a pass over the store, which must not pile up in memory
            self.stored.release()
        return self._cut(self.stored.select(positions))

    def _cut(self, rows: Rows) -> Rows:
        return rows if self.origin.k is None else rows.head(self.origin.k)


def _strangers(listed: Rows, size: int) -> Rows:
    """The lowest columns that bring each row to a size, with similarity 0."""
    short = np.flatnonzero(listed.sizes < size)
    offsets, columns, _ = listed.select(short).packed()
    free = np.ones((len(short), size + 1), bool)
    free[owners(offsets), columns.clip(max=size)] = False
    free &= free.cumsum(axis=1, dtype=np.int32) <= size - np.diff(offsets)[:, None]
    added = np.nonzero(free)[1].astype(np.int32)
    offsets = np.concatenate([[0], np.cumsum(free.sum(axis=1))])
    return Rows.from_offsets(offsets, added, np.zeros(len(added))).placed(short, len(listed.starts))
