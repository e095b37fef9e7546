"""Exact, fast longest-common-subsequence similarity and recommendation."""

from importlib import import_module
from typing import TYPE_CHECKING

from lcsrec import baselines
from lcsrec._core.errors import InputError, StoreError
from lcsrec._core.rows import SparseRows
from lcsrec._core.topk import WeightedSum
from lcsrec._kernels import INSTRUCTION_SET
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions
from lcsrec.data.readers import read_features, read_interactions, read_titles
from lcsrec.lcs.all_pairs import lcs_distances, lcs_lengths, lcs_matrix, lcs_neighbors
from lcsrec.lcs.pair import lcs_alignment, lcs_length
from lcsrec.lcs.search import SequenceIndex
from lcsrec.ranking.neighbors import Neighbors
from lcsrec.ranking.rankings import Ranking, Rankings
from lcsrec.recommenders.base import Recommender
from lcsrec.recommenders.batch import Events, UserBatch
from lcsrec.recommenders.item_knn import ItemKNN
from lcsrec.recommenders.ridge.model import UserRidge
from lcsrec.recommenders.sequential.next_item import NextItem
from lcsrec.recommenders.settings_files import load_settings, save_settings
from lcsrec.recommenders.user_knn import UserKNN
from lcsrec.similarity.base import Similarity
from lcsrec.similarity.blend import Blend
from lcsrec.similarity.lcs import LCSSimilarity
from lcsrec.similarity.sequences import Sequences

if TYPE_CHECKING:
    from lcsrec import datasets, evaluation, precompute
    from lcsrec.datasets import synthetic_data
    from lcsrec.evaluation import cross_validate, evaluate, tune

__version__ = "0.1.0"

__all__ = [
    "INSTRUCTION_SET",
    "Blend",
    "Events",
    "InputError",
    "Interactions",
    "ItemFeatures",
    "ItemKNN",
    "LCSSimilarity",
    "Neighbors",
    "NextItem",
    "Ranking",
    "Rankings",
    "Recommender",
    "SequenceIndex",
    "Sequences",
    "Similarity",
    "SparseRows",
    "StoreError",
    "UserBatch",
    "UserKNN",
    "UserRidge",
    "WeightedSum",
    "baselines",
    "cross_validate",
    "datasets",
    "evaluate",
    "evaluation",
    "lcs_alignment",
    "lcs_distances",
    "lcs_length",
    "lcs_lengths",
    "lcs_matrix",
    "lcs_neighbors",
    "load_settings",
    "precompute",
    "read_features",
    "read_interactions",
    "read_titles",
    "save_settings",
    "synthetic_data",
    "tune",
]

# A program that only serves lists never needs these, so they load on first use.
_LAZY = {
    "datasets": "datasets",
    "synthetic_data": "datasets",
    "evaluation": "evaluation",
    "cross_validate": "evaluation",
    "evaluate": "evaluation",
    "tune": "evaluation",
    "precompute": "precompute",
}

if not TYPE_CHECKING:  # a type checker would take any misspelt name for one of them

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'lcsrec' has no attribute {name!r}")
        package = import_module(f"lcsrec.{_LAZY[name]}")
        return package if name == _LAZY[name] else getattr(package, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
