"""Files that are not read, named for what they are, with the way to a table."""

import re

from ordhinge._inputs import listing
from ordhinge.data.source import Source

_SAVE = "Save it as .xlsx or CSV."
_UNPACK = "Unpack it first; only gzip is read as it is."
_NO_TABLE = "Give the table itself."
_KINDS = (
    (rb"\xd0\xcf\x11\xe0", "an old Excel workbook (.xls), or one with a password", _SAVE),
    (rb"RD[XAB]\d\n|[XAB]\n(\0\0\0[\2\3]|[23]\n\d+\n)", "R data", "Export it with write.csv."),
    (rb"\$FL[23]", "an SPSS file", _SAVE),
    (rb"<stata_dta>|[\x71-\x73][\1\2]\x01\0", "a Stata file", _SAVE),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", "a SAS file", _SAVE),
    (rb"MATLAB \d", "a MATLAB file", _SAVE),
    (rb"ARROW1|FEA1", "a Feather file", "Save it as Parquet or CSV."),
    (rb"\x93NUMPY", "a NumPy array", "Load it with numpy.load, and pass the array."),
    (rb"\x80[\2-\5]", "a Python pickle", "Load it in Python, and pass the table."),
    (rb"SQLite format 3\0", "an SQLite database", "Export its table as CSV."),
    (rb"\x89HDF", "an HDF5 file, but neither BIOM nor AnnData", "Export its table as CSV."),
    (rb"BZh\d1AY", "packed with bzip2", _UNPACK),
    (rb"\xfd7zXZ", "packed with xz", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "packed with Zstandard", _UNPACK),
    (rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]", "an archive of files", _UNPACK),
    (rb"%PDF-", "a PDF document", _NO_TABLE),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*", "a picture", _NO_TABLE),
    (rb"\s*<(!DOCTYPE|html|HTML|\?xml)", "a web page or XML", _NO_TABLE),
    (rb'\s*(\[\s*)?\{\s*"', "JSON, but not BIOM", _NO_TABLE),
    (rb"version https://git-lfs", "a pointer of Git LFS", "Fetch the file with git lfs pull."),
    (rb"BAM\x01|[>@][^\n]*\n[ACGTUN]{20}", "a file of sequences", "Give a table of their counts."),
)
_ZIPPED_KINDS = {
    "content.xml": ("an OpenDocument file", _SAVE),
    "xl/workbook.bin": ("a binary Excel workbook (.xlsb)", _SAVE),
    "Index/Document.iwa": ("an Apple Numbers file", _SAVE),
    "word/document.xml": ("a Word document", _NO_TABLE),
}


def refuse(source: Source) -> None:
    if source.archive:
        members = source.archive.namelist()
        other = f"a zip archive of {listing(members, 3)}", _UNPACK
        kinds = [next((kind for name, kind in _ZIPPED_KINDS.items() if name in members), other)]
    else:
        kinds = [(k, fix) for start, k, fix in _KINDS if re.match(start, source.data, re.DOTALL)]
    if kinds:
        raise ValueError("it is {}. {}".format(*kinds[0]))
