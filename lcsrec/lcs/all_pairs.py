"""The LCS of many sequences: every pair, each one's nearest, or row by row."""

import numpy as np

from lcsrec._core import memory
from lcsrec._core.checks import one_of
from lcsrec._core.errors import InputError
from lcsrec._core.parallel import check_n_jobs
from lcsrec._core.topk import for_dense_rows
from lcsrec._kernels import simd
from lcsrec._types import Array, Codes, Floats
from lcsrec.lcs.collection import checked_delta
from lcsrec.lcs.costs import KERNELS
from lcsrec.lcs.index import EncodedIndex, NewQueries
from lcsrec.lcs.inputs import ManySymbols, read
from lcsrec.lcs.scoring import NORMALIZATIONS, Scoring
from lcsrec.lcs.search import PassingIndex
from lcsrec.ranking.graph import as_distances
from lcsrec.ranking.neighbors import Neighbors


def lcs_matrix(
    seqs: ManySymbols,
    others: ManySymbols | None = None,
    delta: float = 0,
    n_jobs: int | None = -1,
    *,
    normalization: str | None = None,
    kernel: str = "auto",
    progress: bool = False,
) -> Array:
    """The LCS length of each of `seqs` with each of `others`, or with each of `seqs`.

    Parameters
    ----------
    seqs, others : collections of sequences
        A list, a mapping, a 2-D array, or a column of pandas, Polars or Arrow. Each sequence is
        text, or holds numbers or any hashable tokens.
    delta : number
        Numbers at most this far apart match.
    n_jobs : int
        Workers, as in joblib: -1 is every core.
    normalization : {"sim1", "sim2", "sim3", "sim4", "sim5"}, optional
        Give float64 similarities, as in `LCSSimilarity`, in place of int32 lengths.
    kernel : {"auto", "two-row", "count", "lanes", "patience", "short", "sparse"}
    progress : bool
        Show a bar on standard error.

    Examples
    --------
    >>> lcs_matrix([[1, 2, 3], [2, 3], [3, 2]]).tolist()
    [[3, 2, 1], [2, 2, 1], [1, 1, 2]]
    >>> lcs_matrix(["cart"], ["cat", "card"], normalization="sim4").tolist()
    [[0.75, 0.75]]
    """
    one_of("normalization", normalization, [None, *NORMALIZATIONS])
    is_plain = kernel == "auto" and normalization is None and checked_delta(delta) == 0
    if is_plain and type(seqs) is list and type(others) is list:
        check_n_jobs(n_jobs)
        if (lengths := simd.few_against_many(seqs, others)) is not None:
            return lengths
    index, queries = indexed(seqs, others, delta, kernel)
    return index.matrix(Scoring(normalization), queries, n_jobs, progress)


def lcs_neighbors(
    seqs: ManySymbols,
    k: int | None = None,
    delta: float = 0,
    normalization: str = "sim2",
    n_jobs: int | None = -1,
    *,
    others: ManySymbols | None = None,
    threshold: float | None = None,
    confidence: int = 0,
    kernel: str = "auto",
    progress: bool = False,
) -> Neighbors:
    """For each of `seqs`, the k most similar of `others`, or of the rest of `seqs`.

    With `threshold`, only similarities of at least that count. Without k, a list then holds all of
    them, and otherwise 100. Ids are positions, or the labels of a mapping or a pandas column.
    `confidence` is as in `LCSSimilarity`, and the other options as in `lcs_matrix`.

    Examples
    --------
    >>> list(lcs_neighbors([[1, 2, 3, 4], [2, 4], [4, 1]], k=2)[0])
    [(1, 0.5), (2, 0.125)]
    >>> lcs_neighbors(["colour", "color", "cooler"], threshold=0.8).sizes.tolist()
    [1, 1, 0]
    """
    index = PassingIndex(seqs if others is None else others, delta, kernel=kernel)
    options = k, threshold, normalization, n_jobs
    if others is None:
        return index.neighbors(*options, confidence=confidence, progress=progress)
    return index.search(seqs, *options, confidence=confidence, progress=progress)


def lcs_distances(
    seqs: ManySymbols,
    normalization: str = "sim3",
    delta: float = 0,
    n_jobs: int | None = -1,
    *,
    kernel: str = "auto",
    progress: bool = False,
) -> Floats:
    """The distance of every pair, in the condensed form that SciPy's `linkage` takes.

    It is 1 − similarity, or 1 / (1 + length) for "sim1". The options are those of `lcs_matrix`.

    Examples
    --------
    >>> lcs_distances(["ab", "ba", "ab"]).tolist()
    [0.5, 0.0, 0.5]
    """
    one_of("normalization", normalization, NORMALIZATIONS)
    index, _ = indexed(seqs, None, delta, kernel)
    n, sizes, scoring = len(index), index.sizes, Scoring(normalization)
    memory.require(8.0 * n * n, f"the distances of {n:,} sequences", "use a threshold instead")
    lengths, distances = index.matrix(Scoring(), None, n_jobs, progress), np.empty(n * (n - 1) // 2)

    def fill(rows: slice) -> None:
        scores = scoring.normalize(lengths[rows, rows.start :], sizes[rows], sizes[rows.start :])
        for place, row in enumerate(as_distances(scores, normalization != "sim1")):
            after = n - 1 - rows.start - place
            start = len(distances) - after * (after + 1) // 2
            distances[start : start + after] = row[place + 1 :]

    for_dense_rows(fill, (n, n), n_jobs)
    return distances


def lcs_lengths(
    seqs: ManySymbols, others: ManySymbols, delta: float = 0, n_jobs: int | None = -1
) -> Codes:
    """The LCS length of each of `seqs` with the one of `others` in the same place.

    Examples
    --------
    >>> lcs_lengths(["kitten", "ab"], ["sitting", "ba"]).tolist()
    [4, 1]
    """
    index, queries = indexed(seqs, others, delta, "auto")
    count = len(queries.sequences) if queries else None
    if queries is None or count != len(index):
        raise InputError(f"seqs and others must be equally many, not {count} and {len(index)}")
    return index.paired(queries, n_jobs)


def indexed(
    seqs: ManySymbols, others: ManySymbols | None, delta: float, kernel: str
) -> tuple[EncodedIndex, NewQueries | None]:
    """An index of `others` with `seqs` as its queries, or of `seqs` alone."""
    one_of("kernel", kernel, KERNELS)
    delta = checked_delta(delta)
    asking = read(seqs, "seqs", delta)
    targets = asking if others is None or others is seqs else read(others, "others", delta)
    index = EncodedIndex(targets.sequences, targets.match_ranges(targets, delta), kernel=kernel)
    return index, None if others is None else asking.as_queries(targets, delta)
