"""Whether today's data continues what a store was made from, and how to read it so that it does."""

from dataclasses import replace
from typing import Any

from lcsrec._core.errors import InputError
from lcsrec._store import Schema, Store
from lcsrec._types import FilePath
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions, assemble
from lcsrec.data.saved import open_histories, schema_of
from lcsrec.data.source import Source, options_to_read_alike
from lcsrec.data.times import unit_of
from lcsrec.ranking.saved import open_provenance
from lcsrec.similarity.lcs import LCSSimilarity


def stored_reading(path: FilePath) -> dict[str, Any]:
    """The arguments with which `read_interactions` reads a file as a store's data was read."""
    schema = Store(path).manifest.schema
    return (
        options_to_read_alike(schema.columns, schema.options) if schema and schema.columns else {}
    )


def stored_similarity(path: FilePath) -> object:
    return open_provenance(Store(path)).similarity


def continued(store: Store, data: Interactions) -> tuple[Interactions, Schema]:
    """The data, converted as the store's was, and the schema to keep. Other data is refused."""
    stored = store.manifest.schema
    if stored is None and store.manifest.histories:
        stored = _schema_in_version_1(open_histories(store))
    if stored is None:  # all that it shows is the kind of its users' ids
        stored = replace(schema_of(data), text_users=store.ids("users", "user").is_text)
    if stored.rated_counts and data.roles != stored.roles and "counts" in data.roles:
        data = data.counts_to_ratings()
    columns = replace(data.columns, time_unit=data.columns.time_unit or stored.time_unit)
    data = assemble(data.user_vocabulary, data.item_vocabulary, columns, data.source)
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
            "all the data, not just new rows; if the rest is really gone, pass shrink=True "
            "(--shrink)"
        )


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
