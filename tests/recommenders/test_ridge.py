import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

import lcsrec
from lcsrec import Blend, Interactions, LCSSimilarity, UserKNN, UserRidge
from lcsrec.evaluation import hold_out
from lcsrec.evaluation.ridge_search import RidgeSearch

SIMILARITY = LCSSimilarity(delta=1, order="time")


def scores_of(ranking, data):
    scores = np.zeros(len(data.item_ids))
    scores[np.searchsorted(data.item_ids, ranking.ids)] = ranking.scores
    return scores


def test_equals_kernel_ridge_for_known_and_new_users(synthetic):
    data = synthetic.interactions
    train, matrix = data.take(data.users > 1), SIMILARITY.matrix(data)
    ridge = KernelRidge(alpha=0.7, kernel="precomputed").fit(
        matrix[1:, 1:], train.to_scipy().toarray() ** 2
    )
    model = UserRidge(SIMILARITY, 0.7, rating_power=2, repeat=True).fit(train)
    new, known = ridge.predict(matrix[:2, 1:]).clip(0)
    assert scores_of(model.recommend(2, 999), train) == pytest.approx(known)
    assert scores_of(model.recommend_for(data.history(1), 999), train) == pytest.approx(new)


def test_landmarks_equal_the_nystrom_formula(synthetic):
    data = synthetic.interactions
    matrix = LCSSimilarity().matrix(data)
    chosen = np.argsort(-np.diff(data.offsets), kind="stable")[:40]
    low_rank = matrix[:, chosen] @ np.linalg.solve(matrix[np.ix_(chosen, chosen)], matrix[chosen])
    expected = low_rank[0] @ np.linalg.solve(
        low_rank + 2 * np.eye(len(matrix)), data.to_scipy().toarray()
    )
    model = UserRidge(LCSSimilarity(), 2, landmarks=40, repeat=True).fit(data)
    assert scores_of(model.recommend(1, 999), data) == pytest.approx(expected.clip(0))


@pytest.mark.parametrize("landmarks", [None, 3])
def test_identical_users_and_a_matrix_of_ones_own(landmarks):
    data = Interactions([*range(40), 0], [*[1] * 40, 2])
    assert UserRidge(landmarks=landmarks).fit(data).recommend(5).filled.tolist() == [False]

    class Kept:
        cached = np.eye(40)

        def matrix(self, data, n_jobs):
            return self.cached

    UserRidge(Kept(), 1).fit(data)
    assert np.array_equal(Kept.cached, np.eye(40))


def test_alpha_follows_the_scale_and_avoids_collapse(real_data):
    train, test = hold_out(lcsrec.read_interactions(real_data / "ml-latest-small/ratings.csv"))

    def ndcg(model):
        return lcsrec.evaluate(model, train, test, metrics=["ndcg"])["ndcg"]

    plain, root = ndcg(UserKNN()), Blend([(LCSSimilarity(delta=1), 1, 0.5)])
    on_counts = UserRidge(LCSSimilarity(normalization="sim1"))
    for model in UserRidge(), UserRidge(LCSSimilarity()), on_counts, UserRidge(root):
        assert ndcg(model) > 1.1 * plain
    assert on_counts.fitted_alpha > 50
    assert ndcg(UserRidge(root, 0.1)) < plain


def test_a_function_is_passed_again_on_loading(synthetic, tmp_path):
    data, similarity = synthetic.interactions, LCSSimilarity(lambda item: [item // 3])
    for model in UserKNN(similarity), UserRidge(similarity, 1):
        model.fit(data).save(tmp_path / "model")
        loaded = type(model).load(tmp_path / "model")
        assert loaded.recommend(1) == model.recommend(1)
        with pytest.raises(ValueError, match="was not saved; pass it again"):
            loaded.recommend_for([1, 2])
        loaded = type(model).load(tmp_path / "model", similarity=similarity)
        assert loaded.recommend_for([1, 2]) == model.recommend_for([1, 2])
    with pytest.raises(lcsrec.StoreError, match="holds UserRidge, not UserKNN"):
        UserKNN.load(tmp_path / "model")


def test_alpha_is_close_to_the_best_on_the_test_set():
    train, test = hold_out(lcsrec.synthetic_data(500, 300, 20_000).interactions)

    def ndcg(model):
        return lcsrec.evaluate(model, train, test, 10, metrics=["ndcg"])["ndcg"]

    similarity = LCSSimilarity(normalization="sim1")
    fixed = [ndcg(UserRidge(similarity, 4.0**power)) for power in range(8)]
    assert ndcg(UserRidge(similarity)) > 0.95 * max(fixed) > 1.1 * min(fixed)


def test_acclaim_follows_its_definition():
    ratings = np.array([[5, 1, 0], [4, 0, 2], [0, 3, 3.0]])
    users, items = ratings.nonzero()
    data = Interactions(users, items, ratings[users, items])
    above = np.where(ratings > 0, ratings - 3, 0)  # every user's mean is 3
    z = above.sum(axis=0) / (2 + 10) / ratings[users, items].std()
    plain, acclaimed = (
        scores_of(
            UserRidge(LCSSimilarity(), 1, acclaim=a, repeat=True).fit(data).recommend(0), data
        )
        for a in (0, 0.7)
    )
    assert acclaimed == pytest.approx(plain * np.exp(0.7 * z))


def test_the_search_finds_what_the_start_lacks(synthetic):
    useless, useful = (LCSSimilarity("rating", 0), 0.01, 1.0), (LCSSimilarity(), 1.0, 0.5)
    search = RidgeSearch([hold_out(synthetic.interactions)], 5, None, 1)
    assert useful in search.run([useless], [useful], False).similarity.parts
