"""What a fitted NN-MARS model reports, draws and saves."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import ordhinge as oh
from mars_oracles import by_hand
from ordhinge.cli import main
from ordhinge.simulate import hinge_classification

GRADES = ["low", "medium", "high"]


def patients(n_classes=2, rows=800):
    X, y, *_ = hinge_classification(rows, 3, n_classes=n_classes)
    table = pd.DataFrame({"age": np.round(50 + 10 * X[:, 0]), "body mass": 25 + 4 * X[:, 1]})
    table["site"] = np.array(["north", "east", "south"])[np.digitize(X[:, 2], [-0.5, 0.5])]
    return table, np.array(["well", "ill"] if n_classes == 2 else GRADES)[y]


@pytest.fixture(scope="module", params=[2, 3])
def fitted(request):
    X, y = patients(request.param)
    classes = ["well", "ill"] if request.param == 2 else GRADES
    model = oh.NNMARSClassifier(classes=classes, free_middle=request.param == 3, n_bootstrap=50)
    return model.fit(X, y), X, y


def test_formula_by_hand_equals_the_predictions(fitted):
    model, X, _ = fitted
    X = pd.concat([X, X.assign(age=10 * X.age - 500)])
    two = len(model.classes_) == 2
    expected = model.predict_cumulative_proba(X)[:, :-1]
    np.testing.assert_allclose(by_hand(model.formula(), X), expected, atol=1e-14)
    assert ("\nP(y = ill)" if two else "\nP(y <= low)") in model.formula()


def test_segments_describe_the_predictions(fitted):
    model, X, _ = fitted
    table = model.summary(per={"age": 0.5, "body mass": 0.01})
    assert table["odds_of"].iloc[0] in (
        "ill rather than well",
        "a higher class (low < medium < high)",
    )
    for term in ("age", "body mass"):
        assert table.loc[term, "rows"].sum() == len(X)
        for _, segment in table.loc[term].iterrows():
            start = segment["from"]
            pair = X.iloc[[0, 0]].assign(**{term: [start, start + segment.per]})
            lowest = model.predict_cumulative_proba(pair)[:, 0]
            odds = (1 - lowest) / lowest
            assert odds[1] / odds[0] == pytest.approx(segment.odds_ratio)
            inside = (
                X[term]
                .clip(*model.limits_[model.terms_.index(term)])
                .between(start, segment.to, ends)
                .sum()
                for ends in ("neither", "both")
            )
            assert next(inside) <= segment.rows <= next(inside)
    assert model.summary(per="auto").groupby("term")["per"].first().to_dict() == {
        "age": 10,
        "body mass": 1,
        "site=north": 1,
        "site=south": 1,
    }


def test_contributions_sum_to_the_score(fitted):
    model, X, _ = fitted
    parts = model.contributions(X.iloc[::-1, ::-1])
    assert list(parts) == ["age", "body mass", "site=north", "site=south"]
    np.testing.assert_allclose(
        parts.sum(axis=1).loc[X.index] + model.intercept_, model.predict_latent(X), atol=1e-12
    )


def test_saved_models_are_identical(fitted, tmp_path):
    model, X, _ = fitted
    model.save(tmp_path / "model.json")
    for copy in (oh.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
        pd.testing.assert_frame_equal(copy.summary(), model.summary())
        pd.testing.assert_frame_equal(copy.knot_table(), model.knot_table())
    record = json.loads((tmp_path / "model.json").read_text())
    record["fitted"]["knots"].pop()
    (tmp_path / "model.json").write_text(json.dumps(record))
    with pytest.raises(ValueError, match="damaged: knots has shape"):
        oh.load_model(tmp_path / "model.json")


def test_intervals_cover_and_the_line_test_tells_bends():
    covered, straight = [], []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(600, 2))
        y = 3 * np.maximum(X[:, 0] - 0.3, 0) + X[:, 1] > rng.logistic(size=600)
        model = oh.NNMARSClassifier(n_bootstrap=80).fit(X, y)
        knots, last = model.knot_table(), model.summary().loc[["x0"]].iloc[-1]
        covered.append(
            [
                knots.right_low.iloc[0] <= 0.3 <= knots.right_high.iloc[0],
                last.low <= np.exp(3) <= last.high,
            ]
        )
        straight.append(knots.line_does_as_well)
    assert np.mean(covered, axis=0).min() >= 0.85
    bent, line = np.mean(straight, axis=0)
    assert bent <= 0.1 and line >= 0.85


def test_bootstrap_resamples_groups_and_counts_weights():
    X, y, *_ = hinge_classification(200)
    rows = np.arange(200).repeat(9)

    def width(*data, **options):
        model = oh.NNMARSClassifier(1, linear=True, n_bootstrap=200).fit(*data, **options)
        return np.log(model.summary().eval("high / low").iloc[0])

    single = width(X, y)
    assert width(X[rows], y[rows], groups=rows) == pytest.approx(single, rel=0.3)
    assert width(X[rows], y[rows]) == pytest.approx(single / 3, rel=0.3)
    assert width(X, y, np.full(200, 9)) == pytest.approx(single / 3, rel=0.3)


def test_inputs_are_checked(fitted):
    model, X, _ = fitted
    for table, message in [
        (X.rename(columns={"age": "years"}), "lacks columns"),
        (X.assign(site="west"), "'west'"),
        (X.assign(age=X.age.where(X.index > 2, np.inf)), r"'age' \(3\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(table)
    rng = np.random.default_rng(0)
    for table, y, message in [
        (X, np.resize(GRADES, len(X)), "classes="),
        (X, rng.random(len(X)), "Bin it"),
        (X, np.resize([1, 2, np.nan], len(X)), "missing"),
        (X[:1], [1], "one class"),
        (X.assign(age=1e200 * X.age), X.age > 50, "too large"),
    ]:
        with pytest.raises(ValueError, match=message):
            oh.NNMARSClassifier().fit(table, y)
    extreme = model.predict_proba(X[:2].assign(**{"age": [1e308, -1e308], "body mass": 1e308}))
    np.testing.assert_allclose(extreme.sum(axis=1), 1)


def test_plots_show_the_model(fitted):
    model, X, y = fitted
    axes = oh.plot.hinge_curves(model, X)
    assert [ax.get_xlabel() for ax in axes] == list(X)
    ages, heights = axes[0].lines[1].get_data()
    np.testing.assert_allclose(
        model.contributions(X.iloc[[0] * len(ages)].assign(age=ages)).age, heights
    )
    ax = oh.plot.hinge_partition(model, X, y, features=["body mass", "age"])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("body mass", "age")
    assert {line.get_ydata()[0] for line in ax.lines if len(line.get_ydata())} >= set(
        model.knots_[0]
    )
    pyplot.close("all")


def test_command_line(tmp_path, capsys):
    X, y = patients(3, 300)
    table = X.rename(columns={"age": "=SUM(A1)", "body mass": "<b>&$x^$"}).assign(grade=y)
    table.iloc[0, 1] = np.nan
    file, out = str(tmp_path / "patients.csv"), tmp_path / "fit"
    table.to_csv(file, sep=";", decimal=",", index=False)
    fit = ["mars", file, "--target", "grade", "--out", str(out), "--drop-missing"]
    assert main(fit) == 1 and "--classes" in capsys.readouterr().err
    assert (
        main([*fit, "--classes", *GRADES, "--n-bootstrap", "20", "--increasing", "=SUM(A1)"]) == 0
    )
    assert "a higher class (low < medium < high)" in capsys.readouterr().out
    segments = pd.read_csv(out / "segments.csv", index_col=0)
    assert (segments.loc[["'=SUM(A1)"], "odds_ratio"] >= 1).all()
    assert (out / "hinge_curves.png").stat().st_size and (
        out / "hinge_partition.png"
    ).stat().st_size
    assert main(["predict", str(out), file, "--drop-missing", "--out", str(out)]) == 0
    direct = oh.NNMARSClassifier(classes=GRADES, monotone={0: 1}).fit(table.iloc[1:, :3], y[1:])
    found = pd.read_csv(out / "predictions.csv")[[f"P({grade})" for grade in GRADES]]
    np.testing.assert_allclose(found, direct._probabilities(table[1:]), atol=1e-6)


def test_the_estimator_needs_no_torch():
    code = (
        "import sys, ordhinge as oh; X, y, *_ = oh.simulate.hinge_classification(100);"
        "oh.NNMARSClassifier().fit(X, y).predict(X); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
