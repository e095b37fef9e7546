"""What every model promises."""

import pickle

import numpy as np
import pandas as pd
import pytest
from own_markov import Markov
from sklearn.base import clone

import lcsrec
from lcsrec import Blend, Interactions, ItemKNN, LCSSimilarity, UserKNN, UserRidge, baselines
from lcsrec._core import parallel
from lcsrec.ranking import files

NUMBERED, GENRES, _ = lcsrec.synthetic_data(60, 80, 900, seed=2)
DATA = Interactions(
    [f"u{user}" for user in NUMBERED.users], NUMBERED.items, NUMBERED.ratings, NUMBERED.times
)
MODELS = [
    UserKNN(),
    UserKNN(LCSSimilarity(GENRES, 1, "time"), 5, q=2),
    UserKNN(k=5, decay=0.01, forward=3, backward=2, skip_covered=True),
    UserKNN(baselines.Pearson()),
    ItemKNN(k=10),
    ItemKNN(baselines.Cosine()),
    UserRidge(),
    UserRidge(Blend([(LCSSimilarity(GENRES), 1, 2), (baselines.Cosine(), 1, 1)]), 2, acclaim=0.2),
    UserRidge(landmarks=20),
    lcsrec.NextItem(),
    lcsrec.NextItem(GENRES),
    baselines.Random(),
    baselines.Popularity(),
    baselines.Popularity(days=400),
    baselines.PureCB(GENRES),
    baselines.CBCF(GENRES, weighting="tfidf"),
    baselines.EASE(5),
    baselines.ALS(4),
    baselines.PLSA(4),
    baselines.LDA(4, iterations=2),
    baselines.PersonalFrequency(repeat=False),
    baselines.SequentialRules(),
    baselines.VSTAN(),
    Markov(),
]


@pytest.fixture(scope="module", params=MODELS, ids=lambda model: str(model)[:40])
def model(request):
    return clone(request.param).fit(DATA)


def same(first, second):
    """Matrix products round differently for one user and for many."""
    return (
        first.scores == pytest.approx(second.scores) and first.ids.tolist() == second.ids.tolist()
    )


def test_lists_are_full_ordered_and_unseen(model):
    everyone = model.recommend_all(8)
    assert list(everyone) == DATA.user_ids.tolist()
    for user, ranking in everyone.items():
        assert same(ranking, model.recommend(user, 8))
        assert len(set(ranking.ids) & set(DATA.item_ids) - set(DATA.history(user).items)) == 8
        assert ranking.scores.tolist() == sorted(ranking.scores, reverse=True)
        assert ranking.filled.tolist() == (ranking.scores == model.score_floor).tolist()
    assert len(model.recommend("u1", 10**9)) == len(DATA.item_ids) - len(DATA.history("u1"))
    assert len(model.recommend("u1", 0)) == 0


def test_filters_apply_before_the_cut(model):
    best = model.recommend("u1", 99).ids.tolist()
    assert model.recommend("u1", 3, deny=best[:2]).ids.tolist() == best[2:5]
    assert model.recommend("u1", 3, allow=best[4::2]).ids.tolist() == best[4:10:2]
    since = Interactions(["u1", "u1", "stranger"], [best[0], 9999, best[1]])
    lists = model.recommend_all(3, users=["u1", "u2"], seen=since)
    assert lists["u1"].ids.tolist() == best[1:4]
    assert same(lists["u2"], model.recommend("u2", 3))


def test_fill_and_repeat(model):
    filled = model.recommend("u1", 99)
    bare = clone(model).set_params(fill=None).fit(DATA).recommend("u1", 99)
    assert bare.ids.tolist() == filled.ids[~filled.filled].tolist()
    again = clone(model).set_params(repeat=True).fit(DATA).recommend("u1", 99)
    assert sorted(again.ids) == DATA.item_ids.tolist()


def test_new_unknown_and_unfitted(model):
    items = DATA.item_ids[:6]
    ranking = model.recommend_for([*items, 9999], 5, ratings=[4] * 7)
    assert len(set(ranking.ids) - set(items)) == 5
    assert len(model.recommend_for([], 5)) == 5
    with pytest.raises(KeyError, match="unknown user 'nobody'"):
        model.recommend("nobody")
    with pytest.raises(ValueError, match="not fitted"):
        clone(model).recommend("u1")


def test_many_new_histories_in_one_call(model):
    histories = Interactions(
        DATA.users, np.where(DATA.items == 7, 9999, DATA.items), DATA.ratings, DATA.times
    )
    histories = histories.take(np.isin(histories.users, DATA.user_ids[:12]))
    lists = model.recommend_for_each(histories, 6, deny=[3])
    assert list(lists) == histories.user_ids.tolist()
    for user, ranking in lists.items():
        assert same(ranking, model.recommend_for(histories.history(user), 6, deny=[3]))


def test_the_order_of_rows_with_distinct_times_changes_nothing(model):
    order = np.random.default_rng(0).permutation(len(DATA))
    shuffled = Interactions(
        *(column[order] for column in (DATA.users, DATA.items, DATA.ratings, DATA.times))
    )
    assert clone(model).fit(shuffled).recommend_all() == model.recommend_all()


def test_threads_change_nothing(model, monkeypatch):
    expected = clone(model).set_params(n_jobs=1).fit(DATA).recommend_all()
    counts, on_threads = [], parallel._on_threads
    monkeypatch.setattr(parallel, "THREAD_COST", 100)
    monkeypatch.setattr(
        parallel,
        "_on_threads",
        lambda *given, **more: counts.append(given[1]) or on_threads(*given, **more),
    )
    found = clone(model).set_params(n_jobs=3).fit(DATA).recommend_all()
    assert counts[-1] == 3
    assert all(same(found[user], expected[user]) for user in expected)


def test_settings_change_only_through_set_params(model):
    with pytest.raises(AttributeError, match=r"set_params\(fill="):
        model.fill = None
    assert not clone(model).fit(DATA).set_params(fill=None).is_fitted


def test_saves_loads_and_pickles(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = type(model).load(tmp_path / "model")
    loaded.save(tmp_path / "model")
    history, expected = DATA.history("u3"), model.recommend_all()
    for copy in (
        loaded,
        lcsrec.Recommender.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(loaded)),
    ):
        assert str(copy) == str(model)
        assert copy.recommend_all() == expected
        assert copy.recommend_for(history) == model.recommend_for(history)


def test_streams_its_lists(model, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_ENTRIES", 250)
    model.save_recommendations(tmp_path / "lists.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "lists.parquet"),
        model.recommend_all().to_frame(),
        check_dtype=False,
    )


def test_its_settings_go_through_a_file(model, tmp_path):
    lcsrec.save_settings(model, tmp_path / "settings.json")
    again = lcsrec.load_settings(tmp_path / "settings.json").fit(DATA)
    assert again.recommend_all() == model.recommend_all()


def test_one_interaction(model):
    assert len(clone(model).fit(DATA.take([0])).recommend(DATA.users[0])) == 0


def test_explanations_sum_to_the_score(model):
    if not hasattr(model, "explain"):
        pytest.skip("it has no neighbours")
    for item, score in model.recommend("u2", 5):
        explanation = model.explain("u2", item)
        amounts = [part.weight * part.value for part in explanation.contributions]
        assert explanation.score == pytest.approx(score) == sum(amounts)
        assert amounts == sorted(amounts, reverse=True)
        assert f"scores {score:.4g}" in str(explanation)
