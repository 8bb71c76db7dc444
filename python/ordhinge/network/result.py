"""An inferred network: its edges and nodes, and what was done to get them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from ordhinge._inputs.options import check_share
from ordhinge.knockoffs.settings import is_published
from ordhinge.latent.network import Fit
from ordhinge.network.nodes import NODE_COLUMNS, describe_modules, describe_variables, with_left_out
from ordhinge.network.prepare import PreparedTable


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """What `infer_network` returns. Print it for a summary."""

    table: PreparedTable
    # A row a candidate pair: `first` < `second`, which index the kept variables, then `sign`,
    # `weight`, `low`, `high`, `probability`, `score`, `q_value`, `frequency` and `selected`.
    pairs: pd.DataFrame
    settings: dict[str, Any]
    notes: Sequence[str] = ()
    fit: Fit | None = None  # the latent model's, under the default rule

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
        keys = ["selected", "q_value", "score", "first", "second"]
        return self.pairs.sort_values(
            keys, ascending=[False, True, False, True, True], ignore_index=True
        )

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
        """Every pair that was scored, with `selected`: the edges, then the others, surest first."""
        places = self._ends(self._ranked).T
        source, target = np.array(self.names, object)[places]
        ends = pd.DataFrame({"source": source, "target": target})
        if self._homes is not None:
            ends["source_table"], ends["target_table"] = self._homes[places]
        return ends.join(self._ranked.drop(columns=["first", "second"]))

    @cached_property
    def _homes(self) -> np.ndarray | None:
        """The name of each input variable's table, if there are several."""
        names = np.array([part.name for part in self.table.parts], object)
        return names[self.table.homes] if len(names) > 1 else None

    @cached_property
    def factors(self) -> pd.DataFrame:
        """The hidden factors' values, with a row for each sample that was used.

        Each has mean 0 and variance 1, and the first explains the most.
        """
        values = np.empty((len(self.table.samples), 0)) if self.fit is None else self.fit.factors
        names = [f"factor_{k + 1}" for k in range(values.shape[1])]
        return pd.DataFrame(values, self.table.samples, names)

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """How far each factor moves each variable, in standard deviations of its latent value.

        There is a row for each input variable, which is blank if it was left out.
        """
        values = np.full((len(self.names), self.factors.shape[1]), np.nan)
        if self.fit is not None:
            values[self.table.kept] = self.fit.loadings
        return pd.DataFrame(values, pd.Index(self.names, name="name"), self.factors.columns)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """A row for each edge, surest first.

        `weight` is the latent partial correlation, and `low` and `high` are its 95% interval.
        `probability` is the chance that the edge exists, and `q_value` the lowest false discovery
        rate that takes it. `score` is the size of z, or the mean W under a published rule, and
        `frequency` the share of draws in which the pair beat its knockoffs.
        """
        return self.candidates[self.candidates["selected"]].drop(columns="selected")

    @cached_property
    def kept_ends(self) -> np.ndarray:
        """For each row of `edges`, the positions of its two ends in `kept_nodes`."""
        return self.table.kept.searchsorted(self.edge_indices)

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """A row for each input variable, with `left_out` giving the reason if it was not used.

        `module` is its Louvain community, numbered from 1 by size, or 0 if it has no edge.
        `degree`, `strength`, `betweenness`, `closeness`, `eigenvector`, `zi`, `pi` and `role`
        describe its place among `edges`. `expected_degree`, its 95% interval from `degree_low` to
        `degree_high`, and `hub_probability`, the chance of being among the 5% with the most edges,
        come from draws of the whole graph. Those include uncertain edges that the cut leaves out,
        so `degree` can lie below the interval. The published rules have no draws.
        """
        return with_left_out(self.kept_nodes, self.table)

    @cached_property
    def kept_nodes(self) -> pd.DataFrame:
        """The rows of `nodes` for the variables that were used."""
        from ordhinge.network.topology import centralities, connectivities

        known, ends = self._known_of_nodes, self.kept_ends
        found = centralities(len(known), ends, self.edges["weight"].to_numpy(float))
        found = found.join(connectivities(ends, known["module"].to_numpy()))
        found["degree"] = np.bincount(ends.ravel(), minlength=len(known))
        nodes = known.join(found.set_axis(known.index))
        return nodes[[column for column in NODE_COLUMNS if column in nodes]]

    @cached_property
    def _known_of_nodes(self) -> pd.DataFrame:
        """The columns of `kept_nodes` that a subnetwork takes from the whole."""
        from ordhinge.network.topology import degree_uncertainty, find_modules

        nodes = describe_variables(self.table)
        nodes["module"] = find_modules(len(nodes), self.kept_ends)
        draws = np.empty((0, len(nodes))) if self.fit is None else self.fit.degrees
        return nodes.join(degree_uncertainty(draws).set_axis(nodes.index))

    @cached_property
    def modules(self) -> pd.DataFrame:
        """A row for each module: its size, edges, main taxa and most connected members."""
        return describe_modules(self.kept_nodes, self.kept_ends, self.edges["sign"].to_numpy())

    @cached_property
    def properties(self) -> pd.Series:
        """Figures of the whole graph, such as its density, clustering and modularity."""
        from ordhinge.network.topology import properties

        return properties(self.kept_ends, self.edges["sign"].to_numpy(), self.kept_nodes)

    def subnetwork(self, names: Any = None, *, module: Any = None, taxon: Any = None) -> Network:
        """Some of the variables, and the edges among them. There is no new fit.

        Degrees and centralities are those within the part. Modules, abundances and the probability
        of being a hub stay those of the whole network.

        Parameters
        ----------
        names : str or list of str
            Variables. Those that were left out of the network stay out.
        module : int or list of int
            Numbers of modules.
        taxon : str or list of str
            Taxa of any rank, such as "Firmicutes" or "g__Blautia".

        Returns
        -------
        Network
            Of the variables that meet all the given conditions.

        Examples
        --------
        >>> import ordhinge as oh
        >>> net = oh.infer_network(oh.simulate.zero_inflated_network(300, 20).table)
        >>> len(net.subnetwork(module=1).edges) == int(net.modules["edges"][1])
        True
        """
        from ordhinge.network.subnetwork import Subnetwork, choose

        return Subnetwork.of(self, choose(self, names, module, taxon))

    def with_fdr(self, fdr: float) -> Self:
        """The same network cut at another false discovery rate, `fdr`, with no new fit."""
        if is_published(self.settings["rule"]):
            raise ValueError(f"rule={self.settings['rule']!r} gives no q-values; use rule='fdr'.")
        pairs = self.pairs.assign(selected=self.pairs["q_value"] <= check_share(fdr, "fdr"))
        return replace(self, pairs=pairs, settings=self.settings | {"fdr": fdr})

    def to_networkx(self) -> Any:
        """A `networkx.Graph` of the kept variables, with the columns of `nodes` and `edges`.

        Graph algorithms expect positive weights, so here `weight` is the size of the partial
        correlation, and `partial_correlation` has its sign.
        """
        from ordhinge.network.graphml import to_graph

        return to_graph(self)

    def plot(self, **options: Any) -> Any:
        """Draw the network, with the `options` of `ordhinge.plot.network`."""
        from ordhinge.plot.networks import network

        return network(self, **options)

    def save(
        self, folder: str | PathLike[str], *, formats: str | Sequence[str] = "png", **options: Any
    ) -> None:
        """Write the tables as CSV files, with figures, `report.html` and the settings.

        Parameters
        ----------
        folder : path
        formats : {"png", "svg", "pdf"}, or a list of them
            The file types of the figures.
        **options
            `color_by`, `size_by`, `labels` and `max_labels`, as in `ordhinge.plot.network`.
        """
        from ordhinge.network.export import save_network

        save_network(self, folder, formats, options)

    def summary(self) -> str:
        """The result, the shape that was read, and what was done to it."""
        from ordhinge.network.summary import summarise

        return "\n".join(summarise(self))

    def __repr__(self) -> str:
        return f"Network: {self.summary()}"
