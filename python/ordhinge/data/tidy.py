"""From any table, read from a file or not, to samples in rows with taxa at one rank."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordhinge._inputs.frames import has_ids
from ordhinge._inputs.labels import name_key
from ordhinge._inputs.lineages import RANKS, taxonomy_from_names
from ordhinge._inputs.options import check_choice
from ordhinge.data.join import as_table
from ordhinge.data.orientation import orient
from ordhinge.data.ranks import to_one_rank, without_strata
from ordhinge.data.taxonomy import as_taxonomy, attach

# Numeric columns that a tool writes beside its counts, and that only its reader removes.
_BOOKKEEPING = {"numotus": "mothur", "taxonomylvl": "Bracken", "ncbitaxid": "MetaPhlAn"}


class Tidied(NamedTuple):
    table: pd.DataFrame
    notes: list[str]  # what was done to it


def tidy_table(table: Any, orientation: str = "auto") -> Tidied:
    """A table from Python, as `read_table` would leave it. The given table is not changed."""
    frame = as_table(table)
    for name in frame.columns[:5]:
        if tool := _BOOKKEEPING.get(name_key(name)):
            raise ValueError(
                f"The table has {tool}'s column {name!r} beside its counts. Read the file with "
                "ordhinge.read_table, which knows the format."
            )
    return arrange(frame.copy(deep=False), orientation)


def arrange(
    table: pd.DataFrame,
    orientation: str,
    taxonomy: Any = None,
    rank: str | None = None,
    all_taxa: bool = False,
) -> Tidied:
    """Turn the table, attach lineages and sum to one rank. `all_taxa`: no variable is metadata."""
    check_choice(rank, "rank", (None, *RANKS))
    notes: list[str] = []
    if (own := table.attrs.get("taxonomy")) is not None:
        table.attrs["taxonomy"] = as_taxonomy(own)
    if taxonomy is not None:
        taxonomy = as_taxonomy(taxonomy)
        rows, columns = (axis.astype(str).isin(taxonomy.keys()).sum() for axis in table.axes)
        if orientation == "auto" and has_ids(table.index) and 2 * rows > len(table) and not columns:
            orientation = "samples-in-columns"
    turned = orient(table, orientation)
    if turned is not table:
        notes.append("Its samples are in columns, so it was turned.")
        turned, all_taxa = _without_total(turned, notes), True
    table = without_strata(turned, notes)
    if taxonomy is not None:
        attach(table, taxonomy, all_taxa, notes)
    elif not table.attrs.get("taxonomy") and (lineages := taxonomy_from_names(table.columns)):
        table.attrs["taxonomy"] = lineages
    return Tidied(to_one_rank(table, rank, notes), notes)


def _without_total(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A spreadsheet's last row, `Total`, is the last variable once the table is turned."""
    if table.empty or name_key(table.columns[-1]) not in ("total", "totals", "grandtotal", "sum"):
        return table
    numbers = table.select_dtypes("number")
    if numbers.shape != table.shape or not np.allclose(
        numbers.sum(axis=1), 2 * numbers.iloc[:, -1], rtol=1e-3
    ):
        return table
    notes.append(f"Left out {table.columns[-1]!r}, which is the total of the other variables.")
    return table.iloc[:, :-1]
