"""The system solved exactly, in n² memory and n³ time."""

import numpy as np

from lcsrec._core.errors import InputError
from lcsrec._core.numeric import invert
from lcsrec._types import Array, Floats, Sparse
from lcsrec.data.interactions import Interactions
from lcsrec.recommenders.batch import UserBatch
from lcsrec.recommenders.explanations import Terms
from lcsrec.recommenders.lazy_search import LazySearch


def exact_weights(matrix: Floats, alpha: float, progress: bool) -> Floats:
    """K (K + αI)⁻¹, which is I − α (K + αI)⁻¹, in the memory of K."""
    diagonal = np.diag_indices(len(matrix))
    matrix[diagonal] += alpha
    try:
        weights = invert(matrix, progress)
    except np.linalg.LinAlgError:
        raise InputError(f"the similarities are singular at alpha={alpha:g}; raise it") from None
    weights *= -alpha
    weights[diagonal] += 1
    return weights


class ExactScorer:
    """A user's weights on all users, times their ratings."""

    def __init__(
        self, similarity: object, data: Interactions, ratings: Sparse, weights: Floats, alpha: float
    ) -> None:
        self._search, self._weights, self._alpha = LazySearch(similarity, data), weights, alpha
        self._by_item = ratings.T.tocsr()
        self.cost_per_user = 2.0 * len(data)

    def scores(self, batch: UserBatch) -> Array:
        return np.asarray(self._by_item @ self._weights_of(batch).T).T

    def terms(self, batch: UserBatch, item: int) -> Terms:
        [weights], holders = self._weights_of(batch), self._by_item[[item]]
        return Terms(holders.indices, weights[holders.indices], holders.data)

    def _weights_of(self, batch: UserBatch) -> Floats:
        if batch.positions is not None:
            return self._weights[batch.positions]
        rows = self._search.get().matrix(batch.histories, 1)
        weights: Floats = (rows - rows @ self._weights) / self._alpha
        return weights
