"""Workers on threads, in other processes and after a fork."""

import os
import subprocess
import sys
import threading
import time

import joblib
import numpy as np
import psutil
import pytest
import threadpoolctl
from hypothesis import given
from hypothesis import strategies as st

from lcsrec import UserKNN, UserRidge
from lcsrec._core import blas, parallel
from lcsrec._core.parallel import Block, Workers, check_interrupt, cut_blocks

BLOCKS = [Block(i, i + 1) for i in range(12)]
SHORT, LONG = 1e8, 1e12


@given(
    st.lists(st.floats(0, 1e9), max_size=60),
    st.integers(1, 5),
    st.integers(1, 30),
    st.sampled_from([1, 8]),
    st.booleans(),
)
def test_blocks_cover_every_row_once(costs, workers, most_rows, multiple, backward):
    options = {"most_rows": most_rows, "multiple": multiple, "backward": backward}
    blocks = cut_blocks(np.array(costs), workers, **options)[:: -1 if backward else 1]
    assert [row for first, stop, _ in blocks for row in range(first, stop)] == list(
        range(len(costs))
    )
    assert all(b.first % multiple == 0 < b.stop - b.first < most_rows + multiple for b in blocks)


@pytest.mark.parametrize(("cost", "by_joblib"), [(SHORT, False), (LONG, True)])
def test_joblib_runs_the_long_jobs(monkeypatch, cost, by_joblib):
    calls, call, both = [], joblib.Parallel.__call__, threading.Barrier(2, timeout=20)
    monkeypatch.setattr(joblib.Parallel, "__call__", lambda *given: calls.append(1) or call(*given))

    def task(block):
        both.wait()  # only a second thread lets it pass
        return block.first

    assert [result for _, result in Workers(2, cost).map(task, BLOCKS)] == list(range(12))
    assert bool(calls) == by_joblib


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cost", [SHORT, LONG])
def test_a_failure_stops_the_other_threads(cost):
    running, stopped = threading.Event(), threading.Event()

    def task(block):
        if block.first == 0:
            running.wait(20)
            raise ZeroDivisionError
        running.set()
        try:
            for _ in range(20_000):
                check_interrupt()
                time.sleep(0.001)
        finally:
            stopped.set()

    started = time.monotonic()
    with pytest.raises(ZeroDivisionError):
        Workers(2, cost).run(task, BLOCKS)
    assert stopped.wait(10)
    assert time.monotonic() - started < 10


@pytest.mark.filterwarnings("ignore:This process.*is multi-threaded")
@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_other_processes(synthetic, backend, monkeypatch):
    monkeypatch.setattr(parallel, "THREAD_COST", 1e4)
    data = synthetic.interactions
    expected = UserKNN().fit(data).recommend_all()
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert UserKNN().fit(data).recommend_all() == expected
        pids = [pid for _, pid in Workers(-1, LONG).map(lambda block: os.getpid(), BLOCKS)]
    assert os.getpid() not in pids


def test_a_loky_worker_that_dies(tmp_path):
    def task(block):
        if block.first == 5 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            psutil.Process().kill()
        return block.first

    with joblib.parallel_config(backend="loky", n_jobs=2):
        assert [result for _, result in Workers(-1, LONG).map(task, BLOCKS)] == list(range(12))
    assert (tmp_path / "died").exists()


def test_a_dask_cluster_of_one_thread_and_one_without_lcsrec():
    from distributed import Client, LocalCluster

    def hide():
        for name in [name for name in sys.modules if name.startswith("lcsrec")]:
            del sys.modules[name]
        sys.modules["lcsrec"] = None

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=1, **options) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        pids = {pid for _, pid in Workers(-1, LONG).map(lambda block: os.getpid(), BLOCKS)}
        assert pids == set(client.run(os.getpid).values())
        client.run(hide)
        with pytest.raises(ImportError, match="install lcsrec there"):
            Workers(-1, LONG).run(lambda block: 0, BLOCKS)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    "setup",
    [
        "model = UserKNN(n_jobs=2)",
        # implicit makes bars of its own, even hidden ones, and they would start a thread.
        "model = baselines.ALS(4, n_jobs=2); tqdm.tqdm.monitor_interval = 0",
    ],
    ids=["threads", "OpenMP"],
)
def test_after_a_fork_that_python_is_not_told_of(setup):
    # In a fresh process: any thread that waits, as pytest's do, can crash Python in such a child.
    code = f"""
import ctypes, os, signal, threading, tqdm
from lcsrec import UserKNN, baselines, synthetic_data
from lcsrec._core import parallel
parallel.THREAD_COST = 1e4
{setup}
data = synthetic_data(300, 400, 9000).interactions
expected = model.fit(data, progress=True).recommend_all(progress=True)
threads = threading.active_count()
if pid := ctypes.PyDLL(None).fork():
    print(threads, os.waitpid(pid, 0)[1])
else:
    signal.alarm(30)
    os._exit(model.fit(data).recommend_all() != expected)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1 0\n"


def test_n_jobs_holds_blas_too(synthetic):
    def blas_threads():
        libraries = threadpoolctl.threadpool_info()
        return {library["num_threads"] for library in libraries if library["user_api"] == "blas"}

    class Watched(UserRidge):
        def learn(self, data, progress):
            seen.append(blas_threads())
            return super().learn(data, progress)

        def score_items(self, batch):
            seen.append(blas_threads())
            return super().score_items(batch)

    import scipy.linalg  # noqa: F401

    with threadpoolctl.threadpool_limits(2, "blas"):
        seen = []
        Watched(alpha=1, n_jobs=1).fit(synthetic.interactions).recommend(1)
        assert (seen, blas_threads()) == ([{1}, {1}], {2})


def test_overlapping_calls_hold_blas_to_the_lowest_and_then_let_go():
    def threads():
        libraries = threadpoolctl.threadpool_info()
        return {library["num_threads"] for library in libraries if library["user_api"] == "blas"}

    import scipy.linalg  # noqa: F401

    first, second = blas.blas_threads(2), blas.blas_threads(1)
    with threadpoolctl.threadpool_limits(3, "blas"):
        first.__enter__()
        second.__enter__()
        seen = [threads()]
        first.__exit__(None, None, None)  # as on two threads, they need not end in reverse order
        seen.append(threads())
        second.__exit__(None, None, None)
        assert [*seen, threads()] == [{1}, {1}, {3}]


@pytest.mark.skipif(os.name == "nt", reason="its CPU clocks tick too slowly")
def test_a_request_wakes_no_other_thread():
    code = """
import lcsrec, time
data = lcsrec.synthetic_data(30_000, 2000, 200_000).interactions
model = lcsrec.UserKNN(lcsrec.LCSSimilarity(order="time"), k=1).fit(data)
time.sleep(0.5)
others = time.process_time() - time.thread_time()
for item in range(1, 200):
    model.recommend_for([item, 7, 9])
print(time.process_time() - time.thread_time() - others)"""
    with_threads = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    assert float(subprocess.check_output([sys.executable, "-c", code], env=with_threads)) < 0.01
