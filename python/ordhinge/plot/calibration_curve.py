"""Predicted against observed risk."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ordhinge._inputs import check_weights, to_numpy
from ordhinge._statistics import Z_95
from ordhinge.mars.calibration import calibration_groups
from ordhinge.plot.canvas import BLUE, GREEN, GREY, ORANGE, RED, get_axes, literal


def calibration(
    events: Any, risks: Any, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """The share of events against the mean risk, in ten groups by risk.

    Well calibrated risks lie on the diagonal. The bars are 95% Wilson intervals.

    Parameters
    ----------
    events : array
        True or False (1 or 0) for each row.
    risks : array or dict
        The probability of each event, or a dict of such arrays by the model's name. Take them from
        rows that the model was not fitted on.
    sample_weight : array
        How many times each row counts.
    ax : Axes
        Where to draw; by default, on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import ordhinge as oh
    >>> ax = oh.plot.calibration([0, 0, 1, 1], {"mine": [0.1, 0.4, 0.4, 0.9]})

    References
    ----------
    Wilson (1927), Probable inference, the law of succession, and statistical inference.
    """
    events = to_numpy(events).ravel()
    if not np.isin(events, (0, 1)).all():
        raise ValueError("events must be True or False for each row, such as y == 'ill'.")
    weights = check_weights(sample_weight, len(events))
    weights = np.ones(len(events)) if weights is None else weights
    named, ax = risks if isinstance(risks, Mapping) else {"": risks}, get_axes(ax, (5, 4.8))
    top = 0.0
    for (name, values), colour in zip(named.items(), cycle((BLUE, ORANGE, GREEN, RED))):
        values = to_numpy(values).astype(np.float64).ravel()
        if len(values) != len(events) or not ((values >= 0) & (values <= 1)).all():
            raise ValueError(f"risks must be {len(events):,} probabilities, one for each event.")
        predicted, observed, sizes = calibration_groups(events.astype(bool), values, weights)
        extra = Z_95**2 / sizes
        centre = (observed + extra / 2) / (1 + extra)
        half = np.sqrt(extra * observed * (1 - observed) + extra**2 / 4) / (1 + extra)
        ax.vlines(predicted, centre - half, centre + half, color=colour, alpha=0.4)
        ax.plot(predicted, observed, "o-", color=colour, markersize=4, label=f" {literal(name)}")
        top = max(top, *predicted, *(centre + half))
    ax.plot([0, top], [0, top], "--", color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlabel="predicted risk", ylabel="observed share", aspect="equal")
    if isinstance(risks, Mapping):
        ax.legend(loc="upper left", frameon=False)
    return ax
