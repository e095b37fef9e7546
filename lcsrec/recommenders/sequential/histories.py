"""What kind of log the training data is, and histories as the next-item model reads them."""

from typing import NamedTuple

import numpy as np

from lcsrec._core.errors import InputError
from lcsrec._core.rows import run_starts
from lcsrec._types import Array, Codes, Floats, Integers
from lcsrec.data.interactions import Interactions
from lcsrec.data.times import in_days, unit_of
from lcsrec.recommenders.batch import Events

_LEAST_REPEATS = 0.01  # of all events; fewer are taken for accidents
_LEAST_BASKET = 3  # events for each time, on average; coarse dates alone give about 2
_LEAST_LIKED = 0.8  # twice a rating's percentile
_QUANTILES = 1001


class Histories(NamedTuple):
    """Events, oldest first. One more at the end gives an empty history a last event to look up."""

    offsets: Integers
    items: Codes
    steps: Codes  # grows by 1 with each event, or with each basket
    strengths: Floats  # from ratings and counts; 1 is typical
    times: Floats | None  # on the training data's clock, if there is one


class Traits(NamedTuple):
    """What is learned about the training data before anything is aligned."""

    repeats: bool
    has_baskets: bool
    has_clock: bool  # users' times can be compared, as positions in a history cannot
    counts_days: bool
    ratings: Floats  # quantiles, or none
    counts: Floats

    @classmethod
    def of(cls, data: Interactions, events: Events) -> Traits:
        times, sizes = require_order(events), np.diff(events.offsets)
        counts_days = unit_of(times, data.columns.time_unit) is not None
        _, starting_together = np.unique(times[events.offsets[:-1][sizes > 0]], return_counts=True)
        is_shared = counts_days or 2 * starting_together.max(initial=0) < np.count_nonzero(sizes)
        return cls(
            repeats=repeats_items(data),
            has_baskets=bool(_LEAST_BASKET * _new_times(events).sum() <= len(data)),
            has_clock=bool(is_shared and len(times) and times.min() < times.max()),
            counts_days=counts_days,
            ratings=quantiles(events.ratings),
            counts=quantiles(events.counts),
        )

    def is_of_kind(self, other: Traits) -> bool:
        kinds = ((one.repeats, one.has_baskets, one.has_clock) for one in (self, other))
        return len(set(kinds)) == 1

    def read(self, events: Events, time_unit: str | None, has_dates: bool = True) -> Histories:
        """Times that are not of the training data's kind give only the order."""
        times, size = require_order(events), len(events.items)
        is_new_step = _new_times(events) if self.has_baskets else np.ones(size, bool)
        strengths = _strengths(events.ratings, self.ratings, size)
        strengths *= _strengths(events.counts, self.counts, size)
        on_clock = None
        if self.has_clock and has_dates:
            counts_days = unit_of(times, time_unit) is not None
            if counts_days == self.counts_days:
                on_clock = _with_spare(in_days(times, time_unit) if counts_days else times, "f8")
        steps = _with_spare(is_new_step, "i4").cumsum(dtype=np.int32)
        items = _with_spare(events.items, "i4")
        return Histories(events.offsets, items, steps, _with_spare(strengths, "f4"), on_clock)

    def liked(self, events: Events) -> Array:
        """The events worth predicting: all but those with a low rating."""
        return _strengths(events.ratings, self.ratings, len(events.items)) >= _LEAST_LIKED


def repeats_items(data: Interactions) -> bool:
    return bool(data.weights.sizes.sum() < (1 - _LEAST_REPEATS) * len(data))


def require_order(events: Events) -> Array:
    if events.times is not None:
        return events.times
    if len(events.items):
        raise InputError(
            "NextItem needs times, and the data has none; if the rows are in order, read them "
            'with time="row" (--time-column row), or give their positions as times'
        )
    return np.empty(0)


def quantiles(values: Array | None) -> Floats:
    if values is None or not len(values):
        return np.empty(0)
    places = np.linspace(0, len(values) - 1, _QUANTILES).round().astype(np.int64)
    return np.sort(values)[places].astype(np.float64)


def _new_times(events: Events) -> Array:
    """Marks the first event of each user, and of each of their times."""
    return run_starts(require_order(events), events.offsets)[:-1]


def _strengths(values: Floats | None, known: Floats, size: int) -> Floats:
    """Twice each value's percentile, which reads any scale alike."""
    if values is None or not len(known):
        return np.ones(size, np.float32)
    ranks = known.searchsorted(values) + known.searchsorted(values, "right")
    return np.maximum(ranks / len(known), 0.05).astype(np.float32)


def _with_spare(values: Array, dtype: str) -> Array:
    longer = np.zeros(len(values) + 1, dtype)
    longer[:-1] = values
    return longer
