"""Signs of life on standard error, for callers who ask for them."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm

_TICK = 1.0  # seconds


def bar(**options: Any) -> "tqdm[Any]":
    """A tqdm bar that clears its line when it is done."""
    return _bar_type()(leave=False, miniters=0, **options)


def counted[Step](
    steps: Iterable[Step], doing: str, progress: bool, total: int | None = None
) -> Iterable[Step]:
    """The steps, with a bar that counts them."""
    return bar(iterable=steps, desc=doing, total=total) if progress else steps


@contextmanager
def ticking(doing: str, progress: bool) -> Iterator[None]:
    """A line with the time so far, for work that has no steps to count or very long ones."""
    if not progress:
        yield
        return
    is_done = threading.Event()
    with bar(desc=doing, bar_format="{desc}: {elapsed}", delay=0.5) as line:

        def tick() -> None:
            while not is_done.wait(_TICK):
                line.update(0)

        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield
        finally:
            is_done.set()
            clock.join()


@cache
def _bar_type() -> "type[tqdm[Any]]":
    from tqdm import tqdm

    # tqdm's monitor thread would outlive the call, and a waiting thread makes a fork unsafe.
    return type("Bar", (tqdm,), {"monitor_interval": 0})
