"""Draw a network's hidden factors."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ordhinge._inputs.lineages import short_labels
from ordhinge.network.factors import explained, followed
from ordhinge.plot.canvas import BLUE, RED, literal, new_figure

if TYPE_CHECKING:
    from ordhinge.network.result import Network

_VARIABLES_SHOWN, _LEVELS_SHOWN = 10, 12


def hidden_factors(net: "Network", *, most: int = 4, ax: np.ndarray | None = None) -> np.ndarray:
    """Draw a row for each of the strongest hidden factors.

    On the left are the variables that it moves most. On the right are the samples' values, against
    the column of the metadata that the factor follows best, or else as a histogram.

    Parameters
    ----------
    net : Network
        A result of `infer_network` that has hidden factors.
    most : int
        How many factors to draw.
    ax : array of Axes
        Two for each factor, in rows. By default a new figure is made.

    Returns
    -------
    array of Axes

    Examples
    --------
    >>> import ordhinge as oh
    >>> table = oh.simulate.zero_inflated_network(300, 20).table
    >>> axes = oh.plot.hidden_factors(oh.infer_network(table, hidden_factors=1))
    """
    shares = explained(net)[:most]
    if shares.empty:
        raise ValueError("The network has no hidden factor to draw.")
    if ax is None:
        ax = new_figure((10, 2.3 * len(shares) + 0.3)).subplots(len(shares), 2, squeeze=False)
    taxonomy = dict(zip(net.names, net.table.taxonomy or (), strict=False))
    for (left, right), (factor, share) in zip(
        np.reshape(ax, (-1, 2)), shares.items(), strict=False
    ):
        loadings = net.loadings[factor]
        top = loadings[loadings.abs().nlargest(_VARIABLES_SHOWN).index].sort_values()
        left.barh(range(len(top)), top, color=[BLUE if value > 0 else RED for value in top])
        labels = [literal(label, 32) for label in short_labels(top.index, taxonomy)]
        left.set_yticks(range(len(top)), labels, fontsize=8)
        left.axvline(0, color="0.3", lw=0.8)
        left.set(xlabel="loading", xlim=(-1, 1), xticks=np.linspace(-1, 1, 5))
        left.set_title(
            f"{factor}: {share:.0%} of the latent variance", loc="left", y=1, fontsize=10
        )
        columns = followed(net, str(factor))
        if net.table.metadata is None or columns.empty:
            right.hist(net.factors[factor], bins=25, histtype="stepfilled", color=BLUE)
            right.set(xlabel=factor, ylabel="samples")
            right.locator_params(axis="y", integer=True)
        else:
            _against(right, net.table.metadata[columns.index[0]], net.factors[factor])
            right.set_title(f"R² {columns.iloc[0]:.2f}", loc="right", y=1, fontsize=10)
        for side in left, right:
            side.spines[["top", "right"]].set_visible(False)
    return ax


def _against(ax: Axes, column: pd.Series, factor: pd.Series) -> None:
    known = column.notna().to_numpy()
    column, values = column[known], factor.to_numpy()[known]
    name = literal(column.name)
    if column.dtype.kind in "iuf":
        ax.plot(column.to_numpy(float), values, "o", ms=3, alpha=0.6, color=BLUE)
        ax.set(xlabel=name, ylabel=factor.name)
        return
    codes, levels = pd.factorize(column)
    order = pd.Series(values).groupby(codes).median().argsort().to_numpy()
    places = order.argsort()[codes] + np.random.default_rng(0).uniform(-0.25, 0.25, len(codes))
    names = [literal(level, 24) for level in levels[order]] if len(levels) <= _LEVELS_SHOWN else []
    ax.set_yticks(range(len(names)), names, fontsize=8)
    ax.plot(values, places, "o", ms=3, alpha=0.6, color=BLUE)
    ax.set(xlabel=factor.name, ylabel=name)
