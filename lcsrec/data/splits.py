"""Training and test sets. Each side keeps only its own ids, so nothing of one reaches the other."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._core.checks import fraction, limit, one_of, whole_number
from lcsrec._core.errors import InputError
from lcsrec._core.numeric import sort_keys
from lcsrec._kernels import _arrays
from lcsrec._types import Array
from lcsrec.data.interactions import (
    Interactions,
    assemble,
    check_interactions,
    days_of,
    require_times,
)
from lcsrec.data.times import in_days
from lcsrec.data.values import time_column


class Split(NamedTuple):
    """Data to fit a model on, and data to test it on.

    Examples
    --------
    >>> train, test = Split(Interactions([1], ["a"]), Interactions([1], ["b"]))
    """

    train: Interactions
    test: Interactions


def k_fold(data: Interactions, folds: int = 5, *, seed: int = 0) -> list[Split]:
    """Every user-item pair, with all its repeats, is tested in exactly one of the folds.

    Examples
    --------
    >>> data = Interactions([1, 1, 2, 2], [5, 6, 6, 7])
    >>> [(len(train), len(test)) for train, test in k_fold(data, 2)]
    [(2, 2), (2, 2)]
    """
    repeats = np.diff(check_interactions(data).columns.pair_offsets)
    fold_of = _generator(seed).permutation(len(repeats)) % whole_number("folds", folds, 2)
    fold_of = np.repeat(fold_of, repeats)
    return [split_rows(data, fold_of == fold) for fold in range(folds)]


def hold_out(
    data: Interactions, share: float = 0.2, *, seed: int = 0, among: ArrayLike | None = None
) -> Split:
    """Test on a random share of the user-item pairs.

    `among` marks the rows, in the order of `data.users`, from which that many may be drawn.

    Examples
    --------
    >>> len(hold_out(Interactions([1] * 10, range(10))).test)
    2
    """
    offsets = check_interactions(data).columns.pair_offsets
    eligible = np.ones(len(data), bool) if among is None else np.asarray(among, bool)
    if eligible.shape != (len(data),):
        raise InputError(f"among must have one entry for each of the {len(data):,} rows")
    pairs = np.flatnonzero(np.logical_and.reduceat(eligible, offsets[:-1]))
    count = round(fraction("share", share) * (len(offsets) - 1))
    if count > len(pairs):
        raise InputError(f"share={share} needs {count:,} pairs, and among marks {len(pairs):,}")
    tested = np.zeros(len(offsets) - 1, bool)
    tested[_generator(seed).permutation(pairs)[:count]] = True
    return split_rows(data, np.repeat(tested, np.diff(offsets)))


def time_cut(data: Interactions, share: float = 0.2, *, at: Any = None) -> Split:
    """Test on everything from one moment on: `at`, or the one that leaves about `share`.

    Examples
    --------
    >>> time_cut(Interactions([1, 1, 2], list("abc"), times=[1, 2, 3]), at=2).test.items.tolist()
    ['b', 'c']
    """
    times = require_times(check_interactions(data), "time_cut")
    if at is None:
        place = int((1 - fraction("share", share)) * len(times))
        return split_rows(data, times >= np.partition(times, place)[place : place + 1])
    moment = time_column([at])
    if (moment.dtype.kind == "M") != (times.dtype.kind == "M"):
        times, moment = days_of(data, "time_cut"), in_days(moment, data.columns.time_unit)
    return split_rows(data, times >= moment[0])


def last_n(data: Interactions, n: int = 1, *, seed: int = 0, ties: str = "row") -> Split:
    """Test on each user's last n interactions. Users with no more than n only train.

    Of equal times, the later row counts as later; or the higher item with ``ties="item"``. With
    ``ties="random"`` chance decides, by `seed`, which suits a file that is sorted by item.

    Examples
    --------
    >>> last_n(Interactions([1, 1, 1], list("cab"), times=[1, 2, 2])).test.items.tolist()
    ['b']
    """
    one_of("ties", ties, ["row", "item", "random"])
    times, n = require_times(check_interactions(data), "last_n"), limit("n", n, 1)
    if ties != "random":
        order = data.columns.in_time_order(data.offsets, slice(None), ties)
    else:
        chance = _generator(seed).permutation(len(data)).astype(np.int32)
        order = _arrays.sort_segments(data.offsets, sort_keys(times), chance)
    stops = data.offsets[1:][np.diff(data.offsets) > n]
    _, last = _arrays.concat_ranges(stops - n, stops)
    tested = np.zeros(len(data), bool)
    tested[order[last]] = True
    return split_rows(data, tested)


def last_basket(data: Interactions) -> Split:
    """Test on all of each user's interactions at their latest time. Users with one time only train.

    Examples
    --------
    >>> last_basket(Interactions([1, 1, 1], list("abc"), times=[1, 2, 2])).test.items.tolist()
    ['b', 'c']
    """
    keys = sort_keys(require_times(check_interactions(data), "last_basket"))
    sizes = np.diff(data.offsets)
    starts, sizes = data.offsets[:-1][sizes > 0], sizes[sizes > 0]
    first, last = (
        np.repeat(pick.reduceat(keys, starts), sizes) for pick in (np.minimum, np.maximum)
    )
    return split_rows(data, (keys == last) & (first < last))


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole_number("seed", seed))


def split_rows(data: Interactions, tested: Array) -> Split:
    """Test on the rows that a mask marks."""
    if tested.all() or not tested.any():
        side = "training" if tested.any() else "test"
        raise InputError(f"this split of {len(data):,} rows leaves the {side} set empty")
    if "rated_counts" in data.columns:
        rated = data.columns.rate_counts(data.columns["rated_counts"], tested)
        data = assemble(data.user_vocabulary, data.item_vocabulary, rated, data.source)
    return Split(data.take(~tested), data.take(tested))
