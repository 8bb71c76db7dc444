"""Ordinal regression at one penalty or radius."""

from numbers import Real
from typing import Any, Self

import numpy as np

from ordhinge.ordinal.model import OrdinalModel

DEFAULT_PENALTY = 0.01


class OrdinalLasso(OrdinalModel):
    """Cumulative-link regression: P(y <= class j | x) = F(thresholds_[j] - x . coef_).

    A positive coefficient moves a sample to higher classes. The objective is `lasso_path`'s.

    Parameters
    ----------
    penalty : the lasso's strength; 0 is maximum likelihood. With no radius, the default is 0.01.
    radius : instead of a penalty, a bound on the sum of the standardised coefficients' sizes.
    classes : the classes from lowest to highest; needed for three or more text labels.
    link : "logit", "probit" or "cloglog".
    l1_ratio : 1 is the lasso and 0 is ridge.
    penalty_factor : one for each column or term, or a dict by name (the others have 1). 0 leaves
        a term unpenalised, and infinity leaves it out.
    standardize : penalise coefficients per SD of their column, instead of per unit.
    tol : the largest gap and optimality residual that count as converged.
    n_jobs : threads; the result does not depend on them. The default is all.

    Attributes
    ----------
    coef_, terms_ : the coefficients, in the data's units, and their names.
    scales_ : each term's SD (1 for a constant), so that coef_ * scales_ are comparable.
    thresholds_, ordered_classes_ : threshold j lies between classes j and j + 1.
    penalty_, radius_, log_likelihood_ : of the fitted point.
    status_ : "converged", "not converged" or "separation".
    covariance_ : of a maximum-likelihood fit, else None. Its `matrix` covers the thresholds and
        then the terms at the positions `terms`.
    """

    def __init__(
        self,
        *,
        penalty: float | None = None,
        radius: float | None = None,
        classes: Any = None,
        link: str = "logit",
        l1_ratio: float = 1.0,
        penalty_factor: Any = None,
        standardize: bool = True,
        tol: float = 1e-9,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.radius = radius
        self.classes = classes
        self.link = link
        self.l1_ratio = l1_ratio
        self.penalty_factor = penalty_factor
        self.standardize = standardize
        self.tol = tol
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A weight counts as that many repeats of its row."""
        for name, value in ("penalty", self.penalty), ("radius", self.radius):
            if value is not None and not (isinstance(value, Real) and 0 <= float(value) < np.inf):
                raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")
        if self.penalty is not None and self.radius is not None:
            raise ValueError("Give penalty or radius, not both.")
        if self.radius is not None and self.l1_ratio == 0:
            raise ValueError("Ridge (l1_ratio=0) has no radius form; give a penalty instead.")
        problem = self._problem(*self._read_training_data(X, y, sample_weight))
        if self.radius is not None:
            self._fit_point(problem, radii=[self.l1_ratio * self.radius])
        else:
            penalty = DEFAULT_PENALTY if self.penalty is None else self.penalty
            self._fit_point(problem, penalties=[penalty])
        if self.penalty == 0:
            self._add_covariance(problem)
        return self
