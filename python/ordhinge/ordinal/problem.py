"""One penalised regression, checked and standardised for the C++ solvers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ordhinge._backend import core
from ordhinge._inputs import to_numpy
from ordhinge._inputs.options import check_choice

LINKS = ("logit", "probit", "cloglog")
STATUSES = np.array(["converged", "not converged", "separation"])  # by the core's codes
_SINGLE_TOLERANCE, _SINGLE_VALUES = 1e-6, 2**19


@dataclass
class Problem:
    """The core reads the first eight fields. Its coefficients are on the standardised scale."""

    design: Any  # the working copy: a padded row for each column of X, or its CSC arrays
    labels: np.ndarray
    n_classes: int
    weights: np.ndarray | None
    offset: np.ndarray | None
    link: str
    l1: np.ndarray  # the penalty is l1 |b| + l2 b^2 / 2; an infinite l1 leaves a column out
    l2: np.ndarray
    radius_weights: np.ndarray  # the radius is the sum of these times |b|
    means: np.ndarray  # what was subtracted: 0 for a sparse column that is at most half filled
    scales: np.ndarray  # 1 for a constant column

    @classmethod
    def build(
        cls,
        matrix: Any,
        codes: np.ndarray,
        n_classes: int,
        *,
        weights: np.ndarray | None = None,
        offset: np.ndarray | None = None,
        link: str = "logit",
        l1_ratio: float = 1.0,
        penalty_factor: Any = None,
        standardize: bool = True,
        threads: int = 1,
        tolerance: float = 0,
    ) -> Self:
        """`matrix` is an array of floats, or a sparse matrix in canonical CSC form.

        A large one is stored in single precision if it will be solved to a `tolerance` that is far
        above that rounding, since reading it is then most of the work.
        """
        check_choice(link, "link", LINKS)
        if not 0 <= l1_ratio <= 1:
            raise ValueError(f"l1_ratio must be from 0 to 1, not {l1_ratio!r}.")
        factors = _check_factors(penalty_factor, matrix.shape[1])
        rows = None
        if weights is not None and not weights.all():
            rows = weights.nonzero()[0]
            codes, weights = codes[rows], weights[rows]
            offset = None if offset is None else offset[rows]
        single = tolerance >= _SINGLE_TOLERANCE and matrix.size >= _SINGLE_VALUES
        design, means, scales = core.ordinal.standardize(
            matrix, rows=rows, weights=weights, single=single, threads=threads
        )
        left_out = (scales == 0) | (factors == np.inf)
        scales[scales == 0] = 1
        factors[left_out] = 0
        units = 1 if standardize else scales
        radius_weights = factors / units
        l1, l2 = l1_ratio * radius_weights, (1 - l1_ratio) * radius_weights / units
        l1[left_out] = np.inf
        return cls(
            design, codes, n_classes, weights, offset, link, l1, l2, radius_weights, means, scales
        )

    @property
    def total_weight(self) -> float:
        return len(self.labels) if self.weights is None else float(self.weights.sum())

    def to_data_units(self, coef: np.ndarray, thresholds: np.ndarray) -> None:
        """Convert rows of standardised coefficients and thresholds, in place."""
        coef /= self.scales
        thresholds += np.einsum("kj,j->k", coef, self.means)[:, None]


def _check_factors(penalty_factor: Any, n_terms: int) -> np.ndarray:
    if penalty_factor is None:
        return np.ones(n_terms)
    factors = np.array(to_numpy(penalty_factor), np.float64)
    if factors.shape != (n_terms,):
        raise ValueError(
            f"penalty_factor needs one value for each of the {n_terms} columns or terms, "
            f"but has shape {factors.shape}."
        )
    if not (factors >= 0).all():
        raise ValueError("penalty_factor must not be negative or NaN.")
    return factors
