"""What every model shares: settings, fitting, lists for known and new users, and filters."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._core.blas import blas_threads
from lcsrec._core.checks import MOST_ENTRIES, one_of, whole_number
from lcsrec._core.errors import InputError, NotSaved, UnknownId
from lcsrec._core.parallel import MOST_ROWS, Block, Workers, check_n_jobs, cut_blocks
from lcsrec._core.progress import ticking
from lcsrec._core.rows import SparseRows
from lcsrec._core.settings import Settings, is_users_own
from lcsrec._core.topk import DENSE_CELLS, Scores, TopLists, TopN, checked_scores
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._tables.exports import write_table
from lcsrec._types import Array, FilePath, Id
from lcsrec.data.interactions import Interactions, check_interactions, weights_over
from lcsrec.data.saved import UpdateHistory
from lcsrec.ranking import files
from lcsrec.ranking.rankings import Ranking, Rankings
from lcsrec.recommenders import saving
from lcsrec.recommenders.batch import UserBatch, one_history, read_alike
from lcsrec.recommenders.saving import State

_SERVING = ("fill", "repeat", "n_jobs")  # the settings that need no new fit


@dataclass(eq=False)
class Recommender(Settings, ABC):
    """A model. Its dataclass fields are its settings, which only `set_params` changes.

    A model of your own writes `score_items`, and `learn` if it has something to learn.

    Parameters
    ----------
    fill : "popular" or None
        Whether a short list is completed with popular unseen items, which are marked.
    repeat : bool
        Whether items that the user already has may be recommended again.
    n_jobs : int
        Workers, as in joblib: -1 is every core.

    Examples
    --------
    >>> class Rarest(Recommender):
    ...     def score_items(self, batch):
    ...         return np.tile(-self.data.popularity, (len(batch), 1))
    >>> list(Rarest().fit(Interactions([1, 2, 3, 3], list("abbc"))).recommend(1))
    [('c', -1.0), ('b', -2.0)]
    """

    fill: str | None = field(default="popular", kw_only=True)
    repeat: bool = field(default=False, kw_only=True)
    n_jobs: int | None = field(default=-1, kw_only=True, repr=False)

    score_floor: ClassVar[float] = -np.inf
    """Only items that score above this are listed, and it is the score of the fillers."""
    _scores_with_blas: ClassVar[bool] = True

    @abstractmethod
    def score_items(self, batch: UserBatch) -> Scores:
        """A row of scores for each user: a dense array, `SparseRows` or a `WeightedSum`.

        It may run on several threads at once.
        """

    def learn(self, data: Interactions, progress: bool) -> State:
        """Named NumPy arrays, which become `state`. They and the settings are all that is saved."""
        return {}

    def prepare(self) -> None:
        """Derive from `data` and `state` whatever else scoring needs, after fitting or loading."""

    def __post_init__(self) -> None:
        one_of("fill", self.fill, ["popular", None])
        check_n_jobs(self.n_jobs)

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self) and name in self.__dataclass_fields__ and name != "n_jobs":
            raise AttributeError(f"change {name} with set_params({name}=...), and fit again")
        super().__setattr__(name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, as scikit-learn's `clone` asks for them."""
        return {setting.name: getattr(self, setting.name) for setting in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        """Change settings. The model must then be fitted again."""
        changed = replace(self, **settings)  # checks them, before anything is lost
        vars(self).clear()
        vars(self).update(vars(changed))
        return self

    @property
    def is_fitted(self) -> bool:
        return hasattr(self, "_data")

    @property
    def data(self) -> Interactions:
        """The training data."""
        self._require_fit()
        return self._data

    @property
    def state(self) -> State:
        """What `learn` gave."""
        self._require_fit()
        return self._state

    @property
    def repeats(self) -> bool:
        """Whether lists may hold items that the user has. A model may decide that by fitting."""
        return self.repeat

    def fit(self, data: Interactions, *, progress: bool = False) -> Self:
        """Learn from the data, and return the model."""
        vars(self).pop("_data", None)  # a failure must not leave old data with a new state
        doing = f"fitting {type(self).__name__}"
        with blas_threads(self.n_jobs, with_scipy=True), ticking(doing, progress):
            return self._adopt(data, self.learn(check_interactions(data), progress))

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
        return self._one_list(self._batch_of(user, n, allow, deny))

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
        history, has_dates = one_history(items, ratings, times, counts)
        return self._one_list(self._batch(None, history, n, allow, deny, has_dates))

    def recommend_for_each(
        self,
        histories: Interactions,
        n: int = 10,
        *,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] | None = None,
        progress: bool = False,
    ) -> Rankings:
        """As `recommend_for`, for the history of every user in `histories`."""
        batch = self._batch(None, check_interactions(histories), n, allow, deny)
        return self._lists(batch, histories.user_vocabulary, progress)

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
        chosen, batch = self._known_users(users, n, allow, deny, seen)
        return self._lists(batch, chosen, progress)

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
        """Write `recommend_all` as a .csv, .tsv or .parquet table, some users at a time.

        The path "-" stands for CSV on standard output.
        """
        chosen, batch = self._known_users(users, n, allow, deny, seen)
        items = self.data.item_vocabulary

        def tables() -> Iterator[dict[str, Array]]:
            yield files.table_of(SparseRows.empty(0), 0, np.empty(0, np.int32), files.OF_ITEMS)
            for block, lists in self._ranked_blocks(batch, len(chosen), progress):
                yield files.table_of(lists.rows(), block.first, lists.scored[:, 0], files.OF_ITEMS)

        write_table(path, tables(), {"user": chosen, "item": items}, self.n_jobs)

    def save(self, path: FilePath) -> None:
        """Write the fitted model and its training data as a store, whole or not at all."""
        save_model(self, path, UpdateHistory())

    @classmethod
    def load(cls, path: FilePath, *, similarity: object = None, **serving: Any) -> Self:
        """Open a saved model, which reads its store as it needs it.

        New histories need `similarity` again if it uses a function or a class of your own.
        `fill`, `repeat` and `n_jobs` may be given anew.
        """
        for name in serving:
            one_of("a setting that loading can change", name, _SERVING)
        model, data, state = saving.load(path, cls, similarity)
        return replace(model, **serving)._adopt(data, state)

    def _require_fit(self) -> None:
        if not hasattr(self, "_data"):
            raise InputError(f"this {type(self).__name__} is not fitted; call fit(data) first")

    def _adopt(self, data: Interactions, state: State) -> Self:
        self._data, self._state = data, state
        try:
            self.prepare()
        except BaseException:
            del self._data
            raise
        return self

    def _updated(self, data: Interactions, progress: bool) -> Self:
        """A model may keep what is slow to learn and changes little."""
        return replace(self).fit(data, progress=progress)

    def _cost_per_user(self) -> float:
        """Roughly the CPU cycles that a list takes."""
        return 1000.0 + 20 * len(self.data.item_vocabulary)

    def _users_per_batch(self) -> float:
        """Few enough for a row of scores each."""
        return DENSE_CELLS / max(1, len(self.data.item_vocabulary), len(self.data.user_vocabulary))

    def _batch(
        self,
        positions: Array | None,
        new: Interactions | None,
        n: int = 0,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] | None = None,
        has_dates: bool = True,
    ) -> UserBatch:
        data = self.data
        new = None if new is None else read_alike(new, data)
        allowed = _allowed(data.item_vocabulary, allow, deny)
        n = min(whole_number("n", n), MOST_ENTRIES)
        return UserBatch(data, positions, new, n, allowed, has_dates, self.repeats)

    def _batch_of(
        self,
        user: Id,
        n: int = 0,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] | None = None,
    ) -> UserBatch:
        positions = np.array([self.data.user_vocabulary.position(user)])
        return self._batch(positions, None, n, allow, deny)

    def _known_users(
        self,
        users: Iterable[Id] | None,
        n: int,
        allow: Iterable[Id] | None,
        deny: Iterable[Id] | None,
        seen: Interactions | None,
    ) -> tuple[Vocabulary, UserBatch]:
        chosen, positions = self.data.user_vocabulary.subset(users)
        batch = self._batch(positions, None, n, allow, deny)
        if seen is not None:
            places = chosen.match(check_interactions(seen).user_vocabulary)
            since = weights_over(seen, self.data.item_vocabulary).select(places >= 0)
            batch = replace(batch, _also_excluded=since.scatter(places[places >= 0], len(chosen)))
        return chosen, batch

    def _top_n(self, batch: UserBatch) -> TopN:
        fillers = self.data.by_popularity if self.fill else np.empty(0, np.int32)
        width = len(self.data.item_vocabulary)
        return TopN(width, batch.n, batch.allowed, fillers, self.score_floor)

    def _rank(self, batch: UserBatch) -> TopLists:
        with blas_threads(self.n_jobs if self._scores_with_blas else -1):
            scores = self.score_items(batch)
        top = self._top_n(batch)
        if is_users_own(type(self)):  # the kernels trust what they get
            scores = checked_scores(scores, (len(batch), top.width))
        return top.select(scores, batch.excluded)

    def _one_list(self, batch: UserBatch) -> Ranking:
        lists = self._rank(batch)
        size = lists.sizes[0, 0]
        ids = self.data.item_vocabulary.take(lists.columns[0, 0, :size])
        return Ranking(ids, lists.scores[0, 0, :size], np.arange(size) >= lists.scored[0, 0])

    def _lists(self, batch: UserBatch, users: Vocabulary, progress: bool) -> Rankings:
        lists = self._top_n(batch).allocate(len(users))
        for block, part in self._ranked_blocks(batch, len(users), progress):
            lists.put(block.rows, part)
        return Rankings(users, self.data.item_vocabulary, lists.rows(), lists.scored[:, 0])

    def _ranked_blocks(
        self, batch: UserBatch, size: int, progress: bool
    ) -> Iterator[tuple[Block, TopLists]]:
        costs = np.full(size, self._cost_per_user())
        workers = Workers(self.n_jobs, costs.sum(), progress)
        entries = max(1, min(batch.n, len(self.data.item_vocabulary)))
        most_rows = min(self._users_per_batch(), files.CHUNK_ENTRIES / entries, MOST_ROWS)
        blocks = cut_blocks(costs, workers.count, most_rows=most_rows)
        return workers.map(partial(self._rank_block, batch), blocks)

    def _rank_block(self, batch: UserBatch, block: Block) -> TopLists:
        return self._rank(batch.part(block.rows))


def save_model(model: Recommender, path: FilePath, history: UpdateHistory) -> None:
    saving.save(path, model, model.data, model.state, partial(try_out, model.load), history)


def updated(model: Recommender, data: Interactions, progress: bool) -> Recommender:
    """A fitted model on a later state of its data."""
    return model._updated(data, progress)


def try_out(load: Callable[..., Recommender], path: FilePath) -> None:
    """Open a saved model and use it, so that one that cannot serve replaces no store."""
    model = load(path, n_jobs=1)
    for position in range(min(1, len(model.data.user_vocabulary))):
        # A model may have lists for only some users, or need a function that was not saved.
        with suppress(UnknownId, NotSaved):
            model.recommend(model.data.user_vocabulary[position])


def _allowed(
    items: Vocabulary, allow: Iterable[Id] | None, deny: Iterable[Id] | None
) -> Array | None:
    if allow is None and deny is None:
        return None
    allowed = np.full(len(items), allow is None)
    if allow is not None:
        allowed[items.positions(allow, skip_unknown=True)] = True
    if deny is not None:
        allowed[items.positions(deny, skip_unknown=True)] = False
    return allowed
