"""Draw a network, or the networks of two groups side by side."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.lines import Line2D

from ordhinge.plot.canvas import BLUE, RED, literal, new_figure
from ordhinge.plot.node_labels import NodeLabels
from ordhinge.plot.scene import Scene, ends_of

if TYPE_CHECKING:
    from ordhinge.network.comparison import Comparison
    from ordhinge.network.result import Network

MARK = "#FFD94A"  # behind the pairs that differ
_SIGNS = (1, "positive", BLUE, "solid"), (-1, "negative", RED, (0, (3, 1.5)))
_LEGEND, _TITLE = 2.1, 0.3  # inches
_AROUND = np.exp(1j * np.radians(135 - 15 * np.arange(24)))  # places for a disc's number
_NO_PAIRS = np.empty((0, 2), int)
_LETTERS = 330  # in all the labels of a crowded figure
_NAMED_FROM = 5  # nodes, before a module gets a disc and its number


def network(
    net: "Network",
    *,
    color_by: Any = "module",
    size_by: Any = "degree",
    labels: str | None = "short",
    max_labels: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the nodes that have an edge, with each module in a disc of its own.

    Positive edges are solid blue and negative ones dashed red. A stronger edge is wider, and edges
    between modules are paler.

    Parameters
    ----------
    net : Network
        A result of `infer_network`, or a subnetwork.
    color_by : str, Series, dict or None
        "module", a rank such as "phylum", "table", another column of `net.nodes`, or your own
        classes or numbers by variable name. Classes beyond the 16 largest are grey.
    size_by : str, Series, dict or None
        A numeric column of `net.nodes`, such as "abundance" or "betweenness", or your own numbers.
    labels : {"short", "taxon", "name", None}
        "short" is the `label` of `net.nodes`, and "taxon" the lowest named rank above the species.
    max_labels : int
        How many of the largest nodes to label: by default all of a small network, and up to 30 of
        a large one. A label that would touch another is left out.
    ax : Axes
        By default a new figure is made.

    Returns
    -------
    Axes
        `ax.figure.savefig("network.pdf")` saves it.

    Examples
    --------
    >>> import ordhinge as oh
    >>> net = oh.infer_network(oh.simulate.zero_inflated_network(300, 20).table)
    >>> ax = oh.plot.network(net, size_by="betweenness", max_labels=5)

    References
    ----------
    Blondel et al. (2008). Fast unfolding of communities in large networks. Journal of Statistical
    Mechanics, P10008.

    Gansner, Koren and North (2004). Graph drawing by stress majorization. Graph Drawing 2004.
    """
    scene = Scene.of_network(
        net, color_by=color_by, size_by=size_by, labels=labels, max_labels=max_labels
    )
    return draw_network(net, scene, ax)


def comparison(
    result: "Comparison",
    *,
    color_by: Any = "module",
    size_by: Any = "degree",
    labels: str | None = "short",
    max_labels: int | None = None,
    ax: Sequence[Axes] | None = None,
) -> np.ndarray:
    """Draw two groups' networks on one layout, with a yellow band behind each pair that differs.

    Only those pairs are evidence of a difference. Any other edge that one side lacks may just
    have missed the cut there. Modules are those of both groups' edges together.

    Parameters
    ----------
    result : Comparison
        A result of `compare_networks`.
    color_by, size_by, labels, max_labels
        As in `network`. A measure such as "degree" is the mean of the two groups'. If pairs differ,
        only their nodes are labelled, unless `max_labels` asks for more.
    ax : two Axes
        By default a new figure is made.

    Returns
    -------
    array of two Axes

    Examples
    --------
    >>> import ordhinge as oh
    >>> table = oh.simulate.zero_inflated_network(300, 20).table
    >>> left, right = oh.plot.comparison(oh.compare_networks(table, by=["a", "b"] * 150))

    References
    ----------
    Gansner, Koren and North (2004). Graph drawing by stress majorization. Graph Drawing 2004.
    """
    scene = Scene.of_comparison(
        result, color_by=color_by, size_by=size_by, labels=labels, max_labels=max_labels
    )
    return draw_comparison(result, scene, ax)


def draw_network(net: "Network", scene: Scene, ax: Axes | None = None) -> Axes:
    (ax,) = _panels(scene, 1) if ax is None else [ax]
    if not scene.shown.any():
        _explain(ax, net.summary())
        return ax
    panel = _Panel(ax, scene)
    panel.add_edges(net, net.edges["weight"].abs().max())
    panel.add_nodes()
    linked, unlinked = scene.shown.sum(), np.sum(~scene.shown)
    panel.add_title(f"{linked:,} linked variables" + f" ({unlinked:,} unlinked)" * bool(unlinked))
    signs = net.edges["sign"]
    panel.add_legend(
        [
            Line2D([], [], color=colour, ls=dashes, label=f"{name} ({np.sum(signs == sign):,})")
            for sign, name, colour, dashes in _SIGNS
        ]
    )
    return ax


def draw_comparison(
    result: "Comparison", scene: Scene, ax: Sequence[Axes] | None = None
) -> np.ndarray:
    axes = np.ravel(np.array(_panels(scene, 2) if ax is None else ax, object))
    if len(axes) != 2:
        raise ValueError(f"ax must be two axes, one for each group, not {len(axes)}.")
    if not scene.shown.any():
        _explain(axes[0], result.summary())
        axes[1].set_axis_off()
        return axes
    nets = [result.networks[level] for level in result.levels]
    differing = ends_of(result.differences, nets[0])
    strongest = np.nanmax([0, *(net.edges["weight"].abs().max() for net in nets)])
    for side, level, net in zip(axes, result.levels, nets, strict=True):
        panel = _Panel(side, scene)
        panel.add_edges(net, strongest, differing)
        panel.add_nodes(differing)
        counts = f"{len(net.table.samples):,} samples, {len(net.edges):,} edges"
        panel.add_title(f"{literal(level)}: {counts}")
    edges = [Line2D([], [], color=colour, ls=ls, label=name) for _, name, colour, ls in _SIGNS]
    edges.append(Line2D([], [], color=MARK, lw=5, label=f"differs ({len(differing):,})"))
    panel.add_legend(edges)
    return axes


def _panels(scene: Scene, count: int) -> list[Axes]:
    """A new figure, as wide as a journal's page unless the nodes need more room."""
    side = np.clip(0.36 * np.sqrt(scene.shown.sum()), 5.1 if count == 1 else 4.2, 8.5)
    width, height = count * side + _LEGEND, side + _TITLE
    figure = new_figure((width, height), arranged=False)
    boxes = ((k * side / width, 0, side / width, side / height) for k in range(count))
    return [figure.add_axes(box, xticks=[], yticks=[]) for box in boxes]


def _explain(ax: Axes, summary: str) -> None:
    text = "\n".join(textwrap.fill(line, 70) for line in summary.splitlines()[:2])
    ax.text(0.05, 0.5, text, va="center", size=9, parse_math=False, transform=ax.transAxes)
    ax.set_axis_off()


def _worth_labelling(sizes: np.ndarray, labels: list[str]) -> int:
    """All of a small graph's nodes, or else the largest, less any that tie with the next."""
    if len(labels) <= 60 and sum(map(len, labels)) <= 2 * _LETTERS:
        return len(labels)
    count = int(np.clip(_LETTERS / np.mean(list(map(len, labels))), 1, min(30, len(labels) - 1)))
    return int(np.sum(sizes > np.sort(sizes)[-count - 1])) or count


class _Panel:
    """Axes on which a scene is drawn, with marks in proportion to the room for each node."""

    def __init__(self, ax: Axes, scene: Scene) -> None:
        self.ax, self.scene = ax, scene
        z, centres, radii = scene.layout
        self.points, middles = np.c_[z.real, z.imag], np.c_[centres.real, centres.imag]
        low = (middles - radii[:, None]).min(axis=0)
        high = (middles + radii[:, None]).max(axis=0)
        span = np.maximum(high - low + 2, 8) * 1.08
        room = np.array(ax.bbox.size) * 72 / ax.figure.dpi
        self.unit = np.min(room / span)  # points
        x, y = (low + high + np.outer([-1, 1], room / self.unit)).T / 2
        ax.set(xlim=x, ylim=y, aspect="equal")
        ax.set_axis_off()

        numbers, sizes = np.unique(scene.nodes["module"][scene.shown], return_counts=True)
        named = (sizes >= _NAMED_FROM) & (len(sizes) > 1)
        widths = 2 * radii[named] + 1.2
        discs = EllipseCollection(
            widths, widths, 0, units="xy", offsets=middles[named], offset_transform=ax.transData
        )
        discs.set(color="0.95", linewidth=0, zorder=0.5)
        ax.add_collection(discs, autolim=False)
        style: dict[str, Any] = {
            "size": 6.5,
            "weight": "bold",
            "color": "0.35",
            "zorder": 4,
            "clip_on": True,
        }
        for number, middle, width in zip(numbers[named], middles[named], widths, strict=True):
            spots = complex(*middle) + (width / 2 + 4 / self.unit) * _AROUND
            clear = (abs(spots[:, None] - centres) - radii - 0.6).min(axis=1) * self.unit
            spot = spots[clear.round().argmax()]
            ax.text(spot.real, spot.imag, str(number), ha="center", va="center", **style)

    def add_edges(self, net: "Network", strongest: float, marked: np.ndarray = _NO_PAIRS) -> None:
        """If pairs are `marked`, the other edges fade."""
        ends, modules = net.kept_ends, self.scene.nodes["module"].to_numpy()
        scale = np.clip(self.unit / 11, 0.45, 1.2)
        weights = np.nan_to_num(net.edges["weight"].abs().to_numpy(float) / (strongest or 1))
        widths = scale * (0.4 + 1.8 * weights)
        between = modules[ends[:, 0]] != modules[ends[:, 1]]
        alphas = np.where(between, np.clip(3.5 / np.sqrt(between.sum() + 1), 0.06, 0.45), 0.75)
        if len(marked):
            bands = list(self.points[marked])
            self.ax.add_collection(
                LineCollection(bands, color=MARK, lw=2 + 4 * scale, capstyle="round", zorder=1),
                autolim=False,
            )
            codes = [np.sort(pairs, axis=1) @ [len(modules), 1] for pairs in (ends, marked)]
            alphas = np.where(np.isin(*codes), 1, 0.55 * alphas)
        for sign, _, colour, dashes in _SIGNS:
            if (rows := net.edges["sign"].to_numpy() == sign).any():
                lines = LineCollection(list(self.points[ends[rows]]), color=colour, zorder=2)
                lines.set(linewidth=widths[rows], linestyle=dashes, alpha=alphas[rows])
                self.ax.add_collection(lines, autolim=False)

    def add_nodes(self, marked: np.ndarray = _NO_PAIRS) -> None:
        """The nodes of `marked` pairs are labelled before the largest."""
        scene, shown = self.scene, np.flatnonzero(self.scene.shown)
        widths, colours = self._width(scene.sizes.values[shown]), scene.colours.values[shown]
        points, labels = self.points[shown], [literal(scene.labels[k], 36) for k in shown]
        x, y = points.T
        self.ax.scatter(x, y, widths**2, colours, edgecolors="0.2", linewidths=0.35, zorder=3)
        first = list(dict.fromkeys(shown.searchsorted(marked.ravel()).tolist()))
        largest = np.lexsort((-scene.nodes["degree"].to_numpy()[shown], -widths)).tolist()
        count = scene.max_labels
        if count is None:
            count = min(len(first), 40) or _worth_labelling(widths, labels)
        texts = {k: labels[k] for k in list(dict.fromkeys([*first, *largest]))[:count]}
        bands = np.linspace(self.points[marked[:, 0]], self.points[marked[:, 1]], 7).reshape(-1, 2)
        radii = np.r_[widths / 2, np.full(len(bands), 2)]
        NodeLabels(self.ax, np.r_[points, bands], radii, texts, 7 if len(shown) <= 30 else 6)

    def _width(self, share: Any) -> Any:
        """A node's diameter in points. Its area grows with `share`."""
        return min(self.unit, 11) * np.sqrt(0.2 + 0.7 * share)

    def add_title(self, text: str) -> None:
        self.ax.set_title(text, loc="left", x=0.03, y=1, fontsize=9)

    def add_legend(self, edges: list[Line2D]) -> None:
        def dot(text: str, colour: str, width: float) -> Line2D:
            label = literal(text, 36)
            return Line2D(
                [], [], ls="", marker="o", ms=width, mfc=colour, mec="0.2", mew=0.35, label=label
            )

        colours, sizes = self.scene.colours, self.scene.sizes
        sections = [
            (colours.title, [dot(text, colour, 6) for text, colour in colours.legend]),
            (sizes.title, [dot(text, "0.85", self._width(share)) for text, share in sizes.legend]),
            ("edges", edges),
        ]
        handles: list[Line2D] = []
        headings = []
        for title, entries in sections:
            if entries:
                headings.append(len(handles))
                handles += [Line2D([], [], ls="", label=literal(title, 28)), *entries]
        legend = self.ax.legend(
            handles=handles,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            fontsize=6.5,
            borderaxespad=0,
            labelspacing=0.55,
            handletextpad=0.7,
        )
        for k in headings:
            legend.get_texts()[k].set(weight="bold")
