"""Blocks of rows spread over joblib's workers: threads, unless the user has set a backend.

Costs are estimates in CPU cycles. Work that is too small for a second thread runs inline.
"""

import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from functools import cache, partial
from typing import NamedTuple, SupportsFloat

import numpy as np

from lcsrec._core.checks import whole_number
from lcsrec._core.errors import InputError
from lcsrec._core.progress import bar
from lcsrec._types import Floats

THREAD_COST = 1e6  # measured: less than this does not repay starting a thread
# joblib polls its threads every 10 ms, which would show in a job that takes less than this.
POLLING_COST = 3e9
BLOCK_COST = 3e8  # short enough for a lively progress bar
MOST_ROWS = 4096  # bounds a block's working memory
_BLOCKS_AHEAD = 3  # for each thread, of results that wait for a slow reader

_current = threading.local()  # holds `gate` while a thread runs a block


class Block(NamedTuple):
    first: int
    stop: int
    cost: float = 1

    @property
    def rows(self) -> slice:
        return slice(self.first, self.stop)

    def shifted(self, rows: int) -> Block:
        return Block(self.first + rows, self.stop + rows, self.cost)


def cut_blocks(
    costs: Floats,
    workers: int,
    *,
    most_rows: float | None = None,
    most_cost: float = BLOCK_COST,
    multiple: int = 1,
    backward: bool = False,
) -> list[Block]:
    """Rows in the blocks in which they will run. Blocks shrink, so that workers end together.

    They begin at multiples of `multiple`. `backward` runs the last rows first.
    """
    if len(costs) == 1:  # a single request should not pay for the planning below
        return [Block(0, 1, costs[0])]
    size, most_rows = len(costs), MOST_ROWS if most_rows is None else most_rows
    spent = np.concatenate([[0], np.cumsum(costs[::-1] if backward else costs)])
    blocks, done = [], 0
    while done < size:
        share = (spent[-1] - spent[done]) / (2 * workers - 1)
        cost = min(max(share, THREAD_COST), most_cost)
        stop = int(min(spent.searchsorted(spent[done] + cost), done + most_rows, size))
        stop = max(stop, done + 1)
        stop = min(size, stop + (size - stop if backward else -stop) % multiple)
        bounds = (size - stop, size - done) if backward else (done, stop)
        blocks.append(Block(*bounds, spent[stop] - spent[done]))
        done = stop
    return blocks


def check_n_jobs(n_jobs: int | None) -> None:
    if n_jobs is not None and whole_number("n_jobs", n_jobs, -(2**31)) == 0:
        raise InputError("n_jobs must be a number of workers, or -1 for every core, not 0")


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` allows in this process."""
    return Workers(n_jobs, np.inf, local=True).count


def check_interrupt() -> None:
    """Raise if the call that this thread works for has ended. Kernels call it now and then."""
    gate = getattr(_current, "gate", None)
    if gate is not None and gate.is_closed:
        raise _Cancelled


def on_new_thread[Result](call: Callable[[], Result]) -> Result:
    """For libraries that use OpenMP, which deadlocks on a thread that used it before a fork."""
    [result] = _on_threads([call], 1, is_long=False)
    return result


def call_all[Result](calls: Sequence[Callable[[], Result]], threads: int) -> list[Result]:
    """The results of a few short calls, in order."""
    if min(threads, len(calls)) < 2:
        return [call() for call in calls]
    return list(_on_threads(calls, threads, is_long=False))


class Workers:
    """The workers of one call. `n_jobs` counts as in joblib: -1 is every core.

    `local` work stays on this process's threads, whatever the backend.
    """

    def __init__(
        self,
        n_jobs: int | None,
        cost: SupportsFloat,
        progress: bool = False,
        *,
        local: bool = False,
    ) -> None:
        check_n_jobs(n_jobs)
        cost = float(cost)
        self.count, self.share_memory = 1, True
        self._cost, self._progress = cost, progress
        if n_jobs == 1 or cost < 2 * THREAD_COST:
            return
        from joblib.parallel import get_active_backend

        # Asking for threads would reset the context's n_jobs, so that is read separately.
        _, configured = get_active_backend()
        if n_jobs in (None, -1) and configured is not None:
            n_jobs = configured
        backend, _ = get_active_backend(prefer="threads")
        self.share_memory = local or getattr(backend, "supports_sharedmem", False)
        if self.share_memory:
            wanted = n_jobs or 1
            wanted = wanted if wanted > 0 else max(1, _cores() + 1 + wanted)
            self.count = int(min(wanted, cost / THREAD_COST))
        else:
            from lcsrec._core.processes import count_workers

            self.count = count_workers(backend, n_jobs)

    @property
    def is_inline(self) -> bool:
        """Whether `map` would only call the task."""
        return self.count == 1 and self.share_memory and not self._progress

    def map[Result](
        self, task: Callable[[Block], Result], blocks: Sequence[Block]
    ) -> Generator[tuple[Block, Result]]:
        """Each block with its result, in order. For other processes, `task` is pickled once."""
        if not self.share_memory:
            from lcsrec._core.processes import in_processes

            results = in_processes(task, blocks, self.count)
        elif min(self.count, len(blocks)) > 1:
            calls = [partial(task, block) for block in blocks]
            results = _on_threads(calls, self.count, self._cost > POLLING_COST)
        else:
            results = (task(block) for block in blocks)
        with closing(results):
            shown = _with_bar(blocks) if self._progress else blocks
            yield from zip(shown, results, strict=True)

    def run(self, task: Callable[[Block], object], blocks: Sequence[Block]) -> None:
        for _ in self.map(task, blocks):
            pass


def for_rows(
    task: Callable[[slice], object],
    costs: Floats,
    n_jobs: int | None,
    *,
    most_rows: float = np.inf,
    progress: bool = False,
) -> None:
    """Run a task that fills in some rows of a shared result, on this process's threads."""
    workers = Workers(n_jobs, costs.sum(), progress, local=True)
    blocks = cut_blocks(costs, workers.count, most_rows=min(most_rows, MOST_ROWS))
    workers.run(lambda block: task(block.rows), blocks)


class _Cancelled(Exception):
    pass


class _Gate:
    """Holds threads back when their results pile up, and stops them when the reader is gone."""

    def __init__(self, room: int) -> None:
        self._turns, self._changed = room, threading.Condition()
        self.is_closed = False

    def run[Result](self, turn: int, call: Callable[[], Result]) -> Result:
        with self._changed:
            self._changed.wait_for(lambda: turn < self._turns or self.is_closed)
        _current.gate = self
        check_interrupt()
        return call()

    def advance(self, close: bool = False) -> None:
        with self._changed:
            self._turns, self.is_closed = self._turns + 1, close
            self._changed.notify_all()


def _on_threads[Result](
    calls: Sequence[Callable[[], Result]], count: int, is_long: bool
) -> Generator[Result]:
    from concurrent.futures import ThreadPoolExecutor

    # No thread outlives the call, so a forked child cannot inherit a pool without its threads.
    gate = _Gate(_BLOCKS_AHEAD * count if is_long else len(calls))
    with ThreadPoolExecutor(count) as executor:  # starts no thread until it is used
        results: Iterable[Result] = ()
        try:
            if is_long:
                from joblib import Parallel, delayed

                parallel = Parallel(count, "threading", return_as="generator", batch_size=1)
                results = parallel(delayed(gate.run)(*turn) for turn in enumerate(calls))
            else:
                results = executor.map(gate.run, range(len(calls)), calls)
            for result in results:
                yield result
                gate.advance()
        finally:
            gate.advance(close=True)
            with suppress(_Cancelled):
                list(results)  # joblib warns of results that nobody has read


@cache
def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def _with_bar(blocks: Sequence[Block]) -> Generator[Block]:
    total = sum(block.cost for block in blocks)
    with bar(total=total, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as shown:
        for block in blocks:
            yield block
            shown.update(min(block.cost, total - shown.n))
