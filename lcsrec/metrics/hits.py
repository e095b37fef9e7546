"""Which held-out items are relevant, and where lists have them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcsrec._core.checks import finite_number
from lcsrec._core.errors import InputError
from lcsrec._core.numeric import power
from lcsrec._core.rows import SparseRows, owners
from lcsrec._kernels import _arrays
from lcsrec._types import Array, Sparse
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions, weights_over


class TestSet:
    """The relevant items of each test user: rated at least `threshold`, or all without ratings.

    `offsets` and `items` list the relevant pairs by test user, as positions among the test items.
    With `histories`, the test users are cases that are known only by those, and `units` names the
    user that each is from.
    """

    __test__ = False  # for pytest, which goes by the name

    def __init__(
        self,
        train: Interactions,
        test: Interactions,
        threshold: float | None,
        features: ItemFeatures | None = None,
        histories: Interactions | None = None,
        units: Array | None = None,
    ) -> None:
        self.histories, self.units = histories, test.user_ids if units is None else units
        self.train, self.test, self.features = train, test, features
        if threshold is not None and "ratings" not in test.roles:
            raise InputError("relevant needs ratings, and the test data has none")
        ratings, pairs = train.ratings, test.weights.whole()
        if threshold is None and "ratings" in test.roles and ratings is not None and len(train):
            threshold = float(np.percentile(ratings, 75))
        self.threshold = None if threshold is None else finite_number("relevant", threshold)
        self._is_relevant = pairs.values >= (-np.inf if threshold is None else threshold)
        self.offsets, self.items, _ = pairs.where(self._is_relevant).packed()
        self.counts = np.diff(self.offsets)
        self.in_training = train.user_vocabulary.match(test.user_vocabulary)
        if histories is not None:
            self.in_training[:] = -1
        # One number for each relevant pair, ascending, to look listed items up in.
        self._width = len(test.item_vocabulary) + 1
        self._keys = np.append(owners(self.offsets) * np.int64(self._width) + self.items, [2**62])

    def mark_hits(
        self, items: Array, sizes: Array, scored: Array, as_test_items: Array | None = None
    ) -> Hits:
        """From padded lists of training items, one for each test user."""
        items = np.where(np.arange(items.shape[1]) < sizes[:, None], items, -1)
        tested = self._as_test_item[items] if as_test_items is None else as_test_items
        users, ranks = np.nonzero(tested >= 0)
        pairs = np.full(items.shape, -1)
        pairs[users, ranks] = self.find_pairs(users, tested[users, ranks])
        return Hits(self, items, pairs, sizes, scored, items.shape[1])

    def find_pairs(self, users: Array, items: Array) -> Array:
        """The place of each test user and test item among the relevant pairs, or -1."""
        keys = users * np.int64(self._width) + items
        places: Array = np.searchsorted(self._keys, keys)
        return np.where(self._keys[places] == keys, places, -1)

    @cached_property
    def training_items(self) -> SparseRows:
        """The training items that each test user is known to have."""
        if self.histories is not None:
            return weights_over(self.histories, self.train.item_vocabulary)
        known = np.flatnonzero(self.in_training >= 0)
        return self.train.weights.select(self.in_training[known]).scatter(known, len(self.counts))

    @cached_property
    def seen_share(self) -> float:
        """The share of the relevant pairs that their users are known to have."""
        offsets, items, _ = self.training_items.renumber(self._as_test_item).packed()
        return np.count_nonzero(self.find_pairs(owners(offsets), items) >= 0) / len(self.items)

    @cached_property
    def unknown_share(self) -> float:
        """The share of the relevant pairs whose item nobody has in the training data."""
        known = self.train.item_vocabulary.match(self.test.item_vocabulary)
        return float(np.mean(known[self.items] < 0))

    @cached_property
    def in_time_order(self) -> Array:
        """Each user's relevant pairs, by the time at which they first occur."""
        offsets = self.test.weights.whole().packed().offsets
        order = self.test.columns.pairs_in_time_order(offsets, np.minimum)
        place_if_relevant = np.cumsum(self._is_relevant) - 1
        return place_if_relevant[order[self._is_relevant[order]]]

    @cached_property
    def pair_features(self) -> tuple[Array, Array]:
        """For each feature of each relevant pair: the pair, and a number for its user and it."""
        assert self.features is not None
        rows = self.features.rows_for(self.test.item_vocabulary, allow_none=True)
        offsets, features, _ = rows.select(self.items).packed()
        pairs, width = owners(offsets), np.int64(len(self.features.feature_vocabulary))
        _, numbers = _arrays.factorize(owners(self.offsets)[pairs] * width + features)
        return pairs, numbers

    @cached_property
    def profiles(self) -> tuple[Sparse, Array]:
        return self.sum_vectors(self.training_items)

    def sum_vectors(self, rows: SparseRows) -> tuple[Sparse, Array]:
        """For each row, the sum of its items' unit feature vectors, and how many have one."""
        items = power(rows.to_scipy(len(self.train.item_vocabulary)), 0)
        return items @ self._unit_vectors, items @ (np.diff(self._unit_vectors.indptr) > 0)

    @cached_property
    def _as_test_item(self) -> Array:
        """By training item, and -1 for -1."""
        places = self.test.item_vocabulary.match(self.train.item_vocabulary)
        return np.append(places, np.int32(-1))

    @cached_property
    def _unit_vectors(self) -> Sparse:
        assert self.features is not None
        vectors = self.features.to_scipy(self.train.item_vocabulary)
        sizes = np.diff(vectors.indptr)
        vectors.data /= np.sqrt(np.repeat(sizes, sizes))
        return vectors


class Hits(NamedTuple):
    """A padded list for each test user."""

    test_set: TestSet
    items: Array  # training items: -1 for any other item, and past a list's end
    pairs: Array  # the place of each entry among the relevant pairs, or -1
    sizes: Array
    scored: Array  # entries before the filled ones
    cutoff: int

    @property
    def is_hit(self) -> Array:
        return self.pairs >= 0

    def at(self, cutoff: int) -> Hits:
        items, pairs = self.items[:, :cutoff], self.pairs[:, :cutoff]
        sizes, scored = np.minimum(self.sizes, cutoff), np.minimum(self.scored, cutoff)
        return Hits(self.test_set, items, pairs, sizes, scored, cutoff)
