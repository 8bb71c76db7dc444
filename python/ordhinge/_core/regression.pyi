from collections.abc import Callable
from typing import Any

import numpy as np

from ordhinge.ordinal.cross_validation import Fold
from ordhinge.ordinal.problem import Problem

def cross_validate(
    x: Any,
    folds: list[Fold],
    *,
    penalties: list[float],
    tolerance: float,
    threads: int,
    progress: Callable[[int], None] | None,
) -> list[tuple[np.ndarray, int]]: ...
def information(
    problem: Problem, *, columns: list[int], values: list[float], threads: int
) -> np.ndarray: ...
def row_terms(upper: np.ndarray, lower: np.ndarray, link: str) -> np.ndarray: ...
