"""Passing over the neighbours whose items a user already has."""

from collections.abc import Callable

import numpy as np

from lcsrec._core.rows import SparseRows, vstack
from lcsrec._kernels import _knn
from lcsrec._types import Array
from lcsrec.data.interactions import Interactions

_DEEP_ENTRIES = 1 << 24  # of longer lists, held at a time
_GROWTH = 4


def with_unseen_items(
    first: SparseRows,
    own: SparseRows,
    data: Interactions,
    k: int,
    deeper: Callable[[Array, int], SparseRows],
) -> SparseRows:
    """Each user's first k neighbours who have an item that is not among the user's `own`.

    `first` has each user's 2k nearest. Where that is not enough, `deeper` gives longer lists.
    """
    histories, n_items = data.weights.whole(), len(data.item_vocabulary)
    attempts: list[SparseRows] = []
    latest = np.arange(own.height)  # of each user's attempts, among all their rows
    pending = [(np.arange(own.height), 2 * k)]
    while pending:
        users, depth = pending.pop()
        found = deeper(users, depth) if attempts else first
        useful = found.where(_knn.have_unseen_items(found, own.select(users), histories, n_items))
        latest[users] = np.arange(len(users)) + sum(attempt.height for attempt in attempts)
        attempts.append(useful.head(k).compact())
        # A list that came back shorter than asked already holds all the user's neighbours.
        short = users[(useful.sizes < k) & (found.sizes == depth)]
        if len(short):
            groups = min(len(short), len(short) * _GROWTH * depth // _DEEP_ENTRIES + 1)
            pending += [(group, _GROWTH * depth) for group in np.array_split(short, groups)]
    return vstack(attempts).select(latest)
