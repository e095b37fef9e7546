"""Offline jobs: a million users to a store, the dry run's estimate, shards, and updates."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import inputs
import numpy as np
import peers
from scale import apart, generate, load, peak_gigabytes
from timing import Result, median_time, once

import lcsrec
from lcsrec import Interactions, LCSSimilarity, Neighbors, UserKNN, precompute

SECTION = "Offline jobs"
JOB = precompute.Job(LCSSimilarity(delta=1, order="time"), k=100)
_SHARDS = 4


def run(quick: bool) -> Iterator[Result]:
    shrink = 40 if quick else 1
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from _updates(folder, 200_000 // shrink, is_reference=not quick)
        users = 1_000_000 // shrink
        apart(generate, file := folder / "data.pickle", users, users // 10, 20 * users)
        guess = apart(_estimate, file)
        seconds, peak = apart(_to_store, file, store := folder / "million")
        disk = precompute.describe(store)["bytes"]
        errors = np.array(guess) / [seconds, peak * 1e9, disk]
        note = "peak {:.2f} GB, disk {:.2f} GB; "
        note += "the dry run said {:.2f}x the time, {:.2f}x the memory, {:.2f}x the disk"
        yield Result(
            SECTION,
            f"Top-100 to a store, {users:,} users, δ=1, time order",
            seconds,
            0,
            note=note.format(peak, disk / 1e9, *errors),
            missed=not quick and bool(np.abs(np.log2(errors)).max() > 1),
        )
        yield Result(
            SECTION,
            "Open it, and read one list",
            median_time(lambda: Neighbors.load(store)[users // 2])[0],
        )
        yield Result(
            SECTION,
            "Verify all of it",
            median_time(lambda: precompute.describe(store, verify=True))[0],
        )
        UserKNN(Neighbors.load(store)).fit(load(file).interactions).save(model := folder / "model")
        yield Result(
            SECTION,
            "Open it as a saved model, and recommend",
            median_time(lambda: UserKNN.load(model).recommend(users // 2))[0],
        )


def largest(quick: bool) -> Iterator[Result]:
    """It takes half an hour on two cores, and 8 GB of disk."""
    users = 50_000 if quick else 5_000_000
    with tempfile.TemporaryDirectory() as folder:
        apart(generate, file := Path(folder, "data.pickle"), users, users // 10, 20 * users)
        seconds, peak = apart(_to_store, file, store := Path(folder, "store"))
        note = f"peak {peak:.2f} GB, disk {precompute.describe(store)['bytes'] / 1e9:.2f} GB"
    work = f"Top-100 to a store, {users:,} users, δ=1, time order"
    yield Result(SECTION, work, seconds, 0, note=note)


def dense(quick: bool) -> Iterator[Result]:
    hetrec = inputs.load("HetRec pairs", 300 if quick else None)
    users = 1000 if quick else 25_000
    for work, data, similarity in (
        ("HetRec pairs, directors", hetrec.data, LCSSimilarity(hetrec.directors, 0)),
        ("HetRec pairs, genres", hetrec.data, LCSSimilarity(hetrec.genres, 0)),
        (
            f"{users:,} users with 143 items, time order",
            lcsrec.synthetic_data(users, 10_677, 143 * users).interactions,
            LCSSimilarity(order="time"),
        ),
    ):
        in_memory, expected = median_time(partial(similarity.neighbors, data, 100), 4)
        with tempfile.TemporaryDirectory() as folder:
            store = Path(folder, "store")
            seconds, _ = median_time(partial(precompute.Job(similarity).run, data, store), 4)
            peers.require(Neighbors.load(store) == expected, work)
        yield Result(SECTION, f"To a store, {work}", seconds, 0, "in memory", in_memory, 1 / 1.2)


def appending(quick: bool) -> Iterator[Result]:
    """Whole commands. The batch is 0.1% of the events, the histories of new users."""
    users = 25_000 if quick else 1_000_000
    frame = lcsrec.synthetic_data(users, users // 10, 20 * users).interactions.to_frame("polars")
    is_new = frame["user"].is_in(np.random.default_rng(0).choice(users, users // 1000).tolist())
    with tempfile.TemporaryDirectory() as folder:

        def command(line: str) -> float:
            arguments = [sys.executable, "-m", "lcsrec", *line.split()]
            return once(partial(subprocess.run, arguments, cwd=folder, check=True))[0]

        frame.filter(~is_new).write_csv(Path(folder, "before.csv"))
        frame.filter(is_new).write_csv(Path(folder, "today.csv"))
        rebuild = command("neighbors before.csv --delta 1 --order time --histories -o store")
        for work, line, target in (
            ("Append 0.1% to", "update store today.csv --append", None if quick else 20),
            ("Forget one of", "update store --forget 7", None),
        ):
            work = f"{work} {users:,} users"
            yield Result(SECTION, work, command(line), 0, "a rebuild", rebuild, target)


def _estimate(file: Path) -> precompute.Estimate:
    return precompute.estimate(JOB, load(file).interactions)


def _to_store(file: Path, store: Path) -> tuple[float, float]:
    data = load(file).interactions
    return once(lambda: JOB.run(data, store))[0], peak_gigabytes()


def _updates(folder: Path, users: int, is_reference: bool) -> Iterator[Result]:
    data = lcsrec.synthetic_data(users, users // 10, 20 * users).interactions
    rng = np.random.default_rng(0)
    times = [
        once(lambda i=i: JOB.run(data, folder / f"part{i}", shard=(i, _SHARDS)))[0]
        for i in range(1, _SHARDS + 1)
    ]
    seconds, _ = once(lambda: precompute.merge(folder.glob("part?"), folder / "base"))
    note = f"the slowest shard took {max(times) / np.mean(times):.2f}x the mean"
    yield Result(SECTION, f"Merge {_SHARDS} shards, {users:,} users", seconds, 0, note=note)
    for share, by_activity, target in (
        (0.001, False, 10),
        (0.02, True, 0.8),
        (0.1, True, 0.8),
        (0.5, False, 0.8),
    ):
        today = pickle.dumps(_next_day(data, rng, share, by_activity))
        rebuilds, updates = [], []
        for _ in range(3 if is_reference and target > 1 else 1):
            precompute.merge(folder.glob("part?"), folder / "base")
            first, second = pickle.loads(today), pickle.loads(today)  # with nothing cached
            rebuilds.append(once(lambda data=first: JOB.run(data, folder / "rebuilt"))[0])
            seconds, summary = once(lambda data=second: precompute.update(folder / "base", data))
            updates.append(seconds)
        stores = (Neighbors.load(folder / name) for name in ("base", "rebuilt"))
        rows = (store.encoded.rows.whole().packed() for store in stores)
        peers.require(all(map(np.array_equal, *rows, strict=True)), "an update")
        work = (
            f"Update {users:,} users, {share:.1%} changed"
            + ", the most active most often" * by_activity
        )
        yield Result(
            SECTION,
            work,
            float(np.median(updates)),
            0,
            "a rebuild",
            float(np.median(rebuilds)),
            target if is_reference else None,
            note=f"{summary.computed:,} lists computed again",
        )


def _next_day(
    data: Interactions, rng: np.random.Generator, share: float, by_activity: bool
) -> Interactions:
    """Of the users who change, a tenth leave and a tenth are new. All who stay rate a new item."""
    lengths, count = np.diff(data.offsets), max(10, int(share * len(data.user_ids)))
    changed = rng.choice(
        data.user_ids, count, replace=False, p=lengths / lengths.sum() if by_activity else None
    )
    gone, active = changed[: count // 10], changed[count // 5 :]
    added = np.concatenate([active, np.repeat(data.user_ids[-1] + 1 + np.arange(count // 10), 20)])
    items = rng.choice(data.items, len(added))
    items[: len(active)] = data.item_ids[-1] + rng.integers(1, 50, len(active))
    new = (
        added,
        items,
        rng.choice(data.ratings, len(added)),
        data.times.max() + rng.integers(86400, size=len(added)),
    )
    kept = ~np.isin(data.users, gone)
    old = data.users, data.items, data.ratings, data.times
    return Interactions(
        *(np.concatenate([before[kept], after]) for before, after in zip(old, new, strict=True))
    )
