"""Histories, features and the settings that hold features, into a store and back."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lcsrec._core import settings
from lcsrec._core.rows import owners
from lcsrec._store import Schema, Store, StoreWriter
from lcsrec._types import LazyArray
from lcsrec.data.columns import Columns
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Derived, Interactions, assemble
from lcsrec.data.source import Source

# The optional columns that need no check of their values. Times have a type of their own.
_TYPES = {"times": None, "counts": np.float64, "row_numbers": np.int32, "rated_counts": np.float64}


class UpdateHistory(NamedTuple):
    """For an update: the generation of the store that it replaces, and the batches so far."""

    generation: str | None = None
    batches: tuple[str, ...] = ()


def schema_of(data: Interactions) -> Schema:
    return Schema(
        data.roles,
        data.user_vocabulary.is_text,
        data.item_vocabulary.is_text,
        "rated_counts" in data.columns,
        data.columns.time_unit,
        data.columns.repeats_weigh,
        data.source.columns if data.source else None,
        data.source.options if data.source else {},
    )


def put_histories(writer: StoreWriter, data: Interactions) -> None:
    """All of the data but its users' ids."""
    writer.put_ids("items", data.item_vocabulary)
    for name in data.columns.arrays:
        writer.put(f"histories.{name}", data.columns[name])
    writer.put("histories.by_popularity", data.by_popularity)
    writer.put_rows("weights", data.weights.whole())


def open_histories(store: Store) -> Interactions:
    """Serving reads only the weights of the users that it meets; the rest is read on demand."""
    users, items = store.ids("users", "user"), store.ids("items", "item")
    item_codes = store.array("histories.item_codes", np.int32, limit=len(items))
    shape = item_codes.shape
    arrays: dict[str, LazyArray] = {
        "offsets": store.offsets("histories.offsets", len(users), len(item_codes)),
        "item_codes": item_codes,
    }
    if "histories.rating_codes" in store:
        arrays["rating_levels"] = levels = store.array("histories.rating_levels", np.float64)
        arrays["rating_codes"] = store.array(
            "histories.rating_codes", np.int32, shape, limit=len(levels)
        )
    for name, dtype in _TYPES.items():
        if f"histories.{name}" in store:
            arrays[name] = store.array(f"histories.{name}", dtype, shape)
    derived = Derived(
        store.rows("weights", (len(users), len(items))),
        store.array("histories.by_popularity", np.int32, limit=len(items)),
        str(store.manifest.histories),
    )
    schema = store.manifest.schema
    if schema is None:  # version 1 took small times for seconds, and gave repeats no weight
        return assemble(users, items, Columns(arrays, "epoch", False), None, derived)
    source = Source(schema.columns, schema.options) if schema.columns else None
    columns = Columns(arrays, schema.time_unit, schema.repeats_weigh)
    return assemble(users, items, columns, source, derived)


def settings_writer(writer: StoreWriter, name: str) -> Callable[[object], settings.Json]:
    """What `to_json` needs for the values that it does not know. Features become arrays."""
    names: dict[ItemFeatures, str] = {}

    def put(value: object) -> settings.Json:
        if not isinstance(value, ItemFeatures):
            return settings.unsaved(value)
        if value not in names:
            names[value] = held = f"{name}.features{len(names)}"
            writer.put_ids(f"{held}.items", value.item_vocabulary)
            writer.put_ids(f"{held}.ids", value.feature_vocabulary)
            writer.put(f"{held}.offsets", value.offsets)
            writer.put(f"{held}.codes", value.feature_codes)
        read = value.source and {"columns": value.source.columns, "options": value.source.options}
        return {"type": "ItemFeatures", "held": names[value], "read": read}

    return put


def open_settings(store: Store, document: settings.Json, root: type = settings.Settings) -> Any:
    return settings.from_json(document, partial(_open_features, store), root)


def _open_features(store: Store, entry: settings.Json) -> ItemFeatures:
    name, read = entry["held"], entry.get("read")
    items, features = store.ids(f"{name}.items", "item"), store.ids(f"{name}.ids", "feature")
    codes = np.asarray(store.array(f"{name}.codes", np.int32, limit=len(features)))
    offsets = np.asarray(store.offsets(f"{name}.offsets", len(items), len(codes)))
    opened = ItemFeatures.from_codes(items, owners(offsets), features, codes)
    opened.source = read and Source(read["columns"], read["options"])
    return opened
