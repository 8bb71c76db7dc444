"""lasso_path against a general optimiser, the optimality conditions and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import oracles
import ordhinge as oh
from oracles import loss_and_gradients, regression


def worst_violation(path, X, y, factors=1.0, l1_ratio=1.0, **options):
    """Of the optimality conditions, over all points. X must be standardised."""
    worst = 0
    for penalty, coef, cuts in zip(path.penalties, path.coef, path.thresholds, strict=True):
        _, gradient, in_cuts = loss_and_gradients(X, y, coef, cuts, **options)
        gradient = gradient + penalty * factors * (1 - l1_ratio) * coef
        l1 = penalty * factors * l1_ratio
        excess = np.where(coef == 0, abs(gradient) - l1, abs(gradient + l1 * np.sign(coef)))
        worst = max(worst, excess.max(), abs(in_cuts).max())
    return worst


@pytest.mark.parametrize("link", oracles.CDFS)
@pytest.mark.parametrize(("n_classes", "l1_ratio"), [(2, 1), (4, 1), (3, 0.4), (5, 0)])
def test_points_match_a_general_optimiser(link, n_classes, l1_ratio):
    X, y = regression(90, 7, n_classes)
    rng = np.random.default_rng(1)
    weights, offset = rng.uniform(0.2, 3, 90), rng.normal(0, 0.3, 90)
    factors = np.array([1, 0, 2, 1, 0.5, 1, 1])
    path = oh.lasso_path(
        X,
        y,
        penalties=[0.1, 0.01],
        l1_ratio=l1_ratio,
        penalty_factor=factors,
        link=link,
        sample_weight=weights,
        offset=offset,
        standardize=False,
        tol=1e-9,
    )
    options = {"weights": weights, "offset": offset, "link": link}
    for k, penalty in enumerate(path.penalties):
        l1, l2 = penalty * factors * l1_ratio, penalty * factors * (1 - l1_ratio)
        coef, thresholds = oracles.lasso(X, y, l1, l2, **options)
        np.testing.assert_allclose(path.coef[k], coef, atol=1e-5)
        np.testing.assert_allclose(path.thresholds[k], thresholds, atol=1e-5)
        loss = loss_and_gradients(X, y, coef, thresholds, **options)[0]
        assert path.log_likelihood[k] == pytest.approx(-weights.sum() * loss, rel=1e-6)


@pytest.mark.parametrize("seed", range(24))
def test_every_point_of_a_random_problem_is_optimal(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([25, 100, 1100]), rng.choice([1, 10, 80, 600])
    X, y = regression(n, p, rng.integers(2, 7), seed, correlation=rng.choice([0, 0.5, 0.95]))
    l1_ratio = rng.choice([1, 1, 0.5])
    path = oh.lasso_path(X, y, n_points=rng.choice([4, 40]), l1_ratio=l1_ratio)
    assert path.converged.all() and (path.gap <= 1e-6).all()
    assert worst_violation(path, X, y, l1_ratio=l1_ratio) < 1.01e-6
    assert (np.diff(path.thresholds) > 0).all() and (np.diff(path.radii) > 0).all()


def test_more_active_variables_than_the_dense_model_holds():
    X, y = regression(30, 2200)
    path = oh.lasso_path(X, y, l1_ratio=0, penalties=[10, 1])
    assert path.converged.all() and worst_violation(path, X, y, l1_ratio=0) < 1.01e-6


def test_the_first_point_is_the_marginal_fit():
    X, y = regression(120, 5, 4)
    path = oh.lasso_path(X, y)
    assert not path.coef[0].any() and path.coef[1].any()
    np.testing.assert_allclose(path.thresholds[0], logit([0.25, 0.5, 0.75]), atol=1e-9)
    assert path.penalties[-1] == pytest.approx(0.01 * path.entry_penalty.max())


def test_two_classes_are_logistic_regression():
    X, y = regression(150, 6, 2)
    path = oh.lasso_path(X, y, penalties=[0.02], l1_ratio=0, tol=1e-10)
    theirs = LogisticRegression(alpha=150 * 0.02, tol=1e-12).fit(X, y)
    np.testing.assert_allclose(path.coef, theirs.coef_, atol=1e-6)
    np.testing.assert_allclose(-path.thresholds[0], theirs.intercept_, atol=1e-6)


def test_the_gap_is_frank_wolfes():
    X, y = regression(80, 30)
    path = oh.lasso_path(X, y, n_points=8, tol=1e-2)
    for coef, cuts, gap in zip(path.coef, path.thresholds, path.gap, strict=True):
        gradient = loss_and_gradients(X, y, coef, cuts)[1]
        assert gap == pytest.approx(
            gradient @ coef + abs(coef).sum() * abs(gradient).max(), abs=1e-10
        )


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_radii_give_the_fits_of_their_penalties(l1_ratio):
    X, y = regression(100, 50)
    by_radius = oh.lasso_path(X, y, radii=[2, 0, 0.5, 6], l1_ratio=l1_ratio)
    np.testing.assert_allclose(abs(by_radius.coef).sum(axis=1), [2, 0, 0.5, 6], atol=1e-5)
    by_penalty = oh.lasso_path(X, y, penalties=by_radius.penalties, l1_ratio=l1_ratio, tol=1e-10)
    assert by_radius.converged.all()
    np.testing.assert_allclose(by_radius.coef, by_penalty.coef, atol=1e-5)


def test_a_radius_beyond_the_maximum_likelihood_fit_gives_that_fit():
    X, y = regression(100, 4)
    wide, free = oh.lasso_path(X, y, radii=[100]), oh.lasso_path(X, y, penalties=[0])
    assert wide.converged.all()
    np.testing.assert_allclose(wide.coef, free.coef, atol=1e-4)


def test_the_classic_iteration_approaches_the_optimum():
    X, y = regression(80, 10)
    best, errors = oh.lasso_path(X, y, radii=[1.5]), []
    for steps in 10, 100, 1000:
        with pytest.warns(ConvergenceWarning, match="did not converge"):
            path = oh.lasso_path(X, y, radii=[1.5], solver="classic", max_iter=steps, tol=1e-9)
        assert path.status.tolist() == ["not converged"] and path.radii[0] <= 1.5 + 1e-12
        errors.append((best.log_likelihood - path.log_likelihood)[0] / 80)
        assert -1e-6 < errors[-1] <= path.gap[0]
    assert errors[0] > 10 * errors[1] > 100 * errors[2]
    path = oh.lasso_path(X, y, solver="classic", n_points=4, min_ratio=0.2)
    assert path.converged.all()
    np.testing.assert_allclose(path.coef, oh.lasso_path(X, y, radii=path.radii).coef, atol=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_a_variable_is_absent_just_before_its_entry_and_present_just_after(seed):
    X, y = regression(60, 45, 2 + seed, seed, correlation=0.15 * seed)
    options = {"l1_ratio": [1, 0.6][seed % 2], "link": list(oracles.CDFS)[seed % 3]}
    path = oh.lasso_path(X, y, min_ratio=0.05, **options)
    entered = np.flatnonzero(path.entry_penalty)
    assert set(entered) >= set(np.flatnonzero(path.coef.any(axis=0)))
    assert np.isinf(np.delete(path.entry_radius, entered)).all()
    for j in entered:
        around = path.entry_penalty[j] * np.array([1.0001, 0.9999])
        near = oh.lasso_path(X, y, penalties=around, tol=1e-12, **options)
        assert near.coef[0, j] == 0 != near.coef[1, j]
        assert near.radii[0] <= path.entry_radius[j] <= near.radii[1]
        assert not path.coef[path.penalties > around[0], j].any()


@pytest.mark.parametrize("seed", range(16))
def test_a_near_twin_enters_no_later_than_the_path_uses_it(seed):
    X, y = regression(100, 21, 2 + seed % 3, seed)
    X[:, 14:] = X[:, :7] + 10.0 ** -(2 + seed % 8) * np.random.default_rng(0).normal(size=(100, 7))
    path = oh.lasso_path(X, y, n_points=30)
    used = path.coef != 0
    assert (path.entry_penalty >= (used * path.penalties[:, None]).max(axis=0)).all()
    assert (
        path.entry_radius <= np.where(used, path.radii[:, None], np.inf).min(axis=0) + 1e-4
    ).all()
    if seed % 8 > 2:  # each pair enters where its first column would alone
        alone = oh.lasso_path(X[:, :14], y, n_points=30).entry_penalty[:7]
        pairs = np.maximum(path.entry_penalty[:7], path.entry_penalty[14:])
        np.testing.assert_allclose(pairs, alone, rtol=2e-3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_a_large_table_is_optimal_though_it_is_stored_in_single_precision(form):
    X, y = sparse_regression(1500, 900, 0.4)
    X[0] *= 30  # an outlier must not cost the other rows their digits
    path = oh.lasso_path(form(X), y, n_points=12, min_ratio=0.03)
    exact = oh.lasso_path(X, y, penalties=path.penalties, tol=1e-9)
    assert path.converged.all() and np.count_nonzero(path.coef[-1]) > 300
    np.testing.assert_allclose(path.coef, exact.coef, atol=2e-5)
    for coef, cuts, gap in zip(path.coef, path.thresholds, path.gap, strict=True):
        centred = X - (0 if form is sparse.csc_array else X.mean(axis=0))
        shift = (X - centred)[0] @ coef
        gradient = loss_and_gradients(centred, y, coef, cuts - shift)[1]
        true = gradient @ coef + abs(coef) @ X.std(axis=0) * abs(gradient / X.std(axis=0)).max()
        assert true <= 1e-6 and gap == pytest.approx(true, abs=2e-7)


def test_max_entries_cuts_the_path_and_says_so():
    path = oh.lasso_path(*regression(80, 30), max_entries=5)
    entered = np.maximum.accumulate(path.coef != 0).sum(axis=1)
    assert path.cut_short and entered[-1] >= 5 > entered[-2]


def test_constants_twins_and_all_dummies():
    X, y = regression(90, 4)
    wider = np.column_stack([X, np.full(90, 0.1), X[:, 0], np.eye(3)[np.arange(90) % 3]])
    path, plain = (
        oh.lasso_path(wider, y, tol=1e-9),
        oh.lasso_path(wider[:, [0, 1, 2, 3, 6, 7, 8]], y, tol=1e-9),
    )
    assert path.converged.all() and not path.coef[:, 4].any()
    assert path.entry_penalty[0] == path.entry_penalty[5]
    np.testing.assert_allclose(path.coef[:, 0] + path.coef[:, 5], plain.coef[:, 0], atol=1e-6)


def test_separation_is_never_called_converged():
    X, _ = regression(40, 3)
    y = np.digitize(X[:, 0], [-0.5, 0.5])
    with pytest.warns(ConvergenceWarning, match="Separation"):
        path = oh.lasso_path(X, y, penalties=[0.05, 0])
    assert path.status.tolist() == ["converged", "separation"] and np.isfinite(path.coef).all()


@pytest.mark.parametrize("p", [100, 400, 2500])
@pytest.mark.parametrize(("n_classes", "correlation"), [(2, 0), (2, 0.9), (4, 0.999)])
def test_more_columns_than_rows_separate_unless_they_repeat(p, n_classes, correlation):
    X, y = regression(20, p, n_classes, correlation=correlation)
    for repeats in range(6):  # rows that no coefficients can tell from others
        matrix = np.vstack([X[: 20 - repeats], X[:repeats]])
        with pytest.warns(ConvergenceWarning, match="Separation"):
            assert oh.lasso_path(matrix, y, penalties=[0]).status == "separation"
    X, y = regression(80, 2, n_classes, correlation=correlation)
    wide, plain = (oh.lasso_path(x, y, penalties=[0], tol=1e-9) for x in (np.tile(X, p // 2), X))
    assert wide.converged.all()
    np.testing.assert_allclose(wide.coef.reshape(-1, 2).sum(axis=0), plain.coef[0], atol=1e-4)
    np.testing.assert_allclose(wide.thresholds, plain.thresholds, atol=1e-5)


def test_any_container_gives_the_same_path():
    X, y = regression(70, 40)
    X = (8 * X).round()
    expected = oh.lasso_path(X, y, n_points=5).coef
    padded = np.repeat(X, 2, axis=1)[:, ::2]
    for form in (
        np.asfortranarray(X),
        X.astype("f"),
        X.astype(">i2"),
        padded,
        pd.DataFrame(X),
        X.tolist(),
    ):
        np.testing.assert_array_equal(oh.lasso_path(form, 2.0 * y, n_points=5).coef, expected)


def sparse_regression(n, p, filled, n_classes=3, seed=0, correlation=0.0):
    X, y = regression(n, p, n_classes, seed, correlation)
    return np.where(np.quantile(X, 1 - filled) < X, X, 0), y


@pytest.mark.parametrize("seed", range(12))
def test_a_sparse_matrix_gives_the_path_of_its_dense_form(seed):
    rng = np.random.default_rng(seed)
    n, p = [(150, 12), (300, 90), (9000, 40)][seed % 3]
    X, y = sparse_regression(n, p, rng.choice([0.1, 0.4]), 2 + seed % 4, seed, 0.08 * seed)
    X[:, 3], X[:, 4], X[:, 5] = 0, 0.1, 2000 + rng.normal(size=n)
    X[:, 6] *= 1e-200
    options = {
        "sample_weight": rng.integers(0, 4, n) if seed % 2 else None,
        "offset": rng.normal(0, 0.2, n) if seed > 5 else None,
        "penalty_factor": np.arange(p) != (7 if seed % 4 == 1 else -1),
        "link": list(oracles.CDFS)[seed // 4],
        "l1_ratio": rng.choice([1, 1, 0.5, 0]),
    }
    form = rng.choice([sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
    found, expected = (
        oh.lasso_path(x, y, n_points=8, min_ratio=0.05, tol=1e-9, **options) for x in (form(X), X)
    )
    assert found.converged.all()
    size = abs(X - X.mean(axis=0)).max(axis=0)
    np.testing.assert_allclose(found.coef * size, expected.coef * size, atol=1e-5)
    np.testing.assert_allclose(found.thresholds, expected.thresholds, atol=1e-3)
    np.testing.assert_allclose(found.log_likelihood, expected.log_likelihood, rtol=1e-7)
    np.testing.assert_allclose(found.entry_penalty, expected.entry_penalty, rtol=1e-5)


@pytest.mark.filterwarnings("ignore:.*did not converge")
@pytest.mark.parametrize(
    "options",
    [
        {"penalties": [0]},
        {"radii": [0.5, 2], "standardize": False},
        {"radii": [1], "solver": "classic", "max_iter": 30},
    ],
)
def test_every_form_of_path_takes_a_sparse_matrix(options):
    X, y = sparse_regression(200, 10, 0.3)
    found, expected = (oh.lasso_path(x, y, tol=1e-9, **options) for x in (sparse.csr_array(X), X))
    np.testing.assert_allclose(found.coef, expected.coef, atol=1e-6)


@pytest.mark.filterwarnings("ignore:Separation")
def test_separation_is_found_in_a_sparse_matrix_as_in_its_dense_form():
    statuses = []
    for seed in range(150):
        n, p = [(200, 20), (30, 60)][seed > 20]
        X, y = sparse_regression(n, p, 0.1, 2 + seed % 3, seed, 0.9 * (seed % 2))
        found, expected = (oh.lasso_path(x, y, penalties=[0]) for x in (sparse.csc_array(X), X))
        assert found.status == expected.status
        statuses.extend(found.status)
    assert set(statuses) == {"converged", "separation"}


def test_a_sparse_matrix_of_a_trillion_cells_stays_sparse():
    rng, size = np.random.default_rng(0), 10**6
    rows, columns = rng.integers(size, size=(2, 50_000))
    columns[:2000] = 7
    X = sparse.coo_array((np.ones(50_000), (rows, columns)), shape=(size, size))
    y = rng.random(size) < 0.3
    y[rows[:2000]] = rng.random(2000) < 0.8
    path = oh.lasso_path(X, y, n_points=2, min_ratio=0.5)
    assert path.converged.all() and np.flatnonzero(path.coef[-1]).tolist() == [7]


def test_a_sparse_path_is_the_same_on_any_threads():
    X, y = sparse_regression(13_000, 150, 0.1)
    one, two = (oh.lasso_path(sparse.csc_array(X), y, n_points=6, n_jobs=k) for k in (1, 3))
    np.testing.assert_array_equal(one.coef, two.coef)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_a_column_that_is_constant_but_for_rounding_is_constant(form, dtype):
    X, y = regression(200, 4)
    total = np.random.default_rng(0).dirichlet(np.ones(9), 200).astype(dtype).sum(axis=1)
    assert np.ptp(total) > 0
    far = X[:, 0] + (1e11 if dtype == "f8" else 1e5)  # this one varies, in its last five digits
    table = np.column_stack([far, -1e9 * total, total]).astype(dtype)
    (coef,) = oh.lasso_path(form(table), y, penalties=[0]).coef
    assert coef[0] > 0.5 and coef[1] == coef[2] == 0


def test_weights_are_repeated_rows_and_units_do_not_matter():
    X, y = regression(60, 8)
    counts, units = np.arange(60) % 4, 10.0 ** np.arange(-4, 4)
    weighted = oh.lasso_path(X * units + 3, y, sample_weight=counts, n_points=6, tol=1e-10)
    repeated = oh.lasso_path(X.repeat(counts, axis=0), y.repeat(counts), n_points=6, tol=1e-10)
    np.testing.assert_allclose(weighted.coef * units, repeated.coef, atol=1e-7)
    np.testing.assert_allclose(weighted.entry_penalty, repeated.entry_penalty, rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"penalties": [-1]}, "none negative"),
        ({"penalties": [1], "radii": [1]}, "not both"),
        ({"l1_ratio": 2}, "l1_ratio"),
        ({"penalty_factor": [1]}, "one value for each"),
        ({"offset": np.full(30, np.nan)}, "offset has 30 NaN"),
        ({"link": "cauchit"}, "link must be"),
        ({"n_points": 10**8}, "over the limit"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        oh.lasso_path(*regression(30, 4), **options)


@pytest.mark.parametrize("name", ["y", "sample_weight", "offset"])
def test_a_column_with_the_ids_in_another_order_is_refused(name):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), [f"s{k}" for k in range(30)])
    given = {key: pd.Series(np.arange(30) % 3 + 1, X.index) for key in ("y", name)}
    given[name] = given[name][::-1]
    with pytest.raises(ValueError, match=f"{name} has the sample ids of X in another order"):
        oh.lasso_path(X, **given)
