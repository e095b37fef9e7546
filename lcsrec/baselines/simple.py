"""Models that learn next to nothing, and the content-based ones."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lcsrec._checks import finite_number, whole_number
from lcsrec._types import Array, Check
from lcsrec.baselines.similarities import ContentCosine, cosines, powered
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions
from lcsrec.data.settings import saveable
from lcsrec.data.store import Store
from lcsrec.data.values import in_days
from lcsrec.recommenders.base import DenseRecommender, Recommender, Request
from lcsrec.recommenders.knn import UserKNN
from lcsrec.similarity.selection import Lists


@saveable
@dataclass(eq=False)
class Popularity(Recommender):
    """Scores an item by its number of users: of all time, or in the data's last `days`.

    Examples
    --------
    >>> list(Popularity().fit(Interactions([1, 2, 3], ["a", "b", "b"])).recommend(1))
    [('b', 2.0)]
    """

    days: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.days is not None:
            finite_number("days", self.days, 0)

    def _fit(self, data: Interactions) -> None:
        self._users = data.popularity
        if self.days is not None and len(data):
            days = in_days(data.pair_times(np.maximum))
            recent = data.weights.columns[days >= days.max() - self.days]
            self._users = np.bincount(recent, minlength=len(data.item_index))
        counted = np.argsort(-self._users, kind="stable")[: np.count_nonzero(self._users)]
        others = data.by_popularity[self._users[data.by_popularity] == 0]
        self._order = np.concatenate([counted, others if self.fill else []]).astype(np.int32)

    def _restore(self, store: Store, similarity: Any) -> None:
        self._fit(self.data)

    def _rank(self, request: Request, check: Check) -> Lists:
        # Everyone has one order, so the whole list is a filling.
        nothing, selection = (
            request.weights.head(0),
            replace(request.selection, fillers=self._order),
        )
        lists = selection.from_sums(nothing, nothing, request.excluded, (0,), check)
        is_listed = np.arange(lists.columns.shape[2]) < lists.sizes[..., None]
        lists.scores[is_listed] = self._users[lists.columns[is_listed]]
        lists.scored[:] = np.count_nonzero(lists.scores, axis=2)
        return lists


@saveable
@dataclass(eq=False)
class Random(DenseRecommender):
    """Scores items at random, the same way for one user and seed.

    Examples
    --------
    >>> Random().fit(Interactions([1, 2], ["a", "b"])).recommend(1).ids.tolist()
    ['b']
    """

    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("seed", self.seed)

    def _fit(self, data: Interactions) -> None:
        """There is nothing to learn."""

    def _scores(self, request: Request) -> Array:
        users = [len(self.data.user_index)] if request.positions is None else request.positions
        generators = (np.random.default_rng([self.seed, user]) for user in users)
        return 1 - np.array([rng.random(len(self.data.item_index)) for rng in generators])


@saveable
@dataclass(eq=False)
class PureCB(DenseRecommender):
    """Scores an item by the cosine of its features with the sum of those of the user's items.

    Examples
    --------
    >>> genres = ItemFeatures(["a", "b"], ["Drama", "Drama"])
    >>> list(PureCB(genres).fit(Interactions([1, 2], ["a", "b"])).recommend(1))
    [('b', 1.0)]
    """

    features: ItemFeatures
    weighting: str = "binary"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._content = ContentCosine(self.features, self.weighting)

    def _fit(self, data: Interactions) -> None:
        self._vectors = self._content.item_vectors(data, data)
        self._columns = self._vectors.T.tocsr()

    def _restore(self, store: Store, similarity: Any) -> None:
        self._fit(self.data)

    def _scores(self, request: Request) -> Array:
        items = powered(request.weights.to_scipy(len(self.data.item_index)), 0)
        return cosines(items @ self._vectors, self._columns)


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
