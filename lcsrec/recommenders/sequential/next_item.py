"""The next-item model: alignments propose candidates, and a learned ranker orders them."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self, get_type_hints

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._core.blas import blas_threads
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._core.parallel import Block, Workers
from lcsrec._core.rows import SparseRows, vstack
from lcsrec._types import Floats, Id
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions
from lcsrec.recommenders.base import Recommender
from lcsrec.recommenders.batch import Events, UserBatch, one_history
from lcsrec.recommenders.saving import State
from lcsrec.recommenders.sequential.cases import LIST_COST, Cases, cases_of, folds_of
from lcsrec.recommenders.sequential.design import Design
from lcsrec.recommenders.sequential.explanation import (
    NextItemExplanation,
    SignalContribution,
    votes_for,
)
from lcsrec.recommenders.sequential.histories import Histories, Traits
from lcsrec.recommenders.sequential.history_index import HistoryIndex
from lcsrec.recommenders.sequential.ranker import LEAST_CASES, Ranker
from lcsrec.recommenders.sequential.signals import (
    BLEND,
    N_CONTEXT,
    Queries,
    Shortlister,
    Shortlists,
)

_BASE = 50.0  # added to the ranker's output, a log-odds, so that every score is above a filler's
_LEAST_SCORE = 1e-6
_CANDIDATES_AT_ONCE = 1 << 14


class _Learned(NamedTuple):
    traits: Traits
    histories: HistoryIndex
    ranker: Ranker


@dataclass(eq=False)
class NextItem(Recommender):
    """Predicts what comes next from what followed where other histories line up with this one.

    The data needs times, which may be mere positions. Ratings, counts and dates are used where
    there are any, and baskets are recognized by their equal times. There is nothing to tune.

    Parameters
    ----------
    features : ItemFeatures, optional
        Such as brands, categories or tags.
    repeat : "auto" or bool
        Whether items that the user already has may be recommended again. With "auto" they may if
        more than 1% of the training events are repeats.

    Examples
    --------
    >>> data = Interactions([1, 1, 1, 2, 2, 2], list("abcbad"), times=[1, 2, 3, 1, 2, 3])
    >>> model = NextItem().fit(data)
    >>> model.recommend_for(["a", "b"]).ids.tolist(), model.recommend_for(["b", "a"]).ids.tolist()
    (['c', 'd'], ['d', 'c'])
    """

    features: ItemFeatures | None = None
    repeat: bool | str = field(default="auto", kw_only=True)  # type: ignore[assignment]

    score_floor: ClassVar[float] = 0
    _scores_with_blas: ClassVar[bool] = False  # its products are too small to start threads
    _design: ClassVar[Design] = Design()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.features is not None and not isinstance(self.features, ItemFeatures):
            raise InputTypeError(
                f"features must be ItemFeatures, not {type(self.features).__name__}; make them "
                "with read_features or ItemFeatures.from_frame"
            )
        if self.repeat not in ("auto", True, False):
            raise InputError(f"repeat must be 'auto', True or False, not {self.repeat!r}")

    @property
    def repeats(self) -> bool:
        """Whether lists may hold items that the user has: `repeat`, with "auto" decided."""
        self._require_fit()
        return self._shortlister.traits.repeats if self.repeat == "auto" else bool(self.repeat)

    def learn(self, data: Interactions, progress: bool) -> State:
        if not len(data):
            raise InputError("NextItem needs at least one interaction, and the data has none")
        # A product that is split among threads rounds differently, and training would amplify it.
        with blas_threads(1):
            return _to_state("next", self._learn(data, progress))

    def prepare(self) -> None:
        traits, index, self._ranker = _from_state("next", _Learned, self.state)
        self._shortlister = Shortlister(index, traits, self._design)
        self._by_blend = _by_blend(self._shortlister)

    def score_items(self, batch: UserBatch) -> SparseRows:
        histories, lists_own, all_excluded = self._histories(batch), self.repeats, batch.excluded
        room = max(self._design.candidates, min(batch.n, len(self.data.item_vocabulary)))
        size, parts = max(1, _CANDIDATES_AT_ONCE // room), []
        for first in range(0, len(histories.offsets) - 1, size):
            rows = slice(first, first + size)
            queries, excluded = self._queries(batch, histories, rows), all_excluded.select(rows)
            found = self._shortlister.shortlists(queries, room, lists_own, batch.allowed, excluded)
            scores = _scores(self._ranker, found)
            if (is_empty := queries.starts == queries.stops).any():
                scores[is_empty] = _scores(self._by_blend, found)[is_empty]
            parts.append(SparseRows.from_padded(found.candidates, scores, found.sizes))
        return parts[0] if len(parts) == 1 else vstack(parts)

    def explain(self, user: Id, item: Id) -> NextItemExplanation:
        """The signals that add up to the item's score, and the alignments that voted for it.

        Examples
        --------
        >>> data = Interactions([1, 1, 1, 2, 2], list("abcab"), times=[1, 2, 3, 1, 2])
        >>> print(NextItem().fit(data).explain(2, "c").to_text().splitlines()[-2].strip())
        100% user 1 shares a; b
        """
        users = self.data.user_vocabulary
        return self._explain(self._batch_of(user), users[users.position(user)], item)

    def explain_for(
        self,
        items: ArrayLike | Interactions,
        item: Id,
        *,
        ratings: ArrayLike | None = None,
        times: ArrayLike | None = None,
        counts: ArrayLike | None = None,
    ) -> NextItemExplanation:
        """As `explain`, for a history such as `recommend_for` takes.

        Examples
        --------
        >>> data = Interactions([1, 1, 1], list("abc"), times=[1, 2, 3])
        >>> NextItem().fit(data).explain_for(["a"], "c").votes[0].path
        ['b', 'c']
        """
        history, has_dates = one_history(items, ratings, times, counts)
        return self._explain(self._batch(None, history, has_dates=has_dates), None, item)

    def _cost_per_user(self) -> float:
        return LIST_COST

    def _users_per_batch(self) -> float:
        return np.inf

    def _learn(self, data: Interactions, progress: bool) -> _Learned:
        events, design = Events.of(data), self._design
        traits = Traits.of(data, events)
        histories, liked = traits.read(events, data.columns.time_unit), traits.liked(events)
        del events
        features = self._features_of(data)
        folds = folds_of(histories, liked, design.cases)
        sizes = [*(fold.sizes for fold in folds), np.diff(histories.offsets)]

        def index_of(block: Block) -> HistoryIndex:
            return HistoryIndex.of(histories, sizes[block.first], traits, features)

        # An index for each fold, and last the one of all events.
        cases: list[Cases] = []
        blocks = [Block(place, place + 1) for place in range(len(sizes))]
        for block, index in Workers(1, 0, progress).map(index_of, blocks):
            shortlister = Shortlister(index, traits, design)
            for fold in folds[block.rows]:
                cases += cases_of(shortlister, histories, liked, fold, self.n_jobs)
        if sum(len(block.sizes) for block in cases) < LEAST_CASES:
            return _Learned(traits, index, _by_blend(shortlister))
        withheld = np.array([group in design.withheld for group, _ in shortlister.names])
        return _Learned(traits, index, Ranker.trained(cases, withheld, progress))

    def _features_of(self, data: Interactions) -> SparseRows:
        items = data.item_vocabulary
        if self.features is None:
            return SparseRows.empty(len(items))
        return self.features.rows_for(items)

    def _updated(self, data: Interactions, progress: bool) -> Self:
        """The ranker stays, unless none was trained or the log has changed its kind."""
        old, events = self._shortlister.traits, Events.of(data)
        traits = Traits.of(data, events)
        if not self._ranker.network.of_hidden.any() or not traits.is_of_kind(old):
            return super()._updated(data, progress)
        histories = traits.read(events, data.columns.time_unit)
        sizes, features = np.diff(histories.offsets), self._features_of(data)
        with blas_threads(1):
            index = HistoryIndex.of(histories, sizes, traits, features)
        if Shortlister(index, traits, self._design).names != self._shortlister.names:
            return super()._updated(data, progress)
        return replace(self)._adopt(data, _to_state("next", _Learned(traits, index, self._ranker)))

    def _histories(self, batch: UserBatch) -> Histories:
        unit = batch.histories.columns.time_unit
        return self._shortlister.traits.read(batch.events, unit, batch.has_dates)

    def _queries(self, batch: UserBatch, histories: Histories, rows: slice) -> Queries:
        starts, stops = histories.offsets[:-1][rows], histories.offsets[1:][rows]
        users = None if batch.positions is None else batch.positions[rows]
        return self._shortlister.queries(histories, starts, stops, users)

    def _explain(self, batch: UserBatch, user: Id | None, item: Id) -> NextItemExplanation:
        items, shortlister = self.data.item_vocabulary, self._shortlister
        column = items.position(item)
        queries = self._queries(batch, self._histories(batch), slice(1))
        only = np.arange(len(items)) == column
        found = shortlister.shortlists(queries, self._design.candidates, True, only)
        score, contributions = 0.0, []
        if found.sizes[0]:
            ranker = self._ranker if len(batch.events.items) else self._by_blend
            score = float(_scores(ranker, found)[0, 0])
            values, slopes = ranker.slopes(found.signals[0, 0], found.context[0])
            base = score - float(values @ slopes)
            contributions = [SignalContribution("base", "a typical candidate", base, 1)]
            contributions += [
                SignalContribution(*name, slope, value)
                for name, slope, value in zip(
                    shortlister.names, slopes.tolist(), values.tolist(), strict=True
                )
                if slope and value
            ]
            contributions.sort(key=lambda part: -part.amount)
        votes = votes_for(shortlister, queries, column, self.data, user)
        is_seen = bool(column in batch.events.items)
        return NextItemExplanation(user, items[column], score, contributions, votes, is_seen)


def _by_blend(shortlister: Shortlister) -> Ranker:
    """Keeps the order in which candidates were picked: for an empty history, by demand."""
    return Ranker.by_one_signal(BLEND, len(shortlister.names), N_CONTEXT)


def _scores(ranker: Ranker, found: Shortlists) -> Floats:
    scores = _BASE + ranker.outputs(found.signals, found.context)
    return np.asarray(np.maximum(scores, _LEAST_SCORE))


def _to_state(name: str, value: Any) -> State:
    """Nested named tuples of arrays and numbers, as arrays by name."""
    if not hasattr(value, "_fields"):
        return {name: np.atleast_1d(value)}
    parts = (_to_state(f"{name}_{key}", getattr(value, key)) for key in value._fields)
    return {key: array for part in parts for key, array in part.items()}


def _from_state(name: str, kind: Any, state: State) -> Any:
    if kind in (bool, float):
        return kind(state[name][0])
    if not hasattr(kind, "_fields"):
        return state[name]
    fields = get_type_hints(kind).items()
    return kind(*(_from_state(f"{name}_{key}", part, state) for key, part in fields))
