"""Measuring, and the record of one measurement."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class Result:
    section: str
    work: str
    seconds: float
    threads: int = 1
    peer: str = ""
    peer_seconds: float | None = None
    least_ratio: float | None = None  # targets
    most_seconds: float | None = None
    note: str = ""
    other_target: str = ""  # one that is neither a ratio nor a time
    missed: bool = False  # that one

    @property
    def ratio(self) -> float | None:
        return None if self.peer_seconds is None else self.peer_seconds / self.seconds

    @property
    def meets_targets(self) -> bool:
        too_slow = self.most_seconds is not None and self.seconds > self.most_seconds
        too_close = self.least_ratio is not None and (self.ratio or 0) < self.least_ratio
        return not (too_slow or too_close or self.missed)


def once(call: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    answer = call()
    return time.perf_counter() - started, answer


def median_time(call: Callable[[], Any], budget: float = 1.0) -> tuple[float, Any]:
    """The median of as many runs as fit the budget, from 1 to 15, and the first one's answer."""
    first, answer = once(call)
    if first < 1e-3:  # too short for the clock, so time batches
        batch = int(2e-3 / max(once(call)[0], 1e-7)) + 1
        times = [once(lambda: _repeat(call, batch))[0] / batch for _ in range(15)]
        return statistics.median(times), answer
    repeats = min(14 if first < 0.5 else 4, int(budget / first)) // 2 * 2
    return statistics.median([first, *(once(call)[0] for _ in range(repeats))]), answer


def fastest(forms: dict[str, Callable[[], Any]], budget: float = 1.0) -> tuple[str, float, Any]:
    """The name, median time and answer of the fastest of a peer's forms."""
    first_times = {name: once(call)[0] for name, call in forms.items()} if len(forms) > 1 else {}
    close = [
        name
        for name in forms
        if first_times.get(name, 0) <= 1.5 * min(first_times.values(), default=0)
    ]
    timed = ((name, *median_time(forms[name], budget)) for name in close)
    return min(timed, key=lambda form: form[1])


def _repeat(call: Callable[[], Any], count: int) -> None:
    for _ in range(count):
        call()
