"""Neighbours as the graph of distances that scikit-learn takes."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lcsrec._core.errors import InputError
from lcsrec._core.rows import SparseRows, owners
from lcsrec._types import Floats
from lcsrec.ranking.files import NeighborParts

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


def as_distances(similarities: Floats, bounded: bool) -> Floats:
    return 1 - similarities if bounded else 1 / (1 + similarities)


def distance_graph(
    parts: NeighborParts, distance: Callable[[Floats], Floats] | None
) -> "csr_matrix[np.float64]":
    from scipy.sparse import csr_matrix

    rows, width, provenance = parts.rows.whole(), len(parts.candidates), parts.provenance
    distance = distance or _default_distance(rows.packed().values, provenance.bounded)
    is_square = parts.users is None
    selves = SparseRows.singles(np.arange(width)) if is_square else SparseRows.empty(rows.height)
    if provenance.k is not None and provenance.threshold is None:
        size = min(provenance.k + 1 if is_square else provenance.k, width)
        rows = rows.hstack(_padding_users(selves.hstack(rows), size))
    offsets, columns, values = rows.packed()
    graph = selves.hstack(SparseRows.from_offsets(offsets, columns, distance(values))).packed()
    return csr_matrix((graph.values, graph.columns, graph.offsets), shape=(rows.height, width))


def _default_distance(similarities: Floats, bounded: bool | None) -> Callable[[Floats], Floats]:
    if bounded is None:
        if len(similarities) and (similarities == 1).all():
            raise InputError(
                "every similarity is 1, which could be a perfect match or an LCS of one symbol; "
                "pass distance=, such as lambda s: 1 - s"
            )
        bounded = bool(similarities.max(initial=0) <= 1)
    return partial(as_distances, bounded=bounded)


def _padding_users(listed: SparseRows, size: int) -> SparseRows:
    """The lowest columns that bring each row to a size, with similarity 0."""
    short = np.flatnonzero(listed.sizes < size)
    offsets, columns, _ = listed.select(short).packed()
    # The first `size` columns always hold enough. One more takes all the higher ones.
    is_free = np.ones((len(short), size + 1), bool)
    is_free[owners(offsets), columns.clip(max=size)] = False
    missing = size - np.diff(offsets)
    _, added = np.nonzero(is_free & (is_free.cumsum(axis=1, dtype=np.int32) <= missing[:, None]))
    padding = SparseRows.from_offsets(np.append([0], missing.cumsum()), added, np.zeros(len(added)))
    return padding.scatter(short, listed.height)
