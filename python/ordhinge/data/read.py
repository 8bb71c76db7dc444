"""`read_table`: from a file to a DataFrame of samples by variables."""

import io
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ordhinge._inputs import BLANKS, listing
from ordhinge._inputs.labels import as_number
from ordhinge.data import sources
from ordhinge.data.layout import NUMBER, Layout, clean, find_decimal_mark, find_layout
from ordhinge.data.orientation import (
    holds_ids,
    names_feature_id,
    names_id,
    names_sample_id,
    orient,
)

_SUMMARY_ROW = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def read_table(
    path: str | PathLike[str],
    *,
    orientation: str = "auto",
    id_column: str | int | None = None,
    text_columns: Collection[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx, classic QIIME or BIOM file, gzipped or not, with samples in rows.

    Ids and names stay text, digit for digit. Blanks ("", "NA", "?") become NaN. The lineages of
    taxa go in `table.attrs["taxonomy"]`, where `infer_network` finds them. A file that could be
    read in two ways raises a ValueError that names the option to give.

    Parameters
    ----------
    orientation : "samples-in-rows" or "samples-in-columns". "auto" means rows, except in QIIME
        and BIOM files.
    id_column : the name or position of the column of ids, or False for none. By default, the first
        if it is text with no repeats or is named like an id.
    text_columns : columns to keep as text even if they look like numbers.
    sheet : the sheet of a workbook that has several tables.
    decimal : "." or ",", where the file does not settle it.
    encoding : of a text file that is not UTF-8.
    """
    path = Path(path).expanduser()
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    kept = {text_columns} if isinstance(text_columns, str) else set(text_columns)
    try:
        kind = sources.file_kind(path)
        if kind == ".biom":
            table = sources.read_biom(path)
            return table.T if orientation == "samples-in-rows" else table
        data = sources.delimited_text(path, sheet, encoding)
        layout = find_layout(data, "\t" if kind in sources.WORKBOOKS else None)
        table = orient(_parse(data, layout, id_column, kept, decimal), orientation)
        _refuse_summary_row(table)
    except ValueError as error:
        cause = str(error).strip()
        raise ValueError(f"Cannot read {path}: {cause[:1].lower()}{cause[1:]}") from None
    return table


def _parse(
    data: bytes, layout: Layout, id_column: str | int | None, kept: set[str], decimal: str | None
) -> pd.DataFrame:
    names = layout.names
    first = min(j for cells in (names, *layout.rows) for j, cell in enumerate(cells[:99]) if cell)
    id_at = _named_id(names, first, id_column, kept)
    as_text = {j for j, name in enumerate(names) if name in kept or j == id_at}
    decimal = decimal or find_decimal_mark(layout, as_text)
    table = _read_cells(data, layout, as_text, decimal or ".")
    for j, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            table[j] = _tidy(table[j], names[j], decimal, text=j in as_text, ids=j == id_at)
    present = table.notna()
    unnamed = [j for j, name in enumerate(names) if not name and j != id_at]
    if stray := [j for j in unnamed if present[j].any()]:
        row = int(present[stray[0]].to_numpy().argmax()) + 1
        raise ValueError(
            f"column {stray[0] + 1} has no name in the header, but has a value in row {row}. "
            "Name the column, or look for a stray separator."
        )
    table = table[present.any(axis=1)].drop(columns=unnamed)
    if id_at is None:
        _refuse_missing_header(table, names)
        if id_column is None and names[first] not in kept and holds_ids(table[first]):
            id_at = first
    if id_at is None:
        table = table.reset_index(drop=True)
    else:
        ids = pd.Index(table[id_at].fillna("")).rename(names[id_at] or None)
        table = table.drop(columns=[id_at]).set_axis(ids)
    table.columns = pd.Index(names)[table.columns]
    if repeated := [name for name, count in Counter(table.columns).items() if count > 1]:
        raise ValueError(
            f"column names repeat in the header (line {layout.body_line}): {listing(repeated)}. "
            "The table needs one header row, with a name of its own for each column."
        )
    return table


def _named_id(
    names: list[str], first: int, id_column: str | int | None, kept: set[str]
) -> int | None:
    """The column that the user or the header names as the id."""
    if id_column is False:
        return None
    if isinstance(id_column, int):
        if not 0 <= id_column < len(names) - first:
            raise ValueError(f"it has no column at position {id_column}.")
        return first + id_column
    if id_column is not None:
        if id_column not in names:
            raise ValueError(f"it has no column {id_column!r}; its columns are {listing(names)}.")
        return names.index(id_column)
    if (j := next((j for j, n in enumerate(names) if names_feature_id(n)), None)) is not None:
        return j
    if names_id(names[first]) and names[first] not in kept:
        return first
    return next((j for j, n in enumerate(names) if names_sample_id(n) and n not in kept), None)


def _read_cells(data: bytes, layout: Layout, as_text: set[int], decimal: str) -> pd.DataFrame:
    """The rows below the header, with columns numbered from 0."""
    stream = io.BytesIO(data)
    for _ in range(layout.body_line):
        stream.readline()
    # Blank lines in place of the header keep the line numbers in pandas' errors right.
    body = io.BytesIO(b"\n" * layout.body_line + stream.read())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # `_tidy` settles mixed columns
        return pd.read_csv(
            body,
            sep=layout.separator,
            header=None,
            names=range(len(layout.names)),
            keep_default_na=False,
            skipinitialspace=True,
            na_values=list(BLANKS),
            # A sample may be called NA. The space shields it until `_tidy`.
            converters=dict.fromkeys(as_text, " {}".format),
            decimal=decimal,
        ).copy()  # joins the columns into a few blocks, which makes wide tables quick


def _tidy(column: pd.Series, name: str, decimal: str | None, *, text: bool, ids: bool) -> pd.Series:
    """A column that pandas left as text, as numbers if all its cells spell one."""
    codes, found = pd.factorize(column)
    cells = [clean(cell) if isinstance(cell, str) else cell for cell in found.tolist()]
    blanks = {""} if ids else BLANKS
    values = [np.nan if cell in blanks else cell for cell in cells]
    if not text:
        values = [
            _number(cell, name, decimal) if isinstance(cell, str) else cell for cell in values
        ]
        if not any(isinstance(value, str) for value in values):
            return pd.Series(np.array([*values, np.nan], float)[codes], column.index)
        values = [np.nan if cell in blanks else str(cell) for cell in cells]
    return pd.Series(np.array([*values, np.nan], object)[codes], column.index)


def _number(cell: str, name: str, decimal: str | None) -> float | str:
    """The number that a cell spells, or else the cell."""
    plain = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    mark, group = ",." if decimal == "," else ".,"
    if NUMBER[mark].fullmatch(plain) and (decimal or group not in plain):
        return float(re.sub(f"[{group} ']", "", plain).replace(",", "."))
    if decimal is None and any(pattern.fullmatch(plain) for pattern in NUMBER.values()):
        raise ValueError(
            f"column {name!r} has {cell}. Give the decimal mark, as decimal='.' or decimal=','."
        )
    if decimal == "," and NUMBER["."].fullmatch(plain):
        raise ValueError(f"the decimal mark is a comma, but column {name!r} has {cell}.")
    return {"true": 1.0, "false": 0.0}.get(plain.casefold(), cell)


def _refuse_missing_header(table: pd.DataFrame, names: list[str]) -> None:
    """Numbers can name columns, as taxon ids do, but not numbers like those below them."""
    numeric = [int(j) for j in table.select_dtypes("number").columns]
    header = np.array([as_number(names[j].replace(",", ".")) for j in numeric], np.float64)
    if not numeric or np.isnan(header).any():
        return
    within = (table[numeric].min() <= header) & (header <= table[numeric].max())
    if within.mean() > 0.5 and not np.all(np.diff(header) == 1):
        raise ValueError(
            f"its first row ({listing(names, 4, quote=False)}) looks like data. Add a header row "
            "of column names or, if that is the header, give id_column."
        )


def _refuse_summary_row(table: pd.DataFrame) -> None:
    if len(table) < 4 or table.empty:
        return
    labels = table.iloc[:, 0] if isinstance(table.index, pd.RangeIndex) else table.index.to_series()
    last = labels.iloc[-1]
    labelled = bool(_SUMMARY_ROW.fullmatch(str(last))) and (labels == last).sum() == 1
    values = table.select_dtypes("number").to_numpy(float, na_value=np.nan)
    telling = np.isfinite(values[-1]) & (np.count_nonzero(values[:-1], axis=0) > 2)
    with np.errstate(all="ignore"):
        sums = np.isclose(np.nansum(values[:-1], axis=0), values[-1], rtol=1e-4, atol=0)[telling]
    if labelled or (sums.sum() > 1 and sums.mean() > 0.5):
        raise ValueError("its last sample holds totals or averages of the others. Remove it.")
