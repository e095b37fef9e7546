"""How the time of two large jobs falls with the number of threads."""

from collections.abc import Iterator
from functools import partial

import peers
from timing import Result, median_time

import lcsrec

SECTION = "Threads"


def run(quick: bool, thread_counts: list[int]) -> Iterator[Result]:
    similarity = lcsrec.LCSSimilarity(delta=1, order="time")
    for users, items, each in (400_000, 40_000, 20), (25_000, 10_677, 143):
        users //= 20 if quick else 1
        data = lcsrec.synthetic_data(users, items, each * users).interactions
        work, first = f"Top-100, {users:,} users with {each} items, δ=1, time order", None
        for threads in thread_counts:
            seconds, found = median_time(partial(similarity.neighbors, data, 100, threads), 8)
            first = first or (seconds, found)
            peers.require(found == first[1], work)
            yield Result(SECTION, work, seconds, threads, f"{thread_counts[0]} thread", first[0])
