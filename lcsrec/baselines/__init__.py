"""Models and similarities to compare with. The similarities plug into `UserKNN` and `ItemKNN`."""

from lcsrec.baselines.ease import EASE
from lcsrec.baselines.factors import ALS, LDA, PLSA
from lcsrec.baselines.sequential import VSTAN, PersonalFrequency, SequentialRules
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
    "VSTAN",
    "ContentCosine",
    "Cosine",
    "Pearson",
    "PersonalFrequency",
    "Popularity",
    "PureCB",
    "Random",
    "SequentialRules",
    "SetJaccard",
    "VectorJaccard",
]
