"""Excel workbooks. A sheet becomes text, which the other readers then take as any other."""

import csv
import io
import zlib
from dataclasses import replace
from typing import Any
from zipfile import BadZipFile

from ordhinge._inputs import listing
from ordhinge.data.source import Source, check_cells


def as_text(source: Source) -> Source | None:
    if not source.archive or "xl/workbook.xml" not in source.archive.namelist():
        return None
    rows = _read_sheet(source.data, source.sheet)
    width = max(map(len, rows), default=0)
    check_cells(len(rows), width)
    text = io.StringIO()
    # Text is quoted, so that no semicolon or tab in it can pass for the separator.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([*row, *[None] * (width - len(row))] for row in rows)
    return replace(source, data=text.getvalue().encode(), encoding="utf-8", sheet=None)


def _read_sheet(data: bytes, sheet: str | None) -> list[tuple[Any, ...]]:
    from openpyxl import load_workbook

    try:
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = {}
        for page in book.worksheets:
            if page.title == sheet or (sheet is None and page.sheet_state == "visible"):
                page.reset_dimensions()  # some programs record a wrong size
                sheets[page.title] = list(page.values)
    except (BadZipFile, KeyError, OSError, SyntaxError, zlib.error) as error:
        raise ValueError(f"it is not a whole .xlsx workbook ({error}).") from None
    if len(sheets) > 1:  # a sheet of notes has no two rows of several cells
        sheets = {
            title: rows
            for title, rows in sheets.items()
            if sum(sum(cell is not None for cell in row) > 1 for row in rows) > 1
        }
    if len(sheets) != 1:
        raise ValueError(f"choose one of its sheets with sheet=: {listing(book.sheetnames, 12)}.")
    (rows,) = sheets.values()
    return rows
