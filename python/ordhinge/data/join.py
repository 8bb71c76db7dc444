"""The one join by sample id: for covariates, groups, metadata and further tables."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordhinge._inputs import as_pandas, listing, to_numpy
from ordhinge._inputs.frames import has_ids, is_positions, positions
from ordhinge._inputs.ids import holds_ids, names_sample_id
from ordhinge._inputs.lineages import Taxonomy


class Joined(NamedTuple):
    rows: pd.DataFrame  # the metadata of the samples that have some, indexed by their positions
    unused: list[str]  # ids in the metadata alone


class JoinedTables(NamedTuple):
    tables: dict[str, pd.DataFrame]  # with the same rows, and no column name in two of them
    left_out: dict[str, str]  # the reason, by sample id


def as_table(table: Any) -> pd.DataFrame:
    """Any table as a DataFrame, indexed by its sample ids if it has some."""
    table = as_pandas(table)
    if isinstance(table, pd.DataFrame):
        return with_ids(table)
    if isinstance(table, str) or hasattr(table, "__fspath__"):
        raise TypeError("The table must be data, not a path; use ordhinge.read_table(path).")
    array = to_numpy(table)
    if array.ndim != 2:
        raise ValueError(f"The table must be samples by variables, but has shape {array.shape}.")
    native = array.astype(array.dtype.newbyteorder("="), copy=False)
    return with_ids(pd.DataFrame(native, positions(len(array)), copy=False))


def with_ids(table: pd.DataFrame) -> pd.DataFrame:
    """The table indexed by its first column, if it has no ids and that column holds them."""
    if table.empty or has_ids(table.index) or not table.columns.is_unique:
        return table
    first = table.columns[0]
    is_id = names_sample_id(first) or first == "#OTU ID" or holds_ids(table[first])
    return table.set_index(first) if is_id and table.shape[1] > 1 else table


def join_by_id(samples: pd.Index, metadata: Any, what: str) -> Joined:
    """The metadata's row for each sample: by id if both sides have ids, and else by position."""
    metadata = as_pandas(metadata)
    if isinstance(metadata, pd.DataFrame | pd.Series):
        frame = with_ids(pd.DataFrame(metadata))
        rows, unused = _match(samples, frame.index, what)
        found = np.flatnonzero(rows >= 0)
        return Joined(frame.iloc[rows[found]].set_axis(found), unused)
    array = metadata if isinstance(metadata, pd.Categorical) else to_numpy(metadata)
    if array.ndim not in (1, 2) or len(array) != len(samples):
        raise ValueError(
            f"{what} has shape {array.shape}, but needs a row for each of the "
            f"{len(samples):,} samples."
        )
    return Joined(pd.DataFrame(array).infer_objects(), [])


def follow_rows(X: Any, metadata: Any, what: str) -> pd.DataFrame:
    """The metadata in the order of X's rows, all of which must have some."""
    X = as_pandas(X)
    samples = X.index if isinstance(X, pd.DataFrame) else positions(np.shape(X)[0])
    rows, _ = join_by_id(samples, metadata, what)
    if len(rows) < len(samples):
        absent = samples.delete(rows.index.tolist())
        raise ValueError(f"{what} lacks samples of X: {listing(absent)}.")
    return rows


def join_tables(tables: Mapping[str, pd.DataFrame]) -> JoinedTables:
    """The samples that all the tables have, in the order of the first.

    A column name that several tables use becomes `table:name` in each.
    """
    if not tables:
        raise ValueError("No table was given.")
    indexes = [table.index for table in tables.values()]
    samples = next(filter(has_ids, indexes), indexes[0])
    left_out: dict[str, str] = {}
    rows = {}
    for name, table in tables.items():
        rows[name], unused = _match(samples, table.index, f"the table {name!r}")
        for sample in samples[rows[name] < 0]:
            left_out.setdefault(str(sample), f"its id is not in the table {name!r}")
        for sample in unused:
            left_out.setdefault(sample, "its id is not in every table")
    shared = np.all([found >= 0 for found in rows.values()], axis=0)
    if not shared.any():
        raise ValueError(f"No sample id is in all of the tables {listing(tables)}.")
    uses = Counter(name for table in tables.values() for name in set(map(str, table.columns)))
    joined = {}
    for name, table in tables.items():
        renamed = {
            old: f"{name}:{old}" if uses[old] > 1 else old for old in map(str, table.columns)
        }
        part = table.iloc[rows[name][shared]].set_axis(samples[shared])
        joined[name] = part.set_axis([renamed[str(old)] for old in table.columns], axis=1)
        if (lineages := table.attrs.get("taxonomy")) is not None:
            taxonomy = Taxonomy((new, lineages.get(old, "")) for old, new in renamed.items())
            joined[name].attrs["taxonomy"] = taxonomy
    return JoinedTables(joined, left_out)


def _match(samples: pd.Index, ids: pd.Index, what: str) -> tuple[np.ndarray, list[str]]:
    """For each sample its row among `ids`, or -1; and the ids that no sample has."""
    in_order = np.arange(len(samples)), list[str]()
    if ids.equals(samples):
        return in_order
    ours, theirs = (index.to_flat_index().astype(str) for index in (samples, ids))
    found = np.asarray(ours.isin(theirs))
    if has_ids(samples) and has_ids(ids):
        matched = bool(found.any())
    else:
        # pandas' default numbers are ids only beside another order or subset of the same rows.
        matched = bool(found.all()) and not (is_positions(samples) or is_positions(ids))
        if len(ids) == len(samples):
            if not matched:
                return in_order
            raise ValueError(
                f"The table and {what} have the same row numbers in different orders "
                f"({listing(samples, 3)}; {listing(ids, 3)}), so they could be matched by number "
                f"or by position. Reorder {what} with .loc[table.index], or pass it as an array."
            )
    if not matched:
        raise ValueError(
            f"The sample ids of {what} ({listing(theirs, 3)}) do not match the table's "
            f"({listing(ours, 3)}). Index both by sample id, or pass {what} as an array in the "
            "table's order."
        )
    used = np.flatnonzero(theirs.isin(ours))
    for owner, index in ("the table", ours), (what, theirs[used]):
        if not index.is_unique:
            repeated = listing(index[index.duplicated()].unique())
            raise ValueError(f"Sample ids repeat in {owner}, so they cannot be joined: {repeated}.")
    rows = np.where(found, used[theirs[used].get_indexer(ours)], -1)
    return rows, theirs.delete(used).tolist()
