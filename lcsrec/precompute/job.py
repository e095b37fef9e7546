"""A job that computes blocks of users in order of id, and appends each to a store."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lcsrec._checks import finite_number, whole_number
from lcsrec._types import Array, Check, FilePath, Floats
from lcsrec._workers import Block, Workers
from lcsrec.data.atomic import check_file_target
from lcsrec.data.draft import Draft, check_store_target, drafting
from lcsrec.data.exports import FILE_SUFFIXES, suffix_of
from lcsrec.data.ids import Ids, fingerprint_of
from lcsrec.data.interactions import Interactions
from lcsrec.data.rows import Rows
from lcsrec.data.store import digest_of
from lcsrec.data.stored import append_rows, put_histories
from lcsrec.similarity.engine import Output, RowSolver
from lcsrec.similarity.lcs import LCSSearch, LCSSimilarity
from lcsrec.similarity.neighbors import Neighbors
from lcsrec.similarity.origin import Origin, put_axes

# Costs are estimates in CPU cycles.
_BLOCK_COSTS = 2e7, 4e9  # a larger block fills the vector lanes better, a smaller one loses less
_BLOCKS_A_WORKER = 16
_BLOCK_CELLS = 1 << 23
_MOST_ROWS = 4096
_WORTH_RESUMING = 2e10  # a smaller job for a file runs in memory, where it computes each pair once
_SHARD_OVERHEAD = 4  # symbols that cost about as much as having a row at all


class Piece(NamedTuple):
    """A block's part of the store."""

    rows: Rows | Array  # lists, or raw lengths
    complete: Array | None = None  # whether a list holds all of the user's neighbours
    computed: int = 0


class Summary(NamedTuple):
    """What a job did. Of its `users`, `computed` were compared with everyone in this run."""

    users: int
    computed: int
    resumed: int


@dataclass(frozen=True)
class Job:
    """What to precompute.

    Parameters
    ----------
    similarity : LCSSimilarity
    k : int, optional
        Neighbours for each user: 100, unless `threshold` or `full` is given.
    threshold : float, optional
        Keep similarities of at least this: all of them, or the best k.
    full : bool
        Keep the LCS length of every pair, for `LengthMatrix`.
    spare : int, optional
        Neighbours kept beyond k, which let `update` replace those who change. k/5 by default.
    histories : bool
        Keep the data too, so that `UserKNN.load` serves from the store alone.

    Examples
    --------
    >>> data = Interactions([1, 1, 2, 3], [5, 6, 6, 7])
    >>> Job(LCSSimilarity(), k=10).run(data, folder / "store")
    Summary(users=3, computed=3, resumed=0)
    >>> list(Neighbors.load(folder / "store")[1])
    [(2, 0.5)]
    """

    similarity: LCSSimilarity
    k: int | None = None
    _: KW_ONLY
    threshold: float | None = None
    full: bool = False
    spare: int | None = None
    histories: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.similarity, LCSSimilarity):
            raise TypeError(f"a job needs an LCSSimilarity, not {self.similarity!r}")
        k, threshold = self.k, self.threshold
        if self.full and (k is not None or threshold is not None or self.histories):
            raise ValueError("a full matrix takes no k, threshold or histories")
        if k is None and threshold is None and not self.full:
            k = 100
        k = None if k is None else whole_number("k", k)
        threshold = None if threshold is None else finite_number("threshold", threshold, 0)
        spare = (k or 0) // 5 if self.spare is None else whole_number("spare", self.spare)
        for name, value in ("k", k), ("threshold", threshold), ("spare", spare):
            object.__setattr__(self, name, value)

    def run(
        self,
        data: Interactions,
        path: FilePath,
        n_jobs: int | None = -1,
        *,
        shard: tuple[int, int] | None = None,
        progress: bool = False,
    ) -> Summary:
        """Write a store, or a .csv, .tsv, .parquet or .npz file. An interrupted job resumes.

        `shard=(i, n)` computes the i-th of n parts, from 1, for `merge`.
        """
        target = check_target(self, path, shard)
        plan = Plan(self, data, shard, path)
        if not plan.fits_in_memory():
            return plan.run(target, n_jobs, progress)
        found = plan.search.engine.top(plan.problem, plan.output, n_jobs, progress)
        Neighbors(data.user_index, data.user_index, found).save(path)
        return Summary(len(plan.rows), len(plan.rows), 0)


class Plan:
    """A job on some data."""

    def __init__(
        self, job: Job, data: Interactions, shard: tuple[int, int] | None, path: FilePath
    ) -> None:
        self.suffix = suffix_of(path) if suffix_of(path) in FILE_SUFFIXES else None
        job = replace(job, spare=0) if self.suffix else job
        self.job, self.data, self.path = job, data, path
        # Any τ must follow from a full matrix.
        similarity = replace(job.similarity, confidence=0) if job.full else job.similarity
        self.search = LCSSearch(similarity, data)
        self.sizes = self.search.targets.collection.lengths
        self.shard = None if shard is None else _checked_shard(shard)
        self.rows = range(len(self.sizes)) if self.shard is None else self._share(*self.shard)
        self.output = Output()
        if not job.full:
            depth = len(self.sizes) if job.k is None else job.k + (job.spare or 0)
            self.output = replace(job.similarity.output(depth), least=job.threshold or 0.0)
        self.problem = self.search.problem()
        self.width = min(
            len(self.sizes), len(self.sizes) if self.output.k is None else self.output.k
        )
        self.length_type = np.min_scalar_type(self.sizes.max(initial=0))

    @cached_property
    def digests(self) -> Array:
        return self.search.digests()

    @cached_property
    def rules(self) -> str:
        """A hash of all that decides the result besides the users' sequences."""
        job, similarity = self.job, self.job.similarity
        keys = self.search.sequences.keys_index
        kind_of_key = None if keys is None else keys.encoded[-1].dtype.str
        scoring = similarity.delta, similarity.normalization, similarity.confidence
        return digest_of([kind_of_key, *scoring, job.k, job.spare, job.threshold, job.full])

    @cached_property
    def key(self) -> str:
        """Tells this job from every other. A user's function counts by the sequences it gave."""
        sequences = fingerprint_of(self.digests)
        return digest_of([self.rules, self.data.fingerprint, sequences, self.job.histories])

    @cached_property
    def solver(self) -> RowSolver:
        return self.search.engine.solver(self.problem, self.output)

    def prepare(self, n_jobs: int | None) -> None:
        """Index the sequences and hash them at the same time."""

        def fetch(names: tuple[str, str], block: Block, check: Check) -> None:
            getattr(self, names[block.first])

        workers = Workers(n_jobs, 30.0 * len(self.data), local=True)
        workers.finish(fetch, ("solver", "key"), [Block(0, 1, 1), Block(1, 2, 1)])

    def fits_in_memory(self) -> bool:
        if not self.suffix or self.job.k is None or len(self.sizes) * self.width > 4 * _BLOCK_CELLS:
            return False
        return (
            not len(self.problem.queries.ids)
            or self.search.engine.estimate(self.problem, self.output, True).total < _WORTH_RESUMING
        )

    def blocks(self, costs: Floats, first: int, workers: int) -> list[Block]:
        """The rows from `first` on, in order."""
        spent = np.concatenate([[0], np.cumsum(costs[first : self.rows.stop])])
        size = len(spent) - 1
        cost = np.clip(spent[-1] / (_BLOCKS_A_WORKER * workers), *_BLOCK_COSTS)
        most = max(1, min(_MOST_ROWS, _BLOCK_CELLS // max(1, self.width)))
        blocks, start = [], 0
        while start < size:
            stop = min(size, start + most, int(np.searchsorted(spent, spent[start] + cost)))
            blocks.append(Block(first + start, first + stop, spent[stop] - spent[start]))
            start = stop
        return blocks

    def run(self, target: Path, n_jobs: int | None, progress: bool, **content: Any) -> Summary:
        workers = Workers(n_jobs, self.solver.costs.sum(), progress)
        return self.write(target, workers, compute, self.solver, self.solver.costs, **content)

    def write(
        self,
        target: Path,
        workers: Workers,
        task: Callable[[Any, Block, Check], Piece],
        worker_data: Any,
        costs: Floats,
        base: str | None = None,
        **content: Any,
    ) -> Summary:
        """Append the piece that a task gives for each block. `base` is what else it reads."""
        with drafting(target, digest_of([self.key, self.shard, base])) as draft:
            resumed, computed = draft.done, 0
            blocks = self.blocks(costs, self.rows.start + resumed, workers.count)
            with closing(workers.run(task, worker_data, blocks, in_order=True)) as pieces:
                for block, piece in pieces:
                    self._append(draft, piece)
                    draft.advance(block.stop - self.rows.start)
                    computed += piece.computed
            self._append(draft, compute(self.solver, Block(0, 0, 0), None))  # there may be no rows
            content = self._put_the_rest(draft) | content
            if self.suffix:
                draft.seal(content)
                Neighbors.load(draft.folder).save(self.path)
            else:
                draft.publish(content)
        return Summary(len(self.rows), computed, resumed)

    def _append(self, draft: Draft, piece: Piece) -> None:
        if isinstance(piece.rows, Rows):
            append_rows(draft, "neighbors", piece.rows)
            draft.writer("neighbors.complete", bool).append(np.asarray(piece.complete))
        else:
            writer = draft.writer("lengths", self.length_type)
            writer.row_shape = (self.width,)
            writer.append(piece.rows)

    def _put_the_rest(self, draft: Draft) -> dict[str, Any]:
        job, users = self.job, self.data.user_index
        rows = Ids(users.array[self.rows.start : self.rows.stop], users.role)
        draft.put("sequences.digests", self.digests)
        draft.put("sequences.sizes", self.sizes.astype(np.int32))
        if job.histories and self.rows.start == 0:
            put_histories(draft, self.data)
        k = len(users) if job.k is None else job.k
        return {
            "model": {"type": "UserKNN", "k": k} if job.histories else None,
            "kind": "lengths" if job.full else "model" if job.histories else "neighbors",
            **put_axes(draft, rows if self.shard else users, users),
            **Origin(job.similarity, self.data, job.k, job.threshold).put(draft),
            "histories": self.data.fingerprint if job.histories else None,
            "spare": job.spare,
            "interactions": len(self.data),
            "rules": self.rules,
            "job": self.key,
            "shard": self.shard and [*self.shard, self.rows.start],
        }

    def _share(self, number: int, count: int) -> range:
        # From lengths alone, so that machines with different CPUs cut at the same users.
        spent = np.concatenate([[0], np.cumsum(self.sizes + _SHARD_OVERHEAD)])
        bounds = [int(spent[-1]) * part // count for part in (number - 1, number)]
        return range(*np.searchsorted(spent, bounds).tolist())


def check_target(job: Job, path: FilePath, shard: tuple[int, int] | None) -> Path:
    if suffix_of(path) not in FILE_SUFFIXES:
        return check_store_target(path)
    if job.full or job.histories or shard:
        raise ValueError(f"a full matrix, histories or a shard need a store, and {path} is a file")
    return check_file_target(path)


def compute(solver: RowSolver, block: Block, check: Check) -> Piece:
    count = block.stop - block.first
    arrays = solver.solve(np.arange(block.first, block.stop), check)
    if solver.job.output.k is None:
        return Piece(arrays[0], None, count)
    rows = Rows.from_padded(*arrays).compact()
    return Piece(rows, arrays[2] < solver.job.output.k, count)


def _checked_shard(shard: tuple[int, int]) -> tuple[int, int]:
    number, count = (whole_number("a shard's number and count", part, 1) for part in shard)
    if number > count:
        raise ValueError(f"there is no shard {number} of {count}")
    return number, count
