"""Each user's most similar other users, or each item's most similar items."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._core.checks import whole_number
from lcsrec._core.errors import InputError, UnknownId
from lcsrec._core.rows import LazyRows, SparseRows
from lcsrec._core.topk import dense_top
from lcsrec._core.vocabulary import Vocabulary, encode_ids
from lcsrec._tables.exports import FILE_SUFFIXES, suffix_of
from lcsrec._types import Array, FilePath, Floats
from lcsrec.ranking import files, neighbor_files, saved
from lcsrec.ranking.graph import distance_graph
from lcsrec.ranking.provenance import Provenance
from lcsrec.ranking.rankings import Rankings

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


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

    def __init__(
        self,
        users: Vocabulary | None,
        candidates: Vocabulary,
        rows: LazyRows,
        provenance: Provenance,
    ) -> None:
        """`users` have the rows. None means the candidates themselves."""
        super().__init__(candidates if users is None else users, candidates, rows)
        self.provenance, self._is_square = provenance, users is None
        self._column_names = files.of_neighbors(files.role_of(candidates))

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, user_ids: ArrayLike, k: int = 100) -> Neighbors:
        """The top k of a dense similarity matrix of your own, whose rows are `user_ids`.

        Examples
        --------
        >>> list(Neighbors.from_matrix([[1, 0.5], [0.5, 1]], ["al", "bo"])["al"])
        [('bo', 0.5)]
        """
        ids, codes = encode_ids(user_ids, "user")
        scores, count = np.asarray(matrix, np.float64), len(ids)
        if scores.shape != (count, count) or count != len(codes):
            raise InputError(
                f"a matrix of shape {scores.shape} does not fit {count:,} distinct ids"
            )
        if not np.isfinite(scores).all():
            raise InputError("similarities must be finite")
        order, own, k = np.argsort(codes), np.sort(codes), whole_number("k", k)
        rows = dense_top(lambda rows: scores[order[rows]][:, order], own, (count, count), k, 1)
        return cls(None, ids, rows, Provenance(k=k, bounded=bool(scores.max(initial=0) <= 1)))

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
        return distance_graph(parts_of(self), distance)

    def save(self, path: FilePath, *, n_jobs: int | None = -1) -> None:
        """Write a .csv, .tsv, .parquet or .npz file or else a store, whole or not at all."""
        if suffix_of(path) not in FILE_SUFFIXES:
            return saved.save_store(path, parts_of(self))
        known = vars(self.provenance) | {
            "is_square": self._is_square,
            "role": self._column_names[0],
        }
        facts = {name: known[name] for name in files.NPZ_FACTS}
        files.write_lists(path, self.encoded, self._column_names, facts, n_jobs)

    @classmethod
    def load(cls, path: FilePath, *, n_jobs: int | None = -1) -> Neighbors:
        """Open what `save` or a precompute job wrote. A store is mapped, and read as it is used.

        A table does not list the users who have no neighbours.
        """
        if os.path.isdir(path) or saved.is_store(path):
            return cls(*saved.load_store(path))
        if suffix_of(path) == ".npz":
            return cls(*neighbor_files.read_npz(path))
        return cls(*neighbor_files.read_table(path, n_jobs))


def parts_of(neighbors: Neighbors) -> files.NeighborParts:
    users, candidates, rows, _ = neighbors.encoded
    own_users = None if neighbors._is_square else users
    return files.NeighborParts(own_users, candidates, rows, neighbors.provenance)


def aligned(neighbors: Neighbors, everyone: Vocabulary) -> Neighbors:
    """The same lists over the users of some data, which must include all that they name."""
    users, candidates, rows, provenance = parts_of(neighbors)
    places = everyone.match(candidates)
    if (places < 0).any():
        raise InputError(
            f"the neighbours name {everyone.role} {candidates[int(places.argmin())]!r}, "
            "who is not in the data; were they computed from other data?"
        )
    if not np.array_equal(places, np.arange(len(everyone))):
        rows = rows.whole().renumber(places)
        rows = rows.scatter(places, len(everyone)) if users is None else rows
    return Neighbors(users, everyone, rows, provenance)


def lists_of(neighbors: Neighbors, positions: Array) -> SparseRows:
    """The lists of the users at these positions among the candidates."""
    users, candidates, rows, _ = neighbors.encoded
    if neighbors._is_square:
        return rows.select(positions)
    try:
        return rows.select(users.positions(candidates.take(positions)))
    except UnknownId as error:
        raise UnknownId(f"{error}: the neighbours were computed for other users") from None
