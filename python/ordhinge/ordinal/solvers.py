"""One call for both solvers, whose answers take one form."""

from typing import Any

import numpy as np

from ordhinge._backend import core
from ordhinge.ordinal.families import FamilyProblem, Points, solve
from ordhinge.ordinal.problem import Problem


def solve_path(
    problem: Problem | FamilyProblem, tolerance: float, threads: int = 1, **where: Any
) -> Points:
    """Points of the path in the data's units; `where` gives penalties, radii or a grid."""
    grid: dict[str, Any] = {
        "penalties": [],
        "radii": [],
        "n_points": 1,
        "min_ratio": 1.0,
    } | where
    if isinstance(problem, FamilyProblem):
        if grid["radii"]:
            raise ValueError(
                "A radius is for the plain cumulative model. With another family, nonparallel, "
                "whole_factors or signs, give a penalty instead."
            )
        penalties = grid["penalties"] or list(np.geomspace(1, grid["min_ratio"], grid["n_points"]))
        (path,) = solve([problem], penalties, relative=not grid["penalties"], tolerance=tolerance)
        return problem.to_data_units(path)
    fit = core.ordinal.path(
        problem,
        **grid,
        max_entries=0,
        tolerance=tolerance,
        classic=False,
        max_iterations=1,
        threads=threads,
        progress=None,
    )
    fit["radius"] = np.einsum("kj,j->k", abs(fit["coef"]), problem.radius_weights)
    fit["log_likelihood"] = -problem.total_weight * fit["loss"]
    fit["nonparallel_coef"] = np.empty((len(fit["loss"]), 0, problem.n_classes - 1))
    fit["thresholds_meet"] = np.zeros(len(fit["loss"]), bool)
    problem.to_data_units(fit["coef"], fit["thresholds"])
    return fit
