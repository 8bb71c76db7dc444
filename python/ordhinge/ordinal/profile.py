"""Profile-likelihood intervals: hold one coefficient at a value, and fit the others again."""

from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtri

from ordhinge._inputs.options import check_share
from ordhinge.ordinal.covariance import family_covariance
from ordhinge.ordinal.families import Maximum, maximise
from ordhinge.ordinal.few_groups import few_groups
from ordhinge.ordinal.summary import coefficient_names
from ordhinge.ordinal.tables import NotedTable, odds_ratios

if TYPE_CHECKING:
    from ordhinge.ordinal.estimator import OrdinalEstimator

MAX_COEFFICIENTS = 300


def profile_intervals(model: "OrdinalEstimator", fit: Maximum, level: float) -> NotedTable:
    problem, z = fit.problem, ndtri((1 + check_share(level, "level")) / 2)
    if problem.is_clustered:
        raise ValueError(
            "Profile intervals take rows to be independent, but these are in groups. Use the "
            "clustered intervals of summary(), or OrdinalMixed."
        )
    if (count := len(problem.cuts)) > MAX_COEFFICIENTS:
        raise ValueError(f"{count:,} profile intervals are over the limit of {MAX_COEFFICIENTS}.")
    free = replace(problem, signs=np.zeros(count))
    covariance = family_covariance(free, separated=fit.status == "separation")
    assert covariance is not None
    estimates, scales = problem.coefficients, problem.scales[problem.terms]
    steps = z * covariance.coefficient_errors * scales
    steps = np.where(np.isnan(steps), np.maximum(abs(estimates) / 4, 0.1), steps)
    roots = np.full(count, z)
    if few := few_groups(problem):
        roots[few.constant[problem.columns]] = few.root_deviance(level)
    ends = [[_end(fit, k, side * steps[k], roots[k]) for k in range(count)] for side in (-1, 1)]
    columns = dict(
        zip(("estimate", "low", "high"), np.array([estimates, *ends]) / scales, strict=True)
    )
    names = pd.Index(coefficient_names(model, problem.terms, problem.cuts), name="term")
    table = NotedTable(columns | (odds_ratios(columns) if model.link == "logit" else {}), names)
    notes = [f"low and high bound a profile-likelihood interval at {100 * level:g}%."]
    if np.isinf(ends).any():
        notes.append("An infinite end means that the data set no bound on that side.")
    if model.post_selection_:
        notes.append("The intervals are post-selection, and so too narrow.")
    return table.iloc[np.lexsort((problem.cuts, problem.terms))].noted(notes)


def _end(fit: Maximum, k: int, step: float, z: float) -> float:
    """Where the root of the deviance reaches z, going from coefficient k's estimate by `step`."""
    problem, place = fit.problem, fit.problem.n_cuts + k
    estimate, l1 = problem.coefficients[k], problem.l1.copy()
    l1[k] = np.inf
    solved = {estimate: problem.values}

    @cache
    def excess(value: float) -> float:
        for _ in range(40):
            nearest = min(solved, key=lambda known: abs(known - value))
            # Too long a move can start a row's thresholds out of order; it is then made in parts.
            for share in 0.5 ** np.arange(20):
                start = np.array(solved[nearest])
                start[place] = value if share == 1 else nearest + share * (value - nearest)
                (held,) = maximise([replace(problem, l1=l1, values=start)])
                if np.isfinite(held.log_likelihood):
                    solved[start[place]] = held.problem.values
                    break
            if value in solved:
                return np.sqrt(max(0, 2 * (fit.log_likelihood - held.log_likelihood))) - z
        return 1e3

    near = estimate
    for far in estimate + 1.1 * step * 2.0 ** np.arange(6):
        at_limit = problem.signs[k] * far < 0
        if excess(far := 0.0 if at_limit else far) > 0:
            return brentq(excess, near, far, xtol=1e-6 * abs(step))
        if at_limit:
            return 0.0
        near = far
    return np.sign(step) * np.inf
