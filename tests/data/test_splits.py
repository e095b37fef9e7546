from collections import Counter

import numpy as np
import oracles
import pytest

from lcsrec import Interactions, LCSSimilarity
from lcsrec.evaluation import hold_out, k_fold, last_n, time_cut

ROWS = oracles.random_rows(np.random.default_rng(0), users=20, size=400)
DATA = Interactions(*zip(*ROWS, strict=True))


def rows_of(data):
    return list(zip(data.users, data.items, data.ratings, data.times, strict=True))


def pairs_of(data):
    return {row[:2] for row in rows_of(data)}


@pytest.mark.parametrize(
    "split", [*k_fold(DATA, 3), hold_out(DATA), time_cut(DATA), last_n(DATA, 2)]
)
def test_a_split_loses_nothing_and_leaks_nothing(split):
    assert Counter(rows_of(split.train) + rows_of(split.test)) == Counter(ROWS)
    afresh = Interactions(*zip(*rows_of(split.train), strict=True))
    assert afresh.fingerprint == split.train.fingerprint
    similarity = LCSSimilarity(delta=1, order="popularity", preference="mean")
    assert np.array_equal(similarity.matrix(afresh), similarity.matrix(split.train))


def test_random_splits_keep_a_pair_together_and_follow_their_seed():
    folds = k_fold(DATA, 4)
    assert Counter(pair for _, test in folds for pair in pairs_of(test)) == Counter(pairs_of(DATA))
    for train, test in [*folds, hold_out(DATA, 0.3)]:
        assert not pairs_of(train) & pairs_of(test)
    assert len(pairs_of(hold_out(DATA, 0.3).test)) == round(0.3 * len(pairs_of(DATA)))
    backward = Interactions(*zip(*ROWS[::-1], strict=True))
    assert rows_of(hold_out(backward, seed=1).test) == rows_of(hold_out(DATA, seed=1).test)
    assert rows_of(hold_out(DATA, seed=2).test) != rows_of(hold_out(DATA, seed=1).test)
    assert set(hold_out(DATA, 0.1, among=DATA.items < 30).test.items) <= {0, 7, 14, 21, 28}


def test_a_time_cut_keeps_equal_times_together():
    train, test = time_cut(DATA, 0.25)
    assert train.times.max() < test.times.min()
    assert 0.25 <= len(test) / len(DATA) < 0.35
    dated = Interactions([1, 1], [1, 2], times=[86399, 86400], time_unit="s")
    assert time_cut(dated, at="1970-01-02").test.items.tolist() == [2]


def test_last_n_breaks_ties_by_chance_and_spares_short_histories():
    users = np.repeat(np.arange(300), 4)
    tied = Interactions([*users, 999], [*[1, 2, 3, 4] * 300, 1], times=[*[5, 9, 5, 5] * 300, 9])
    train, test = last_n(tied, 2, ties="random")
    counts = Counter(test.items.tolist())
    assert counts.pop(2) == 300
    assert min(counts[item] for item in (1, 3, 4)) > 70
    assert 999 in train.user_ids
    assert 999 not in test.user_ids


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: k_fold(DATA, 1), "folds must be at least 2"),
        (lambda: hold_out(DATA, 1), "between 0 and 1"),
        (lambda: hold_out(DATA, 0.9, among=DATA.items == 0), "among marks"),
        (lambda: last_n(Interactions([1], [1])), "needs times"),
        (lambda: time_cut(Interactions([1, 2], [1, 1], times=[3, 3])), "training set empty"),
        (lambda: last_n(DATA, 999), "test set empty"),
    ],
)
def test_bad_splits(call, message):
    with pytest.raises(ValueError, match=message):
        call()
