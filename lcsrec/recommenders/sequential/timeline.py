"""The user kNN's time options: which of a neighbour's ratings count for a user, and how much."""

import numpy as np

from lcsrec._core.checks import limit
from lcsrec._core.rows import SparseRows
from lcsrec._core.topk import WeightedSum
from lcsrec._kernels import _knn
from lcsrec._types import Floats
from lcsrec.data.interactions import Interactions, days_of, require_times
from lcsrec.recommenders.batch import UserBatch


def check_times(data: Interactions, decay: float) -> Floats:
    """The day of each row. Without decay only their order matters, so times need no unit."""
    require_times(data, "each of decay, forward and backward")
    return days_of(data, "decay") if decay else np.zeros(len(data))


class Timeline:
    """Each user's distinct items, oldest first, a repeated one at its latest time."""

    def __init__(
        self, data: Interactions, decay: float, forward: int | None, backward: int | None, ties: str
    ) -> None:
        days = check_times(data, decay)
        offsets, items, values = data.weights.whole().packed()
        order = data.columns.pairs_in_time_order(offsets, np.maximum, ties)
        self._histories = SparseRows.from_offsets(offsets, items[order], values[order])
        self._days = np.asarray(data.columns.per_pair(np.maximum, days)[order], np.float64)
        self._last_days: Floats = np.append(self._days, [0])[offsets[1:] - 1]
        self._newest = self._last_days.max(initial=0)
        self._n_items, self._decay = len(data.item_vocabulary), float(decay)
        self._window = limit("forward", forward), limit("backward", backward)
        if forward is None and backward is None:
            self._window = -1, -1

    def weighted_sum(self, neighbors: SparseRows, batch: UserBatch, repeat: bool) -> WeightedSum:
        offsets, others, weights = neighbors.packed()
        room = int(self._histories.select(others).sizes.sum())
        rows = _knn.timed_terms(
            neighbors,
            batch.weights,
            self._today(batch),
            self._histories,
            self._days,
            self._decay,
            *self._window,
            repeat,
            self._n_items,
            room,
        )
        in_turn = SparseRows.from_offsets(offsets, np.arange(len(others)), weights)
        return WeightedSum(in_turn, SparseRows.from_offsets(*rows))

    def _today(self, batch: UserBatch) -> Floats:
        """The day of each user's last interaction. One without dates is as recent as the data."""
        if batch.positions is not None:
            return self._last_days[batch.positions]
        histories, today = batch.histories, np.full(len(batch), self._newest)
        if self._decay and batch.has_dates and "times" in histories.roles and len(histories):
            has_rows = np.diff(histories.offsets) > 0
            starts = histories.offsets[:-1][has_rows]
            today[has_rows] = np.maximum.reduceat(days_of(histories, "decay"), starts)
        return today
