"""The LCS of every pair of integer sequences: a dense matrix, or each one's top k."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from lcsrec._checks import one_of, whole_number
from lcsrec._kernels import _arrays
from lcsrec.data.ids import Ids
from lcsrec.similarity.costs import KERNELS
from lcsrec.similarity.engine import NORMALIZATIONS, Engine, Output
from lcsrec.similarity.neighbors import Neighbors
from lcsrec.similarity.origin import Origin
from lcsrec.similarity.problem import Problem, Targets
from lcsrec.similarity.raw import Symbols, as_collection, checked_delta


def lcs_matrix(
    seqs: Iterable[Symbols],
    others: Iterable[Symbols] | None = None,
    delta: int = 0,
    n_jobs: int | None = -1,
    *,
    kernel: str = "auto",
    progress: bool = False,
) -> NDArray[np.int32]:
    """The LCS length of each of `seqs` with each of `others`, or with each of `seqs`.

    Parameters
    ----------
    seqs, others : lists of integer sequences
    delta : int
        Symbols at most this far apart match.
    n_jobs : int
        Workers, as in joblib: -1 is every core.
    kernel : {"auto", "two-row", "count", "lanes", "sparse"}
    progress : bool
        Show a bar on standard error.

    Examples
    --------
    >>> lcs_matrix([[1, 2, 3], [2, 3], [3, 2]]).tolist()
    [[3, 2, 1], [2, 2, 1], [1, 1, 2]]
    """
    one_of("kernel", kernel, KERNELS)
    return Engine(kernel).matrix(_problem(seqs, others, delta, 0), Output(), n_jobs, progress)


def lcs_neighbors(
    seqs: Iterable[Symbols],
    k: int = 100,
    delta: int = 0,
    normalization: str = "sim2",
    n_jobs: int | None = -1,
    *,
    others: Iterable[Symbols] | None = None,
    confidence: int = 0,
    kernel: str = "auto",
    progress: bool = False,
) -> Neighbors:
    """For each of `seqs`, the k most similar of `others`, or of the rest of `seqs`.

    Ids are positions. `normalization` and `confidence` are as in `LCSSimilarity`, and the other
    options as in `lcs_matrix`.

    Examples
    --------
    >>> list(lcs_neighbors([[1, 2, 3, 4], [2, 4], [4, 1]], k=2)[0])
    [(1, 0.5), (2, 0.125)]
    """
    one_of("kernel", kernel, KERNELS)
    one_of("normalization", normalization, NORMALIZATIONS)
    output = Output(normalization, whole_number("confidence", confidence), whole_number("k", k))
    problem = _problem(seqs, others, delta, output.confidence)
    rows, columns = (Ids(np.arange(size), "sequence") for size in problem.shape)
    columns = rows if others is None else columns
    found = Engine(kernel).top(problem, output, n_jobs, progress)
    return Neighbors(rows, columns, found, Origin(k=output.k))


def _problem(
    seqs: Iterable[Symbols], others: Iterable[Symbols] | None, delta: int, confidence: int
) -> Problem:
    delta = checked_delta(delta)
    queries = as_collection(seqs, "seqs", delta)
    ranges = partial(_arrays.match_ranges, delta=delta)
    if others is None:
        return Targets(queries, confidence).against_themselves(ranges)
    return Targets(as_collection(others, "others", delta), confidence).against(queries, ranges)
