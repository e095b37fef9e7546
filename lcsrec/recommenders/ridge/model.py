"""Recommending with learned weights: neighbours who repeat each other share their weight."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from lcsrec._core import memory
from lcsrec._core.checks import finite_number, positive_number, whole_number
from lcsrec._core.rows import owners
from lcsrec._core.settings import Unsaved
from lcsrec._types import Array, Floats, Id, Sparse
from lcsrec.data.interactions import Interactions
from lcsrec.data.splits import hold_out
from lcsrec.metrics.hits import TestSet
from lcsrec.recommenders.base import Recommender
from lcsrec.recommenders.batch import UserBatch
from lcsrec.recommenders.explanations import Explanation, Terms, explain
from lcsrec.recommenders.ridge.alpha import (
    ExactSystem,
    Validation,
    best_alpha,
    mean_diagonal,
    sample_of,
)
from lcsrec.recommenders.ridge.exact import ExactScorer, exact_weights
from lcsrec.recommenders.ridge.landmarks import Landmarks, LandmarkScorer, check_memory
from lcsrec.recommenders.saving import State
from lcsrec.similarity.base import Similarity, is_complete, require
from lcsrec.similarity.blend import Blend, Part
from lcsrec.similarity.lcs import LCSSimilarity

MOST_EXACT = 25_000  # users, whose matrix takes 5 GB
LANDMARKS = 4000
_LANDMARK_CELLS = 1 << 27  # of landmarks by items, 1 GB
_LEAST_PAIRS = 50  # fewer cannot tell one α from another
_PRIOR_RATINGS = 10  # an item's acclaim starts from this many neutral ratings


@dataclass(eq=False)
class UserRidge(Recommender):
    """Scores by ``K (K + αI)⁻¹ R``, for the users' similarities K and their ratings R.

    Parameters
    ----------
    similarity : Similarity, optional
        By default, a blend of the LCS of all items and of the well-rated ones.
    alpha : float, optional
        By default the best on a seeded fifth of the training data; see `fitted_alpha`.
    rating_power : float
        R holds the ratings to this power. 0 ignores them.
    acclaim : float
        Multiplies an item's ratings by ``exp(acclaim × z)``, where z is how far its raters put it
        above their own means, in standard deviations.
    landmarks : int, optional
        Solve through this many users with long histories, or exactly if there are no more users
        than that. By default, exact up to 25,000 users and 4,000 landmarks beyond.
    seed : int
    fill, repeat, n_jobs
        As in `Recommender`.

    Examples
    --------
    >>> data = Interactions([1, 2, 2], ["a", "a", "b"])
    >>> UserRidge(LCSSimilarity(), alpha=1).fit(data).recommend(1).scores.round(4).tolist()
    [0.1333]
    """

    similarity: Similarity | None = None
    alpha: float | None = None
    _: KW_ONLY
    rating_power: float = 1
    acclaim: float = 0
    landmarks: int | None = None
    seed: int = 0

    score_floor = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.similarity, Unsaved | None):
            require(self.similarity, "matrix", "UserRidge")
        if self.alpha is not None:
            positive_number("alpha", self.alpha)
        finite_number("rating_power", self.rating_power, 0)
        finite_number("acclaim", self.acclaim)
        whole_number("seed", self.seed)
        if self.landmarks is not None:
            whole_number("landmarks", self.landmarks, 1)

    @property
    def fitted_alpha(self) -> float:
        return float(self.state["alpha"][0])

    def learn(self, data: Interactions, progress: bool) -> State:
        similarity, users = self.similarity or default_blend(data), len(data.user_vocabulary)
        count = self.landmarks or (users if users <= MOST_EXACT else LANDMARKS)
        if count >= users:
            return self._learn_exactly(similarity, data, progress)
        items = np.sort(data.by_popularity[: max(1, _LANDMARK_CELLS // count)])
        check_memory(count, users, len(items))

        def solve(some: Interactions, items: Array) -> Landmarks:
            ratings = transformed_ratings(self, some)[:, items]
            return Landmarks(similarity, some, count, ratings, self.n_jobs, progress)

        alpha = self.alpha
        if alpha is None and (held_out := self._validation(data)):
            spectrum = solve(held_out.train, held_out.items).spectrum(
                held_out.train, held_out.users
            )
            alpha = best_alpha([held_out], [spectrum]).alpha
        solved = solve(data, items)
        alpha = alpha or solved.scale
        return _state(alpha, solved.coefficients(alpha), solved.users, items)

    def prepare(self) -> None:
        data, state = self.data, self.state
        self._similarity = similarity = self.similarity or default_blend(data)
        self._scorer: ExactScorer | LandmarkScorer
        if len(state["landmarks"]):
            learned = state["landmarks"], state["items"], state["solution"]
            self._scorer = LandmarkScorer(similarity, data, *learned)
        else:
            ratings, alpha = transformed_ratings(self, data), self.fitted_alpha
            self._scorer = ExactScorer(similarity, data, ratings, state["solution"], alpha)

    def score_items(self, batch: UserBatch) -> Array:
        if batch.positions is None and not len(batch.histories):
            return np.zeros((len(batch), len(self.data.item_vocabulary)))
        return self._scorer.scores(batch)

    def explain(self, user: Id, item: Id) -> Explanation:
        """The users behind an item's score, and what each shares with the user.

        Through landmarks, a weight is a landmark's similarity and a value its learned rating.
        """
        batch = self._batch_of(user)
        users, weights, values = self._scorer.terms(batch, self.data.item_vocabulary.position(item))
        counts = weights * values != 0
        terms = Terms(users[counts], weights[counts], values[counts])
        return explain(self.data, self._similarity, user, item, terms)

    def _learn_exactly(self, similarity: Similarity, data: Interactions, progress: bool) -> State:
        users = len(data.user_vocabulary)
        memory.require(8.0 * users**2, f"solving for {users:,} users", "give landmarks")

        def matrix_of(some: Interactions) -> Floats:
            if is_complete(similarity):
                return similarity.matrix(some, self.n_jobs, progress=progress)
            # It may give a matrix that it keeps, and ours is overwritten.
            return np.array(
                require(similarity, "matrix", "fitting").matrix(some, self.n_jobs), float
            )

        alpha = self.alpha
        if alpha is None and (held_out := self._validation(sample_of(data, self.seed))):
            ratings = transformed_ratings(self, held_out.train)[:, held_out.items]
            system = ExactSystem(matrix_of(held_out.train), held_out.users, ratings)
            alpha = best_alpha([held_out], [system]).alpha
            del system
        while True:
            matrix = matrix_of(data)
            alpha = alpha or mean_diagonal(matrix)
            weights = exact_weights(matrix, alpha, progress)
            # All of the data can have a lower eigenvalue than the part on which α was chosen.
            # Near a singular K + αI, a user's weight on itself leaves its usual range.
            if self.alpha or np.abs(weights.diagonal()).max(initial=0) <= 1:
                return _state(alpha, weights, np.empty(0), np.empty(0))
            del matrix, weights
            alpha *= 2

    def _validation(self, data: Interactions) -> Validation | None:
        if data.weights.sizes.sum() < _LEAST_PAIRS:
            return None
        validation = Validation(TestSet(*hold_out(data, seed=self.seed), None), self.seed)
        return validation if len(validation.users) else None

    def _cost_per_user(self) -> float:
        return super()._cost_per_user() + self._scorer.cost_per_user


def transformed_ratings(model: UserRidge, data: Interactions) -> Sparse:
    """R, as the model's settings transform it."""
    matrix = data.to_scipy()
    ratings, users, items = matrix.data, owners(matrix.indptr), matrix.indices
    signs = ratings if model.rating_power else 1
    matrix.data = np.copysign(np.abs(ratings) ** model.rating_power, signs)
    if model.acclaim and len(ratings) and ratings.std():
        above = ratings - (np.bincount(users, ratings) / np.bincount(users).clip(1))[users]
        acclaim = np.bincount(items, above) / (np.bincount(items) + _PRIOR_RATINGS)
        matrix.data *= np.exp(model.acclaim * acclaim / ratings.std())[items]
    return matrix


def default_blend(data: Interactions) -> Blend:
    """Normalized and raw lengths in like measure. Raw ones at rising γ weigh items by rating."""
    parts: list[Part] = [(LCSSimilarity(), 1.0, 0.5), (LCSSimilarity(), 0.5, 1.0)]
    ratings, total = data.ratings, len(data)
    cuts: list[float | None] = [None]
    if ratings is not None and len(data):
        for cut in np.unique(np.percentile(ratings, [20, 60], method="nearest")).tolist():
            if cut > ratings.min():
                cuts.append(cut)
                total += int((ratings >= cut).sum())
    # A raw length is about as large as a history is long.
    weight = float(f"{1.5 * len(data.user_vocabulary) / max(1, total):.2g}")
    return Blend(
        parts + [(LCSSimilarity(preference=cut, normalization="sim1"), weight, 1.0) for cut in cuts]
    )


def _state(alpha: float, solution: Floats, landmarks: Array, items: Array) -> State:
    """The solution is users by users without landmarks, and otherwise landmarks by items."""
    return {
        "alpha": np.array([alpha], np.float64),
        "solution": solution,
        "landmarks": landmarks.astype(np.int32),
        "items": items.astype(np.int32),
    }
