"""Threads, instruction sets, interruption and forking."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import threadpoolctl

import ordhinge as oh
from oracles import regression
from ordhinge._backend import core, thread_count, usable_variants

posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals and fork")


def results(n_jobs=None):
    reads = oh.simulate.zero_inflated_network(90, 40, depth=2000).table
    tall, wide = regression(6000, 60), regression(100, 3000, 2)
    pairs, probabilities = oh.infer_network(reads, n_jobs=n_jobs).pairs, np.zeros((40, 40))
    probabilities[pairs["first"], pairs["second"]] = pairs["probability"]
    return [
        oh.lasso_path(*tall, n_points=10, n_jobs=n_jobs).coef,
        oh.lasso_path(*wide, n_points=10, min_ratio=0.3, n_jobs=n_jobs).entry_penalty,
        oh.NNMARSClassifier(1, n_jobs=n_jobs)
        .fit(tall[0][:, :5], tall[1])
        .predict_proba(tall[0][:, :5]),
        probabilities,
        oh.KnockoffSelector(n_jobs=n_jobs).fit(*wide).results_["probability"].to_numpy(),
    ]


def test_results_are_identical_for_any_threads_and_addresses():
    expected, ballast = results(1), []
    for n_jobs in 2, 3, 1, None:
        ballast += [np.empty(size) for size in range(1, 9000, 97)]
        for found, wanted in zip(results(n_jobs), expected, strict=True):
            np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize("variant", usable_variants())
def test_every_instruction_set_agrees(variant):
    code = (
        "from test_execution import *; pickle.dump((core.__name__, results()), sys.stdout.buffer)"
    )
    environment = os.environ | {
        "ORDHINGE_VARIANT": variant,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    name, found = pickle.loads(
        subprocess.check_output([sys.executable, "-c", code], env=environment)
    )
    assert name.endswith(variant)
    expected = results()
    for ours, wanted in zip(found[:-2], expected[:-2], strict=True):
        np.testing.assert_allclose(ours, wanted, rtol=1e-3, atol=1e-3)
    # Rounding sends a Markov chain another way, so its probabilities agree as two seeds' do.
    for ours, wanted in zip(found[-2:], expected[-2:], strict=True):
        assert wanted.max() > 0.5 and abs(ours - wanted).max() < 0.35


def test_threadpoolctl_limits_the_default():
    with threadpoolctl.threadpool_limits(1):
        assert thread_count(None) == 1
    assert thread_count(-1) == core.default_threads()


@posix
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_sweep_that_would_take_hours(n_jobs):
    """The signal comes from a Python thread, which runs only because the GIL is released."""
    table = np.random.default_rng(0).normal(size=(300, 300))
    timer = threading.Timer(
        0.5, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]
    )
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            oh.infer_network(table, rule="gaps", n_draws=10_000, n_jobs=n_jobs)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert oh.infer_network(table[:, :5], n_jobs=n_jobs).adjacency.shape == (5, 5)


def edges():
    return oh.infer_network(oh.simulate.zero_inflated_network(80, 30).table, n_jobs=2).adjacency


@posix
def test_a_forked_child_can_use_threads():
    expected = edges()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(edges).get(timeout=120), expected)


def test_progress_is_shown_on_request(capsys):
    oh.infer_network(regression(40, 6)[0], progress=True)
    shown = capsys.readouterr().err
    assert "12/12" in shown and "3200/3200" in shown  # the paths, and then the chains' sweeps
    oh.infer_network(regression(40, 6)[0])
    assert capsys.readouterr().err == ""
