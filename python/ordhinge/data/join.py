"""Line up metadata with the samples of a table, by id."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordhinge._inputs import listing, to_numpy
from ordhinge.data.orientation import holds_ids, names_sample_id


class Joined(NamedTuple):
    rows: pd.DataFrame  # the metadata of the samples that have some, indexed by their positions
    unused: list[str]  # ids in the metadata alone


def has_ids(index: pd.Index) -> bool:
    return not index.equals(pd.RangeIndex(len(index)))


def with_ids(table: pd.DataFrame) -> pd.DataFrame:
    """The table indexed by its first column, if it has no ids and that column holds them."""
    if table.empty or has_ids(table.index) or not table.columns.is_unique:
        return table
    first = table.columns[0]
    is_id = names_sample_id(first) or first == "#OTU ID" or holds_ids(table[first])
    return table.set_index(first) if is_id and table.shape[1] > 1 else table


def join_by_id(samples: pd.Index, metadata: Any, what: str) -> Joined:
    """pandas objects are matched by id. Arrays have no ids, and must have a row for each sample."""
    if not isinstance(metadata, pd.DataFrame | pd.Series):
        array = metadata if isinstance(metadata, pd.Categorical) else to_numpy(metadata)
        if array.ndim not in (1, 2) or len(array) != len(samples):
            raise ValueError(
                f"{what} has shape {array.shape}, but needs a row for each of the "
                f"{len(samples):,} samples."
            )
        return Joined(pd.DataFrame(array).infer_objects(), [])
    frame = with_ids(pd.DataFrame(metadata))
    if frame.index.equals(samples):
        return Joined(frame.reset_index(drop=True), [])
    ours, theirs = samples.astype(str), frame.index.astype(str)
    numbered = [not has_ids(index) for index in (samples, frame.index)]
    found = np.asarray(ours.isin(theirs))
    # Row numbers are ids only in another order or subset of the same rows.
    if not found.any() or (any(numbered) and not found.all()):
        raise ValueError(
            f"The sample ids of {what} ({listing(theirs, 3)}) do not match the table's "
            f"({listing(ours, 3)}). Index both by sample id, or pass {what} as an array in the "
            "table's order."
        )
    used = np.asarray(theirs.isin(ours))
    for owner, ids in ("the table", ours), (what, theirs[used]):
        if not ids.is_unique:
            repeated = listing(ids[ids.duplicated()].unique())
            raise ValueError(f"Sample ids repeat in {owner}, so they cannot be joined: {repeated}.")
    rows = frame[used].iloc[theirs[used].get_indexer(ours[found])]
    return Joined(rows.set_axis(np.flatnonzero(found)), theirs[~used].tolist())
