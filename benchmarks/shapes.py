"""A sweep of shapes: the automatic choice of kernel against each kernel, and against RapidFuzz."""

import itertools
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import peers
from timing import Result, fastest, median_time

import lcsrec
from lcsrec.lcs.all_pairs import indexed
from lcsrec.lcs.scoring import Scoring

Sequences = list[np.ndarray]
_MOST_LOSS = 1.3
_HOPELESS = 30  # a kernel estimated at this many times the best is not worth waiting for


def run(quick: bool, seed: int = 1) -> Iterator[Result]:
    for work, seqs, others in itertools.islice(sweep(seed), 0, None, 11 if quick else 1):
        budget = 0.02 if quick else 0.3
        if others is None:
            peer = peers.AllPairs(seqs, 1)
            peer_seconds, parts = median_time(peer.run, budget)
            equals = partial(peer.equals, parts)
        else:
            strings = peers.as_strings(seqs + others)
            queries, targets = strings[: len(seqs)], strings[len(seqs) :]
            forms = {
                "": partial(peers.cdist, queries, targets, 1),
                "T": lambda a=targets, b=queries: peers.cdist(a, b, 1).T,
            }
            _, peer_seconds, theirs = fastest(forms, budget)
            equals = partial(np.array_equal, theirs)
        times = {}
        lcsrec.lcs_matrix(seqs, others, n_jobs=1)  # the first touch of fresh pages is erratic
        for kernel in ["auto", *_contenders(seqs, others)]:
            call = partial(lcsrec.lcs_matrix, seqs, others, n_jobs=1, kernel=kernel)
            times[kernel], matrix = median_time(call, budget)
            peers.require(equals(matrix), f"{work}, {kernel}")
        seconds = times.pop("auto")
        best = min(times, key=times.__getitem__)
        loss = seconds / times[best]
        note = f"{loss:.2f}x the time of {best}, the best kernel"
        yield Result(
            "Shapes",
            work,
            seconds,
            1,
            "RapidFuzz",
            peer_seconds,
            note=note,
            other_target=f"{_MOST_LOSS}x the best kernel",
            missed=loss > _MOST_LOSS,
        )


def in_each_form(quick: bool, seed: int = 1) -> Iterator[Result]:
    """Both sides get the very same objects."""
    for work, seqs, others in itertools.islice(sweep(seed), 0, None, 11 if quick else 1):
        everything = seqs + (others or [])
        forms = {
            "arrays": everything,
            "lists": [seq.tolist() for seq in everything],
            "text": peers.as_strings(everything),
            "words": [[sys.intern(f"w{symbol}") for symbol in seq.tolist()] for seq in everything],
        }
        for form, held in forms.items():
            queries, targets = held[: len(seqs)], held[len(seqs) :] or None
            # Given one list twice, RapidFuzz computes a triangle but leaves its vector code.
            calls = {"": partial(peers.cdist, queries, targets or list(queries), 1)}
            if targets:
                calls["T"] = lambda a=targets, b=queries: peers.cdist(a, b, 1).T
            else:
                calls["triangle"] = partial(peers.cdist, queries, queries, 1)
            budget = 0.02 if quick else 0.15
            _, peer_seconds, theirs = fastest(calls, budget)
            call = partial(lcsrec.lcs_matrix, queries, targets, n_jobs=1)
            seconds, ours = median_time(call, budget)
            peers.require(np.array_equal(ours, theirs), f"{work}, {form}")
            yield Result("Forms", f"{work}, {form}", seconds, 1, "RapidFuzz", peer_seconds, 1)


def _contenders(seqs: Sequences, others: Sequences | None) -> list[str]:
    totals = {}
    for kernel in ("count", "lanes", "patience", "short", "sparse"):
        index, queries = indexed(seqs, others, 0, kernel)
        totals[kernel] = index.cost(Scoring(), queries)
    return [name for name, total in totals.items() if total < _HOPELESS * min(totals.values())]


def sweep(seed: int) -> Iterator[tuple[str, Sequences, Sequences | None]]:
    rng = np.random.default_rng(seed)

    def draw(count: int, length: int, alphabet: int, kind: str) -> Sequences:
        sizes = rng.integers(length - length // 4, length + length // 4 + 1, count)
        if kind == "no repeats":
            return [rng.choice(alphabet, min(size, alphabet), replace=False) for size in sizes]
        if kind == "uniform":
            return [rng.integers(alphabet, size=size) for size in sizes]
        return [((alphabet + 1) ** rng.random(size)).astype(np.int64) - 1 for size in sizes]

    alphabets = (2, 50, 5000, 10**6)
    for (length, count), alphabet, kind in itertools.product(
        [(3, 4000), (12, 3000), (50, 1500), (300, 400), (2500, 50), (20_000, 8)],
        alphabets,
        ["uniform", "skewed", "no repeats"],
    ):
        if kind != "no repeats" or length <= alphabet:
            yield (
                f"{count:,} × {length:,} of {alphabet:,}, {kind}",
                draw(count, length, alphabet, kind),
                None,
            )
    for alphabet in alphabets:
        seqs = draw(2000, 15, alphabet, "skewed") + draw(1, 100_000, alphabet, "skewed")
        yield f"one of 100,000 among 2,000 × 15 of {alphabet:,}", seqs, None
    for (length, count), queries, alphabet in itertools.product(
        [(20, 50_000), (500, 2000)], (3, 20), (4, 10**5)
    ):
        work = f"{queries} queries against {count:,} × {length} of {alphabet:,}"
        yield (
            work,
            draw(queries, length, alphabet, "skewed"),
            draw(count, length, alphabet, "skewed"),
        )
