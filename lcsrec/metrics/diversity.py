"""How novel and varied lists are. The distance of two items is 1 − the cosine of their features."""

from collections.abc import Callable

import numpy as np

from lcsrec._core.numeric import ratio
from lcsrec._core.rows import SparseRows, owners
from lcsrec._types import Array, Floats, Sparse
from lcsrec.metrics.accuracy import discounts, of_tested
from lcsrec.metrics.hits import Hits, TestSet

_ALPHA = 0.5


def epc(hits: Hits) -> Floats:
    train = hits.test_set.train
    shares = np.append(train.popularity, [0])[hits.items] / len(train.user_vocabulary)
    return 1 - ratio(shares.sum(axis=1), hits.sizes, np.nan)


def epd(hits: Hits) -> Floats:
    # The dot product of two sums of unit vectors is the sum of the cosines of all their pairs.
    (listed, counts), (own, own_counts) = _listed_vectors(hits), hits.test_set.profiles
    return 1 - ratio(listed.multiply(own).sum(axis=1), counts * own_counts, np.nan)


def eild(hits: Hits) -> Floats:
    listed, counts = _listed_vectors(hits)
    between_others: Floats = listed.multiply(listed).sum(axis=1) - counts
    return 1 - ratio(between_others, counts * (counts - 1), np.nan)


def aggregate_diversity(hits: Hits) -> float:
    return float(np.mean(_times_listed(hits) > 0))


def gini(hits: Hits) -> float:
    ascending = np.sort(_times_listed(hits))
    n, total = len(ascending), int(ascending.sum())
    unevenness = float(np.sum((2.0 * np.arange(1, n + 1) - n - 1) * ascending))
    return 1 - unevenness / total / max(1, n - 1) if total else 0.0


def alpha_ndcg(hits: Hits) -> Floats:
    test_set = hits.test_set
    users, is_tested = owners(test_set.offsets), test_set.counts > 0

    def as_listed(rank: int, gains: Floats) -> Array:
        return hits.pairs[hits.pairs[:, rank] >= 0, rank]

    def greedily(rank: int, gains: Floats) -> Array:
        highest = np.maximum.reduceat(gains, test_set.offsets[:-1][is_tested])
        is_best = gains == np.repeat(highest, test_set.counts[is_tested])
        best = np.flatnonzero(is_best & (gains > 0))
        return best[np.diff(users[best], prepend=-1) > 0]  # each user's first

    ideal = _alpha_dcg(test_set, min(hits.cutoff, int(test_set.counts.max())), greedily)
    return of_tested(hits, ratio(_alpha_dcg(test_set, hits.pairs.shape[1], as_listed), ideal))


def _alpha_dcg(test_set: TestSet, length: int, choose: Callable[[int, Floats], Array]) -> Floats:
    """All users' lists, a rank at a time. `choose` gives the relevant pairs at that rank."""
    pairs, features = test_set.pair_features
    users = owners(test_set.offsets)
    worth = np.ones(features.max(initial=0) + 1)  # of each feature to each user, by now
    is_left, totals = np.ones(len(users), bool), np.zeros(len(test_set.counts))
    for rank, discount in enumerate(discounts(length)):
        gains = np.where(is_left, np.bincount(pairs, worth[features], len(users)), 0)
        chosen = choose(rank, gains)
        totals[users[chosen]] += discount * gains[chosen]
        is_left[chosen] = False
        worth[features[np.isin(pairs, chosen, kind="table")]] *= 1 - _ALPHA
    return totals


def _times_listed(hits: Hits) -> Array:
    width = len(hits.test_set.train.item_vocabulary)
    return np.bincount(hits.items[hits.items >= 0], minlength=width)


def _listed_vectors(hits: Hits) -> tuple[Sparse, Array]:
    items = hits.items.astype(np.int32)
    rows = SparseRows.from_padded(items, np.ones(items.shape), hits.sizes)
    return hits.test_set.sum_vectors(rows.where(rows.columns >= 0))
