"""Which rows come from one subject: as the user says, or as the table's own ids show."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ordhinge._estimator import groups_by_id
from ordhinge._inputs import encode_groups, is_pandas, to_numpy
from ordhinge._inputs.subjects import repeated_ids


class Grouping(NamedTuple):
    codes: np.ndarray
    labels: np.ndarray  # of each code
    name: str | None  # of the column, if it has one
    found: bool  # in X, without being asked for


def read_groups(X: Any, groups: Any, n_rows: int, factors: Collection[str]) -> Grouping | None:
    """`groups` may name a column or index level of X. False says that rows are independent."""
    if groups is False:
        return None
    found = groups is None
    if found and (groups := repeated_ids(X, factors)) is None:
        return None
    if isinstance(groups, str):
        if not is_pandas(X) or groups not in (*X.columns, *X.index.names):
            raise ValueError(f"groups names no column of X: {groups!r}.")
        groups = X[groups] if groups in X.columns else X.index.get_level_values(groups)
    name = getattr(groups, "name", None)
    groups = groups_by_id(X, groups)
    codes = encode_groups(groups, n_rows)
    assert codes is not None
    labels = to_numpy(groups).ravel()[np.unique(codes, return_index=True)[1]]
    return Grouping(codes, labels, None if name is None else str(name), found)
