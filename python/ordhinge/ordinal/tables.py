"""Result tables that carry their notes, and can be saved for a paper."""

import re
import textwrap
from collections.abc import Mapping
from html import escape
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ordhinge._output import staged_file, write_csv

_STYLE = """
table { border-collapse: collapse; border-block: 1px solid }
thead { border-bottom: 1px solid }
th, td { padding: 0.2em 0.8em; text-align: left }
"""


class NotedTable(pd.DataFrame):
    """A DataFrame that prints `attrs["notes"]` below itself, as do selections from it."""

    @property
    def _constructor(self) -> type[NotedTable]:
        return type(self)

    def noted(self, notes: list[str]) -> Self:
        self.attrs["notes"] = notes
        return self

    def notes(self) -> str:
        return "\n".join(textwrap.fill(note, 100) for note in self.attrs.get("notes", ()))

    def as_text(self) -> pd.DataFrame:
        """The cells as a reader should see them, with the index as the first columns."""
        plain = pd.DataFrame(self)
        shown = plain.map(
            lambda cell: (
                "" if pd.isna(cell) else f"{cell:.4g}" if isinstance(cell, float) else str(cell)
            )
        )
        return shown.reset_index().astype(str)

    def save(self, path: str | PathLike[str]) -> None:
        """Write .csv with all digits, or .md or .html with rounded numbers and the notes."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".csv", ".md", ".html"):
            raise ValueError(f"A table is saved as .csv, .md or .html, not as {Path(path).name!r}.")
        with staged_file(path) as staged:
            self.write(staged)

    def write(self, path: Path) -> None:
        if path.suffix.lower() == ".csv":
            write_csv(pd.DataFrame(self), path, index=True)
        elif path.suffix.lower() == ".md":
            path.write_text(self._markdown(), encoding="utf-8")
        else:
            head = f'<!DOCTYPE html>\n<meta charset="utf-8">\n<title>{escape(path.stem)}</title>\n'
            body = self.as_text().to_html(index=False, border=0) + self._html_notes()
            path.write_text(f"{head}<style>{_STYLE}</style>\n{body}\n", encoding="utf-8")

    def _markdown(self) -> str:
        shown = self.as_text()
        header, *rows = (
            [_plain(cell) for cell in row] for row in [shown.columns, *shown.to_numpy()]
        )
        lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
        return "\n\n".join(["\n".join(lines), *map(_plain, self.attrs.get("notes", ()))]) + "\n"

    def _html_notes(self) -> str:
        return "".join(f"<p>{escape(note)}</p>" for note in self.attrs.get("notes", ()))

    def __repr__(self) -> str:
        """With every column, as pandas would leave out the p-values in the middle."""
        shown = self.to_string(float_format="{:.4g}".format, na_rep="", max_rows=100)
        return f"{shown}\n\n{self.notes()}".rstrip()

    def _repr_html_(self) -> str:
        return self.to_html(notebook=True, max_rows=100) + self._html_notes()


def odds_ratios(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Those of the estimate and of any ends of its interval."""
    names = {"estimate": "odds_ratio", "low": "odds_ratio_low", "high": "odds_ratio_high"}
    with np.errstate(over="ignore"):
        return {ratio: np.exp(columns[name]) for name, ratio in names.items() if name in columns}


def _plain(text: str) -> str:
    """Text that Markdown shows as it is, on one line."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))
