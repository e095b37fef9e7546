"""Factor models, fitted by implicit and scikit-learn."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass, field

import numpy as np

from lcsrec._core.blas import blas_threads
from lcsrec._core.checks import finite_number, whole_number
from lcsrec._core.errors import InputError
from lcsrec._core.extras import needing_extra
from lcsrec._core.numeric import power, ratio
from lcsrec._core.parallel import check_interrupt, on_new_thread, thread_count
from lcsrec._types import Array, Sparse
from lcsrec.data.interactions import Interactions
from lcsrec.recommenders.base import Recommender
from lcsrec.recommenders.batch import UserBatch
from lcsrec.recommenders.saving import State

_FOLD_IN_STEPS = 50


@dataclass(eq=False)
class _Factors(Recommender):
    factors: int = 50
    iterations: int = field(default=30, kw_only=True)
    seed: int = field(default=0, kw_only=True)
    binary: bool = field(default=False, kw_only=True)

    score_floor = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, least in ("factors", 1), ("iterations", 1), ("seed", 0):
            whole_number(name, getattr(self, name), least)

    @abstractmethod
    def _factorize(self, matrix: Sparse) -> tuple[Array, Array]: ...

    @abstractmethod
    def _fold_in(self, factors: Array, weights: Array) -> Array:
        """The factors of a new history, from those of its items."""

    def learn(self, data: Interactions, progress: bool) -> State:
        matrix = power(data.to_scipy(), 0 if self.binary else 1)
        if (matrix.data < 0).any():
            raise InputError(f"{type(self).__name__} needs ratings of 0 or more, or binary=True")
        users, items = (np.ascontiguousarray(side, np.float64) for side in self._factorize(matrix))
        return {"of_users": users, "of_items": items}

    def score_items(self, batch: UserBatch) -> Array:
        of_items = self.state["of_items"]
        if batch.positions is not None:
            return np.asarray(self.state["of_users"][batch.positions] @ of_items.T)
        scores = np.zeros((len(batch), len(of_items)))
        for user in np.flatnonzero(batch.weights.sizes):
            _, items, weights = batch.weights.select(np.array([user])).packed()
            weights = np.ones(len(items)) if self.binary else weights
            scores[user] = of_items @ self._fold_in(of_items[items], weights)
        return scores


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

    def _factorize(self, matrix: Sparse) -> tuple[Array, Array]:
        from scipy.sparse import csr_matrix

        with needing_extra("baselines", "ALS"):
            from implicit.cpu.als import AlternatingLeastSquares

        confidence = csr_matrix(matrix.astype(np.float32))
        confidence.data = 1 + np.float32(self.alpha) * confidence.data
        threads = thread_count(self.n_jobs)
        with blas_threads(1, with_scipy=True):  # implicit has threads of its own
            model = AlternatingLeastSquares(
                self.factors,
                self.regularization,
                iterations=self.iterations,
                random_state=self.seed,
                num_threads=threads,
            )
            on_new_thread(lambda: model.fit(confidence, False, lambda *_: check_interrupt()))
        return model.user_factors, model.item_factors

    def _fold_in(self, factors: Array, weights: Array) -> Array:
        of_items = self.state["of_items"]
        system = of_items.T @ of_items + (factors.T * self.alpha * weights) @ factors
        system += self.regularization * np.eye(self.factors)
        solution, *_ = np.linalg.lstsq(system, (1 + self.alpha * weights) @ factors)
        return np.asarray(solution)


class _Topics(_Factors):
    """A score is the chance of the item under the user's mixture of topics."""

    def _fold_in(self, factors: Array, weights: Array) -> Array:
        mixture = np.ones(self.factors)
        for _ in range(_FOLD_IN_STEPS):  # expectation-maximization, with the topics held still
            mixture = _shares(mixture * (ratio(weights, factors @ mixture) @ factors))
        return mixture


@dataclass(eq=False)
class PLSA(_Topics):
    """Probabilistic latent semantic analysis, as the equivalent KL-divergence NMF.

    Examples
    --------
    >>> PLSA(1).fit(Interactions([1, 2, 2], ["a", "a", "b"])).recommend(1).ids.tolist()
    ['b']
    """

    iterations: int = field(default=50, kw_only=True)

    def _factorize(self, matrix: Sparse) -> tuple[Array, Array]:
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


@dataclass(eq=False)
class LDA(_Topics):
    """Latent Dirichlet allocation by variational Bayes, where the papers sample.

    Examples
    --------
    >>> LDA(1).fit(Interactions([1, 2, 2], ["a", "a", "b"])).recommend(1).ids.tolist()
    ['b']
    """

    def _factorize(self, matrix: Sparse) -> tuple[Array, Array]:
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
