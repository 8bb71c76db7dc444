"""File formats: compressed or plain text and workbooks become delimited text, BIOM a table."""

import csv
import gzip
import io
import zlib
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd

from ordhinge._inputs import listing, to_numpy
from ordhinge._inputs.lineages import Taxonomy

WORKBOOKS = (".xlsx", ".xlsm")


def file_kind(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def delimited_text(path: Path, sheet: str | None, encoding: str) -> bytes:
    """The file as UTF-8 text with Unix line ends; a workbook's sheet is separated by tabs."""
    data = path.read_bytes()
    if path.suffix.lower() == ".gz":
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"it is not a whole gzip file ({error}).") from None
    if file_kind(path) in WORKBOOKS:
        return _sheet_text(data, sheet).encode()
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"it is not text in the expected encoding ({error}). Save it as CSV UTF-8 or .xlsx, "
            "or give its encoding, such as encoding='cp1252' or 'utf-16'."
        ) from None
    if (place := text.find("\0")) >= 0:
        line = text.count("\n", 0, place) + 1
        raise ValueError(f"line {line} has a NUL character. Save the file as CSV UTF-8.")
    return text.encode()


def _sheet_text(data: bytes, sheet: str | None) -> str:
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
    width = max(map(len, rows), default=0)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows([*row, *[None] * (width - len(row))] for row in rows)
    return text.getvalue()


def read_biom(path: Path) -> pd.DataFrame:
    """A BIOM file (JSON or HDF5), with its samples in rows."""
    try:
        import biom
    except ImportError:
        raise ImportError("Reading BIOM files needs `pip install biom-format`.") from None
    path.stat()
    try:
        table = biom.load_table(str(path))
    except Exception as error:  # biom raises many kinds, its own among them
        raise ValueError(f"it is not a whole BIOM file ({error}).") from None
    taxa = list(map(str, table.ids("observation")))
    samples = pd.Index(list(map(str, table.ids())), name="sample")
    frame = pd.DataFrame(to_numpy(table.matrix_data.T), samples, taxa)
    if metadata := table.metadata(axis="observation"):
        lineages = (entry.get("taxonomy") or entry.get("Taxon") or "" for entry in metadata)
        frame.attrs["taxonomy"] = Taxonomy(
            (taxon, lineage if isinstance(lineage, str) else "; ".join(lineage))
            for taxon, lineage in zip(taxa, lineages, strict=True)
        )
    return frame
