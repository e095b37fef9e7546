"""The classical similarities, over the weights that scoring gives each user-item pair."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from lcsrec._core.checks import one_of
from lcsrec._core.errors import InputTypeError
from lcsrec._core.numeric import power, ratio
from lcsrec._types import Floats, Sparse
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions, weights_over
from lcsrec.similarity.base import Comparer, Similarity

_NOISE = 1e-12  # a variance this small, relative to its terms, is rounding


def cosines(rows: Sparse, columns: Sparse) -> Floats:
    squares = np.outer(power(rows, 2).sum(axis=1), power(columns, 2).sum(axis=0))
    return ratio((rows @ columns).toarray(), np.sqrt(squares))


class _Users:
    """Powers of the weights of the data's users, by item and summed."""

    def __init__(self, data: Interactions) -> None:
        self.data = data
        by_item = data.to_scipy().T.tocsr()
        self.by_item = cache(lambda exponent: power(by_item, exponent))
        self.totals: Callable[[int], Floats] = cache(
            lambda exponent: np.asarray(self.by_item(exponent).sum(axis=0))
        )


@dataclass(frozen=True)
class _Pairs:
    """Sums of powers of the weights x of some histories, and y of the users."""

    users: _Users
    histories: Interactions

    def common(self, x_exponent: int, y_exponent: int) -> Floats:
        """Over the items that both have."""
        items = self.users.data.item_vocabulary
        matrix = power(weights_over(self.histories, items).to_scipy(len(items)), x_exponent)
        return np.asarray((matrix @ self.users.by_item(y_exponent)).toarray())

    def own(self, exponent: int) -> tuple[Floats, Floats]:
        """Over all items of each side, as a column and a row."""
        of_histories: Floats = power(self.histories.to_scipy(), exponent).sum(axis=1)
        return of_histories[:, None], self.users.totals(exponent)

    def jaccard(self, exponent: int) -> Floats:
        common, (first, second) = self.common(exponent, exponent), self.own(2 * exponent)
        return ratio(common, first + second - common)


class _Classical(Similarity):
    is_bounded = True

    @abstractmethod
    def _of(self, pairs: _Pairs) -> Floats: ...

    def comparer(self, data: Interactions) -> Comparer:
        users = _Users(data)
        return lambda histories: self._of(_Pairs(users, histories))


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
        exponent = 0 if self.binary else 1
        first, second = pairs.own(2 * exponent)
        return ratio(pairs.common(exponent, exponent), np.sqrt(first * second))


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


@dataclass(frozen=True)
class JMSD(_Classical):
    """Set Jaccard × (1 − the mean squared difference of co-ratings, on a scale of 0 to 1).

    Examples
    --------
    >>> JMSD().matrix(Interactions([1, 1, 2], [5, 6, 6], ratings=[1, 3, 5]))[0].tolist()
    [1.0, 0.375]
    """

    def _of(self, pairs: _Pairs) -> Floats:
        values = pairs.users.data.columns.get("rating_levels")
        values = pairs.users.data.weights.whole().values if values is None else values
        span = np.ptp(values) if len(values) else 0
        differences = pairs.common(2, 0) + pairs.common(0, 2) - 2 * pairs.common(1, 1)
        mean = ratio(differences, pairs.common(0, 0) * span**2).clip(0, 1)
        return np.asarray(pairs.jaccard(0) * (1 - mean))


@dataclass(frozen=True)
class ContentCosine(Similarity):
    """The cosine of the sums of two users' item vectors, which are "binary" or "tfidf".

    Examples
    --------
    >>> genres = ItemFeatures([5, 6], ["Drama", "Drama"])
    >>> ContentCosine(genres).matrix(Interactions([1, 2], [5, 6]))[0].tolist()
    [1.0, 1.0]
    """

    features: ItemFeatures
    weighting: str = "binary"

    is_bounded = uses_item_features = True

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

    def comparer(self, data: Interactions) -> Comparer:
        own = self.item_vectors(data, data)

        def profiles(histories: Interactions) -> Sparse:
            is_known = histories.item_vocabulary is data.item_vocabulary
            return power(histories.to_scipy(), 0) @ (
                own if is_known else self.item_vectors(histories, data)
            )

        columns = profiles(data).T.tocsr()
        return lambda histories: cosines(profiles(histories), columns)
