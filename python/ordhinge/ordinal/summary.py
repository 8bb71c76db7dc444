"""A fitted ordinal regression as a table."""

import textwrap
from html import escape
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ordhinge._inputs import listing
from ordhinge._inputs.options import check_share
from ordhinge.ordinal.covariance import MAX_PARAMETERS

if TYPE_CHECKING:
    from ordhinge.ordinal.model import OrdinalModel


class NotedTable(pd.DataFrame):
    """A DataFrame that prints `attrs["notes"]` below itself, as do selections from it."""

    @property
    def _constructor(self) -> type["NotedTable"]:
        return NotedTable

    def notes(self) -> str:
        return "\n".join(textwrap.fill(note, 100) for note in self.attrs.get("notes", ()))

    def __repr__(self) -> str:
        return f"{pd.DataFrame(self)!r}\n\n{self.notes()}".rstrip()

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.attrs.get("notes", ()))
        return self.to_html(notebook=True, max_rows=100) + notes


def direction(model: "OrdinalModel") -> str:
    """Where a positive coefficient moves a sample."""
    classes = list(map(str, model.ordered_classes_))
    if len(classes) == 2:
        return f"{classes[1]} rather than {classes[0]}"
    shown = classes if len(classes) <= 8 else [*classes[:2], "...", classes[-1]]
    return f"a higher class ({' < '.join(shown)})"


def summary_table(model: "OrdinalModel", level: float) -> NotedTable:
    level, n_terms = check_share(level, "level"), len(model.coef_)
    names = [*model.terms_, *(f"{low}|{high}" for low, high in pairwise(model.ordered_classes_))]
    estimate = np.concatenate([model.coef_, model.thresholds_])
    is_term = np.arange(len(names)) < n_terms
    columns = {"kind": np.where(is_term, "coefficient", "threshold"), "estimate": estimate}
    notes = [
        f"P(y <= class) = F(threshold - x . coef), {model.link} link. A positive coefficient, or "
        f"an odds ratio above 1, favours {direction(model)}."
    ]
    if model.link != "logit":
        notes[0] = notes[0].replace(", or an odds ratio above 1,", "")
    if levels := model.encoder_.levels:
        first = (f"{model.encoder_.columns[j]}={found[0]}" for j, found in levels.items())
        notes.append(f"Reference levels: {listing(first, 20, quote=False)}.")

    shown, errors = np.ones(len(names), bool), np.full(len(names), np.nan)
    unidentified: list[str] = []
    if model.covariance_ is not None:
        rows = np.concatenate([np.flatnonzero(~is_term), model.covariance_.terms])
        errors[rows] = np.sqrt(model.covariance_.matrix.diagonal())
        unidentified = [names[k] for k in model.covariance_.terms if np.isnan(errors[k])]
        absent = np.setdiff1d(np.arange(n_terms), model.covariance_.terms)
        if model.post_selection_:
            shown[absent] = False
        elif len(absent):
            notes.append(f"Constant or left out, so 0: {listing(names[k] for k in absent)}.")

    if model.covariance_ is not None and model.status_ == "converged":
        margin, z = ndtri((1 + level) / 2) * errors, estimate / errors
        columns |= {"std_error": errors, "low": estimate - margin, "high": estimate + margin}
        columns |= {"z": z, "p_value": 2 * ndtr(-abs(z))}
        notes.append(f"low and high bound a Wald interval at {100 * level:g}%.")
        if unidentified:
            notes.append(
                f"These terms are collinear, so only their joint effect is determined, and they "
                f"have no standard errors: {listing(unidentified, 12)}."
            )
    if model.link == "logit" and model.status_ != "separation":
        ratios = {"estimate": "odds_ratio", "low": "odds_ratio_low", "high": "odds_ratio_high"}
        with np.errstate(over="ignore"):
            for name in [name for name in ratios if name in columns]:
                columns[ratios[name]] = np.where(is_term, np.exp(columns[name]), np.nan)
    table = NotedTable(columns, pd.Index(names, name="term"))[shown]
    table.attrs["notes"] = [*notes, *_standing(model, unidentified)]
    return table


def _standing(model: "OrdinalModel", unidentified: list[str]) -> list[str]:
    """What kind of fit this is, and how far it can be trusted."""
    notes = []
    if model.status_ == "separation":
        culprits = f" ({listing(unidentified)})" if unidentified else ""
        notes.append(
            f"The data show separation: unpenalised terms{culprits} predict some rows' classes "
            "perfectly, so their estimates grow without bound. These values are not a maximum of "
            "the likelihood, and have no standard errors. Use a penalty."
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
    if model.post_selection_:
        notes.append(
            "This is a post-selection refit. On the data that selected the terms, its intervals "
            "are too narrow and its p-values too small."
        )
    return [*notes, f"Log-likelihood {model.log_likelihood_:.6g} on {model.n_samples_:,.10g} rows."]
