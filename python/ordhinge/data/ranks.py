"""Sum taxa to one rank, so that no part stands beside its whole and no read is lost."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ordhinge._inputs import listing
from ordhinge._inputs.lineages import RANKS, UNCLASSIFIED, Taxonomy, levels, spell

# HUMAnN's `pathway|g__Genus.s__Species`: the part of a function that one species carries.
_STRATUM = re.compile(r"([^|]+)\|(g__[^|]*\.s__[^|]*|s__[^|]*\.t__[^|]*|unclassified)")


def is_stratum(name: object) -> bool:
    match = _STRATUM.fullmatch(name) if isinstance(name, str) else None
    return match is not None and "__" not in match[1]


def without_strata(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The table without the species' parts of those functions whose totals it has."""
    names = table.columns
    is_part = np.array([is_stratum(name) and name.partition("|")[0] in names for name in names])
    if not is_part.any():
        return table
    notes.append(
        f"Kept the totals of {np.sum(~is_part):,} functions, and left out the {is_part.sum():,} "
        "parts that split them by species."
    )
    return table.loc[:, ~is_part]


def to_one_rank(table: pd.DataFrame, rank: str | None, notes: list[str]) -> pd.DataFrame:
    """The table summed to `rank`. With None, only a table of nested clades is changed.

    Columns that `attrs["taxonomy"]` does not list are not taxa, and follow the taxa unchanged.
    """
    taxonomy = table.attrs.get("taxonomy", {})
    is_taxon = np.array([str(name) in taxonomy for name in table.columns], bool)
    names = list(map(str, table.columns[is_taxon]))
    parents = _find_parents(names)
    if not names or (rank is None and (parents < 0).all()):
        return table
    taxa = table if is_taxon.all() else table.loc[:, is_taxon]
    values = _abundances(taxa)
    nested = _is_cumulative(values, names, parents)
    if rank is None and not nested:
        return table
    if (values < 0).any():
        raise ValueError("Taxa are summed to one rank, but the table has negative values.")
    lineages = [taxonomy[name] for name in names]
    rank = _choose_rank(lineages, rank)
    groups = [_group(lineage, rank) for lineage in lineages]
    used = np.ones(len(names), bool)
    if nested:
        values, used = _own_reads(values, parents, groups)
    codes, found = pd.factorize(np.where(used, np.array(groups, object), None))  # type: ignore[call-overload]
    summed = pd.DataFrame(_sum_by(values, codes, len(found)).T, table.index, found, copy=False)
    n_above = sum(map(_stops_above, found))
    origin = "clades of several ranks" if nested else "taxa"
    notes.append(
        f"Took {len(names):,} {origin} to the {rank} rank: {len(found) - n_above:,} taxa"
        + f", and {n_above:,} more named `{UNCLASSIFIED}` for what stops above it" * bool(n_above)
        + "."
    )
    if not is_taxon.all():
        others = table.loc[:, ~is_taxon]
        notes.append(f"Columns with no lineage were kept as they are: {listing(others.columns)}.")
        summed = pd.concat([summed, others], axis=1)
    summed.attrs = table.attrs | {"taxonomy": Taxonomy(zip(found, found, strict=True))}
    return summed


def _find_parents(names: Sequence[str]) -> np.ndarray:
    """For each name, the position of the nearest one whose lineage it continues, or -1."""
    keys = [name.rstrip("; ") for name in names]
    position = {key: j for j, key in enumerate(keys)}
    parents = np.full(len(keys), -1)
    for j, key in enumerate(keys):
        while (end := max(key.rfind("|"), key.rfind(";"))) > 0 and parents[j] < 0:
            key = key[:end].rstrip()
            parents[j] = position.get(key, -1)
    return parents


def _abundances(taxa: pd.DataFrame) -> np.ndarray:
    """Taxa by samples, wide enough to hold their sums."""
    if text := [name for name, dtype in taxa.dtypes.items() if dtype.kind not in "biuf"]:
        raise ValueError(f"Taxa are summed to one rank, but these hold text: {listing(text)}.")
    values = taxa.to_numpy()
    if values.dtype.kind == "O":
        values = taxa.astype(np.float64).to_numpy()
    return values.T.astype(np.float64 if values.dtype.kind == "f" else np.int64, copy=False)


def _sum_by(values: np.ndarray, codes: np.ndarray, n_sums: int) -> np.ndarray:
    """Row k is the sum of the rows with code k. Rows with code -1 are in none."""
    sums = np.zeros((n_sums, values.shape[1]), values.dtype)
    for row in np.flatnonzero(codes >= 0):
        sums[codes[row]] += values[row]
    return sums


def _is_cumulative(values: np.ndarray, names: list[str], parents: np.ndarray) -> bool:
    """Whether a clade counts its descendants' reads too, as in MetaPhlAn's layout with bars.

    With semicolons, `Bacteria;Firmicutes` is more often the reads that got no further.
    """
    children = np.flatnonzero(parents >= 0)
    if not len(children) or "|" in names[children[0]]:
        return len(children) > 0
    below = _sum_by(values, parents, len(values))
    return bool(
        np.nansum(np.maximum(below - values, 0)[parents[children]]) <= 1e-3 * np.nansum(below)
    )


def _choose_rank(lineages: list[str], rank: str | None) -> str:
    """By default species, or else the lowest rank. Domain and kingdom stand in for each other."""
    found = {level for lineage in set(lineages) for level in levels(lineage)}
    if stray := [level.name for level in found if not level.rank and level.name == level.text]:
        raise ValueError(
            f"The rank of {min(stray)!r} is not known: its lineage has over seven levels, or "
            "lacks a prefix such as g__. Give a taxonomy with a column for each rank."
        )
    ranks = [name for name in RANKS if any(level.rank == name for level in found)]
    if rank is None:
        return "species" if "species" in ranks else ranks[-1]
    if rank in ranks:
        return rank
    if rank in RANKS[:2] and ranks and ranks[0] in RANKS[:2]:
        return ranks[0]
    raise ValueError(
        f"No lineage reaches the {rank} rank; they have {listing(ranks, 9) or 'none'}."
    )


def _group(lineage: str, rank: str) -> str:
    """The name of the column that a lineage is summed into."""
    named, depth = levels(lineage), RANKS.index(rank)
    end = next((k for k, x in enumerate(named) if x.rank in RANKS[depth:]), len(named))
    if end < len(named) and named[end].rank == rank:
        return spell(named[: end + 1], "|")
    return f"{spell(named[:end], '|')}|{UNCLASSIFIED}".lstrip("|")


def _stops_above(group: str) -> bool:
    return group.rpartition("|")[2] == UNCLASSIFIED


def _own_reads(
    values: np.ndarray, parents: np.ndarray, groups: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Each clade less the clades below it, and which of them have something to add to a sum."""
    # A clade that is summed into its parent's column is counted there already.
    names = np.array(groups, object)
    at_rank = ~np.array([*map(_stops_above, groups), True])
    used = ~at_rank[parents] | (names != names[parents])
    owners = np.where(used, parents, -1)
    n_parts = np.bincount(owners[owners >= 0], minlength=len(values))
    own = values - _sum_by(values, owners, len(values))
    wholes = np.flatnonzero(n_parts)
    rest = own[wholes]
    rest[rest <= _rounding(values[wholes], values, n_parts[wholes])] = 0
    own[wholes] = rest
    used[wholes] &= rest.any(axis=1)
    return own, used


def _rounding(wholes: np.ndarray, values: np.ndarray, n_parts: np.ndarray) -> np.ndarray | int:
    """How far printed numbers can miss their printed sum by rounding alone. Counts cannot."""
    shown = values[np.isfinite(values) & (values != 0)]
    shown = shown[:: len(shown) // 10_000 + 1]
    places = next((d for d in range(9) if np.allclose(shown.round(d), shown, 1e-12, 0)), None)
    if places == 0:
        return 0
    step = 0.0 if places is None else 10.0**-places
    return np.maximum(step / 2 * (n_parts[:, None] + 1), 1e-5 * wholes)
