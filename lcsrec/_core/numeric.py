"""Small pieces of arithmetic that several layers need."""

import numpy as np

from lcsrec._core.progress import counted
from lcsrec._types import Array, Floats, Integers, Sparse

PANEL = 512  # rows of a matrix that are inverted at a time


def ordered_bits(values: Array) -> Integers:
    """Integers that order as these floats do. Applied to their own float view, it undoes itself."""
    bits = np.ascontiguousarray(values, np.float64).view(np.int64)
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max)


def sort_keys(column: Array) -> Integers:
    """Integers that order as a column of numbers or times does."""
    if column.dtype.kind == "f":
        return ordered_bits(column + 0.0)  # adding 0 turns -0.0 into 0.0
    if column.dtype == np.uint64:
        return (column ^ np.uint64(2**63)).view(np.int64)
    if column.dtype.kind in "Mm":
        return column.view(np.int64)
    return column.astype(np.int64, copy=False)


def ratio(top: Array, bottom: Array, fallback: float = 0) -> Floats:
    """top / bottom, and `fallback` where the bottom is 0."""
    result = np.full(np.broadcast(top, bottom).shape, fallback, np.float64)
    return np.divide(top, bottom, out=result, where=bottom != 0)


def power(matrix: Sparse, exponent: int) -> Sparse:
    """Each stored entry to a power: 0 marks them with ones."""
    return type(matrix)((matrix.data**exponent, matrix.indices, matrix.indptr), matrix.shape)


def invert(matrix: Floats, progress: bool = False) -> Floats:
    """In place. A symmetric matrix goes by panels: one LAPACK call would be deaf to Ctrl-C."""
    panels = [slice(first, first + PANEL) for first in range(0, len(matrix), PANEL)]
    below = [(rows, columns) for i, rows in enumerate(panels) for columns in panels[: i + 1]]
    if not all(np.array_equal(matrix[a, b], matrix[b, a].T) for a, b in below):
        from scipy.linalg import inv

        return inv(matrix.T, overwrite_a=True).T
    for panel in counted(panels, "solving", progress):
        _sweep(matrix, panel, panels)
    for rows, columns in below:
        matrix[rows, columns] *= -1
        matrix[columns, rows] = matrix[rows, columns].T
    return matrix


def _sweep(matrix: Floats, panel: slice, panels: list[slice]) -> None:
    """Gauss-Jordan on the lower triangle of blocks. All panels leave minus the inverse."""
    before, after = slice(panel.start), slice(panel.stop, None)
    pivot = np.linalg.inv(matrix[panel, panel])
    column = np.concatenate([matrix[panel, before].T, matrix[panel.start :, panel]])
    factors = column @ pivot
    room = np.empty(min(PANEL, len(matrix)) * len(matrix))
    for rows in panels:
        if rows != panel:
            part = matrix[rows, : rows.stop]
            product = room[: part.size].reshape(part.shape)
            part -= np.matmul(factors[rows], column[: rows.stop].T, out=product)
    matrix[panel, before], matrix[after, panel] = factors[before].T, factors[after]
    matrix[panel, panel] = -pivot
