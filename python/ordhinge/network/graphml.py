"""A network as a networkx graph, and as GraphML for Cytoscape and Gephi."""

import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from ordhinge.network.nodes import plain_rows
from ordhinge.network.result import Network

# XML has no spelling for control characters, and reads a tab or line end in a name as a space.
_CONTROLS = re.compile("[\x00-\x1f\ufffe\uffff]")
_TYPES = {"i": "long", "f": "double"}
_OPENING = (
    "<?xml version='1.0' encoding='utf-8'?>\n"
    '<graphml xmlns="http://graphml.graphdrawing.org/xmlns" '
    'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
    'xsi:schemaLocation="http://graphml.graphdrawing.org/xmlns '
    'http://graphml.graphdrawing.org/xmlns/1.0/graphml.xsd">\n'
)


def to_graph(net: Network) -> Any:
    import networkx

    graph, edges = networkx.Graph(), net.edges
    graph.add_nodes_from(zip(net.kept_nodes.index, _attributes(net.kept_nodes), strict=True))
    attributes = _attributes(_edge_columns(net))
    graph.add_edges_from(zip(edges["source"], edges["target"], attributes, strict=True))
    return graph


def _edge_columns(net: Network) -> pd.DataFrame:
    weights = net.edges["weight"]
    edges = net.edges.drop(columns=["source", "target"])
    return edges.assign(partial_correlation=weights, weight=abs(weights))


def _attributes(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """Each row's cells that are not blank."""
    names, rows = table.columns.tolist(), plain_rows(table)
    return [{k: v for k, v in zip(names, row, strict=True) if v is not None} for row in rows]


def write_graphml(net: Network, path: Path) -> None:
    """The graph of `to_graph`. networkx's writer is several times slower."""
    ids = list(map(_escaped, net.kept_nodes.index))
    node_keys, nodes = _keys_and_data(net.kept_nodes, "node")
    edge_keys, edges = _keys_and_data(_edge_columns(net), "edge")
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines([_OPENING, *node_keys, *edge_keys, '<graph edgedefault="undirected">\n'])
        for name, data in zip(ids, nodes, strict=True):
            file.write(f'<node id="{name}">{data}</node>\n')
        for (first, second), data in zip(net.kept_ends.tolist(), edges, strict=True):
            file.write(f'<edge source="{ids[first]}" target="{ids[second]}">{data}</edge>\n')
        file.write("</graph>\n</graphml>\n")


def _keys_and_data(table: pd.DataFrame, owner: str) -> tuple[list[str], Iterator[str]]:
    """A declaration for each column with a value, and each row's cells that are not blank."""
    table = table.dropna(axis=1, how="all")
    keys = [
        f'<key id="{name}" for="{owner}" attr.name="{name}" '
        f'attr.type="{_TYPES.get(dtype.kind, "string")}" />\n'
        for name, dtype in table.dtypes.items()
    ]
    return keys, (
        "".join(
            f'<data key="{name}">{_escaped(cell) if isinstance(cell, str) else cell}</data>'
            for name, cell in row.items()
        )
        for row in _attributes(table)
    )


def _escaped(text: str) -> str:
    def spell(match: re.Match[str]) -> str:
        return f"&#{ord(match[0])};" if match[0] in "\t\n\r" else ascii(match[0])[1:-1]

    return _CONTROLS.sub(spell, escape(text))
