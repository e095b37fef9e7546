"""A greedy search of blends and rating transforms, with each similarity computed once."""

from typing import Any, NamedTuple

import numpy as np

from lcsrec._core.blas import blas_threads
from lcsrec._core.progress import counted
from lcsrec._types import Floats
from lcsrec.data.splits import Split
from lcsrec.metrics.hits import TestSet
from lcsrec.recommenders.ridge.alpha import (
    SAMPLE_USERS,
    BestAlpha,
    ExactSystem,
    Validation,
    best_alpha,
    sample_of,
)
from lcsrec.recommenders.ridge.model import UserRidge, transformed_ratings
from lcsrec.similarity.base import Similarity
from lcsrec.similarity.blend import Blend, Part, combine

_ITEMS = 3000  # blends differ more than α does in how they treat rarer items
_TRANSFORMS = {"rating_power": (0.5, 1.5, 2.0), "acclaim": (0.2,)}


class _Trial(NamedTuple):
    parts: list[Part]
    transforms: dict[str, Any]


class RidgeSearch:
    """Tries each change to the best `UserRidge` so far, and keeps it if it helps."""

    def __init__(
        self, splits: list[Split], cutoff: int, relevant: float | None, n_jobs: int | None
    ) -> None:
        self._is_sampled = len(splits[0].train.user_vocabulary) > SAMPLE_USERS
        test_sets = (TestSet(sample_of(train, 0), test, relevant) for train, test in splits)
        self._validations = [Validation(test_set, 0, _ITEMS) for test_set in test_sets]
        # A longer list has more hits, so it tells close settings apart with less noise.
        self._cutoff, self._n_jobs = 2 * cutoff, n_jobs
        self._matrices: dict[Similarity, list[Floats]] = {}
        self.trials = 0

    def run(self, start: list[Part], additions: list[Part], progress: bool) -> UserRidge:
        changes: list[tuple[dict[str, float], list[Part], list[Part]]] = []  # set, add, drop
        if self._validations[0].train.weights.whole().values.std():
            changes += [
                ({name: value}, [], []) for name in _TRANSFORMS for value in _TRANSFORMS[name]
            ]
        changes += [({}, [part], []) for part in additions]
        changes += [({}, [], [part]) for part in start[1:]]
        with blas_threads(self._n_jobs, with_scipy=True):
            best = _Trial(start, {})
            best_result = self._measure(best, None)
            for transform, added, dropped in counted(changes, "blends", progress):
                parts = [part for part in best.parts if part not in dropped] + added
                trial = _Trial(parts, best.transforms | transform)
                result = self._measure(trial, best_result.place)
                if result.ndcg > best_result.ndcg:
                    best, best_result = trial, result
        # The best α for a sample of the users is not that for all of them.
        alpha = None if self._is_sampled else float(f"{best_result.alpha:.3g}")
        return UserRidge(Blend(best.parts), alpha, **best.transforms)

    def _measure(self, trial: _Trial, near: int | None) -> BestAlpha:
        self.trials += 1
        blend = Blend(trial.parts)
        model = UserRidge(blend, **trial.transforms)
        by_split = zip(*(self._matrices_of(part) for part, _, _ in blend.parts), strict=True)
        systems = []
        for held_out, matrices in zip(self._validations, by_split, strict=True):
            ratings = transformed_ratings(model, held_out.train)[:, held_out.items]
            systems.append(ExactSystem(combine(blend, matrices), held_out.users, ratings))
        return best_alpha(self._validations, systems, self._cutoff, near)

    def _matrices_of(self, similarity: Similarity) -> list[Floats]:
        if similarity not in self._matrices:
            self._matrices[similarity] = [
                similarity.matrix(one.train, self._n_jobs).astype(np.float32)
                for one in self._validations
            ]
        return self._matrices[similarity]
