"""NN-MARS: each column's curve, the columns by importance, and one row's contributions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from ordhinge._estimator import odds_of
from ordhinge.mars.report import departures, knot_table
from ordhinge.plot.canvas import BLUE, GREY, RED, get_axes, literal, new_figure
from ordhinge.plot.mars_columns import (
    bulk,
    chosen_columns,
    strongest_columns,
    thinned,
)
from ordhinge.plot.mars_panels import draw_blank, draw_curve, draw_levels, draw_rug, room_below

if TYPE_CHECKING:
    from ordhinge.mars.classifier import NNMARSClassifier

MOST_PANELS = 24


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
        A fitted model. After a bootstrap, the panels have intervals.
    X : table
        Drawn as a rug. The axes span the bulk of the training data, whatever X holds.
    features : list of names or positions
        The columns to draw; by default, at most the 24 strongest.
    level : float
        The confidence level of the intervals.
    ax : Axes, or array of Axes
        Where to draw, with one for each panel; by default, on a new figure.

    Returns
    -------
    array of Axes

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.hinge_classification(500)
    >>> model = oh.NNMARSClassifier().fit(X, y)
    >>> oh.plot.hinge_curves(model, X).size
    2

    References
    ----------
    Guyomard, Barbosa and Fillatre (2022), Adaptive splines-based logistic regression with a ReLU
    neural network.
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
        axes = _grid([room_below(model, column) for column in shown], across)
        notes = [f"Log odds of {literal(odds_of(model.ordered_classes_), 60)}"]
        if model.bootstrap_ is not None:
            notes.append(f"{100 * level:g}% bootstrap intervals for curves and knots")
        if features is None and len(shown) < len(names):
            notes.append(f"the {len(shown)} strongest of {len(names):,} columns")
        figure = axes[0].figure
        top = 1 - 0.1 / figure.get_figheight()
        figure.suptitle(("; " if across > 2 else "\n").join(notes), y=top, fontsize="medium")
        figure.supylabel("added to the score", x=0.1 / figure.get_figwidth(), fontsize="medium")
    else:
        axes = np.array(ax, object).ravel()
        if len(axes) < len(shown):
            raise ValueError(
                f"ax holds {len(axes)} axes, but there are {len(shown)} columns to draw."
            )
    knots = knot_table(model, level, model.curves_.starts[shown])
    interacting = {column for pair in model.curves_.pairs for column in pair}
    for place, (axis, column) in enumerate(zip(axes, shown, strict=False)):
        term, notes = model.curves_.starts[column], []
        axis.axhline(0, color=GREY, linewidth=0.6)
        if column in model.encoder_.levels:
            notes += draw_levels(axis, model, column, level)
        else:
            notes += draw_curve(axis, model, term, knots.iloc[place], level)
            if names[column] in model.missing_effects_:
                draw_blank(axis, model, column, level)
            if matrix is not None:
                draw_rug(axis, matrix[:, column].clip(*bulk(model, column)))
        notes += ["also interacts"] * (column in interacting)
        axis.set_title("; ".join(notes), fontsize="small", color="dimgrey", pad=3, y=1)
        axis.set_xlabel(literal(names[column], 32))
        axis.spines[["top", "right"]].set_visible(False)
    if ax is None:  # a band that flares over a few rows must not flatten every panel
        lines = [line for axis in axes[: len(shown)] for line in axis.lines]
        heights = np.concatenate(
            [
                np.zeros(1),
                *(
                    line.get_ydata()
                    for line in lines
                    if line.get_transform() == line.axes.transData
                ),
            ]
        )
        (bottom, top), room = axes[0].get_ylim(), 0.3 * np.ptp(heights) or 1
        axes[0].set_ylim(max(bottom, heights.min() - room), min(top, heights.max() + room))
    return axes[: len(shown)]


def _grid(rooms: list[float], across: int) -> np.ndarray:
    """Panels with these inches below them. To measure their labels takes longer than to draw."""
    belows = [max(rooms[first : first + across]) for first in range(0, len(rooms), across)]
    left, above, title, gap = 0.9, 0.35 if across > 2 else 0.75, 0.25, 0.3
    wide, tall = 3.8 if across == 1 else 2.7, 2.4 if len(belows) == 1 else 1.5
    tops = above + np.cumsum([0, *(title + tall + below for below in belows)])
    width, height = left + across * (wide + gap), tops[-1]
    figure, axes = new_figure((width, height), arranged=False), list[Axes]()
    for row, column in (divmod(place, across) for place in range(len(rooms))):
        x, y = left + column * (wide + gap), height - tops[row] - title - tall
        box = x / width, y / height, wide / width, tall / height
        axes.append(figure.add_axes(box, sharey=axes[0] if axes else None))
        axes[-1].tick_params(labelleft=column == 0)
    axes[0].locator_params(axis="y", nbins=5)
    return np.array(axes, object)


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

    References
    ----------
    Guyomard, Barbosa and Fillatre (2022), Adaptive splines-based logistic regression with a ReLU
    neural network.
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
        Samples, with the columns that the model was fitted to.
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

    References
    ----------
    Guyomard, Barbosa and Fillatre (2022), Adaptive splines-based logistic regression with a ReLU
    neural network.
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
    ax.set_xlabel(
        f"log odds of {literal(odds_of(model.ordered_classes_), 40)}, against the average row"
    )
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
