from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lcsrec
from lcsrec import Interactions, NextItem


@pytest.fixture
def walks(lcsrec_command):
    """walks.csv, in which item i is followed by item i + 7."""
    starts = np.random.default_rng(0).integers(60, size=150)
    rows = [
        (user, f"i{(start + 7 * step) % 60}", step)
        for user, start in enumerate(starts)
        for step in range(6)
    ]
    pd.DataFrame(rows, columns=["user", "item", "time"]).to_csv("walks.csv", index=False)
    return lcsrec.read_interactions("walks.csv")


def listed(result):
    return [line.split(",")[:2] for line in result.stdout.splitlines()[1:]]


def test_fit_serve_sessions_and_explain(lcsrec_command, walks):
    lcsrec_command("fit walks.csv --model next -o model")
    expected = NextItem().fit(walks).recommend(3, 4).ids.tolist()
    assert listed(lcsrec_command("recommend model --user 3 -n 4")) == [["3", i] for i in expected]
    Path("live.csv").write_text("user,item,time\na,i8,2\na,i1,1\nb,i30,1\n")
    assert listed(lcsrec_command("recommend model --for live.csv -n 1")) == [
        ["a", "i15"],
        ["b", "i37"],
    ]
    assert "--for brings" in lcsrec_command("recommend model --for live.csv --user 3", 2).stderr
    explained = lcsrec_command("explain model --user 3 --plot a.png").stdout
    assert explained.startswith(f"item {expected[0]} scores")
    assert Path("a.png").stat().st_size


def test_features_and_repeats_reach_the_model(lcsrec_command):
    lcsrec_command("fit ratings.csv --model next --features genres.csv --no-repeat -o model")
    model = NextItem.load("model")
    assert (model.repeat, len(model.features.item_ids)) == (False, 400)
    refused = lcsrec_command("fit ratings.csv --model next --delta 1 -o model", 2)
    assert "--delta does not apply to next" in refused.stderr


def test_evaluation_of_what_comes_next_starts_with_this_model(lcsrec_command, walks):
    table = lcsrec_command("evaluate walks.csv --split leave-one-out --metric mrr").stdout
    header, mrr = (line.split() for line in table.splitlines()[3:5])
    assert header == ["next", "vstan", "popularity"]
    assert float(mrr[1]) > 0.95 > 0.2 > float(mrr[3])


def test_tuning_picks_it_where_order_decides(lcsrec_command, walks):
    lcsrec_command("tune walks.csv --split basket -o settings.json")
    assert isinstance(lcsrec.load_settings("settings.json"), NextItem)


def test_tuning_a_log_of_repeats_tests_on_them_by_default():
    rng = np.random.default_rng(0)
    users, favourites = np.repeat(range(80), 12), rng.integers(200, size=(80, 3))
    data = Interactions(users, favourites[users, rng.integers(3, size=960)], times=range(960))
    tuning = lcsrec.tune(data)
    assert tuning.knn.repeat
    assert tuning.test["winner"]["recall"] > 0.8
