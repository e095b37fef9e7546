"""The usual rivals for predicting what comes next."""

from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from lcsrec._core.checks import finite_number, positive_number, whole_number
from lcsrec._core.numeric import sort_keys
from lcsrec._core.rows import SparseRows, owners, ranks, vstack
from lcsrec._core.topk import WeightedSum
from lcsrec._kernels import _arrays
from lcsrec._types import Codes, Floats
from lcsrec.baselines.simple import SparseBaseline
from lcsrec.data.interactions import Interactions, days_of, require_times
from lcsrec.recommenders.batch import Events, UserBatch
from lcsrec.recommenders.saving import State


@dataclass(eq=False)
class PersonalFrequency(SparseBaseline):
    """Scores an item by how often the user has had it: its rows, or its total count.

    Examples
    --------
    >>> list(PersonalFrequency().fit(Interactions([1, 1, 1], ["a", "b", "b"])).recommend(1))
    [('b', 2.0), ('a', 1.0)]
    """

    repeat: bool = field(default=True, kw_only=True)

    def score_items(self, batch: UserBatch) -> SparseRows:
        events = batch.events
        amounts = np.ones(len(events.items)) if events.counts is None else events.counts
        return SparseRows.from_offsets(events.offsets, events.items, amounts)


@dataclass(eq=False)
class SequentialRules(SparseBaseline):
    """Scores an item by how often it followed the user's last one, d steps later counting 1 / d.

    Parameters
    ----------
    steps : int
        The largest d.

    Examples
    --------
    >>> data = Interactions([1, 1, 1], ["a", "b", "c"], times=[1, 2, 3])
    >>> list(SequentialRules().fit(data).recommend_for(["a"]))
    [('b', 1.0), ('c', 0.5)]
    """

    steps: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("steps", self.steps, 1)

    def learn(self, data: Interactions, progress: bool) -> State:
        from scipy.sparse import csr_array

        require_times(data, "SequentialRules")
        events, shape = Events.of(data), (len(data.item_vocabulary),) * 2
        places, rules = ranks(events.offsets), csr_array(shape, dtype=np.float64)
        for step in range(1, min(self.steps, int(places.max(initial=0))) + 1):
            later = np.flatnonzero(places >= step)
            pairs = events.items[later - step], events.items[later]
            rules = rules + csr_array((np.full(len(later), 1 / step), pairs), shape)
        return {"offsets": rules.indptr, "items": rules.indices, "weights": rules.data}

    def prepare(self) -> None:
        state = self.state
        self._rules = SparseRows.from_offsets(state["offsets"], state["items"], state["weights"])

    def score_items(self, batch: UserBatch) -> WeightedSum:
        offsets, items = batch.events.offsets, batch.events.items
        last = np.maximum(offsets[:-1], offsets[1:] - 1)
        return WeightedSum(SparseRows(last, offsets[1:], items, np.ones(len(items))), self._rules)


@dataclass(eq=False)
class VSTAN(SparseBaseline):
    """A kNN over sessions that favours recent items, and items near the one that they share.

    After Ludewig, Mauro, Latifi and Jannach. Each scale is the distance at which a weight falls
    to 1 / e.

    Parameters
    ----------
    k : int
        Neighbours, chosen by cosine.
    sample : int
        They are chosen among this many of the latest sessions that share an item.
    query_scale : float
        For the cosine: how fast the query's items fade, from its last one back.
    match_scale : float
        How fast a neighbour's vote fades with the age, in the query, of the last item they share.
    item_scale : float
        How fast it fades for items away from the last shared one, in the neighbour.
    days_scale : float, optional
        How fast a neighbour fades with its age in days.
    idf : float
        An item's score is multiplied by ``1 + idf × log(sessions / its rows)``.

    Examples
    --------
    >>> data = Interactions([1, 1, 1], ["a", "b", "c"], times=[1, 2, 3])
    >>> VSTAN().fit(data).recommend_for(["a"]).ids.tolist()
    ['b', 'c']
    """

    k: int = 500
    _: KW_ONLY
    sample: int = 2500
    query_scale: float = 2
    match_scale: float = 4
    item_scale: float = 4
    days_scale: float | None = None
    idf: float = 0

    _list_cost = 5e5

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("k", self.k)
        whole_number("sample", self.sample)
        for name in "query_scale", "match_scale", "item_scale":
            positive_number(name, getattr(self, name))
        if self.days_scale is not None:
            positive_number("days_scale", self.days_scale)
        finite_number("idf", self.idf, 0)

    def prepare(self) -> None:
        data, width = self.data, len(self.data.item_vocabulary)
        times, events = require_times(data, "VSTAN"), Events.of(data)
        sessions = np.flatnonzero(np.diff(data.offsets))
        starts = data.offsets[sessions]
        # From here on, sessions are numbered from the latest back.
        latest_first = np.argsort(-np.maximum.reduceat(sort_keys(times), starts), kind="stable")
        self._sessions = _last_places(events, width).select(sessions[latest_first]).compact()
        self._weights = 1 / np.sqrt(self._sessions.sizes)
        if self.days_scale is not None:
            days = np.maximum.reduceat(days_of(data, "days_scale"), starts)[latest_first]
            self._weights *= np.exp((days - days.max(initial=0)) / self.days_scale)
        offsets, items, places = self._sessions.packed()
        by_item, order = _arrays.group(items, width)
        self._holders = SparseRows.from_offsets(by_item, owners(offsets)[order], places[order])
        rows = np.bincount(data.item_codes, minlength=width).clip(1)
        self._rarity = 1 + self.idf * np.log(max(1, len(sessions)) / rows)

    def score_items(self, batch: UserBatch) -> SparseRows:
        queries = _last_places(batch.events, len(self.data.item_vocabulary))
        lengths = np.diff(batch.events.offsets)
        parts = []
        for user, length in enumerate(lengths):
            _, items, places = queries.select(np.array([user])).packed()
            parts.append(self._votes(items, length - 1 - places))
        return vstack(parts)

    def _votes(self, items: Codes, ages: Floats) -> SparseRows:
        """One row, in which an item stands once for each neighbour that has it."""
        offsets, holders, places = self._holders.select(items).head(self.sample).packed()
        sessions, session_of = np.unique_inverse(holders)
        age_of = ages[owners(offsets)]
        worth = np.exp(-ages / self.query_scale)
        shared = np.bincount(session_of, np.exp(-age_of / self.query_scale), len(sessions))
        cosines = (shared * self._weights[sessions])[: self.sample] / (np.hypot.reduce(worth) or 1)
        nearest = np.argsort(-cosines, kind="stable")[: self.k]

        youngest, anchors = np.full(len(sessions), np.inf), np.zeros(len(sessions))
        np.minimum.at(youngest, session_of, age_of)
        np.maximum.at(anchors, session_of, places)
        votes = cosines[nearest] * np.exp(-youngest[nearest] / self.match_scale)
        offsets, voted, places = self._sessions.select(sessions[nearest]).packed()
        voter = owners(offsets)
        nearness = np.exp(-np.abs(places - anchors[nearest][voter]) / self.item_scale)
        scores = votes[voter] * nearness * self._rarity[voted]
        return SparseRows.from_offsets(np.array([0, len(voted)]), voted, scores)

    def _users_per_batch(self) -> float:
        return 256


def _last_places(events: Events, width: int) -> SparseRows:
    """Each history's distinct items, with the last place at which each stands."""
    pairs, pair_of = _arrays.factorize(owners(events.offsets) * np.int64(width) + events.items)
    places = np.zeros(len(pairs))
    np.maximum.at(places, pair_of, ranks(events.offsets).astype(float))
    offsets = np.searchsorted(pairs, np.arange(len(events.offsets)) * width)
    return SparseRows.from_offsets(offsets, pairs % max(1, width), places)
