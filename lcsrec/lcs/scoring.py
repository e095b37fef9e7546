"""What to make of LCS lengths: the raw matrix, similarities, or each query's best."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lcsrec._core import memory
from lcsrec._core.checks import finite_number, limit, whole_number
from lcsrec._core.rows import SparseRows
from lcsrec._kernels import simd
from lcsrec._types import Array, Codes, Floats

NORMALIZATIONS = tuple(simd.FORMS)


class Best(NamedTuple):
    """Each query's best targets and their scores, in the first `sizes` places of its row."""

    ids: Codes
    scores: Floats
    sizes: Codes

    def rows(self) -> SparseRows:
        return SparseRows.from_padded(*self)


@dataclass(frozen=True)
class Scoring:
    """Without a normalization, lengths stay int32. Without k, the result is a matrix."""

    normalization: str | None = None
    confidence: int = 0
    k: int | None = None
    least: float | Floats = 0.0  # the lowest score to list, for all queries or for each

    def normalize(self, lengths: Array, row_sizes: Array, column_sizes: Array) -> Floats:
        """The similarities of raw lengths, between sequences of these sizes."""
        lengths, m, n = (
            np.ascontiguousarray(array, np.int32) for array in (lengths, row_sizes, column_sizes)
        )
        return simd.normalize(lengths, m, n, *self._formula)

    def allocate(self, shape: tuple[int, int]) -> Array | Best:
        if self.k is not None:
            return allocate_best(shape, self.k)
        dtype = np.int32 if self.normalization is None else np.float64
        hint = "ask for the top k (neighbors, lcs_neighbors) or for fewer rows"
        return memory.zeros_that_fit(shape, dtype, hint)

    def sink(self, result: Array | Best, first: int, stop: int) -> simd.Sink:
        """What puts the rows of the queries from first up to stop into the result."""
        if not isinstance(result, Best):
            return simd.MatrixSink(result, *self._formula)
        least = np.full(stop - first, self.least, np.float64)
        return simd.TopSink(*result, *self._formula, least, first, stop)

    @property
    def _formula(self) -> tuple[int, int]:
        return simd.FORMS[self.normalization or "sim1"], limit("confidence", self.confidence)


def depth_for(k: int | None, threshold: float | None) -> tuple[int | None, float | None]:
    """Both, checked. Without k, a list has 100 entries, or all that reach a threshold."""
    if threshold is None:
        return whole_number("k", 100 if k is None else k), None
    return None if k is None else whole_number("k", k), finite_number("threshold", threshold, 0)


def allocate_best(shape: tuple[int, int], k: int) -> Best:
    height, width = shape[0], max(1, min(k, shape[1]))
    memory.require(12.0 * height * width, f"{height:,} lists of {width:,}", "ask for a smaller k")
    scores = np.zeros((height, width))
    return Best(np.zeros((height, width), np.int32), scores, np.zeros(height, np.int32))
