"""Recommending from each user's nearest neighbours."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, overload

import numpy as np

from lcsrec._checks import finite_number, whole_number
from lcsrec._kernels import _lists, simd
from lcsrec._types import Array, Check, Floats, Id
from lcsrec._workers import Block, Workers
from lcsrec.data.draft import Draft
from lcsrec.data.interactions import Interactions
from lcsrec.data.rows import Rows, owners, stacked
from lcsrec.data.settings import Unsaved, saveable
from lcsrec.data.store import Store
from lcsrec.recommenders.base import Request
from lcsrec.recommenders.explanations import Explanation, explanation
from lcsrec.recommenders.neighborhood import NeighborModel
from lcsrec.recommenders.timeline import Timeline
from lcsrec.similarity.dense import DenseSimilarity
from lcsrec.similarity.lcs import LCSSimilarity
from lcsrec.similarity.neighbors import Neighbors, StoredNeighbors
from lcsrec.similarity.origin import stored_axes
from lcsrec.similarity.protocol import Search, Searchable
from lcsrec.similarity.selection import Lists

_TIMED_TERMS = 1 << 20  # held at a time, about
_DEEP_ENTRIES = 1 << 24


@saveable
@dataclass(eq=False)
class UserKNN(NeighborModel):
    """Scores an item by the sum of ``similarity ** q × rating`` over the user's k neighbours.

    Parameters
    ----------
    similarity : Similarity or Neighbors
        Precomputed neighbours are cut at k.
    k : int
    q : float
        Above 1, the nearest neighbours count for more.
    decay : float
        λ: a rating made d days before the user's last interaction counts ``exp(-λ·d)``, at most e².
    forward, backward : int, optional
        Count only this many of a neighbour's items after and before the last that the user shares.
    skip_covered : bool
        Choose the k among users who have an item that the user lacks.
    fill, repeat, n_jobs
        As in `Recommender`.

    Examples
    --------
    >>> data = Interactions([1, 1, 2, 2], ["a", "b", "b", "c"], ratings=[4, 4, 5, 3])
    >>> model = UserKNN(LCSSimilarity(delta=1)).fit(data)
    >>> list(model.recommend(1))
    [('c', 0.75)]
    >>> print(model.explain(1, "c"))
    item c scores 0.75 for user 1
      +0.75 from user 2: weight 0.25 × 3
          shares 1: b
    """

    _: KW_ONLY
    decay: float = 0
    forward: int | None = None
    backward: int | None = None
    skip_covered: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        finite_number("decay", self.decay, 0)
        for name, limit in ("forward", self.forward), ("backward", self.backward):
            if limit is not None:
                whole_number(name, limit)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_search": None}  # quicker to rebuild than to ship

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
        means = np.empty(len(users))

        def fill(job: None, block: Block, check: Check) -> None:
            pairs = slice(block.first, block.stop)
            distinct, places = np.unique(users[pairs], return_inverse=True)
            weights = self._weights_of(distinct)
            rows = data.weights_named_by(weights)
            means[pairs] = simd.weighted_means(weights.select(places), rows, items[pairs].copy())

        costs = np.full(len(users), 50.0 * min(self.k, len(data.user_index)))
        workers = Workers(self.n_jobs, costs.sum(), local=True)
        workers.finish(fill, None, workers.blocks(costs))
        return float(means[0]) if np.isscalar(user) and np.isscalar(item) else means

    def explain(self, user: Id, item: Id) -> Explanation:
        """The neighbours behind an item's score, and what each shares with the user."""
        positions = np.array([self.data.user_index.position(user)])
        request = self._known(positions, self._selection(0, None, None), None)
        neighbors = self._weights_of(positions)
        weights, rows = self._terms(request, neighbors)
        offsets, items, values = rows.select(weights.packed()[1]).packed()
        found = items == self.data.item_index.position(item)
        _, others, similarities = neighbors.packed()
        holders = owners(offsets)[found]
        terms = others[holders], similarities[holders], values[found]
        return explanation(self.data, self._measure, user, item, terms)

    def _fit(self, data: Interactions) -> None:
        self._prepare(data)
        if not self.skip_covered:
            return super()._fit(data)
        first = self._find(data, 2 * self.k)
        positions = data.user_index.match(first.row_index)

        def deeper(rows: Array, depth: int) -> Rows:
            if isinstance(self.similarity, LCSSimilarity | DenseSimilarity):
                users = data.user_index.take(rows)
                return self.similarity.neighbors(data, depth, self.n_jobs, users=users).rows
            return self._find(data, depth).of_columns(positions[rows])

        found = self._offering(first.rows, data.weights.select(positions), data, deeper)
        origin = replace(first.origin, k=None)
        self._neighbors = Neighbors(first.row_index, data.user_index, found, origin)

    def _prepare(self, data: Interactions) -> None:
        self._search: Search | None = None
        is_timed = self.decay or self.forward is not None or self.backward is not None
        self._timeline = (
            Timeline(data, self.decay, self.forward, self.backward) if is_timed else None
        )

    def _put(self, draft: Draft) -> dict[str, Any]:
        return self._neighbors.put(draft) | super()._put(draft)

    def _restore(self, store: Store, similarity: Any) -> None:
        rows, users = stored_axes(store)
        mine = self.data.user_index
        self._neighbors = StoredNeighbors(store, mine if rows is users else rows, mine)
        self.similarity = similarity or self._neighbors.origin.similarity or self._neighbors
        self._prepare(self.data)

    def _rank(self, request: Request, check: Check) -> Lists:
        def rank(part: Request) -> Lists:
            weights, rows = self._terms(part, self._weights_for(part))
            return part.selection.from_sums(
                weights, rows, part.excluded, (min(self.k, 2**31),), check
            )

        if self._timeline is None:
            return rank(request)
        return request.in_parts(int(_TIMED_TERMS / (1 + self._terms_a_user)), rank)

    @property
    def _terms_a_user(self) -> float:
        users = len(self.data.user_index)
        return min(self.k, users) * len(self.data) / max(1, users)

    def _costs(self, positions: Array) -> Floats:
        return np.full(
            len(positions), 3000 + (8 if self._timeline is None else 40) * self._terms_a_user
        )

    def _terms(self, request: Request, neighbors: Rows) -> tuple[Rows, Rows]:
        """Weights, and the rows that they name."""
        if self._timeline is None:
            return neighbors, self.data.weights_named_by(neighbors)
        today = self._timeline.today
        if request.positions is not None:
            today = today[request.positions]
        else:  # a history without dates is as recent as the data
            today = np.array([today.max(initial=0) if request.today is None else request.today])
        return self._timeline.terms(neighbors, request.weights, today)

    def _weights_for(self, request: Request) -> Rows:
        history = request.history
        if history is None:
            return self._weights_of(request.positions)
        if not len(history):
            return request.weights
        if self._search is None:
            if not isinstance(self._measure, Searchable | Unsaved):
                raise ValueError(
                    "a new history needs a similarity with a search method; neighbours read from "
                    "a table do not carry one"
                )
            self._search = self._measure.search(self.data)
        search = self._search

        def deeper(rows: Array | None, depth: int) -> Rows:
            return search.nearest(history, depth, 1).rows

        if not self.skip_covered:
            return deeper(None, self.k).powered(self.q)
        found = self._offering(deeper(None, 2 * self.k), request.weights, self.data, deeper)
        return found.powered(self.q)

    def _weights_of(self, positions: Any) -> Rows:
        return self._neighbors.of_columns(positions).head(self.k).powered(self.q)

    def _offering(
        self, found: Rows, own: Rows, data: Interactions, deeper: Callable[[Array, int], Rows]
    ) -> Rows:
        """The first k with something new, from lists of 2k and, where those fail, longer ones."""
        parts: list[Rows] = []
        places = np.arange(len(own.starts))  # of each user's final list among the parts
        pending = [(places.copy(), 2 * self.k)]
        while pending:
            rows, depth = pending.pop()
            found = deeper(rows, depth) if parts else found
            offers = _lists.offers_new(found, own.select(rows), data.weights, len(data.item_index))
            kept = found.where(offers).head(self.k)
            places[rows] = np.arange(len(rows)) + sum(len(part.starts) for part in parts)
            parts.append(kept.compact())
            if len(short := rows[(kept.sizes < self.k) & (found.sizes == depth)]):
                groups = min(len(short), len(short) * 4 * depth // _DEEP_ENTRIES + 1)
                pending += [(group, 4 * depth) for group in np.array_split(short, groups)]
        return stacked(parts).select(places)
