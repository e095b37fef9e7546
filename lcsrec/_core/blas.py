"""Holds NumPy's and SciPy's linear algebra to `n_jobs` threads."""

import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any

from lcsrec._core.parallel import thread_count

# The limit is one for the whole process, so the first call in sets it and the last out lifts it.
_lock, _limit, _callers = threading.Lock(), ExitStack(), set[object]()


def blas_threads(n_jobs: int | None, with_scipy: bool = False) -> AbstractContextManager[None]:
    """SciPy has a library of its own, which must be loaded before it can be held."""
    return nullcontext() if n_jobs == -1 else _limited(n_jobs, with_scipy)


@contextmanager
def _limited(n_jobs: int | None, with_scipy: bool) -> Iterator[None]:
    if with_scipy:
        importlib.import_module("scipy.linalg")
    caller, count = object(), thread_count(n_jobs)
    with _lock:
        if not _callers:
            _limit.enter_context(_libraries("scipy.linalg" in sys.modules).limit(limits=count))
        _callers.add(caller)
    try:
        yield
    finally:
        with _lock:
            _callers.remove(caller)
            if not _callers:
                _limit.close()


@cache
def _libraries(with_scipy: bool) -> Any:
    """Finding them takes milliseconds, so it is done again only once SciPy's has come."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
