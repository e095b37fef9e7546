import os
from pathlib import Path

import pytest
from hypothesis import settings

import lcsrec

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("LCSREC_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set LCSREC_DATA to the folder of real data sets")
    return folder


@pytest.fixture(scope="session")
def synthetic():
    return lcsrec.synthetic_data(users=300, items=400, interactions=9000, seed=1)
