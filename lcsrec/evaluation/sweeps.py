"""A grid of user-kNN settings, with the work that they have in common done once."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lcsrec._core import memory
from lcsrec._core.checks import finite_number, limit, one_of, whole_number
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._core.parallel import for_rows
from lcsrec._core.progress import counted, ticking
from lcsrec._core.rows import SparseRows
from lcsrec._core.topk import TopLists, TopN, WeightedSum, dense_top
from lcsrec._types import Floats
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions
from lcsrec.data.splits import Split
from lcsrec.evaluation.next_cases import NextCases
from lcsrec.evaluation.protocol import as_splits, checked_cutoffs, checked_test_set, chosen_metrics
from lcsrec.evaluation.results import Results, Row
from lcsrec.lcs.scoring import Scoring
from lcsrec.metrics import AVERAGINGS, LIST_METRICS, mean_of, measure
from lcsrec.metrics.hits import TestSet
from lcsrec.ranking.neighbors import aligned
from lcsrec.recommenders.user_knn import list_cost
from lcsrec.similarity.base import FindsNeighbors
from lcsrec.similarity.lcs import LCSSearch, LCSSimilarity, scoring_of

_MOST_SHARED_CELLS = 1 << 28  # beyond 1 GB of lengths, each variant gets a top-k pass of its own
_OF_SEQUENCES = ("symbols", "delta", "order", "preference", "max_length", "ties")
_OF_LENGTHS = ("confidence", "normalization")


class _Combination(NamedTuple):
    labels: Row  # as the table shows them
    settings: Row


def sweep(
    splits: Interactions | Split | Iterable[Split],
    k: Iterable[int] = (5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100),
    *,
    q: Iterable[float] = (1,),
    others: Mapping[str, FindsNeighbors] | None = None,
    cutoff: int | Iterable[int] = 5,
    relevant: float | None = None,
    features: ItemFeatures | None = None,
    metrics: Iterable[str] = ("ndcg",),
    averaging: str = "all",
    fill: str | None = "popular",
    n_jobs: int | None = -1,
    progress: bool = False,
    **grid: Any,
) -> Results:
    """Evaluate `UserKNN` on every combination of the given settings, on every split.

    One LCS pass serves all normalizations, τ and k, and each k's scores grow from the last's.

    Parameters
    ----------
    splits : Interactions, Split or list of Split
        Plain data is split by ``k_fold(data, 5)``.
    k, q : lists
    others : mapping from names to similarities, optional
        Swept over k and q beside LCS.
    **grid
        A list of values for any setting of `LCSSimilarity`. Features and functions go in a
        mapping from names, which the table shows. ``symbols=[]`` leaves LCS out.
    cutoff, relevant, features, metrics, averaging
        As in `evaluate`.

    Examples
    --------
    >>> from lcsrec import synthetic_data
    >>> data = synthetic_data(200, 300, 5000).interactions
    >>> sweep(data, k=[10, 50], delta=[0, 1], normalization=["sim1", "sim2"]).mean().columns
    ['delta', 'normalization', 'k', 'ndcg', 'coverage']
    """
    one_of("fill", fill, ["popular", None])
    one_of("averaging", averaging, AVERAGINGS)
    cuts = tuple(sorted({limit("k", whole_number("k", cut)) for cut in _listed(k)}))
    powers = [finite_number("q", power, 0) for power in _listed(q)]
    if not cuts:
        raise InputError("k needs at least one value")
    for name in grid:
        one_of("a setting to sweep", name, _OF_SEQUENCES + _OF_LENGTHS)
    bases, variants = _combinations(grid, _OF_SEQUENCES), _combinations(grid, _OF_LENGTHS)
    for _, settings in bases + variants:
        LCSSimilarity(**settings)  # a mistake shows now, not an hour in
    cutoffs, metrics, trials = checked_cutoffs(cutoff), _listed(metrics), as_splits(splits)
    for name in metrics:
        one_of("a sweep's metric", name, LIST_METRICS)

    def steps() -> Iterator[list[Row]]:
        for number, split in enumerate(trials, 1):
            if isinstance(split, NextCases):
                raise InputTypeError("a sweep needs splits of known users, such as last_n's")
            test_set = checked_test_set(split, relevant, features)
            names, train = chosen_metrics(test_set, metrics), test_set.train
            scorer = _Scorer(test_set, names, averaging, cutoffs, cuts, powers, fill, n_jobs)
            named = {"similarity": "LCS"} if others else {}
            for base in bases:
                passes = _lcs_neighbors(
                    LCSSimilarity(**base.settings), variants, train, cuts[-1], n_jobs
                )
                for variant, found in zip(variants, passes, strict=True):
                    yield scorer.rows(found, named | base.labels | variant.labels, number)
            for name, similarity in (others or {}).items():
                other = aligned(
                    similarity.neighbors(train, cuts[-1], n_jobs), train.user_vocabulary
                )
                yield scorer.rows(other.encoded.rows.whole(), {"similarity": name}, number)

    total = len(trials) * (len(bases) * len(variants) + len(others or {}))
    with ticking("sweeping", progress):
        rows = counted(steps(), "settings", progress, total)
        return Results(
            itertools.chain.from_iterable(rows), cutoffs[0] if len(cutoffs) == 1 else None
        )


def _listed(values: Any) -> list[Any]:
    is_one = isinstance(values, str | ItemFeatures) or not isinstance(values, Iterable)
    return [values] if is_one else list(values)


def _combinations(grid: dict[str, Any], names: tuple[str, ...]) -> list[_Combination]:
    combinations = [_Combination({}, {})]
    for name in filter(grid.__contains__, names):
        values = grid[name]
        if isinstance(values, Mapping):
            labelled = list(values.items())
        else:
            labelled = [(value, value) for value in _listed(values)]
            if any(callable(value) or isinstance(value, ItemFeatures) for value, _ in labelled):
                raise InputTypeError(
                    f'features and functions need names: {name}={{"genres": genres}}'
                )
        combinations = [
            _Combination(labels | {name: label}, settings | {name: value})
            for labels, settings in combinations
            for label, value in labelled
        ]
    return combinations


def _lcs_neighbors(
    base: LCSSimilarity,
    variants: list[_Combination],
    data: Interactions,
    k: int,
    n_jobs: int | None,
) -> Iterator[SparseRows]:
    """For each variant in turn, from one matrix of lengths if that is worth it."""
    similarities = [replace(base, **variant.settings) for variant in variants]
    users = len(data.user_vocabulary)
    if len(variants) < 2 or users**2 > _MOST_SHARED_CELLS or not memory.fits(8 * users**2):
        yield from (one.neighbors(data, k, n_jobs).encoded.rows.whole() for one in similarities)
        return
    index = LCSSearch(base, data).index
    lengths, own = index.matrix(Scoring(), None, n_jobs), np.arange(users, dtype=np.int32)

    def scores(scoring: Scoring, rows: slice) -> Floats:
        return scoring.normalize(lengths[rows], index.sizes[rows], index.sizes)

    for similarity in similarities:
        yield dense_top(partial(scores, scoring_of(similarity)), own, (users, users), k, n_jobs)


@dataclass(frozen=True)
class _Scorer:
    """Measures the user kNN at every k and q, from one set of neighbours."""

    test_set: TestSet
    metrics: list[str]
    averaging: str
    cutoffs: list[int]
    cuts: tuple[int, ...]
    powers: list[float]
    fill: str | None
    n_jobs: int | None

    def rows(self, neighbors: SparseRows, labels: Row, split: int) -> list[Row]:
        rows = []
        for power in self.powers:
            items, _, sizes, scored = self._lists(neighbors.power(power))
            named = labels if self.powers == [1] else labels | {"q": power}
            for place, k in enumerate(self.cuts):
                hits = self.test_set.mark_hits(items[:, place], sizes[:, place], scored[:, place])
                row = named | {"k": k, "split": split}
                for cutoff, name in itertools.product(self.cutoffs, self.metrics):
                    column = f"{name}@{cutoff}" if len(self.cutoffs) > 1 else name
                    row[column] = mean_of(measure(name, hits.at(cutoff), self.averaging))
                rows.append(row)
        return rows

    def _lists(self, neighbors: SparseRows) -> TopLists:
        train, users = self.test_set.train, self.test_set.in_training
        known = np.flatnonzero(users >= 0)
        neighbors = neighbors.select(users[known]).scatter(known, len(users))
        fillers = train.by_popularity if self.fill else np.empty(0, np.int32)
        top = TopN(len(train.item_vocabulary), self.cutoffs[-1], None, fillers)
        lists, seen = top.allocate(len(users), len(self.cuts)), self.test_set.training_items

        def score(rows: slice) -> None:
            sums = WeightedSum(neighbors.select(rows), train.weights.whole())
            lists.put(rows, top.select_sums(sums, seen.select(rows), self.cuts))

        for_rows(score, np.full(len(users), list_cost(train, self.cuts[-1])), self.n_jobs)
        return lists
