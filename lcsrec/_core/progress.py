"""Signs of life on standard error, for callers who ask for them."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_TICK = 1.0  # seconds


def counted[Step](
    steps: Iterable[Step], doing: str, progress: bool, total: int | None = None
) -> Iterable[Step]:
    """The steps, with a bar that counts them."""
    if not progress:
        return steps
    from tqdm import tqdm

    return tqdm(steps, doing, total, leave=False)


@contextmanager
def ticking(doing: str, progress: bool) -> Iterator[None]:
    """A line with the time so far, for work that has no steps to count or very long ones."""
    if not progress:
        yield
        return
    from tqdm import tqdm

    is_done = threading.Event()
    with tqdm(
        desc=doing, bar_format="{desc}: {elapsed}", leave=False, miniters=0, delay=0.5
    ) as line:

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
