"""A file's bytes, as the readers of the formats see them, and what such a reader returns."""

import io
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import pandas as pd

from ordhinge._inputs.labels import name_key
from ordhinge.data.layout import Head, Layout, find_layout, read_head

MAX_UNPACKED_BYTES = 2**31
MAX_CELLS = 2**29  # 4 GB of numbers


@dataclass
class Reading:
    """A table, and what its file says about it."""

    table: pd.DataFrame
    format: str
    taxa_in_rows: bool | None = None  # None if the format does not settle it
    metadata: pd.DataFrame | None = None  # of the samples, by id
    notes: list[str] = field(default_factory=list)  # what was done to it


@dataclass(frozen=True)
class Source:
    """A file, and the options of `read_table` that bear on its format."""

    data: bytes
    id_column: str | int | None = None
    text_columns: Collection[str] = ()
    sheet: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"

    @cached_property
    def archive(self) -> ZipFile | None:
        """The file as a zip archive, if it is one."""
        if not self.data.startswith(b"PK\x03\x04"):
            return None
        try:
            archive = ZipFile(io.BytesIO(self.data))
        except BadZipFile as error:
            raise ValueError(f"it is not a whole .xlsx, .qza or zip file ({error}).") from None
        check_unpacked(sum(member.file_size for member in archive.infolist()))
        return archive

    @cached_property
    def hdf5(self) -> Any:
        """The file as an `h5py.File`, or None if it is not HDF5."""
        if not self.data.startswith(b"\x89HDF\r\n"):
            return None
        import h5py

        sizes: list[int] = []
        try:
            file = h5py.File(io.BytesIO(self.data))
            file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
        except (OSError, KeyError, RuntimeError) as error:
            raise ValueError(f"it is not a whole HDF5 file ({error}).") from None
        check_unpacked(sum(sizes))
        return file

    @cached_property
    def text(self) -> bytes:
        """The file as UTF-8 with Unix line ends."""
        try:
            text = io.TextIOWrapper(io.BytesIO(self.data), self.encoding).read()
        except (UnicodeError, LookupError) as error:
            self._refuse_binary()
            raise ValueError(
                f"it is not text in the expected encoding ({error}). Save it as CSV UTF-8 or "
                ".xlsx, or give its encoding, such as encoding='cp1252' or 'utf-16'."
            ) from None
        if (place := text.find("\0")) >= 0:
            self._refuse_binary()
            line = text.count("\n", 0, place) + 1
            raise ValueError(f"line {line} has a NUL character. Save the file as CSV UTF-8.")
        return text.encode()

    def _refuse_binary(self) -> None:
        is_utf16 = self.data.startswith((b"\xff\xfe", b"\xfe\xff"))
        if re.search(rb"[\x01-\x08\x0e-\x19]", self.data[:1024]) and not is_utf16:
            raise ValueError("it is a binary file of an unknown kind. Export it as CSV or .xlsx.")

    @cached_property
    def head(self) -> Head:
        return read_head(self.text)

    @cached_property
    def layout(self) -> Layout:
        return find_layout(self.head)

    @cached_property
    def header(self) -> dict[str, str]:
        """The column names under their `name_key`, for a format to know its own by."""
        return {name_key(name): name for name in self.layout.names}


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    data = path.read_bytes()
    if not data.startswith(b"\x1f\x8b"):
        return data
    from zlib_ng import gzip_ng, zlib_ng  # many times as fast as zlib on a gzip bomb

    try:
        size = 0
        with gzip_ng.open(io.BytesIO(data)) as file:  # gzip's own record of the size wraps at 4 GB
            while block := file.read(2**18):
                check_unpacked(size := size + len(block))
        return gzip_ng.decompress(data)
    except (OSError, EOFError, zlib_ng.error) as error:  # type: ignore[misc]
        raise ValueError(f"it is not a whole gzip file ({error}).") from None


def check_unpacked(n_bytes: int) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        raise ValueError(
            f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB. "
            "Leave out its rarest variables first."
        )


def check_cells(n_rows: int, n_columns: int) -> None:
    """Refuse a table that would be too large once dense, however small its file."""
    if int(n_rows) * int(n_columns) > MAX_CELLS:
        raise ValueError(
            f"its table of {n_rows:,} x {n_columns:,} is over the limit of {MAX_CELLS:,} cells. "
            "Leave out its rarest variables first."
        )


def import_extra(module: str, extra: str, what: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise ImportError(
            f"Reading {what} needs the `{extra}` extra. In ordhinge's folder, run "
            f'pip install ".[{extra}]".'
        ) from None
