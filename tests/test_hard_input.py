"""Limits, interrupts, threads and running out of memory."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lcsrec
from lcsrec import Interactions, ItemFeatures, LCSSimilarity, UserKNN

PRELUDE = """
import lcsrec, lcsrec._core.numeric, resource, psutil, numpy as np, joblib
from lcsrec import *
rng = np.random.default_rng(0)
def cap(megabytes):
    limit = psutil.Process().memory_info().vms + megabytes * 10**6
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
def endless(length):
    return np.broadcast_to(np.int64(1), length)
def endless_file():
    import io, sys
    class Rows(io.RawIOBase):
        readable = lambda self: True
        def readinto(self, buffer):
            rows = (b"1,2," + b" " * 59 + b"\\n") * (len(buffer) // 64)
            buffer[:len(rows)] = rows
            return len(rows)
    sys.stdin = io.TextIOWrapper(io.BufferedReader(Rows()))
    return "-"
"""
capped = pytest.mark.skipif(
    "asan" in os.environ.get("LD_PRELOAD", "") or sys.platform != "linux",
    reason="needs a cap on address space",
)


@capped
@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("lcs_length(endless(2**26 + 1), endless(2**27))", "at most 67,108,864 are supported"),
        ("lcs_alignment(endless(2**30), endless(2**30))", "at most 67,108,864 are supported"),
        ("lcs_matrix([endless(2**30)])", "at most 67,108,864 are supported"),
        ("lcs_matrix(endless((2, 2**30)))", "at most 67,108,864 are supported"),
        ("lcs_neighbors([endless(2**26)] * 33)", "at most 2,147,483,647 are supported"),
        ("lcs_neighbors(endless((2**31, 1)))", "at most 2,147,483,647 are supported"),
        ("Interactions(endless(2**31), endless(2**31))", "at most 2,147,483,647"),
        ("lcs_matrix([[1]] * 500_000)", "ask for the top k"),
        ("lcs_neighbors([[1]] * 500_000, 10**9)", "ask for a smaller k"),
        (
            "LCSSimilarity(ItemFeatures(endless(10**5), range(10**5)))"
            ".neighbors(Interactions(range(10**5), endless(10**5)))",
            "the features make 10,000,000,000 symbols",
        ),
        ("lcs_length(endless(2**26), endless(2**26))", "MemoryError"),
        ("x = np.arange(25 * 10**6); lcs_length(x, x)", "MemoryError"),
        ("lcs_matrix(np.arange(10**7).reshape(2, -1), kernel='sparse')", "MemoryError"),
    ],
)
def test_refusals_come_at_once_under_a_cap_on_memory(call, message):
    code = f"{PRELUDE}\ncap(250)\n{call}"
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 1
    assert message in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "call",
    [
        *(f"lcs_length(x, x[::-1], kernel={kernel!r})" for kernel in ("auto", "two-row")),
        "lcs_alignment(x, x[::-1])",
        "read_interactions(endless_file())",
        *(
            f"lcs_neighbors(x.reshape(4, -1), n_jobs=2, kernel={kernel!r})"
            for kernel in ("auto", "count", "sparse")
        ),
        "data = Interactions(np.arange(10**6) // 250_000, np.arange(10**6) % 250_000); "
        "genres = LCSSimilarity(ItemFeatures(range(250_000), x[:250_000]), kernel='two-row'); "
        "Blend([(genres, 1, 1)]).matrix(data, 2)",
        "lcsrec._core.numeric.invert(np.diag(np.ones(12_000)))",
    ],
)
def test_ctrl_c_stops_a_call_that_would_take_minutes(call):
    setup, _, call = call.rpartition("; ")
    code = f"""{PRELUDE}
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
x = rng.integers(4, size=8_000_000)
lcsrec._core.parallel.THREAD_COST = 1
{setup}
threading.Timer(0.6, os.kill, [os.getpid(), signal.SIGINT]).start()
{call}"""
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=30
    )
    assert result.returncode == -signal.SIGINT, result.stderr


def test_calls_from_several_threads(synthetic, tmp_path):
    data = synthetic.interactions
    similarity = LCSSimilarity(synthetic.directors, 1, "time")
    UserKNN(similarity).fit(data).save(tmp_path / "model")

    def work(model, user):
        return (
            model.recommend(user),
            model.recommend_for(data.history(user)),
            similarity.neighbors(data, 3)[user],
        )

    users, alone, shared = (
        range(1, 41),
        UserKNN(similarity).fit(data),
        UserKNN.load(tmp_path / "model"),
    )
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, [shared] * 40, users)) == [work(alone, user) for user in users]


def test_extreme_shapes_have_their_plain_answers():
    events = np.arange(300_000)
    huge = Interactions([*[0] * len(events), 1, 1], [*events % 1000, 7, 3], times=[*events, 0, 1])
    assert list(LCSSimilarity(order="time", normalization="sim1").neighbors(huge)[1]) == [(0, 2)]
    twins = Interactions(np.arange(30_000) // 3, np.arange(30_000) % 3)
    assert list(LCSSimilarity().neighbors(twins, 3)[1]) == [(0, 1), (2, 1), (3, 1)]
    tagged = LCSSimilarity(ItemFeatures([0] * 5000, range(5000)), normalization="sim1")
    assert tagged.matrix(Interactions([1, 1, 2], [0, 0, 0])).tolist() == [
        [10_000, 5000],
        [5000, 5000],
    ]
    ratings = np.random.default_rng(0).random(6000)
    wide = LCSSimilarity("rating", 1, normalization="sim1").matrix(
        Interactions(np.arange(6000) % 2, range(6000), ratings)
    )
    assert np.all(wide == 3000)


def test_the_blockwise_inverse_of_indefinite_similarities(synthetic, monkeypatch):
    monkeypatch.setattr(lcsrec._core.numeric, "PANEL", 70)
    matrix = LCSSimilarity(synthetic.genres, 1, "time", None, 0, "sim5").matrix(
        synthetic.interactions
    )
    matrix += 0.5 * np.eye(len(matrix))
    assert np.linalg.eigvalsh(matrix).min() < -1
    assert lcsrec._core.numeric.invert(matrix.copy()) == pytest.approx(
        np.linalg.inv(matrix), abs=1e-6
    )
