"""What every model shares: fitting, lists for known and new users, filters and filling."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._checks import one_of, whole_number
from lcsrec._types import Array, Check, FilePath, Floats, Id
from lcsrec._workers import Block, Workers
from lcsrec.data.draft import Draft, check_store_target, drafting
from lcsrec.data.exports import FILE_SUFFIXES, suffix_of, write_table
from lcsrec.data.ids import Ids, as_column
from lcsrec.data.interactions import Interactions, check_interactions
from lcsrec.data.rows import Rows
from lcsrec.data.settings import put_settings, stored_settings
from lcsrec.data.store import Store, StoreError
from lcsrec.data.stored import StoredInteractions, put_histories, put_ids
from lcsrec.data.values import in_days
from lcsrec.similarity.rankings import Ranking, Rankings, pieces_of
from lcsrec.similarity.selection import Lists, Selection

_DENSE_CELLS = 1 << 21  # scores held at a time


class Request(NamedTuple):
    """Users to rank items for: known ones by position, or else one new history."""

    positions: Array | None
    history: Interactions | None
    weights: Rows  # their items among the training items
    excluded: Rows
    selection: Selection
    today: float | None = None  # the day of the history's last interaction, if it has dates

    def part(self, rows: slice) -> "Request":
        positions = None if self.positions is None else self.positions[rows]
        weights, excluded = self.weights.select(rows), self.excluded.select(rows)
        return self._replace(positions=positions, weights=weights, excluded=excluded)

    def in_parts(self, size: int, rank: Callable[["Request"], Lists]) -> Lists:
        count = len(self.weights.starts)
        lists = self.selection.allocate(count)
        for first in range(0, count, max(1, size)):
            lists.put(first, rank(self.part(slice(first, first + max(1, size)))))
        return lists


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

    _learned: ClassVar[tuple[str, ...]] = ()  # the arrays that `_fit` sets, for saving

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
        self._data = data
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
        request = self._known(positions, self._selection(n, allow, deny), None)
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
        history, is_dated = items, isinstance(items, Interactions) or times is not None
        if not isinstance(history, Interactions):
            column = as_column(history, "items")
            times = np.arange(len(column)) if times is None else times
            history = Interactions(np.zeros(len(column), np.int64), column, ratings, times, counts)
        if len(history.user_index) > 1:
            raise ValueError(f"a history is one user's, not {len(history.user_index):,} users'")
        known = self.data.item_index
        known.positions(history.item_ids[:1], skip_unknown=True)  # refuses the wrong kind of id
        _, columns, values = history.weights_over(known).packed()
        weights = Rows.from_offsets(np.array([0, len(columns)]), columns, values)
        today = None
        if is_dated and history.times is not None and len(history):
            today = float(in_days(history.times).max())
        selection = self._selection(n, allow, deny)
        request = Request(None, history, weights, self._excluded(weights), selection, today)
        return self._single(self._rank(request, None))

    def recommend_all(
        self,
        n: int = 10,
        *,
        users: Iterable[Id] | None = None,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] | None = None,
        seen: Interactions | None = None,
        progress: bool = False,
    ) -> Rankings:
        """The lists of all users, or of `users`, indexed by user.

        `seen` holds interactions since fitting, whose items are left out of their users' lists.
        """
        index, positions = self.data.user_index.subset(users)
        job = _Job(self, positions, self._selection(n, allow, deny), self._seen(seen))
        return job.rankings(index, progress)

    def save_recommendations(
        self,
        path: FilePath,
        n: int = 10,
        *,
        users: Iterable[Id] | None = None,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] | None = None,
        seen: Interactions | None = None,
        progress: bool = False,
    ) -> None:
        """Write `recommend_all` as a .csv, .tsv or .parquet table, some users at a time."""
        index, positions = self.data.user_index.subset(users)
        selection, since = self._selection(n, allow, deny), self._seen(seen)

        def tables() -> Iterator[dict[str, Array]]:
            for rows in pieces_of(np.arange(len(index)), len(index) * min(n, selection.width)):
                lists = _Job(self, positions[rows], selection, since).rankings(index, progress)
                table = lists.table(np.arange(len(rows)))
                yield table | {"user": rows[table["user"]]}

        write_table(path, tables(), {"user": index, "item": self.data.item_index})

    def save(self, path: FilePath) -> None:
        """Write the fitted model and its training data as a store, whole or not at all."""
        data = self.data
        if suffix_of(path) in FILE_SUFFIXES:
            raise ValueError(f"a model is saved as a store, which is a folder, not as {path}")
        with drafting(check_store_target(path)) as draft:
            content = self._put(draft)
            if content["model"]["type"] == "Unsaved":
                raise TypeError(f"only lcsrec's own models can be saved, not {type(self).__name__}")
            if "users" not in content:
                put_ids(draft, "users", data.user_index)
            put_histories(draft, data)
            sizes = dict.fromkeys(("users", "rows"), len(data.user_index))
            sizes["interactions"] = len(data)
            draft.publish(sizes | content | {"kind": "model", "histories": data.fingerprint})

    @classmethod
    def load(cls, path: FilePath, *, similarity: Any = None) -> Self:
        """Open a saved model, which reads its store as it needs it.

        New histories need `similarity` again if it uses a function or a class of your own.
        """
        store = Store(path)
        if store.content["kind"] != "model" or store.content.get("shard"):
            raise StoreError(
                f"the store {path} holds no model; make one with model.save, or with a job that "
                "keeps the histories (--histories)"
            )
        model = stored_settings(store, "model")
        if not isinstance(model, cls):
            raise StoreError(f"the store {path} holds {type(model).__name__}, not {cls.__name__}")
        model._data = StoredInteractions(store)
        model._restore(store, similarity)
        return model

    @abstractmethod
    def _fit(self, data: Interactions) -> None: ...

    @abstractmethod
    def _rank(self, request: Request, check: Check) -> Lists: ...

    def _put(self, draft: Draft) -> dict[str, Any]:
        for name in self._learned:
            draft.put(f"model.{name.lstrip('_')}", np.atleast_1d(getattr(self, name)))
        return {"model": put_settings(draft, "model", self)}

    def _restore(self, store: Store, similarity: Any) -> None:
        for name in self._learned:
            setattr(self, name, store.array(f"model.{name.lstrip('_')}").whole())

    def _seen(self, seen: Interactions | None) -> Rows | None:
        """Newer interactions, by known user and over the known items."""
        if seen is None:
            return None
        users = self.data.user_index.match(check_interactions(seen).user_index)
        rows = seen.weights_over(self.data.item_index).select(users >= 0)
        return rows.placed(users[users >= 0], len(self.data.user_index))

    def _require_fit(self) -> Interactions:
        if self._data is None:
            raise ValueError(f"this {type(self).__name__} is not fitted; call fit(data) first")
        return self._data

    def _costs(self, positions: Array) -> Floats:
        """Roughly the CPU cycles that each user's list takes."""
        return np.full(len(positions), 1000.0 + 20 * len(self.data.item_index))

    def _known(self, positions: Array, selection: Selection, seen: Rows | None) -> Request:
        weights = self.data.weights_of(positions)
        excluded = self._excluded(weights)
        if seen is not None:
            excluded = excluded.beside(seen.select(positions))
        return Request(positions, None, weights, excluded, selection)

    def _excluded(self, weights: Rows) -> Rows:
        return weights.head(0) if self.repeat else weights

    def _selection(
        self, n: int, allow: Iterable[Id] | None, deny: Iterable[Id] | None
    ) -> Selection:
        items = self.data.item_index
        fillers = self.data.by_popularity if self.fill else np.empty(0, np.int32)
        return Selection(len(items), whole_number("n", n), _allowed(items, allow, deny), fillers)

    def _single(self, lists: Lists) -> Ranking:
        size = lists.sizes[0, 0]
        ids = self.data.item_index.take(lists.columns[0, 0, :size])
        return Ranking(ids, lists.scores[0, 0, :size], np.arange(size) >= lists.scored[0, 0])


@dataclass(eq=False)
class DenseRecommender(Recommender):
    """A model that scores every item. Those above 0 are candidates."""

    @abstractmethod
    def _scores(self, request: Request) -> Array: ...

    def _rank(self, request: Request, check: Check) -> Lists:
        def rank(part: Request) -> Lists:
            if check is not None:
                check()
            return part.selection.from_scores(self._scores(part), part.excluded)

        width = max(1, len(self.data.item_index), len(self.data.user_index))
        return request.in_parts(_DENSE_CELLS // width, rank)


@dataclass(frozen=True)
class _Job:
    model: Recommender
    positions: Array
    selection: Selection
    seen: Rows | None

    def __sizeof__(self) -> int:
        return 4096 + 12 * len(self.model.data)

    def rankings(self, users: Ids, progress: bool) -> Rankings:
        lists = self.selection.allocate(len(self.positions))
        costs = self.model._costs(self.positions)
        workers = Workers(self.model.n_jobs, costs.sum(), progress)
        for block, parts in workers.run(_rank_block, self, workers.blocks(costs)):
            lists.put(block.first, parts)
        return Rankings(users, self.model.data.item_index, lists.rows(), lists.scored[:, 0])


def _rank_block(job: _Job, block: Block, check: Check) -> Lists:
    request = job.model._known(job.positions[block.first : block.stop], job.selection, job.seen)
    return job.model._rank(request, check)


def _allowed(items: Ids, allow: Iterable[Id] | None, deny: Iterable[Id] | None) -> Array | None:
    if allow is None and deny is None:
        return None
    allowed = np.full(len(items), allow is None)
    if allow is not None:
        allowed[items.positions(allow, skip_unknown=True)] = True
    if deny is not None:
        allowed[items.positions(deny, skip_unknown=True)] = False
    return allowed
