"""Every kernel, with its pruning, against the plain table and a selection in NumPy."""

import numpy as np
import oracles

import lcsrec
from lcsrec import Interactions, ItemFeatures, LCSSimilarity
from lcsrec._core import parallel
from lcsrec.lcs import postings

FAST_KERNELS = [kernel for kernel in oracles.KERNELS if kernel != "two-row"]
FORMULAS = {
    "sim1": lambda length, m, n: length + 0.0,
    "sim2": lambda length, m, n: length**2 / (m * n),
    "sim3": lambda length, m, n: 2 * length / (m + n),
    "sim4": lambda length, m, n: length / np.maximum(m, n),
    "sim5": lambda length, m, n: length / np.minimum(m, n),
}


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def sequences(rng):
    count, longest = pick(rng, (700, 6), (90, 40), (40, 130), (14, 600), (5, 2300), (2, 5000))
    alphabet, skew = pick(rng, 1, 2, 7, 100, 1500, 10**6), pick(rng, 1, 4)
    base = pick(rng, 0, -(2**63), 2**63 - 1 - alphabet)
    arrange = pick(rng, np.asarray, np.asarray, np.sort, np.unique)
    sizes = (
        rng.integers(1, longest + 1)
        * rng.random(rng.integers(1, count + 1)) ** pick(rng, 0, 0.5, 3)
    ).astype(int)
    seqs = [
        arrange(base + (alphabet * rng.random(size) ** skew).astype(np.int64)) for size in sizes
    ]
    return pick(rng, seqs, seqs, [pick(rng, *seqs) for _ in seqs])  # the last has twins


def top_lists(lengths, row_sizes, column_sizes, normalization, confidence, k, skip_self, least=0):
    m, n = np.maximum(1, row_sizes)[:, None], np.maximum(1, column_sizes)
    scores = FORMULAS[normalization](lengths.astype(np.int64), m, n) * (lengths >= confidence)
    scores *= scores >= least
    if skip_self:
        np.fill_diagonal(scores, 0)
    best = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    values = np.take_along_axis(scores, best, axis=1)
    return [
        (values > 0).sum(axis=1).tolist(),
        best[values > 0].tolist(),
        values[values > 0].tolist(),
    ]


def lists_of(neighbors):
    return [
        neighbors.sizes.tolist(),
        *(array.tolist() for array in neighbors.encoded.rows.packed()[1:]),
    ]


def cut_differently(rng, monkeypatch):
    monkeypatch.setattr(postings, "TILE", pick(rng, 64, 32768))
    monkeypatch.setattr(postings, "PATIENCE_TILE", pick(rng, 64, 1024))
    monkeypatch.setattr(parallel, "MOST_ROWS", pick(rng, 8, 4096))
    monkeypatch.setattr(parallel, "POLLING_COST", pick(rng, 1e6, 3e9, 3e9))
    monkeypatch.setattr(parallel, "THREAD_COST", pick(rng, 1e4, 1e6))


def test_sequences(fuzz, monkeypatch):
    def case(rng):
        cut_differently(rng, monkeypatch)
        seqs = sequences(rng)
        others = pick(rng, None, None, seqs[::2] + sequences(rng)[:3])
        targets = seqs if others is None else others
        delta = pick(rng, 0, 0, 1, 5, 2**64)
        lengths = lcsrec.lcs_matrix(seqs, others, delta, kernel="two-row")
        normalization, k = (
            pick(rng, *FORMULAS),
            pick(rng, 1, 3, 50, int(rng.integers(200, 300)), 999),
        )
        confidence = pick(rng, 0, int(rng.choice(lengths.reshape(-1))) + pick(rng, 0, 1))
        sizes = [list(map(len, side)) for side in (seqs, targets)]
        expected = top_lists(lengths, *sizes, normalization, confidence, k, others is None)
        least = pick(rng, *expected[2][:99], 0.9)
        expected_above = top_lists(
            lengths, *sizes, normalization, confidence, None, others is None, least
        )
        for kernel in FAST_KERNELS:
            jobs = pick(rng, 1, 2, 3)
            assert np.array_equal(
                lcsrec.lcs_matrix(seqs, others, delta, jobs, kernel=kernel), lengths
            )
            options = {"others": others, "confidence": confidence, "kernel": kernel}
            assert (
                lists_of(lcsrec.lcs_neighbors(seqs, k, delta, normalization, jobs, **options))
                == expected
            )
            above = lcsrec.lcs_neighbors(
                seqs, None, delta, normalization, jobs, threshold=least, **options
            )
            assert lists_of(above) == expected_above
            assert lcsrec.lcs_length(seqs[0], targets[-1], delta, kernel=kernel) == lengths[0, -1]
        assert len(lcsrec.lcs_alignment(seqs[0], targets[-1], delta)[0]) == lengths[0, -1]

    fuzz(case, 12)


def test_text_tokens_and_floats(fuzz, monkeypatch):
    def case(rng):
        cut_differently(rng, monkeypatch)
        seqs = [seq % pick(rng, 200, 10**5) for seq in sequences(rng)]
        steps, delta, form = pick(
            rng,
            (0, 0, lambda seq: "".join(map(chr, seq))),
            (0, 0, lambda seq: list(map(str, seq))),
            (3, 0.3, lambda seq: seq / 10),
        )
        lengths = lcsrec.lcs_matrix(seqs, None, steps, kernel="two-row")
        seqs = list(map(form, seqs))
        for kernel in FAST_KERNELS:
            assert np.array_equal(lcsrec.lcs_matrix(seqs, None, delta, kernel=kernel), lengths)
            assert np.array_equal(
                lcsrec.lcs_matrix(seqs[:3], seqs[1:], delta, kernel=kernel), lengths[:3, 1:]
            )
        few = int(rng.integers(1, 27))
        assert np.array_equal(lcsrec.lcs_matrix(seqs[:few], seqs[1:], delta), lengths[:few, 1:])
        paired = np.fliplr(lengths).diagonal()
        assert np.array_equal(lcsrec.lcs_lengths(seqs, seqs[::-1], delta), paired)
        assert lcsrec.lcs_length(seqs[0], seqs[-1], delta) == paired[0]

    fuzz(case, 15)


def test_histories(fuzz, monkeypatch):
    def case(rng):
        cut_differently(rng, monkeypatch)
        users, items, size = pick(
            rng, (800, 30, 2000), (60, 500, 3000), (8, 900, 3000), (200, 4, 600), (1500, 300, 9000)
        )
        pairs = rng.integers(users, size=size) * items + (items * rng.random(size) ** 2).astype(int)
        pairs = pick(rng, pairs, np.unique(pairs))
        ratings = (5 * rng.random(len(pairs))).round(pick(rng, 0, 1, 9))
        data = Interactions(*np.divmod(pairs, items), ratings, rng.integers(50, size=len(pairs)))
        features = ItemFeatures(
            np.arange(2 * items) // 2, rng.integers(pick(rng, 3, 300), size=2 * items)
        )
        symbols = pick(rng, "item", "item", features, "rating")
        settings = (
            symbols,
            pick(rng, 0 if symbols == "rating" else None, 0.3, 1),
            pick(rng, "item", "time", "popularity"),
            pick(rng, None, "mean"),
        )
        plain = LCSSimilarity(*settings, normalization="sim1")
        lengths, sizes = (
            plain.matrix(data, kernel="two-row"),
            np.diff(plain.sequences(data).offsets),
        )
        normalization, confidence, k = (
            pick(rng, *FORMULAS),
            pick(rng, 0, 2, 5),
            pick(rng, 1, 10, int(rng.integers(200, 300)), 999),
        )
        expected = top_lists(lengths, sizes, sizes, normalization, confidence, k, True)
        for kernel in FAST_KERNELS:
            similarity = LCSSimilarity(*settings, confidence, normalization, kernel=kernel)
            assert lists_of(similarity.neighbors(data, k)) == expected

    fuzz(case, 12)
