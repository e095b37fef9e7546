"""Similarities that give whole rows of a matrix, and the neighbours that follow from them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lcsrec._checks import finite_number, whole_number, zeros_that_fit
from lcsrec._types import Array, Check, Codes, Floats, Id
from lcsrec._workers import Block, Workers
from lcsrec.data.interactions import Interactions, check_interactions
from lcsrec.data.rows import Rows, stacked
from lcsrec.data.settings import Unsaved, saveable
from lcsrec.similarity.neighbors import Neighbors
from lcsrec.similarity.origin import Origin
from lcsrec.similarity.protocol import Searchable
from lcsrec.similarity.selection import top_of_rows

_BLOCK_CELLS = 1 << 21


def by_blocks(
    task: Callable[[slice], Any], shape: tuple[int, int], n_jobs: int | None, progress: bool = False
) -> list[Any]:
    """The results of a task on each few rows of a dense matrix, in order."""

    def run(job: None, block: Block, check: Check) -> Any:
        return task(slice(block.first, block.stop))

    height, width = shape
    step = max(1, min(_BLOCK_CELLS // max(1, width), -(-height // 8)))
    blocks = [Block(first, min(first + step, height), 1) for first in range(0, height, step)]
    workers = Workers(n_jobs, 10.0 * height * width, progress, local=True)
    return [result for _, result in workers.run(run, None, blocks, in_order=True)]


def matrix_by_blocks(
    scores_of: Callable[[slice], Array], shape: tuple[int, int], n_jobs: int | None
) -> Floats:
    matrix = zeros_that_fit(shape, np.float64, "ask for the top k or for fewer rows")

    def fill(rows: slice) -> None:
        matrix[rows] = scores_of(rows)

    by_blocks(fill, shape, n_jobs)
    return matrix


def top_by_blocks(
    scores_of: Callable[[slice], Array],
    own: Codes | None,
    shape: tuple[int, int],
    k: int,
    n_jobs: int | None,
    progress: bool = False,
) -> Rows:
    def top(rows: slice) -> Rows:
        return top_of_rows(scores_of(rows), None if own is None else own[rows], k)

    return stacked(by_blocks(top, shape, n_jobs, progress))


@dataclass(frozen=True)
class DenseSearch:
    similarity: "DenseSimilarity"
    data: Interactions
    compare: Callable[[Interactions], Floats]

    def matrix(self, histories: Interactions, n_jobs: int | None = -1) -> Floats:
        shape = len(histories.user_index), len(self.data.user_index)
        return matrix_by_blocks(lambda rows: self._rows(histories, rows), shape, n_jobs)

    def nearest(
        self,
        histories: Interactions,
        k: int = 100,
        n_jobs: int | None = -1,
        *,
        own: Codes | None = None,
        progress: bool = False,
    ) -> Neighbors:
        """`own` has the positions of histories that come from the data itself."""
        shape, k = (len(histories.user_index), len(self.data.user_index)), whole_number("k", k)
        found = top_by_blocks(
            lambda rows: self._rows(histories, rows), own, shape, k, n_jobs, progress
        )
        origin = Origin(self.similarity, self.data, k)
        return Neighbors(histories.user_index, self.data.user_index, found, origin)

    def _rows(self, histories: Interactions, rows: slice) -> Floats:
        return self.compare(histories.of_users(np.arange(rows.start, rows.stop)))


class DenseSimilarity(ABC):
    """Gives a similarity the methods of `LCSSimilarity`, from one function for rows."""

    @abstractmethod
    def comparer(self, data: Interactions) -> Callable[[Interactions], Floats]:
        """A function from some histories to their similarities with each user of `data`."""

    def search(self, data: Interactions) -> DenseSearch:
        return DenseSearch(self, data, self.comparer(check_interactions(data)))

    def matrix(self, data: Interactions, n_jobs: int | None = -1) -> Floats:
        return self.search(data).matrix(data, n_jobs)

    def neighbors(
        self,
        data: Interactions,
        k: int = 100,
        n_jobs: int | None = -1,
        *,
        users: Iterable[Id] | None = None,
        progress: bool = False,
    ) -> Neighbors:
        search = self.search(data)
        positions = data.user_index.subset(users)[1]
        histories = data if users is None else data.of_users(positions)
        return search.nearest(histories, k, n_jobs, own=positions, progress=progress)


@saveable
@dataclass(frozen=True)
class Blend(DenseSimilarity):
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

    parts: Iterable[tuple[Searchable, float, float]]

    def __post_init__(self) -> None:
        parts = []
        for part in self.parts:
            if (
                not isinstance(part, tuple | list)
                or len(part) != 3
                or not isinstance(part[0], Searchable | Unsaved)
            ):
                raise TypeError(f"a part must be (similarity, weight, power), not {part!r}")
            if finite_number("a power", part[2]) <= 0:
                raise ValueError(f"a power must be above 0, not {part[2]}")
            parts.append((part[0], finite_number("a weight", part[1]), float(part[2])))
        if not parts:
            raise ValueError("a Blend needs at least one part")
        object.__setattr__(self, "parts", tuple(parts))

    def comparer(self, data: Interactions) -> Callable[[Interactions], Floats]:
        similarities = [part[0] for part in self.parts]
        firsts = [similarities.index(similarity) for similarity in similarities]
        searches = {first: similarities[first].search(data) for first in set(firsts)}

        def compare(histories: Interactions) -> Floats:
            matrices = {first: search.matrix(histories, 1) for first, search in searches.items()}
            return self.combine(map(matrices.__getitem__, firsts))

        return compare

    def combine(self, matrices: Iterable[Floats]) -> Floats:
        """The blend of its parts' matrices. A negative similarity keeps its sign."""
        terms = (
            weight * (matrix if power == 1 else np.copysign(np.abs(matrix) ** power, matrix))
            for matrix, (_, weight, power) in zip(matrices, self.parts, strict=True)
        )
        return sum(terms, next(terms))
