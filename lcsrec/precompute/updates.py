"""Bringing a store up to date by comparing everyone with the changed users alone.

Each stored list is an exact prefix of its user's true ranking. Dropping the changed users from it,
and merging in those who now beat one of its entries, leaves an exact prefix. Only a list that
falls short of k is computed again.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lcsrec._kernels import _lists
from lcsrec._types import Check, Codes, FilePath
from lcsrec._workers import Block, Workers
from lcsrec.data.draft import check_store_target
from lcsrec.data.interactions import Interactions
from lcsrec.data.rows import Rows
from lcsrec.data.store import Store, StoredArray, StoreError, digest_of
from lcsrec.data.stored import StoredRows
from lcsrec.precompute.job import Job, Piece, Plan, Summary
from lcsrec.similarity.engine import Engine, RowSolver
from lcsrec.similarity.lcs import LCSSimilarity
from lcsrec.similarity.origin import Origin, stored_axes
from lcsrec.similarity.problem import Targets

_MOST_CHANGE = 0.3  # past this share of all symbols, patching would save little
_ENTRY_COST = 30  # CPU cycles to read, merge and write one entry


def update(
    path: FilePath,
    data: Interactions,
    n_jobs: int | None = -1,
    *,
    similarity: LCSSimilarity | None = None,
    shrink: bool = False,
    progress: bool = False,
) -> Summary:
    """Make a store hold what its job would compute from `data`, which is all of today's data.

    Added, changed and removed users are found by comparison. Pass `similarity` if the features
    have changed, or if it uses a function of your own, which no store holds. Data that has
    lost half of its rows is refused unless `shrink` is set.

    Examples
    --------
    >>> from lcsrec import Neighbors
    >>> _ = Job(LCSSimilarity()).run(Interactions([1, 2], [5, 6]), folder / "store")
    >>> _ = update(folder / "store", Interactions([1, 2, 3], [5, 6, 6]))
    >>> list(Neighbors.load(folder / "store")[2])
    [(3, 1.0)]
    """
    store = Store(path)
    target = check_store_target(path)
    plan = Plan(_job_of(store, similarity), data, None, target)
    before = store.content.get("interactions")
    halved = 2 * len(data) < before if before else 2 * len(data.user_index) < store.content["users"]
    if halved and not shrink:
        raise ValueError(
            f"the data has less than half of what {path} was computed from. An update takes all "
            "the data, not just new rows; if the rest is really gone, pass shrink=True (--shrink)"
        )
    kept = {"model": store.content.get("model")}
    plan.prepare(n_jobs)
    patch = _patch(store, plan)
    if patch is None:
        return plan.run(target, n_jobs, progress, **kept)
    costs = patch.against_changed.costs + _ENTRY_COST * min(plan.width, 1000)
    costs[patch.old_rows < 0] += plan.solver.costs[patch.old_rows < 0]
    workers = Workers(n_jobs, costs.sum(), progress, local=True)
    base = digest_of([store.content, store.generation])
    return plan.write(target, workers, _patched, patch, costs, base, **kept)


def _job_of(store: Store, similarity: LCSSimilarity | None) -> Job:
    content, origin = store.content, Origin.of_store(store)
    model: dict[str, Any] = content.get("model") or {"type": "UserKNN"}
    if model["type"] != "UserKNN" or model.get("skip_covered"):
        raise StoreError(f"the model in {store.path} cannot be updated; fit it again")
    if content["rows"] != content["users"] or content.get("shard"):
        raise StoreError(f"{store.path} holds only some users' lists; merge the shards first")
    similarity = similarity or origin.similarity
    if not isinstance(similarity, LCSSimilarity):
        raise StoreError(f"{store.path} does not record an LCSSimilarity; pass one as similarity=")
    return Job(
        similarity,
        origin.k,
        threshold=origin.threshold,
        full=content["kind"] == "lengths",
        spare=content.get("spare"),
        histories=content["kind"] == "model",
    )


@dataclass(frozen=True)
class _Patch:
    plan: Plan
    old: StoredRows
    old_complete: StoredArray
    old_rows: Codes  # of each user in the old store, or -1 if the user is new or has changed
    renumbered: Codes  # the inverse
    changed: Codes
    against_changed: RowSolver


def _patch(store: Store, plan: Plan) -> _Patch | None:
    """What turns the old lists into the new, or None if they are of no use."""
    users, old_users = plan.data.user_index, stored_axes(store)[1]
    comparable = store.content.get("rules") == plan.rules and users.is_text == old_users.is_text
    if not comparable or plan.job.full or not plan.width or not len(old_users):
        return None
    count = len(old_users)
    old_rows = old_users.match(users)
    old_digests = store.array("sequences.digests", np.uint64, (count,)).whole()
    old_rows[old_digests[old_rows] != plan.digests] = -1
    changed = np.flatnonzero(old_rows < 0).astype(np.int32)
    if plan.sizes[changed].sum() > _MOST_CHANGE * plan.sizes.sum():
        return None
    renumbered = np.full(count, -1, np.int32)
    renumbered[old_rows[old_rows >= 0]] = np.flatnonzero(old_rows >= 0)
    everyone, similarity = plan.search.targets.collection, plan.job.similarity
    few = Targets(everyone.only(changed), similarity.confidence)
    problem = few.against(everyone, plan.search.sequences.match_ranges, plan.problem.queries)
    return _Patch(
        plan,
        StoredRows(store, "neighbors", count, count),
        store.array("neighbors.complete", bool, (count,)),
        old_rows,
        renumbered,
        changed,
        # The kernel that suits all users suits these few, whom the lists' last scores also prune.
        Engine(plan.solver.job.kernel).solver(problem, plan.output),
    )


def _patched(patch: _Patch, block: Block, check: Check) -> Piece:
    plan, users = patch.plan, np.arange(block.first, block.stop)
    old_rows = patch.old_rows[users]
    same = np.flatnonzero(old_rows >= 0)
    old = patch.old.select(old_rows[same].astype(np.int64))
    complete = np.zeros(len(users), bool)
    complete[same] = patch.old_complete.take(old_rows[same])

    least = np.full(len(same), plan.output.least)
    is_cut = ~complete[same] & (old.sizes > 0)
    least[is_cut] = old.values[old.stops[is_cut] - 1]
    offsets, columns, values = Rows.from_padded(
        *patch.against_changed.solve(users[same], check, least)
    ).packed()
    new = Rows.from_offsets(offsets, patch.changed[columns], values).placed(same, len(users))

    ids, scores, sizes = plan.output.allocate((len(users), len(plan.sizes)))
    old = old.placed(same, len(users))
    _lists.merge_lists(old, patch.renumbered, new, complete.view(np.uint8), ids, scores, sizes)
    needed = plan.width if plan.job.k is None else plan.job.k
    short = np.flatnonzero(~complete & (sizes < max(1, needed)))
    ids[short], scores[short], sizes[short] = plan.solver.solve(users[short], check)
    complete[short] = True
    complete &= sizes < (plan.output.k or 0)
    patch.old.release()
    return Piece(Rows.from_padded(ids, scores, sizes).compact(), complete, len(short))
