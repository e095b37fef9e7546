import pytest

from lcsrec._core import parallel
from lcsrec._store import writer


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(parallel, "MOST_ROWS", 32)
    monkeypatch.setattr(writer, "CHECKPOINT_SECONDS", 0)


@pytest.fixture
def files_of():
    return lambda store: {file.name: file.read_bytes() for file in store.glob("*/*.npy")}
