import pytest

from lcsrec.data import draft
from lcsrec.precompute import job


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(job, "_MOST_ROWS", 32)
    monkeypatch.setattr(draft, "_CHECKPOINT_SECONDS", 0)


@pytest.fixture
def files_of():
    return lambda store: {file.name: file.read_bytes() for file in store.glob("*/*.npy")}
