"""Neighbours into a store and back."""

from dataclasses import replace

import numpy as np

from lcsrec._core.errors import StoreError
from lcsrec._core.settings import value_to_json
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._store import Manifest, Store, StoreWriter, check_store_target, write_store
from lcsrec._store import is_store as is_store
from lcsrec._types import FilePath
from lcsrec.data.interactions import Interactions
from lcsrec.data.saved import open_settings, schema_of, settings_writer
from lcsrec.ranking.files import NeighborParts, chunks, role_of
from lcsrec.ranking.provenance import Digest, Provenance

OF_USERS, OF_ITEMS = "neighbors", "item_neighbors"  # the latter beside an item model's users


def put_provenance(writer: StoreWriter, manifest: Manifest, provenance: Provenance) -> Manifest:
    fingerprint, sketch = provenance.digest or (None, None)
    if manifest.schema is None and isinstance(data := provenance.data, Interactions):
        manifest = replace(manifest, schema=schema_of(data), interactions=len(data))
    return replace(
        manifest,
        similarity=value_to_json(provenance.similarity, settings_writer(writer, "similarity")),
        data=fingerprint,
        sketch=sketch,
        k=provenance.k,
        threshold=provenance.threshold,
        bounded=provenance.bounded,
    )


def open_provenance(store: Store) -> Provenance:
    manifest = store.manifest
    digest = None if manifest.data is None else Digest(manifest.data, manifest.sketch)
    similarity = open_settings(store, manifest.similarity)
    bounded = getattr(similarity, "is_bounded", manifest.bounded)  # version 1 did not record it
    return Provenance(similarity, digest, manifest.k, manifest.threshold, bounded)


def put_neighbors(
    writer: StoreWriter, manifest: Manifest, name: str, parts: NeighborParts
) -> Manifest:
    """All but the candidates' ids."""
    for _, rows in chunks(parts.rows):
        writer.put_rows(name, rows)
    if parts.users is not None:
        writer.put_ids("rows", parts.users)
        manifest = replace(manifest, rows=len(parts.users))
    return put_provenance(writer, manifest, parts.provenance)


def open_neighbors(store: Store, name: str, candidates: Vocabulary) -> NeighborParts:
    """The store may hold spare neighbours beyond k, which only updates see."""
    if f"{name}.offsets" not in store:
        hint = "; open it with LengthMatrix.load" if "lengths" in store else ""
        raise StoreError(f"the store {store.path} holds no lists of neighbours{hint}")
    users = store.ids("rows", candidates.role) if store.has_ids("rows") else None
    shape = len(candidates if users is None else users), len(candidates)
    rows = store.rows(name, shape, store.manifest.k)
    return NeighborParts(users, candidates, rows, open_provenance(store))


def save_store(path: FilePath, parts: NeighborParts) -> None:
    with write_store(check_store_target(path)) as writer:
        count = len(parts.candidates)
        writer.put_ids("users", parts.candidates)
        manifest = Manifest("neighbors", count, count, role=role_of(parts.candidates))
        writer.publish(put_neighbors(writer, manifest, OF_USERS, parts), try_out)


def load_store(path: FilePath) -> NeighborParts:
    store = Store(path)
    if f"{OF_ITEMS}.offsets" in store:
        return open_neighbors(store, OF_ITEMS, store.ids("items", "item"))
    return open_neighbors(store, OF_USERS, store.ids("users", store.manifest.role))


def try_out(path: FilePath) -> None:
    """Open a store of neighbours, and read its first list."""
    _, candidates, rows, _ = load_store(path)
    candidates.take(rows.select(np.arange(min(1, len(rows.sizes)))).packed().columns)
