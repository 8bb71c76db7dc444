"""KnockoffSelector and its rules."""

import numpy as np
import pandas as pd
import pytest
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


def test_a_column_below_zero_is_a_predictor_like_any_other():
    X, y = regression(150, 12)
    assert oh.KnockoffSelector().fit(X - 10, y).get_support()[0]


def test_several_draws_select_by_majority():
    results = oh.KnockoffSelector(rule="changepoint", n_draws=9).fit(*regression(100, 30)).results_
    assert (results["selected"] == (results["frequency"] >= 0.5)).all()
    assert results["frequency"].between(0.1, 0.9).any() and results["q_value"].isna().all()


def test_one_true_variable_is_found_with_its_sign_and_size():
    X, _ = regression(300, 20, correlation=0)
    y = np.random.default_rng(1).logistic(size=300) - X[:, 7] > 0
    results = oh.KnockoffSelector(fdr=0.01).fit(X, y).results_
    assert results.index[results["selected"]].tolist() == ["x7"]
    assert results.loc["x7", ["sign", "rank", "frequency"]].tolist() == [-1, 1, 1]
    # A logistic error has an SD of 1.8, and is close to a normal one with an SD of 1.7.
    assert results.loc["x7", "effect"] == pytest.approx(-X[:, 7].std() / 1.7, abs=0.15)


def test_repeated_samples_are_not_independent_evidence():
    rng, subjects, found = np.random.default_rng(0), np.arange(200) // 8, []
    for _ in range(10):
        X = rng.normal(size=(25, 30))[subjects] + 0.5 * rng.normal(size=(200, 30))
        y = rng.integers(3, size=25)[subjects]
        found.append(
            [
                oh.KnockoffSelector(n_draws=5).fit(X, y, g).get_support().sum()
                for g in (None, subjects)
            ]
        )
    naive, grouped = np.mean(found, axis=0)
    assert naive > 2 and grouped < 0.3
    with pytest.raises(ValueError, match="groups needs rule='fdr'"):
        oh.KnockoffSelector(rule="gaps").fit(X, y, subjects)


def test_ids_that_repeat_are_taken_for_groups():
    X, y = regression(90, 5)
    subjects = np.arange(90) // 3
    frame = pd.DataFrame(X, [f"patient {k}" for k in subjects])
    found, named = oh.KnockoffSelector().fit(frame, y), oh.KnockoffSelector().fit(X, y, subjects)
    assert found.results_.equals(named.results_) and "taken for groups" in found.summary()
    found, named = (
        oh.NNMARSClassifier().fit(frame, y),
        oh.NNMARSClassifier().fit(X, y, groups=subjects),
    )
    np.testing.assert_array_equal(found.predict_proba(X), named.predict_proba(X))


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
    assert raw[1:].sum() > 1
    assert all(rates[0] > 0.7 and rates[1:].sum() < 0.5 for rates in normalised)


def test_constants_twins_and_text_in_a_pipeline():
    values, y = regression(200, 4, correlation=0)
    X = pd.DataFrame(values).add_prefix("v").assign(flat=1, twin=values[:, 0])
    X["site"] = np.where(X.pop("v1") > 0, "north", "south")
    for rule in "fdr", "changepoint":
        results = oh.KnockoffSelector(rule=rule, n_draws=5).fit(X, y).results_
        assert not results.loc["flat", "selected"] and results.loc["site=south", "sign"] == 1
        twins = results.loc[["v0", "twin"]]
        assert twins["T"].nunique() == 1
        assert (
            (twins["set"] == 1).all() and not twins["selected"].any()
            if rule == "fdr"
            else twins["selected"].any()
        )
    pipeline = make_pipeline(oh.KnockoffSelector(), oh.OrdinalLasso()).fit(X, y)
    assert "site" in pipeline[-1].feature_names_in_
    np.testing.assert_array_equal(pipeline.predict(X[X.columns[::-1]]), pipeline.predict(X))


def planted(rng, X, effects):
    return np.digitize(X[:, : len(effects)] @ effects + rng.logistic(size=len(X)), [-1, 1])


def test_near_copies_form_a_set_and_a_proxy_shows_only_on_its_own():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 12))
    X[:, 2:4] = X[:, :1] + 0.02 * rng.normal(size=(300, 2))
    X[:, 4] += X[:, 1]
    y = planted(rng, X, [1.5, 1.5])
    selector = oh.KnockoffSelector().fit(X, y)
    results = selector.results_
    assert results.index[results["set"] == 1].tolist() == ["x0", "x2", "x3"]
    assert results.index[results["selected"]].tolist() == ["x1"] and "set 1:" in selector.summary()
    assert (results["marginal_q_value"] < 0.01).tolist() == [True] * 5 + [False] * 7
    ax = oh.plot.statistics(selector)
    assert ax.get_yticklabels()[0].get_text() == "x1" and len(ax.texts) == 3
    titles = [panel.get_title() for panel in oh.plot.selected_variables(selector, X, y)]
    assert titles[0] == "x1" and titles[1].endswith("(set 1)") and len(titles) == 2


def test_a_very_wide_table_is_screened_and_keeps_its_near_copies():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3500))
    y = planted(rng, X, [2, 2])
    X[:, -1] = X[:, 0] + 0.01 * rng.normal(size=200)
    results = oh.KnockoffSelector(fdr=0.05).fit(X, y).results_
    assert results.index[results["selected"]].tolist() == ["x1"]
    assert results.index[results["set"] > 0].tolist() == ["x0", "x3499"]


@pytest.mark.parametrize("wild", [50, 1e12])
def test_one_wild_value_neither_hides_nor_makes_a_selection(wild):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 10))
    y = planted(rng, X, [1.2])
    X[y.argmin(), 0] = X[y.argmax(), 1] = wild
    assert oh.KnockoffSelector().fit(X, y).get_support(indices=True).tolist() == [0]


def test_a_categorical_column_is_one_variable_whatever_its_first_level():
    rng = np.random.default_rng(0)
    site = rng.choice(list("abcde"), 300)
    y = 2.0 * (site == "a") + rng.logistic(size=300) > 0.5
    X = pd.DataFrame(rng.normal(size=(300, 5))).add_prefix("v").assign(site=site)
    levels = oh.KnockoffSelector().fit(X, y).results_.filter(like="site=", axis=0)
    assert len(levels) == 4 and levels["selected"].all() and levels["probability"].nunique() == 1
    assert levels["effect"].between(-1.8, -0.7).all()


def test_blanks_cost_no_row_and_do_not_hand_the_signal_to_a_proxy():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 10))
    X[:, 1] += 1.5 * X[:, 0]
    y = planted(rng, X, [1.5])
    X[rng.random(X.shape) < np.r_[0.35, 0, np.full(8, 0.3)]] = np.nan
    selector = oh.KnockoffSelector().fit(X, y)
    assert selector.get_support(indices=True).tolist() == [0]
    np.testing.assert_array_equal(selector.transform(X), X[:, :1])


def test_reads_are_found_beside_age_and_events_are_not_taken_for_reads():
    rng = np.random.default_rng(0)
    taxa = pd.DataFrame(oh.simulate.zero_inflated_network(200, 30, depth=3000).table).add_prefix(
        "t"
    )
    X = taxa.assign(
        t0=1 * (taxa.index < 2), age=rng.integers(20, 80, 200), sex=rng.integers(2, size=200)
    )
    selector = oh.KnockoffSelector().fit(X, X["age"] / 10 + rng.logistic(size=200) > 5)
    assert list(selector.left_out_) == ["t0"] and "as they are: 'age', 'sex'" in selector.summary()
    assert selector.get_feature_names_out().tolist() == ["age"]
    events = rng.negative_binomial(1, 0.2, (800, 12))
    y = planted(rng, (events - 4) / 4.5, np.full(12, 0.7))
    assert oh.KnockoffSelector().fit(events, y).get_support().all()
    rare = np.eye(200, 400) * rng.integers(1, 900, 400)
    assert not oh.KnockoffSelector(normalize="size_factor").fit(rare, y[:200]).get_support().any()


def test_an_outcome_that_varies_within_subjects_is_read_within_them():
    subjects, found = np.arange(240) // 8, []
    for rng in map(np.random.default_rng, range(8)):
        X = rng.normal(size=(30, 20))[subjects] + rng.normal(size=(240, 20)) * (np.arange(20) < 10)
        y = np.digitize(
            X[:, 0] + 2 * rng.normal(size=30)[subjects] + rng.logistic(size=240), [-1.5, 1.5]
        )
        found.append([oh.KnockoffSelector().fit(X, y, g).get_support() for g in (None, subjects)])
    naive, grouped = np.mean(found, axis=0)
    assert naive[1:].sum() > 1.5 and grouped[1:].sum() < 0.4 and grouped[0] == 1


@parametrize_with_checks([oh.KnockoffSelector(n_draws=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_draws_that_would_fill_the_memory_are_refused():
    rows = np.arange(30_000)
    with pytest.raises(ValueError, match="Lower n_draws"):
        oh.KnockoffSelector(n_draws=10_000).fit(np.sin(rows)[:, None], rows % 2)


def test_rows_that_leave_no_freedom_are_refused():
    rng, rows = np.random.default_rng(0), np.arange(60)
    X, selector = rng.normal(size=(60, 8)), oh.KnockoffSelector()
    for count in 2, 3:
        with pytest.raises(ValueError, match=f"{count} samples, but a selection needs at least 4"):
            selector.fit(X[:count], rows[:count] % 2)
        with pytest.raises(ValueError, match=f"{count} groups with one outcome each"):
            selector.fit(X, rows % count % 2, groups=rows % count)
    with pytest.raises(ValueError, match="adjust for 59 terms"):
        selector.fit(X, X[:, 0] > 0, covariates=rng.normal(size=(60, 70)))
    assert not selector.fit(X[:4], rows[:4] % 2).get_support().any()


def test_marginal_q_values_hold_beside_many_covariates():
    rng, found = np.random.default_rng(0), 0
    for _ in range(60):
        X, y, covariates = rng.normal(size=(60, 20)), np.arange(60) % 3, rng.normal(size=(60, 25))
        results = oh.KnockoffSelector().fit(X, y, covariates=covariates).results_
        found += results["marginal_q_value"].min() <= 0.1
    assert found <= 10
