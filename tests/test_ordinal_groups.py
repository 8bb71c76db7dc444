"""Repeated measures: clustered errors, ids that repeat, and random intercepts."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, special, stats
from sklearn.exceptions import ConvergenceWarning

from ordhinge import OrdinalLasso, OrdinalLassoCV, OrdinalMixed, OrdinalRegressor, load_model
from ordinal_oracle import arthritis, close, log_likelihood, numeric_gradient, probabilities

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
COLUMNS = ["trt", "age", "sex", "baseline", "time"]


def trial(seed=0, n_groups=60, size=4, sd=1.5, effect=0.8):
    rng = np.random.default_rng(seed)
    ids = np.arange(n_groups).repeat(size)
    X = pd.DataFrame({"trt": ids % 2, "dose": rng.normal(size=len(ids))})
    latent = effect * X.trt + 0.5 * X.dose + rng.normal(0, sd, n_groups)[ids]
    return X, np.digitize(latent + rng.logistic(size=len(ids)), [-1, 0.5, 2]), ids


def test_clustered_errors_match_robcov(data):
    table = arthritis(data)
    errors = (
        OrdinalLasso(penalty=0).fit(table[COLUMNS], table.y, groups=table.id).summary().std_error
    )
    robcov = np.array(
        [0.168028132, 0.008047506, 0.171583158, 0.114466145, 0.029044319]
    )  # rms 8.1.1
    close(errors[COLUMNS], robcov * np.sqrt(301 / 300))


@pytest.mark.parametrize("family", ["cumulative", "stopping", "adjacent"])
def test_clustered_errors_are_the_sandwich_of_a_plain_likelihood(family):
    X, y, ids = trial(n_groups=400)
    weights = np.random.default_rng(0).integers(1, 3, len(y))
    model = OrdinalLasso(penalty=0, family=family, nonparallel=["dose"])
    table = model.fit(X, y, weights, groups=ids).summary()

    def by_group(values):
        eta = values[4:] - X[["trt"]].to_numpy() * values[0] - X[["dose"]].to_numpy() * values[1:4]
        return np.bincount(ids, weights * log_likelihood(eta, y, family, "logit"))

    values = table.estimate.to_numpy()
    hessian = numeric_gradient(lambda at: numeric_gradient(by_group, at, 1e-4).sum(0), values, 1e-4)
    moves = numeric_gradient(by_group, values) @ np.linalg.inv(hessian)
    close(table.std_error, np.sqrt(np.sum(moves**2, axis=0) * 400 / 399), 1e-4)
    close(table.p_value, 2 * stats.t.sf(abs(table.z), 399))


def test_few_groups_keep_the_level_of_the_test():
    """Three centres of ten are treated, which makes the plain sandwich much too small."""
    p_values = []
    for seed in range(400):
        X, y, ids = trial(seed, n_groups=10, size=20, sd=0.8, effect=0)
        model = OrdinalLasso(penalty=0).fit(np.c_[ids < 3, X.dose], y, groups=ids)
        z = model.coef_[0] / model.covariance_.std_errors[3]
        p_values.append(2 * stats.t.sf(abs(z), model.covariance_.df[3]))
    assert 0.01 <= np.mean(np.array(p_values) < 0.05) <= 0.085


@pytest.mark.parametrize("family", ["cumulative", "stopping", "adjacent"])
def test_corrected_errors_are_those_of_bell_and_mccaffrey(family):
    X, y, ids = trial(n_groups=12, size=15)
    table = OrdinalLasso(penalty=0, family=family).fit(X, y, groups=ids).summary()

    def by_group(values):
        eta = values[2:] - (X.to_numpy() @ values[:2])[:, None]
        return np.bincount(ids, log_likelihood(eta, y, family, "logit"))

    values = table.estimate.to_numpy()
    scores = numeric_gradient(by_group, values)
    hessians = -numeric_gradient(lambda at: numeric_gradient(by_group, at, 1e-4), values, 1e-4)
    inverse = np.linalg.inv(hessians.sum(axis=0))
    moves = [
        inverse @ np.linalg.solve(linalg.sqrtm(np.eye(5) - hessian @ inverse).real, score)
        for hessian, score in zip(hessians, scores, strict=True)
    ]
    close(table.std_error, np.linalg.norm(moves, axis=0), 1e-4)


@pytest.mark.parametrize("kind", [OrdinalLasso, OrdinalRegressor])
def test_a_term_that_rests_on_five_groups_of_many_has_few_degrees_of_freedom(kind):
    X, y, ids = trial(n_groups=2000, size=6)
    y = y + (kind is OrdinalRegressor) * np.random.default_rng(0).random(len(y))
    model = kind(penalty=0).fit(X.assign(rare=ids < 5), y, groups=ids)
    common, _, rare = model.covariance_.df[-3:]
    assert common > 1000 and 2.5 < rare < 4.5


def test_random_intercepts_of_few_groups_keep_the_level_of_the_tests():
    """With eight centres, the normal and chi-square references reject about 12% of the time."""
    p_values = []
    for seed in range(1000, 1200):
        X, y, ids = trial(seed, n_groups=8, size=15, sd=1.2, effect=0)
        model = OrdinalMixed().fit(X, y, groups=ids)
        p_values.append(
            [model.summary().p_value.trt, model.test_terms(X, y, groups=ids).p_value.trt]
        )
    assert np.all(abs(np.mean(np.array(p_values) < 0.05, axis=0) - 0.05) < 0.035)
    assert model.covariance_.df[3:5].tolist() == [6, np.inf]
    ends = model.profile_intervals(X, y, groups=ids, level=1 - p_values[-1][1]).loc["trt"]
    assert min(abs(ends.low), abs(ends.high)) < 1e-3


@pytest.mark.parametrize("n_groups", [8, 60, 1500])
def test_a_term_that_rests_on_one_group_has_no_clustered_error(n_groups):
    X, y, ids = trial(n_groups=n_groups, size=30, sd=0.3)
    table = OrdinalLasso(penalty=0).fit(X.assign(first=ids == 0), y, groups=ids).summary()
    assert table.std_error.isna().tolist() == [name == "first" for name in table.index]
    assert "single group" in " ".join(repr(table).split())


def test_ids_that_repeat_are_clustered_on_by_default():
    X, y, ids = trial()
    model = OrdinalLasso(penalty=0, formula="trt + dose")
    clustered, naive = (model.fit(X, y, groups=given).summary().std_error for given in (ids, None))
    assert clustered.trt > 1.2 * naive.trt
    for table in [
        X.assign(patient_id=ids),
        X.assign(subject=ids.astype(str)),
        X.set_axis(pd.Index(ids, name="animal")),
        X.set_axis([f"p{k}" for k in ids]),
        X.assign(id=ids, visit=np.arange(len(y)) % 4).set_index(["visit", "id"]),
    ]:
        close(model.fit(table, y).summary().std_error, clustered)
        assert "ids that repeat" in " ".join(repr(model.summary()).split())
        close(model.fit(table, y, groups=False).summary().std_error, naive)
    for table in X.set_axis(ids), X.assign(lipid=ids), X.assign(arm_id=X.trt), X.assign(id=X.index):
        close(model.fit(table, y).summary().std_error, naive)
    blanks = X.assign(id=np.where(ids < 2, np.nan, ids))
    assert model.fit(blanks, y).n_groups_ == 58 + 8
    assert OrdinalLasso().fit(X.assign(site_id=pd.Categorical(ids // 5)), y).n_groups_ is None
    close(model.fit(X.assign(who=ids), y, groups="who").summary().std_error, clustered)


def test_further_fits_keep_the_groups(tmp_path):
    X, y, ids = trial()
    exact = OrdinalLasso(penalty=0).fit(X, y, groups=ids)
    tuned = OrdinalLassoCV(n_points=10).fit(X, y, groups=ids)
    close(tuned.refit(X, y, groups=ids).summary().std_error, exact.summary().std_error)
    close(exact.test_terms(X, y, groups=ids).p_value, exact.summary().p_value[:2])
    exact.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert repr(loaded.summary()) == repr(exact.summary())
    for method in tuned.refit, loaded.test_terms, exact.proportional_odds_test:
        with pytest.raises(ValueError, match="give groups"):
            method(X, y)
    with pytest.raises(ValueError, match="independent"):
        exact.profile_intervals(X, y, groups=ids)
    with pytest.raises(ValueError, match="independent"):
        OrdinalLassoCV(criterion="bic").fit(X, y, groups=ids)
    with pytest.raises(ValueError, match="two groups"):
        exact.fit(X, y, groups=0 * ids)


def test_copies_of_rows_do_not_sharpen_the_test_of_proportional_odds():
    X, y, _ = trial(n_groups=400, size=1)
    model, rows = OrdinalLasso(penalty=0), np.arange(400).repeat(3)
    once = model.fit(X, y).proportional_odds_test(X, y)
    copies = X.to_numpy()[rows], y[rows], None, rows
    close(model.fit(*copies).proportional_odds_test(*copies).p_value, once.p_value, 0.05)


def test_random_intercepts_match_clmm(data):
    table = arthritis(data)
    model = OrdinalMixed(link="probit", formula="trt + baseline + time").fit(table, table.y)
    summary = model.summary()  # against ordinal 2025.12.29 with 15 nodes
    close(model.coef_, [0.498190336, 0.675309694, 0.075095474], 1e-4)
    close(summary.std_error[:3], [0.137238436, 0.077254881, 0.023262292], 1e-4)
    close([model.group_sd_, model.log_likelihood_], [0.982170443, -1055.566703485], 1e-4)


@pytest.mark.parametrize(
    ("family", "link", "shape"),
    [
        ("cumulative", "logit", {"n_groups": 40, "sd": 6}),
        ("cumulative", "cloglog", {"n_groups": 5, "size": 60}),
        ("stopping", "probit", {"n_groups": 30}),
        ("adjacent", "logit", {"n_groups": 30}),
    ],
)
def test_random_intercepts_match_a_plain_integral(family, link, shape):
    X, y, ids = trial(**shape)
    model = OrdinalMixed(family=family, link=link).fit(X, y, groups=ids)
    u = np.linspace(-6, 6, 121 if "size" not in shape else 301)
    density = stats.norm.pdf(u) * (u[1] - u[0])

    def given_u(values):
        score = (X.to_numpy() @ values[:2])[:, None] + values[5] * u
        return probabilities(values[2:5] - score.reshape(-1, 1), family, link).reshape(
            len(y), len(u), 4
        )

    def joint(values):
        logs = np.log(given_u(values)[np.arange(len(y)), :, y] + 1e-300)
        return logs.reshape(ids.max() + 1, -1, len(u)).sum(axis=1) + np.log(density)

    def total(values):
        return special.logsumexp(joint(values), axis=1).sum()

    table = model.summary()
    values = table.estimate.to_numpy()
    assert model.log_likelihood_ == pytest.approx(total(values), abs=3e-3)
    close(numeric_gradient(total, values) * table.std_error, 0, 1e-2)
    hessian = numeric_gradient(lambda at: numeric_gradient(total, at, 1e-3), values, 1e-3)
    errors, count = np.sqrt(np.diag(np.linalg.inv(-hessian))), shape["n_groups"]
    errors[[0, 2, 3, 4]] *= np.sqrt(count / (count - 2))  # trt is constant within these few groups
    close(table.std_error, errors, 1e-2)
    close(model.predict_proba(X), density @ given_u(values), 1e-5)
    close(model.group_effects_ / model.group_sd_, u[joint(values).argmax(axis=1)], 0.06)


def test_groups_that_do_not_differ_give_the_plain_fit():
    X, y, _ = trial(sd=0)
    ids = y.argsort(kind="stable").argsort() % 12  # each group gets the same mix of classes
    mixed, plain = OrdinalMixed().fit(X, y, groups=ids), OrdinalLasso(penalty=0).fit(X, y)
    assert mixed.group_sd_ < 1e-4 and mixed.group_p_value_ == 1
    close(mixed.summary().std_error[:2], plain.summary().std_error[:2], 1e-5)


def test_a_mixed_model_is_tested_profiled_and_saved(tmp_path):
    X, y, ids = trial()
    X["id"] = [f"patient{k}" for k in ids]
    model = OrdinalMixed(formula="trt + dose").fit(X, y)
    fall = model.log_likelihood_ - OrdinalMixed(formula="dose").fit(X, y).log_likelihood_
    close(model.test_terms(X, y).statistic["trt"], 2 * fall, 1e-3)
    close(
        model.profile_intervals(X, y)[["low", "high"]], model.summary()[["low", "high"]][:2], 0.06
    )
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert repr(loaded.summary()) == repr(model.summary())
    assert (
        "patient0" in model.group_effects_
        and "patient0" not in (tmp_path / "model.json").read_text()
    )


def test_what_a_mixed_model_cannot_fit_is_named():
    X, y, ids = trial()
    for groups, message in (
        (None, "give groups"),
        (X.index, "several rows"),
        (ids % 2, "three groups"),
    ):
        with pytest.raises(ValueError, match=message):
            OrdinalMixed().fit(X, y, groups=groups)
    with pytest.raises(ValueError, match="n_nodes"):
        OrdinalMixed(n_nodes=1).fit(X, y, groups=ids)
    with pytest.warns(ConvergenceWarning, match="separation"):
        model = OrdinalMixed().fit(X.assign(sure=(y == 3) & (ids < 9)), y, groups=ids)
    assert model.summary().std_error.isna().tolist() == [False, False, True] + [False] * 4
    with pytest.raises(ValueError, match="same class"):
        OrdinalMixed().fit(X, y[::4].repeat(4), groups=ids)
