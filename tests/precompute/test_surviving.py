"""Kills, full disks and shards all end in the same arrays."""

import os
import threading
import time

import numpy as np
import pytest
from kills import killed_at

from lcsrec import LCSSimilarity, Neighbors, StoreError, precompute
from lcsrec.precompute import Job

SIMILARITY = LCSSimilarity(delta=1, order="time")
JOB = Job(SIMILARITY, 10, histories=True)


@pytest.fixture
def expected(synthetic, tmp_path, files_of):
    JOB.run(synthetic.interactions, tmp_path / "plain", 1)
    return files_of(tmp_path / "plain")


@pytest.mark.filterwarnings("ignore:This process.*is multi-threaded")
def test_a_kill_at_any_point_leaves_a_whole_store_and_resumes(
    synthetic, tmp_path, files_of, expected
):
    data, store = synthetic.interactions, tmp_path / "store"
    old, new = LCSSimilarity().neighbors(data, 3), SIMILARITY.neighbors(data, 10)

    def killed(step):
        old.save(store)
        return killed_at(step, lambda: JOB.run(data, store, 1))

    last = 0
    for bit in range(13, -1, -1):
        last += (1 << bit) * killed(last + (1 << bit))
    resumed = []
    for step in [*np.random.default_rng(0).integers(last, size=20), *range(last - 150, last, 10)]:
        killed(step)
        assert Neighbors.load(store) in (old, new)
        resumed.append(JOB.run(data, store).resumed)
        assert files_of(store) == expected
        assert not (tmp_path / "store.partial").exists()
    assert len(set(resumed)) > 4


def interrupt(monkeypatch, job, data, path):
    compute = precompute.run.compute

    def until_halfway(solver, depth, block):
        if block.first > 150:
            raise KeyboardInterrupt
        return compute(solver, depth, block)

    with monkeypatch.context() as patch:
        patch.setattr(precompute.run, "compute", until_halfway)
        with pytest.raises(KeyboardInterrupt):
            job.run(data, path, 1)


def test_only_the_same_job_resumes(synthetic, tmp_path, monkeypatch):
    data, store, divisor = synthetic.interactions, tmp_path / "store", [2]
    job = Job(LCSSimilarity(lambda item: [item // divisor[0]]), 5)

    def alter_a_block():
        [file] = tmp_path.glob("store.partial/store/*/neighbors.values.npy")
        file.write_bytes(file.read_bytes()[:200] + b"\xff" + file.read_bytes()[201:])

    interrupt(monkeypatch, job, data, store)
    with pytest.raises(StoreError, match="is unfinished"):
        Neighbors.load(store)
    assert job.run(data, store) == (300, 140, 160)
    for change, next_job, next_data in (
        (lambda: divisor.insert(0, 3), job, data),
        (alter_a_block, job, data),
        (list, Job(job.similarity, 6), data),
        (list, job, data.take(np.arange(len(data) - 1))),
    ):
        interrupt(monkeypatch, job, data, store)
        change()
        assert next_job.run(next_data, store).resumed == 0
        assert Neighbors.load(store) == next_job.similarity.neighbors(next_data, next_job.k)


def test_a_long_job_for_a_table_resumes_too(synthetic, tmp_path, monkeypatch):
    monkeypatch.setattr(precompute.run, "WORTH_RESUMING", 0)
    interrupt(monkeypatch, Job(SIMILARITY), synthetic.interactions, tmp_path / "n.csv")
    assert not (tmp_path / "n.csv").exists()
    assert Job(SIMILARITY).run(synthetic.interactions, tmp_path / "n.csv").resumed == 160


def test_no_room_to_write(synthetic, tmp_path, files_of, expected):
    resource = pytest.importorskip("resource")
    data, store = synthetic.interactions, tmp_path / "store"
    old = LCSSimilarity().neighbors(data, 50)
    for path in store, tmp_path / "n.csv":
        old.save(path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (15_000, limits[1]))
    try:
        for call in (
            lambda: JOB.run(data, store),
            lambda: Job(SIMILARITY).run(data, tmp_path / "n.csv"),
        ):
            with pytest.raises(OSError, match="too large"):
                call()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Neighbors.load(store) == old == Neighbors.load(tmp_path / "n.csv")
    assert JOB.run(data, store).resumed > 100
    assert files_of(store) == expected


@pytest.mark.parametrize(
    "job",
    [JOB, Job(SIMILARITY, full=True), Job(SIMILARITY, threshold=0.02)],
    ids=["model", "full", "threshold"],
)
@pytest.mark.parametrize(("users", "count"), [(300, 3), (2, 5)])
def test_shards_merge_into_the_same_arrays(synthetic, tmp_path, files_of, job, users, count):
    data = synthetic.interactions.take(synthetic.interactions.users <= users)
    job.run(data, tmp_path / "whole")
    shards = [tmp_path / f"part{i}" for i in range(count)]
    assert (
        sum(job.run(data, path, shard=(i + 1, count)).users for i, path in enumerate(shards))
        == users
    )
    precompute.merge(shards[::-1], tmp_path / "merged")
    assert files_of(tmp_path / "merged") == files_of(tmp_path / "whole")
    assert precompute.describe(tmp_path / "merged") == precompute.describe(tmp_path / "whole")


def test_merge_names_the_wrong_shard(synthetic, tmp_path):
    for name, job, number in ("a", JOB, 1), ("b", JOB, 2), ("c", JOB, 3), ("x", Job(SIMILARITY), 3):
        job.run(synthetic.interactions, tmp_path / name, shard=(number, 3))
    for names, message in (
        ("ac", "missing: shard 2/3"),
        ("abbc", "2/3 is repeated"),
        ("xab", "x is from another job"),
    ):
        with pytest.raises(StoreError, match=message):
            precompute.merge([tmp_path / name for name in names], tmp_path / "out")
    with pytest.raises(StoreError, match="merge the shards first"):
        precompute.update(tmp_path / "a", synthetic.interactions)
    assert not (tmp_path / "out").exists()


def test_threads_stay_close_to_a_slow_writer():
    from lcsrec._core.parallel import Block, Workers

    started, lock = [], threading.Lock()

    def task(block):
        with lock:
            started.append(block.first)

    blocks = [Block(i, i + 1, 1) for i in range(40)]
    for place, (block, _) in enumerate(Workers(2, 1e12).map(task, blocks)):
        time.sleep(0.002)
        assert block.first == place >= len(started) - 6


def test_more_shards_than_files_may_be_open(synthetic, tmp_path, files_of):
    resource = pytest.importorskip("resource")
    data, job = synthetic.interactions.take(synthetic.interactions.users <= 60), Job(SIMILARITY)
    job.run(data, tmp_path / "whole")
    shards = [tmp_path / f"part{i}" for i in range(40)]
    for number, path in enumerate(shards, 1):
        job.run(data, path, shard=(number, 40))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    highest = max(map(int, os.listdir("/dev/fd")))
    resource.setrlimit(resource.RLIMIT_NOFILE, (highest + 70, limits[1]))
    try:
        precompute.merge(shards, tmp_path / "merged")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert files_of(tmp_path / "merged") == files_of(tmp_path / "whole")
