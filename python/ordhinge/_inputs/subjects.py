"""Find the ids in a data frame that show several rows to come from one subject."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from ordhinge._inputs.arrays import is_pandas
from ordhinge._inputs.ids import names_id
from ordhinge._inputs.labels import factorize, is_missing_term

_SUBJECT = re.compile(r"(subject|patient|participant|person)[ _.-]?(id)?|id", re.IGNORECASE)
_LEAST_IDS = 10  # under any other name, fewer distinct values are the codes of a category


def repeated_ids(X: Any, factors: Collection[str] = ()) -> Any:
    """The index or column of a DataFrame that holds ids with repeats, if there is one.

    `factors` are columns whose levels the model fits, as it may those of "hospital_id". A row with
    a blank id stands alone.
    """
    if not is_pandas(X):
        return None
    # The last letter rules out most of a wide table's names at little cost.
    names = [n for n in X.columns.tolist() if isinstance(n, str) and n[-1:] in "dDnNtT"]
    candidates = [X[name] for name in names if _names_id(name)]
    for level in map(X.index.get_level_values, range(X.index.nlevels)):
        # Unnamed numbers repeat wherever tables were stacked or resampled.
        labelled = X.index.nlevels == 1 and (level.name is not None or level.dtype.kind == "O")
        if (labelled or _names_id(level.name)) and not level.is_unique:
            candidates.insert(0, level)
    # A subject's ids come before those of visits or sites.
    candidates = [ids for ids in candidates if ids.ndim == 1]
    for ids in sorted(candidates, key=lambda ids: not _SUBJECT.fullmatch(str(ids.name))):
        subject = _SUBJECT.fullmatch(str(ids.name))
        least = 2 if subject else np.inf if ids.name in factors else _LEAST_IDS
        codes, labels = factorize(ids)
        known = np.array([*(not is_missing_term(label) for label in labels), False])[codes]
        if least <= len(np.unique(codes[known])) < known.sum():
            if not known.all():
                alone = [f"(row {row + 1})" for row in range(len(ids))]
                return ids.astype(object).where(known, np.array(alone, object))
            return ids
    return None


def _names_id(name: object) -> bool:
    if not isinstance(name, str):
        return False
    return bool(_SUBJECT.fullmatch(name)) or (name[-2:].lower() == "id" and names_id(name))


def repeated_index(X: Any) -> np.ndarray | None:
    """The ids in a DataFrame's index, if they repeat."""
    ids = repeated_ids(X.iloc[:, :0]) if is_pandas(X) and not X.index.is_unique else None
    return None if ids is None else np.asarray(ids)
