"""Numbers compared as the decimals that people wrote, so that 4.3 − 4.2 is exactly 0.1.

Floats decide wherever they leave no doubt, and exact integers decide the rest.
"""

from decimal import Decimal
from typing import cast

import numpy as np

from lcsrec._core.numeric import ordered_bits
from lcsrec._kernels import _arrays
from lcsrec._types import Array, Codes, Floats, Integers

_EPSILON = float(np.finfo(np.float64).eps)


def encode_levels(values: Array) -> tuple[Floats, Codes]:
    """The distinct values, ascending, and each value's place among them."""
    keys, codes = _arrays.factorize(ordered_bits(values + 0.0))  # adding 0 turns -0.0 into 0.0
    levels = ordered_bits(keys.view(np.float64)).view(np.float64)
    if values.dtype in (np.float32, np.float16):
        levels = levels.astype(values.dtype).astype(str).astype(np.float64)
    return levels, codes


def as_integers(values: Floats, terms: int) -> Array:
    """The decimals times one power of ten, in a type that can add up `terms` of them."""
    largest = float(np.abs(values).max(initial=0))
    for digits in range(16):
        if largest * 10**digits >= min(1e15, 2**62 / terms):
            break
        scaled = np.rint(values * 10**digits)
        if np.array_equal(scaled / 10**digits, values):
            return cast(Array, scaled.astype(np.int64))
    levels, codes = encode_levels(values)
    ratios = [Decimal(repr(level)).as_integer_ratio() for level in levels.tolist()]
    scale = 10 ** max(denominator.bit_length() for _, denominator in ratios)
    scaled_levels: Array = np.array([top * (scale // bottom) for top, bottom in ratios], object)
    return scaled_levels[codes]


def levels_within(levels: Floats, centres: Floats, delta: float) -> tuple[Integers, Integers]:
    """For each centre, the start and stop of the ascending levels that lie within delta."""
    if delta == 0:
        return np.searchsorted(levels, centres), np.searchsorted(levels, centres, "right")
    lows = len(levels) - _count_up_to(-levels[::-1], -centres, delta)
    return lows, _count_up_to(levels, centres, delta)


def _count_up_to(levels: Floats, centres: Floats, delta: float) -> Integers:
    """For each centre, how many levels are at most centre + delta."""
    # Floats settle all levels outside a margin of rounding around that bound.
    with np.errstate(over="ignore"):
        margin = 4 * _EPSILON * np.abs(centres) + 4 * _EPSILON * delta + 1e-322
        counts = np.searchsorted(levels, centres + (delta - margin))
        possible = np.searchsorted(levels, centres + (delta + margin), "right")
    # Those inside it are compared as exact integers.
    owners = np.repeat(np.arange(len(centres)), possible - counts)
    doubtful = levels[_arrays.concat_ranges(counts, possible)[1]]
    exact = as_integers(np.concatenate([[delta], doubtful, centres[owners]]), 3)
    exact_delta, exact_levels, exact_centres = np.split(exact, [1, 1 + len(owners)])
    within = exact_levels <= exact_centres + exact_delta
    return counts + np.bincount(owners[within.astype(bool)], minlength=len(centres))


@np.errstate(invalid="ignore", over="ignore")  # an overflowing sum is settled exactly
def at_least_mean(offsets: Integers, levels: Floats, codes: Codes) -> Array:
    """Whether each rating is at least the mean of its segment."""
    starts, stops = offsets[:-1], offsets[1:]
    sizes = stops - starts
    shares = np.maximum(sizes, 1)
    means = _arrays.segment_sums(starts, stops, codes, levels) / shares
    margins = 2 * _EPSILON * _arrays.segment_sums(starts, stops, codes, np.abs(levels)) + 1e-320
    # A segment is doubtful if some level lies within its mean's rounding error.
    cuts = np.searchsorted(levels, means - margins).astype(np.int32)
    doubtful = (cuts != np.searchsorted(levels, means + margins, "right")) | ~np.isfinite(margins)
    kept: Array = codes >= np.repeat(cuts, sizes)
    segments = np.flatnonzero(doubtful & (sizes > 0))
    if len(segments):
        ends, rows = _arrays.concat_ranges(starts[segments], stops[segments])
        sizes = sizes[segments]
        exact = as_integers(levels[codes[rows]], int(sizes.max()))
        sums = np.add.reduceat(exact, ends[:-1])
        # rating ≥ sum / size, without the division
        kept[rows] = exact * np.repeat(sizes, sizes) >= np.repeat(sums, sizes)
    return kept
