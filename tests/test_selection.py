"""KnockoffSelector and its rules."""

import numpy as np
import pandas as pd
import pytest
from ordhinge.knockoffs.calibration import INDIRECT_ALLOWANCE, q_values
from scipy.stats import false_discovery_control, norm
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import ordhinge as oh
from oracles import regression
from ordhinge.knockoffs.draws import draw_permutations


def literal_rule(w, rule):
    positive = np.sort(w[w > 0])
    v = positive if rule == "changepoint" else np.diff(positive)
    splits = range(1, len(v))
    by_sum = max(splits, key=lambda k: abs(np.sum(v[:k] - v.mean())))
    by_squares = min(splits, key=lambda k: k * v[:k].var() + (len(v) - k) * v[k:].var())
    return w > positive[min(by_sum, by_squares) - (rule == "changepoint")]


@pytest.mark.parametrize("rule", ["changepoint", "gaps"])
def test_published_rules(rule):
    rng = np.random.default_rng(0)
    for size in range(4, 60):
        w = np.r_[rng.exponential(size=size) ** 2, -rng.random(5), 0]
        assert (oh.change_point_selection(w, rule=rule) == literal_rule(w, rule)).all()
    assert oh.change_point_selection([-1, 0, 2], rule=rule).tolist() == [False, False, True]
    with pytest.raises(ValueError, match="NaN"):
        oh.change_point_selection([np.nan], rule=rule)


def test_t_and_w_are_the_slides():
    X, y = regression(120, 12)
    results = oh.KnockoffSelector(rule="gaps", random_state=5).fit(X, y).results_
    (order,) = draw_permutations(np.random.default_rng(5), 1, 120)
    path = oh.lasso_path(np.hstack([X, X[order]]), y)
    own, knockoff = path.entry_radius.reshape(2, -1)
    np.testing.assert_allclose(results[["T", "T_knockoff"]].T, [own, knockoff], rtol=2e-3)
    np.testing.assert_allclose(results["W"], np.where(own < knockoff, own, -knockoff), rtol=2e-3)
    own, knockoff = path.entry_penalty.reshape(2, -1)
    assert (
        results["selected"] == literal_rule(np.where(own > knockoff, own, -knockoff), "gaps")
    ).all()


def test_units_beyond_single_precision_change_nothing():
    X, y = regression(100, 6)
    plain, scaled = (
        oh.KnockoffSelector().fit(X * u, y).results_ for u in (1, np.logspace(-90, 90, 6))
    )
    pd.testing.assert_frame_equal(plain, scaled, rtol=1e-3)


def test_several_draws_select_by_majority():
    results = oh.KnockoffSelector(rule="changepoint", n_draws=9).fit(*regression(100, 30)).results_
    assert (results["selected"] == (results["frequency"] >= 0.5)).all()
    assert results["frequency"].between(0.1, 0.9).any() and results["q_value"].isna().all()


def test_q_values_are_benjamini_and_hochbergs():
    p = np.random.default_rng(0).random(50) ** 4
    expected = INDIRECT_ALLOWANCE * false_discovery_control(np.r_[p, np.ones(30)])[:50]
    np.testing.assert_allclose(q_values(p, 80), np.minimum(expected, 1))


def test_false_discoveries_stay_near_the_level_and_signals_are_found():
    chosen = np.array(
        [oh.KnockoffSelector().fit(*regression(200, 30, seed=s)).get_support() for s in range(150)]
    )
    assert chosen[:, :3].mean() > 0.85
    assert np.mean(chosen[:, 3:].sum(axis=1) / np.maximum(chosen.sum(axis=1), 1)) < 0.13


@pytest.mark.parametrize("kind", ["normal", "rare"])
def test_noise_seldom_gives_a_selection(kind):
    rng = np.random.default_rng(0)

    def selects():
        X = rng.normal(size=(100, 30))
        X, y = (
            (X, rng.integers(3, size=100)) if kind == "normal" else (X > 1.5, np.arange(100) < 10)
        )
        return oh.KnockoffSelector(n_draws=5).fit(X, y).get_support().any()

    assert np.mean([selects() for _ in range(200)]) < 0.15


def test_one_true_variable_is_found_with_its_sign_and_a_valid_score():
    X, _ = regression(300, 20, correlation=0)
    y = np.random.default_rng(1).logistic(size=300) - X[:, 7] > 0
    results = oh.KnockoffSelector(fdr=0.01).fit(X, y).results_
    assert results.index[results["selected"]].tolist() == ["x7"]
    assert results.loc["x7", ["sign", "rank", "frequency"]].tolist() == [-1, 1, 1]
    assert results.loc["x7", "q_value"] >= 40 * norm.sf(results.loc["x7", "score"])


def test_repeated_samples_are_not_independent_evidence():
    rng, subjects, found = np.random.default_rng(0), np.arange(200) // 8, []
    for _ in range(20):
        X = rng.normal(size=(25, 30))[subjects] + 0.5 * rng.normal(size=(200, 30))
        y = rng.integers(3, size=25)[subjects]
        found.append(
            [
                oh.KnockoffSelector(n_draws=5).fit(X, y, g).get_support().sum()
                for g in (None, subjects)
            ]
        )
    naive, grouped = np.mean(found, axis=0)
    assert naive > 5 and grouped < 0.3
    with pytest.raises(ValueError, match="groups needs rule='fdr'"):
        oh.KnockoffSelector(rule="gaps").fit(X, y, subjects)


def test_covariates_are_joined_by_id_and_remove_a_confounded_variable():
    rng, ids = np.random.default_rng(0), [f"s{k}" for k in range(300)]
    age = pd.Series(rng.normal(size=300), ids, name="age")
    X = pd.DataFrame(rng.normal(size=(300, 2)), ids, ["proxy", "cause"])
    X["proxy"] += age
    y = np.digitize(2 * age + X["cause"] + rng.logistic(size=300), [-1, 1])
    selector = oh.KnockoffSelector(fdr=0.01)
    assert selector.fit(X, y).get_support().all()
    assert selector.fit(X, y, covariates=age[::-1]).get_feature_names_out().tolist() == ["cause"]
    with pytest.raises(ValueError, match="lacks samples of X: 's0'"):
        selector.fit(X, y, covariates=age[1:])


def test_a_class_that_was_sequenced_deeper_selects_no_taxon():
    found = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        y, abundance = np.arange(200) % 2, rng.lognormal(rng.normal(size=60), 1, (200, 60))
        abundance[:, 0] *= 1 + 2 * y
        depth = rng.lognormal(6 + y, 0.5).astype(int)
        reads = rng.multinomial(depth, abundance / abundance.sum(axis=1, keepdims=True))
        reads[0], reads[:, 1] = 0, 0
        selectors = [
            oh.KnockoffSelector(normalize=how).fit(reads, y) for how in ("none", "auto", "clr")
        ]
        found.append([selector.get_support() for selector in selectors])
    assert "holds read counts" in selectors[1].notes_[0]
    raw, *normalised = np.mean(found, axis=0)
    assert raw[1:].sum() > 2
    assert all(rates[0] > 0.7 and rates[1:].sum() < 0.5 for rates in normalised)


def test_constants_twins_and_text_in_a_pipeline():
    values, y = regression(200, 4, correlation=0)
    X = pd.DataFrame(values).add_prefix("v").assign(flat=1, twin=values[:, 0])
    X["site"] = np.where(X.pop("v1") > 0, "north", "south")
    for rule in "fdr", "changepoint":
        results = oh.KnockoffSelector(rule=rule, n_draws=5).fit(X, y).results_
        assert not results.loc["flat", "selected"] and results.loc["site=south", "sign"] == 1
        assert results.loc["v0", "T"] == results.loc["twin", "T"]
        assert results.loc[["v0", "twin"], "selected"].any()
    pipeline = make_pipeline(oh.KnockoffSelector(), oh.OrdinalLasso()).fit(X, y)
    assert "site" in pipeline[-1].feature_names_in_
    np.testing.assert_array_equal(pipeline.predict(X[X.columns[::-1]]), pipeline.predict(X))


@parametrize_with_checks([oh.KnockoffSelector(n_draws=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_draws_that_would_fill_the_memory_are_refused():
    rows = np.arange(30_000)
    with pytest.raises(ValueError, match="Lower n_draws"):
        oh.KnockoffSelector(n_draws=10_000).fit(np.sin(rows)[:, None], rows % 2)
