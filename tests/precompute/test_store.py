import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.cluster import DBSCAN
from sklearn.neighbors import KNeighborsClassifier

import lcsrec
from lcsrec import Interactions, LCSSimilarity, Neighbors, StoreError, UserKNN, precompute
from lcsrec._store import reader as store_reader
from lcsrec._store import write_store
from lcsrec.precompute import Job, LengthMatrix

SIMILARITY = LCSSimilarity(delta=1, order="time")
VERSION_1 = Path(__file__).with_name("version-1")


@pytest.mark.parametrize("kernel", ["auto", "count", "lanes", "sparse"])
def test_each_kind_of_job(synthetic, tmp_path, kernel):
    data, similarity = (
        synthetic.interactions,
        LCSSimilarity(delta=1, order="time", confidence=2, kernel=kernel),
    )
    everything = similarity.neighbors(data, 999)
    least = everything[1].scores[3]
    for k, threshold in (7, None), (None, least), (2, least), (0, None):
        Job(similarity, k, threshold=threshold).run(data, tmp_path / "store")
        found = {
            user: list(ranking) for user, ranking in Neighbors.load(tmp_path / "store").items()
        }
        assert found == {
            u: [p for p in r if p[1] >= (threshold or 0)][:k] for u, r in everything.items()
        }
    Job(similarity, full=True).run(data, tmp_path / "store")
    stored = LengthMatrix.load(tmp_path / "store")
    assert stored.neighbors(999) == everything
    for normalization, confidence in ("sim1", 0), ("sim3", 1), ("sim5", 4):
        other = LCSSimilarity(
            delta=1, order="time", confidence=confidence, normalization=normalization
        )
        options = {"normalization": normalization, "confidence": confidence}
        assert stored.neighbors(5, **options) == other.neighbors(data, 5)
        assert np.array_equal(stored.matrix([9, 2], **options), other.matrix(data, users=[9, 2]))
    assert [path.name for path in tmp_path.iterdir()] == ["store"]
    assert len(list((tmp_path / "store").iterdir())) == 2


@pytest.mark.parametrize("users", [[], [2**64 - 1, 3], ["é\n", "=1+1", "\ud800", "007"]], ids=len)
def test_any_ids_and_numpy_alone_reads_the_arrays(tmp_path, users):
    data = Interactions(users, [1] * len(users))
    Job(LCSSimilarity(), histories=True).run(data, tmp_path / "store")
    assert Neighbors.load(tmp_path / "store") == LCSSimilarity().neighbors(data)
    assert UserKNN.load(tmp_path / "store").data.users.tolist() == sorted(users)
    arrays = {file.stem: np.load(file) for file in tmp_path.glob("store/*/*.npy")}
    assert arrays["neighbors.values"].tolist() == [1] * len(users) * (len(users) - 1)


def test_version_1_opens_whole():
    """These stores are never regenerated: every later release must give these answers."""
    assert precompute.describe(VERSION_1 / "model", verify=True)["version"] == 1
    model = UserKNN.load(VERSION_1 / "model")
    assert list(model.neighbors["al"]) == [("bo", 4 / 9), ("cé", 1 / 6)]
    assert list(model.recommend("al")) == [(40, 4 / 9 * 2 + 1 / 6 * 5)]
    assert model.recommend_for([10, 20], ratings=[5, 4]).ids.tolist() == [30, 40]
    assert model.data.history("cé").times.tolist() == [7, 8]
    assert model.similarity.symbols[20].tolist() == ["b"]
    assert LengthMatrix.load(VERSION_1 / "lengths").lengths().tolist() == [
        [3, 2, 1],
        [2, 3, 0],
        [1, 0, 2],
    ]
    assert lcsrec.UserRidge.load(VERSION_1 / "ridge").recommend("al").ids.tolist() == [40]


def test_a_block_is_checked_when_first_read(tmp_path):
    data = lcsrec.synthetic_data(2000, 300, 30_000).interactions
    Job(SIMILARITY, histories=True).run(data, store := tmp_path / "store")
    [file] = store.glob("*/neighbors.columns.npy")
    file.write_bytes(file.read_bytes()[:-1] + b"\x7f")
    model = UserKNN.load(store)
    assert model.recommend(1) == UserKNN(SIMILARITY).fit(data).recommend(1)
    for call in lambda: model.recommend(2000), lambda: precompute.describe(store, verify=True):
        with pytest.raises(StoreError, match=r"neighbors\.columns\.npy: block \d does not match"):
            call()


def test_positions_out_of_range_never_reach_a_kernel(tmp_path):
    neighbors = lcsrec.lcs_neighbors([[1], [1]])
    neighbors.encoded.rows.columns[:] = -5
    with pytest.raises(StoreError, match="out of range"):
        neighbors.save(tmp_path / "store")  # which reads the store before it publishes it
    # On Windows the error's traceback holds the draft open, so only the next run can clear it.
    assert set(os.listdir(tmp_path)) <= ({"store.partial"} if os.name == "nt" else set())


@pytest.mark.parametrize(
    ("pattern", "change", "message"),
    [
        ("manifest.json", lambda b: b.replace(b'"version": 1', b'"version": 99'), "upgrade lcsrec"),
        ("manifest.json", lambda b: b.replace(b'"k": 2', b'"k": 1'), "does not match its checksum"),
        ("manifest.json", lambda b: b[:99], "is not JSON"),
        ("manifest.json", lambda b: b"[]", "not lcsrec's"),
        ("manifest.json", None, "holds no manifest"),
        ("*/weights.values.npy", lambda b: b[:-8], "cut short"),
        ("*/weights.values.npy", lambda b: b"", "header has changed"),
        ("*/weights.values.npy", None, "weights.values.npy is missing"),
    ],
)
def test_a_damaged_or_newer_store(tmp_path, pattern, change, message):
    [file] = shutil.copytree(VERSION_1 / "model", tmp_path / "store").glob(pattern)
    file.write_bytes(change(file.read_bytes())) if change else file.unlink()
    with pytest.raises(StoreError, match=message):
        UserKNN.load(tmp_path / "store")


def test_a_reader_outlives_a_replacement(synthetic, tmp_path, monkeypatch):
    data, store = synthetic.interactions, tmp_path / "store"
    Job(SIMILARITY, 5).run(data, store)
    reader = Neighbors.load(store)
    (store / "notes.txt").write_text("mine")
    Job(LCSSimilarity(), 3).run(data, store)
    assert reader == SIMILARITY.neighbors(data, 5)
    assert (store / "notes.txt").read_text() == "mine"

    def replaced_while_opening(*arguments):
        monkeypatch.undo()
        Job(SIMILARITY, 2).run(data, store)
        return store_reader.map_file(*arguments)

    monkeypatch.setattr(store_reader, "map_file", replaced_while_opening)
    assert Neighbors.load(store) == SIMILARITY.neighbors(data, 2)


def test_what_is_not_ours_stays(synthetic, tmp_path):
    (tmp_path / "file").write_text("mine")
    for folder in "folder", "store.partial":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "manifest.json").write_text(json.dumps("mine"))
    for name in "file", "folder", "store", ".":
        with pytest.raises(FileExistsError, match=r"something else is there|is in the way"):
            Job(SIMILARITY).run(synthetic.interactions, tmp_path / name)
    assert sum("mine" in file.read_text() for file in tmp_path.rglob("*") if file.is_file()) == 3
    with write_store(tmp_path / "busy"), pytest.raises(FileExistsError, match="another job"):
        Job(SIMILARITY).run(synthetic.interactions, tmp_path / "busy")


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".npz"])
@pytest.mark.parametrize("in_memory", [True, False])
def test_files_for_other_tools(synthetic, tmp_path, monkeypatch, suffix, in_memory):
    monkeypatch.setattr(precompute.run, "WORTH_RESUMING", 1e99 * in_memory)
    numbered = synthetic.interactions
    data = Interactions([f"=u{user}" for user in numbered.users], numbered.items)
    expected = LCSSimilarity().neighbors(data, 4)
    Job(LCSSimilarity(), 4).run(data, path := tmp_path / f"n{suffix}")
    assert list(tmp_path.iterdir()) == [path]
    assert Neighbors.load(path) == expected
    if suffix == ".npz":
        assert (scipy.sparse.load_npz(path) != expected.to_scipy()).nnz == 0
        assert np.load(path)["row_ids"].tolist() == data.user_ids.tolist()
    elif suffix == ".parquet":
        assert pd.read_parquet(path).values.tolist() == expected.to_frame().values.tolist()
    else:
        table = pd.read_csv(path, sep="\t" if suffix == ".tsv" else ",")
        assert table["neighbor"].tolist() == ("'" + expected.to_frame()["neighbor"]).tolist()


@pytest.mark.filterwarnings("error")
def test_scikit_learn_takes_the_graph():
    users = np.repeat(np.arange(30), 3)
    items = users // 10 * 100 + np.random.default_rng(0).integers(5, size=90)
    data = Interactions([*users, 30], [*items, 999])
    graph = LCSSimilarity().neighbors(data, 12).to_sklearn()
    distances = 1 - LCSSimilarity().matrix(data)
    assert np.array_equal(graph.data.reshape(31, 13), np.sort(distances)[:, :13])
    assert graph.indices[::13].tolist() == list(range(31))
    clusters = DBSCAN(0.95, min_samples=2, metric="precomputed")
    assert clusters.fit_predict(graph).tolist() == clusters.fit_predict(distances).tolist()
    classifier = KNeighborsClassifier(3, metric="precomputed").fit(graph, np.arange(31) // 10)
    new = LCSSimilarity().search(data).nearest(Interactions([1, 1, 2, 2], [201, 202, 1, 2]), 5)
    assert classifier.predict(new.to_sklearn()).tolist() == [2, 0]
