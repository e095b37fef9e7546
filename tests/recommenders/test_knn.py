import math
import pickle
from collections import Counter, defaultdict

import numpy as np
import oracles
import pytest

from lcsrec import Interactions, LCSSimilarity, Neighbors, Ranking, UserKNN

SIMILARITY = LCSSimilarity(delta=1, order="time")


def plain_scores(ratings, user, neighbors, q=1):
    scores = defaultdict(float)
    for other, similarity in neighbors:
        for item, rating in ratings[other].items():
            scores[item] += similarity**q * rating
    return {item: score for item, score in scores.items() if item not in ratings[user]}


@pytest.mark.parametrize("seed", range(20))
def test_lists_and_predictions_follow_the_definition(seed):
    rng = np.random.default_rng(seed)
    scale = (-2, 0, 1, 2) if seed % 3 == 0 else (1, 2, 2.5, 5)
    rows = oracles.random_rows(rng, items=25, ratings=scale)
    rows += [(1000, 1000 + i, 1.0, 0) for i in range(2000 * (seed % 2))]  # a wide catalogue
    ratings = oracles.latest_ratings(rows)
    fans = Counter(item for held in ratings.values() for item in held)
    allow = set(fans) - {0, 7} if seed % 4 else None
    model = UserKNN(SIMILARITY, k=3).fit(Interactions(*zip(*rows, strict=True)))
    everyone = model.recommend_all(8, allow=allow, deny=[14, -1])
    for user, seen in ratings.items():
        neighbors = list(model.neighbors[user])
        eligible = (allow or set(fans)) - {14} - set(seen)
        scores = {i: s for i, s in plain_scores(ratings, user, neighbors).items() if i in eligible}
        scored = oracles.top(scores, 8)
        filled = oracles.top({i: fans[i] for i in eligible - dict(scored).keys()}, 8 - len(scored))
        ranking = model.recommend(user, 8, allow=allow, deny=[14, -1])
        assert list(ranking) == scored + [(item, 0) for item, _ in filled]
        assert ranking.filled.tolist() == [False] * len(scored) + [True] * len(filled)
        assert everyone[user] == ranking
        assert everyone[user].filled.tolist() == ranking.filled.tolist()

        item = rows[0][1]
        raters = [(s, ratings[v][item]) for v, s in neighbors if item in ratings[v]]
        expected = (
            sum(s * r for s, r in raters) / sum(s for s, _ in raters)
            if len(raters) > 1
            else math.nan
        )
        assert model.predict(user, item) == pytest.approx(expected, nan_ok=True)


def test_q_and_no_fill():
    rows = oracles.random_rows(np.random.default_rng(0), items=40)
    model = UserKNN(SIMILARITY, k=4, q=2.5, fill=None).fit(Interactions(*zip(*rows, strict=True)))
    expected = plain_scores(oracles.latest_ratings(rows), 0, model.neighbors[0], 2.5)
    assert expected
    assert dict(model.recommend(0, 1000)) == pytest.approx(expected)


def test_counts_weigh_their_logarithm():
    data = Interactions([1, 2, 2, 2], ["a", "a", "b", "b"], counts=[9, 9, 3, 4])
    model = UserKNN(LCSSimilarity(normalization="sim1")).fit(data)
    assert dict(model.recommend(1)) == pytest.approx({"b": math.log(8)})
    with pytest.raises(ValueError, match="predict needs ratings"):
        model.predict(1, "b")


@pytest.mark.parametrize("symbols", ["item", "directors"])
def test_a_new_history_gets_what_it_would_in_the_training_data(synthetic, symbols):
    known = synthetic.interactions
    items, ratings = [*known.item_ids[:30][::-1], 99_999], np.linspace(0.7, 5.3, 31)
    similarity = LCSSimilarity(getattr(synthetic, symbols, "item"), delta=1, order="time")
    columns = zip(
        (known.users, known.items, known.ratings, known.times),
        ([0] * 31, items, ratings, range(31)),
        strict=True,
    )
    together = Interactions(*map(np.concatenate, columns))
    expected = UserKNN(similarity, 10, fill=None).fit(together).recommend(0)
    assert len(expected) == 10
    assert UserKNN(similarity, 10).fit(known).recommend_for(items, ratings=ratings) == expected


def test_an_empty_or_unknown_history_gets_popular_items(synthetic):
    model = UserKNN().fit(synthetic.interactions)
    for items in [], [-4]:
        assert model.recommend_for(items, 3).filled.tolist() == [True] * 3
    with pytest.raises(KeyError, match="so pass 5"):
        model.recommend_for(["5"])


def test_precomputed_neighbours(synthetic, tmp_path):
    data = synthetic.interactions
    expected = UserKNN(SIMILARITY, 7).fit(data).recommend_all()
    SIMILARITY.neighbors(data, 20).save(tmp_path / "n.csv")
    loaded = Neighbors.load(tmp_path / "n.csv")
    assert UserKNN(loaded, 7).fit(data).recommend_all() == expected
    with pytest.raises(ValueError, match="not in the data"):
        UserKNN(loaded).fit(data.take(data.users > 5))
    partial = UserKNN(SIMILARITY.neighbors(data, 7, users=[3])).fit(data)
    assert partial.recommend(3) == expected[3]
    with pytest.raises(KeyError, match="computed for other users"):
        partial.recommend(4)


def test_pickles(synthetic):
    model = UserKNN(SIMILARITY).fit(synthetic.interactions)
    new = model.recommend_for([1, 2], ratings=[4, 5])
    copy = pickle.loads(pickle.dumps(model))
    assert copy.recommend_all() == model.recommend_all()
    assert copy.recommend_for([1, 2], ratings=[4, 5]) == new


def test_bad_calls(synthetic):
    with pytest.raises(ValueError, match="not fitted"):
        UserKNN().recommend(1)
    with pytest.raises(ValueError, match="fill must be one of"):
        UserKNN(fill="random")
    with pytest.raises(ValueError, match="k must be at least 0"):
        UserKNN(k=-1)
    with pytest.raises(TypeError, match="expected Interactions"):
        UserKNN().fit("ratings.csv")
    model = UserKNN().fit(synthetic.interactions)
    with pytest.raises(KeyError, match="unknown user 0"):
        model.recommend(0)
    with pytest.raises(KeyError, match="so pass 3"):
        model.recommend(1, deny=["3"])
    with pytest.raises(ValueError, match="2 users but 3 items"):
        model.predict([1, 2], [1, 2, 3])


def test_repeated_rows_weigh_more():
    data = Interactions([1] + [2] * 52, ["a", "a", "once", *["often"] * 50])
    model = UserKNN(LCSSimilarity(normalization="sim1")).fit(data)
    assert list(model.recommend(1)) == [("often", pytest.approx(1 + math.log(50))), ("once", 1)]


def test_rankings_that_differ_in_what_is_filled_are_not_equal():
    ids, scores = np.array([1]), np.zeros(1)
    assert Ranking(ids, scores, np.array([True])) != Ranking(ids, scores, np.array([False]))
