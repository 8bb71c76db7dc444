"""mothur's `.shared` and `.count_table` files. Its taxonomies are read in `data/taxonomy.py`."""

import re

import numpy as np
import pandas as pd

from ordhinge._inputs import listing
from ordhinge.data.delimited import parse
from ordhinge.data.source import Reading, Source, check_cells

_COUNT_TABLE = "a mothur count table"


def read_shared(source: Source) -> Reading | None:
    """A row for each sample (`Group`) at each clustering level (`label`)."""
    header = source.header
    size = next((header[key] for key in ("numotus", "numasvs", "numphylos") if key in header), None)
    if size is None or not {"label", "group"} <= header.keys():
        return None
    table = parse(source, header["group"], [header["label"]])
    labels = table.pop(header["label"])
    del table[size]
    if len(found := labels.unique().tolist()) > 1:
        if source.sheet not in found:
            raise ValueError(f"choose one of its labels with sheet=: {listing(found, 12)}.")
        table = table[(labels == source.sheet).to_numpy()].dropna(axis=1, how="all")
    return Reading(table, "a mothur shared file", taxa_in_rows=False)


def read_counts(source: Source) -> Reading | None:
    """A row for each sequence, with its total and its count in each sample."""
    header = source.header
    if not {"representativesequence", "total"} <= header.keys():
        return None
    table = parse(source, header["representativesequence"])
    del table[header["total"]]
    return Reading(table, _COUNT_TABLE, taxa_in_rows=True)


def read_compressed_counts(source: Source) -> Reading | None:
    """The second line numbers the samples, and each row lists `number,count` where it has reads."""
    if not re.match(rb'"?#Compressed Format', source.text):
        return None
    lines = [line.replace('"', "").split() for line in source.text.decode().splitlines()]
    rows = [cells for cells in lines[3:] if cells]
    try:
        samples = dict(cell.lstrip("#").split(",", 1) for cell in lines[1])
    except IndexError, ValueError:
        raise ValueError("line 2 should number the samples, as `#1,F3D0`.") from None
    check_cells(len(rows), len(samples))
    place = {number: j for j, number in enumerate(samples)}
    counts = np.zeros((len(rows), len(samples)), np.int64)
    for row, (name, *cells) in zip(counts, rows, strict=True):
        try:
            for cell in cells[1:]:
                number, count = cell.split(",")
                row[place[number]] = int(count)
            whole = row.sum() == int(cells[0])
        except LookupError, ValueError:
            whole = False
        if not whole:
            raise ValueError(
                f"the row of {name!r} is not `sample,count` pairs that sum to its total."
            )
    table = pd.DataFrame(counts, [cells[0] for cells in rows], list(samples.values()), copy=False)
    return Reading(table, _COUNT_TABLE, taxa_in_rows=True)
