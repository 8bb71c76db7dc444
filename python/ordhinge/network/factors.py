"""What the hidden factors of a network are about: whom they move, and what they follow."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ordhinge._inputs import listing
from ordhinge._inputs.lineages import short_label

if TYPE_CHECKING:
    from ordhinge.network.result import Network

_MOVED = 0.3  # a loading of this size gives a factor about a tenth of the variable's variance
_FOLLOWED = 0.2  # of a factor's variance, before a column of the metadata is named


def describe_factors(net: "Network") -> pd.DataFrame:
    """A row for each factor: its share of the variance, whom it moves, and what it follows."""
    lineages = dict(zip(net.names, net.table.taxonomy or (), strict=False))
    rows = {}
    for factor, share in explained(net).items():
        sizes = net.loadings[factor].abs().sort_values(ascending=False, kind="stable")
        most = dict.fromkeys(short_label(name, lineages.get(name, "")) for name in sizes.index[:3])
        columns = (f"{name} (R2 {r2:.2f})" for name, r2 in followed(net, str(factor))[:3].items())
        rows[factor] = share, int(np.sum(sizes >= _MOVED)), listing(most), ", ".join(columns)
    names = ["share_of_variance", "variables_moved", "moved_most", "follows"]
    return pd.DataFrame(rows.values(), pd.Index(list(rows), name="factor"), names)


def explained(net: "Network") -> pd.Series:
    """Each factor's share of the latent variance, as a mean over the variables."""
    return (net.loadings**2).mean()


def followed(net: "Network", factor: str) -> pd.Series:
    """The metadata's columns that explain much of a factor: their adjusted R², largest first."""
    if net.table.metadata is None:
        return pd.Series(dtype=float)
    values = net.factors[factor].to_numpy()
    shares = {name: _share(values, column) for name, column in net.table.metadata.items()}
    found = pd.Series(shares, dtype=float).sort_values(ascending=False, kind="stable")
    return found[found >= _FOLLOWED]


def _share(values: np.ndarray, column: pd.Series) -> float:
    """Adjusted R², or 0 if chance could give as much among many columns."""
    known = column.notna().to_numpy()
    values, column = values[known], column[known]
    n, levels = len(values), column.nunique()
    if n < 10 or levels < 2:
        return 0
    if column.dtype.kind in "biuf":  # ranks, so that neither skew nor one wild value matters
        terms, share = 1, np.corrcoef(column.rank(), pd.Series(values).rank())[0, 1] ** 2
    elif (terms := levels - 1) < n / 3:
        means = pd.Series(values).groupby(pd.factorize(column)[0]).transform("mean")
        share = np.var(means) / np.var(values)
    else:
        return 0
    unexplained = (1 - share) / (n - 1 - terms)
    beyond_chance = share > unexplained * (np.sqrt(terms) + 2.5) ** 2
    return float(1 - unexplained * (n - 1)) if beyond_chance else 0
