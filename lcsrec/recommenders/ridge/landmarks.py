"""The system solved through a few users with long histories: the Nyström method.

With C everyone's similarities to those landmarks and W those among them, K is about C W⁻¹ Cᵀ.
"""

from typing import NamedTuple

import numpy as np

from lcsrec._core import memory
from lcsrec._core.parallel import Workers, cut_blocks
from lcsrec._types import Array, Codes, Floats, Sparse
from lcsrec.data.interactions import Interactions
from lcsrec.recommenders.batch import UserBatch
from lcsrec.recommenders.explanations import Terms
from lcsrec.recommenders.lazy_search import LazySearch
from lcsrec.recommenders.ridge.alpha import mean_diagonal
from lcsrec.similarity.base import require

_CHUNK_CELLS = 1 << 24  # of C, held at a time
_NEGLIGIBLE = 1e-6  # an eigenvalue, relative to the mean self-similarity
_SQUARES_HELD = 8  # matrices of landmarks by landmarks, at the peak


def check_memory(count: int, users: int, items: int) -> None:
    cells = count * (_SQUARES_HELD * count + 3 * items) + 2 * min(_CHUNK_CELLS, count * users)
    memory.require(8 * cells, f"solving through {count:,} landmarks", "ask for fewer landmarks")


class Spectrum(NamedTuple):
    """Scores for any α, as ``left @ diag(1 / (values + α)) @ right``."""

    left: Array  # by user
    values: Floats  # none is negative
    right: Array  # by item
    scale: float

    def is_stable(self, alpha: float) -> bool:
        return True

    def scores(self, alpha: float) -> Array:
        return np.asarray((self.left / (self.values + alpha)).astype(self.right.dtype) @ self.right)


class Landmarks:
    """Scores are ``C @ basis @ diag(1 / (values + α)) @ right``."""

    def __init__(
        self,
        similarity: object,
        data: Interactions,
        count: int,
        ratings: Sparse,
        n_jobs: int | None,
        progress: bool,
    ) -> None:
        from scipy.linalg import eigh

        self.users: Codes = np.sort(np.argsort(-data.weights.sizes, kind="stable")[:count])
        few, count = data.of_users(self.users), len(self.users)
        self._search, self._n_jobs = require(similarity, "search", "landmarks").search(few), n_jobs
        among = self._search.matrix(few, n_jobs)
        gram, by_item = np.zeros((count, count)), np.zeros((ratings.shape[1], count))
        blocks = cut_blocks(np.ones(ratings.shape[0]), 1, most_rows=_CHUNK_CELLS // count)
        chunks = Workers(1, 0, progress).map(
            lambda block: self._rows(data, np.arange(block.first, block.stop)), blocks
        )
        for block, rows in chunks:
            gram += rows.T @ rows
            by_item += ratings[block.rows].T.tocsr() @ rows
        # In coordinates where W is the identity, CᵀC is then diagonalized.
        self.scale = mean_diagonal(among)
        values, vectors = eigh((among + among.T) / 2, driver="evd")
        kept = values > _NEGLIGIBLE * self.scale
        whitening = vectors[:, kept] / np.sqrt(values[kept])
        values, vectors = np.linalg.eigh(whitening.T @ gram @ whitening)
        self._basis, self._values = whitening @ vectors, values.clip(0)
        self._right = (by_item @ self._basis).T

    def spectrum(self, data: Interactions, users: Array) -> Spectrum:
        left = self._rows(data, users) @ self._basis
        return Spectrum(left, self._values, self._right.astype(np.float32), self.scale)

    def coefficients(self, alpha: float) -> Floats:
        """Landmarks by items."""
        return np.asarray(self._basis / (self._values + alpha) @ self._right)

    def _rows(self, data: Interactions, users: Array) -> Floats:
        return self._search.matrix(data.of_users(users), self._n_jobs)


class LandmarkScorer:
    """A user's similarities to the landmarks, times their learned ratings of some items."""

    def __init__(
        self, similarity: object, data: Interactions, users: Codes, items: Codes, ratings: Floats
    ) -> None:
        self._search = LazySearch(similarity, data.of_users(users))
        self._users, self._items, self._ratings = users, items, ratings
        self._width, self.cost_per_user = len(data.item_vocabulary), ratings.size / 8

    def scores(self, batch: UserBatch) -> Array:
        scores = np.zeros((len(batch), self._width))
        scores[:, self._items] = self._search.get().matrix(batch.histories, 1) @ self._ratings
        return scores

    def terms(self, batch: UserBatch, item: int) -> Terms:
        [similarities] = self._search.get().matrix(batch.histories, 1)
        return Terms(self._users, similarities, self._ratings[:, self._items == item].sum(axis=1))
