"""The tables of masks that the short kernel reads."""

import math
from typing import NamedTuple

import numpy as np

from lcsrec._core import memory
from lcsrec._kernels import simd
from lcsrec._types import Array, Integers
from lcsrec.lcs.encoding import KernelInput

LONGEST_SHORT = 64  # symbols
GROUP_BYTES = simd.LAYOUT["group_bytes"]
_ALWAYS_ONE_DIGIT, _ONE_DIGIT, _TWO_DIGITS = 16, 96, 64 * 64  # the largest alphabets
# One digit saves a fifth of the work, but its larger tables repay only many queries.
_LEAST_QUERIES, _MOST_MASKS = 1000, 1 << 23


class ShortIndex(NamedTuple):
    bounds: Integers  # of the groups of targets
    base: int  # of a code's digits
    entries: int  # masks in a group's table
    tables: Array


NO_TABLES = ShortIndex(np.zeros(1, np.int64), 1, 1, np.empty(0, np.uint8))


def count_short(inputs: KernelInput) -> int:
    """How many targets the kernel can take. It leaves the rest to the lanes kernel."""
    if inputs.alphabet > _TWO_DIGITS or inputs.has_ranges:
        return 0
    # As int32, or NumPy would convert all the lengths.
    return int(inputs.targets.lengths.searchsorted(np.int32(LONGEST_SHORT), "right"))


def table_shape(inputs: KernelInput) -> tuple[int, int]:
    """The base of a code's digits, and the masks in a table."""
    alphabet, n = inputs.alphabet, len(inputs.targets.ids)
    is_worth_it = len(inputs.queries.ids) >= _LEAST_QUERIES and alphabet * n <= _MOST_MASKS
    if alphabet <= _ALWAYS_ONE_DIGIT or (alphabet <= _ONE_DIGIT and is_worth_it):
        return alphabet, alphabet
    base = math.isqrt(alphabet - 1) + 1
    return base, base + -(-alphabet // base)


def short_index(inputs: KernelInput) -> ShortIndex | None:
    """None if the tables do not fit in memory: they only add speed."""
    bounds = simd.short_groups(inputs.targets.lengths[: count_short(inputs)])
    base, entries = table_shape(inputs)
    if not memory.fits(2 * len(bounds) * entries * GROUP_BYTES):
        return None
    tables = simd.build_short_tables(inputs.targets, bounds, base, entries)
    return ShortIndex(bounds, base, entries, tables)
