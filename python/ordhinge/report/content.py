"""What a report shows, as plain data for its script."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from ordhinge.knockoffs.settings import is_published
from ordhinge.network.comparison import Comparison
from ordhinge.network.factors import describe_factors
from ordhinge.network.nodes import plain_rows
from ordhinge.network.result import Network
from ordhinge.plot.canvas import BLUE, RED, shortened
from ordhinge.plot.networks import MARK
from ordhinge.plot.scene import Scene, ends_of
from ordhinge.report.methods import comparison_methods, network_methods

_RATES = 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3  # of the slider
_MOST_LEFT_OUT = 2000  # rows; left_out.csv has them all


def network_content(net: Network, scene: Scene) -> dict[str, Any]:
    rates = _rates(net.settings)
    views = [_view("Network", net.candidates, "weight", net, rates) | {"nodes": _nodes(net)}]
    return _shared(net, scene, rates, views) | {
        "title": "Network",
        "summary": net.summary().splitlines(),
        "modules": _table(net.modules.reset_index()),
        "properties": _table(net.properties.reset_index()),
        "methods": network_methods(net),
    }


def comparison_content(result: Comparison, scene: Scene) -> dict[str, Any]:
    rates, nets = _rates(result.settings), result.networks
    first, second = result.levels
    views = [_view("Differences", result.candidates, "difference", nets[first], rates)]
    views[0]["signs"] = [f"higher in {second}", f"higher in {first}"]
    views[0]["note"] = (
        f"weight_1 is the partial correlation in {first}, and weight_2 in {second}. "
        "low and high are the 95% interval of weight_2 minus weight_1."
    )
    for level, net in nets.items():
        views.append(
            _view(str(level), net.candidates, "weight", net, rates) | {"nodes": _nodes(net)}
        )
    properties = pd.concat([net.properties.rename(str(k)) for k, net in nets.items()], axis=1)
    return _shared(result.pooled, scene, rates, views) | {
        "title": f"Networks of {first} and {second}",
        "summary": result.summary().splitlines(),
        "properties": _table(properties.reset_index(allow_duplicates=True)),
        "methods": comparison_methods(result),
    }


def _shared(
    net: Network, scene: Scene, rates: list[float], views: list[dict[str, Any]]
) -> dict[str, Any]:
    ends = [pair for view in views for pair in view["ends"]]
    places = _with_unlinked(scene.layout.nodes, ends).round(2)
    nodes = {
        "name": scene.nodes.index.tolist(),
        "label": [shortened(label, 60) for label in scene.labels],
        "taxonomy": scene.nodes["taxonomy"].tolist() if "taxonomy" in scene.nodes else [],
        "module": scene.nodes["module"].tolist(),
        "x": places.real.tolist(),
        "y": (-places.imag).tolist(),
        "colour": np.where(scene.shown, scene.colours.values, "#FFFFFF").tolist(),
        "size": scene.sizes.values.round(3).tolist(),
    }
    return {
        "nodes": nodes,
        "views": views,
        "rates": rates,
        "step": rates.index(net.settings["fdr"]) if rates else 0,
        "colours": {"positive": BLUE, "negative": RED, "differs": MARK},
        "legend": {
            "colour": scene.colours.title,
            "size": scene.sizes.title,
            "entries": scene.colours.legend,
        },
        "factors": _table(describe_factors(net).reset_index()),
        "leftOut": _table(net.left_out.head(_MOST_LEFT_OUT)) | {"total": len(net.left_out)},
    }


def _rates(settings: dict[str, Any]) -> list[float]:
    return sorted({*_RATES, settings["fdr"]}) if not is_published(settings["rule"]) else []


def _view(
    name: str, pairs: pd.DataFrame, value: str, net: Network, rates: list[float]
) -> dict[str, Any]:
    """The pairs that the slider can reach, each with the first of its steps that takes it."""
    pairs = pairs[pairs["q_value"] <= rates[-1] if rates else pairs["selected"]]
    columns = pairs.drop(columns=["source", "target", "selected", "sign"], errors="ignore")
    if not rates:
        columns = columns.drop(columns=["probability", "q_value"])
    return {
        "name": name,
        "ends": ends_of(pairs, net).tolist(),
        "steps": np.searchsorted(rates, pairs["q_value"]).tolist(),
        "value": value,
        "signs": ["positive", "negative"],
        "note": "weight is the latent partial correlation, and low and high are its 95% interval.",
        "edges": _table(columns),
    }


def _nodes(net: Network) -> dict[str, Any]:
    nodes = net.kept_nodes.drop(columns=["label", "taxonomy"], errors="ignore")
    return _table(nodes.dropna(axis=1, how="all"))


def _table(table: pd.DataFrame) -> dict[str, Any]:
    rows = plain_rows(table)
    return {"columns": table.columns.tolist(), "rows": [list(map(_cell, row)) for row in rows]}


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.4g}") if abs(value) < np.inf else None
    return value if value is None or isinstance(value, int) else str(value)


def _with_unlinked(places: np.ndarray, ends: list[list[int]]) -> np.ndarray:
    """Places also for the nodes at NaN, which gain edges as the slider moves.

    Each goes to the nearest free cell beside its first partner, or else into rows below the rest.
    """
    places, known = places.copy(), places[~np.isnan(places)]
    taken = set(known.round().tolist())
    start = complex(known.real.min(initial=0), known.imag.min(initial=0) - 4)
    in_row = int(max(known.real.max(initial=0) - start.real, 2 * np.sqrt(len(places))) / 4) + 1
    rows = (start + 4 * complex(k % in_row, -(k // in_row)) for k in count())

    spirals: dict[complex, Iterator[complex]] = {}  # a hub's goes on where it stopped

    def place(node: int, near: complex) -> None:
        spiral = spirals.setdefault(
            near, (near + np.sqrt(3 + k / 3) * np.exp(2.4j * k) for k in count())
        )
        places[node] = next(cell for cell in map(np.round, spiral) if cell not in taken)
        taken.add(places[node])

    for pair in ends:
        first, second = sorted(pair, key=lambda node: bool(np.isnan(places[node])))
        if np.isnan(places[first]):
            place(first, next(rows))
        if np.isnan(places[second]):
            place(second, places[first])
    for node in np.flatnonzero(np.isnan(places)):  # a search shows these, one at a time
        places[node] = start + 2j - 2
    return places
