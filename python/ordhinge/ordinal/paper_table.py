"""The table of effects that a paper prints."""

from collections.abc import Iterator, Mapping
from math import prod
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ordhinge._inputs import listing
from ordhinge.ordinal.families import EVERY_CUT
from ordhinge.ordinal.summary import (
    coefficient_layout,
    direction,
    require_errors,
    standing,
    threshold_names,
)
from ordhinge.ordinal.tables import NotedTable

if TYPE_CHECKING:
    from ordhinge.ordinal.inference import OrdinalInference

_REFERENCE, _CURVE = "reference", "curve"
_ODDS = {
    "cumulative": "",
    "adjacent": " They compare each class with the one below it.",
    "stopping": " They are for going beyond a class, among those who reach it.",
}


class PaperTable(NotedTable):
    """Numbers with all their digits, which print and save as a paper gives them."""

    def as_text(self) -> pd.DataFrame:
        needed = {"rows", "low", "high", "p_value", "note"}
        if not (needed <= set(self.columns) and self.attrs.get("measure") in self.columns):
            return super().as_text()
        measure, rows, last = self.attrs["measure"], [], None
        for (variable, label), row in zip(self.index, self.to_dict("records"), strict=True):
            estimate, low, high = _rounded(row[measure], row["low"], row["high"])
            effect = {
                "": f"{estimate} ({low} to {high})",
                _REFERENCE: f"{row[measure]:g} (reference)",
            }
            p_value = "<0.001" if row["p_value"] < 0.001 else f"{row['p_value']:.3f}"
            count = f"{row['rows']:,.10g}"
            cells = [count, effect.get(row["note"], row["note"]), p_value]
            rows.append(
                [variable * (variable != last), label, *(cell * (cell != "nan") for cell in cells)]
            )
            last = variable
        heading = f"{measure.replace('_', ' ').capitalize()} ({100 * self.attrs['level']:g}% CI)"
        return pd.DataFrame(rows, columns=["Variable", "Comparison", "Rows", heading, "p"])

    def __repr__(self) -> str:
        return f"{self.as_text().to_string(index=False)}\n\n{self.notes()}".rstrip()

    def _repr_html_(self) -> str:
        return self.as_text().to_html(index=False) + self._html_notes()


def paper_table(model: "OrdinalInference", units: Mapping[str, float], level: float) -> PaperTable:
    require_errors(model)
    terms = model._terms
    numeric = {part.label for parts in terms.parts for part in parts if part[1:] == (None, None)}
    if unknown := set(units) - numeric:
        raise ValueError(
            f"units names no variable with a straight-line effect: {listing(unknown)}. "
            f"Those are {listing(sorted(numeric), 12) or 'none'}."
        )
    if not all(isinstance(unit, Real) and 0 < float(unit) < np.inf for unit in units.values()):
        raise ValueError(f"units must be positive numbers, not {units!r}.")
    measure = "odds_ratio" if model.link == "logit" else "coefficient"
    columns = ["variable", "comparison", "rows", measure, "low", "high", "p_value", "note"]
    table = PaperTable(_rows(model, units, level), columns=columns).set_index(columns[:2])
    if model.link == "logit":
        with np.errstate(over="ignore"):
            table[columns[3:6]] = np.exp(table[columns[3:6]].astype(float))
        among = _ODDS.get(model.family, _ODDS["stopping"])
        notes = [f"Odds ratios above 1 favour {direction(model)}.{among}"]
    else:
        notes = [f"Positive {model.link} coefficients favour {direction(model)}."]
    notes[0] += " Each is adjusted for the other variables, and has a Wald interval."
    if any(len(parts) > 1 for parts in terms.parts):
        notes.append(
            "The effect of a variable that is in an interaction holds where the others in it are 0 "
            "or at their reference level (or a spline's lowest value). The interaction's row says "
            "how that effect changes."
        )
    if (table["note"] == _CURVE).any():
        notes.append("A curve has no single effect; its p-value tests the whole curve.")
    table.attrs |= {"measure": measure, "level": level}
    return table.noted([*notes, *standing(model)])


def _rows(
    model: "OrdinalInference", units: Mapping[str, float], level: float
) -> Iterator[tuple[Any, ...]]:
    """On the scale of the coefficients."""
    terms, covariance, between = model._terms, model.covariance_, threshold_names(model)
    assert covariance is not None
    shown, cuts, places = coefficient_layout(model)
    if model.post_selection_:
        shown, cuts, places = shown[places >= 0], cuts[places >= 0], places[places >= 0]
    summary = model.summary(level)[["estimate", "low", "high", "p_value"]].to_numpy()
    counts = np.full(len(model.coef_), np.nan) if model._counts is None else model._counts
    for v in np.unique(terms.owners[shown]):
        variable, own = terms.variables[v], np.flatnonzero(terms.owners[shown] == v)
        if any(part.basis for part in terms.parts[shown[own[0]]]):
            picked = own[places[own] >= 0]
            gradients = np.eye(len(covariance.df))[places[picked]]
            p_value = covariance.test(gradients, summary[picked, 0])[2]
            yield variable, "", model.n_samples_, np.nan, np.nan, np.nan, p_value, _CURVE
            continue
        if len(levels := terms.levels.get(variable, [])) > 1:
            count = model.n_samples_ - counts[terms.owners == v].sum()
            yield variable, levels[0], count, 0.0, np.nan, np.nan, np.nan, _REFERENCE
        for k in own:
            parts = terms.parts[shown[k]]
            unit = prod(units.get(part.label, 1) for part in parts if part.level is None)
            label = ", ".join(part.level or f"per {units.get(part.label, 1):g}" for part in parts)
            label += "" if cuts[k] == EVERY_CUT else f", at {between[cuts[k]]}"
            named = [part.level is not None for part in parts]
            count = counts[shown[k]] if all(named) else np.nan if any(named) else model.n_samples_
            if np.isnan(summary[k, 1]):
                yield variable, label, count, np.nan, np.nan, np.nan, np.nan, "not estimable"
            else:
                yield variable, label, count, *(unit * summary[k, :3]), summary[k, 3], ""


def _rounded(*values: float) -> list[str]:
    """With two decimals, or as many more as it takes to tell the values apart."""
    for digits in range(2, 8):
        shown = [f"{v:.{digits}f}" if 0.1 <= abs(v) < 1000 else f"{v:#.{digits}g}" for v in values]
        if len(set(shown)) == len(shown):
            break
    return shown
