"""Similarities and models as JSON. Only our own classes are rebuilt, so a file can run no code."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, NoReturn, TypeVar

import numpy as np

from lcsrec.data.draft import Draft
from lcsrec.data.features import ItemFeatures
from lcsrec.data.store import Store
from lcsrec.data.stored import put_features, stored_features

Class = TypeVar("Class", bound=type)

_CLASSES: dict[str, Any] = {}
_OF_THE_MACHINE = ("n_jobs", "kernel")  # they change no result


def saveable(cls: Class) -> Class:
    """Marks a dataclass whose fields are its settings."""
    _CLASSES[cls.__name__] = cls
    cls.__repr__ = _changed_settings  # type: ignore[method-assign, assignment]
    return cls


def _changed_settings(self: Any) -> str:
    named = sorted(fields(self), key=lambda field: field.kw_only is True)
    values = ((field, getattr(self, field.name)) for field in named if field.repr)
    changed = (f"{field.name}={value!r}" for field, value in values if value != field.default)
    return f"{type(self).__name__}({', '.join(changed)})"


@dataclass(frozen=True)
class Unsaved:
    """Stands for a user's own function or similarity, which no file holds."""

    name: str

    def __call__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise ValueError(f"your own {self.name} was not saved; pass it again with similarity=")

    neighbors = search = matrix = __call__


def to_json(value: Any, features: Callable[[ItemFeatures], Any]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list | tuple):
        return [to_json(part, features) for part in value]
    if isinstance(value, ItemFeatures):
        return {"type": "ItemFeatures", "held": features(value)}
    if _CLASSES.get(type(value).__name__) is not type(value):
        name = value.name if isinstance(value, Unsaved) else getattr(value, "__name__", None)
        return {"type": "Unsaved", "name": name or type(value).__name__}
    names = [field.name for field in fields(value) if field.name not in _OF_THE_MACHINE]
    settings = {name: to_json(getattr(value, name), features) for name in names}
    return {"type": type(value).__name__, **settings}


def from_json(document: Any, features: Callable[[Any], ItemFeatures]) -> Any:
    if isinstance(document, list):
        return tuple(from_json(part, features) for part in document)
    if not isinstance(document, dict):
        return document
    settings = dict(document)
    name = settings.pop("type", None)
    if name == "ItemFeatures":
        return features(settings.get("held"))
    cls = Unsaved if name == "Unsaved" else _CLASSES.get(str(name))
    if cls is None:
        raise ValueError(f"the settings name the type {name!r}, which this lcsrec does not have")
    return cls(**{key: from_json(value, features) for key, value in settings.items()})


def put_settings(draft: Draft, name: str, value: Any) -> Any:
    """The JSON for the entry `name` of a manifest. Features become arrays."""
    seen: list[ItemFeatures] = []

    def put(features: ItemFeatures) -> str:
        if features not in seen:
            put_features(draft, f"{name}.features{len(seen)}", features)
            seen.append(features)
        return f"{name}.features{seen.index(features)}"

    return to_json(value, put)


def stored_settings(store: Store, name: str) -> Any:
    return from_json(store.content.get(name), partial(stored_features, store))
