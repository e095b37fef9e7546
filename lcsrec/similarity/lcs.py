"""The δ-matching LCS similarity between users."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

import numpy as np

from lcsrec._checks import finite_number, one_of, whole_number
from lcsrec._kernels import _lists
from lcsrec._types import Array, Codes, Floats, Id
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions, check_interactions
from lcsrec.data.settings import saveable
from lcsrec.similarity.alignment import Alignment
from lcsrec.similarity.costs import KERNELS
from lcsrec.similarity.engine import NORMALIZATIONS, Engine, Output
from lcsrec.similarity.neighbors import Neighbors
from lcsrec.similarity.origin import Origin
from lcsrec.similarity.problem import Problem, Targets
from lcsrec.similarity.sequences import Ordering, Sequences, SymbolSource, build_sequences

ORDERS = ("item", "time", "popularity")
_PACKED_DELTA = 10  # one star, in the papers' packed symbols


@saveable
@dataclass(frozen=True)
class LCSSimilarity:
    """Compares users by the longest common subsequence of their histories.

    Parameters
    ----------
    symbols : "item", "rating", ItemFeatures or function
        What an interaction stands for. A function takes an item id and returns its features.
    delta : float, optional
        How far apart, in rating units, the ratings of two matching symbols may be. None ignores
        ratings.
    order : "item", "time", "popularity" or function
        A function takes the `Interactions` and returns a sort key for each row.
    preference : float or "mean", optional
        γ: keep only interactions rated at least this, or at least the user's mean.
    confidence : int
        τ: a pair whose LCS is shorter than this has similarity 0.
    normalization : {"sim1", "sim2", "sim3", "sim4", "sim5"}
        For an LCS of L and sequences of m and n: L, L²/(m·n), 2L/(m+n), L/max(m,n), L/min(m,n).
    max_length : int, optional
        Keep only this many of a user's most recent interactions, after γ.
    kernel : {"auto", "two-row", "count", "lanes", "sparse"}
        All give the same result.

    Examples
    --------
    >>> data = Interactions([1, 1, 2, 2], [5, 6, 6, 7], ratings=[4, 4, 5, 1])
    >>> LCSSimilarity(delta=1).matrix(data).tolist()
    [[1.0, 0.25], [0.25, 1.0]]
    """

    symbols: SymbolSource = "item"
    delta: float | None = None
    order: Ordering = "item"
    preference: float | str | None = None
    confidence: int = 0
    normalization: str = "sim2"
    _: KW_ONLY
    max_length: int | None = None
    kernel: str = "auto"

    def __post_init__(self) -> None:
        settle = partial(object.__setattr__, self)
        if not isinstance(self.symbols, ItemFeatures) and not callable(self.symbols):
            one_of("symbols, unless ItemFeatures or a function,", self.symbols, ["item", "rating"])
        if not callable(self.order):
            one_of("order, unless a function,", self.order, ORDERS)
        if self.delta is not None:
            settle("delta", finite_number("delta", self.delta, 0))
        elif self.symbols == "rating":
            raise ValueError('symbols="rating" needs delta; delta=0 matches equal ratings')
        if isinstance(self.preference, str):
            one_of("preference, unless a number,", self.preference, ["mean"])
        elif self.preference is not None:
            settle("preference", finite_number("preference", self.preference))
        settle("confidence", whole_number("confidence", self.confidence))
        if self.max_length is not None:
            settle("max_length", whole_number("max_length", self.max_length, 1))
        one_of("normalization", self.normalization, NORMALIZATIONS)
        one_of("kernel", self.kernel, KERNELS)

    def sequences(self, data: Interactions, training: Interactions | None = None) -> Sequences:
        """Each user's symbols. For new histories, `training` decides the popularity order."""
        self._check(check_interactions(data), is_training=training is None)
        return build_sequences(
            data, self.symbols, self.delta, self.order, self.preference, self.max_length, training
        )

    def matrix(
        self,
        data: Interactions,
        n_jobs: int | None = -1,
        *,
        users: Iterable[Id] | None = None,
        kernel: str | None = None,
        progress: bool = False,
    ) -> Floats:
        """All similarities, in the order of `data.user_ids`; or the rows of `users`, as listed."""
        search = LCSSearch(self._on(kernel), data)
        rows = None if users is None else data.user_index.positions(users)
        return search.engine.matrix(search.problem(rows), self.output(None), n_jobs, progress)

    def neighbors(
        self,
        data: Interactions,
        k: int = 100,
        n_jobs: int | None = -1,
        *,
        users: Iterable[Id] | None = None,
        kernel: str | None = None,
        progress: bool = False,
    ) -> Neighbors:
        """The k most similar other users of every user, or of `users`. Memory is O(users × k)."""
        output = self.output(whole_number("k", k))
        search = LCSSearch(self._on(kernel), data)
        index, rows = data.user_index.subset(users)
        problem = search.problem(None if users is None else rows)
        found = search.engine.top(problem, output, n_jobs, progress)
        return Neighbors(index, data.user_index, found, Origin(self, data, output.k))

    def search(self, data: Interactions) -> "LCSSearch":
        """An index of `data`, whose `nearest` finds the neighbours of new histories."""
        search = LCSSearch(self, data)
        search.engine.prepare(search.problem(np.empty(0, np.int32)))
        return search

    def align(self, data: Interactions, first: Id, second: Id) -> Alignment:
        """One longest common subsequence of two users."""
        positions = np.unique(check_interactions(data).user_index.positions([first, second]))
        # A function may order by anything in the data, so it sees all of it.
        pair = data if callable(self.order) else data.of_users(positions)
        return Alignment.between(self.sequences(pair, data), first, second)

    def output(self, k: int | None) -> Output:
        return Output(self.normalization, self.confidence, k)

    def _on(self, kernel: str | None) -> "LCSSimilarity":
        return self if kernel is None else replace(self, kernel=kernel)

    def _check(self, data: Interactions, is_training: bool) -> None:
        levels = data.rating_levels
        for name, value in ("delta", self.delta), ("preference", self.preference):
            if value is not None and levels is None and len(data):
                way_out = "; counts_to_ratings() (--counts-to-ratings) makes ratings of its counts"
                raise ValueError(
                    f"{name} needs ratings, and the data has none"
                    + (way_out if data.counts is not None else "")
                )
        if data.times is None and len(data) and (self.order == "time" or self.max_length):
            name = 'order="time"' if self.order == "time" else "max_length"
            raise ValueError(f"{name} needs times, and the data has none")
        if is_training and self.delta and levels is not None and len(levels):
            span = levels[-1] - levels[0]
            if self.delta >= max(_PACKED_DELTA, span):
                raise ValueError(
                    f"delta={self.delta:g} spans the whole rating scale ({levels[0]:g} to "
                    f"{levels[-1]:g}). delta is in rating units: the papers' δ = 10 is delta=1, "
                    "and delta=None ignores ratings"
                )


class LCSSearch:
    """The sequences of one data set, ready for the kernels."""

    def __init__(self, similarity: LCSSimilarity, data: Interactions) -> None:
        self.similarity, self.data = similarity, data
        sequences = similarity.sequences(data)
        self.targets = Targets(sequences.collection(), similarity.confidence)
        # Only the vocabularies are needed from here on.
        self.sequences = replace(sequences, symbols=sequences.symbols[:0].copy())
        self.engine = Engine(similarity.kernel)

    def problem(self, rows: Codes | None = None) -> Problem:
        """The users at `rows`, or all, against all."""
        return self.targets.against_themselves(self.sequences.match_ranges, rows)

    def problem_for(self, histories: Interactions) -> Problem:
        queries = self.similarity.sequences(histories, self.data)
        ranges = partial(queries.match_ranges, among=self.sequences)
        return self.targets.against(queries.collection(), ranges)

    def nearest(self, histories: Interactions, k: int = 100, n_jobs: int | None = -1) -> Neighbors:
        """The k users most similar to each new history."""
        output = self.similarity.output(whole_number("k", k))
        found = self.engine.top(self.problem_for(histories), output, n_jobs, False)
        origin = Origin(self.similarity, self.data, output.k)
        return Neighbors(histories.user_index, self.data.user_index, found, origin)

    def matrix(self, histories: Interactions, n_jobs: int | None = -1) -> Floats:
        """The similarity of each new history with each user."""
        output = self.similarity.output(None)
        return self.engine.matrix(self.problem_for(histories), output, n_jobs, False)

    def digests(self) -> Array:
        """64 bits for each user that change whenever the user's similarities could."""
        collection = self.targets.collection
        keys, ratings = self.sequences.identities(collection.alphabet)
        ordered = not collection.aligned  # else every order gives the same lengths
        return _lists.sequence_digests(collection.offsets, collection.codes, keys, ratings, ordered)
