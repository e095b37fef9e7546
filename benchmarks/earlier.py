"""Time the jobs that no peer can do beside an earlier lcsrec, the two taking turns.

Give the folder of a built checkout. Each run is a fresh process, and the answers are checked equal.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from timing import Result, median_time

import lcsrec

Columns = dict[str, np.ndarray]


class Job(NamedTuple):
    columns: Callable[[], Columns]
    settings: dict[str, Any] | None  # of the similarity; None fits the default UserRidge
    target: float


def columns_of(data: lcsrec.Interactions) -> Columns:
    """Times become ranks, since versions differ in how they order equal ones."""
    columns = {"users": np.unique_inverse(data.users)[1], "items": data.item_codes}
    if data.times is not None:
        columns["times"] = np.argsort(data.columns.in_time_order(data.offsets, slice(None)))
    return columns if data.ratings is None else columns | {"ratings": data.ratings}


def synthetic(users: int, items: int, length: int, shuffled: bool = False) -> Columns:
    columns = columns_of(lcsrec.synthetic_data(users, items, users * length).interactions)
    if shuffled:
        columns["times"] = np.random.default_rng(0).permutation(columns["times"])
    return columns


def real(path: str, user: str | None = None) -> Columns:
    folder = Path(os.environ["LCSREC_DATA"])
    return columns_of(lcsrec.read_interactions(folder / path, user=user))


def clicks(sessions: int) -> Columns:
    rng = np.random.default_rng(0)
    users = np.repeat(
        np.arange(sessions), rng.choice(5, sessions, p=[0.4, 0.25, 0.17, 0.1, 0.08]) + 1
    )
    items = (50_001 ** rng.random(len(users))).astype(int)
    return {"users": users, "items": items, "times": np.arange(len(users))}


def identical(users: int) -> Columns:
    places = np.arange(10 * users)
    return {"users": places // 10, "items": places * 7 % 10, "times": places}


IN_TIME = {"order": "time"}
JOBS = {
    "25,000 × 143, like order": Job(partial(synthetic, 25_000, 10_677, 143), IN_TIME, 2.5),
    "25,000 × 143, shuffled": Job(partial(synthetic, 25_000, 10_677, 143, True), IN_TIME, 2.5),
    "70,000 × 143, like order": Job(partial(synthetic, 70_000, 10_677, 143), IN_TIME, 2.5),
    "70,000 × 143, shuffled": Job(partial(synthetic, 70_000, 10_677, 143, True), IN_TIME, 2.5),
    "real, ml-latest-small": Job(partial(real, "ml-latest-small/ratings.csv"), IN_TIME, 2),
    "real, MovieTweetings": Job(partial(real, "movietweetings/ratings.dat"), IN_TIME, 2),
    **{
        f"real, {name}": Job(partial(real, f"sequences/{name}/events.tsv.gz"), IN_TIME, 2)
        for name in ("beauty", "toys", "lastfm-tags", "tafeng")
    },
    **{
        f"real, {name}": Job(partial(real, f"sequences/{name}/train.tsv.gz", "session"), IN_TIME, 2)
        for name in ("diginetica", "tmall")
    },
    **{
        f"{users:,} × 20, {order} order": Job(
            partial(synthetic, users, users // 10, 20), {"delta": 1, "order": order}, 2
        )
        for users in (400_000, 1_000_000)
        for order in ("item", "time")
    },
    "clicks, a million sessions": Job(partial(clicks, 1_000_000), IN_TIME, 3),
    "clicks, 100,000 identical": Job(partial(identical, 100_000), IN_TIME, 3),
    **{
        f"ridge, {users:,} users": Job(partial(synthetic, users, 5000, 100), None, 3)
        for users in (2000, 6000, 12_000, 25_000)
    },
}


def measure(file: str, name: str, threads: str) -> None:
    """In the process of one version: print the time, and a digest of the answer."""
    data, settings = lcsrec.Interactions(**np.load(file)), JOBS[name].settings
    if settings is None:
        seconds, _ = median_time(lambda: lcsrec.UserRidge(n_jobs=int(threads)).fit(data), 3)
        return print(json.dumps([seconds, None]))
    similarity = lcsrec.LCSSimilarity(**settings)
    seconds, found = median_time(lambda: similarity.neighbors(data, 100, int(threads)), 1)
    sample = data.user_ids[:: len(data.user_ids) // 500].tolist()
    print(json.dumps([seconds, hash(tuple(tuple(found[user]) for user in sample))]))


def in_version(folder: Path, *arguments: object) -> tuple[float, int | None]:
    code = "import sys, earlier; earlier.measure(*sys.argv[1:])"
    paths = os.pathsep.join(map(str, (folder.resolve(), Path(__file__).parent.resolve())))
    command = [sys.executable, "-P", "-c", code, *map(str, arguments)]
    return tuple(
        json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths}))
    )


def main() -> None:
    import report

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="the starts of the jobs' names")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--turns", type=int, default=1)
    parser.add_argument("--targets", action="store_true", help="show each row's target")
    options = parser.parse_args()
    print(report.header(options.targets))
    with tempfile.TemporaryDirectory() as folder:
        for name in (name for name in JOBS if name.startswith(tuple(options.only))):
            np.savez(file := Path(folder, "data.npz"), **JOBS[name].columns())
            for threads in options.threads:
                versions = [options.earlier, Path(lcsrec.__file__).parents[1]] * options.turns
                runs = [in_version(version, file, name, threads) for version in versions]
                if len({answer for _, answer in runs}) > 1:
                    raise AssertionError(f"the answers differ: {name}")
                then, now = np.median(np.reshape([run[0] for run in runs], (-1, 2)), axis=0)
                result = Result("", name, now, threads, "earlier", then, JOBS[name].target)
                print(report.line(result, options.targets), flush=True)


if __name__ == "__main__":
    main()
