"""Models and similarities from outside the package."""

import json
import math
import subprocess
import sys
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
import pytest
from own_markov import Markov

import lcsrec
from lcsrec import (
    Blend,
    InputError,
    Interactions,
    LCSSimilarity,
    Neighbors,
    Recommender,
    SparseRows,
    UserKNN,
    UserRidge,
    WeightedSum,
)

DATA = lcsrec.synthetic_data(25, 40, 250, seed=3).interactions


def ratio(x, y):
    return SequenceMatcher(None, x, y).ratio()


def in_time_order(data):
    sequences = LCSSimilarity(order="time").sequences(data)
    return [sequences.decode(user) for user in sequences]


class Gestalt(lcsrec.Similarity):
    def comparer(self, data):
        known = in_time_order(data)
        return lambda histories: [[ratio(x, y) for y in known] for x in in_time_order(histories)]


class OnlyNeighbors:
    def neighbors(self, data, k, n_jobs):
        return Neighbors.from_matrix(Gestalt().matrix(data), data.user_ids, k)


class SubclassWithOnlyNeighbors(OnlyNeighbors, lcsrec.Similarity):
    pass


def test_one_method_makes_a_similarity_for_every_model():
    known = in_time_order(DATA)
    matrix = np.array([[ratio(x, y) for y in known] for x in known])
    assert np.array_equal(Gestalt().matrix(DATA, users=[3, 1, 3]), matrix[[2, 0, 2]])
    blend = Blend([(Gestalt(), 2, 1), (LCSSimilarity(), 1, 1)])
    assert blend.matrix(DATA) == pytest.approx(2 * matrix + LCSSimilarity().matrix(DATA))
    others = DATA.take(DATA.users > 1)
    as_known = UserKNN(Gestalt(), 5, fill=None).fit(DATA).recommend(1)
    assert len(as_known) == 10
    assert UserKNN(Gestalt(), 5, fill=None).fit(others).recommend_for(DATA.history(1)) == as_known
    scores = matrix @ np.linalg.solve(matrix + 2 * np.eye(len(matrix)), DATA.to_scipy().toarray())
    best = UserRidge(Gestalt(), 2, repeat=True).fit(DATA).recommend(1, 1)
    assert best.scores == pytest.approx([scores[0].max()])


def test_in_a_blend_an_order_function_sees_all_the_data():
    by_popularity = LCSSimilarity(order=lambda data: -data.popularity[data.item_codes])
    blended = Blend([(by_popularity, 1, 1)]).matrix(DATA, users=[3, 1, 3])
    assert np.array_equal(blended, LCSSimilarity().matrix(DATA)[[2, 0, 2]])


@pytest.mark.parametrize("kind", [OnlyNeighbors, SubclassWithOnlyNeighbors])
def test_part_of_the_contract_is_told_what_it_lacks(kind):
    model = UserKNN(kind(), 5).fit(DATA)
    assert model.recommend_all() == UserKNN(Gestalt(), 5).fit(DATA).recommend_all()
    for call, method in (
        (lambda: Blend([(kind(), 1, 1)]), "comparer"),
        (lambda: UserRidge(kind()), "matrix"),
        (lambda: model.recommend_for([1]), "search"),
        (lambda: UserKNN(object()), "neighbors"),
    ):
        with pytest.raises(TypeError, match=f"the method {method}, which .* lacks"):
            call()


@pytest.mark.parametrize("rows", [[[1.0]], np.full((25, 25), np.nan)])
def test_a_comparer_that_gives_something_else(rows):
    class Wrong(lcsrec.Similarity):
        def comparer(self, data):
            return lambda histories: rows

    with pytest.raises(InputError, match="must give finite similarities of shape"):
        Wrong().matrix(DATA, 1)


def test_a_model_sees_time_order_for_known_and_new_users():
    data = Interactions([1] * 5 + [2], list("babaca"), times=[2, 1, 4, 3, 5, 0])
    model = Markov(1, repeat=True).fit(data)  # the first user had a, b, a, b, c
    after_a = [("b", math.log(3 / 5)), ("a", math.log(1 / 5)), ("c", math.log(1 / 5))]
    assert list(model.recommend(2)) == list(model.recommend_for(["c", "a", "unknown"])) == after_a
    assert model.recommend_for(["a", "b"], times=[9, 8]) == model.recommend(2)


@dataclass(eq=False)
class Fixed(Recommender):
    scores: object = None

    def score_items(self, batch):
        return self.scores


@pytest.mark.parametrize("form", ["dense", "sparse", "sum"])
@pytest.mark.parametrize("seed", range(5))
def test_scores_of_any_sign_in_each_form(form, seed):
    rng, size = np.random.default_rng(seed), len(DATA.item_ids)
    scores = rng.choice([-2.5, -1, -1e-300, 1, 2], size)
    scored = rng.permutation(size)[:15]
    dense = np.full((1, size), np.nan)
    dense[0, scored] = scores[scored]
    rows = SparseRows.from_offsets([0, 15], scored, scores[scored])
    halves = WeightedSum(SparseRows.from_offsets([0, 2], [0, 0], [0.5, 0.5]), rows)
    model = Fixed({"dense": dense, "sparse": rows, "sum": halves}[form]).fit(DATA)
    denied = DATA.item_ids[scored[0]]
    free = [
        i for i, item in enumerate(DATA.item_ids) if item not in [*DATA.history(1).items, denied]
    ]
    best = sorted(set(free) & set(scored), key=lambda i: (-scores[i], i))
    fillers = sorted(set(free) - set(scored), key=lambda i: (-DATA.popularity[i], i))
    expected = [(i, scores[i]) for i in best] + [(i, -np.inf) for i in fillers]
    for n in 3, 20:
        ranking = model.recommend(1, n, deny=[denied])
        assert list(ranking) == [(DATA.item_ids[i], score) for i, score in expected[:n]]
        assert ranking.filled.tolist() == (ranking.scores == -np.inf).tolist()


@pytest.mark.parametrize(
    "scores",
    [
        np.ones(40),
        SparseRows.from_offsets([0, 1], [10**6], [1]),
        SparseRows.from_offsets([0, 9], [1], [1]),
        WeightedSum(SparseRows.singles([5], 1), SparseRows.singles([1], 1)),
    ],
)
def test_wrong_scores_never_reach_a_kernel(scores):
    with pytest.raises(InputError, match="scores must"):
        Fixed(scores).fit(DATA).recommend(1)


def test_a_subclass_of_ours_is_saved_too(tmp_path):
    class Mine(UserKNN):
        pass

    Mine(k=3).fit(DATA).save(tmp_path / "model")
    loaded = Recommender.load(tmp_path / "model")
    assert type(loaded) is Mine
    assert loaded.recommend_all() == UserKNN(k=3).fit(DATA).recommend_all()


def test_loading_imports_nothing_that_a_store_names(tmp_path):
    Markov().fit(DATA).save(tmp_path / "model")
    assert "own_markov" not in json.dumps(lcsrec.precompute.describe(tmp_path / "model"))
    code = "import lcsrec, sys; lcsrec.Recommender.load(sys.argv[1])"
    result = subprocess.run([sys.executable, "-c", code, tmp_path / "model"], capture_output=True)
    assert b"import your class Markov before loading" in result.stderr
