"""The places, colours, sizes and labels of a graph's nodes, for the figure and the report alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from ordhinge._inputs import as_pandas, listing
from ordhinge._inputs.lineages import RANKS, levels, name_at, short_labels
from ordhinge._inputs.options import check_choice
from ordhinge.network.nodes import NODE_MEASURES, main_taxa
from ordhinge.network.topology import find_modules
from ordhinge.plot.graph_layout import Layout, layout

if TYPE_CHECKING:
    from ordhinge.network.comparison import Comparison
    from ordhinge.network.result import Network

# Okabe and Ito's colours, then Paul Tol's. No colour is used twice: further classes are grey.
_PALETTE = (
    *("#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#F0E442", "#332288", "#D55E00", "#999933"),
    *("#882255", "#99DDCC", "#0072B2", "#FFCCCC", "#663333", "#BBCC33", "#AA4499", "#225555"),
)
_OTHER, _UNKNOWN = "#BBBBBB", "#FFFFFF"


class Key(NamedTuple):
    """How one property of the nodes is shown."""

    title: str
    values: np.ndarray  # for each node, a colour or a size from 0 to 1
    legend: list[tuple[str, Any]]  # a text and its value


@dataclass(frozen=True)
class Scene:
    nodes: pd.DataFrame  # a row for each kept variable; the arrays below follow it
    shown: np.ndarray  # a mask of the nodes that have an edge
    layout: Layout  # the others are at NaN
    colours: Key
    sizes: Key
    labels: list[str]
    max_labels: int | None

    @classmethod
    def of_network(cls, net: "Network", **options: Any) -> Self:
        return cls.build(net.kept_nodes, net.kept_ends, **options)

    @classmethod
    def of_comparison(cls, result: "Comparison", **options: Any) -> Self:
        """One scene for all edges of both groups. A node's measures are the means of the two."""
        first, second = (result.networks[level] for level in result.levels)
        ends = np.r_[first.kept_ends, second.kept_ends, ends_of(result.differences, first)]
        ends = np.unique(np.sort(ends, axis=1), axis=0)
        nodes, measures = first.kept_nodes.drop(columns="role"), list(NODE_MEASURES)
        nodes[measures] = (nodes[measures] + second.kept_nodes[measures]) / 2
        nodes["module"] = find_modules(len(nodes), ends)
        scene = cls.build(nodes, ends, **options)
        titles = {"module": "module, of both groups"}
        titles |= {name.replace("_", " "): f"mean {name}".replace("_", " ") for name in measures}
        colours, sizes = (
            key._replace(title=titles.get(key.title, key.title))
            for key in (scene.colours, scene.sizes)
        )
        return replace(scene, colours=colours, sizes=sizes)

    @classmethod
    def build(
        cls,
        nodes: pd.DataFrame,
        ends: np.ndarray,
        *,
        color_by: Any = "module",
        size_by: Any = "degree",
        labels: str | None = "short",
        max_labels: int | None = None,
    ) -> Self:
        check_choice(labels, "labels", ("short", "taxon", "name", None))
        shown = np.isin(np.arange(len(nodes)), ends)
        if max_labels is not None and not (isinstance(max_labels, Integral) and max_labels >= 0):
            raise ValueError(f"max_labels must be a whole number >= 0, not {max_labels!r}.")
        colours = _colours(_column(nodes, color_by, "color_by"), nodes, shown, color_by)
        sizes = _sizes(_column(nodes, size_by, "size_by"), shown)
        places = Layout(np.full(len(nodes), np.nan, complex), np.empty(0), np.empty(0))
        if shown.any():
            found = layout(nodes["module"].to_numpy()[shown], (shown.cumsum() - 1)[ends])
            places.nodes[shown] = found.nodes
            places = found._replace(nodes=places.nodes)
        texts = _labels(nodes, labels)
        return cls(nodes, shown, places, colours, sizes, texts, max_labels if labels else 0)


def ends_of(pairs: pd.DataFrame, net: "Network") -> np.ndarray:
    """The positions of `source` and `target` among the kept variables."""
    names = net.kept_nodes.index
    return np.column_stack(
        [names.get_indexer(pd.Index(pairs[end])) for end in ("source", "target")]
    )


def _column(nodes: pd.DataFrame, by: Any, option: str) -> pd.Series:
    """The values that an option names or gives, for each node."""
    if by is None:
        return pd.Series(np.nan, nodes.index, name="")
    if not isinstance(by, str):
        return _own_column(nodes, as_pandas(by), option)
    if by in RANKS:
        if "taxonomy" not in nodes:
            raise ValueError(f"With {option}={by!r}, the table needs a taxonomy.")
        taxa = [name_at(lineage, by) for lineage in nodes["taxonomy"]]
        return pd.Series(taxa, nodes.index, object, name=by)
    if by not in nodes:
        raise ValueError(
            f"{option} must be a rank such as 'phylum', your own values by name, or one of "
            f"{listing(nodes.columns, 20)}; not {by!r}."
        )
    return nodes[by]


def _own_column(nodes: pd.DataFrame, given: Any, option: str) -> pd.Series:
    if not isinstance(given, Mapping | pd.Series):
        raise ValueError(
            f"{option} takes a column's name, or a Series or dict with a value for each "
            f"variable's name, not a {type(given).__name__}."
        )
    column = pd.Series(given).rename(index=str)
    if not column.index.is_unique:
        repeated = listing(column.index[column.index.duplicated()].unique())
        raise ValueError(f"{option} has several values for {repeated}.")
    if not column.index.isin(nodes.index).any():
        raise ValueError(
            f"{option} has values for {listing(column.index, 3) or 'nothing'}, but the variables "
            f"have names such as {listing(nodes.index, 3)}."
        )
    return column.reindex(nodes.index).rename(str(column.name or ""))


def _colours(column: pd.Series, nodes: pd.DataFrame, shown: np.ndarray, by: Any) -> Key:
    title, known = str(column.name).replace("_", " "), column.notna().to_numpy()
    if by is None:
        return Key(title, np.full(len(column), _PALETTE[1]), [])
    is_module, colours = isinstance(by, str) and by == "module", np.where(known, _OTHER, _UNKNOWN)
    if column.dtype.kind in "iuf" and not is_module and column.nunique() > 2:
        shares, marks = _scaled(column, shown, 5)
        scale = np.array([to_hex(tuple(c)) for c in colormaps["viridis"](np.linspace(0, 1, 65))])
        known = ~np.isnan(shares)
        colours[known] = scale[np.rint(64 * shares[known]).astype(int)]
        legend = [(text, scale[round(64 * share)]) for text, share in marks]
    else:
        counts = column[shown].astype(object).value_counts(sort=False)
        counts = (
            counts.sort_index() if is_module else counts.sort_values(ascending=False, kind="stable")
        )
        legend = []
        for (value, count), colour in zip(counts.items(), _PALETTE, strict=False):
            rows = column.isin([value]).to_numpy()
            colours[rows] = colour
            mostly = _mostly(nodes[rows & shown]) if is_module else ""
            legend.append((f"{value} ({count:,}){mostly}", colour))
        if len(rest := counts.iloc[len(_PALETTE) :]):
            legend.append((f"{len(rest):,} more ({rest.sum():,})", _OTHER))
    if unknown := np.sum(shown & ~known):
        legend.append((f"unknown ({unknown:,})", _UNKNOWN))
    return Key(title, colours, legend)


def _mostly(members: pd.DataFrame) -> str:
    taxa = main_taxa(members.get("taxonomy", ()))
    return (
        f": {share:.0%} {taxa[0][0]}" if taxa and (share := taxa[0][1] / len(members)) > 0.5 else ""
    )


def _sizes(column: pd.Series, shown: np.ndarray) -> Key:
    if column.dtype.kind not in "biuf":
        raise ValueError(f"size_by needs numbers, but {column.name or 'it'} holds text.")
    shares, marks = _scaled(column, shown, 3)
    values = np.nan_to_num(shares, nan=0 if marks else 0.3)
    return Key(str(column.name).replace("_", " "), values, marks)


def _scaled(
    column: pd.Series, shown: np.ndarray, n_marks: int
) -> tuple[np.ndarray, list[tuple[str, float]]]:
    """Values from 0 to 1, and marks for a legend. Abundances and their like go by logarithms."""
    values = column.to_numpy(float, na_value=np.nan, copy=True)
    values[np.isinf(values)] = np.nan
    seen = values[shown & ~np.isnan(values)]
    if not len(seen) or seen.min() == seen.max():
        return np.where(np.isnan(values), np.nan, 0.3), [(f"{v:.3g}", 0.3) for v in seen[:1]]
    low, high = seen.min(), seen.max()
    by_logs = low > 0 and high > 100 * low
    marks = np.geomspace(low, high, n_marks) if by_logs else np.linspace(low, high, n_marks)
    whole = np.all(seen % 1 == 0)
    marks = np.unique(marks.round() if whole else [float(f"{mark:.2g}") for mark in marks])

    def share(of: np.ndarray) -> np.ndarray:
        of = of.clip(low, high)
        return np.log(of / low) / np.log(high / low) if by_logs else (of - low) / (high - low)

    return share(values), [(f"{v:g}", s) for v, s in zip(marks, share(marks), strict=True)]


def _labels(nodes: pd.DataFrame, kind: str | None) -> list[str]:
    if kind in ("short", None):
        return nodes["label"].tolist()
    names = short_labels(nodes.index)
    if kind == "name" or "taxonomy" not in nodes:
        return names
    return [_taxon(lineage) or name for lineage, name in zip(nodes["taxonomy"], names, strict=True)]


def _taxon(lineage: str) -> str:
    """The lowest named rank above the species, whose name alone says little."""
    named = [level.name for level in levels(lineage) if level.rank not in ("species", "strain")]
    return named[-1] if named else ""
