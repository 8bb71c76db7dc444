"""`ordhinge ordinal` on a trial with repeated visits."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ordhinge as oh
from ordinal_oracle import close


@pytest.fixture
def visits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, ids = np.random.default_rng(0), np.arange(60).repeat(4)
    table = pd.DataFrame({"id": ids, "trt": np.array(["drug", "placebo"])[ids % 2]})
    table = table.assign(age=rng.uniform(20, 80, 60)[ids], site=np.array(list("abc"))[ids % 3])
    latent = (
        (table.trt == "drug") + table.age / 20 + rng.normal(size=60)[ids] + rng.logistic(size=240)
    )
    table = table.assign(y=np.digitize(latent, [2, 3, 4]), cost=np.exp(latent / 3).round(3))
    table.to_csv("visits.csv", index=False)
    return table


def saved(name):
    return pd.read_csv(f"ordhinge-ordinal/{name}.csv")


def test_ids_that_repeat_never_give_naive_errors(run, visits):
    model = oh.OrdinalLasso(penalty=0, formula="trt + age")
    clustered, naive = (
        model.fit(visits, visits.y, groups=g).summary().std_error for g in ("id", False)
    )
    visits.rename(columns={"id": "patient_id"}).iloc[:, ::-1].to_csv("last.csv", index=False)
    for words, expected in [
        ("visits.csv --columns trt age", clustered),
        ("visits.csv --columns trt age --groups id", clustered),
        ("last.csv --formula 'trt + age'", clustered),
        ("visits.csv --columns trt age --independent", naive),
    ]:
        out = run(f"ordinal {words} --target y --penalty 0")
        close(saved("summary").std_error, expected)
        assert ("clustered on 60 groups" in " ".join(out.split())) == (expected is clustered)


def test_a_study_from_file_to_tables(run, visits):
    formula = "C(trt, 'placebo') * age + site"
    run(
        f'ordinal visits.csv --target y --formula "{formula}" --random-intercept --family stopping '
        "--units age=10 --profile --effects trt --at trt=drug trt=placebo --contrast trt=drug "
        "age=60 --against trt=placebo age=60 --plot age --split-by trt"
    )
    model = oh.OrdinalMixed(formula=formula, family="stopping").fit(visits, visits.y)
    settings = {"trt": "drug", "age": 60}, {"trt": "placebo", "age": 60}
    for name, table in {
        "table": model.paper_table(units={"age": 10}),
        "profile_intervals": model.profile_intervals(visits, visits.y),
        "marginal_effects": model.marginal_effects(visits, "trt"),
        "adjusted_probabilities": model.adjusted_probabilities(
            visits, {"trt": ["drug", "placebo"]}
        ),
        "contrast": model.contrast(visits, *settings),
    }.items():
        close(saved(name).low, table.low)
    assert saved("term_tests").df.tolist() == [1, 1, 2, 1]
    assert {"table.md", "table.html"} < {path.name for path in Path("ordhinge-ordinal").iterdir()}
    run("predict ordhinge-ordinal visits.csv --out new.csv")
    close(pd.read_csv("new.csv").filter(like="P("), model.predict_proba(visits))


def test_a_tuned_semi_parallel_model(run, visits):
    run(
        "ordinal visits.csv --target y --exclude cost --nonparallel --whole-factors "
        "--positive age --family adjacent"
    )
    options = {
        "nonparallel": True,
        "whole_factors": True,
        "signs": {"age": 1},
        "family": "adjacent",
    }
    model = oh.OrdinalLassoCV(**options).fit(
        visits[["trt", "age", "site"]], visits.y, groups=visits.id
    )
    close(oh.load_model("ordhinge-ordinal/model.json").threshold_coef_, model.threshold_coef_)


def test_a_continuous_outcome(run, visits):
    assert "Post-selection" in run("ordinal visits.csv --target cost --exclude y --continuous")
    run("predict ordhinge-ordinal visits.csv --out new.csv")
    model = oh.OrdinalRegressor(penalty="cv").fit(
        visits.set_index("id").iloc[:, :3], visits.cost.to_numpy()
    )
    close(pd.read_csv("new.csv")["mean"], model.predict(visits))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--random-intercept --penalty 1", "does not go with --penalty"),
        ("--continuous --family adjacent", "does not go with --family"),
        ("--formula 'age + y'", "sets aside"),
        ("--formula agee", "Similar: 'age'"),
        ("--formula age --covariates site", "does not use 'site'"),
        ("--units age", "COLUMN=VALUE"),
        ("--contrast age=3", "go together"),
    ],
)
def test_options_that_do_not_fit_are_named(run, visits, words, message):
    assert message in run(f"ordinal visits.csv --target y {words}", 1)


def test_groups_and_independent_exclude_each_other(run, visits, capsys):
    with pytest.raises(SystemExit):
        run("ordinal visits.csv --target y --groups site --independent")
    assert "not allowed with argument --groups" in capsys.readouterr().err
