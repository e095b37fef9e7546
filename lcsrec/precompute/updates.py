"""Updating a store: from all of today's data, with new events alone, or by forgetting users."""

import os
from collections.abc import Iterable
from dataclasses import replace

from lcsrec._core.errors import InputError, StoreError
from lcsrec._core.progress import ticking
from lcsrec._core.settings import Json
from lcsrec._core.vocabulary import Vocabulary, encode_ids
from lcsrec._store import Schema, Store, check_store_target, clear_leftovers
from lcsrec._types import FilePath, Id
from lcsrec.data.interactions import Interactions, check_interactions
from lcsrec.data.readers import read_interactions
from lcsrec.data.saved import UpdateHistory, open_histories
from lcsrec.precompute import continuity
from lcsrec.precompute.forgetting import forget_in_lists, without_users
from lcsrec.precompute.job import Job, start
from lcsrec.precompute.patch import run_over
from lcsrec.precompute.run import Summary
from lcsrec.ranking.neighbors import Neighbors
from lcsrec.ranking.saved import open_provenance
from lcsrec.recommenders.base import Recommender, save_model, updated
from lcsrec.recommenders.neighborhood import NeighborModel
from lcsrec.similarity.lcs import LCSSimilarity


def update(
    path: FilePath,
    data: Interactions | FilePath | None = None,
    n_jobs: int | None = -1,
    *,
    append: bool = False,
    forget: Iterable[Id] | Id = (),
    similarity: LCSSimilarity | None = None,
    shrink: bool = False,
    progress: bool = False,
) -> Summary:
    """Make a store hold what its job or its model would compute from today's data.

    Parameters
    ----------
    path : a store
    data : Interactions or a file, optional
        All of today's data. A file is read as the store's data was, and data with other columns
        or kinds of id is refused.
    append : bool
        `data` holds only new events, which join the store's histories. A batch that the store
        has taken before changes nothing.
    forget : ids of users
        Remove these users, and all that they did. Those who are not in the store are passed over.
    similarity : LCSSimilarity, optional
        If the features have changed, or if it uses a function of your own, which no store holds.
    shrink : bool
        Go ahead even if `data` has less than half of the stored rows.

    Examples
    --------
    >>> from lcsrec import Neighbors
    >>> store = folder / "store"
    >>> _ = Job(LCSSimilarity(), histories=True).run(Interactions([1, 2], [5, 6]), store)
    >>> _ = update(store, Interactions([3], [6]), append=True)
    >>> list(Neighbors.load(store)[2])
    [(3, 1.0)]
    >>> update(store, forget=[3]).users
    2
    """
    gone, _ = encode_ids([forget] if isinstance(forget, int | str) else list(forget), "user")
    if data is None and (append or not len(gone)):
        raise InputError("an update needs data, or users to forget")
    with ticking("updating", progress):
        summary = _Update(path, n_jobs, similarity, progress).apply(data, append, gone, shrink)
    # On Windows the old files can go only now, when this process no longer maps them.
    left = clear_leftovers(check_store_target(path))
    if left and len(gone):
        raise StoreError(
            f"the users are gone from {path}, but their rows remain in {left[0].parent}, which a "
            "reader may have open; close it, and forget them again"
        )
    return summary


class _Update:
    def __init__(
        self, path: FilePath, n_jobs: int | None, similarity: LCSSimilarity | None, progress: bool
    ) -> None:
        self._store, self._target = Store(path), check_store_target(path)
        self._n_jobs, self._similarity, self._progress = n_jobs, similarity, progress
        manifest = self._store.manifest
        self._history = UpdateHistory(self._store.generation, tuple(manifest.batches))
        if manifest.kind == "sequences":
            raise StoreError(f"{path} is an index of plain sequences; make it again")
        if manifest.rows != manifest.users or manifest.shard:
            raise StoreError(f"{path} holds only some users' lists; merge the shards first")

    def apply(
        self, given: Interactions | FilePath | None, append: bool, gone: Vocabulary, shrink: bool
    ) -> Summary:
        store, manifest = self._store, self._store.manifest
        if append and not manifest.histories:
            raise StoreError(
                f"{store.path} does not hold its histories, so it needs all of today's data; to "
                "append, make it with histories=True (--histories)"
            )
        if given is None and not manifest.histories:
            return forget_in_lists(store, self._target, gone)
        stored = open_histories(store) if given is None or append else None
        data, schema = continuity.continued(
            store, self._read(stored if given is None else given, append), append
        )
        if stored is not None and given is not None:
            data = self._appended(stored, data)
        elif stored is None and not shrink:
            continuity.check_size(store, data)
        rest = without_users(data, gone)
        is_same = stored is not None and rest is data and len(data) == len(stored)
        if is_same and self._similarity is None:
            return Summary(manifest.users, 0, 0)
        if self._is_job:
            return self._run_job(rest, schema)
        return self._refit(rest, keeps_learned=not len(gone))

    def _read(self, data: Interactions | FilePath | None, append: bool) -> Interactions:
        if isinstance(data, str | os.PathLike):
            reading = continuity.stored_reading(self._store.path, append)
            data = read_interactions(data, **reading, n_jobs=self._n_jobs)
        data = check_interactions(data)
        is_other_axis = self._store.manifest.role == "item" != data.user_vocabulary.role
        return data.transposed() if is_other_axis else data

    def _appended(self, stored: Interactions, batch: Interactions) -> Interactions:
        # The data that a store began with counts as its first batch.
        batches = self._history.batches or (stored.fingerprint,)
        if batch.fingerprint in batches:
            return stored
        self._history = self._history._replace(batches=(*batches, batch.fingerprint))
        return Interactions.concat([stored, batch], n_jobs=self._n_jobs)

    @property
    def _is_job(self) -> bool:
        """Whether all that the store has learned is lists by LCS."""
        model = self._store.manifest.model
        if not model:
            return True
        similarity = self._similarity or open_provenance(self._store).similarity
        is_plain = model["type"] == "UserKNN" and not model.get("skip_covered")
        return is_plain and isinstance(similarity, LCSSimilarity)

    def _run_job(self, data: Interactions, schema: Schema) -> Summary:
        run = start(_job_of(self._store, self._similarity), data, "store")
        run.model, run.schema, run.history = _model_of(self._store), schema, self._history
        return run_over(self._store, run, self._target, self._n_jobs, self._progress)

    def _refit(self, data: Interactions, keeps_learned: bool) -> Summary:
        path = self._store.path
        model = Recommender.load(path, similarity=self._similarity, n_jobs=self._n_jobs)
        if isinstance(model, NeighborModel) and isinstance(model.similarity, Neighbors):
            provenance = model.similarity.provenance
            if provenance.similarity is None or provenance.threshold is not None:
                raise StoreError(f"the neighbours in {path} were given to its model; fit it again")
            model.set_params(similarity=provenance.similarity, k=model.k or provenance.k)
        if keeps_learned:
            model = updated(model, data, self._progress)
        else:
            model = replace(model).fit(data, progress=self._progress)
        save_model(model, path, self._history)
        users = len(data.user_vocabulary)
        return Summary(users, users, 0)


def _job_of(store: Store, similarity: LCSSimilarity | None) -> Job:
    manifest, stored = store.manifest, open_provenance(store).similarity
    today = similarity or stored
    if not isinstance(today, LCSSimilarity):
        raise StoreError(f"{store.path} does not record an LCSSimilarity; pass one as similarity=")
    continuity.check_features(stored, today)
    full = manifest.kind == "lengths"
    keeps_all = manifest.k is None and manifest.threshold is None and not full
    return Job(
        today,
        manifest.k,
        threshold=0 if keeps_all else manifest.threshold,
        full=full,
        spare=manifest.spare,
        histories=manifest.kind == "model",
    )


def _model_of(store: Store) -> Json:
    model = store.manifest.model
    # In version 1, a job without k wrote the number of its users in k's place.
    if store.version == 1 and model and store.manifest.k is None and set(model) == {"type", "k"}:
        return model | {"k": None}
    return model
