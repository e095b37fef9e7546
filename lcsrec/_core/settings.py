"""Similarities and models as JSON.

A type is looked up among the classes that the program has already defined, so a file can make
nothing be imported or run.
"""

from collections.abc import Callable, Iterator
from dataclasses import MISSING, Field, dataclass, fields, is_dataclass
from typing import Any, NoReturn

import numpy as np

from lcsrec._core.errors import InputError, NotSaved

Json = Any
_OF_THE_MACHINE = ("n_jobs", "kernel")  # they change no result
_USERS_OWN = "own:"  # before the name of a class from outside lcsrec


class Settings:
    """A dataclass whose fields are its settings. It prints those that are not the default."""

    def __init_subclass__(cls) -> None:
        if "__repr__" not in vars(cls):  # else @dataclass would write one that lists all fields
            cls.__repr__ = Settings.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        changed = [
            f"{field.name}={getattr(self, field.name)!r}"
            for field in sorted(_fields(self), key=lambda field: field.kw_only is True)
            if field.repr and _differs(getattr(self, field.name), field.default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"


@dataclass(frozen=True)
class Unsaved:
    """Stands for a user's own function or similarity, which no file holds."""

    name: str

    def __call__(self, *arguments: object) -> NoReturn:
        raise NotSaved(f"your own {self.name} was not saved; pass it again with similarity=")


def is_users_own(cls: type) -> bool:
    return not cls.__module__.startswith("lcsrec.")


def type_name(cls: type) -> str:
    return _USERS_OWN + cls.__name__ if is_users_own(cls) else cls.__name__


def to_json(settings: Settings, other: Callable[[object], Json], without: str = "") -> Json:
    """`other` is given the values that are neither plain nor lcsrec's own settings."""
    names = [field.name for field in _fields(settings) if field.name != without]
    names = [name for name in names if name not in _OF_THE_MACHINE]
    values = {name: value_to_json(getattr(settings, name), other) for name in names}
    return {"type": type_name(type(settings)), **values}


def value_to_json(value: object, other: Callable[[object], Json]) -> Json:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list | tuple):
        return [value_to_json(part, other) for part in value]
    if isinstance(value, Settings) and not is_users_own(type(value)):
        return to_json(value, other)
    return other(value)


def unsaved(value: object) -> Json:
    name = value.name if isinstance(value, Unsaved) else getattr(value, "__name__", None)
    return {"type": "Unsaved", "name": name or type(value).__name__}


def from_json(document: Json, features: Callable[[Json], object], root: type = Settings) -> Any:
    """`features` rebuilds item features. The outermost type is looked for under `root` first."""
    if isinstance(document, list):
        return tuple(from_json(part, features) for part in document)
    if not isinstance(document, dict):
        return document
    values = dict(document)
    name = str(values.pop("type", None))
    if name == "ItemFeatures":
        return features(values)
    defined = (cls for base in (root, Settings) for cls in _family(base) if type_name(cls) == name)
    cls = Unsaved if name == "Unsaved" else next(defined, None)
    if cls is None and name.startswith(_USERS_OWN):
        raise InputError(f"import your class {name.removeprefix(_USERS_OWN)} before loading this")
    if cls is None:
        raise InputError(f"the settings name the type {name!r}, which this lcsrec does not have")
    return cls(**{key: from_json(value, features) for key, value in values.items()})


def from_version_1(document: Json, is_timed: bool = False) -> Json:
    """Version 1 put equal times in order of item. `is_timed` says that a model reads that order."""
    if isinstance(document, list):
        return [from_version_1(part, is_timed) for part in document]
    if not isinstance(document, dict):
        return document
    is_timed |= document.get("order") == "time"
    is_timed |= any(
        document.get(name) is not None for name in ("max_length", "forward", "backward")
    )
    upgraded = {key: from_version_1(value, is_timed) for key, value in document.items()}
    if is_timed and document.get("type") == "LCSSimilarity":
        upgraded["ties"] = "item"
    return upgraded


def _fields(settings: Settings) -> tuple[Field[Any], ...]:
    return fields(settings) if is_dataclass(settings) else ()


def _differs(value: object, default: object) -> bool:
    return default is MISSING or not isinstance(value, str | int | float | None) or value != default


def _family(cls: type) -> Iterator[type]:
    """A class, then its subclasses: the newest first, since a notebook may define one again."""
    yield cls
    subclasses: list[type] = cls.__subclasses__()
    for subclass in reversed(subclasses):
        yield from _family(subclass)
