"""A fitted model as tables, in the data's units."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ordhinge._estimator import odds_of
from ordhinge.mars.bootstrap import interval
from ordhinge.mars.formula import Writer
from ordhinge.mars.pieces import SLOPED
from ordhinge.mars.training import find_terms

if TYPE_CHECKING:
    from ordhinge.mars.classifier import NNMARSClassifier


class _Effect(NamedTuple):
    """A row of the summary."""

    term: str
    segment: str
    start: float
    end: float
    rows: float
    slope: float
    per: float  # NaN for a step or a blank, whose slope is a log odds ratio
    resampled: np.ndarray | None


def _segments(model: "NNMARSClassifier", term: int, step: float) -> Iterator[_Effect]:
    """The stretches of a curve between its knots, and then its steps."""
    curves, extents, resamples = model.curves_, model.extents_, model.bootstrap_
    name, low, high = model.terms_[term], extents.minimum[term], extents.maximum[term]
    passed = np.cumsum([extents.below[term], extents.between[term], extents.above[term]])
    rows_before = dict(zip(model.knots_[term], passed, strict=False))
    steps = []
    for k in curves.own_extras(model.encoder_.term_columns[term]):
        (piece,), before, through = curves.extras[k], *(side[k] for side in model.tallies_[:2])
        if piece.kind in SLOPED:
            rows_before = {piece.low: before, piece.high: through} | rows_before
        else:
            found = resamples.curves.weights[:, k] if resamples else None
            steps.append(
                _Effect(
                    name,
                    "step",
                    piece.low,
                    piece.low,
                    through - before,
                    curves.weights[k],
                    np.nan,
                    found,
                )
            )
    inner = sorted(knot for knot in rows_before if low < knot < high)
    ends, rows = [low, *inner, high], np.diff([0, *map(rows_before.__getitem__, inner), passed[2]])
    if model.encoder_.term_columns[term] in model.encoder_.levels and len(rows) == 1:
        rows = np.round(rows * extents.mean[term], 6)  # those that have this level
    names = {1: ["all"], 2: ["low", "high"], 3: ["low", "middle", "high"]}.get(len(rows))
    pieces = curves.pieces(term)
    for k, (start, end) in enumerate(pairwise(ends)):
        slope = sum(
            value if piece.kind == "rise" else -value
            for value, piece in pieces
            if piece.low <= start < end <= piece.high
        )
        found = None
        if (
            resamples is not None
            and start < end
            and (slope != 0 or not _is_middle(model, term, start, end))
        ):
            # A resample has other knots, so take its mean slope over this segment.
            rises = np.diff(resamples.curves.along(term, np.array([start, end]), steps=False))
            found = rises[:, 0] / (end - start)
        segment = names[k] if names else f"part {k + 1}"
        yield _Effect(name, segment, start, end, rows[k], slope + 0.0, step, found)
    yield from sorted(steps, key=lambda effect: effect.start)


def _is_middle(model: "NNMARSClassifier", term: int, start: float, end: float) -> bool:
    """Whether a stretch lies between the pair's knots, where a curve is flat by design."""
    left, right = model.knots_[term]
    return bool(left <= start and end <= right)


def _effects(model: "NNMARSClassifier", steps: np.ndarray) -> Iterator[_Effect]:
    curves, names, resamples = model.curves_, model.encoder_.columns, model.bootstrap_
    for column, name in enumerate(names):
        terms = range(*curves.starts[column : column + 2])
        for term in terms:
            yield from _segments(model, term, steps[term])
        if rows := model.extents_.blank[terms[0]]:
            found = resamples.blank_effects(column, rows) if resamples else None
            yield _Effect(
                name, "missing", np.nan, np.nan, rows, curves.missing[column], np.nan, found
            )
    write = Writer(model.encoder_, 4)
    for (first, second), products in curves.pairs.items():
        for k in products:
            extra = curves.extras[k]
            sloped = [
                p.column
                for p in extra
                if p.kind in SLOPED and p.column not in model.encoder_.levels
            ]
            yield _Effect(
                f"{names[first]}:{names[second]}",
                " * ".join(map(write.piece, extra)),
                np.nan,
                np.nan,
                model.tallies_.through[k],
                curves.weights[k],
                steps[curves.starts[sloped]].prod(),
                resamples.curves.weights[:, k] if resamples else None,
            )


def segment_table(model: "NNMARSClassifier", per: Any, level: float) -> pd.DataFrame:
    resamples, records = model.bootstrap_, []
    for effect in _effects(model, _steps(model, per)):
        found = effect.resampled
        limits = [np.nan, np.nan] if found is None else interval(found, level)
        with np.errstate(over="ignore"):
            ratios = np.exp(
                (1 if np.isnan(effect.per) else effect.per) * np.r_[effect.slope, limits]
            )
        records.append((*effect[:-1], *ratios))
    columns = ["term", "segment", "from", "to", "rows", "slope", "per", "odds_ratio", "low", "high"]
    table = pd.DataFrame(records, columns=columns).set_index("term")
    if (table["rows"] % 1 == 0).all() and table["rows"].max() < 2**53:
        table["rows"] = table["rows"].astype(np.int64)
    if resamples is None:
        table = table.drop(columns=["low", "high"])
    return table.assign(odds_of=odds_of(model.ordered_classes_))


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


def knot_table(model: "NNMARSClassifier", level: float, terms: Any = slice(None)) -> pd.DataFrame:
    terms, resamples = np.arange(len(model.knots_))[terms], model.bootstrap_
    knots, inner = model.knots_[terms], model.extents_.is_inner(model.knots_)[terms]
    table = pd.DataFrame(index=pd.Index(model.terms_, name="term")[terms])
    for side, name in enumerate(("left", "right")):
        table[f"{name}_knot"] = np.where(inner[:, side], knots[:, side], np.nan)
        if resamples is not None:
            low, high = interval(resamples.curves.knots[:, terms, side], level)
            # A knot near the end of the data can lie beyond those of nearly all resamples.
            wide = np.minimum(low, knots[:, side]), np.maximum(high, knots[:, side])
            limits = np.where(inner[:, side], wide, np.nan)
            table[f"{name}_low"], table[f"{name}_high"] = limits
    if any(len(extra) == 1 for extra in model.curves_.extras):
        table["further_knots"] = [_further_knots(model, term) for term in terms]
    if resamples is not None:
        table["line_p_value"] = [resamples.line_p_value(j) for j in terms]
        table["line_does_as_well"] = table["line_p_value"] > 1 - level
    return table


def _further_knots(model: "NNMARSClassifier", term: int) -> str:
    low, high = model.limits_[term]
    ends = {end for _, p in model.curves_.pieces(term)[3:] if p.kind in SLOPED for end in p[2:4]}
    return " ".join(f"{knot:.6g}" for knot in sorted(ends) if low < knot < high)


def departures(model: "NNMARSClassifier", matrix: np.ndarray) -> pd.DataFrame:
    """What each column and each interaction adds to each row, less what it adds on average."""
    curves, extents = model.curves_, model.extents_
    averages, firsts = curves.averages, curves.starts[:-1]
    if not model._allows_blanks():  # the effect of the mean stands in for the unknown mean effect
        averages = np.concatenate([curves.along(t, mean) for t, mean in enumerate(extents.mean)])
    shares = extents.blank / (extents.below + extents.between + extents.above + extents.blank)
    columns = np.add.reduceat(curves.by_term(matrix) - averages, firsts, axis=1)
    columns += (np.isnan(matrix) - shares[firsts]) * curves.missing
    pairs = [
        curves.sum_extras(matrix, products)
        - curves.weights[products] @ model.tallies_.mean[products]
        for products in curves.pairs.values()
    ]
    names = [*model.encoder_.columns, *map(":".join, model.interactions_)]
    return pd.DataFrame(np.column_stack([columns, *pairs]), columns=names)
