import pickle

import numpy as np
import oracles
import pytest
from oracles import KERNELS

from lcsrec import Interactions, ItemFeatures, LCSSimilarity, Neighbors, lcs_length
from lcsrec.evaluation import last_n

WORKED = Interactions([1] * 4 + [2] * 4, [1, 2, 3, 4, 2, 4, 5, 8], [5, 4, 3, 4, 5, 2, 5, 4])
DIRECTORS = ItemFeatures([1, 2, 3, 4, 5, 8], [1, 2, 1, 3, 3, 4])
GENRES = ItemFeatures(
    [1, 1, 2, 2, 2, 3, 4, 4, 4, 5, 5, 8, 8], [1, 2, 3, 4, 5, 6, 3, 4, 5, 7, 8, 1, 5]
)
ALL_GENRES = "15 25 34 44 54 63 34 44 54", "35 45 55 32 42 52 75 85 14 54"
LIKED_GENRES = "15 25 34 44 54 34 44 54", "35 45 55 75 85 14 54"


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("symbols", "delta", "preference", "confidence", "packed", "sim1", "sim2"),
    [
        ("item", None, None, 0, ("1 2 3 4", "2 4 5 8"), 2, 1 / 4),
        ("item", 0, None, 0, ("15 24 33 44", "25 42 55 84"), 0, 0),
        ("item", 1, None, 0, ("15 24 33 44", "25 42 55 84"), 1, 1 / 16),
        ("item", 1, 4, 0, ("15 24 44", "25 55 84"), 1, 1 / 9),
        (DIRECTORS, 0, None, 0, ("15 24 13 34", "25 32 35 44"), 0, 0),
        (DIRECTORS, 1, None, 0, ("15 24 13 34", "25 32 35 44"), 2, 1 / 4),
        (DIRECTORS, 1, None, 3, ("15 24 13 34", "25 32 35 44"), 0, 0),
        (DIRECTORS, 0, 5, 0, ("15", "25 35"), 0, 0),
        (GENRES, 0, None, 0, ALL_GENRES, 1, 1 / 90),
        (GENRES, 1, None, 0, ALL_GENRES, 4, 8 / 45),
        (GENRES, 1, 4, 0, LIKED_GENRES, 4, 2 / 7),
        (GENRES, 1, 4, 2, LIKED_GENRES, 4, 2 / 7),
    ],
)
def test_worked_example(symbols, delta, preference, confidence, packed, sim1, sim2, kernel):
    for normalization, expected in ("sim1", sim1), ("sim2", sim2):
        similarity = LCSSimilarity(symbols, delta, "item", preference, confidence, normalization)
        assert similarity.matrix(WORKED, kernel=kernel)[0, 1] == expected
        assert list(similarity.neighbors(WORKED, kernel=kernel)[2]) == [(1, expected)] * (sim1 > 0)
    numbers = [list(map(int, text.split())) for text in packed]
    for user, expected in zip((1, 2), numbers, strict=True):
        decoded = similarity.sequences(WORKED).decode(user)
        assert [key if r is None else 10 * key + r for key, r in decoded] == expected
    if confidence <= sim1:
        assert lcs_length(*numbers, delta or 0, kernel=kernel) == sim1


SCALES = [(1, 2, 2.5, 3, 4, 5), (0, 1, 9, 10), (-1.5, -0.5, 0, 0.5), (0.1, 0.2, 0.3, 0.4, 1.1, 1.2)]


@pytest.mark.parametrize("seed", range(120))
def test_equals_the_definition(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    scale = pick(*SCALES)
    rows = oracles.random_rows(rng, ratings=scale, repeats=pick(True, False))
    features = {7 * i: set(rng.integers(6, size=rng.integers(4)).tolist()) for i in range(13)}
    kind, order = pick("item", "item", "rating", "features"), pick("item", "time", "popularity")
    delta = pick(0, 0.1, 1, 6, *[None] * (kind != "rating"))
    preference, confidence = pick(None, "mean", scale[2]), pick(0, 2)
    form = pick(*oracles.NORMALIZATIONS)
    pairs = [(item, feature) for item, held in features.items() for feature in held]
    symbols = ItemFeatures(*zip(*pairs, strict=True)) if kind == "features" else kind
    ties = pick("row", "item")
    similarity = LCSSimilarity(symbols, delta, order, preference, confidence, form, ties=ties)

    seqs = oracles.sequences(
        rows, features if kind == "features" else None, kind == "rating", order, preference, ties
    )
    expected = {
        u: {
            v: oracles.score(oracles.history_lcs(x, y, delta), len(x), len(y), form, confidence)
            for v, y in sorted(seqs.items())
        }
        for u, x in sorted(seqs.items())
    }
    if order != "time" or ties == "item":  # then the order of the rows must not matter
        rows = [rows[i] for i in rng.permutation(len(rows))]
    data = Interactions(*zip(*rows, strict=True))
    for kernel in KERNELS:
        assert similarity.matrix(data, kernel=kernel).tolist() == [
            list(row.values()) for row in expected.values()
        ]
        neighbors = similarity.neighbors(data, 3, kernel=kernel)
        for user, row in expected.items():
            assert list(neighbors[user]) == oracles.top(row | {user: 0}, 3)
    search = similarity.search(data)
    for user, row in expected.items():
        assert list(search.nearest(data.history(user), 4)[user]) == oracles.top(row, 4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ratings_compare_as_decimals(dtype):
    data = Interactions([1, 2, 3], [1, 1, 1], np.array([4.2, 4.3, 4.4], dtype))
    assert LCSSimilarity(delta=dtype(0.1)).matrix(data).tolist() == [
        [1, 1, 0],
        [1, 1, 1],
        [0, 1, 1],
    ]
    assert len(LCSSimilarity(preference=4.3).sequences(data).symbols) == 2


@pytest.mark.parametrize("ratings", [[0.1] * 3, [0.7] * 10, [1 / 3] * 7, [1e-300] * 3, [1e308] * 3])
def test_equal_ratings_all_reach_their_mean(ratings):
    data = Interactions([1] * len(ratings), range(len(ratings)), ratings)
    assert len(LCSSimilarity(preference="mean").sequences(data)[1]) == len(ratings)


def test_continuous_ratings_and_counts_in_the_millions():
    rng = np.random.default_rng(0)
    for ratings, delta in (rng.random(50) * 5, 0.75), (rng.integers(10**7, size=50), 3e6):
        rows = oracles.random_rows(rng, users=5, items=6, ratings=ratings)
        seqs = oracles.sequences(rows)
        expected = [
            [oracles.history_lcs(seqs[u], seqs[v], delta) for v in sorted(seqs)]
            for u in sorted(seqs)
        ]
        data = Interactions(*zip(*rows, strict=True))
        for kernel in KERNELS:
            assert (
                LCSSimilarity(delta=delta, normalization="sim1")
                .matrix(data, kernel=kernel)
                .tolist()
                == expected
            )


def test_sim2_is_squared_cosine(synthetic):
    has = (synthetic.interactions.to_scipy().toarray() > 0).astype(float)
    expected = (has @ has.T) ** 2 / np.outer(has.sum(1), has.sum(1))
    np.testing.assert_array_equal(LCSSimilarity().matrix(synthetic.interactions), expected)


def test_a_subset_of_users(synthetic):
    data, similarity = synthetic.interactions, LCSSimilarity(delta=1, order="time")
    np.testing.assert_array_equal(
        similarity.matrix(data, users=[9, 2, 9]), similarity.matrix(data)[[8, 1, 8]]
    )
    some, everyone = similarity.neighbors(data, 5, users=[9, 2]), similarity.neighbors(data, 5)
    assert dict(some) == {2: everyone[2], 9: everyone[9]}


def test_own_extend_and_order_functions():
    own = LCSSimilarity(lambda item: GENRES[item], delta=1)
    assert own.matrix(WORKED)[0, 1] == 8 / 45
    best_first = LCSSimilarity(order=lambda data: -data.ratings)
    assert [item for item, _ in best_first.sequences(WORKED).decode(1)] == [1, 2, 4, 3]


def test_max_length_keeps_the_most_recent():
    data = Interactions([1] * 4, [1, 2, 3, 4], [5, 5, 5, 1], times=[30, 10, 20, 40])
    assert LCSSimilarity(max_length=2).sequences(data).decode(1) == [(1, None), (4, None)]
    liked = LCSSimilarity(order="time", preference=3, max_length=2)
    assert liked.sequences(data).decode(1) == [(3, None), (1, None)]


def test_no_users_one_user_and_large_k():
    assert LCSSimilarity(delta=1).matrix(Interactions([], [], [])).shape == (0, 0)
    assert len(LCSSimilarity().neighbors(Interactions([7], [1]))[7]) == 0
    assert list(LCSSimilarity().neighbors(WORKED, 10**30)[1]) == [(2, 0.25)]
    assert not LCSSimilarity(preference=9).matrix(WORKED).any()


def test_neighbors_pickle_and_convert(synthetic):
    similarity = LCSSimilarity(synthetic.genres, delta=0)
    neighbors = similarity.neighbors(synthetic.interactions, 4)
    assert pickle.loads(pickle.dumps(neighbors)) == neighbors
    matrix = similarity.matrix(synthetic.interactions)
    assert Neighbors.from_matrix(matrix[::-1, ::-1], neighbors.user_ids[::-1], 4) == neighbors
    sparse = neighbors.to_scipy()
    assert sparse.nnz == sum(map(len, neighbors.values()))
    np.testing.assert_array_equal(sparse.data, matrix[sparse.nonzero()])


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"delta": -1}, WORKED, "delta must be at least 0"),
        ({"delta": float("nan")}, WORKED, "delta must be finite"),
        ({"delta": 10}, WORKED, "spans the whole rating scale"),
        ({"symbols": "rating"}, WORKED, "needs delta"),
        ({"symbols": "genre"}, WORKED, "not 'genre'"),
        ({"order": "random"}, WORKED, "'item', 'time', 'popularity', not 'random'"),
        ({"order": "time"}, WORKED, "needs times"),
        ({"order": lambda data: [1]}, WORKED, "1 keys for 8 rows"),
        ({"preference": "median"}, WORKED, "not 'median'"),
        ({"confidence": -1}, WORKED, "confidence must be at least 0"),
        ({"delta": 1}, Interactions([1], [1]), "delta needs ratings"),
        ({"preference": 3}, Interactions([1], [1], counts=[4]), "counts_to_ratings"),
        ({"symbols": ItemFeatures([99], ["x"])}, WORKED, "features match no item"),
    ],
)
def test_bad_settings(settings, data, message):
    with pytest.raises(ValueError, match=message):
        LCSSimilarity(**settings).neighbors(data)


def test_an_unknown_user_with_a_twin_of_the_other_kind():
    with pytest.raises(KeyError, match="unknown user '1': the user ids are integers, so pass 1"):
        LCSSimilarity().neighbors(WORKED)["1"]


def test_equal_times_keep_the_order_of_their_rows():
    data = Interactions([1, 2, 1, 2, 1, 2], list("acbbca"), times=[5] * 6)
    for some in data, data.take(np.arange(6)[::-1]), data.transposed().transposed():
        assert LCSSimilarity(order="time").matrix(some)[0, 1] == 1 / 9
        assert LCSSimilarity(order="time", ties="item").matrix(some)[0, 1] == 1
    assert LCSSimilarity(max_length=1).sequences(data).decode(2) == [("a", None)]
    assert last_n(data).test.items.tolist() == ["c", "a"]
    assert last_n(data, ties="item").test.items.tolist() == ["c", "c"]
