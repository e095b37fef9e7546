"""A greedy search of blends and rating transforms, with each similarity computed once."""

from dataclasses import replace
from typing import Any

import numpy as np

from lcsrec._types import Floats
from lcsrec.data.splits import Split
from lcsrec.recommenders.relevance import Relevance
from lcsrec.recommenders.ridge import SAMPLE_ITEMS, SAMPLE_USERS, UserRidge, sample_of
from lcsrec.recommenders.solvers import Spectrum, Validation, best_alpha
from lcsrec.similarity.dense import Blend

Part = tuple[Any, float, float]

_TRANSFORMS = {"rating_power": (0.5, 1.5, 2.0), "acclaim": (0.2,)}


class RidgeSearch:
    def __init__(
        self, splits: list[Split], cutoff: int, relevant: float | None, n_jobs: int | None
    ) -> None:
        self._is_sampled = len(splits[0].train.user_index) > SAMPLE_USERS
        relevances = (Relevance(sample_of(train, 0), test, relevant) for train, test in splits)
        self._validations = [
            Validation.of(one, SAMPLE_USERS, SAMPLE_ITEMS, 0) for one in relevances
        ]
        # A longer list has more hits, so it tells close settings apart with less noise.
        self._cutoff, self._n_jobs = 2 * cutoff, n_jobs
        self._matrices: dict[Any, list[Floats]] = {}
        self.trials = 0

    def run(self, start: list[Part], additions: list[Part], progress: bool) -> UserRidge:
        from tqdm import tqdm

        changes: list[dict[str, Any]] = []
        if self._validations[0].relevance.train.weights.values.std():
            changes += [{name: value} for name, values in _TRANSFORMS.items() for value in values]
        changes += [{"add": part} for part in additions] + [{"drop": part} for part in start[1:]]
        best, score, place = self._tried(UserRidge(Blend(start)), None)
        for change in tqdm(changes, leave=False, disable=not progress):
            parts = [part for part in best.similarity.parts if part != change.get("drop")]
            parts += [change["add"]] if "add" in change else []
            settings = {name: value for name, value in change.items() if name in _TRANSFORMS}
            trial = self._tried(replace(best, similarity=Blend(parts), **settings), place)
            if trial[1] > score:
                best, score, place = trial
        return replace(best, alpha=None) if self._is_sampled else best

    def _tried(self, model: UserRidge, near: int | None) -> tuple[UserRidge, float, int]:
        self.trials += 1
        blend, validations = model.similarity, self._validations
        by_split = zip(*(self._matrices_of(part[0]) for part in blend.parts), strict=True)
        spectra = [
            Spectrum.of_matrix(
                blend.combine(matrices), one.users, model.targets(one.relevance.train)[:, one.items]
            )
            for one, matrices in zip(validations, by_split, strict=True)
        ]
        alpha, score, place = best_alpha(validations, spectra, self._cutoff, near)
        return replace(model, alpha=float(f"{alpha:.3g}")), score, place

    def _matrices_of(self, similarity: Any) -> list[Floats]:
        if similarity not in self._matrices:
            self._matrices[similarity] = [
                similarity.matrix(one.relevance.train, self._n_jobs).astype(np.float32)
                for one in self._validations
            ]
        return self._matrices[similarity]
