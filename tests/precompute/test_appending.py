"""Appending a day's events and forgetting users both equal a rebuild."""

import os
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import oracles
import pytest
from kills import killed_at

import lcsrec
from lcsrec import (
    Interactions,
    ItemKNN,
    LCSSimilarity,
    Neighbors,
    NextItem,
    Recommender,
    StoreError,
    UserKNN,
    UserRidge,
    _store,
    baselines,
    precompute,
)
from lcsrec.precompute import Job, update

IN_TIME = LCSSimilarity(delta=1, order="time")
JOB = Job(IN_TIME, 5, histories=True)


def data_of(rows, as_id=int):
    return Interactions(*zip(*((as_id(user), *rest) for user, *rest in rows), strict=True))


def rows_and_batch(seed=0):
    """The batch has new users, a new item and rating, repeats, and times that tie with old ones."""
    rng = np.random.default_rng(seed)
    rows = oracles.random_rows(rng, users=150, items=40, size=900, repeats=True)
    batch = [(user, rows[i + 1][1], 4.25, time) for i, (user, _, _, time) in enumerate(rows[:8])]
    return rows, [*batch, (9001, rows[0][1], 3.0, 5), (9001, 77_777, 3.0, 5), rows[20]]


def histories_of(files):
    return {name: file for name, file in files.items() if not name.startswith("neighbors.")}


@pytest.mark.parametrize("as_id", [int, str])
def test_a_job_takes_batches_once_and_forgets(tmp_path, files_of, as_id):
    (rows, batch), store, rebuilt = rows_and_batch(), tmp_path / "store", tmp_path / "rebuilt"

    def check(rows):
        JOB.run(data_of(rows, as_id), rebuilt)
        assert Neighbors.load(store) == Neighbors.load(rebuilt)
        assert histories_of(files_of(store)) == histories_of(files_of(rebuilt))

    JOB.run(data_of(rows, as_id), store)
    assert 0 < update(store, data_of(batch[:5], as_id), append=True).computed < 40
    update(store, data_of(batch[5:], as_id), append=True)
    for again in batch[:5], batch[:4:-1], rows:
        assert update(store, data_of(again, as_id), append=True).computed == 0
    check(rows + batch)
    gone = [9001, rows[0][0]]
    for _ in range(2):
        update(store, forget=map(as_id, gone))
        update(store, data_of(batch[5:], as_id), append=True)  # a retry must not bring them back
        check([row for row in rows + batch if row[0] not in gone])


@pytest.mark.parametrize(
    "model",
    [
        UserKNN(IN_TIME, 4, q=2),
        UserKNN(baselines.Cosine(), 4),
        UserKNN(k=3, skip_covered=True),
        ItemKNN(IN_TIME, 4),
        UserRidge(),
        baselines.EASE(),
        baselines.Popularity(),
    ],
    ids=repr,
)
def test_any_model_equals_a_new_fit(tmp_path, model):
    (rows, batch), store = rows_and_batch(), tmp_path / "store"
    model.fit(data_of(rows)).save(store)
    for _ in range(2):
        update(store, data_of(batch), append=True)
    assert (
        Recommender.load(store).recommend_all() == model.fit(data_of(rows + batch)).recommend_all()
    )
    update(store, forget=rows[0][0])
    model.fit(data_of([row for row in rows + batch if row[0] != rows[0][0]]))
    assert Recommender.load(store).recommend_all() == model.recommend_all()


def test_next_item_keeps_its_ranker_until_someone_is_forgotten(tmp_path):
    data, store = lcsrec.synthetic_data(150, 150, 2500).interactions, tmp_path / "store"
    is_late = data.times > np.quantile(data.times, 0.98)
    first, whole = NextItem().fit(data.take(~is_late)), NextItem().fit(data)
    first.save(store)
    update(store, data.take(is_late), append=True)
    state = NextItem.load(store).state
    assert first.state["next_ranker_network_of_hidden"].any()
    for name, array in state.items():
        np.testing.assert_array_equal(array, (first if "ranker" in name else whole).state[name])
    del state, array  # Windows deletes no file that they map
    update(store, forget=[7])
    rest = NextItem().fit(data.take(data.users != 7))
    assert NextItem.load(store).recommend_all() == rest.recommend_all()


@pytest.mark.parametrize(
    "job",
    [
        Job(IN_TIME, 10, spare=4),
        Job(IN_TIME, threshold=0.01),
        Job(IN_TIME, full=True),
        Job(IN_TIME, 10, histories=True),
    ],
    ids=["lists", "threshold", "full", "model"],
)
def test_no_trace_of_a_forgotten_user(tmp_path, job):
    rows = [(f"u{user}", f"i{item}", *rest) for user, item, *rest in rows_and_batch()[0]]
    secret = [("Zebedee", item, rating, 987_654_321) for _, item, rating, _ in rows[:30]]
    store, rebuilt = tmp_path / "store", tmp_path / "rebuilt"
    job.run(data_of([*secret, ("Zebedee", "quince", 1, 1), *rows], str), store)
    update(store, forget="Zebedee")
    content = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    for trace in b"Zebedee", b"quince", np.int64(987_654_321).tobytes():
        assert trace not in content
    job.run(data_of(rows, str), rebuilt)
    load = (lambda path: precompute.LengthMatrix(path).neighbors()) if job.full else Neighbors.load
    assert load(store) == load(rebuilt)
    assert job.full or update(store, data_of(rows, str)).computed == 0


def test_what_needs_the_histories_is_refused_without_them(tmp_path):
    (rows, batch), store = rows_and_batch(), tmp_path / "store"
    job = Job(IN_TIME, 2, spare=0)
    job.run(data_of(rows), store)
    before = Neighbors.load(store)
    user = before[rows[0][0]].ids[0]
    with pytest.raises(StoreError, match="histories=True"):
        update(store, data_of(batch), append=True)
    with pytest.raises(StoreError, match="fall short of k; give today's data"):
        update(store, forget=[user])
    assert Neighbors.load(store) == before
    del before  # Windows deletes no file that it maps
    update(store, data_of(rows), forget=[user])
    rest = data_of([row for row in rows if row[0] != user])
    assert Neighbors.load(store) == IN_TIME.neighbors(rest, 2)


def test_an_update_never_overwrites_one_that_came_between(tmp_path, monkeypatch):
    (rows, batch), store = rows_and_batch(), tmp_path / "store"
    JOB.run(data_of(rows), store)
    prepare = precompute.run.JobRun.prepare

    def overtaken(run, n_jobs):
        monkeypatch.setattr(precompute.run.JobRun, "prepare", prepare)
        update(store, data_of(batch[:3]), append=True)

    monkeypatch.setattr(precompute.run.JobRun, "prepare", overtaken)
    with pytest.raises(StoreError, match="another job has changed"):
        update(store, data_of(batch[3:]), append=True)
    assert len(UserKNN.load(store).data) == len(rows) + 3


@pytest.mark.filterwarnings("ignore:This process.*is multi-threaded")
@pytest.mark.parametrize("change", ["append", "forget"])
def test_kills_with_a_reader_open(tmp_path, files_of, change):
    (rows, batch), store = rows_and_batch(), tmp_path / "store"
    options = {"forget": [rows[0][0]]}
    if change == "append":
        options = {"data": data_of(batch), "append": True}
    old = UserKNN(IN_TIME, 5).fit(data_of(rows)).recommend_all()

    def killed(step):
        JOB.run(data_of(rows), store, 1)
        reader = UserKNN.load(store)
        was_killed = killed_at(step, lambda: update(store, n_jobs=1, **options))
        assert reader.recommend_all() == old
        return was_killed

    last = 0
    for bit in range(12, -1, -1):
        last += (1 << bit) * killed(last + (1 << bit))
    assert not killed(10**9)
    expected, new = files_of(store), UserKNN.load(store).recommend_all()
    states = []
    for step in [*np.random.default_rng(0).integers(last, size=6), *range(last - 400, last, 20)]:
        killed(step)
        states.append([old, new].index(UserKNN.load(store).recommend_all()))
        update(store, **options)
        assert files_of(store) == expected
        assert len(list(store.iterdir())) == 2
        assert not (tmp_path / "store.partial").exists()
    assert set(states) == {0, 1}


def test_the_commands_read_a_small_batch_as_the_store_was_read(lcsrec_command):
    first, second = "al,1\nal,2\n007,2\n007,1\nbo,3\n", "007,3\n12,1\n12,2\n"
    for name, text in ("first", first), ("second", second), ("both", first + second):
        Path(f"{name}.csv").write_text(f"user,item\n{text}")
    options = "--time-column row --order time --histories"
    lcsrec_command(f"neighbors first.csv {options} -o store")
    lcsrec_command(f"neighbors both.csv {options} -o rebuilt")
    assert "updated store" in lcsrec_command("update store second.csv --append").stderr
    assert "this batch before" in lcsrec_command("update store second.csv --append").stderr
    assert UserKNN.load("store").data.fingerprint == UserKNN.load("rebuilt").data.fingerprint
    assert lcsrec_command("similar store --user 12 -n 1").stdout.splitlines() == [
        "user,neighbor,rank,similarity",
        "12,al,1,1",
    ]
    assert "has no user 'cy'" in lcsrec_command("update store --forget al --forget cy").stderr
    assert list(Neighbors.load("store")) == ["007", "12", "bo"]
    assert "give RATINGS" in lcsrec_command("update store --append", 2).stderr


def test_counts_are_rated_again_with_the_new_ones(tmp_path):
    rng, store = np.random.default_rng(0), tmp_path / "store"
    users, items, counts = rng.integers(1, 30, (3, 400))
    job = Job(LCSSimilarity(delta=0), 5, histories=True)
    job.run(Interactions(users[:350], items[:350], counts=counts[:350]).counts_to_ratings(), store)
    update(store, Interactions(users[350:], items[350:], counts=counts[350:]), append=True)
    whole = Interactions(users, items, counts=counts).counts_to_ratings()
    assert Neighbors.load(store) == job.similarity.neighbors(whole, 5)


def test_the_neighbours_of_items_are_called_so_everywhere(lcsrec_command, synthetic):
    data = synthetic.interactions
    expected, item = ItemKNN(k=5).fit(data).neighbors, data.item_ids[3]
    lcsrec_command("fit ratings.csv --model item-lcs -k 5 -o model")
    for name in "items.csv", "items.parquet", "items.npz", "items":
        lcsrec_command(f"export model -o {name}")
        assert Neighbors.load(name) == expected
        assert repr(Neighbors.load(name)).endswith(" items>")
    assert list(expected.to_frame()) == ["item", "neighbor", "rank", "similarity"]
    Path("titles.csv").write_text(f"item,title\n{expected[item].ids[0]},=Up\n")
    lines = lcsrec_command(f"similar model --item {item} --titles titles.csv").stdout.splitlines()
    assert [int(line.split(",")[1]) for line in lines[1:]] == expected[item].ids.tolist()
    assert lines[1].endswith(",'=Up")
    assert "neighbours of items" in lcsrec_command("similar model --user 1", 2).stderr
    lcsrec_command("update items ratings.csv --forget 1")
    assert Neighbors.load("items") == ItemKNN(k=5).fit(data.take(data.users != 1)).neighbors


def test_a_dense_job_computes_each_pair_once_and_resumes(synthetic, tmp_path, monkeypatch):
    monkeypatch.setattr(precompute.run, "WORTH_MIRRORING", 0)
    monkeypatch.setattr(lcsrec.lcs.run, "ROUND_COST", 1e6)
    monkeypatch.setattr(lcsrec.lcs.run, "_ROUND_COST_PER_ENTRY", 0)
    data, add, added = synthetic.interactions, lcsrec.lcs.run.PairRounds.add, []

    def until_the_fourth(pairs, best, queries, workers):
        add(pairs, best, queries, workers)
        added.append(queries)
        if len(added) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(lcsrec.lcs.run.PairRounds, "add", until_the_fourth)
    for kernel in "lanes", "patience":
        added.clear()
        similarity = LCSSimilarity(synthetic.genres, 0, kernel=kernel)
        with pytest.raises(KeyboardInterrupt):
            Job(similarity, 7).run(data, tmp_path / kernel)
        Job(similarity, 7).run(data, tmp_path / kernel)
        assert added[4] == added[3]
        assert len(added) == len(set(added)) + 1
        assert Neighbors.load(tmp_path / kernel) == similarity.neighbors(data, 7, kernel="two-row")
        assert not (tmp_path / f"{kernel}.partial").exists()


def test_a_finished_update_stands_if_the_next_job_begins_at_once(tmp_path, monkeypatch):
    (rows, batch), store = rows_and_batch(), tmp_path / "store"
    JOB.run(data_of(rows), store)

    def beside_the_next_job(target):
        with _store.write_store(target) as writer:
            writer.put("its.work", np.arange(3))
            return _store.clear_leftovers(target)

    monkeypatch.setattr(precompute.updates, "clear_leftovers", beside_the_next_job)
    update(store, data_of(batch), append=True)
    assert 9001 in Neighbors.load(store)
    # Windows kept the files that the update itself mapped, and now the next job has the lock.
    with pytest.raises(StoreError, match="rows remain") if os.name == "nt" else nullcontext():
        update(store, forget=[9001])
    assert 9001 not in Neighbors.load(store)
