"""A network as a networkx graph, and as GraphML for Cytoscape and Gephi."""

import io
import re
from pathlib import Path
from typing import Any

import networkx
import pandas as pd

from ordhinge.network.nodes import plain_rows
from ordhinge.network.result import Network

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_graph(net: Network) -> Any:
    graph = networkx.Graph()
    graph.add_nodes_from(zip(net.kept_nodes.index, _attributes(net.kept_nodes), strict=True))
    edges = net.edges.assign(
        partial_correlation=net.edges["weight"], weight=abs(net.edges["weight"])
    )
    attributes = _attributes(edges.drop(columns=["source", "target"]))
    graph.add_edges_from(zip(edges["source"], edges["target"], attributes, strict=True))
    return graph


def _attributes(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """Each row's cells that are not blank."""
    names, rows = table.columns.tolist(), plain_rows(table)
    return [{k: v for k, v in zip(names, row, strict=True) if v is not None} for row in rows]


def write_graphml(net: Network, path: Path) -> None:
    """XML has no spelling for control characters, so they are written as Python does."""
    content = io.BytesIO()
    networkx.write_graphml_xml(to_graph(net), content, prettyprint=False, named_key_ids=True)
    text = _NOT_XML.sub(lambda match: ascii(match[0])[1:-1], content.getvalue().decode())
    path.write_bytes(text.encode())
