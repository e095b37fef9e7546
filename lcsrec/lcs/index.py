"""Sequences that are encoded once, and then compared with any queries."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcsrec._core import memory
from lcsrec._core.parallel import Workers, check_interrupt, check_n_jobs, for_rows
from lcsrec._core.rows import SparseRows, vstack
from lcsrec._kernels import _arrays, _updates, simd
from lcsrec._types import Array, Codes, Integers
from lcsrec.lcs import costs, postings, short
from lcsrec.lcs.encoding import ByLength, EncodedSequences, KernelInput, LengthSums, MatchRanges
from lcsrec.lcs.run import KernelIndex, KernelRun, PairRounds, RowSolver, open_list_bytes
from lcsrec.lcs.scoring import Best, Scoring, allocate_best
from lcsrec.lcs.twins import without_twins

__all__ = ["EncodedIndex", "NewQueries", "PairRounds", "Queries", "RowSolver", "open_list_bytes"]

_EMPTY_ROW_COST = 100.0  # CPU cycles
_PAIR_COST, _CELLS_PER_CYCLE = 200, 30  # of a pair on its own
_FIRST_DEPTH, _GROWTH = 32, 8  # of lists above a threshold, until one is no longer full
_DEEP_ENTRIES = 1 << 22  # of longer lists, held at a time


class NewQueries(NamedTuple):
    """Sequences from outside an index, and which of the index's symbols each of theirs matches."""

    sequences: EncodedSequences
    match_ranges: MatchRanges


Queries = NewQueries | Codes | None
"""New sequences, the positions of some of the index's own, or None for all of its own."""


class EncodedIndex:
    """The one way from sequences to the kernels. Several threads may use it at once.

    Sequences with fewer than `shortest` symbols cannot score, and are left out of the work. An
    index that `is_kept` will serve many calls, so it builds whatever makes each of them quickest.
    """

    def __init__(
        self,
        sequences: EncodedSequences,
        match_ranges: MatchRanges,
        *,
        shortest: int = 0,
        kernel: str = "auto",
        is_kept: bool = False,
    ) -> None:
        self._sequences, self._match_ranges = sequences, match_ranges
        self._shortest, self._kernel, self._is_kept = shortest, kernel, is_kept
        self._targets = sequences.by_length(shortest)
        self._sums = LengthSums(self._targets.lengths)
        self._symbols_below = np.append([0], sequences.frequencies).cumsum(dtype=np.float64)
        self._short_index: short.ShortIndex | None = None
        self._postings: dict[str, postings.Postings] = {}  # by kernel

    def __len__(self) -> int:
        return len(self._sequences)

    @property
    def sizes(self) -> Integers:
        """The length of each sequence."""
        return self._sequences.lengths

    def matrix(
        self, scoring: Scoring, queries: Queries, n_jobs: int | None, progress: bool = False
    ) -> Array:
        """A row for each query, and a column for each sequence."""
        inputs = self._inputs(queries)
        result = scoring.allocate(inputs.shape)
        assert not isinstance(result, Best)
        self._fill(result, inputs, scoring, n_jobs, progress)
        return result

    def top(
        self, scoring: Scoring, queries: Queries, n_jobs: int | None, progress: bool = False
    ) -> SparseRows:
        """Each query's `scoring.k` best sequences, other than itself."""
        inputs, twins = without_twins(self._inputs(queries))
        result = allocate_best(inputs.shape, scoring.k or 0)
        self._fill(result, inputs, scoring, n_jobs, progress)
        if twins:
            twins.copy_lists(result, n_jobs)
        return result.rows()

    def above(
        self,
        scoring: Scoring,
        queries: Queries,
        n_jobs: int | None,
        progress: bool = False,
        depth: int = _FIRST_DEPTH,
    ) -> SparseRows:
        """As `top`, in memory that follows the entries of at least `scoring.least`, and not k."""
        most = min(scoring.k or 0, len(self))
        found = self.top(replace(scoring, k=min(depth, most)), queries, n_jobs, progress).compact()
        full = np.flatnonzero(found.sizes == depth)
        if depth >= most or not len(full):
            return found
        parts, depth = [found], min(_GROWTH * depth, most)
        for rows in np.array_split(full, min(len(full), len(full) * depth // _DEEP_ENTRIES + 1)):
            parts.append(self.above(scoring, _some(queries, rows), n_jobs, progress, depth))
            entries = sum(len(part.columns) for part in parts)
            memory.require(36 * entries, "the pairs above the threshold", "raise it, or give k")
        places = np.arange(found.height)
        places[full] = found.height + np.arange(len(full))
        return vstack(parts).select(places).compact()

    def paired(self, queries: NewQueries, n_jobs: int | None) -> Codes:
        """The LCS of each sequence with the query in the same place."""
        m, n = queries.sequences.lengths, self.sizes
        rows = np.flatnonzero((m > 0) & (n > 0)).astype(np.int32)
        asking, asked = (
            ByLength(side.codes, side.offsets[rows], side.lengths[rows].astype(np.int32), rows)
            for side in (queries.sequences, self._sequences)
        )
        inputs = replace(self._new_inputs(queries, asking), targets=asked)
        lengths = np.zeros(len(n), np.int32)

        def fill(pairs: slice) -> None:
            kernel = simd.Kernel(inputs, False, check_interrupt)
            kernel.run_pairs(lengths, pairs.start, pairs.stop)

        for_rows(fill, _PAIR_COST + m[rows] * n[rows] / _CELLS_PER_CYCLE, n_jobs)
        return lengths

    def row_solver(self, scoring: Scoring, among: Codes | None = None) -> RowSolver:
        """For computing the sequences' own rows a few at a time.

        With `among`, the columns are only the sequences at those positions.
        """
        inputs = self._inputs(None)
        if among is None:
            return self._row_solver(inputs, scoring)
        # The kernel that suits all sequences suits these few, where a caller's bars also prune.
        kernel = "auto" if inputs.is_empty else self._cheapest(inputs, scoring, False).kernel
        few = EncodedIndex(
            self._sequences.only(among), self._match_ranges, shortest=self._shortest, kernel=kernel
        )
        everyone = NewQueries(self._sequences, self._match_ranges)
        return few._row_solver(few._new_inputs(everyone, self._targets), scoring)

    def pair_rounds(self, scoring: Scoring) -> PairRounds | None:
        """For computing all of the sequences' own lists, if mirroring is the quickest way."""
        inputs = self._inputs(None)
        if inputs.is_empty or not scoring.k:
            return None
        cost = self._cheapest(inputs, scoring, _may_mirror(inputs, scoring))
        return PairRounds(self._run(inputs, cost, scoring), cost) if cost.mirror else None

    def cost(self, scoring: Scoring, queries: Queries = None) -> float:
        """Roughly the CPU cycles that `matrix` or `top` would take."""
        inputs = self._inputs(queries)
        return 0 if inputs.is_empty else self._cheapest(inputs, scoring, True).total

    def prepare(self) -> None:
        """Build now the posting lists that small queries could not pay for."""
        if len(self._targets.ids) and self._kernel in ("auto", "count", "sparse"):
            kernel = "count" if self._sequences.aligned else "sparse"
            self._postings_for(self._inputs(np.empty(0, np.int32)), kernel)

    def digests(self, identify: Callable[[Integers], tuple[Array, Array]]) -> Array:
        """64 bits for each sequence, from two numbers that `identify` gives each symbol."""
        own = self._sequences
        ordered = not own.aligned  # else every order gives the same lengths
        return _updates.sequence_digests(own.offsets, own.codes, *identify(own.alphabet), ordered)

    @cached_property
    def _own_inputs(self) -> KernelInput:
        return self._new_inputs(None)

    def _inputs(self, queries: Queries) -> KernelInput:
        return self._own_inputs if queries is None else self._new_inputs(queries)

    def _new_inputs(self, queries: Queries, by_length: ByLength | None = None) -> KernelInput:
        """`by_length` is that of new queries, if it is at hand."""
        own, targets = self._sequences, self._targets
        sequences, match_ranges = own, self._match_ranges
        if queries is None:
            by_length, height, selves = targets, len(own), np.arange(len(targets.ids))
        elif isinstance(queries, NewQueries):
            sequences, match_ranges = queries
            by_length, height = by_length or sequences.by_length(self._shortest), len(sequences)
            selves = np.full(len(by_length.ids), -1)
        else:
            by_length, height = own.by_length(self._shortest, queries), len(queries)
            places = np.full(len(own), -1)
            places[targets.ids] = np.arange(len(targets.ids))
            selves = places[queries[by_length.ids]]
        lowest, highest = match_ranges(sequences.alphabet)
        lows = _arrays.count_below(own.alphabet, lowest, False)
        stops = np.maximum(lows, _arrays.count_below(own.alphabet, highest, True))
        return KernelInput(
            queries=by_length,
            targets=targets,
            shape=(height, len(own)),
            alphabet=len(own.alphabet),
            lows=lows,
            stops=stops,
            selves=selves.astype(np.int32),
            distinct=own.distinct,
            aligned=own.aligned and sequences.aligned,
            symmetric=queries is None,
            sums=self._sums,
            symbols_below=self._symbols_below,
            uses=sequences.frequencies * (height / max(1, len(sequences))),
        )

    def _fill(
        self,
        result: Array | Best,
        inputs: KernelInput,
        scoring: Scoring,
        n_jobs: int | None,
        progress: bool,
    ) -> None:
        if inputs.is_empty or scoring.k == 0:
            return check_n_jobs(n_jobs)
        cost = self._cheapest(inputs, scoring, _may_mirror(inputs, scoring))
        workers = Workers(n_jobs, cost.per_query.sum(), progress)
        if cost.mirror and not workers.share_memory:
            cost = self._cheapest(inputs, scoring, False)
        self._run(inputs, cost, scoring).fill(result, cost.per_query, workers)

    def _row_solver(self, inputs: KernelInput, scoring: Scoring) -> RowSolver:
        height, ids = inputs.shape[0], inputs.queries.ids
        places, row_costs = np.full(height, -1), np.full(height, _EMPTY_ROW_COST)
        if inputs.is_empty or scoring.k == 0:
            return RowSolver(KernelRun(inputs, "two-row", False, None, scoring), places, row_costs)
        cost = self._cheapest(inputs, scoring, False)
        places[ids] = np.arange(len(ids))
        row_costs[ids] += cost.per_query
        return RowSolver(self._run(inputs, cost, scoring), places, row_costs)

    @property
    def _prepared(self) -> list[str]:
        """The kernels whose set-up is done, or need not be repaid by one call."""
        if self._is_kept:
            return list(costs.KERNELS)
        return [*self._postings, *(["short"] if self._short_index else [])]

    def _cheapest(self, inputs: KernelInput, scoring: Scoring, may_mirror: bool) -> costs.Cost:
        return costs.cheapest(inputs, self._kernel, scoring.k, may_mirror, self._prepared)

    def _run(self, inputs: KernelInput, cost: costs.Cost, scoring: Scoring) -> KernelRun:
        index: KernelIndex = None
        if cost.kernel == "count":
            index = postings.count_index(inputs, self._postings_for(inputs, cost.kernel))
        elif cost.kernel in ("sparse", "patience"):
            index = postings.sparse_index(inputs, self._postings_for(inputs, cost.kernel))
        elif cost.kernel == "short":
            index = self._short_tables(inputs)
        return KernelRun(inputs, cost.kernel, cost.mirror, index, scoring)

    def _postings_for(self, inputs: KernelInput, kernel: str) -> postings.Postings:
        if kernel not in self._postings:
            self._postings[kernel] = postings.build_postings(inputs, kernel)
        if kernel == "sparse":  # the same lists, with positions
            self._postings["count"] = self._postings[kernel]
        return self._postings[kernel]

    def _short_tables(self, inputs: KernelInput) -> short.ShortIndex:
        if not short.count_short(inputs):
            return short.NO_TABLES
        self._short_index = self._short_index or short.short_index(inputs)
        return self._short_index or short.NO_TABLES


def _may_mirror(inputs: KernelInput, scoring: Scoring) -> bool:
    """Mirroring keeps every list open at once."""
    if not inputs.symmetric or scoring.k is None:
        return inputs.symmetric
    height, width = inputs.shape
    return memory.fits(1.5 * height * open_list_bytes(min(scoring.k, width)))


def _some(queries: Queries, rows: Array) -> Queries:
    if isinstance(queries, NewQueries):
        return queries._replace(sequences=queries.sequences.only(rows))
    return rows.astype(np.int32) if queries is None else queries[rows]
