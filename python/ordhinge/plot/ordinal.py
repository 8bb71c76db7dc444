"""Plots of an ordinal regression."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ordhinge._inputs import listing, to_numpy
from ordhinge._inputs.options import check_choice
from ordhinge.plot.canvas import BLUE, GREY, RED, get_axes, literal


def coefficient_path(path: Any, *, against: str = "penalty", ax: Axes | None = None) -> Axes:
    """Each coefficient along a `LassoPath` or a fitted `OrdinalLassoCV`.

    `against` is "penalty" or "radius". The ten terms that are largest are named. A model's
    coefficients are drawn per SD of their terms, and a path's in the data's units.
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
    """The criterion of a fitted `OrdinalLassoCV` at each penalty, within one standard error."""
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


def class_probabilities(model: Any, X: Any, feature: str | int, *, ax: Axes | None = None) -> Axes:
    """The probability of each class along one column of X, given by name or position.

    The other columns are held at their medians in X, or at their commonest level.
    """
    matrix, encoder = model._encode(X), model.encoder_
    if feature not in (*encoder.columns, *range(encoder.n_columns)):
        raise ValueError(f"feature must be one of {listing(encoder.columns, 12)}, not {feature!r}.")
    j = encoder.columns.index(feature) if isinstance(feature, str) else feature
    usual: list[Any] = np.median(matrix, axis=0)[np.unique(encoder.term_columns, True)[1]].tolist()
    for k, levels in encoder.levels.items():
        shares = matrix[:, encoder.term_columns == k].mean(axis=0)
        usual[k] = levels[np.r_[1 - shares.sum(), shares][-len(levels) :].argmax()]
    observed = matrix[:, encoder.term_columns == j][:, 0]
    grid = encoder.levels.get(j) or np.linspace(observed.min(), observed.max(), 200)
    rows = pd.DataFrame(dict(enumerate(usual)) | {j: grid}).set_axis(encoder.columns, axis=1)
    probabilities = model._probabilities(rows)

    ax = get_axes(ax, (7.5, 4.2))
    colours = colormaps["viridis"](np.linspace(0, 0.9, len(model.ordered_classes_)))
    x, style = (np.arange(len(grid)), "o:") if j in encoder.levels else (grid, "-")
    lines = [
        ax.plot(x, p, style, color=c)[0] for p, c in zip(probabilities.T, colours, strict=True)
    ]
    if j in encoder.levels:
        ax.set_xticks(x, [literal(level, 20) for level in grid], rotation=0 if len(x) < 6 else 90)
    else:
        rug = np.quantile(observed, np.linspace(0, 1, min(len(observed), 500)))
        ax.plot(rug, np.full(len(rug), -0.02), "|", color=GREY, alpha=0.5)
    step = -(-len(lines) // 14)
    labels = [literal(label, 24) for label in model.ordered_classes_[::step]]
    ax.legend(lines[::step], labels, title="class", bbox_to_anchor=(1, 1), loc=2, frameon=False)
    ax.set(xlabel=literal(encoder.columns[j], 60), ylabel="probability", ylim=(-0.04, 1.02))
    return ax


def _require_tuned(model: Any) -> None:
    if not hasattr(model, "coef_path_"):
        raise ValueError("This plot needs a path; fit an OrdinalLassoCV first.")


def _penalty_axis(ax: Axes, penalties: np.ndarray) -> None:
    """Falling from left to right, so that the model grows."""
    if penalties.min() > 0:
        ax.set_xscale("log")
    ax.xaxis.set_inverted(True)
