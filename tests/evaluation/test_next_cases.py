from collections import defaultdict
from statistics import mean

import numpy as np
import oracles
import pytest
import scipy.stats

from lcsrec import InputError, Interactions, baselines, cross_validate, evaluate, tune
from lcsrec.evaluation import evaluate_next, every_prefix, last_basket, leave_one_out

ROWS = oracles.random_rows(np.random.default_rng(0), users=40, items=20, size=200)
DATA = Interactions(*zip(*ROWS, strict=True))
HISTORIES = defaultdict(list)
for row in sorted(ROWS, key=lambda row: (row[0], row[3])):
    HISTORIES[row[0]].append(row)


def measured(model, cases, n):
    """Hit, reciprocal rank and gain for each (history, next item)."""
    for history, answer in cases:
        listed = model.recommend_for([row[1] for row in history], n).ids.tolist()
        rank = listed.index(answer[1]) + 1 if answer[1] in listed else np.inf
        yield float(rank <= n), 1 / rank, 1 / np.log2(rank + 1)


def check(report, model, cases):
    for name, values in zip(
        ("hit_rate", "mrr", "ndcg"), zip(*measured(model, cases, 4), strict=True), strict=True
    ):
        assert report[name] == pytest.approx(mean(values))
        assert report[name] > 0


@pytest.mark.parametrize("validation", [False, True])
def test_leave_one_out(validation):
    cases = leave_one_out(DATA, validation=validation)
    kept = [row for rows in HISTORIES.values() for row in (rows[:-2] if len(rows) > 2 else rows)]
    train = Interactions(*zip(*kept, strict=True))
    assert cases.train.fingerprint == train.fingerprint
    place = -2 if validation else -1
    plain = [(rows[:place], rows[place]) for rows in HISTORIES.values() if len(rows) > 2]
    model = baselines.SequentialRules()
    report = evaluate_next(model, cases, 4)
    check(report, model.fit(train), plain)
    seen = [
        answer[1] in [row[1] for row in rows] and answer[1] in train.item_ids
        for rows, answer in plain
    ]
    assert report.forbidden_share == pytest.approx(mean(seen))


def test_every_prefix_of_unseen_sessions():
    train, sessions = DATA.take(DATA.users < 80), DATA.take(DATA.users >= 80)
    plain = [
        (rows[:place], rows[place])
        for user, rows in HISTORIES.items()
        for place in range(1, len(rows))
        if user >= 80
    ]
    model = baselines.VSTAN(repeat=True)
    report = evaluate_next(model, every_prefix(train, sessions), 4)
    check(report, model.fit(train), plain)
    assert f"the mean of {len(plain)} cases from {len(report.user_ids)} users" in report.protocol
    assert report.forbidden_share == 0
    with pytest.raises(InputError, match="in the training data too"):
        every_prefix(DATA, sessions)


def test_the_cases_of_one_session_count_as_one_unit():
    """With equally many cases each, the interval is that of the sessions' means."""
    items = np.random.default_rng(0).integers(6, size=200)
    cases = every_prefix(Interactions(np.arange(200) // 5, items, times=range(200)), share=0.5)
    assert cases.train.times.max() < cases.histories.times.min()
    report = evaluate_next(baselines.Popularity(repeat=True), cases, 2)
    means = report.per_user("mrr")
    assert len(means) == 20
    assert report.interval("mrr") == pytest.approx(
        scipy.stats.ttest_1samp(means, 0).confidence_interval()
    )


def test_the_last_basket_is_whole():
    train, test = last_basket(DATA)
    expected = [
        row for rows in HISTORIES.values() for row in rows if rows[0][3] < row[3] == rows[-1][3]
    ]
    assert sorted(zip(test.users, test.items, test.ratings, test.times, strict=True)) == sorted(
        expected
    )
    assert len(train) + len(test) == len(DATA) > len(test) > len(test.user_ids)


def shop():
    """Customers who keep buying the same four things."""
    rng = np.random.default_rng(0)
    rows = [
        (user, item, day)
        for user in range(60)
        for usual in [rng.choice(40, 4, replace=False)]
        for day in range(6)
        for item in rng.choice(usual, 2, replace=False)
    ]
    users, items, days = zip(*rows, strict=True)
    return Interactions(users, items, times=days)


def test_tuning_finds_that_items_repeat():
    tuning = tune(shop(), split="basket", learned=False)
    assert tuning.knn.repeat
    assert tuning.test["winner"]["ndcg"] > 2 * tuning.test["popularity"]["ndcg"]
    assert evaluate(baselines.PersonalFrequency(), *last_basket(shop()))["recall"] > 0.9


def test_on_the_command_line(lcsrec_command, synthetic):
    for option, cases in (
        ("leave-one-out --validation", leave_one_out(synthetic.interactions, validation=True)),
        ("prefixes --share 0.1", every_prefix(synthetic.interactions, share=0.1)),
        ("basket", last_basket(synthetic.interactions)),
    ):
        report = cross_validate(baselines.SequentialRules(), cases, 20)
        line = f"evaluate ratings.csv --split {option} --model rules --metric mrr --cutoff 20"
        assert f"{report['mrr']:.4f}" in lcsrec_command(line).stdout
