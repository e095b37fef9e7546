import numpy as np
import oracles
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import KERNELS, NORMALIZATIONS
from rapidfuzz import process
from rapidfuzz.distance import LCSseq

import lcsrec
from lcsrec import lcs_matrix, lcs_neighbors
from lcsrec._core import parallel, topk
from lcsrec.lcs import costs, postings
from lcsrec.lcs.scoring import Scoring

EXTREMES = st.sampled_from([-(2**63), -(2**63) + 1, 2**63 - 2, 2**63 - 1])
COLLECTIONS = st.lists(st.lists(st.integers(0, 9) | EXTREMES, max_size=14), max_size=12)
DELTAS = st.sampled_from([0, 1, 3, 2**63, 2**64])


def peer_matrix(seqs, others=None):
    a, b = (["".join(map(chr, s)) for s in side] for side in (seqs, others or seqs))
    return process.cdist(a, b, scorer=LCSseq.similarity, dtype=np.int32)


def assert_neighbors(found, lengths, sizes, k, form="sim2", confidence=0, other_sizes=None):
    for q, row in enumerate(lengths):
        scores = {
            t: oracles.score(row[t], sizes[q], (other_sizes or sizes)[t], form, confidence)
            for t in np.flatnonzero(row).tolist()
            if other_sizes or t != q
        }
        assert list(found[q]) == oracles.top(scores, k)


@pytest.fixture(params=[False, True], ids=["rows", "mirrored"])
def either_side(request, monkeypatch):
    """Decide whether pairs are computed once or twice, instead of leaving it to the estimate."""
    cheapest = costs.cheapest

    def forced(problem, kernel, k, may_mirror, indexed):
        estimate = cheapest(problem, kernel, k, False, indexed)
        possible = may_mirror and problem.symmetric and costs.can_mirror(estimate.kernel, k)
        return estimate._replace(mirror=possible and request.param)

    monkeypatch.setattr(costs, "cheapest", forced)


@given(COLLECTIONS, st.none() | COLLECTIONS, DELTAS)
def test_matrix_equals_plain_dp(seqs, others, delta):
    expected = [
        [oracles.lcs(x, y, delta) for y in (seqs if others is None else others)] for x in seqs
    ]
    for kernel in KERNELS:
        matrix = lcs_matrix(seqs, others, delta, kernel=kernel)
        assert matrix.dtype == np.int32
        assert matrix.tolist() == expected, kernel


@given(
    COLLECTIONS,
    DELTAS,
    st.integers(0, 13),
    st.sampled_from(list(NORMALIZATIONS)),
    st.integers(0, 4),
)
def test_neighbors_equal_plain_dp(seqs, delta, k, form, confidence):
    lengths = [[oracles.lcs(x, y, delta) for y in seqs] for x in seqs]
    for kernel in KERNELS:
        found = lcs_neighbors(seqs, k, delta, form, confidence=confidence, kernel=kernel)
        assert_neighbors(found, lengths, list(map(len, seqs)), k, form, confidence)


@pytest.mark.parametrize("alphabet", [2, 40, 3000])
@pytest.mark.parametrize("kernel", KERNELS)
def test_equals_rapidfuzz_around_word_and_vector_widths(alphabet, kernel, either_side):
    rng = np.random.default_rng(alphabet)
    sizes = [0, 1, 7, 8, 9, 15, 16, 20, 21, 31, 32, 62, 63, 64, 65, 126, 127, 128, 129, 255, 256]
    sizes += [257, 503, 504, 505, 513, 1009, 1025, 1100 if kernel == "patience" else 4097]
    seqs = [rng.integers(alphabet, size=size) for size in rng.permutation(sizes)]
    seqs += [np.repeat([0, 1, 0], [300, 70, 200]), np.zeros(640, int)]
    expected = peer_matrix(seqs)
    np.testing.assert_array_equal(lcs_matrix(seqs, kernel=kernel), expected)
    np.testing.assert_array_equal(lcs_matrix(seqs[:3], seqs, kernel=kernel), expected[:3])
    assert_neighbors(lcs_neighbors(seqs, 4, kernel=kernel), expected, list(map(len, seqs)), 4)


@pytest.mark.parametrize(
    "size", [7, 8, 9, 10, 12, 15, 16, 21, 31, 32, 63, 64, 70, 189, 380, 441, 600]
)
def test_full_batches_of_one_length(size, either_side):
    seqs = np.random.default_rng(size).integers(5, size=(70, size))
    np.testing.assert_array_equal(lcs_matrix(seqs, kernel="lanes"), peer_matrix(list(seqs)))


@pytest.mark.parametrize("alphabet", [1, 17, 96, 97, 4096])
def test_short_targets_in_lanes_of_every_width(alphabet, either_side):
    rng = np.random.default_rng(alphabet)
    sizes = [*rng.integers(1, 9, 1500), *rng.integers(1, 70, 1200)]
    seqs = [np.arange(alphabet), *(rng.zipf(1.5, size) % alphabet for size in sizes)]
    queries = [*seqs[::40], rng.integers(alphabet + 5, size=70_000)]
    found = lcs_matrix(queries, seqs, kernel="short")
    np.testing.assert_array_equal(found, peer_matrix(queries, seqs))
    some = seqs[::2]
    np.testing.assert_array_equal(lcs_matrix(some, kernel="short"), peer_matrix(some))


@pytest.mark.parametrize("delta", [1, 25])
@pytest.mark.parametrize("kernel", ["count", "lanes", "patience", "sparse"])
def test_delta_on_long_sequences(delta, kernel, either_side):
    rng = np.random.default_rng(delta)
    seqs = [rng.integers(900, size=size) for size in [*rng.integers(700, size=20), 4200]]
    expected = lcs_matrix(seqs, delta=delta, kernel="two-row")
    np.testing.assert_array_equal(lcs_matrix(seqs, delta=delta, kernel=kernel), expected)


@pytest.mark.parametrize("delta", [0, 1])
def test_counting_sorted_sets_past_the_byte_counters(delta):
    rng = np.random.default_rng(0)
    sizes = [254, 255, 256, 257, 600, 700, *rng.integers(700, size=40)]
    picks = [np.sort(rng.choice(700, size, replace=False)) for size in sizes]
    seqs = [10 * pick + rng.integers(3, size=len(pick)) * delta for pick in picks]
    expected = lcs_matrix(seqs, delta=delta, kernel="two-row")
    np.testing.assert_array_equal(lcs_matrix(seqs, delta=delta, kernel="count"), expected)


def test_a_symbol_between_two_sorted_ones_counts_once():
    assert lcs_matrix([[1]], [[0, 2]], delta=1).tolist() == [[1]]
    assert lcs_matrix([[0, 2]], [[1]], delta=1).tolist() == [[1]]


@pytest.mark.parametrize("form", NORMALIZATIONS)
@pytest.mark.parametrize(("k", "confidence"), [(1, 0), (7, 2), (150, 0)])
def test_many_ties_at_rank_k_over_many_tiles(form, k, confidence, either_side, monkeypatch):
    monkeypatch.setattr(postings, "TILE", 512)
    rng = np.random.default_rng(k)
    seqs = [rng.integers(12, size=rng.integers(7)) for _ in range(1100)]
    found = {
        kernel: lcs_neighbors(seqs, k, 0, form, confidence=confidence, kernel=kernel)
        for kernel in KERNELS
    }
    sizes = list(map(len, seqs))
    assert_neighbors(found["auto"], peer_matrix(seqs)[:40], sizes, k, form, confidence)
    for kernel in KERNELS[1:]:
        for ours, reference in zip(
            found[kernel].encoded.rows.packed(), found["auto"].encoded.rows.packed(), strict=True
        ):
            np.testing.assert_array_equal(ours, reference, kernel)


@pytest.mark.parametrize("kernel", ["count", "lanes", "patience", "sparse"])
def test_very_sparse_collections(kernel, either_side):
    rng = np.random.default_rng(0)
    seqs = [rng.integers(30_000, size=rng.integers(1, 5)) for _ in range(4500)]
    seqs += [rng.integers(30_000, size=size) for size in (100, 200, 5000)]
    expected = peer_matrix(seqs)
    np.testing.assert_array_equal(lcs_matrix(seqs, kernel=kernel), expected)
    assert_neighbors(lcs_neighbors(seqs, 2, kernel=kernel), expected, list(map(len, seqs)), 2)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("n_jobs", "rows"), [(1, 5), (2, 64), (5, 17)])
def test_threads_and_blocks_change_nothing(kernel, n_jobs, rows, either_side, monkeypatch):
    monkeypatch.setattr(parallel, "MOST_ROWS", rows)
    monkeypatch.setattr(parallel, "THREAD_COST", 1)
    rng = np.random.default_rng(0)
    seqs = [rng.integers(30, size=rng.integers(90)) for _ in range(300)]
    expected = peer_matrix(seqs)
    np.testing.assert_array_equal(lcs_matrix(seqs, n_jobs=n_jobs, kernel=kernel), expected)
    found = lcs_neighbors(seqs, 5, n_jobs=n_jobs, kernel=kernel)
    assert_neighbors(found, expected[:30], list(map(len, seqs)), 5)


@pytest.mark.parametrize("kernel", KERNELS)
def test_neighbors_among_others_may_be_identical(kernel):
    seqs, others = [[1, 2, 3], [], [9]], [[3], [1, 2, 3], [2, 3, 4, 5]]
    found = lcs_neighbors(seqs, others=others, kernel=kernel)
    assert_neighbors(found, peer_matrix(seqs, others), [3, 0, 1], 100, other_sizes=[1, 3, 4])


def test_read_only_and_strided_rows():
    block = np.random.default_rng(0).integers(4, size=(20, 60))
    block.flags.writeable = False
    for seqs in (block[::2, ::3], list(block.T), [row[::-2] for row in block]):
        np.testing.assert_array_equal(lcs_matrix(seqs), peer_matrix(list(seqs)))


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="top k"):
        lcs_matrix(np.zeros((2_000_000, 1), np.int8))


@pytest.mark.parametrize(
    ("seqs", "options", "error", "message"),
    [
        ([[1], [np.inf]], {}, ValueError, "seqs holds infinity"),
        (["ab", None], {}, TypeError, r"seqs\[1\] must be a sequence"),
        (pl.Series([[1], None]), {}, ValueError, "missing values"),
        (pa.array([["a", None]]), {}, ValueError, "missing values"),
        ([["a", pd.NA]], {}, ValueError, "missing values"),
        (pd.Series(["a", "b"], [7, 7]), {}, ValueError, "has the label 7 twice"),
        ("abc", {}, TypeError, "put a single one in a list"),
        ([[1]], {"threshold": -1}, ValueError, "threshold must be at least 0"),
        ([1, 2], {}, TypeError, r"seqs\[0\] must be a sequence"),
        ([[1]], {"k": -1}, ValueError, "k must be at least 0"),
        ([[1]], {"normalization": "cos"}, ValueError, "'sim1'"),
        ([[1]], {"n_jobs": 0}, ValueError, "n_jobs"),
    ],
)
def test_bad_input(seqs, options, error, message):
    with pytest.raises(error, match=message):
        lcs_neighbors(seqs, **options)


@pytest.mark.parametrize("k", [223, 225, 240, 256, 993, 1000, 1024, 4070])
def test_every_k_around_the_sizes_at_which_a_shortlist_grows(k):
    count = 3 * k
    for kernel in ("count", "lanes", "sparse"):
        found = lcsrec.lcs_neighbors([[1], [1, 2]], k, others=[[1]] * count, kernel=kernel)
        assert found[0].ids.tolist() == found[1].ids.tolist() == list(range(k))
    rising = np.arange(1.0, count + 1)[None].repeat(2, axis=0)
    best = topk.dense_top(rising.__getitem__, None, rising.shape, k, 1).packed().columns
    assert best.tolist() == 2 * list(range(count - 1, count - k - 1, -1))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_is_not_taken_for_its_column_names(make):
    for call in lcs_matrix, lcs_neighbors, lambda table: lcs_matrix([[1]], table):
        with pytest.raises(TypeError, match="is a table"):
            call(make({"ab": [1, 2], "bc": [2, 3]}))


@pytest.mark.parametrize(
    ("alphabet", "arrange", "kernels"),
    [
        (4, np.asarray, ["lanes"]),
        (4, lambda symbols: symbols[:12], ["short"]),
        (10**6, np.asarray, ["count", "patience", "sparse"]),
        (10**4, np.unique, ["count"]),
    ],
)
def test_the_automatic_choice_suits_the_shape(monkeypatch, alphabet, arrange, kernels):
    chosen, cheapest = [], costs.cheapest
    monkeypatch.setattr(
        costs, "cheapest", lambda *given: chosen.append(cheapest(*given)) or chosen[-1]
    )
    lcs_matrix(list(map(arrange, np.random.default_rng(0).integers(alphabet, size=(300, 200)))))
    assert chosen[-1].kernel in kernels


@pytest.mark.parametrize("kernel", ["patience", "sparse"])
def test_the_estimate_counts_each_list_that_a_symbol_matches(kernel):
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.permutation(20_000), 100)

    def cost(ratings):
        data = lcsrec.Interactions(users, items, ratings, np.arange(len(users)))
        search = lcsrec.LCSSimilarity(delta=1, order="time", kernel=kernel).search(data)
        return search.index.cost(Scoring())

    # Either way, all ratings of an item match. Continuous ones give each its own list.
    assert cost(rng.random(len(users))) > 1.5 * cost(np.ones(len(users)))
