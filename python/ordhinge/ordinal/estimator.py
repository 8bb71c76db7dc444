"""One fit of an ordinal model, and its saved state."""

import warnings
from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ordhinge._backend import thread_count
from ordhinge._inputs import (
    as_pandas,
    check_row_order,
    check_weights,
    listing,
)
from ordhinge.model_file import read_array
from ordhinge.ordinal.covariance import Covariance, family_covariance, path_covariance
from ordhinge.ordinal.families import FamilyProblem, Maximum, Points
from ordhinge.ordinal.problem import STATUSES, Problem
from ordhinge.ordinal.solvers import solve_path
from ordhinge.ordinal.specification import Rows, Specification
from ordhinge.ordinal.terms import Terms

_NUMBERS = ("penalty_", "radius_", "log_likelihood_", "n_samples_")
_MAX_SEPARATED = 1000  # terms, among which to find those that separation leaves their errors
# What files of version 1 lack, with the values that their models had.
_LATER = {"n_groups": None, "group_name": None, "groups_found": False, "thresholds_meet": False}


class OrdinalEstimator(Specification):
    """A model whose predictor at threshold j is thresholds_[j] - x . threshold_coef_[:, j]."""

    coef_: np.ndarray
    scales_: np.ndarray
    penalty_: float
    radius_: float
    log_likelihood_: float
    n_samples_: float
    status_: str
    post_selection_: bool
    thresholds_meet_: bool
    covariance_: Covariance | None
    n_groups_: int | None
    group_name_: str | None
    groups_found_: bool

    _free: np.ndarray  # the terms that may differ between thresholds
    _free_coef: np.ndarray  # their coefficients, with a column for each threshold
    _counts: np.ndarray | None  # each term's sum over the rows, which for a level is its count

    @property
    def terms_(self) -> list[str]:
        """The name of each entry of `coef_`."""
        self._check_fitted()
        return self._terms.names

    @property
    def threshold_coef_(self) -> np.ndarray:
        """Each term's coefficient at each threshold. `coef_` is the mean of a row."""
        table = self.coef_[:, None].repeat(len(self.thresholds_), axis=1)
        table[self._free] = self._free_coef
        return table

    def _coefficients(self, terms: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        return self.threshold_coef_[terms, cuts] if len(self._free) else self.coef_[terms]

    def _score(self, matrix: Any) -> np.ndarray:
        if not isinstance(matrix, np.ndarray):
            return matrix @ self.coef_
        return np.einsum("ij,j->i", matrix, self.coef_)  # no threads, and no copy of float32

    def _read_again(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Rows:
        """Data for a further fit with the terms and classes of this one."""
        X = as_pandas(X)
        check_row_order(X, y=y, sample_weight=sample_weight)
        matrix = self._encode(X)
        weights = check_weights(sample_weight, matrix.shape[0])
        codes, classes = self._encode_response_again(y, matrix.shape[0], weights)
        if not np.array_equal(classes, self.ordered_classes_):
            raise ValueError(
                f"y must have the model's classes: {listing(self.ordered_classes_, 12)}."
            )
        grouping = self._read_groups(
            X, False if groups is None and not self.n_groups_ else groups, len(codes)
        )
        if (
            groups is None
            and self.n_groups_
            and (grouping is None or grouping.name != self.group_name_)
        ):
            raise ValueError(
                "The model was fitted with groups, so this needs them too; give groups."
            )
        return Rows(matrix, codes, weights, grouping)

    def _encode_response_again(
        self, y: Any, n_rows: int, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._encode_response(y, n_rows, weights)

    def _solve(self, problem: Problem | FamilyProblem, tolerance: float, **where: Any) -> Points:
        return solve_path(problem, tolerance, thread_count(self.n_jobs), **where)

    def _fit_likelihood(self, rows: Rows) -> None:
        """Fit with no penalty, and find the covariance."""
        if rows.grouping and rows.count_groups() < 2:
            raise ValueError("Clustered errors need at least two groups, but groups has only one.")
        problem = self._problem(rows, penalised=False)
        path = self._solve(problem, self.tol, penalties=[0])
        if isinstance(problem, Problem) and STATUSES[path["status"][0]] == "separation":
            if np.count_nonzero(problem.l1 < np.inf) >= min(len(problem.labels), _MAX_SEPARATED):
                return self._keep_point(rows, problem, path)
            # The other terms have their estimates only in the limit, to which this solver goes.
            problem = self._family_problem(rows, penalised=False)
            path = self._solve(problem, self.tol, penalties=[0])
        self._keep_maximum(rows, problem, path)

    def _keep_maximum(self, rows: Rows, problem: Problem | FamilyProblem, path: Points) -> None:
        self._keep_point(rows, problem, path)
        if isinstance(problem, Problem):
            threads = thread_count(self.n_jobs)
            self.covariance_ = path_covariance(problem, self.coef_, self.thresholds_, threads)
        else:
            fitted, separated = Maximum.of(problem, path).problem, self.status_ == "separation"
            self.covariance_ = family_covariance(fitted, separated=separated)
            factors = self._penalty_factors()
            self.radius_ = float(
                abs(self.coef_ * problem.scales**self.standardize)
                @ np.where(factors < np.inf, factors, 0)
            )
        if self._terms.levels:
            self._counts = (
                rows.matrix.sum(axis=0) if rows.weights is None else rows.weights @ rows.matrix
            )

    def _keep_point(self, rows: Rows, problem: Problem | FamilyProblem, path: Points) -> None:
        point = {name: values[0] for name, values in path.items()}
        self.coef_, self.thresholds_ = point["coef"], point["thresholds"]
        self._free = getattr(problem, "nonparallel", np.empty(0, np.intp))
        self._free_coef = point["nonparallel_coef"]
        self.penalty_, self.radius_ = float(point["penalty"]), float(point["radius"])
        self.log_likelihood_ = float(point["log_likelihood"])
        self.status_, self.post_selection_ = str(STATUSES[point["status"]]), False
        self.thresholds_meet_ = bool(point["thresholds_meet"])
        self.scales_, self.n_samples_ = problem.scales, float(problem.total_weight)
        self.covariance_ = self._counts = self.n_groups_ = self.group_name_ = None
        self.groups_found_ = False
        if rows.grouping:
            self.group_name_, self.groups_found_ = rows.grouping.name, rows.grouping.found
            self.n_groups_ = rows.count_groups()
        if self.status_ == "separation":
            message = (
                "The data show separation: unpenalised terms predict some rows' classes perfectly, "
                "so their estimates grow without bound. summary() names them."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        elif self.status_ != "converged":
            warnings.warn("The fit did not converge to tol.", ConvergenceWarning, stacklevel=4)

    def _fit_penalty(
        self, rows: Rows, penalty: float, problem: Problem | FamilyProblem | None = None
    ) -> None:
        if penalty == 0:
            self._fit_likelihood(rows)
        else:
            problem = problem or self._problem(rows)
            self._keep_point(rows, problem, self._solve(problem, self.tol, penalties=[penalty]))

    def _get_state(self) -> dict[str, Any]:
        names = ("coef_", "scales_", "thresholds_", *_NUMBERS, "status_", "post_selection_")
        state = {name.rstrip("_"): getattr(self, name) for name in names}
        return (
            state
            | {name: getattr(self, f"{name}_") for name in _LATER}
            | {
                "covariance": self.covariance_ and asdict(self.covariance_),
                "formula": self._terms.get_state(),
                "nonparallel": {"terms": self._free, "coef": self._free_coef.ravel()},
                "counts": self._counts,
            }
        )

    def _set_state(self, state: dict[str, Any]) -> None:
        self._terms = Terms(self.encoder_)
        if self.formula is not None:
            from ordhinge.ordinal.formula import FormulaTerms

            self._terms = FormulaTerms(self.formula, self.encoder_, dict(state["formula"]))
        self.coef_ = read_array(state, "coef", self._terms.owners.shape)
        self.scales_ = read_array(state, "scales", self.coef_.shape)
        self.thresholds_ = read_array(state, "thresholds", (None,))
        n_terms, n_cuts = len(self.coef_), len(self.thresholds_)
        for name in _NUMBERS:
            setattr(self, name, float(state[name.rstrip("_")]))
        self.status_, self.post_selection_ = str(state["status"]), bool(state["post_selection"])
        for name, default in _LATER.items():
            setattr(self, f"{name}_", state.get(name, default))
        if self.parallel_factor == "inf":  # as JSON has it
            self.parallel_factor = np.inf
        free = (
            state["nonparallel"]
            if self.nonparallel or "nonparallel" in state
            else {"terms": [], "coef": []}
        )
        self._free = np.arange(n_terms)[read_array(free, "terms", (None,)).astype(np.intp)]
        self._free_coef = read_array(free, "coef", (len(self._free) * n_cuts,)).reshape(-1, n_cuts)
        self._counts = read_array(state, "counts", (n_terms,)) if state.get("counts") else None
        self.covariance_ = None
        if (saved := state["covariance"]) is not None:
            self.covariance_ = Covariance.restore(
                saved, n_terms, n_cuts, self.status_ == "separation"
            )
