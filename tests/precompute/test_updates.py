import numpy as np
import oracles
import pytest

from lcsrec import Interactions, ItemFeatures, LCSSimilarity, Neighbors, UserKNN, precompute
from lcsrec.precompute import Job

GENRES = ItemFeatures(np.arange(0, 700, 7), np.arange(100) % 9)
JOBS = [
    Job(LCSSimilarity(delta=1, order="time"), 5, histories=True),
    Job(LCSSimilarity(normalization="sim1"), 4, spare=0),
    Job(LCSSimilarity(order="popularity", preference="mean", confidence=2), 3, spare=2),
    Job(LCSSimilarity(GENRES, 0, "time", kernel="lanes"), 6),
    Job(LCSSimilarity(order="time", kernel="sparse"), 500),
    Job(LCSSimilarity(order="time", kernel="count"), threshold=1 / 16),
    Job(LCSSimilarity(), 3, threshold=0.1),
]


@pytest.mark.parametrize("as_id", [int, str])
@pytest.mark.parametrize("job", JOBS, ids=range(len(JOBS)))
def test_a_run_of_updates_equals_rebuilds(tmp_path, job, as_id):
    rng = np.random.default_rng(JOBS.index(job))
    rows = oracles.random_rows(rng, users=150, items=40, size=800, repeats=as_id is str)

    def data():
        return Interactions(*zip(*((as_id(user), *rest) for user, *rest in rows), strict=True))

    job.run(data(), store := tmp_path / "store")
    computed = []
    for day in range(5):
        gone = rng.choice(data().user_ids, 3).astype(int)
        rows = [row for row in rows if row[0] not in gone and rng.random() > 0.003]
        rows += [
            (int(rng.integers(450)), 7 * int(rng.integers(40 + day)), 4.5, 20 + day)
            for _ in range(6)
        ]
        computed.append(precompute.update(store, data()).computed)
        job.run(data(), tmp_path / "rebuilt")
        assert Neighbors.load(store) == Neighbors.load(tmp_path / "rebuilt")
    assert np.median(computed) < 75
    assert precompute.update(store, data()).computed == 0
    if job.histories:
        assert (
            UserKNN.load(store).recommend_all()
            == UserKNN(job.similarity, 5).fit(data()).recommend_all()
        )


def test_a_saved_model_keeps_its_settings_and_a_function_may_change(synthetic, tmp_path):
    data, store = synthetic.interactions, tmp_path / "store"
    UserKNN(LCSSimilarity(lambda item: [item]), 7, q=2).fit(data).save(store)
    with pytest.raises(ValueError, match="was not saved"):
        precompute.update(store, data)
    for similarity in (
        LCSSimilarity(lambda item: [item]),
        LCSSimilarity(lambda item: [min(item, 398)]),
    ):
        summary = precompute.update(store, data, similarity=similarity)
        assert (
            UserKNN.load(store).recommend_all()
            == UserKNN(similarity, 7, q=2).fit(data).recommend_all()
        )
    assert 0 < summary.computed < 150


def test_only_the_new_rows_are_refused(synthetic, tmp_path):
    data, store = synthetic.interactions, tmp_path / "store"
    Job(LCSSimilarity()).run(data, store)
    with pytest.raises(ValueError, match="not just new rows"):
        precompute.update(store, data.take(data.users < 20))
    assert len(Neighbors.load(store)) == 300
    assert precompute.update(store, data.take(data.users < 20), shrink=True).users == 19
