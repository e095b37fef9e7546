"""The large jobs, each in a process of its own so that its peak memory is its own."""

import multiprocessing
import pickle
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from timing import Result, median_time, once

import lcsrec
from lcsrec import LCSSimilarity
from lcsrec._core import memory

SECTION = "Large jobs"
_GIGABYTE = 1e9


def run(quick: bool, thread_counts: list[int]) -> Iterator[Result]:
    shrink = 40 if quick else 1
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "data.pickle")
        yield from _million(file, 1_000_000 // shrink, thread_counts, is_reference=not quick)
        for users in 100_000 // shrink, 200_000 // shrink, 400_000 // shrink:
            apart(generate, file, users, users // 10, 20 * users)
            for order in "item", "time":
                job = file, LCSSimilarity(delta=1, order=order), thread_counts[-1], np.arange(3)
                seconds, peak, _ = apart(_neighbors, *job)
                work, note = f"Top-100, {users:,} users, δ=1, {order} order", f"peak {peak:.2f} GB"
                yield Result(SECTION, work, seconds, thread_counts[-1], note=note)
        users = 70_000 // shrink
        apart(generate, file, users, 10_677, users * 1000 // 7)
        seconds, peak, _ = apart(_papers_setting, file, thread_counts[-1])
        work = f"Top-100, {users:,} users, directors, δ=1, γ=mean, τ=30"
        yield Result(SECTION, work, seconds, thread_counts[-1], note=f"peak {peak:.2f} GB")
    yield from _pair_memory(100_000_000 // shrink**2)


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    # A fresh process that does not descend from this one, whose memory would count as its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def peak_gigabytes() -> float:
    return memory.peak() / _GIGABYTE


def _million(
    file: Path, users: int, thread_counts: list[int], is_reference: bool
) -> Iterator[Result]:
    import peers

    apart(generate, file, users, users // 10, 20 * users)
    rows = np.sort(np.random.default_rng(0).choice(users, users // 200, replace=False)).astype(
        np.int32
    )
    for threads in thread_counts:
        seconds, peak, ours = apart(_neighbors, file, LCSSimilarity(delta=1), threads, rows)
        peer_seconds, theirs = apart(_similaripy, file, threads, rows)
        peers.require(np.allclose(ours, theirs, rtol=1e-3, atol=0), "a million users")
        work = f"Top-100, {users:,} users, δ=1"
        note = f"peak {peak:.2f} GB; the peer's time is scaled from {len(rows):,} rows"
        target = 9 if is_reference else None
        yield Result(
            SECTION,
            work,
            seconds,
            threads,
            "similaripy",
            peer_seconds,
            target,
            note=note,
            other_target="4 GB",
            missed=peak > 4,
        )
    timed, peak, _ = apart(_neighbors, file, LCSSimilarity(delta=1, order="time"), threads, rows)
    note = f"peak {peak:.2f} GB; {timed / seconds:.2f}x the time in item order"
    yield Result(
        SECTION,
        f"{work}, time order",
        timed,
        threads,
        note=note,
        other_target="4x item order",
        missed=timed > 4 * seconds,
    )


def generate(file: Path, *shape: int) -> None:
    file.write_bytes(pickle.dumps(lcsrec.synthetic_data(*shape), 5))


def load(file: Path) -> Any:
    with file.open("rb") as stream:
        return pickle.load(stream)


def _neighbors(
    file: Path, similarity: LCSSimilarity, threads: int, rows: np.ndarray
) -> tuple[float, float, np.ndarray]:
    import peers

    data = load(file).interactions
    seconds, found = once(lambda: similarity.neighbors(data, 100, threads))
    peak = peak_gigabytes()
    users = data.user_ids[rows[:3]]
    reference = similarity.neighbors(data, 100, users=users, kernel="two-row")
    peers.require(all(found[user] == reference[user] for user in users), "two-row")
    sample = found.encoded.rows.select(rows)
    return seconds, peak, peers.sorted_scores(sample.to_scipy(len(found)), 100)


def _papers_setting(file: Path, threads: int) -> tuple[float, float, np.ndarray]:
    similarity = LCSSimilarity(load(file).directors, delta=1, preference="mean", confidence=30)
    return _neighbors(file, similarity, threads, np.arange(3))


def _similaripy(file: Path, threads: int, rows: np.ndarray) -> tuple[float, np.ndarray]:
    import peers

    left, right = peers.one_hot(load(file).interactions, 1)
    setup, _ = median_time(lambda: peers.similaripy_top(left, right, 100, threads, rows[:1]), 3)
    seconds, found = median_time(lambda: peers.similaripy_top(left, right, 100, threads, rows), 8)
    scaled = setup + (seconds - setup) * left.shape[0] / len(rows)
    return scaled, peers.sorted_scores(found[rows], 101)[:, 1:] ** 2


def _pair_memory(length: int) -> Iterator[Result]:
    import peers

    rng = np.random.default_rng(0)
    text = rng.integers(1000, size=length)
    query = text[:: length // 100][:100].copy()
    for kernel in ("two-row", "count", "lanes", "sparse"):
        tracemalloc.start()
        seconds, found = once(lambda kernel=kernel: lcsrec.lcs_length(query, text, kernel=kernel))
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        peers.require(found == 100, "a subsequence")
        work = f"lcs_length, 100 against {length:,} symbols, {kernel}"
        yield Result(SECTION, work, seconds, note=f"extra memory {peak:.2f} MB", missed=peak > 2)
