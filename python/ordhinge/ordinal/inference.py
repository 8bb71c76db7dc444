"""What a fitted ordinal model of any kind can tell: its tables, tests and intervals."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ordhinge._backend import thread_count
from ordhinge.ordinal.estimator import OrdinalEstimator
from ordhinge.ordinal.families import Maximum, maximise

if TYPE_CHECKING:
    from ordhinge.ordinal.tables import NotedTable


class OrdinalInference(OrdinalEstimator):
    """Methods that take X and y fit further models, so they need the training data again."""

    def summary(self, level: float = 0.95) -> "NotedTable":
        """A row for each term and threshold, printed with notes on how to read it.

        Parameters
        ----------
        level : float
            The confidence level of the intervals.

        Returns
        -------
        NotedTable
            A DataFrame with `kind` and `estimate`. A maximum-likelihood fit adds `std_error`, the
            Wald interval (`low`, `high`), `z` and `p_value`. A penalised fit has none of these, as
            they would not be valid. The logit link adds odds ratios.

        Examples
        --------
        >>> import ordhinge as oh
        >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
        >>> model = oh.OrdinalLasso(penalty=0).fit(X, y)
        >>> model.summary().index.tolist()
        ['x0', 'x1', 'x2', 'x3', '0|1', '1|2']
        """
        from ordhinge.ordinal.summary import summary_table

        self._check_fitted()
        return summary_table(self, level)

    def paper_table(
        self, *, units: Mapping[str, float] | None = None, level: float = 0.95
    ) -> "NotedTable":
        """Odds ratios with intervals, reference rows and counts, to `save` for a paper.

        Parameters
        ----------
        units : dict
            The change that an odds ratio is for, by variable, such as `{"age": 10}`.
        level : float
            The confidence level of the intervals.

        Returns
        -------
        NotedTable
            A DataFrame whose `save` writes .html, .md or .csv.

        Examples
        --------
        >>> import ordhinge as oh
        >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
        >>> model = oh.OrdinalLasso(penalty=0).fit(X, y)
        >>> model.paper_table(units={"x0": 0.5}).save("table2.html")
        """
        from ordhinge.ordinal.paper_table import paper_table

        self._check_fitted()
        return paper_table(self, units or {}, level)

    def contrast(
        self,
        X: Any,
        first: Mapping[str, Any],
        second: Mapping[str, Any],
        *,
        level: float = 0.95,
        sample_weight: Any = None,
    ) -> "NotedTable":
        """Compare two settings of the predictors, such as drug against placebo.

        Parameters
        ----------
        X : table
            The rows to average over, usually the training data.
        first, second : dict
            Values for some columns, such as `{"trt": "drug"}` and `{"trt": "placebo"}`. Each is
            given to every row, and the differences, first less second, are averaged.
        level : float
            The confidence level of the intervals.
        sample_weight : array
            How many times each row counts.

        Returns
        -------
        NotedTable
            The row "score" is the difference in the latent score, which with the logit link is a
            log odds ratio. A classifier adds the difference in each class's probability.

        Examples
        --------
        >>> import ordhinge as oh
        >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
        >>> model = oh.OrdinalLasso(penalty=0).fit(X, y)
        >>> table = model.contrast(X, {"x1": 1}, {"x1": 0})
        >>> round(table.loc["score", "estimate"])
        -1
        """
        from ordhinge.ordinal.effects import contrast

        return contrast(self, X, first, second, level, sample_weight)

    def test_terms(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> "NotedTable":
        """Test each whole variable: all of a factor's levels, a spline or an interaction.

        Each is tested given the others, but without the interactions that contain it. The tests
        are by likelihood ratio or, if the errors are clustered, by Wald's statistic.

        Parameters
        ----------
        X, y, sample_weight, groups
            The training data again, as they were given to `fit`.

        Returns
        -------
        NotedTable
            A row for each variable, with `statistic`, `df`, `p_value` and `method`.

        Examples
        --------
        >>> import ordhinge as oh
        >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
        >>> model = oh.OrdinalLasso(penalty=0).fit(X, y)
        >>> model.test_terms(X, y).query("p_value < 0.001").index.tolist()
        ['x0', 'x1']
        """
        from ordhinge.ordinal.likelihood_tests import term_tests

        return term_tests(*self._maximum(X, y, sample_weight, groups), thread_count(self.n_jobs))

    def profile_intervals(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, level: float = 0.95
    ) -> "NotedTable":
        """The values of each coefficient that a likelihood-ratio test would not reject.

        They are better than Wald's intervals in small samples, and under separation they still
        bound a coefficient on one side.

        Parameters
        ----------
        X, y, sample_weight, groups
            The training data again, as they were given to `fit`.
        level : float
            The confidence level of the intervals.

        Returns
        -------
        NotedTable
            A row for each coefficient, with `estimate`, `low` and `high`. The logit link adds odds
            ratios.

        Examples
        --------
        >>> import ordhinge as oh
        >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
        >>> model = oh.OrdinalLasso(penalty=0).fit(X, y)
        >>> model.profile_intervals(X, y).query("low > 0.5").index.tolist()
        ['x0']
        """
        from ordhinge.ordinal.profile import profile_intervals

        return profile_intervals(*self._maximum(X, y, sample_weight, groups), level)

    def refit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """A new, unpenalised model of the variables that this one selected.

        It keeps all of a factor or spline if any part was selected, and the main effects of a
        selected interaction. It is labelled post-selection: on the data that chose the terms, its
        intervals are too narrow and its p-values too small.

        Parameters
        ----------
        X, y, sample_weight, groups
            The training data again, as they were given to `fit`.

        Returns
        -------
        estimator
            The new model, fitted. It is an `OrdinalLasso` if this is an `OrdinalLassoCV`.

        Examples
        --------
        >>> import ordhinge as oh
        >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
        >>> oh.OrdinalLasso(penalty=0.1).fit(X, y).refit(X, y).post_selection_
        True
        """
        rows, model = self._read_again(X, y, sample_weight, groups), self._selected_model()
        post_selection = model.post_selection_
        model._fit_likelihood(rows)
        model.post_selection_ = post_selection
        return model

    def _unpenalised(self, **options: Any) -> Self:
        """A new estimator of this kind with no penalty, and with those `options` that it takes."""
        raise NotImplementedError

    def _selected_model(self) -> Self:
        """The model that `refit` returns, before its fit."""
        terms, factors, nonparallel = self._terms, self._penalty_factors(), self.nonparallel
        if self.penalty_ > 0:
            chosen = self.coef_ != 0
            chosen[self._free] = self._free_coef.any(axis=1)
            factors[~terms.with_main_effects(terms.whole(chosen))] = np.inf
            differ = terms.whole(self._free[np.ptp(self._free_coef, axis=1) > 0])
            nonparallel = [
                terms.names[k] for k in np.flatnonzero(differ & self._nonparallel_terms())
            ]
        model = self._unpenalised(
            penalty_factor=np.where(factors == np.inf, np.inf, 1), nonparallel=nonparallel
        )
        model._describe_inputs(self.encoder_, self.ordered_classes_)
        model._terms, model.post_selection_ = terms, self.post_selection_ or self.penalty_ > 0
        return model

    def _maximum(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[OrdinalInference, Maximum]:
        """The unpenalised model of the selected terms, and its fit to these rows."""
        rows = self._read_again(X, y, sample_weight, groups)
        model = self._selected_model()
        (fit,) = maximise([model._family_problem(rows, penalised=False)])
        if fit.status == "not converged":
            raise ValueError(
                "This needs the maximum of the likelihood, but the fit did not converge."
            )
        return model, fit

    def _copy_as(self, kind: type, **options: Any) -> Any:
        """A new estimator of that kind, with the options of this one where it takes them."""
        names, given = kind().get_params(), self.get_params(deep=False) | options
        return kind(**{name: value for name, value in given.items() if name in names})
