"""A part of a network: some of its variables, and the edges among them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ordhinge._inputs import listing
from ordhinge._inputs.lineages import levels
from ordhinge.network.result import Network


@dataclass(frozen=True, eq=False, repr=False)
class Subnetwork(Network):
    """What `Network.subnetwork` returns."""

    whole: Network = field(kw_only=True)

    @classmethod
    def of(cls, whole: Network, chosen: np.ndarray) -> Self:
        """`chosen` is a mask of the kept variables."""
        table, places = whole.table, whole.table.kept[chosen]
        part = replace(
            table,
            values=table.values[:, chosen],
            names=[table.names[k] for k in places],
            kept=np.arange(len(places)),
            homes=table.homes[places],
            left_out=table.left_out[table.left_out["kind"] == "sample"],
            taxonomy=table.taxonomy and [table.taxonomy[k] for k in places],
        )
        ends = whole.pairs[["first", "second"]].to_numpy(np.intp)
        inside = chosen[ends].all(axis=1)
        first, second = (chosen.cumsum() - 1)[ends[inside].T]
        pairs = whole.pairs[inside].assign(first=first, second=second)
        whole = whole.whole if isinstance(whole, Subnetwork) else whole
        return cls(part, pairs, whole.settings, whole.notes, whole=whole)

    @cached_property
    def factors(self) -> pd.DataFrame:
        return self.whole.factors

    @cached_property
    def loadings(self) -> pd.DataFrame:
        return self.whole.loadings.loc[self.names]

    @cached_property
    def _known_of_nodes(self) -> pd.DataFrame:
        known = self.whole._known_of_nodes.loc[self.names]
        return known.assign(expected_degree=np.nan, degree_low=np.nan, degree_high=np.nan)

    def with_fdr(self, fdr: float) -> Self:
        whole = self.whole.with_fdr(fdr)
        return self.of(whole, _among(whole, self.names)[whole.table.kept])

    def summary(self) -> str:
        return (
            f"{len(self.edges):,} edges among {len(self.names):,} variables of a larger network. "
            "Any false discovery rate holds for the whole, and not for each part.\n"
            f"The whole: {self.whole.summary()}"
        )


def choose(net: Network, names: Any, module: Any, taxon: Any) -> np.ndarray:
    """A mask of the kept variables that meet all the conditions that are not None."""
    if names is None and module is None and taxon is None:
        raise ValueError("A subnetwork needs names, module or taxon.")
    chosen = np.ones(len(net.table.kept), bool)
    if names is not None:
        chosen &= _among(net, list(map(str, _several(names))))[net.table.kept]
    if module is not None:
        numbers, found = _several(module), net.kept_nodes["module"]
        if absent := [number for number in numbers if number not in found.to_numpy()]:
            raise ValueError(
                f"There is no module {listing(absent)}; the modules are "
                f"{listing(net.modules.index, 12) or 'none'}."
            )
        chosen &= found.isin(numbers).to_numpy()
    if taxon is not None:
        chosen &= _in_taxa(net, list(map(str, _several(taxon))))
    if not chosen.any():
        raise ValueError("No variable that the network used meets all the conditions.")
    return chosen


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _among(net: Network, names: list[str]) -> np.ndarray:
    known = pd.Index(net.names)
    if absent := [name for name in names if name not in known]:
        raise ValueError(f"The network has no variable named {listing(absent)}.")
    return known.isin(names)


def _in_taxa(net: Network, taxa: list[str]) -> np.ndarray:
    if net.table.taxonomy is None:
        raise ValueError("taxon needs a taxonomy; give one to read_table.")
    lineages = [
        {_key(word) for level in levels(net.table.taxonomy[k]) for word in (level.name, level.text)}
        for k in net.table.kept
    ]
    known = set().union(*lineages)
    if absent := [taxon for taxon in taxa if _key(taxon) not in known]:
        raise ValueError(f"No variable that the network used belongs to {listing(absent)}.")
    wanted = set(map(_key, taxa))
    return np.array([bool(wanted & lineage) for lineage in lineages])


def _key(taxon: str) -> str:
    return taxon.replace("_", " ").casefold()
