"""The best columns of each row, from dense scores or from weighted sums of sparse rows."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lcsrec._checks import zeros_that_fit
from lcsrec._kernels import simd
from lcsrec._types import Array, Check, Codes, Floats
from lcsrec.data.rows import Rows


class Lists(NamedTuple):
    """By row and cut: padded lists, their sizes, and how many entries precede the filled ones."""

    columns: Codes
    scores: Floats
    sizes: Codes
    scored: Codes

    def put(self, first: int, parts: "Lists") -> None:
        rows = slice(first, first + len(parts.sizes))
        self.columns[rows], self.scores[rows], self.sizes[rows], self.scored[rows] = parts

    def rows(self, cut: int = 0) -> Rows:
        return Rows.from_padded(self.columns[:, cut], self.scores[:, cut], self.sizes[:, cut])


@dataclass(frozen=True)
class Selection:
    """Lists of up to n of `width` columns: positive scores first, then `fillers` in order."""

    width: int
    n: int
    allowed: Array | None = None
    fillers: Codes = field(default_factory=lambda: np.empty(0, np.int32))

    def allocate(self, rows: int, cuts: int = 1) -> Lists:
        shape = rows, cuts, max(1, min(self.n, self.width))
        scores = zeros_that_fit(shape, np.float64, "ask for shorter lists")
        sizes = np.zeros((2, rows, cuts), np.int32)
        return Lists(np.zeros(shape, np.int32), scores, sizes[0], sizes[1])

    def from_scores(self, scores: Array, excluded: Rows) -> Lists:
        lists = self.allocate(len(scores))
        if self.n and self.width:
            self._scorer(excluded, lists, None).rank_rows(np.ascontiguousarray(scores, np.float64))
        return lists

    def from_sums(
        self, weights: Rows, rows: Rows, excluded: Rows, cuts: tuple[int, ...], check: Check = None
    ) -> Lists:
        """Score by the weighted sum of the rows that the leading weights name, for each cut."""
        lists = self.allocate(len(weights.starts), len(cuts))
        if self.n and self.width:
            self._scorer(excluded, lists, check).rank_sums(weights, rows, np.array(cuts, np.int64))
        return lists

    def _scorer(self, excluded: Rows, lists: Lists, check: Check) -> "simd.ItemScorer":
        allowed = None if self.allowed is None else self.allowed.view(np.uint8)
        return simd.ItemScorer(self.width, excluded[:3], allowed, self.fillers, lists, check)


def top_of_rows(scores: Array, own: Codes | None, k: int) -> Rows:
    """The k highest positive scores of each row, leaving out the row's own column."""
    offsets = np.arange(len(scores) + 1) * (own is not None)
    excluded = Rows.from_offsets(
        offsets, np.empty(0, np.int32) if own is None else own, np.empty(0)
    )
    return Selection(scores.shape[1], k).from_scores(scores, excluded).rows()
