"""An inferred network: its edges and nodes, and what was done to get them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from ordhinge._inputs.options import check_share
from ordhinge._output import describe_cut
from ordhinge.network.prepare import PreparedTable


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """What `infer_network` returns. Print it for a summary."""

    table: PreparedTable
    # A row a candidate pair: `first` < `second`, which index the kept variables, then `sign`,
    # `weight`, `score`, `q_value`, `frequency` and `selected`.
    pairs: pd.DataFrame
    settings: dict[str, Any]
    notes: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        """The input variables, in the order of `adjacency` and `nodes`."""
        return self.table.names

    @property
    def left_out(self) -> pd.DataFrame:
        """The samples and variables that were not used: kind, name and reason."""
        return self.table.left_out

    @cached_property
    def _ranked(self) -> pd.DataFrame:
        keys = ["selected", "score", "first", "second"]
        return self.pairs.sort_values(keys, ascending=[False, False, True, True], ignore_index=True)

    @cached_property
    def edge_indices(self) -> np.ndarray:
        """For each row of `edges`, the positions of its two ends in `names`."""
        return self._ends(self._ranked[self._ranked["selected"]])

    def _ends(self, pairs: pd.DataFrame) -> np.ndarray:
        return self.table.kept[pairs[["first", "second"]].to_numpy(np.intp)]

    @cached_property
    def adjacency(self) -> np.ndarray:
        """A symmetric boolean matrix with a row for each input variable, kept or not."""
        matrix = np.zeros((len(self.names),) * 2, bool)
        first, second = self.edge_indices.T
        matrix[first, second] = matrix[second, first] = True
        return matrix

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """Every pair that was scored: the edges, then the others, each by falling score."""
        source, target = np.array(self.names, object)[self._ends(self._ranked).T]
        ends = pd.DataFrame({"source": source, "target": target})
        return ends.join(self._ranked.drop(columns=["first", "second"]))

    @cached_property
    def edges(self) -> pd.DataFrame:
        """source, target, sign, weight (the partial correlation), score, q_value and frequency."""
        return self.candidates[self.candidates["selected"]].drop(columns="selected")

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """For each input variable: degree, module, prevalence, taxonomy, and why it was left out.

        Modules are Louvain communities, numbered from 1 by size; a node with no edge has 0.
        """
        size = len(self.names)
        nodes = pd.DataFrame(index=pd.Index(self.names, name="name"))
        nodes["degree"] = np.bincount(self.edge_indices.ravel(), minlength=size)
        nodes["module"] = _modules(self.edge_indices, size)
        prevalence = np.full(size, np.nan)
        prevalence[self.table.kept] = np.mean(self.table.values != 0, axis=0)
        nodes["prevalence"] = prevalence
        if self.table.taxonomy is not None:
            nodes["taxonomy"] = self.table.taxonomy
        variables = self.left_out[self.left_out["kind"] == "variable"]
        reasons = dict(zip(variables["name"], variables["reason"], strict=True))
        nodes["left_out"] = [reasons.get(name, "") for name in self.names]
        return nodes

    def with_fdr(self, fdr: float) -> Self:
        """The same network cut at another false discovery rate, with no new sweep."""
        if self.settings["rule"] != "fdr":
            raise ValueError(f"rule={self.settings['rule']!r} gives no q-values; use rule='fdr'.")
        pairs = self.pairs.assign(selected=self.pairs["q_value"] <= check_share(fdr, "fdr"))
        return replace(self, pairs=pairs, settings=self.settings | {"fdr": fdr})

    def to_networkx(self) -> Any:
        """A `networkx.Graph` of the kept variables, with the columns of `nodes` and `edges`.

        Graph algorithms expect positive weights, so here `weight` is the size of the partial
        correlation, and `partial_correlation` has its sign.
        """
        from ordhinge.network.export import to_graph

        return to_graph(self)

    def plot(self, **options: Any) -> Any:
        """Draw the network; see `ordhinge.plot.network`."""
        from ordhinge.plot.networks import network

        return network(self, **options)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write edges.csv, nodes.csv, left_out.csv, network.graphml, network.png, settings.json."""
        from ordhinge.network.export import save_network

        save_network(self, folder)

    def summary(self) -> str:
        """The result, the shape that was read, and what was done to it."""
        table, signs = self.table, self._ranked.loc[self._ranked["selected"], "sign"]
        cut = describe_cut(self.settings["rule"], self.settings.get("fdr"))
        lines = [
            f"{len(signs):,} edges ({sum(signs > 0):,} positive, {sum(signs < 0):,} negative) "
            f"{cut}.",
            f"Used {len(table.samples):,} of {table.n_input_samples:,} samples and "
            f"{len(table.kept):,} of {len(self.names):,} variables"
            + ("; left_out lists the others." if len(self.left_out) else "."),
            table.normalization_reason,
        ]
        if table.covariate_terms:
            lines.append(f"Adjusted for {', '.join(table.covariate_terms)}.")
        if table.groups is not None:
            lines.append(f"The samples come from {table.groups.max() + 1:,} groups.")
        if signs.empty:
            lines.append(self._why_empty())
        return "\n".join([*lines, *dict.fromkeys([*table.notes, *self.notes])])

    def _why_empty(self) -> str:
        n, p = self.table.values.shape
        why = f"No pair of the {p * (p - 1) // 2:,} stood out from the knockoffs"
        if (lowest := self.pairs["q_value"].min()) < 1:
            why += f" (the lowest q-value is {lowest:.2g})"
        if p < 10 and self.table.normalization != "none":
            return f"{why}. The ratios of only {p} variables show none but the strongest links."
        if n < 50:
            return f"{why}. {n} samples are too few to show any but the very strongest links."
        return f"{why}. The variables are independent, or their links too weak for {n:,} samples."

    def __repr__(self) -> str:
        return f"Network: {self.summary()}"


def _modules(edges: np.ndarray, size: int) -> np.ndarray:
    import networkx

    modules = np.zeros(size, int)
    if len(edges):
        found = networkx.community.louvain_communities(
            networkx.Graph(sorted(map(tuple, edges.tolist()))), seed=0
        )
        for number, members in enumerate(sorted(found, key=lambda m: (-len(m), min(m))), 1):
            modules[list(members)] = number
    return modules
