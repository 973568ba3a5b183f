"""Threads, processes and a Dask cluster give the same bits, whatever happens to a worker."""

import functools
import io
import multiprocessing
import os
import signal
import socket
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import hebbflow as hf
from hebbflow.dynamics.ensembles import batch, workers

OJA = hf.System("oja", hf.Gaussian([[3, 0.5], [0.5, 1]]))
GRID = {"lambda1": np.linspace(3, 4, 9), "eta": np.linspace(0.05, 0.6, 23)}


def everything(executor=None):
    results = [
        OJA.dct(30, runs=300, rng=3, points=4, executor=executor),
        OJA.sdt(0.01, 2000, runs=150, rng=3, points=4, executor=executor),
        hf.sweep(OJA, GRID, "lyapunov", form="ddt", rng=3, executor=executor),
        hf.sweep(OJA, GRID, form="ddt", executor=executor),
        OJA.basins(resolution=12, executor=executor),
    ]
    return [result.arrays() for result in results]


on_this_machine = functools.cache(everything)


@pytest.mark.parametrize("cores", [1, 7])
def test_threads_and_chunks_change_nothing(cores, monkeypatch):
    expected = on_this_machine()
    monkeypatch.setattr(batch, "_SHORTEST_CHUNK", 1e-9 if cores > 1 else 1e9)
    for module in batch, workers:
        monkeypatch.setattr(module, "cores", lambda: cores)
    np.testing.assert_equal(everything(), expected)


def test_another_seed_gives_other_runs():
    first, second = (OJA.sdt(0.01, 10, start=[1, 0], runs=3, rng=seed).last for seed in (3, 4))
    assert not np.isin(first, second).any()


def test_an_executor_of_threads_does_the_work():
    with ThreadPoolExecutor(3, "mine") as pool:
        np.testing.assert_equal(everything(pool), on_this_machine())
        names = workers.share(lambda piece, cancel: threading.current_thread().name, range(5), pool)
    assert all(name.startswith("mine") for name in names)


def test_an_executor_of_processes_and_the_loss_of_one():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        np.testing.assert_equal(everything(pool), on_this_machine())
        assert pool.submit(os._exit, 1).exception()
        with pytest.warns(UserWarning, match="lost"):
            run = OJA.dct(30, runs=300, rng=3, points=4, executor=pool)
    np.testing.assert_equal(run.arrays(), on_this_machine()[0])


def test_what_is_no_executor_is_refused():
    with pytest.raises(hf.HebbflowError, match="must be a concurrent"):
        OJA.dct(1, runs=3, executor=4)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_stops_every_thread():
    stopped = threading.Semaphore(0)

    def endless(piece, cancel):
        os.kill(os.getpid(), signal.SIGINT)
        while not cancel.is_set():
            time.sleep(0.01)
        stopped.release()

    with pytest.raises(KeyboardInterrupt):
        workers.share(endless, [0])
    assert stopped.acquire(timeout=60)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_gets_a_progress_bar(is_terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(workers, "QUIET", 0)
    monkeypatch.setenv("TERM", "xterm")
    assert workers.share(lambda piece, cancel: -piece, [1, 2], title="Negating", threads=False) == [-1, -2]
    assert ("Negating" in stream.getvalue()) == is_terminal


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, worker_dashboard_address=None, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize(
    "command",
    [
        "run --form sdt --eta 0.01 --steps 500 --runs 70",
        "sweep --form ddt --vary eta=0.1:0.7:40 --measure orbit --points 4",
        "basins --resolution 8",
        "spread --eta 0.01 --steps 500 --runs 20",
    ],
)
def test_a_scheduler_gives_the_same_answer(command, cli, client):
    name, *options = command.split()
    arguments, before = (name, "oja", "--spectrum", "3,1", "--json", *options), tasks_done(client)
    assert cli(*arguments, "--scheduler", client.scheduler.address).json == cli(*arguments).json
    assert tasks_done(client) > before


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_killing_a_dask_worker_loses_nothing(client):
    def runs(executor=None):
        return OJA.sdt(0.01, 20_000, runs=1024, points=3, executor=executor).z

    address, pid = next(iter(client.run(os.getpid).items()))
    with ThreadPoolExecutor(1) as thread:
        remote = thread.submit(runs, client)
        while not client.processing()[address]:
            assert not remote.done()
        os.kill(pid, signal.SIGKILL)
        assert np.array_equal(remote.result(), runs())


def test_a_scheduler_that_does_not_answer_is_one_clear_error(cli, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "PATIENCE", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        done = cli("basins", "oja", "--spectrum", "2,1", "--scheduler", address)
    assert done.code == 2
    assert "no Dask scheduler answers" in done.err
