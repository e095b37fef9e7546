"""Recommending from each user's nearest neighbours."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._core.checks import finite_number, limit
from lcsrec._core.errors import InputError
from lcsrec._core.parallel import for_rows
from lcsrec._core.rows import SparseRows, owners
from lcsrec._core.topk import WeightedSum
from lcsrec._kernels import simd
from lcsrec._types import Array, Floats, Id
from lcsrec.data.interactions import Interactions
from lcsrec.ranking.neighbors import Neighbors, lists_of, parts_of
from lcsrec.ranking.saved import OF_USERS
from lcsrec.recommenders.batch import UserBatch
from lcsrec.recommenders.explanations import Explanation, Terms, explain
from lcsrec.recommenders.lazy_search import LazySearch
from lcsrec.recommenders.neighborhood import NeighborModel
from lcsrec.recommenders.saving import State
from lcsrec.recommenders.sequential.timeline import Timeline, check_times
from lcsrec.recommenders.skip_covered import with_unseen_items
from lcsrec.similarity.base import is_complete, require
from lcsrec.similarity.lcs import LCSSimilarity

_TIMED_TERMS = 1 << 20  # held at a time, about
# In CPU cycles: a list, a term of its scores, a term with time options, and a look-up in `predict`.
_LIST_COST, _TERM_COST, _TIMED_TERM_COST, _LOOK_UP_COST = 3000, 8, 40, 50.0


@dataclass(eq=False)
class UserKNN(NeighborModel):
    """Scores an item by the sum of ``similarity ** q × rating`` over the user's k neighbours.

    Parameters
    ----------
    similarity : Similarity or Neighbors
        Precomputed neighbours are cut at k.
    k : int or None
        None takes all neighbours.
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

    _state_name = OF_USERS

    def __post_init__(self) -> None:
        super().__post_init__()
        finite_number("decay", self.decay, 0)
        limit("forward", self.forward)
        limit("backward", self.backward)

    def learn(self, data: Interactions, progress: bool) -> State:
        if self._is_timed:
            check_times(data, self.decay)  # before the long part
        if not self.skip_covered:
            return {OF_USERS: self._find(data, self.k, progress)}
        k = limit("k", self.k)
        first = self._find(data, 2 * k, progress)
        positions = data.user_vocabulary.match(first.encoded.users)

        def deeper(rows: Array, depth: int) -> SparseRows:
            if not is_complete(self.similarity):
                return lists_of(self._find(data, depth), positions[rows])
            users = data.user_vocabulary.take(positions[rows])
            similarity = require(self.similarity, "neighbors", "skip_covered")
            return similarity.neighbors(data, depth, self.n_jobs, users=users).encoded.rows.whole()

        users, everyone, rows, provenance = parts_of(first)
        found = with_unseen_items(rows.whole(), data.weights.select(positions), data, k, deeper)
        if not isinstance(self.similarity, Neighbors):
            provenance = replace(provenance, k=None)  # it looked as far as it had to
        return {OF_USERS: Neighbors(users, everyone, found, provenance)}

    def prepare(self) -> None:
        self._search = LazySearch(self._similarity, self.data)
        self._timeline = None
        if self._is_timed:
            ties = self._similarity.ties if isinstance(self._similarity, LCSSimilarity) else "row"
            self._timeline = Timeline(self.data, self.decay, self.forward, self.backward, ties)

    def score_items(self, batch: UserBatch) -> WeightedSum:
        neighbors, histories = self._neighbors_of(batch), self.data.weights
        if self._timeline is None and isinstance(histories, SparseRows):  # all are in memory
            return WeightedSum(neighbors, histories)
        return self._sum(batch, neighbors)

    @overload
    def predict(self, user: Id, item: Id) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, user: ArrayLike, item: ArrayLike) -> Floats: ...
    def predict(self, user: ArrayLike, item: ArrayLike) -> float | Floats:
        """The weighted mean of the neighbours' ratings; NaN if fewer than two rated the item.

        `user` and `item` are ids, or arrays of them; one id pairs with every id of an array.
        """
        data = self.data
        if "ratings" not in data.roles:
            raise InputError("predict needs ratings, and the training data has none")
        users, items = data.user_vocabulary.positions(user), data.item_vocabulary.positions(item)
        if len(users) != len(items) and not (np.isscalar(user) or np.isscalar(item)):
            raise InputError(f"there are {len(users):,} users but {len(items):,} items")
        users, items = np.broadcast_arrays(users, items)
        means = np.empty(len(users))

        def fill(pairs: slice) -> None:
            distinct, places = np.unique_inverse(users[pairs])
            weights, rows = _sum_of_histories(self._weights(distinct), data)
            means[pairs] = simd.weighted_means(weights.select(places), rows, items[pairs].copy())

        look_ups = min(limit("k", self.k), len(data.user_vocabulary))
        for_rows(fill, np.full(len(users), _LOOK_UP_COST * look_ups), self.n_jobs)
        return float(means[0]) if np.isscalar(user) and np.isscalar(item) else means

    def explain(self, user: Id, item: Id) -> Explanation:
        """The neighbours behind an item's score, and what each shares with the user."""
        batch = self._batch_of(user)
        neighbors = self._neighbors_of(batch)
        offsets, items, values = self._sum(batch, neighbors).rows.packed()
        found = items == self.data.item_vocabulary.position(item)
        _, others, weights = neighbors.packed()
        holders = owners(offsets)[found]
        terms = Terms(others[holders], weights[holders], values[found])
        return explain(self.data, self._similarity, user, item, terms)

    def _sum(self, batch: UserBatch, neighbors: SparseRows) -> WeightedSum:
        """With a row for each neighbour of each user in turn."""
        if self._timeline is None:
            return _sum_of_histories(neighbors, self.data)
        return self._timeline.weighted_sum(neighbors, batch, self.repeat)

    def _neighbors_of(self, batch: UserBatch) -> SparseRows:
        if batch.positions is not None:
            return self._weights(batch.positions)
        if not len(batch.histories):
            return SparseRows.empty(len(batch))
        # A new history gets what a known one would: no more than the stored lists could hold.
        provenance, k = self.neighbors.provenance, limit("k", self.k)

        def nearest(rows: Array | None, depth: int) -> SparseRows:
            histories = batch.histories if rows is None else batch.histories.of_users(rows)
            depth = min(depth, limit("k", provenance.k))
            found = self._search.get().nearest(histories, depth, 1).encoded.rows.whole()
            if provenance.threshold is None:
                return found
            return found.where(found.values >= provenance.threshold)

        if not self.skip_covered:
            return nearest(None, k).power(self.q)
        found = with_unseen_items(nearest(None, 2 * k), batch.weights, self.data, k, nearest)
        return found.power(self.q)

    @property
    def _is_timed(self) -> bool:
        return bool(self.decay) or self.forward is not None or self.backward is not None

    def _cost_per_user(self) -> float:
        term_cost = _TERM_COST if self._timeline is None else _TIMED_TERM_COST
        return list_cost(self.data, limit("k", self.k), term_cost)

    def _users_per_batch(self) -> float:
        k = min(limit("k", self.k), len(self.data.user_vocabulary))
        held = k if self._timeline is None else _terms_per_user(self.data, k)
        return _TIMED_TERMS / (1 + held)


def list_cost(data: Interactions, k: int, term_cost: float = _TERM_COST) -> float:
    return _LIST_COST + term_cost * _terms_per_user(data, k)


def _terms_per_user(data: Interactions, k: int) -> float:
    users = len(data.user_vocabulary)
    return min(k, users) * len(data) / max(1, users)


def _sum_of_histories(neighbors: SparseRows, data: Interactions) -> WeightedSum:
    offsets, others, weights = neighbors.packed()
    in_turn = SparseRows.from_offsets(offsets, np.arange(len(others), dtype=np.int32), weights)
    return WeightedSum(in_turn, data.weights.select(others))
