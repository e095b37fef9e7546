"""The posting lists and bit columns that the count and sparse kernels read."""

from typing import NamedTuple

import numpy as np

from lcsrec._kernels import simd
from lcsrec._types import Array, Codes, Integers
from lcsrec.similarity.problem import Problem

_TILE = 32768  # targets whose byte counters fit the L1 cache
_COLUMN_BLOCK = 512
_LEAST_COLUMN_BUDGET = 64 << 20  # bytes


class Postings(NamedTuple):
    tile_size: int
    offsets: Integers
    holders: Codes
    positions: Codes


class CountIndex(NamedTuple):
    tile_size: int
    offsets: Integers
    holders: Codes
    column_of: Codes
    columns: Array


class SparseIndex(NamedTuple):
    tile_size: int
    offsets: Integers
    holders: Codes
    positions: Codes
    word_starts: Integers
    longest_merge: int


def tile_size(problem: Problem) -> int:
    """Each tile has offsets for the whole alphabet, so a large alphabet means fewer tiles."""
    n = len(problem.targets.ids)
    tiles = max(1, min(-(-n // _TILE), 2 * len(problem.targets.codes) // max(1, problem.alphabet)))
    return -(-n // (tiles * _COLUMN_BLOCK)) * _COLUMN_BLOCK


def build_postings(problem: Problem, with_positions: bool) -> Postings:
    size = tile_size(problem)
    return Postings(size, *simd.build_postings(problem, size, with_positions))


def popular_codes(problem: Problem) -> Integers:
    """The query codes worth a bit column: common among the targets, and used often enough."""
    n = len(problem.targets.ids)
    least_reach = max(n / (16 * simd.VECTOR_LANES), 8)  # measured
    popular = np.flatnonzero((problem.reach >= least_reach) & (problem.uses >= 3))
    room = max(_LEAST_COLUMN_BUDGET, 8 * len(problem.targets.codes)) // (n // 8 + 64)
    if len(popular) > room:
        saved = problem.reach[popular] * problem.uses[popular]
        popular = np.sort(popular[np.argpartition(-saved, room)[:room]])
    return popular


def count_index(problem: Problem, postings: Postings) -> CountIndex:
    popular = popular_codes(problem)
    column_of = np.full(len(problem.lows), -1, np.int32)
    column_of[popular] = np.arange(len(popular))
    size, offsets, holders, _ = postings
    columns = simd.build_columns(problem, offsets, holders, size, popular)
    return CountIndex(size, offsets, holders, column_of, columns)


def sparse_index(problem: Problem, postings: Postings) -> SparseIndex:
    lengths = problem.targets.lengths
    words = (lengths + 63) // 64 + (lengths > 64)  # a summary word precedes several
    merged = problem.reach[problem.stops - problem.lows > 1]
    longest_merge = 0 if problem.distinct else int(merged.max(initial=0))
    return SparseIndex(*postings, np.concatenate([[0], np.cumsum(words)]), longest_merge)
