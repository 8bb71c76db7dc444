"""A quick reader for wide tables of numbers, on which pandas spends most of its time per column."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ordhinge._inputs.labels import BLANKS, as_number
from ordhinge.data.layout import Layout

_WIDE = 100  # columns, from which NumPy's reader is much faster than pandas'
_BLANKS = [blank.encode() for blank in BLANKS - {"nan"}]
_SWAP_MARKS = bytes.maketrans(b",.", b".,")


def read_wide(text: bytes, layout: Layout, as_text: set[int], decimal: str) -> pd.DataFrame | None:
    """The rows below the header, with columns numbered from 0.

    It is None unless the table is wide, and all but a few columns hold plain numbers and blanks.
    """
    row, separator = layout.rows[0], layout.separator
    if not _WIDE <= len(row) == len(layout.names) or separator == decimal:
        return None
    words = as_text | {
        j
        for j, cell in enumerate(row)
        if cell not in BLANKS and as_number(cell.replace(decimal, ".")) is None
    }
    if len(words) > len(row) // 5:
        return None
    whole = np.array([j in words or cell.lstrip("-").isdigit() for j, cell in enumerate(row)])
    try:
        cells = _load(layout.body(text), separator, object, usecols=sorted(words))
        if any('"' in cell for cell in cells.ravel()):
            return None  # NumPy does not see a quote that follows a space
        table = _numbers(text, layout, decimal, words, whole)
    except ValueError:
        return None
    if table.shape != (len(cells), len(row)):
        return None  # as where spaces pad the cells that they part
    for j, column in zip(sorted(words), cells.T, strict=True):
        table[j] = column
    return table


def _load(lines: Iterable[bytes], separator: str, dtype: type, **options: Any) -> np.ndarray:
    options |= {"comments": None, "quotechar": '"', "encoding": "utf-8", "ndmin": 2}
    return np.loadtxt(lines, dtype, delimiter=separator, **options)


def _numbers(
    text: bytes, layout: Layout, decimal: str, words: set[int], whole: np.ndarray
) -> pd.DataFrame:
    """The table with anything in the columns of `words`. `whole` marks those that start as ints."""
    separator, skip = layout.separator, dict.fromkeys(words, len)
    if whole.all():
        with suppress(ValueError):
            counts = _load(layout.body(text), separator, np.int64, converters=skip)
            return pd.DataFrame(counts, copy=False)
    lines = _as_numpy_spells(layout.body(text), separator.encode(), decimal)
    values = _load(lines, separator, np.float64, converters=skip)
    for block in np.array_split(values, 16):  # working in blocks needs little memory
        whole &= ((block == np.trunc(block)) & (abs(block) < 2**53)).all(axis=0)
    starts = np.flatnonzero(np.diff(whole)) + 1
    # pandas would hold each run of one type apart, and be slow in every later step.
    if whole.sum() == len(words) or len(starts) > _WIDE:
        return pd.DataFrame(values, copy=False)
    runs = zip(np.split(values, starts, axis=1), whole[np.r_[0, starts]], strict=True)
    parts = [pd.DataFrame(run.astype(np.int64) if ints else run) for run, ints in runs]
    return pd.concat(parts, axis=1, ignore_index=True)


def _as_numpy_spells(lines: io.BytesIO, separator: bytes, decimal: str) -> Iterator[bytes]:
    """The lines with `nan` for each blank and with decimal points. Their text is of no use."""
    nan = separator + b"nan" + separator
    for line in (line for line in lines if line != b"\n"):
        letters = line.translate(None, b"0123456789" + separator)
        line = separator + line.rstrip(b"\n") + separator
        for blank in _BLANKS:
            # Between spaces, nothing is not a cell.
            if blank in letters and (blank or separator != b" "):
                cell = separator + blank + separator
                if (filled := line.replace(cell, nan)) != line:
                    line = filled.replace(cell, nan)  # neighbours share a separator
        yield line[1:-1].translate(_SWAP_MARKS if decimal == "," else None)
