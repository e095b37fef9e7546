"""The metrics of one split's lists: a value for each test user, NaN if left out, or one for all."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from lcsrec._checks import one_of
from lcsrec._kernels import _arrays
from lcsrec._types import Array, Floats
from lcsrec.baselines.similarities import powered, ratio
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions, check_interactions
from lcsrec.data.rows import Rows, owners
from lcsrec.data.values import sort_keys
from lcsrec.recommenders.relevance import Padded, Relevance, discounts, means_by
from lcsrec.similarity.pair import lcs_length

AVERAGINGS = ("all", "papers", "papers-lastfm")
LIST_METRICS = (
    "ndcg",
    "precision",
    "recall",
    "map",
    "epc",
    "epd",
    "aggregate_diversity",
    "alpha_ndcg",
    "eild",
    "gini",
    "lcs_precision",
    "lcs_recall",
    "coverage",
)
RATING_METRICS = ("rmse", "mae", "predicted")
METRICS = LIST_METRICS + RATING_METRICS
_NEEDS = {
    "features": ("alpha_ndcg", "epd", "eild"),
    "times": ("lcs_precision", "lcs_recall"),
    "ratings": RATING_METRICS,
}
_ALPHA = 0.5


class Judge(Relevance):
    def __init__(
        self,
        train: Interactions,
        test: Interactions,
        relevant: float | None,
        features: ItemFeatures | None,
        averaging: str,
    ) -> None:
        one_of("averaging", averaging, AVERAGINGS)
        if not isinstance(features, ItemFeatures | None):
            raise TypeError(f"features must be ItemFeatures, not {type(features).__name__}")
        super().__init__(check_interactions(train), check_interactions(test), relevant)
        self.features, self.averaging = features, averaging
        if not (self.in_training >= 0).any():
            raise ValueError("no test user is in the training data")
        if not len(self.items):
            raise ValueError(f"no test rating reaches relevant={self.threshold:g}")

    def chosen(self, metrics: Iterable[str] | None) -> list[str]:
        """The metrics asked for and coverage, or all that the data allows."""
        has = {
            "features": self.features is not None,
            "times": self.test.times is not None,
            "ratings": self.test.rating_codes is not None and self.train.rating_codes is not None,
        }
        lacking = {name: need for need, names in _NEEDS.items() if not has[need] for name in names}
        if metrics is None:
            return [name for name in METRICS if name not in lacking]
        metrics = [metrics] if isinstance(metrics, str) else list(metrics)
        for name in metrics:
            one_of("a metric", name, METRICS)
            if name in lacking:
                raise ValueError(f"{name} needs {lacking[name]}, and there are none")
        return list(dict.fromkeys([*metrics, "coverage"]))

    def measure(self, name: str, lists: Padded, cutoff: int) -> Floats | float:
        lists = lists.head(cutoff)
        values: Floats | float = getattr(self, name)(lists, cutoff)
        if self.averaging == "all" or isinstance(values, float) or name == "coverage":
            return values
        if name in ("alpha_ndcg", "epc", "epd", "eild"):
            return np.nan_to_num(values)
        if name == "precision" and self.averaging == "papers":
            values = np.nan_to_num(values)
        return np.where(lists.sizes > 0, values, np.nan)

    def coverage(self, lists: Padded, cutoff: int) -> Floats:
        return np.where(self.counts > 0, lists.scored > 0, np.nan)

    def precision(self, lists: Padded, cutoff: int) -> Floats:
        return np.where(self.counts > 0, (lists.hits >= 0).sum(axis=1) / cutoff, np.nan)

    def recall(self, lists: Padded, cutoff: int) -> Floats:
        return self.per_relevant((lists.hits >= 0).sum(axis=1))

    def map(self, lists: Padded, cutoff: int) -> Floats:
        hits = lists.hits >= 0
        return self.per_relevant(
            (hits * hits.cumsum(axis=1)) @ (1 / np.arange(1, hits.shape[1] + 1))
        )

    def lcs_precision(self, lists: Padded, cutoff: int) -> Floats:
        return np.where(self.counts > 0, self._in_order(lists) / cutoff, np.nan)

    def lcs_recall(self, lists: Padded, cutoff: int) -> Floats:
        return self.per_relevant(self._in_order(lists))

    def epc(self, lists: Padded, cutoff: int) -> Floats:
        shares = np.append(self.train.popularity, 0)[lists.items] / len(self.train.user_index)
        return 1 - means_by(shares.sum(axis=1), lists.sizes)

    def epd(self, lists: Padded, cutoff: int) -> Floats:
        sums, counts = self._listed_vectors(lists)
        profiles, sizes = self._profiles
        return 1 - means_by(sums.multiply(profiles).sum(axis=1), counts * sizes)

    def eild(self, lists: Padded, cutoff: int) -> Floats:
        sums, counts = self._listed_vectors(lists)
        return 1 - means_by(sums.multiply(sums).sum(axis=1) - counts, counts * (counts - 1))

    def aggregate_diversity(self, lists: Padded, cutoff: int) -> float:
        return float(np.mean(self._slots(lists) > 0))

    def gini(self, lists: Padded, cutoff: int) -> float:
        slots = np.sort(self._slots(lists))
        n, total = len(slots), int(slots.sum())
        return (
            1 - float((2.0 * np.arange(1, n + 1) - n - 1) @ slots) / total / max(1, n - 1)
            if total
            else 0.0
        )

    def alpha_ndcg(self, lists: Padded, cutoff: int) -> Floats:
        pairs, slots = self._pair_features
        starts = self.offsets[:-1][self.counts > 0]
        users = owners(self.offsets)

        def gain(steps: int, choose: Any) -> Floats:
            worth, totals = np.ones(slots.max(initial=0) + 1), np.zeros(len(self.counts))
            is_left = np.ones(len(users), bool)
            for rank, discount in enumerate(discounts(steps)):
                gains = np.bincount(pairs, worth[slots], len(users)) * is_left
                chosen = choose(rank, gains)
                totals[users[chosen]] += discount * gains[chosen]
                is_left[chosen] = False
                worth[slots[np.isin(pairs, chosen, kind="table")]] *= 1 - _ALPHA
            return totals

        def greedy(rank: int, gains: Floats) -> Array:
            best = np.repeat(np.maximum.reduceat(gains, starts), self.counts[self.counts > 0])
            found = np.flatnonzero((gains == best) & (gains > 0))
            return found[np.diff(users[found], prepend=-1) > 0]

        ideal = gain(min(cutoff, self.counts.max()), greedy)
        listed = gain(
            lists.hits.shape[1], lambda rank, _: lists.hits[lists.hits[:, rank] >= 0, rank]
        )
        return np.where(self.counts > 0, ratio(listed, ideal), np.nan)

    def _slots(self, lists: Padded) -> Array:
        return np.bincount(lists.items[lists.items >= 0], minlength=len(self.train.item_index))

    def _in_order(self, lists: Padded) -> Array:
        lengths = (lists.hits >= 0).sum(axis=1)
        for user in np.flatnonzero(lengths > 1).tolist():
            start, stop = self.offsets[user : user + 2]
            lengths[user] = lcs_length(lists.hits[user], self._by_time[start:stop])
        return np.asarray(lengths)

    @cached_property
    def _by_time(self) -> Array:
        times = self.test.pair_times(np.minimum)[self.kept]
        return _arrays.sort_segments(self.offsets, sort_keys(times))

    @cached_property
    def _pair_features(self) -> tuple[Array, Array]:
        """For each feature of each relevant pair: the pair, and its user's counter for it."""
        assert self.features is not None
        rows = self.features.rows_for(self.test.item_index, allow_none=True)
        offsets, features, _ = rows.select(self.items).packed()
        pairs = owners(offsets)
        keys = owners(self.offsets)[pairs] * np.int64(len(self.features.feature_index)) + features
        return pairs, _arrays.factorize(keys)[1]

    @cached_property
    def _unit_vectors(self) -> Any:
        assert self.features is not None
        vectors = self.features.to_scipy(self.train.item_index)
        sizes = np.diff(vectors.indptr)
        vectors.data /= np.sqrt(np.repeat(sizes, sizes))
        return vectors

    @cached_property
    def _profiles(self) -> tuple[Any, Array]:
        known = np.flatnonzero(self.in_training >= 0)
        return self._summed(
            self.train.weights_of(self.in_training[known]).placed(known, len(self.counts))
        )

    def _listed_vectors(self, lists: Padded) -> tuple[Any, Array]:
        items = lists.items.astype(np.int32)
        rows = Rows.from_padded(items, np.ones(items.shape), lists.sizes)
        return self._summed(rows.where(items.reshape(-1) >= 0))

    def _summed(self, rows: Rows) -> tuple[Any, Array]:
        """For each row, the sum of its items' unit feature vectors, and how many have one."""
        items = powered(rows.to_scipy(len(self.train.item_index)), 0)
        return items @ self._unit_vectors, items @ (np.diff(self._unit_vectors.indptr) > 0)


def mean_of(values: Floats | float) -> float:
    """Over the users who count; NaN if none does."""
    counted = np.asarray(values)[~np.isnan(values)]
    return float(counted.mean()) if counted.size else np.nan
