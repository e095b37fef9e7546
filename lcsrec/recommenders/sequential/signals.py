"""Candidates for the next item, and the signals by which the ranker tells them apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from lcsrec._core.rows import SparseRows
from lcsrec._kernels import _fading
from lcsrec._types import Array, Codes, Floats, Integers
from lcsrec.recommenders.sequential.design import Design
from lcsrec.recommenders.sequential.histories import Histories, Traits
from lcsrec.recommenders.sequential.history_index import STATISTICS, HistoryIndex, era_of

Signal = tuple[str, str]  # its group and its name

_VIEWS, _TALLIES = _fading.N_VIEWS, _fading.N_TALLIES
_HOP = 2 * _VIEWS
# The kernel's `Counts`: the signal that each gives, and what is added before the logarithm.
_COUNTS: dict[Signal, float] = {
    **{("alignments", f"what followed, view {v + 1}"): 2e-4 for v in range(_VIEWS)},
    **{("alignments", f"what came before, view {v + 1}"): 2e-4 for v in range(_VIEWS)},
    ("second hop", "votes from the best items"): 2e-4,
    ("features", "proposed by the latest items"): 2e-4,
    ("shared items", "votes by overlap"): 2e-4,
    ("shared items", "votes by overlap, from about the same time"): 2e-4,
    ("alignments", "blend of all votes"): 1e-4,
    ("second hop", "blend of its neighbours"): 1e-3,
    ("second hop", "its neighbours' votes in view 1"): 1e-4,
    ("second hop", "its neighbours' second hop"): 1e-4,
    ("similar items", "its neighbours in this history"): 3e-3,
    ("second hop", "affinity of its neighbours to the blend"): 0.02,
    ("second hop", "share of its neighbours that got a vote"): 0.05,
}
_OWN_COUNTS: dict[Signal, float] = {
    **{("own alignments", f"what followed, view {v + 1}"): 0.02 for v in range(_VIEWS)},
    **{("own repeats", name): 0.02 for name in ("just now", "usually", "ever", "lately")},
}
_FLOORS = np.array([*_COUNTS.values(), *_OWN_COUNTS.values()], np.float32)
BLEND = _TALLIES
"""The column of the signal that picks the candidates."""
N_CONTEXT = 21

_BACK = np.arange(20)
_PROFILES = {
    "the last item": _BACK == 0,
    "the item before": _BACK == 1,
    "the latest items": 1 / (_BACK + 1),
    "the last 20 items": np.ones(len(_BACK)),
}
_PROFILE_WEIGHTS = np.stack(list(_PROFILES.values()), axis=1).astype(np.float32)


class Queries(NamedTuple):
    """Query i is the events from starts[i] up to stops[i], so prefixes need no copies."""

    starts: Integers
    stops: Integers
    items: Codes
    steps: Codes
    strengths: Floats
    skip_starts: Integers  # where the index holds this user's own history, which may not vote
    skip_stops: Integers
    eras: Floats
    timing: Floats  # the age of the last event, the pause before it, and `is_for_now`


class Shortlists(NamedTuple):
    """Row i has sizes[i] candidates, then padding. Its `context` holds for all of them."""

    candidates: Codes
    sizes: Codes
    signals: Floats
    context: Floats


class Shortlister:
    """Finds and describes the candidates. Several threads may use it at once."""

    def __init__(self, index: HistoryIndex, traits: Traits, design: Design) -> None:
        self.index, self.traits, self.design = index, traits, design
        self._has_features = len(index.features.columns) > 0
        self._idle: list[_fading.Voter] = []
        self._n_counts = len(_COUNTS) + traits.repeats * len(_OWN_COUNTS)
        likenesses = [("similar items", "factors"), ("similar items", "walks")]
        if self._has_features:
            likenesses += [("features", "cosine"), ("features", "rare features")]
        self.names: list[Signal] = [
            *[*_COUNTS, *_OWN_COUNTS][: self._n_counts],
            *STATISTICS[: index.statistics.shape[1]],
            *((group, f"{kind}, to {name}") for group, kind in likenesses for name in _PROFILES),
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return Shortlister, (self.index, self.traits, self.design)

    @contextmanager
    def voter(self) -> Iterator[_fading.Voter]:
        """A kernel for this thread alone. They are kept, as making one follows the catalogue."""
        try:
            voter = self._idle.pop()
        except IndexError:
            voter = _fading.Voter(self.index, self.design, self.traits.repeats)
        yield voter
        self._idle.append(voter)

    def queries(
        self,
        histories: Histories,
        starts: Integers,
        stops: Integers,
        users: Array | None,
        is_for_now: bool = True,
    ) -> Queries:
        """`users` are positions in the index; None stands for new histories.

        A list is for the moment at which the index ends. Only training also asks what a user took
        next long before that, and the ranker is told so, or it would learn to ignore trends.
        """
        index = self.index
        if users is None:
            # A new history may continue a known one, which must not vote as a stranger's would.
            users = _fading.continued_users(
                starts, stops, histories.items, index.digests, index.digest_users
            )
        skipped = index.starts[users], np.where(users >= 0, index.stops[users], 0)
        eras, timing = np.zeros(len(starts), np.float32), np.zeros((len(starts), 3))
        if self.traits.has_clock:
            first, end, lengths = index.moments[0], index.moments[-1], stops - starts
            span = end - first or 1
            now, pauses = np.full(len(starts), end), np.full(len(starts), index.usual_gap)
            if histories.times is not None:
                now = np.where(lengths > 0, histories.times[stops - 1], end)
                pauses = now - histories.times[np.maximum(stops - 2, 0)]
            eras[:] = era_of(now, index.moments)
            timing[:, 0] = np.log(np.maximum(end - now, 0) / span + 1e-3)
            timing[:, 1] = np.log(np.where(lengths > 1, pauses / span, 1) + 1e-7)
            timing[:, 2] = is_for_now
        _, items, steps, strengths, _ = histories
        return Queries(starts, stops, items, steps, strengths, *skipped, eras, timing)

    def shortlists(
        self,
        queries: Queries,
        room: int,
        lists_own: bool,
        allowed: Array | None = None,
        excluded: SparseRows | None = None,
    ) -> Shortlists:
        """Up to `room` candidates for each query. Their signals are those in `names`."""
        index, lengths = self.index, queries.stops - queries.starts
        allowed = None if allowed is None else allowed.view(np.uint8)
        excluded = SparseRows.empty(len(lengths)) if excluded is None else excluded
        with self.voter() as voter:
            candidates, sizes, counts, totals, distinct = voter.shortlist(
                queries, room, lists_own, allowed, excluded
            )
        last = queries.stops - 1
        recent = queries.items[np.maximum(last[:, None] - _BACK, 0)]
        weights = _PROFILE_WEIGHTS * (lengths[:, None] > _BACK)[..., None]
        weights /= weights.sum(axis=1, keepdims=True) + np.float32(1e-6)
        by_profile = weights.transpose(0, 2, 1)

        tastes = by_profile @ index.vectors.take(recent, axis=1)
        columns = tastes.transpose(0, 1, 3, 2)
        signals = [
            self._logarithms(counts, totals),
            index.statistics.take(candidates, axis=0),
            *(index.vectors.take(candidates, axis=1) @ columns),
        ]
        if self._has_features:
            cosines, rare = (
                _fading.feature_overlaps(rows, index.holders.height, recent, weights, candidates)
                for rows in (index.features, index.rare_features)
            )
            signals += [cosines, np.log(rare + np.float32(1e-3))]

        agreements = tastes @ columns
        steps = np.where(lengths > 0, queries.steps[last] - queries.steps[queries.starts] + 1, 0)
        context = [
            np.log(totals[:, [0, 3, 4, 5, _VIEWS]] + np.float32(0.01)),
            (by_profile @ index.statistics.take(recent, axis=0)[..., :2])[:, 0::3].reshape(-1, 4),
            agreements[..., 0, 1].T,  # did the last item change the subject?
            agreements[..., 2, 2].T,  # do the latest items have one subject?
            queries.timing,
            np.array(
                [
                    np.log1p(lengths),
                    np.log1p(steps),
                    1 / (1 + lengths),
                    (distinct + 0.5) / (lengths + 0.5),
                    np.where(lengths > 0, queries.strengths[last], 1),
                ]
            ).T,
        ]
        return Shortlists(
            candidates,
            sizes,
            np.concatenate(signals, axis=2),
            np.concatenate(context, axis=1, dtype=np.float32),
        )

    def _logarithms(self, counts: Floats, totals: Floats) -> Floats:
        """Votes become shares of their total, which mean the same for any history."""
        divisors = np.ones((len(totals), self._n_counts), np.float32)
        divisors[:, :_TALLIES] = totals
        divisors[:, BLEND + 2] = totals[:, 0] + totals[:, _VIEWS]
        divisors[:, BLEND + 3] = totals[:, _HOP]
        shares = counts[..., : self._n_counts] / (divisors[:, None] + np.float32(1e-12))
        shares += _FLOORS[: self._n_counts]
        return np.log(shares, out=shares)
