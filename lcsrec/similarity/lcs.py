"""The δ-matching LCS similarity between users."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

import numpy as np

from lcsrec._core.checks import finite_number, limit, one_of, whole_number
from lcsrec._core.errors import InputError
from lcsrec._core.rows import SparseRows
from lcsrec._types import Floats, Id
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions, check_interactions, require_times
from lcsrec.lcs.costs import KERNELS
from lcsrec.lcs.encoding import EncodedSequences
from lcsrec.lcs.index import EncodedIndex, NewQueries, Queries
from lcsrec.lcs.scoring import NORMALIZATIONS, Scoring, depth_for
from lcsrec.ranking.neighbors import Neighbors
from lcsrec.ranking.provenance import Provenance
from lcsrec.similarity import sequences as steps
from lcsrec.similarity.alignment import Alignment
from lcsrec.similarity.base import Asking, Comparer, Search, Similarity
from lcsrec.similarity.sequences import Alphabet, Ordering, Sequences, SymbolSource

ORDERS = ("item", "time", "popularity")
TIES = ("row", "item")
_PACKED_DELTA = 10  # one star, in the papers' packed symbols


@dataclass(frozen=True)
class LCSSimilarity(Similarity):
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
    ties : {"row", "item"}
        How a user's equal times are ordered: as their rows came, or by item id (for baskets).
    kernel : {"auto", "two-row", "count", "lanes", "patience", "short", "sparse"}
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
    ties: str = "row"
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
            raise InputError('symbols="rating" needs delta; delta=0 matches equal ratings')
        if isinstance(self.preference, str):
            one_of("preference, unless a number,", self.preference, ["mean"])
        elif self.preference is not None:
            settle("preference", finite_number("preference", self.preference))
        settle("confidence", whole_number("confidence", self.confidence))
        if self.max_length is not None:
            settle("max_length", whole_number("max_length", self.max_length, 1))
        one_of("normalization", self.normalization, NORMALIZATIONS)
        one_of("ties", self.ties, TIES)
        one_of("kernel", self.kernel, KERNELS)

    @property
    def is_bounded(self) -> bool:
        return self.normalization != "sim1"

    @property
    def uses_item_features(self) -> bool:
        return isinstance(self.symbols, ItemFeatures)

    def sequences(self, data: Interactions, training: Interactions | None = None) -> Sequences:
        """Each user's symbols. For new histories, `training` decides the popularity order."""
        is_training = training is None
        self._check(check_interactions(data), is_training)
        kept = steps.filter_rows(data, self.preference, self.max_length, self.ties)
        popular_in = data if training is None else training
        offsets, rows = steps.arrange_rows(data, kept, self.order, self.ties, popular_in)
        return steps.encode_rows(data, offsets, rows, self.symbols, self.delta, is_training)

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
        return Similarity.matrix(self._on(kernel), data, n_jobs, users=users, progress=progress)

    def neighbors(
        self,
        data: Interactions,
        k: int | None = None,
        n_jobs: int | None = -1,
        *,
        threshold: float | None = None,
        users: Iterable[Id] | None = None,
        kernel: str | None = None,
        progress: bool = False,
    ) -> Neighbors:
        """The k most similar other users of every user, or of `users`.

        With `threshold`, only similarities of at least that count. Without k, a list then holds
        all of them, and otherwise 100. Memory follows the size of the result.
        """
        k, threshold = depth_for(k, threshold)
        everyone = check_interactions(data).user_vocabulary
        chosen, rows = (None, None) if users is None else everyone.subset(users)
        index = self._on(kernel)._search(data).index
        find = index.top if threshold is None else index.above
        found = find(scoring_of(self, limit("k", k), threshold or 0), rows, n_jobs, progress)
        provenance = Provenance(self, data, k, threshold, self.is_bounded)
        return Neighbors(chosen, everyone, found, provenance)

    def search(self, data: Interactions) -> LCSSearch:
        """An index of `data`, whose `nearest` finds the neighbours of new histories."""
        search = self._search(data)
        search.index.prepare()
        return search

    def comparer(self, data: Interactions) -> Comparer:
        return partial(self.search(data).matrix, n_jobs=1)

    def align(self, data: Interactions, first: Id, second: Id) -> Alignment:
        """One longest common subsequence of two users."""
        positions = np.unique(check_interactions(data).user_vocabulary.positions([first, second]))
        # A function may order by anything in the data, so it sees all of it.
        pair = data if callable(self.order) else data.of_users(positions)
        return Alignment.between(self.sequences(pair, data), first, second)

    def _search(self, data: Interactions) -> LCSSearch:
        return LCSSearch(self, data)

    def _on(self, kernel: str | None) -> LCSSimilarity:
        return self if kernel is None else replace(self, kernel=kernel)

    def _check(self, data: Interactions, is_training: bool) -> None:
        if not len(data):
            return
        levels = data.columns.get("rating_levels")
        for name, value in ("delta", self.delta), ("preference", self.preference):
            if value is not None and levels is None:
                hint = "; counts_to_ratings() (--counts-to-ratings) makes ratings of its counts"
                hint = hint if "counts" in data.roles else ""
                raise InputError(f"{name} needs ratings, and the data has none{hint}")
        if self.order == "time" or self.max_length:
            require_times(data, 'order="time"' if self.order == "time" else "max_length")
        if not is_training or levels is None or not self.delta:
            return
        if self.delta >= max(_PACKED_DELTA, levels[-1] - levels[0]):
            raise InputError(
                f"delta={self.delta:g} spans the whole rating scale ({levels[0]:g} to "
                f"{levels[-1]:g}). delta is in rating units: the papers' δ = 10 is delta=1, "
                "and delta=None ignores ratings"
            )


class LCSSearch(Search):
    """The sequences of one data set in an index, which answers in place of whole rows."""

    similarity: LCSSimilarity

    def __init__(self, similarity: LCSSimilarity, data: Interactions) -> None:
        super().__init__(similarity, data)
        self.alphabet, encoded = _encode(similarity, data, None)
        self.index = EncodedIndex(
            encoded,
            self.alphabet.match_ranges,
            shortest=similarity.confidence,
            kernel=similarity.kernel,
        )

    def _matrix(self, asking: Asking, n_jobs: int | None, progress: bool) -> Floats:
        return self.index.matrix(
            scoring_of(self.similarity), self._queries(asking), n_jobs, progress
        )

    def _top(self, asking: Asking, k: int, n_jobs: int | None, progress: bool) -> SparseRows:
        return self.index.top(
            scoring_of(self.similarity, k), self._queries(asking), n_jobs, progress
        )

    def _queries(self, asking: Asking) -> Queries:
        if not isinstance(asking, Interactions):
            return asking
        alphabet, encoded = _encode(self.similarity, asking, self.data)
        return NewQueries(encoded, partial(alphabet.match_ranges, among=self.alphabet))


def scoring_of(similarity: LCSSimilarity, k: int | None = None, least: float = 0) -> Scoring:
    return Scoring(similarity.normalization, similarity.confidence, k, least)


def _encode(
    similarity: LCSSimilarity, data: Interactions, training: Interactions | None
) -> tuple[Alphabet, EncodedSequences]:
    sequences = similarity.sequences(data, training)
    distinct = similarity.symbols == "item" and not data.columns.has_repeats
    aligned = distinct and similarity.order in ("item", "popularity")
    encoded = EncodedSequences(
        sequences.offsets, sequences.symbols, distinct=distinct, aligned=aligned
    )
    return sequences.alphabet, encoded
