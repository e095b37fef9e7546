"""Steck's embarrassingly shallow autoencoder."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lcsrec._checks import finite_number, zeros_that_fit
from lcsrec._types import Array
from lcsrec.baselines.similarities import powered
from lcsrec.data.interactions import Interactions
from lcsrec.data.rows import Rows
from lcsrec.data.settings import saveable
from lcsrec.data.store import Store
from lcsrec.recommenders.base import DenseRecommender, Request
from lcsrec.recommenders.solvers import invert
from lcsrec.similarity.dense import by_blocks


@saveable
@dataclass(eq=False)
class EASE(DenseRecommender):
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

    _learned = ("_inverse", "_diagonal")

    def __post_init__(self) -> None:
        super().__post_init__()
        if finite_number("regularization", self.regularization) <= 0:
            raise ValueError(f"regularization must be above 0, not {self.regularization}")

    def _fit(self, data: Interactions) -> None:
        # With P = (XᵀX + λI)⁻¹, scores are X − X P / diag(P). For fewer users than items,
        # λP = I − Xᵀ (XXᵀ + λI)⁻¹ X needs only the smaller inverse.
        self._prepare(data)
        tall = self._by_item if self._is_wide else self._by_user
        wide = self._by_user if self._is_wide else self._by_item
        size = wide.shape[0]
        gram = zeros_that_fit((size, size), np.float64, "EASE needs fewer users or fewer items")
        by_blocks(lambda rows: (wide[rows] @ tall).toarray(out=gram[rows]), gram.shape, self.n_jobs)
        scale = np.square(wide.data).mean() if wide.data.any() else 1
        gram[np.diag_indices(size)] += self.regularization * scale
        self._inverse = invert(gram)
        self._diagonal = self._inverse.diagonal().copy()
        if self._is_wide:

            def diagonal(rows: slice) -> Array:
                return np.asarray(tall[rows].multiply(tall[rows] @ self._inverse).sum(axis=1))

            self._diagonal = 1 - np.concatenate(by_blocks(diagonal, tall.shape, self.n_jobs))

    def _prepare(self, data: Interactions) -> None:
        self._is_wide = len(data.user_index) < len(data.item_index)
        self._by_user = self._matrix(data.weights, data)
        self._by_item = self._by_user.T.tocsr()

    def _restore(self, store: Store, similarity: Any) -> None:
        super()._restore(store, similarity)
        self._prepare(self.data)

    def _matrix(self, weights: Rows, data: Interactions) -> Any:
        return powered(weights.to_scipy(len(data.item_index)), 0 if self.binary else 1)

    def _scores(self, request: Request) -> Array:
        own = self._matrix(request.weights, self.data)
        dense = own.toarray()
        if self._is_wide:
            product = dense - (self._by_item @ (self._inverse @ (self._by_user @ dense.T))).T
        else:
            product = own @ self._inverse
        return np.asarray(dense - product / self._diagonal)
