"""Several similarities mixed into one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lcsrec._core.checks import finite_number, positive_number
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._core.settings import Unsaved
from lcsrec._types import Codes, Floats
from lcsrec.data.interactions import Interactions
from lcsrec.similarity.base import Comparer, RowByRow, Search, Similarity, require

Part = tuple[Similarity, float, float]  # with its weight and its power


@dataclass(frozen=True)
class Blend(Similarity):
    """A weighted sum of powers of similarities.

    Parameters
    ----------
    parts : list of (similarity, weight, power)

    Examples
    --------
    >>> from lcsrec import LCSSimilarity
    >>> data = Interactions([1, 1, 2, 2], [5, 6, 6, 7], ratings=[4, 4, 1, 1])
    >>> Blend([(LCSSimilarity(), 1, 0.5), (LCSSimilarity(delta=1), 2, 1)]).matrix(data).tolist()
    [[3.0, 0.5], [0.5, 3.0]]
    """

    parts: Sequence[Part]

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", tuple(map(_checked, self.parts)))
        if not self.parts:
            raise InputError("a Blend needs at least one part")

    @property
    def is_bounded(self) -> bool:
        weights = (abs(weight) for _, weight, _ in self.parts)
        return sum(weights) <= 1 and all(self._each("is_bounded"))

    @property
    def uses_item_features(self) -> bool:
        return any(self._each("uses_item_features"))

    def comparer(self, data: Interactions) -> Comparer:
        return partial(self._search(data).matrix, n_jobs=1)

    def _search(self, data: Interactions) -> Search:
        return _BlendSearch(self, data)

    def _each(self, fact: str) -> list[bool | None]:
        return [getattr(similarity, fact, None) for similarity, _, _ in self.parts]


class _BlendSearch(RowByRow):
    """Asks each part for the same rows, so that it treats known users as it does on its own."""

    similarity: Blend

    def __init__(self, blend: Blend, data: Interactions) -> None:
        super().__init__(blend, data)
        # A similarity that is in several parts is computed once.
        similarities = [similarity for similarity, _, _ in blend.parts]
        self._firsts = [similarities.index(similarity) for similarity in similarities]
        self._searches = {
            first: require(similarities[first], "comparer", "Blend").search(data)
            for first in set(self._firsts)
        }

    def _rows(self, asking: Interactions | Codes) -> Floats:
        rows = {first: part._matrix(asking, 1, False) for first, part in self._searches.items()}
        return combine(self.similarity, map(rows.__getitem__, self._firsts))


def combine(blend: Blend, matrices: Iterable[Floats]) -> Floats:
    """The blend of its parts' matrices. A negative similarity keeps its sign."""
    terms = (
        weight * (matrix if power == 1 else np.copysign(np.abs(matrix) ** power, matrix))
        for matrix, (_, weight, power) in zip(matrices, blend.parts, strict=True)
    )
    return sum(terms, next(terms))


def _checked(part: Part) -> Part:
    if not isinstance(part, tuple | list) or len(part) != 3:
        raise InputTypeError(f"a part must be (similarity, weight, power), not {part!r}")
    similarity, weight, power = part
    if not isinstance(similarity, Unsaved):
        require(similarity, "comparer", "Blend")
    return similarity, finite_number("a weight", weight), positive_number("a power", power)
