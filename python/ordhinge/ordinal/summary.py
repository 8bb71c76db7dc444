"""A fitted ordinal regression as a table, with notes on how to read it and how far to trust it."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from ordhinge._estimator import odds_of
from ordhinge._inputs import listing
from ordhinge._inputs.options import check_share
from ordhinge.ordinal.covariance import MAX_PARAMETERS, margins, p_values
from ordhinge.ordinal.families import EVERY_CUT
from ordhinge.ordinal.tables import NotedTable, odds_ratios

if TYPE_CHECKING:
    from ordhinge.ordinal.estimator import OrdinalEstimator

_EQUATIONS = {
    "cumulative": "P(y <= class) = F(threshold - x . coef)",
    "stopping": "P(y = class | y >= class) = F(threshold - x . coef)",
    "continuation": "P(y > class | y >= class) = F(x . coef - threshold)",
    "adjacent": "P(y = next class | y is that or this class) = F(x . coef - threshold)",
}


def direction(model: "OrdinalEstimator") -> str:
    """Where a positive coefficient moves a sample."""
    return "higher values" if is_regressor(model) else odds_of(model.ordered_classes_)


def threshold_names(model: "OrdinalEstimator") -> list[str]:
    if is_regressor(model):
        return []
    return [f"{low}|{high}" for low, high in pairwise(model.ordered_classes_)]


def coefficient_names(model: "OrdinalEstimator", terms: np.ndarray, cuts: np.ndarray) -> list[str]:
    names, between = model._terms.names, threshold_names(model)
    return [
        names[term] if cut == EVERY_CUT else f"{names[term]} at {between[cut]}"
        for term, cut in zip(terms.tolist(), cuts.tolist(), strict=True)
    ]


def coefficient_layout(model: "OrdinalEstimator") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The term and cut of each coefficient to show, and its place in the covariance, or -1."""
    widths = np.ones(len(model.coef_), np.intp)
    differ = (np.ptp(model._free_coef, axis=1) > 0) | (model.penalty_ == 0)
    widths[model._free[differ]] = len(model.thresholds_)
    terms = np.arange(len(widths)).repeat(widths)
    starts = widths.cumsum() - widths
    cuts = np.where(widths[terms] > 1, np.arange(len(terms)) - starts[terms], EVERY_CUT)
    places = np.full(len(terms), -1)
    if (covariance := model.covariance_) is not None:
        rows = starts[covariance.terms] + np.maximum(covariance.cuts, 0)
        places[rows] = covariance.n_thresholds + np.arange(len(rows))
    return terms, cuts, places


def has_errors(model: "OrdinalEstimator") -> bool:
    covariance = model.covariance_
    if covariance is None or model.status_ == "not converged":
        return False
    return model.status_ == "converged" or not np.isnan(covariance.std_errors).all()


def require_errors(model: "OrdinalEstimator") -> None:
    model._check_fitted()
    if model.penalty_ > 0:
        raise ValueError(
            "A penalised fit has no valid intervals. Fit with penalty=0, or use refit for a "
            "post-selection model."
        )
    if not has_errors(model):
        raise ValueError(f"This fit has no standard errors. {' '.join(standing(model)[:-1])}")


def summary_table(model: "OrdinalEstimator", level: float) -> NotedTable:
    level, between = check_share(level, "level"), threshold_names(model)
    terms, cuts, places = coefficient_layout(model)
    names = [*coefficient_names(model, terms, cuts), *between]
    kinds = ["coefficient"] * len(terms) + ["threshold"] * len(between)
    estimate = np.r_[model._coefficients(terms, cuts), model.thresholds_[: len(between)]]
    places = np.r_[places, : len(between)].astype(np.intp)
    if (sd := getattr(model, "group_sd_", None)) is not None:
        names, kinds, estimate = (
            [*names, "group SD"],
            [*kinds, "random intercept"],
            np.r_[estimate, sd],
        )
        places = np.r_[places, len(model.covariance_.df) - 1 if model.covariance_ else -1]
    is_term = np.arange(len(names)) < len(terms)
    columns = {"kind": np.array(kinds), "estimate": estimate}
    equation = _EQUATIONS[model.family].replace(
        "class", "value" if is_regressor(model) else "class"
    )
    ratio = ", or an odds ratio (for one unit) above 1," if model.link == "logit" else ""
    notes = [
        f"{equation}, {model.link} link. A positive coefficient{ratio} favours {direction(model)}."
    ]
    if levels := model._terms.levels:
        first = (f"{label}={found[0]}" for label, found in levels.items())
        notes.append(f"Reference levels: {listing(first, 20, quote=False)}.")

    shown, errors = np.ones(len(names), bool), np.full(len(names), np.nan)
    if (covariance := model.covariance_) is not None:
        errors = np.r_[covariance.std_errors, np.nan][places]
        if model.post_selection_:
            shown[places < 0] = False
        elif len(absent := np.flatnonzero(places < 0)):
            why = "Constant, left out or at a sign limit" if model.signs else "Constant or left out"
            notes.append(f"{why}, so 0: {listing(names[k] for k in absent)}.")
        if has_errors(model):
            columns |= wald_columns(estimate, errors, np.r_[covariance.df, np.inf][places], level)
            notes.append(f"low and high bound a Wald interval at {100 * level:g}%.")
            if sd is not None:  # an SD is positive, and 0 is the edge of its range
                with np.errstate(over="ignore"):
                    spread = np.exp((columns["high"][-1] - sd) / max(sd, 1e-300))
                columns["low"][-1], columns["high"][-1] = sd / spread, max(sd, 1e-300) * spread
                columns["z"][-1], columns["p_value"][-1] = np.nan, model.group_p_value_
    separated = model.status_ == "separation"
    if model.link == "logit" and (has_errors(model) or not separated):
        finite = is_term & ~(separated & np.isnan(errors))
        columns |= {
            name: np.where(finite, found, np.nan) for name, found in odds_ratios(columns).items()
        }
    table = NotedTable(columns, pd.Index(names, name="term"))[shown]
    return table.noted([*notes, *standing(model)])


def wald_columns(
    estimate: np.ndarray, errors: np.ndarray, df: np.ndarray, level: float
) -> dict[str, np.ndarray]:
    margin = margins(errors, df, level)
    with np.errstate(divide="ignore", invalid="ignore"):
        z = estimate / errors
    columns = {"std_error": errors, "low": estimate - margin, "high": estimate + margin}
    return columns | {"z": z, "p_value": p_values(estimate, errors, df)}


def standing(model: "OrdinalEstimator") -> list[str]:
    """What kind of fit this is, and how far it can be trusted."""
    notes, unknown = [], _without_errors(model)
    if model.status_ == "separation":
        culprits = f" ({listing(unknown, 12)})" if unknown else ""
        rest = (
            "The other terms keep their errors, from the rows that are not predicted perfectly."
            if has_errors(model)
            else "Use a penalty."
        )
        notes.append(
            f"The data show separation: unpenalised terms{culprits} predict some rows' classes "
            f"perfectly, so their estimates grow without bound and have no standard errors. {rest}"
        )
    elif model.status_ != "converged":
        notes.append("The fit did not converge, so these values are approximate.")
    elif model.penalty_ > 0:
        notes.append(
            f"Penalised fit (penalty {model.penalty_:.4g}; {np.count_nonzero(model.coef_)} of "
            f"{len(model.coef_)} terms are not zero). The estimates are shrunk, so standard errors "
            "and p-values would not be valid; refit gives a post-selection fit."
        )
    elif model.covariance_ is None:
        notes.append(f"Standard errors need penalty=0 and at most {MAX_PARAMETERS:,} parameters.")
    elif unknown:
        lone = ", or rest on a single group" if model.n_groups_ else ""
        notes.append(
            f"These terms are collinear, so that only their joint effect is determined{lone}, and "
            f"they have no standard errors: {listing(unknown, 12)}."
        )
    if model.thresholds_meet_:
        notes.append(
            "The nonparallel terms would make thresholds cross for some rows, so the fit holds "
            "them in order; any errors are then only a rough guide. Merge rare classes, or use "
            "another family."
        )
    notes += _grouping(model)
    if model.post_selection_:
        notes.append(
            "This is a post-selection refit. On the data that selected the terms, its intervals "
            "are too narrow and its p-values too small."
        )
    return [*notes, f"Log-likelihood {model.log_likelihood_:.6g} on {model.n_samples_:,.10g} rows."]


def _without_errors(model: "OrdinalEstimator") -> list[str]:
    if (covariance := model.covariance_) is None:
        return []
    # Files of version 1 keep only which terms were separated.
    blank = covariance.flat.any(axis=1) & np.isnan(covariance.std_errors)
    blank = blank[covariance.n_thresholds :][: len(covariance.terms)]
    return coefficient_names(model, covariance.terms[blank], covariance.cuts[blank])


def _grouping(model: "OrdinalEstimator") -> list[str]:
    if not model.n_groups_ or model.covariance_ is None:
        return []
    groups = f"{model.n_groups_:,} groups" + (
        f" of {model.group_name_!r}" if model.group_name_ else ""
    )
    if hasattr(model, "group_sd_"):
        notes = [
            f"Each of {groups} has a random intercept, so coefficients compare rows with the same "
            "intercept. The SD's p_value is from a likelihood-ratio test against none."
        ]
        if np.isfinite(df := model.covariance_.df.min()):
            notes.append(
                "As groups are few, terms that are constant within them have wider errors, and "
                f"p-values from Student's t with {df:g} degrees of freedom."
            )
        return notes
    notes = [f"Errors are clustered on {groups}, and p-values come from Student's t."]
    if model.groups_found_:
        notes.append(
            "These were taken from ids that repeat; groups=False takes rows as independent."
        )
    return notes
