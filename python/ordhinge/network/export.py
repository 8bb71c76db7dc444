"""A network as a networkx graph and as files."""

import re
from collections.abc import Callable
from os import PathLike
from typing import Any

import networkx
import pandas as pd

from ordhinge._output import staged_folder, write_csv, write_settings
from ordhinge.network.prepare import Part, PreparedTable
from ordhinge.network.result import Network

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_graph(net: Network) -> Any:
    graph = networkx.Graph()
    nodes = net.nodes.iloc[net.table.kept].drop(columns="left_out")
    graph.add_nodes_from(
        zip(nodes.index, _attributes(nodes.assign(label=nodes.index)), strict=True)
    )
    edges = net.edges.assign(
        partial_correlation=net.edges["weight"], weight=abs(net.edges["weight"])
    )
    attributes = _attributes(edges.drop(columns=["source", "target"]))
    graph.add_edges_from(zip(edges["source"], edges["target"], attributes, strict=True))
    return graph


def _attributes(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return [
        {key: value for key, value in row.items() if not pd.isna(value)}
        for row in table.to_dict("records")
    ]


def save_network(net: Network, folder: str | PathLike[str]) -> None:
    from ordhinge.plot.canvas import png_file
    from ordhinge.plot.factors import hidden_factors

    table = net.table
    record = {
        "settings": net.settings
        | {
            "min_prevalence": table.min_prevalence,
            "min_depth": _by_table(table, lambda part: part.min_depth),
        },
        "normalization": _by_table(table, lambda part: part.normalization.method),
        "covariates": table.covariate_terms,
        "samples": {"read": table.n_input_samples, "used": len(table.samples)},
        "variables": {"read": len(table.names), "used": len(table.kept)},
        "summary": net.summary().splitlines(),
    }
    graphml = "\n".join(networkx.generate_graphml(to_graph(net), named_key_ids=True))
    graphml = '<?xml version="1.0" encoding="UTF-8"?>\n' + _NOT_XML.sub(_escaped, graphml)
    with staged_folder(folder, writer="network") as staging:
        write_csv(net.edges, staging / "edges.csv")
        write_csv(net.nodes, staging / "nodes.csv", index=True)
        write_csv(net.left_out, staging / "left_out.csv")
        (staging / "network.graphml").write_text(graphml, encoding="utf-8")
        write_settings("network", record, staging)
        with png_file(staging / "network.png"):
            net.plot()
        if net.factors.shape[1]:
            write_csv(net.factors.rename_axis("sample"), staging / "factors.csv", index=True)
            write_csv(net.loadings, staging / "loadings.csv", index=True)
            with png_file(staging / "factors.png"):
                hidden_factors(net)


def _by_table(table: PreparedTable, value: Callable[[Part], Any]) -> Any:
    """The value of the only table, or each table's under its name."""
    parts = table.parts
    return {part.name: value(part) for part in parts} if len(parts) > 1 else value(parts[0])


def _escaped(match: re.Match[str]) -> str:
    """XML has no spelling for control characters, so they are written as Python does."""
    return ascii(match[0])[1:-1]
