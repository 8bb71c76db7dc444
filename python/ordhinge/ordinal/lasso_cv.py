"""Ordinal regression with the penalty chosen from the data."""

import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ordhinge._backend import thread_count
from ordhinge._estimator import make_splits
from ordhinge._inputs import to_numpy
from ordhinge._inputs.options import check_choice, check_count, check_share
from ordhinge.model_file import read_array
from ordhinge.ordinal.cross_validation import PATH_TOLERANCE, held_out_log_likelihood
from ordhinge.ordinal.families import FamilyProblem
from ordhinge.ordinal.lasso import OrdinalLasso
from ordhinge.ordinal.model import OrdinalModel
from ordhinge.ordinal.path import MAX_PATH_CELLS
from ordhinge.ordinal.problem import Problem
from ordhinge.ordinal.specification import Rows

CRITERIA = ("log_likelihood", "aic", "bic")
_CURVES = ("penalties", "radii", "scores", "score_errors")


class OrdinalLassoCV(OrdinalModel):
    """`OrdinalLasso` with its penalty chosen from the data, by cross-validation, AIC or BIC.

    Parameters
    ----------
    cv : int, splitter, or list of (train, test) pairs
        A number gives stratified folds, with no randomness, that keep any groups together.
    criterion : {"log_likelihood", "aic", "bic"}
        The log-likelihood is that of held-out rows. The other two need no folds.
    one_standard_error : bool
        Take the largest penalty whose held-out score is within one standard error of the best, for
        a smaller model.
    penalties : array
        The penalties to try.
    n_points, min_ratio : int, float
        Otherwise `n_points` penalties fall on a log scale, from where the first term enters to
        `min_ratio` of that. The default ratio is 0.001 with over twice as many rows as terms, and
        else 0.01.
    classes, link, family, nonparallel, formula
        The model, as in `OrdinalLasso`.
    l1_ratio, penalty_factor, parallel_factor, whole_factors, signs, standardize
        The form of the penalty, as in `OrdinalLasso`.
    tol, n_jobs
        As in `OrdinalLasso`.

    Attributes
    ----------
    penalty_ : float
        The chosen penalty. At it, the model has all the attributes of `OrdinalLasso`.
    penalties_, radii_, coef_path_ : array
        The path on all rows, by falling penalty.
    scores_, score_errors_ : array
        The criterion at each penalty, and its standard error (0 for AIC and BIC). The held-out
        log-likelihood is a mean over rows.

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
    >>> model = oh.OrdinalLassoCV(one_standard_error=True).fit(X, y)
    >>> model.coef_.nonzero()[0].tolist()
    [0, 1]

    References
    ----------
    Wurm, Rathouz and Hanlon (2021), Regularized ordinal regression and the ordinalNet R package.
    """

    def __init__(
        self,
        *,
        cv: Any = 5,
        criterion: str = "log_likelihood",
        one_standard_error: bool = False,
        penalties: Any = None,
        n_points: int = 100,
        min_ratio: float | None = None,
        classes: Any = None,
        link: str = "logit",
        family: str = "cumulative",
        nonparallel: Any = None,
        formula: str | None = None,
        l1_ratio: float = 1.0,
        penalty_factor: Any = None,
        parallel_factor: float = 1.0,
        whole_factors: bool = False,
        signs: Any = None,
        standardize: bool = True,
        tol: float = 1e-9,
        n_jobs: int | None = None,
    ) -> None:
        self.cv = cv
        self.criterion = criterion
        self.one_standard_error = one_standard_error
        self.penalties = penalties
        self.n_points = n_points
        self.min_ratio = min_ratio
        self.classes = classes
        self.link = link
        self.family = family
        self.nonparallel = nonparallel
        self.formula = formula
        self.l1_ratio = l1_ratio
        self.penalty_factor = penalty_factor
        self.parallel_factor = parallel_factor
        self.whole_factors = whole_factors
        self.signs = signs
        self.standardize = standardize
        self.tol = tol
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the penalty and fit all rows. Rows of one group stay in one fold.

        Parameters
        ----------
        X, y, sample_weight, groups
            As in `OrdinalLasso.fit`.

        Returns
        -------
        OrdinalLassoCV
            The model itself.
        """
        check_choice(self.criterion, "criterion", CRITERIA)
        held_out = self.criterion == "log_likelihood"
        if not held_out and self.one_standard_error:
            raise ValueError("one_standard_error needs criterion='log_likelihood'.")
        if not held_out and self.l1_ratio != 1:
            raise ValueError("AIC and BIC count the terms of a lasso, so they need l1_ratio=1.")
        rows = self._read_rows(X, y, sample_weight, groups)
        if not held_out and rows.grouping:
            raise ValueError(
                "AIC and BIC take rows to be independent, but these have groups or ids that "
                "repeat. Use criterion='log_likelihood' or, if they are independent, groups=False."
            )
        if (
            not held_out
            and rows.weights is not None
            and rows.weights[rows.weights > 0].mean() < 1 - 1e-9
        ):
            raise ValueError(
                f"AIC and BIC take each weight for a count of rows, but the weights of "
                f"{np.count_nonzero(rows.weights):,} rows sum to {rows.weights.sum():.4g}. Scale "
                "them to sum to the number of rows, or use criterion='log_likelihood'."
            )
        self._fit_penalty(rows, *self._choose(rows))
        return self

    if TYPE_CHECKING:

        def refit(
            self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
        ) -> OrdinalLasso: ...

    def _unpenalised(self, **options: Any) -> Any:
        return self._copy_as(OrdinalLasso, penalty=0, **options)

    def _choose(self, rows: Rows) -> tuple[float, Problem | FamilyProblem]:
        """Set the path and its scores. Returns the best penalty, and the problem of all rows."""
        held_out = self.criterion == "log_likelihood"
        groups = rows.grouping.codes if rows.grouping else None
        splits = make_splits(self.cv, rows.codes, groups) if held_out else []
        problem = self._problem(rows)
        path = self._solve(problem, PATH_TOLERANCE, **self._grid(problem))
        self.penalties_, self.radii_, self.coef_path_ = (
            path["penalty"],
            path["radius"],
            path["coef"],
        )

        if held_out:
            self.scores_, self.score_errors_, failures = held_out_log_likelihood(
                rows, splits, self.penalties_, self._problem, thread_count(self.n_jobs)
            )
            if failures:
                message = f"{failures} points of the folds' paths were separated or not converged."
                warnings.warn(message, ConvergenceWarning, stacklevel=3)
            best = self.scores_.argmax()
            slack = self.score_errors_[best] if self.one_standard_error else 0
            chosen = np.argmax(self.scores_ >= self.scores_[best] - slack - 1e-12)
        else:
            parameters = np.count_nonzero(self.coef_path_, axis=1) + len(self.ordered_classes_) - 1
            # A nonparallel term counts once for each distinct effect other than 0.
            own = np.sort(path["nonparallel_coef"])
            distinct = (own != 0) & (abs(np.diff(own, prepend=np.inf)) > 0)
            parameters += distinct.sum(axis=(1, 2)) - np.count_nonzero(own.mean(axis=2), axis=1)
            price = 2 if self.criterion == "aic" else np.log(problem.total_weight)
            self.scores_ = -2 * path["log_likelihood"] + price * parameters
            self.score_errors_ = np.zeros_like(self.scores_)
            chosen = self.scores_.argmin()
        return float(self.penalties_[chosen]), problem

    def _grid(self, problem: Problem | FamilyProblem) -> dict[str, Any]:
        n_terms = len(problem.l1)
        if self.penalties is not None:
            penalties = np.unique(to_numpy(self.penalties)).astype(float)[::-1]
            if not (len(penalties) and penalties[-1] >= 0 and penalties[0] < np.inf):
                raise ValueError("penalties must be one or more finite numbers, none negative.")
            grid: dict[str, Any] = {"penalties": penalties.tolist(), "n_points": len(penalties)}
        else:
            default = 1e-3 if problem.total_weight > 2 * n_terms else 1e-2
            ratio = default if self.min_ratio is None else check_share(self.min_ratio, "min_ratio")
            grid = {"n_points": check_count(self.n_points, "n_points"), "min_ratio": ratio}
        if grid["n_points"] * n_terms > MAX_PATH_CELLS:
            raise ValueError(f"The path would hold over {MAX_PATH_CELLS:,} values; lower n_points.")
        return grid

    def _get_state(self) -> dict[str, Any]:
        points, terms = self.coef_path_.nonzero()
        path = {"points": points, "terms": terms, "values": self.coef_path_[points, terms]}
        curves = {name: getattr(self, f"{name}_") for name in _CURVES}
        return super()._get_state() | curves | {"coef_path": path}

    def _set_state(self, state: dict[str, Any]) -> None:
        super()._set_state(state)
        n_points, path = len(state["penalties"]), state["coef_path"]
        for name in _CURVES:
            setattr(self, f"{name}_", read_array(state, name, (n_points,), finite=False))
        self.coef_path_ = np.zeros((n_points, len(self.coef_)))
        points, terms = (np.array(path[name], np.intp) for name in ("points", "terms"))
        self.coef_path_[points, terms] = read_array(path, "values", (None,))
