"""Text, tokens and floats in every container, against the plain table."""

from datetime import date

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import LCSseq

from lcsrec import SequenceIndex, lcs_alignment, lcs_length, lcs_lengths, lcs_matrix


class Colliding(str):
    def __hash__(self):
        return 1


def equal(a, b):
    return a == b


def within(delta):
    return lambda a, b: abs(oracles.decimal(a) - oracles.decimal(b)) <= oracles.decimal(delta)


def collections_of(sequences):
    return st.lists(sequences, min_size=1, max_size=5)


def assert_every_function(seqs, others, match, delta=0):
    expected = [[oracles.lcs_by(x, y, match) for y in others] for x in seqs]
    for kernel in oracles.KERNELS:
        assert lcs_matrix(seqs, others, delta, kernel=kernel).tolist() == expected, kernel
    own = [[oracles.lcs_by(x, y, match) for y in seqs] for x in seqs]
    assert lcs_matrix(seqs, delta=delta).tolist() == own
    found = SequenceIndex(others, delta).search(seqs, normalization="sim1")
    assert found.to_scipy().toarray().tolist() == expected
    count = min(len(seqs), len(others))
    assert lcs_lengths(seqs[:count], others[:count], delta).tolist() == list(np.diagonal(expected))
    x, y = seqs[0], others[0]
    assert lcs_length(x, y, delta) == lcs_length(x, y, delta, kernel="two-row") == expected[0][0]
    in_x, in_y = lcs_alignment(x, y, delta)
    assert sum(match(x[i], y[j]) for i, j in zip(in_x, in_y, strict=True)) == expected[0][0]


TEXTS = st.text("abé", max_size=9) | st.text("abéЖ😀\ud800", max_size=9)
WORDS = st.lists(st.sampled_from(["a", "b", "ab", "é"]), max_size=8)
TOKENS = st.sampled_from([-1, -2, "a", b"a", (1, "a"), 2**70, 0.5, *map(Colliding, "xy")])
DECIMALS = st.integers(-12, 12).map(lambda tenths: tenths / 10)
NUMBERS = st.lists(st.integers(-2, 2), max_size=6) | st.lists(
    DECIMALS | st.floats(-1, 1) | st.integers(-1, 1), max_size=8
)


@pytest.mark.parametrize("count", [1, 5, 12, 24])
def test_few_texts_against_many_in_any_script(count):
    rng, letters = np.random.default_rng(count), "\0a\xff\u0100Ж😀\U0010ffff"
    texts = [
        "".join(letters[i] for i in rng.integers(rng.choice([3, 7]), size=rng.integers(65)))
        for _ in range(count + 60)
    ]
    queries, others = [*texts[1:count], "Ж" * 64], [*texts[count:], "文" * 5, "Ж" * 70]
    expected = [[LCSseq.similarity(x, y) for y in others] for x in queries]
    assert lcs_matrix(queries, others).tolist() == expected


def test_a_collection_is_read_by_all_of_its_sequences():
    assert lcs_matrix([[], "a"], [["a"], ["x", 97]]).tolist() == [[0, 0], [1, 0]]
    assert lcs_matrix(["", [97]], [["a"], ["x", 97]]).tolist() == [[0, 0], [0, 1]]
    assert lcs_matrix(["a", [97], b"a"], ["a"]).tolist() == [[1]] * 3
    for mixed in ["a", [97]], [b"a", "a"]:
        with pytest.raises(ValueError, match="mixes texts with sequences of integers"):
            lcs_matrix(mixed, [["a"]])


@given(collections_of(TEXTS | WORDS), collections_of(TEXTS | WORDS))
def test_text_and_words(seqs, others):
    assert_every_function(seqs, others, equal)


@given(*[collections_of(st.lists(TOKENS, max_size=8).map(tuple))] * 2)
def test_tokens_match_by_equality_and_never_by_hash(seqs, others):
    assert hash(-1) == hash(-2)
    assert_every_function(seqs, others, equal)


@given(collections_of(NUMBERS), collections_of(NUMBERS), st.sampled_from([0, 0.1, 0.3, 0.5, 1]))
def test_floats_compare_as_decimals(seqs, others, delta):
    assert_every_function(seqs, others, within(delta), delta)


def test_a_float_between_two_sorted_integers_counts_once():
    assert_every_function([[1.5]], [[1, 2]], within(0.5), 0.5)


def test_floats_that_equal_earlier_integers():
    assert_every_function([[1]], [[0], [0.0]], within(1), 1)


def test_single_precision_keeps_its_decimals():
    single, double = np.array([4.2, 0.3], np.float32), np.array([4.3, 0.4])
    assert lcs_length(single, double, 0.1) == 2
    assert lcs_matrix([single, double], single[None], 0.1).tolist() == [[2], [2]]
    assert lcs_length(single, double, 0.0999) == 0


@pytest.mark.parametrize("alphabet", ["ab", "abcdéfghij", "aЖ😀"])
@pytest.mark.parametrize("make", ["".join, list, lambda chars: "".join(chars).encode()])
def test_one_pair_around_the_word_widths(alphabet, make):
    rng = np.random.default_rng(0)
    for size in 1, 63, 64, 65, 126, 127, 189, 190, 252, 253, 316, 378, 379, 1512, 1513, 4097:
        x, y = (make(rng.choice(list(alphabet), n).tolist()) for n in (size, size + 3))
        assert lcs_length(x, y) == lcs_length(y, x) == LCSseq.similarity(x, y), size


@pytest.mark.parametrize("count", [0, 1, 2, 4, 5, 8, 9, 16, 17])
def test_a_few_texts_paired_with_many(count):
    rng = np.random.default_rng(count)
    queries, others = (
        ["".join(rng.choice(list("abé"), size)) for size in sizes]
        for sizes in ([64, 0, 63, *rng.integers(65, size=14)][:count], range(130))
    )
    for many in others, [*others, "aЖ"]:
        expected = [[LCSseq.similarity(x, y) for y in many] for x in queries]
        assert lcs_matrix(queries, many).tolist() == expected


def test_more_words_than_the_first_table_holds():
    numbers = np.random.default_rng(0).integers(6000, size=(40, 500))
    words = [list(map(str, row)) for row in numbers]
    np.testing.assert_array_equal(lcs_matrix(words), lcs_matrix(numbers))


CONTAINERS = {
    "generator": iter,
    "mapping": lambda seqs: dict(zip("zyxw", seqs, strict=True)),
    "pandas": pd.Series,
    "pandas on Arrow": lambda seqs: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(seqs))),
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow, sliced and chunked": lambda seqs: pa.chunked_array(
        [pa.array(seqs[:1] + seqs)[1:3], pa.array(seqs)[2:]]
    ),
    "from pandas' Parquet": lambda seqs: pa.array(seqs).to_pandas(),
}
DAYS = date(2020, 1, 1), date(2020, 1, 2), date(2021, 1, 1)


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("symbols", [(7, -1, 2**40), (0.5, 1.5, 2.0), ("x", "yy", ""), DAYS, "aЖc"])
def test_every_container(container, symbols):
    places = [[0, 1, 2, 1], [], [2, 1], [1, 0, 1]]
    make = "".join if isinstance(symbols, str) else list
    seqs = [make(symbols[place] for place in row) for row in places]
    expected = [[oracles.lcs(x, y) for y in places] for x in places]
    assert lcs_matrix(container(seqs)).tolist() == expected
    assert lcs_matrix(seqs, container(seqs)).tolist() == expected


@pytest.mark.parametrize(
    "rows",
    [
        np.array([["a", "bb"], ["bb", "c"]]),
        np.array([["a", 1], [1, "c"]], object),
        np.array([[0.5, 1], [1, 2]]),
        np.array([[1, 2], [2, 3]], "M8[ns]"),
        np.array(["ab", "bc"]),
        pl.Series([["a", "b"], ["b", "c"]], dtype=pl.List(pl.Categorical)),
        pl.Series([[1, 2], [2, 3]], dtype=pl.Array(pl.UInt8, 2)),
    ],
)
def test_matrices_and_typed_columns(rows):
    assert lcs_matrix(rows).tolist() == [[2, 1], [1, 2]]


def test_paired_rows_of_any_lengths_on_threads():
    rng = np.random.default_rng(0)
    sizes = [*rng.integers(40, size=20_000), 300, 3000]
    seqs, others = ([rng.bytes(size) for size in rng.permutation(sizes)] for _ in range(2))
    seqs[5] = others[5] = rng.bytes(5000)
    assert lcs_lengths(seqs, others, n_jobs=2).tolist() == list(
        map(LCSseq.similarity, seqs, others, strict=True)
    )
    with pytest.raises(ValueError, match="equally many, not 2 and 1"):
        lcs_lengths(["a", "b"], ["a"])
