"""Text, tokens and floats beside RapidFuzz and aeon, with both sides given the same objects."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import peers
from rapidfuzz import process
from rapidfuzz.distance import Indel, LCSseq
from timing import Result, fastest, median_time

import lcsrec

_SECTION = "Any sequences"
_LETTERS = list("etaoinshrdlcumwfgypbvkjxqz")  # commonest first
_THRESHOLD = 0.9
_SAMPLED_ROWS = 2000  # of a job that would take the peer minutes


class Inputs:
    """Seeded collections in the shapes that people hold."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.words = self.texts(20_000, 2, 9, _LETTERS, skew=2)

    def skewed(self, choices: list[str], size: int) -> list[str]:
        """The r-th choice is drawn about 1/r as often as the first."""
        ranks = ((len(choices) + 1) ** self.rng.random(size)).astype(int) - 1
        return list(map(choices.__getitem__, ranks.tolist()))

    def lists(self, symbols: Iterator[str], count: int, least: int, most: int) -> list[list[str]]:
        sizes = self.rng.integers(least, most + 1, count).tolist()
        return [list(itertools.islice(symbols, size)) for size in sizes]

    def texts(self, count: int, least: int, most: int, letters: Any, skew: float = 1) -> list[str]:
        places = (len(letters) * self.rng.random(count * most) ** skew).astype(int)
        symbols = iter(np.array(list(letters))[places].tolist())
        return list(map("".join, self.lists(symbols, count, least, most)))

    def phrases(self, count: int, least: int, most: int) -> list[list[str]]:
        return self.lists(iter(self.skewed(self.words, count * most)), count, least, most)

    def titles(self, count: int) -> list[str]:
        return [" ".join(words).title() for words in self.phrases(count, 2, 7)]

    def names(self, count: int) -> list[str]:
        return [" ".join(words).title() for words in self.phrases(count, 2, 2)]

    def trails(self, count: int) -> list[list[str]]:
        return self.lists(iter(self.skewed(self.words[:2000], count * 30)), count, 5, 30)

    def with_near_copies(self, seqs: list[Any]) -> list[Any]:
        """A twentieth are another one without its first symbol."""
        return seqs[: -len(seqs) // 20] + [seq[1:] for seq in seqs[: -(-len(seqs) // 20)]]


def run(quick: bool, threads: list[int], seed: int = 1) -> Iterator[Result]:
    inputs = Inputs(seed)
    yield from _pairs(inputs, quick)
    for count in threads:
        yield from _matrices(inputs, quick, count)
        yield from _thresholds(inputs, quick, count)
        yield from _series(inputs, quick, count)
    yield from _searches(inputs, quick)


def _pairs(inputs: Inputs, quick: bool) -> Iterator[Result]:
    for length in (16, 300) if quick else (5, 16, 64, 100, 300, 1000, 10_000):
        forms: dict[str, Any] = {"text": inputs.texts(2, length, length, _LETTERS)}
        if length > 64:
            forms["Cyrillic text"] = inputs.texts(2, length, length, "абвгдежзиклмнопрстуф")
            forms["words"] = inputs.phrases(2, length, length)
        for form, pair in forms.items():
            work = f"One pair, {length:,} symbols, {form}"
            peer_seconds, theirs = median_time(partial(LCSseq.similarity, *pair))
            seconds, ours = median_time(partial(lcsrec.lcs_length, *pair))
            peers.require(ours == theirs, work)
            yield Result(_SECTION, work, seconds, 1, "RapidFuzz", peer_seconds, 1 + (length > 64))


def _matrices(inputs: Inputs, quick: bool, threads: int) -> Iterator[Result]:
    count = 1000 if quick else 4000
    draws: dict[str, Callable[[int], list[Any]]] = {
        "codes": lambda n: inputs.texts(n, 6, 8, "0123456789ABCDEFGHJKLMNPQRSTUVWXYZ"),
        "DNA reads": lambda n: inputs.texts(n, 20, 20, "ACGT"),
        "names": inputs.names,
        "titles": inputs.titles,
        "lists of words": inputs.trails,
    }
    for kind, draw in draws.items():
        seqs, many = draw(count), draw(50_000)
        jobs = {
            f"All pairs of {count:,} {kind}": (seqs, None, 2),
            f"3 {kind} against 50,000": (seqs[:3], many, 1),
        }
        for work, (queries, others, target) in jobs.items():
            # RapidFuzz leaves its vector code if both arguments are one list.
            targets = others or list(queries)
            forms = {
                "": partial(peers.cdist, queries, targets, threads),
                "T": lambda a=targets, b=queries: peers.cdist(a, b, threads).T,
            }
            _, peer_seconds, theirs = fastest(forms if others else {"": forms[""]}, 0.5)
            seconds, ours = median_time(
                partial(lcsrec.lcs_matrix, queries, others, 0, threads), 0.5
            )
            peers.require(np.array_equal(ours, theirs), work)
            yield Result(_SECTION, work, seconds, threads, "RapidFuzz", peer_seconds, target)


def _searches(inputs: Inputs, quick: bool) -> Iterator[Result]:
    for count in (10_000,) if quick else (10_000, 100_000, 1_000_000):
        titles = inputs.titles(count)
        index, queries = lcsrec.SequenceIndex(titles), inputs.titles(7)
        index.search(queries[:1])  # builds what the index keeps
        times, work = [], f"One query against an index of {count:,} titles, top 10"
        for query in queries:
            extract = partial(process.extract, query, titles, scorer=Indel.normalized_similarity)
            peer_seconds, theirs = median_time(partial(extract, limit=10), 0.1)
            seconds, ours = median_time(partial(_top_ten, index, query), 0.1)
            peers.require(np.allclose(ours.scores, [score for _, score, _ in theirs]), work)
            times.append((seconds, peer_seconds))
        seconds, peer_seconds = np.median(times, axis=0).tolist()
        yield Result(_SECTION, work, seconds, 1, "RapidFuzz", peer_seconds, 5)


def _top_ten(index: lcsrec.SequenceIndex, query: str) -> lcsrec.Ranking:
    return index.search([query], 10, normalization="sim3", n_jobs=1)[0]


def _thresholds(inputs: Inputs, quick: bool, threads: int) -> Iterator[Result]:
    count = 10_000 if quick else 100_000
    for kind, draw in ("titles", inputs.titles), ("lists of words", inputs.trails):
        seqs = inputs.with_near_copies(draw(count))
        work = f"All pairs at sim3 ≥ {_THRESHOLD} among {count:,} {kind}"
        options = {"threshold": _THRESHOLD, "normalization": "sim3", "n_jobs": threads}
        seconds, ours = median_time(partial(lcsrec.lcs_neighbors, seqs, **options))
        # A little lower, since RapidFuzz may drop a score that equals its cutoff.
        cutoff = {"score_cutoff": _THRESHOLD - 1e-6, "scorer": Indel.normalized_similarity}
        peer = partial(process.cdist, seqs[:_SAMPLED_ROWS], seqs, workers=threads, dtype=np.uint8)
        peer_seconds, theirs = median_time(partial(peer, **cutoff), 0)
        np.fill_diagonal(theirs, 0)
        found = ours.to_scipy()[:_SAMPLED_ROWS].nonzero()
        peers.require(np.array_equal(found, theirs.nonzero()), work)
        peer_seconds *= count / _SAMPLED_ROWS
        note = f"the peer's time is scaled from {_SAMPLED_ROWS:,} rows"
        yield Result(_SECTION, work, seconds, threads, "RapidFuzz", peer_seconds, 10, note=note)


def _series(inputs: Inputs, quick: bool, threads: int) -> Iterator[Result]:
    if not find_spec("aeon"):  # it needs Numba, which the development install leaves out
        return
    from aeon.distances import lcss_pairwise_distance

    count, length, delta = 50 if quick else 200, 200, 0.5
    series = inputs.rng.normal(size=(count, length)).cumsum(axis=1)
    work = f"All pairs of {count} series of {length} floats"
    peer = partial(lcss_pairwise_distance, epsilon=delta, n_jobs=threads)
    peer(series[:2])  # compiles it
    peer_seconds, theirs = median_time(partial(peer, series))
    seconds, ours = median_time(partial(lcsrec.lcs_matrix, series, None, delta, threads))
    peers.require(np.allclose(1 - ours / length, theirs), work)
    yield Result(_SECTION, work, seconds, threads, "aeon", peer_seconds, 50)
