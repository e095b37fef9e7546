"""What every model shares: fitting, lists for known and new users, filters and filling."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._checks import one_of, whole_number
from lcsrec._types import Array, Check, Codes, Floats, Id
from lcsrec._workers import Block, Workers
from lcsrec.data.ids import Ids, as_column
from lcsrec.data.interactions import Interactions, check_interactions
from lcsrec.data.rows import Rows
from lcsrec.similarity.rankings import Ranking, Rankings
from lcsrec.similarity.selection import Lists, Selection


class Request(NamedTuple):
    """Users to rank items for: known ones by position, or else one new history."""

    positions: Array | None
    history: Interactions | None
    weights: Rows  # their items among the training items
    excluded: Rows
    selection: Selection


@dataclass(eq=False)
class Recommender(ABC):
    """A model. Its fields are its settings.

    Parameters
    ----------
    fill : "popular" or None
        Whether a short list is completed with popular unseen items, scored 0 and marked.
    repeat : bool
        Whether items that the user already has may be recommended again.
    n_jobs : int
        Workers, as in joblib: -1 is every core.
    """

    fill: str | None = field(default="popular", kw_only=True)
    repeat: bool = field(default=False, kw_only=True)
    n_jobs: int | None = field(default=-1, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        one_of("fill", self.fill, ["popular", None])
        self._data: Interactions | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, as scikit-learn's `clone` asks for them."""
        return {setting.name: getattr(self, setting.name) for setting in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        """Change settings. The model must then be fitted again."""
        self.__dict__ = type(self)(**self.get_params() | settings).__dict__
        return self

    @property
    def data(self) -> Interactions:
        """The training data."""
        return self._require_fit()

    def fit(self, data: Interactions) -> Self:
        """Learn from the data, and return the model."""
        self._data = None  # a failure must not leave the old data with parts of a new model
        self._fit(check_interactions(data))
        self._data, self._popular = data, popular_items(data)
        return self

    def recommend(
        self,
        user: Id,
        n: int = 10,
        *,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] | None = None,
    ) -> Ranking:
        """The user's n best unseen items, among `allow` and outside `deny`.

        An unknown user raises KeyError. Unknown items in `allow` and `deny` change nothing.
        """
        positions = np.array([self.data.user_index.position(user)])
        request = self._known(positions, self._selection(n, allow, deny))
        return self._single(self._rank(request, None))

    def recommend_for(
        self,
        items: ArrayLike | Interactions,
        n: int = 10,
        *,
        ratings: ArrayLike | None = None,
        times: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] | None = None,
    ) -> Ranking:
        """As `recommend`, for a history that was not in the training data.

        Give its items, oldest first unless there are `times`, or `Interactions` of one user.
        """
        history = items
        if not isinstance(history, Interactions):
            column = as_column(history, "items")
            times = np.arange(len(column)) if times is None else times
            history = Interactions(np.zeros(len(column), np.int64), column, ratings, times, counts)
        if len(history.user_index) > 1:
            raise ValueError(f"a history is one user's, not {len(history.user_index):,} users'")
        known = self.data.item_index
        known.positions(history.item_ids[:1], skip_unknown=True)  # refuses the wrong kind of id
        items = known.match(history.item_index)[history.weights.columns]
        weights = Rows.from_offsets(
            np.array([0, (items >= 0).sum()]), items[items >= 0], history.weights.values[items >= 0]
        )
        selection = self._selection(n, allow, deny)
        request = Request(None, history, weights, self._excluded(weights), selection)
        return self._single(self._rank(request, None))

    def recommend_all(
        self,
        n: int = 10,
        *,
        users: Iterable[Id] | None = None,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] | None = None,
        progress: bool = False,
    ) -> Rankings:
        """The lists of all users, or of `users`, indexed by user."""
        index, positions = self.data.user_index.subset(users)
        selection = self._selection(n, allow, deny)
        lists = selection.allocate(len(positions))
        costs = self._costs(positions)
        workers = Workers(self.n_jobs, costs.sum(), progress)
        job = _Job(self, positions, selection)
        for block, parts in workers.run(_rank_block, job, workers.blocks(costs)):
            lists.put(block.first, parts)
        return Rankings(index, self.data.item_index, lists.rows(), lists.scored[:, 0])

    @abstractmethod
    def _fit(self, data: Interactions) -> None: ...

    @abstractmethod
    def _rank(self, request: Request, check: Check) -> Lists: ...

    def _require_fit(self) -> Interactions:
        if self._data is None:
            raise ValueError(f"this {type(self).__name__} is not fitted; call fit(data) first")
        return self._data

    def _costs(self, positions: Array) -> Floats:
        """Roughly the CPU cycles that each user's list takes."""
        return np.full(len(positions), 1000.0 + 20 * len(self.data.item_index))

    def _known(self, positions: Array, selection: Selection) -> Request:
        weights = self.data.weights.select(positions)
        return Request(positions, None, weights, self._excluded(weights), selection)

    def _excluded(self, weights: Rows) -> Rows:
        return weights.head(0) if self.repeat else weights

    def _selection(
        self, n: int, allow: Iterable[Id] | None, deny: Iterable[Id] | None
    ) -> Selection:
        items = self.data.item_index
        fillers = self._popular if self.fill else self._popular[:0]
        return Selection(len(items), whole_number("n", n), _allowed(items, allow, deny), fillers)

    def _single(self, lists: Lists) -> Ranking:
        size = lists.sizes[0, 0]
        ids = self.data.item_index.take(lists.columns[0, 0, :size])
        return Ranking(ids, lists.scores[0, 0, :size], np.arange(size) >= lists.scored[0, 0])


@dataclass(frozen=True)
class _Job:
    model: Recommender
    positions: Array
    selection: Selection

    def __sizeof__(self) -> int:
        return 4096 + 12 * len(self.model.data)


def _rank_block(job: _Job, block: Block, check: Check) -> Lists:
    request = job.model._known(job.positions[block.first : block.stop], job.selection)
    return job.model._rank(request, check)


def popular_items(data: Interactions) -> Codes:
    """The items that anyone has: most users first, then by id."""
    order = np.argsort(-data.popularity, kind="stable").astype(np.int32)
    return order[: np.count_nonzero(data.popularity)]


def _allowed(items: Ids, allow: Iterable[Id] | None, deny: Iterable[Id] | None) -> Array | None:
    if allow is None and deny is None:
        return None
    allowed = np.full(len(items), allow is None)
    if allow is not None:
        allowed[items.positions(allow, skip_unknown=True)] = True
    if deny is not None:
        allowed[items.positions(deny, skip_unknown=True)] = False
    return allowed
