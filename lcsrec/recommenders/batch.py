"""The users that a model is asked to score items for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._core.checks import as_column
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._core.rows import SparseRows, offsets_of_kept
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._types import Array, Codes, Floats, Integers
from lcsrec.data.interactions import Interactions, assemble, weights_over


class Events(NamedTuple):
    """Histories, oldest first and with their repeats. User i's run from offsets[i] on.

    Examples
    --------
    >>> events = Events.of(Interactions([1, 1, 1], ["a", "b", "a"], times=[30, 20, 10]))
    >>> events.offsets.tolist(), events.items.tolist()
    ([0, 3], [0, 1, 0])
    """

    offsets: Integers
    items: Codes  # positions among the training items
    ratings: Floats | None
    counts: Floats | None
    times: Array | None

    @classmethod
    def of(cls, data: Interactions, training: Interactions | None = None) -> Events:
        """Without the items that `training` lacks. Data without times stays in order of item."""
        offsets, items, rows = data.offsets, data.item_codes, np.arange(len(data))
        if "times" in data.roles:
            rows = data.columns.in_time_order(offsets, slice(None))
        if training is not None and training.item_vocabulary is not data.item_vocabulary:
            items = training.item_vocabulary.match(data.item_vocabulary)[items]
            known = np.flatnonzero(items[rows] >= 0)
            offsets, rows = offsets_of_kept(offsets, known), rows[known]
        ratings, counts, times = (
            None if column is None else column[rows]
            for column in (data.ratings, data.counts, data.times)
        )
        return cls(offsets, items[rows], ratings, counts, times)


@dataclass(eq=False)
class UserBatch:
    """Some users, known or new. Items are positions among the training items.

    Attributes
    ----------
    positions : array or None
        Of known users among the training users; None for new histories.
    n, allowed, excluded
        The length of a list, a mask of the items that may be in it (or None), and each user's
        items that may not. The base class applies them; a model may use them to save work.
    has_dates : bool
        False for a plain list of items, whose times are only 0, 1, 2 and so on.

    Examples
    --------
    >>> data = Interactions([1, 1, 2], ["a", "b", "a"], times=[2, 1, 3])
    >>> UserBatch(data, np.array([0])).events.items.tolist()
    [1, 0]
    """

    _training: Interactions
    positions: Array | None
    _new: Interactions | None = None
    n: int = 0
    allowed: Array | None = None
    has_dates: bool = True
    _repeat: bool = False
    _also_excluded: SparseRows | None = None

    def __len__(self) -> int:
        return len(self.histories.user_vocabulary if self.positions is None else self.positions)

    @cached_property
    def histories(self) -> Interactions:
        """The users' rows under their own ids, items that are not in the training data included."""
        if self._new is None:
            assert self.positions is not None
            return self._training.of_users(self.positions)
        return self._new

    @cached_property
    def events(self) -> Events:
        """The users' histories in time order."""
        return Events.of(self.histories, self._training)

    @cached_property
    def weights(self) -> SparseRows:
        """Each user's distinct items, with their weights in scoring."""
        if self.positions is None:
            return weights_over(self.histories, self._training.item_vocabulary)
        return self._training.weights.select(self.positions)

    @property
    def excluded(self) -> SparseRows:
        own = SparseRows.empty(len(self)) if self._repeat else self.weights
        return own if self._also_excluded is None else own.hstack(self._also_excluded)

    def part(self, rows: slice) -> UserBatch:
        """Some of the users."""
        also = None if self._also_excluded is None else self._also_excluded.select(rows)
        if self.positions is not None:
            return replace(self, positions=self.positions[rows], _also_excluded=also)
        some = self.histories.of_users(np.arange(rows.start, rows.stop))
        return replace(self, _new=some, _also_excluded=also)


def read_alike(histories: Interactions, training: Interactions) -> Interactions:
    """New histories, with their times and repeats counted as the training data's are."""
    training.item_vocabulary.check_kind(histories.item_vocabulary)
    own, known = histories.columns, training.columns
    alike = replace(
        own, time_unit=own.time_unit or known.time_unit, repeats_weigh=known.repeats_weigh
    )
    return assemble(histories.user_vocabulary, histories.item_vocabulary, alike)


def one_history(
    items: ArrayLike | Interactions,
    ratings: ArrayLike | None = None,
    times: ArrayLike | None = None,
    counts: ArrayLike | None = None,
) -> tuple[Interactions, bool]:
    """The history of exactly one user, who may have no items, and `UserBatch.has_dates` for it."""
    history, has_dates = items, isinstance(items, Interactions) or times is not None
    if not isinstance(history, Interactions):
        if isinstance(history, Mapping):
            raise InputTypeError("give the items as a list, and their ratings with ratings=")
        column = as_column(history, "items")
        times = np.arange(len(column)) if times is None else times
        history = Interactions(np.zeros(len(column), np.int64), column, ratings, times, counts)
    elif any(column is not None for column in (ratings, times, counts)):
        raise InputError("Interactions bring their own ratings, times and counts")
    if len(history.user_vocabulary) > 1:
        raise InputError(
            f"a history is one user's, not {len(history.user_vocabulary):,} users'; for many, "
            "call recommend_for_each"
        )
    if len(history.user_vocabulary):
        return history, has_dates
    nobody = Vocabulary(np.zeros(1, np.int64), "user")
    columns = history.columns.changed(offsets=np.zeros(2, np.int64))
    return assemble(nobody, history.item_vocabulary, columns), has_dates
