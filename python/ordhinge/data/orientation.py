"""Which column names the rows, and whether those rows are samples or variables."""

import re

import pandas as pd

from ordhinge._inputs.labels import as_number, listing, name_key
from ordhinge._inputs.lineages import Taxonomy
from ordhinge._inputs.options import check_choice

ORIENTATIONS = ("auto", "samples-in-rows", "samples-in-columns")

_SAMPLE_IDS = {"id", "sample", "sampleid", "samplename", "unnamed0"}
_QIIME_IDS = {"otuid", "featureid"}
_TAXON_IDS = {"otu", "otus", "asv", "asvid", "taxon", "taxa", "taxonid", "taxonomy", "cladename"}
_LINEAGES = {"taxonomy", "consensuslineage"}
_RANKS = {"domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "taxon"}
_ENDS_IN_ID = re.compile(r"[\W_](id|Id|ID)$|[a-z](Id|ID)$")


def names_sample_id(name: object) -> bool:
    """Whether a column of this name holds the sample ids, wherever it stands."""
    return name_key(name) in _SAMPLE_IDS


def names_feature_id(name: object) -> bool:
    """Whether a column of this name holds QIIME's taxon ids, wherever it stands."""
    return name_key(name) in _QIIME_IDS


def names_id(name: str) -> bool:
    """Whether a first column of this name holds ids, whatever they look like."""
    known = name_key(name) in _SAMPLE_IDS | _QIIME_IDS | _TAXON_IDS
    return known or not name or bool(_ENDS_IN_ID.search(name))


def holds_ids(column: pd.Series) -> bool:
    """Whether the column is text with no repeats. Numbers with a few stray words are not."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    present = column.dropna()
    first = present.iloc[:200].tolist()
    words = sum(isinstance(cell, str) and as_number(cell) is None for cell in first)
    return 2 * words > len(first) and 2 * len(present) > len(column) and present.is_unique


def orient(table: pd.DataFrame, orientation: str) -> pd.DataFrame:
    """The table with samples in rows, and any lineages in `attrs["taxonomy"]`."""
    check_choice(orientation, "orientation", ORIENTATIONS)
    if orientation == "samples-in-rows":
        return table
    text = [name for name, dtype in table.dtypes.items() if dtype.kind == "O"]
    if orientation == "auto":
        id_name = name_key(table.index.name)
        if id_name not in _QIIME_IDS and not any(name_key(name) in _LINEAGES for name in text[-1:]):
            if id_name in _TAXON_IDS:
                raise ValueError(
                    f"The first column is named {table.index.name!r}, so the rows may be taxa. "
                    "Give orientation='samples-in-columns' or orientation='samples-in-rows'."
                )
            return table
        if id_name in _SAMPLE_IDS - {"id", "unnamed0"}:
            return table
    ranks = [name for name in table.columns if name_key(name) in _LINEAGES | _RANKS]
    if 0 < len(words := [name for name in text if name not in ranks]) < table.shape[1] / 2:
        raise ValueError(
            f"With variables in rows, each column is a sample, but these hold text: "
            f"{listing(words)}. Correct or remove them."
        )
    turned = table.drop(columns=ranks).T.rename_axis(index="sample", columns=None)
    if ranks:
        turned.attrs["taxonomy"] = Taxonomy(
            (str(taxon), "; ".join(str(part) for part in parts if pd.notna(part)))
            for taxon, *parts in table[ranks].itertuples()
        )
    return turned
