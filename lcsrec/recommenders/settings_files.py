"""A model's settings as a JSON file that a person can read and edit."""

import json
from pathlib import Path

from lcsrec._core.atomic import replacing
from lcsrec._core.errors import InputError
from lcsrec._core.rows import owners
from lcsrec._core.settings import Json, from_json, from_version_1, to_json
from lcsrec._types import FilePath
from lcsrec.data.features import ItemFeatures
from lcsrec.recommenders.base import Recommender

_FORMAT, _VERSION = "lcsrec-settings", 2


def save_settings(model: Recommender, path: FilePath, **others: Recommender) -> None:
    """Write a model's settings, and those of other models under their names. Features go in too.

    Examples
    --------
    >>> from lcsrec import LCSSimilarity, UserKNN
    >>> save_settings(UserKNN(LCSSimilarity(delta=1), k=40), folder / "settings.json")
    >>> load_settings(folder / "settings.json").similarity.delta
    1.0
    """
    places: dict[ItemFeatures, int] = {}

    def held(value: object) -> Json:
        if not isinstance(value, ItemFeatures):
            raise InputError(f"settings that hold your own {value!r} cannot be saved")
        return {"type": "ItemFeatures", "held": places.setdefault(value, len(places))}

    models = {name: to_json(one, held) for name, one in {"model": model, **others}.items()}
    document = {"format": _FORMAT, "version": _VERSION, **models}
    entries = [
        f"{json.dumps(key)}: {json.dumps(value, indent=1)}" for key, value in document.items()
    ]
    # The features come last, on one line.
    entries.append(f'"features": {json.dumps(list(map(_columns_of, places)))}')
    with replacing(path) as draft:
        draft.write_text("{\n" + ",\n".join(entries) + "\n}\n", newline="\n")


def load_settings(path: FilePath, name: str = "model") -> Recommender:
    """The unfitted model that a file describes, or another that it holds under `name`.

    Examples
    --------
    >>> from lcsrec import UserKNN
    >>> save_settings(UserKNN(k=40), folder / "settings.json", small=UserKNN(k=5))
    >>> load_settings(folder / "settings.json", "small").k
    5
    """
    content = Path(path).read_bytes()
    try:
        document = json.loads(content)
        if not isinstance(document, dict) or document.get("format") != _FORMAT:
            raise InputError("this is not a file of lcsrec settings")
        if document.get("version") not in (1, _VERSION):
            raise InputError(f"version {document.get('version')!r} needs a newer lcsrec")
        settings = document.get(name, document.get("model"))
        settings = from_version_1(settings) if document["version"] == 1 else settings
        features = [ItemFeatures(*columns) for columns in document.get("features", [])]
        model = from_json(settings, lambda entry: features[entry["held"]])
        if not isinstance(model, Recommender):
            raise InputError("it describes no model")
    except (ValueError, TypeError, LookupError) as error:
        raise InputError(f"{path}: {error}") from None
    return model


def _columns_of(features: ItemFeatures) -> Json:
    items = features.item_vocabulary.take(owners(features.offsets))
    return [items.tolist(), features.feature_vocabulary.take(features.feature_codes).tolist()]
