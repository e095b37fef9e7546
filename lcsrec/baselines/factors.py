"""Factor models, fitted by implicit and scikit-learn."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lcsrec._checks import finite_number, whole_number
from lcsrec._extras import needing_extra
from lcsrec._types import Array
from lcsrec._workers import Workers
from lcsrec.baselines.similarities import powered, ratio
from lcsrec.data.interactions import Interactions
from lcsrec.data.settings import saveable
from lcsrec.recommenders.base import DenseRecommender, Request

_FOLD_IN_STEPS = 50


@dataclass(eq=False)
class _Factors(DenseRecommender):
    factors: int = 50
    iterations: int = field(default=30, kw_only=True)
    seed: int = field(default=0, kw_only=True)
    binary: bool = field(default=False, kw_only=True)

    _learned = ("_of_users", "_of_items")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, least in ("factors", 1), ("iterations", 1), ("seed", 0):
            whole_number(name, getattr(self, name), least)

    @abstractmethod
    def _factorize(self, matrix: Any) -> tuple[Array, Array]: ...

    @abstractmethod
    def _fold_in(self, factors: Array, weights: Array) -> Array:
        """The factors of a new history, from those of its items."""

    def _fit(self, data: Interactions) -> None:
        matrix = powered(data.to_scipy(), 0 if self.binary else 1)
        if (matrix.data < 0).any():
            raise ValueError(f"{type(self).__name__} needs ratings of 0 or more, or binary=True")
        self._of_users, self._of_items = (
            np.ascontiguousarray(f, np.float64) for f in self._factorize(matrix)
        )

    def _scores(self, request: Request) -> Array:
        if request.positions is not None:
            return np.asarray(self._of_users[request.positions] @ self._of_items.T)
        _, items, weights = request.weights.packed()
        own = self._fold_in(self._of_items[items], np.ones(len(items)) if self.binary else weights)
        return (self._of_items @ own)[None] * bool(len(items))


@saveable
@dataclass(eq=False)
class ALS(_Factors):
    """Implicit-feedback matrix factorization, with confidence ``1 + alpha × rating``.

    Examples
    --------
    >>> data = Interactions([1, 2, 2], ["a", "a", "b"])
    >>> ALS(factors=1).fit(data).recommend(1).ids.tolist()
    ['b']
    """

    regularization: float = 0.1
    alpha: float = 1
    iterations: int = field(default=15, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        finite_number("regularization", self.regularization, 0)
        finite_number("alpha", self.alpha, 0)

    def _factorize(self, matrix: Any) -> tuple[Array, Array]:
        from scipy.sparse import csr_matrix

        with needing_extra("baselines", "ALS"):
            from implicit.cpu.als import AlternatingLeastSquares
            from threadpoolctl import threadpool_limits

        confidence = csr_matrix(matrix, dtype=np.float32)
        confidence.data = 1 + np.float32(self.alpha) * confidence.data
        with threadpool_limits(1, "blas"):
            model = AlternatingLeastSquares(
                self.factors,
                self.regularization,
                iterations=self.iterations,
                random_state=self.seed,
                num_threads=Workers(self.n_jobs, 1e12, local=True).count,
            )
            model.fit(confidence, show_progress=False)
        return model.user_factors, model.item_factors

    def _fold_in(self, factors: Array, weights: Array) -> Array:
        system = self._of_items.T @ self._of_items + (factors.T * self.alpha * weights) @ factors
        system += self.regularization * np.eye(self.factors)
        return np.linalg.lstsq(system, (1 + self.alpha * weights) @ factors)[0]


class _Topics(_Factors):
    """A score is the chance of the item under the user's mixture of topics."""

    def _fold_in(self, factors: Array, weights: Array) -> Array:
        mixture = np.ones(self.factors)
        for _ in range(_FOLD_IN_STEPS):  # expectation-maximization, with the topics held still
            mixture = _shares(mixture * (ratio(weights, factors @ mixture) @ factors))
        return mixture


@saveable
@dataclass(eq=False)
class PLSA(_Topics):
    """Probabilistic latent semantic analysis, as the equivalent KL-divergence NMF.

    Examples
    --------
    >>> PLSA(1).fit(Interactions([1, 2, 2], ["a", "a", "b"])).recommend(1).ids.tolist()
    ['b']
    """

    iterations: int = field(default=50, kw_only=True)

    def _factorize(self, matrix: Any) -> tuple[Array, Array]:
        with needing_extra("baselines", "PLSA"):
            from sklearn.decomposition import NMF
            from sklearn.exceptions import ConvergenceWarning

        model = NMF(
            self.factors,
            init="random",
            solver="mu",
            beta_loss="kullback-leibler",
            max_iter=self.iterations,
            random_state=self.seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            users = model.fit_transform(matrix)  # stopping early is what regularizes it
        return _shares(users * model.components_.sum(axis=1)), _shares(model.components_).T


@saveable
@dataclass(eq=False)
class LDA(_Topics):
    """Latent Dirichlet allocation by variational Bayes, where the papers sample.

    Examples
    --------
    >>> LDA(1).fit(Interactions([1, 2, 2], ["a", "a", "b"])).recommend(1).ids.tolist()
    ['b']
    """

    def _factorize(self, matrix: Any) -> tuple[Array, Array]:
        with needing_extra("baselines", "LDA"):
            from sklearn.decomposition import LatentDirichletAllocation

        model = LatentDirichletAllocation(
            self.factors,
            doc_topic_prior=1,
            topic_word_prior=0.01,
            max_iter=self.iterations,
            random_state=self.seed,
        )
        return model.fit_transform(matrix), _shares(model.components_).T


def _shares(rows: Array) -> Array:
    return ratio(rows, rows.sum(axis=-1, keepdims=True))
