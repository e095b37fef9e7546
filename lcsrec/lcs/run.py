"""One kernel run over blocks of queries, on threads or in other processes."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from lcsrec._core import memory, parallel
from lcsrec._core.parallel import Block, Workers, check_interrupt, cut_blocks, for_rows
from lcsrec._kernels import simd
from lcsrec._types import Array, Floats, Integers
from lcsrec.lcs.costs import RATES, Cost
from lcsrec.lcs.encoding import KernelInput
from lcsrec.lcs.postings import CountIndex, SparseIndex
from lcsrec.lcs.scoring import Best, Scoring
from lcsrec.lcs.short import ShortIndex
from lcsrec.lcs.twins import without_twins

KernelIndex = CountIndex | SparseIndex | ShortIndex | None

_KERNELS = {
    "two-row": simd.TwoRowKernel,
    "count": simd.CountKernel,
    "lanes": simd.LanesKernel,
    "patience": simd.PatienceKernel,
    "short": simd.ShortKernel,
    "sparse": simd.SparseKernel,
}
ROUND_COST = 1.5e10  # CPU cycles: what a kill may lose
_ROUND_COST_PER_ENTRY = 4000  # so that closing and saving the lists takes a small part of a round
_BATCH = 8  # queries that the lanes kernel takes together
_MIRRORING_COST = 4.0  # CPU cycles to copy a cell across the diagonal
_CELL_BYTES = 9  # of a result of floats, which is not yet in memory, and of its triangle
# While a list is open it holds up to 2k + 64 candidates, of 12 bytes.
_OPEN_LIST_BYTES, _OPEN_LIST_EXTRA = 24, 900
_OPEN_BYTES = 1 << 24  # of the lists that one block keeps open


@dataclass(frozen=True)
class KernelRun:
    inputs: KernelInput
    kernel: str
    mirror: bool
    index: KernelIndex
    scoring: Scoring

    def fill(self, result: Array | Best, costs: Floats, workers: Workers) -> None:
        if len(costs) == 1 and not self.mirror and workers.is_inline:  # a single request
            return self._into(result, Block(0, 1))
        most_rows = parallel.MOST_ROWS
        if isinstance(result, Best):
            most_rows = min(most_rows, _OPEN_BYTES // open_list_bytes(result.ids.shape[1]))
        blocks = self.cut(costs, workers.count, most_rows=most_rows)
        if not workers.share_memory:
            for block, part in workers.map(self._apart, blocks):
                _put_rows(result, self.inputs.queries.ids[block.rows], part)
        elif self.mirror and not isinstance(result, Best) and self._suits_bytes:
            self._fill_through_bytes(result, blocks, workers)
        elif self.mirror:
            self._fill_mirrored(result, blocks, workers)
        else:
            workers.run(partial(self._into, result), blocks)

    def cut(
        self, costs: Floats, workers: int, most_rows: float, most_cost: float = parallel.BLOCK_COST
    ) -> list[Block]:
        # The longest go first, being the hardest to share out. But where a query meets only the
        # shorter targets, its own row should raise its bar before longer queries offer theirs.
        backward = not (self.mirror and self.kernel in ("sparse", "patience"))
        return cut_blocks(
            costs,
            workers,
            most_rows=most_rows,
            most_cost=most_cost,
            multiple=_BATCH,
            backward=backward,
        )

    def add_round(self, best: Best, queries: Block, costs: Floats, workers: Workers) -> None:
        """Add the pairs that some mirrored queries compute to the lists so far."""
        blocks = self.cut(costs[queries.rows], workers.count, parallel.MOST_ROWS)
        self._fill_mirrored(best, [block.shifted(queries.first) for block in blocks], workers)

    def of_queries(self, places: Array, rows: Array, height: int) -> Array | Best:
        """A result of its own, in which the queries at these ascending places give these rows."""
        inputs, twins = self.inputs.part(places, rows, height), None
        result = self.scoring.allocate(inputs.shape)
        if isinstance(result, Best) and np.isscalar(self.scoring.least):
            inputs, twins = without_twins(inputs)
        if len(places):
            replace(self, inputs=inputs)._into(result, Block(0, len(inputs.selves)))
        if twins and isinstance(result, Best):
            twins.copy_lists(result, 1)
        return result

    def _into(self, result: Array | Best, block: Block) -> None:
        self._compute(self.scoring.sink(result, block.first, block.stop), block)

    def _apart(self, block: Block) -> Array | Best:
        rows = np.arange(block.stop - block.first)
        return self.of_queries(block.first + rows, rows, len(rows))

    def _compute(self, sink: simd.Sink, block: Block) -> None:
        kernel = _KERNELS[self.kernel](self.inputs, self.index, self.mirror, check_interrupt)
        kernel.run(sink, block.first, block.stop)

    @property
    def _suits_bytes(self) -> bool:
        lengths = self.inputs.targets.lengths
        is_dense = self.kernel in ("lanes", "short")
        return is_dense and lengths[-1] < 256 and memory.fits(_CELL_BYTES * len(lengths) ** 2)

    def _fill_through_bytes(self, result: Array, blocks: list[Block], workers: Workers) -> None:
        n = len(self.inputs.targets.ids)
        triangle = np.empty((n, n + 8), np.uint8)  # it is read eight bytes at a time
        workers.run(partial(self._compute, simd.TriangleSink(triangle)), blocks)

        def finish(rows: slice) -> None:
            reader = simd.TriangleReader(self.inputs, triangle, check_interrupt)
            reader.run(self.scoring.sink(result, rows.start, rows.stop), rows.start, rows.stop)

        for_rows(finish, np.full(n, _MIRRORING_COST * n), workers.count)

    def _fill_mirrored(self, result: Array | Best, blocks: list[Block], workers: Workers) -> None:
        """Each pair is computed once, so a second pass finishes the rows."""
        ids = self.inputs.queries.ids
        if isinstance(result, Best):
            sink = self.scoring.sink(result, 0, len(ids))  # any thread may add to any list
            assert isinstance(sink, simd.TopSink)
            sink.reopen(ids)
            workers.run(partial(self._compute, sink), blocks)
            finish = partial(sink.close_mirrored, ids)
            costs = np.full(len(ids), float(RATES.listed * result.ids.shape[1]))
        else:
            workers.run(partial(self._into, result), blocks)
            finish = partial(simd.mirror_rows, result)
            costs = _MIRRORING_COST * np.arange(len(result))
        for_rows(lambda rows: finish(rows.start, rows.stop), costs, workers.count)


@dataclass(frozen=True)
class RowSolver:
    """Computes any rows of one result on their own, in any process."""

    _run: KernelRun
    _places: Integers  # of each row among the queries, or -1 if it cannot score
    costs: Floats  # in CPU cycles, by row

    def matrix(self, rows: Array) -> Array:
        result = self._solve(rows, None)
        assert not isinstance(result, Best)
        return result

    def best(self, rows: Array, least: Floats | None = None) -> Best:
        """`least` gives each row a lowest score of its own."""
        result = self._solve(rows, least)
        assert isinstance(result, Best)
        return result

    def _solve(self, rows: Array, least: Floats | None) -> Array | Best:
        run, places = self._run, self._places[rows]
        order = np.argsort(places)[np.count_nonzero(places < 0) :]
        if least is not None:
            run = replace(run, scoring=replace(run.scoring, least=least[order]))
        return run.of_queries(places[order], order, len(rows))


@dataclass(frozen=True)
class PairRounds:
    """All lists, with each pair computed once, in rounds between which the lists can be saved."""

    _run: KernelRun
    _cost: Cost

    @cached_property
    def rounds(self) -> list[Block]:
        entries = len(self._cost.per_query) * min(
            self._run.scoring.k or 0, self._run.inputs.shape[1]
        )
        most_cost = max(ROUND_COST, _ROUND_COST_PER_ENTRY * entries)
        return self._run.cut(self._cost.per_query, 1, np.inf, most_cost)

    @property
    def cost(self) -> float:
        return self._cost.total

    @property
    def plan(self) -> list[object]:
        """What decides which pairs a round computes. It may differ on another CPU."""
        return [self._run.kernel, [[one.first, one.stop] for one in self.rounds]]

    def add(self, best: Best, queries: Block, workers: Workers) -> None:
        self._run.add_round(best, queries, self._cost.per_query, workers)


def open_list_bytes(width: int) -> int:
    """The memory of one list of that width, while a kernel adds to it."""
    return _OPEN_LIST_BYTES * width + _OPEN_LIST_EXTRA


def _put_rows(result: Array | Best, rows: Array, part: Array | Best) -> None:
    if isinstance(result, Best):
        result.ids[rows], result.scores[rows], result.sizes[rows] = part
    else:
        result[rows] = part
