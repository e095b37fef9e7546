"""Recommending the nearest neighbours of each user's items."""

from dataclasses import dataclass

import numpy as np

from lcsrec._core.errors import InputError
from lcsrec._core.rows import owners
from lcsrec._core.topk import WeightedSum
from lcsrec._types import Id
from lcsrec.data.interactions import Interactions
from lcsrec.ranking.saved import OF_ITEMS
from lcsrec.recommenders.batch import UserBatch
from lcsrec.recommenders.explanations import Explanation, Terms, explain
from lcsrec.recommenders.neighborhood import NeighborModel
from lcsrec.recommenders.saving import State
from lcsrec.similarity.base import Similarity


@dataclass(eq=False)
class ItemKNN(NeighborModel):
    """Each of a user's items adds ``similarity ** q × rating`` to each of its k neighbours.

    An item's sequence is its users. The settings are those of `UserKNN`; precomputed neighbours
    come from ``data.transposed()``.

    Examples
    --------
    >>> data = Interactions([1, 2, 2], ["a", "a", "b"], ratings=[4, 5, 3])
    >>> list(ItemKNN().fit(data).recommend(1))
    [('b', 2.0)]
    """

    _state_name = OF_ITEMS

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.similarity, Similarity) and self.similarity.uses_item_features:
            raise InputError("ItemKNN compares items by their users, who have no item features")

    def learn(self, data: Interactions, progress: bool) -> State:
        return {OF_ITEMS: self._find(data.transposed(), self.k, progress)}

    def prepare(self) -> None:
        self._by_item = self._weights(np.arange(len(self.data.item_vocabulary)))

    def score_items(self, batch: UserBatch) -> WeightedSum:
        return WeightedSum(batch.weights, self._by_item)

    def explain(self, user: Id, item: Id) -> Explanation:
        """The user's items behind an item's score, and the users that each shares with it."""
        data = self.data
        position = data.user_vocabulary.position(user)
        _, own, ratings = data.weights.select(np.array([position])).packed()
        offsets, items, similarities = self._by_item.select(own).packed()
        found = items == data.item_vocabulary.position(item)
        sources = owners(offsets)[found]
        terms = Terms(own[sources], similarities[found], ratings[sources])
        return explain(data, self._similarity, user, item, terms, of_items=True)

    def _users_per_batch(self) -> float:
        return np.inf
