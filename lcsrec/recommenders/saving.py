"""A model's settings, training data and state, into a store and back."""

from collections.abc import Callable
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lcsrec._core.errors import InputError, InputTypeError, StoreError
from lcsrec._core.settings import Json, Settings, to_json
from lcsrec._store import Manifest, Store, StoreWriter, check_store_target, write_store
from lcsrec._tables.exports import FILE_SUFFIXES, suffix_of
from lcsrec._types import FilePath
from lcsrec.data import saved
from lcsrec.data.interactions import Interactions
from lcsrec.ranking.neighbors import Neighbors, parts_of
from lcsrec.ranking.saved import OF_ITEMS, OF_USERS, open_neighbors, put_neighbors

State = dict[str, Any]
"""Arrays of numbers, by name. A kNN model also keeps its `Neighbors`, as OF_USERS or OF_ITEMS."""

_GIVEN = {"type": "Neighbors"}  # in place of a similarity: the model was given its neighbours


def save(
    path: FilePath,
    model: Settings,
    data: Interactions,
    state: State,
    try_out: Callable[[Path], None],
    history: saved.UpdateHistory,
) -> None:
    if suffix_of(path) in FILE_SUFFIXES:
        raise InputError(f"a model is saved as a store, which is a folder, not as {path}")
    with write_store(check_store_target(path), generation=history.generation) as writer:
        users = len(data.user_vocabulary)
        settings = _settings_of(model, state, writer)
        manifest = Manifest(
            "model", users, users, len(data), saved.schema_of(data), settings, data.fingerprint
        )
        manifest = replace(manifest, batches=list(history.batches))
        writer.put_ids("users", data.user_vocabulary)
        saved.put_histories(writer, data)
        for name, value in state.items():
            if isinstance(value, Neighbors):
                manifest = put_neighbors(writer, manifest, name, parts_of(value))
            elif (
                name.isidentifier() and isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
            ):
                writer.put(f"model.{name}", value)
            else:
                raise InputTypeError(f"only arrays of numbers can be saved, and not {name!r}")
        writer.publish(manifest, try_out)


def load[Model: Settings](
    path: FilePath, cls: type[Model], similarity: object
) -> tuple[Model, Interactions, State]:
    store = Store(path)
    if store.manifest.kind != "model" or store.manifest.shard:
        raise StoreError(
            f"the store {path} holds no model; make one with model.save, or with a job that "
            "keeps the histories (--histories)"
        )
    settings = dict(store.manifest.model)
    was_given = settings.get("similarity") == _GIVEN
    if was_given:
        del settings["similarity"]
    model = saved.open_settings(store, settings, cls)
    if not isinstance(model, cls) or not is_dataclass(model):
        raise StoreError(f"the store {path} holds {type(model).__name__}, not {cls.__name__}")
    data = saved.open_histories(store)
    names = (name.removeprefix("model.") for name in store if name.startswith("model."))
    state: State = {
        name: np.asarray(store.array(f"model.{name}")) for name in names if name.isidentifier()
    }
    for name, candidates in (OF_USERS, data.user_vocabulary), (OF_ITEMS, data.item_vocabulary):
        if f"{name}.offsets" in store:
            state[name] = neighbors = Neighbors(*open_neighbors(store, name, candidates))
            if similarity is not None:
                neighbors.provenance = replace(neighbors.provenance, similarity=similarity)
            known = neighbors.provenance.similarity
            similarity = neighbors if was_given or known is None else known
    if similarity is not None and hasattr(model, "similarity"):
        model = replace(model, similarity=similarity)
    return model, data, state


def _settings_of(model: Settings, state: State, writer: StoreWriter) -> Json:
    put = saved.settings_writer(writer, "model")
    if OF_USERS not in state and OF_ITEMS not in state:
        return to_json(model, put)
    # The similarity is recorded once, with the neighbours.
    settings = to_json(model, put, without="similarity")
    if isinstance(getattr(model, "similarity", None), Neighbors):
        settings["similarity"] = _GIVEN
    return settings
