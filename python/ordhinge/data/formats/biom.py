"""BIOM 1.0 (JSON) and 2.1 (HDF5), as biom-format.org specifies them."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd

from ordhinge._inputs.labels import BLANKS, as_number, blank_labels, name_key
from ordhinge._inputs.lineages import Taxonomy, as_lineage
from ordhinge.data.source import Reading, Source, check_cells

# The values with taxa in rows, and a frame of metadata, by id, for the taxa and for the samples.
_Parts = tuple[np.ndarray, pd.DataFrame, pd.DataFrame]


def read(source: Source) -> Reading | None:
    if source.hdf5 is not None and "observation/matrix" in source.hdf5:
        unpack = _from_hdf5
    elif re.match(rb"\s*\{", source.data) and b"Biological Observation Matrix" in source.data:
        unpack = _from_json
    else:
        return None
    try:
        values, taxa, samples = unpack(source)
        table = pd.DataFrame(values, taxa.index, samples.index, copy=False)
    except (LookupError, TypeError, OSError, json.JSONDecodeError) as error:
        raise ValueError(f"it is not a whole BIOM file ({error!r}).") from None
    if names := [name for name in taxa.columns if name_key(name) in ("taxonomy", "taxon")]:
        lineages = map(as_lineage, taxa[names[0]])
        table.attrs["taxonomy"] = Taxonomy(zip(taxa.index, lineages, strict=True))
    metadata = None if samples.columns.empty else samples.apply(_typed)
    return Reading(table, "a BIOM table", taxa_in_rows=True, metadata=metadata)


def _from_hdf5(source: Source) -> _Parts:
    from scipy.sparse import csr_array

    file = source.hdf5
    taxa, samples = (_described(file[axis]) for axis in ("observation", "sample"))
    check_cells(len(taxa), len(samples))
    parts = tuple(file[f"observation/matrix/{name}"][:] for name in ("data", "indices", "indptr"))
    matrix = csr_array(parts, shape=(len(taxa), len(samples)))
    matrix.check_format()
    return matrix.toarray(), taxa, samples


def _described(axis: Any) -> pd.DataFrame:
    ids = [name.decode() for name in axis["ids"][:]]
    group = axis.get("metadata", {})
    columns = {name: list(group[name][:]) for name in group} if hasattr(group, "keys") else {}
    return pd.DataFrame(columns, ids)


def _from_json(source: Source) -> _Parts:
    record = json.loads(source.data)
    taxa, samples = (
        pd.DataFrame(
            [entry["metadata"] if isinstance(entry["metadata"], dict) else {} for entry in entries],
            [str(entry["id"]) for entry in entries],
        )
        for entries in (record["rows"], record["columns"])
    )
    check_cells(len(taxa), len(samples))
    if record["matrix_type"] == "dense":
        return np.array(record["data"], np.float64), taxa, samples
    from scipy.sparse import coo_array

    rows, columns, values = np.array(record["data"], np.float64).reshape(-1, 3).T
    places = rows.astype(np.intp), columns.astype(np.intp)
    return coo_array((values, places), (len(taxa), len(samples))).toarray(), taxa, samples


def _typed(column: pd.Series) -> pd.Series:
    """Metadata are mostly stored as text, numbers included."""
    text = column.map(lambda cell: cell.decode() if isinstance(cell, bytes) else cell)
    text = text.astype(str).where(text.notna(), "")
    text = text.mask(text.isin(blank_labels(text.unique()) | BLANKS))
    return text if text.dropna().map(as_number).isna().any() else text.astype(np.float64)
