"""Ordinal regression of a continuous outcome."""

import numpy as np
import pandas as pd
import pytest

from ordhinge import OrdinalLasso, OrdinalRegressor, load_model, plot
from ordinal_oracle import LINKS, close

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def costs(n=400, p=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, np.exp((X[:, 0] - 0.5 * X[:, 1] + rng.logistic(size=n)) / 2)


def test_estimates_errors_and_predictions_match_orm(data):
    wine = pd.read_csv(data / "winequality-white.csv", sep=";")
    X = wine[["alcohol", "residual sugar", "pH"]]
    model = OrdinalRegressor().fit(X, wine.density)  # against rms 8.1.1
    close(model.coef_, [-2.846691782, 0.808652984, 3.804848588])
    close(model.summary().std_error, [0.041359257, 0.011945841, 0.181472119])
    close(model.predict(X[:3]), [1.00076087, 0.993742305, 0.99485448], 1e-8)
    close(model.predict_exceedance(X[:3], 0.9951)[:, 0], [0.999998663, 0.058880052, 0.414373021])
    errors = model.fit(X, wine.density, groups=np.arange(len(X)) // 10).summary().std_error
    close(errors / np.sqrt(490 / 489), [0.054881077, 0.016593422, 0.257089322])


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("penalty", [0, 0.03])
def test_it_is_the_classifier_of_the_distinct_values(link, penalty):
    X, y = costs()
    y, weights = np.minimum(y.round(1), 4), np.random.default_rng(0).integers(0, 3, len(y))
    model = OrdinalRegressor(penalty=penalty, link=link).fit(X, y, weights)
    peer = OrdinalLasso(penalty=penalty, link=link).fit(X, y, weights)
    close(model.summary().iloc[:, 1:], peer.summary().iloc[:3, 1:])
    p, values = peer.predict_proba(X), peer.classes_
    close(model.predict(X), p @ values)
    close(model.predict_exceedance(X, [-1, 1, 1.05, 9]), p @ (values[:, None] >= [-1, 1, 1.05, 9]))
    close(model.predict_quantiles(X, 0.9)[:, 0], values[(p.cumsum(axis=1) < 0.9).sum(axis=1)])


def test_few_groups_get_the_same_correction_with_the_thresholds_left_out(monkeypatch):
    X, y = costs(1200)
    groups, y = np.arange(1200) // 150, np.log(y).round().clip(-2, 2)
    X[:, 2] = groups == 0
    few = OrdinalRegressor().fit(X, y, groups=groups).summary()
    monkeypatch.setattr("ordhinge.ordinal.covariance.MAX_CLASSES", 2)
    many = OrdinalRegressor().fit(X, y, groups=groups).summary()
    np.testing.assert_allclose(many.high - many.low, few.high - few.low, rtol=0.01)
    assert many.std_error.isna().tolist() == [False, False, True]


def test_only_the_order_matters_among_very_many_values():
    X, y = costs(70_000)
    model = OrdinalRegressor().fit(X, y)
    assert np.array_equal(OrdinalRegressor().fit(X, np.log(y)).coef_, model.coef_)
    assert np.all(abs(model.coef_ - [1, -0.5, 0]) < 3 * model.summary().std_error)
    close(np.mean(y[:, None] <= model.predict_quantiles(X, [0.1, 0.5]), axis=0), [0.1, 0.5], 0.005)


def test_it_is_tuned_refitted_tested_plotted_and_saved(tmp_path):
    X, y = costs(p=12)
    model = OrdinalRegressor(penalty="cv", one_standard_error=True).fit(X, y)
    assert np.flatnonzero(model.coef_).tolist() == [0, 1]
    refit, few = model.refit(X, y), OrdinalRegressor().fit(X[:, :2], y)
    close(refit.summary().iloc[:, 1:], few.summary().iloc[:, 1:])
    gain = few.log_likelihood_ - OrdinalRegressor().fit(X[:, :1], y).log_likelihood_
    close(refit.test_terms(X, y).statistic["x1"], 2 * gain)
    close(refit.profile_intervals(X, y).low, refit.summary().low, 0.01)
    close(refit.contrast(X, {"x0": 2}, {"x0": 0}).std_error, 2 * refit.summary().std_error["x0"])
    assert np.all(np.diff(plot.outcome_quantiles(refit, X, "x0").lines[1].get_ydata()) > 0)
    refit.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert loaded.prediction_table(X).equals(refit.prediction_table(X))
    assert repr(loaded.paper_table()) == repr(refit.paper_table())


def test_bad_input_is_named():
    X, y = costs()
    for outcome, message in (
        (0 * y, "only one value"),
        (np.r_[np.nan, y[1:]], "1 NaN"),
        (y.astype(str), "numbers"),
    ):
        with pytest.raises(ValueError, match=message):
            OrdinalRegressor().fit(X, outcome)
    with pytest.raises(ValueError, match="between 0 and 1"):
        OrdinalRegressor().fit(X, y).predict_quantiles(X, [50])


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_the_means_of_many_rows_are_those_of_each_alone(link):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    model = OrdinalRegressor(link=link).fit(X, np.exp(2 * X[:, 0] + rng.normal(size=1000)))
    alone = np.concatenate([model.predict(row[None]) for row in X[::20]])
    np.testing.assert_allclose(model.predict(X)[::20], alone, 1e-9)
