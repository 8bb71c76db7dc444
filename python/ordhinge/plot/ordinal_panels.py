"""The panels on which an ordinal model's predictions are drawn along one column."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ordhinge._inputs import listing
from ordhinge.ordinal.terms import level_codes
from ordhinge.plot.canvas import GREY, get_axes, literal, new_figure

_MAX_PANELS = 8


class Panels:
    """Typical rows along one column, with axes to draw them on for each value of another."""

    def __init__(self, model: Any, X: Any, feature: Any, by: Any, ax: Any) -> None:
        model._check_fitted()
        self.encoder = encoder = model.encoder_
        self.matrix = encoder.transform(X, blanks=model._allows_blanks())
        self.j, self.by = (
            self._position(feature, "feature"),
            None if by is None else self._position(by, "by"),
        )
        if self.j == self.by:
            raise ValueError("by must be another column than feature.")
        self.is_factor, self.observed = self.j in encoder.levels, self._values(self.j)
        self.grid = encoder.levels.get(self.j) or np.linspace(
            self.observed.min(), self.observed.max(), 200
        )
        if not self.is_factor and len(distinct := np.unique(self.observed)) == 2:
            self.grid, self.is_factor = distinct.tolist(), True
        self.x = np.arange(len(self.grid)) if self.is_factor else self.grid
        self.splits = [None] if self.by is None else self._splits(self.by)
        if by is None:
            ax = get_axes(ax, (7.5, 4.2))
        elif ax is None:
            figure = new_figure((1.5 + 3.2 * len(self.splits), 4.2))
            ax = figure.subplots(1, len(self.splits), sharey=True, squeeze=False)
        self.axes = np.ravel(ax)
        if len(self.axes) != len(self.splits):
            raise ValueError(f"ax must hold {len(self.splits)} axes, one for each panel.")

    def __iter__(self) -> Iterator[tuple[Axes, pd.DataFrame]]:
        usual = {j: self._usual(j) for j in range(self.encoder.n_columns)}
        for axes, split in zip(self.axes, self.splits, strict=True):
            setting = {self.j: self.grid} | ({} if self.by is None else {self.by: split})
            yield axes, pd.DataFrame(usual | setting).set_axis(self.encoder.columns, axis=1)
            if self.is_factor:
                labels = [_label(level) for level in self.grid]
                axes.set_xticks(self.x, labels, rotation=0 if len(labels) < 6 else 90)
            else:
                shares = np.linspace(0, 1, min(len(self.observed), 500))
                rug = np.quantile(self.observed, shares, method="nearest")
                place = axes.get_xaxis_transform()
                axes.plot(rug, np.full(len(rug), 0.02), "|", color=GREY, alpha=0.5, transform=place)
            if self.by is not None:
                axes.set_title(f"{literal(self.encoder.columns[self.by], 20)} = {_label(split)}")
                axes.spines[["top", "right"]].set_visible(False)
            axes.set_xlabel(literal(self.encoder.columns[self.j], 60))

    def line(self, axes: Axes, values: Any, colour: Any) -> Any:
        return axes.plot(self.x, values, "o:" if self.is_factor else "-", color=colour)[0]

    def band(self, axes: Axes, low: Any, high: Any, colour: Any, alpha: float = 0.2) -> Any:
        if self.is_factor:
            return axes.vlines(self.x, low, high, color=colour, alpha=1.5 * alpha, lw=8)
        return axes.fill_between(self.x, low, high, color=colour, alpha=alpha, lw=0)

    def finish(self, ylabel: str, handles: list[Any], labels: list[str], title: str | None) -> Any:
        self.axes[0].set_ylabel(ylabel)
        self.axes[-1].legend(
            handles, labels, title=title, bbox_to_anchor=(1, 1), loc=2, frameon=False
        )
        return self.axes[0] if self.by is None else self.axes

    def _position(self, column: Any, option: str) -> int:
        names = self.encoder.columns
        if column not in (*names, *range(len(names))):
            raise ValueError(f"{option} must be one of {listing(names, 12)}, not {column!r}.")
        return names.index(column) if isinstance(column, str) else column

    def _values(self, j: int) -> np.ndarray:
        """Numbers, or the positions of levels, without blanks."""
        first = self.matrix[:, np.searchsorted(self.encoder.term_columns, j)]
        if j in self.encoder.levels:
            return level_codes(self.encoder, self.matrix[~np.isnan(first)], j)
        return first[~np.isnan(first)]

    def _usual(self, j: int) -> Any:
        if j in self.encoder.levels:
            return self.encoder.levels[j][np.bincount(self._values(j)).argmax()]
        return np.median(self._values(j))

    def _splits(self, j: int) -> list[Any]:
        values = self.encoder.levels.get(j) or np.unique(self._values(j)).tolist()
        if j not in self.encoder.levels and len(values) > 4:
            values = np.unique(
                np.quantile(self._values(j), [0.1, 0.5, 0.9], method="nearest")
            ).tolist()
        if len(values) > _MAX_PANELS:
            raise ValueError(
                f"by has {len(values):,} levels, but at most {_MAX_PANELS} panels fit."
            )
        return values


def _label(value: Any) -> str:
    return literal(f"{value:.4g}" if isinstance(value, float) else value, 20)
