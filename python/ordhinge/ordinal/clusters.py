"""Cluster-robust errors, with the correction for few groups of Bell and McCaffrey (2002).

All is on the scale where the groups' Hessians sum to the identity. The eigenvalues of a group's
Hessian are then its leverages: its share of the information in each direction.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordhinge._backend import core
from ordhinge.ordinal.families import FamilyProblem
from ordhinge.ordinal.few_groups import FEW_GROUPS

_SLIGHT = 0.1  # a leverage that needs no correction
_USUAL_SINGLED = 200  # groups with a correction of their own, unless more have a high leverage
_MAX_CELLS = 2 * 10**7  # of their Hessians


class Clustered(NamedTuple):
    scores: np.ndarray  # a corrected row for each group
    df: np.ndarray  # of each parameter
    lone: np.ndarray  # as columns, the directions that one group alone determines


def cluster(
    problem: FamilyProblem, found: dict[str, np.ndarray], root: np.ndarray, parameters: np.ndarray
) -> Clustered:
    """`found` holds the problem's derivatives, and `root` takes them to the common scale, on which
    `parameters` are rows.

    A group pulls the fit towards itself, so its score is too small. With many groups that have
    little pull, the factor G / (G - 1) mends that. Otherwise each group has its own correction, and
    each parameter its own degrees of freedom. The groups with the least pull share their mean one.
    """
    assert problem.groups is not None
    scores = found["group_gradients"] @ root * np.sqrt(problem.total_weight)
    (count, size), basis = scores.shape, found.get("basis")
    plain = Clustered(
        scores * np.sqrt(count / (count - 1)),
        np.full(len(parameters), count - 1.0),
        np.empty((size, 0)),
    )
    least = _SLIGHT if count >= FEW_GROUPS else -np.inf
    totals = core.families.group_curvatures(problem, root.T, basis=basis, whole=False)
    if totals.max() < least:
        return plain
    notable, high = (len(totals[totals >= bound]) for bound in (least, 0.5))
    wanted = min(notable, max(_USUAL_SINGLED, high))
    singled = max(1, min(wanted, _MAX_CELLS // size**2))
    pools = np.full(count, singled)
    pools[np.argsort(-totals, kind="stable")[:singled]] = range(singled)
    pooled, sizes = replace(problem, groups=pools[problem.groups]), np.bincount(pools)
    moves = core.families.group_curvatures(pooled, root.T, basis=basis, whole=True)
    hessians = moves.transpose(1, 0, 2) @ root / sizes[:, None, None]
    if np.linalg.norm(hessians, axis=(1, 2)).max() < least:
        return plain
    leverages, axes = np.linalg.eigh(hessians)
    if leverages.max() < least:
        return plain
    alone = leverages > 1 - 1e-6
    factors = np.where(alone, 0, 1 / np.sqrt(np.maximum(1 - leverages, 1e-6)))
    corrections = (axes * factors[:, None]) @ axes.transpose(0, 2, 1)
    for pool, correction in enumerate(corrections):
        scores[pools == pool] = scores[pools == pool] @ correction
    df = [_degrees_of_freedom(row, corrections, hessians, sizes) for row in parameters]
    return Clustered(scores, np.clip(df, 1, count - 1), axes.transpose(1, 0, 2)[:, alone])


def _degrees_of_freedom(
    parameter: np.ndarray, corrections: np.ndarray, hessians: np.ndarray, sizes: np.ndarray
) -> float:
    """Satterthwaite's, where each Hessian stands for as many groups as `sizes` says."""
    loads = corrections @ (parameter / (np.linalg.norm(parameter) or 1))
    pulls = (hessians @ loads[..., None])[..., 0]
    own, shared = np.sum(loads * pulls, axis=1), np.sum(pulls**2, axis=1)
    square = sizes @ (own * (own - 2 * shared)) + np.sum((pulls.T * sizes @ pulls) ** 2)
    return float(sizes @ (own - shared)) ** 2 / square if square > 1e-20 else 1.0
