"""The raw LCS length of every pair, from which any normalization, τ and k follow."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lcsrec._core.checks import whole_number
from lcsrec._core.errors import StoreError
from lcsrec._core.topk import dense_matrix, dense_top
from lcsrec._store import Store
from lcsrec._types import Array, FilePath, Floats, Id
from lcsrec.ranking.neighbors import Neighbors
from lcsrec.ranking.saved import open_provenance
from lcsrec.similarity.lcs import LCSSimilarity, scoring_of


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

    def __init__(self, path: FilePath) -> None:
        store = Store(path)
        if "lengths" not in store or store.manifest.shard:
            raise StoreError(f"the store {store.path} holds no whole matrix of lengths")
        self._users, self._provenance = store.ids("users", "user"), open_provenance(store)
        count = len(self._users)
        self._lengths = store.array("lengths", shape=(count, count))
        self._sizes = store.array("sequences.sizes", np.int32, (count,))

    @classmethod
    def load(cls, path: FilePath) -> LengthMatrix:
        return cls(path)

    @property
    def user_ids(self) -> Array:
        return self._users.array

    def lengths(self, users: Iterable[Id] | None = None) -> Array:
        """All lengths, memory-mapped, or the rows of `users` as listed."""
        return np.asarray(self._lengths) if users is None else self._rows(self._positions(users))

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
        shape = len(positions), len(self._users)
        return dense_matrix(lambda rows: self._scores(similarity, positions[rows]), shape, n_jobs)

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
        k = whole_number("k", k)
        found = dense_top(
            lambda rows: self._scores(similarity, own[rows]),
            own,
            (len(own), len(own)),
            k,
            n_jobs,
            progress,
        )
        provenance = replace(
            self._provenance, similarity=similarity, k=k, bounded=similarity.is_bounded
        )
        return Neighbors(None, self._users, found, provenance)

    def _similarity(self, normalization: str | None, confidence: int | None) -> LCSSimilarity:
        stored = self._provenance.similarity
        assert isinstance(stored, LCSSimilarity)
        return replace(
            stored,
            normalization=stored.normalization if normalization is None else normalization,
            confidence=stored.confidence if confidence is None else confidence,
        )

    def _positions(self, users: Iterable[Id] | None) -> Array:
        return np.arange(len(self._users)) if users is None else self._users.positions(users)

    def _rows(self, positions: Array) -> Array:
        width = len(self._users)
        starts = positions.astype(np.int64) * width
        rows = self._lengths.checked(starts, starts + width).reshape(width, width)[positions]
        self._lengths.release()
        return rows

    def _scores(self, similarity: LCSSimilarity, positions: Array) -> Floats:
        sizes = np.asarray(self._sizes)
        return scoring_of(similarity).normalize(self._rows(positions), sizes[positions], sizes)
