"""Formulas: their terms, their errors, and their place in the model file."""

import json

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix

from ordhinge import OrdinalLasso, load_model
from ordinal_oracle import arthritis, close


def study(n=300):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(20, 80, n), "blood sugar": rng.lognormal(size=n)})
    X = X.assign(site=rng.choice(["north", "south", "west"], n), arm=rng.choice([1, 2], n))
    latent = X.age / 20 + (X.site == "west") + rng.logistic(size=n)
    return X.assign(visit=rng.choice([1, 3, 5], n), unused=np.nan), np.digitize(latent, [2, 3, 4])


def fit(formula, X, y):
    return OrdinalLasso(penalty=0, formula=formula).fit(X, y)


@pytest.mark.parametrize(
    "formula",
    [
        "site * age",
        "site:age + C(arm)",
        "site:C(arm)",
        "site / age",
        "(site + C(arm) + age)**2 - site:age",
        "C(visit) + visit:arm",
        "bs(age, df=5) + np.log(`blood sugar` + 1)",
        "bs(age, knots=[40, 60], degree=2):site",
        "cr(age, df=4) + `blood sugar`",
        "poly(age, 3) + scale(`blood sugar`) + center(visit):arm",
        "I(age > 50) + {age ** 2 / 100} + C(site, contr.treatment(base='west'))",
    ],
)
def test_a_formula_spans_what_formulaic_builds_and_is_saved(formula, tmp_path):
    X, y = study()
    model, design = fit(formula, X, y), model_matrix(formula, X).to_numpy(float)
    close(model.log_likelihood_, OrdinalLasso(penalty=0).fit(design, y).log_likelihood_, 1e-9)
    assert len(model.coef_) == np.linalg.matrix_rank(design) - 1
    model.save(tmp_path / "model.json")
    loaded, few = load_model(tmp_path / "model.json"), X.iloc[:2, ::-1]
    close(loaded.predict_proba(few), model.predict_proba(X)[:2], 1e-12)
    assert (
        loaded.terms_ == model.terms_
        and np.isfinite(loaded.predict_proba(few.assign(age=99))).all()
    )


def test_splines_and_whole_terms_match_clm_and_drop1(data):
    table = arthritis(data).drop(columns="id")
    model = fit("C(trt) * ns(age, 3) + C(baseline) + time", table, table.y)
    close(model.log_likelihood_, -1110.820544111, 1e-9)
    tests = model.test_terms(table, table.y).loc[["baseline", "time", "trt:ns(age, 3)"]]
    close(tests.statistic, [172.393111943, 6.109344301, 8.808554377])
    assert tests.df.tolist() == [4, 1, 3]


def test_a_natural_spline_keeps_its_knots_and_goes_on_straight(tmp_path):
    X, y = study()
    model = fit("ns(age, 4)", X, y)
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    close(loaded.predict_latent(X[:1]), model.predict_latent(X)[:1], 1e-12)
    close(np.diff(loaded.predict_latent(pd.DataFrame({"age": [90, 100, 110]})), 2), 0)


def test_names_and_reference_levels():
    X, y = study()
    model = fit("C(site, 'south') * age + C(arm, Treatment(2))", X, y)
    assert model.terms_ == [
        "site=north",
        "site=west",
        "age",
        "arm=1",
        "site=north:age",
        "site=west:age",
    ]
    assert "site=south, arm=2" in " ".join(repr(model.summary()).split())
    assert model.feature_names_in_.tolist() == ["age", "site", "arm"]
    assert fit(". - unused - site", X, y).terms_ == ["age", "blood sugar", "arm", "visit"]
    numbers = X[["age", "arm", "visit"]].to_numpy()
    close(
        fit("x0 * C(x2)", numbers, y).predict_proba(numbers),
        fit("age * C(visit)", X, y).predict_proba(X),
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("agee", "names no column: 'agee'"),
        ("y ~ age", "right-hand side"),
        ("age + (1 | site)", "formula"),
        ("age +* site", "Cannot read"),
        ("1", "no variables"),
        ("C(site, 'east')", "lacks"),
        ("log(age - 50)", "undefined in"),
        ("log(site)", "holds text"),
        ("bs(age, df=1e9)", "whole numbers"),
        ("bs(age, speed=2)", "Cannot work out"),
        ("age + unused", "missing"),
        ("ns(arm, 3)", "three distinct values"),
        ("2:age", "inside I"),
        ("C(class)", "Python keyword"),
        ("age.mean()", "cannot use"),
    ],
)
def test_bad_formulas_are_named(formula, message):
    with pytest.raises(ValueError, match=message):
        fit(formula, *study())


def test_a_model_file_cannot_run_code(tmp_path):
    file, mark = tmp_path / "model.json", tmp_path / "mark"
    fit("age", *study()).save(file)
    record = json.loads(file.read_text())
    touch = f"open({str(mark)!r}, 'w')"
    for formula in (
        touch,
        f"log({touch})",
        f"C(age, {touch})",
        f"bs(age, df={touch})",
        "np.save(age)",
    ):
        record["parameters"]["formula"] = formula
        file.write_text(json.dumps(record))
        with pytest.raises(ValueError, match="cannot use"):
            load_model(file)
    assert not mark.exists()


def test_a_spline_of_a_column_that_is_mostly_zero_has_knots_among_the_rest():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"taxon": rng.uniform(0, 6, 2000) * (rng.random(2000) < 0.2)})
    y = 3 * np.sin(X.taxon / 2) + rng.logistic(size=2000) > 1
    curved, straight = fit("ns(taxon, 3)", X, y), fit("taxon", X, y)
    assert len(curved.coef_) == 3 and curved.log_likelihood_ > straight.log_likelihood_ + 20
