import math
import statistics
import sys
from collections import Counter

import numpy as np
import oracles
import pytest

from lcsrec import Interactions, ItemFeatures, ItemKNN, LCSSimilarity, baselines, evaluate
from lcsrec.evaluation import hold_out

ROWS = oracles.random_rows(np.random.default_rng(3), size=110)
DATA = Interactions(*zip(*ROWS, strict=True))
RATINGS = oracles.latest_ratings(ROWS)
GENRES = {item: {item % 3, item % 5 + 3} for item in DATA.item_ids.tolist()[1:]}
FEATURES = ItemFeatures(*zip(*((i, g) for i, held in GENRES.items() for g in held), strict=True))


def dot(a, b):
    return sum(a[key] * b[key] for key in a.keys() & b.keys())


def cosine(a, b):
    return dot(a, b) / math.sqrt(dot(a, a) * dot(b, b)) if dot(a, b) else 0


def pearson(a, b):
    common = a.keys() & b.keys()
    try:
        return statistics.correlation([a[i] for i in common], [b[i] for i in common])
    except statistics.StatisticsError:
        return 0


def jaccard(a, b):
    return len(a.keys() & b.keys()) / len(a.keys() | b.keys())


def jmsd(a, b):
    squares = [((a[i] - b[i]) / 4) ** 2 for i in a.keys() & b.keys()]
    return jaccard(a, b) * (1 - statistics.mean(squares or [0]))


def profile(items, tfidf=False):
    holders = Counter(genre for held in GENRES.values() for genre in held)
    counts = Counter(genre for item in items for genre in GENRES.get(item, ()))
    return {
        g: n * (math.log(len(DATA.item_ids) / holders[g]) if tfidf else 1)
        for g, n in counts.items()
    }


@pytest.mark.parametrize(
    ("similarity", "plain"),
    [
        (baselines.Cosine(), cosine),
        (
            baselines.Cosine(binary=True),
            lambda a, b: cosine(dict.fromkeys(a, 1), dict.fromkeys(b, 1)),
        ),
        (baselines.Pearson(), pearson),
        (baselines.SetJaccard(), jaccard),
        (baselines.VectorJaccard(), lambda a, b: dot(a, b) / (dot(a, a) + dot(b, b) - dot(a, b))),
        (baselines.JMSD(), jmsd),
        (baselines.ContentCosine(FEATURES), lambda a, b: cosine(profile(a), profile(b))),
        (
            baselines.ContentCosine(FEATURES, "tfidf"),
            lambda a, b: cosine(profile(a, True), profile(b, True)),
        ),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_similarities(similarity, plain):
    users = DATA.user_ids.tolist()
    matrix = similarity.matrix(DATA)
    assert matrix == pytest.approx(
        np.array([[plain(RATINGS[u], RATINGS[v]) for v in users] for u in users])
    )
    others = dict(zip(users[1:], matrix[0, 1:], strict=True))
    assert list(similarity.neighbors(DATA, 4)[users[0]]) == oracles.top(others, 4)
    new = {7: 2.0, 14: 5.0, 21: 1.0, 9999: 3.0}
    history = Interactions([0] * 4, list(new), list(new.values()))
    assert similarity.search(DATA).matrix(history)[0] == pytest.approx(
        [plain(new, RATINGS[v]) for v in users]
    )


def test_pearson_where_short_and_long_histories_take_turns():
    rng = np.random.default_rng(0)
    ratings = [
        {item: int(rng.integers(1, 6)) for item in rng.choice(40, size, replace=False).tolist()}
        for size in [1, 2, 30, 3, 5, 8] * 15
    ]
    rows = [(user, *pair) for user, own in enumerate(ratings) for pair in own.items()]
    data, similarity = Interactions(*zip(*rows, strict=True)), baselines.Pearson()
    matrix, neighbors = similarity.matrix(data), similarity.neighbors(data, 5)
    assert matrix == pytest.approx(np.array([[pearson(a, b) for b in ratings] for a in ratings]))
    for user, scores in enumerate(matrix):
        others = {other: score for other, score in enumerate(scores) if other != user}
        assert list(neighbors[user]) == oracles.top(others, 5)


def test_item_knn_on_lcs():
    sequences = oracles.sequences([(i, u, r, t) for u, i, r, t in ROWS], order="time")
    model = ItemKNN(LCSSimilarity(delta=1, order="time"), 3, q=2, fill=None).fit(DATA)
    for user, ratings in RATINGS.items():
        scores = Counter()
        for j, rating in ratings.items():
            x = sequences[j]
            similar = {
                i: oracles.score(oracles.history_lcs(x, y, 1), len(x), len(y))
                for i, y in sequences.items()
                if i != j
            }
            scores.update(
                {i: s**2 * rating for i, s in oracles.top(similar, 3) if i not in ratings}
            )
        assert dict(model.recommend(user, 99)) == pytest.approx(scores)
    with pytest.raises(ValueError, match="no item features"):
        ItemKNN(LCSSimilarity(FEATURES))


@pytest.mark.parametrize("data", [DATA, DATA.transposed()], ids=["wide", "tall"])
def test_ease_is_a_ridge_regression_on_the_other_items(data):
    from sklearn.linear_model import Ridge

    x = data.to_scipy().toarray()
    ridge = Ridge(2 * np.mean(x[x > 0] ** 2), fit_intercept=False)
    others = [np.delete(x, j, axis=1) for j in range(x.shape[1])]
    expected = [ridge.fit(rest, x[:, j]).predict(rest[:1])[0] for j, rest in enumerate(others)]
    model = baselines.EASE(2, fill=None, repeat=True).fit(data)
    positive = {i: s for i, s in zip(data.item_ids.tolist(), expected, strict=True) if s > 0}
    assert dict(model.recommend(data.user_ids[0], 99)) == pytest.approx(positive)


def test_pure_cb_and_popularity():
    unseen = [item for item in GENRES if item not in RATINGS[0]]
    expected = {item: cosine(profile(RATINGS[0]), profile([item])) for item in unseen}
    assert dict(baselines.PureCB(FEATURES, fill=None).fit(DATA).recommend(0, 99)) == pytest.approx(
        expected
    )
    fans = Counter(item for held in RATINGS.values() for item in held if item not in RATINGS[0])
    assert list(baselines.Popularity().fit(DATA).recommend(0, 4)) == oracles.top(fans, 4)
    dated = Interactions(
        [1, 2, 3, 4],
        ["old", "old", "new", "own"],
        times=[0, 0, 9 * 86400, 10 * 86400],
        time_unit="s",
    )
    recent = baselines.Popularity(days=2).fit(dated).recommend(4)
    assert (list(recent), recent.filled.tolist()) == ([("new", 1), ("old", 0)], [False, True])


@pytest.mark.parametrize(
    "model", [baselines.ALS(8), baselines.PLSA(8), baselines.LDA(8, iterations=5)], ids=str
)
def test_factor_models_learn_and_fold_in(synthetic, model):
    train, test = hold_out(synthetic.interactions)
    chance = evaluate(baselines.Random(), train, test)["ndcg"]
    assert evaluate(model, train, test)["ndcg"] > 2 * chance
    users = train.user_ids[np.diff(train.offsets) > 30][:20]
    shared = [
        len(set(model.recommend(u).ids) & set(model.recommend_for(train.history(u)).ids))
        for u in users
    ]
    assert np.mean(shared) > 6


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "implicit.cpu.als", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[baselines\]"'):
        baselines.ALS().fit(DATA)
