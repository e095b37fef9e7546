"""Stores and files under Windows' rules, which Wine applies only in part.

Python opens files without FILE_SHARE_DELETE, and a mapping keeps a handle. So Windows neither
removes, renames nor replaces such a file, nor renames a folder that holds one. It flushes only
files that are open for writing, and has no madvise.
"""

import errno
import mmap
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

import lcsrec
from lcsrec import LCSSimilarity, Neighbors, StoreError, UserKNN, precompute
from lcsrec.precompute import Job, update

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds open files in /proc")
JOB = Job(LCSSimilarity(order="time"), 5, histories=True)


def in_use():
    """A mapping holds a descriptor here too."""
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            if (path := Path(os.readlink(f"/proc/self/fd/{descriptor}"))).is_file():
                yield path


@pytest.fixture(autouse=True)
def _windows_rules(monkeypatch):
    import fcntl

    def refusing(action):
        def act(*paths, dir_fd=None):
            folder = Path(os.readlink(f"/proc/self/fd/{dir_fd}") if dir_fd else "")
            for path in paths:
                if any(file.is_relative_to((folder / path).resolve()) for file in in_use()):
                    raise PermissionError(errno.EACCES, "Access is denied", str(path))
            return action(*(folder / path for path in paths))

        return act

    def fsync(descriptor):
        is_file = Path(f"/proc/self/fd/{descriptor}").is_file()
        if is_file and fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, "Bad file descriptor")

    for name in "unlink", "remove", "rename", "replace":
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.delattr(mmap, "MADV_DONTNEED")
    monkeypatch.setattr(lcsrec._core.atomic, "_PAUSES", (0, 0.05, 0.2))


def generations(store):
    return len(list(store.glob("arrays-*")))


def test_every_writer_publishes_and_leaves_nothing_behind(synthetic, tmp_path, monkeypatch):
    monkeypatch.setattr(precompute.run, "WORTH_RESUMING", 0)
    data = synthetic.interactions
    expected = JOB.similarity.neighbors(data, 5)
    for _ in "new", "replacing":
        for number in 1, 2:
            JOB.run(data, tmp_path / f"part{number}", shard=(number, 2))
        precompute.merge(tmp_path.glob("part?"), tmp_path / "merged")
        UserKNN(JOB.similarity, 5).fit(data).save(tmp_path / "model")
        Job(JOB.similarity, 5).run(data, tmp_path / "table.csv")
        expected.save(tmp_path / "matrix.npz")
        lcsrec.NextItem().fit(data.take(data.users < 9)).save(tmp_path / "next")
    names = ["matrix.npz", "merged", "model", "table.csv"]
    assert all(Neighbors.load(tmp_path / name) == expected for name in names)
    assert sorted(os.listdir(tmp_path)) == sorted([*names, "next", "part1", "part2"])
    assert generations(tmp_path / "merged") == generations(tmp_path / "next") == 1


def test_a_reader_survives_an_update_and_its_files_go_later(synthetic, tmp_path):
    data, store = synthetic.interactions, tmp_path / "store"
    JOB.run(before := data.take(data.users > 9), store)
    reader = Neighbors.load(store)
    update(store, data.take(data.users == 9), append=True)
    assert reader == JOB.similarity.neighbors(before, 5)
    assert (len(Neighbors.load(store)), generations(store)) == (292, 2)
    del reader
    update(store, data)
    assert generations(store) == 1


def test_rows_that_remain_are_said_to(synthetic, tmp_path):
    JOB.run(synthetic.interactions, store := tmp_path / "store")
    reader = UserKNN.load(store)
    with pytest.raises(StoreError, match=r"their rows remain in .*arrays-"):
        update(store, forget=[7])
    assert 7 not in Neighbors.load(store)
    del reader
    update(store, forget=[7, 8])
    assert generations(store) == 1


def test_a_file_that_is_open_for_a_moment_or_for_long(tmp_path):
    old, new = lcsrec.lcs_neighbors(["ab", "b"]), lcsrec.lcs_neighbors(["a", "ab", "abc"])
    old.save(table := tmp_path / "table.csv")
    with table.open(), pytest.raises(PermissionError, match="another program may have it open"):
        new.save(table)
    assert Neighbors.load(table) == old
    old.save(store := tmp_path / "store")
    threading.Timer(0.1, (store / "manifest.json").open().close).start()
    new.save(store)
    assert Neighbors.load(store) == new
