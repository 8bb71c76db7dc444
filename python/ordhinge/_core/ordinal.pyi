from collections.abc import Callable
from typing import Any

import numpy as np

from ordhinge.knockoffs.paths import Paths
from ordhinge.ordinal.problem import Problem

def padded(rows: int) -> int: ...
def standardize(
    x: Any,  # an array, or a sparse matrix in canonical CSC form
    *,
    rows: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    single: bool = False,
    threads: int,
) -> tuple[Any, np.ndarray, np.ndarray]: ...
def path(
    problem: Problem,
    *,
    penalties: list[float] = ...,
    radii: list[float] = ...,
    n_points: int = ...,
    min_ratio: float = ...,
    max_entries: int = ...,
    tolerance: float = ...,
    classic: bool = ...,
    max_iterations: int = ...,
    threads: int = ...,
    progress: Callable[[int], None] | None = ...,
) -> dict[str, np.ndarray]: ...
def entries(problem: Problem, *, min_penalty: float, threads: int) -> dict[str, np.ndarray]: ...
def sweep(
    sweep: Paths, *, threads: int, progress: Callable[[int], None] | None
) -> dict[str, np.ndarray]: ...
