"""An order of rows and columns that follows from their content alone.

The sampler's draws depend on the order in which it meets the cells. Sorting first makes the result
the same however the user's table was sorted.
"""

import numpy as np

from ordhinge.data.classes import BLANK


def canonical_order(
    classes: np.ndarray, kinds: np.ndarray, covariates: np.ndarray, groups: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The order of the samples, with each group's together, and that of the variables.

    `classes` is variables x samples, and `kinds` has a number for each variable. Each row is hashed
    with the columns' hashes and each column with the rows', in turn, as Weisfeiler and Leman refine
    a graph's colours.
    """
    codes = _mix(np.arange(BLANK + 1, dtype=np.uint64))
    cells = codes[classes]
    columns = _mix(cells.sum(axis=1) + kinds.astype(np.uint64))
    rows = _mix((covariates + 0.0).view(np.uint64)).sum(axis=1)
    for _ in range(3):
        rows = _mix(rows + np.einsum("j,ji->i", columns, cells))
        if groups is not None:
            subjects = np.zeros(groups.max() + 1, np.uint64)
            np.add.at(subjects, groups, rows)
            rows = _mix(rows + _mix(subjects)[groups])
        columns = _mix(columns + np.einsum("ji,i->j", cells, rows))
    keys = (rows,) if groups is None else (rows, groups, subjects[groups])
    return np.lexsort(keys), np.argsort(columns, kind="stable")


def _mix(x: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64. Unsigned sums wrap round, so their order does not matter."""
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))
