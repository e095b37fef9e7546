"""Sequences of integers, of real numbers or of tokens, and which of their symbols match."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from lcsrec._core.checks import finite_number, whole_number
from lcsrec._core.decimals import as_integers, levels_within
from lcsrec._core.errors import InputError
from lcsrec._kernels import _arrays
from lcsrec._types import Array, Floats, Integers
from lcsrec.lcs.encoding import EncodedSequences, MatchRanges
from lcsrec.lcs.index import NewQueries

WIDEST = 2**64 - 1  # any two int64 are this close
EXACT = 2**53  # the largest integer up to which floats hold them all


@dataclass(frozen=True, eq=False)
class Collection:
    """The encoded symbols are the integers themselves, or positions in `levels` or in `tokens`."""

    sequences: EncodedSequences
    levels: Floats | None = None  # ascending
    tokens: list[Hashable] | None = None
    is_text: bool | None = False  # the integers are code points; None if only some are

    def only(self, rows: Array) -> Collection:
        return replace(self, sequences=self.sequences.only(rows))

    def match_ranges(self, among: Collection, delta: float) -> MatchRanges:
        """Which symbols of `among` each of these matches."""
        if self.tokens is not None or among.tokens is not None:
            _refuse_tolerance(delta)
            return partial(self._equal_tokens, among)
        if self.levels is not None or among.levels is not None:
            return partial(self._near_numbers, among, delta)
        return partial(_arrays.match_ranges, delta=whole_part(delta))

    def as_queries(self, among: Collection, delta: float) -> NewQueries:
        return NewQueries(self.sequences, self.match_ranges(among, delta))

    def as_integers(self, delta: float) -> tuple[Integers, int]:
        """All the symbols and δ as integers, among which the same pairs match."""
        alphabet, codes = self.sequences.alphabet, self.sequences.codes
        if self.tokens is not None:
            _refuse_tolerance(delta)
        if self.levels is None or not delta:
            return alphabet[codes], whole_part(delta)
        # Write a number as q·δ + r. Two match if their q are equal, or differ by one while the
        # higher has no higher r. So q needs no gap above 2, and r only its rank.
        exact = as_integers(np.append(self.levels[alphabet], [delta]), 1)
        quotients, remainders = exact[:-1] // exact[-1], exact[:-1] % exact[-1]
        steps = np.append([0], np.minimum(np.diff(quotients), 2).astype(np.int64).cumsum())
        distinct, ranks = np.unique_inverse(remainders)
        return (steps * len(distinct) + ranks)[codes], len(distinct)

    def _numbers_of(self, symbols: Integers) -> Floats:
        if self.levels is not None:
            return self.levels[symbols]
        return exact_floats(symbols)

    def _tokens_of(self, symbols: Integers) -> list[Hashable]:
        if self.tokens is not None:
            return list(map(self.tokens.__getitem__, symbols.tolist()))
        if self.is_text is None:
            raise InputError(
                "a collection that mixes texts with sequences of integers cannot be compared with "
                "tokens; split its texts with list()"
            )
        if self.is_text:
            return list(map(chr, symbols.tolist()))
        return list((symbols if self.levels is None else self.levels[symbols]).tolist())

    @cached_property
    def _numbers(self) -> Floats:
        return self._numbers_of(self.sequences.alphabet)

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        tokens = self._tokens_of(self.sequences.alphabet)
        return dict(zip(tokens, range(len(tokens)), strict=True))

    def _equal_tokens(self, among: Collection, symbols: Integers) -> tuple[Integers, Integers]:
        if among is self:
            return symbols, symbols
        find = among._places.get
        places = np.array([find(token, -1) for token in self._tokens_of(symbols)], np.int64)
        return among._bounds(places.clip(0), places + 1)

    def _near_numbers(
        self, among: Collection, delta: float, symbols: Integers
    ) -> tuple[Integers, Integers]:
        return among._bounds(*levels_within(among._numbers, self._numbers_of(symbols), delta))

    def _bounds(self, lows: Integers, stops: Integers) -> tuple[Integers, Integers]:
        """The first and the last symbol of ranges of the alphabet; 1 and 0 for an empty one."""
        lowest, highest = np.ones(len(lows), np.int64), np.zeros(len(lows), np.int64)
        filled, alphabet = lows < stops, self.sequences.alphabet
        lowest[filled], highest[filled] = alphabet[lows[filled]], alphabet[stops[filled] - 1]
        return lowest, highest


def checked_delta(delta: object) -> float:
    """An integer stays one, since a float would round it."""
    if isinstance(delta, int | np.integer):
        return min(whole_number("delta", delta), WIDEST)
    return finite_number("delta", delta, 0)


def whole_part(delta: float) -> int:
    return min(math.floor(delta), WIDEST)


def exact_floats(integers: Array) -> Floats:
    if len(integers) and not -EXACT <= integers.min() <= integers.max() <= EXACT:
        raise InputError("an integer beyond 2**53 cannot be compared exactly with floats")
    return integers.astype(np.float64)


def _refuse_tolerance(delta: float) -> None:
    if delta:
        raise InputError(
            f"delta={delta} needs floats, or integers in the int64 range; other symbols match "
            "only when they are equal"
        )
