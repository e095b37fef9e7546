"""NextItem finds what was planted in made-up logs, and explains itself truthfully."""

import numpy as np
import pytest

import lcsrec
from lcsrec import Events, InputError, Interactions, ItemFeatures, NextItem
from lcsrec.evaluation import evaluate_next, last_basket, leave_one_out
from lcsrec.recommenders.sequential.cases import Cases, folds_of
from lcsrec.recommenders.sequential.design import Design
from lcsrec.recommenders.sequential.histories import Traits
from lcsrec.recommenders.sequential.ranker import Network


@pytest.fixture(autouse=True, scope="module")
def few_cases():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(NextItem, "_design", Design(cases=1500))
        yield


def log_of(histories, **columns):
    """Times are positions, unless they are given."""
    users = np.repeat(np.arange(len(histories)), list(map(len, histories)))
    times = np.concatenate([np.arange(len(history)) for history in histories])
    return Interactions(users, np.concatenate(histories), **{"times": times} | columns)


def hit_rate(model, data, cutoff=1):
    return evaluate_next(model, leave_one_out(data), cutoff)["hit_rate"]


@pytest.fixture(scope="module")
def rated():
    return lcsrec.synthetic_data(200, 300, 4000, seed=3)


@pytest.fixture(scope="module")
def model(rated):
    return NextItem(rated.genres, n_jobs=1).fit(rated.interactions)


def test_the_order_of_a_subsequence_decides():
    """Three items come in any order, then a fourth, then one that tells their order."""
    rng = np.random.default_rng(0)
    orders = [rng.permutation(3) for _ in range(400)]
    data = log_of([[*order, 3, 10 + 3 * order[0] + order[1]] for order in orders])
    model = NextItem().fit(data)
    for order in [0, 1, 2], [1, 0, 2], [2, 1, 0], [0, 2, 1]:
        assert model.recommend_for([*order, 3]).ids[0] == 10 + 3 * order[0] + order[1]


def test_the_ranker_learns_what_the_blend_does_not_know():
    """The next item follows from the one before last. The blend trusts the last one most."""
    rng = np.random.default_rng(0)
    starts = rng.integers(40, size=(500, 2))
    data = log_of(
        [[(pair[k % 2] + k // 2) % 40 + 40 * (k % 2) for k in range(8)] for pair in starts]
    )
    assert hit_rate(NextItem(), data) > 0.95


def test_noise_teaches_it_nothing():
    """Had an answer leaked into its own signals, the ranker would be sure of itself."""
    rng = np.random.default_rng(0)
    model = NextItem().fit(log_of([rng.permutation(90)[:8] for _ in range(300)]))
    spreads = [np.ptp(model.recommend(user, 80).scores) for user in range(20)]
    assert 0 < np.median(spreads) < 2.5


def test_no_fold_holds_its_own_targets(rated):
    data = rated.interactions
    events = Events.of(data)
    traits = Traits.of(data, events)
    histories = traits.read(events, None)
    folds = folds_of(histories, traits.liked(events), 2000)
    assert len(folds) > 3
    for sizes, targets, _ in folds:
        users = data.offsets.searchsorted(targets, "right") - 1
        assert np.all(targets - data.offsets[users] >= np.maximum(sizes[users], 1))
        assert events.ratings[targets].min() >= np.quantile(data.ratings, 0.3)
    sizes, targets, _ = folds[0]
    is_held = np.arange(len(data)) < np.repeat(data.offsets[:-1] + sizes, np.diff(data.offsets))
    assert events.times[is_held].max() < events.times[targets].min()


def test_it_learns_whether_items_repeat(model):
    rng = np.random.default_rng(0)
    data = log_of([np.tile(rng.permutation(200)[:3], 4) for _ in range(150)])
    again = NextItem().fit(data)
    assert (again.repeats, model.repeats) == (True, False)
    assert again.recommend_for([5, 6, 7, 5, 6, 7, 5]).ids[0] == 6
    never = NextItem(repeat=False).fit(data).recommend_for([5, 6, 7, 5], 500)
    assert sorted(never.ids) == sorted(set(data.item_ids) - {5, 6, 7})


def test_a_basket_is_predicted_whole():
    """Each customer buys their two staples every time, among things that they never buy again."""
    rng = np.random.default_rng(0)
    staples = [rng.permutation(100)[:2] for _ in range(150)]
    baskets = [
        [rng.permutation([*own, *rng.integers(100, 900, 3)]) for _ in range(5)] for own in staples
    ]
    data = log_of([np.concatenate(own) for own in baskets], times=np.tile(np.arange(25) // 5, 150))
    assert lcsrec.evaluate(NextItem(), *last_basket(data), 2)["precision"] > 0.95


def test_a_basket_is_one_step():
    """Its items are equally recent, whatever the order of their rows."""
    baskets = [[0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 4, 6], [7, 8, 9, 3, 4, 5]]
    model = NextItem(repeat=True).fit(log_of(baskets, times=np.tile([0, 0, 0, 1, 1, 1], 3)))
    together = dict(model.recommend_for([5, 6], times=[0, 0]))
    assert dict(model.recommend_for([6, 5], times=[0, 0])) == pytest.approx(together)
    assert dict(model.recommend_for([5, 6], times=[0, 1])) != pytest.approx(together)


def test_features_reach_items_that_never_met():
    rng = np.random.default_rng(0)
    brands = ItemFeatures(np.arange(2400), np.arange(2400) // 8)
    loyal = [8 * rng.integers(300) + rng.permutation(8)[:4] for _ in range(600)]
    others = [rng.permutation(2400)[:2] for _ in range(3000)]
    data = log_of(loyal + others)
    assert hit_rate(NextItem(brands), data, 5) > 0.8 > 0.6 > hit_rate(NextItem(), data, 5)


def test_it_prefers_what_people_liked():
    rng = np.random.default_rng(0)
    histories = [rng.permutation(60)[:10] for _ in range(200)]
    data = log_of(histories, ratings=np.where(np.concatenate(histories) % 2, 5, 1))
    lists = NextItem().fit(data).recommend_all(5)
    assert np.mean([ranking.ids % 2 for ranking in lists.values()]) > 0.95


@pytest.mark.parametrize("role", ["ratings", "counts"])
def test_the_strength_of_a_new_historys_items_counts(role):
    data = log_of([[0, 2], [1, 3]], **{role: [1, 5, 1, 5]})
    model = NextItem().fit(data)
    weak, strong = (dict(model.recommend_for([0, 1], **{role: [x, 1]})) for x in (1, 5))
    assert strong[2] - strong[3] > weak[2] - weak[3]


@pytest.mark.parametrize("kind", ["int64", "datetime64[s]"])
def test_it_follows_the_times(kind):
    """Item 0 was followed by 1 for most of the log, and by 2 of late."""
    histories = [[0, 1]] * 2500 + [[0, 2]] * 1000
    model = NextItem().fit(log_of(histories, times=np.arange(7000).astype(kind)))
    assert model.recommend_for([0]).ids.tolist() == [2, 1]
    assert model.recommend_for([], 3).ids.tolist() == [0, 2, 1]


def test_ids_are_only_names(rated, model):
    data, genres = rated.interactions, rated.genres
    pairs = [(f"{item**2:09}", genre) for item in genres.item_ids for genre in genres[item]]
    names = [f"{item**2:09}" for item in data.items]
    renamed = Interactions(data.users * 7, names, data.ratings, data.times)
    other = NextItem(ItemFeatures(*zip(*pairs, strict=True))).fit(renamed)
    assert other.recommend(7 * 5).scores.tolist() == model.recommend(5).scores.tolist()
    tied = NextItem().fit(log_of([[0, 1], [0, 2], [0, 3]])).recommend_for([0])
    assert len(set(tied.scores)) == 1


def test_threads_and_batches_change_no_bit(rated, model):
    other = NextItem(rated.genres, n_jobs=3).fit(rated.interactions)
    assert all(np.array_equal(other.state[name], model.state[name]) for name in model.state)
    lists = other.recommend_all()
    assert all(lists[user] == model.recommend(user) for user in lists)


def test_a_known_history_given_as_new_does_not_vote_for_itself(rated, model):
    data = rated.interactions
    user = data.user_ids[np.diff(data.offsets).argmax()]
    assert model.recommend_for(data.history(user)) == model.recommend(user)


def test_no_filter_changes_a_score(rated, model):
    scores = dict(model.recommend(4, 10**6))
    allowed = rated.interactions.item_ids[-40:]
    found = model.recommend(4, 30, allow=allowed)
    assert len(found) == 30
    assert not found.filled.any()
    assert found.scores == pytest.approx([scores[item] for item in found.ids])


def test_explanations_add_up_and_replay(rated, model):
    data = rated.interactions
    history = data.item_ids[[3, 10, 200, 7]].tolist()
    directions = set()
    for item, score in model.recommend_for(history, 5):
        why = model.explain_for(history, item)
        assert why.score == pytest.approx(score) == sum(why.groups.values())
        assert sum(vote.share for vote in why.votes) <= 1 + 1e-6
        for vote in why.votes:
            own = data.history(vote.neighbor)
            theirs = own.items[np.argsort(own.times)].tolist()[:: 1 if vote.is_forward else -1]
            after = theirs.index(vote.shared[-1]) + 1
            assert theirs[after : after + len(vote.path)] == vote.path
            assert vote.path[-1] == item
            assert lcsrec.lcs_length(vote.shared, theirs) == len(vote.shared)
            assert lcsrec.lcs_length(vote.shared, history) == len(vote.shared)
            directions.add(vote.is_forward)
    assert directions == {True, False}


def test_the_base_of_a_score_is_the_same_for_every_item(model):
    """So the signals alone account for the differences between scores."""
    bases = [model.explain(4, item).groups["base"] for item in model.recommend(4, 20).ids]
    assert np.ptp(bases) < 1e-4


def test_explanation_text():
    model = NextItem().fit(log_of([[1, 2, 3, 4], [1, 2], [9, 8]]))
    lines = model.explain(1, 4).to_text(titles={3: "three\x1b", 4: "four"}).splitlines()
    assert lines[0] == f"four scores {dict(model.recommend(1))[4]:.4g} for user 1"
    assert [line.strip() for line in lines[-2:]] == [
        "100% user 0 shares 1; 2",
        "then had three ; four",
    ]
    assert "who already has it" in str(model.explain(1, 2))
    assert str(model.explain_for([], 9)).endswith("No alignment votes for it.")
    assert model.explain_for([], 9).score == dict(model.recommend_for([]))[9]


def test_gradients_are_those_of_the_softmax_loss():
    rng = np.random.default_rng(0)
    network = Network(*(rng.normal(0, 0.3, part.shape) for part in Network.zeros(3, 2)))
    is_answer = np.array([[1, 0, 0, 0], [1, 1, 0, 0]], bool)
    cases = Cases(rng.normal(size=(2, 4, 3)), rng.normal(size=(2, 2)), np.array([4, 3]), is_answer)

    def loss(net):
        total = 0
        for signals, context, size, answers in zip(*cases, strict=True):
            hidden = np.maximum(signals @ net.of_signals + context @ net.of_context + net.bias, 0)
            outputs = hidden @ net.of_hidden + signals @ net.direct
            total += (
                np.log(np.exp(outputs[:size]).sum()) - outputs[answers]
            ).sum() / answers.sum() ** 0.5
        return total / 2

    for name, gradient in network.gradients(cases)._asdict().items():
        step = rng.normal(0, 1e-7, gradient.shape)
        moved = network._replace(**{name: getattr(network, name) + step})
        assert loss(moved) - loss(network) == pytest.approx((gradient * step).sum(), rel=1e-3)


@pytest.mark.parametrize(
    "data",
    [
        log_of([[1]]),
        log_of([[1] * 300]),
        log_of([[item] for item in range(200)], times=np.arange(200)),
        log_of([[1, 2, 3]] * 200, times=np.zeros(600)),
        log_of([np.arange(900) % 7], times=np.arange(900) * 10**9),
    ],
    ids=["one event", "one item", "no second event", "one moment", "one user"],
)
def test_degenerate_logs_give_finite_scores(data):
    model = NextItem(repeat=True).fit(data)
    for ranking in model.recommend(0), model.recommend_for([]), model.recommend_for([1, -5]):
        assert len(ranking) == min(10, len(data.item_ids))
        assert np.all((ranking.scores > 0) & (ranking.scores < 100))


def test_progress_goes_to_standard_error(rated, capsys):
    NextItem().fit(rated.interactions.take(np.arange(900)), progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert "%|" in err


def test_mistakes_are_named(model):
    untimed = Interactions([1, 1], [2, 3])
    for call in lambda: NextItem().fit(untimed), lambda: model.recommend_for(untimed):
        with pytest.raises(InputError, match=r'needs times.*time="row"'):
            call()
    with pytest.raises(InputError, match="at least one interaction"):
        NextItem().fit(untimed.take([]))
    with pytest.raises(InputError, match="repeat must be 'auto', True or False, not 'yes'"):
        NextItem(repeat="yes")
    with pytest.raises(TypeError, match="features must be ItemFeatures, not dict"):
        NextItem({1: ["a"]})
    with pytest.raises(InputError, match="the features match no item"):
        NextItem(ItemFeatures([99], ["a"])).fit(log_of([[1, 2]]))
    with pytest.raises(KeyError, match="unknown item 9999"):
        model.explain(4, 9999)


def test_accuracy_on_last_fm_tags(real_data):
    data = lcsrec.read_interactions(real_data / "sequences/lastfm-tags/events.tsv.gz")
    cases = leave_one_out(data, validation=True)
    ours, rules = (
        evaluate_next(m, cases) for m in (NextItem(), lcsrec.baselines.SequentialRules())
    )
    assert ours["ndcg"] > 1.3 * rules["ndcg"]
