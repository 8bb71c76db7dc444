"""The knockoff sweep on each back end, against plain paths on explicit knockoffs."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ordhinge as oh
from oracles import regression
from ordhinge._backend import core
from ordhinge._cuda_backend import find_missing
from ordhinge.knockoffs import paths
from ordhinge.knockoffs.change_points import select_in_each_path
from ordhinge.knockoffs.settings import Settings
from ordhinge.knockoffs.sweep import run_sweep


def make_sweep(X, labels, device, covariates=0, own_columns=None, draws=1, **options):
    design, _, scales = core.ordinal.standardize(X, single=True, threads=1)
    rng = np.random.default_rng(0)
    orders = np.array([rng.permutation(len(X)) for _ in range(draws)], np.int32)
    labels = np.array(labels, np.int32, ndmin=2)
    own = np.full(len(labels), -1) if own_columns is None else np.array(own_columns)
    limits = {"min_ratio": 0.2, "max_entries": 0, "max_knockoffs": 0, "accuracy": 1e-3} | options
    return paths.Paths(design, scales, covariates, labels, own, orders, **limits, device=device)


def dense(sweep, found, name="penalty"):
    """Paths x columns."""
    table = np.zeros((len(sweep.labels) * len(sweep.permutations), 2 * len(sweep.design)))
    table[found.path, found.column] = getattr(found, name)
    return table[:, : table.shape[1] - sweep.covariates]


@pytest.mark.parametrize(
    ("n", "p", "n_classes", "covariates"), [(61, 9, 2, 0), (90, 40, 5, 0), (530, 7, 3, 2)]
)
def test_entries_are_those_of_the_augmented_design(device, n, p, n_classes, covariates):
    X, y = regression(n, p, n_classes, seed=n)
    sweep = make_sweep(X, y, device, covariates, draws=2)
    found = sweep.follow(sweep.whole)
    assert len(found.failed) == len(found.handed_back) == 0
    for k, order in enumerate(sweep.permutations):
        both = np.hstack([X, X[order, covariates:]])
        factors = np.arange(both.shape[1]) >= covariates
        exact = oh.lasso_path(both, y, penalty_factor=factors, min_ratio=0.2, n_points=2)
        entered = np.flatnonzero(factors & (exact.entry_penalty > 0))
        assert np.flatnonzero(dense(sweep, found)[k]).tolist() == entered.tolist()
        tolerance = 5e-3 if covariates else 1e-3  # the sweep's covariates have a slight ridge
        for name, values in ("penalty", exact.entry_penalty), ("radius", exact.entry_radius):
            ours = dense(sweep, found, name)[k, entered]
            np.testing.assert_allclose(
                ours, values[entered], tolerance, 10 * tolerance * (name == "radius")
            )
        assert (dense(sweep, found, "sign")[k, entered] * exact.coef[-1, entered] >= 0).all()


def test_twins_tie_and_constant_and_own_columns_never_enter(device):
    X, y = regression(70, 6)
    X[:, 3], X[:, 4], X[:, 5] = X[:, 0], 7, y
    sweep = make_sweep(X, y, device, own_columns=[5], min_ratio=0.02)
    (penalty,) = dense(sweep, sweep.follow(sweep.whole))
    assert penalty[0] == penalty[3] == penalty.max() and penalty[6] == penalty[9]
    assert not penalty[[4, 5, 10, 11]].any()


def test_limits_end_a_path_and_only_max_entries_cuts_it_short(device):
    X, y = regression(60, 20)
    for limit, cut in ({"max_entries": 4}, [0]), ({"max_knockoffs": 2}, []):
        sweep = make_sweep(X, y, device, min_ratio=0.01, **limit)
        found = sweep.follow(sweep.whole)
        assert found.cut_short.tolist() == cut
        assert len(found.column) == 4 if cut else np.sum(found.column >= 20) == 2


def test_a_common_factor_does_not_lengthen_the_screening_paths_of_a_network():
    X, _ = regression(600, 80, correlation=0.5)
    labels = np.digitize(X.T[:3], [-1, 0, 1]).astype(np.int32)

    def screen(responses, max_entries=None):
        settings = Settings("fdr", 0.1, 1, max_entries, 1, "cpu", False)
        found = run_sweep(
            X, 0, labels[:responses], np.arange(responses), settings, np.random.default_rng(0)
        )
        return np.bincount(found.path, (found.penalty > 0).sum(axis=1)).tolist(), found.notes

    assert screen(3) == ([20] * 3, [])
    assert screen(3, max_entries=25) == ([25] * 3, ["max_entries cut 3 of 3 paths short."])
    assert screen(1)[0][0] > 25


@pytest.mark.parametrize(
    ("n", "p", "n_classes", "covariates", "correlation"),
    [(35, 30, 5, 0, 0), (70, 20, 2, 0, 0.8), (530, 12, 20, 2, 0.3)],
)
def test_strides_find_the_exact_entries(device, n, p, n_classes, covariates, correlation):
    X, y = regression(n, p, n_classes, seed=n, correlation=correlation)
    sweep = make_sweep(X, y, device, covariates, min_ratio=0.01, exact_entries=4)
    exact = replace(sweep, exact_entries=0, device="cpu")
    found, expected = (s.follow(s.whole) for s in (sweep, exact))
    assert len(found.failed) == len(found.handed_back) == 0
    fallback = replace(sweep, stride_rounds=0, device="cpu").follow(sweep.whole)
    assert not np.array_equal(found.penalty, fallback.penalty)
    assert (np.diff(found.penalty) <= 0).all() and len(found.column) > 15
    assert len(np.setxor1d(found.column, expected.column)) <= 1
    both = np.intersect1d(found.column, expected.column)
    error = {
        name: abs(dense(sweep, found, name)[0, both] - dense(sweep, expected, name)[0, both])
        for name in ("penalty", "radius", "sign")
    }
    assert np.quantile(error["penalty"], 0.9) < 0.005 * expected.penalty[0]
    assert error["penalty"].max() < 0.02 * expected.penalty[0]
    assert np.median(error["radius"]) < 0.002 * expected.radius[-1] and not error["sign"].any()


def exact_entries(X, y, sweep):
    """The entry penalties of the first draw, from a plain path on explicit knockoffs."""
    both = np.hstack([X, X[sweep.permutations[0]]])
    return oh.lasso_path(both, y, min_ratio=sweep.min_ratio, n_points=2).entry_penalty


def test_a_path_whose_strides_fail_is_followed_event_by_event(device):
    """With no rounds allowed, every stride fails. A GPU then hands the path to the CPU."""
    X, y = regression(60, 12)
    sweep = make_sweep(X, [y, y > 0], device, min_ratio=0.01, exact_entries=3, stride_rounds=0)
    found = sweep.follow(sweep.whole)
    assert len(found.failed) == 0 and len(found.handed_back) == (0 if device == "cpu" else 2)
    expected = [exact_entries(X, labels, sweep) for labels in sweep.labels]
    np.testing.assert_allclose(dense(sweep, found), expected, rtol=1e-4)
    in_strides = replace(sweep, stride_rounds=10, device="cpu").follow(sweep.whole)
    assert not np.allclose(dense(sweep, in_strides), expected, rtol=1e-3)


def test_no_path_ends_early_among_near_copies():
    """Single precision loses its way on a few of these."""
    for seed in range(40):
        X, y = regression(12, 20, 4, seed, correlation=0.9999)
        sweep = make_sweep(
            np.maximum(X, 0), [y, X[:, 0] > np.median(X[:, 0])], "cpu", draws=5, min_ratio=0.01
        )
        assert len(sweep.follow(sweep.whole).failed) == 0


def test_twins_tie_in_strides_and_max_entries_keeps_the_start_of_the_path(device):
    X, y = regression(80, 14)
    X[:, 10:] = X[:, [0, 5, 6, 7]] * [1, 1, -3, 1]
    sweep = make_sweep(X, y, device, min_ratio=0.01, exact_entries=2)
    whole = sweep.follow(sweep.whole)
    penalty = dense(sweep, whole).reshape(2, -1)
    assert np.count_nonzero(penalty[:, 10:]) > 5 and len(whole.handed_back) == 0
    np.testing.assert_array_equal(penalty[:, 10:], penalty[:, [0, 5, 6, 7]])
    for most in 1, 9, 10:
        part = replace(sweep, max_entries=most).follow(sweep.whole)
        assert part.cut_short.tolist() == [0]
        assert set(part.column) == set(whole.column[whole.penalty >= whole.penalty[most - 1]])


@pytest.mark.parametrize("seed", range(30))
def test_strides_hold_on_awkward_tables(seed):
    """Rare taxa, many of them twins; tiny classes; and responses that a column separates."""
    rng = np.random.default_rng(seed)
    n, p = rng.choice([12, 40, 150]), rng.choice([20, 90])
    X = regression(n, p, seed=seed, correlation=rng.choice([0, 0.5, 0.99]))[0]
    X = np.maximum(X - rng.choice([-9, 0, 1.5]), 0).round(rng.choice([0, 3]))
    labels = [np.unique(np.minimum(x.round(), 2), return_inverse=True)[1] for x in X.T[:8]]
    labels = [y for y in labels if y.any()] + [np.arange(n) == 0]
    sweep = make_sweep(X, labels, "cpu", min_ratio=0.01, exact_entries=3)
    found, expected = (s.follow(s.whole) for s in (sweep, replace(sweep, exact_entries=0)))
    assert set(found.failed) <= set(expected.failed)
    ours, exact = dense(sweep, found), dense(sweep, expected)
    either = (ours > 0) | (exact > 0)
    assert np.mean((ours * exact)[either] > 0) > 0.9
    assert np.quantile((abs(ours - exact) / exact.max(axis=1, keepdims=True))[either], 0.7) < 0.01


def test_strides_keep_the_published_selections_on_any_threads(monkeypatch):
    X = oh.simulate.zero_inflated_network(120, 90, random_state=4).table
    labels = np.array([np.unique(np.quantile(x, [0.5, 0.7, 0.9])).searchsorted(x) for x in X.T])

    def follow(threads):
        settings = Settings("gaps", 0.1, 1, None, threads, "cpu", False)
        return run_sweep(X, 0, labels, np.arange(90), settings, np.random.default_rng(0))

    found = follow(1)
    np.testing.assert_array_equal(follow(3).penalty, found.penalty)
    monkeypatch.setattr("ordhinge.knockoffs.sweep.EXACT_ENTRIES", 10**6)
    exact = follow(1)
    assert not np.array_equal(exact.penalty, found.penalty)
    for rule in "gaps", "changepoint":
        chosen, expected = (
            set((90 * c.path + c.variable)[select_in_each_path(c, rule)]) for c in (found, exact)
        )
        assert len(chosen & expected) >= 0.98 * len(chosen | expected) > 200


@pytest.mark.parametrize("limits", [{"max_knockoffs": 1}, {"max_entries": 4, "exact_entries": 2}])
def test_paths_that_are_scanned_together_are_as_if_alone(device, limits):
    """The table is wide enough for the CPU to group paths, and there are more than fit one tile."""
    X, _ = regression(21, 2003)
    labels = np.digitize(X.T[2:7], [-0.5, 0.5])
    sweep = make_sweep(X, labels, device, 2, np.arange(2, 7), draws=2, **limits)
    found = sweep.follow(sweep.whole)
    assert len(found.failed) == len(found.handed_back) == 0
    together = dense(sweep, found)
    for draw, response in (0, 0), (0, 3), (1, 4):
        alone = dense(sweep, sweep.follow(paths.Block(np.array([response]), np.array([draw]))))
        np.testing.assert_array_equal(together[5 * draw + response], alone.sum(axis=0))
    if device == "cpu":
        np.testing.assert_array_equal(together, dense(sweep, sweep.follow(sweep.whole, threads=2)))
    else:
        on_cpu = dense(sweep, replace(sweep, device="cpu").follow(sweep.whole))
        np.testing.assert_allclose(together, on_cpu, rtol=5e-3)


def test_a_long_path_with_exits_matches_the_cpu(gpu):
    X, y = regression(30, 40, seed=3, correlation=0.8)
    sweep = make_sweep(X, y, gpu, min_ratio=0.01)
    found, expected = (s.follow(s.whole) for s in (sweep, replace(sweep, device="cpu")))
    assert len(found.handed_back) == 0 and len(found.column) > 25
    np.testing.assert_allclose(dense(sweep, found), dense(sweep, expected), rtol=5e-3)


def test_a_full_block_of_threads_matches_the_cpu(gpu, monkeypatch):
    monkeypatch.setenv("EMULATED_THREADS", "1024")
    X, y = regression(140, 140)
    sweep = make_sweep(X[:, ::-1], y, gpu, max_entries=2)  # the first entries are in a second tile
    found, expected = (s.follow(s.whole) for s in (sweep, replace(sweep, device="cpu")))
    assert len(found.handed_back) == 0
    np.testing.assert_allclose(dense(sweep, found), dense(sweep, expected), rtol=1e-3)


def test_a_path_that_outgrows_its_workspace_is_finished_on_the_cpu(gpu, monkeypatch):
    monkeypatch.setattr(paths, "GPU_CAPACITY", 5)
    X, y = regression(80, 12)
    labels = [y, X[:, 5] > 0, np.arange(80) % 8]  # several entries, one, and too many thresholds
    sweep = make_sweep(X, labels, gpu, draws=2)
    found, expected = (s.follow(s.whole) for s in (sweep, replace(sweep, device="cpu")))
    assert sorted(found.handed_back) == [0, 2, 3, 5] and len(found.failed) == 0
    np.testing.assert_allclose(dense(sweep, found), dense(sweep, expected), rtol=1e-3)
    assert "left 2 of 2 paths" in oh.KnockoffSelector(device=gpu, n_draws=2).fit(X, y).summary()


@pytest.mark.parametrize("gpu", ["emulated"], indirect=True)
def test_a_small_card_reuses_its_slots_and_a_full_one_is_named(gpu, monkeypatch):
    X, y = regression(40, 5)
    sweep = make_sweep(X, y, gpu, draws=11, max_entries=2)
    expected = dense(sweep, replace(sweep, device="cpu").follow(sweep.whole))
    roomy = dense(sweep, sweep.follow(sweep.whole))
    np.testing.assert_allclose(roomy, expected, rtol=1e-3)
    for memory in "2000000", "300000":  # room for a few paths at a time, and for one
        monkeypatch.setenv("EMULATED_MEMORY", memory)
        np.testing.assert_array_equal(dense(sweep, sweep.follow(sweep.whole)), roomy)
    monkeypatch.setenv("EMULATED_MEMORY", "10000")
    with pytest.raises(RuntimeError, match="CUDA failed to allocate memory: out of memory"):
        sweep.follow(sweep.whole)


@pytest.mark.parametrize("gpu", ["emulated"], indirect=True)
def test_a_second_card_is_used_without_touching_the_first(gpu, monkeypatch, capfd):
    monkeypatch.setenv("EMULATED_DEVICES", "2")
    monkeypatch.setenv("EMULATED_FIRST_IS_TAKEN", "1")
    sweep = make_sweep(*regression(40, 5), "cuda:1", max_entries=2)
    assert len(sweep.follow(sweep.whole).column) == 2 and capfd.readouterr().err == ""


def test_networks_and_selections_match_the_cpu(gpu):
    reads = oh.simulate.zero_inflated_network(120, 14, depth=2000).table
    found, expected = (oh.infer_network(reads, device=d, n_draws=2).edges for d in (gpu, "cpu"))
    assert len(expected) > 3
    pd.testing.assert_frame_equal(found, expected)
    X, y = regression(100, 8)
    found, expected = (oh.KnockoffSelector(rule="gaps", device=d).fit(X, y) for d in (gpu, "cpu"))
    pd.testing.assert_frame_equal(found.results_, expected.results_, rtol=5e-3)


def test_a_missing_device_is_named(gpu, monkeypatch):
    table = regression(30, 4)[0]
    with pytest.raises(ValueError, match="'cuda:99': there is no such GPU"):
        oh.infer_network(table, device="cuda:99")
    with pytest.raises(ValueError, match="device must be 'cpu', 'cuda'"):
        oh.infer_network(table, device="gpu")
    monkeypatch.setitem(sys.modules, "ordhinge._cuda", None)
    with pytest.raises(ValueError, match="built without CUDA"):
        oh.infer_network(table, device="cuda")


def test_the_cuda_module_loads_without_a_driver():
    pytest.importorskip("ordhinge._cuda", reason="built without CUDA")
    assert (
        "driver" in find_missing(99)
        or "no such GPU" in find_missing(99)
        or "device" in find_missing(99)
    )


@pytest.mark.parametrize(
    "change",
    [
        {"labels": np.full((1, 30), 300)},
        {"labels": np.zeros((1, 30))},
        {"labels": 2 * (np.arange(30)[None] % 2)},
        {"labels": np.arange(29)[None] % 2},
        {"permutations": np.zeros((1, 30))},
        {"scales": np.ones(3)},
        {"design": np.ones((4, 30))},
        {"covariates": 4},
        {"min_ratio": np.nan},
        {"exact_entries": 2, "max_knockoffs": 1},
    ],
)
def test_the_private_binding_refuses_what_does_not_fit(device, change):
    sweep = replace(make_sweep(*regression(30, 4), device), **change)
    with pytest.raises(ValueError):
        sweep.follow(sweep.whole)
