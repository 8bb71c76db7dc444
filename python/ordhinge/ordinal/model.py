"""The ordinal classifiers' probabilities, and all that follows from them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ordhinge import _links
from ordhinge._backend import thread_count
from ordhinge._estimator import CumulativeClassifier
from ordhinge._inputs import encode_response, like_input, to_numpy
from ordhinge.ordinal.inference import OrdinalInference

if TYPE_CHECKING:
    from ordhinge.ordinal.tables import NotedTable


class OrdinalModel(OrdinalInference, CumulativeClassifier):
    """An ordinal model of a few classes."""

    def _predictors(self, matrix: Any, score: np.ndarray | None = None) -> np.ndarray:
        """Each row's predictor at each threshold, from the design."""
        eta = self.thresholds_ - (self._score(matrix) if score is None else score)[:, None]
        if len(self._free):
            departures = self._free_coef - self.coef_[self._free, None]
            with np.errstate(over="ignore", invalid="ignore"):
                eta = np.nan_to_num(eta - to_numpy(matrix[:, self._free] @ departures))
        return eta

    def _class_probabilities(self, eta: np.ndarray) -> np.ndarray:
        return _links.family_probabilities(eta, self.family, self.link)

    def _probabilities(self, X: Any, cumulative: bool = False) -> np.ndarray:
        score = self._latent(X)
        eta = self._predictors(self._encode(X) if len(self._free) else None, score)
        probabilities = self._class_probabilities(eta)
        if cumulative:
            probabilities = np.minimum(probabilities.cumsum(axis=1), 1)
            probabilities[:, -1] = 1
        return probabilities

    def _encode_response_again(
        self, y: Any, n_rows: int, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        declared = self.ordered_classes_ if weights is None or weights.all() else self.classes
        return encode_response(y, declared, n_rows=n_rows, weights=weights)

    def predict_proba_interval(self, X: Any, *, level: float = 0.95) -> tuple[Any, Any]:
        """An interval around each entry of `predict_proba(X)`.

        Parameters
        ----------
        X : table
            Samples, with the columns that the model was fitted to.
        level : float
            The confidence level of the intervals.

        Returns
        -------
        low, high : array
            Each has a column for each of `classes_`.
        """
        from ordhinge.ordinal.effects import probability_bounds

        order = list(map(self.ordered_classes_.tolist().index, self.classes_.tolist()))
        low, high = probability_bounds(self, to_numpy(self._encode(X)), level)
        return like_input(low[:, order], X), like_input(high[:, order], X)

    def adjusted_probabilities(
        self, X: Any, at: Mapping[str, Any], *, level: float = 0.95, sample_weight: Any = None
    ) -> "NotedTable":
        """Each class's mean probability if every row had the given values.

        Parameters
        ----------
        X : table
            The rows to average over, usually the training data.
        at : dict
            One or more values for some columns, such as `{"trt": ["placebo", "drug"]}`.
        level : float
            The confidence level of the intervals.
        sample_weight : array
            How many times each row counts.

        Returns
        -------
        NotedTable
            A row for each combination of the values and each class, with `probability`,
            `std_error`, `low` and `high`.

        Examples
        --------
        >>> import ordhinge as oh
        >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
        >>> model = oh.OrdinalLasso(penalty=0).fit(X, y)
        >>> table = model.adjusted_probabilities(X, {"x0": [-2, 2]})
        >>> table["probability"].loc[2].idxmax().item()  # the likeliest class at x0 = 2
        2
        """
        from ordhinge.ordinal.effects import adjusted_probabilities

        return adjusted_probabilities(self, X, at, level, sample_weight)

    def marginal_effects(
        self, X: Any, columns: Any = None, *, level: float = 0.95, sample_weight: Any = None
    ) -> "NotedTable":
        """The mean change in each class's probability with each column, with intervals.

        It is per unit for numbers, against the reference level for a factor, and from the lower
        value to the higher for a column with only two. Interactions and splines are followed.

        Parameters
        ----------
        X : table
            The rows to average over, usually the training data.
        columns : list
            The columns to vary. The default is all that the model uses.
        level : float
            The confidence level of the intervals.
        sample_weight : array
            How many times each row counts.

        Returns
        -------
        NotedTable
            A row for each change and each class, with `estimate`, its interval and its p-value.

        Examples
        --------
        >>> import ordhinge as oh
        >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
        >>> model = oh.OrdinalLasso(penalty=0).fit(X, y)
        >>> (model.marginal_effects(X, ["x0"])["estimate"].iloc[[0, -1]] > 0).tolist()
        [False, True]
        """
        from ordhinge.ordinal.effects import marginal_effects

        return marginal_effects(self, X, columns, level, sample_weight)

    def proportional_odds_test(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> "NotedTable":
        """Test whether each variable has one effect at all thresholds, and whether all do.

        These are likelihood-ratio tests on the unpenalised fit of the selected terms, as in R's
        `ordinal::nominal_test`, and are corrected for any clustering. A small p_value speaks for
        naming the variable in `nonparallel`.

        Parameters
        ----------
        X, y, sample_weight, groups
            The training data again, as they were given to `fit`.

        Returns
        -------
        NotedTable
            A row for each variable, with `statistic`, `df`, `p_value` and `method`. The row "(all)"
            frees every variable at once.

        Examples
        --------
        >>> import ordhinge as oh
        >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
        >>> model = oh.OrdinalLasso(penalty=0).fit(X, y)
        >>> model.proportional_odds_test(X, y).query("p_value < 0.001").empty
        True
        """
        from ordhinge.ordinal.likelihood_tests import proportional_odds_tests

        return proportional_odds_tests(
            *self._maximum(X, y, sample_weight, groups), thread_count(self.n_jobs)
        )
