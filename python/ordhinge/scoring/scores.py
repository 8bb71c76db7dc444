"""Standardised columns for the conditional tests of the default rule."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass
class Scores:
    """cpp/discovery/association.hpp describes the fields that the core reads."""

    values: np.ndarray  # a padded row for each variable
    n_rows: int
    groups: np.ndarray | None = None
    n_adjusted: int = 0
    variances: np.ndarray | None = None
    leaks: np.ndarray | None = None
    shared: np.ndarray | None = None
    blur: float = 0  # the typical error of a correlation that no number of rows removes

    @cached_property
    def skewness(self) -> np.ndarray:
        return np.einsum("ij,ij,ij->i", self.values, self.values, self.values) / self.n_rows
