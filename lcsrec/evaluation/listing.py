"""The test users' lists, from one of our models, from any other, or ready-made."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol, runtime_checkable

import numpy as np

from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._core.rows import SparseRows, padded, vstack
from lcsrec._core.vocabulary import Vocabulary, encode_ids
from lcsrec._types import Array, Id
from lcsrec.data.interactions import Interactions
from lcsrec.metrics.hits import Hits, TestSet
from lcsrec.ranking.neighbors import Neighbors
from lcsrec.ranking.rankings import Ranking, Rankings
from lcsrec.recommenders.base import Recommender
from lcsrec.recommenders.item_knn import ItemKNN
from lcsrec.recommenders.neighborhood import NeighborModel


@runtime_checkable
class AnyModel(Protocol):
    def fit(self, data: Interactions, /) -> object: ...
    def recommend(self, user: Id, n: int, /) -> Iterable[Any]: ...


Contender = AnyModel | Mapping[Id, Iterable[Any]]


@dataclass(frozen=True)
class Listing:
    """Rows over `items`, one for each test user."""

    items: Vocabulary
    rows: SparseRows
    scored: Array

    def hits(self, test_set: TestSet, cutoff: int) -> Hits:
        columns = padded(self.rows, max(1, min(cutoff, int(self.rows.sizes.max(initial=0)))))
        known, tested = (
            np.append(data.item_vocabulary.match(self.items), [-1])[columns]
            for data in (test_set.train, test_set.test)
        )
        return test_set.mark_hits(known, self.rows.sizes, self.scored, tested).at(cutoff)


def listing_of(model: Contender, test_set: TestSet, n: int) -> Listing:
    """Fit the model on the training data, if it is one, and ask it for n items for each user."""
    train, users, places = test_set.train, test_set.test.user_vocabulary, test_set.in_training
    if isinstance(model, Neighbors):
        raise InputTypeError("neighbours are not lists of items; evaluate UserKNN(neighbors)")
    if isinstance(model, Rankings):
        return _from_rankings(model, users, None)
    if isinstance(model, Mapping):
        by_user = users.rekeyed(model)
        if not by_user:
            raise InputError("none of the lists is for a test user")
        return _from_lists([by_user.get(user, ()) for user in users], users, n)
    if not isinstance(model, AnyModel):
        raise InputTypeError(
            "expected a model with fit(data) and recommend(user, n), or a mapping from users to "
            f"lists of items, not {type(model).__name__}"
        )
    _refuse_other_data(model, train)
    model.fit(train)
    if test_set.histories is not None:
        return _for_cases(model, test_set.histories, n)
    if not isinstance(model, Recommender):
        lists = [
            model.recommend(train.user_vocabulary[place], n)
            if place >= 0
            else _recommend_cold(model, user, n)
            for user, place in zip(users, places.tolist(), strict=True)
        ]
        return _from_lists(lists, users, n)
    rankings = model.recommend_all(n, users=train.user_vocabulary.take(places[places >= 0]))
    cold = model.recommend_for(train.item_ids[:0], n) if (places < 0).any() else None
    return _from_rankings(rankings, users, cold)


def _for_cases(model: AnyModel, histories: Interactions, n: int) -> Listing:
    cases = histories.user_vocabulary
    if isinstance(model, Recommender):
        return _from_rankings(model.recommend_for_each(histories, n), cases, None)
    if not hasattr(model, "recommend_for"):
        raise InputTypeError("these cases need a model with recommend_for(history, n)")
    return _from_lists(
        [model.recommend_for(histories.history(case), n) for case in cases], cases, n
    )


def _refuse_other_data(model: AnyModel, train: Interactions) -> None:
    if isinstance(model, NeighborModel) and isinstance(model.similarity, Neighbors):
        provenance = model.similarity.provenance
        if not provenance.is_from(train.transposed() if isinstance(model, ItemKNN) else train):
            is_known = provenance.data is not None
            fault = "come from other data than" if is_known else "do not record that they come from"
            raise InputError(
                f"the precomputed neighbours {fault} the training set, so the test set could "
                "have leaked into them; pass the similarity, or a store computed from that set"
            )


def _recommend_cold(model: AnyModel, user: Id, n: int) -> Iterable[Any]:
    try:
        return model.recommend(user, n)
    except KeyError:
        return ()


def _from_rankings(rankings: Rankings, users: Vocabulary, cold: Ranking | None) -> Listing:
    """A user who is not among them gets the `cold` list, which is added as a last row."""
    listed, items, rows, scored = rankings.encoded
    columns = np.empty(0, np.int32) if cold is None else items.positions(cold.ids)
    last = SparseRows.from_offsets(np.array([0, len(columns)]), columns, np.zeros(len(columns)))
    cold_scored = 0 if cold is None else np.count_nonzero(~cold.filled)
    all_scored = np.append(rows.sizes if scored is None else scored, np.int64(cold_scored))
    places = listed.match(users)
    return Listing(items, vstack([rows.whole(), last]).select(places), all_scored[places])


def _from_lists(lists: list[Any], users: Vocabulary, n: int) -> Listing:
    entries, sizes, scored = [], [], []
    for user, ranked in zip(users, lists, strict=True):
        if isinstance(ranked, str | set | frozenset):
            raise InputTypeError(f"user {user!r} needs a list of items, best first, not {ranked!r}")
        if isinstance(ranked, tuple) and len(ranked) == 2 and isinstance(ranked[0], np.ndarray):
            ranked, _ = ranked  # ids and scores
        ids = [entry[0] if isinstance(entry, tuple) else entry for entry in islice(ranked, n)]
        if len(set(ids)) < len(ids):
            raise InputError(f"the list of user {user!r} holds an item twice")
        entries += ids
        sizes.append(len(ids))
        scored.append(np.count_nonzero(~ranked.filled) if isinstance(ranked, Ranking) else len(ids))
    items, codes = encode_ids(entries, "item")
    rows = SparseRows.from_offsets(np.cumsum([0, *sizes]), codes, np.zeros(len(codes)))
    return Listing(items, rows, np.array(scored))
