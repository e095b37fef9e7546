"""Spreads blocks of work over joblib's workers: threads, unless the user has set a backend."""

import os
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lcsrec._checks import whole_number
from lcsrec._types import Check, Floats

Job = TypeVar("Job")
Result = TypeVar("Result")

# Costs are estimates in CPU cycles.
_BLOCK_COST = 3e8  # short enough for a lively progress bar
_THREAD_COST = 3e6  # measured: what it takes to start and stop one thread
_BLOCKS_PER_WORKER = 6
_MOST_ROWS = 4096  # bounds a block's working memory


class Block(NamedTuple):
    first: int
    stop: int
    cost: float


class _Cancelled(Exception):
    pass


class Workers:
    """The workers of one call. `n_jobs` counts as in joblib: -1 is every core."""

    def __init__(self, n_jobs: int | None, cost: float, progress: bool = False) -> None:
        if n_jobs is not None and whole_number("n_jobs", n_jobs, -(2**31)) == 0:
            raise ValueError("n_jobs must be a number of workers, or -1 for every core, not 0")
        self.progress = progress
        self.count = 1
        self.share_memory = True
        if n_jobs == 1 or cost < 2 * _THREAD_COST:
            return
        import joblib

        # Asking for threads would reset the context's n_jobs, so that is read separately.
        configured = joblib.parallel.get_active_backend()[1]
        if n_jobs in (None, -1) and configured is not None:
            n_jobs = configured
        self._backend = joblib.parallel.get_active_backend(prefer="threads")[0]
        self.share_memory = getattr(self._backend, "supports_sharedmem", False)
        if self.share_memory and n_jobs == -1 and cost < _BLOCK_COST:
            # Counting the cores of a container takes longer than a small job does.
            n_jobs = min(os.cpu_count() or 1, 8)
        self.count = self._backend.effective_n_jobs(n_jobs)
        if self.share_memory:
            self.count = min(self.count, int(cost / _THREAD_COST))

    def blocks(self, costs: Floats, multiple: int = 1) -> list[Block]:
        """Cut rows into blocks of like cost, at multiples of `multiple`."""
        rows = len(costs)
        spent = np.concatenate([[0], np.cumsum(costs)])
        wanted = max(spent[-1] / _BLOCK_COST, _BLOCKS_PER_WORKER * (self.count - 1))
        if wanted < 2 and rows <= _MOST_ROWS:
            return [Block(0, rows, spent[-1])] if rows else []
        marks = np.linspace(0, spent[-1], int(min(wanted, rows)) + 1)[1:-1]
        by_cost = np.searchsorted(spent, marks) // multiple * multiple
        bounds = np.unique(np.concatenate([by_cost, np.arange(0, rows, _MOST_ROWS), [rows]]))
        shares = np.diff(spent[bounds])
        return list(map(Block, bounds[:-1].tolist(), bounds[1:].tolist(), shares.tolist()))

    def run(
        self, task: Callable[[Job, Block, Check], Result], job: Job, blocks: Sequence[Block]
    ) -> Iterator[tuple[Block, Result]]:
        """Yield each block with the result of `task(job, block, check)`, as they finish."""
        results: Iterator[tuple[Block, Result]]
        if not self.share_memory:
            results = self._on_backend(task, job, blocks)
        elif min(self.count, len(blocks)) > 1:
            results = self._on_threads(task, job, blocks)
        else:
            results = ((block, task(job, block, None)) for block in blocks)
        return _with_bar(results, blocks) if self.progress else results

    def finish(
        self, task: Callable[[Job, Block, Check], Any], job: Job, blocks: Sequence[Block]
    ) -> None:
        for _ in self.run(task, job, blocks):
            pass

    def _on_backend(
        self, task: Callable[[Job, Block, Check], Result], job: Job, blocks: Sequence[Block]
    ) -> Iterator[tuple[Block, Result]]:
        from joblib import Parallel, delayed

        parallel = Parallel(self.count, return_as="generator", batch_size=1)
        results = parallel(delayed(task)(job, block, None) for block in blocks)
        yield from zip(blocks, results, strict=True)

    def _on_threads(
        self, task: Callable[[Job, Block, Check], Result], job: Job, blocks: Sequence[Block]
    ) -> Iterator[tuple[Block, Result]]:
        # joblib polls for results every 10 ms, longer than many jobs take, so a queue brings them.
        from joblib import Parallel, delayed

        finished: queue.SimpleQueue[tuple[Block, Result] | BaseException] = queue.SimpleQueue()
        cancelled = threading.Event()
        waiting = list(reversed(blocks))

        def check() -> None:
            if cancelled.is_set():
                raise _Cancelled

        def work() -> None:
            while not cancelled.is_set():
                try:
                    block = waiting.pop()
                except IndexError:
                    return
                try:
                    finished.put((block, task(job, block, check)))
                except BaseException as error:
                    finished.put(error)

        count = min(self.count, len(blocks))
        parallel = Parallel(count, backend="threading", return_as="generator")
        threads = parallel(delayed(work)() for _ in range(count))
        try:
            for _ in blocks:
                outcome = finished.get()
                if isinstance(outcome, BaseException):
                    raise outcome
                yield outcome
        finally:
            cancelled.set()
            time.sleep(1e-4)  # lets the threads report, so that joblib need not wait for them
            list(threads)


def _with_bar(
    results: Iterator[tuple[Block, Result]], blocks: Sequence[Block]
) -> Iterator[tuple[Block, Result]]:
    from tqdm import tqdm

    total = sum(block.cost for block in blocks)
    with tqdm(total=total, bar_format="{l_bar}{bar}| {elapsed}<{remaining}", leave=False) as bar:
        for block, result in results:
            bar.update(min(block.cost, total - bar.n))
            yield block, result
