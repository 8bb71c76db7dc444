"""The trainers of NN-MARS against general-purpose optimisers, and their invariances."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from ordhinge import NNMARSClassifier
from ordhinge.simulate import hinge_classification


def columns(X, knots):
    left, right = knots.T
    parts = np.maximum(left - X, 0), np.maximum(X - right, 0), X.clip(left, right) - left
    return np.stack(parts, axis=-1) / X.std(axis=0)[:, None]


def objective(model, X, y):
    slopes = model.curves_.slopes * X.std(axis=0)[:, None]
    return log_loss(y, model.predict_proba(X), normalize=False) + model.penalty_ / 2 * np.sum(
        slopes**2
    )


def optimum(X, y, knots, penalty, middle=False, direction=0):
    """The least objective at fixed knots, by a bounded quasi-Newton search."""
    design, cuts = columns(X, knots).reshape(len(X), -1), y.max()

    def value(parameters):
        thresholds = np.r_[-np.inf, parameters[:cuts].cumsum(), np.inf]
        score = design @ parameters[cuts:]
        chance = expit(thresholds[y + 1] - score) - expit(thresholds[y] - score)
        return -np.log(chance + 1e-300).sum() + penalty / 2 * np.sum(parameters[cuts:] ** 2)

    signed = {1: (0, None), -1: (None, 0), 0: (None, None)}
    bounds = [signed[0]] + [(1e-3, None)] * (cuts - 1)
    for (left, right), x in zip(knots, X.T, strict=True):
        free = middle and x.min() < left and right < x.max()
        bounds += [signed[-direction], signed[direction], signed[direction] if free else (0, 0)]
    start = np.r_[np.ones(cuts), np.zeros(design.shape[1])]
    return minimize(value, start, bounds=bounds, options={"ftol": 1e-13}).fun


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(("middle", "direction"), [(False, 0), (True, 0), (False, -1), (True, 1)])
def test_slopes_are_optimal_at_the_knots(n_classes, middle, direction):
    X, y, *_ = hinge_classification(300, 3, n_classes=n_classes)
    model = NNMARSClassifier(2, free_middle=middle, monotone=[direction] * 3).fit(X, y)
    X = X.clip(*model.limits_.T)
    best = optimum(X, y, model.knots_, 2, middle, direction)
    assert objective(model, X, y) == pytest.approx(best, abs=1e-4)
    assert (direction * model.curves_.slopes * [-1, 1, 1] >= 0).all()


@pytest.mark.parametrize(("middle", "direction"), [(False, 0), (True, 0), (False, 1), (True, 1)])
def test_no_pair_of_knots_is_better(middle, direction):
    rng = np.random.default_rng(3)
    X = rng.integers(0, 7, (400, 1)).astype(float)
    y = (np.array([-2, -1.5, -2, 0, 1.5, 2, 1])[X[:, 0].astype(int)] > rng.logistic(size=400)) * 1
    model = NNMARSClassifier(1, free_middle=middle, monotone=[direction], min_segment=5).fit(X, y)
    pairs = combinations_with_replacement(range(7), 2)
    best = min(optimum(X, y, np.array([pair]), 1, middle, direction) for pair in pairs)
    assert objective(model, X, y) <= best + 1e-4


def test_straight_lines_are_logistic_regression():
    X, y, *_ = hinge_classification(400, 4)
    model = NNMARSClassifier(3, linear=True).fit(X, y)
    held = X.clip(*model.limits_.T)
    assert np.count_nonzero(held != X) <= 2
    Z = (held - held.mean(axis=0)) / held.std(axis=0)
    expected = LogisticRegression(alpha=3, tol=1e-10).fit(Z, y).predict_proba(Z)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    "options", [{}, {"solver": "gradient", "learning_rate": 0.05, "patience": 50}]
)
def test_finds_the_true_model(n_classes, options):
    truth = hinge_classification(20_000, n_classes=n_classes)
    model = NNMARSClassifier(**options).fit(100 + 15 * truth.X, truth.y)
    np.testing.assert_allclose((model.knots_ - 100) / 15, truth.knots, atol=0.2)
    np.testing.assert_allclose(model.slopes_ * 15, truth.slopes, rtol=0.3)


@pytest.mark.parametrize("seed", range(3))
def test_scan_does_as_well_as_long_gradient_descent(seed):
    X, y, *_ = hinge_classification(random_state=seed)
    descent = NNMARSClassifier(0, solver="gradient", validation_fraction=None, epochs=5000)
    assert (
        objective(NNMARSClassifier(0).fit(X, y), X, y) <= objective(descent.fit(X, y), X, y) + 0.01
    )


def test_gradient_descent_keeps_its_best_epoch():
    X, y, *_ = hinge_classification(150, 10)
    model = NNMARSClassifier(solver="gradient", patience=30).fit(X, y)
    best = int(model.validation_loss_.argmin())
    assert len(model.validation_loss_) == best + 31
    shorter = NNMARSClassifier(solver="gradient", epochs=best).fit(X, y)
    np.testing.assert_array_equal(shorter.slopes_, model.slopes_)


def test_a_strong_effect_in_a_tail_gets_its_knot():
    rng = np.random.default_rng(0)
    x = rng.random(2000)
    y = -2 + 150 * np.maximum(x - 0.96, 0) > rng.logistic(size=2000)
    assert NNMARSClassifier().fit(x[:, None], y).knots_[0, 1] == pytest.approx(0.96, abs=0.015)
    assert NNMARSClassifier(min_segment=200).fit(x[:, None], y).extents_.above[0] >= 200


def test_cross_validation():
    X, y, *_ = hinge_classification(400, 6)
    model = NNMARSClassifier().fit(X, y)
    np.testing.assert_array_equal(NNMARSClassifier(model.penalty_).fit(X, y).slopes_, model.slopes_)
    assert NNMARSClassifier().fit(X[:, 2:], y).penalty_ > 8 * model.penalty_  # noise alone
    # Copies of a row in other folds reward a light penalty, unless groups keep them together.
    rows = np.arange(61).repeat(5)
    noise = hinge_classification(61, 20).X[rows, 2:]
    leaky, grouped = (NNMARSClassifier().fit(noise, y[rows], groups=g) for g in (None, rows))
    guessing = log_loss(y[rows], np.full(len(rows), y[rows].mean()))
    assert leaky.cv_loss_.min() < guessing / 2 and grouped.cv_loss_.min() > 0.9 * guessing


def test_held_out_loss_is_that_of_a_fit_to_the_training_rows():
    X, y, *_ = hinge_classification(300, n_classes=3)
    X = np.tile(X, (2, 1))  # both halves then have one scale
    y, rows = np.r_[y, np.roll(y, 1)], np.arange(300)
    model = NNMARSClassifier(cv=[(rows, rows + 300)], linear=True).fit(X, y)
    for penalty, loss in zip(model.cv_penalties_, model.cv_loss_, strict=True):
        half = NNMARSClassifier(penalty, linear=True).fit(X[:300], y[:300])
        assert log_loss(y[300:], half.predict_proba(X[300:])) == pytest.approx(loss, abs=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_invariances(seed):
    rng = np.random.default_rng(seed)
    X, y, *_ = hinge_classification(300, 3, n_classes=2 + seed, random_state=rng)
    weights, order = rng.integers(0, 4, 300), rng.permutation(300)

    def fitted(train, labels, test=X, weights=None):
        return NNMARSClassifier(1).fit(train, labels, weights).predict_proba(test)

    expected, moved = fitted(X, y), X * [1e-6, 3, 1e8] + [0, 1e5, -7]
    np.testing.assert_allclose(fitted(X[order], y[order]), expected, atol=1e-7)
    np.testing.assert_allclose(fitted(moved, y, moved), expected, atol=1e-5)
    np.testing.assert_allclose(fitted(X, -y)[:, ::-1], expected, atol=1e-7)
    np.testing.assert_allclose(fitted(X.astype(np.float32), y), expected, atol=0.01)
    repeated = fitted(X.repeat(weights, axis=0), y.repeat(weights))
    wild = np.where(weights[:, None] > 0, X, 1e300)
    np.testing.assert_allclose(fitted(wild, y, weights=weights), repeated, atol=1e-7)
    shares = NNMARSClassifier().fit(X, y, np.full(300, 1 / 300))
    np.testing.assert_allclose(shares.slopes_, NNMARSClassifier().fit(X, y).slopes_, atol=1e-6)


@pytest.mark.parametrize(
    ("rows", "options"),
    [(70_000, {"penalty": 1}), (6000, {"n_bootstrap": 20, "n_pairs": "auto", "interactions": 2})],
)
def test_threads_change_nothing(rows, options):
    X, y, *_ = hinge_classification(rows, 4)
    one, three = (NNMARSClassifier(n_jobs=n, **options).fit(X, y) for n in (1, 3))
    pd.testing.assert_frame_equal(one.summary(), three.summary(), check_exact=True)


@pytest.mark.parametrize("solver", ["scan", "gradient"])
def test_awkward_features(solver):
    rng = np.random.default_rng(0)
    x, level = rng.normal(size=300), rng.integers(0, 3, 300)
    sparse = rng.exponential(size=300) * (rng.random(300) < 0.1)
    X = np.column_stack(
        [np.full(300, 0.1), x, x, np.eye(3)[level], level, sparse, np.arange(300) == 7]
    )
    model = NNMARSClassifier(solver=solver).fit(X, x + level + rng.logistic(size=300) > 1)
    assert np.isfinite(model.curves_.slopes).all() and not model.slopes_[0].any()
    assert not model.knots_[[3, 4, 5, 8]].any()  # binary features stay linear
    assert (model.summary().groupby("term")["rows"].sum() == 300).all()
    assert NNMARSClassifier(solver=solver).fit([[0.0], [1.0]], [0, 1]).predict_proba(
        [[2.0]]
    ).sum() == pytest.approx(1)


def test_many_and_rare_classes():
    X, y, *_ = hinge_classification(400, 50, n_classes=14)
    X[:, -1], y[:2] = np.arange(400) < 3, [14, -1]
    model = NNMARSClassifier(cv=10, n_bootstrap=20).fit(X, y)
    assert len(model.classes_) == 16 and (np.diff(model.thresholds_) > 0).all()
    assert np.isfinite(model.cv_loss_).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("complete", [True, False])
def test_separation_is_named(complete, dtype):
    X, y, *_ = hinge_classification(200, 3)
    assert NNMARSClassifier(0, linear=True).fit(X.astype(dtype), y).converged_
    X[:, 2] = y + X[:, 2] / 10 if complete else y * (np.arange(200) < 20)
    with pytest.warns(ConvergenceWarning, match="Separation"):
        model = NNMARSClassifier(0, n_bootstrap=20).fit(X.astype(dtype), y)
    assert not model.converged_ and "low" not in model.summary()
    assert np.isfinite(model.predict_proba(X)).all()
    assert NNMARSClassifier().fit(X, y).converged_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": -1}, "penalty must"),
        ({"penalty": "auto"}, "penalty must"),
        ({"solver": "adam"}, "solver must"),
        ({"monotone": {"age": 1}}, "names 'age'"),
        ({"monotone": [1]}, "each of the 2 columns"),
        ({"monotone": {0: 2}}, "must be one of"),
        ({"linear": [2]}, "names 2"),
        ({"n_bootstrap": 5}, "n_bootstrap must"),
        ({"min_segment": 0}, "min_segment must"),
        ({"n_pairs": 0}, "n_pairs must"),
        ({"interactions": True}, "interactions must"),
        ({"interactions": 10**6}, "from 0 to 500"),
        ({"new_levels": "drop"}, "new_levels must"),
        ({"solver": "gradient", "interactions": "auto"}, "need solver='scan'"),
        ({"solver": "gradient", "free_middle": True}, "need solver='scan'"),
        ({"solver": "gradient", "validation_fraction": 1}, "validation_fraction must"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        NNMARSClassifier(**options).fit(*hinge_classification(50)[:2])


@parametrize_with_checks(
    [NNMARSClassifier(), NNMARSClassifier(n_pairs=2, interactions="auto")],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "text labels have no order"},
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
