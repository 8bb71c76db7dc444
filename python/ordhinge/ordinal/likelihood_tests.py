"""Tests that compare a model with a wider one: of whole variables, and of proportional odds.

The likelihood ratio takes rows to be independent. Under clustering it is replaced or corrected.
"""

from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.linalg import pinvh
from scipy.special import chdtrc, fdtrc

from ordhinge.ordinal.covariance import Covariance, family_covariance
from ordhinge.ordinal.families import EVERY_CUT, FamilyProblem, Maximum, maximise, merged_classes
from ordhinge.ordinal.few_groups import few_groups
from ordhinge.ordinal.tables import NotedTable

if TYPE_CHECKING:
    from ordhinge.ordinal.estimator import OrdinalEstimator

MAX_COEFFICIENTS = 1500  # of the widest model
_MANY_CLASSES, _MERGED_CLASSES = 10, 5
_COLUMNS = ["statistic", "df", "p_value", "method"]
Test = tuple[float, int, float, str]


def term_tests(model: "OrdinalEstimator", fit: Maximum, threads: int) -> NotedTable:
    problem, terms = replace(fit.problem, values=None), model._terms
    _check_size(len(problem.cuts))
    owners = terms.owners[problem.terms]
    tested = np.unique(owners).tolist()
    beside = {v: ~np.isin(owners, terms.relatives(v)) for v in tested}
    nested = [v for v in tested if not beside[v].all()]
    wider = dict(
        zip(nested, maximise([problem.keeping(beside[v]) for v in nested], threads), strict=True)
    )
    if problem.is_clustered:
        fits = {None: fit} | wider
        errors = {v: _covariance(f.problem, f.status == "separation") for v, f in fits.items()}
        keys = (v if v in wider else None for v in tested)
        rows = [
            _wald(fits[k], errors[k], terms.owners == v) for v, k in zip(tested, keys, strict=True)
        ]
    else:
        narrower = maximise([problem.keeping(beside[v] & (owners != v)) for v in tested], threads)
        rows = [
            _ratio(narrow, wider.get(v, fit)) for v, narrow in zip(tested, narrower, strict=True)
        ]
    notes = ["A small p_value says that the variable matters, given the others."]
    if nested:
        notes.append("Each is tested without the interactions that contain it.")
    return _table(model, problem, rows, [terms.variables[v] for v in tested], notes)


def proportional_odds_tests(model: "OrdinalEstimator", fit: Maximum, threads: int) -> NotedTable:
    problem, terms = fit.problem, model._terms
    shared = problem.cuts == EVERY_CUT
    if problem.n_cuts < 2 or not shared.any():
        raise ValueError(
            "The test of proportional odds needs three classes, and a selected term that is not "
            "already nonparallel."
        )
    notes = ["A small p_value says that the effect differs between thresholds."]
    if _needs_merging(problem):
        (fit,) = maximise([problem.with_classes(_MERGED_CLASSES)])
        notes.append(
            f"The {problem.n_cuts + 1} classes have too few rows for an effect at each threshold, "
            f"so neighbours were merged into {fit.problem.n_cuts + 1} classes for this test."
        )
        problem = fit.problem
    _check_size(problem.n_cuts * (shared.sum() + 1) + np.sum(~shared))
    owners = terms.owners[problem.terms]
    tested = np.unique(owners[shared])
    freed = [*(shared & (owners == v) for v in tested), shared]
    starts = [problem.freeing(mask) for mask in freed]
    fits = [problem.n_cuts + len(start.cuts) < problem.total_weight for start in starts]
    wider = iter(maximise(list(compress(starts, fits)), threads))
    rows, crossed = [], []
    for mask, start, wide in zip(
        freed, starts, (next(wider) if f else None for f in fits), strict=True
    ):
        test = (
            _ratio(fit, wide)
            if wide
            else (np.nan, start.df_beyond(problem), np.nan, "too few rows")
        )
        rows.append(_deflated(test, start, problem.terms[mask]) if problem.is_clustered else test)
        crossed.append(bool(wide and wide.thresholds_meet))
    if any(crossed):
        notes.append(
            "thresholds_cross marks a wider model whose thresholds had to be held in order, as "
            "happens around a rare class. Its p_value is approximate."
        )
    table = _table(model, problem, rows, [*(terms.variables[v] for v in tested), "(all)"], notes)
    table["thresholds_cross"] = crossed
    return table


def _needs_merging(problem: FamilyProblem) -> bool:
    """Thresholds that are held in order all along leave the test no power.

    A cumulative model keeps its coefficients when classes are merged. The other families do not.
    """
    sparse = 10 * problem.n_cuts * (len(problem.cuts) + 1) > problem.total_weight
    plain = problem.family == "cumulative" and bool(np.all(problem.cuts == EVERY_CUT))
    sizes = np.bincount(problem.labels, problem.weights)
    left = merged_classes(sizes, _MERGED_CLASSES)[-1] + 1
    return plain and sparse and len(sizes) > _MANY_CLASSES and left > 2


def _check_size(count: int) -> None:
    if count > MAX_COEFFICIENTS:
        raise ValueError(
            f"These tests would fit {count:,} coefficients, which is over the limit of "
            f"{MAX_COEFFICIENTS:,}. Select fewer terms, or merge classes."
        )


def _ratio(narrow: Maximum, wide: Maximum) -> Test:
    df = wide.problem.df_beyond(narrow.problem)
    if "not converged" in (narrow.status, wide.status):
        return np.nan, df, np.nan, "not converged"
    statistic = max(0.0, 2 * (wide.log_likelihood - narrow.log_likelihood))
    p_value = float(chdtrc(df, statistic)) if df > 0 else 1.0
    dropped = np.setdiff1d(wide.problem.columns, narrow.problem.columns)
    if (
        df > 0
        and len(dropped)
        and (few := few_groups(wide.problem))
        and few.constant[dropped].all()
    ):
        return statistic, df, few.p_value(statistic, df), "likelihood ratio, few groups"
    return statistic, df, p_value, "likelihood ratio"


def _deflated(test: Test, start: FamilyProblem, freed: np.ndarray) -> Test:
    """A test of equal effects, divided by how much clustering inflates it (Rao and Scott 1984).

    Wald's test would be far too eager here, as rare classes make the clustered errors of single
    thresholds too small. For the same reason, the inflation is taken to be at least 1.
    """
    statistic, df, _, method = test
    start, variances = replace(start, signs=np.zeros_like(start.signs)), []
    for problem in start, replace(start, groups=None):
        covariance = _covariance(problem, separated=False)
        steps = np.vstack(
            [np.diff(covariance.picks(covariance.terms == term), axis=0) for term in freed]
        )
        steps *= start.scales[freed].repeat(start.n_cuts - 1)[:, None]
        variances.append(steps @ covariance.inverse @ steps.T)
    effects = pinvh(variances[1], rtol=1e-12) @ variances[0]
    if not (df and (total := np.trace(effects)) > 0):
        return np.nan, df, np.nan, f"clustered {method}"
    assert start.groups is not None
    statistic /= max(1, total / df)
    spread = total**2 / np.sum(effects * effects.T)  # Satterthwaite's df
    p_value = float(fdtrc(spread, start.groups.max(), statistic / df))
    return statistic, df, p_value, f"clustered {method}"


def _covariance(problem: FamilyProblem, separated: bool) -> Covariance:
    covariance = family_covariance(problem, separated=separated)
    assert covariance is not None
    return covariance


def _wald(fit: Maximum, covariance: Covariance, tested: np.ndarray) -> Test:
    """That the coefficients of a mask of terms are 0."""
    problem = fit.problem.within_limits()
    own = tested[problem.terms]
    if fit.status == "not converged":
        return np.nan, int(own.sum()), np.nan, "not converged"
    if not own.any():  # all are at their sign limits
        return 0.0, 0, 1.0, "clustered Wald"
    estimates = problem.coefficients / problem.scales[problem.terms]
    return *covariance.test(covariance.picks(own), estimates[own]), "clustered Wald"


def _table(
    model: "OrdinalEstimator",
    problem: FamilyProblem,
    rows: list[Test],
    names: list[str],
    notes: list[str],
) -> NotedTable:
    table = NotedTable(rows, pd.Index(names, name="variable"), _COLUMNS)
    if problem.is_clustered and table["p_value"].isna().any():
        notes.append("A blank test needs more groups than there are, or has no finite estimates.")
    if problem.signs.any():
        notes.append("The tests take no account of sign limits, which makes them cautious.")
    if model.post_selection_:
        notes.append("The tests are post-selection: they take the terms as given.")
    return table.noted(notes)
