"""Whether lists hold the relevant items. A user who has none gets NaN."""

import numpy as np

from lcsrec._core.numeric import ratio
from lcsrec._types import Array, Floats
from lcsrec.lcs.pair import lcs_length
from lcsrec.metrics.hits import Hits


def ndcg(hits: Hits) -> Floats:
    counts = hits.test_set.counts
    longest = min(hits.cutoff, int(counts.max(initial=0)))
    ideal = np.append([0], np.cumsum(discounts(longest)))[counts.clip(max=longest)]
    return ratio((hits.is_hit * discounts(hits.pairs.shape[1])).sum(axis=1), ideal, np.nan)


def precision(hits: Hits) -> Floats:
    return of_tested(hits, hits.is_hit.sum(axis=1) / hits.cutoff)


def recall(hits: Hits) -> Floats:
    return _per_relevant(hits, hits.is_hit.sum(axis=1))


def average_precision(hits: Hits) -> Floats:
    precisions = hits.is_hit.cumsum(axis=1) / np.arange(1, hits.pairs.shape[1] + 1)
    return _per_relevant(hits, (precisions * hits.is_hit).sum(axis=1))


def hit_rate(hits: Hits) -> Floats:
    return of_tested(hits, hits.is_hit.sum(axis=1) > 0)


def reciprocal_rank(hits: Hits) -> Floats:
    return of_tested(hits, hits.is_hit.any(axis=1) / (hits.is_hit.argmax(axis=1) + 1))


def lcs_precision(hits: Hits) -> Floats:
    return of_tested(hits, _hits_in_order(hits) / hits.cutoff)


def lcs_recall(hits: Hits) -> Floats:
    return _per_relevant(hits, _hits_in_order(hits))


def coverage(hits: Hits) -> Floats:
    return of_tested(hits, hits.scored > 0)


def discounts(length: int) -> Floats:
    return np.asarray(1 / np.log2(np.arange(length) + 2))


def of_tested(hits: Hits, values: Array) -> Floats:
    return np.where(hits.test_set.counts > 0, values, np.nan)


def _per_relevant(hits: Hits, totals: Array) -> Floats:
    return ratio(totals, hits.test_set.counts, np.nan)


def _hits_in_order(hits: Hits) -> Array:
    lengths: Array = hits.is_hit.sum(axis=1)
    for user in np.flatnonzero(lengths > 1).tolist():
        start, stop = hits.test_set.offsets[user : user + 2]
        lengths[user] = lcs_length(hits.pairs[user], hits.test_set.in_time_order[start:stop])
    return lengths
