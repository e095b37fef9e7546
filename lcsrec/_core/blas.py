"""Holds NumPy's and SciPy's linear algebra to `n_jobs` threads."""

import importlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any

from lcsrec._core.parallel import thread_count

# The limit is one for the whole process, so it is the lowest that any running call asks for.
_lock, _limit, _asked = threading.Lock(), ExitStack(), list[int]()


def blas_threads(n_jobs: int | None, with_scipy: bool = False) -> AbstractContextManager[None]:
    """SciPy has a library of its own, which must be loaded before it can be held."""
    return nullcontext() if n_jobs == -1 else _limited(n_jobs, with_scipy)


@contextmanager
def _limited(n_jobs: int | None, with_scipy: bool) -> Iterator[None]:
    if with_scipy:
        importlib.import_module("scipy.linalg")
    count = thread_count(n_jobs)
    _change(_asked.append, count)
    try:
        yield
    finally:
        _change(_asked.remove, count)


def _change(edit: Callable[[int], None], count: int) -> None:
    with _lock:
        before = min(_asked, default=None)
        edit(count)
        if (lowest := min(_asked, default=None)) != before:
            _limit.close()
            if lowest is not None:
                _limit.enter_context(_libraries("scipy.linalg" in sys.modules).limit(limits=lowest))


@cache
def _libraries(with_scipy: bool) -> Any:
    """Finding them takes milliseconds, so it is done again only once SciPy's has come."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
