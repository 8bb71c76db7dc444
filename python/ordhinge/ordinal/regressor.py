"""Ordinal regression of a continuous outcome, in which each distinct value is a class."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.polynomial import Chebyshev
from sklearn.base import RegressorMixin

from ordhinge import _links
from ordhinge._inputs import FeatureEncoder, as_pandas, check_vector, like_input, to_numpy
from ordhinge.ordinal.families import merged_classes
from ordhinge.ordinal.inference import OrdinalInference
from ordhinge.ordinal.lasso_cv import OrdinalLassoCV
from ordhinge.ordinal.specification import Rows, check_strength

if TYPE_CHECKING:
    import pandas as pd

_TUNING_CLASSES = 20
_NODES = 16  # that give the mean over one unit of the score to 13 digits, with any link


class OrdinalRegressor(RegressorMixin, OrdinalInference):
    """Ordinal regression of a continuous outcome, in which each distinct value is a class.

    The model is::

        P(y <= value j | x) = F(thresholds_[j] - x . coef_)

    Only the order of y matters to the fit, so no transformation has to be chosen, and outliers,
    floors and ties do no harm. The time is linear in the number of distinct values.

    Parameters
    ----------
    penalty : float or "cv"
        The lasso's strength; 0 is maximum likelihood. "cv" takes the one that `OrdinalLassoCV`
        chooses when y is cut into 20 classes of equal size.
    cv, one_standard_error
        As in `OrdinalLassoCV`, for `penalty="cv"`.
    link, formula, l1_ratio, penalty_factor, whole_factors, signs, standardize, tol, n_jobs
        As in `OrdinalLasso`.

    Attributes
    ----------
    coef_, thresholds_, log_likelihood_
        These and the other attributes of `OrdinalLasso`.
    values_ : array
        The distinct values of y, in order. Threshold j lies between values j and j + 1.

    Examples
    --------
    >>> import numpy as np
    >>> import ordhinge as oh
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(500, 1))
    >>> cost = np.exp(X[:, 0] + rng.logistic(size=500))
    >>> model = oh.OrdinalRegressor().fit(X, cost)
    >>> model.predict_quantiles([[0.0]], [0.5]).round()  # the true median is 1
    array([[1.]])

    References
    ----------
    Liu, Shepherd, Li and Harrell (2017), Modeling continuous response variables using ordinal
    regression.
    """

    def __init__(
        self,
        *,
        penalty: float | str = 0,
        link: str = "logit",
        formula: str | None = None,
        l1_ratio: float = 1.0,
        penalty_factor: Any = None,
        whole_factors: bool = False,
        signs: Any = None,
        standardize: bool = True,
        cv: Any = 5,
        one_standard_error: bool = False,
        tol: float = 1e-9,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.link = link
        self.formula = formula
        self.l1_ratio = l1_ratio
        self.penalty_factor = penalty_factor
        self.whole_factors = whole_factors
        self.signs = signs
        self.standardize = standardize
        self.cv = cv
        self.one_standard_error = one_standard_error
        self.tol = tol
        self.n_jobs = n_jobs

    @property
    def values_(self) -> np.ndarray:
        return self.ordered_classes_

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X, y, sample_weight, groups
            As in `OrdinalLasso.fit`. Here y holds numbers.

        Returns
        -------
        OrdinalRegressor
            The model itself.
        """
        if self.penalty != "cv":
            check_strength(self.penalty, "penalty")
        rows = self._read_rows(X, y, sample_weight, groups)
        self._fit_penalty(rows, self._tune(rows) if self.penalty == "cv" else float(self.penalty))
        return self

    def _tune(self, rows: Rows) -> float:
        codes = merged_classes(np.bincount(rows.codes, rows.weights), _TUNING_CLASSES)
        tuner = self._copy_as(OrdinalLassoCV)
        tuner._describe_inputs(self.encoder_, np.arange(codes[-1] + 1))
        tuner._terms = self._terms
        rows = rows._replace(codes=codes[rows.codes])
        if 2 * rows.matrix.shape[1] >= len(rows.codes):
            # The end of a wide table's path is slow and seldom chosen, so try its first half alone.
            tuner.set_params(n_points=50, min_ratio=0.1)
            penalty = tuner._choose(rows)[0]
            if tuner.scores_.argmax() < 40:
                return penalty
            tuner.set_params(n_points=100, min_ratio=None)
        return tuner._choose(rows)[0]

    def predict(self, X: Any) -> Any:
        """The mean of y for each row of `X`."""
        scores, places = np.unique(self._latent(X), return_inverse=True)
        # Each mean is a sum over all values of y. It is smooth in the score, so where scores are
        # crowded a polynomial stands in for it.
        means = [
            Chebyshev.interpolate(self._mean_excess, _NODES - 1, near[[0, -1]])(near)
            if len(near) > _NODES
            else self._mean_excess(near)
            for near in np.split(scores, np.flatnonzero(np.diff(np.floor(scores))) + 1)
        ]
        found = self.values_[0] + np.concatenate(means)
        return like_input(found.clip(self.values_[0], self.values_[-1])[places], X)

    def _mean_excess(self, scores: np.ndarray) -> np.ndarray:
        """The mean of y, less its lowest value."""
        chances = _links.exceedance_probabilities(scores, self.thresholds_, self.link)
        return chances @ np.diff(self.values_)

    def predict_quantiles(self, X: Any, quantiles: Any = (0.25, 0.5, 0.75)) -> Any:
        """Quantiles of y for each row.

        Parameters
        ----------
        X : table
            Samples, with the columns that the model was fitted to.
        quantiles : list of float
            Shares between 0 and 1.

        Returns
        -------
        array
            Rows by quantiles. Each entry is the least of `values_` with P(y <= value) >= the share.
        """
        shares = np.array(to_numpy(quantiles), float, ndmin=1)
        if shares.ndim != 1 or not np.all((shares > 0) & (shares < 1)):
            raise ValueError(f"quantiles must lie between 0 and 1, not {quantiles!r}.")
        levels = self._latent(X)[:, None] + _links.QUANTILES[self.link](shares)
        return like_input(self.values_[self.thresholds_.searchsorted(levels)], X)

    def predict_exceedance(self, X: Any, values: Any) -> Any:
        """The chance that y reaches given values.

        Parameters
        ----------
        X : table
            Samples, with the columns that the model was fitted to.
        values : float, or list of float
            Values of y.

        Returns
        -------
        array
            Rows by values: P(y >= value).
        """
        values = np.array(to_numpy(values), float, ndmin=1)
        if values.ndim != 1 or np.isnan(values).any():
            raise ValueError("values must be a number or a list of numbers.")
        score = self._latent(X)
        below = np.r_[-np.inf, self.thresholds_, np.inf][self.values_.searchsorted(values)]
        return like_input(_links.exceedance_probabilities(score, below, self.link), X)

    def prediction_table(self, X: Any) -> "pd.DataFrame":
        """For each row of `X`, the mean, median, middle 50% and 90% of y, and the latent score."""
        import pandas as pd

        X, names = as_pandas(X), ["5%", "25%", "median", "75%", "95%"]
        quantiles = to_numpy(self.predict_quantiles(X, [0.05, 0.25, 0.5, 0.75, 0.95]))
        table = pd.DataFrame(quantiles, X.index if isinstance(X, pd.DataFrame) else None, names)
        table.insert(0, "mean", to_numpy(self.predict(X)))
        return table.assign(score=self._latent(X))

    def _encode_response(
        self, y: Any, n_rows: int, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        if (numbers := check_vector(y, n_rows, "y")) is None:
            raise ValueError("This model requires y to be passed, but the target y is None.")
        if weights is not None:  # a row with no weight must not make a class of its own
            numbers = np.where(weights > 0, numbers, numbers[weights.argmax()])
        values, codes = np.unique(numbers, return_inverse=True)
        if len(values) < 2:
            raise ValueError(f"y has only one value in {n_rows} sample(s); at least 2 are needed.")
        return codes.astype(np.int32), values

    def _describe_inputs(self, encoder: FeatureEncoder, classes: np.ndarray) -> None:
        super()._describe_inputs(encoder, classes[:0])
        del self.classes_
        self.ordered_classes_ = classes.astype(float)

    def _suits_path_solver(self, penalised: bool) -> bool:
        return False

    def _unpenalised(self, **options: Any) -> Self:
        return self._copy_as(OrdinalRegressor, penalty=0, **options)
