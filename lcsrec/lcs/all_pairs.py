"""The LCS of every pair of integer sequences: a dense matrix, or each one's top k."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from lcsrec._core.checks import one_of, whole_number
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._kernels import _arrays
from lcsrec.lcs.costs import KERNELS
from lcsrec.lcs.index import NewQueries, SequenceIndex
from lcsrec.lcs.inputs import Symbols, checked_delta, encode
from lcsrec.lcs.scoring import NORMALIZATIONS, Scoring
from lcsrec.ranking.neighbors import Neighbors
from lcsrec.ranking.provenance import Provenance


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
    index, queries = indexed(seqs, others, delta, kernel)
    return index.matrix(Scoring(), queries, n_jobs, progress)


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
    one_of("normalization", normalization, NORMALIZATIONS)
    scoring = Scoring(normalization, whole_number("confidence", confidence), whole_number("k", k))
    index, queries = indexed(seqs, others, delta, kernel, scoring.confidence)
    rows = index.top(scoring, queries, n_jobs, progress)
    own = None if queries is None else Vocabulary(np.arange(rows.height), "sequence")
    provenance = Provenance(k=scoring.k, bounded=normalization != "sim1")
    return Neighbors(own, Vocabulary(np.arange(len(index)), "sequence"), rows, provenance)


def indexed(
    seqs: Iterable[Symbols],
    others: Iterable[Symbols] | None,
    delta: int,
    kernel: str,
    shortest: int = 0,
) -> tuple[SequenceIndex, NewQueries | None]:
    """An index of `others` with `seqs` as its queries, or of `seqs` alone."""
    one_of("kernel", kernel, KERNELS)
    delta = checked_delta(delta)
    match_ranges = partial(_arrays.match_ranges, delta=delta)
    queries = encode(seqs, "seqs", delta)
    targets = queries if others is None else encode(others, "others", delta)
    index = SequenceIndex(targets, match_ranges, shortest=shortest, kernel=kernel)
    return index, None if others is None else NewQueries(queries, match_ranges)
