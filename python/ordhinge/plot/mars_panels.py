"""One column's panel in a plot of NN-MARS: its curve or levels, its blanks and its rug."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from ordhinge.mars.bootstrap import interval
from ordhinge.mars.pieces import STEPS
from ordhinge.plot.canvas import BLUE, ORANGE, RED, literal
from ordhinge.plot.mars_columns import bulk, common_levels

if TYPE_CHECKING:
    from ordhinge.mars.classifier import NNMARSClassifier


def draw_curve(
    ax: Axes, model: "NNMARSClassifier", term: int, knots: Any, level: float
) -> list[str]:
    curves, resamples = model.curves_, model.bootstrap_
    low, high = bulk(model, model.encoder_.term_columns[term])
    pieces = [piece for _, piece in curves.pieces(term)]
    steps = np.array([piece.low for piece in pieces if piece.kind in STEPS])
    bends = np.unique([end for p in pieces if p.kind not in STEPS for end in (p.low, p.high)])
    bends = bends[(bends > low) & (bends < high)]
    x = np.union1d(np.linspace(low, high, 80), bends)
    if resamples is not None:
        band = resamples.band(curves, term, x, level, steps=False)
        ax.fill_between(x, band[0], band[1], color=BLUE, alpha=0.18, linewidth=0)
    ax.plot(x, curves.along(term, x, steps=False), color=BLUE)
    if len(bends):
        ax.plot(bends, curves.along(term, bends, steps=False), "o", color=RED, markersize=4.5)
    if len(steps):
        heights = curves.along(term, steps)
        ax.vlines(steps, curves.along(term, steps, steps=False), heights, BLUE, "dotted", lw=1)
        limits = resamples.band(curves, term, steps, level) if resamples else None
        _dots(ax, steps, heights, limits, BLUE)
    for side, height in (("left", 0.97), ("right", 0.93)):
        if resamples is not None and not np.isnan(knot := knots[f"{side}_knot"]):
            span = [knots[f"{side}_low"], knot, knots[f"{side}_high"]]
            style: dict[str, Any] = {"color": RED, "linewidth": 1, "marker": "|", "markevery": [1]}
            ax.plot(span, [height] * 3, transform=ax.get_xaxis_transform(), **style)
    ax.locator_params(axis="x", nbins=4)
    if model.extents_.is_indicator()[term]:
        ax.set_xticks([0, 1])
    return ["a straight line does as well"] if knots.get("line_does_as_well") and len(bends) else []


def _blank_effect(model: "NNMARSClassifier", column: int, level: float) -> tuple[float, Any]:
    """What a blank adds, and its limits if there was a bootstrap."""
    curves, resamples = model.curves_, model.bootstrap_
    average = curves.averages[slice(*curves.starts[column : column + 2])].sum()
    rows = model.extents_.blank[curves.starts[column]]
    found = resamples.blank_effects(column, rows) if resamples else None
    limits = None if found is None else average + interval(found[:, None], level)
    return average + curves.missing[column], limits


def draw_blank(ax: Axes, model: "NNMARSClassifier", column: int, level: float) -> None:
    """A point of its own, to the right of the curve."""
    low, high = bulk(model, column)
    width, (effect, limits) = high - low or 1, _blank_effect(model, column, level)
    at = high + 0.2 * width
    ticks = [tick for tick in ax.get_xticks() if low - 0.04 * width <= tick <= high - 0.03 * width]
    _dots(ax, [at], [effect], limits, ORANGE)
    ax.set_xticks([*ticks, at], [*(f"{tick:.6g}" for tick in ticks), "blank"])
    ax.set_xlim(low - 0.05 * width, at + 0.1 * width)


def draw_levels(ax: Axes, model: "NNMARSClassifier", column: int, level: float) -> list[str]:
    curves, resamples, labels = model.curves_, model.bootstrap_, model.encoder_.levels[column]
    codes = common_levels(model, column)
    limits = None
    if resamples is not None:  # of each level against the first
        terms = slice(*curves.starts[column : column + 2])
        limits = np.c_[[0, 0], interval(resamples.curves.slopes[:, terms, 1], level)][:, codes]
    _dots(ax, np.arange(len(codes)), curves.level_effects(column)[codes], limits, BLUE)
    names = _level_names(model, column)
    if model.encoder_.columns[column] in model.missing_effects_:
        effect, limits = _blank_effect(model, column, level)
        _dots(ax, [len(names)], [effect], limits, ORANGE)
        names.append("blank")
    label_levels(ax, range(len(names)), names)
    ax.set_xlim(-0.6, len(names) - 0.4)
    return [f"the {len(codes)} commonest of {len(labels):,}"] * (len(codes) < len(labels))


def _dots(ax: Axes, x: Any, y: Any, limits: np.ndarray | None, colour: str) -> None:
    if limits is not None:
        ax.vlines(x, limits[0], limits[1], color=colour, alpha=0.4, linewidth=2.5)
    ax.plot(x, y, "o", color=colour, markersize=4.5)


def draw_rug(ax: Axes, values: np.ndarray) -> None:
    style: dict[str, Any] = {"color": "black", "alpha": 0.5, "linewidth": 0.5}
    rug = np.unique(values[~np.isnan(values)])
    heights = np.tile([0, 0.04, np.nan], len(rug))  # one broken line draws faster than many
    ax.plot(rug.repeat(3), heights, transform=ax.get_xaxis_transform(), **style)


def label_levels(ax: Axes, places: Any, names: list[str]) -> None:
    """Names under the horizontal axis, slanted if they would collide."""
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(places, names, fontsize="small", **(slant if _crowded(names) else {}))


def room_below(model: "NNMARSClassifier", column: int) -> float:
    """The inches that the labels under a column's panel need."""
    if column not in model.encoder_.levels:
        return 0.55
    names = [*_level_names(model, column), "blank"]
    return 0.55 + 0.05 * max(map(len, names)) * _crowded(names)


def _level_names(model: "NNMARSClassifier", column: int) -> list[str]:
    labels = model.encoder_.levels[column]
    return [literal(labels[code], 20) for code in common_levels(model, column)]


def _crowded(names: list[str]) -> bool:
    return len(names) * max(map(len, names)) > 32
