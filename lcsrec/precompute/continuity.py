"""Whether today's data continues what a store was made from, and how to read it so that it does."""

from dataclasses import replace
from typing import Any

import numpy as np

from lcsrec._core.errors import InputError
from lcsrec._core.vocabulary import encode_ids, integer_in
from lcsrec._store import Schema, Store
from lcsrec._types import FilePath
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions, assemble
from lcsrec.data.joining import joined_columns
from lcsrec.data.saved import open_histories, schema_of
from lcsrec.data.source import Source, options_to_read_alike
from lcsrec.data.times import unit_of
from lcsrec.ranking.saved import open_provenance
from lcsrec.similarity.lcs import LCSSimilarity


def stored_reading(path: FilePath, is_batch: bool = False) -> dict[str, Any]:
    """The arguments with which `read_interactions` reads a file as a store's data was read."""
    schema = Store(path).manifest.schema
    if schema is None:
        return {}
    options = options_to_read_alike(schema.columns, schema.options) if schema.columns else {}
    if is_batch and (schema.text_users or schema.text_items):
        options["text_ids"] = True  # the few ids of a batch may all look like numbers
    return options


def stored_similarity(path: FilePath) -> object:
    return open_provenance(Store(path)).similarity


def continued(store: Store, data: Interactions, is_batch: bool) -> tuple[Interactions, Schema]:
    """The data, converted as the store's was, and the schema to keep. Other data is refused."""
    stored = store.manifest.schema
    if stored is None and store.manifest.histories:
        stored = _schema_in_version_1(open_histories(store))
    if stored is None:  # all that it shows is the kind of its users' ids
        stored = replace(schema_of(data), text_users=store.ids("users", "user").is_text)
    columns = replace(data.columns, time_unit=data.columns.time_unit or stored.time_unit)
    data = assemble(data.user_vocabulary, data.item_vocabulary, columns, data.source)
    if is_batch and data.source and stored.text_users != stored.text_items:
        data = _with_integers(data, of_users=stored.text_items)
    if stored.rated_counts and data.roles != stored.roles and "counts" in data.roles:
        data = data.counts_to_ratings()
    today = schema_of(data)
    if store.manifest.users and len(data):
        _check_kind(f"{store.path} has", "user", stored.text_users, today.text_users)
        _check_kind(f"{store.path} has", "item", stored.text_items, today.text_items)
    if today.roles != stored.roles:
        then, now = (" and ".join(one.roles) or "only users and items" for one in (stored, today))
        raise InputError(
            f"{store.path} was made from data with {then}, and this data has {now}; read it "
            "the same way, or make a new store"
        )
    if stored.columns and data.source:
        _check_columns(Source(stored.columns, stored.options), data.source)
    if data.source is None:
        today = replace(today, columns=stored.columns, options=stored.options)
    return data, today


def check_features(stored: object, today: LCSSimilarity) -> None:
    then, now = getattr(stored, "symbols", None), today.symbols
    if not isinstance(then, ItemFeatures) or not isinstance(now, ItemFeatures):
        return
    kinds = then.feature_vocabulary.is_text, now.feature_vocabulary.is_text
    _check_kind("the stored features have", "feature", *kinds)
    if then.source and now.source:
        _check_columns(then.source, now.source)


def check_size(store: Store, data: Interactions) -> None:
    manifest = store.manifest
    before, now = manifest.interactions, len(data)
    if before is None:
        before, now = manifest.users, len(data.user_vocabulary)
    if 2 * now < before:
        raise InputError(
            f"the data has less than half of what {store.path} was computed from. An update takes "
            "all the data, not just new rows; to add those, pass append=True (--append), or if the "
            "rest is really gone, shrink=True (--shrink)"
        )


def _with_integers(data: Interactions, of_users: bool) -> Interactions:
    """Turn the users' ids or the items' into integers, if text is only how they were read."""
    if not of_users:
        turned = _with_integers(data.transposed(), True).transposed()
        return assemble(turned.user_vocabulary, turned.item_vocabulary, turned.columns, data.source)
    users = data.user_vocabulary
    numbers = [integer_in(text) for text in users.array] if users.is_text else [None]
    if None in numbers:
        return data
    integers, places = encode_ids(numbers, users.role)
    items = np.arange(len(data.item_vocabulary), dtype=np.int32)
    columns = joined_columns([data.columns], [places], [items], len(integers), 1)
    return assemble(integers, data.item_vocabulary, columns, data.source)


def _schema_in_version_1(histories: Interactions) -> Schema:
    """Small times count seconds only where they always did. Others may be a spreadsheet's days."""
    were_dates = histories.times is not None and unit_of(histories.times, None) is not None
    return replace(schema_of(histories), time_unit=None if were_dates else "epoch")


def _check_kind(subject: str, role: str, was_text: bool, is_text: bool) -> None:
    if was_text != is_text:
        then, now = ("text", "integers") if was_text else ("integers", "text")
        raise InputError(
            f"{subject} {then} as {role} ids, and today's are {now}; check which column was read, "
            "and text_ids=True (--text-ids), or make a new store"
        )


def _check_columns(then: Source, now: Source) -> None:
    """A column may have a new name only if the caller gave that name."""
    for role, names in now.columns.items():
        before = then.columns.get(role, [])
        if role not in now.options and list(map(str.lower, names)) != list(map(str.lower, before)):
            raise InputError(
                f"the store's {role}s came from column {'+'.join(before)!r}, and today's from "
                f"{'+'.join(names)!r}; name the right one with {role}="
            )
