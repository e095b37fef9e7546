"""The classical similarities, over the weights that scoring gives each user-item pair."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from lcsrec._checks import one_of
from lcsrec._types import Array, Floats
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions
from lcsrec.data.settings import saveable
from lcsrec.similarity.dense import DenseSimilarity

_NOISE = 1e-12  # a variance this small, relative to its terms, is rounding


def ratio(top: Array, bottom: Array) -> Floats:
    """0 where the bottom is."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom != 0)


def powered(matrix: Any, exponent: int) -> Any:
    """Each stored entry to a power: 0 marks them with ones."""
    return type(matrix)((matrix.data**exponent, matrix.indices, matrix.indptr), matrix.shape)


def cosines(rows: Any, columns: Any) -> Floats:
    squares = np.outer(powered(rows, 2).sum(axis=1), powered(columns, 2).sum(axis=0))
    return ratio((rows @ columns).toarray(), np.sqrt(squares))


class _Sums:
    """Sums of powers of the weights x of some histories, and y of the users of the data."""

    def __init__(self, data: Interactions) -> None:
        self.data = data
        by_item = data.to_scipy().T.tocsr()
        self.columns = cache(lambda exponent: powered(by_item, exponent))
        self.totals = cache(lambda exponent: self.columns(exponent).sum(axis=0))


@dataclass(frozen=True)
class _Pairs:
    sums: _Sums
    histories: Interactions

    def common(self, x_power: int, y_power: int) -> Floats:
        """Over the items that both have."""
        rows = self.histories.weights_over(self.sums.data.item_index)
        matrix = powered(rows.to_scipy(len(self.sums.data.item_index)), x_power)
        return np.asarray((matrix @ self.sums.columns(y_power)).toarray())

    def own(self, power: int) -> tuple[Floats, Floats]:
        """Over all items of each side, as a column and a row."""
        return powered(self.histories.to_scipy(), power).sum(axis=1)[:, None], self.sums.totals(
            power
        )

    def jaccard(self, power: int) -> Floats:
        common, (first, second) = self.common(power, power), self.own(2 * power)
        return ratio(common, first + second - common)


class _Classical(DenseSimilarity):
    @abstractmethod
    def _of(self, pairs: _Pairs) -> Floats: ...

    def comparer(self, data: Interactions) -> Callable[[Interactions], Floats]:
        sums = _Sums(data)
        return lambda histories: self._of(_Pairs(sums, histories))


@saveable
@dataclass(frozen=True)
class Cosine(_Classical):
    """The cosine of two users' rating vectors, or with `binary` of their sets of items.

    Examples
    --------
    >>> Cosine().matrix(Interactions([1, 1, 2], [5, 6, 6], ratings=[3, 4, 2])).tolist()
    [[1.0, 0.8], [0.8, 1.0]]
    """

    binary: bool = False

    def _of(self, pairs: _Pairs) -> Floats:
        power = 0 if self.binary else 1
        first, second = pairs.own(2 * power)
        return ratio(pairs.common(power, power), np.sqrt(first * second))


@saveable
@dataclass(frozen=True)
class Pearson(_Classical):
    """The correlation of the ratings of co-rated items; 0 where either side is constant.

    Examples
    --------
    >>> data = Interactions([1, 1, 2, 2], [5, 6, 5, 6], ratings=[1, 2, 5, 3])
    >>> Pearson().matrix(data)[0].tolist()
    [1.0, -1.0]
    """

    def _of(self, pairs: _Pairs) -> Floats:
        count, x, y = pairs.common(0, 0), pairs.common(1, 0), pairs.common(0, 1)
        spreads = []
        for total, squares in (x, count * pairs.common(2, 0)), (y, count * pairs.common(0, 2)):
            spread = squares - total**2
            spreads.append(np.where(spread > _NOISE * squares, spread, 0))
        products = count * pairs.common(1, 1)
        covariance = products - x * y
        covariance[np.abs(covariance) <= _NOISE * np.abs(products)] = 0
        return ratio(covariance, np.sqrt(spreads[0] * spreads[1])).clip(-1, 1)


@saveable
@dataclass(frozen=True)
class SetJaccard(_Classical):
    """Common items over the items of either.

    Examples
    --------
    >>> SetJaccard().matrix(Interactions([1, 1, 2], [5, 6, 6]))[0].tolist()
    [1.0, 0.5]
    """

    def _of(self, pairs: _Pairs) -> Floats:
        return pairs.jaccard(0)


@saveable
@dataclass(frozen=True)
class VectorJaccard(_Classical):
    """p / (A + B − p), for the dot product p and squared norms A and B: the papers' "Jaccard".

    Examples
    --------
    >>> VectorJaccard().matrix(Interactions([1, 1, 2], [5, 6, 6], ratings=[2, 1, 1]))[0].tolist()
    [1.0, 0.2]
    """

    def _of(self, pairs: _Pairs) -> Floats:
        return pairs.jaccard(1)


@saveable
@dataclass(frozen=True)
class JMSD(_Classical):
    """Set Jaccard × (1 − the mean squared difference of co-ratings, on a scale of 0 to 1).

    Examples
    --------
    >>> JMSD().matrix(Interactions([1, 1, 2], [5, 6, 6], ratings=[1, 3, 5]))[0].tolist()
    [1.0, 0.375]
    """

    def _of(self, pairs: _Pairs) -> Floats:
        values = pairs.sums.data.rating_levels
        values = pairs.sums.data.weights.values if values is None else values
        span = np.ptp(values) if len(values) else 0
        differences = pairs.common(2, 0) + pairs.common(0, 2) - 2 * pairs.common(1, 1)
        mean = ratio(differences, pairs.common(0, 0) * span**2).clip(0, 1)
        return np.asarray(pairs.jaccard(0) * (1 - mean))


@saveable
@dataclass(frozen=True)
class ContentCosine(DenseSimilarity):
    """The cosine of the sums of two users' item vectors, which are "binary" or "tfidf".

    Examples
    --------
    >>> genres = ItemFeatures([5, 6], ["Drama", "Drama"])
    >>> ContentCosine(genres).matrix(Interactions([1, 2], [5, 6]))[0].tolist()
    [1.0, 1.0]
    """

    features: ItemFeatures
    weighting: str = "binary"

    def __post_init__(self) -> None:
        if not isinstance(self.features, ItemFeatures):
            raise TypeError(f"features must be ItemFeatures, not {type(self.features).__name__}")
        one_of("weighting", self.weighting, ["binary", "tfidf"])

    def item_vectors(self, data: Interactions, training: Interactions) -> Any:
        """The items of `data` by features, with document frequencies from the training items."""
        width = len(self.features.feature_index)
        known = self.features.rows_for(training.item_index)
        vectors = self.features.rows_for(data.item_index, allow_none=True).to_scipy(width)
        if self.weighting == "tfidf":
            holders = np.bincount(known.packed()[1], minlength=width)
            vectors.data *= np.log(len(training.item_index) / holders.clip(1))[vectors.indices]
        return vectors

    def comparer(self, data: Interactions) -> Callable[[Interactions], Floats]:
        own = self.item_vectors(data, data)

        def profiles(histories: Interactions) -> Any:
            is_known = histories.item_index is data.item_index
            return powered(histories.to_scipy(), 0) @ (
                own if is_known else self.item_vectors(histories, data)
            )

        columns = profiles(data).T.tocsr()
        return lambda histories: cosines(profiles(histories), columns)
