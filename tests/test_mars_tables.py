"""NN-MARS on tables as they come: blanks, factors, outliers and columns that barely vary."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import ordhinge as oh
from mars_oracles import WARDS, by_hand, clinic
from ordhinge import NNMARSClassifier


@pytest.fixture(scope="module")
def fitted():
    X, y = clinic(3000, interaction=False)
    return NNMARSClassifier().fit(X, y), X, y


@pytest.mark.parametrize("solver", ["scan", "gradient"])
def test_blanks_and_levels_get_their_true_effects(solver):
    rng = np.random.default_rng(0)
    x, ward = rng.normal(size=8000), pd.Series(rng.choice([*WARDS, None], 8000))
    x[:3000] = np.nan
    effects = ward.map(WARDS).fillna(-1.5)
    y = np.nan_to_num(np.maximum(x, 0), nan=1.4) + effects > rng.logistic(size=8000)
    X = pd.DataFrame({"x": x, "ward": pd.Categorical(ward, list(WARDS))})
    model = NNMARSClassifier(solver=solver, learning_rate=0.05, patience=30).fit(X, y)
    truth = {"x": 1.4 - 0.4, "ward": -1.5 - np.mean(list(WARDS.values()))}
    assert model.missing_effects_ == pytest.approx(truth, abs=0.15)
    np.testing.assert_allclose(model.slopes_[1:, 1], list(WARDS.values())[1:], atol=0.2)
    row = model.summary().query("segment == 'missing'").loc["x"]
    assert (row.rows, np.log(row.odds_ratio)) == pytest.approx((3000, model.missing_effects_["x"]))
    assert model.summary().loc["x", "rows"].sum() == 8000


@pytest.mark.parametrize("penalty", [0, 5])
def test_a_factor_is_a_ridge_regression_on_all_its_levels(penalty):
    X, y = clinic(900)
    dummies = pd.get_dummies(X.ward.astype(str)).to_numpy(float)
    ridge = penalty * (1 - np.square(dummies.mean(axis=0)).sum())
    expected = LogisticRegression(alpha=max(ridge, 1e-9), tol=1e-10).fit(dummies, y)
    model = NNMARSClassifier(penalty).fit(X[["ward"]], y)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(dummies), atol=1e-5)
    rising = NNMARSClassifier(penalty, monotone={"ward": 1}).fit(X[["ward"]], y)
    assert model.converged_ and model.slopes_.min() < 0 and rising.slopes_.min() == 0


def test_what_training_did_not_have_gets_the_average_effect(fitted):
    model, X, _ = fitted
    parts, score = model.contributions(X), model.predict_latent(X)
    np.testing.assert_allclose(parts.sum(axis=1) + model.intercept_, score, atol=1e-12)
    wards = parts.filter(like="ward=").sum(axis=1)
    lenient = NNMARSClassifier(new_levels="average").fit(X, fitted[2])
    for estimator, changed, part in [
        (model, X.assign(age=np.nan), parts.age),
        (model, X.assign(ward=None), wards),
        (model, X.assign(ward="dental"), wards),
        (lenient, X.assign(ward="burns"), wards),
    ]:
        found = estimator.predict_latent(changed)
        np.testing.assert_allclose(found, score - part + part.mean(), atol=1e-5)
    with pytest.raises(ValueError, match="'burns'"):
        model.predict(X.assign(ward="burns"))


def test_one_blank_has_almost_the_average_effect():
    X, y, *_ = oh.simulate.hinge_classification(500, 3)
    X[0, 2] = np.nan
    model = NNMARSClassifier(2, n_bootstrap=20).fit(X, y)
    assert abs(model.missing_effects_["x2"]) < 0.6 and np.isnan(model.summary()["low"].iloc[-1])


@pytest.mark.parametrize("linear", [None, True])
@pytest.mark.parametrize(("count", "factor"), [(1, 88.4), (3, -1e250), (1, 1e-6)])
def test_far_values_do_not_flatten_a_feature(count, factor, linear):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(0, 0.4, 600), rng.normal(size=600)])
    y = 1.5 * X[:, 0] + X[:, 1] - 1.6 > rng.logistic(size=600)
    wrong = X.copy()
    wrong[:count, 0] *= factor
    clean, other = (NNMARSClassifier(2, linear=linear).fit(table, y) for table in (X, wrong))
    assert abs(clean.predict_proba(X) - other.predict_proba(X)).mean() < 0.02
    low, high = other.limits_[0]
    assert -1 < low < high < 5
    np.testing.assert_array_equal(*(other.predict_latent([[x, 0]]) for x in (high, 1e9)))


def test_a_group_of_far_values_keeps_its_effect():
    rng = np.random.default_rng(0)
    far = rng.random(3000) < 0.03
    x = np.where(far, 500, 0) + rng.normal(size=3000)
    y = np.where(far, 2.5, -1) > rng.logistic(size=3000)
    risks = NNMARSClassifier().fit(x[:, None], y).predict_proba([[2.5], [500]])[:, 1]
    np.testing.assert_allclose(risks, [0.27, 0.92], atol=0.1)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_column_that_is_constant_but_for_rounding_has_no_effect(dtype):
    X, y, *_ = oh.simulate.hinge_classification(300)
    total = np.random.default_rng(0).dirichlet(np.ones(6), 300).astype(dtype).sum(axis=1)
    assert np.ptp(total) > 0
    model = NNMARSClassifier(0).fit(np.column_stack([X.astype(dtype), total]), y)
    assert model.converged_ and not model.slopes_[2].any()
    assert NNMARSClassifier().fit(X * 1e-4 + 1e6, y).slopes_.all()  # small, but more than rounding


@pytest.mark.parametrize("options", [{}, {"n_pairs": 3, "interactions": 6}, {"solver": "gradient"}])
def test_degenerate_columns(options):
    X, y = clinic(200)
    X = X.assign(empty=np.nan, one=np.where(y, "a", None), rare=np.where(X.index < 2, 5.0, np.nan))
    X["unasked"] = pd.Categorical([None] * 200, ["no", "yes"])
    weights = (X.ward != "medical") * 2
    bootstrap = 20 * ("solver" not in options)
    model = NNMARSClassifier(n_bootstrap=bootstrap, **options).fit(X, y, weights)
    new = X.assign(empty=3.0, unasked="yes")
    np.testing.assert_allclose(
        by_hand(model.formula(), new)[:, 0], model.predict_proba(new)[:, 0], atol=1e-12
    )
    assert np.isfinite(model.summary()["slope"]).all() and model.missing_effects_["one"] < 0


def test_a_model_of_format_1_keeps_its_straight_lines(tmp_path):
    X, y, *_ = oh.simulate.hinge_classification(300)
    model = NNMARSClassifier(n_bootstrap=20).fit(X, y)
    model.save(path := tmp_path / "model.json")
    record = json.loads(path.read_text()) | {"version": 1}
    state = record["fitted"]
    for name in ("limits", "averages", "missing", "extras", "weights", "tallies"):
        del state[name]
        state["bootstrap"].pop(name, None)
    del state["extents"]["blank"]
    path.write_text(json.dumps(record))
    oh.load_model(path).save(path)
    old, far = oh.load_model(path), pd.DataFrame({"x0": [10.0, 20], "x1": 0})
    assert np.diff(old.predict_latent(far)) == pytest.approx(10 * model.slopes_[0, 1])
    np.testing.assert_allclose(
        by_hand(old.formula(), far), old.predict_proba(far)[:, :1], atol=1e-15
    )
    assert old.summary().equals(model.summary()) and old.importances(X).gt(0).all()
    with pytest.raises(ValueError, match=r"missing values in 'x0'.*fit the model again"):
        old.predict([[np.nan, 0]])


def test_a_wide_table_gets_a_penalty_that_keeps_its_risks_calibrated():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2200, 400))
    y = X[:, :3].sum(axis=1) / 2 > rng.logistic(size=2200)
    risks = NNMARSClassifier().fit(X[:200], y[:200]).predict_proba(X[200:])[:, 1]
    assert -np.log(np.where(y[200:], risks, 1 - risks)).mean() < np.log(2) + 0.01


def test_an_id_column_that_repeats_gives_the_groups():
    rng = np.random.default_rng(0)
    ids = np.arange(200) // 5
    X, y = pd.DataFrame(rng.normal(size=(40, 4))[ids]).add_prefix("v"), rng.random(40)[ids] < 0.5
    X["patient"] = rng.permutation(40)[ids]
    found, given, none = (NNMARSClassifier().fit(X, y, groups=g) for g in (None, "patient", False))
    assert found.penalty_ == given.penalty_ > none.penalty_


def test_the_summary_counts_the_rows_of_each_level():
    rng = np.random.default_rng(0)
    site = rng.permutation(["a"] * 200 + ["b"] * 88 + ["c"] * 2 + [None] * 10)
    X = pd.DataFrame({"site": site, "ward": ["new"] * 299 + ["old"], "sex": ["f", "m", "m"] * 100})
    rows = NNMARSClassifier().fit(X, rng.random(300) < 0.5).summary()["rows"]
    assert rows[["site=b", "site=c", "site", "ward=old", "sex=m"]].tolist() == [88, 2, 10, 1, 200]
