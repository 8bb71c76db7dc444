"""What `OrdinalLasso` and `OrdinalLassoCV` share: one point of the path, and all that follows."""

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ordhinge._backend import core, thread_count
from ordhinge._estimator import CumulativeClassifier
from ordhinge._inputs import check_weights, encode_response, listing, to_numpy
from ordhinge.model_file import read_array
from ordhinge.ordinal.covariance import Covariance, estimate_covariance
from ordhinge.ordinal.problem import STATUSES, Problem

if TYPE_CHECKING:
    import pandas as pd

    from ordhinge.ordinal.lasso import OrdinalLasso

_NUMBERS = ("penalty_", "radius_", "log_likelihood_", "n_samples_")


class OrdinalModel(CumulativeClassifier):
    """P(y <= class j | x) = F(thresholds_[j] - x . coef_)."""

    link: str
    l1_ratio: float
    penalty_factor: Any
    standardize: bool
    tol: float
    n_jobs: int | None

    coef_: np.ndarray
    scales_: np.ndarray
    penalty_: float
    radius_: float
    log_likelihood_: float
    n_samples_: float
    status_: str
    post_selection_: bool
    covariance_: Covariance | None

    @property
    def terms_(self) -> list[str]:
        """The name of each entry of `coef_`."""
        return self.encoder_.terms

    def _options(self) -> dict[str, Any]:
        """For `Problem.build`."""
        factors, encoder = self.penalty_factor, self.encoder_
        if isinstance(factors, Mapping):
            if unknown := set(factors) - {*encoder.columns, *encoder.terms}:
                raise ValueError(f"penalty_factor names no column or term: {listing(unknown)}.")
            factors = [
                factors.get(term, factors.get(encoder.columns[j], 1))
                for term, j in zip(encoder.terms, encoder.term_columns, strict=True)
            ]
        elif factors is not None and to_numpy(factors).shape == (encoder.n_columns,):
            factors = to_numpy(factors)[encoder.term_columns]
        options = {name: getattr(self, name) for name in ("link", "l1_ratio", "standardize")}
        return options | {"penalty_factor": factors, "threads": thread_count(self.n_jobs)}

    def _problem(
        self, matrix: np.ndarray, codes: np.ndarray, weights: np.ndarray | None
    ) -> Problem:
        if not (isinstance(self.tol, Real) and 0 < self.tol < np.inf):
            raise ValueError(f"tol must be positive, not {self.tol!r}.")
        return Problem.build(
            matrix, codes, len(self.ordered_classes_), weights=weights, **self._options()
        )

    def _solve(self, problem: Problem, tolerance: float, **where: Any) -> dict[str, np.ndarray]:
        """Points of the path in the data's units; `where` gives penalties, radii or a grid."""
        grid: dict[str, Any] = {"penalties": [], "radii": [], "n_points": 1, "min_ratio": 1.0}
        fit = core.ordinal.path(
            problem,
            **grid | where,
            max_entries=0,
            tolerance=tolerance,
            classic=False,
            max_iterations=1,
            threads=thread_count(self.n_jobs),
            progress=None,
        )
        fit["radius"] = np.einsum("kj,j->k", abs(fit["coef"]), problem.radius_weights)
        fit["log_likelihood"] = -problem.total_weight * fit["loss"]
        problem.to_data_units(fit["coef"], fit["thresholds"])
        return fit

    def _fit_point(self, problem: Problem, **where: list[float]) -> None:
        point = {name: rows[0] for name, rows in self._solve(problem, self.tol, **where).items()}
        self.coef_, self.thresholds_ = point["coef"], point["thresholds"]
        self.penalty_, self.radius_ = float(point["penalty"]), float(point["radius"])
        self.log_likelihood_ = float(point["log_likelihood"])
        self.status_, self.post_selection_ = str(STATUSES[point["status"]]), False
        self.scales_, self.n_samples_ = problem.scales, float(problem.total_weight)
        self.covariance_ = None
        if self.status_ == "separation":
            message = (
                "The data show separation: unpenalised terms predict some rows' classes perfectly, "
                "so their estimates grow without bound. Penalise them; summary() has details."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        elif self.status_ != "converged":
            warnings.warn("The fit did not converge to tol.", ConvergenceWarning, stacklevel=3)

    def _add_covariance(self, problem: Problem) -> None:
        threads, separated = thread_count(self.n_jobs), self.status_ == "separation"
        self.covariance_ = estimate_covariance(
            problem, self.coef_, self.thresholds_, threads, separated=separated
        )

    def _score(self, matrix: np.ndarray) -> np.ndarray:
        return np.einsum("ij,j->i", matrix, self.coef_)  # no threads, and no copy of float32

    def summary(self, level: float = 0.95) -> "pd.DataFrame":
        """A row for each term and threshold, printed with notes on how to read it.

        A maximum-likelihood fit has std_error, the Wald interval (low, high) at `level`, z and
        p_value. A penalised or separated fit has none, as they would not be valid. The logit link
        adds odds ratios.
        """
        from ordhinge.ordinal.summary import summary_table

        self._check_fitted()
        return summary_table(self, level)

    def refit(self, X: Any, y: Any, sample_weight: Any = None) -> "OrdinalLasso":
        """A new, unpenalised model of the terms that this one selected.

        It is labelled post-selection: on the data that chose the terms, its intervals are too
        narrow and its p-values too small.
        """
        return self._refit(*self._read_again(X, y, sample_weight))

    def _refit(
        self, matrix: np.ndarray, codes: np.ndarray, weights: np.ndarray | None
    ) -> "OrdinalLasso":
        from ordhinge.ordinal.lasso import OrdinalLasso

        model = OrdinalLasso(
            penalty=0,
            classes=self.classes,
            link=self.link,
            penalty_factor=np.where(self.coef_ == 0, np.inf, 1),
            tol=self.tol,
            n_jobs=self.n_jobs,
        )
        model._describe_inputs(self.encoder_, self.ordered_classes_)
        problem = model._problem(matrix, codes, weights)
        model._fit_point(problem, penalties=[0])
        model._add_covariance(problem)
        model.post_selection_ = self.post_selection_ or self.penalty_ > 0
        return model

    def proportional_odds_test(self, X: Any, y: Any, sample_weight: Any = None) -> "pd.DataFrame":
        """Test whether each variable has one effect at all thresholds, and whether all do.

        These are likelihood-ratio tests on the unpenalised fit of the selected terms, as in R's
        `ordinal::nominal_test`. A small p_value speaks against proportional odds.
        """
        from ordhinge.ordinal.proportional_odds import proportional_odds_table

        data = self._read_again(X, y, sample_weight)
        return proportional_odds_table(self._refit(*data), *data)

    def _read_again(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        matrix = self._encode(X)
        weights = check_weights(sample_weight, len(matrix))
        declared = self.ordered_classes_ if weights is None or weights.all() else self.classes
        codes, classes = encode_response(y, declared, n_rows=len(matrix), weights=weights)
        if classes.tolist() != self.ordered_classes_.tolist():
            raise ValueError(
                f"y must have the model's classes: {listing(self.ordered_classes_, 12)}."
            )
        return matrix, codes, weights

    def _get_state(self) -> dict[str, Any]:
        names = ("coef_", "scales_", "thresholds_", *_NUMBERS, "status_", "post_selection_")
        state = {name.rstrip("_"): getattr(self, name) for name in names}
        return state | {"covariance": self.covariance_ and self.covariance_._asdict()}

    def _set_state(self, state: dict[str, Any]) -> None:
        self.coef_ = read_array(state, "coef", (len(self.terms_),))
        self.scales_ = read_array(state, "scales", self.coef_.shape)
        self.thresholds_ = read_array(state, "thresholds", (None,))
        for name in _NUMBERS:
            setattr(self, name, float(state[name.rstrip("_")]))
        self.status_, self.post_selection_ = str(state["status"]), bool(state["post_selection"])
        self.covariance_ = None
        if (saved := state["covariance"]) is not None:
            terms = np.arange(len(self.coef_))[read_array(saved, "terms", (None,)).astype(np.intp)]
            shape = (len(self.thresholds_) + len(terms),) * 2
            self.covariance_ = Covariance(terms, read_array(saved, "matrix", shape, finite=False))
