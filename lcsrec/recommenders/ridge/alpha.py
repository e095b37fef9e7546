"""Choosing α: candidates are scored on held-out pairs, until neither neighbour is better."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from lcsrec._core import memory
from lcsrec._core.rows import padded
from lcsrec._core.topk import TopN
from lcsrec._types import Array, Floats, Sparse
from lcsrec.data.interactions import Interactions
from lcsrec.metrics.accuracy import ndcg
from lcsrec.metrics.hits import TestSet

SAMPLE_USERS = 3000  # α is chosen on this many at most
_SAMPLE_ITEMS = 1000  # the most popular, which hold nearly all hits
# A candidate's *place* p stands for 2 ** (p / 2) times the mean self-similarity.
_LOWEST_PLACE, _FIRST_PLACE, _HIGHEST_PLACE = -8, 2, 14
_CUTOFF = 10


class System(Protocol):
    """The scores of some users for some items, at any α."""

    @property
    def scale(self) -> float:
        """The mean self-similarity."""

    def is_stable(self, alpha: float) -> bool:
        """Near a negative eigenvalue's magnitude the weights blow up, so α must be twice that."""

    def scores(self, alpha: float) -> Array: ...


class ExactSystem:
    """Single precision is enough to compare settings, and twice as fast."""

    def __init__(self, matrix: Floats, users: Array, ratings: Sparse) -> None:
        size = len(matrix) * (12 * len(matrix) + 20 * ratings.shape[1])
        memory.require(size, "choosing alpha", "give alpha")
        self.scale, self._users = mean_diagonal(matrix), users
        self._matrix = matrix.astype(np.float32)
        self._matrix = (self._matrix + self._matrix.T) / 2
        self._ratings = ratings.astype(np.float32).toarray("F")
        self._stable_from = np.inf

    def is_stable(self, alpha: float) -> bool:
        if alpha < self._stable_from:
            with suppress(np.linalg.LinAlgError):
                self._factored(alpha / 2)
                self._stable_from = alpha
        return alpha >= self._stable_from

    def scores(self, alpha: float) -> Array:
        """K (K + αI)⁻¹ R is R − α (K + αI)⁻¹ R."""
        from scipy.linalg import cho_solve

        solved = cho_solve(self._factored(alpha), self._ratings, check_finite=False)
        return np.asarray(self._ratings - np.float32(alpha) * solved)[self._users]

    def _factored(self, alpha: float) -> tuple[Array, bool]:
        from scipy.linalg import cho_factor

        shifted = self._matrix.copy()
        shifted[np.diag_indices(len(shifted))] += alpha
        factor, _ = cho_factor(shifted.T, lower=True, overwrite_a=True, check_finite=False)
        return factor, True


class Validation:
    """Held-out pairs, on which some of their users are scored over some popular items."""

    def __init__(self, test_set: TestSet, seed: int, items: int = _SAMPLE_ITEMS) -> None:
        self.test_set, self.train = test_set, test_set.train
        tested = np.flatnonzero((test_set.in_training >= 0) & (test_set.counts > 0))
        self._tested = np.sort(np.random.default_rng(seed).permutation(tested)[:SAMPLE_USERS])
        self.users = test_set.in_training[self._tested]
        self.items = np.sort(self.train.by_popularity[:items])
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
    place: int


def best_alpha(
    validations: Sequence[Validation],
    systems: Sequence[System],
    cutoff: int = _CUTOFF,
    near: int | None = None,
) -> BestAlpha:
    """Climbs by doubling or halving α, then tries the places on each side; or just those `near`."""

    def alpha_at(place: int) -> float:
        return float(systems[0].scale * 2 ** (place / 2))

    @cache
    def ndcg_at(place: int) -> float:
        alpha = alpha_at(place)
        if place < _LOWEST_PLACE or not all(system.is_stable(alpha) for system in systems):
            return -1
        pairs = zip(validations, systems, strict=True)
        return float(np.mean([one.ndcg(system.scores(alpha), cutoff) for one, system in pairs]))

    place = _FIRST_PLACE if near is None else near
    while ndcg_at(place) < 0:
        place += 2
    if near is None:
        step = 2 if ndcg_at(place + 2) > ndcg_at(place) else -2
        while place + step <= _HIGHEST_PLACE and ndcg_at(place + step) > ndcg_at(place):
            place += step
    best = max((place, place + 1, place - 1), key=ndcg_at)
    return BestAlpha(alpha_at(best), ndcg_at(best), best)


def mean_diagonal(matrix: Floats) -> float:
    return float(np.abs(matrix.diagonal()).sum() / max(1, len(matrix))) or 1.0


def sample_of(data: Interactions, seed: int) -> Interactions:
    """Few enough users to try many settings on."""
    users = len(data.user_vocabulary)
    if users <= SAMPLE_USERS:
        return data
    chosen = np.random.default_rng(seed).choice(users, SAMPLE_USERS, replace=False)
    return data.of_users(np.sort(chosen))
