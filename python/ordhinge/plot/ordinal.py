"""Plots of an ordinal regression."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ordhinge._inputs import to_numpy
from ordhinge._inputs.options import check_choice
from ordhinge.plot.canvas import BLUE, GREY, RED, get_axes, literal
from ordhinge.plot.ordinal_panels import Panels


def coefficient_path(path: Any, *, against: str = "penalty", ax: Axes | None = None) -> Axes:
    """Draw each coefficient along a lasso path, and name the ten largest.

    Parameters
    ----------
    path : LassoPath, or a fitted OrdinalLassoCV
        A model's coefficients are drawn per standard deviation of their terms, and a path's in the
        data's units.
    against : {"penalty", "radius"}
        The horizontal axis.
    ax : Axes
        Where to draw; by default, on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
    >>> ax = oh.plot.coefficient_path(oh.lasso_path(X, y))

    References
    ----------
    Wurm, Rathouz and Hanlon (2021), Regularized ordinal regression and the ordinalNet R package.
    """
    check_choice(against, "against", ("penalty", "radius"))
    if hasattr(path, "get_params"):
        _require_tuned(path)
        penalties, radii, coef, names = path.penalties_, path.radii_, path.coef_path_, path.terms_
        classes, scales, unit = path.ordered_classes_, path.scales_, "SD"
    else:
        penalties, radii, coef = map(to_numpy, (path.penalties, path.radii, path.coef))
        names, classes, scales, unit = path.feature_names, path.classes, 1, "unit"
    order = np.argsort(-penalties, kind="stable")
    penalties, coef = penalties[order], coef[order] * scales
    x = penalties if against == "penalty" else radii[order]
    used = np.flatnonzero(coef.any(axis=0))
    used = used[np.argsort(-abs(coef[:, used]).mean(axis=0), kind="stable")]
    ax = get_axes(ax, (8, 4.5))
    ax.axhline(0, color="black", lw=0.6)
    others = [np.c_[x, coef[:, j]] for j in used[10:]]
    ax.add_collection(LineCollection(others, color=GREY, linewidths=0.6, alpha=0.6))
    lines = [ax.plot(x, coef[:, j])[0] for j in used[:10]]
    labels = [literal(names[j], 28) for j in used[:10]]
    if hasattr(path, "penalty_"):
        chosen = x[abs(penalties - path.penalty_).argmin()]
        lines.append(ax.axvline(chosen, color="black", ls="dashed", lw=1))
        labels.append("chosen penalty")
    if lines:
        ax.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    if against == "penalty":
        _penalty_axis(ax, penalties)
    top = literal(classes[-1], 20)
    ax.set(xlabel=against, ylabel=f"coefficient per {unit} (positive: towards {top})")
    return ax


def cross_validation(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the criterion at each penalty, with a band of one standard error.

    Parameters
    ----------
    model : OrdinalLassoCV
        A fitted model.
    ax : Axes
        Where to draw; by default, on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
    >>> model = oh.OrdinalLassoCV().fit(X, y)
    >>> ax = oh.plot.cross_validation(model)

    References
    ----------
    Wurm, Rathouz and Hanlon (2021), Regularized ordinal regression and the ordinalNet R package.
    """
    _require_tuned(model)
    ax = get_axes(ax)
    penalties, scores, errors = model.penalties_, model.scores_, model.score_errors_
    ax.fill_between(penalties, scores - errors, scores + errors, color=BLUE, alpha=0.2, lw=0)
    ax.plot(penalties, scores, color=BLUE)
    label = f"chosen: {model.penalty_:.3g}, with {np.count_nonzero(model.coef_)} terms"
    ax.axvline(model.penalty_, color=RED, ls="dashed", lw=1, label=label)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
    _penalty_axis(ax, penalties)
    held_out = "held-out log-likelihood a row (higher is better)"
    criteria = {"aic": "AIC (lower is better)", "bic": "BIC (lower is better)"}
    ax.set(xlabel="penalty", ylabel=criteria.get(model.criterion, held_out))
    return ax


def class_probabilities(
    model: Any,
    X: Any,
    feature: str | int,
    *,
    by: str | int | None = None,
    level: float | None = 0.95,
    ax: Any = None,
) -> Any:
    """Draw the probability of each class along one column.

    Parameters
    ----------
    model : classifier
        A fitted model.
    X : table
        The other columns are held at their medians in X, or at their commonest level.
    feature : str or int
        The name or position of the column on the horizontal axis.
    by : str or int
        A second column. There is a panel for each of its levels or, if it has over four values, for
        its 10th, 50th and 90th percentiles.
    level : float or None
        The confidence level of the bands, which need a fit with standard errors. None leaves them
        out.
    ax : Axes, or array of Axes
        Where to draw; with `by`, one for each panel. The default is a new figure.

    Returns
    -------
    Axes, or array of Axes

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
    >>> model = oh.OrdinalLasso(penalty=0).fit(X, y)
    >>> axes = oh.plot.class_probabilities(model, X, "x0", by="x1")
    >>> axes.size
    3

    References
    ----------
    McCullagh (1980), Regression models for ordinal data.
    """
    from ordhinge.ordinal.effects import probability_bounds
    from ordhinge.ordinal.summary import has_errors

    if not hasattr(model, "predict_proba"):
        raise ValueError("This plot needs a classifier; see outcome_quantiles.")
    panels, classes = Panels(model, X, feature, by, ax), model.ordered_classes_
    colours = colormaps["viridis"](np.linspace(0, 0.9, len(classes)))
    if not (hasattr(model, "predict_proba_interval") and has_errors(model)):
        level = None
    for axes, rows in panels:
        probabilities = model._probabilities(rows)
        lines = [panels.line(axes, p, c) for p, c in zip(probabilities.T, colours, strict=True)]
        if level is not None:
            low, high = probability_bounds(model, model._encode(rows), level)
            for k, colour in enumerate(colours):
                panels.band(axes, low[:, k], high[:, k], colour)
        axes.set_ylim(-0.04, 1.02)
    step = -(-len(lines) // 14)
    labels = [literal(label, 24) for label in classes[::step]]
    ylabel = f"probability, with {100 * level:g}% interval" if level else "probability"
    return panels.finish(ylabel, lines[::step], labels, "class")


def outcome_quantiles(
    model: Any, X: Any, feature: str | int, *, by: str | int | None = None, ax: Any = None
) -> Any:
    """Draw the mean, median and spread of a continuous outcome along one column.

    The bands hold the middle 50% and 90% of outcomes.

    Parameters
    ----------
    model : OrdinalRegressor
        A fitted model.
    X : table
        The other columns are held at their medians in X, or at their commonest level.
    feature : str or int
        The name or position of the column on the horizontal axis.
    by : str or int
        A second column. There is a panel for each of its levels or, if it has over four values, for
        its 10th, 50th and 90th percentiles.
    ax : Axes, or array of Axes
        Where to draw; with `by`, one for each panel. The default is a new figure.

    Returns
    -------
    Axes, or array of Axes

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
    >>> model = oh.OrdinalRegressor().fit(X[:, :2], X[:, 0] + X[:, 2])
    >>> ax = oh.plot.outcome_quantiles(model, X[:, :2], "x0")

    References
    ----------
    Liu, Shepherd, Li and Harrell (2017), Modeling continuous response variables using ordinal
    regression.
    """
    if not hasattr(model, "predict_quantiles"):
        raise ValueError("This plot needs an OrdinalRegressor; see class_probabilities.")
    panels = Panels(model, X, feature, by, ax)
    for axes, rows in panels:
        table = model.prediction_table(rows)
        handles = [
            panels.line(axes, table["median"], BLUE),
            panels.line(axes, table["mean"], RED),
            panels.band(axes, table["25%"], table["75%"], BLUE, 0.3),
            panels.band(axes, table["5%"], table["95%"], BLUE, 0.12),
        ]
    return panels.finish("outcome", handles, ["median", "mean", "middle 50%", "middle 90%"], None)


def _require_tuned(model: Any) -> None:
    if not hasattr(model, "coef_path_"):
        raise ValueError("This plot needs a path; fit an OrdinalLassoCV first.")


def _penalty_axis(ax: Axes, penalties: np.ndarray) -> None:
    """Falling from left to right, so that the model grows."""
    if penalties.min() > 0:
        ax.set_xscale("log")
    ax.xaxis.set_inverted(True)
