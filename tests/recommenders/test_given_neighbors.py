"""Precomputed neighbours serve their own data and later states of it, and nothing else."""

from dataclasses import replace

import numpy as np
import pytest

import lcsrec
from lcsrec import (
    Blend,
    InputError,
    Interactions,
    ItemKNN,
    LCSSimilarity,
    Neighbors,
    UserKNN,
    baselines,
)


@pytest.fixture(params=["memory", "store", "no sketch"])
def kept(request, tmp_path):
    def keep(neighbors):
        if request.param == "no sketch":  # as in a version 1 store
            digest = neighbors.provenance.digest._replace(sketch=None)
            neighbors.provenance = replace(neighbors.provenance, data=digest)
        if request.param == "memory":
            return neighbors
        neighbors.save(tmp_path / "store")
        return Neighbors.load(tmp_path / "store")

    return keep


def test_unrelated_data_is_refused(synthetic, kept):
    other = lcsrec.synthetic_data(300, 400, 9000, seed=7).interactions
    with pytest.raises(InputError, match="not computed from these users' histories"):
        UserKNN(kept(LCSSimilarity().neighbors(other))).fit(synthetic.interactions)


def test_yesterdays_neighbours_serve_todays_data(synthetic, kept, tmp_path):
    today = synthetic.interactions
    yesterday = today.take((today.times < np.quantile(today.times, 0.85)) & (today.users % 9 > 0))
    neighbors = LCSSimilarity().neighbors(yesterday)
    model = UserKNN(kept(neighbors)).fit(today)
    assert model.neighbors[1] == neighbors[1]
    assert not model.recommend(1).filled.any()
    assert model.recommend(9).filled.all()
    model.save(tmp_path / "model")
    assert UserKNN(Neighbors.load(tmp_path / "model")).fit(today).recommend(1) == model.recommend(1)


def test_users_neighbours_are_not_items(synthetic, kept, tmp_path):
    data = synthetic.interactions
    by_item = kept(LCSSimilarity().neighbors(data.transposed()))
    assert ItemKNN(by_item).fit(data).recommend_all() == ItemKNN().fit(data).recommend_all()
    with pytest.raises(InputError, match=r"compute them from data\.transposed"):
        ItemKNN(kept(LCSSimilarity().neighbors(data))).fit(data)
    LCSSimilarity().neighbors(data).save(tmp_path / "n.csv")
    with pytest.raises(InputError, match="neighbours of users, not of items"):
        ItemKNN(Neighbors.load(tmp_path / "n.csv")).fit(data)


def test_item_features_are_refused_inside_a_blend(synthetic):
    for similarity in LCSSimilarity(synthetic.genres), baselines.ContentCosine(synthetic.genres):
        with pytest.raises(InputError, match="no item features"):
            ItemKNN(Blend([(Blend([(similarity, 1, 1)]), 1, 1)]))


def test_sim1_graphs_share_one_scale():
    def distance(query):
        found = lcsrec.lcs_neighbors([query], 1, normalization="sim1", others=[[1, 2]])
        return found.to_sklearn().data.item()

    assert (distance([1, 2]), distance([1, 5]), distance([7])) == (1 / 3, 1 / 2, 1)


@pytest.mark.parametrize("name", ["n.csv", "n.parquet", "n.npz", "store"])
@pytest.mark.parametrize("normalization", ["sim1", "sim2"])
def test_a_loaded_graph_is_the_same(tmp_path, name, normalization):
    data = Interactions([1, 1, 2, 2, 3, 3, 4, 5], [1, 2, 1, 2, 2, 3, 9, 9])
    neighbors = LCSSimilarity(normalization=normalization).neighbors(data, 2)
    neighbors.save(tmp_path / name)
    expected, loaded = neighbors.to_sklearn(), Neighbors.load(tmp_path / name).to_sklearn()
    assert np.diff(loaded.indptr).tolist() == [3] * 5
    assert (loaded.indices.tolist(), loaded.data.tolist()) == (
        expected.indices.tolist(),
        expected.data.tolist(),
    )


def test_a_table_of_ones_does_not_say_its_scale(tmp_path):
    lcsrec.lcs_neighbors([[1, 2], [1, 3]], normalization="sim1").save(tmp_path / "n.csv")
    with pytest.raises(InputError, match="pass distance="):
        Neighbors.load(tmp_path / "n.csv").to_sklearn()
