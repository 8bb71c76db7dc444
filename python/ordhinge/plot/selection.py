"""Plots of a knockoff selection, of variables or of edges."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ordhinge._inputs import to_numpy
from ordhinge.plot.canvas import BLUE, GREY, RED, get_axes, literal

_MAX_NAMES = 60


def statistics(result: Any, *, ax: Axes | None = None) -> Axes:
    """The positive scores in rising order, with the cut that selects: the slides' figure.

    `result` is a fitted `KnockoffSelector` or a `Network`.
    """
    table, unit = _scored(result)
    shown = table[(table["score"] > 0) | table["selected"]].sort_values("score", kind="stable")
    chosen, scores = shown["selected"].to_numpy(bool), shown["score"].to_numpy()
    ax = _named_axes(ax, shown.index, f"{unit} with a positive score, in rising order")
    for rows, colour, label in (~chosen, GREY, "not selected"), (chosen, BLUE, "selected"):
        ax.plot(np.flatnonzero(rows), scores[rows], "o", ms=4, color=colour, label=label)
    if chosen.any() and not chosen.all():
        lowest = scores[chosen].min()
        cut = (lowest + scores[scores < lowest].max(initial=0)) / 2
        ax.axhline(cut, color=RED, ls="dashed", lw=1, label="cut")
    ax.set(ylabel="score", title=f"{chosen.sum():,} of {len(table):,} {unit} selected")
    ax.set_ylim(bottom=0)
    ax.legend(loc="upper left", frameon=False)
    return ax


def detection_rates(result: Any, *, truth: Any = None, ax: Axes | None = None) -> Axes:
    """How often each variable or edge was selected.

    `result` is a fitted `KnockoffSelector` or a `Network`, for the rates over its draws. Or it
    stacks the selections of repeated experiments: boolean masks, or adjacency matrices. `truth`,
    a mask or an adjacency matrix, marks the true ones with crosses, as the slides do.
    """
    true = None if truth is None else to_numpy(truth) != 0
    if hasattr(result, "candidates") or hasattr(result, "get_params"):
        table, unit = _scored(result)
        rates, over = table["frequency"], "draws"
        marked, names = table["selected"].to_numpy(bool), ("not selected", "selected")
        if true is not None and true.ndim == 2:
            position = pd.Index(result.names).get_indexer
            true = true[position(table["source"]), position(table["target"])]
    else:
        stack, unit, over = to_numpy(result) != 0, "variables", "repetitions"
        if stack.ndim not in (2, 3):
            raise ValueError(f"Expected a stack of masks or matrices, not shape {stack.shape}.")
        shares = stack.mean(axis=0)
        if stack.ndim == 3:
            pairs = np.triu((shares > 0) | (False if true is None else true), 1)
            shares, true, unit = shares[pairs], None if true is None else true[pairs], "pairs"
        rates, marked, names = pd.Series(shares), np.zeros(len(shares), bool), ("", "")
    if true is not None:
        if true.shape != rates.shape:
            raise ValueError(f"truth has shape {true.shape}, but there are {len(rates)} {unit}.")
        marked, names = true, ("false", "true")
    ax = _named_axes(ax, rates.index, unit)
    for rows, style, colour, label in zip(
        (~marked, marked), "ox", (GREY, BLUE), names, strict=True
    ):
        ax.plot(np.flatnonzero(rows), rates[rows], style, ms=5, mfc="none", c=colour, label=label)
    ax.set(ylabel=f"detection rate over {over}", ylim=(-0.04, 1.04))
    if names[0]:
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    return ax


def _scored(result: Any) -> tuple[pd.DataFrame, str]:
    if hasattr(result, "candidates"):
        table = result.candidates
        names = [f"{a} - {b}" for a, b in zip(table["source"], table["target"], strict=True)]
        return table.set_axis(names), "candidate edges"
    if not hasattr(result, "results_"):
        raise ValueError("Expected a Network, or a KnockoffSelector that has been fitted.")
    return result.results_, "variables"


def _named_axes(ax: Axes | None, names: pd.Index, xlabel: str) -> Axes:
    """Axes with the names below them, if there are few enough to read."""
    named = len(names) <= _MAX_NAMES and not isinstance(names, pd.RangeIndex)
    ax = get_axes(ax, (max(6.4, 0.15 * len(names) + 1), 5) if named else (7.5, 4.2))
    if named:
        ax.set_xticks(range(len(names)), [literal(n, 26) for n in names], rotation=90, fontsize=8)
    else:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.set_xlabel(xlabel)
    return ax
