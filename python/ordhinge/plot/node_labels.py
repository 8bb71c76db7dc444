"""Labels of nodes that do not collide."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

# Where a label may stand: in one of these directions from its node, so many points away.
_DEGREES = 90, 270, 0, 180, 45, 135, 315, 225, 20, 160, 340, 200, 70, 110, 290, 250
_GAPS = np.repeat([3, 8, 14, 22, 32], len(_DEGREES))
_TURNS = np.resize(np.radians(_DEGREES), len(_GAPS))
_DIRECTIONS = np.c_[np.cos(_TURNS), np.sin(_TURNS)]
_BACKING = {"boxstyle": "square,pad=0.08", "facecolor": "white", "alpha": 0.75, "linewidth": 0}


class NodeLabels(Artist):
    """Places its labels whenever the figure is drawn, so that they fit at any size or zoom.

    Each label takes a near place that hides few nodes, with a thin line to its own.
    One that would touch an earlier label, or leave the axes, in every place is not shown.
    """

    def __init__(
        self, ax: Axes, points: np.ndarray, radii: np.ndarray, texts: dict[int, str], size: float
    ) -> None:
        """`radii` are in points, and `texts` are by the position of their node, in order.

        Further `points` without a text keep labels off other marks.
        """
        super().__init__()
        self._ax, self._points, self._radii = ax, points, radii
        self._obstacles = list(ax.texts)
        style: dict[str, Any] = {"ha": "center", "va": "center", "size": size, "bbox": _BACKING}
        self._labels = {
            k: ax.annotate(text, points[k], (0, 0), textcoords="offset points", **style)
            for k, text in texts.items()
        }
        for label in self._labels.values():
            label.set(zorder=5, in_layout=False)
        self._leaders = LineCollection([], color="black", linewidth=0.45, zorder=4)
        ax.add_collection(self._leaders, autolim=False)
        self.set(zorder=0, in_layout=False)  # so it is drawn before the labels
        ax.add_artist(self)

    def draw(self, renderer: Any) -> None:
        point = renderer.points_to_pixels(1)
        nodes, radii = self._ax.transData.transform(self._points), self._radii * point
        low, high = self._ax.bbox.get_points()
        extents = [text.get_window_extent(renderer).get_points() for text in self._obstacles]
        boxes = np.reshape(extents, (-1, 2, 2))
        centres, halves = boxes.mean(axis=1), np.ptp(boxes, axis=1) / 2
        worth = np.ones(len(nodes))
        worth[list(self._labels)] = 4
        leaders = []
        for k, label in self._labels.items():
            label.set_visible(True)
            half = np.array(label.get_window_extent(renderer).size) / 2 + 0.6 * point
            tips = nodes[k] + _DIRECTIONS * (radii[k] + _GAPS[:, None] * point)
            spots = tips + np.sign(_DIRECTIONS.round(6)) * half
            free = ~_overlap(spots, half, centres, halves).any(axis=1)
            free &= ((spots - half >= low) & (spots + half <= high)).all(axis=1)
            for share in 0.3, 0.6, 0.85:  # nor may the line cross a label
                free &= ~_overlap(nodes[k] + share * (tips - nodes[k]), 0, centres, halves).any(1)
            near = np.flatnonzero((abs(nodes - nodes[k]) < 2 * half + 45 * point).all(axis=1))
            hidden = _overlap(spots, half, nodes[near], radii[near, None] + point) @ worth[near]
            best = np.where(free, hidden + _GAPS / 12, np.inf).argmin()
            label.set_visible(bool(free[best]))
            if free[best]:
                label.xyann = tuple((spots[best] - nodes[k]) / point)
                line = np.linspace(tips[best], nodes[k], 6, endpoint=False)
                centres = np.vstack([centres, spots[best], line])
                halves = np.vstack([halves, half, np.zeros_like(line)])
                leaders.append([nodes[k] + _DIRECTIONS[best] * radii[k], tips[best]])
        self._leaders.set_segments(list(map(self._ax.transData.inverted().transform, leaders)))


def _overlap(spots: np.ndarray, half: Any, centres: np.ndarray, halves: np.ndarray) -> np.ndarray:
    """Whether a box at each spot meets each of the others. Their sizes are given in halves."""
    return (abs(spots[:, None] - centres) < halves + half).all(axis=2)
