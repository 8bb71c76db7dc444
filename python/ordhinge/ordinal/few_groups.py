"""Tests and errors in a model whose random intercepts come from few groups.

A term that is constant within groups has only as many observations as there are groups, and maximum
likelihood makes their SD too small. The corrections are those that would be exact if each group
gave one normal observation; the degrees of freedom are called "between-within".
"""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, stdtrit

from ordhinge.ordinal.families import FamilyProblem

FEW_GROUPS = 50
_BETWEEN = 0.9  # the share of a column's variance between groups, from which it counts as constant


class FewGroups(NamedTuple):
    n_groups: int
    df: int
    constant: np.ndarray  # for each column of the design, whether it is so within groups

    @property
    def widening(self) -> float:
        """The factor on a standard error."""
        return np.sqrt(self.n_groups / self.df)

    def p_value(self, statistic: float, df: int) -> float:
        """Of a likelihood ratio."""
        return float(
            fdtrc(df, self.df, np.expm1(min(statistic / self.n_groups, 700)) * self.df / df)
        )

    def root_deviance(self, level: float) -> float:
        """At the end of a profile interval."""
        return np.sqrt(self.n_groups * np.log1p(stdtrit(self.df, (1 + level) / 2) ** 2 / self.df))


def few_groups(problem: FamilyProblem) -> FewGroups | None:
    """None unless the problem has random intercepts for fewer than FEW_GROUPS."""
    groups = problem.groups
    if groups is None or problem.quadrature is None or groups.max() + 1 >= FEW_GROUPS:
        return None
    sizes, columns = np.bincount(groups), problem.design.centred()
    between = np.array([np.sum(np.bincount(groups, x) ** 2 / sizes) for x in columns])
    constant = between >= _BETWEEN * np.sum(columns**2, axis=1)
    used = np.unique(problem.columns[constant[problem.columns]])
    return FewGroups(len(sizes), max(1, len(sizes) - 1 - problem.design.rank(used)), constant)
