"""What a job will take, from a sample of its users."""

from time import perf_counter
from typing import NamedTuple

import numpy as np

from lcsrec._types import FilePath
from lcsrec._workers import Workers
from lcsrec.data.interactions import Interactions
from lcsrec.precompute.job import Job, Plan
from lcsrec.similarity.rankings import CHUNK_ENTRIES

_SAMPLE_SHARE = 0.02
_SAMPLE_COSTS = 3e8, 6e9  # CPU cycles
_LEAST_SAMPLE = 64  # users; fewer would leave vector lanes idle that the job fills
_WRITTEN_A_SECOND = 8e8  # bytes
# Rough figures: the bytes of an entry beside its ids, and the entries written a second.
_FILES: dict[str, tuple[float, float]] = {
    ".csv": (20, 6e6),
    ".tsv": (20, 6e6),
    ".parquet": (6, 8e6),
    ".npz": (12, 2e7),
}


class Estimate(NamedTuple):
    """For the job alone, once its data is loaded. `memory_bytes` is the process's peak."""

    seconds: float
    memory_bytes: int
    disk_bytes: int


def estimate(
    job: Job,
    data: Interactions,
    n_jobs: int | None = -1,
    *,
    path: FilePath = "store",
    shard: tuple[int, int] | None = None,
) -> Estimate:
    """Prepare a job, compute a seeded sample of its users, and scale up.

    `path` tells only the format of the output.

    Examples
    --------
    >>> from lcsrec import LCSSimilarity, synthetic_data
    >>> 2e6 < estimate(Job(LCSSimilarity()), synthetic_data().interactions).disk_bytes < 4e6
    True
    """
    import psutil

    started = perf_counter()
    plan = Plan(job, data, shard, path)
    costs, _ = plan.solver.costs, plan.key
    setup = perf_counter() - started
    total = costs[plan.rows.start : plan.rows.stop].sum()
    workers = Workers(n_jobs, total).count
    blocks = plan.blocks(costs, plan.rows.start, workers)
    most_rows = max((block.stop - block.first for block in blocks), default=1)

    wanted = np.clip(_SAMPLE_SHARE * total, *_SAMPLE_COSTS) / max(total, 1) * len(plan.rows)
    count = min(len(plan.rows), max(_LEAST_SAMPLE, int(wanted)))
    sample = plan.rows.start + np.random.default_rng(0).choice(len(plan.rows), count, replace=False)
    started, entries = perf_counter(), 0
    for first in range(0, count, most_rows):
        arrays = plan.solver.solve(sample[first : first + most_rows], None)
        entries += int(arrays[-1].size if job.full else arrays[-1].sum())
    seconds = (perf_counter() - started) * total / max(1, costs[sample].sum()) / workers

    row_bytes = entries / max(1, count) * (plan.length_type.itemsize if job.full else 12) + 9
    ids = sum(array.nbytes for array in data.user_index.encoded)
    disk = row_bytes * len(plan.rows) + ids + 12 * len(plan.sizes) + 28 * len(data) * job.histories
    in_flight = 4 * workers * most_rows * (4 * plan.width if job.full else row_bytes)
    memory = max(_peak_memory(), psutil.Process().memory_info().rss + in_flight)
    seconds += setup + disk / _WRITTEN_A_SECOND
    if plan.suffix:
        listed = entries / max(1, count) * len(plan.rows)
        file_bytes, rate = _FILES[plan.suffix]
        file_bytes += 2 * ids / max(1, len(plan.sizes)) * (plan.suffix in (".csv", ".tsv"))
        disk = listed * file_bytes + (0 if plan.fits_in_memory() else disk)
        memory += 40 * listed if plan.suffix == ".npz" else 80 * min(listed, CHUNK_ENTRIES)
        seconds += listed / rate
    return Estimate(seconds, int(memory), int(disk))


def _peak_memory() -> int:
    import resource
    import sys

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak
