"""Recommending with learned weights: neighbours who repeat each other share their weight."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from lcsrec._checks import finite_number, whole_number
from lcsrec._types import Array, Floats, Id
from lcsrec.data.interactions import Interactions
from lcsrec.data.rows import owners
from lcsrec.data.settings import saveable
from lcsrec.data.splits import hold_out
from lcsrec.data.store import Store
from lcsrec.recommenders.base import DenseRecommender, Request
from lcsrec.recommenders.explanations import Explanation, explanation
from lcsrec.recommenders.relevance import Relevance
from lcsrec.recommenders.solvers import (
    Landmarks,
    Spectrum,
    Validation,
    best_alpha,
    exact_weights,
    mean_diagonal,
)
from lcsrec.similarity.dense import Blend
from lcsrec.similarity.lcs import LCSSimilarity
from lcsrec.similarity.protocol import Search

MOST_EXACT = 25_000  # users, whose matrix takes 5 GB
LANDMARKS = 4000
_LANDMARK_CELLS = 1 << 27  # of landmarks by items, 1 GB
# α is chosen on this many users and items at most.
SAMPLE_USERS, SAMPLE_ITEMS = 3000, 3000
_LEAST_PAIRS = 50  # fewer cannot tell one α from another
_PRIOR_RATINGS = 10  # an item's acclaim starts from this many neutral ratings


@saveable
@dataclass(eq=False)
class UserRidge(DenseRecommender):
    """Scores by ``K (K + αI)⁻¹ R``, for the users' similarities K and their ratings R.

    Parameters
    ----------
    similarity : optional
        `LCSSimilarity`, a `Blend`, or anything with ``matrix(data, n_jobs)``. By default, a blend
        of the LCS of all items and of the well-rated ones.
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

    similarity: Any = None
    alpha: float | None = None
    _: KW_ONLY
    rating_power: float = 1
    acclaim: float = 0
    landmarks: int | None = None
    seed: int = 0

    _learned = ("_alpha", "_solution", "_landmarks", "_items")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.similarity is not None and not hasattr(self.similarity, "matrix"):
            raise TypeError(
                f"similarity must have a method matrix(data, n_jobs), not {self.similarity!r}"
            )
        if self.alpha is not None and finite_number("alpha", self.alpha) <= 0:
            raise ValueError(f"alpha must be above 0, not {self.alpha}")
        finite_number("rating_power", self.rating_power, 0)
        finite_number("acclaim", self.acclaim)
        whole_number("seed", self.seed)
        if self.landmarks is not None:
            whole_number("landmarks", self.landmarks, 1)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_search": None}  # quicker to rebuild than to ship

    @property
    def fitted_alpha(self) -> float:
        self._require_fit()
        return float(self._alpha[0])

    def explain(self, user: Id, item: Id) -> Explanation:
        """The users behind an item's score, and what each shares with the user.

        Through landmarks, a weight is a landmark's similarity and a value its learned rating.
        """
        data = self.data
        position, column = data.user_index.position(user), data.item_index.position(item)
        [weights] = self._weights(np.array([position]), None)
        if len(self._landmarks):
            users, values = self._landmarks, self._solution[:, self._items == column].sum(axis=1)
        else:
            holders = self._by_item[[column]]
            users, weights, values = holders.indices, weights[holders.indices], holders.data
        counts = weights * values != 0
        terms = users[counts], weights[counts], values[counts]
        return explanation(data, self._measure, user, item, terms)

    def targets(self, data: Interactions) -> Any:
        """R, as the settings transform it."""
        matrix = data.to_scipy()
        ratings, users, items = matrix.data, owners(data.weights.packed()[0]), matrix.indices
        matrix.data = np.copysign(
            np.abs(ratings) ** self.rating_power, ratings if self.rating_power else 1
        )
        if self.acclaim and len(ratings) and ratings.std():
            above = ratings - (np.bincount(users, ratings) / np.bincount(users).clip(1))[users]
            acclaim = np.bincount(items, above) / (np.bincount(items) + _PRIOR_RATINGS)
            matrix.data *= np.exp(self.acclaim * acclaim / ratings.std())[items]
        return matrix

    def _fit(self, data: Interactions) -> None:
        self._measure = self._similarity_for(data)
        users = len(data.user_index)
        count = self.landmarks or (users if users <= MOST_EXACT else LANDMARKS)
        alpha = self.alpha or self._validated_alpha(data, count if count < users else None)
        self._landmarks = self._items = np.empty(0, np.int32)
        if count < users:
            self._items = np.sort(data.by_popularity[: max(1, _LANDMARK_CELLS // count)])
            self._landmarks, _, solved = self._through_landmarks(data, count, self._items)
            alpha = alpha or solved.scale
            self._solution = solved.coefficients(alpha)
        else:
            self._solution, alpha = self._exactly(data, alpha)
        self._alpha = np.array([alpha], np.float64)
        self._prepare(data)

    def _exactly(self, data: Interactions, alpha: float | None) -> tuple[Floats, float]:
        while True:
            matrix = np.array(
                self._measure.matrix(data, self.n_jobs), np.float64, copy=self._must_copy
            )
            alpha = alpha or mean_diagonal(matrix)
            weights = exact_weights(matrix, alpha)
            # All of the data can have a lower eigenvalue than the part on which α was chosen.
            # Near a singular K + αI, a user's weight on itself leaves its usual range.
            if self.alpha or np.abs(weights.diagonal()).max(initial=0) <= 1:
                return weights, alpha
            del matrix, weights
            alpha *= 2

    @property
    def _must_copy(self) -> bool | None:
        """Someone else's similarity may give a matrix that it keeps."""
        return None if type(self._measure).__module__.startswith("lcsrec.") else True

    def _through_landmarks(
        self, data: Interactions, count: int, items: Array
    ) -> tuple[Array, Search, Landmarks]:
        chosen = np.sort(np.argsort(-data.weights.sizes, kind="stable")[:count]).astype(np.int32)
        few = data.of_users(chosen)
        search = self._search_of(few)
        among = search.matrix(few, self.n_jobs)
        return (
            chosen,
            search,
            Landmarks.solve(search, among, data, self.targets(data)[:, items], self.n_jobs),
        )

    def _validated_alpha(self, data: Interactions, landmarks: int | None) -> float | None:
        if landmarks is None:
            data = sample_of(data, self.seed)
        if len(data.weights.columns) < _LEAST_PAIRS:
            return None
        train, test = hold_out(data, seed=self.seed)
        validation = Validation.of(
            Relevance(train, test, None), SAMPLE_USERS, SAMPLE_ITEMS, self.seed
        )
        if not len(validation.tested):
            return None
        if landmarks is None:
            targets = self.targets(train)[:, validation.items]
            spectrum = Spectrum.of_matrix(
                self._measure.matrix(train, self.n_jobs), validation.users, targets
            )
        else:
            _, search, solved = self._through_landmarks(train, landmarks, validation.items)
            spectrum = solved.spectrum(search.matrix(train.of_users(validation.users), self.n_jobs))
        return best_alpha([validation], [spectrum])[0]

    def _similarity_for(self, data: Interactions) -> Any:
        return default_blend(data) if self.similarity is None else self.similarity

    def _prepare(self, data: Interactions) -> None:
        self._search: Search | None = None
        if not len(self._landmarks):
            self._by_item = self.targets(data).T.tocsr()

    def _restore(self, store: Store, similarity: Any) -> None:
        super()._restore(store, similarity)
        self.similarity = similarity or self.similarity
        self._measure = self._similarity_for(self.data)
        self._prepare(self.data)

    def _search_of(self, data: Interactions) -> Search:
        if not hasattr(self._measure, "search"):
            raise ValueError("new histories and landmarks need a similarity with a search method")
        search: Search = self._measure.search(data)
        return search

    def _weights(self, positions: Array | None, history: Interactions | None) -> Floats:
        """Over all users, or over the landmarks."""
        is_exact = not len(self._landmarks)
        if history is None:
            assert positions is not None
            if is_exact:
                return self._solution[positions]
            history = self.data.of_users(positions)
        if not len(history.user_index):
            return np.zeros((1, len(self._solution)))
        if self._search is None:
            self._search = self._search_of(
                self.data if is_exact else self.data.of_users(self._landmarks)
            )
        rows = self._search.matrix(history, 1)
        return (rows - rows @ self._solution) / self._alpha if is_exact else rows

    def _scores(self, request: Request) -> Array:
        weights = self._weights(request.positions, request.history)
        if not len(self._landmarks):
            return np.asarray(self._by_item @ weights.T).T
        scores = np.zeros((len(weights), len(self.data.item_index)))
        scores[:, self._items] = weights @ self._solution
        return scores

    def _costs(self, positions: Array) -> Floats:
        products = self._solution.size / 8 if len(self._landmarks) else 2.0 * len(self.data)
        return super()._costs(positions) + products


def default_blend(data: Interactions) -> Blend:
    """Normalized and raw lengths in like measure. Raw ones at rising γ weigh items by rating."""
    parts = [(LCSSimilarity(), 1.0, 0.5), (LCSSimilarity(), 0.5, 1.0)]
    ratings, total = data.ratings, len(data)
    cuts: list[float | None] = [None]
    if ratings is not None and len(data):
        for cut in np.unique(np.percentile(ratings, [20, 60], method="nearest")).tolist():
            if cut > ratings.min():
                cuts.append(cut)
                total += int((ratings >= cut).sum())
    weight = float(f"{1.5 * len(data.user_index) / max(1, total):.2g}")
    return Blend(
        parts + [(LCSSimilarity(preference=cut, normalization="sim1"), weight, 1.0) for cut in cuts]
    )


def sample_of(data: Interactions, seed: int) -> Interactions:
    """Few enough users to try many settings on."""
    users = len(data.user_index)
    if users <= SAMPLE_USERS:
        return data
    return data.of_users(
        np.sort(np.random.default_rng(seed).choice(users, SAMPLE_USERS, replace=False))
    )
