"""Plots of a knockoff selection, of variables or of edges."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ordhinge._inputs import as_pandas, check_row_order, encode_response, to_numpy
from ordhinge.plot.canvas import BLUE, GREY, ORANGE, RED, get_axes, literal, new_figure

_MAX_NAMES = 60
_MOST_RANKED, _MOST_BARS = 30, 6


def statistics(result: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the evidence for each variable or edge, and mark those that were selected.

    A selection under the default rule shows its most probable variables by name, with their sets of
    near-copies. A network shows each candidate's probability. Under a published rule this is
    the paper's figure: the positive scores in rising order, with the cut.

    Parameters
    ----------
    result : KnockoffSelector or Network
        A fitted selector, or a result of `infer_network`.
    ax : Axes
        Where to draw. By default a new figure is made.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.ordinal_regression(200, 50)
    >>> ax = oh.plot.statistics(oh.KnockoffSelector().fit(X, y))

    References
    ----------
    Karmann, Gégout-Petit and Muller-Gueudin (2019), Penalized ordinal logistic regression using
    cumulative logits. hal-02354731.
    """
    table, unit = _scored(result)
    title = f"{table['selected'].sum():,} of {len(table):,} {unit} selected"
    measure = "probability" if table["probability"].notna().any() else "score"
    if measure == "probability" and "set" in table:
        return _ranked(table, title, ax)
    shown = table[(table[measure] > 0.01 * (measure == "probability")) | table["selected"]]
    shown = shown.sort_values(measure, kind="stable")
    chosen, values = shown["selected"].to_numpy(bool), shown[measure].to_numpy()
    ax = _named_axes(ax, shown.index, f"{unit} with some evidence, in rising order")
    for rows, colour, label in (~chosen, GREY, "not selected"), (chosen, BLUE, "selected"):
        ax.plot(np.flatnonzero(rows), values[rows], "o", ms=4, color=colour, label=label)
    if chosen.any() and not chosen.all():
        lowest = values[chosen].min()
        cut = (lowest + values[values < lowest].max(initial=0)) / 2
        ax.axhline(cut, color=RED, ls="dashed", lw=1, label="cut")
    ax.set(ylabel=measure, title=title)
    ax.set_ylim(bottom=0)
    ax.legend(loc="upper left", frameon=False)
    return ax


def _ranked(results: pd.DataFrame, title: str, ax: Axes | None) -> Axes:
    """A bar for each of the best terms. The members of a set stand together."""
    noted = results["selected"] | (results["set"] > 0)
    order = results.assign(noted=noted).sort_values(["noted", "rank"], ascending=[False, True])
    shown = order[: int(np.clip(noted.sum() + 5, 12, _MOST_RANKED))]
    leader = shown["rank"].where(shown["set"] == 0, shown.groupby("set")["rank"].transform("min"))
    shown = shown.iloc[np.lexsort((shown["rank"], leader))]
    ax, places = get_axes(ax, (7, 1.3 + 0.22 * len(shown))), np.arange(len(shown))
    chosen, in_set = shown["selected"].to_numpy(bool), shown["set"].to_numpy() > 0
    for rows, colour, label in (
        (chosen, BLUE, "selected"),
        (in_set & ~chosen, ORANGE, "in a set of near-copies"),
        (~in_set & ~chosen, GREY, "not selected"),
    ):
        if rows.any():
            ax.barh(places[rows], shown["probability"][rows], color=colour, label=label)
    for place, (number, chance) in enumerate(zip(shown["set"], shown["probability"], strict=True)):
        if number:
            ax.text(chance + 0.01, place, f"set {number}", va="center", fontsize=8)
    ax.set_yticks(places, [literal(name, 36) for name in shown.index], fontsize=8)
    ax.set(xlabel="probability that it matters", xlim=(0, 1.08), ylim=(len(shown) - 0.4, -0.6))
    ax.set_title(title)
    ax.legend(loc="lower right", frameon=False, fontsize=8)
    return ax


def selected_variables(
    selector: Any, X: Any, y: Any, *, most: int = 12, ax: np.ndarray | None = None
) -> np.ndarray:
    """Draw each selected variable against the outcome, and the best member of each set.

    A number is shown as its values in each class, with the median; a skewed one on a log scale that
    keeps zero. A category, or a number with few values, is shown as shares of the classes.

    Parameters
    ----------
    selector : KnockoffSelector
        A fitted one.
    X, y : table and array
        The data that it was fitted on, or others with the same columns.
    most : int
        How many variables to draw.
    ax : array of Axes
        One for each variable. By default a new figure is made.

    Returns
    -------
    array of Axes

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.ordinal_regression(200, 50)
    >>> axes = oh.plot.selected_variables(oh.KnockoffSelector().fit(X, y), X, y)
    """
    results, encoder = _scored(selector)[0], selector.encoder_
    X = as_pandas(X)
    check_row_order(X, y=y)
    matrix = encoder.transform(X, model="the selector", blanks=True)
    codes, classes = encode_response(y, selector.classes_, n_rows=len(matrix))
    ranked = results.assign(column=encoder.term_columns).sort_values("rank")
    leads = (ranked["set"] > 0) & ~ranked["set"].duplicated()
    shown = ranked[ranked["selected"] | leads].drop_duplicates("column")[:most]
    if shown.empty:
        raise ValueError("Nothing was selected, and there is no set, so there is nothing to draw.")
    if ax is None:
        width = min(4, len(shown))
        height = -(-len(shown) // width)
        figure = new_figure((max(3 * width, 4), 2.8 * height))
        ax = np.array([figure.add_subplot(height, width, k + 1) for k in range(len(shown))])
    labels = [literal(label, 20) for label in classes]
    for panel, (column, number) in zip(
        np.ravel(ax), shown[["column", "set"]].to_numpy(), strict=False
    ):
        block = matrix[:, encoder.term_columns == column]
        known = ~np.isnan(block[:, 0])
        if levels := encoder.levels.get(column):
            level = (block[known] @ np.arange(1, block.shape[1] + 1)).astype(int)
            _shares(panel, level, levels, codes[known], labels)
        elif len((found := np.unique(block[known, 0], return_inverse=True))[0]) <= _MOST_BARS:
            _shares(panel, found[1], [f"{value:g}" for value in found[0]], codes[known], labels)
        else:
            _values(panel, block[known, 0], codes[known], labels)
        name = literal(encoder.columns[column], 32)
        panel.set_title(f"{name} (set {number})" if number else name, fontsize=9)
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=8)
    return ax


def _values(ax: Axes, values: np.ndarray, codes: np.ndarray, labels: list[str]) -> None:
    jitter = np.random.default_rng(0).uniform(-0.28, 0.28, len(codes))
    ax.plot(
        codes + jitter,
        values,
        "o",
        ms=2.5,
        color=BLUE,
        mew=0,
        alpha=min(0.8, 15 / len(codes) ** 0.6),
    )
    medians = pd.Series(values).groupby(codes).median()
    ax.hlines(medians, medians.index - 0.36, medians.index + 0.36, color=RED, zorder=3)
    positive = values[values > 0]
    if values.min() >= 0 and len(positive) and positive.max() > 20 * np.median(positive):
        ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(np.quantile(positive, 0.05))))
    ax.set_xticks(range(len(labels)), labels, rotation=20 if len("".join(labels)) > 26 else 0)


def _shares(
    ax: Axes, level: np.ndarray, levels: list[str], codes: np.ndarray, labels: list[str]
) -> None:
    counts = np.zeros((len(labels), len(levels)))
    np.add.at(counts, (codes, level), 1)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    colours = colormaps["viridis"](np.linspace(0, 0.9, len(labels)))
    for share, top, colour, label in zip(
        shares, shares.cumsum(axis=0), colours, labels, strict=True
    ):
        ax.bar(range(len(levels)), share, bottom=top - share, color=colour, label=label)
    names = [literal(name, 12) for name in levels]
    ax.set_xticks(range(len(levels)), names, rotation=45 if len("".join(names)) > 26 else 0)
    ax.set_ylabel("share of each class", fontsize=8)
    if len(labels) <= 8:
        ax.legend(fontsize=7, reverse=True)


def detection_rates(result: Any, *, truth: Any = None, ax: Axes | None = None) -> Axes:
    """Draw how often each variable or edge beat its knockoff, or was selected.

    Parameters
    ----------
    result : KnockoffSelector, Network or array
        A fitted result, for the rates over its draws. Or the stacked selections of repeated
        experiments: boolean masks, or adjacency matrices.
    truth : array
        A mask or an adjacency matrix. The true ones are marked with crosses.
    ax : Axes
        Where to draw. By default a new figure is made.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, coef, _ = oh.simulate.ordinal_regression(200, 50)
    >>> ax = oh.plot.detection_rates(oh.KnockoffSelector().fit(X, y), truth=coef)

    References
    ----------
    Karmann, Gégout-Petit and Muller-Gueudin (2019), Penalized ordinal logistic regression using
    cumulative logits. hal-02354731.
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
    if over == "draws" and unit == "variables" and len(rates) > _MAX_NAMES:
        for place in np.flatnonzero(marked)[:15].tolist():
            name = literal(rates.index[place], 24)
            ax.annotate(
                name,
                (place, rates.iloc[place]),
                (0, -6),
                textcoords="offset points",
                rotation=90,
                ha="center",
                va="top",
                fontsize=7,
            )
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
