"""Recommending the nearest neighbours of each user's items."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lcsrec._types import Check, Id
from lcsrec.data.draft import Draft
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions
from lcsrec.data.rows import owners
from lcsrec.data.settings import saveable
from lcsrec.data.store import Store
from lcsrec.data.stored import StoredRows, append_rows
from lcsrec.recommenders.base import Request
from lcsrec.recommenders.explanations import Explanation, explanation
from lcsrec.recommenders.neighborhood import NeighborModel
from lcsrec.similarity.neighbors import Neighbors
from lcsrec.similarity.origin import Origin
from lcsrec.similarity.selection import Lists


@saveable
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

    def __post_init__(self) -> None:
        super().__post_init__()
        held = (getattr(self.similarity, name, None) for name in ("symbols", "features"))
        if any(isinstance(setting, ItemFeatures) for setting in held):
            raise ValueError("ItemKNN compares items by their users, who have no item features")

    def explain(self, user: Id, item: Id) -> Explanation:
        """The user's items behind an item's score, and the users that each shares with it."""
        data = self.data
        _, own, ratings = data.weights_of(np.array([data.user_index.position(user)])).packed()
        offsets, items, similarities = self._rows.select(own).packed()
        found = items == data.item_index.position(item)
        sources = owners(offsets)[found]
        terms = own[sources], similarities[found], ratings[sources]
        return explanation(data, self._measure, user, item, terms, data.transposed())

    def _fit(self, data: Interactions) -> None:
        super()._fit(data.transposed())
        self._cut(data)

    def _cut(self, data: Interactions) -> None:
        everything = np.arange(len(data.item_index))
        self._rows = self._neighbors.of_columns(everything).head(self.k).powered(self.q)

    def _put(self, draft: Draft) -> dict[str, Any]:
        append_rows(draft, "item_neighbors", self._neighbors.rows)
        return self._neighbors.origin.put(draft) | super()._put(draft)

    def _restore(self, store: Store, similarity: Any) -> None:
        items, origin = self.data.item_index, Origin.of_store(store)
        rows = StoredRows(store, "item_neighbors", len(items), len(items)).whole
        self._neighbors = Neighbors(items, items, rows, origin)
        self.similarity = similarity or origin.similarity or self._neighbors
        self._cut(self.data)

    def _rank(self, request: Request, check: Check) -> Lists:
        return request.selection.from_sums(
            request.weights, self._rows, request.excluded, (2**31,), check
        )
