"""Jobs on other processes give the same arrays as on threads, even when workers die."""

from types import SimpleNamespace

import joblib
import psutil
import pytest

import lcsrec
from lcsrec import LCSSimilarity, UserKNN
from lcsrec._core import cluster
from lcsrec._core.processes import in_processes
from lcsrec._store import StoreWriter
from lcsrec.precompute import Job

SIMILARITY = LCSSimilarity(delta=1, order="time")
JOB = Job(SIMILARITY, 10, histories=True)
LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


@pytest.fixture
def large():
    return lcsrec.synthetic_data(2500, 500, 60_000).interactions


@pytest.fixture
def client_in_this_process():
    from distributed import Client

    with (
        Client(n_workers=1, processes=False, protocol="tcp", **LOCAL) as client,
        joblib.parallel_config("dask"),
    ):
        yield client


def test_loky(large, tmp_path, files_of):
    JOB.run(large, tmp_path / "threads")
    model = UserKNN.load(tmp_path / "threads")
    with joblib.parallel_config(backend="loky", n_jobs=2):
        JOB.run(large, tmp_path / "loky")
        neighbors, lists = SIMILARITY.neighbors(large, 10), model.recommend_all()
    assert files_of(tmp_path / "loky") == files_of(tmp_path / "threads")
    assert (neighbors, lists) == (model.neighbors, model.recommend_all())


def test_a_dask_cluster_that_loses_workers(large, tmp_path, files_of, monkeypatch, lcsrec_command):
    import dask
    from distributed import Client, LocalCluster

    JOB.run(large, tmp_path / "threads")
    sent, scatter, advance = [], Client.scatter, StoreWriter.advance
    monkeypatch.setattr(
        Client,
        "scatter",
        lambda self, data, **options: (
            sent.append(type(data).__name__) or scatter(self, data, **options)
        ),
    )
    with (
        # By default the cluster gives up a worker that needs more than 15 s to start again.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10 minutes"}),
        LocalCluster(n_workers=2, env={"LCSREC_SIMD": "baseline"}, **LOCAL) as local,
    ):
        lcsrec_command(f"neighbors ratings.csv -o remote --scheduler {local.scheduler_address}")
        lcsrec_command("neighbors ratings.csv -o local")
        assert files_of(tmp_path / "remote") == files_of(tmp_path / "local")
        with Client(local), joblib.parallel_config("dask"):
            sent.clear()
            JOB.run(large, tmp_path / "calm")
            assert sent == ["ndarray"]
            for victims in 2, 1:  # with both goes every copy of the data
                killed = []

                def killing(draft, done, victims=victims, killed=killed):
                    if done > 200 and not killed:
                        working = [one for one in local.workers.values() if one.worker_address]
                        killed += [nanny.pid for nanny in working[:victims]]
                        for pid in killed:
                            psutil.Process(pid).kill()
                    advance(draft, done)

                monkeypatch.setattr(StoreWriter, "advance", killing)
                JOB.run(large, tmp_path / f"lost{victims}")
                assert len(killed) == victims
    for name in "calm", "lost1", "lost2":
        assert files_of(tmp_path / name) == files_of(tmp_path / "threads")


def test_data_for_a_dead_worker_is_sent_again(client_in_this_process, monkeypatch):
    def to_a_dead_worker(*_, **__):
        monkeypatch.undo()
        raise ConnectionRefusedError

    monkeypatch.setattr(client_in_this_process, "scatter", to_a_dead_worker)
    assert list(in_processes(abs, range(0, -9, -1), 1)) == list(range(9))
    assert "scatter" not in vars(client_in_this_process)


def test_a_job_that_starts_in_the_only_worker(client_in_this_process):
    def job():
        with joblib.parallel_config("dask"):
            return list(in_processes(abs, [-1, -2], 1))

    assert client_in_this_process.submit(job).result(timeout=60) == [1, 2]


@pytest.mark.usefixtures("client_in_this_process")
def test_a_job_ends_if_it_cannot_go_on():
    from distributed import KilledWorker

    def fatal(block):
        raise KilledWorker("block", SimpleNamespace(address="a worker"), 3)

    with pytest.raises(OSError, match="workers keep dying"):
        list(in_processes(fatal, [1, 2], 1))
    with pytest.raises(ImportError, match="a worker cannot run the job"):
        list(in_processes(__import__, ["no_such_package"], 1))


def test_a_cluster_without_workers(client_in_this_process, large, monkeypatch):
    client_in_this_process.retire_workers(list(client_in_this_process.nthreads()))
    monkeypatch.setattr(cluster, "WAIT_SECONDS", 0.1)
    with (
        joblib.parallel_config("dask", wait_for_workers_timeout=0),
        pytest.raises(OSError, match=r"no worker for 0\.1 seconds"),
    ):
        SIMILARITY.neighbors(large, 10)
