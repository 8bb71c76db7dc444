"""NN-MARS: each feature's curve, and the partition of two features with its boundary."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from ordhinge._inputs import encode_response
from ordhinge.mars.report import outcome
from ordhinge.mars.training import find_terms
from ordhinge.plot.canvas import BLUE, GREY, ORANGE, RED, get_axes, literal, new_figure

if TYPE_CHECKING:
    from ordhinge.mars.classifier import NNMARSClassifier

MOST_PANELS = 24
MOST_POINTS = 3000


def hinge_curves(
    model: "NNMARSClassifier",
    X: Any = None,
    *,
    features: Any = None,
    level: float = 0.95,
    ax: Axes | Sequence[Axes] | None = None,
) -> np.ndarray:
    """A panel for each term: its curve and knots, a rug of `X`, and a bootstrap's intervals.

    `features` are names or positions. Without them, at most the 24 strongest terms are drawn.
    `ax` holds axes for each panel, and an array of the panels' axes is returned.
    """
    model._check_fitted()
    matrix = None if X is None else _thinned(model._encode(X))
    if features is None:
        terms = np.sort(strongest_terms(model)[:MOST_PANELS])
    else:
        terms = _chosen_terms(model, features)
    if ax is None:
        columns = min(len(terms), 3 if len(terms) in (5, 6, 9) else 4)
        rows = -(-len(terms) // columns)
        figure = new_figure((max(3 * columns, 5), max(2.2 * rows + 0.5, 3.6)))
        axes = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
        for spare in axes[len(terms) :]:
            spare.remove()
        notes = [f"Log odds of {literal(outcome(model), 60)}"]
        if model.bootstrap_ is not None:
            notes.append(f"{100 * level:g}% bootstrap intervals for curves and knots")
        if features is None and len(terms) < len(model.terms_):
            notes.append(f"the {len(terms)} strongest of {len(model.terms_):,} terms")
        figure.suptitle(("; " if columns > 2 else "\n").join(notes), fontsize="medium")
        figure.supylabel("added to the score", fontsize="medium")
    else:
        axes = np.array(ax, object).ravel()
        if len(axes) < len(terms):
            raise ValueError(
                f"ax holds {len(axes)} axes, but there are {len(terms)} terms to draw."
            )
    knots = model.knot_table(level=level)
    for axis, term in zip(axes, terms, strict=False):
        _draw_curve(axis, model, term, knots.iloc[term], level)
        if matrix is not None:
            rug = np.unique(matrix[:, term])
            style: dict[str, Any] = {"color": "black", "alpha": 0.3, "linewidth": 0.6}
            axis.vlines(rug, 0, 0.04, transform=axis.get_xaxis_transform(), **style)
    return axes[: len(terms)]


def _draw_curve(ax: Axes, model: "NNMARSClassifier", term: int, knots: Any, level: float) -> None:
    curves, extents = model.curves_, model.extents_
    low, high = extents.minimum[term], extents.maximum[term]
    x = np.union1d(np.linspace(low, high, 80), model.knots_[term].clip(low, high))
    ax.axhline(0, color=GREY, linewidth=0.6)
    if model.bootstrap_ is not None:
        band = model.bootstrap_.band(curves, term, x, level)
        ax.fill_between(x, band[0], band[1], color=BLUE, alpha=0.18, linewidth=0)
    ax.plot(x, curves.along(term, x), color=BLUE)
    for side, height in (("left", 0.97), ("right", 0.93)):
        if np.isnan(knot := knots[f"{side}_knot"]):
            continue
        ax.plot(knot, curves.along(term, knot), "o", color=RED, markersize=5)
        if model.bootstrap_ is not None:
            span = [knots[f"{side}_low"], knot, knots[f"{side}_high"]]
            style: dict[str, Any] = {"color": RED, "linewidth": 1, "marker": "|", "markevery": [1]}
            ax.plot(span, [height] * 3, transform=ax.get_xaxis_transform(), **style)
    ax.locator_params(axis="x", nbins=4)
    if extents.is_indicator()[term]:
        ax.set_xticks([0, 1])
    elif knots.get("line_does_as_well") and knots[["left_knot", "right_knot"]].notna().any():
        ax.set_title("a straight line does as well", fontsize="small", color="dimgrey", pad=3)
    ax.set_xlabel(literal(model.terms_[term], 32))
    ax.spines[["top", "right"]].set_visible(False)


def hinge_partition(
    model: "NNMARSClassifier",
    X: Any,
    y: Any = None,
    *,
    features: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Two terms' knots, which cut the plane into rectangles, and the boundary between classes.

    The default is the two strongest terms. The others add their mean contribution over `X`.
    """
    matrix = model._encode(X)
    pair = (
        np.sort(strongest_terms(model)[:2]) if features is None else _chosen_terms(model, features)
    )
    if len(pair) != 2:
        raise ValueError(f"The partition needs two terms, not {len(pair)}.")
    ax, curves, extents = get_axes(ax, (6.4, 5)), model.curves_, model.extents_
    shown = _thinned(matrix)
    rest = np.delete(curves.score(shown, per_term=True).mean(axis=0), pair).sum()
    margins = 0.04 * np.maximum(extents.maximum - extents.minimum, extents.scale)
    u, v = (
        np.linspace(extents.minimum[j] - margins[j], extents.maximum[j] + margins[j], 200)
        for j in pair
    )
    score = model.intercept_ + rest + curves.along(pair[0], u) + curves.along(pair[1], v)[:, None]

    count = len(model.ordered_classes_)
    colours = [BLUE, ORANGE] if count == 2 else colormaps["viridis"](np.linspace(0, 0.9, count))
    cuts = np.unique(model.thresholds_)
    limits = [min(score.min(), cuts[0]) - 1, *cuts, max(score.max(), cuts[-1]) + 1]
    ax.contourf(u, v, score, limits, colors=colours, alpha=0.12)
    if len(crossed := cuts[(cuts > score.min()) & (cuts < score.max())]):
        ax.contour(u, v, score, crossed, colors=RED, linewidths=2, linestyles="solid")
        ax.plot([], [], color=RED, linewidth=2, label="even odds")
    inner = extents.is_inner(model.knots_)
    for j, line in zip(pair, (ax.axvline, ax.axhline), strict=True):
        for knot in model.knots_[j][inner[j]]:
            line(knot, color="black", linewidth=0.9)
    if inner[pair].any():
        ax.plot([], [], color="black", linewidth=0.9, label="knots")

    dots: dict[str, Any] = {"s": 9, "alpha": 0.6, "linewidths": 0}
    if y is None:
        ax.scatter(shown[:, pair[0]], shown[:, pair[1]], color=GREY, **dots)
    else:
        codes, found = encode_response(y, model.ordered_classes_, n_rows=len(matrix))
        positions = np.array([list(model.ordered_classes_).index(label) for label in found])
        ax.scatter(
            shown[:, pair[0]],
            shown[:, pair[1]],
            c=[colours[k] for k in positions[_thinned(codes)]],
            **dots,
        )
        for k in positions[:: -(-len(positions) // 12)]:
            ax.plot(
                [], [], "o", color=colours[k], label=f" {literal(model.ordered_classes_[k], 20)}"
            )
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set(xlabel=literal(model.terms_[pair[0]]), ylabel=literal(model.terms_[pair[1]]))
    if len(model.terms_) > 2:
        ax.set_title("The other terms are held at their mean effect", fontsize="medium")
    return ax


def strongest_terms(model: "NNMARSClassifier") -> np.ndarray:
    """The terms in order of how far their curves move within two SDs of the mean."""
    extents = model.extents_
    points = extents.mean + extents.scale * np.linspace(-2, 2, 9)[:, None]
    values = model.curves_.score(points.clip(extents.minimum, extents.maximum), per_term=True)
    return np.argsort(-np.ptp(values, axis=0), kind="stable")


def _chosen_terms(model: "NNMARSClassifier", features: Any) -> np.ndarray:
    if not (listed := list(features) if np.ndim(features) else [features]):
        raise ValueError("features is empty.")
    return np.concatenate([find_terms(model.encoder_, name, "features") for name in listed])


def _thinned(rows: np.ndarray) -> np.ndarray:
    """Evenly spaced rows, no more than can be told apart."""
    return rows[:: -(-len(rows) // MOST_POINTS)]
