"""The posting lists and bit columns that the count, sparse and patience kernels read."""

from typing import NamedTuple

import numpy as np

from lcsrec._core import memory
from lcsrec._kernels import simd
from lcsrec._types import Array, Codes, Integers
from lcsrec.lcs.encoding import KernelInput

TILE = 32768  # targets whose byte counters fit the L1 cache
PATIENCE_TILE = (
    1024  # measured: targets whose piles stay in the L2 cache, with lists of some length
)
_COLUMN_BLOCK = simd.LAYOUT["column_block"]
_LEAST_COLUMN_BUDGET = 64 << 20  # bytes
# Measured: a bit column pays once a code is used this often, and held by this share of targets.
_LEAST_USES, _LEAST_HOLDERS, _LEAST_SHARE = 3, 8, 1 / (32 * simd.VECTOR_LANES)


class Postings(NamedTuple):
    """For each tile of targets and each code: the targets that hold it, and where."""

    tile_size: int
    offsets: Integers
    holders: Codes
    positions: Codes


class CountIndex(NamedTuple):
    postings: Postings
    column_of: Codes  # by query code; -1 for one without a bit column
    columns: Array
    column_sizes: Integers  # the postings that each stands for


class SparseIndex(NamedTuple):
    postings: Postings
    word_starts: Integers  # of each target's bits
    longest_merge: int  # the most postings that one query symbol brings together


def tile_size(inputs: KernelInput, kernel: str) -> int:
    """Each tile has offsets for the whole alphabet, so a large alphabet means fewer tiles."""
    n = len(inputs.targets.ids)
    wanted, step = (PATIENCE_TILE, 64) if kernel == "patience" else (TILE, _COLUMN_BLOCK)
    tiles = max(1, min(-(-n // wanted), 2 * len(inputs.targets.codes) // max(1, inputs.alphabet)))
    return -(-n // (tiles * step)) * step


def build_postings(inputs: KernelInput, kernel: str) -> Postings:
    size, with_positions = tile_size(inputs, kernel), kernel != "count"
    lists = -(-len(inputs.targets.ids) // size) * inputs.alphabet
    needed = (8 if with_positions else 4) * len(inputs.targets.codes) + 8 * lists
    memory.require(needed, "the index of the sequences", "shorten them with max_length")
    return Postings(size, *simd.build_postings(inputs, size, with_positions))


def popular_codes(inputs: KernelInput) -> Integers:
    """The query codes worth a bit column: common among the targets, and used often enough."""
    n = len(inputs.targets.ids)
    is_common = inputs.reach >= max(_LEAST_SHARE * n, _LEAST_HOLDERS)
    popular = np.flatnonzero(is_common & (inputs.uses >= _LEAST_USES))
    budget = max(_LEAST_COLUMN_BUDGET, 8 * len(inputs.targets.codes))
    room = 8 * budget // (n + _COLUMN_BLOCK)
    if len(popular) > room:
        saved = inputs.reach[popular] * inputs.uses[popular]
        popular = np.sort(popular[np.argpartition(-saved, room)[:room]])
    return popular


def count_index(inputs: KernelInput, postings: Postings) -> CountIndex:
    popular = popular_codes(inputs)
    if not memory.fits(2 * len(popular) * len(inputs.targets.ids) / 8):
        popular = popular[:0]  # they only add speed
    column_of = np.full(len(inputs.lows), -1, np.int32)
    column_of[popular] = np.arange(len(popular))
    size, offsets, holders, _ = postings
    columns, sizes = simd.build_columns(inputs, offsets, holders, size, popular)
    return CountIndex(postings, column_of, columns, sizes)


def sparse_index(inputs: KernelInput, postings: Postings) -> SparseIndex:
    words = (inputs.targets.lengths + 63) // 64
    words[words > 1] += 1  # a summary word precedes several
    merged = inputs.reach[inputs.stops - inputs.lows > 1]
    longest_merge = 0 if inputs.distinct else int(merged.max(initial=0))
    return SparseIndex(postings, np.concatenate([[0], np.cumsum(words)]), longest_merge)
