"""Models that learn next to nothing, and the content-based ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lcsrec._core.checks import finite_number, whole_number
from lcsrec._core.numeric import power, ratio
from lcsrec._core.rows import SparseRows
from lcsrec._types import Array
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import days_of
from lcsrec.recommenders.base import Recommender
from lcsrec.recommenders.batch import UserBatch
from lcsrec.recommenders.user_knn import UserKNN
from lcsrec.similarity.classical import ContentCosine


@dataclass(eq=False)
class SparseBaseline(Recommender):
    """A model that scores only a few items for each user."""

    score_floor = 0
    _scores_with_blas = False
    _list_cost = 5000.0  # CPU cycles

    def _cost_per_user(self) -> float:
        return self._list_cost

    def _users_per_batch(self) -> float:
        return np.inf


@dataclass(eq=False)
class Popularity(SparseBaseline):
    """Scores an item by its number of users: of all time, or in the data's last `days`.

    Examples
    --------
    >>> from lcsrec import Interactions
    >>> list(Popularity().fit(Interactions([1, 2, 3], ["a", "b", "b"])).recommend(1))
    [('b', 2.0)]
    """

    days: float | None = None

    _list_cost = 2000.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.days is not None:
            finite_number("days", self.days, 0)

    def prepare(self) -> None:
        data, users = self.data, self.data.popularity
        if self.days is not None and len(data):
            days = data.columns.per_pair(np.maximum, days_of(data, "Popularity(days=...)"))
            recent = data.weights.whole().columns[days >= days.max() - self.days]
            users = np.bincount(recent, minlength=len(users))
        self._order = np.argsort(-users, kind="stable")[: np.count_nonzero(users)].astype(np.int32)
        self._scores = users[self._order].astype(np.float64)

    def score_items(self, batch: UserBatch) -> SparseRows:
        # Everyone has one order, and needs only enough of its head to get past their own items.
        allowed = slice(None) if batch.allowed is None else batch.allowed[self._order]
        order, scores = self._order[allowed], self._scores[allowed]
        stops = np.minimum(batch.n + batch.excluded.sizes, len(order))
        return SparseRows(np.zeros_like(stops), stops, order, scores)


@dataclass(eq=False)
class Random(Recommender):
    """Scores items at random, the same way for one user and seed.

    Examples
    --------
    >>> from lcsrec import Interactions
    >>> Random().fit(Interactions([1, 2], ["a", "b"])).recommend(1).ids.tolist()
    ['b']
    """

    seed: int = 0

    score_floor = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("seed", self.seed)

    def score_items(self, batch: UserBatch) -> Array:
        new = [len(self.data.user_vocabulary)] * len(batch)
        users = new if batch.positions is None else batch.positions
        generators = (np.random.default_rng([self.seed, user]) for user in users)
        return 1 - np.array([rng.random(len(self.data.item_vocabulary)) for rng in generators])


@dataclass(eq=False)
class PureCB(Recommender):
    """Scores an item by the cosine of its features with the sum of those of the user's items.

    Examples
    --------
    >>> from lcsrec import Interactions
    >>> genres = ItemFeatures(["a", "b"], ["Drama", "Drama"])
    >>> list(PureCB(genres).fit(Interactions([1, 2], ["a", "b"])).recommend(1))
    [('b', 1.0)]
    """

    features: ItemFeatures
    weighting: str = "binary"

    score_floor = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._content = ContentCosine(self.features, self.weighting)

    def prepare(self) -> None:
        self._vectors = self._content.item_vectors(self.data, self.data)
        self._columns = self._vectors.T.tocsr()

    def score_items(self, batch: UserBatch) -> Array:
        items = power(batch.weights.to_scipy(len(self.data.item_vocabulary)), 0)
        profiles = items @ self._vectors
        squares = np.outer(power(profiles, 2).sum(axis=1), power(self._columns, 2).sum(axis=0))
        return ratio((profiles @ self._columns).toarray(), np.sqrt(squares))


def CBCF(
    features: ItemFeatures, k: int = 100, weighting: str = "binary", **settings: Any
) -> UserKNN:
    """`UserKNN` on `ContentCosine`: collaborative filtering through content.

    Examples
    --------
    >>> CBCF(ItemFeatures([5], ["Drama"]), k=30).k
    30
    """
    return UserKNN(ContentCosine(features, weighting), k, **settings)
