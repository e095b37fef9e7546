"""Bringing stored lists up to date by comparing everyone with the changed users alone.

Each stored list is an exact prefix of its user's true ranking. Dropping the changed users from it,
and merging in those who now beat one of its entries, leaves an exact prefix. Only a list that
falls short of k is computed again.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lcsrec._core.parallel import Block, Workers
from lcsrec._kernels import _updates
from lcsrec._store import MappedArray, MappedRows, Store
from lcsrec._types import Codes
from lcsrec.lcs.index import RowSolver
from lcsrec.lcs.scoring import allocate_best
from lcsrec.precompute.run import BlockResult, JobRun, Summary

_MOST_CHANGE = 0.3  # past this share of all symbols, patching would save little
_LONGEST_COSTED = 1000  # a list with a threshold is rarely as long as it may be
_ENTRY_COST = 30  # CPU cycles to read, merge and write one entry


def run_over(
    store: Store, run: JobRun, target: Path, n_jobs: int | None, progress: bool
) -> Summary:
    """Run a job with the help of the lists that its store holds."""
    run.prepare(n_jobs)
    patch = _patch(store, run)
    if patch is None:
        return run.run(target, n_jobs, progress)
    costs = patch.against_changed.costs + _ENTRY_COST * min(run.width, _LONGEST_COSTED)
    costs[patch.changed] += run.solver.costs[patch.changed]
    workers = Workers(n_jobs, costs.sum(), progress, local=True)
    with run.writing(target) as writer:
        return run.write(writer, workers, patch.apply, costs)


@dataclass(frozen=True)
class _Patch:
    run: JobRun
    old: MappedRows
    old_complete: MappedArray
    old_rows: Codes  # of each user in the old store, or -1 if the user is new or has changed
    renumbered: Codes  # the inverse
    changed: Codes
    against_changed: RowSolver

    def apply(self, block: Block) -> BlockResult:
        run, users = self.run, np.arange(block.first, block.stop)
        same = np.flatnonzero(self.old_rows[users] >= 0)
        old_rows = self.old_rows[users[same]].astype(np.int64)
        old = self.old.select(old_rows)
        complete = np.zeros(len(users), bool)
        complete[same] = self.old_complete[old_rows]

        # A changed user enters a list that was cut short only by reaching its last score.
        least = np.full(len(same), run.scoring.least, np.float64)
        is_cut = ~complete[same] & (old.sizes > 0)
        least[is_cut] = old.values[old.stops[is_cut] - 1]
        new = self.against_changed.best(users[same], least).rows().renumber(self.changed)
        merged = allocate_best((len(users), len(run.index)), run.depth)
        old, new = old.scatter(same, len(users)), new.scatter(same, len(users))
        _updates.merge_lists(old, self.renumbered, new, complete.view(np.uint8), *merged)

        needed = run.width if run.keeping.k is None else run.keeping.k
        short = np.flatnonzero(~complete & (merged.sizes < max(1, needed)))
        merged.ids[short], merged.scores[short], merged.sizes[short] = run.solver.best(users[short])
        complete[short] = True
        self.old.release()
        return BlockResult(
            merged.rows().compact(), complete & (merged.sizes < run.depth), len(short)
        )


def _patch(store: Store, run: JobRun) -> _Patch | None:
    """What turns the old lists into the new, or None if they are of no use."""
    old_users, sizes = store.ids("users", "user"), run.index.sizes
    count = len(old_users)
    if store.manifest.rules != run.rules or run.keeping.full or not run.width or not count:
        return None
    old_rows = old_users.match(run.data.user_vocabulary)
    old_digests = np.asarray(store.array("sequences.digests", np.uint64, (count,)))
    old_rows[old_digests[old_rows] != run.digests] = -1
    changed = np.flatnonzero(old_rows < 0).astype(np.int32)
    if sizes[changed].sum() > _MOST_CHANGE * sizes.sum():
        return None
    renumbered = np.full(count, -1, np.int32)
    renumbered[old_rows[old_rows >= 0]] = np.flatnonzero(old_rows >= 0)
    return _Patch(
        run,
        store.rows("neighbors", (count, count)),
        store.array("neighbors.complete", bool, (count,)),
        old_rows,
        renumbered,
        changed,
        run.index.row_solver(run.scoring, among=changed),
    )
