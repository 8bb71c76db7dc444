"""The second solver: other families, unequal odds, whole factors and sign limits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse

from ordhinge import OrdinalLasso, OrdinalLassoCV, load_model, simulate
from ordhinge._backend import core
from ordhinge._links import FAMILIES
from ordinal_oracle import LINKS, arthritis, close, log_likelihood, numeric_gradient, probabilities

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

# ordinalNet 2.14 at lambda 0.01, with its tolerances at 1e-14, on the first 240 complete visits of
# the arthritis trial with y clipped to 2..4: intercepts, trt, age and baseline at both thresholds.
ORDINAL_NET = """
cumulative logit parallel    -.86781  .85610 -.10806 -.10806  .02451  .02451 -.58008 -.58008
cumulative logit semi        -.46877  .62072 -.27172 -.02875  .02422  .02422 -.62994 -.54099
cumulative probit parallel   -.51859  .51629 -.08334 -.08334  .01532  .01532 -.35083 -.35083
cumulative probit semi       -.28797  .35760 -.17328 -.02719  .01395  .01589 -.35932 -.33699
cumulative cloglog parallel  -1.24083  .12561 -.09328 -.09328  .01839  .01839 -.38942 -.38942
cumulative cloglog semi      -.34673 -.07038 -.30814 -.04419  .01864  .01808 -.59300 -.34678
adjacent logit parallel       .25342 -.22470  .10124  .10124 -.01753 -.01753  .39833  .39833
adjacent logit semi          -.17952 -.01137  .30978  .00000 -.01523 -.01875  .39900  .39900
adjacent probit parallel      .14957 -.14545  .07034  .07034 -.01127 -.01127  .25205  .25205
adjacent probit semi         -.23646  .06728  .22527 -.01336 -.00835 -.01296  .25244  .25244
adjacent cloglog parallel    -.19807 -.49782  .05980  .05980 -.01162 -.01162  .26323  .26323
adjacent cloglog semi        -.58571 -.28037  .19675 -.01695 -.00778 -.01405  .25742  .26997
stopping logit parallel      -1.00877  .30785 -.09539 -.09539  .02241  .02241 -.50345 -.50345
stopping logit semi          -.40456 -.07496 -.30833  .00000  .02187  .02187 -.59223 -.42081
stopping probit parallel     -.59871  .18602 -.06835 -.06835  .01391  .01391 -.30720 -.30720
stopping probit semi         -.30428 -.04756 -.18898  .00637  .01367  .01367 -.34123 -.26611
stopping cloglog parallel    -1.24083 -.16878 -.09328 -.09328  .01839  .01839 -.38942 -.38942
stopping cloglog semi        -.34105 -.60893 -.34187  .00000  .01805  .01805 -.56701 -.28706
continuation logit parallel   1.00877 -.30785  .09539  .09539 -.02241 -.02241  .50345  .50345
continuation logit semi       .40456  .07496  .30833  .00000 -.02187 -.02187  .59223  .42081
continuation probit parallel  .59871 -.18602  .06835  .06835 -.01391 -.01391  .30720  .30720
continuation probit semi      .30428  .04756  .18898 -.00637 -.01367 -.01367  .34123  .26611
continuation cloglog parallel .22386 -.52211  .05594  .05594 -.01299 -.01299  .29334  .29334
continuation cloglog semi     .03735 -.34863  .13938 -.01447 -.01173 -.01424  .29237  .29237
adjacent logit elastic       -.23446  .05433  .28845  .00743 -.01593 -.02060  .44248  .40360
stopping logit apart         -.16875 -.18488 -.31290  .00000  .01775  .01930 -.59624 -.34562
continuation logit positive  -.84072 -1.01401  .33076  .00000  .00000  .00000  .61592  .41218
"""
FORMS = {
    "parallel": {"nonparallel": None},
    "semi": {},
    "elastic": {"l1_ratio": 0.5, "parallel_factor": 0.5, "penalty_factor": [2, 1, 0.5]},
    "apart": {"parallel_factor": np.inf},
    "positive": {"signs": {"trt": 1, "age": 1}},
}


def problem(seed=0, n=250, p=4, n_classes=4):
    X, y, *_ = simulate.ordinal_regression(
        n, p, coef=[1, -0.7], n_classes=n_classes, random_state=seed
    )
    return 2 * X + 1, y


def with_site(seed=0):
    X, y = problem(seed, p=3)
    site = pd.cut(X[:, 1], [-99, -1, 1, 2, 99], labels=list("abcd")).astype(str)
    ward = np.random.default_rng(seed).choice(list("uvw"), len(y))
    return pd.DataFrame({"age": X[:, 0], "site": site, "ward": ward}), y


def test_penalised_fits_match_ordinal_net(data):
    table = arthritis(data)[:240]
    for line in ORDINAL_NET.strip().splitlines():
        family, link, form, *numbers = line.split()
        model = OrdinalLasso(penalty=0.01, family=family, link=link, nonparallel=True)
        model.set_params(**FORMS[form]).fit(table[["trt", "age", "baseline"]], table.y.clip(2, 4))
        sign = 1 if family in ("cumulative", "stopping") else -1
        ours = sign * np.r_[model.thresholds_, -model.threshold_coef_.ravel()]
        np.testing.assert_allclose(ours, np.array(numbers, float), atol=2e-5, err_msg=line)


def test_unequal_odds_match_vgam_and_clm(data):
    table = arthritis(data)
    rows = table[["trt", "age", "time"]], table.y
    vglm = OrdinalLasso(penalty=0, family="adjacent", nonparallel=["time"]).fit(*rows).summary()
    close(
        vglm.estimate[:6],
        [0.325620635, -0.009035868, 0.015435427, -0.040764759, 0.046608838, 0.257649675],
    )
    close(vglm.std_error[:4], [0.07243394, 0.003247546, 0.117532417, 0.059026193], 1e-5)
    clm = OrdinalLasso(penalty=0, nonparallel="time").fit(*rows).summary()
    close(
        clm.loc["time at 4.0|5.0", ["estimate", "std_error"]].tolist(), [0.271291963, 0.076841207]
    )
    close(clm.loc["1.0|2.0", ["estimate", "std_error"]].tolist(), [-3.174010545, 0.504894235])


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("family", FAMILIES)
def test_estimates_and_errors_match_a_plain_likelihood(family, link):
    X, y = problem(n=400, p=2)
    X[:, 1] = X[:, 1].clip(-1, 3)  # or the thresholds would cross at its far ends
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))

    def predictors(values):
        return values[4:] - X[:, :1] * values[0] - X[:, 1:] * values[1:4]

    def loss(values):
        return -weights @ log_likelihood(predictors(values), y, family, link)

    model = OrdinalLasso(penalty=0, family=family, link=link, nonparallel=["x1"]).fit(X, y, weights)
    table = model.summary()
    values = table.estimate.to_numpy()
    close(model.log_likelihood_, -loss(values))
    close(numeric_gradient(loss, values), 0, 1e-4)
    close(model.predict_proba(X), probabilities(predictors(values), family, link))
    information = numeric_gradient(lambda at: numeric_gradient(loss, at, 1e-4), values, 1e-4)
    close(table.std_error, np.sqrt(np.diag(np.linalg.inv(information))), 1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("link", LINKS)
def test_the_two_solvers_agree(link, seed):
    """With two classes the families coincide. A sign limit that does not bind changes nothing."""
    X, y = problem(seed, n=60, p=90, n_classes=2)
    options = {"link": link, "l1_ratio": [1, 0.5, 0][seed], "standardize": seed != 1}
    first = OrdinalLassoCV(cv=3, n_points=6, min_ratio=0.1, **options).fit(X, y)
    second = OrdinalLassoCV(cv=3, n_points=6, min_ratio=0.1, family="stopping", **options).fit(X, y)
    close(second.penalties_, first.penalties_, 1e-5)
    close(second.scores_, first.scores_, 1e-4)
    X, y = problem(seed, p=30)
    plain, limited = (OrdinalLasso(**options, signs=signs).fit(X, y) for signs in (None, {"x0": 1}))
    close(limited.coef_, plain.coef_)


@pytest.mark.parametrize("penalty", [0, 0.02])
def test_a_sign_limit_that_binds_leaves_the_term_out(penalty):
    X, y = problem()
    model = OrdinalLasso(penalty=penalty, signs={"x0": 1, "x1": 1}).fit(X, y)
    without = OrdinalLasso(penalty=penalty, penalty_factor={"x1": np.inf}).fit(X, y)
    assert model.coef_[1] == 0
    close(model.summary().iloc[:, 1:], without.summary().iloc[:, 1:])


@pytest.mark.parametrize("family", ["cumulative", "continuation"])
def test_whole_factors_meet_the_conditions_of_the_group_lasso(family):
    (X, y), penalty = with_site(), 0.04
    model = OrdinalLasso(penalty=penalty, whole_factors=True, family=family).fit(X, y)
    design = pd.get_dummies(X, drop_first=True).to_numpy(float)
    design, thresholds = design - design.mean(0), model.thresholds_ - design.mean(0) @ model.coef_

    def loss(coef):
        return -log_likelihood(thresholds - (design @ coef)[:, None], y, family, "logit").mean()

    gradient, spread = numeric_gradient(loss, model.coef_), np.cov(design.T, bias=True)
    site, ward = slice(1, 4), slice(4, 6)
    pull = spread[site, site] @ model.coef_[site]
    close(-gradient[site], penalty * np.sqrt(3) * pull / np.sqrt(pull @ model.coef_[site]))
    assert model.coef_[site].all() and not model.coef_[ward].any()
    assert gradient[ward] @ np.linalg.solve(spread[ward, ward], gradient[ward]) < 2 * penalty**2


@pytest.mark.parametrize("nonparallel", [None, ["site"]])
def test_whole_factors_do_not_depend_on_the_reference_level(nonparallel):
    X, y = with_site(1)
    fits = [
        OrdinalLassoCV(
            whole_factors=True,
            nonparallel=nonparallel,
            family="adjacent",
            n_points=8,
            formula=formula,
        ).fit(X, y)
        for formula in ("age + site + ward", "age + C(site, 'c') + C(ward, 'w')")
    ]
    close(fits[0].predict_proba(X), fits[1].predict_proba(X), 1e-5)
    for path in fits[0].coef_path_[:, 1:4], fits[0].coef_path_[:, 4:]:
        assert np.all(path.all(axis=1) | ~path.any(axis=1))


@pytest.mark.parametrize("link", LINKS)
def test_thresholds_are_kept_from_crossing(link):
    """Left free, a level with no middle class would be predicted to have nothing else."""
    x, y = np.divmod(np.arange(6), 3)
    counts = np.array([20, 15, 25, 12, 0, 28])
    model = OrdinalLasso(penalty=0, link=link, nonparallel=True).fit(x[:, None], y, counts)
    close(model.predict_proba([[0], [1]]), [counts[:3] / 60, counts[3:] / 40], 1e-4)
    assert model.thresholds_meet_ and "cross" in repr(model.summary())


def test_crossing_gives_the_constrained_maximum_and_no_negative_probability():
    X, y = problem(3, n=60, p=2, n_classes=5)
    model = OrdinalLasso(penalty=0, nonparallel=True).fit(X, y)
    ones = np.c_[np.ones(len(y)), -X]

    def loss(values):
        return -log_likelihood(ones @ values.reshape(3, 4), y, "cumulative", "logit").sum()

    ordered = {"type": "ineq", "fun": lambda v: np.diff(ones @ v.reshape(3, 4)).ravel()}
    with np.errstate(all="ignore"):
        best = optimize.minimize(loss, np.r_[-1.5:2:1, np.zeros(8)], constraints=ordered, tol=1e-10)
    assert model.thresholds_meet_ and model.log_likelihood_ == pytest.approx(-best.fun, abs=2e-3)
    far = model.predict_proba(np.random.default_rng(0).normal(0, 100, (500, 2)))
    assert far.min() >= 0
    close(far.sum(axis=1), 1, 1e-12)


@pytest.mark.parametrize("model", [OrdinalLasso(penalty=0), OrdinalLassoCV(n_points=9)], ids=repr)
@pytest.mark.parametrize("family", ["cumulative", "continuation"])
def test_the_model_file(model, family, tmp_path):
    X, y = with_site()
    model.set_params(
        family=family, nonparallel={"age"}, parallel_factor=np.inf, signs={"ward=v": -1}
    )
    model.fit(X.assign(age=X.age + 100), y).save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert repr(loaded.summary()) == repr(model.summary()) and loaded.parallel_factor == np.inf


def test_bad_options_are_named():
    X, y = with_site()
    for options, message in [
        ({"family": "ratio"}, "family must be"),
        ({"nonparallel": ["sight"]}, "nonparallel names no column or term: 'sight'"),
        ({"nonparallel": 3}, "list of names"),
        ({"signs": {"age": 2}}, "1 or -1"),
        ({"signs": {"site": 1}, "whole_factors": True}, "cannot have sign limits"),
        ({"penalty_factor": {"site=b": 2}, "whole_factors": True}, "one penalty_factor"),
        ({"radius": 1, "family": "stopping"}, "give a penalty"),
        ({"nonparallel": True, "parallel_factor": -1}, "parallel_factor"),
    ]:
        with pytest.raises(ValueError, match=message):
            OrdinalLasso(**options).fit(X, y)
    with pytest.raises(ValueError, match="over the limit of 5,000"):
        OrdinalLasso(penalty=0, nonparallel=True).fit(*problem(n=300, p=300, n_classes=20))


def test_the_private_binding_checks_its_arrays():
    model = OrdinalLasso(family="stopping")
    good = model._problem(model._read_rows(*problem(), None, None))
    for change in [
        {"labels": good.labels[::-1]},
        {"columns": good.columns + 1},
        {"cuts": good.cuts + 4},
        {"l1": good.l1[1:]},
        {"weights": 0 * good.weights},
        {"groups": good.labels - 1},
        {"joined": ~good.joined},
        {"values": np.zeros(3)},
        {"quadrature": (np.zeros(3), np.ones(3))},
    ]:
        with pytest.raises(ValueError):
            core.families.derivatives(replace(good, **change))


@pytest.mark.parametrize(
    "options",
    [
        {"family": "stopping", "penalty": 0.005},
        {"family": "adjacent", "penalty": 0, "nonparallel": ["x0", "x3"]},
        {"penalty": 0.002, "nonparallel": True, "l1_ratio": 0.5},
    ],
)
def test_columns_that_are_mostly_zero_give_the_fit_of_dense_ones(options):
    """A shift fills a column, and changes only the thresholds."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 30)) * (rng.random((1500, 30)) < [1, 0.7, 0.3, *[0.04] * 27])
    y, weights = (
        np.digitize(X.sum(axis=1) + rng.logistic(size=1500), [-1, 1]),
        rng.integers(3, size=1500),
    )
    groups = np.arange(1500) // 50
    filled = OrdinalLasso(**options).fit(X + 1, y, weights, groups)
    for given in X, sparse.csr_array(X):
        model = OrdinalLasso(**options).fit(given, y, weights, groups)
        close(model.predict_proba(given), filled.predict_proba(X + 1), 1e-5)
        if not options["penalty"]:
            close(model.covariance_.coefficient_errors, filled.covariance_.coefficient_errors, 1e-5)
        assert model._problem(model._read_rows(given, y, None, None)).design.sparse.shape[1] > 20


def test_sparse_columns_are_not_made_dense():
    rng = np.random.default_rng(0)
    X, y = sparse.random_array((3000, 5000), density=0.002, rng=rng), rng.integers(3, size=3000)
    model = OrdinalLasso(family="stopping")
    assert model._problem(model._read_rows(X, y, None, None)).design.dense.size == 0


@pytest.mark.parametrize("seed", range(6))
def test_adjacent_classes_with_cloglog_converge_though_the_loss_is_not_convex(seed):
    rng = np.random.default_rng(seed)
    X = 0.03 * rng.normal(size=(300, 20)) + rng.normal(size=(300, 1))
    y = np.digitize(X @ rng.normal(size=20) + rng.logistic(size=300), [-4, -1, 0, 3])
    model = OrdinalLasso(family="adjacent", link="cloglog", penalty=1e-4).fit(X, y)
    assert model.status_ == "converged" and model.coef_.any()
