"""Everything around the kernels: building, serving and starting."""

import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import inputs
import numpy as np
import peers
import polars as pl
from timing import Result, median_time

import lcsrec
from lcsrec import Interactions, LCSSimilarity
from lcsrec._kernels import _arrays

SECTION = "Around the kernels"


def run(quick: bool) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        for rows in (100_000,) if quick else (100_000, 10_000_000):
            for work, call in _steps(rows, Path(folder)):
                seconds, _ = median_time(call, 0.05 if quick else 8)
                yield Result(SECTION, f"{work}, {rows:,} rows", seconds, threads=0)
            yield from _against_numpy(rows)
    yield from _serving()
    with_numpy, with_lcsrec = (
        median_time(partial(_python, "-c", f"import {name}"), 0.4 if quick else 2)[0]
        for name in ("numpy", "lcsrec")
    )
    yield Result(
        SECTION, "import lcsrec, beyond NumPy", with_lcsrec - with_numpy, most_seconds=0.15
    )


def _python(*arguments: Any) -> None:
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # cached, as in any installation
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=environment)


def _steps(rows: int, folder: Path) -> Iterator[tuple[str, Callable[[], Any]]]:
    data, genres, _ = lcsrec.synthetic_data(rows // 100, 20_000, rows)
    columns = {"user": data.users, "item": data.items, "rating": data.ratings, "time": data.times}
    frame = pl.DataFrame(columns)[np.random.default_rng(0).permutation(rows)]
    frame.write_csv(ratings := folder / "ratings.csv")
    yield "Interactions from arrays", partial(Interactions, *(c.to_numpy() for c in frame))
    yield (
        "Sequences, δ=1, time order",
        partial(LCSSimilarity(delta=1, order="time").sequences, data),
    )
    yield (
        "Sequences, genres, δ=1, γ=mean",
        partial(LCSSimilarity(genres, 1, preference="mean").sequences, data),
    )
    command = partial(_python, "-m", "lcsrec")
    yield (
        "lcsrec neighbors, δ=1",
        partial(command, "neighbors", ratings, "--delta", "1", "-o", folder / "n.csv"),
    )
    yield (
        "lcsrec recommend, one user",
        partial(command, "recommend", ratings, "--neighbors", folder / "n.csv", "--user", "1"),
    )


def _against_numpy(rows: int) -> Iterator[Result]:
    """Whether the compiled numbering and sorting still earn their place."""
    rng = np.random.default_rng(0)
    ids = rng.choice(rng.integers(2**40, size=20_000), rows)
    times, offsets = rng.integers(2**30, size=rows), np.arange(0, rows + 1, 100)
    users = np.arange(rows) // 100
    jobs = {
        "Numbering ids": (lambda: _arrays.factorize(ids)[1], lambda: np.unique_inverse(ids)[1]),
        "Sorting each history": (
            partial(_arrays.sort_segments, offsets, times),
            partial(np.lexsort, (times, users)),
        ),
    }
    for work, (own, with_numpy) in jobs.items():
        (seconds, ours), (peer_seconds, theirs) = median_time(own), median_time(with_numpy)
        peers.require(np.array_equal(ours, theirs), work)
        yield Result(SECTION, f"{work}, {rows:,} rows", seconds, 1, "NumPy", peer_seconds, 1)


def _serving() -> Iterator[Result]:
    source = inputs.load("HetRec pairs")
    data = source.data
    model = lcsrec.UserKNN(LCSSimilarity(delta=1)).fit(data)
    users = np.random.default_rng(0).choice(data.user_ids, 200).tolist()
    histories = [(history.items, history.ratings) for history in map(data.history, users)]
    known, new = itertools.cycle(users), itertools.cycle(histories)

    def for_new() -> None:
        items, ratings = next(new)
        model.recommend_for(items, ratings=ratings)

    for work, call, target in (
        ("known user", lambda: model.recommend(next(known)), 2e-4),
        ("new history", for_new, 2e-3),
    ):
        seconds = median_time(lambda call=call: [call() for _ in users])[0] / len(users)
        yield Result(SECTION, f"recommend, {work}, {source.name}", seconds, most_seconds=target)
