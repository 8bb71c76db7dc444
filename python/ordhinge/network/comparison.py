"""Two groups' networks, and the edges in which they differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from ordhinge._inputs.options import check_share
from ordhinge.network.prepare import PreparedTable
from ordhinge.network.result import Network
from ordhinge.network.summary import describe_table


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare_networks` returns. Print it for a summary.

    Attributes
    ----------
    p_value : float
        For the hypothesis that the two networks are the same.
    networks : dict
        Each group's own `Network`, by its label. Do not compare their edge lists by eye: two random
        halves of one group differ as much.
    pooled : Network
        The network of both groups together, whose hidden factors both were adjusted for.
    """

    pooled: Network
    networks: dict[Any, Network]
    # A row a tested pair: `first` < `second`, which index the kept variables, then `weight_1`,
    # `weight_2`, `difference`, `low`, `high`, `p_value` and `q_value`.
    pairs: pd.DataFrame
    p_value: float
    settings: dict[str, Any]

    @property
    def table(self) -> PreparedTable:
        return self.pooled.table

    @property
    def names(self) -> list[str]:
        """The input variables, in the order of `adjacency`."""
        return self.table.names

    @property
    def levels(self) -> tuple[Any, ...]:
        """The two groups' labels. A difference is the second's weight less the first's."""
        return tuple(self.networks)

    @cached_property
    def _ranked(self) -> pd.DataFrame:
        ranked = self.pairs.sort_values(
            ["q_value", "p_value", "first", "second"], ignore_index=True
        )
        return ranked.assign(selected=ranked["q_value"] <= self.settings["fdr"])

    @cached_property
    def candidate_indices(self) -> np.ndarray:
        """For each row of `candidates`, the positions of its two ends in `names`."""
        return self.table.kept[self._ranked[["first", "second"]].to_numpy(np.intp)]

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """Every pair that was tested, surest first, with `selected`."""
        source, target = np.array(self.names, object)[self.candidate_indices.T]
        ends = pd.DataFrame({"source": source, "target": target})
        return ends.join(self._ranked.drop(columns=["first", "second"]))

    @cached_property
    def differences(self) -> pd.DataFrame:
        """The pairs that differ, surest first.

        `weight_1` and `weight_2` are the groups' latent partial correlations, and `low` and `high`
        the 95% interval of their `difference`. `q_value` is the lowest false discovery rate that
        takes the pair.
        """
        return self.candidates[self.candidates["selected"]].drop(columns="selected")

    @cached_property
    def adjacency(self) -> np.ndarray:
        """The pairs that differ, as a symmetric boolean matrix over the input variables."""
        matrix = np.zeros((len(self.names),) * 2, bool)
        first, second = self.candidate_indices[: len(self.differences)].T
        matrix[first, second] = matrix[second, first] = True
        return matrix

    def with_fdr(self, fdr: float) -> Self:
        """The same comparison cut at another false discovery rate, `fdr`, with no new fit."""
        networks = {level: net.with_fdr(fdr) for level, net in self.networks.items()}
        settings = self.settings | {"fdr": check_share(fdr, "fdr")}
        return replace(self, pooled=self.pooled.with_fdr(fdr), networks=networks, settings=settings)

    def plot(self, **options: Any) -> Any:
        """Draw the two networks side by side, with the `options` of `ordhinge.plot.comparison`."""
        from ordhinge.plot.networks import comparison

        return comparison(self, **options)

    def save(
        self, folder: str | PathLike[str], *, formats: str | Sequence[str] = "png", **options: Any
    ) -> None:
        """Write the differences and each group's network, with a figure and `report.html`.

        `folder`, `formats` and `options` are as in `Network.save`.
        """
        from ordhinge.network.export import save_comparison

        save_comparison(self, folder, formats, options)

    def summary(self) -> str:
        """The result, and what was done to the table."""
        groups = (
            f"{str(level)!r} ({len(net.table.samples):,} samples)"
            for level, net in self.networks.items()
        )
        count = len(self.differences)
        lines = [
            f"{count:,} {'edge differs' if count == 1 else 'edges differ'} between "
            f"{' and '.join(groups)} at a false "
            f"discovery rate of {self.settings['fdr']:g}.",
            f"The overall p-value for any difference is {self.p_value:.2g}.",
            *describe_table(self.table),
        ]
        if n_factors := self.pooled.factors.shape[1]:
            lines.append(f"Hidden factors that both groups were adjusted for: {n_factors}.")
        return "\n".join([*lines, *self.table.notes])

    def __repr__(self) -> str:
        return f"Comparison: {self.summary()}"
