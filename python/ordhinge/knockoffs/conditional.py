"""The default rule for one response: test each variable given the others that matter."""

from dataclasses import replace

import numpy as np

from ordhinge._backend import core
from ordhinge.knockoffs.calibration import KnockoffNull, conditioning_threshold, q_values, unskew
from ordhinge.ordinal.problem import Problem
from ordhinge.scoring.scores import Scores

_RIDGE = 0.05  # on the summed loss: it keeps a fit finite when the classes separate
_REVISIONS = 5


class ConditionalTests:
    """Score tests of one response. The first `n_covariates` columns are in every model."""

    def __init__(
        self, matrix: np.ndarray, codes: np.ndarray, n_covariates: int, groups: np.ndarray | None
    ) -> None:
        self._problem = Problem.build(matrix, codes, int(codes.max()) + 1, l1_ratio=0)
        self._scores = Scores(self._problem.design, len(codes), groups)
        self._covariates = list(range(n_covariates))
        self._variables = np.arange(n_covariates, matrix.shape[1])
        self._residuals: dict[frozenset[int], np.ndarray] = {}

    def run(
        self, strength: np.ndarray, frequency: np.ndarray, rng: np.random.Generator, threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each variable's z and q-value, starting from those that won half of their contests."""
        n, offset = self._scores.n_rows, len(self._covariates)
        threshold, most = conditioning_threshold(len(strength)), max(1, (n - offset) // 4)
        ranked = np.argsort(-strength, kind="stable")
        model = (offset + ranked[frequency[ranked] >= 0.5])[:most].tolist()
        for _ in range(_REVISIONS):
            before = set(model)
            # The weakest go first, so that a proxy leaves before the variable that it mimics.
            for j in model[::-1]:
                if abs(self._test_within(j, model)) <= threshold:
                    model.remove(j)
            outside = self._test(model, self._variables)
            for j in (
                offset + np.argsort(-abs(outside))[: (abs(outside) > threshold).sum()]
            ).tolist():
                if len(model) < most and abs(self._test(model, [j])[0]) > threshold:
                    model.append(j)
            if set(model) == before:
                break

        z = self._test(model, self._variables)
        for j in model:
            z[j - offset] = self._test_within(j, model)
        response = Scores(self._residual(model)[None], n)
        columns = Scores(self._scores.values[offset:], n)
        z = unskew(z, response.skewness * columns.skewness, n)
        null = KnockoffNull(response, columns, len(z), rng, threads)
        return z, q_values(null.p_values(z), len(z))

    def _test_within(self, column: int, model: list[int]) -> float:
        return self._test([j for j in model if j != column], [column])[0]

    def _test(self, model: list[int], columns: list[int] | np.ndarray) -> np.ndarray:
        """A column of the model itself gets 0."""
        given = self._covariates + model
        residual = self._residual(model)
        return core.discovery.column_tests(self._scores, residual, given=given, columns=columns)

    def _residual(self, model: list[int]) -> np.ndarray:
        """The log-likelihood's derivative in each row's score at the model's fit, standardised."""
        if (key := frozenset(model)) not in self._residuals:
            if len(self._residuals) > 64:
                self._residuals.clear()
            self._residuals[key] = self._fit(self._covariates + sorted(model))
        return self._residuals[key]

    def _fit(self, columns: list[int]) -> np.ndarray:
        whole, n = self._problem, self._scores.n_rows
        design = whole.design[columns] if columns else np.zeros_like(whole.design[:1])
        ones = np.ones(len(design))
        part = replace(whole, design=design, l1=0 * ones, l2=ones)
        fit = core.ordinal.path(part, penalties=[_RIDGE / n])
        score = np.einsum("j,ji->i", fit["coef"][0], design[:, :n])
        ends = np.concatenate([[-np.inf], fit["thresholds"][0], [np.inf]])
        slope = sum(np.tanh((ends[whole.labels + side] - score) / 2) for side in (0, 1))
        return core.ordinal.standardize(np.reshape(slope, (n, 1)), threads=1)[0][0]
