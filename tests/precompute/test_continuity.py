"""An update reads data as the store's was read, and replaces the store only with a working one."""

import os
import shutil
from pathlib import Path

import frozen
import numpy as np
import pandas as pd
import pytest

import lcsrec
from lcsrec import InputError, Interactions, LCSSimilarity, Neighbors, UserKNN, precompute
from lcsrec.precompute import Job, continuity

VERSION_1 = Path(__file__).with_name("version-1")


@pytest.fixture
def events(lcsrec_command):
    rng = np.random.default_rng(0)
    names = "user_id", "session_id", "item_id", "product", "plays", "rating", "seconds"
    frame = pd.DataFrame({name: rng.integers(1, 20, 300) for name in names})
    frame["day"] = [f"0{day}/0{month}/2024" for day, month in rng.integers(1, 9, (300, 2))]
    frame.to_csv("e.csv", index=False)
    return frame


@pytest.mark.parametrize(
    "options",
    [
        "--user-column session_id --time-column none",
        "--item-column product --rating-column none --count-column none --time-column none",
        "--text-ids --time-column none",
        "--counts-to-ratings --delta 1 --time-column none",
        "--time-column day --time-format %d/%m/%Y --order time",
        "--time-column seconds --time-unit h --decay 0.5",
    ],
)
def test_an_update_reads_as_the_first_run_did(lcsrec_command, events, options):
    events[:250].to_csv("yesterday.csv", index=False)
    lcsrec_command(f"fit yesterday.csv {options} -o model")
    for _ in range(2):  # the second reads what the first recorded
        lcsrec_command("update model e.csv")
    assert (
        lcsrec_command("recommend model").stdout
        == lcsrec_command(f"recommend e.csv {options}").stdout
    )


def test_in_python_another_column_is_refused_unless_named(events):
    Job(LCSSimilarity()).run(data := lcsrec.read_interactions("e.csv", user=2, time=False), "store")
    with pytest.raises(InputError, match="users came from column 'session_id'"):
        precompute.update("store", lcsrec.read_interactions("e.csv", time=False))
    precompute.update(
        "store", Interactions(data.users, data.items, data.ratings, None, data.counts)
    )
    assert precompute.update("store", "e.csv").computed == 0
    renamed = lcsrec.read_interactions("e.csv", user="user_id", time=False)
    precompute.update("store", renamed)
    assert Neighbors.load("store") == LCSSimilarity().neighbors(renamed)


def test_features_and_seen_files_are_read_alike(lcsrec_command, events):
    items = np.arange(1, 20)
    pd.DataFrame({"item": items, "genre": items % 2, "maker": items % 7}).to_csv(
        "f.csv", index=False
    )
    options = "--user-column session_id --time-column none --features f.csv --feature-column maker"
    lcsrec_command(f"fit e.csv {options} -o model")
    before = lcsrec_command("recommend model --user 1").stdout
    lcsrec_command("update model e.csv --features f.csv")
    assert lcsrec_command("recommend model --user 1").stdout == before
    first = before.splitlines()[1].split(",")[1]
    Path("seen.csv").write_text(f"user_id,session_id,item_id\n2,1,{first}\n")
    assert f"\n1,{first}," not in lcsrec_command("recommend model --user 1 --seen seen.csv").stdout


@pytest.mark.parametrize("stored", ["arrays", "version 1"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"times": None}, "with ratings and times, and this data has ratings;"),
        ({"ratings": None, "counts": [1] * 8}, "this data has counts and times"),
        ({"users": range(8)}, "text as user ids, and today's are integers"),
        ({"items": list("abcdefgh")}, "integers as item ids, and today's are text"),
    ],
)
def test_other_roles_or_kinds_of_id_are_refused(tmp_path, files_of, stored, change, message):
    store = shutil.copytree(VERSION_1 / "model", tmp_path / "store")
    old = UserKNN.load(VERSION_1 / "model").data
    columns = {"users": old.users, "items": old.items, "ratings": old.ratings, "times": old.times}
    if stored == "arrays":
        UserKNN(decay=0.1).fit(Interactions(**columns, time_unit="D")).save(store)
    before = files_of(store)
    with pytest.raises(InputError, match=message):
        precompute.update(store, Interactions(**columns | change))
    assert files_of(store) == before


def test_small_times_are_seconds_only_where_version_1_took_them_so(tmp_path):
    store = shutil.copytree(VERSION_1 / "timed", tmp_path / "store")
    precompute.update(store, Interactions(frozen.USERS, frozen.ITEMS, times=frozen.TIMES))
    assert precompute.describe(store)["schema"]["time_unit"] == "epoch"
    dated = Interactions([1], [1], times=["2024-01-31"])
    assert continuity._schema_in_version_1(dated).time_unit is None


def test_a_store_that_cannot_serve_replaces_nothing(synthetic, tmp_path, files_of):
    data, store = synthetic.interactions, tmp_path / "store"
    UserKNN(decay=0.1).fit(data).save(store)
    before = files_of(store)
    steps = Interactions(data.users, data.items, data.ratings, np.arange(len(data)))
    with pytest.raises(InputError, match="could be in any unit"):
        precompute.update(store, steps)
    assert files_of(store) == before
    assert len(UserKNN.load(store).recommend(1)) == 10


@pytest.mark.parametrize("made_by", ["job", "model"])
def test_lists_without_a_k_grow_with_the_users(synthetic, tmp_path, made_by):
    data, store = synthetic.interactions, tmp_path / "store"
    first = data.take(data.users <= 5)
    if made_by == "job":
        Job(LCSSimilarity(), threshold=0, histories=True).run(first, store)
    else:
        UserKNN(k=None).fit(first).save(store)
    precompute.update(store, data)
    assert UserKNN.load(store).recommend_all() == UserKNN(k=999).fit(data).recommend_all()


@pytest.mark.parametrize(("k", "threshold"), [(None, 0.02), (3, None), (2, 0.02)])
@pytest.mark.parametrize("skip_covered", [False, True])
def test_a_new_history_gets_the_stored_limits(synthetic, tmp_path, k, threshold, skip_covered):
    everyone, others = (
        synthetic.interactions,
        synthetic.interactions.take(synthetic.interactions.users > 1),
    )
    job = Job(LCSSimilarity(), k, threshold=threshold, histories=True)
    job.run(everyone, tmp_path / "everyone")
    job.run(others, tmp_path / "others")
    expected = UserKNN.load(tmp_path / "everyone", fill=None).recommend(1)
    assert expected != UserKNN(fill=None).fit(everyone).recommend(1)
    given = UserKNN(Neighbors.load(tmp_path / "others"), fill=None, skip_covered=skip_covered)
    given.fit(others).save(tmp_path / "given")
    for model in (
        UserKNN.load(tmp_path / "others", fill=None),
        given,
        UserKNN.load(tmp_path / "given"),
    ):
        assert model.recommend_for(everyone.history(1)) == expected
    assert isinstance(UserKNN.load(tmp_path / "given").similarity, Neighbors)


@pytest.mark.parametrize(
    ("line", "stdin"),
    [
        ("neighbors ml -o ml/ratings.csv", False),
        ("recommend ml -o ml/ratings.csv", False),
        ("evaluate ml -o ml/ratings.csv", False),
        ("tune ml -o ml/ratings.csv", False),
        ("neighbors - -o ml/ratings.csv", True),
        ("recommend ratings.csv --seen ml/ratings.csv -o link.csv", False),
        ("evaluate ratings.csv --settings ml/ratings.csv -o ml/ratings.csv", False),
    ],
)
def test_no_command_writes_over_what_it_reads(lcsrec_command, line, stdin):
    os.mkdir("ml")
    content = Path(shutil.copy("ratings.csv", "ml")).read_bytes()
    # Windows lets few users make symbolic links.
    (os.link if os.name == "nt" else os.symlink)("ml/ratings.csv", "link.csv")
    assert "choose another name" in lcsrec_command(line, 2, content if stdin else None).stderr
    assert Path("ml/ratings.csv").read_bytes() == content


@pytest.mark.parametrize("name", ["n.csv", "n.parquet", "n.npz", "store"])
def test_an_earlier_result_is_replaced(lcsrec_command, name):
    for k in 2, 3:
        lcsrec_command(f"neighbors - -k {k} -o {name}", stdin=Path("ratings.csv").read_bytes())
    assert Neighbors.load(name).sizes.max() == 3
