"""Runs a kernel over blocks of queries, into a dense matrix or into top-k lists."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lcsrec._checks import zeros_that_fit
from lcsrec._kernels import simd
from lcsrec._types import Array, Check, Floats, Integers
from lcsrec._workers import Block, Workers
from lcsrec.data.rows import Rows
from lcsrec.similarity import indexes
from lcsrec.similarity.costs import Estimate, cheapest
from lcsrec.similarity.problem import Problem

NORMALIZATIONS = ("sim1", "sim2", "sim3", "sim4", "sim5")
_KERNELS = {
    "two-row": simd.TwoRowKernel,
    "count": simd.CountKernel,
    "lanes": simd.LanesKernel,
    "sparse": simd.SparseKernel,
}
_BATCH = 8  # queries that the lanes kernel takes together


@dataclass(frozen=True)
class Output:
    """What to keep of the lengths: a matrix if `k` is None, of raw int32 without normalization."""

    normalization: str | None = None
    confidence: int = 0
    k: int | None = None
    least: float | Floats = 0.0  # the lowest score to list, for all queries or for each

    @property
    def form(self) -> int:
        return NORMALIZATIONS.index(self.normalization or "sim1") + 1

    def normalize(self, lengths: Array, row_sizes: Array, column_sizes: Array) -> Floats:
        """The similarities of raw lengths, between sequences of these sizes."""
        lengths, m, n = (
            np.ascontiguousarray(a, np.int32) for a in (lengths, row_sizes, column_sizes)
        )
        return simd.normalize(lengths, m, n, self.form, min(self.confidence, 2**31))

    def allocate(self, shape: tuple[int, int]) -> tuple[Array, ...]:
        if self.k is None:
            dtype = np.int32 if self.normalization is None else np.float64
            way_out = "ask for the top k (neighbors, lcs_neighbors) or for fewer rows"
            return (zeros_that_fit(shape, dtype, way_out),)
        lists = shape[0], max(1, min(self.k, shape[1]))
        scores = zeros_that_fit(lists, np.float64, "ask for a smaller k")
        return np.zeros(lists, np.int32), scores, np.zeros(shape[0], np.int32)

    def sink(self, arrays: tuple[Array, ...], first: int, stop: int) -> Any:
        confidence = min(self.confidence, 2**31)
        if self.k is None:
            return simd.MatrixSink(arrays[0], self.form, confidence)
        ids, scores, sizes = arrays
        least = np.broadcast_to(self.least, stop - first)
        return simd.TopSink(ids, scores, sizes, self.form, confidence, least, first, stop)


@dataclass(frozen=True)
class _Job:
    problem: Problem
    kernel: str
    mirror: bool
    index: Any
    output: Output
    arrays: tuple[Array, ...] = ()  # the result, where workers share memory
    shared_sink: Any = None

    def __sizeof__(self) -> int:
        """Dask sends an argument to each worker once, if it looks large."""
        return 4096 + 8 * len(self.problem.targets.codes)


@dataclass(frozen=True)
class RowSolver:
    """Computes any rows of one problem on their own, in any process."""

    job: _Job
    places: Integers  # of each row among the queries, or -1 if it cannot score
    costs: Floats  # by row

    def __sizeof__(self) -> int:
        return self.job.__sizeof__()

    def solve(self, rows: Array, check: Check, least: Floats | None = None) -> tuple[Array, ...]:
        """What `Output.allocate` describes. `least` gives each row a lowest score of its own."""
        places = self.places[rows]
        order = np.argsort(places)[np.count_nonzero(places < 0) :]
        job = replace(self.job, problem=self.job.problem.part(places[order], order, len(rows)))
        if least is not None:
            job = replace(job, output=replace(job.output, least=least[order]))
        return _compute_whole(job, check)


@dataclass
class Engine:
    """Solves problems that have the same targets, whose posting lists it builds once."""

    kernel: str = "auto"
    _postings: dict[bool, indexes.Postings] = field(default_factory=dict)

    def matrix(self, problem: Problem, output: Output, n_jobs: int | None, progress: bool) -> Array:
        return self._solve(problem, output, n_jobs, progress)[0]

    def top(self, problem: Problem, output: Output, n_jobs: int | None, progress: bool) -> Rows:
        return Rows.from_padded(*self._solve(problem, output, n_jobs, progress))

    def prepare(self, problem: Problem) -> None:
        """Build now the lists that small problems could not pay for."""
        if len(problem.targets.ids) and self.kernel not in ("two-row", "lanes"):
            self._postings_for(problem, with_positions=not problem.aligned)

    def estimate(self, problem: Problem, output: Output, may_mirror: bool) -> Estimate:
        return cheapest(problem, self.kernel, output.k, may_mirror, bool(self._postings))

    def solver(self, problem: Problem, output: Output) -> RowSolver:
        places, costs = np.full(problem.shape[0], -1), np.full(problem.shape[0], 100.0)
        kernel, index = self.kernel, None
        if len(problem.queries.ids) and len(problem.targets.ids) and output.k != 0:
            estimate = self.estimate(problem, output, may_mirror=False)
            places[problem.queries.ids] = np.arange(len(problem.queries.ids))
            costs[problem.queries.ids] += estimate.per_query
            kernel, index = estimate.kernel, self._index(problem, estimate.kernel)
        return RowSolver(_Job(problem, kernel, False, index, output), places, costs)

    def _solve(
        self, problem: Problem, output: Output, n_jobs: int | None, progress: bool
    ) -> tuple[Array, ...]:
        arrays = output.allocate(problem.shape)
        if not len(problem.queries.ids) or not len(problem.targets.ids) or output.k == 0:
            Workers(n_jobs, 0)  # still checks n_jobs
            return arrays
        estimate = self.estimate(problem, output, may_mirror=True)
        workers = Workers(n_jobs, estimate.per_query.sum(), progress)
        if estimate.mirror and not workers.share_memory:
            estimate = self.estimate(problem, output, may_mirror=False)
        index = self._index(problem, estimate.kernel)
        job = _Job(problem, estimate.kernel, estimate.mirror, index, output)
        # The longest go first: they are the hardest to share out, and they raise the bars early.
        blocks = workers.blocks(estimate.per_query, _BATCH)
        if not workers.share_memory:
            for block, parts in workers.run(_compute_apart, job, blocks):
                for array, part in zip(arrays, parts, strict=True):
                    array[problem.queries.ids[block.first : block.stop]] = part
            return arrays
        job = replace(job, arrays=arrays)
        if job.mirror and output.k is not None:
            job = replace(job, shared_sink=output.sink(arrays, 0, len(problem.queries.ids)))
        workers.finish(_compute_in_place, job, blocks)
        if job.mirror:
            rows = np.arange(problem.shape[0] if output.k is None else len(problem.queries.ids))
            costs: Array = (
                4.0 * rows if output.k is None else np.full(len(rows), 80.0 * arrays[0].shape[1])
            )
            workers = Workers(workers.count, costs.sum())
            workers.finish(_finish_mirrored, job, workers.blocks(costs))
        return arrays

    def _index(self, problem: Problem, kernel: str) -> Any:
        if kernel == "count":
            return indexes.count_index(problem, self._postings_for(problem, with_positions=False))
        if kernel == "sparse":
            return indexes.sparse_index(problem, self._postings_for(problem, with_positions=True))
        return None

    def _postings_for(self, problem: Problem, with_positions: bool) -> indexes.Postings:
        postings = self._postings.get(True) or self._postings.get(with_positions)
        if postings is None:
            postings = self._postings[with_positions] = indexes.build_postings(
                problem, with_positions
            )
        return postings


def _compute_in_place(job: _Job, block: Block, check: Check) -> None:
    kernel = _KERNELS[job.kernel](job.problem, job.index, job.mirror, check)
    sink = job.shared_sink or job.output.sink(job.arrays, block.first, block.stop)
    kernel.run(sink, block.first, block.stop)


def _compute_apart(job: _Job, block: Block, check: Check) -> tuple[Array, ...]:
    rows = np.arange(block.stop - block.first)
    problem = job.problem.part(block.first + rows, rows, len(rows))
    return _compute_whole(replace(job, problem=problem), check)


def _compute_whole(job: _Job, check: Check) -> tuple[Array, ...]:
    job = replace(job, arrays=job.output.allocate(job.problem.shape))
    if count := len(job.problem.queries.ids):
        _compute_in_place(job, Block(0, count, 0), check)
    return job.arrays


def _finish_mirrored(job: _Job, block: Block, check: Check) -> None:
    if job.shared_sink is None:
        simd.mirror_rows(job.arrays[0], block.first, block.stop)
    else:
        job.shared_sink.close_mirrored(job.problem.queries.ids, block.first, block.stop)
