"""Reading and writing tables, beside the fastest pipeline of Polars, pandas and SciPy."""

import multiprocessing
import os
import statistics
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from timing import Result, once

import lcsrec

SECTION = "Reading and writing"
LEAST_RATIO = 0.8
MEMORY_ALLOWANCE = 150e6  # bytes beyond twice the result
KINDS = ("integer", "text")


def run(quick: bool, threads: list[int]) -> Iterator[Result]:
    for rows in (100_000,) if quick else (100_000, 10_000_000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            _in_new_process(max(threads), _write_inputs, folder, rows)
            for count in threads:
                yield from _in_new_process(count, _timings, folder, rows, count)
            for path in sorted(folder.glob("ratings-*")):
                seconds, peak, size = _in_new_process(max(threads), _memory, path, max(threads))
                yield Result(
                    SECTION,
                    f"Peak memory, {path.name}, {rows:,} rows",
                    seconds,
                    max(threads),
                    note=f"{peak / 1e6:.0f} MB for a result of {size / 1e6:.0f} MB",
                    missed=peak > 2 * size + MEMORY_ALLOWANCE,
                )


def _in_new_process(threads: int, call: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), _hold_peers_to, (threads,)
    ) as process:
        return process.submit(call, *arguments).result()


def _hold_peers_to(threads: int) -> None:
    os.environ["POLARS_MAX_THREADS"] = str(threads)  # it reads this once, on import
    import pyarrow

    pyarrow.set_cpu_count(threads)


def _write_inputs(folder: Path, rows: int) -> None:
    import polars as pl

    data = lcsrec.synthetic_data(rows // 100, 20_000, rows).interactions
    columns = {"user": data.users, "item": data.items, "rating": data.ratings, "time": data.times}
    numeric = pl.DataFrame(columns)[np.random.default_rng(0).permutation(rows)]
    text = numeric.with_columns(
        user="u" + pl.col("user").cast(str), item="i" + pl.col("item").cast(str)
    )
    for kind, frame in zip(KINDS, (numeric, text), strict=True):
        frame.write_csv(folder / f"ratings-{kind}.csv")
        frame.write_parquet(folder / f"ratings-{kind}.parquet")
        frame.select("user", "item").write_csv(folder / f"ratings-{kind}-ids-alone.csv")
        neighbors = lcsrec.LCSSimilarity().neighbors(lcsrec.read_interactions(frame), 100)
        neighbors.save(folder / f"neighbors-{kind}.parquet")


def _timings(folder: Path, rows: int, threads: int) -> list[Result]:
    results = []
    for kind in KINDS:
        for work, ours, peers, check in _jobs(folder, kind, threads):
            seconds, answer = once(ours)
            firsts = {}
            for name, peer in peers.items():
                firsts[name], theirs = once(peer)
                check(answer, theirs)
            answer = theirs = None
            if rows < 1e6:  # the first calls have loaded libraries, too
                firsts = {
                    name: min(once(peer)[0] for _ in range(5)) for name, peer in peers.items()
                }
            best = min(firsts, key=firsts.__getitem__)
            turns = [(seconds, firsts[best])]
            turns += [(once(ours)[0], once(peers[best])[0]) for _ in range(14 if rows < 1e6 else 2)]
            seconds, peer_seconds = map(statistics.median, zip(*turns, strict=True))
            label = f"{work}, {kind} ids, {rows:,} rows"
            results.append(
                Result(SECTION, label, seconds, threads, best, peer_seconds, LEAST_RATIO)
            )
    return results


def _jobs(folder: Path, kind: str, threads: int) -> Iterator[tuple[Any, ...]]:
    """Each job's name, our call, the peers' calls, and the check that two answers are equal."""
    import polars as pl

    def reading(work: str, source: Any, load: Callable[[Any], Any], library: str) -> Any:
        peers = {
            f"{library}, {name}, SciPy": lambda number=number: _matrix(load(source), number)
            for name, number in (("pandas.factorize", _factorized), ("categories", _categories))
            if kind == "text" or number is _factorized
        }
        return work, partial(lcsrec.read_interactions, source, n_jobs=threads), peers, _check_read

    parquet = folder / f"ratings-{kind}.parquet"
    yield reading("Read CSV", parquet.with_suffix(".csv"), pl.read_csv, "Polars")
    yield reading("Read Parquet", parquet, pl.read_parquet, "Polars")
    frame = pl.read_parquet(parquet)
    yield reading("Polars frame", frame, lambda frame: frame, "Polars")
    yield reading("Arrow table", frame.to_arrow(), lambda table: table, "Arrow")
    yield reading("pandas frame", frame.to_pandas(), lambda frame: frame, "pandas")
    neighbors = lcsrec.Neighbors.load(folder / f"neighbors-{kind}.parquet")
    frame = neighbors.to_frame("polars")
    for form, write, read in (
        ("CSV", frame.write_csv, pl.read_csv),
        ("Parquet", frame.write_parquet, pl.read_parquet),
    ):
        ours, theirs = (folder / f"{side}.{form.lower()}" for side in ("ours", "theirs"))
        yield (
            f"Write {form}",
            partial(neighbors.save, ours, n_jobs=threads),
            {"Polars": partial(_write_to_disk, write, theirs)},
            partial(_check_written, read, ours, theirs),
        )


def _write_to_disk(write: Callable[[Path], None], path: Path) -> None:
    """lcsrec waits until a file is on disk, so the peer does too."""
    write(path)
    with path.open("rb") as file:
        os.fsync(file.fileno())


def _factorized(column: Any) -> tuple[Any, Any]:
    import pandas as pd

    if hasattr(column, "to_pandas"):
        column = column.to_pandas()
    return pd.factorize(column)


def _categories(column: Any) -> tuple[Any, Any]:
    import polars as pl

    coded = pl.Series(column).cast(pl.Categorical(pl.Categories.random()))
    return coded.to_physical().to_numpy(), coded.dtype.categories.to_series()


def _matrix(frame: Any, number: Callable[[Any], tuple[Any, Any]]) -> tuple[Any, Any, Any]:
    from scipy.sparse import csr_array

    (rows, users), (columns, items) = number(frame["user"]), number(frame["item"])
    return csr_array((np.asarray(frame["rating"]), (rows, columns))), users, items


def _check_read(data: lcsrec.Interactions, theirs: tuple[Any, Any, Any]) -> None:
    matrix, users, items = theirs
    rows, columns = (np.argsort(np.asarray(ids)) for ids in (users, items))
    assert np.array_equal(np.asarray(users)[rows], data.user_ids)
    assert np.array_equal(np.asarray(items)[columns], data.item_ids)
    probe = np.random.default_rng(0).integers(1000, size=len(items))
    assert np.array_equal((matrix @ probe)[rows], data.to_scipy() @ probe[columns])


def _check_written(read: Callable[[Path], Any], ours: Path, theirs: Path, *_: object) -> None:
    assert read(ours).equals(read(theirs))


def _memory(path: Path, threads: int) -> tuple[float, int, int]:
    """The time, the growth of the peak and the size of the result, once libraries are loaded."""
    import psutil
    import pyarrow.parquet

    lcsrec.read_interactions(pyarrow.table({"user": [1], "item": ["a"]}))
    before = psutil.Process().memory_info().rss
    seconds, data = once(partial(lcsrec.read_interactions, path, n_jobs=threads))
    status = Path("/proc/self/status").read_text()
    peak = 1024 * int(status.split("VmHWM:")[1].split()[0])
    return seconds, peak - before, sum(array.nbytes for array in data.columns.arrays.values())
