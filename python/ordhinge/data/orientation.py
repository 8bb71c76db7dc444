"""Which column names the rows, and whether those rows are samples or variables."""

import re
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from ordhinge._inputs.frames import has_ids
from ordhinge._inputs.labels import as_number, listing, name_key
from ordhinge._inputs.lineages import (
    is_hash,
    is_lineage,
    is_sequence,
    taxonomy_columns,
    taxonomy_from_columns,
)
from ordhinge._inputs.options import check_choice

ORIENTATIONS = ("auto", "samples-in-rows", "samples-in-columns")

_WIDE_SPREAD = np.log(20)  # few studies' depths differ as much
_SAMPLE_IDS = {"id", "sample", "sampleid", "samplename", "unnamed0"}
_QIIME_IDS = {"otuid", "featureid"}
_TAXON_IDS = {"otu", "otus", "asv", "asvid", "taxon", "taxa", "taxonid", "taxonomy", "cladename"}
_LINEAGES = {"taxonomy", "consensuslineage"}
_ENDS_IN_ID = re.compile(r"[\W_](id|Id|ID)$|[a-z](Id|ID)$")
_NUMBERED_TAXON = re.compile(r"(asv|esv|[a-z]?otu|denovo|taxon)[\W_]?\d+", re.IGNORECASE)
_PERHAPS_NUMBERED_TAXON = re.compile(r"(sp|seq|SV)_?\d+")
_NUMBERED_SAMPLE = re.compile(r"(sample[\W_]?|[sed]r[rsx]|sam(n|d|ea)|gsm)\d", re.IGNORECASE)
# S1 may be a species too. Qiita's ids are `study.sample`, before which R puts an X.
_PERHAPS_SAMPLE = re.compile(
    r"(s|samp|subj|subject|patient|mouse|site|plot)[\W_]?\d|x?\d{3,}\.\w", re.IGNORECASE
)
_LATIN_NAME = re.compile(
    r"[a-z](bacter|bacterium|bacteria|bacillus|coccus|monas|vibrio|myces|plasma|spira|ella|oides"
    r"|aceae|ales|ota|etes|cutes)([\W_]|$)"
)


def names_sample_id(name: object) -> bool:
    """Whether a column of this name holds the sample ids, wherever it stands."""
    return name_key(name) in _SAMPLE_IDS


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
    if (j := next((j for j, n in enumerate(names) if name_key(n) in _QIIME_IDS), None)) is not None:
        return j
    if names_id(names[first]) and names[first] not in kept:
        return first
    return next((j for j, n in enumerate(names) if names_sample_id(n) and n not in kept), None)


def orient(table: pd.DataFrame, orientation: str) -> pd.DataFrame:
    """The table with samples in rows, and any lineages in `attrs["taxonomy"]`."""
    check_choice(orientation, "orientation", ORIENTATIONS)
    if orientation == "samples-in-rows":
        return table
    text = [name for name, dtype in table.dtypes.items() if dtype.kind == "O"]
    if orientation == "auto" and not _has_taxa_in_rows(table, text):
        return table
    ranks = taxonomy_columns(table.columns)
    if 0 < len(words := [name for name in text if name not in ranks]) < table.shape[1] / 2:
        raise ValueError(
            f"With variables in rows, each column is a sample, but these hold text: "
            f"{listing(words)}. Correct or remove them."
        )
    turned = (table.drop(columns=ranks) if ranks else table).T
    turned.index, turned.columns = turned.index.rename("sample"), turned.columns.rename(None)
    if ranks:
        turned.attrs["taxonomy"] = taxonomy_from_columns(table)
    return turned


def _has_taxa_in_rows(table: pd.DataFrame, text: list[object]) -> bool:
    """Whether the header or the names show it. Where they only suggest it, the user is asked."""
    id_name = name_key(table.index.name)
    if id_name in _QIIME_IDS:
        return True
    if _share(table.columns, _is_taxon) > 0.5:
        return False
    if _share(table.index, _is_taxon) > 0.5:
        return True
    named_as_samples = id_name in _SAMPLE_IDS - {"id", "unnamed0"}
    if any(name_key(name) in _LINEAGES for name in text[-1:]):
        return not named_as_samples
    ranks = taxonomy_columns(text)
    if id_name in _TAXON_IDS:
        hint = f"The first column is named {table.index.name!r}"
    elif len(text) > len(ranks) or _may_be_taxa(table.columns):
        return False
    elif len(ranks) > 2 and not named_as_samples:
        hint = f"There are columns of ranks ({listing(ranks, 3)})"
    elif _may_be_taxa(table.index, latin_only=named_as_samples):
        hint = f"The rows have names like {listing(table.index[:2])}"
    elif named_as_samples or _share(table.index, _may_be_sample) > 0.5:
        return False
    elif _share(table.columns, _NUMBERED_SAMPLE.match) > 0.5 and _abundances(table) is not None:
        return True
    elif signs := _signs_of_taxa_in_rows(table):
        hint = f"The {' and the '.join(signs)}"
    else:
        return False
    raise ValueError(
        f"{hint}, so the rows may be taxa. "
        "Give orientation='samples-in-columns' or orientation='samples-in-rows'."
    )


def _signs_of_taxa_in_rows(table: pd.DataFrame) -> list[str]:
    """What suggests it where no name is clearly a taxon's. One weak sign counts as none."""
    rows, columns = table.index, table.columns
    named = _share(columns, _may_be_sample) > 0.5
    # A file's ids are text. Numbers in a frame's index are more often pandas' own, shuffled.
    labels = rows[:: len(rows) // 200 + 1]
    numbers = [float(label) for label in map(str, labels) if label.isdecimal()]
    numbered = len(numbers) > 0.9 * len(labels) and (named or rows.dtype.kind == "O")
    if not (has_ids(rows) and (named or numbered)) or (values := _abundances(table)) is None:
        return []
    # Taxa differ in abundance more than samples do in depth.
    by_row, by_column = (_spread(values.sum(axis=axis)) for axis in (1, 0))
    signs = {
        f"rows have ids like {listing(rows[:2])}": numbered and max(numbers) > 10 * len(rows),
        f"columns have names like {listing(columns[:2])}": named,
        "totals of rows differ more than those of columns": by_row > by_column,
    }
    found = [sign for sign, holds in signs.items() if holds]
    return found if len(found) > 1 or by_row > max(2 * by_column, _WIDE_SPREAD) else []


def _abundances(table: pd.DataFrame) -> np.ndarray | None:
    """Some of the table, if it has no negative number and, unlike ratings, a long upper tail."""
    some = table.iloc[:: len(table) // 1000 + 1, :: table.shape[1] // 1000 + 1]
    if min(some.shape) < 3 or not all(dtype.kind in "iuf" for dtype in set(some.dtypes)):
        return None
    values = np.nan_to_num(some.to_numpy(float, na_value=np.nan), posinf=0)
    if values.min() < 0 or not values.any():
        return None
    return values if values.max() > 10 * np.median(values[values > 0]) else None


def _may_be_sample(name: str) -> bool:
    return bool(_NUMBERED_SAMPLE.match(name) or _PERHAPS_SAMPLE.match(name))


def _spread(totals: np.ndarray) -> float:
    """The logarithm of the ratio between a large and a small total."""
    low, high = np.quantile(totals[totals > 0], [0.15, 0.85])
    return float(np.log(high / low))


def _share(names: pd.Index, test: Callable[[str], object]) -> float:
    some = names[:: len(names) // 200 + 1]
    return sum(isinstance(name, str) and bool(test(name)) for name in some) / max(1, len(some))


def _is_taxon(name: str) -> bool:
    return bool(_NUMBERED_TAXON.match(name)) or is_lineage(name) or is_sequence(name)


def _may_be_taxa(names: pd.Index, latin_only: bool = False) -> bool:
    if len(names) > 4 and _share(names, _LATIN_NAME.search) >= 0.25:
        return True
    return not latin_only and (
        _share(names, is_hash) > 0.5 or _share(names, _PERHAPS_NUMBERED_TAXON.fullmatch) > 0.5
    )
