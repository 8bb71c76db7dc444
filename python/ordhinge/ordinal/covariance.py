"""The covariance of a maximum-likelihood fit, and the Wald errors and tests that follow from it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtr, stdtrit

from ordhinge._backend import core
from ordhinge._inputs import MAX_CLASSES
from ordhinge.model_file import read_array
from ordhinge.ordinal.families import EVERY_CUT, FamilyProblem
from ordhinge.ordinal.problem import Problem

MAX_PARAMETERS = 3000
_FEW_GROUPS = 50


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
    df: np.ndarray  # of each parameter's t statistic; infinite unless the errors are clustered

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
        return np.eye(len(self.df))[self.n_thresholds + np.flatnonzero(coefficients)]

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
    n_groups = 0
    if problem.groups is not None and problem.quadrature is None:
        n_groups = int(problem.groups.max()) + 1
    cheap = n_groups < _FEW_GROUPS or n_groups * len(problem.labels) * (100 + size**2) < 3e9
    by_group = cheap and n_groups * size**2 < 2e7
    found = core.families.derivatives(problem, reduced=not n_thresholds, by_group=by_group)
    if "hessian" not in found:
        return None
    root, flat = _invert(found["hessian"], separated)
    shown = slice(0 if n_thresholds else len(root) - size, None)
    df, layout = np.full(len(root[shown]), np.inf), (n_thresholds, problem.terms, problem.cuts)
    if n_groups and root.size:
        scores = found["group_gradients"] @ root * np.sqrt(problem.total_weight)
        if (hessians := found.get("group_hessians")) is not None:
            hessians = root.T @ hessians.reshape(n_groups, len(root), len(root)) @ root
        scores, df, lone = _cluster(scores, hessians, _to_units(problem, *layout, root[shown]))
        root, flat = root @ scores.T, np.c_[flat, root @ lone]
    return _in_data_units(problem, layout, root[shown], flat[shown], df)


def _invert(information: np.ndarray, separated: bool) -> tuple[np.ndarray, np.ndarray]:
    """R such that R R' inverts the information, and the directions in which there is none."""
    curvatures, directions = np.linalg.eigh(information)
    flat = curvatures < (1e-7 if separated else 1e-13 * curvatures.max(initial=0))
    return directions[:, ~flat] / np.sqrt(curvatures[~flat]), directions[:, flat]


def _cluster(
    scores: np.ndarray, hessians: np.ndarray | None, parameters: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The groups' corrected scores, each parameter's df, and what one group alone determines.

    All is on the scale where the groups' Hessians sum to the identity; `parameters` are rows on it.
    A group pulls the fit towards itself, so its score is too small. With many groups that have
    little pull, the factor G / (G - 1) mends that. Otherwise each group has its own correction, and
    each parameter its own degrees of freedom (Bell and McCaffrey 2002).
    """
    count, size = scores.shape
    plain = (
        scores * np.sqrt(count / (count - 1)),
        np.full(len(parameters), count - 1.0),
        np.empty((size, 0)),
    )
    if hessians is None or (
        count >= _FEW_GROUPS and np.trace(hessians, axis1=1, axis2=2).max() < 0.5
    ):
        return plain
    leverages, axes = np.linalg.eigh(hessians)
    if count >= _FEW_GROUPS and leverages.max() < 0.5:
        return plain
    alone = leverages > 1 - 1e-6
    factors = np.where(alone, 0, 1 / np.sqrt(np.maximum(1 - leverages, 1e-6)))
    corrections = (axes * factors[:, None]) @ axes.transpose(0, 2, 1)
    df = np.ones(len(parameters))
    for k, row in enumerate(parameters):
        loads = corrections @ (row / (np.linalg.norm(row) or 1))
        pulls = np.einsum("gij,gj->gi", hessians, loads)
        own, shared = np.sum(loads * pulls, axis=1), np.sum(pulls**2, axis=1)
        square = own @ (own - 2 * shared) + np.sum((pulls.T @ pulls) ** 2)
        if square > 1e-20:
            df[k] = np.clip((own.sum() - shared.sum()) ** 2 / square, 1, count - 1)
    return np.einsum("gij,gj->gi", corrections, scores), df, axes.transpose(1, 0, 2)[:, alone]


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
