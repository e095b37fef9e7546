"""Time-aware scoring: which of a neighbour's ratings count for a user, and by how much."""

import numpy as np

from lcsrec._kernels import _arrays, _lists
from lcsrec._types import Floats
from lcsrec.data.interactions import Interactions
from lcsrec.data.rows import Rows
from lcsrec.data.values import in_days, sort_keys

_UNLIMITED = 2**31


class Timeline:
    """Each user's distinct items, oldest first, a repeated one at its latest time."""

    def __init__(
        self, data: Interactions, decay: float, forward: int | None, backward: int | None
    ) -> None:
        if data.times is None:
            raise ValueError("decay, forward and backward need times, and the data has none")
        offsets, items, values = data.weights.packed()
        times = data.pair_times(np.maximum)
        order = _arrays.sort_segments(offsets, sort_keys(times))
        self._histories = Rows.from_offsets(offsets, items[order], values[order])
        self._days = np.asarray(in_days(times[order]), np.float64)
        self.today: Floats = np.append(self._days, 0)[offsets[1:] - 1]
        """The day of each user's last interaction."""
        self._n_items, self._decay = len(data.item_index), float(decay)
        limits = [
            _UNLIMITED if limit is None else min(limit, _UNLIMITED) for limit in (forward, backward)
        ]
        self._limits = (-1, -1) if forward is None and backward is None else (limits[0], limits[1])

    def terms(self, neighbors: Rows, own: Rows, today: Floats) -> tuple[Rows, Rows]:
        """The neighbours' weights, now naming rows of their own, and those rows."""
        offsets, others, weights = neighbors.packed()
        room = int(self._histories.select(others).sizes.sum())
        rows = _lists.timed_terms(
            neighbors,
            own,
            today,
            self._histories,
            self._days,
            self._decay,
            *self._limits,
            self._n_items,
            room,
        )
        renamed = Rows.from_offsets(offsets, np.arange(len(others), dtype=np.int32), weights)
        return renamed, Rows.from_offsets(*rows)
