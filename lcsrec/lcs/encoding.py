"""Sequences in the form that the kernels read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcsrec._core.checks import check_count
from lcsrec._kernels import _arrays
from lcsrec._types import Array, Codes, Floats, Integers

LONGEST_SEQUENCE = 2**26  # below this, L² and m·n are exact in float64

MatchRanges = Callable[[Integers], tuple[Integers, Integers]]
"""For query symbols, the lowest and the highest target symbol that each matches."""


class ByLength(NamedTuple):
    """The sequences that can score at all: shortest first, equal lengths by ascending id."""

    codes: Codes
    starts: Integers
    lengths: Codes
    ids: Codes


class EncodedSequences:
    """Sequences over dense codes, which ascend as the symbols do.

    `distinct` promises that no symbol matches two symbols of one sequence, and `aligned` also
    that all sequences follow one order. The LCS is then just the number of matches.
    """

    def __init__(
        self, offsets: Integers, symbols: Array, *, distinct: bool = False, aligned: bool = False
    ) -> None:
        """`symbols` are int64, or bytes."""
        self.offsets = offsets
        self.lengths = offsets[1:] - offsets[:-1]
        if len(symbols) > LONGEST_SEQUENCE:
            check_length(int(self.lengths.max()))
        if symbols.dtype == np.uint8:
            self.alphabet, self.codes, self.frequencies = _arrays.factorize_bytes(symbols)
        else:
            self.alphabet, self.codes = _arrays.factorize(symbols)
        self.distinct, self.aligned = distinct, aligned

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def frequencies(self) -> Integers:
        return _arrays.tally(self.codes, len(self.alphabet))

    def only(self, rows: Array) -> EncodedSequences:
        offsets, places = _arrays.concat_ranges(self.offsets[rows], self.offsets[rows + 1])
        symbols = self.alphabet[self.codes[places]]
        return EncodedSequences(offsets, symbols, distinct=self.distinct, aligned=self.aligned)

    def by_length(self, shortest: int, rows: Codes | None = None) -> ByLength:
        """All sequences, or the given ones with their places in `rows` as ids."""
        lengths = self.lengths if rows is None else self.lengths[rows]
        starts = self.offsets[:-1] if rows is None else self.offsets[rows]
        least = min(max(1, shortest), LONGEST_SEQUENCE + 1)
        return ByLength(self.codes, *_arrays.sort_by_length(starts, lengths, least))


class LengthSums:
    """Running sums over the targets, kept so that a request need not pass over them all."""

    def __init__(self, lengths: Codes) -> None:
        self._lengths = lengths

    @cached_property
    def symbols(self) -> Floats:
        return np.cumsum(self._lengths, dtype=float)

    @cached_property
    def squares(self) -> Floats:
        return np.cumsum(np.square(self._lengths, dtype=float))

    def symbols_up_to(self, length: int) -> float:
        """Those of the targets of at most that length."""
        count = self._lengths.searchsorted(np.int32(length), "right")
        return float(self.symbols[count - 1]) if count else 0.0


@dataclass(frozen=True)
class KernelInput:
    """What a kernel reads, and what its cost is estimated from."""

    queries: ByLength
    targets: ByLength
    shape: tuple[int, int]  # of the result
    alphabet: int  # the number of target codes
    lows: Codes  # query code c matches the target codes from lows[c] up to stops[c]
    stops: Codes
    selves: Codes  # each query's place among the targets, or -1
    distinct: bool
    aligned: bool
    symmetric: bool  # the queries are the targets
    sums: LengthSums
    symbols_below: Floats  # by target code, the number of target symbols with a lower one
    uses: Floats  # by query code, about how often the queries hold it

    @property
    def is_empty(self) -> bool:
        return not len(self.queries.ids) or not len(self.targets.ids)

    @cached_property
    def has_ranges(self) -> bool:
        """Whether any query code matches several target codes."""
        return bool((self.stops - self.lows > 1).any())

    @cached_property
    def reach(self) -> Floats:
        """By query code, the number of target symbols that it matches."""
        return self.symbols_below[self.stops] - self.symbols_below[self.lows]

    def per_query(self, by_code: Floats) -> Floats:
        """Roughly, for each query, the sum of a quantity over its symbols."""
        # Not np.dot, which would wake BLAS's threads on every request.
        return self.queries.lengths * float(np.einsum("i,i", self.uses, by_code) / self.uses.sum())

    @cached_property
    def matches(self) -> Floats:
        return self.per_query(self.reach)

    def part(self, places: Array, rows: Array, height: int) -> KernelInput:
        """The queries at these ascending places, which give these rows of a result."""
        codes, starts, lengths, _ = self.queries
        return replace(
            self,
            queries=ByLength(codes, starts[places], lengths[places], rows.astype(np.int32)),
            shape=(height, self.shape[1]),
            selves=self.selves[places],
            symmetric=False,
        )


def check_length(length: int) -> None:
    check_count(length, "a sequence has {} symbols", LONGEST_SEQUENCE)
