"""The best columns of each row: from dense scores, sparse ones, or weighted sums of rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lcsrec._core import memory
from lcsrec._core.checks import MOST_ENTRIES
from lcsrec._core.errors import InputError
from lcsrec._core.numeric import sort_keys
from lcsrec._core.parallel import check_interrupt, for_rows
from lcsrec._core.rows import SparseRows, owners
from lcsrec._kernels import _arrays, simd
from lcsrec._types import Array, Codes, Floats

DENSE_CELLS = 1 << 20  # scores that a thread holds at a time
_CELL_COST = 10.0  # CPU cycles


class WeightedSum(NamedTuple):
    """Scores as sums of sparse rows: each row of `weights` names some of `rows`.

    Examples
    --------
    >>> follows = SparseRows.from_offsets([0, 1, 2], [1, 0], [3, 5])  # by item
    >>> scores = WeightedSum(SparseRows.singles([1], 0.5), follows)  # one user, half of row 1
    """

    weights: SparseRows
    rows: SparseRows


Scores = Array | SparseRows | WeightedSum


class TopLists(NamedTuple):
    """By row and cut: padded lists, their sizes, and how many entries precede the filled ones."""

    columns: Codes
    scores: Floats
    sizes: Codes
    scored: Codes

    def put(self, rows: slice, parts: TopLists) -> None:
        self.columns[rows], self.scores[rows], self.sizes[rows], self.scored[rows] = parts

    def rows(self, cut: int = 0) -> SparseRows:
        return SparseRows.from_padded(self.columns[:, cut], self.scores[:, cut], self.sizes[:, cut])


class TopN(NamedTuple):
    """Lists of up to n of `width` columns: those that score above `floor`, then `fillers`.

    Ties go by column, and a filler's score is the floor.
    """

    width: int
    n: int
    allowed: Array | None = None
    fillers: Codes = np.empty(0, np.int32)
    floor: float = 0

    def allocate(self, rows: int, cuts: int = 1) -> TopLists:
        shape = rows, cuts, max(1, min(self.n, self.width))
        memory.require(12.0 * rows * cuts * shape[2], "a list for each user", "ask for fewer")
        sizes = np.zeros((2, rows, cuts), np.int32)
        return TopLists(np.zeros(shape, np.int32), np.zeros(shape), sizes[0], sizes[1])

    def select(self, scores: Scores, excluded: SparseRows) -> TopLists:
        # The kernel takes only positive scores, which is all that lcsrec's own models list.
        if self.floor != 0:
            return self._from_candidates(self._candidates(scores, excluded), excluded)
        if isinstance(scores, SparseRows):
            scores = WeightedSum(SparseRows.singles(np.arange(scores.height), 1), scores)
        if isinstance(scores, WeightedSum):
            return self.select_sums(scores, excluded, (MOST_ENTRIES,))
        lists = self.allocate(len(scores))
        if self.n and self.width:
            self._scorer(excluded, lists).rank_rows(np.ascontiguousarray(scores, np.float64))
        return lists

    def select_sums(
        self, sums: WeightedSum, excluded: SparseRows, cuts: tuple[int, ...]
    ) -> TopLists:
        """A list for each ascending cut, from that many leading weights."""
        lists = self.allocate(sums.weights.height, len(cuts))
        if self.n and self.width:
            self._scorer(excluded, lists).rank_sums(*sums, np.array(cuts, np.int64))
        return lists

    def _scorer(self, excluded: SparseRows, lists: TopLists) -> simd.ItemScorer:
        allowed = None if self.allowed is None else self.allowed.view(np.uint8)
        seen = excluded.starts, excluded.stops, excluded.columns
        return simd.ItemScorer(self.width, seen, allowed, self.fillers, lists, check_interrupt)

    def _candidates(self, scores: Scores, excluded: SparseRows) -> SparseRows:
        """Entries that may be listed, in order of column, with the best n among them."""
        if isinstance(scores, WeightedSum):
            weights, rows = scores.weights.to_scipy(scores.rows.height), scores.rows
            product = weights @ rows.to_scipy(self.width)
            scores = SparseRows.from_offsets(product.indptr, product.indices, product.data)
        if isinstance(scores, SparseRows):
            dense = np.full((scores.height, self.width), -np.inf)
            offsets, columns, values = scores.packed()
            dense[owners(offsets), columns] = values
        else:
            dense = np.where(np.isnan(scores), -np.inf, scores)
        offsets, columns, _ = excluded.packed()
        dense[owners(offsets), columns] = -np.inf
        if self.allowed is not None:
            dense[:, ~self.allowed] = -np.inf
        kept = dense > self.floor
        if 0 < self.n < self.width:
            kept &= dense >= np.partition(dense, -self.n, axis=1)[:, [-self.n]]
        offsets = np.concatenate([[0], np.cumsum(kept.sum(axis=1))])
        return SparseRows.from_offsets(offsets, np.nonzero(kept)[1], dense[kept])

    def _from_candidates(self, candidates: SparseRows, excluded: SparseRows) -> TopLists:
        offsets, columns, values = candidates.packed()
        order = _arrays.sort_segments(offsets, sort_keys(-values))
        best = SparseRows.from_offsets(offsets, columns[order], values[order]).head(self.n)
        nothing = SparseRows.empty(best.height)
        lists = self.select_sums(WeightedSum(nothing, nothing), excluded.hstack(best), (0,))
        lists.scores[:] = self.floor
        filled = best.hstack(lists.rows()).head(self.n)
        lists.sizes[:, 0], lists.scored[:, 0] = filled.sizes, best.sizes
        is_listed = np.arange(lists.columns.shape[2]) < lists.sizes[..., None]
        _, lists.columns[is_listed], lists.scores[is_listed] = filled.packed()
        return lists


def checked_scores(scores: Scores, shape: tuple[int, int]) -> Scores:
    """Scores from a user's own code, made safe for a kernel that trusts what it gets."""
    height, width = shape
    if isinstance(scores, WeightedSum):
        weights = _checked_rows(scores.weights, (height, scores.rows.height))
        offsets, named, values = weights.packed()
        rows = _checked_rows(scores.rows.select(named), (len(named), width))
        return WeightedSum(SparseRows.from_offsets(offsets, np.arange(len(named)), values), rows)
    if isinstance(scores, SparseRows):
        return _checked_rows(scores, shape)
    if hasattr(scores, "toarray") or np.shape(scores) != shape:
        raise InputError(f"the scores must be an array of shape {shape}, SparseRows or WeightedSum")
    return np.asarray(scores, np.float64)


def _checked_rows(rows: SparseRows, shape: tuple[int, int]) -> SparseRows:
    starts, stops, columns, values = rows
    fits = (starts >= 0) & (starts <= stops) & (stops <= min(len(columns), len(values)))
    if rows.height == len(stops) == shape[0] and fits.all():
        offsets, places = _arrays.concat_ranges(starts.astype(int), stops.astype(int))
        if ((columns[places] >= 0) & (columns[places] < shape[1])).all():
            return SparseRows.from_offsets(offsets, columns[places], values[places])
    raise InputError(f"the sparse scores must have {shape[0]:,} rows of columns below {shape[1]:,}")


def for_dense_rows(
    task: Callable[[slice], object],
    shape: tuple[int, int],
    n_jobs: int | None,
    progress: bool = False,
) -> None:
    """Run a task on each few rows of a dense matrix."""
    height, width = shape
    costs = np.full(height, _CELL_COST * width)
    for_rows(task, costs, n_jobs, most_rows=DENSE_CELLS / max(1, width), progress=progress)


def dense_matrix(
    scores_of: Callable[[slice], Array],
    shape: tuple[int, int],
    n_jobs: int | None,
    progress: bool = False,
) -> Floats:
    matrix = memory.zeros_that_fit(shape, np.float64, "ask for the top k or for fewer rows")

    def fill(rows: slice) -> None:
        matrix[rows] = scores_of(rows)

    for_dense_rows(fill, shape, n_jobs, progress)
    return matrix


def dense_top(
    scores_of: Callable[[slice], Array],
    own: Codes | None,
    shape: tuple[int, int],
    k: int,
    n_jobs: int | None,
    progress: bool = False,
) -> SparseRows:
    """The k highest positive scores of each row, leaving out the row's `own` column."""
    height, width = shape
    top = TopN(width, k)
    lists = top.allocate(height)
    excluded = SparseRows.empty(height) if own is None else SparseRows.singles(own)

    def fill(rows: slice) -> None:
        lists.put(rows, top.select(scores_of(rows), excluded.select(rows)))

    for_dense_rows(fill, shape, n_jobs, progress)
    return lists.rows()
