"""One job on some data: blocks of users computed in order of id, each appended to a store."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lcsrec._core import memory, parallel
from lcsrec._core.parallel import Block, Workers, cut_blocks
from lcsrec._core.rows import SparseRows
from lcsrec._core.settings import Json
from lcsrec._core.vocabulary import fingerprint_of
from lcsrec._store import Manifest, Schema, Shard, StoreWriter, digest_of, write_store
from lcsrec._types import Array, FilePath, Floats
from lcsrec.data.interactions import Interactions, check_interactions
from lcsrec.data.saved import UpdateHistory, put_histories, schema_of
from lcsrec.lcs.index import PairRounds, RowSolver
from lcsrec.lcs.scoring import Best, Scoring, allocate_best
from lcsrec.precompute.info import try_out
from lcsrec.ranking.files import role_of
from lcsrec.ranking.neighbors import Neighbors
from lcsrec.ranking.provenance import Provenance
from lcsrec.ranking.saved import put_provenance
from lcsrec.similarity.lcs import LCSSearch, LCSSimilarity, scoring_of

# Costs are estimates in CPU cycles.
_BLOCK_COSTS = 2e7, 4e9  # a larger block fills the vector lanes better, a smaller one loses less
_BLOCKS_PER_WORKER = 16
_BLOCK_CELLS = 1 << 21
_FILE_CELLS = 1 << 25  # a file of more entries goes through a store, a block at a time
WORTH_RESUMING = 2e10  # a smaller job for a file runs in memory, where it computes each pair once
WORTH_MIRRORING = 3e8
_SHARD_OVERHEAD = 4  # symbols that cost about as much as having a row at all
_PREPARING_COST = 30.0  # for each interaction


class Keeping(NamedTuple):
    """The settings of `Job` that say what goes into the store."""

    k: int | None
    spare: int
    threshold: float | None
    full: bool
    histories: bool


class BlockResult(NamedTuple):
    rows: SparseRows | Array  # lists, or raw lengths
    complete: Array  # whether each list holds all of its user's neighbours
    computed: int


class Summary(NamedTuple):
    """What a job did. Of its `users`, `computed` were compared with everyone in this run.

    Examples
    --------
    >>> from lcsrec.precompute import Job
    >>> Job(LCSSimilarity()).run(Interactions([1, 2], [5, 5]), folder / "store")
    Summary(users=2, computed=2, resumed=0)
    """

    users: int
    computed: int
    resumed: int


class JobRun:
    """With `file`, the lists end in that table or .npz file, and no store is kept."""

    def __init__(
        self,
        similarity: LCSSimilarity,
        keeping: Keeping,
        data: Interactions,
        shard: tuple[int, int] | None,
        file: FilePath | None,
    ) -> None:
        self.keeping, self.data, self.file = keeping, check_interactions(data), file
        self.provenance = Provenance(
            similarity, data, keeping.k, keeping.threshold, similarity.is_bounded
        )
        # Any τ must follow from a full matrix.
        search = LCSSearch(replace(similarity, confidence=0) if keeping.full else similarity, data)
        self._similarity, self._alphabet, self.index = similarity, search.alphabet, search.index
        users = len(self.index)
        self.rows = range(users) if shard is None else self._share(*shard)
        self._shard = shard and Shard(*shard, self.rows.start)
        self.depth = users if keeping.k is None else keeping.k + keeping.spare
        self.width = min(users, self.depth)
        self.scoring = Scoring()
        if not keeping.full:
            self.scoring = scoring_of(similarity, self.depth, keeping.threshold or 0)
        self.length_type = np.min_scalar_type(self.index.sizes.max(initial=0))
        self.model: Json = {"type": "UserKNN", "k": keeping.k} if keeping.histories else None
        self.schema: Schema = schema_of(data)
        self.history = UpdateHistory()

    @cached_property
    def digests(self) -> Array:
        """64 bits for each user that change whenever the user's similarities could."""
        return self.index.digests(self._alphabet.identify)

    @cached_property
    def rules(self) -> str:
        """A hash of all that decides the result besides the users' sequences."""
        keys, similarity = self._alphabet.keys, self._similarity
        kind_of_key = None if keys is None else keys.encoded[-1].dtype.str
        scoring = similarity.delta, similarity.normalization, similarity.confidence
        k, spare, threshold, full, _ = self.keeping
        return digest_of([kind_of_key, *scoring, k, spare, threshold, full])

    @cached_property
    def key(self) -> str:
        """Tells this job from every other. A user's function counts by the sequences it gave."""
        sequences = fingerprint_of(self.digests)
        return digest_of([self.rules, self.data.fingerprint, sequences, self.keeping.histories])

    @cached_property
    def solver(self) -> RowSolver:
        return self.index.row_solver(self.scoring)

    def prepare(self, n_jobs: int | None) -> None:
        """Build the solver and the key side by side. Each is otherwise built on first use."""
        steps: list[Callable[[], object]] = [lambda: self.solver, lambda: self.key]
        workers = Workers(n_jobs, _PREPARING_COST * len(self.data), local=True)
        workers.run(lambda block: steps[block.first](), [Block(0, 1), Block(1, 2)])

    def runs_in_memory(self) -> bool:
        cells = len(self.index) * self.width
        is_small = self.keeping.k is not None and cells <= _FILE_CELLS and memory.fits(24 * cells)
        return bool(self.file) and is_small and self.index.cost(self.scoring) < WORTH_RESUMING

    def blocks(self, costs: Floats, first: int, workers: int) -> list[Block]:
        """The rows from `first` on."""
        costs = costs[first : self.rows.stop]
        most_cost = float(np.clip(costs.sum() / (_BLOCKS_PER_WORKER * workers), *_BLOCK_COSTS))
        most_rows = min(parallel.MOST_ROWS, _BLOCK_CELLS / max(1, self.width))
        blocks = cut_blocks(costs, 1, most_rows=most_rows, most_cost=most_cost)
        return [block.shifted(first) for block in blocks]

    def run(self, target: Path, n_jobs: int | None, progress: bool) -> Summary:
        if self.runs_in_memory():
            found = self.index.top(self.scoring, None, n_jobs, progress)
            neighbors = Neighbors(None, self.data.user_vocabulary, found, self.provenance)
            neighbors.save(self.file or "", n_jobs=n_jobs)
            return Summary(len(self.rows), len(self.rows), 0)
        workers = Workers(n_jobs, self.index.cost(self.scoring), progress)
        if workers.share_memory and (rounds := self.pair_rounds):
            with self.writing(target) as writer:
                task = partial(
                    _listed, self._by_rounds(rounds, writer, n_jobs, progress), self.depth
                )
                return self.write(writer, Workers(1, 0), task, np.ones(len(self.rows)))
        self.prepare(n_jobs)
        workers = Workers(n_jobs, self.solver.costs.sum(), progress)
        with self.writing(target) as writer:
            return self.write(writer, workers, self.task, self.solver.costs)

    @cached_property
    def pair_rounds(self) -> PairRounds | None:
        """On dense sequences it pays to keep all lists in memory, and compute each pair once."""
        is_small = len(self.index) * self.width <= _FILE_CELLS
        if self._shard or not is_small or self.index.cost(self.scoring) < WORTH_MIRRORING:
            return None
        return self.index.pair_rounds(self.scoring)

    def _by_rounds(
        self, pairs: PairRounds, writer: StoreWriter, n_jobs: int | None, progress: bool
    ) -> Best:
        plan, users = digest_of(pairs.plan), len(self.index)
        done, *lists = writer.scratch(plan) or (0, *allocate_best((users, users), self.depth))
        best, workers = Best(*lists), Workers(n_jobs, pairs.cost, local=True)
        rounds = Workers(1, 0, progress).map(
            partial(pairs.add, best, workers=workers), pairs.rounds[int(done) :]
        )
        for finished, _ in enumerate(rounds, int(done) + 1):
            if len(pairs.rounds) > 1:
                writer.keep_scratch(plan, [np.array(finished), *best])
        return best

    @property
    def task(self) -> Callable[[Block], BlockResult]:
        """Computes a block, in any process."""
        return partial(compute, self.solver, self.scoring.k)

    def writing(self, target: Path) -> AbstractContextManager[StoreWriter]:
        generation = self.history.generation
        return write_store(target, digest_of([self.key, self._shard, generation]), generation)

    def write(
        self,
        writer: StoreWriter,
        workers: Workers,
        task: Callable[[Block], BlockResult],
        costs: Floats,
    ) -> Summary:
        """Append what a task gives for each block, and publish the result."""
        resumed, computed = writer.done, 0
        blocks = self.blocks(costs, self.rows.start + resumed, workers.count)
        with closing(workers.map(task, blocks)) as results:
            for block, result in results:
                self._append(writer, result)
                writer.advance(block.stop - self.rows.start)
                computed += result.computed
        if not self.rows:
            self._append(writer, self.task(Block(0, 0)))
        manifest = self._put_the_rest(writer)
        if self.file:
            Neighbors.load(writer.seal(manifest)).save(self.file, n_jobs=workers.count)
        else:
            writer.publish(manifest, try_out)
        return Summary(len(self.rows), computed, resumed)

    def _append(self, writer: StoreWriter, result: BlockResult) -> None:
        if isinstance(result.rows, SparseRows):
            writer.put_rows("neighbors", result.rows)
            writer.put("neighbors.complete", result.complete)
        else:
            writer.put("lengths", result.rows, self.length_type)

    def _put_the_rest(self, writer: StoreWriter) -> Manifest:
        keeping, users = self.keeping, self.data.user_vocabulary
        writer.put_ids("users", users)
        if self._shard:
            writer.put_ids("rows", users.only(np.arange(self.rows.start, self.rows.stop)))
        writer.put("sequences.digests", self.digests)
        writer.put("sequences.sizes", self.index.sizes, np.int32)
        if keeping.histories and self.rows.start == 0:
            put_histories(writer, self.data)
        manifest = Manifest(
            kind="lengths" if keeping.full else "model" if keeping.histories else "neighbors",
            users=len(users),
            rows=len(self.rows),
            interactions=len(self.data),
            schema=self.schema,
            batches=list(self.history.batches),
            role="user" if keeping.histories else role_of(users),
            model=self.model,
            histories=self.data.fingerprint if keeping.histories else None,
            spare=keeping.spare,
            rules=self.rules,
            job=self.key,
            shard=self._shard,
        )
        return put_provenance(writer, manifest, self.provenance)

    def _share(self, number: int, count: int) -> range:
        # From lengths alone, so that machines with different CPUs cut at the same users.
        spent = np.concatenate([[0], np.cumsum(self.index.sizes + _SHARD_OVERHEAD)])
        bounds = [int(spent[-1]) * part // count for part in (number - 1, number)]
        return range(*np.searchsorted(spent, bounds).tolist())


def compute(solver: RowSolver, depth: int | None, block: Block) -> BlockResult:
    users = np.arange(block.first, block.stop)
    if depth is None:
        return BlockResult(solver.matrix(users), np.ones(len(users), bool), len(users))
    return _listed(solver.best(users), depth, Block(0, len(users)))


def _listed(best: Best, depth: int, block: Block) -> BlockResult:
    rows = best.rows().select(block.rows)
    return BlockResult(rows.compact(), rows.sizes < depth, rows.height)
