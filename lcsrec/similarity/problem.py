"""Two collections of sequences, encoded for the kernels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcsrec._kernels import _arrays
from lcsrec._types import Array, Codes, Floats, Integers
from lcsrec.data.interactions import MOST_INTERACTIONS

# Below this, L² and m·n are exact in float64.
LONGEST_SEQUENCE = 2**26

MatchRanges = Callable[[Integers], tuple[Integers, Integers]]
"""For query symbols, the lowest and the highest target symbol that each matches."""


class Side(NamedTuple):
    """The sequences that can score at all: shortest first, equal lengths by ascending id."""

    codes: Codes
    starts: Integers
    lengths: Codes
    ids: Codes


class Collection:
    """Sequences over dense codes.

    `distinct` promises that no symbol matches two symbols of one sequence, and `aligned` also
    that all sequences follow one order.
    """

    def __init__(
        self, offsets: Integers, symbols: Integers, *, distinct: bool, aligned: bool
    ) -> None:
        self.offsets = offsets
        self.lengths = np.diff(offsets)
        check_length(int(self.lengths.max(initial=0)))
        self.alphabet, self.codes = _arrays.factorize(symbols)
        self.distinct, self.aligned = distinct, aligned

    def only(self, rows: Array) -> "Collection":
        offsets, places = _arrays.spread(self.offsets[rows], self.offsets[rows + 1])
        symbols = self.alphabet[self.codes[places]]
        return Collection(offsets, symbols, distinct=self.distinct, aligned=self.aligned)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def frequencies(self) -> Integers:
        return _arrays.tally(self.codes, len(self.alphabet))

    def side(self, least_length: int, rows: Codes | None = None) -> Side:
        """All sequences, or the given ones with their places in `rows` as ids."""
        lengths = self.lengths if rows is None else self.lengths[rows]
        distinct, ranks = _arrays.factorize(lengths)
        offsets, ids = _arrays.group(ranks, len(distinct))
        ids = ids[offsets[np.searchsorted(distinct, max(1, least_length))] :]
        starts = self.offsets[ids if rows is None else rows[ids]]
        return Side(self.codes, starts, lengths[ids].astype(np.int32), ids.astype(np.int32))


@dataclass(frozen=True)
class Problem:
    """What a kernel reads, and what its cost is estimated from."""

    queries: Side
    targets: Side
    shape: tuple[int, int]
    alphabet: int  # of the targets
    lows: Codes  # query code c matches the target codes from lows[c] up to stops[c]
    stops: Codes
    selves: Codes  # each query's place among the targets, or -1
    distinct: bool
    aligned: bool
    symmetric: bool  # the queries are the targets
    reach: Floats  # by query code, the target symbols that it matches
    uses: Floats  # by query code, about how often the queries hold it

    def per_query(self, by_code: Floats) -> Floats:
        """Roughly, for each query, the sum of a quantity over its symbols."""
        return self.queries.lengths * float(np.einsum("i,i", self.uses, by_code) / self.uses.sum())

    @cached_property
    def matches(self) -> Floats:
        return self.per_query(self.reach)

    def part(self, places: Array, rows: Array, height: int) -> "Problem":
        """The queries at these ascending places, which give these rows of the result."""
        codes, starts, lengths, _ = self.queries
        return replace(
            self,
            queries=Side(codes, starts[places], lengths[places], rows.astype(np.int32)),
            shape=(height, self.shape[1]),
            selves=self.selves[places],
            symmetric=False,
        )


class Targets:
    """A collection to compare against, kept ready for one set of queries after another."""

    def __init__(self, collection: Collection, confidence: int = 0) -> None:
        self.collection = collection
        self.confidence = confidence
        self.side = collection.side(confidence)
        self._before = np.concatenate([[0], np.cumsum(collection.frequencies)])

    def against_themselves(self, ranges: MatchRanges, rows: Codes | None = None) -> Problem:
        """All of the collection as queries, or the sequences at `rows`."""
        own = self.collection
        if rows is None:
            selves = np.arange(len(self.side.ids), dtype=np.int32)
            return self._problem(own, self.side, len(own), selves, ranges)
        places = np.full(len(own), -1, np.int32)
        places[self.side.ids] = np.arange(len(self.side.ids))
        side = own.side(self.confidence, rows)
        return self._problem(own, side, len(rows), places[rows[side.ids]], ranges)

    def against(
        self, queries: Collection, ranges: MatchRanges, side: Side | None = None
    ) -> Problem:
        """`side` is that of the queries, if it is at hand."""
        side = queries.side(self.confidence) if side is None else side
        return self._problem(queries, side, len(queries), np.full_like(side.ids, -1), ranges)

    def _problem(
        self, queries: Collection, side: Side, n_rows: int, selves: Codes, ranges: MatchRanges
    ) -> Problem:
        own = self.collection
        lowest, highest = ranges(queries.alphabet)
        lows = _arrays.count_below(own.alphabet, lowest, False)
        stops = np.maximum(lows, _arrays.count_below(own.alphabet, highest, True))
        reach = (self._before[stops] - self._before[lows]).astype(np.float64)
        return Problem(
            queries=side,
            targets=self.side,
            shape=(n_rows, len(own)),
            alphabet=len(own.alphabet),
            lows=lows,
            stops=stops,
            selves=selves,
            distinct=own.distinct,
            aligned=own.aligned and queries.aligned,
            symmetric=side is self.side,
            reach=reach,
            uses=queries.frequencies * (n_rows / max(1, len(queries))),
        )


def check_length(length: int) -> None:
    if length > LONGEST_SEQUENCE:
        raise ValueError(
            f"a sequence has {length:,} symbols, and at most {LONGEST_SEQUENCE:,} are supported"
        )


def check_total(symbols: int) -> None:
    if symbols > MOST_INTERACTIONS:
        raise ValueError(
            f"there are {symbols:,} symbols, and at most {MOST_INTERACTIONS:,} are supported"
        )
