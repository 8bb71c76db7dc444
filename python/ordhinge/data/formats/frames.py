"""Files that hold a typed data frame: Parquet, and AnnData's `.h5ad`."""

import io
import warnings

import pandas as pd

from ordhinge._inputs import listing
from ordhinge._inputs.frames import from_anndata, has_ids
from ordhinge._inputs.ids import find_id_column, holds_ids
from ordhinge.data.source import Reading, Source, check_cells, check_unpacked, import_extra


def read_parquet(source: Source) -> Reading | None:
    if not source.data.startswith(b"PAR1\x15"):
        return None
    parquet = import_extra("pyarrow.parquet", "parquet", "Parquet")
    try:
        file = parquet.ParquetFile(io.BytesIO(source.data))
        size = file.metadata
        check_cells(size.num_rows, size.num_columns)
        check_unpacked(sum(size.row_group(k).total_byte_size for k in range(size.num_row_groups)))
        table = file.read().to_pandas()
    except OSError as error:
        raise ValueError(f"it is not a whole Parquet file ({error}).") from None
    table.columns = table.columns.to_flat_index().astype(str)
    return Reading(_indexed(table, source), "Parquet")


def _indexed(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """The table under the ids that its text file would have."""
    if has_ids(table.index):
        if source.id_column in (None, 0, table.index.name) and source.id_column is not False:
            return table.set_axis(table.index.to_flat_index().astype(str))
        table = table.reset_index(drop=table.index.name is None)
    if table.columns.empty:
        return table
    names = table.columns.tolist()
    id_at = find_id_column(names, 0, source.id_column, source.text_columns)
    if id_at is None and source.id_column is None and names[0] not in source.text_columns:
        id_at = 0 if holds_ids(table.iloc[:, 0]) else None
    if id_at is not None:
        table.index = pd.Index(table.pop(names[id_at]).astype(str))
    return table


def read_h5ad(source: Source) -> Reading | None:
    if source.hdf5 is None or not {"obs", "var"} <= set(source.hdf5):
        return None
    anndata = import_extra("anndata", "anndata", "an .h5ad file")
    try:
        with warnings.catch_warnings(action="ignore"):  # of old layouts, and of repeated names
            data = anndata.read_h5ad(io.BytesIO(source.data))
    except Exception as error:  # anndata raises many kinds, its own among them
        raise ValueError(f"anndata cannot read it ({error}).") from None
    check_cells(*data.shape)
    layers = [name for name in data.layers if name]
    if source.sheet is not None or data.X is None:
        if source.sheet not in layers:
            raise ValueError(f"choose one of its layers with sheet=: {listing(layers) or 'none'}.")
        data.X, layers = data.layers[source.sheet], []
    notes = [f"Read X; sheet= chooses one of its layers, {listing(layers)}."] if layers else []
    metadata = None if data.obs.columns.empty else data.obs
    return Reading(from_anndata(data), "AnnData", False, metadata, notes)
