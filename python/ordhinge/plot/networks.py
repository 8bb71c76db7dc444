"""Draw a network."""

import re
import textwrap
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from ordhinge._inputs.options import check_choice
from ordhinge.plot.canvas import BLUE, RED, get_axes, literal
from ordhinge.plot.graph_layout import layout

if TYPE_CHECKING:
    from ordhinge.network.result import Network

_MAX_LABELS = 200


def network(net: "Network", *, labels: str | None = "taxon", ax: Axes | None = None) -> Axes:
    """Draw the nodes that have an edge, sized by degree and coloured by module.

    Positive edges are solid blue and negative ones dashed red; a stronger edge is wider. `labels`
    is "taxon" (the lowest named rank, or the name if there is none), "name" or None. Where labels
    would overlap, the node with more edges keeps its own.
    """
    check_choice(labels, "labels", ("taxon", "name", None))
    shown, ends = np.unique(net.edge_indices.ravel(), return_inverse=True)
    side = np.clip(0.8 * np.sqrt(len(shown)), 6, 13)
    ax = get_axes(ax, (side, side))
    ax.set_axis_off()
    if not len(shown):
        text = "\n".join(textwrap.fill(line, 60) for line in net.summary().splitlines())
        ax.text(0.5, 0.5, text, ha="center", va="center", parse_math=False, transform=ax.transAxes)
        return ax

    nodes, edges, ends = net.nodes.iloc[shown], net.edges, ends.reshape(-1, 2)
    module, degree = nodes["module"].to_numpy(), nodes["degree"].to_numpy()
    within = module[ends[:, 0]] == module[ends[:, 1]]
    # In a dense graph, longer edges between modules draw the modules apart.
    apart = np.clip(len(ends) / len(shown), 1, 3)
    z = layout(len(shown), ends, np.where(within, 1, apart))
    points = np.column_stack([z.real, z.imag])

    scale = np.clip(np.sqrt(200 / len(shown)), 0.25, 1.5)
    strength = np.nan_to_num(abs(edges["weight"].to_numpy()))
    widths = scale * (0.4 + 2 * strength / max(strength.max(), 1e-12))
    positive = edges["sign"].to_numpy() > 0
    legend = []
    for name, rows, colour, dashes in (
        ("positive", positive, BLUE, "solid"),
        ("negative", ~positive, RED, "dashed"),
    ):
        segments = list(points[ends[rows]])
        ax.add_collection(
            LineCollection(segments, linewidths=widths[rows], color=colour, ls=dashes, alpha=0.65)
        )
        legend.append(Line2D([], [], color=colour, ls=dashes, label=f"{rows.sum():,} {name}"))
    palette = colormaps["Set3"]((module - 1) % 12)
    areas = scale**2 * (25 + 12 * degree / max(1, degree.mean() / 3))
    ax.scatter(z.real, z.imag, s=areas, c=palette, edgecolors="0.25", linewidths=0.5, zorder=3)
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.05)
    ax.legend(handles=legend, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    hidden = len(net.table.kept) - len(shown)
    title = f"{len(shown):,} linked variables" + (f" ({hidden:,} unlinked)" if hidden else "")
    ax.set_title(title, loc="left", fontsize=11)
    if labels is not None:
        lineages = nodes["taxonomy"] if labels == "taxon" and "taxonomy" in nodes else [""] * len(z)
        names = [
            _taxon(lineage) or name for name, lineage in zip(nodes.index, lineages, strict=True)
        ]
        _label(ax, points, names, areas, size=9 if len(shown) <= 50 else 7)
    return ax


def _taxon(lineage: str) -> str:
    """The lowest named rank above the species, whose name alone says little."""
    ranks = [rank.strip() for rank in re.split("[;|]", lineage)]
    named = [re.sub(r"^\w+?__", "", rank) for rank in ranks if not rank.startswith("s__")]
    return next((name for name in reversed(named) if name), "")


def _label(ax: Axes, points: np.ndarray, names: list[str], areas: np.ndarray, size: float) -> None:
    """Label the largest nodes first, skipping a label that would overlap an earlier one."""
    span = 1.1 * np.maximum(np.ptp(points, axis=0), 1e-6)
    on_page = points * np.min(np.array(ax.bbox.size) * 72 / ax.figure.dpi / span)
    centres, halves = np.empty((0, 2)), np.empty((0, 2))
    for k in np.argsort(-areas, kind="stable"):
        text, lift = literal(names[k], 24), np.sqrt(areas[k]) / 2 + 1
        centre, half = on_page[k] + (0, lift), np.array([0.3 * len(text), 0.55]) * size
        if len(centres) < _MAX_LABELS and not (abs(centres - centre) < halves + half).all(1).any():
            centres, halves = np.vstack([centres, centre]), np.vstack([halves, half])
            label = ax.annotate(
                text, points[k], (0, lift), textcoords="offset points", ha="center", va="bottom"
            )
            label.set(fontsize=size, zorder=4, in_layout=False)
