"""Spreads blocks of work over joblib's workers: threads, unless the user has set a backend."""

import atexit
import os
import pickle
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lcsrec._checks import whole_number
from lcsrec._types import Check, Floats

Job = TypeVar("Job")
Result = TypeVar("Result")

# Costs are estimates in CPU cycles.
_BLOCK_COST = 3e8  # short enough for a lively progress bar
_THREAD_COST = 1e6  # measured: less than this does not repay waking a thread
_MOST_ROWS = 4096  # bounds a block's working memory
_MOST_LOSSES = 3  # of a cluster's copy of the data, with no block finished in between


_idle_pools: list[tuple[int, Any]] = []


class Block(NamedTuple):
    first: int
    stop: int
    cost: float


class _Cancelled(Exception):
    pass


@dataclass(frozen=True)
class _Parcel:
    """What travels between processes. Dask would leave its arrays at odd addresses in a message."""

    content: Any
    as_bytes: bool

    def __sizeof__(self) -> int:
        return sys.getsizeof(self.content)

    def __reduce__(self) -> tuple[Any, ...]:
        if not self.as_bytes:
            return _Parcel, (self.content, False)
        import cloudpickle

        return _unpacked, (cloudpickle.dumps(self.content, 4),)


def _unpacked(content: bytes) -> _Parcel:
    return _Parcel(pickle.loads(content), True)


def _in_worker(task: Callable[[Any, Block, Check], Any], job: _Parcel, block: Block) -> _Parcel:
    return _Parcel(task(job.content, block, None), job.as_bytes)


class Workers:
    """The workers of one call. `n_jobs` counts as in joblib: -1 is every core.

    `local` work stays on this process's threads, whatever the backend.
    """

    def __init__(
        self, n_jobs: int | None, cost: float, progress: bool = False, *, local: bool = False
    ) -> None:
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
        backend = joblib.parallel.get_active_backend(prefer="threads")[0]
        self.share_memory = getattr(backend, "supports_sharedmem", False)
        self._on_dask = hasattr(backend, "client")
        if self.share_memory or local:
            self.share_memory = True
            count = _cores() if n_jobs == -1 else backend.effective_n_jobs(n_jobs)
            self.count = min(count, int(cost / _THREAD_COST))
        else:
            self.count = backend.effective_n_jobs(n_jobs)

    def blocks(self, costs: Floats, multiple: int = 1) -> list[Block]:
        """Cut rows into blocks by cost, at multiples of `multiple`, last rows first."""
        rows = len(costs)
        spent = np.concatenate([[0], np.cumsum(costs)])
        if self.count == 1 and spent[-1] < _BLOCK_COST and rows <= _MOST_ROWS:
            return [Block(0, rows, spent[-1])] if rows else []
        # Blocks shrink toward the first row, which runs last, so that workers end together.
        marks: list[float] = []
        left = spent[-1]
        while left > _THREAD_COST and len(marks) < rows:
            left -= max(
                _THREAD_COST, min(max(_BLOCK_COST, spent[-1] / rows), left / (2 * self.count - 1))
            )
            marks.append(left)
        by_cost = np.searchsorted(spent, marks) // multiple * multiple
        bounds = np.unique(np.concatenate([by_cost, np.arange(0, rows, _MOST_ROWS), [rows]]))
        shares = np.diff(spent[bounds])
        return list(map(Block, bounds[:-1].tolist(), bounds[1:].tolist(), shares.tolist()))[::-1]

    def run(
        self,
        task: Callable[[Job, Block, Check], Result],
        job: Job,
        blocks: Sequence[Block],
        *,
        in_order: bool = False,
    ) -> Generator[tuple[Block, Result], None, None]:
        """Yield each block with the result of `task(job, block, check)`, as they finish.

        `in_order` keeps the blocks' order, and lets threads run only a little ahead of the reader.
        """
        results: Generator[tuple[Block, Result], None, None]
        if not self.share_memory:
            results = self._on_backend(task, job, blocks)
        elif min(self.count, len(blocks)) > 1:
            results = self._on_threads(task, job, blocks, in_order)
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
    ) -> Generator[tuple[Block, Result], None, None]:
        from joblib import Parallel, delayed

        parcel = _Parcel(job, self._on_dask)
        done = losses = 0
        while done < len(blocks):
            parallel = Parallel(max(2, self.count), return_as="generator", batch_size=1)
            try:
                for result in parallel(
                    [delayed(_in_worker)(task, parcel, b) for b in blocks[done:]]
                ):
                    yield blocks[done], result.content
                    done, losses = done + 1, 0
            except CancelledError:
                # Dask reruns a dead worker's tasks, but not if it held the only copy of the job.
                losses += 1
                if losses == _MOST_LOSSES:
                    raise OSError("the cluster keeps losing its workers") from None

    def _on_threads(
        self,
        task: Callable[[Job, Block, Check], Result],
        job: Job,
        blocks: Sequence[Block],
        in_order: bool,
    ) -> Generator[tuple[Block, Result], None, None]:
        finished: queue.SimpleQueue[tuple[Block, Result] | BaseException] = queue.SimpleQueue()
        cancelled = threading.Event()
        waiting = deque(blocks)
        room = threading.Semaphore(3 * self.count if in_order else len(blocks) + self.count)
        early: dict[Block, Result] = {}

        def check() -> None:
            if cancelled.is_set():
                raise _Cancelled

        def work() -> None:
            try:
                while room.acquire() and not cancelled.is_set() and (block := _next_block(waiting)):
                    finished.put((block, task(job, block, check)))
            except BaseException as error:
                finished.put(error)

        with _threads(self.count) as pool:
            started = []
            try:
                for _ in range(min(self.count, len(blocks))):
                    started.append(pool.submit(work))
                for due in blocks:
                    while not (due in early if in_order else early):
                        outcome = finished.get()
                        if isinstance(outcome, BaseException):
                            raise outcome
                        early[outcome[0]] = outcome[1]
                    yield (due, early.pop(due)) if in_order else early.popitem()
                    room.release()
            finally:
                cancelled.set()
                room.release(self.count)
                for thread in started:
                    thread.wait()


def _next_block(waiting: deque[Block]) -> Block | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


@contextmanager
def _threads(count: int) -> Iterator[Any]:
    """A pool of joblib's threads, kept for the next call.

    `joblib.Parallel` would start new threads and poll them every 10 ms, longer than many jobs take.
    """
    from joblib.parallel import ThreadingBackend

    try:
        size, pool = _idle_pools.pop()
    except IndexError:
        size, pool = 0, ThreadingBackend()
    if size < count:
        pool.terminate()
        size = pool.configure(count)
    try:
        yield pool
    finally:
        _idle_pools.append((size, pool))


@atexit.register
def _close_pools() -> None:
    while _idle_pools:
        _idle_pools.pop()[1].terminate()


# A forked child would inherit the pools without their threads.
os.register_at_fork(before=_close_pools)


@cache
def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def _with_bar(
    results: Generator[tuple[Block, Result], None, None], blocks: Sequence[Block]
) -> Generator[tuple[Block, Result], None, None]:
    from tqdm import tqdm

    total = sum(block.cost for block in blocks)
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with closing(results), tqdm(total=total, bar_format=layout, leave=False) as bar:
        for block, result in results:
            bar.update(min(block.cost, total - bar.n))
            yield block, result
