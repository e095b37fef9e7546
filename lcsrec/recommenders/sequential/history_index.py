"""The training histories laid out for the kernel, and all that is known of each item."""

from typing import NamedTuple

import numpy as np

from lcsrec._core.rows import SparseRows, owners
from lcsrec._kernels import _arrays, _fading
from lcsrec._types import Array, Codes, Floats, Integers
from lcsrec.recommenders.sequential import likeness
from lcsrec.recommenders.sequential.histories import Histories, Traits, quantiles

GAP = -1
_NEIGHBORS = 48
_CLOSENESS = (np.arange(1, 7) ** -0.7).astype(np.float32)  # of two events, by the steps between
_HALF_LIVES = 0.005, 0.03, 0.15  # of the trends, as shares of all events

STATISTICS = (
    ("popularity", "events"),
    ("popularity", "events for each user"),
    ("popularity", "events, each history counting once"),
    ("popularity", "events near the start of a history"),
    ("popularity", "events near the end of a history"),
    ("popularity", "events of its neighbours"),
    ("popularity", "how often its neighbours end a history"),
    ("popularity", "how few neighbours it has"),
    ("popularity", "how often it is a neighbour"),
    ("popularity", "its ratings and counts"),
    *(("trend", f"events with a half-life of {share:.1%} of the log") for share in _HALF_LIVES),
)
"""The columns of `HistoryIndex.statistics`. Without a clock the trends are left out."""


class HistoryIndex(NamedTuple):
    """Histories lie end to end with a GAP around each, those that ended last at the end."""

    starts: Integers  # by user
    stops: Integers
    digests: Array  # of the histories, ascending
    digest_users: Integers
    items: Codes  # by position
    eras: Floats  # the share of all events that came earlier
    weights: Floats
    posting_offsets: Integers  # by item
    postings: Codes
    rarity: Floats
    priors: Floats
    popular: Codes
    statistics: Floats
    vectors: Floats  # by kind, item and dimension
    neighbors: SparseRows
    features: SparseRows
    rare_features: SparseRows
    holders: SparseRows  # by feature
    moments: Floats  # quantiles of the times, or none
    usual_gap: float  # between two events of a user

    @classmethod
    def of(
        cls, histories: Histories, sizes: Integers, traits: Traits, feature_rows: SparseRows
    ) -> HistoryIndex:
        """From the first sizes[u] events of each user u. `feature_rows` has a row for each item."""
        n_items, firsts = feature_rows.height, histories.offsets[:-1]
        users = _layout_order(histories, sizes)
        offsets, rows = _arrays.concat_ranges(firsts[users], (firsts + sizes)[users])
        items, places = histories.items[rows], owners(offsets)
        positions = np.arange(1, len(items) + 1, dtype=np.int32) + places
        starts = np.empty(len(users), np.int64)
        starts[users] = offsets[:-1] + np.arange(1, len(users) + 1)

        def laid_out(values: Array, gap: float, dtype: type) -> Array:
            array: Array = np.full(len(items) + len(users) + 1, gap, dtype)
            array[positions] = values
            return array

        times = None if histories.times is None else histories.times[rows]
        moments = quantiles(times)
        eras = np.zeros(len(items), np.float32) if times is None else era_of(times, moments)
        posting_offsets, by_item = _arrays.group(items, n_items)
        counts, postings = np.diff(posting_offsets), positions[by_item]
        sequence, all_eras = laid_out(items, GAP, np.int32), laid_out(eras, 0, np.float32)
        # A long history has more chances to match, and a common item says less.
        weights = laid_out(sizes[users][places] ** -0.2, 0, np.float32)
        rarity = ((counts + 1.0) ** -0.3).astype(np.float32)
        # Where there is a clock, the oldest events count 1/11 as much as the latest.
        timely_weights = weights / (1 + 10 * (1 - all_eras))
        neighbors = SparseRows.from_offsets(
            *_fading.near_items(
                sequence, posting_offsets, postings, timely_weights, _CLOSENESS, rarity, _NEIGHBORS
            )
        )

        is_repeat = np.zeros(len(items), bool)
        is_repeat[by_item[1:]] = (np.diff(places[by_item]) == 0) & (np.diff(items[by_item]) == 0)
        events = Histories(offsets, items, histories.steps[rows], histories.strengths[rows], None)
        statistics = _statistics(events, is_repeat, neighbors)
        if traits.has_clock:
            trends = [np.bincount(items, 0.5 ** ((1 - eras) / h), n_items) for h in _HALF_LIVES]
            statistics += [np.log(trend + 0.1) for trend in trends]
        popular, priors = _by_demand(events, eras if traits.has_clock else None, n_items)

        vectors = likeness.factor_vectors(offsets, items, counts), likeness.walk_vectors(neighbors)
        features, rare_features = likeness.weigh_features(feature_rows)
        digests = _fading.history_digests(offsets, items)
        by_digest = np.argsort(digests, kind="stable")
        return cls(
            starts=starts,
            stops=starts + sizes,
            digests=digests[by_digest],
            digest_users=users[by_digest],
            items=sequence,
            eras=all_eras,
            weights=weights,
            posting_offsets=posting_offsets,
            postings=postings,
            rarity=rarity,
            priors=priors,
            popular=popular[: np.count_nonzero(counts)],
            statistics=np.stack(statistics, axis=1, dtype=np.float32),
            vectors=np.stack(vectors),
            neighbors=neighbors,
            features=features,
            rare_features=rare_features,
            holders=likeness.popular_holders(features, counts),
            moments=moments,
            usual_gap=0.0 if times is None else _usual_gap(times, places),
        )


def era_of(times: Floats, moments: Floats) -> Floats:
    """Time as a share of all events, so that no unit matters, nor any lull in the log."""
    return (moments.searchsorted(times, "right") / len(moments)).astype(np.float32)


def _layout_order(histories: Histories, sizes: Integers) -> Integers:
    """A cut posting list keeps its end: the latest histories, or without a clock a fair sample."""
    users = np.random.default_rng(0).permutation(len(sizes))
    if histories.times is None:
        return users
    last_times = histories.times[histories.offsets[:-1] + sizes - 1]
    return users[np.argsort(last_times[users], kind="stable")]


def _usual_gap(times: Floats, users: Codes) -> float:
    gaps = np.diff(times)[np.diff(users) == 0]
    return float(np.median(gaps)) if len(gaps) else 0.0


def _by_demand(events: Histories, eras: Floats | None, n_items: int) -> tuple[Codes, Floats]:
    """The items, most in demand first, and the small vote that each gets for that alone."""
    weights = events.strengths
    if eras is not None:  # they halve in 1% of the log, or in 500 events if that is more
        weights = weights * 0.5 ** ((1 - eras) * min(100, len(eras) / 500))
    demand = np.bincount(events.items, weights, n_items)
    popular = np.argsort(-demand, kind="stable").astype(np.int32)
    # Tied items share a rank, or the order of the ids would reach the ranker.
    ranks = np.searchsorted(-demand[popular], -demand)
    return popular, (0.1 / (10 + ranks)).astype(np.float32)


def _statistics(events: Histories, is_repeat: Array, neighbors: SparseRows) -> list[Floats]:
    """The columns of STATISTICS before the trends."""
    offsets, items, steps, strengths, _ = events
    n_items, places = neighbors.height, owners(offsets)

    def total(weights: Array | None = None) -> Array:
        return np.bincount(items, weights, n_items)

    counts, shares = total(), neighbors.to_scipy(n_items)
    popularity = np.log(counts + 0.5)
    ends = np.log(total(0.6 ** (steps[offsets[1:][places] - 1] - steps)) + 0.3)
    return [
        popularity,
        np.log((counts + 1) / (total(~is_repeat) + 1)),
        np.log(total(1 / np.diff(offsets)[places]) + 0.05),
        np.log(total(0.6 ** (steps - steps[offsets[places]])) + 0.3),
        ends,
        shares @ popularity,
        shares @ (ends - popularity),
        np.log(shares.power(2).sum(axis=1) + 0.01),
        np.log(shares.T @ counts + 0.5),
        (total(strengths) + 3) / (counts + 3),
    ]
