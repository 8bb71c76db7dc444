"""Tests, profile intervals, effects and the table for a paper."""

from copy import deepcopy
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.exceptions import ConvergenceWarning

from ordhinge import OrdinalLasso, OrdinalMixed, plot
from ordinal_oracle import arthritis, close, numeric_gradient

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def study(n=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"trt": rng.choice(["drug", "placebo"], n), "age": rng.uniform(20, 80, n)})
    X["site"] = rng.choice(["a", "b", "c"], n)
    latent = (X.trt == "drug") * X.age / 50 + (X.site == "b") + rng.logistic(size=n)
    return X, np.digitize(latent, [0, 1, 2])


def hospitals(small):
    """Seven small hospitals whose patients all have the lowest class or all the highest."""
    X, y = study()
    extra = X[:14].assign(site=[f"{small}{k // 2}" for k in range(14)])
    return pd.concat([X, extra], ignore_index=True), np.r_[y, [0] * 8, [3] * 6]


def test_profile_intervals_match_clm(data):
    table = arthritis(data)[:90]
    rows = table[["trt", "age", "baseline"]], table.y
    found = OrdinalLasso(penalty=0).fit(*rows).profile_intervals(*rows)[["low", "high"]]
    close(found, [[-1.034825, 0.530197], [-0.061163, 0.006892], [0.501104, 1.930784]], 1e-4)


def test_profile_intervals_of_unequal_odds_are_those_of_separate_binary_fits():
    X, y = study()
    X = X[["age"]]
    found = (
        OrdinalLasso(penalty=0, family="stopping", nonparallel=True)
        .fit(X, y)
        .profile_intervals(X, y)
    )
    rows = X[y >= 1], y[y >= 1] > 1
    close(
        found.loc["age at 1|2"],
        OrdinalLasso(penalty=0).fit(*rows).profile_intervals(*rows).loc["age"],
    )
    model = OrdinalLasso(penalty=0, nonparallel=True).fit(X, y)
    close(model.profile_intervals(X, y).high, model.summary().high[:3], 5e-4)


def test_a_main_effect_is_tested_without_its_interactions():
    X, y = study()

    def fit(formula):
        return OrdinalLasso(penalty=0, formula=formula).fit(X, y)

    table = fit("trt * age + site").test_terms(X, y)
    gain = fit("trt + age + site").log_likelihood_ - fit("age + site").log_likelihood_
    close(table.statistic["trt"], 2 * gain)
    close(table.p_value["site"], stats.chi2.sf(table.statistic["site"], 2))


@pytest.mark.parametrize("small", ["z", "#"], ids=["others", "the reference"])
@pytest.mark.parametrize(
    "options", [{}, {"link": "probit"}, {"link": "cloglog", "family": "stopping"}]
)
def test_separation_in_small_hospitals_leaves_the_other_errors(small, options):
    X, y = hospitals(small)
    with pytest.warns(ConvergenceWarning, match="separation"):
        model = OrdinalLasso(penalty=0, **options).fit(X, y)
    without = OrdinalLasso(penalty=0, **options).fit(X[:400], y[:400])
    table, kept = model.summary(), ["trt=placebo", "age"]
    close(table.loc[kept].iloc[:, 1:], without.summary().loc[kept].iloc[:, 1:])
    assert table.std_error.filter(like=f"site={small}").isna().all()
    sites = {"site": "b"}, {"site": "c"}
    close(model.contrast(X[:400], *sites), without.contrast(X[:400], *sites), 1e-5)
    assert model.marginal_effects(X, "trt").std_error.notna().all()
    assert model.test_terms(X, y).df["site"] == 9 and "not estimable" in repr(model.paper_table())


def test_a_profile_interval_bounds_a_separated_level_on_one_side():
    X, y = hospitals("z")
    with pytest.warns(ConvergenceWarning):
        model = OrdinalLasso(penalty=0).fit(X, y)
    ends = model.profile_intervals(X, y)[["low", "high"]]
    assert ends.low["site=z0"] == -np.inf and -3 < ends.high["site=z0"] < 3
    assert ends.high["site=z6"] == np.inf and -3 < ends.low["site=z6"] < 3


def delta_method(model, quantity):
    """Errors from moving the fitted parameters themselves."""
    covariance, n_cuts = model.covariance_, len(model.thresholds_)

    def moved(change):
        other = deepcopy(model)
        other.thresholds_ = model.thresholds_ + change[:n_cuts]
        table = model.threshold_coef_
        for term, cut, step in zip(
            covariance.terms, covariance.cuts, change[n_cuts:], strict=False
        ):
            table[term, slice(None) if cut < 0 else cut] += step
        other.coef_, other._free_coef = table.mean(axis=1), table[model._free]
        if hasattr(model, "group_sd_"):
            other.group_sd_ += change[-1]
        return quantity(other)

    slopes = numeric_gradient(moved, np.zeros(len(covariance.df)), 1e-5)
    return np.sqrt(np.einsum("...a,ab,...b->...", slopes, covariance.matrix, slopes))


@pytest.mark.parametrize(
    "model",
    [
        OrdinalLasso(penalty=0, formula="trt * ns(age, 2) + site"),
        OrdinalLasso(penalty=0, family="adjacent", link="probit", nonparallel=["trt"]),
        OrdinalMixed(formula="trt * age"),
    ],
    ids=repr,
)
def test_effects_are_those_of_the_predictions(model):
    X, y = study(150)
    model.fit(
        X, y, groups=np.argsort(np.argsort(y + np.random.default_rng(0).normal(0, 3, 150))) // 3
    )

    def mean(fitted, **values):
        return fitted.predict_proba(X.assign(**values)).mean(axis=0)

    effects = model.marginal_effects(X)
    for table, quantity in [
        (
            model.adjusted_probabilities(X, {"trt": ["drug", "placebo"], "age": 60}).loc["drug"],
            lambda m: mean(m, trt="drug", age=60),
        ),
        (effects.loc["trt"], lambda m: mean(m, trt="placebo") - mean(m, trt="drug")),
        (
            effects.loc["age"],
            lambda m: (mean(m, age=X.age + 0.01) - mean(m, age=X.age - 0.01)) / 0.02,
        ),
        (
            model.contrast(X, {"age": 70}, {"age": 30})[-4:],
            lambda m: mean(m, age=70) - mean(m, age=30),
        ),
    ]:
        close(table.iloc[:, 0], quantity(model), 1e-7)
        np.testing.assert_allclose(table.std_error, delta_method(model, quantity), 1e-3)


def test_a_contrast_of_scores_is_the_coefficient_under_another_coding():
    X, y = study()
    model = OrdinalLasso(penalty=0, formula="trt * age").fit(X, y)
    other = OrdinalLasso(penalty=0, formula="C(trt, 'placebo') * I(age - 60)").fit(X, y)
    found = model.contrast(X, {"trt": "drug", "age": 60}, {"trt": "placebo", "age": 60})
    close(found.loc["score"], other.summary().loc["trt=drug"].iloc[1:].astype(float))


def test_probability_intervals_follow_the_columns_of_predict_proba():
    X, y = study()
    model = OrdinalLasso(penalty=0, classes=[3, 2, 1, 0]).fit(X, y)
    (low, high), p = model.predict_proba_interval(X[:5], level=0.9), model.predict_proba(X[:5])
    margin = (
        stats.norm.ppf(0.95) * delta_method(model, lambda m: m.predict_proba(X[:5])) / p / (1 - p)
    )
    close(
        stats.logistic.ppf([low, high]), [stats.logistic.ppf(p) + sign * margin for sign in (-1, 1)]
    )
    with pytest.raises(ValueError, match="penalised fit has no valid intervals"):
        OrdinalLasso().fit(X, y).marginal_effects(X)
    with pytest.raises(ValueError, match="'Paris'"):
        model.adjusted_probabilities(X, {"site": "Paris"})


def test_the_table_for_a_paper(tmp_path):
    X, y = study()
    X["site"] = X.site.map({"a": "=A1", "b": "<b>x|y</b>", "c": "zeta"})
    model = OrdinalLasso(penalty=0, formula="C(trt, 'placebo') + age + site").fit(X, y)
    table, summary = model.paper_table(units={"age": 10}), model.summary()
    ratios = summary[["odds_ratio", "odds_ratio_low", "odds_ratio_high"]]
    close(table.loc[("age", "per 10")].iloc[1:4].astype(float), ratios.loc["age"] ** 10)
    assert table.rows["site"].to_dict() == X.site.value_counts().to_dict()
    assert table.note["trt"].to_dict() == {"placebo": "reference", "drug": ""}
    for suffix in "csv", "md", "html":
        table.save(tmp_path / f"table.{suffix}")
    saved = pd.read_csv(tmp_path / "table.csv")
    close(saved.odds_ratio, table.odds_ratio, 1e-12)
    assert "'=A1" in saved.comparison.tolist()
    text = (tmp_path / "table.md").read_text()
    assert "{:.2f} ({:.2f} to {:.2f})".format(*ratios.loc["trt=drug"]) in text
    assert r"| \<b\>x\|y\</b\> |" in text and "1 (reference)" in text
    page = (tmp_path / "table.html").read_text()
    cells = ElementTree.fromstring(page[page.index("<table") : page.index("<p>")]).iter("td")
    assert "<b>x|y</b>" in [cell.text for cell in cells]
    for bad, message in ({"site": 2}, "straight-line"), ({"age": -1}, "positive"):
        with pytest.raises(ValueError, match=message):
            model.paper_table(units=bad)
    with pytest.raises(ValueError, match=r"\.csv, \.md or \.html"):
        table.save(tmp_path / "table.docx")


def test_the_plot_has_bands_and_a_panel_for_each_level():
    X, y = study()
    model = OrdinalLasso(penalty=0, formula="trt * age").fit(X, y)
    drug, placebo = plot.class_probabilities(model, X, "age", by="trt")
    rows = pd.DataFrame({"trt": "placebo", "age": placebo.lines[0].get_xdata()})
    close(placebo.lines[3].get_ydata(), model.predict_proba(rows)[:, 3])
    band = placebo.collections[3].get_paths()[0].vertices[:, 1]
    close(band.max(), model.predict_proba_interval(rows)[1][:, 3].max())
    assert (
        drug.get_title() == "trt = drug"
        and len(plot.class_probabilities(model, X, "trt", by="age")) == 3
    )


def test_many_small_classes_are_merged_for_the_test_of_proportional_odds():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    y = (X[:, 0] + np.exp(X[:, 1] / 2) * rng.logistic(size=600)).argsort().argsort() // 20
    table = OrdinalLasso(penalty=0).fit(X, y).proportional_odds_test(X, y)
    five = OrdinalLasso(penalty=0).fit(X, y // 6).proportional_odds_test(X, y // 6)
    close(table.statistic, five.statistic, 1e-6)
    assert (
        table.p_value[["x1", "(all)"]].max() < 1e-3 and "merged into 5" in table.attrs["notes"][1]
    )


def test_a_wider_model_with_more_parameters_than_rows_is_not_fitted():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 15)), np.arange(60) % 5
    table = OrdinalLasso(penalty=0).fit(X, y).proportional_odds_test(X, y)
    assert table.p_value.isna().tolist() == [False] * 15 + [True]
    assert table.method["(all)"] == "too few rows"
