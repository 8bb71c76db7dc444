"""Columns of labels: which cells are blank, and the distinct values of the others."""

import re
from collections.abc import Callable, Collection, Iterable, Set
from itertools import islice
from typing import Any

import numpy as np

# Text that stands for a missing value. "None" is not here, as it is a usual name for a grade.
BLANKS = frozenset(
    {"", "?", ".", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "#N/A"}
)
# INSDC's terms for a missing value, which public metadata use. Some add a reason after a colon.
_MISSING_TERM = re.compile(
    r"(missing|not[ _](applicable|available|collected|provided)|restricted[ _]access)( ?:.*)?",
    re.IGNORECASE,
)
_PUNCTUATION = re.compile(r"[\W_]")


def listing(items: Iterable[object], limit: int = 6, *, quote: bool = True) -> str:
    """The first few items, for a message."""
    rest = iter(items)
    plain = (item.item() if isinstance(item, np.generic) else item for item in islice(rest, limit))
    shown = ", ".join(map(repr if quote else str, plain))
    more = sum(1 for _ in rest)
    return f"{shown} and {more:,} more" if more else shown


def name_key(name: object) -> str:
    """A column's name without its case and punctuation: `#Sample ID` is `sampleid`."""
    text = str(name)
    return (text if text.isalnum() else _PUNCTUATION.sub("", text)).casefold()


def as_number(label: Any) -> float | None:
    """The number that a label spells, if any."""
    if isinstance(label, str) and "_" in label:  # Python reads "1_2" as 12
        return None
    try:
        return float(label)
    except ValueError:
        return None


def is_missing_term(label: object) -> bool:
    return isinstance(label, str) and bool(_MISSING_TERM.fullmatch(label))


def blank_labels(
    labels: Collection[Any], is_number: Callable[[str], bool] | None = None
) -> Set[str]:
    """The labels that mean "missing" in a column. Among numbers, `not provided` is one of them."""
    terms = set(filter(is_missing_term, labels))
    if terms and (others := set(labels) - terms - BLANKS):
        spells_number = is_number or (lambda label: as_number(label) is not None)
        if all(spells_number(label) for label in others if isinstance(label, str)):
            return BLANKS | terms
    return BLANKS


def factorize(values: Any) -> tuple[np.ndarray, list[Any]]:
    """Codes (-1 for a blank) and the labels that occur, without the space around text.

    A categorical keeps its order. Other labels come in order of appearance.
    """
    import pandas as pd

    if hasattr(values.dtype, "categories"):
        categorical = pd.Categorical(values).remove_unused_categories()
        codes, found = np.asarray(categorical.codes), categorical.categories.tolist()
    else:
        try:
            codes, uniques = pd.factorize(values)
        except TypeError as error:
            raise TypeError(
                f"Each cell of the argument must be a string or a number ({error})."
            ) from None
        found = uniques.tolist()
    found = list(map(_plain, found))
    blanks = blank_labels(found)
    positions: dict[Any, int] = {}
    recode = np.full(len(found) + 1, -1, np.int32)
    for code, label in enumerate(found):
        if label not in blanks:
            recode[code] = positions.setdefault(label, len(positions))
    return recode[codes], list(positions)


def _plain(label: Any) -> Any:
    if isinstance(label, bytes):
        label = label.decode()
    if isinstance(label, np.generic):
        label = label.item()
    return label.strip() if isinstance(label, str) else label
