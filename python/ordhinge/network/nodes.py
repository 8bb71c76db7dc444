"""The tables of a network's nodes and modules."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ordhinge._inputs.lineages import name_at, short_labels
from ordhinge.network.prepare import PreparedTable

NODE_MEASURES = (
    *("degree", "prevalence", "abundance"),
    *("expected_degree", "degree_low", "degree_high", "hub_probability"),
    *("strength", "betweenness", "closeness", "eigenvector", "zi", "pi"),
)
NODE_COLUMNS = ("table", "degree", "module", *NODE_MEASURES[1:], "role", "label", "taxonomy")
_NAMED = 3  # taxa, and members, for each module


def describe_variables(table: PreparedTable) -> pd.DataFrame:
    """What is known of the kept variables without a network."""
    names = [table.names[k] for k in table.kept]
    nodes = pd.DataFrame(index=pd.Index(names, name="name"))
    homes, known = table.homes[table.kept], ~np.isnan(table.values)
    if len(table.parts) > 1:
        nodes["table"] = [table.parts[k].name for k in homes]
    nodes["prevalence"] = np.mean(table.values != 0, axis=0, where=known)
    values = np.nan_to_num(table.values)
    for k, part in enumerate(table.parts):
        if part.normalization.relative:
            totals = values.sum(axis=1, where=homes == k, keepdims=True)
            np.divide(values, totals, out=values, where=(homes == k) & (totals > 0))
    nodes["abundance"] = np.mean(values, axis=0, where=known)
    lineages = [table.taxonomy[k] for k in table.kept] if table.taxonomy else []
    nodes["label"] = short_labels(names, dict(zip(names, lineages, strict=False)))
    if lineages:
        nodes["taxonomy"] = lineages
    return nodes


def with_left_out(nodes: pd.DataFrame, table: PreparedTable) -> pd.DataFrame:
    """The kept variables' table, with a row and a reason for each of the others."""
    nodes = nodes.reindex(pd.Index(table.names, name="name"))
    nodes[["degree", "module"]] = nodes[["degree", "module"]].fillna(0).astype(int)
    if "table" in nodes:
        nodes["table"] = [table.parts[k].name for k in table.homes]
    if table.taxonomy:
        nodes["taxonomy"] = table.taxonomy
    variables = table.left_out[table.left_out["kind"] == "variable"]
    reasons = dict(zip(variables["name"], variables["reason"], strict=True))
    nodes["left_out"] = [reasons.get(name, "") for name in table.names]
    return nodes


def describe_modules(nodes: pd.DataFrame, ends: np.ndarray, signs: np.ndarray) -> pd.DataFrame:
    """A row for each module. `ends` are positions in `nodes`."""
    modules = nodes["module"].to_numpy()
    first, second = modules[ends.T]
    order = np.lexsort((-nodes["degree"].to_numpy(), modules))
    numbers, starts, sizes = np.unique(modules[order], return_index=True, return_counts=True)
    members = np.split(order, starts[1:])

    def count(of: np.ndarray) -> np.ndarray:
        return np.bincount(of, minlength=modules.max() + 1)[numbers]

    table = pd.DataFrame(
        {
            "size": sizes,
            "edges": count(first[first == second]),
            "positive_edges": count(first[(first == second) & (signs > 0)]),
            "edges_out": count(np.r_[first, second][np.tile(first != second, 2)]),
        },
        pd.Index(numbers, name="module"),
    )
    if "taxonomy" in nodes:
        lineages = nodes["taxonomy"].to_numpy()
        table["main_taxa"] = [
            ", ".join(f"{taxon} ({n})" for taxon, n in main_taxa(lineages[rows])[:_NAMED])
            for rows in members
        ]
    labels = nodes["label"].to_numpy()
    table["most_connected"] = [", ".join(labels[rows[:_NAMED]]) for rows in members]
    return table[numbers > 0]


def plain_rows(table: pd.DataFrame) -> list[list[Any]]:
    """The rows in Python's own types, with None for a blank."""
    cells = table.to_numpy(object, copy=True)
    cells[table.isna().to_numpy(bool)] = None
    return cells.tolist()


def main_taxa(lineages: Iterable[str]) -> list[tuple[str, int]]:
    """The families with their counts, commonest first. A higher rank stands in for a blank one."""
    ranks = "family", "order", "class", "phylum", "domain", "genus"
    taxa = (next(filter(None, (name_at(each, rank) for rank in ranks)), "") for each in lineages)
    return Counter(filter(None, taxa)).most_common()
