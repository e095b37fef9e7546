"""A model's settings as a JSON file that a person can read and edit."""

import json
from pathlib import Path
from typing import Any

from lcsrec._types import FilePath
from lcsrec.data.atomic import replacing
from lcsrec.data.features import ItemFeatures
from lcsrec.data.rows import owners
from lcsrec.data.settings import from_json, to_json
from lcsrec.recommenders.base import Recommender

_FORMAT, _VERSION = "lcsrec-settings", 1


def save_settings(model: Recommender, path: FilePath, **others: Recommender) -> None:
    """Write a model's settings, and those of other models under their names. Features go in too.

    Examples
    --------
    >>> from lcsrec import LCSSimilarity, UserKNN
    >>> save_settings(UserKNN(LCSSimilarity(delta=1), k=40), folder / "settings.json")
    >>> load_settings(folder / "settings.json").similarity.delta
    1.0
    """
    features: list[ItemFeatures] = []

    def place_of(held: ItemFeatures) -> int:
        if held not in features:
            features.append(held)
        return features.index(held)

    models = {name: to_json(one, place_of) for name, one in {"model": model, **others}.items()}
    text = json.dumps({"format": _FORMAT, "version": _VERSION, **models}, indent=1)
    if '"type": "Unsaved"' in text:
        raise ValueError("settings that hold a function or a class of your own cannot be saved")
    columns = [
        [
            held.item_index.take(owners(held.offsets)).tolist(),
            held.feature_index.take(held.feature_codes).tolist(),
        ]
        for held in features
    ]
    with replacing(path) as draft:  # the features come last, on one line
        draft.write_text(f'{text[:-2]},\n "features": {json.dumps(columns)}\n}}\n')


def load_settings(path: FilePath, name: str = "model") -> Any:
    """The unfitted model that a file describes."""
    content = Path(path).read_bytes()
    try:
        document = json.loads(content)
        if not isinstance(document, dict) or document.get("format") != _FORMAT:
            raise ValueError("this is not a file of lcsrec settings")
        if document.get("version") != _VERSION:
            raise ValueError(f"version {document.get('version')!r} needs a newer lcsrec")
        features = [ItemFeatures(*columns) for columns in document.get("features", [])]
        model = from_json(document.get(name, document.get("model")), features.__getitem__)
        if not isinstance(model, Recommender):
            raise ValueError("it describes no model")
    except (ValueError, TypeError, IndexError) as error:
        raise ValueError(f"{path}: {error}") from None
    return model
