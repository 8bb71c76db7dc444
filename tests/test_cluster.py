"""Sweeps on a real Dask scheduler, with two worker processes on the loopback interface."""

import os
import socket
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

import ordhinge as oh
from ordhinge.cli import main
from ordhinge.knockoffs import cluster, paths

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def running():
    import dask

    # A task is given up once two workers have died under it. A worker that asks a dead one for the
    # table would by default keep trying for half a minute.
    settings = {"scheduler.allowed-failures": 1, "comm.timeouts.connect": "3s"}
    with (
        dask.config.set({f"distributed.{name}": value for name, value in settings.items()}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            silence_logs=50,
        ) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(running):
    running.wait_for_workers(2, timeout=60)
    with running.as_current():
        yield running


@pytest.fixture(scope="module")
def table():
    return oh.simulate.zero_inflated_network(150, 60, graph="chain", random_state=1)[0]


def make_spy(log, dies, shares):
    """Workers log each table that they receive and each block that they start, and die at a block
    if dies(lines logged so far). The classes are local, so that Dask sends their code.

    With `shares`, no worker starts a third block before two workers have started two. Otherwise one
    of them might do all the blocks while the other waits for a core.
    """

    def write(word):
        with Path(log).open("a") as file:
            file.write(f"{word} {os.getpid()}\n")

    def is_ahead():
        blocks = Counter(line for line in Path(log).read_text().splitlines() if "block" in line)
        return blocks[f"block {os.getpid()}"] >= 2 and sum(n >= 2 for n in blocks.values()) < 2

    class Spy(distributed.WorkerPlugin):
        name = "spy"

        def setup(self, worker):
            self.saved = receive, follow = paths.Paths.__setstate__, paths.Paths.follow

            def logged_receive(sweep, state):
                write("table")
                receive(sweep, state)

            def logged_follow(sweep, block):
                deadline = time.monotonic() + 60
                while shares and is_ahead() and time.monotonic() < deadline:
                    time.sleep(0.01)
                write("block")
                if dies(Path(log).read_text().splitlines()):
                    write("death")
                    os._exit(1)
                return follow(sweep, block)

            paths.Paths.__setstate__, paths.Paths.follow = logged_receive, logged_follow
            write("ready")

        def teardown(self, worker):
            paths.Paths.__setstate__, paths.Paths.follow = self.saved

    return Spy()


@contextmanager
def watched(client, folder, dies=lambda lines: False, shares=False):
    """Run on the cluster. Yields a function that lists the processes which logged a word."""
    log = folder / "log"
    log.touch()

    def logged(word):
        return [int(line.split()[1]) for line in log.read_text().splitlines() if word in line]

    client.register_plugin(make_spy(str(log), dies, shares))
    try:
        with joblib.parallel_config(backend="dask"):
            yield logged
    finally:
        # Counting workers is not enough: the scheduler may still list one that has died, and a new
        # one joins before it has the spy.
        deadline = time.monotonic() + 60
        while len(set(logged("ready")) - set(logged("death"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.02)
        client.unregister_worker_plugin("spy")


def assert_same_network(found, expected):
    assert len(expected.edges) > 10
    pd.testing.assert_frame_equal(found.pairs, expected.pairs, check_exact=True)
    assert found.notes == expected.notes


@pytest.mark.parametrize("options", [{}, {"rule": "gaps", "max_entries": 12, "n_draws": 2}])
def test_network_is_identical_and_the_table_travels_once(client, table, tmp_path, options):
    covariates = np.random.default_rng(0).normal(size=(len(table), 2))
    expected = oh.infer_network(table, covariates=covariates, n_jobs=2, **options)
    with watched(client, tmp_path, shares=True) as logged:
        assert_same_network(oh.infer_network(table, covariates=covariates, **options), expected)
    workers = set(logged("block"))
    assert len(workers) == 2 and os.getpid() not in workers and len(logged("block")) > 8
    assert sorted(logged("table")) == sorted(workers)


def test_one_response_is_split_by_draws(client, tmp_path):
    X, y, *_ = oh.simulate.ordinal_regression(150, 30, random_state=2)
    expected = oh.KnockoffSelector(n_draws=7).fit(X, y).results_
    with watched(client, tmp_path) as logged:
        found = oh.KnockoffSelector(n_draws=7).fit(X, y).results_
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    assert len(logged("block")) == 7


def test_command_writes_the_same_edges(client, table, tmp_path):
    pd.DataFrame(table).add_prefix("v").to_csv(tmp_path / "table.csv", index=False)
    command = ["network", str(tmp_path / "table.csv"), "--out"]
    assert main([*command, str(tmp_path / "here")]) == 0
    before = len(client.get_task_stream())
    assert main([*command, str(tmp_path / "there"), "--scheduler", client.scheduler.address]) == 0
    assert len(client.get_task_stream()) > before
    assert (tmp_path / "there/edges.csv").read_text() == (tmp_path / "here/edges.csv").read_text()


def test_a_workers_error_reaches_the_caller(client, table, monkeypatch):
    with joblib.parallel_config(backend="dask"):
        with pytest.raises(ValueError, match="Cannot use device='cuda:99'"):
            oh.infer_network(table, device="cuda:99")
        monkeypatch.setattr(cluster, "__version__", "0.0.0")
        with pytest.raises(ImportError, match="but the client has 0"):
            oh.infer_network(table)


@pytest.mark.parametrize("victim", ["holder", "other"])
def test_result_survives_a_killed_worker(client, table, tmp_path, victim):
    """The worker that got the table first dies at once, or the other one in mid-run."""

    def dies(lines):
        mine = lines.count(f"block {os.getpid()}")
        holder = next(line for line in lines if "table" in line) == f"table {os.getpid()}"
        due = holder if victim == "holder" else not holder and mine > 1
        return due and not any("death" in line for line in lines)

    expected = oh.infer_network(table, rule="gaps")
    with watched(client, tmp_path, dies, shares=victim == "other") as logged:
        assert_same_network(oh.infer_network(table, rule="gaps"), expected)
    assert len(logged("death")) == 1


def test_a_block_that_kills_every_worker_is_an_error_and_not_a_hang(client, table, tmp_path):
    """There is one block. It kills both workers, and the scheduler then gives it up. So the error
    does not wait for a worker to restart, and no block is left to kill one that does."""
    with (
        watched(client, tmp_path, lambda lines: True) as logged,
        pytest.raises(ConnectionError, match="could not finish the sweep"),
    ):
        oh.KnockoffSelector(rule="gaps", n_draws=1).fit(table, np.arange(len(table)) % 3)
    assert len(logged("block")) == len(logged("death")) == 2


@pytest.mark.parametrize("n_workers", [0, 1])
def test_a_cluster_with_no_worker_is_an_error_after_the_time_allowed(table, monkeypatch, n_workers):
    """It never had one, or its only one leaves for good. As under `--scheduler`, Dask has no
    default client to fall back on."""

    def leave(sweep, block):
        worker = distributed.get_worker()
        worker.loop.add_callback(worker.close, executor_wait=False)
        raise distributed.Reschedule

    monkeypatch.setattr(paths.Paths, "follow", leave)
    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 0.3)
    options = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    options |= {"processes": False, "protocol": "tcp", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=n_workers, threads_per_worker=1, **options) as local,
        distributed.Client(local, set_as_default=False) as client,
        joblib.parallel_config("dask", client=client, wait_for_workers_timeout=0.2),
        pytest.raises(TimeoutError, match=f"no worker after {[0.2, 0.3][n_workers]} seconds"),
    ):
        oh.infer_network(table, rule="gaps")


def test_any_other_backend_gives_the_same_network(table, monkeypatch):
    expected = oh.infer_network(table, rule="gaps")
    monkeypatch.setattr(cluster, "active_backend", lambda: joblib.parallel.ThreadingBackend(0))
    assert_same_network(oh.infer_network(table, rule="gaps"), expected)


def test_missing_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:  # bound, so that nothing else has the port, but not listening
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with (
            pytest.raises(ConnectionError, match=f"No Dask scheduler answers at {address}"),
            cluster.connected(address),
        ):
            pass


@pytest.mark.parametrize("backend", ["loky", "threading", "sequential", "multiprocessing"])
def test_local_backends_leave_the_sweep_to_openmp(backend):
    with joblib.parallel_config(backend=backend):
        assert cluster.active_backend() is None


@pytest.mark.parametrize(("responses", "draws", "wanted"), [(1, 1, 9), (3, 20, 8), (70, 5, 32)])
def test_blocks_hold_each_path_once(responses, draws, wanted):
    counts = np.zeros((responses, draws))
    for block in cluster._split(paths.Block(np.arange(responses), np.arange(draws)), wanted):
        assert len(block.responses) and len(block.draws)
        counts[np.ix_(*block)] += 1
    assert (counts == 1).all()
