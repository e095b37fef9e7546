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
import polars as pl
from timing import Result, median_time

import lcsrec
from lcsrec import Interactions, LCSSimilarity

SECTION = "Around the kernels"


def run(quick: bool) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        for rows in (100_000,) if quick else (100_000, 10_000_000):
            for work, call in _steps(rows, Path(folder)):
                seconds, _ = median_time(call, 0.05 if quick else 8)
                yield Result(SECTION, f"{work}, {rows:,} rows", seconds, threads=0)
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
