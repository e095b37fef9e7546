"""Calls on a Dask cluster, through its client.

joblib's own route waits for ever if a worker dies while data is on its way to it.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor
from typing import Any

from lcsrec._types import Array

WAIT_SECONDS = 120  # a cluster that has lost all its workers needs time to start others


def is_dask(backend: object) -> bool:
    return hasattr(backend, "wait_for_workers_timeout")


def wait_for_a_worker(backend: Any) -> None:
    if backend.client.nthreads():
        return
    seconds = max(WAIT_SECONDS, backend.wait_for_workers_timeout or 0)
    try:
        # A waiting task also makes an adaptive cluster grow.
        backend.client.submit(int, pure=False).result(seconds)
    except TimeoutError:
        raise OSError(f"the Dask cluster has had no worker for {seconds} seconds") from None


def on_cluster(
    backend: Any,
    call: Callable[[Array, bytes], bytes],
    task: Array,
    blocks: Iterable[bytes],
    room: int,
) -> Generator[bytes]:
    """`call(task, block)` for each block, in order, with at most `room` of them under way."""
    from distributed import KilledWorker

    wait_for_a_worker(backend)
    try:
        sent = backend.client.scatter(task, hash=False)
    except OSError as error:  # the scheduler may still list a worker that has died
        raise BrokenExecutor from error
    options = backend.submit_kwargs | {"pure": False}
    futures: deque[Any] = deque()  # Dask cancels those that are dropped
    try:
        for block in blocks:
            futures.append(backend.client.submit(call, sent, block, **options))
            if len(futures) == room:
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()
    except KilledWorker as error:
        raise BrokenExecutor from error
