"""Exact, fast longest-common-subsequence similarity and recommendation."""

from lcsrec import baselines, datasets, evaluation, precompute
from lcsrec._kernels import INSTRUCTION_SET
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions
from lcsrec.data.readers import read_features, read_interactions, read_titles
from lcsrec.data.store import StoreError
from lcsrec.data.synthetic import synthetic_data
from lcsrec.evaluation.runs import cross_validate, evaluate
from lcsrec.evaluation.tuning import tune
from lcsrec.recommenders.base import Recommender
from lcsrec.recommenders.item_knn import ItemKNN
from lcsrec.recommenders.knn import UserKNN
from lcsrec.recommenders.ridge import UserRidge
from lcsrec.recommenders.settings_files import load_settings, save_settings
from lcsrec.similarity.all_pairs import lcs_matrix, lcs_neighbors
from lcsrec.similarity.dense import Blend
from lcsrec.similarity.lcs import LCSSimilarity
from lcsrec.similarity.neighbors import Neighbors
from lcsrec.similarity.pair import lcs_alignment, lcs_length
from lcsrec.similarity.protocol import Similarity
from lcsrec.similarity.rankings import Ranking, Rankings
from lcsrec.similarity.sequences import Sequences

__version__ = "0.1.0"

__all__ = [
    "INSTRUCTION_SET",
    "Blend",
    "Interactions",
    "ItemFeatures",
    "ItemKNN",
    "LCSSimilarity",
    "Neighbors",
    "Ranking",
    "Rankings",
    "Recommender",
    "Sequences",
    "Similarity",
    "StoreError",
    "UserKNN",
    "UserRidge",
    "baselines",
    "cross_validate",
    "datasets",
    "evaluate",
    "evaluation",
    "lcs_alignment",
    "lcs_length",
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
