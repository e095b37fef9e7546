"""The constants of the next-item model, chosen on validation items for all data alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcsrec._types import Codes, Floats

_FARTHEST = 1024  # steps back, beyond which all events count alike


class View(NamedTuple):
    """One way to align: the k-th latest item gains k^-recency, and a vote is score^power."""

    recency: float
    fade: float  # λ
    power: int  # 1, 2 or 3
    forward_share: float  # of the blend that picks the candidates
    backward_share: float
    summed: bool = False  # adds up the matches in any order, where the others chain them
    timely: bool = False  # favours histories from about the same time
    rated: bool = False  # favours the items that the user rated or played most


@dataclass(frozen=True)
class Design:
    """Not settings: a saved ranker fits only the design that it was trained with."""

    views: tuple[View, ...] = (
        View(4, 0.15, 1, 1, 0.2),
        View(2, 0.5, 2, 1, 0.5),
        View(1, 0.75, 1, 1, 0.7, timely=True),
        View(0.7, 0.87, 2, 1, 0.7),
        View(0.5, 0.7, 3, 0.5, 0.2),
        View(0.3, 0.97, 3, 0.5, 0.5, summed=True),
        View(1, 0.8, 2, 1, 0.5, summed=True, timely=True),
        View(0.3, 0.95, 2, 0.5, 0.5, summed=True, rated=True),
    )
    window: int = 30  # the latest items that are aligned
    postings: int = 600  # the k-th latest item is looked up in 1/k as many places
    reach: int = 15  # steps that a match carries along another history
    own_window: int = 200  # the events of the user's own past that the query is aligned with
    nearness: float = 60  # a timely vote halves at a distance of 1/60 of all events
    hops: int = 40  # the best items so far, whose neighbours get votes
    hop_share: float = 3
    alike_share: float = 3
    own_share: float = 5
    candidates: int = 100
    cases: int = 60_000  # held-out events that train the ranker
    withheld: tuple[str, ...] = ()  # groups of signals that a control keeps from the ranker

    @cached_property
    def limits(self) -> Codes:
        return (self.postings // np.arange(1, self.window + 1)).astype(np.int32)

    @cached_property
    def recency(self) -> Floats:
        """By steps back and view."""
        exponents = np.array([view.recency for view in self.views])
        return np.asarray(np.arange(1.0, self.window + 1)[:, None] ** -exponents, np.float32)

    @cached_property
    def fades(self) -> Floats:
        """By steps along the other history and view."""
        fades = np.array([view.fade for view in self.views])
        return np.asarray(fades ** np.arange(self.reach + 1)[:, None], np.float32)

    @cached_property
    def habits(self) -> Floats:
        """What an event adds to four counts of its item, by steps back."""
        back = np.arange(_FARTHEST)
        weights = (
            (back + 1.0) ** -2,
            (back + 1.0) ** -0.7,
            np.ones(_FARTHEST),
            0.7 ** back.clip(0, 99),
        )
        return np.stack(weights, axis=1).astype(np.float32)

    @cached_property
    def shares(self) -> Floats:
        forward = [view.forward_share for view in self.views]
        backward = [view.backward_share for view in self.views]
        overlaps = 0, 0  # only the ranker sees them
        return np.array([*forward, *backward, self.hop_share, self.alike_share, *overlaps], "f4")
