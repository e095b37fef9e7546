"""Fit the rates of the kernels' cost estimate (lcsrec/lcs/costs.py) to this machine.

Each kernel is timed on a sweep of shapes, and the rates are moved until the estimates match those
times as ratios. Run it on an idle machine after changing a kernel, and copy the printed rates.
"""

import argparse
import itertools
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import shapes
from scipy.optimize import least_squares
from timing import once

from lcsrec.lcs import costs
from lcsrec.lcs.all_pairs import indexed
from lcsrec.lcs.index import EncodedIndex, Queries
from lcsrec.lcs.scoring import Scoring

_MOST_CYCLES = 1.5e9  # a longer run tells no more
_RESTRAINT = 0.3  # how strongly a rate that the shapes say little about stays where it is


class Trial(NamedTuple):
    index: EncodedIndex  # unused so far, so its estimate includes building the lists
    queries: Queries
    scoring: Scoring
    seconds: float


def trials(seed: int, step: int) -> Iterator[Trial]:
    for _, seqs, others in itertools.islice(shapes.sweep(seed), 0, None, step):
        for kernel, k in itertools.product(costs.KERNELS[1:], (None, 100)):
            fresh = partial(indexed, seqs, others, 0, kernel)
            index, queries = fresh()
            scoring = Scoring() if k is None else Scoring("sim2", k=k)
            if index.cost(scoring, queries) < _MOST_CYCLES:
                run = EncodedIndex.matrix if k is None else EncodedIndex.top
                times = [once(partial(run, fresh()[0], scoring, queries, 1))[0] for _ in range(3)]
                yield Trial(index, queries, scoring, min(times))


def log_errors(measured: list[Trial], rates: costs.Rates) -> np.ndarray:
    """Of the estimates, once the clock's speed is taken out."""
    current, costs.RATES = costs.RATES, rates
    errors = np.log([one.index.cost(one.scoring, one.queries) / one.seconds for one in measured])
    costs.RATES = current
    return errors - np.median(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--step", type=int, default=1, help="take only every so many shapes")
    options = parser.parse_args()
    measured = list(trials(options.seed, options.step))

    def scaled(log_factors: np.ndarray) -> costs.Rates:
        return costs.Rates(*(np.array(costs.RATES) * np.exp(log_factors)).tolist())

    def residuals(log_factors: np.ndarray) -> np.ndarray:
        return np.append(log_errors(measured, scaled(log_factors)), _RESTRAINT * log_factors)

    start = np.zeros(len(costs.RATES))
    fitted = scaled(least_squares(residuals, start, loss="soft_l1", max_nfev=8).x)
    print(f"{'':20}{'now':>8}{'fitted':>8}")
    for name, now, new in zip(costs.Rates._fields, costs.RATES, fitted, strict=True):
        print(f"{name:20}{now:8.3g}{new:8.3g}")
    errors = (np.exp(np.abs(log_errors(measured, rates)).mean()) for rates in (costs.RATES, fitted))
    print("{:20}{:7.2f}x{:7.2f}x over {} runs".format("mean error", *errors, len(measured)))


if __name__ == "__main__":
    main()
