"""Ordinal regression at one penalty or radius."""

from typing import Any, Self

from ordhinge.ordinal.model import OrdinalModel
from ordhinge.ordinal.specification import check_strength

DEFAULT_PENALTY = 0.01


class OrdinalLasso(OrdinalModel):
    """Ordinal regression, with or without a lasso penalty.

    The default model is::

        P(y <= class j | x) = F(thresholds_[j] - x . coef_)

    A positive coefficient moves a sample to higher classes. The objective is `lasso_path`'s.

    Parameters
    ----------
    penalty : float
        The lasso's strength; 0 is maximum likelihood. With no radius, the default is 0.01.
    radius : float
        Instead of a penalty, a bound on the sum of the standardised coefficients' sizes.
    classes : list
        The classes from lowest to highest; needed for three or more text labels.
    link : {"logit", "probit", "cloglog"}
        The distribution function F.
    family : {"cumulative", "adjacent", "stopping", "continuation"}
        What is modelled: P(y <= j); P(y = j + 1, given that y is j or j + 1); P(y = j, given y >=
        j); or P(y > j, given y >= j).
    nonparallel : list of str, or True
        The variables whose effect may differ between thresholds; True means all. Under a penalty
        each has a shared coefficient and a departure at each threshold.
    formula : str
        A right-hand side over X's columns, such as `"trt * ns(age, 3) + C(site, 'north')"`.
    l1_ratio : float
        1 is the lasso, 0 is ridge, and between them lies the elastic net.
    penalty_factor : array or dict
        Multiplies the penalty of each column or term; names that a dict lacks have 1. 0 leaves a
        term unpenalised, and infinity leaves it out.
    parallel_factor : float
        Multiplies the penalty on the shared coefficient of a nonparallel term. Below 1 favours
        equal effects, and infinity leaves only the departures.
    whole_factors : bool
        Take a factor's levels, or a spline's terms, in or out together.
    signs : dict
        By name, 1 keeps a coefficient at or above zero, and -1 at or below.
    standardize : bool
        Penalise each coefficient per standard deviation of its column, instead of per unit.
    tol : float
        The largest gap and optimality residual that count as converged.
    n_jobs : int
        Threads. The default is all, and the result does not depend on it.

    Attributes
    ----------
    coef_, terms_ : array, list of str
        The coefficients, in the data's units, and their names.
    threshold_coef_ : array
        Terms by thresholds. For a nonparallel term, `coef_` is the mean of its row.
    thresholds_, ordered_classes_ : array
        The classes run from lowest to highest, and threshold j lies between classes j and j + 1.
    classes_ : array
        The classes in sorted order, as the columns of `predict_proba` are.
    thresholds_meet_ : bool
        Whether nonparallel terms had to be stopped from making thresholds cross.
    n_groups_ : int or None
        The number of groups.
    scales_ : array
        Each term's standard deviation (1 for a constant), so that `coef_ * scales_` are comparable.
    penalty_, radius_, log_likelihood_ : float
        Those of the fitted model.
    status_ : str
        "converged", "not converged" or "separation".
    covariance_ : object or None
        Only a maximum-likelihood fit has one. Its `matrix` covers the thresholds and then the terms
        at the positions `terms`.

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
    >>> model = oh.OrdinalLasso(penalty=0).fit(X, y)
    >>> model.summary().query("kind == 'coefficient' and p_value < 0.001").index.tolist()
    ['x0', 'x1']

    References
    ----------
    Wurm, Rathouz and Hanlon (2021), Regularized ordinal regression and the ordinalNet R package.

    Peterson and Harrell (1990), Partial proportional odds models for ordinal response variables.
    """

    def __init__(
        self,
        *,
        penalty: float | None = None,
        radius: float | None = None,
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
        self.penalty = penalty
        self.radius = radius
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
        """Fit the model.

        Parameters
        ----------
        X : table
            Samples by predictors. Text columns become factors.
        y : array
            Each sample's class.
        sample_weight : array
            How many times each row counts.
        groups : array, str or False
            Each row's subject, or the name of the column that holds it. Errors and tests are then
            cluster-robust. By default, ids that repeat in a DataFrame's index or id column are
            used; False takes all rows to be independent.

        Returns
        -------
        OrdinalLasso
            The model itself.
        """
        for name, value in ("penalty", self.penalty), ("radius", self.radius):
            check_strength(0 if value is None else value, name)
        if self.penalty is not None and self.radius is not None:
            raise ValueError("Give penalty or radius, not both.")
        if self.radius is not None and self.l1_ratio == 0:
            raise ValueError("Ridge (l1_ratio=0) has no radius form; give a penalty instead.")
        rows = self._read_rows(X, y, sample_weight, groups)
        if self.radius is None:
            self._fit_penalty(rows, DEFAULT_PENALTY if self.penalty is None else self.penalty)
        else:
            problem, radius = self._problem(rows), self.l1_ratio * self.radius
            self._keep_point(rows, problem, self._solve(problem, self.tol, radii=[radius]))
        return self

    def _unpenalised(self, **options: Any) -> Self:
        return self._copy_as(OrdinalLasso, penalty=0, radius=None, **options)
