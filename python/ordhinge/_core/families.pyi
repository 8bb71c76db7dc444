from collections.abc import Callable

import numpy as np

from ordhinge.ordinal.families import FamilyProblem

def solve(
    problems: list[FamilyProblem],
    *,
    penalties: list[float],
    relative: bool,
    tolerance: float,
    threads: int,
    progress: Callable[[int], None] | None,
) -> list[dict[str, np.ndarray]]: ...
def derivatives(problem: FamilyProblem, *, reduced: bool = False) -> dict[str, np.ndarray]: ...
def group_curvatures(
    problem: FamilyProblem, directions: np.ndarray, *, basis: np.ndarray | None, whole: bool
) -> np.ndarray: ...
def integrate(problem: FamilyProblem) -> tuple[float, np.ndarray]: ...
