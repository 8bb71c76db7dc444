"""What a benchmark module yields, and how it is written as Markdown."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure


@dataclass
class Comparison:
    """One piece of work, timed for us and for a peer in the same run."""

    work: str
    peer: str  # with its version
    ours: float  # seconds
    theirs: float | None  # seconds; None if the peer is missing, with the reason in `accuracy`
    accuracy: str = ""  # the evidence that both solved the same problem equally well
    same_problem: bool = True  # False fails the run

    def cells(self) -> dict[str, str]:
        theirs, ratio = "missing", ""
        if self.theirs is not None:
            theirs, ratio = duration(self.theirs), f"{number(self.theirs / self.ours)}x"
        return {
            "work": self.work,
            "against": self.peer,
            "ours": duration(self.ours),
            "theirs": theirs,
            "ratio": ratio,
            "accuracy": self.accuracy if self.same_problem else f"DIFFERENT: {self.accuracy}",
        }

    def __str__(self) -> str:
        return " | ".join(self.cells().values())


@dataclass
class Exhibit:
    """Any other result: a table, a plot or both, under a title."""

    title: str
    method: str  # a sentence or two on how it was measured
    table: pd.DataFrame | None = None
    figure: Figure | None = None

    def __str__(self) -> str:
        parts = [self.title, self.method] + ([] if self.table is None else [markdown(self.table)])
        return "\n\n".join(parts)


def number(value: float) -> str:
    """Three significant digits, or all those before the point."""
    return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    if pd.isna(seconds):
        return ""
    return f"{number(seconds)} s" if seconds >= 1 else f"{number(1000 * seconds)} ms"


def markdown(table: pd.DataFrame) -> str:
    cells = table.map(lambda value: value if isinstance(value, str) else number(value))
    rows = [map(str, table.columns), ["---"] * table.shape[1], *cells.to_numpy()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def render(results: list[Comparison | Exhibit], folder: Path) -> str:
    """One table of the comparisons, then each exhibit. Figures are saved under `folder`."""
    timed = [result.cells() for result in results if isinstance(result, Comparison)]
    parts = [markdown(pd.DataFrame(timed))] if timed else []
    for exhibit in (result for result in results if isinstance(result, Exhibit)):
        parts.append(f"### {exhibit}")
        if exhibit.figure is not None:
            file = f"figures/{re.sub('[^a-z0-9]+', '-', exhibit.title.split(': ')[-1].lower())}.png"
            exhibit.figure.savefig(folder / file, dpi=90)
            parts.append(f"![{exhibit.title}]({file})")
    return "\n\n".join(parts)
