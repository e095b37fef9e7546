"""The test users' lists, from one of our models, from any other, or ready-made."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from lcsrec._types import Array, Id
from lcsrec.data.ids import Ids, encode_ids
from lcsrec.data.interactions import Interactions
from lcsrec.data.rows import Rows, padded, stacked
from lcsrec.evaluation.metrics import Judge
from lcsrec.recommenders.base import Recommender
from lcsrec.recommenders.item_knn import ItemKNN
from lcsrec.recommenders.relevance import Padded
from lcsrec.similarity.neighbors import Neighbors
from lcsrec.similarity.rankings import Ranking, Rankings


@dataclass(frozen=True)
class Listing:
    """Rows over `items`, one for each test user."""

    items: Ids
    rows: Rows
    scored: Array

    def judged(self, judge: Judge, width: int) -> Padded:
        columns = padded(self.rows, max(1, min(width, self.rows.sizes.max(initial=0))))
        known, tested = (
            np.append(data.item_index.match(self.items), [-1])[columns]
            for data in (judge.train, judge.test)
        )
        return judge.judge(known, np.minimum(self.rows.sizes, width), self.scored, tested)


def listing_of(model: Any, judge: Judge, n: int) -> Listing:
    """Fit the model on the training data, if it is one, and ask it for n items for each user."""
    users = judge.test.user_index
    if isinstance(model, Neighbors):
        raise TypeError("neighbours are not lists of items; evaluate UserKNN(neighbors)")
    if isinstance(model, Rankings):
        return _from_rankings(model, model.row_index.match(users), None)
    if isinstance(model, Mapping):
        by_user = users.rekeyed(model)
        if not by_user:
            raise ValueError("none of the lists is for a test user")
        return _from_lists([by_user.get(user, ()) for user in users], users, n)
    if not (hasattr(model, "fit") and hasattr(model, "recommend")):
        raise TypeError(
            "expected a model with fit(data) and recommend(user, n), or a mapping from users to "
            f"lists of items, not {type(model).__name__}"
        )
    _refuse_other_data(model, judge.train)
    model.fit(judge.train)
    known = judge.in_training >= 0
    if not isinstance(model, Recommender):
        ids = judge.train.user_index
        lists = [
            model.recommend(ids[place], n) if place >= 0 else _for_stranger(model, user, n)
            for user, place in zip(users, judge.in_training.tolist(), strict=True)
        ]
        return _from_lists(lists, users, n)
    rankings = model.recommend_all(n, users=judge.train.user_index.take(judge.in_training[known]))
    cold = None if known.all() else model.recommend_for(judge.train.item_ids[:0], n)
    return _from_rankings(rankings, rankings.row_index.match(users), cold)


def _refuse_other_data(model: Any, train: Interactions) -> None:
    neighbors = getattr(model, "similarity", None)
    if isinstance(neighbors, Neighbors):
        source = neighbors.origin.fingerprint
        if source != (train.transposed() if isinstance(model, ItemKNN) else train).fingerprint:
            problem = "come from other data than" if source else "do not record that they come from"
            raise ValueError(
                f"the precomputed neighbours {problem} the training set, so the test set could "
                "have leaked into them; pass the similarity, or a store computed from that set"
            )


def _for_stranger(model: Any, user: Id, n: int) -> Any:
    try:
        return model.recommend(user, n)
    except KeyError:
        return ()


def _from_rankings(rankings: Rankings, places: Array, cold: Ranking | None) -> Listing:
    """A user at place -1 gets the `cold` list."""
    items = rankings.column_index
    columns = np.empty(0, np.int32) if cold is None else items.positions(cold.ids)
    last = Rows.from_offsets(np.array([0, len(columns)]), columns, np.zeros(len(columns)))
    scored: Array = rankings.sizes if rankings.scored is None else rankings.scored
    scored = np.append(scored, [0 if cold is None else int((~cold.filled).sum())])
    return Listing(items, stacked([rankings.rows, last]).select(places), scored[places])


def _from_lists(lists: list[Any], users: Ids, n: int) -> Listing:
    entries, sizes, scored = [], [], []
    for user, ranked in zip(users, lists, strict=True):
        if isinstance(ranked, str | set | frozenset):
            raise TypeError(f"user {user!r} needs a list of items, best first, not {ranked!r}")
        if (
            isinstance(ranked, tuple)
            and len(ranked) == 2
            and np.ndim(ranked[0]) == 1 == np.ndim(ranked[1])
        ):
            ranked = ranked[0] if isinstance(ranked[0], np.ndarray) else ranked  # (ids, scores)
        ids = [entry[0] if isinstance(entry, tuple) else entry for entry in islice(ranked, n)]
        if len(set(ids)) < len(ids):
            raise ValueError(f"the list of user {user!r} holds an item twice")
        entries += ids
        sizes.append(len(ids))
        scored.append(np.count_nonzero(~ranked.filled) if isinstance(ranked, Ranking) else len(ids))
    items, codes = encode_ids(entries, "item")
    rows = Rows.from_offsets(np.cumsum([0, *sizes]), codes, np.zeros(len(codes)))
    return Listing(items, rows, np.array(scored))
