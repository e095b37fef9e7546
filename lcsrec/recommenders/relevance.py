"""Which held-out items count as hits, and the accuracy of lists by them."""

from typing import NamedTuple

import numpy as np

from lcsrec._checks import finite_number
from lcsrec._types import Array, Floats
from lcsrec.data.interactions import Interactions
from lcsrec.data.rows import owners


class Padded(NamedTuple):
    """Each test user's list, as training items: -1 for any other item, and past a list's end."""

    items: Array
    hits: Array  # the place of each among all relevant pairs, or -1
    sizes: Array
    scored: Array  # entries before the filled ones

    def head(self, cutoff: int) -> "Padded":
        sizes, scored = np.minimum(self.sizes, cutoff), np.minimum(self.scored, cutoff)
        return Padded(self.items[:, :cutoff], self.hits[:, :cutoff], sizes, scored)


class Relevance:
    """The relevant items of each test user: rated at least `threshold`, or all without ratings."""

    def __init__(self, train: Interactions, test: Interactions, threshold: float | None) -> None:
        self.train, self.test = train, test
        ratings, rows = train.ratings, test.weights
        if threshold is not None and test.rating_codes is None:
            raise ValueError("relevant needs ratings, and the test data has none")
        if (
            threshold is None
            and ratings is not None
            and len(train)
            and test.rating_codes is not None
        ):
            threshold = float(np.percentile(ratings, 75))
        self.threshold = None if threshold is None else finite_number("relevant", threshold)
        self.kept = (
            np.ones(len(rows.values), bool) if threshold is None else rows.values >= threshold
        )
        self.offsets, self.items, _ = rows.where(self.kept).packed()
        """By test user, as test items."""
        self.counts = np.diff(self.offsets)
        self.in_training = train.user_index.match(test.user_index)
        self._as_test_item = np.append(test.item_index.match(train.item_index), [-1])
        self._width = len(test.item_index) + 1
        self._keys = np.append(owners(self.offsets) * np.int64(self._width) + self.items, 2**62)

    def judge(
        self, items: Array, sizes: Array, scored: Array, as_test_items: Array | None = None
    ) -> Padded:
        """Lists of training items, one for each test user."""
        items = np.where(np.arange(items.shape[1]) < sizes[:, None], items, -1)
        tested = self._as_test_item[items] if as_test_items is None else as_test_items
        users, ranks = np.nonzero(tested >= 0)
        keys = users * self._width + tested[users, ranks]
        places = np.searchsorted(self._keys, keys)
        hits = np.full(items.shape, -1)
        hits[users, ranks] = np.where(self._keys[places] == keys, places, -1)
        return Padded(items, hits, sizes, scored)

    def per_relevant(self, totals: Array) -> Floats:
        """NaN for a user with no relevant item."""
        return means_by(totals, self.counts)

    def ndcg(self, lists: Padded, cutoff: int) -> Floats:
        ideal = np.cumsum(discounts(min(cutoff, max(1, self.counts.max(initial=0)))))
        gains = (lists.hits >= 0) @ discounts(lists.hits.shape[1])
        return np.where(self.counts > 0, gains / ideal[self.counts.clip(1, len(ideal)) - 1], np.nan)


def means_by(totals: Array, counts: Array) -> Floats:
    """NaN where nothing was counted."""
    return np.asarray(totals / np.where(counts > 0, counts, np.nan))


def discounts(length: int) -> Floats:
    return np.asarray(1 / np.log2(np.arange(length) + 2))
