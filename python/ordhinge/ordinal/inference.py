"""What a fitted ordinal model of any kind can tell: its tables, tests and intervals."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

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

        A maximum-likelihood fit has std_error, the Wald interval (low, high) at `level`, z and
        p_value. A penalised fit has none, as they would not be valid. The logit link adds odds
        ratios.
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
        units : the change that an odds ratio is for, by variable, such as {"age": 10}.
        level : of the intervals.

        Examples
        --------
        >>> model.paper_table(units={"age": 10}).save("table2.html")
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
        """The first setting against the second, such as {"trt": "drug"} and {"trt": "placebo"}.

        Both are given to every row of X, and the differences are averaged. The row "score" is the
        difference in the latent score, which with the logit link is a log odds ratio. A classifier
        adds the difference in each class's probability.
        """
        from ordhinge.ordinal.effects import contrast

        return contrast(self, X, first, second, level, sample_weight)

    def test_terms(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> "NotedTable":
        """Test each whole variable: all of a factor's levels, a spline or an interaction.

        Each is tested given the others, but without the interactions that contain it. The tests
        are by likelihood ratio or, if the errors are clustered, by Wald's statistic.
        """
        from ordhinge.ordinal.likelihood_tests import term_tests

        return term_tests(*self._maximum(X, y, sample_weight, groups), thread_count(self.n_jobs))

    def profile_intervals(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, level: float = 0.95
    ) -> "NotedTable":
        """The values of each coefficient that a likelihood-ratio test would not reject.

        They are better than Wald's intervals in small samples, and under separation they still
        bound a coefficient on one side.
        """
        from ordhinge.ordinal.profile import profile_intervals

        return profile_intervals(*self._maximum(X, y, sample_weight, groups), level)

    def refit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Any:
        """A new, unpenalised model of the variables that this one selected.

        It keeps all of a factor or spline if any part was selected, and the main effects of a
        selected interaction. It is labelled post-selection: on the data that chose the terms, its
        intervals are too narrow and its p-values too small.
        """
        rows, model = self._read_again(X, y, sample_weight, groups), self._selected_model()
        post_selection = model.post_selection_
        model._fit_likelihood(rows)
        model.post_selection_ = post_selection
        return model

    def _unpenalised(self, **options: Any) -> "OrdinalInference":
        """A new estimator of this kind with no penalty, and with those `options` that it takes."""
        raise NotImplementedError

    def _selected_model(self) -> "OrdinalInference":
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
    ) -> tuple["OrdinalInference", Maximum]:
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
