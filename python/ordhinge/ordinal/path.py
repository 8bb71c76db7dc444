"""The lasso path of a cumulative-link model, by Frank-Wolfe."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ordhinge._backend import core, progress_bar, thread_count
from ordhinge._inputs import (
    FeatureEncoder,
    check_row_order,
    check_vector,
    check_weights,
    encode_response,
    like_input,
    to_numpy,
)
from ordhinge._inputs.options import check_choice, check_count, check_share
from ordhinge.ordinal.problem import STATUSES, Problem

DEFAULT_TOL = 1e-6
MAX_PATH_CELLS = 2**28  # of `coef`: 2 GB


@dataclass(eq=False, repr=False)
class LassoPath:
    """Fits of `P(y <= class j | x) = F(thresholds[j] - x . coef)`, one row for each point.

    `lasso_path` returns it. A positive coefficient moves a sample to higher classes.

    Attributes
    ----------
    penalties, radii : array
        Where each point lies. A radius is the sum of `penalty_factor * abs(coef)`, on the scale
        that is penalised.
    coef : array
        Points by terms, in the data's units.
    thresholds : array
        Points by thresholds; there is one threshold fewer than classes.
    log_likelihood, gap : array
        For each point. The Frank-Wolfe gap bounds how far the objective is from its least value.
    status : array
        For each point, "converged", "not converged" or "separation".
    classes : array
        The classes, lowest first.
    cut_short : bool
        Whether `max_entries` ended the path before its last point.
    """

    penalties: Any
    radii: Any
    coef: Any
    thresholds: Any
    log_likelihood: Any
    gap: Any
    status: np.ndarray
    classes: np.ndarray
    cut_short: bool
    _encoder: FeatureEncoder
    _entries: _Entries

    @property
    def feature_names(self) -> list[str]:
        return self._encoder.terms

    @property
    def converged(self) -> np.ndarray:
        return self.status == "converged"

    @property
    def entry_penalty(self) -> Any:
        """The exact penalty at which each term first enters; 0 if it does not on this path.

        It is infinite for an unpenalised term. Entry points are located on first use. Where the
        path uses a column in place of its near twin, that column enters at the first such point.
        """
        return like_input(self._entries.locate()[0], self.coef)

    @property
    def entry_radius(self) -> Any:
        """The exact radius at which each term first enters, or infinity. Karmann calls it T."""
        return like_input(self._entries.locate()[1], self.coef)

    def to_frame(self) -> Any:
        """The coefficients as a DataFrame, with a row for each penalty and a column a term."""
        import pandas as pd

        index = pd.Index(to_numpy(self.penalties), name="penalty")
        return pd.DataFrame(to_numpy(self.coef), index, self.feature_names)

    def __repr__(self) -> str:
        points, terms = self.coef.shape
        return (
            f"<LassoPath: {points} points ({self.converged.sum()} converged"
            f"{', cut short by max_entries' if self.cut_short else ''}), {terms} terms; positive "
            f"coefficients favour {self.classes[-1]} over {self.classes[0]}>"
        )


def lasso_path(
    X: Any,
    y: Any,
    *,
    classes: Any = None,
    penalties: Any = None,
    radii: Any = None,
    n_points: int = 100,
    min_ratio: float = 0.01,
    l1_ratio: float = 1.0,
    penalty_factor: Any = None,
    sample_weight: Any = None,
    offset: Any = None,
    link: str = "logit",
    standardize: bool = True,
    max_entries: int | None = None,
    solver: str = "corrective",
    tol: float | None = None,
    max_iter: int = 10_000,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> LassoPath:
    """Fit the lasso or elastic net for an ordinal or binary response, at many penalties.

    Each point minimises::

        -loglik / sum(weights)
        + penalty * sum_j factor_j * (l1_ratio |b_j| + (1 - l1_ratio) b_j^2 / 2)

    In the notation of Karmann and others, lambda is the penalty, tau is the radius, and beta is
    minus our coefficients.

    Parameters
    ----------
    X : table
        Samples by predictors. A SciPy sparse matrix stays sparse.
    y : array
        Each sample's class.
    classes : list
        The classes from lowest to highest; needed for three or more text labels.
    penalties, radii : array
        Where to fit, in any order. Give at most one of the two.
    n_points, min_ratio : int, float
        Otherwise `n_points` penalties fall evenly on a log scale, from where the first variable
        enters to `min_ratio` of that.
    l1_ratio : float
        1 is the lasso, 0 is ridge, and between them lies the elastic net.
    penalty_factor : array
        Multiplies each term's penalty; 0 leaves it unpenalised, and infinity leaves it out.
    sample_weight : array
        How many times each row counts.
    offset : array
        A known part of each row's score.
    link : {"logit", "probit", "cloglog"}
        The distribution function F.
    standardize : bool
        Penalise each coefficient per standard deviation of its column, instead of per unit.
    max_entries : int
        Stop at the point where this many variables have entered.
    solver : {"corrective", "classic"}
        Fully corrective Frank-Wolfe, or the published iteration with step 2/(k+1).
    tol : float
        A point has converged when its gap and every optimality residual are within this. The
        default is 1e-6, or 1e-3 for the classic solver.
    max_iter : int
        The most steps that the classic solver takes at each radius.
    n_jobs : int
        Threads. The default is all, and the result does not depend on it.
    progress : bool
        Whether to show a progress bar; by default, for long runs in a terminal.

    Returns
    -------
    LassoPath
        The coefficients and thresholds at each point, and where each term enters.

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
    >>> path = oh.lasso_path(X, y)
    >>> path.coef.shape, path.entry_radius.argsort()[:2].tolist()
    ((100, 4), [0, 1])

    References
    ----------
    Karmann, Gégout-Petit and Muller-Gueudin (2019), Penalized ordinal logistic regression using
    cumulative logits. hal-02354731.
    """
    check_choice(solver, "solver", ("corrective", "classic"))
    if solver == "classic" and l1_ratio != 1:
        raise ValueError("solver='classic' fits only the lasso, and needs l1_ratio=1.")
    if penalties is not None and radii is not None:
        raise ValueError("Give penalties or radii, not both.")
    if radii is not None and l1_ratio == 0:
        raise ValueError("Ridge (l1_ratio=0) has no radius form; give penalties instead.")
    if tol is None:
        tol = 1e-3 if solver == "classic" else DEFAULT_TOL
    if not 0 < tol < np.inf:
        raise ValueError(f"tol must be positive, not {tol!r}.")
    grid = _check_grid(penalties, "penalties") if radii is None else _check_grid(radii, "radii")
    total = len(grid) or check_count(n_points, "n_points")
    order = np.argsort(-grid if radii is None else grid, kind="stable")
    threads = thread_count(n_jobs)

    check_row_order(X, y=y, sample_weight=sample_weight, offset=offset)
    encoder, matrix = FeatureEncoder.fit(X, sparse=True)
    n_rows = matrix.shape[0]
    if total * matrix.shape[1] > MAX_PATH_CELLS:
        raise ValueError(
            f"{total:,} points of {matrix.shape[1]:,} coefficients are over the limit of "
            f"{MAX_PATH_CELLS:,} values. Ask for fewer points."
        )
    weights = check_weights(sample_weight, n_rows)
    codes, labels = encode_response(y, classes, n_rows=n_rows, weights=weights)
    problem = Problem.build(
        matrix,
        codes,
        len(labels),
        weights=weights,
        offset=check_vector(offset, n_rows, "offset"),
        link=link,
        l1_ratio=l1_ratio,
        penalty_factor=penalty_factor,
        standardize=standardize,
        threads=threads,
        # Without a penalty, rounding would decide between columns that are collinear.
        tolerance=tol if radii is None and grid.all() else 0,
    )
    options: dict[str, Any] = {
        "penalties": grid[order].tolist() if radii is None else [],
        "radii": [] if radii is None else (l1_ratio * grid[order]).tolist(),
        "n_points": total,
        "min_ratio": check_share(min_ratio, "min_ratio"),
        "max_entries": 0 if max_entries is None else check_count(max_entries, "max_entries"),
        "max_iterations": check_count(max_iter, "max_iter"),
        "threads": threads,
    }
    if solver == "classic" and (radii is None or max_entries is not None):
        # The classic solver knows neither penalties nor entries, only radii.
        guide = core.ordinal.path(problem, **options, tolerance=1e-8)
        options["radii"] = np.sort(_radii(guide["coef"], problem)).tolist()
    with progress_bar(total, "point", progress) as report:
        fit = core.ordinal.path(
            problem, **options, tolerance=tol, classic=solver == "classic", progress=report
        )
    entries = _Entries(problem, fit["penalty"].min(), l1_ratio, threads)
    if len(grid) and (np.diff(order) < 0).any():  # back to the order that was asked for
        back = np.argsort(order[: len(fit["penalty"])])
        fit = {name: values[back] for name, values in fit.items()}

    reached = _radii(fit["coef"], problem)
    if solver == "corrective" and tol <= DEFAULT_TOL:
        entries.note_first_uses(fit, reached)
    problem.to_data_units(fit["coef"], fit["thresholds"])
    status = STATUSES[fit["status"]]
    _warn_unless_converged(status)
    return LassoPath(
        penalties=like_input(fit["penalty"], X),
        radii=like_input(reached, X),
        coef=like_input(fit["coef"], X),
        thresholds=like_input(fit["thresholds"], X),
        log_likelihood=like_input(-problem.total_weight * fit["loss"], X),
        gap=like_input(fit["gap"], X),
        status=status,
        classes=labels,
        cut_short=len(status) < total,
        _encoder=encoder,
        _entries=entries,
    )


class _Entries:
    """Keeps the working copy of X until the entry points are asked for."""

    def __init__(self, problem: Problem, last_penalty: float, l1_ratio: float, threads: int):
        self._problem: Problem | None = problem
        self._last_penalty, self._l1_ratio, self._threads = last_penalty, l1_ratio, threads
        self._penalty = np.where(problem.l1 == 0, np.inf, 0)
        self._radius = np.where(problem.l1 == 0, 0, np.inf)

    def note_first_uses(self, fit: dict[str, np.ndarray], radii: np.ndarray) -> None:
        """No term enters later than the first point that uses it.

        A point is optimal only to its tolerance, and within that it may use either of two columns
        that are nearly the same, whichever the exact path uses.
        """
        points = np.flatnonzero((fit["status"] == 0) & (fit["penalty"] > 0))
        for k in points[np.argsort(-fit["penalty"][points])]:
            new = (fit["coef"][k] != 0) & (self._penalty == 0)
            self._penalty[new], self._radius[new] = fit["penalty"][k], radii[k]

    def locate(self) -> tuple[np.ndarray, np.ndarray]:
        if (problem := self._problem) is not None:
            if self._l1_ratio > 0:
                found = core.ordinal.entries(
                    problem, min_penalty=self._last_penalty, threads=self._threads
                )
                if found["status"][0]:
                    reason = STATUSES[found["status"][0]]
                    count = len(found["column"])
                    _warn(f"The search for entry points ended after {count} of them: {reason}.")
                first = found["penalty"] >= self._penalty[found["column"]]
                terms = found["column"][first]
                self._penalty[terms] = found["penalty"][first]
                self._radius[terms] = found["radius"][first] / self._l1_ratio
            self._problem = None
        return self._penalty, self._radius


def _radii(coef: np.ndarray, problem: Problem) -> np.ndarray:
    return np.array([abs(row) @ problem.radius_weights for row in coef])


def _check_grid(values: Any, name: str) -> np.ndarray:
    if values is None:
        return np.empty(0)
    grid = np.array(to_numpy(values), np.float64, ndmin=1)
    if grid.ndim != 1 or not grid.size or not ((grid >= 0) & (grid < np.inf)).all():
        raise ValueError(f"{name} must be a list of one or more finite numbers, none negative.")
    return grid


def _warn_unless_converged(status: np.ndarray) -> None:
    if separated := np.count_nonzero(status == "separation"):
        _warn(
            f"Separation at {separated} of {len(status)} points: unpenalised variables split the "
            "classes perfectly, so their coefficients have no finite optimum. Penalise them."
        )
    if failed := np.count_nonzero(status == "not converged"):
        _warn(f"{failed} of {len(status)} points did not converge to tol; see `status` and `gap`.")


def _warn(message: str) -> None:
    from sklearn.exceptions import ConvergenceWarning

    warnings.warn(message, ConvergenceWarning, stacklevel=4)
