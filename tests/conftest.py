import os
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import settings

import lcsrec
from lcsrec.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if "LCSREC_DATA" not in os.environ:
        pytest.skip("set LCSREC_DATA to the folder of real data sets")
    return Path(os.environ["LCSREC_DATA"])


@pytest.fixture(scope="session")
def synthetic():
    return lcsrec.synthetic_data(users=300, items=400, interactions=9000, seed=1)


@pytest.fixture
def lcsrec_command(tmp_path, monkeypatch, synthetic):
    """Runs a command line in a folder that holds ratings.csv and genres.csv."""
    monkeypatch.chdir(tmp_path)
    data, genres = synthetic.interactions, synthetic.genres
    columns = {"user": data.users, "item": data.items, "rating": data.ratings, "time": data.times}
    pd.DataFrame(columns | {"note": "x"}).to_csv("ratings.csv", index=False)
    joined = ["|".join(map(str, genres[item])) for item in genres.item_ids]
    pd.DataFrame({"item": genres.item_ids, "genres": joined}).to_csv("genres.csv", index=False)

    def run(line, status=0, stdin=None):
        result = CliRunner().invoke(main, line.split(), stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
