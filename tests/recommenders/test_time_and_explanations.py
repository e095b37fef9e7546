import math
from collections import Counter

import numpy as np
import oracles
import pytest

from lcsrec import Interactions, ItemFeatures, LCSSimilarity, UserKNN, baselines

DAY = 86400


def counted(history, own, forward, backward):
    """The items of a neighbour's history, oldest first, that count for a user."""
    if forward is None and backward is None:
        return history
    shared = [place for place, item in enumerate(history) if item in own]
    if not shared:
        return []
    before = [item for item in history[: shared[-1]] if item not in own][::-1]
    return history[shared[-1] + 1 :][:forward] + before[:backward]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("decay", "forward", "backward"),
    [(0.5, None, None), (0, 2, 1), (0, 0, 3), (0, 1, 0), (0.1, None, 1), (0, 1, None), (0, 99, 99)],
)
def test_decay_and_backward_forward(seed, decay, forward, backward):
    rows = oracles.random_rows(np.random.default_rng(seed), items=25)
    ratings = oracles.latest_ratings(rows)
    days = {(user, item): day for user, item, _, day in sorted(rows, key=lambda row: row[3])}
    in_order = sorted(enumerate(rows), key=lambda numbered: numbered[1][3])
    places = {(user, item): place for place, (_, (user, item, _, _)) in enumerate(in_order)}
    data = Interactions(*zip(*rows, strict=True), time_unit="D")
    model = UserKNN(k=4, decay=decay, forward=forward, backward=backward, fill=None).fit(data)
    for user, own in ratings.items():
        today, scores = max(days[user, item] for item in own), Counter()
        for other, similarity in model.neighbors[user]:
            history = sorted(ratings[other], key=lambda item: places[other, item])
            for item in set(counted(history, own, forward, backward)) - own.keys():
                factor = min(math.exp(-decay * (today - days[other, item])), math.e**2)
                scores[item] += similarity * ratings[other][item] * factor
        assert dict(model.recommend(user, 99)) == pytest.approx(scores)


def test_a_new_history_without_dates_is_as_recent_as_the_data():
    data = Interactions([1, 1, 2], ["a", "b", "c"], times=[0, 10 * DAY, 11 * DAY], time_unit="s")
    model = UserKNN(decay=1, fill=None).fit(data)
    assert dict(model.recommend_for(["a"])) == pytest.approx({"b": 0.5 / math.e})
    assert dict(model.recommend_for(["a"], times=[10 * DAY])) == pytest.approx({"b": 0.5})
    with pytest.raises(ValueError, match="needs times"):
        UserKNN(forward=1).fit(Interactions([1], [1]))


@pytest.mark.parametrize("similarity", [LCSSimilarity(), baselines.Cosine()], ids=str)
def test_skip_covered_looks_as_far_as_it_must(similarity):
    rows = [(user, user % 2) for user in range(90)] + [
        (user, item) for user in range(90, 95) for item in (0, 1, user)
    ]
    data = Interactions(*zip(*rows, strict=True))
    held = {user: set(data.history(user).items) for user in data.user_ids}
    assert not len(UserKNN(similarity, 2, fill=None).fit(data).recommend(0))
    model = UserKNN(similarity, 2, skip_covered=True, fill=None).fit(data)
    for user, ranking in similarity.neighbors(data, 999).items():
        assert (
            list(model.neighbors[user]) == [(v, s) for v, s in ranking if held[v] - held[user]][:2]
        )
    assert model.recommend_for([0]) == model.recommend(0)


def test_repeat_scores_seen_items_too():
    data = Interactions([1, 2, 2], ["a", "a", "b"], ratings=[5, 4, 2])
    assert list(UserKNN(repeat=True).fit(data).recommend(1)) == [("a", 2), ("b", 1)]


@pytest.mark.parametrize("seed", range(12))
def test_an_alignment_replays_and_is_longest(seed):
    rows = oracles.random_rows(np.random.default_rng(seed), users=3, ratings=(1, 1.9, 2, 3.05, 5))
    genres = {item: {item % 3, item % 4} for item in range(0, 105, 7)}
    features = ItemFeatures(*zip(*((i, g) for i in genres for g in genres[i]), strict=True))
    order, symbols = ("item", "time", "popularity")[seed % 3], ("item", features)[seed % 2]
    data = Interactions(*zip(*rows, strict=True))
    alignment = LCSSimilarity(symbols, 1.05, order, "mean").align(data, 6, 0)
    plain = oracles.sequences(rows, genres if seed % 2 else None, order=order, preference="mean")
    assert len(alignment) == oracles.history_lcs(plain[6], plain[0], 1.05) > 0
    assert np.all(np.diff([alignment.in_first, alignment.in_second]) > 0)
    for i, j, key in zip(alignment.in_first, alignment.in_second, alignment.shared, strict=True):
        assert plain[6][i][0] == key
        assert oracles.history_lcs([plain[6][i]], [plain[0][j]], 1.05) == 1


def test_an_explanation_in_titles_and_as_a_plot(tmp_path):
    data = Interactions([1, 1, 2, 2, 2, 3, 3], [5, 6, 5, 6, 7, 6, 7], [4, 4, 4, 4, 3, 4, 5])
    titles = {5: "$5 Heat $_", 6: "Up", 7: "Jaws"}
    model = UserKNN().fit(data)
    explanation = model.explain(1, 7)
    assert explanation.to_text(1, titles).splitlines() == [
        "Jaws scores 3.25 for user 1",
        "  +2 from user 2: weight 0.6667 × 3",
        "      shares 2: $5 Heat $_; Up",
        "  +1.25 from 1 more",
    ]
    figure = explanation.contributions[0].alignment.plot(titles)
    figure.savefig(tmp_path / "plot.png")
    assert "Jaws" in [text.get_text() for text in figure.axes[0].texts]
    assert "\x1b" not in explanation.to_text(titles={7: "\x1b[2J"})
    assert model.explain(1, 5).already_seen
    with pytest.raises(KeyError, match="unknown item 8"):
        model.explain(1, 8)


def test_repeat_counts_with_forward_and_backward():
    data = Interactions([1, 1, 2, 2, 2, 2, 2], list("bdabcde"), times=range(7))
    plain = UserKNN(repeat=True, fill=None).fit(data).recommend(1)
    assert UserKNN(repeat=True, fill=None, forward=9, backward=9).fit(data).recommend(1) == plain
    near = UserKNN(repeat=True, fill=None, forward=0, backward=1).fit(data).recommend(1)
    assert near.ids.tolist() == ["c", "d"]


def test_small_times_have_no_unit_until_it_is_given():
    def data(unit):
        return Interactions([1, 2, 2], ["a", "a", "b"], times=[300, 1, 299], time_unit=unit)

    for model in UserKNN(decay=1), baselines.Popularity(days=1):
        with pytest.raises(ValueError, match=r"up to 300 could be in any unit.*time_unit="):
            model.fit(data(None))
    assert UserKNN(forward=1).fit(data(None)).recommend(1).ids.tolist() == ["b"]
    for unit, days in ("D", 1), ("h", 1 / 24):
        model = UserKNN(decay=1).fit(data(unit))
        for ranking in model.recommend(1), model.recommend_for(["a"], times=[300]):
            assert dict(ranking) == pytest.approx({"b": 0.5 * math.exp(-days)})
