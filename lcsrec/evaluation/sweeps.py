"""A grid of user-kNN settings, with the work that they have in common done once."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lcsrec._checks import finite_number, one_of, whole_number
from lcsrec._types import Check
from lcsrec._workers import Block, Workers
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions
from lcsrec.data.rows import Rows
from lcsrec.data.splits import Split
from lcsrec.evaluation.metrics import LIST_METRICS, Judge, mean_of
from lcsrec.evaluation.results import Results, Row
from lcsrec.evaluation.runs import as_splits, checked_cutoffs
from lcsrec.similarity.dense import top_by_blocks
from lcsrec.similarity.engine import Output
from lcsrec.similarity.lcs import LCSSearch, LCSSimilarity
from lcsrec.similarity.protocol import Similarity
from lcsrec.similarity.selection import Selection

_MOST_SHARED_CELLS = 1 << 28  # beyond 1 GB of lengths, each variant gets a top-k pass of its own
_OF_SEQUENCES = ("symbols", "delta", "order", "preference", "max_length")
_OF_LENGTHS = ("confidence", "normalization")


def sweep(
    splits: Interactions | Split | Iterable[Split],
    k: Iterable[int] = (5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100),
    *,
    q: Iterable[float] = (1,),
    others: Mapping[str, Similarity] | None = None,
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
    cuts = tuple(sorted({min(whole_number("k", cut), 2**31) for cut in _listed(k)}))
    powers = [finite_number("q", power, 0) for power in _listed(q)]
    if not cuts:
        raise ValueError("k needs at least one value")
    for name in grid:
        one_of("a setting to sweep", name, _OF_SEQUENCES + _OF_LENGTHS)
    bases, variants = _combinations(grid, _OF_SEQUENCES), _combinations(grid, _OF_LENGTHS)
    for _, settings in bases + variants:
        LCSSimilarity(**settings)  # a mistake shows now, not an hour in
    cutoffs, metrics, splits = checked_cutoffs(cutoff), _listed(metrics), as_splits(splits)
    for name in metrics:
        one_of("a sweep's metric", name, LIST_METRICS)

    def steps() -> Iterator[list[Row]]:
        for number, (train, test) in enumerate(splits, 1):
            judge = Judge(train, test, relevant, features, averaging)
            scorer = _Scorer(judge, judge.chosen(metrics), cutoffs, cuts, powers, fill, n_jobs)
            for labels, settings in bases:
                passes = _lcs_neighbors(
                    LCSSimilarity(**settings), variants, train, cuts[-1], n_jobs
                )
                for (more, _), found in zip(variants, passes, strict=True):
                    named = {"similarity": "LCS"} if others else {}
                    yield scorer.rows(found, named | labels | more, number)
            for name, similarity in (others or {}).items():
                found = (
                    similarity.neighbors(train, cuts[-1], n_jobs).aligned_to(train.user_index).rows
                )
                yield scorer.rows(found, {"similarity": name}, number)

    from tqdm import tqdm

    total = len(splits) * (len(bases) * len(variants) + len(others or {}))
    rows = tqdm(steps(), total=total, leave=False, disable=not progress)
    return Results(itertools.chain.from_iterable(rows))


def _listed(values: Any) -> list[Any]:
    is_one = isinstance(values, str | ItemFeatures) or not isinstance(values, Iterable)
    return [values] if is_one else list(values)


def _combinations(grid: dict[str, Any], names: tuple[str, ...]) -> list[tuple[Row, Row]]:
    """The labels and the settings of each."""
    axes = {}
    for name in (name for name in names if name in grid):
        values = grid[name]
        if isinstance(values, Mapping):
            axes[name] = list(values.items())
        else:
            axes[name] = [(value, value) for value in _listed(values)]
            if any(callable(value) or isinstance(value, ItemFeatures) for value, _ in axes[name]):
                raise TypeError(f'features and functions need names: {name}={{"genres": genres}}')
    return [
        (
            {name: pair[0] for name, pair in zip(axes, pairs, strict=True)},
            {name: pair[1] for name, pair in zip(axes, pairs, strict=True)},
        )
        for pairs in itertools.product(*axes.values())
    ]


def _lcs_neighbors(
    base: LCSSimilarity,
    variants: list[tuple[Row, Row]],
    data: Interactions,
    k: int,
    n_jobs: int | None,
) -> Iterator[Rows]:
    similarities = [replace(base, **settings) for _, settings in variants]
    if len(variants) < 2 or len(data.user_index) ** 2 > _MOST_SHARED_CELLS:
        yield from (similarity.neighbors(data, k, n_jobs).rows for similarity in similarities)
        return
    search = LCSSearch(base, data)
    lengths = search.engine.matrix(search.problem(), Output(), n_jobs, False)
    sizes, own = search.targets.collection.lengths, np.arange(len(lengths), dtype=np.int32)

    def scores(output: Output, rows: slice) -> Any:
        return output.normalize(lengths[rows], sizes[rows], sizes)

    for similarity in similarities:
        yield top_by_blocks(partial(scores, similarity.output(None)), own, lengths.shape, k, n_jobs)


@dataclass(frozen=True)
class _Scorer:
    judge: Judge
    metrics: list[str]
    cutoffs: list[int]
    cuts: tuple[int, ...]
    powers: list[float]
    fill: str | None
    n_jobs: int | None

    def rows(self, neighbors: Rows, labels: Row, split: int) -> list[Row]:
        judge, rows = self.judge, []
        for power in self.powers:
            lists = self._lists(neighbors.powered(power))
            for place, cut in enumerate(self.cuts):
                judged = judge.judge(
                    lists.columns[:, place], lists.sizes[:, place], lists.scored[:, place]
                )
                means = {
                    f"{name}@{n}" if len(self.cutoffs) > 1 else name: mean_of(
                        judge.measure(name, judged, n)
                    )
                    for n in self.cutoffs
                    for name in self.metrics
                }
                named = {} if self.powers == [1] else {"q": power}
                rows.append(labels | named | {"k": cut, "split": split} | means)
        return rows

    def _lists(self, neighbors: Rows) -> Any:
        train, users = self.judge.train, self.judge.in_training
        known = np.flatnonzero(users >= 0)
        neighbors, seen = (
            rows.select(users[known]).placed(known, len(users))
            for rows in (neighbors, train.weights)
        )
        fillers = train.by_popularity[: None if self.fill else 0]
        selection = Selection(len(train.item_index), self.cutoffs[-1], None, fillers)
        lists = selection.allocate(len(users), len(self.cuts))

        def score(job: None, block: Block, check: Check) -> None:
            rows = slice(block.first, block.stop)
            found = selection.from_sums(
                neighbors.select(rows), train.weights, seen.select(rows), self.cuts, check
            )
            lists.put(block.first, found)

        costs = 3000.0 + 8 * neighbors.sizes * len(train) / len(train.user_index)
        workers = Workers(self.n_jobs, costs.sum(), local=True)
        workers.finish(score, None, workers.blocks(costs))
        return lists
