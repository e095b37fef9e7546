"""Models and similarities to compare with. The similarities plug into `UserKNN` and `ItemKNN`."""

from lcsrec.baselines.ease import EASE
from lcsrec.baselines.factors import ALS, LDA, PLSA
from lcsrec.baselines.simple import CBCF, Popularity, PureCB, Random
from lcsrec.similarity.classical import (
    JMSD,
    ContentCosine,
    Cosine,
    Pearson,
    SetJaccard,
    VectorJaccard,
)

__all__ = [
    "ALS",
    "CBCF",
    "EASE",
    "JMSD",
    "LDA",
    "PLSA",
    "ContentCosine",
    "Cosine",
    "Pearson",
    "Popularity",
    "PureCB",
    "Random",
    "SetJaccard",
    "VectorJaccard",
]
