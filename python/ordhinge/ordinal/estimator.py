"""What all the ordinal estimators share: their terms and options, one fit, and its saved state."""

import warnings
from collections.abc import Mapping
from dataclasses import asdict
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ordhinge._backend import core, thread_count
from ordhinge._estimator import Estimator
from ordhinge._inputs import (
    FeatureEncoder,
    as_pandas,
    check_row_order,
    check_weights,
    listing,
    to_numpy,
)
from ordhinge._inputs.options import check_choice
from ordhinge._links import FAMILIES
from ordhinge.model_file import read_array
from ordhinge.ordinal.covariance import Covariance, family_covariance, path_covariance
from ordhinge.ordinal.families import TOLERANCE, FamilyProblem, Maximum, Points, solve
from ordhinge.ordinal.groups import Grouping, read_groups
from ordhinge.ordinal.problem import STATUSES, Problem
from ordhinge.ordinal.terms import Terms

_NUMBERS = ("penalty_", "radius_", "log_likelihood_", "n_samples_")
_MAX_SEPARATED = 1000  # terms, among which to find those that separation leaves their errors
# What files of version 1 lack, with the values that their models had.
_LATER = {"n_groups": None, "group_name": None, "groups_found": False, "thresholds_meet": False}


class Rows(NamedTuple):
    matrix: Any  # a column for each term; it may be sparse
    codes: np.ndarray
    weights: np.ndarray | None
    grouping: Grouping | None

    def count_groups(self) -> int:
        assert self.grouping is not None
        return int(np.count_nonzero(np.bincount(self.grouping.codes, self.weights)))


class OrdinalEstimator(Estimator):
    """A model whose predictor at threshold j is thresholds_[j] - x . threshold_coef_[:, j].

    The options below hold for a subclass that does not take them as parameters.
    """

    link: str
    formula: str | None
    family: str = "cumulative"
    nonparallel: Any = None
    parallel_factor: float = 1.0
    l1_ratio: float = 1.0
    penalty_factor: Any = None
    whole_factors: bool = False
    signs: Any = None
    standardize: bool = True
    tol: float = TOLERANCE
    n_jobs: int | None = None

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

    _terms: Terms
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

    def _fit_encoder(self, X: Any) -> tuple[FeatureEncoder, Any]:
        if self.formula is not None:
            from ordhinge.ordinal.formula import FormulaTerms

            self._terms, matrix = FormulaTerms.fit(self.formula, X)
            return self._terms.encoder, matrix
        if _lacks_columns(X):  # as after a selector that selects nothing
            encoder, matrix = FeatureEncoder(0), np.empty(X.shape)
        else:
            encoder, matrix = FeatureEncoder.fit(X, sparse=True)
        self._terms = Terms(encoder)
        return encoder, matrix

    def _encode(self, X: Any) -> Any:
        self._check_fitted()
        if not self.encoder_.n_columns and _lacks_columns(X):
            return np.empty(X.shape)
        name, sparse = type(self).__name__, self.formula is None
        return self._terms.expand(self.encoder_.transform(X, model=name, sparse=sparse))

    def _score(self, matrix: Any) -> np.ndarray:
        if not isinstance(matrix, np.ndarray):
            return matrix @ self.coef_
        return np.einsum("ij,j->i", matrix, self.coef_)  # no threads, and no copy of float32

    def _read_rows(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Rows:
        """The training data. Any earlier fit is forgotten."""
        X = as_pandas(X)
        matrix, codes, weights = self._read_training_data(X, y, sample_weight)
        return Rows(matrix, codes, weights, self._read_groups(X, groups, len(codes)))

    def _read_groups(self, X: Any, groups: Any, n_rows: int) -> Grouping | None:
        factors = [self.encoder_.columns[j] for j in self.encoder_.levels]
        return read_groups(X, groups, n_rows, factors)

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

    def _penalty_factors(self) -> np.ndarray:
        factors, terms = self.penalty_factor, self._terms
        if factors is None:
            return np.ones(len(terms.owners))
        if isinstance(factors, Mapping):
            return terms.by_name(factors, 1, "penalty_factor")
        factors = np.array(to_numpy(factors), float)
        if factors.shape == terms.owners.shape:
            return factors
        if factors.shape != (len(terms.variables),):
            raise ValueError(
                f"penalty_factor needs one value for each of the {len(terms.variables)} columns or "
                f"{len(terms.owners)} terms, but has shape {factors.shape}."
            )
        return factors[terms.owners]

    def _nonparallel_terms(self) -> np.ndarray:
        names = self.nonparallel
        if names is None or isinstance(names, bool | np.bool_):
            return np.full(len(self._terms.owners), bool(names))
        if not np.iterable(names):
            raise ValueError(f"nonparallel must be a list of names, or True, not {names!r}.")
        names = [names] if isinstance(names, str) else names
        chosen = self._terms.by_name(dict.fromkeys(names, 1), 0, "nonparallel") > 0
        return self._terms.whole(chosen) if self.whole_factors else chosen

    def _sign_limits(self) -> np.ndarray:
        if self.signs is None:
            return np.zeros(len(self._terms.owners))
        if not isinstance(self.signs, Mapping) or any(
            s not in (-1, 0, 1) for s in self.signs.values()
        ):
            raise ValueError(f"signs must be a dict that gives names 1 or -1, not {self.signs!r}.")
        return self._terms.by_name(self.signs, 0, "signs")

    def _suits_path_solver(self, penalised: bool) -> bool:
        owners = self._terms.owners
        joins = penalised and self.whole_factors and np.any(np.diff(owners) == 0)
        special = joins or self._nonparallel_terms().any() or self._sign_limits().any()
        return self.family == "cumulative" and len(owners) > 0 and not special

    def _options(self) -> dict[str, Any]:
        """For `Problem.build`."""
        if not (isinstance(self.tol, Real) and 0 < self.tol < np.inf):
            raise ValueError(f"tol must be positive, not {self.tol!r}.")
        options = {name: getattr(self, name) for name in ("link", "l1_ratio", "standardize")}
        threads = thread_count(self.n_jobs)
        return options | {"penalty_factor": self._penalty_factors(), "threads": threads}

    def _family_problem(self, rows: Rows, penalised: bool) -> FamilyProblem:
        check_choice(self.family, "family", FAMILIES)
        if not (isinstance(self.parallel_factor, Real) and float(self.parallel_factor) >= 0):
            raise ValueError(f"parallel_factor must be at least 0, not {self.parallel_factor!r}.")
        return FamilyProblem.build(
            rows.matrix,
            rows.codes,
            int(rows.codes.max()) + 1,
            weights=rows.weights,
            family=self.family,
            penalised=penalised,
            nonparallel=self._nonparallel_terms(),
            parallel_factor=self.parallel_factor,
            signs=self._sign_limits(),
            wholes=self._terms.owners if self.whole_factors else None,
            groups=rows.grouping.codes if rows.grouping and not penalised else None,
            **self._options(),
        )

    def _problem(self, rows: Rows, penalised: bool = True) -> Problem | FamilyProblem:
        """For the path solver where it can do the work, as it is the faster."""
        if (rows.grouping and not penalised) or not self._suits_path_solver(penalised):
            return self._family_problem(rows, penalised)
        n_classes = int(rows.codes.max()) + 1
        return Problem.build(
            rows.matrix, rows.codes, n_classes, weights=rows.weights, **self._options()
        )

    def _solve(self, problem: Problem | FamilyProblem, tolerance: float, **where: Any) -> Points:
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
            penalties = grid["penalties"] or list(
                np.geomspace(1, grid["min_ratio"], grid["n_points"])
            )
            (path,) = solve(
                [problem], penalties, relative=not grid["penalties"], tolerance=tolerance
            )
            return problem.to_data_units(path)
        fit = core.ordinal.path(
            problem,
            **grid,
            max_entries=0,
            tolerance=tolerance,
            classic=False,
            max_iterations=1,
            threads=thread_count(self.n_jobs),
            progress=None,
        )
        fit["radius"] = np.einsum("kj,j->k", abs(fit["coef"]), problem.radius_weights)
        fit["log_likelihood"] = -problem.total_weight * fit["loss"]
        fit["nonparallel_coef"] = np.empty((len(fit["loss"]), 0, problem.n_classes - 1))
        fit["thresholds_meet"] = np.zeros(len(fit["loss"]), bool)
        problem.to_data_units(fit["coef"], fit["thresholds"])
        return fit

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


def check_strength(value: Any, name: str) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")


def _lacks_columns(X: Any) -> bool:
    shape = tuple(getattr(X, "shape", ()))
    return len(shape) == 2 and shape[0] > 0 and shape[1] == 0
