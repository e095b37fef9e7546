"""Steck's embarrassingly shallow autoencoder."""

from dataclasses import dataclass

import numpy as np

from lcsrec._core.checks import positive_number
from lcsrec._core.memory import zeros_that_fit
from lcsrec._core.numeric import invert, power
from lcsrec._core.rows import SparseRows
from lcsrec._core.topk import for_dense_rows
from lcsrec._types import Array, Sparse
from lcsrec.data.interactions import Interactions
from lcsrec.recommenders.base import Recommender
from lcsrec.recommenders.batch import UserBatch
from lcsrec.recommenders.saving import State


@dataclass(eq=False)
class EASE(Recommender):
    """A ridge regression of each item on all the others.

    Parameters
    ----------
    regularization : float
        λ, for weights scaled to a mean square of 1.
    binary : bool
        Use only whether a user has an item, and not its rating or count.

    Examples
    --------
    >>> EASE().fit(Interactions([1, 2, 2], ["a", "a", "b"])).recommend(1).ids.tolist()
    ['b']
    """

    regularization: float = 200
    binary: bool = False

    score_floor = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        positive_number("regularization", self.regularization)

    def learn(self, data: Interactions, progress: bool) -> State:
        # With P = (XᵀX + λI)⁻¹, scores are X − X P / diag(P). For fewer users than items,
        # λP = I − Xᵀ (XXᵀ + λI)⁻¹ X needs only the smaller inverse.
        by_user = self._matrix(data.weights.whole(), data)
        by_item = by_user.T.tocsr()
        wide, tall = (by_user, by_item) if _has_fewer_users(data) else (by_item, by_user)
        size = wide.shape[0]
        gram = zeros_that_fit((size, size), np.float64, "EASE needs fewer users or fewer items")

        def fill_gram(rows: slice) -> None:
            (wide[rows] @ tall).toarray(out=gram[rows])

        for_dense_rows(fill_gram, (size, size), self.n_jobs, progress)
        scale = np.square(wide.data).mean() if wide.data.any() else 1
        gram[np.diag_indices(size)] += self.regularization * scale
        inverse = invert(gram, progress)
        if not _has_fewer_users(data):
            return {"inverse": inverse, "diagonal": inverse.diagonal().copy()}
        diagonal = np.ones(tall.shape[0])

        def fill_diagonal(rows: slice) -> None:
            diagonal[rows] -= np.einsum("ij,ij->i", tall[rows].toarray(), tall[rows] @ inverse)

        for_dense_rows(fill_diagonal, tall.shape, self.n_jobs)
        return {"inverse": inverse, "diagonal": diagonal}

    def prepare(self) -> None:
        if _has_fewer_users(self.data):
            self._by_user = self._matrix(self.data.weights.whole(), self.data)
            self._by_item = self._by_user.T.tocsr()

    def score_items(self, batch: UserBatch) -> Array:
        own, inverse = self._matrix(batch.weights, self.data), self.state["inverse"]
        dense = own.toarray()
        if _has_fewer_users(self.data):
            product = dense - (self._by_item @ (inverse @ (self._by_user @ dense.T))).T
        else:
            product = own @ inverse
        return np.asarray(dense - product / self.state["diagonal"])

    def _matrix(self, weights: SparseRows, data: Interactions) -> Sparse:
        return power(weights.to_scipy(len(data.item_vocabulary)), 0 if self.binary else 1)


def _has_fewer_users(data: Interactions) -> bool:
    return len(data.user_vocabulary) < len(data.item_vocabulary)
