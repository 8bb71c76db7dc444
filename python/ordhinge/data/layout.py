"""Find the separator, the header and the decimal mark from the first rows of delimited text."""

import csv
import io
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from ordhinge._inputs.labels import BLANKS, is_missing_term, listing

_HEAD_LINES = 100
_FEWEST_HEAD_LINES = 16
_HEAD_BYTES = 500_000
_HEAD_CELLS = 50_000

GIVE_DECIMAL_MARK = "Give the decimal mark, as decimal='.' or decimal=','."
# A number as written with each decimal mark; the other mark may group its thousands.
NUMBER = {
    point: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)([{point}]\d*)?|[{point}]\d+)"
        r"([eE][-+]?\d+)?",
        re.ASCII,
    )
    for point, group in (".,", ",.")
}


class Head(NamedTuple):
    """The first rows that hold something."""

    separator: str
    rows: list[list[str]]
    lines: list[int]  # the line on which each row ends


@dataclass
class Layout:
    separator: str
    names: list[str]  # "" where a column has none
    body_line: int  # the lines above the first row of data
    rows: list[list[str]]  # the first rows of data

    def body(self, text: bytes) -> io.BytesIO:
        """The lines of `text` from the first row of data on."""
        stream = io.BytesIO(text)
        for _ in range(self.body_line):
            stream.readline()
        return stream


def clean(cell: str) -> str:
    """One spelling for text that looks the same."""
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip()


def read_head(text: bytes) -> Head:
    lines: list[str] = []
    size = 0
    for line in islice(io.BytesIO(text), _HEAD_LINES):
        lines.append(line.decode())
        if (size := size + len(line)) > _HEAD_BYTES and len(lines) >= _FEWEST_HEAD_LINES:
            break
    separator = _find_separator(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    tidy = str.strip if all(map(str.isascii, lines)) else clean
    try:
        records = [(list(map(tidy, cells)), reader.line_num) for cells in reader]
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} cannot be split into cells: {error}.") from None
    records = [(cells, line) for cells, line in records if any(cells)]
    if not records:
        raise ValueError("it is empty.")
    return Head(separator, [cells for cells, _ in records], [line for _, line in records])


def find_layout(head: Head) -> Layout:
    rows = head.rows
    used = {j for cells in rows[len(rows) // 2 :] for j, cell in enumerate(cells) if cell}
    header = next((k for k, cells in enumerate(rows) if _is_header(cells, used)), 0)
    first = header + 1
    while first < len(rows) and rows[first][0].startswith("#") and not any(rows[first][1:]):
        first += 1
    names, body = rows[header], rows[first:]
    if not body:
        raise ValueError("it has a header but no rows of data.")
    unnamed_last = len(names) in used and all(len(cells) == len(names) + 1 for cells in body)
    if unnamed_last and names[0] and len({cells[0] for cells in body}) == len(body):
        names = ["", *names]  # R's write.table leaves out the cell above the row names
    names = names + [""] * (max(map(len, body)) - len(names))
    return Layout(head.separator, names, head.lines[first - 1], body)


def _find_separator(lines: list[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    bare = [re.sub(r'"[^"]*"', "text", line).strip(" \n") for line in lines if line.strip()]

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in bare)
        usual = max(counts, key=lambda count: (counts[count], count), default=0)
        return usual and counts[usual] + (counts[usual - 1] if usual > 1 else 0)

    best = max("\t;,|", key=agreement)
    if agreement(best):
        return best
    return " " if agreement(" ") == len(bare) else ","


def _is_header(cells: list[str], used: set[int]) -> bool:
    """Titles and comments fill few of the columns that the data use."""
    filled = {j for j, cell in enumerate(cells) if cell}
    if cells[0].startswith("#"):
        return len(filled) >= len(used) or (not cells[0].startswith("# ") and len(filled) > 1)
    return 2 * len(filled) > len(used) or filled == used - {min(used)}


def refuse_second_header(layout: Layout) -> None:
    """The first row of data has words or dashes where the next two rows have numbers."""

    def is_number(cell: str) -> bool:
        return any(pattern.fullmatch(cell) for pattern in NUMBER.values())

    body = layout.rows
    columns = islice(zip(*body[:3], strict=False), 200) if len(body) > 2 else ()
    above = [first for first, *below in columns if all(map(is_number, below))]
    words = [c for c in above if not (c in BLANKS or is_missing_term(c) or is_number(c))]
    if len(words) > max(1, len(above) / 2):
        raise ValueError(
            f"line {layout.body_line + 1} has text ({listing(words, 3)}) above columns of numbers. "
            "If it is a row of units or a second header, leave just one row of column names."
        )


def find_decimal_mark(layout: Layout, skipped: set[int]) -> str | None:
    """The decimal mark that the first rows show, or None if they show none."""
    cells = chain.from_iterable(
        (cell for j, cell in enumerate(cells) if j not in skipped) for cells in layout.rows
    )
    marked = [cell for cell in islice(cells, _HEAD_CELLS) if "." in cell or "," in cell]
    # The patterns tell no digits apart but 0, so the first cell of each shape stands for the rest.
    shapes = "\0".join(marked).translate(str.maketrans("23456789", "1" * 8)).split("\0")
    first_of_shape: dict[str, str] = {}
    for shape, cell in zip(shapes, marked, strict=False):
        first_of_shape.setdefault(shape, cell)
    examples: dict[str, str] = {}
    for cell in first_of_shape.values():
        marks = "".join(mark for mark, pattern in NUMBER.items() if pattern.fullmatch(cell))
        examples.setdefault(marks, cell)
    if "." in examples and "," in examples:
        both = f"{examples['.']} and {examples[',']}"
        raise ValueError(f"it has numbers like both {both}. {GIVE_DECIMAL_MARK}")
    if "." in examples or "," in examples:
        return "." if "." in examples else ","
    either = examples.get(".,")
    if either and ("," in either or layout.separator == ";"):
        raise ValueError(
            f"{either} could be a fraction or a number of thousands. {GIVE_DECIMAL_MARK}"
        )
    return None
