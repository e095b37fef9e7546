import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

import lcsrec
from lcsrec import Blend, Interactions, LCSSimilarity, UserKNN, UserRidge
from lcsrec.evaluation import hold_out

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
