"""`read_table`: from a file to a DataFrame of samples by variables."""

import re
from collections.abc import Collection
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordhinge._inputs import listing
from ordhinge._inputs.options import check_choice
from ordhinge.data.formats import read_format
from ordhinge.data.source import Reading, Source, read_bytes
from ordhinge.data.taxonomy import as_taxonomy
from ordhinge.data.tidy import arrange

_SUMMARY_ROW = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_NOT_AN_ID = re.compile(r"\s|^\W")
NO_LINEAGES = "The variables have no lineages to sum by rank=. Give them with taxonomy=."


def read_table(
    path: str | PathLike[str],
    *,
    taxonomy: Any = None,
    rank: str | None = None,
    orientation: str = "auto",
    id_column: str | int | None = None,
    text_columns: Collection[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """Read a table, as a spreadsheet or a microbiome pipeline wrote it, with samples in rows.

    The format is known by the file's content: CSV, TSV, xlsx, Parquet, BIOM, `.h5ad`, or the
    tables of QIIME 1 and 2, mothur, MetaPhlAn, Kraken 2, Bracken, HUMAnN, DADA2 and phyloseq. Any
    may be gzipped. Ids and names stay text, digit for digit. Blanks ("", "NA", "?") become NaN. A
    file that could be read in two ways raises a ValueError that names the option to give.

    Parameters
    ----------
    path : str or Path
        The file.
    taxonomy : path, DataFrame, Series or dict
        The lineage of each variable. A file may be QIIME 2's `.qza` or TSV, mothur's
        `.cons.taxonomy`, or a table with a column for each rank.
    rank : str
        Sum the taxa to a rank from "domain" to "strain", such as "genus". Reads that stop above it
        are kept as `<their lineage>|unclassified`. By default nothing is summed, except that a
        table with clades of several ranks gives its species.
    orientation : {"auto", "samples-in-rows", "samples-in-columns"}
        "auto" means rows, unless the format or the names show that the rows are taxa. Where they
        only suggest it, an error asks for one of the other two.
    id_column : str, int or False
        The name or position of the column of ids, or False for none. By default it is the first, if
        that is text with no repeats or is named like an id.
    text_columns : list of str
        Columns to keep as text even if they look like numbers.
    sheet : str
        Which table to read where a file has several: a workbook's sheet, a layer of an `.h5ad`
        file, or a label of mothur's `.shared` file.
    decimal : {".", ","}
        The decimal mark, where the file does not settle it.
    encoding : str
        The encoding of a text file that is not UTF-8.

    Returns
    -------
    DataFrame
        Samples by variables. Its `attrs` hold "format" (what was recognised), "notes" (what was
        done) and, if there are lineages, "taxonomy" (a dict by variable name).

    Examples
    --------
    >>> import ordhinge as oh
    >>> with open("counts.csv", "w") as file:
    ...     for line in "id,gut,skin", "ASV1,12,0", "ASV2,3,40":
    ...         print(line, file=file)
    >>> oh.read_table("counts.csv").loc["gut"].to_dict()  # the rows were taxa, so it was turned
    {'ASV1': 12, 'ASV2': 3}

    References
    ----------
    McDonald et al. (2012). The Biological Observation Matrix (BIOM) format. GigaScience 1, 7.
    """
    reading = read_file(
        Path(path),
        taxonomy=taxonomy,
        rank=rank,
        orientation=orientation,
        id_column=id_column,
        text_columns={text_columns} if isinstance(text_columns, str) else text_columns,
        sheet=sheet,
        decimal=decimal,
        encoding=encoding,
    )
    if rank is not None and not reading.table.attrs.get("taxonomy"):
        raise ValueError(NO_LINEAGES)
    reading.table.attrs |= {"format": reading.format, "notes": reading.notes}
    return reading.table


def read_file(
    path: Path,
    *,
    taxonomy: Any = None,
    rank: str | None = None,
    orientation: str = "auto",
    encoding: str = "utf-8-sig",
    **options: Any,
) -> Reading:
    """`read_table` with all that the file holds. A table without lineages ignores `rank`."""
    check_choice(options.get("decimal"), "decimal", (None, ".", ","))
    lineages = None if taxonomy is None else as_taxonomy(taxonomy, encoding)
    path = path.expanduser()
    try:
        reading = read_format(Source(read_bytes(path), encoding=encoding, **options))
        known = reading.taxa_in_rows is not None
        if orientation == "auto" and known:
            orientation = "samples-in-columns" if reading.taxa_in_rows else "samples-in-rows"
        _drop_footnotes(reading)
        table, notes = arrange(reading.table, orientation, lineages, rank, all_taxa=known)
        _check_names(table)
        _refuse_summary_row(table)
    except ValueError as error:
        cause = str(error).strip()
        raise ValueError(f"Cannot read {path}: {cause[:1].lower()}{cause[1:]}") from None
    return replace(reading, table=table, notes=reading.notes + notes)


def _drop_footnotes(reading: Reading) -> None:
    """Such a row has no value, and in place of an id a sentence or a rule."""
    table = reading.table
    if table.shape[1] < 2 or table.index.dtype.kind != "O":
        return
    empty = np.flatnonzero(table.iloc[:, :50].isna().all(axis=1))
    rows = empty[[bool(_NOT_AN_ID.search(label)) for label in table.index[empty]]]
    if len(rows) and len(rows := rows[table.iloc[rows].isna().all(axis=1)]):
        reading.notes.append(
            f"Skipped rows that hold only a note: {listing(table.index[rows], 3)}."
        )
        reading.table = table.iloc[np.delete(np.arange(len(table)), rows)]


def _check_names(table: pd.DataFrame) -> None:
    if not len(table):
        raise ValueError("it has no samples.")
    if table.columns.empty:
        raise ValueError(
            "it has ids but no other column. Check that commas, tabs or semicolons part its cells."
        )
    if not table.columns.is_unique:
        repeated = listing(table.columns[table.columns.duplicated()].unique(), 3)
        raise ValueError(f"names of variables repeat: {repeated}. Give each its own name.")


def _refuse_summary_row(table: pd.DataFrame) -> None:
    if len(table) < 4 or table.empty:
        return
    labels = table.iloc[:, 0] if isinstance(table.index, pd.RangeIndex) else table.index.to_series()
    last = labels.iloc[-1]
    labelled = bool(_SUMMARY_ROW.fullmatch(str(last))) and (labels == last).sum() == 1
    some = table.iloc[:, :: table.shape[1] // 500 + 1]
    values = some.select_dtypes("number").to_numpy(float, na_value=np.nan)
    telling = np.isfinite(values[-1]) & (np.count_nonzero(values[:-1], axis=0) > 2)
    with np.errstate(all="ignore"):
        sums = np.isclose(np.nansum(values[:-1], axis=0), values[-1], rtol=1e-4, atol=0)[telling]
    if labelled or (sums.sum() > 1 and sums.mean() > 0.5):
        which = "its last row" if isinstance(table.index, pd.RangeIndex) else repr(last)
        raise ValueError(f"{which} holds totals or averages of the others. Remove it.")
