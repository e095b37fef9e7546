"""Choosing α: one eigendecomposition gives the scores for every candidate."""

from functools import cache
from typing import NamedTuple

import numpy as np

from lcsrec._core import memory
from lcsrec._core.rows import padded
from lcsrec._core.topk import TopN
from lcsrec._types import Array, Floats, Sparse
from lcsrec.data.interactions import Interactions
from lcsrec.metrics.accuracy import ndcg
from lcsrec.metrics.hits import TestSet

SAMPLE_USERS, SAMPLE_ITEMS = 3000, 3000  # α is chosen on this many at most
_ALPHAS = 2.0 ** np.arange(-4, 7.5, 0.5)  # as multiples of the mean self-similarity
_CUTOFF = 10


class Spectrum(NamedTuple):
    """Scores for any α, as ``left @ diag(1 / (values + α)) @ right``."""

    left: Array  # by user
    values: Floats
    right: Array  # by item
    scale: float  # the mean self-similarity

    @classmethod
    def of_matrix(cls, matrix: Floats, users: Array, ratings: Sparse) -> "Spectrum":
        from scipy.linalg import eigh

        size = len(matrix) * (20 * len(matrix) + 20 * ratings.shape[1])
        memory.require(size, "choosing alpha", "give alpha")
        # Single precision is enough to compare settings, and twice as fast.
        symmetric = ((matrix + matrix.T) / 2).astype(np.float32)
        values, vectors = eigh(symmetric, overwrite_a=True, driver="evd")
        right = vectors.T @ ratings.astype(np.float32).toarray()
        return cls(vectors[users] * values, values, right, mean_diagonal(matrix))

    def scores(self, alpha: float) -> Array:
        return np.asarray((self.left / (self.values + alpha)).astype(self.right.dtype) @ self.right)


class Validation:
    """Held-out pairs, on which some of their users are scored over some popular items."""

    def __init__(self, test_set: TestSet, seed: int) -> None:
        self.test_set, self.train = test_set, test_set.train
        tested = np.flatnonzero((test_set.in_training >= 0) & (test_set.counts > 0))
        self._tested = np.sort(np.random.default_rng(seed).permutation(tested)[:SAMPLE_USERS])
        self.users = test_set.in_training[self._tested]
        self.items = np.sort(self.train.by_popularity[:SAMPLE_ITEMS])
        places = np.full(len(self.train.item_vocabulary), -1, np.int32)
        places[self.items] = np.arange(len(self.items))
        self._seen = self.train.weights.select(self.users).renumber(places)

    def ndcg(self, scores: Array, cutoff: int) -> float:
        found = TopN(len(self.items), cutoff).select(scores, self._seen).rows()
        found = found.scatter(self._tested, len(self.test_set.counts))
        hits = self.test_set.mark_hits(self.items[padded(found, cutoff)], found.sizes, found.sizes)
        return float(ndcg(hits)[self._tested].mean())


class BestAlpha(NamedTuple):
    alpha: float
    ndcg: float
    place: int  # among the candidates


def best_alpha(
    validations: list[Validation],
    spectra: list[Spectrum],
    cutoff: int = _CUTOFF,
    near: int | None = None,
) -> BestAlpha:
    """The best of every other candidate, then of its neighbours; or just of those `near` one."""
    # Near a negative eigenvalue's magnitude, the weights blow up.
    least = -2.0 * min(float(spectrum.values.min(initial=0)) for spectrum in spectra)
    alphas: list[float] = np.maximum(_ALPHAS * spectra[0].scale, least).tolist()

    @cache
    def ndcg_at(alpha: float) -> float:
        pairs = zip(validations, spectra, strict=True)
        return float(np.mean([one.ndcg(spectrum.scores(alpha), cutoff) for one, spectrum in pairs]))

    def best_of(places: range) -> int:
        middle = len(alphas) // 2  # wins ties
        return max(places, key=lambda place: (ndcg_at(alphas[place]), -abs(place - middle)))

    near = best_of(range(0, len(alphas), 2)) if near is None else near
    best = best_of(range(max(0, near - 1), min(len(alphas), near + 2)))
    return BestAlpha(alphas[best], ndcg_at(alphas[best]), best)


def mean_diagonal(matrix: Floats) -> float:
    return float(np.abs(matrix.diagonal()).sum() / max(1, len(matrix))) or 1.0


def sample_of(data: Interactions, seed: int) -> Interactions:
    """Few enough users to try many settings on."""
    users = len(data.user_vocabulary)
    if users <= SAMPLE_USERS:
        return data
    chosen = np.random.default_rng(seed).choice(users, SAMPLE_USERS, replace=False)
    return data.of_users(np.sort(chosen))
