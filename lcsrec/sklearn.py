"""LCS distances for scikit-learn's estimators that take ``metric="precomputed"``."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from lcsrec._core.checks import finite_number, one_of, whole_number
from lcsrec._core.errors import InputError
from lcsrec._core.extras import needing_extra
from lcsrec.lcs.all_pairs import lcs_matrix
from lcsrec.lcs.scoring import NORMALIZATIONS
from lcsrec.lcs.search import SequenceIndex
from lcsrec.ranking.graph import as_distances

with needing_extra("baselines", "lcsrec.sklearn"):
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_is_fitted, validate_data

_ROUNDING = 1e-12  # by which 1 − radius may exceed a similarity whose distance is the radius


class LCSTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns sequences into their distances, 1 − similarity, from those that it was fitted on.

    The result is a dense matrix, or a sparse graph if `n_neighbors` or `radius` is given.

    Parameters
    ----------
    n_neighbors : int, optional
        Keep this many of the nearest, and one more, since a fitted sequence finds itself.
    radius : float, optional
        Keep all distances of at most this, which must be below 1.
    normalization : {"sim2", "sim3", "sim4", "sim5"}
    delta, n_jobs
        As in `lcs_matrix`.

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> graph = LCSTransformer(radius=0.2).fit_transform(["colour", "color", "flavour", "flavor"])
    >>> DBSCAN(0.2, min_samples=2, metric="precomputed").fit_predict(graph).tolist()
    [0, 0, 1, 1]
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        radius: float | None = None,
        *,
        normalization: str = "sim3",
        delta: float = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_neighbors, self.radius = n_neighbors, radius
        self.normalization, self.delta, self.n_jobs = normalization, delta, n_jobs

    def fit(self, X: Any, y: object = None) -> Self:
        one_of("normalization", self.normalization, NORMALIZATIONS[1:])
        if self.n_neighbors is not None:
            whole_number("n_neighbors", self.n_neighbors, 1)
        if self.radius is not None and finite_number("radius", self.radius, 0) >= 1:
            raise InputError("a radius of 1 keeps every pair; leave it out for a dense matrix")
        self.sequences_ = self._sequences(X, reset=True)
        self.index_ = SequenceIndex(self.sequences_, self.delta)
        self.n_samples_fit_ = self._n_features_out = len(self.index_)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        queries, form = self._sequences(X, reset=False), self.normalization
        if self.n_neighbors is None and self.radius is None:
            scores = lcs_matrix(
                queries, self.sequences_, self.delta, self.n_jobs, normalization=form
            )
            return as_distances(scores, bounded=True)
        k = None if self.n_neighbors is None else self.n_neighbors + 1
        least = None if self.radius is None else max(0, 1 - self.radius - _ROUNDING)
        return self.index_.search(queries, k, least, form, self.n_jobs).to_sklearn()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _sequences(self, X: Any, reset: bool) -> Any:
        """A matrix is checked as scikit-learn does. Labels go, since rows count by position."""
        if not issparse(X):
            if isinstance(X, list | tuple | Mapping):
                return list(X.values() if isinstance(X, Mapping) else X)
            cells = np.asarray(X)
            if cells.ndim == 1 and cells.dtype.kind in "OSTU":
                return cells
        return validate_data(self, X, reset=reset, dtype=None)
