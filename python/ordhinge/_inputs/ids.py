"""Which column of a table holds the ids of its rows."""

import re
from collections.abc import Collection
from typing import Any

from ordhinge._inputs.labels import as_number, listing, name_key

SAMPLE_IDS = {"id", "sample", "sampleid", "samplename", "unnamed0"}
FEATURE_IDS = {"otuid", "featureid"}
TAXON_IDS = {"otu", "otus", "asv", "asvid", "taxon", "taxa", "taxonid", "taxonomy", "cladename"}
_ENDS_IN_ID = re.compile(r"[\W_](id|Id|ID)$|[a-z](Id|ID)$")


def names_sample_id(name: object) -> bool:
    """Whether a column of this name holds the sample ids, wherever it stands."""
    return name_key(name) in SAMPLE_IDS


def names_id(name: str) -> bool:
    """Whether a first column of this name holds ids, whatever they look like."""
    known = name_key(name) in SAMPLE_IDS | FEATURE_IDS | TAXON_IDS
    return known or not name or bool(_ENDS_IN_ID.search(name))


def holds_ids(column: Any) -> bool:
    """Whether a pandas column is text with no repeats. Numbers with a few stray words are not."""
    if column.dtype.kind != "O" or hasattr(column.dtype, "categories"):
        return False
    present = column.dropna()
    first = present.iloc[:200].tolist()
    words = sum(isinstance(cell, str) and as_number(cell) is None for cell in first)
    return 2 * words > len(first) and 2 * len(present) > len(column) and present.is_unique


def find_id_column(
    names: list[str], first: int, id_column: str | int | None, kept: Collection[str]
) -> int | None:
    """The column that the user or the header names as the id. Those before `first` are empty."""
    if id_column is False:
        return None
    if isinstance(id_column, int):
        if not 0 <= id_column < len(names) - first:
            raise ValueError(f"it has no column at position {id_column}.")
        return first + id_column
    if id_column is not None:
        if id_column not in names:
            raise ValueError(f"it has no column {id_column!r}; its columns are {listing(names)}.")
        return names.index(id_column)
    if (
        j := next((j for j, n in enumerate(names) if name_key(n) in FEATURE_IDS), None)
    ) is not None:
        return j
    if names_id(names[first]) and names[first] not in kept:
        return first
    return next((j for j, n in enumerate(names) if names_sample_id(n) and n not in kept), None)
