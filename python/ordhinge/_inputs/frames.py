"""Other libraries' data frames as pandas frames, and what a frame's index says of its rows."""

from typing import Any

import numpy as np
import pandas as pd

from ordhinge._inputs.arrays import to_numpy
from ordhinge._inputs.lineages import taxonomy_from_columns

_POSITION = "position"


def positions(n_rows: int) -> pd.Index:
    """The index of a table that came without one, such as an array or a polars frame."""
    return pd.RangeIndex(n_rows, name=_POSITION)


def has_ids(index: pd.Index) -> bool:
    """Whether the index is anything but 0, 1, 2, ..."""
    return not index.equals(pd.RangeIndex(len(index)))


def is_positions(index: pd.Index) -> bool:
    return index.name == _POSITION and not has_ids(index)


def first_misplaced(ours: pd.Index, theirs: pd.Index) -> int | None:
    """The first row at which two equally long indexes show that their rows do not correspond.

    pandas' default numbers are evidence only if the other index is a shuffle of them.
    """
    if len(ours) != len(theirs) or ours.equals(theirs) or any(map(is_positions, (ours, theirs))):
        return None
    both_have_ids = has_ids(ours) and has_ids(theirs)
    ours, theirs = (index.to_flat_index().astype(str) for index in (ours, theirs))
    shared = np.asarray(ours.isin(theirs))
    misplaced = np.flatnonzero(shared & np.asarray(ours != theirs))
    return int(misplaced[0]) if len(misplaced) and (both_have_ids or shared.all()) else None


def from_narwhals(value: Any) -> Any:
    """A frame or series of any library that narwhals knows. Anything else passes through."""
    import narwhals.stable.v2 as nw

    data = nw.from_native(value, pass_through=True, allow_series=True)
    if isinstance(data, nw.LazyFrame):
        data = data.collect()
    if not isinstance(data, nw.DataFrame | nw.Series):
        return value
    index = positions(len(data))
    if not data.implementation.is_polars():
        converted = data.to_pandas()
        return converted if nw.maybe_get_index(data) is not None else converted.set_axis(index)
    # polars converts itself through pyarrow, which its users need not have.
    if isinstance(data, nw.Series):
        return pd.Series(_values(data), index, name=data.name)
    if len(kinds := set(data.schema.dtypes())) == 1 and kinds.pop().is_float():
        return pd.DataFrame(data.to_numpy(), index, data.columns, copy=False)
    return pd.DataFrame({column.name: _values(column) for column in data.iter_columns()}, index)


def _values(column: Any) -> Any:
    import narwhals.stable.v2 as nw

    if column.dtype == nw.Enum:
        return pd.Categorical(column.to_list(), column.dtype.categories, ordered=True)
    if column.dtype == nw.Categorical:
        return pd.Categorical(column.to_list())
    return (column.cast(nw.Float64) if column.dtype.is_decimal() else column).to_numpy()


def from_anndata(data: Any) -> pd.DataFrame:
    """`X`, with the names of the samples and variables, and any lineages that `var` holds."""
    if data.X is None:
        raise ValueError("The AnnData object has no X. Pass one of its layers: .to_df(layer=...).")
    samples = data.obs_names.rename("sample")
    table = pd.DataFrame(to_numpy(data.X[:, :]), samples, data.var_names.rename(None), copy=False)
    if taxonomy := taxonomy_from_columns(data.var):
        table.attrs["taxonomy"] = taxonomy
    return table
