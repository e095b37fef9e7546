"""What a release has saved opens in every later one, with the same answers. Never regenerate it."""

import json
import shutil
from pathlib import Path

import frozen
import pytest

import lcsrec
from lcsrec import Interactions, Neighbors, Recommender, UserKNN, precompute
from lcsrec._store import VERSION

DATA = Interactions(frozen.USERS, frozen.ITEMS, times=frozen.TIMES)


@pytest.fixture(params=range(1, VERSION + 1))
def folder(request):
    return Path(__file__).with_name(f"version-{request.param}")


def expected(folder):
    return json.loads((folder / "answers.json").read_text())


def test_models_give_their_answers_and_keep_them_when_saved_again(folder, tmp_path):
    for name, answers in expected(folder).items():
        if name != "neighbors":
            assert (
                f"version-{precompute.describe(folder / name, verify=True)['version']}"
                == folder.name
            )
            model = Recommender.load(folder / name)
            model.save(tmp_path / name)
            assert (
                frozen.answers(model)
                == frozen.answers(Recommender.load(tmp_path / name))
                == answers
            )


def test_settings_and_exported_neighbours(folder):
    lists = {user: list(map(tuple, found)) for user, found in expected(folder)["neighbors"].items()}
    fitted = lcsrec.load_settings(folder / "settings.json").fit(DATA).neighbors
    for neighbors in fitted, *map(Neighbors.load, folder.glob("neighbors.*")):
        assert {user: list(ranking) for user, ranking in neighbors.items()} == lists


def test_batches_and_the_neighbours_of_items(tmp_path):
    folder = Path(__file__).with_name("version-3")
    store = shutil.copytree(folder / "appended", tmp_path / "appended")
    precompute.update(store, frozen.BATCH, append=True)
    assert len(UserKNN.load(store).data) == len(DATA) + 2
    for neighbors in map(Neighbors.load, folder.glob("of-items*")):
        assert neighbors == Neighbors.load(folder / "items")
        assert repr(neighbors) == f"<Neighbors of {len(set(frozen.ITEMS))} items>"


@pytest.mark.parametrize("version", range(2, VERSION + 1))
def test_an_index_of_sequences(version):
    index = lcsrec.SequenceIndex.load(Path(__file__).with_name(f"version-{version}") / "index")
    assert list(index.search([["a", (1, "b")]], normalization="sim1")[0]) == [("x", 2), ("y", 1)]


@pytest.mark.parametrize("version", range(2, VERSION + 1))
def test_a_next_item_model(version):
    folder = Path(__file__).with_name(f"version-{version}")
    scores = dict(lcsrec.NextItem.load(folder / "next").recommend_for([4, 1, 9], 30))
    # Its single-precision logarithms differ a little between CPUs.
    assert scores == pytest.approx(dict(json.loads((folder / "next.json").read_text())), abs=1e-3)


@pytest.mark.parametrize("name", ["timed", "threshold"])
def test_an_update_keeps_the_order_of_equal_times(folder, tmp_path, name):
    before = UserKNN.load(folder / name).neighbors
    precompute.update(store := shutil.copytree(folder / name, tmp_path / name), DATA)
    assert UserKNN.load(store).neighbors == before
    assert precompute.describe(store)["model"]["k"] == {"timed": 4, "threshold": None}[name]
