"""Blocks of work on a joblib backend whose workers are other processes: loky, Dask and the like."""

import copy
import pickle
import secrets
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from typing import Any

import cloudpickle
import joblib
import numpy as np

from lcsrec._core import cluster
from lcsrec._core.errors import MissingExtra
from lcsrec._types import Array

_MOST_LOSSES = 3  # of workers, with no block finished in between
_ROUND = 4  # blocks that are handed out at once, for each worker

_unpacked: dict[str, Callable[[Any], Any]] = {}  # in a worker: the latest task


def count_workers(backend: Any, n_jobs: int | None) -> int:
    if cluster.is_dask(backend):
        cluster.wait_for_a_worker(backend)
    return max(1, int(backend.effective_n_jobs(n_jobs)))


def in_processes[Argument, Result](
    task: Callable[[Argument], Result], blocks: Sequence[Argument], count: int
) -> Generator[Result]:
    """The task's result for each block, in order. Blocks that a dying worker held run again."""
    # The task travels as one array, which every backend sends to a worker only once.
    name, packed = secrets.token_hex(8), np.frombuffer(cloudpickle.dumps(task), np.uint8)
    messages = [pickle.dumps(block) for block in blocks]
    done = losses = 0
    backend, _ = joblib.parallel.get_active_backend()
    with backend.retrieval_context():  # inside a Dask task, it frees the worker for the blocks
        while done < len(blocks):
            try:
                for result in _one_round(backend, name, packed, messages[done:], count):
                    yield pickle.loads(result)
                    done, losses = done + 1, 0
            except ImportError as error:
                raise MissingExtra(
                    f"a worker cannot run the job ({error}); install lcsrec there"
                ) from None
            except CancelledError, BrokenExecutor:
                losses += 1
                if losses == _MOST_LOSSES:
                    raise OSError("the workers keep dying; they may be short of memory") from None


def run_packed(name: str, packed: Array, block: bytes) -> bytes:
    """In a worker. The result goes back as bytes, since Dask would leave arrays unaligned."""
    task = _unpacked.get(name)
    if task is None:
        _unpacked.clear()
        task = _unpacked[name] = pickle.loads(packed.data)
    return pickle.dumps(task(pickle.loads(block)))


def _one_round(
    backend: Any, name: str, packed: Array, blocks: list[bytes], count: int
) -> Iterable[bytes]:
    # A nested function travels as code. Had it to be imported, a Dask worker without lcsrec
    # would fail before the task began, and the job would wait for ever.
    def enter(task: Array, block: bytes) -> bytes:
        from lcsrec._core.processes import run_packed

        return run_packed(name, task, block)

    if cluster.is_dask(backend):
        return cluster.on_cluster(backend, enter, packed, blocks, _ROUND * count)
    if count == 1:  # joblib would run the job in this process
        backend = copy.copy(backend)
        backend.effective_n_jobs = lambda n_jobs: 2
    streams = backend.supports_return_generator
    parallel = joblib.Parallel(
        max(2, count), backend, return_as="generator" if streams else "list", batch_size=1
    )
    blocks = blocks if streams else blocks[: _ROUND * count]
    call = joblib.delayed(run_packed)
    results: Iterable[bytes] = parallel([call(name, packed, block) for block in blocks])
    return results
