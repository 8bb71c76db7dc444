"""The covariance of a maximum-likelihood fit, and the Wald errors and tests that follow from it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtr, stdtrit

from ordhinge._backend import core
from ordhinge._inputs import MAX_CLASSES
from ordhinge.model_file import read_array
from ordhinge.ordinal.clusters import cluster
from ordhinge.ordinal.families import EVERY_CUT, FamilyProblem
from ordhinge.ordinal.few_groups import few_groups
from ordhinge.ordinal.problem import Problem

MAX_PARAMETERS = 3000


@dataclass(eq=False)
class Covariance:
    """Of the thresholds, then the coefficients, then the SD of any random intercept.

    Coefficient k belongs to the term `terms[k]` at the threshold `cuts[k]`, or at all if that is
    -1. Thousands of thresholds are left out, and `n_thresholds` is then 0.
    """

    n_thresholds: int
    terms: np.ndarray
    cuts: np.ndarray
    inverse: np.ndarray  # valid only for what does not change along `flat`
    flat: np.ndarray  # as columns, the directions that the data do not determine
    df: np.ndarray  # of each parameter's t statistic; infinite if there are no groups

    @property
    def matrix(self) -> np.ndarray:
        """The covariance matrix, with NaN for a parameter that has no finite, unique estimate."""
        known = ~np.isnan(self.std_errors)
        return np.where(np.outer(known, known), self.inverse, np.nan)

    @property
    def std_errors(self) -> np.ndarray:
        return _errors(self.inverse.diagonal(), self.flat)

    @property
    def coefficient_errors(self) -> np.ndarray:
        return self.std_errors[self.n_thresholds :][: len(self.terms)]

    def errors(self, gradients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The standard errors and degrees of freedom of quantities with these gradients."""
        variances = np.einsum("...i,...i->...", gradients @ self.inverse, gradients)
        shares = gradients**2 * self.inverse.diagonal() + 1e-300
        with np.errstate(divide="ignore", over="ignore"):
            df = shares.sum(axis=-1) / (shares @ (1 / self.df))
        return _errors(variances, gradients @ self.flat), df

    def test(self, gradients: np.ndarray, estimates: np.ndarray) -> tuple[float, int, float]:
        """Wald's statistic, df and p-value for all the estimates being 0.

        Those with no error are left out. Under clustering the reference is Hotelling's T squared.
        """
        errors, df = self.errors(gradients)
        if not (known := errors > 0).any():
            return np.nan, 0, np.nan
        scaled = gradients[known] / errors[known, None]
        spreads, axes = np.linalg.eigh(scaled @ self.inverse @ scaled.T)
        count, least = int(known.sum()), df[known].min()
        if spreads[0] < 1e-10 or least <= count - 1:
            return np.nan, count, np.nan
        statistic = float(np.sum((estimates[known] / errors[known] @ axes) ** 2 / spreads))
        if least == np.inf:
            return statistic, count, float(chdtrc(count, statistic))
        rest = least - count + 1
        return statistic, count, float(fdtrc(count, rest, statistic * rest / (least * count)))

    def picks(self, coefficients: np.ndarray) -> np.ndarray:
        """The gradients of the coefficients in a mask."""
        places = self.n_thresholds + np.flatnonzero(coefficients)
        return 1.0 * (places[:, None] == np.arange(len(self.df)))

    @classmethod
    def restore(cls, saved: dict[str, Any], n_terms: int, n_cuts: int, separated: bool) -> Self:
        terms = np.arange(n_terms)[read_array(saved, "terms", (None,)).astype(np.intp)]
        if "matrix" in saved:  # version 1, where under separation only the NaN meant anything
            size = n_cuts + len(terms)
            matrix = read_array(saved, "matrix", (size, size), finite=False)
            flat = np.eye(size)[:, np.isnan(matrix.diagonal())] * 1e50
            inverse = np.nan_to_num(matrix) + (np.nan if separated else 0)
            return cls(
                n_cuts, terms, np.full(len(terms), EVERY_CUT), inverse, flat, np.full(size, np.inf)
            )
        df = read_array(saved, "df", (None,), finite=False)
        cuts = read_array(saved, "cuts", terms.shape).astype(np.intp)
        n_thresholds, size = int(saved["n_thresholds"]), len(df)
        if (
            n_thresholds not in (0, n_cuts)
            or size - n_thresholds - len(terms) not in (0, 1)
            or np.any((cuts < EVERY_CUT) | (cuts >= n_cuts))
        ):
            raise ValueError("its covariance does not match its terms")
        if not size:
            return cls(0, terms, cuts, np.empty((0, 0)), np.empty((0, 0)), df)
        inverse = read_array(saved, "inverse", (size, size), finite=False)
        return cls(
            n_thresholds,
            terms,
            cuts,
            inverse,
            read_array(saved, "flat", (size, None), finite=False),
            df,
        )


def _errors(variances: np.ndarray, drifts: np.ndarray) -> np.ndarray:
    """`flat` is scaled so that a drift along it beyond the standard error is not rounding."""
    with np.errstate(over="ignore"):
        return np.sqrt(np.where(np.sum(drifts**2, axis=-1) <= variances, variances, np.nan))


def margins(errors: np.ndarray, df: np.ndarray, level: float) -> np.ndarray:
    """Half the width of Wald intervals."""
    return stdtrit(df, (1 + level) / 2) * errors


def p_values(estimates: np.ndarray, errors: np.ndarray, df: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return 2 * stdtr(df, -abs(estimates / errors))


def path_covariance(
    problem: Problem, coef: np.ndarray, thresholds: np.ndarray, threads: int
) -> Covariance | None:
    """That of a fit by the path solver. None if there are too many parameters."""
    terms = np.flatnonzero(problem.l1 < np.inf)
    if len(thresholds) + len(terms) > MAX_PARAMETERS:
        return None
    means, scales = problem.means[terms], problem.scales[terms]
    values = np.concatenate([thresholds - coef[terms] @ means, coef[terms] * scales])
    information = core.regression.information(
        problem, columns=terms.tolist(), values=values.tolist(), threads=threads
    )
    root, flat = _invert(information, separated=False)
    cuts, df = np.full(len(terms), EVERY_CUT), np.full(len(values), np.inf)
    return _in_data_units(problem, (len(thresholds), terms, cuts), root, flat, df)


def family_covariance(problem: FamilyProblem, *, separated: bool) -> Covariance | None:
    """At the problem's values. Groups without random intercepts make it cluster-robust.

    A coefficient at its sign limit is taken as fixed. None if there are too many parameters.
    """
    problem = problem.within_limits()
    n_thresholds = problem.n_cuts if problem.n_cuts < MAX_CLASSES else 0
    if (size := n_thresholds + len(problem.cuts)) > MAX_PARAMETERS:
        return None
    found = core.families.derivatives(problem, reduced=not n_thresholds)
    if "hessian" not in found:
        return None
    root, flat = _invert(found["hessian"], separated)
    shown = slice(0 if n_thresholds else len(root) - size, None)
    df, layout = np.full(len(root[shown]), np.inf), (n_thresholds, problem.terms, problem.cuts)
    if problem.is_clustered and root.size:
        scores, df, lone = cluster(problem, found, root, _to_units(problem, *layout, root[shown]))
        root, flat = root @ scores.T, np.c_[flat, root @ lone]
    elif few := few_groups(problem):
        between = np.r_[np.ones(problem.n_cuts, bool), few.constant[problem.columns], False]
        root[between] *= few.widening
        df[between] = few.df
    return _in_data_units(problem, layout, root[shown], flat[shown], df)


def _invert(information: np.ndarray, separated: bool) -> tuple[np.ndarray, np.ndarray]:
    """R such that R R' inverts the information, and the directions in which there is none."""
    curvatures, directions = np.linalg.eigh(information)
    flat = curvatures < (1e-7 if separated else 1e-13 * curvatures.max(initial=0))
    return directions[:, ~flat] / np.sqrt(curvatures[~flat]), directions[:, flat]


def _to_units(
    problem: Problem | FamilyProblem,
    n_thresholds: int,
    terms: np.ndarray,
    cuts: np.ndarray,
    directions: np.ndarray,
) -> np.ndarray:
    """A threshold in the data's units is the standardised one plus coef . means."""
    directions = directions / np.sqrt(problem.total_weight)
    own = directions[n_thresholds : n_thresholds + len(terms)]
    own /= problem.scales[terms, None]
    directions[:n_thresholds] += (acts_at(cuts, n_thresholds) * problem.means[terms]) @ own
    return directions


def _in_data_units(
    problem: Problem | FamilyProblem,
    layout: tuple[int, np.ndarray, np.ndarray],
    root: np.ndarray,
    flat: np.ndarray,
    df: np.ndarray,
) -> Covariance:
    root, flat = (_to_units(problem, *layout, directions) for directions in (root, 1e5 * flat))
    with np.errstate(over="ignore"):
        return Covariance(*layout, root @ root.T, flat, df)


def acts_at(cuts: np.ndarray, n_cuts: int) -> np.ndarray:
    """Whether each coefficient (a column) acts at each of the first thresholds (a row)."""
    return (cuts == EVERY_CUT) | (cuts == np.arange(n_cuts)[:, None])
