"""lcsrec beside the fastest peer, on the data sets and on single pairs."""

import itertools
import math
from collections.abc import Iterator
from functools import partial

import inputs
import numpy as np
import peers
import similaripy
from inputs import Input
from rapidfuzz.distance import LCSseq
from timing import Result, fastest, median_time

import lcsrec
from lcsrec import LCSSimilarity, baselines

K = 100
_DENSE_TARGET = {"avx512": 12, "avx2": 6, "baseline": 2}[lcsrec.INSTRUCTION_SET]
_DIRECTORS, _DIRECTORS_TOP, _GENRES = {
    "avx512": (75, 100, 20),
    "avx2": (35, 50, 8),
    "baseline": (10, 10, 2),
}[lcsrec.INSTRUCTION_SET]


def run(quick: bool, thread_counts: list[int]) -> Iterator[Result]:
    budget = 0.1 if quick else 20  # seconds of repeats for each side of a row
    hetrec = inputs.load("HetRec pairs", 300 if quick else None)
    small = inputs.load("ml-latest-small")
    tweets = inputs.load("MovieTweetings", 5000 if quick else None)
    lastfm = inputs.load("Last.fm")
    directors = LCSSimilarity(hetrec.directors, delta=0)
    by_time = LCSSimilarity(order="time")
    for threads in thread_counts:
        rows = SparseRows(threads, budget)
        yield rows.all_pairs(hetrec, "directors, δ=0", directors, _DIRECTORS)
        yield rows.all_pairs(hetrec, "genres, δ=0", LCSSimilarity(hetrec.genres, 0), _GENRES)
        yield rows.all_pairs(
            hetrec, "ratings alone, δ=0", LCSSimilarity("rating", 0), _DENSE_TARGET
        )
        yield rows.all_pairs(small, "time order", by_time, 15)
        exact = rows.top(hetrec, "directors, δ=0", directors, _DIRECTORS_TOP)
        yield exact
        yield rows.top_with_delta(hetrec, LCSSimilarity(hetrec.directors, delta=1), exact, 25)
        yield rows.top(tweets, "time order", by_time, 10)
        for source, target in (hetrec, 4), (tweets, 2), (lastfm, 2):
            for delta in (None, 1) if quick else (None, 0, 1):
                yield rows.counting(source, delta, target + 2 * (delta == 0))
        yield rows.lists(hetrec, 3)


def classical(quick: bool, thread_counts: list[int]) -> Iterator[Result]:
    """similaripy has no Pearson over co-rated items and no JMSD. Those stand beside its cosine."""
    names = ["MovieTweetings"] if quick else ["HetRec pairs", "MovieTweetings", "Last.fm"]
    sources = [inputs.load(name, 5000 if quick else None) for name in names]
    if not quick:
        many = lcsrec.synthetic_data(50_000, 50_000, 500_000).interactions
        sources.append(Input("50,000 synthetic users", many))
    for source, threads in itertools.product(sources, thread_counts):
        matrix = source.data.to_scipy().astype(np.float32)
        ones = matrix.copy()  # a rating of 0 counts too
        ones.data[:] = 1
        options = {"k": K + 1, "verbose": False, "format_output": "csr", "num_threads": threads}
        for similarity, peer, is_same in (
            (baselines.Cosine(), partial(similaripy.cosine, matrix), True),
            (baselines.SetJaccard(), partial(similaripy.jaccard, ones), True),
            (baselines.VectorJaccard(), partial(similaripy.jaccard, matrix), True),
            (baselines.Pearson(), partial(similaripy.cosine, matrix), False),
            (baselines.JMSD(), partial(similaripy.cosine, matrix), False),
        ):
            work = f"Top-100, {source.name}, {similarity}"
            peer_seconds, theirs = median_time(partial(peer, **options), 0.1 if quick else 1)
            seconds, ours = SparseRows(threads, 0.1 if quick else 1).neighbors(
                source.data, similarity
            )
            if is_same:
                peers.require(_close(ours, peers.sorted_scores(theirs, K + 1)[:, 1:]), work)
            name = "similaripy" if is_same else "similaripy's cosine"
            yield Result("Classical similarities", work, seconds, threads, name, peer_seconds, 1)


def on_own_file(path: str, thread_counts: list[int]) -> Iterator[Result]:
    source = Input(path, lcsrec.read_interactions(path))
    data = source.data
    order = "item" if data.times is None else "time"
    for threads in thread_counts:
        rows = SparseRows(threads, 1)
        sample = Input(path, data)
        if len(data.user_ids) > 20_000:  # the peer needs the whole matrix
            chosen = np.random.default_rng(0).choice(len(data.user_ids), 20_000, replace=False)
            sample = Input(
                f"{path} (20,000 users)",
                data.take(np.isin(data.users, data.user_ids[chosen])),
            )
        yield rows.all_pairs(sample, f"{order} order", LCSSimilarity(order=order), 0)
        yield rows.top(sample, f"{order} order", LCSSimilarity(order=order), 0)
        if not data.columns.has_repeats:
            yield rows.counting(source, None, 0)


class SparseRows:
    """Each method times one row of the table, after which it checks the answers."""

    def __init__(self, threads: int, budget: float) -> None:
        self.threads, self.budget = threads, budget

    def all_pairs(
        self, source: Input, what: str, similarity: LCSSimilarity, target: float
    ) -> Result:
        seqs = list(similarity.sequences(source.data).values())
        peer = peers.AllPairs(seqs, self.threads)
        peer_seconds, parts = median_time(peer.run, self.budget)
        seconds, matrix = median_time(
            lambda: lcsrec.lcs_matrix(seqs, n_jobs=self.threads), self.budget
        )
        peers.require(peer.equals(parts, matrix), what)
        result = self._result(
            f"All pairs, {source.name}, {what}", source, seconds, "RapidFuzz", peer_seconds, target
        )
        if self.threads == 1:
            result.note = f"two-row kernel: {_two_row_seconds(seqs, matrix):,.1f} s, from a sample"
            result.note += f"; {_cells(seqs) / seconds / 1e9:,.0f} cells/ns"
        return result

    def top(self, source: Input, what: str, similarity: LCSSimilarity, target: float) -> Result:
        seqs = list(similarity.sequences(source.data).values())
        forms = {"RapidFuzz + NumPy": partial(peers.AllPairs(seqs, self.threads).top, K)}
        if len(source.data) < 20 * len(seqs):
            forms["SciPy prefilter + RapidFuzz"] = peers.prefiltered_top(seqs, K, self.threads)
        peer, peer_seconds, theirs = fastest(forms, self.budget)
        seconds, ours = self.neighbors(source.data, similarity)
        peers.require(_close(ours, peers.sorted_scores(theirs, K)), what)
        return self._result(
            f"Top-100, {source.name}, {what}", source, seconds, peer, peer_seconds, target
        )

    def top_with_delta(
        self, source: Input, similarity: LCSSimilarity, exact: Result, target: float
    ) -> Result:
        seconds, ours = self.neighbors(source.data, similarity)
        users = source.data.user_ids[:3]
        reference = similarity.neighbors(source.data, K, users=users, kernel="two-row")
        peers.require(all(ours[user] == reference[user] for user in users), "δ=1")
        work = exact.work.replace("δ=0", "δ=1")
        return self._result(work, source, seconds, "RapidFuzz at δ=0", exact.peer_seconds, target)

    def counting(self, source: Input, delta: float | None, target: float) -> Result:
        data = source.data if delta is None else inputs.with_ratings(source.data)
        peer, peer_seconds, theirs = fastest(
            peers.counting_forms(data, delta, K, self.threads), self.budget
        )
        seconds, ours = self.neighbors(data, LCSSimilarity(delta=delta))
        what = "items" if delta is None else f"items and ratings, δ={delta}"
        peers.require(_close(ours, peers.sorted_scores(theirs, K + 1)[:, 1:] ** 2), what)
        return self._result(
            f"Top-100, {source.name}, {what}", source, seconds, peer, peer_seconds, target
        )

    def lists(self, source: Input, target: float) -> Result:
        data = source.data
        peer, peer_seconds, theirs = fastest(
            peers.knn_lists(data, K, 10, self.threads), self.budget
        )

        def ours() -> lcsrec.Rankings:
            model = lcsrec.UserKNN(k=K, fill=None, n_jobs=self.threads)
            return model.fit(_uncached(data)).recommend_all(10)

        seconds, lists = median_time(ours, self.budget)
        # The peer breaks a tie at the k-th neighbour another way, so tied users are left out.
        wider = peers.sorted_scores(LCSSimilarity().neighbors(data, K + 1), K + 1)
        untied = wider[:, -2] > wider[:, -1] * (1 + 1e-4)
        equal = np.allclose(
            peers.sorted_scores(lists, 10)[untied], peers.sorted_scores(theirs, 10)[untied], 1e-3
        )
        peers.require(equal and untied.mean() > 0.5, "lists")
        return self._result(
            f"Fit and top-10 for all, {source.name}", source, seconds, peer, peer_seconds, target
        )

    def neighbors(
        self, data: lcsrec.Interactions, similarity: lcsrec.Similarity
    ) -> tuple[float, lcsrec.Neighbors]:
        return median_time(
            lambda: similarity.neighbors(_uncached(data), K, self.threads), self.budget
        )

    def _result(
        self,
        work: str,
        source: Input,
        seconds: float,
        peer: str,
        peer_seconds: float | None,
        target: float,
    ) -> Result:
        least = target if source.is_reference else None
        return Result("Against the peers", work, seconds, self.threads, peer, peer_seconds, least)


def pairs(quick: bool) -> Iterator[Result]:
    rng = np.random.default_rng(0)
    for length in (10, 100, 3000) if quick else (10, 100, 300, 1000, 10_000, 100_000):
        for alphabet in (4, 10**6):
            x, y = rng.integers(alphabet, size=(2, length))
            for kind, pair in ("arrays", (x, y)), ("lists", (x.tolist(), y.tolist())):
                peer_seconds, theirs = median_time(partial(LCSseq.similarity, *pair))
                seconds, ours = median_time(partial(lcsrec.lcs_length, *pair))
                work = f"{length:,} symbols of {alphabet:,}, {kind}"
                peers.require(ours == theirs, work)
                target = 2 if kind == "arrays" and length > 10 else 1
                yield Result("One pair", work, seconds, 1, "RapidFuzz", peer_seconds, target)


def _uncached(data: lcsrec.Interactions) -> lcsrec.Interactions:
    for name in ("weights", "popularity"):
        vars(data).pop(name, None)
    vars(data.columns).pop("has_repeats", None)
    return data


def _close(ours: lcsrec.Neighbors, theirs: np.ndarray) -> bool:
    return np.allclose(
        peers.sorted_scores(ours, K), theirs, rtol=1e-3, atol=0
    )  # theirs are float32


def _two_row_seconds(seqs: list[np.ndarray], matrix: np.ndarray) -> float:
    """All pairs with the reference kernel, scaled by cells from a sample of pairs."""
    rows, columns = np.random.default_rng(0).integers(len(seqs), size=(2, 12))
    sample = [seqs[i] for i in rows], [seqs[i] for i in columns]
    seconds, part = median_time(lambda: lcsrec.lcs_matrix(*sample, n_jobs=1, kernel="two-row"), 0.2)
    peers.require(np.array_equal(part, matrix[np.ix_(rows, columns)]), "two-row")
    return seconds * _cells(seqs) / math.prod(sum(map(len, side)) for side in sample)


def _cells(seqs: list[np.ndarray]) -> float:
    """The cells of the plain tables of all pairs."""
    sizes = np.array([len(seq) for seq in seqs], float)
    return (sizes.sum() ** 2 - sizes @ sizes) / 2
