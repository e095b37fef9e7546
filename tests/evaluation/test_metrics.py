import itertools
import math
from collections import Counter
from statistics import mean

import numpy as np
import oracles
import pytest
import pytrec_eval
import scipy.stats

import lcsrec
from lcsrec import (
    Interactions,
    ItemFeatures,
    LCSSimilarity,
    Neighbors,
    UserKNN,
    baselines,
    evaluate,
)
from lcsrec.evaluation import compare, hold_out, k_fold

CUTOFF = 4


def distance(a, b):
    return 1 - len(a & b) / math.sqrt(len(a) * len(b))


def alpha_dcg(items, genres):
    met, total = Counter(), 0
    for rank, item in enumerate(items):
        total += sum(0.5 ** met[g] for g in genres.get(item, ())) / math.log2(rank + 2)
        met.update(genres.get(item, ()))
    return total


def plain_metrics(listed, relevant, own, fans, users, genres):
    """One user's. `relevant` is in time order."""
    values = {}
    if relevant:
        ideal = []
        for _ in relevant[:CUTOFF]:
            ideal.append(
                max(
                    sorted(set(relevant) - set(ideal)), key=lambda i: alpha_dcg([*ideal, i], genres)
                )
            )
        hits = [item if item in relevant else None for item in listed]
        in_order = oracles.lcs(listed, relevant)
        values = {
            "alpha_ndcg": alpha_dcg(hits, genres) / (alpha_dcg(ideal, genres) or 1),
            "lcs_precision": in_order / CUTOFF,
            "lcs_recall": in_order / len(relevant),
            "coverage": bool(listed),
        }
    if listed:
        values["epc"] = mean(1 - fans[item] / users for item in listed)
    for name, pairs in (
        ("epd", itertools.product(listed, own)),
        ("eild", itertools.combinations(listed, 2)),
    ):
        if distances := [
            distance(genres[a], genres[b]) for a, b in pairs if a in genres and b in genres
        ]:
            values[name] = mean(distances)
    return values


@pytest.mark.parametrize("seed", range(10))
def test_ready_made_lists_against_plain_definitions_and_trec_eval(seed, tmp_path):
    rng = np.random.default_rng(seed)
    train_rows = oracles.random_rows(rng, users=10, items=13, size=60)
    test_rows = oracles.random_rows(rng, users=12, size=120, repeats=False)
    train, test = (Interactions(*zip(*rows, strict=True)) for rows in (train_rows, test_rows))
    genres = {7 * i: set(rng.integers(4, size=3).tolist()) for i in range(1, 12)}
    features = ItemFeatures(*zip(*((i, g) for i in genres for g in genres[i]), strict=True))
    lists = {
        u: rng.permutation(train.item_ids)[: rng.integers(7)].tolist() for u in range(3, 36, 3)
    }
    report = evaluate(lists, train, test, CUTOFF, 3, features)

    own = oracles.latest_ratings(train_rows)
    fans = Counter(item for held in own.values() for item in held)
    expected = []
    for user in test.user_ids.tolist():
        relevant = [
            i for u, i, r, _ in sorted(test_rows, key=lambda row: row[3]) if u == user and r >= 3
        ]
        listed = lists.get(user, [])[:CUTOFF]
        expected.append(
            plain_metrics(listed, relevant, own.get(user, ()), fans, len(train.user_ids), genres)
        )
    for name in {name for values in expected for name in values}:
        by_user = [values.get(name, np.nan) for values in expected]
        assert report.per_user(name) == pytest.approx(np.array(by_user, float), nan_ok=True), name
        assert report[name] == pytest.approx(np.nanmean(by_user))
    slots = Counter(item for user in test.user_ids for item in lists.get(user, [])[:CUTOFF])
    shares, n = sorted(slots[item] / slots.total() for item in fans), len(fans)
    assert report["aggregate_diversity"] == len(slots) / n
    assert report["gini"] == pytest.approx(
        1 - sum((2 * j - n - 1) * p for j, p in enumerate(shares, 1)) / (n - 1)
    )
    assert report.cold_users == len(set(test.user_ids) - set(train.user_ids))

    report.save_trec(tmp_path / "run", tmp_path / "qrels", name="LCS kNN 100%")
    with (tmp_path / "run").open() as run, (tmp_path / "qrels").open() as qrels:
        run, qrels = pytrec_eval.parse_run(run), pytrec_eval.parse_qrel(qrels)
    papers = evaluate(lists, train, test, CUTOFF, 3, features, averaging="papers")
    for ours, theirs in {
        "ndcg": "ndcg_cut_4",
        "precision": "P_4",
        "recall": "recall_4",
        "map": "map_cut_4",
    }.items():
        values = [
            user[theirs]
            for user in pytrec_eval.RelevanceEvaluator(qrels, {theirs}).evaluate(run).values()
        ]
        assert report[ours] == pytest.approx(mean(values))
        listed = [user for user in test.user_ids if lists.get(user)]
        counted = listed if ours == "precision" else [user for user in listed if str(user) in qrels]
        assert papers[ours] == pytest.approx(sum(values) / len(counted))
    assert run.keys() == qrels.keys()
    assert papers["epc"] == pytest.approx(mean(values.get("epc", 0) for values in expected))


def test_every_kind_of_model_gets_the_same_report(synthetic):
    train, test = hold_out(synthetic.interactions)
    train = train.take(train.users > 5)

    class Foreign:
        def __init__(self, shape):
            self.shape = shape

        def fit(self, data):
            self.model = UserKNN(fill=None).fit(data)

        def recommend(self, user, n):
            return self.shape(self.model.recommend(user, n))

    options = {"cutoff": [3, 10], "metrics": ["ndcg", "epc"]}
    expected = evaluate(UserKNN(fill=None), train, test, **options)
    assert list(expected) == [f"{m}@{n}" for n in (3, 10) for m in ("ndcg", "epc", "coverage")]
    assert expected.relevant == np.percentile(train.ratings, 75)
    shapes = [lambda r: r, list, lambda r: r.ids, lambda r: (r.ids, r.scores)]
    for model in *map(Foreign, shapes), UserKNN(fill=None).fit(train).recommend_all(20):
        assert dict(evaluate(model, train, test, **options)) == dict(expected)
    filled = evaluate(UserKNN(), train, test, **options)
    assert filled["coverage@3"] == expected["coverage@3"] < 1
    assert not np.isnan(filled.per_user("epc@3")).any()
    with pytest.raises(KeyError, match="it has ndcg@3"):
        expected["ndcg"]


def test_rating_errors(synthetic):
    train, test = hold_out(synthetic.interactions)
    report = evaluate(model := UserKNN(k=20), train, test)
    pairs = zip(test.users, test.items, test.ratings, strict=True)
    errors = np.array(
        [
            model.predict(u, i) - r
            for u, i, r in pairs
            if u in train.user_ids and i in train.item_ids
        ]
    )
    assert report["rmse"] == pytest.approx(np.sqrt(np.nanmean(errors**2)))
    assert report["mae"] == pytest.approx(np.nanmean(np.abs(errors)))
    assert report["predicted"] == np.isfinite(errors).sum() / len(test)


def test_intervals_and_tests_equal_scipy(synthetic):
    split = hold_out(synthetic.interactions)
    first, second = (evaluate(model, *split) for model in (UserKNN(), baselines.Popularity()))
    a, b = (
        values[~np.isnan(values)] for values in (first.per_user("ndcg"), second.per_user("ndcg"))
    )
    assert first.interval("ndcg", 0.9) == pytest.approx(
        scipy.stats.ttest_1samp(a, 0).confidence_interval(0.9)
    )
    found = compare(first, second)
    assert (found.low, found.high) == pytest.approx(
        scipy.stats.ttest_rel(a, b).confidence_interval()
    )
    assert found.p_value == pytest.approx(scipy.stats.wilcoxon((a - b).round(12)).pvalue)
    assert compare(first, first).p_value == 1
    with pytest.raises(ValueError, match="differ in their splits"):
        compare(first, evaluate(UserKNN(), *hold_out(synthetic.interactions, seed=1)))
    twice = lcsrec.cross_validate(UserKNN(), [split, split])
    assert twice.interval("ndcg") == pytest.approx(first.interval("ndcg"))


def test_neighbours_from_other_data_are_refused(synthetic, tmp_path):
    train, test = hold_out(synthetic.interactions)
    for name, data in ("all", synthetic.interactions), ("train", train), ("table.csv", train):
        LCSSimilarity().neighbors(data).save(tmp_path / name)
    for leaky in (
        LCSSimilarity().neighbors(synthetic.interactions),
        Neighbors.load(tmp_path / "all"),
    ):
        with pytest.raises(ValueError, match="other data than the training set"):
            evaluate(UserKNN(leaky), train, test)
    with pytest.raises(ValueError, match="do not record"):
        evaluate(UserKNN(Neighbors.load(tmp_path / "table.csv")), train, test)
    assert (
        evaluate(UserKNN(Neighbors.load(tmp_path / "train")), train, test)["ndcg"]
        == evaluate(UserKNN(), train, test)["ndcg"]
    )


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (UserKNN(), {"metrics": ["epd"]}, "epd needs features"),
        (UserKNN(), {"metrics": ["auc"]}, "a metric must be one of"),
        (UserKNN(), {"relevant": 9}, "no test rating reaches"),
        (UserKNN(), {"cutoff": 0}, "cutoff must be at least 1"),
        (baselines.Random(), {"metrics": ["rmse"]}, "needs a model with predict"),
        ({1: [2, 2]}, {}, "holds an item twice"),
        ({"x": [2]}, {}, "none of the lists"),
    ],
)
def test_bad_evaluations(model, options, message):
    train, test = Interactions([1, 2], [1, 2], [4, 5]), Interactions([1, 2], [2, 1], [5, 5])
    with pytest.raises(ValueError, match=message):
        evaluate(model, train, test, **options)


def test_the_published_lastfm_figures(real_data):
    plays = lcsrec.datasets.load_lastfm(real_data / "hetrec-lastfm").interactions
    splits = k_fold(plays.counts_to_ratings(fixed=True))
    for model, published in (
        (baselines.Popularity(), 0.082),
        (UserKNN(baselines.Cosine(), 30, fill=None), 0.222),
        (UserKNN(LCSSimilarity(), 40, fill=None), 0.224),
        (UserKNN(LCSSimilarity(delta=0, normalization="sim1"), 40, fill=None), 0.199),
    ):
        assert lcsrec.cross_validate(model, splits, 5, 5, metrics=["ndcg"])[
            "ndcg"
        ] == pytest.approx(published, abs=0.01)
