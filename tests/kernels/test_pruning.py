"""Whatever a kernel skips or shares, its lists equal those from the whole matrix."""

import numpy as np
import oracles
import pytest
from rapidfuzz import process
from rapidfuzz.distance import LCSseq

import lcsrec
from lcsrec import LCSSimilarity, lcs_matrix, lcs_neighbors
from lcsrec.lcs import postings


def plain_lists(seqs, rows, k, form, confidence=0):
    texts = ["".join(map(chr, seq)) for seq in seqs]
    lengths = process.cdist([texts[row] for row in rows], texts, scorer=LCSseq.similarity)
    return [
        oracles.top(
            {
                t: oracles.score(int(found[t]), len(seqs[row]), len(seqs[t]), form, confidence)
                for t in np.flatnonzero(found).tolist()
                if t != row
            },
            k,
        )
        for row, found in zip(rows, lengths, strict=True)
    ]


@pytest.mark.parametrize("form", oracles.NORMALIZATIONS)
@pytest.mark.parametrize("order", ["item", "time"])
def test_later_tiles_are_pruned_by_the_bars_of_earlier_ones(form, order, monkeypatch):
    monkeypatch.setattr(postings, "TILE", 2048)
    data = lcsrec.synthetic_data(8000, 8000, 80_000).interactions
    similarity = LCSSimilarity(order=order, normalization=form, kernel="count")
    found, rows = similarity.neighbors(data, 3), range(0, 8000, 40)
    expected = plain_lists(list(similarity.sequences(data).values()), rows, 3, form)
    assert [[(user - 1, score) for user, score in found[row + 1]] for row in rows] == expected


@pytest.mark.parametrize("form", oracles.NORMALIZATIONS)
@pytest.mark.parametrize("k", [1, 3, 150, 400])
def test_identical_sequences_and_long_runs_of_ties(form, k):
    rng = np.random.default_rng(k)
    seqs = [(9 * rng.random(size) ** 2).astype(int) for size in rng.integers(1, 5, 3000)]
    rows = [*range(20), *range(20, 3000, 150)]
    expected = plain_lists(seqs, rows, k, form)
    for kernel in "auto", "count", "patience":
        found = lcs_neighbors(seqs, k, normalization=form, kernel=kernel)
        assert [list(found[row]) for row in rows] == expected


def test_a_bound_above_the_length_of_its_target_does_not_pass_for_confidence():
    found = lcs_neighbors([[1, 2, 1], [1], [2, 1]], 2, confidence=2, kernel="count")
    assert found[0].ids.tolist() == [2]


def test_patience_hands_on_what_its_piles_cannot_hold():
    rng = np.random.default_rng(0)
    longest = rng.integers(20_000, size=33_000)
    seqs = [longest[:size] for size in (255, 256, 257, 32_766, 32_767, 33_000)]
    seqs += [longest[-40:], longest[32_700:32_767], longest[::-1][:900]]
    texts = ["".join(map(chr, seq)) for seq in seqs]
    expected = process.cdist(texts, list(texts), scorer=LCSseq.similarity)
    np.testing.assert_array_equal(lcs_matrix(seqs, kernel="patience"), expected)
    np.testing.assert_array_equal(lcs_matrix(seqs[:], seqs[:], kernel="patience"), expected)


@pytest.mark.parametrize("popular", [7, 8, 15, 119, 120, 121, 255, 256, 400])
def test_any_number_of_bit_columns_adds_up(popular):
    holds = (
        np.random.default_rng(popular).random((600, popular)) < np.linspace(0.3, 1, 600)[:, None]
    )
    counts = holds.astype(int) @ holds.T
    np.testing.assert_array_equal(lcs_matrix(list(map(np.flatnonzero, holds))), counts)
