"""Recommending from each user's nearest neighbours."""

from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np

from lcsrec._checks import finite_number, whole_number
from lcsrec._kernels import simd
from lcsrec._types import Array, Check, Floats, Id
from lcsrec.data.interactions import Interactions
from lcsrec.data.rows import Rows
from lcsrec.recommenders.base import Recommender, Request
from lcsrec.similarity.lcs import LCSSimilarity
from lcsrec.similarity.neighbors import Neighbors
from lcsrec.similarity.protocol import Search, Searchable, Similarity
from lcsrec.similarity.selection import Lists


@dataclass(eq=False)
class UserKNN(Recommender):
    """Scores an item by the sum of ``similarity ** q × rating`` over the user's k neighbours.

    Parameters
    ----------
    similarity : Similarity or Neighbors
        Precomputed neighbours are cut at k.
    k : int
    q : float
        Above 1, the nearest neighbours count for more.
    fill, repeat, n_jobs
        As in `Recommender`.

    Examples
    --------
    >>> data = Interactions([1, 1, 2, 2], ["a", "b", "b", "c"], ratings=[4, 4, 5, 3])
    >>> list(UserKNN(LCSSimilarity(delta=1)).fit(data).recommend(1))
    [('c', 0.75)]
    """

    similarity: Similarity | Neighbors = field(default_factory=LCSSimilarity)
    k: int = 100
    q: float = field(default=1, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.similarity, Neighbors | Similarity):
            raise TypeError(
                "similarity must be Neighbors or have a method neighbors(data, k, n_jobs), not "
                f"{self.similarity!r}"
            )
        whole_number("k", self.k)
        finite_number("q", self.q, 0)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_search": None}  # quicker to rebuild than to ship

    @property
    def neighbors(self) -> Neighbors:
        """The neighbours of the fitted model."""
        self._require_fit()
        return self._neighbors

    @overload
    def predict(self, user: Id, item: Id) -> float: ...
    @overload
    def predict(self, user: Any, item: Any) -> Floats: ...
    def predict(self, user: Any, item: Any) -> float | Floats:
        """The weighted mean of the neighbours' ratings; NaN if fewer than two rated the item.

        `user` and `item` are ids, or arrays of them; one id pairs with every id of an array.
        """
        data = self.data
        if data.rating_levels is None:
            raise ValueError("predict needs ratings, and the training data has none")
        users, items = data.user_index.positions(user), data.item_index.positions(item)
        if len(users) != len(items) and not (np.isscalar(user) or np.isscalar(item)):
            raise ValueError(f"there are {len(users):,} users but {len(items):,} items")
        users, items = np.broadcast_arrays(users, items)
        means = simd.weighted_means(self._weights_of(users), data.weights, items.copy())
        return float(means[0]) if np.isscalar(user) and np.isscalar(item) else means

    def _fit(self, data: Interactions) -> None:
        neighbors = self.similarity
        if not isinstance(neighbors, Neighbors):
            neighbors = neighbors.neighbors(data, self.k, self.n_jobs)
        self._neighbors = neighbors.aligned_to(data.user_index)
        self._search: Search | None = None

    def _rank(self, request: Request, check: Check) -> Lists:
        weights = self._weights_for(request)
        cuts = (min(self.k, 2**31),)
        return request.selection.from_sums(
            weights, self.data.weights, request.excluded, cuts, check
        )

    def _costs(self, positions: Array) -> Floats:
        users = len(self.data.user_index)
        return np.full(
            len(positions), 3000 + 8 * min(self.k, users) * len(self.data) / max(1, users)
        )

    def _weights_for(self, request: Request) -> Rows:
        if request.history is None:
            return self._weights_of(request.positions)
        if not len(request.history):
            return request.weights
        if self._search is None:
            similarity = self.similarity
            if isinstance(similarity, Neighbors):
                similarity = similarity.similarity
            if not isinstance(similarity, Searchable):
                raise ValueError(
                    "a new history needs a similarity with a search method; neighbours read from "
                    "a table do not carry one"
                )
            self._search = similarity.search(self.data)
        return self._search.nearest(request.history, self.k, 1).rows.powered(self.q)

    def _weights_of(self, positions: Any) -> Rows:
        return self._neighbors.of_columns(positions).head(self.k).powered(self.q)
