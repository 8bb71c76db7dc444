"""Further knots, steps and interactions: what is found, and how it is reported."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import ordhinge as oh
from mars_oracles import WARDS, by_hand, clinic
from ordhinge import NNMARSClassifier
from ordhinge.cli import main
from ordhinge.mars.validation import validate

AUTO = {"n_pairs": "auto", "interactions": "auto"}


@pytest.fixture(scope="module", params=[2, 3])
def fitted(request):
    X, y = clinic(3000, n_classes=request.param)
    return NNMARSClassifier(n_bootstrap=20, **AUTO).fit(X, y), X, y


def test_auto_finds_the_step_the_wave_and_the_interaction(fitted):
    model, X, y = fitted
    assert model.interactions_ == [("age", "smoker")]
    table = model.summary()
    step = table.loc["dose"].query("segment == 'step' and to == 0").iloc[0]
    assert step.rows == (X.dose == 0).sum() and step.slope == pytest.approx(2, abs=0.5)
    assert step.low < step.odds_ratio < step.high
    assert len(table.loc["wave"]) > 3 and len(model.curves_.extras) < 12
    product = table.loc[["age:smoker"]].iloc[0]
    assert product.low < product.high and "smoker=" in product.segment
    new, outcomes = clinic(3000, seed=1, n_classes=len(model.classes_))
    plain = NNMARSClassifier().fit(X, y)
    rich_loss, plain_loss = (log_loss(outcomes, m.predict_proba(new)) for m in (model, plain))
    assert rich_loss < plain_loss - 0.04


@pytest.mark.parametrize("n_pairs", [1, "auto"])
def test_additive_truths_seldom_get_an_interaction(n_pairs):
    tables = (clinic(800, seed, interaction=False) for seed in range(20))
    models = [NNMARSClassifier(n_pairs=n_pairs, interactions="auto").fit(*t) for t in tables]
    assert sum(bool(model.interactions_) for model in models) <= 2
    assert any(model.curves_.extras for model in models) == (n_pairs == "auto")


@pytest.mark.parametrize("linear", [None, True])
def test_an_interaction_with_no_main_effects_is_found(linear):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2500, 12))
    y = 1.5 * X[:, 3] * X[:, 8] > rng.logistic(size=2500)
    model = NNMARSClassifier(interactions="auto", linear=linear).fit(X[:1500], y[:1500])
    assert ("x3", "x8") in model.interactions_ and len(model.interactions_) <= 2
    truth = roc_auc_score(y[1500:], X[1500:, 3] * X[1500:, 8])
    assert roc_auc_score(y[1500:], model.predict_latent(X[1500:])) > truth - 0.02


def test_copies_of_a_row_earn_no_terms_if_groups_keep_them_together():
    rng = np.random.default_rng(0)
    rows = np.arange(81).repeat(7)
    X, y = rng.normal(size=(81, 4))[rows], rng.integers(2, size=81)[rows]
    assert NNMARSClassifier(**AUTO).fit(X, y).curves_.extras
    assert not NNMARSClassifier(**AUTO).fit(X, y, groups=rows).curves_.extras


@pytest.mark.parametrize("seed", range(3))
def test_set_numbers_and_optimal_coefficients(seed):
    X, y = clinic(700, seed)
    model = NNMARSClassifier(3, n_pairs=2, interactions=4, linear=["marker"]).fit(X, y)
    curves = model.curves_
    assert sum(map(len, curves.pairs.values())) == 4
    assert max(len(curves.own_extras(j)) for j in range(6)) == 1 and not curves.own_extras(1)
    # At the optimum, each term's residual balances its ridge, and so has its coefficient's sign.
    residuals, matrix = y - model.predict_proba(X)[:, 1], model._encode(X)
    pulls = [residuals @ curves.sum_extras(matrix, [k]) for k in range(len(curves.extras))]
    assert min(pulls) > 0 and abs(residuals.sum()) < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_monotone_columns_stay_so_in_every_row(seed):
    X, y = clinic(1200, seed)
    directions = {"age": (-1) ** seed, "dose": 1, "wave": -1}
    model = NNMARSClassifier(n_pairs=4, interactions=10, monotone=directions).fit(X, y)
    assert {name for pair in model.interactions_ for name in pair} & set(directions)
    rows = X.loc[X.index[:40].repeat(101)]
    for name, direction in directions.items():
        values = np.r_[X[name].min() - 1, X[name].quantile(np.linspace(0, 1, 99)), 1e3]
        scores = model.predict_latent(rows.assign(**{name: np.tile(values, 40)})).reshape(40, -1)
        assert (direction * np.diff(scores) > -1e-9).all()


@pytest.mark.parametrize("seed", range(3))
def test_formula_contributions_and_file_agree_on_any_row(seed, tmp_path):
    X, y = clinic(900, seed, n_classes=2 + seed)
    X = X.assign(ward=X.ward.where(X.index % 9 > 0)) if seed else X
    model = NNMARSClassifier(n_pairs=3, interactions=12, new_levels="average").fit(X, y)
    strange = X.assign(age=np.nan, dose=50 * X.dose - 9, ward="burns", smoker="ex")
    new = pd.concat([X, strange, X.assign(ward=None, wave=np.nan)], ignore_index=True)
    expected = model.predict_cumulative_proba(new)[:, :-1]
    np.testing.assert_allclose(by_hand(model.formula(), X), expected[: len(X)], atol=1e-12)
    levels = {"ward": list(WARDS), "smoker": ["no", "yes"]}
    found = by_hand(model.formula(all_blanks=True), new, levels)
    np.testing.assert_allclose(found, expected, atol=1e-12)
    total = model.contributions(new).sum(axis=1) + model.intercept_
    np.testing.assert_allclose(total, model.predict_latent(new), atol=1e-10)
    model.save(tmp_path / "model.json")
    copy = oh.load_model(tmp_path / "model.json")
    np.testing.assert_array_equal(copy.predict_proba(new), model.predict_proba(new))


def test_a_step_is_met_in_either_precision():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(1500) < 0.3, 0.1, rng.normal(size=1500))[:, None]
    y = 3 * (x[:, 0] == 0.1) - 1 > rng.logistic(size=1500)
    for fit_type, use_type in ((np.float32, np.float64), (np.float64, np.float32)):
        model = NNMARSClassifier(n_pairs="auto").fit(x.astype(fit_type), y)
        at, beside = model.predict_latent(np.array([[0.1], [0.1001]], use_type))
        assert at - beside == pytest.approx(3, abs=0.5)


def test_segments_and_saved_intervals(fitted, tmp_path):
    model, X, _ = fitted
    table = model.summary()
    for name in ("wave", "dose"):
        segments = table.loc[name].query("segment != 'step'")
        assert segments.rows.sum() == len(X) and (segments.rows >= 0).all()
        for start, end, rows, slope in segments[["from", "to", "rows", "slope"]].to_numpy():
            points = start + (end - start) * np.array([0.3, 0.7])
            scores = model.predict_latent(X.iloc[[0, 0]].assign(**{name: points}))
            assert np.diff(scores) / np.diff(points) == pytest.approx(slope, abs=1e-8)
            assert X[name].between(start, end, "neither").sum() <= rows
    assert model.knot_table().loc["wave", "further_knots"]
    model.save(path := tmp_path / "model.json")
    pd.testing.assert_frame_equal(oh.load_model(path).summary(), table)
    record = json.loads(path.read_text())
    record["fitted"]["extras"][0][0][0] = 99
    path.write_text(json.dumps(record))
    with pytest.raises(ValueError, match="damaged: the extra term"):
        oh.load_model(path)


def test_plots_show_the_model(fitted):
    model, X, y = fitted
    wild = X.assign(marker=X.marker.where(X.index > 0, 1e4))
    axes = dict(zip(X, oh.plot.hinge_curves(model, wild), strict=True))
    assert axes["marker"].get_xlim()[1] < 10
    assert axes["marker"].get_xticklabels()[-1].get_text() == "blank"
    assert [label.get_text() for label in axes["ward"].get_xticklabels()] == list(WARDS)
    sizes = model.importances(X)
    parts = model.contributions(X)
    assert sizes["wave"] == pytest.approx((parts.wave - parts.wave.mean()).abs().mean(), rel=1e-4)
    bars = oh.plot.hinge_importance(model, X).patches
    np.testing.assert_allclose([bar.get_width() for bar in bars], sizes)
    bars, score = (
        oh.plot.hinge_contributions(model, X, row=5, top=3).patches,
        model.predict_latent(X),
    )
    assert sum(bar.get_width() for bar in bars) == pytest.approx(score[5] - score.mean(), abs=1e-4)
    ax = oh.plot.hinge_interaction(model, X)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "smoker")
    assert [label.get_text() for label in ax.get_yticklabels()] == ["no", "yes", "blank"]
    others, smokers, _ = ax.collections[0].get_array()
    assert (smokers - others)[-1] > (smokers - others)[0] + 3
    assert oh.plot.hinge_partition(model, wild, y, features=["marker", "ward"]).get_xlim()[1] < 10
    risks = np.repeat([0.2, 0.7], 10)
    line = oh.plot.calibration(np.arange(20) % 10 < 4, risks).lines[0]
    np.testing.assert_allclose(line.get_xydata(), [[0.2, 0.4], [0.7, 0.4]])
    pyplot.close("all")


def test_validation_matches_scikit_learn():
    X, y = clinic(600)
    folds = np.arange(600) % 3
    model = NNMARSClassifier(2.0, cv=PredefinedSplit(folds))
    risks = cross_val_predict(model, X, y, cv=model.cv, method="predict_proba")[:, 1]
    scores = validate(model, X, y).scores
    assert scores.auc["NN-MARS"] == pytest.approx(roc_auc_score(y, risks))
    assert scores.log_loss["NN-MARS"] == pytest.approx(log_loss(y, risks))
    assert scores.log_loss["NN-MARS"] < scores.log_loss["logistic regression"]
    assert scores.calibration_slope.between(0.7, 1.3).all()
    y[0] = 2  # a class that one fold's training rows lack
    assert np.isfinite(validate(NNMARSClassifier(), X, y).scores).all(axis=None)


def test_command_line_keeps_rows_with_blanks(tmp_path, capsys):
    X, y = clinic(1200)
    file, out = str(tmp_path / "clinic.csv"), tmp_path / "fit"
    X.assign(died=y).to_csv(file, index=False)
    options = ["--n-pairs", "auto", "--interactions", "1", "--n-bootstrap", "0"]
    assert main(["mars", file, "--target", "died", "--out", str(out), *options]) == 0
    printed = capsys.readouterr().out
    assert (
        "1,200 samples" in printed and "logistic regression" in printed and "age:smoker" in printed
    )
    scores = pd.read_csv(out / "validation.csv", index_col=0)
    assert scores.auc["NN-MARS"] > scores.auc["logistic regression"] + 0.02
    assert {"calibration.png", "hinge_interaction.png"} <= {path.name for path in out.iterdir()}
    assert main(["predict", str(out), file, "--out", str(out)]) == 0
    found = pd.read_csv(out / "predictions.csv")["P(0)"]
    np.testing.assert_allclose(
        found, by_hand((out / "formula.txt").read_text(), X)[:, 0], atol=1e-5
    )


def test_support2_with_its_blanks(data):
    table = pd.read_csv(data / "support2.csv.gz")
    X, y, test = table.drop(columns="y"), table.y, table.index % 3 == 0
    model = NNMARSClassifier(**AUTO).fit(X[~test], y[~test])
    assert roc_auc_score(y[test], model.predict_proba(X[test])[:, 1]) > 0.8
    assert model.limits_[model.terms_.index("alb"), 1] < 11  # one albumin is 29
