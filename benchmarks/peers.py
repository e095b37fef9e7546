"""Other libraries in their best forms. Their input is prepared beforehand, outside the timing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import similaripy
from rapidfuzz import process
from rapidfuzz.distance import LCSseq
from sparse_dot_topn import sp_matmul_topn
from threadpoolctl import threadpool_limits
from timing import once

import lcsrec

Forms = dict[str, Callable[[], Any]]
_TRIAL_CELLS = 3e10
_DENSE_FLOPS = 1e12


def as_strings(seqs: Sequence[np.ndarray]) -> list[str]:
    """RapidFuzz is fastest on str with the commonest symbols lowest."""
    _, codes, counts = np.unique(np.concatenate(seqs), return_inverse=True, return_counts=True)
    points = np.argsort(np.argsort(-counts, kind="stable"))[codes]
    points += 0x800 * (points >= 0xD800)  # surrogates are not text
    text = points.astype("<u4").tobytes().decode("utf-32-le")
    ends = np.cumsum([len(seq) for seq in seqs]).tolist()
    return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def cdist(queries: list[str], targets: list[str], threads: int) -> np.ndarray:
    return process.cdist(
        queries, targets, scorer=LCSseq.similarity, dtype=np.int32, workers=threads
    )


class AllPairs:
    """RapidFuzz on every pair of sequences, in whichever form wins a trial."""

    def __init__(self, seqs: Sequence[np.ndarray], threads: int) -> None:
        self.threads = threads
        self.lengths = np.array([len(seq) for seq in seqs])
        self.order = np.argsort(-self.lengths, kind="stable")
        self.strings = as_strings([seqs[i] for i in self.order])
        step = max(1, round(self.lengths.sum() / _TRIAL_CELLS**0.5))
        trial = self.strings[step // 2 :: step]
        forms = {"cdist": self._whole, "strips": self._strips, "strips, short first": self._rising}
        self.form = min(
            forms, key=lambda name: min(once(partial(forms[name], trial))[0] for _ in "12")
        )
        self.run = partial(forms[self.form], self.strings)

    def matrix(self, parts: list[tuple[slice, slice, np.ndarray]]) -> np.ndarray:
        """The whole matrix from what `run` returned, longest sequence first."""
        if len(parts) == 1:
            return parts[0][2]
        matrix = np.empty((len(self.strings),) * 2, np.int32)
        for rows, columns, part in parts:
            matrix[rows, columns], matrix[columns, rows] = part, part.T
        return matrix

    def equals(self, parts: list[tuple[slice, slice, np.ndarray]], ours: np.ndarray) -> bool:
        return all(
            np.array_equal(ours[np.ix_(self.order[rows], self.order[columns])], part)
            for rows, columns, part in parts
        )

    def top(self, k: int) -> np.ndarray:
        """Each sequence's k best sim2 scores."""
        matrix = self.matrix(self.run())
        sizes = np.maximum(1, self.lengths[self.order]).astype(np.float32)
        best = np.empty((len(sizes), min(k, len(sizes))), np.float32)
        for start in range(0, len(sizes), 64):
            rows = slice(start, start + 64)
            scores = np.square(matrix[rows], dtype=np.float32, casting="unsafe")
            scores /= sizes
            np.fill_diagonal(scores[:, start:], 0)
            best[self.order[rows]] = top_scores(scores, k) / sizes[rows, None]
        return best

    def _whole(self, strings: list[str]) -> list[tuple[slice, slice, np.ndarray]]:
        return [(slice(None), slice(None), cdist(strings, strings, self.threads))]

    def _strips(
        self, strings: list[str], rising: bool = False
    ) -> list[tuple[slice, slice, np.ndarray]]:
        height = max(32, len(strings) // 32)
        parts = []
        for start in range(0, len(strings), height):
            rows = slice(start, start + height)
            columns = slice(start + height) if rising else slice(start, None)
            parts.append((rows, columns, cdist(strings[rows], strings[columns], self.threads)))
        return parts

    def _rising(self, strings: list[str]) -> list[tuple[slice, slice, np.ndarray]]:
        return self._strips(strings, rising=True)


def top_scores(scores: np.ndarray, k: int) -> np.ndarray:
    k = min(k, scores.shape[-1])
    chosen = np.argpartition(-scores, k - 1, axis=-1)[..., :k]
    return -np.sort(-np.take_along_axis(scores, chosen, axis=-1), axis=-1)


def prefiltered_top(seqs: Sequence[np.ndarray], k: int, threads: int) -> Callable[[], np.ndarray]:
    """RapidFuzz on only the pairs that SciPy finds to share two symbols or more."""
    strings = np.array(as_strings(seqs), object)
    sizes = np.array([len(seq) for seq in seqs])
    holds = sp.csr_array(
        (np.ones(sizes.sum(), np.int32), np.concatenate(seqs), np.r_[0, sizes.cumsum()])
    )

    def run() -> np.ndarray:
        overlap = holds @ holds.T
        rows, columns = np.repeat(np.arange(len(seqs)), np.diff(overlap.indptr)), overlap.indices
        doubtful = np.flatnonzero(overlap.data > 1)
        overlap.data[doubtful] = process.cpdist(
            strings[rows[doubtful]],
            strings[columns[doubtful]],
            scorer=LCSseq.similarity,
            workers=threads,
        )
        scores = overlap.data**2 * (rows != columns) / (sizes[rows] * sizes[columns])
        best = np.zeros((len(seqs), k))
        for row in np.flatnonzero(np.diff(overlap.indptr)):
            found = top_scores(scores[overlap.indptr[row] : overlap.indptr[row + 1]], k)
            best[row, : len(found)] = found
        return best

    return run


def one_hot(data: lcsrec.Interactions, delta: float | None) -> tuple[sp.csr_array, sp.csr_array]:
    """Matrices whose product is the square root of sim2: (item, rating), one side widened by δ."""
    users, n_users = np.searchsorted(data.user_ids, data.users), len(data.user_ids)
    weights = (np.diff(data.offsets)[users] ** -0.5).astype(np.float32)
    if delta is None:
        left = sp.csr_array((weights, (users, data.item_codes)))
        return left, left.T.tocsr()
    levels = data.columns["rating_levels"]
    used, columns = np.unique(
        data.item_codes * len(levels) + data.columns["rating_codes"], return_inverse=True
    )
    left = sp.csr_array((weights, (users, columns.astype(np.int32))), shape=(n_users, len(used)))
    near = sp.csr_array(np.abs(levels[:, None] - levels) <= delta + 1e-9, dtype=np.float32)
    widen = sp.kron(sp.eye_array(len(data.item_ids), dtype=np.float32), near, "csr")[used][:, used]
    right = widen @ left.T.tocsr()
    right.indices, right.indptr = right.indices.astype(np.int32), right.indptr.astype(np.int32)
    return left, right


def similaripy_top(left: Any, right: Any, k: int, threads: int, rows: Any = None) -> Any:
    # One more than k, since the peers count a user as their own neighbour.
    return similaripy.dot_product(
        left,
        right,
        k + 1,
        target_rows=rows,
        verbose=False,
        format_output="csr",
        num_threads=threads,
    )


def counting_forms(data: lcsrec.Interactions, delta: float | None, k: int, threads: int) -> Forms:
    left, right = one_hot(data, delta)
    forms: Forms = {
        "similaripy": partial(similaripy_top, left, right, k, threads),
        "sparse_dot_topn": partial(
            sp_matmul_topn, sp.csr_matrix(left), sp.csr_matrix(right), k + 1, n_threads=threads
        ),
    }
    if left.shape[0] ** 2 * left.shape[1] < _DENSE_FLOPS:
        dense = left.toarray()
        other = right.toarray() if delta else dense.T  # NumPy halves the work for a transpose

        def blas() -> np.ndarray:
            with threadpool_limits(threads):
                return top_scores(dense @ other, k + 1)

        forms["dense BLAS"] = blas
    return forms


def knn_lists(data: lcsrec.Interactions, k: int, n: int, threads: int) -> Forms:
    """Fit and top-n for all users, as sorted scores."""
    left, right = one_hot(data, None)
    ratings = data.to_scipy().astype(np.float32)
    seen = ratings.nonzero()

    def weights() -> Any:
        found = sp.csr_array(similaripy_top(left, right, k, threads))
        found.setdiag(0)
        return found.power(2)

    def with_scipy(right_side: Any) -> np.ndarray:
        scores = weights() @ right_side
        scores = scores.toarray() if sp.issparse(scores) else scores
        scores[seen] = 0
        return top_scores(scores, n)

    def alone() -> Any:
        return similaripy.dot_product(
            weights(),
            ratings,
            n,
            filter_cols=ratings,
            verbose=False,
            format_output="csr",
            num_threads=threads,
        )

    return {
        "similaripy + SciPy": partial(with_scipy, ratings),
        "similaripy + SciPy, dense ratings": partial(with_scipy, ratings.toarray()),
        "similaripy alone": alone,
    }


def sorted_scores(found: Any, k: int) -> np.ndarray:
    """Each row's k highest scores, padded with zeros, from any library's answer."""
    if isinstance(found, lcsrec.Rankings):
        found = found.to_scipy()
    if sp.issparse(found):
        entries = sp.csr_array(found)
        sizes = np.diff(entries.indptr)
        found = np.zeros((len(sizes), max(k, sizes.max())))
        found[np.arange(found.shape[1]) < sizes[:, None]] = entries.data
    best = top_scores(found, k)
    return np.pad(best, [(0, 0), (0, k - best.shape[1])])


def require(equal: bool, work: str) -> None:
    if not equal:
        raise AssertionError(f"the answers differ from the peer's: {work}")
