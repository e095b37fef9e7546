"""Training and test sets. Each side keeps only its own ids, so nothing of one reaches the other."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._checks import finite_number, whole_number
from lcsrec._kernels import _arrays
from lcsrec._types import Array
from lcsrec.data.interactions import Interactions, check_interactions
from lcsrec.data.values import in_days, sort_keys, time_column


class Split(NamedTuple):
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
    repeats = np.diff(check_interactions(data).pair_offsets)
    fold_of = _generator(seed).permutation(len(repeats)) % whole_number("folds", folds, 2)
    fold_of = np.repeat(fold_of, repeats)
    return [_split(data, fold_of == fold) for fold in range(folds)]


def hold_out(
    data: Interactions, share: float = 0.2, *, seed: int = 0, among: ArrayLike | None = None
) -> Split:
    """Test on a random share of the user-item pairs.

    `among` marks the rows, in the order of `data.users`, from which that many may be drawn.
    """
    offsets = check_interactions(data).pair_offsets
    eligible = np.ones(len(data), bool) if among is None else np.asarray(among, bool)
    if eligible.shape != (len(data),):
        raise ValueError(f"among must have one entry for each of the {len(data):,} rows")
    pairs = np.flatnonzero(np.logical_and.reduceat(eligible, offsets[:-1]))
    count = round(_checked_share(share) * (len(offsets) - 1))
    if count > len(pairs):
        raise ValueError(f"share={share} needs {count:,} pairs, and among marks {len(pairs):,}")
    tested = np.zeros(len(offsets) - 1, bool)
    tested[_generator(seed).permutation(pairs)[:count]] = True
    return _split(data, np.repeat(tested, np.diff(offsets)))


def time_cut(data: Interactions, share: float = 0.2, *, at: Any = None) -> Split:
    """Test on everything from one moment on: `at`, or the one that leaves about `share`."""
    times = _times(data, "time_cut")
    if at is None:
        place = int((1 - _checked_share(share)) * len(times))
        return _split(data, times >= np.partition(times, place)[place])
    moment = time_column([at])
    if (moment.dtype.kind == "M") != (times.dtype.kind == "M"):
        times, moment = in_days(times), in_days(moment)
    return _split(data, times >= moment[0])


def last_n(data: Interactions, n: int = 1, *, seed: int = 0) -> Split:
    """Test on each user's last n interactions. Users with no more than n only train.

    Where equal times straddle the cut, chance decides.
    """
    keys = sort_keys(_times(data, "last_n"))
    n = min(whole_number("n", n, 1), len(data))
    order = _arrays.sort_segments(data.offsets, _generator(seed).permutation(len(data)))
    order = order[_arrays.sort_segments(data.offsets, keys[order])]
    stops = data.offsets[1:][np.diff(data.offsets) > n]
    tested = np.zeros(len(data), bool)
    tested[order[_arrays.spread(stops - n, stops)[1]]] = True
    return _split(data, tested)


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole_number("seed", seed))


def _checked_share(share: float) -> float:
    if not 0 < finite_number("share", share) < 1:
        raise ValueError(f"share must be between 0 and 1, not {share}")
    return float(share)


def _times(data: Interactions, name: str) -> Array:
    times = check_interactions(data).times
    if times is None or not len(times):
        raise ValueError(f"{name} needs times, and the data has none")
    return times


def _split(data: Interactions, tested: Array) -> Split:
    if tested.all() or not tested.any():
        side = "training" if tested.any() else "test"
        raise ValueError(f"this split of {len(data):,} rows leaves the {side} set empty")
    return Split(data.take(~tested), data.take(tested))
