"""Which items are alike: by their features, and by the company that they keep."""

import numpy as np

from lcsrec._core.numeric import ratio
from lcsrec._core.rows import SparseRows, offsets_of_kept, owners, ranks
from lcsrec._types import Codes, Floats, Integers

_DIMENSIONS = 64
_HOLDERS = 50  # of a feature, that it proposes as candidates
_PASSAGES_AT_ONCE = 1 << 18
_PASSAGE = 10  # events in a row that count as one context


def weigh_features(rows: SparseRows) -> tuple[SparseRows, SparseRows]:
    """Unit TF-IDF vectors, and vectors whose product is large only for a shared rare feature."""
    offsets, features, _ = rows.packed()
    holders = np.bincount(features)[features]
    kept = np.flatnonzero(holders > 1)
    offsets, features, holders = offsets_of_kept(offsets, kept), features[kept], holders[kept]
    idf, items = np.log(rows.height / holders), owners(offsets)
    unit = ratio(idf, np.sqrt(np.bincount(items, idf**2))[items])
    by_idf = SparseRows.from_offsets(offsets, features, unit)
    return by_idf, by_idf._replace(values=(holders + 1.0) ** -0.5)


def popular_holders(features: SparseRows, counts: Integers) -> SparseRows:
    """For each feature, the most popular items that have it."""
    offsets, columns, values = features.packed()
    items = owners(offsets)
    order = np.lexsort((-counts[items], columns))
    offsets = np.concatenate([[0], np.cumsum(np.bincount(columns))])
    weights = values * (counts[items] + 1.0) ** 0.3
    return SparseRows.from_offsets(offsets, items[order], weights[order]).head(_HOLDERS).compact()


def factor_vectors(offsets: Integers, items: Codes, counts: Integers) -> Floats:
    """Roughly the leading singular vectors of passages by items, by subspace iteration."""
    from scipy.sparse import csr_array

    starts = np.append(np.flatnonzero(ranks(offsets) % _PASSAGE == 0), [len(items)])
    sizes = np.diff(starts)
    values = (np.repeat(sizes**-0.5, sizes) * ((counts + 3.0) ** -0.4)[items]).astype(np.float32)
    vectors = _random_vectors(len(counts))
    # In pieces, since a vector for every passage at once would take more memory than all else.
    pieces = []
    for first in range(0, len(sizes), _PASSAGES_AT_ONCE):
        bounds = starts[first : first + _PASSAGES_AT_ONCE + 1]
        rows = slice(bounds[0], bounds[-1])
        parts = values[rows], items[rows], (bounds - bounds[0]).astype(np.int32)
        pieces.append(csr_array(parts, shape=(len(bounds) - 1, len(counts))))
    for iteration in range(4):
        basis = _whitened(vectors) if iteration else vectors
        vectors = np.zeros_like(basis)
        for piece in pieces:
            vectors += np.asarray(piece.T @ (piece @ basis))
    return _unit(vectors)


def walk_vectors(neighbors: SparseRows) -> Floats:
    """Random vectors, averaged over neighbours until items a few hops apart look alike."""
    walk = neighbors.to_scipy(neighbors.height).astype(np.float32)
    vectors = _random_vectors(neighbors.height)
    for _ in range(5):
        vectors = walk @ vectors + np.float32(0.3) * vectors
        vectors -= vectors.mean(axis=0)
    return _unit(vectors)


def _random_vectors(count: int) -> Floats:
    return np.random.default_rng(0).standard_normal((count, _DIMENSIONS), np.float32)


def _whitened(vectors: Floats) -> Floats:
    variances, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    scales = np.sqrt(np.maximum(variances, 1e-6 * variances[-1] + 1e-20))
    return np.asarray(vectors @ (axes / scales).astype(np.float32))


def _unit(vectors: Floats) -> Floats:
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return vectors
