"""NN-MARS in the plane of two columns: their interaction, and the boundary between classes."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ordhinge._estimator import odds_of
from ordhinge._inputs import check_row_order, encode_response
from ordhinge.plot.canvas import BLUE, GREY, ORANGE, RED, get_axes, literal
from ordhinge.plot.mars_columns import (
    bulk,
    chosen_columns,
    common_levels,
    strongest_columns,
    thinned,
)
from ordhinge.plot.mars_panels import label_levels

if TYPE_CHECKING:
    from ordhinge.mars.classifier import NNMARSClassifier


def hinge_interaction(
    model: "NNMARSClassifier", X: Any, *, features: Any = None, ax: Axes | None = None
) -> Axes:
    """A heat map of what two columns add to the score together: their curves and their products.

    Parameters
    ----------
    model : NNMARSClassifier
        A fitted model.
    X : table
        Its rows are drawn as dots, and their mean effect is the map's white.
    features : two names or positions, optional
        By default, the most important of `model.interactions_`.
    ax : Axes
        Where to draw; by default, on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.hinge_classification(500)
    >>> model = oh.NNMARSClassifier(interactions=1).fit(X, y)
    >>> ax = oh.plot.hinge_interaction(model, X)

    References
    ----------
    Friedman (1991), Multivariate adaptive regression splines.
    """
    matrix, pairs = thinned(model._encode(X)), model.curves_.pairs
    if features is None and not pairs:
        raise ValueError("The model has no interactions. Fit it with interactions='auto'.")
    strongest = max(
        pairs, key=lambda p: model.curves_.sum_extras(matrix, pairs[p]).std(), default=()
    )
    pair, ax = _pair(model, features, np.array(strongest)), get_axes(ax, (6.4, 4.8))
    across, up = (_Side.of(model, column) for column in pair)
    seen = _joint_effect(model, pair, *matrix[:, pair].T)
    effect = _joint_effect(model, pair, *np.meshgrid(across.values, up.values)) - seen.mean()
    reach = np.quantile(abs(seen - seen.mean()), 0.995) or 1  # an empty corner sets no scale
    mesh = ax.pcolormesh(across.edges, up.edges, effect, cmap="RdBu_r", vmin=-reach, vmax=reach)
    label = f"log odds of {literal(odds_of(model.ordered_classes_), 40)}"
    ax.figure.colorbar(mesh, ax=ax, label=label, extend="both")

    rng = np.random.default_rng(0)
    places = [side.places(x, rng) for side, x in zip((across, up), matrix[:, pair].T, strict=True)]
    ax.scatter(places[0], places[1], s=3, color="black", alpha=0.25, linewidths=0)
    label_levels(ax, across.ticks, across.names)
    ax.set_yticks(up.ticks, up.names, fontsize="small")
    for side, line in ((across, ax.axvline), (up, ax.axhline)):
        if np.isnan(side.values[-1]):
            line(side.edges[-2], color="white", linewidth=3)
    ax.set(xlabel=literal(model.encoder_.columns[pair[0]]))
    ax.set(ylabel=literal(model.encoder_.columns[pair[1]]))
    ax.set_title("The two columns' joint effect, against its mean", fontsize="medium")
    return ax


class _Side(NamedTuple):
    """One axis of a heat map. It ends in a strip for blanks, if the model has learned them."""

    values: np.ndarray  # of the column, one for each strip
    edges: np.ndarray  # of the strips
    ticks: list[float]
    names: list[str]
    is_factor: bool

    @classmethod
    def of(cls, model: "NNMARSClassifier", column: int) -> _Side:
        if levels := model.encoder_.levels.get(column):
            values, width = common_levels(model, column), 1.0
            edges, ticks = np.arange(len(values) + 1) - 0.5, list(map(float, range(len(values))))
            names = [literal(levels[code], 20) for code in values]
        else:
            edges = np.linspace(*_span(model, column), 151)
            values, width = (edges[1:] + edges[:-1]) / 2, (edges[-1] - edges[0]) / 7
            ticks = [
                t
                for t in MaxNLocator(5).tick_values(edges[0], edges[-1])
                if edges[0] <= t <= edges[-4]
            ]
            names = [f"{tick:.6g}" for tick in ticks]
        if model.encoder_.columns[column] in model.missing_effects_:
            ticks, names = [*ticks, edges[-1] + width / 2], [*names, "blank"]
            values, edges = np.r_[values, np.nan], np.r_[edges, edges[-1] + width]
        return cls(values, edges, ticks, names, bool(levels))

    def places(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Where rows are drawn: anywhere in their strip, and far values in the outermost."""
        if not self.is_factor:
            x = x.clip(self.values[0], np.nanmax(self.values))
        strips = np.searchsorted(self.values, x).clip(max=len(self.values) - 1)
        found = self.values[strips]
        has_strip = (np.isnan(x) & np.isnan(found)) | (found == x if self.is_factor else found >= x)
        within = rng.uniform(0.2, 0.8, len(x)) * np.diff(self.edges)[strips]
        return np.where(has_strip, self.edges[strips] + within, np.nan)


def hinge_partition(
    model: "NNMARSClassifier",
    X: Any,
    y: Any = None,
    *,
    features: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Two columns' knots, which cut the plane into rectangles, and the boundary between classes.

    Parameters
    ----------
    model : NNMARSClassifier
        A fitted model.
    X : table
        Its rows are drawn as dots. The columns that are not drawn add their mean effect over it.
    y : array
        The classes, which colour the dots.
    features : two names or positions
        By default, the two strongest columns of numbers.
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
    >>> ax = oh.plot.hinge_partition(model, X, y)

    References
    ----------
    Guyomard, Barbosa and Fillatre (2022), Adaptive splines-based logistic regression with a ReLU
    neural network.
    """
    check_row_order(X, y=y)
    matrix = model._encode(X)
    ranked = sorted(strongest_columns(model), key=lambda column: column in model.encoder_.levels)
    pair = _pair(model, features, np.sort(ranked[:2]))
    ax, curves, shown = get_axes(ax, (6.4, 5)), model.curves_, thinned(matrix)
    rest = model._score(shown).mean() - _joint_effect(model, pair, *shown[:, pair].T).mean()
    u, v = (np.linspace(*_span(model, column), 200) for column in pair)
    score = rest + _joint_effect(model, pair, *np.meshgrid(u, v))

    count = len(model.ordered_classes_)
    colours = [BLUE, ORANGE] if count == 2 else colormaps["viridis"](np.linspace(0, 0.9, count))
    cuts = np.unique(model.thresholds_)
    limits = [min(score.min(), cuts[0]) - 1, *cuts, max(score.max(), cuts[-1]) + 1]
    ax.contourf(u, v, score, limits, colors=colours, alpha=0.12)
    if len(crossed := cuts[(cuts > score.min()) & (cuts < score.max())]):
        ax.contour(u, v, score, crossed, colors=RED, linewidths=2, linestyles="solid")
        ax.plot([], [], color=RED, linewidth=2, label="even odds")
    terms, inner = curves.starts[pair], model.extents_.is_inner(model.knots_)
    for term, line in zip(terms, (ax.axvline, ax.axhline), strict=True):
        for knot in model.knots_[term][inner[term]]:
            line(knot, color="black", linewidth=0.9)
    if inner[terms].any():
        ax.plot([], [], color="black", linewidth=0.9, label="knots")

    places = [shown[:, j].clip(*_span(model, j)) for j in pair]  # far values lie on the edge
    dots: dict[str, Any] = {"s": 9, "alpha": 0.6, "linewidths": 0}
    if y is None:
        ax.scatter(places[0], places[1], color=GREY, **dots)
    else:
        codes, found = encode_response(y, model.ordered_classes_, n_rows=len(matrix))
        positions = np.array([list(model.ordered_classes_).index(label) for label in found])
        ax.scatter(
            places[0],
            places[1],
            c=[colours[k] for k in positions[thinned(codes)]],
            **dots,
        )
        for k in positions[:: -(-len(positions) // 12)]:
            ax.plot(
                [], [], "o", color=colours[k], label=f" {literal(model.ordered_classes_[k], 20)}"
            )
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for axis, column in zip((ax.xaxis, ax.yaxis), pair, strict=True):
        axis.set_label_text(literal(model.encoder_.columns[column]))
        if levels := model.encoder_.levels.get(column):
            codes = common_levels(model, column)
            names = [literal(levels[code], 20) for code in codes]
            label_levels(ax, codes, names) if axis is ax.xaxis else ax.set_yticks(codes, names)
    if model.n_features_in_ > 2:
        ax.set_title("The other columns are held at their mean effect", fontsize="medium")
    return ax


def _pair(model: "NNMARSClassifier", features: Any, default: np.ndarray) -> np.ndarray:
    pair = default if features is None else chosen_columns(model, features)
    if len(set(pair)) != 2 or len(pair) != 2:
        raise ValueError(f"This plot needs two columns, not {len(set(pair))}.")
    return pair


def _span(model: "NNMARSClassifier", column: int) -> tuple[float, float]:
    """The bulk of a column, or the codes of its levels, with a margin."""
    if levels := model.encoder_.levels.get(column):
        return -0.4, len(levels) - 0.6
    low, high = bulk(model, column)
    margin = 0.04 * (high - low or 1)
    return low - margin, high + margin


def _joint_effect(model: "NNMARSClassifier", pair: np.ndarray, *values: np.ndarray) -> np.ndarray:
    """What two columns add at these values, with their products but with no third column's."""
    curves, levels = model.curves_, model.encoder_.levels
    given = {
        column: (np.round(x) if column in levels else x).astype(np.float64).ravel()
        for column, x in zip(pair.tolist(), values, strict=True)
    }
    total = sum(curves.column_effect(column, x) for column, x in given.items())
    for k in curves.pairs.get((min(given), max(given)), []):
        first, second = (p(given[p.column], p.column in levels) for p in curves.extras[k])
        total = total + curves.weights[k] * first * second
    return np.reshape(total, values[0].shape)
