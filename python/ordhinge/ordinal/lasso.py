"""Ordinal regression at one penalty or radius."""

from typing import Any, Self

from ordhinge.ordinal.estimator import check_strength
from ordhinge.ordinal.model import OrdinalModel

DEFAULT_PENALTY = 0.01


class OrdinalLasso(OrdinalModel):
    """Ordinal regression, by default P(y <= class j | x) = F(thresholds_[j] - x . coef_).

    A positive coefficient moves a sample to higher classes. The objective is `lasso_path`'s.

    Parameters
    ----------
    penalty : the lasso's strength; 0 is maximum likelihood. With no radius, the default is 0.01.
    radius : instead of a penalty, a bound on the sum of the standardised coefficients' sizes.
    classes : the classes from lowest to highest; needed for three or more text labels.
    link : "logit", "probit" or "cloglog".
    family : "cumulative"; "adjacent" for P(y = j + 1 | y is j or j + 1); "stopping" for
        P(y = j | y >= j); or "continuation" for P(y > j | y >= j).
    nonparallel : the names of variables whose effect may differ between thresholds, or True for
        all. Under a penalty each has a shared coefficient and a departure at each threshold.
    formula : a right-hand side over X's columns, such as "trt * ns(age, 3) + C(site, 'north')".
    l1_ratio : 1 is the lasso and 0 is ridge.
    penalty_factor : one for each column or term, or a dict by name (the others have 1). 0 leaves
        a term unpenalised, and infinity leaves it out.
    parallel_factor : multiplies the penalty on the shared coefficient of a nonparallel term. Below
        1 favours equal effects, and infinity leaves only the departures.
    whole_factors : take a factor's levels, or a spline's terms, in or out together.
    signs : a dict by name; 1 keeps a coefficient at or above zero, and -1 at or below.
    standardize : penalise coefficients per SD of their column, instead of per unit.
    tol : the largest gap and optimality residual that count as converged.
    n_jobs : threads; the result does not depend on them. The default is all.

    Attributes
    ----------
    coef_, terms_ : the coefficients, in the data's units, and their names.
    threshold_coef_ : terms x thresholds. For a nonparallel term, `coef_` is the mean of its row.
    thresholds_meet_ : whether nonparallel terms had to be stopped from making thresholds cross.
    n_groups_ : the number of groups, or None.
    scales_ : each term's SD (1 for a constant), so that coef_ * scales_ are comparable.
    thresholds_, ordered_classes_ : threshold j lies between classes j and j + 1.
    penalty_, radius_, log_likelihood_ : of the fitted point.
    status_ : "converged", "not converged" or "separation".
    covariance_ : of a maximum-likelihood fit, else None. Its `matrix` covers the thresholds and
        then the terms at the positions `terms`.

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.ordinal_regression(200, 5)
    >>> table = oh.OrdinalLasso(penalty=0, family="adjacent").fit(X, y).summary()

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
        """Fit the model. A weight counts as that many repeats of its row.

        `groups` gives each row's subject, or names the column that does, and makes errors and
        tests cluster-robust. By default, ids that repeat in a DataFrame's index or id column are
        used; False takes all rows to be independent.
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
