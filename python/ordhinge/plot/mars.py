"""NN-MARS: each column's curve, the columns by importance, and one row's contributions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from ordhinge.mars.bootstrap import interval
from ordhinge.mars.pieces import STEPS
from ordhinge.mars.report import departures, outcome
from ordhinge.mars.training import find_terms
from ordhinge.plot.canvas import BLUE, GREY, ORANGE, RED, get_axes, literal, new_figure

if TYPE_CHECKING:
    from ordhinge.mars.classifier import NNMARSClassifier

MOST_PANELS = 24
MOST_POINTS = 3000
MOST_LEVELS = 12


def hinge_curves(
    model: "NNMARSClassifier",
    X: Any = None,
    *,
    features: Any = None,
    level: float = 0.95,
    ax: Axes | Sequence[Axes] | None = None,
) -> np.ndarray:
    """A panel for each column: its curve and knots, or its levels, and the effect of a blank.

    Parameters
    ----------
    model : NNMARSClassifier
        After a bootstrap, the panels have intervals at `level`.
    X : table, optional
        Drawn as a rug. The axes span the bulk of the training data, whatever X holds.
    features : names or positions, optional
        By default, at most the 24 strongest columns.
    ax : axes for each panel, optional

    Returns
    -------
    array of the panels' axes

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.hinge_classification(500)
    >>> model = oh.NNMARSClassifier().fit(X, y)
    >>> oh.plot.hinge_curves(model, X).size
    2
    """
    model._check_fitted()
    matrix = None if X is None else thinned(model._encode(X))
    names = model.encoder_.columns
    if features is None:
        shown = np.sort(strongest_columns(model)[:MOST_PANELS])
    else:
        shown = chosen_columns(model, features)
    if ax is None:
        across = min(len(shown), 3 if len(shown) in (5, 6, 9) else 4)
        rows, height = -(-len(shown) // across), 2.6 if model.encoder_.levels else 2.2
        figure = new_figure((max(3 * across, 5), max(height * rows + 0.5, 3.6)))
        axes = figure.subplots(rows, across, sharey=True, squeeze=False).ravel()
        for spare in axes[len(shown) :]:
            spare.remove()
        notes = [f"Log odds of {literal(outcome(model), 60)}"]
        if model.bootstrap_ is not None:
            notes.append(f"{100 * level:g}% bootstrap intervals for curves and knots")
        if features is None and len(shown) < len(names):
            notes.append(f"the {len(shown)} strongest of {len(names):,} columns")
        figure.suptitle(("; " if across > 2 else "\n").join(notes), fontsize="medium")
        figure.supylabel("added to the score", fontsize="medium")
    else:
        axes = np.array(ax, object).ravel()
        if len(axes) < len(shown):
            raise ValueError(
                f"ax holds {len(axes)} axes, but there are {len(shown)} columns to draw."
            )
    knots = model.knot_table(level=level)
    interacting = {column for pair in model.curves_.pairs for column in pair}
    for axis, column in zip(axes, shown, strict=False):
        term, notes = model.curves_.starts[column], []
        axis.axhline(0, color=GREY, linewidth=0.6)
        if column in model.encoder_.levels:
            notes += _draw_levels(axis, model, column, level)
        else:
            notes += _draw_curve(axis, model, term, knots.iloc[term], level)
            if names[column] in model.missing_effects_:
                _draw_blank(axis, model, column, level)
            if matrix is not None:
                _draw_rug(axis, matrix[:, column].clip(*bulk(model, column)))
        notes += ["also interacts"] * (column in interacting)
        axis.set_title("; ".join(notes), fontsize="small", color="dimgrey", pad=3)
        axis.set_xlabel(literal(names[column], 32))
        axis.spines[["top", "right"]].set_visible(False)
    if ax is None:  # a band that flares over a few rows must not flatten every panel
        lines = [line for axis in axes[: len(shown)] for line in axis.lines]
        heights = np.concatenate([line.get_ydata() for line in lines if line.get_marker() != "|"])
        (bottom, top), room = axes[0].get_ylim(), 0.3 * np.ptp(heights) or 1
        axes[0].set_ylim(max(bottom, heights.min() - room), min(top, heights.max() + room))
    return axes[: len(shown)]


def _draw_curve(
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


def _draw_blank(ax: Axes, model: "NNMARSClassifier", column: int, level: float) -> None:
    """A point of its own, to the right of the curve."""
    low, high = bulk(model, column)
    width, (effect, limits) = high - low or 1, _blank_effect(model, column, level)
    at = high + 0.2 * width
    ticks = [tick for tick in ax.get_xticks() if low - 0.04 * width <= tick <= high - 0.03 * width]
    _dots(ax, [at], [effect], limits, ORANGE)
    ax.set_xticks([*ticks, at], [*(f"{tick:.6g}" for tick in ticks), "blank"])
    ax.set_xlim(low - 0.05 * width, at + 0.1 * width)


def _draw_levels(ax: Axes, model: "NNMARSClassifier", column: int, level: float) -> list[str]:
    curves, resamples, labels = model.curves_, model.bootstrap_, model.encoder_.levels[column]
    codes = common_levels(model, column)
    limits = None
    if resamples is not None:  # of each level against the first
        terms = slice(*curves.starts[column : column + 2])
        limits = np.c_[[0, 0], interval(resamples.curves.slopes[:, terms, 1], level)][:, codes]
    _dots(ax, np.arange(len(codes)), curves.level_effects(column)[codes], limits, BLUE)
    names = [literal(labels[code], 20) for code in codes]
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


def _draw_rug(ax: Axes, values: np.ndarray) -> None:
    style: dict[str, Any] = {"color": "black", "alpha": 0.3, "linewidth": 0.6}
    rug = np.unique(values[~np.isnan(values)])
    ax.vlines(rug, 0, 0.04, transform=ax.get_xaxis_transform(), **style)


def hinge_importance(
    model: "NNMARSClassifier", X: Any, *, top: int = 20, ax: Axes | None = None
) -> Axes:
    """Bars for how far each column and interaction moves the scores.

    Parameters
    ----------
    model : NNMARSClassifier
        A fitted model.
    X : table
        The rows to average over, as in `model.importances(X)`.
    top : int
        The most bars to draw.
    ax : Axes
        Where to draw; by default, on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.hinge_classification(500)
    >>> model = oh.NNMARSClassifier().fit(X, y)
    >>> ax = oh.plot.hinge_importance(model, X)
    """
    sizes = model.importances(X)
    ax = _bars(sizes.index[:top], sizes.to_numpy()[:top], BLUE, ax)
    ax.set_xlabel("mean distance from the average effect, in log odds")
    if len(sizes) > top:
        ax.set_title(f"The {top} most important of {len(sizes):,}", fontsize="medium")
    return ax


def hinge_contributions(
    model: "NNMARSClassifier", X: Any, *, row: int = 0, top: int = 12, ax: Axes | None = None
) -> Axes:
    """Why one row, such as a patient, scores above or below the average row of training.

    Parameters
    ----------
    model : NNMARSClassifier
        A fitted model.
    X : table
    row : int
        The row's position in X.
    top : int
        So many of the largest effects have a bar each, and the rest share one.
    ax : Axes
        Where to draw; by default, on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.hinge_classification(500)
    >>> model = oh.NNMARSClassifier().fit(X, y)
    >>> ax = oh.plot.hinge_contributions(model, X, row=3)
    """
    matrix, encoder = model._encode(X), model.encoder_
    if not -len(matrix) <= row < len(matrix):
        raise ValueError(f"row is a position in X, which has {len(matrix):,} rows; got {row!r}.")
    effects = departures(model, matrix[[row]]).iloc[0]
    labels = [literal(name, 30) for name in effects.index]
    for column, value in enumerate(matrix[row]):
        text, levels = "blank" if np.isnan(value) else f"{value:.4g}", encoder.levels.get(column)
        if levels and not np.isnan(value):
            text = literal([*levels, "a new level"][int(value)], 20)
        labels[column] += f" = {text}"
    order = np.argsort(-effects.abs().to_numpy(), kind="stable")
    names, values = [labels[k] for k in order[:top]], list(effects.iloc[order[:top]])
    if len(order) > top:
        names.append(f"{len(order) - top:,} others")
        values.append(effects.iloc[order[top:]].sum())
    ax = _bars(names, values, [RED if value > 0 else BLUE for value in values], ax, str)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_xlabel(f"log odds of {literal(outcome(model), 40)}, against the average row")
    score = model._score(matrix[[row]])[0]
    title = f"Score {score:.2f}; the average is {score - effects.sum():.2f}"
    if len(model.classes_) == 2:
        title += f". Risk {np.exp(-np.logaddexp(0, -score)):.1%}"
    ax.set_title(title, fontsize="medium")
    return ax


def _bars(names: Any, values: Any, colours: Any, ax: Axes | None, write: Any = literal) -> Axes:
    ax = get_axes(ax, (7, max(2.4, 1.1 + 0.26 * len(values))))
    ax.barh(range(len(values)), values, color=colours)
    ax.set_yticks(range(len(values)), [write(name) for name in names])
    ax.set_ylim(len(values) - 0.4, -0.6)
    return ax


def label_levels(ax: Axes, places: Any, names: list[str]) -> None:
    """Names under the horizontal axis, slanted if they would collide."""
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    crowded = len(names) * max(map(len, names)) > 32
    ax.set_xticks(places, names, fontsize="small", **(slant if crowded else {}))


def bulk(model: "NNMARSClassifier", column: int) -> tuple[float, float]:
    """The range of a column of numbers, less its far values."""
    term = model.curves_.starts[column]
    return model.extents_.minimum[term], model.extents_.maximum[term]


def level_shares(model: "NNMARSClassifier", column: int) -> np.ndarray:
    shares = model.extents_.mean[slice(*model.curves_.starts[column : column + 2])]
    return np.r_[1 - shares.sum(), shares][: len(model.encoder_.levels[column])]


def common_levels(model: "NNMARSClassifier", column: int) -> np.ndarray:
    """The codes of as many levels as a panel has room for."""
    return np.sort(np.argsort(-level_shares(model, column), kind="stable")[:MOST_LEVELS])


def strongest_columns(model: "NNMARSClassifier") -> np.ndarray:
    """The columns in order of how much their effects vary over their usual values."""
    curves, extents, spreads = model.curves_, model.extents_, []
    scores = np.linspace(-2, 2, 9)
    for column, term in enumerate(curves.starts[:-1]):
        if column in model.encoder_.levels:
            effects, shares = curves.level_effects(column)[:-2], level_shares(model, column)
        else:
            points = (extents.mean[term] + extents.scale[term] * scores).clip(*bulk(model, column))
            effects, shares = curves.along(term, points), np.exp(-(scores**2) / 2)
        spreads.append(shares @ abs(effects - shares @ effects / shares.sum()) / shares.sum())
    return np.argsort(-np.array(spreads), kind="stable")


def chosen_columns(model: "NNMARSClassifier", features: Any) -> np.ndarray:
    if not (listed := list(features) if np.ndim(features) else [features]):
        raise ValueError("features is empty.")
    encoder = model.encoder_
    return encoder.term_columns[[find_terms(encoder, name, "features")[0] for name in listed]]


def thinned(rows: np.ndarray) -> np.ndarray:
    """Evenly spaced rows, no more than can be told apart."""
    return rows[:: -(-len(rows) // MOST_POINTS)]
