"""Tests that compare a model with a wider one: of whole variables, and of proportional odds.

The likelihood ratio takes rows to be independent. Under clustering it is replaced or corrected.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.linalg import pinvh
from scipy.special import chdtrc, fdtrc

from ordhinge._backend import core
from ordhinge.ordinal.covariance import Covariance, family_covariance
from ordhinge.ordinal.families import EVERY_CUT, FamilyProblem, Maximum, maximise
from ordhinge.ordinal.tables import NotedTable

if TYPE_CHECKING:
    from ordhinge.ordinal.estimator import OrdinalEstimator

MAX_COEFFICIENTS = 1500  # of the widest model
_COLUMNS = ["statistic", "df", "p_value", "method"]
Test = tuple[float, int, float, str]


def is_clustered(problem: FamilyProblem) -> bool:
    return problem.groups is not None and problem.quadrature is None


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
    if is_clustered(problem):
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
    _check_size(problem.n_cuts * (shared.sum() + 1) + np.sum(~shared))
    owners = terms.owners[problem.terms]
    tested = np.unique(owners[shared])
    freed = [*(shared & (owners == v) for v in tested), shared]
    starts = [problem.freeing(mask) for mask in freed]
    wider, rows = maximise(starts, threads), []
    for mask, start, wide in zip(freed, starts, wider, strict=True):
        test = _score(fit, start) if wide.status == "not converged" else _ratio(fit, wide)
        rows.append(_deflated(test, start, problem.terms[mask]) if is_clustered(problem) else test)
    notes = ["A small p_value says that the effect differs between thresholds."]
    if any(row[-1].endswith("score") for row in rows):
        notes.append("The score test stands in where the wider model did not converge.")
    if any(crossed := [wide.thresholds_meet for wide in wider]):
        notes.append(
            "Where the wider model's thresholds would cross within the data, as they do around a "
            "rare class, they are held in order, and the p_value is only a rough guide."
        )
    table = _table(model, problem, rows, [*(terms.variables[v] for v in tested), "(all)"], notes)
    table["thresholds_cross"] = crossed
    return table


def _check_size(count: int) -> None:
    if count > MAX_COEFFICIENTS:
        raise ValueError(
            f"These tests would fit {count:,} coefficients, which is over the limit of "
            f"{MAX_COEFFICIENTS:,}. Select fewer terms, or merge classes."
        )


def _chi_square(statistic: float, df: int, method: str) -> Test:
    return statistic, df, float(chdtrc(df, statistic)) if df > 0 else 1.0, method


def _ratio(narrow: Maximum, wide: Maximum) -> Test:
    df = wide.problem.df_beyond(narrow.problem)
    if "not converged" in (narrow.status, wide.status):
        return np.nan, df, np.nan, "not converged"
    statistic = max(0.0, 2 * (wide.log_likelihood - narrow.log_likelihood))
    return _chi_square(statistic, df, "likelihood ratio")


def _score(narrow: Maximum, wide: FamilyProblem) -> Test:
    """Rao's test, from the wider model's derivatives at the narrower fit."""
    found = core.families.derivatives(wide)
    gradient = found["gradient"][0]
    statistic = wide.total_weight * gradient @ pinvh(found["hessian"], rtol=1e-11) @ gradient
    return _chi_square(float(statistic), wide.df_beyond(narrow.problem), "score")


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
    if is_clustered(problem) and table["p_value"].isna().any():
        notes.append("A blank test needs more groups than there are, or has no finite estimates.")
    if problem.signs.any():
        notes.append("The tests take no account of sign limits, which makes them cautious.")
    if model.post_selection_:
        notes.append("The tests are post-selection: they take the terms as given.")
    return table.noted(notes)
