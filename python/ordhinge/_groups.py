"""Which rows come from one subject: as the user says, or as the table's own ids show."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ordhinge._inputs import as_pandas, encode_groups, is_pandas, to_numpy
from ordhinge._inputs.subjects import repeated_ids


class Grouping(NamedTuple):
    codes: np.ndarray
    labels: np.ndarray  # of each code
    name: str | None  # of the column, if it has one
    found: bool  # in X, without being asked for


def groups_by_id(X: Any, groups: Any) -> Any:
    """`groups` in the order of X's rows: by id if both have ids, and otherwise as it is."""
    X, groups = as_pandas(X), as_pandas(groups)
    if not is_pandas(X) or not (is_pandas(groups) or is_pandas(groups, "Series")):
        return groups
    from ordhinge.data.join import follow_rows

    return follow_rows(X, groups, "groups")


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
