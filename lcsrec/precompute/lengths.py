"""The raw LCS length of every pair, from which any normalization, τ and k follow."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lcsrec._checks import whole_number
from lcsrec._types import Array, FilePath, Floats, Id
from lcsrec.data.store import Store, StoreError
from lcsrec.similarity.dense import matrix_by_blocks, top_by_blocks
from lcsrec.similarity.lcs import LCSSimilarity
from lcsrec.similarity.neighbors import Neighbors
from lcsrec.similarity.origin import Origin, stored_axes


class LengthMatrix:
    """A store that ``Job(full=True)`` wrote. Options default to those of the job's similarity.

    Examples
    --------
    >>> from lcsrec import Interactions
    >>> from lcsrec.precompute import Job
    >>> data = Interactions([1, 1, 2], [5, 6, 6])
    >>> _ = Job(LCSSimilarity(), full=True).run(data, folder / "store")
    >>> stored = LengthMatrix.load(folder / "store")
    >>> stored.lengths().tolist()
    [[2, 1], [1, 1]]
    >>> list(stored.neighbors(k=5, normalization="sim5")[1])
    [(2, 1.0)]
    """

    def __init__(self, store: Store) -> None:
        if "lengths" not in store or store.content.get("shard"):
            raise StoreError(f"the store {store.path} holds no whole matrix of lengths")
        self.user_index = stored_axes(store)[1]
        self.origin = Origin.of_store(store)
        count = len(self.user_index)
        self._lengths = store.array("lengths", shape=(count, count))
        self._sizes = store.array("sequences.sizes", np.int32, (count,))

    @classmethod
    def load(cls, path: FilePath) -> "LengthMatrix":
        return cls(Store(path))

    @property
    def user_ids(self) -> Array:
        return self.user_index.array

    def lengths(self, users: Iterable[Id] | None = None) -> Array:
        """All lengths, memory-mapped, or the rows of `users` as listed."""
        return self._lengths.whole() if users is None else self._rows(self._positions(users))

    def matrix(
        self,
        users: Iterable[Id] | None = None,
        *,
        normalization: str | None = None,
        confidence: int | None = None,
        n_jobs: int | None = -1,
    ) -> Floats:
        """As `LCSSimilarity.matrix`."""
        similarity, positions = self._similarity(normalization, confidence), self._positions(users)
        shape = len(positions), len(self.user_index)
        return matrix_by_blocks(
            lambda rows: self._scores(similarity, positions[rows]), shape, n_jobs
        )

    def neighbors(
        self,
        k: int = 100,
        *,
        normalization: str | None = None,
        confidence: int | None = None,
        n_jobs: int | None = -1,
        progress: bool = False,
    ) -> Neighbors:
        """As `LCSSimilarity.neighbors`."""
        similarity, own = self._similarity(normalization, confidence), self._positions(None)
        k, users = whole_number("k", k), self.user_index
        found = top_by_blocks(
            lambda rows: self._scores(similarity, own[rows]),
            own,
            (len(own), len(own)),
            k,
            n_jobs,
            progress,
        )
        return Neighbors(users, users, found, replace(self.origin, similarity=similarity, k=k))

    def _similarity(self, normalization: str | None, confidence: int | None) -> LCSSimilarity:
        stored: LCSSimilarity = self.origin.similarity
        return replace(
            stored,
            normalization=stored.normalization if normalization is None else normalization,
            confidence=stored.confidence if confidence is None else confidence,
        )

    def _positions(self, users: Iterable[Id] | None) -> Array:
        return (
            self.user_index.subset(None)[1] if users is None else self.user_index.positions(users)
        )

    def _rows(self, positions: Array) -> Array:
        starts = positions.astype(np.int64) * len(self.user_index)
        self._lengths.check(starts, starts + len(self.user_index))
        rows = self._lengths.unchecked.reshape(self._lengths.shape)[positions]
        self._lengths.release()
        return rows

    def _scores(self, similarity: LCSSimilarity, positions: Array) -> Floats:
        sizes = self._sizes.whole()
        return similarity.output(None).normalize(self._rows(positions), sizes[positions], sizes)
