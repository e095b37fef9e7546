"""Data to try things on: the field's public data sets, and synthetic ratings of any size."""

from lcsrec.datasets.public import (
    Dataset,
    load,
    load_hetrec_movielens,
    load_lastfm,
    load_movielens,
    load_movietweetings,
)
from lcsrec.datasets.synthetic import synthetic_data

__all__ = [
    "Dataset",
    "load",
    "load_hetrec_movielens",
    "load_lastfm",
    "load_movielens",
    "load_movietweetings",
    "synthetic_data",
]
