"""Whether the rows of a table are samples or variables."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from ordhinge._inputs.frames import has_ids
from ordhinge._inputs.ids import FEATURE_IDS, SAMPLE_IDS, TAXON_IDS
from ordhinge._inputs.labels import listing, name_key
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
_LINEAGES = {"taxonomy", "consensuslineage"}
_NUMBERED_TAXON = re.compile(r"(asv|esv|[a-z]?otu|denovo|taxon)[\W_]?\d+", re.IGNORECASE)
_PERHAPS_NUMBERED_TAXON = re.compile(r"(sp|seq|SV)_?\d+")
_NUMBERED_SAMPLE = re.compile(r"(sample[\W_]?|[sed]r[rsx]|sam(n|d|ea)|gsm)\d", re.IGNORECASE)
# S1 may be a species too. Qiita's ids are `study.sample`, before which R puts an X.
_PERHAPS_SAMPLE = re.compile(
    r"(s|samp|subj|subject|patient|mouse|site|plot)[\W_]?\d|x?\d{3,}\.(?!0$)\w", re.IGNORECASE
)
_LATIN_NAME = re.compile(
    r"[a-z](bacter|bacterium|bacteria|bacillus|coccus|monas|vibrio|myces|plasma|spira|ella|oides"
    r"|aceae|ales|ota|etes|cutes)([\W_]|$)"
)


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
    if id_name in FEATURE_IDS:
        return True
    if _share(table.columns, _is_taxon) > 0.5:
        return False
    if _share(table.index, _is_taxon) > 0.5:
        return True
    named_as_samples = id_name in SAMPLE_IDS - {"id", "unnamed0"}
    if any(name_key(name) in _LINEAGES for name in text[-1:]):
        return not named_as_samples
    ranks = taxonomy_columns(text)
    if id_name in TAXON_IDS:
        hint = f"The first column is named {table.index.name!r}"
    elif _may_be_taxa(table.columns):
        return False
    elif not named_as_samples and _has_numbered_samples_in_columns(table):
        return True
    elif len(text) > len(ranks):
        return False
    elif len(ranks) > 2 and not named_as_samples:
        hint = f"There are columns of ranks ({listing(ranks, 3)})"
    elif _may_be_taxa(table.index, latin_only=named_as_samples):
        hint = f"The rows have names like {listing(table.index[:2])}"
    elif not named_as_samples and (signs := _signs_of_taxa_in_rows(table)):
        hint = f"The {' and the '.join(signs)}"
    else:
        return False
    raise ValueError(
        f"{hint}, so the rows may be taxa. "
        "Give orientation='samples-in-columns' or orientation='samples-in-rows'."
    )


def _has_numbered_samples_in_columns(table: pd.DataFrame) -> bool:
    rows, columns = (_share(names, _NUMBERED_SAMPLE.match) > 0.5 for names in table.axes)
    return columns and not rows and has_ids(table.index) and _abundances(table) is not None


def _signs_of_taxa_in_rows(table: pd.DataFrame) -> list[str]:
    """What suggests it where no name is clearly a taxon's. One weak sign counts as none."""
    rows, columns = table.index, table.columns
    if not has_ids(rows) or _share(rows, _may_be_sample) > 0.5:
        return []
    named = _share(columns, _may_be_sample) > 0.5
    # A file's ids are text. Numbers in a frame's index are more often pandas' own, shuffled.
    labels = rows[:: len(rows) // 200 + 1]
    numbers = [float(label) for label in map(str, labels) if label.removesuffix(".0").isdecimal()]
    numbered = len(numbers) > 0.9 * len(labels) and (named or rows.dtype.kind == "O")
    if not (named or numbered) or (values := _abundances(table)) is None:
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
    """Some of its numbers, if none is negative and, unlike ratings, they have a long tail."""
    some = table.iloc[:: len(table) // 1000 + 1, :: table.shape[1] // 1000 + 1].select_dtypes(
        "number"
    )
    if min(some.shape) < 3:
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
