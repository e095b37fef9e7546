"""What each kernel would cost, in CPU cycles for each query. The constants were measured."""

from typing import NamedTuple

import numpy as np

from lcsrec._kernels import simd
from lcsrec._types import Floats
from lcsrec.similarity.indexes import popular_codes, tile_size
from lcsrec.similarity.problem import Problem

_LANES = simd.VECTOR_LANES
_STEP = 1.45 if _LANES == 8 else 1.7  # one vector of the lanes kernel past one symbol


class Estimate(NamedTuple):
    kernel: str
    mirror: bool  # compute each pair once, and give the result to both of its sequences
    per_query: Floats
    setup: float

    @property
    def total(self) -> float:
        return self.setup + float(self.per_query.sum())


def cheapest(
    problem: Problem, kernel: str, k: int | None, may_mirror: bool, indexed: bool
) -> Estimate:
    """The best way to run a kernel, or any kernel for "auto". `k` is None for a matrix."""
    if kernel == "auto" and problem.aligned:
        kernel = "count"
    mirrors = (False, True) if may_mirror and problem.symmetric else (False,)
    estimates = [
        estimate(problem, k, mirror)
        for name, estimate in _ESTIMATORS.items()
        for mirror in mirrors
        if name == kernel or (kernel == "auto" and name != "two-row")
        if not (mirror and name == "count")
    ]
    return min(estimates, key=lambda estimate: estimate.total - indexed * estimate.setup)


def _handing_over(problem: Problem, k: int | None, mirror: bool) -> float:
    """What it costs to give one query's row to the sink, beyond sweeping it."""
    n = len(problem.targets.ids)
    if k is None:
        return (1.8 if mirror else 0.5) * n
    return 80 * min(k, n) + (3 * n + 150 * min(k, n) if mirror else 0)


def _two_row(problem: Problem, k: int | None, mirror: bool) -> Estimate:
    lengths = problem.targets.lengths
    symbols = np.cumsum(lengths) if mirror else lengths.sum()
    costs = 2.0 * problem.queries.lengths * symbols + _handing_over(problem, k, mirror)
    return Estimate("two-row", mirror, costs, 0)


def _lanes(problem: Problem, k: int | None, mirror: bool) -> Estimate:
    m, lengths = problem.queries.lengths, problem.targets.lengths
    total = float(lengths.sum())
    symbols: float | Floats = total
    if mirror:
        symbols = np.repeat((total - np.cumsum(lengths))[::_LANES], _LANES)[: len(m)]
    pairs = np.arange(len(lengths), 0, -1) if mirror else len(lengths)
    words = (m + 61) // 62
    strips = (words + 6) // 7
    busy = min(_LANES, len(m))
    hit = -np.expm1(-busy * problem.matches / (total * strips))
    kept = np.minimum(1, hit * np.where(strips > 1, 1.2, 0.8))
    filtered = 1.3 * strips + kept * (_STEP + 0.3) * words
    per_symbol = np.minimum(filtered, _STEP * words + 0.3) if problem.alphabet <= 1024 else filtered
    fields = np.clip(63 // (m + 1), 1, 8)
    sharing = np.minimum(len(m), _LANES * fields)
    per_symbol = np.where(words == 1, 2.2 / sharing, per_symbol / busy)
    per_pair = np.where(words == 1, 2.0, (70 * strips + _LANES * words) / busy)
    costs = symbols * per_symbol + pairs * per_pair + 70 * m * (1 + pairs // 4096)
    costs += (problem.selves >= 0) * (1 - kept) * words * m  # a query keeps all its own symbols
    return Estimate("lanes", mirror, costs + _handing_over(problem, k, mirror), 0)


def _postings_setup(problem: Problem) -> tuple[float, Floats]:
    """The cost of building the lists, and for each query of finding them and sweeping its row."""
    n = len(problem.targets.ids)
    tiles = -(-n // tile_size(problem))
    visits = 30.0 * tiles * problem.queries.lengths
    sweeps = np.minimum(n / (2 * _LANES), 30 * problem.matches)
    return 12.0 * len(problem.targets.codes) + 3 * tiles * problem.alphabet, visits + sweeps


def _sparse(problem: Problem, k: int | None, mirror: bool) -> Estimate:
    lengths = problem.targets.lengths
    setup, overhead = _postings_setup(problem)
    match_costs = lengths * np.where(lengths <= 64, 7.0, np.where(lengths <= 4096, 24, 30))
    per_match = (
        np.cumsum(match_costs) - match_costs if mirror else match_costs.sum()
    ) / lengths.sum()
    costs = problem.matches * per_match + (2 if k is None else 4) * overhead
    if not problem.distinct and (problem.stops - problem.lows > 1).any():
        costs += problem.matches * 8 * np.log2(2 + problem.matches / problem.queries.lengths)
    if k is None:
        costs += 2 * np.minimum(problem.matches, len(lengths))
    return Estimate("sparse", mirror, costs + _handing_over(problem, k, mirror), 1.5 * setup)


def _count(problem: Problem, k: int | None, mirror: bool) -> Estimate:
    queries, lengths = problem.queries, problem.targets.lengths
    n, m = len(lengths), queries.lengths
    setup, overhead = _postings_setup(problem)
    per_code = 1.5 * problem.reach
    popular = popular_codes(problem)
    per_code[popular] = n / (16 * _LANES)
    costs = overhead + _handing_over(problem, k, mirror)
    costs += problem.per_query(per_code)
    if not problem.aligned:
        # Pairs with two matches or more need their LCS, unless the k-th score rules them out.
        mean = float(lengths.mean())
        typical = float(np.dot(lengths, lengths.astype(np.float64))) / (n * mean)
        overlap = problem.matches / n
        doubtful = n * np.minimum(1, overlap**2 * typical / mean / 2)
        if k is not None:
            doubtful = np.minimum(doubtful, 3 * k + n * np.minimum(1, (overlap / 6) ** 2))
        text = np.where(overlap > 1, mean, typical) if k is None else mean
        costs += doubtful * (100 + text * np.minimum(4 + m / _LANES, 30 + m / (16 * _LANES)))
    return Estimate("count", mirror, costs, setup + 3 * problem.reach[popular].sum())


_ESTIMATORS = {"two-row": _two_row, "count": _count, "lanes": _lanes, "sparse": _sparse}
KERNELS = ("auto", *_ESTIMATORS)
