"""The classical similarities, over the weights that scoring gives each user-item pair."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lcsrec._core.checks import one_of
from lcsrec._core.errors import InputTypeError
from lcsrec._core.numeric import power
from lcsrec._core.rows import SparseRows
from lcsrec._types import Sparse
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions, weights_over
from lcsrec.similarity.overlaps import OverlapSimilarity, Vectors


class _OfWeights(OverlapSimilarity):
    @property
    def _ignores_weights(self) -> bool:
        return False

    def _vectorizer(self, data: Interactions) -> tuple[Callable[[Interactions], Vectors], int]:
        def vectors(histories: Interactions) -> Vectors:
            own, shared = histories.weights.whole(), weights_over(histories, data.item_vocabulary)
            if self._ignores_weights:
                shared = shared._replace(values=np.ones(len(shared.values)))
            counts_items = self._ignores_weights or self._measure == "jmsd"
            return Vectors(shared, own.sizes + 0.0 if counts_items else Vectors.of(own).norms)

        return vectors, len(data.item_vocabulary)


@dataclass(frozen=True)
class Cosine(_OfWeights):
    """The cosine of two users' rating vectors, or with `binary` of their sets of items.

    Examples
    --------
    >>> Cosine().matrix(Interactions([1, 1, 2], [5, 6, 6], ratings=[3, 4, 2])).tolist()
    [[1.0, 0.8], [0.8, 1.0]]
    """

    binary: bool = False

    _measure = "cosine"

    @property
    def _ignores_weights(self) -> bool:
        return self.binary


@dataclass(frozen=True)
class Pearson(_OfWeights):
    """The correlation of the ratings of co-rated items; 0 where either side is constant.

    Examples
    --------
    >>> data = Interactions([1, 1, 2, 2], [5, 6, 5, 6], ratings=[1, 2, 5, 3])
    >>> Pearson().matrix(data)[0].tolist()
    [1.0, -1.0]
    """

    _measure = "pearson"


@dataclass(frozen=True)
class SetJaccard(_OfWeights):
    """Common items over the items of either.

    Examples
    --------
    >>> SetJaccard().matrix(Interactions([1, 1, 2], [5, 6, 6]))[0].tolist()
    [1.0, 0.5]
    """

    _measure = "jaccard"
    _ignores_weights = True


@dataclass(frozen=True)
class VectorJaccard(_OfWeights):
    """p / (A + B − p), for the dot product p and squared norms A and B: the papers' "Jaccard".

    Examples
    --------
    >>> VectorJaccard().matrix(Interactions([1, 1, 2], [5, 6, 6], ratings=[2, 1, 1]))[0].tolist()
    [1.0, 0.2]
    """

    _measure = "jaccard"


@dataclass(frozen=True)
class JMSD(_OfWeights):
    """Set Jaccard × (1 − the mean squared difference of co-ratings, on a scale of 0 to 1).

    Examples
    --------
    >>> JMSD().matrix(Interactions([1, 1, 2], [5, 6, 6], ratings=[1, 3, 5]))[0].tolist()
    [1.0, 0.375]
    """

    _measure = "jmsd"

    def _span(self, data: Interactions) -> float:
        values = data.columns.get("rating_levels")
        values = data.weights.whole().values if values is None else values
        return float(np.ptp(values)) if len(values) else 0


@dataclass(frozen=True)
class ContentCosine(OverlapSimilarity):
    """The cosine of the sums of two users' item vectors, which are "binary" or "tfidf".

    Examples
    --------
    >>> genres = ItemFeatures([5, 6], ["Drama", "Drama"])
    >>> ContentCosine(genres).matrix(Interactions([1, 2], [5, 6]))[0].tolist()
    [1.0, 1.0]
    """

    features: ItemFeatures
    weighting: str = "binary"

    uses_item_features = True
    _measure = "cosine"

    def __post_init__(self) -> None:
        if not isinstance(self.features, ItemFeatures):
            raise InputTypeError(
                f"features must be ItemFeatures, not {type(self.features).__name__}"
            )
        one_of("weighting", self.weighting, ["binary", "tfidf"])

    def item_vectors(self, data: Interactions, training: Interactions) -> Sparse:
        """The items of `data` by features, with document frequencies from the training items."""
        width = len(self.features.feature_vocabulary)
        known = self.features.rows_for(training.item_vocabulary)
        vectors = self.features.rows_for(data.item_vocabulary, allow_none=True).to_scipy(width)
        if self.weighting == "tfidf":
            holders = np.bincount(known.packed().columns, minlength=width)
            vectors.data *= np.log(len(training.item_vocabulary) / holders.clip(1))[vectors.indices]
        return vectors

    def _vectorizer(self, data: Interactions) -> tuple[Callable[[Interactions], Vectors], int]:
        own = self.item_vectors(data, data)

        def profiles(histories: Interactions) -> Vectors:
            is_known = histories.item_vocabulary is data.item_vocabulary
            items = own if is_known else self.item_vectors(histories, data)
            sums = power(histories.to_scipy(), 0) @ items
            sums.sort_indices()
            return Vectors.of(SparseRows.from_offsets(sums.indptr, sums.indices, sums.data))

        return profiles, len(self.features.feature_vocabulary)
