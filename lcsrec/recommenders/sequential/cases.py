"""Training cases for the ranker: held-out events, described by an index that lacks them.

An index that held a case's answer would give it away, so each fold gets an index of its own.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lcsrec._core.parallel import Block, Workers
from lcsrec._core.rows import owners
from lcsrec._kernels import _arrays
from lcsrec._types import Array, Floats, Integers
from lcsrec.recommenders.sequential.histories import Histories
from lcsrec.recommenders.sequential.signals import Shortlister

LIST_COST = 1e6  # CPU cycles
_BLOCK = 256
_MOST_HIDDEN = 0.08  # of all events, by one fold; more, and its index is unlike the final one
_MOST_FOLDS = 4
_MOST_AFTER_CUT = 0.3


class Fold(NamedTuple):
    sizes: Integers  # how many of each user's events the index holds
    targets: Integers  # the events to predict; of a basket, the first
    is_cut: bool  # the index ends at one moment for all users


class Cases(NamedTuple):
    """Shortlists that hold an answer. Half precision keeps them small."""

    signals: Floats
    context: Floats
    sizes: Array
    is_answer: Array


def folds_of(histories: Histories, liked: Array, budget: int) -> list[Fold]:
    """The ends of histories and, where there is a clock, the end of the whole log.

    The first kind covers all users, and only the second shows what is about to happen now.
    """
    steps, users = histories.steps[:-1], owners(histories.offsets)
    is_target = np.diff(steps, prepend=0) > 0
    is_target &= np.bincount(steps, liked)[steps] > 0
    since_start = steps - steps[histories.offsets[users]]
    until_end = steps[histories.offsets[users + 1] - 1] - steps
    rng = np.random.default_rng(1)
    is_target &= since_start > 0

    def fold(is_hidden: Array, is_asked: Array, is_cut: bool) -> Fold:
        targets = np.flatnonzero(is_asked & is_target)
        targets = np.sort(rng.permutation(targets)[:budget])
        return Fold(
            np.bincount(users[~is_hidden], minlength=len(histories.offsets) - 1), targets, is_cut
        )

    folds = []
    if histories.times is not None:
        times, budget = histories.times[:-1], budget // 2
        for start, stop in _periods(times, budget / max(1, int(is_target.sum()))):
            folds.append(fold(times >= start, (times >= start) & (times < stop), True))

    # The last few steps of each history, but at most half of it.
    is_late = (since_start > 0) & (until_end <= since_start)
    depth = np.cumsum(np.bincount(until_end[is_late & is_target])).searchsorted(budget)
    is_late &= until_end <= depth
    used = min(1, budget / max(1, int((is_late & is_target).sum())))
    count = int(np.clip(np.ceil(used * is_late.mean() / _MOST_HIDDEN), 1, _MOST_FOLDS))
    groups = (rng.random(len(histories.offsets) - 1) * count / used).astype(np.int32)[users]
    for group in range(count):
        is_hidden = is_late & (groups == group)
        folds.append(fold(is_hidden, is_hidden, False))
    return [fold for fold in folds if fold.sizes.any() and len(fold.targets)]


def _periods(times: Floats, share: float) -> Iterator[tuple[float, float]]:
    """The last `share` of the log; a long stretch in three, so that no index is very stale."""
    share = min(share, _MOST_AFTER_CUT)
    count = 3 if share > _MOST_AFTER_CUT / 3 else 1
    cuts = np.quantile(times, 1 - share * np.arange(count, 0, -1) / count).tolist()
    return zip(cuts, [*cuts[1:], np.inf], strict=True)


def cases_of(
    shortlister: Shortlister,
    histories: Histories,
    liked: Array,
    fold: Fold,
    n_jobs: int | None,
) -> list[Cases]:
    """The targets' shortlists, in blocks. One without an answer teaches nothing, and is dropped."""
    n_items, targets = len(shortlister.index.rarity), fold.targets

    def describe(block: Block) -> Cases:
        firsts = targets[block.rows]
        users = histories.offsets.searchsorted(firsts, "right") - 1
        queries = shortlister.queries(
            histories, histories.offsets[users], firsts, users, fold.is_cut
        )
        room, repeats = shortlister.design.candidates, shortlister.traits.repeats
        candidates, sizes, signals, context = shortlister.shortlists(queries, room, repeats)

        stops = histories.steps[:-1].searchsorted(histories.steps[firsts], "right")
        offsets, rows = _arrays.concat_ranges(firsts, stops)
        answers = (owners(offsets) * np.int64(n_items) + histories.items[rows])[liked[rows]]
        is_answer = np.isin(np.arange(len(firsts))[:, None] * n_items + candidates, answers)
        is_answer &= np.arange(room) < sizes[:, None]
        kept = is_answer.any(axis=1)
        return Cases(signals[kept].astype(np.float16), context[kept], sizes[kept], is_answer[kept])

    blocks = [Block(first, first + _BLOCK) for first in range(0, len(targets), _BLOCK)]
    workers = Workers(n_jobs, LIST_COST * len(targets), local=True)
    return [cases for _, cases in workers.map(describe, blocks)]
