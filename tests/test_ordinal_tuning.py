"""Choosing the penalty, and the test of proportional odds."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import GroupKFold, ShuffleSplit

from ordhinge import OrdinalLasso, OrdinalLassoCV, simulate
from ordhinge._backend import core
from ordhinge._estimator import make_splits
from ordhinge.ordinal.cross_validation import Fold
from ordhinge.ordinal.problem import Problem

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def problem(seed=0, n=400, p=40, **options):
    return simulate.ordinal_regression(n, p, coef=[1, -0.7, 0.5], random_state=seed, **options)[:2]


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (2, {}),
        (4, {"standardize": False}),
        (3, {"link": "probit"}),
        (2, {"link": "cloglog"}),
        (4, {"family": "adjacent", "nonparallel": True}),
    ],
)
def test_held_out_scores_are_those_of_separate_fits(n_classes, options):
    X, y = problem(n_classes=n_classes)
    X, weights = (3 * X + 5).astype("f4"), np.random.default_rng(0).integers(0, 3, len(y))
    splits = list(ShuffleSplit(3, test_size=0.5, random_state=0).split(X))
    tuned = OrdinalLassoCV(cv=splits, penalties=[0.01, 0.1, 0.03], **options).fit(X, y, weights)
    for penalty, score in zip([0.1, 0.03, 0.01], tuned.scores_, strict=True):
        logs, counts = [], []
        for train, test in splits:
            model = OrdinalLasso(penalty=penalty, **options).fit(X[train], y[train], weights[train])
            logs += np.log(model.predict_proba(X)[test, y[test]]).tolist()
            counts += weights[test].tolist()
        assert score == pytest.approx(np.average(logs, weights=counts), abs=1e-5)
    assert tuned.penalty_ == tuned.penalties_[tuned.scores_.argmax()]


@pytest.mark.parametrize("family", ["cumulative", "stopping"])
def test_threads_change_nothing(family):
    X, y = problem(n=2000)
    one, three = (
        OrdinalLassoCV(n_jobs=n_jobs, n_points=20, family=family).fit(X, y) for n_jobs in (1, 3)
    )
    assert np.array_equal(one.scores_, three.scores_) and np.array_equal(one.coef_, three.coef_)


def test_rules_and_criteria():
    X, y = problem()
    best, lean = (OrdinalLassoCV(one_standard_error=rule).fit(X, y) for rule in (False, True))
    floor = best.scores_.max() - best.score_errors_[best.scores_.argmax()]
    assert lean.penalty_ == best.penalties_[best.scores_ >= floor].max() > best.penalty_
    for criterion, price in ("aic", 2), ("bic", np.log(len(y))):
        model = OrdinalLassoCV(criterion=criterion).fit(X, y)
        log_likelihood = np.log(model.predict_proba(X)[np.arange(len(y)), y]).sum()
        expected = price * (np.count_nonzero(model.coef_) + 2) - 2 * log_likelihood
        assert model.scores_.min() == pytest.approx(expected, rel=1e-5) and model.coef_[:3].all()


def test_bic_refuses_weights_that_are_not_counts():
    X, y = problem(p=5)
    weights = np.random.default_rng(0).dirichlet(np.ones(len(y)))
    with pytest.raises(ValueError, match="400 rows sum to 1"):
        OrdinalLassoCV(criterion="bic").fit(X, y, weights)
    assert OrdinalLassoCV(criterion="bic").fit(X, y, weights * len(y)).penalty_ > 0


def test_bic_counts_each_distinct_effect_of_a_nonparallel_term():
    X, y = problem(p=5, n_classes=4)
    model = OrdinalLassoCV(criterion="bic", nonparallel=True, penalties=[0.01]).fit(X, y)
    count = sum(len(set(row.round(9)) - {0}) for row in model.threshold_coef_) + 3
    assert count > 8
    assert model.scores_[0] == pytest.approx(
        count * np.log(400) - 2 * model.log_likelihood_, abs=0.01
    )


def test_folds_are_stratified_and_keep_groups_together():
    y, groups = np.repeat([0, 1, 2], [60, 30, 10]), np.arange(100) // 2
    for given in None, groups:
        splits = make_splits(5, y, given)
        assert all(np.bincount(y[test]).tolist() == [12, 6, 2] for _, test in splits)
        assert sorted(np.concatenate([test for _, test in splits])) == list(range(100))
    for train, test in [*splits, *make_splits(GroupKFold(3), y, groups.astype(str))]:
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("rare", [-1, 0.5, 3])
def test_a_class_missing_from_a_fold_keeps_scores_finite(rare):
    X, y = problem(p=5)
    y = np.r_[[rare] * 5, y[5:]]
    for groups in None, np.arange(len(y)) // 5:
        model = OrdinalLassoCV(cv=10, n_points=10).fit(X, y, groups=groups)
        assert np.isfinite(model.scores_).all() and model.predict_proba(X).shape[1] == 4


def test_the_private_binding_checks_its_arrays():
    X, y = problem(n=30, p=3)
    fitted = Problem.build(X, y.astype("i4"), 3)
    options = {"penalties": [0.1], "tolerance": 1e-6, "threads": 1, "progress": None}
    for rows, labels in ([30], [0]), ([0], [3]), ([0, 1], [0]):
        fold = Fold(fitted, np.array(rows), np.array(labels), np.ones(len(rows)))
        with pytest.raises(ValueError):
            core.regression.cross_validate(X, [fold], **options)
    with pytest.raises(ValueError, match="out of range"):
        core.regression.information(fitted, columns=[3], values=[0, 1, 0], threads=1)


@pytest.mark.parametrize(
    ("link", "nominal_test"),  # R's ordinal package; the last logit value is clm's with `nominal`
    [
        ("logit", [0.41395, 10.28663, 362.34628, 5.05872, 3.09019, 370.911572]),
        ("probit", [0.630999, 10.926975, 311.628173, 2.452182, 4.184490]),
        ("cloglog", [0.774202, 11.774903, 169.555030, 0.313045, 7.436470]),
    ],
)
def test_proportional_odds_match_r(data, link, nominal_test):
    X = pd.read_csv(data / "wvs.csv")
    y = X.pop("poverty")
    model = OrdinalLasso(penalty=0, link=link, classes=["Too Little", "About Right", "Too Much"])
    table = model.fit(X, y).proportional_odds_test(X, y)
    assert list(table.index) == [*X.columns, "(all)"] and table.df.tolist() == [1, 1, 3, 1, 1, 7]
    np.testing.assert_allclose(table.statistic[: len(nominal_test)], nominal_test, atol=1e-4)


def test_proportional_odds_of_one_binary_variable_is_a_test_of_fit():
    """The wider model is then saturated, so the statistic is the table's deviance."""
    counts = np.array([[30, 10, 25, 8], [12, 33, 9, 20]])
    x, y = np.divmod(np.arange(8), 4)
    data = x[:, None], y, counts.ravel()
    model = OrdinalLasso(penalty=0).fit(*data)
    expected = counts.sum(axis=1)[:, None] * model.predict_proba([[0], [1]])
    row = model.proportional_odds_test(*data).loc["x0"]
    deviance = 2 * np.sum(counts * np.log(counts / expected))
    assert row.statistic == pytest.approx(deviance)
    assert row.p_value == pytest.approx(stats.chi2.sf(deviance, 2))


def test_proportional_odds_p_values_are_uniform_when_it_holds():
    problems = (problem(seed, p=3, n_classes=4) for seed in range(60))
    tables = [OrdinalLasso(penalty=0).fit(X, y).proportional_odds_test(X, y) for X, y in problems]
    assert stats.kstest([table.p_value["(all)"] for table in tables], "uniform").pvalue > 0.01
