"""The general reader: from delimited text to a DataFrame, with its rows as the file has them."""

import csv
import io
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from ordhinge._inputs.ids import find_id_column, holds_ids
from ordhinge._inputs.labels import BLANKS, as_number, blank_labels, listing
from ordhinge.data.layout import (
    GIVE_DECIMAL_MARK,
    NUMBER,
    Layout,
    clean,
    find_decimal_mark,
    refuse_second_header,
)
from ordhinge.data.source import Source, check_cells
from ordhinge.data.wide import read_wide


def parse(
    source: Source,
    id_column: str | int | None = None,
    text_columns: Collection[str] = (),
    layout: Layout | None = None,
) -> pd.DataFrame:
    """The table, indexed by its ids. A format may say which those are, and correct the layout."""
    layout = layout or source.layout
    check_cells(source.text.count(b"\n"), len(layout.names))
    refuse_second_header(layout)
    _refuse_cut_end(source.text, layout)
    names, kept = layout.names, {*source.text_columns, *text_columns}
    id_column = source.id_column if id_column is None else id_column
    first = min(j for cells in (names, *layout.rows) for j, cell in enumerate(cells[:99]) if cell)
    id_at = find_id_column(names, first, id_column, kept)
    as_text = {j for j, name in enumerate(names) if name in kept or j == id_at}
    decimal = source.decimal or find_decimal_mark(layout, as_text)
    table = read_wide(source.text, layout, as_text, decimal or ".")
    if table is None:
        table = _read_cells(source.text, layout, as_text, decimal or ".")
    for j, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            table[j] = _tidy(table[j], layout, decimal, text=j in as_text, ids=j == id_at)
    if decimal is None and layout.separator != "," and b"." in source.text:
        _refuse_possible_thousands(table, source.text)
    present = table.notna()
    for j in [j for j, name in enumerate(names) if not name and j != id_at]:
        if present[j].any():
            raise ValueError(
                f"column {j + 1} has no name in the header, but has a value in row "
                f"{present[j].to_numpy().argmax() + 1}. Name the column, or look for a stray "
                "separator."
            )
        del table[j]
    if not (filled := present.any(axis=1)).all():
        table = table[filled]
    if id_at is None:
        _refuse_missing_header(table, names)
        if id_column is None and names[first] not in kept and holds_ids(table[first]):
            id_at = first
    if id_at is None:
        table.index = pd.RangeIndex(len(table))
    else:
        table.index = pd.Index(table[id_at].fillna("")).rename(names[id_at] or None)
        del table[id_at]
    table.columns = pd.Index(names)[table.columns]
    if repeated := [name for name, count in Counter(table.columns).items() if count > 1]:
        raise ValueError(
            f"column names repeat in the header (line {layout.body_line}): {listing(repeated)}. "
            "The table needs one header row, with a name of its own for each column."
        )
    return table


def _refuse_cut_end(text: bytes, layout: Layout) -> None:
    """A copy that broke off ends inside a row, whose other cells would pass for blanks."""
    widths = {len(cells) for cells in layout.rows[:-1]}
    last = text[text.rfind(b"\n") + 1 :].decode()
    cells = next(csv.reader([last], delimiter=layout.separator, skipinitialspace=True))
    ends_a_cell = last.count('"') % 2  # one that began on an earlier line
    if len(widths) == 1 and 1 < len(cells) < min(widths) - 1 and not ends_a_cell:
        raise ValueError(
            f"its last line has {len(cells):,} cells where the others have {min(widths):,}, and no "
            "line end, so the file seems to be cut short."
        )


def _read_cells(text: bytes, layout: Layout, as_text: set[int], decimal: str) -> pd.DataFrame:
    """The rows below the header, with columns numbered from 0."""
    # Blank lines in place of the header keep the line numbers in pandas' errors right.
    body = io.BytesIO(b"\n" * layout.body_line + layout.body(text).read())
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


def _tidy(
    column: pd.Series, layout: Layout, decimal: str | None, *, text: bool, ids: bool
) -> pd.Series:
    """A column that was left as text, as numbers if all its cells spell one."""
    name = layout.names[column.name]  # type: ignore[call-overload]
    codes, found = pd.factorize(column)
    cells = [clean(cell) if isinstance(cell, str) else cell for cell in found.tolist()]
    for cell in (cell for cell in cells if isinstance(cell, str) and "\n" in cell):
        if (
            cell.count(layout.separator) >= max(1, len(layout.names) - 1)
            and layout.separator != " "
        ):
            raise ValueError(
                f"a quote in column {name!r} is not closed, so the cell {cell[:30]!r} takes in the "
                "next row. Remove the quote."
            )
    pattern = NUMBER[decimal or "."]
    blanks = {""} if ids else blank_labels(cells, lambda cell: bool(pattern.fullmatch(cell)))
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
        raise ValueError(f"column {name!r} has {cell}. {GIVE_DECIMAL_MARK}")
    if decimal == "," and NUMBER["."].fullmatch(plain):
        raise ValueError(f"the decimal mark is a comma, but column {name!r} has {cell}.")
    return {"true": 1.0, "false": 0.0}.get(plain.casefold(), cell)


def _refuse_possible_thousands(table: pd.DataFrame, text: bytes) -> None:
    """Counts below 1000 beside numbers like 1.311, and no other number to show the decimal mark."""
    values = table.select_dtypes("float").to_numpy()
    if (np.isfinite(values) & ((values >= 1000) | (values <= -1000))).any():
        return
    marked = np.isfinite(values) & (values != np.trunc(values))
    fractions = abs(values[marked])
    n_whole = np.count_nonzero((np.isfinite(values) & (values != 0) & ~marked)[:, marked.any(0)])
    if not len(fractions) or 2 * n_whole < len(fractions):
        return
    spelled = [f"{value:.3f}" for value in fractions[:20]]
    could_be = fractions.min() > 1 and np.allclose(fractions.round(3), fractions, 1e-12, 0)
    if could_be and all(number.encode() in text for number in spelled):
        raise ValueError(
            f"{spelled[0]} could be a fraction or a number of thousands. {GIVE_DECIMAL_MARK}"
        )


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
