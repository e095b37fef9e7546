import errno
import os
import subprocess
import sys

import pytest

import lcsrec
from lcsrec import Neighbors
from lcsrec._core.atomic import replacing
from lcsrec._store import write_store

NEIGHBORS = lcsrec.lcs_neighbors([[1, 2], [2]])


@pytest.mark.filterwarnings("ignore:.*flock")
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks(tmp_path, monkeypatch, code):
    def refuse(*arguments):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    for name in "store", "n.csv":
        NEIGHBORS.save(tmp_path / name)
        assert Neighbors.load(tmp_path / name) == NEIGHBORS
    with write_store(tmp_path / "store"), pytest.raises(FileExistsError, match="another job"):
        NEIGHBORS.save(tmp_path / "store")
    assert sorted(os.listdir(tmp_path)) == ["n.csv", "store"]


@pytest.mark.parametrize("has_locks", [True, False])
def test_the_next_run_clears_what_a_kill_left(tmp_path, monkeypatch, has_locks):
    if not has_locks:
        pytest.importorskip("fcntl")
    no_locks = f"""
import fcntl
def refuse(*_): raise OSError({errno.ENOLCK}, '')
fcntl.flock = refuse"""
    code = f"""
import os, sys
{"" if has_locks else no_locks}
from lcsrec._core.atomic import replacing
with replacing(sys.argv[1]) as draft:
    draft.write_text("half")
    if len(sys.argv) > 2:
        os.kill(os.getpid(), 9)"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "n.csv", "kill"])
    assert [name[0] for name in os.listdir(tmp_path)] == ["."]
    subprocess.run([sys.executable, "-c", code, tmp_path / "n.csv"], check=True)
    assert os.listdir(tmp_path) == ["n.csv"]


def test_a_failure_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")

    def write():
        with replacing(tmp_path / "file") as draft:
            draft.write_text("new")
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        write()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("file", "old")]


def test_bytes_that_windows_text_mode_changes_are_kept(tmp_path):
    with replacing(tmp_path / "file") as draft:
        draft.write_bytes(b"\r\n\n\x1a")
    assert (tmp_path / "file").read_bytes() == b"\r\n\n\x1a"
