import array
import collections
import tracemalloc

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import KERNELS
from rapidfuzz.distance import LCSseq

from lcsrec import lcs_alignment, lcs_length

LOW, HIGH = -(2**63), 2**63 - 1
EXTREMES = st.sampled_from([LOW, LOW + 1, LOW + 2, -1, 0, 1, HIGH - 2, HIGH - 1, HIGH])
SYMBOLS = st.integers(0, 6) | EXTREMES
DELTAS = st.sampled_from([0, 1, 2, 2**30, 2**62, HIGH, HIGH + 1, 2**64 - 2, 2**64 - 1, 2**70])
WIDTHS = [1, 7, 8, 9, 62, 63, 64, 65, 125, 126, 127, 128, 129, 251, 252, 253, 256, 257]
WIDTHS += [503, 504, 505, 512, 513, 1007, 1008, 1009, 1025, 2016, 2017, 4032, 4033, 4097, 8100]


def assert_length(x, y, delta, expected):
    for kernel in KERNELS:
        assert lcs_length(x, y, delta, kernel=kernel) == expected, kernel
        assert lcs_length(y, x, delta, kernel=kernel) == expected, kernel


def assert_alignment(x, y, delta, expected):
    in_x, in_y = lcs_alignment(x, y, delta)
    assert len(in_x) == len(in_y) == expected
    for positions in (in_x, in_y):
        assert (np.diff(positions, prepend=-1) > 0).all()
    assert all(abs(int(x[i]) - int(y[j])) <= delta for i, j in zip(in_x, in_y, strict=True))


def test_textbook_example():
    assert_length("AGGT", "GCGT", 0, 3)
    assert_length(b"AGGT", b"GCGT", 0, 3)


@given(st.lists(SYMBOLS, max_size=80), st.lists(SYMBOLS, max_size=80), DELTAS)
def test_equals_plain_dp(x, y, delta):
    expected = oracles.lcs(x, y, delta)
    assert_length(x, y, delta, expected)
    assert_alignment(x, y, delta, expected)


@pytest.mark.parametrize("m", WIDTHS)
@pytest.mark.parametrize(("alphabet", "spacing"), [(3, 1), (300, 1), (5000, 2**45)])
def test_equals_rapidfuzz_around_word_and_vector_widths(m, alphabet, spacing):
    rng = np.random.default_rng(m)
    x, y = rng.integers(alphabet, size=m), rng.integers(alphabet, size=m + rng.integers(70))
    expected = LCSseq.similarity(x.tolist(), y.tolist())
    assert_length(x * spacing, y * spacing, 0, expected)
    assert_alignment(x, y, 0, expected)


@pytest.mark.parametrize("m", [63, 130, 260, 520])
@pytest.mark.parametrize("spacing", [1, 2**40])
def test_delta_across_words(m, spacing):
    x, y = np.random.default_rng(m).integers(60, size=(2, m)) * spacing
    expected = oracles.lcs(x, y, 2 * spacing)
    assert_length(x, y, 2 * spacing, expected)
    assert_alignment(x, y, 2 * spacing, expected)


@pytest.mark.parametrize("seed", range(6))
def test_long_runs_carry_through_many_words(seed):
    rng = np.random.default_rng(seed)
    x, y = (np.repeat(rng.integers(3, size=9), rng.integers(1, 1200, size=9)) for _ in range(2))
    assert_length(x, y, 0, LCSseq.similarity(x.tolist(), y.tolist()))


def test_text_longer_than_one_piece():
    rng = np.random.default_rng(0)
    x, y = rng.integers(10**5, size=4500), rng.integers(10**5, size=140_000)
    assert_length(x, y, 0, LCSseq.similarity(x.tolist(), y.tolist()))


def test_any_kind_of_integer_sequence():
    x = np.array([3, 1, 4, 1, 5, 9, 2, 6])
    read_only = x.copy()
    read_only.flags.writeable = False
    forms = [read_only, np.repeat(x, 3)[::3], x[::-1].copy()[::-1], x.astype(">i8"), tuple(x)]
    forms += [x.astype(np.uint8), x.astype(np.uint64), array.array("i", x), collections.deque(x)]
    for form in forms:
        assert_length(form, range(1, 7), 0, 4)
        assert_length(form, [1, 2, 3, 4, 5, 6], 0, 4)


def test_empty():
    assert_length([], [1], 0, 0)
    assert_length(np.array([]), [], 5, 0)


@pytest.mark.parametrize("kernel", KERNELS)
def test_memory_follows_the_shorter(kernel):
    long = np.random.default_rng(0).integers(5000, size=4_000_000, dtype=np.int16)
    tracemalloc.start()
    assert lcs_length(long, long[:20], kernel=kernel) == 20
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        ([1, None], {}, ValueError, "missing values"),
        ([1.5, np.nan], {}, ValueError, "missing values"),
        (np.ma.array([1, 2], mask=[0, 1]), {}, ValueError, "x has missing values"),
        ([[1], [2]], {}, TypeError, "must be hashable"),
        (5, {}, TypeError, "x must be a sequence of symbols"),
        ({1, 2}, {}, TypeError, "not set"),
        (np.ones((2, 2), int), {}, TypeError, "shape"),
        ([2**63], {"delta": 1}, ValueError, "int64 range"),
        (np.array([2**63], np.uint64), {"delta": 1}, ValueError, "int64 range"),
        (["a"], {"delta": 1}, ValueError, "match only when they are equal"),
        ([2**53 + 1, 0.5], {}, ValueError, "cannot be compared exactly"),
        ([1], {"delta": -1}, ValueError, "delta must be at least 0, not -1"),
        ([1], {"delta": "1"}, TypeError, "delta must be a number"),
        ([1], {"kernel": "fast"}, ValueError, "kernel must be one of 'auto'"),
    ],
)
def test_bad_input(x, options, error, message):
    with pytest.raises(error, match=message):
        lcs_length(x, [1, 2, 3], **options)
