"""The linear algebra of learned weights: K (K + αI)⁻¹ R exactly, or through landmark users."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from lcsrec._types import Array, Floats
from lcsrec.data.interactions import Interactions
from lcsrec.data.rows import Rows, padded
from lcsrec.recommenders.relevance import Relevance
from lcsrec.similarity.protocol import Search
from lcsrec.similarity.selection import Selection

_ALPHAS = 2.0 ** np.arange(-4, 7.5, 0.5)  # as multiples of the mean self-similarity
_CUTOFF = 10
_PANEL = 768
_CHUNK_CELLS = 1 << 24
_NEGLIGIBLE = 1e-6  # an eigenvalue, relative to the mean self-similarity


class Spectrum(NamedTuple):
    """Scores for any α, as ``left @ diag(1 / (values + α)) @ right``."""

    left: Array  # by user
    values: Floats
    right: Array  # by item
    scale: float  # the mean self-similarity

    @classmethod
    def of_matrix(cls, matrix: Floats, users: Array, targets: Any) -> "Spectrum":
        from scipy.linalg import eigh

        # Single precision is enough to compare settings, and twice as fast.
        symmetric = ((matrix + matrix.T) / 2).astype(np.float32)
        values, vectors = eigh(symmetric, overwrite_a=True, driver="evd")
        right = vectors.T @ targets.astype(np.float32).toarray()
        return cls(vectors[users] * values, values, right, mean_diagonal(matrix))

    def scores(self, alpha: float) -> Array:
        return np.asarray((self.left / (self.values + alpha)).astype(self.right.dtype) @ self.right)


class Validation(NamedTuple):
    """Held-out pairs, on which some of their users are scored over some popular items."""

    relevance: Relevance
    tested: Array  # places among the test users
    items: Array

    @classmethod
    def of(cls, relevance: Relevance, most_users: int, most_items: int, seed: int) -> "Validation":
        tested = np.flatnonzero((relevance.in_training >= 0) & (relevance.counts > 0))
        tested = np.sort(np.random.default_rng(seed).permutation(tested)[:most_users])
        return cls(relevance, tested, np.sort(relevance.train.by_popularity[:most_items]))

    @property
    def users(self) -> Array:
        return self.relevance.in_training[self.tested]

    def ndcg(self, scores: Array, cutoff: int) -> float:
        relevance, train = self.relevance, self.relevance.train
        places = np.full(len(train.item_index), -1, np.int32)
        places[self.items] = np.arange(len(self.items))
        offsets, columns, values = train.weights.select(self.users).packed()
        seen = Rows.from_offsets(offsets, places[columns], values).where(places[columns] >= 0)
        found = Selection(len(self.items), cutoff).from_scores(scores, seen).rows()
        found = found.placed(self.tested, len(relevance.counts))
        lists = relevance.judge(self.items[padded(found, cutoff)], found.sizes, found.sizes)
        return float(relevance.ndcg(lists, cutoff)[self.tested].mean())


def best_alpha(
    validations: list[Validation],
    spectra: list[Spectrum],
    cutoff: int = _CUTOFF,
    near: int | None = None,
) -> tuple[float, float, int]:
    """The best α, its nDCG and its place: of every other candidate, then of its neighbours."""
    # Near a negative eigenvalue's magnitude, the weights blow up.
    least = -2.0 * min(float(spectrum.values.min(initial=0)) for spectrum in spectra)
    alphas: list[float] = np.maximum(_ALPHAS * spectra[0].scale, least).tolist()

    @cache
    def ndcg(alpha: float) -> float:
        pairs = zip(validations, spectra, strict=True)
        return float(np.mean([one.ndcg(spectrum.scores(alpha), cutoff) for one, spectrum in pairs]))

    def best_of(places: range) -> int:
        return max(places, key=lambda place: (ndcg(alphas[place]), -abs(place - len(alphas) // 2)))

    near = best_of(range(0, len(alphas), 2)) if near is None else near
    best = best_of(range(max(0, near - 1), min(len(alphas), near + 2)))
    return alphas[best], ndcg(alphas[best]), best


def mean_diagonal(matrix: Floats) -> float:
    return float(np.abs(matrix.diagonal()).sum() / max(1, len(matrix))) or 1.0


def invert(matrix: Floats) -> Floats:
    """In place, by block Gauss-Jordan: one LAPACK call would be deaf to Ctrl-C for minutes."""
    panels = [slice(first, first + _PANEL) for first in range(0, len(matrix), _PANEL)]
    for panel in panels:
        pivot = np.linalg.inv(matrix[panel, panel])
        matrix[panel, panel] = np.eye(len(pivot))
        matrix[panel] = pivot @ matrix[panel]
        for rows in panels:
            if rows != panel:
                factors = matrix[rows, panel].copy()
                matrix[rows, panel] = 0
                matrix[rows] -= factors @ matrix[panel]
    return matrix


def exact_weights(matrix: Floats, alpha: float) -> Floats:
    """K (K + αI)⁻¹, which is I − α (K + αI)⁻¹, in the memory of K."""
    diagonal = np.diag_indices(len(matrix))
    matrix[diagonal] += alpha
    try:
        weights = invert(matrix)
    except np.linalg.LinAlgError:
        raise ValueError(f"the similarities are singular at alpha={alpha:g}; raise it") from None
    weights *= -alpha
    weights[diagonal] += 1
    return weights


class Landmarks(NamedTuple):
    """With C the similarities to the landmarks and W those among them, K is about C W⁻¹ Cᵀ.

    Scores are then ``C @ basis @ diag(1 / (values + α)) @ right``.
    """

    basis: Floats
    values: Floats
    right: Array
    scale: float

    @classmethod
    def solve(
        cls, search: Search, among: Floats, data: Interactions, targets: Any, n_jobs: int | None
    ) -> "Landmarks":
        from scipy.linalg import eigh

        count, users = len(among), len(data.user_index)
        gram, by_item = np.zeros((count, count)), np.zeros((targets.shape[1], count))
        for part in np.array_split(np.arange(users), users * count // _CHUNK_CELLS + 1):
            rows = search.matrix(data.of_users(part), n_jobs)
            gram += rows.T @ rows
            by_item += targets[part].T.tocsr() @ rows
        scale = mean_diagonal(among)
        values, vectors = eigh((among + among.T) / 2, driver="evd")
        kept = values > _NEGLIGIBLE * scale
        whitening = vectors[:, kept] / np.sqrt(values[kept])
        values, vectors = np.linalg.eigh(whitening.T @ gram @ whitening)
        basis = whitening @ vectors
        return cls(basis, values.clip(0), (by_item @ basis).T, scale)

    def spectrum(self, rows: Floats) -> Spectrum:
        return Spectrum(rows @ self.basis, self.values, self.right.astype(np.float32), self.scale)

    def coefficients(self, alpha: float) -> Floats:
        """Landmarks by items."""
        return np.asarray(self.basis / (self.values + alpha) @ self.right)
