"""The fading LCS and its votes, against plain tables."""

from collections import defaultdict

import numpy as np
import pytest

import lcsrec
from lcsrec import Events, Interactions, SparseRows
from lcsrec._kernels import _fading
from lcsrec.recommenders.sequential.design import Design
from lcsrec.recommenders.sequential.histories import Traits
from lcsrec.recommenders.sequential.history_index import HistoryIndex
from lcsrec.recommenders.sequential.signals import Shortlister

N_ITEMS = 12
VIEWS = Design().views


def plain_table(query, gains, other, fade):
    table = np.zeros((len(query) + 1, len(other) + 1))
    for a in range(1, len(query) + 1):
        for b in range(1, len(other) + 1):
            table[a, b] = max(table[a - 1, b], fade * table[a, b - 1])
            if query[a - 1] == other[b - 1]:
                table[a, b] = max(table[a, b], fade * table[a - 1, b - 1] + gains[a - 1])
    return table


def plain_votes(query, other, view, rarity):
    """What each item of `other` gets, reading it from left to right."""
    gains = [(len(query) - a) ** -view.recency * rarity[item] for a, item in enumerate(query)]
    scores = plain_table(query, gains, other, view.fade)[-1]
    if view.summed:
        matches = np.array(gains) @ np.equal.outer(query, other)
        scores = [matches[:b] @ view.fade ** np.arange(b)[::-1] for b in range(len(other))]
    return np.bincount(other, np.array(scores[: len(other)]) ** view.power, len(rarity))


def shortlister_of(histories, n_items=N_ITEMS, **design):
    """Times are positions, so every history is as timely as any other."""
    users = np.repeat(np.arange(len(histories)), list(map(len, histories)))
    times = np.concatenate([np.arange(len(history)) for history in histories])
    data = Interactions(users, np.concatenate(histories), times=times)
    assert len(data.item_ids) == n_items
    events = Events.of(data)
    traits = Traits.of(data, events)
    read = traits.read(events, None)
    index = HistoryIndex.of(read, np.diff(data.offsets), traits, SparseRows.empty(n_items))
    return Shortlister(index, traits, Design(**design))


def counts_of(shortlister, query, user=-1):
    """The kernel's counts, by item."""
    events = Events(np.array([0, len(query)]), np.array(query), None, None, np.arange(len(query)))
    histories = shortlister.traits.read(events, None)
    queries = shortlister.queries(histories, *np.array([[0], [len(query)], [user]]))
    n_items = len(shortlister.index.rarity)
    with shortlister.voter() as voter:
        items, _, counts, _, _ = voter.shortlist(queries, n_items, True, None, SparseRows.empty(1))
    return counts[0][np.argsort(items[0])]


def random_pairs(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        symbols = rng.integers(1, 9)
        yield tuple(rng.integers(symbols, size=rng.integers(25), dtype=np.int32) for _ in "ab")


@pytest.mark.parametrize("fade", [0, 0.3, 0.9, 1])
def test_the_table_is_the_plain_one(fade):
    rng = np.random.default_rng(1)
    for query, other in random_pairs(60):
        gains = rng.random(len(query), np.float32)
        expected = plain_table(query, gains, other, fade)[1:, 1:]
        found = _fading.fading_table(query, gains, other, fade)
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-17)


def test_unfaded_it_is_the_lcs():
    for query, other in random_pairs(300):
        table = _fading.fading_table(query, np.ones(len(query), np.float32), other, 1)
        assert table.max(initial=0) == lcsrec.lcs_length(query, other)


@pytest.mark.parametrize("seed", range(6))
def test_uncut_votes_are_those_of_whole_tables(seed):
    rng = np.random.default_rng(seed)
    histories = [rng.integers(N_ITEMS, size=size) for size in rng.integers(1, 40, 15)]
    shortlister = shortlister_of(histories, reach=40, postings=10_000)
    rarity = (np.bincount(np.concatenate(histories)) + 1.0) ** -0.3
    for length in 1, 4, 33:  # one kernel serves all, so nothing may be left over from the last
        query = rng.integers(N_ITEMS, size=length)
        found = counts_of(shortlister, query, user=2)
        for column, view in enumerate(VIEWS * 2):
            step = 1 if column < len(VIEWS) else -1
            expected = sum(
                len(other) ** -0.2 * plain_votes(query[-30:], other[::step], view, rarity)
                for other in histories[:2] + histories[3:]
            )
            np.testing.assert_allclose(found[:, column], expected, rtol=1e-4, atol=1e-9)
        own = found[:, shortlister.names.index(("own alignments", "what followed, view 2"))]
        expected = plain_votes(query[-30:], query, VIEWS[1], rarity)
        np.testing.assert_allclose(own, expected, rtol=1e-4, atol=1e-9)


def test_a_match_carries_only_as_far_as_the_reach():
    shortlister = shortlister_of([np.arange(N_ITEMS)] * 2, reach=3)
    found = counts_of(shortlister, [5])
    assert np.flatnonzero(found[:, 3]).tolist() == [6, 7, 8]
    assert np.flatnonzero(found[:, len(VIEWS) + 3]).tolist() == [2, 3, 4]
    alone = counts_of(shortlister, [11, 5])[6, 3]
    assert counts_of(shortlister, [2, 5])[6, 3] > alone == counts_of(shortlister, [1, 5])[6, 3]


def test_a_cut_posting_list_keeps_that_many_histories():
    shortlister = shortlister_of([[0, item] for item in range(1, N_ITEMS)], postings=4)
    assert np.count_nonzero(counts_of(shortlister, [0])[:, 0]) == 4


def test_repeats_do_not_inflate_the_vote_by_overlap():
    shortlister = shortlister_of([[0, 1, 0, 1, 0, 1], [0, 2]], n_items=3)
    found = counts_of(shortlister, [0])
    overlap = found[:, shortlister.names.index(("shared items", "votes by overlap"))]
    assert overlap[1] == overlap[2] == pytest.approx(5**-0.6 / 2)


@pytest.mark.parametrize("room", [3, 20])
def test_near_items_are_the_heaviest_co_occurrences(room):
    rng = np.random.default_rng(0)
    histories = [rng.integers(N_ITEMS, size=size) for size in rng.integers(1, 12, 30)]
    index = shortlister_of(histories).index
    weights, closeness = rng.random(len(index.items), np.float32), np.float32([1, 0.4])
    sums = defaultdict(lambda: np.zeros(N_ITEMS))
    for start, stop in zip(index.starts, index.stops, strict=True):
        for p in range(start, stop):
            for q in range(max(start, p - 2), min(stop, p + 3)):
                if index.items[p] != index.items[q]:
                    sums[index.items[p]][index.items[q]] += weights[p] * closeness[abs(p - q) - 1]
    arrays = index.items, index.posting_offsets, index.postings, weights, closeness, index.rarity
    found = SparseRows.from_offsets(*_fading.near_items(*arrays, room)).to_scipy(N_ITEMS).toarray()
    for item in range(N_ITEMS):
        expected = sums[item] * index.rarity
        expected[np.argsort(-expected)[room:]] = 0
        np.testing.assert_allclose(found[item], expected / expected.sum(), rtol=1e-5)


def test_feature_overlaps_are_dot_products():
    rng = np.random.default_rng(0)
    dense = rng.random((N_ITEMS, 7)) * (rng.random((N_ITEMS, 7)) < 0.4)
    offsets = np.cumsum([0, *np.count_nonzero(dense, axis=1)])
    rows = SparseRows.from_offsets(offsets, np.nonzero(dense)[1], dense[dense > 0])
    recent, candidates = (rng.integers(N_ITEMS, size=(3, size), dtype=np.int32) for size in (5, 6))
    weights = rng.random((3, 5, 4), np.float32)
    expected = np.einsum("qcf,qrf,qrp->qcp", dense[candidates], dense[recent], weights)
    found = _fading.feature_overlaps(rows, 7, recent, weights, candidates)
    np.testing.assert_allclose(found, expected, rtol=1e-5)
