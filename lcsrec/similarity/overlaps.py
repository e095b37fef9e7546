"""Users as sparse vectors, compared over the entries that they share."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from lcsrec._core import memory
from lcsrec._core.parallel import check_interrupt, check_n_jobs, for_rows
from lcsrec._core.rows import SparseRows, owners
from lcsrec._kernels import _arrays, simd
from lcsrec._types import Floats
from lcsrec.data.interactions import Interactions
from lcsrec.lcs.scoring import allocate_best
from lcsrec.similarity.base import Asking, Comparer, Search, Similarity

_TERM_COST, _ENTRY_COST = 5.0, 80.0  # CPU cycles


class Vectors(NamedTuple):
    """A row for each user. `norms` are squared, and include the entries that no one can share."""

    rows: SparseRows
    norms: Floats

    @classmethod
    def of(cls, rows: SparseRows) -> Vectors:
        offsets, _, values = rows.packed()
        return cls(rows, np.bincount(owners(offsets), values**2, rows.height).astype(np.float64))


class OverlapSimilarity(Similarity):
    is_bounded = True
    _measure: ClassVar[str]

    @abstractmethod
    def _vectorizer(self, data: Interactions) -> tuple[Callable[[Interactions], Vectors], int]:
        """A function that gives the vectors of any histories, and their number of columns."""

    def _span(self, data: Interactions) -> float:
        """Of the rating scale, where the measure needs it."""
        return 0

    def comparer(self, data: Interactions) -> Comparer:
        return partial(self._search(data).matrix, n_jobs=1)

    def _search(self, data: Interactions) -> Search:
        return _OverlapSearch(self, data)


class _OverlapSearch(Search):
    def __init__(self, similarity: OverlapSimilarity, data: Interactions) -> None:
        super().__init__(similarity, data)
        self._vectors_of, width = similarity._vectorizer(data)
        self._own = self._vectors_of(data)
        by_column = self._own.rows.to_scipy(width).T.tocsr()
        self._by_column = SparseRows.from_offsets(
            by_column.indptr, by_column.indices, by_column.data
        )
        self._holders = self._by_column.sizes.astype(np.float64)
        self._measure, self._span = simd.MEASURES[similarity._measure], similarity._span(data)

    def _matrix(self, asking: Asking, n_jobs: int | None, progress: bool) -> Floats:
        queries, norms = self._queries(asking)
        shape = queries.height, self._own.rows.height
        matrix = memory.zeros_that_fit(shape, np.float64, "ask for the top k or for fewer rows")

        def fill(rows: slice) -> None:
            self._kernel().fill_rows(queries.select(rows), norms[rows], matrix[rows])

        for_rows(fill, self._costs(queries) + shape[1], n_jobs, progress=progress)
        return matrix

    def _top(self, asking: Asking, k: int, n_jobs: int | None, progress: bool) -> SparseRows:
        queries, norms = self._queries(asking)
        selves = np.full(queries.height, -1, np.int32)
        if not isinstance(asking, Interactions):
            selves[:] = np.arange(queries.height) if asking is None else asking
        best = allocate_best((queries.height, self._own.rows.height), k)

        def fill(rows: slice) -> None:
            lists = best.ids[rows], best.scores[rows], best.sizes[rows]
            self._kernel().fill_lists(queries.select(rows), norms[rows], selves[rows], *lists)

        check_n_jobs(n_jobs)
        if k:
            costs = self._costs(queries) + _ENTRY_COST * best.ids.shape[1]
            for_rows(fill, costs, n_jobs, progress=progress)
        return best.rows()

    def _queries(self, asking: Asking) -> Vectors:
        if asking is None:
            return self._own
        if isinstance(asking, Interactions):
            return self._vectors_of(asking)
        return Vectors(self._own.rows.select(asking), self._own.norms[asking])

    def _costs(self, queries: SparseRows) -> Floats:
        starts, stops, columns, _ = queries
        return _TERM_COST * _arrays.segment_sums(starts, stops, columns, self._holders)

    def _kernel(self) -> simd.Overlaps:
        given = self._measure, self._by_column, self._own.norms, self._span
        return simd.Overlaps(*given, check_interrupt)
