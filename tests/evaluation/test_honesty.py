"""Evaluation shows no test data to a model, and says what it measured."""

import re

import numpy as np
import pandas as pd
import pytest

import lcsrec
from lcsrec import InputError, Interactions, UserKNN, baselines, cross_validate, evaluate
from lcsrec.evaluation import Split, hold_out, k_fold, last_n, sweep, time_cut

RNG = np.random.default_rng(0)
USERS, ITEMS = np.divmod(RNG.choice(40 * 60, 900, replace=False), 60)
COUNTS = RNG.integers(1, 500, 900)


@pytest.mark.parametrize("roles", [(), ("ratings",), ("times",), ("ratings", "times")])
def test_a_test_set_inside_the_training_set(synthetic, roles):
    whole = synthetic.interactions
    data = Interactions(whole.users, whole.items, **{role: getattr(whole, role) for role in roles})
    train, test = hold_out(data)
    partly = data.take(
        (data.users % 2 == 0)
        | ~np.isin(data.users * 1000 + data.items, test.users * 1000 + test.items)
    )
    assert len(train) < len(partly) < len(data)
    for leaky in data, partly:
        for call in (
            evaluate,
            lambda model, *split: sweep(Split(*split)),
            lambda model, *split: lcsrec.tune(Split(*split)),
        ):
            with pytest.raises(InputError, match="of the test rows are in the training data"):
                call(UserKNN(), leaky, test)


def test_real_repeats_are_no_leak():
    users, items = RNG.integers(20, size=600), RNG.integers(8, size=600)
    for times in np.arange(600), np.arange(600) // 200:  # the second repeats whole rows
        split = last_n(Interactions(users, items, times=times))
        allowed, forbidden = (evaluate(UserKNN(repeat=r), *split) for r in (True, False))
        assert allowed["recall"] > forbidden["recall"]
        seen = [
            item in split.train.history(user).items
            for user, item in zip(split.test.users, split.test.items, strict=True)
        ]
        assert (allowed.forbidden_share, forbidden.forbidden_share) == (0, np.mean(seen))
        assert f"{np.mean(seen):.1%} already seen" in forbidden.protocol


def test_the_report_says_who_was_averaged(lcsrec_command, synthetic):
    train, test = last_n(synthetic.interactions, 1)
    averaged = int((test.ratings >= np.percentile(train.ratings, 75)).sum())
    assert averaged < len(test.user_ids)
    printed = lcsrec_command("evaluate ratings.csv --split last --last 1 --model lcs").stdout
    assert re.search(f"{len(test.user_ids)} test users.*the mean of the {averaged} with", printed)


@pytest.mark.parametrize("split", [hold_out, lambda data: k_fold(data)[0], time_cut, last_n])
def test_training_ratings_come_from_training_counts(split):
    items = ITEMS % 30  # with repeats, which a cut in time can divide
    plays = Interactions(USERS, items, times=range(900), counts=COUNTS)
    (train, test), (counted, tested) = split(plays.counts_to_ratings()), split(plays)
    assert train.ratings.tolist() == counted.counts_to_ratings().ratings.tolist()
    assert (
        split(plays.counts_to_ratings(fixed=True)).train.ratings.tolist() != train.ratings.tolist()
    )

    def totals(data, user):
        history = data.history(user)
        return {item: history.counts[history.items == item].sum() for item in history.items}

    for user, item, rating in zip(test.users, test.items, test.ratings, strict=True):
        own = [(count, other) for other, count in totals(counted, user).items()]
        below = sum(entry <= (totals(tested, user)[item], item) for entry in own)
        assert rating == 5 * below // (len(own) + 1) + 1


def test_the_command_rates_counts_after_the_split(lcsrec_command):
    pd.DataFrame({"user": USERS, "item": ITEMS, "plays": COUNTS}).to_csv("p.csv", index=False)
    plays = Interactions(USERS, ITEMS, counts=COUNTS)
    expected = [
        f"{cross_validate(UserKNN(), plays.counts_to_ratings(fixed=fixed))['ndcg']:.4f}"
        for fixed in (False, True)
    ]
    assert expected[0] != expected[1]
    for option, ndcg in zip(["--counts-to-ratings", "--fixed-ratings"], expected, strict=True):
        assert re.search(
            f"ndcg +{ndcg}", lcsrec_command(f"evaluate p.csv --model lcs {option}").stdout
        )


def test_a_fitted_model_is_left_alone(synthetic):
    data = synthetic.interactions
    model = baselines.Popularity().fit(data)
    cross_validate(model, data)
    evaluate(model, *hold_out(data))
    assert model.data is data

    class Foreign:
        rows = None

        def fit(self, data):
            self.rows = len(data)

        def recommend(self, user, n):
            return [self.rows % 7]

    cross_validate(foreign := Foreign(), data)
    assert foreign.rows is None
