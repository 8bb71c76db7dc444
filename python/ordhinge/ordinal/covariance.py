"""The covariance of a maximum-likelihood fit, from its observed information."""

from typing import NamedTuple

import numpy as np

from ordhinge._backend import core
from ordhinge.ordinal.problem import Problem

MAX_PARAMETERS = 3000


class Covariance(NamedTuple):
    terms: np.ndarray  # those that were estimated: neither constant nor left out
    matrix: np.ndarray  # of the thresholds and then those terms; NaN where one is not identified


def estimate_covariance(
    problem: Problem, coef: np.ndarray, thresholds: np.ndarray, threads: int, *, separated: bool
) -> Covariance | None:
    """In the data's units. None if there are too many parameters.

    Under separation only the pattern of NaN is meaningful: it marks what has no finite estimate.
    """
    terms, cuts = np.flatnonzero(problem.l1 < np.inf), len(thresholds)
    if cuts + len(terms) > MAX_PARAMETERS:
        return None
    means, scales = problem.means[terms], problem.scales[terms]
    values = np.concatenate([thresholds - coef[terms] @ means, coef[terms] * scales])
    information = core.regression.information(
        problem, columns=terms.tolist(), values=values.tolist(), threads=threads
    )
    curvatures, directions = np.linalg.eigh(information)
    flat = curvatures < (1e-8 if separated else 1e-13 * curvatures[-1])
    # A threshold in the data's units is the standardised one plus coef . means.
    directions[:cuts] += (means / scales) @ directions[cuts:]
    lengths = np.linalg.norm(directions, axis=1)
    free = np.linalg.norm(directions[:, flat], axis=1) > (1e-2 if separated else 1e-6) * lengths
    root = directions[:, ~flat] / np.sqrt(curvatures[~flat] * problem.total_weight)
    root[cuts:] /= scales[:, None]
    root[free] = np.nan
    with np.errstate(over="ignore"):
        return Covariance(terms, root @ root.T)
