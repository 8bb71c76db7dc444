"""A fitted model as tables and as a formula, in the data's units."""

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ordhinge.mars.bootstrap import interval
from ordhinge.mars.training import find_terms

if TYPE_CHECKING:
    from ordhinge.mars.classifier import NNMARSClassifier


def outcome(model: "NNMARSClassifier") -> str:
    """What the odds are of."""
    classes = list(map(str, model.ordered_classes_))
    if len(classes) == 2:
        return f"{classes[1]} rather than {classes[0]}"
    shown = classes if len(classes) <= 6 else [*classes[:2], "...", classes[-1]]
    return f"a higher class ({' < '.join(shown)})"


def segment_table(model: "NNMARSClassifier", per: Any, level: float) -> pd.DataFrame:
    extents, resamples, steps, records = model.extents_, model.bootstrap_, _steps(model, per), []
    for j, term in enumerate(model.terms_):
        low, high = extents.minimum[j], extents.maximum[j]
        ends = np.array([low, *model.knots_[j].clip(low, high), high])
        slopes = [-model.slopes_[j, 0], model.middle_slopes_[j], model.slopes_[j, 1]]
        rows = np.array([extents.below[j], extents.between[j], extents.above[j]])
        kept = np.flatnonzero(np.diff(ends) > 0) if high > low else np.array([1])
        if 1 not in kept:  # rows at a double knot join the first segment
            rows[kept[0]] += rows[1]
        names = {1: ["all"], 2: ["low", "high"], 3: ["low", "middle", "high"]}[len(kept)]
        for name, k in zip(names, kept, strict=True):
            limits = [np.nan, np.nan]
            if resamples is not None and (k != 1 or slopes[k] != 0):
                # A resample has other knots, so take its mean slope over this segment.
                rises = np.diff(resamples.curves.along(j, ends[k : k + 2]))[:, 0]
                limits = list(interval(rises / (ends[k + 1] - ends[k]), level))
            with np.errstate(over="ignore"):
                ratios = np.exp(steps[j] * np.array([slopes[k], *limits]))
            records.append(
                (term, name, ends[k], ends[k + 1], rows[k], slopes[k] + 0.0, steps[j], *ratios)
            )
    columns = ["term", "segment", "from", "to", "rows", "slope", "per", "odds_ratio", "low", "high"]
    table = pd.DataFrame(records, columns=columns).set_index("term")
    if (table["rows"] % 1 == 0).all() and table["rows"].max() < 2**53:
        table["rows"] = table["rows"].astype(np.int64)
    if resamples is None:
        table = table.drop(columns=["low", "high"])
    return table.assign(odds_of=outcome(model))


def _steps(model: "NNMARSClassifier", per: Any) -> np.ndarray:
    """The change in each term that its odds ratios refer to."""
    extents, steps = model.extents_, np.ones(len(model.terms_))
    if isinstance(per, str) and per == "auto":
        return np.where(extents.is_indicator(), 1, 10 ** np.round(np.log10(extents.scale / 1.5)))
    given = per.items() if isinstance(per, Mapping) else [(None, per)]
    for feature, step in given:
        if not (isinstance(step, Real) and 0 < float(step) < np.inf):
            raise ValueError(f"per must be 'auto', a positive number or a dict of them: {per!r}.")
        steps[... if feature is None else find_terms(model.encoder_, feature, "per")] = step
    return steps


def knot_table(model: "NNMARSClassifier", level: float) -> pd.DataFrame:
    inner, resamples = model.extents_.is_inner(model.knots_), model.bootstrap_
    table = pd.DataFrame(index=pd.Index(model.terms_, name="term"))
    for side, name in enumerate(("left", "right")):
        table[f"{name}_knot"] = np.where(inner[:, side], model.knots_[:, side], np.nan)
        if resamples is not None:
            limits = np.where(
                inner[:, side], interval(resamples.curves.knots[..., side], level), np.nan
            )
            table[f"{name}_low"], table[f"{name}_high"] = limits
    if resamples is not None:
        table["line_p_value"] = [resamples.line_p_value(j) for j in range(len(table))]
        table["line_does_as_well"] = table["line_p_value"] > 1 - level
    return table


def formula(model: "NNMARSClassifier", digits: int | None) -> str:
    def number(value: float) -> str:
        return repr(float(value)) if digits is None else f"{value:.{digits}g}"

    def plus(value: float) -> str:
        return f"{'-' if value < 0 else '+'} {number(abs(value))}"

    lines = [f"score = {number(model.intercept_)}"]
    extents = model.extents_
    for j, term in enumerate(model.terms_):
        x = term if term.isidentifier() else f"`{term}`"
        left, right = model.knots_[j]
        columns = [
            f"max({number(left)} - {x}, 0)",
            f"max({x} {plus(-right)}, 0)" if right else f"max({x}, 0)",
            f"max(min({x}, {number(right)}) {plus(-left)}, 0)",
        ]
        if (
            model.encoder_.term_columns[j] in model.encoder_.levels
            and extents.minimum[j] == right == 0
        ):
            columns[1] = x
        parts = zip(model.curves_.slopes[j], columns, strict=True)
        lines += [f"    {plus(slope)} * {column}" for slope, column in parts if slope != 0]
    if len(model.ordered_classes_) == 2:
        lines.append(f"P(y = {model.ordered_classes_[1]}) = 1 / (1 + exp(-score))")
    else:
        pairs = zip(model.ordered_classes_, model.thresholds_, strict=False)
        lines += [f"P(y <= {label}) = 1 / (1 + exp(score {plus(-cut)}))" for label, cut in pairs]
    return "\n".join(lines)
