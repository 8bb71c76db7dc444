"""Time many kinds of work on inputs of several shapes, or of two sizes."""

import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from problems import regression
from results import duration
from timing import Missing, best_time, extra_memory

Case = tuple[str, Callable[[], object]]
Cases = Iterator[Case]

SHAPES = {
    "tiny": (40, 5, 3),
    "usual": (500, 50, 3),
    "10x rows": (5000, 50, 3),
    "10x columns": (500, 500, 3),
    "30 classes": (500, 50, 30),
    "correlated": (500, 50, 3, 0.9),
    "90% zeros": (500, 50, 3, 0, 0.9),
}
ABOUT_SHAPES = (
    "One thread. Tiny is 40 x 5 and usual is 500 x 50, with three classes; each other column "
    "changes the usual in one way. Correlated columns have correlation 0.9. Commands include "
    "starting Python, reading the file, and writing tables and plots."
)


def time_by_shape(
    kinds: Callable[[np.ndarray, np.ndarray, Path], Iterable[Cases]], quick: bool
) -> pd.DataFrame:
    """`kinds` gives the work for some predictors, an outcome and a folder to write in."""
    table: dict[str, dict[str, str]] = {}
    for shape in list(SHAPES)[: 1 if quick else None]:
        with TemporaryDirectory() as folder:
            for cases in kinds(*regression(*SHAPES[shape]), Path(folder)):
                with suppress(Missing):
                    for name, work in cases:
                        seconds, _ = best_time(work, budget=0 if quick else 0.1)
                        table.setdefault(name, {})[shape] = duration(seconds)
    return pd.DataFrame(table).T.reset_index(names="work")


def time_by_size(kinds: Iterable[Callable[[float], Cases]], quick: bool) -> pd.DataFrame:
    """Each of `kinds` gives its work at some multiple of the usual size."""
    table: dict[str, dict[str, str]] = {}
    for label, times in {"1x": 0.1}.items() if quick else {"1x": 1, "10x": 10}.items():
        for cases in kinds:
            for name, work in cases(times):
                seconds, memory = _measure(work)
                row = {f"time, {label}": duration(seconds), f"MB, {label}": f"{memory / 1e6:,.0f}"}
                table.setdefault(name, {}).update(row)
    return pd.DataFrame(table).T.reset_index(names="work")


def _measure(work: Callable[[], object]) -> tuple[float, float]:
    """The seconds and the extra bytes of one run."""
    seconds: list[float] = []
    memory = extra_memory(lambda: seconds.append(best_time(work, budget=0)[0]))
    return seconds[0], memory


def command(folder: Path, name: str, *words: object) -> Case:
    line = [sys.executable, "-m", "ordhinge", name, *words, "--out", folder / name]
    return f"`ordhinge {name}`", partial(subprocess.run, line, check=True, capture_output=True)
