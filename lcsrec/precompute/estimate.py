"""What a job will take, from a sample of its users."""

from time import perf_counter
from typing import NamedTuple

import numpy as np

from lcsrec._core.memory import peak
from lcsrec._core.parallel import Workers
from lcsrec._tables.exports import suffix_of
from lcsrec._types import FilePath
from lcsrec.data.interactions import Interactions
from lcsrec.lcs.index import open_list_bytes
from lcsrec.precompute.job import Job, start
from lcsrec.precompute.run import JobRun
from lcsrec.ranking.files import CHUNK_ENTRIES, NPZ_BYTES

_SAMPLE_SHARE = 0.02
_SAMPLE_COSTS = 3e8, 6e9  # CPU cycles
_LEAST_SAMPLE = 64  # users; fewer would leave vector lanes idle that the job fills
_BYTES_PER_SECOND = 8e8  # written to a store
# Bytes in a store: an entry of a list, a row, a user's digest and size, and an interaction.
_ENTRY, _ROW, _USER, _INTERACTION = 12, 9, 12, 32
_BLOCKS_HELD = 4  # by each worker
_WRITER_BYTES = 1.5e8  # of the library that writes tables


class _Format(NamedTuple):
    entry_bytes: float  # beside the ids
    entries_per_second: float
    spells_ids: bool


_FORMATS = {
    ".csv": _Format(20, 6e6, True),
    ".tsv": _Format(20, 6e6, True),
    ".parquet": _Format(6, 8e6, False),
    ".npz": _Format(12, 2e7, False),
}


class Estimate(NamedTuple):
    """For the job alone, once its data is loaded. `memory_bytes` is the process's peak.

    Examples
    --------
    >>> from lcsrec import LCSSimilarity
    >>> estimate(Job(LCSSimilarity()), Interactions([1, 2], [5, 5])).disk_bytes < 1000
    True
    """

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
    run = start(job, data, path, shard)
    run.prepare(n_jobs)
    seconds = perf_counter() - started
    costs = run.solver.costs
    workers = Workers(n_jobs, costs[run.rows.start : run.rows.stop].sum()).count
    blocks = run.blocks(costs, run.rows.start, workers)
    block_rows = max((block.stop - block.first for block in blocks), default=1)
    work, per_row = _sample(run, block_rows)

    if pairs := run.pair_rounds:
        work *= pairs.cost / float(costs.sum())

    entries, users = per_row * len(run.rows), len(data.user_vocabulary)
    ids = sum(array.nbytes for array in data.user_vocabulary.encoded)
    disk = entries * (run.length_type.itemsize if job.full else _ENTRY) + _ROW * len(run.rows)
    disk += ids + _USER * users + (_INTERACTION * len(data) if job.histories else 0)
    seconds += work / workers + disk / _BYTES_PER_SECOND
    held: float = _BLOCKS_HELD * workers * block_rows * _ENTRY * run.width
    if pairs:
        held += users * (_ENTRY * run.width + open_list_bytes(run.width))
    if run.file:
        form = _FORMATS[suffix_of(path)]
        line = form.entry_bytes + (2 * ids / max(1, users) if form.spells_ids else 0)
        if run.runs_in_memory():
            held, disk = 2 * _ENTRY * users * run.width, 0
        if suffix_of(path) == ".npz":
            held += NPZ_BYTES * entries
        else:
            held += _WRITER_BYTES + (NPZ_BYTES + line) * min(entries, CHUNK_ENTRIES)
        disk += entries * line
        seconds += entries / form.entries_per_second
    memory = max(peak(), psutil.Process().memory_info().rss + held)
    return Estimate(seconds, int(memory), int(disk))


def _sample(run: JobRun, block_rows: int) -> tuple[float, float]:
    """The seconds that one thread would take for all rows, and the mean entries of a row."""
    costs, rows = run.solver.costs, run.rows
    total = float(costs[rows.start : rows.stop].sum())
    share = np.clip(_SAMPLE_SHARE * total, *_SAMPLE_COSTS) / max(total, 1)
    count = min(len(rows), max(_LEAST_SAMPLE, int(share * len(rows))))
    sample = rows.start + np.random.default_rng(0).choice(len(rows), count, replace=False)
    started, entries = perf_counter(), 0
    for first in range(0, count, block_rows):
        users = sample[first : first + block_rows]
        if run.keeping.full:
            entries += run.solver.matrix(users).size
        else:
            entries += int(run.solver.best(users).sizes.sum())
    seconds = (perf_counter() - started) * total / max(1, float(costs[sample].sum()))
    return seconds, entries / max(1, count)
