"""Ordinal regression with a random intercept for each subject or centre."""

from dataclasses import replace
from functools import cache
from typing import Any, Self

import numpy as np
from scipy.special import chdtrc, roots_hermitenorm

from ordhinge._backend import core
from ordhinge.model_file import read_array
from ordhinge.ordinal.families import FamilyProblem, Maximum, maximise
from ordhinge.ordinal.model import OrdinalModel
from ordhinge.ordinal.specification import Rows

_NODES = (11, 21, 41, 81, 161)
_MAX_SD = 25
_ACCURACY, _USABLE = 2e-3, 0.05  # errors of the log-likelihood: the aim, and the most to accept


class OrdinalMixed(OrdinalModel):
    """Ordinal regression with a random intercept for each subject or centre.

    The model is::

        P(y <= class j | x, group) = F(thresholds_[j] - x . coef_ - b)

    Each group has its own b, from a normal distribution. The fit is by maximum likelihood, with
    adaptive Gauss-Hermite quadrature over b. Coefficients compare rows with the same b, so they are
    larger than those of `OrdinalLasso(penalty=0)`. Predictions are for a new group: they average
    over b.

    Parameters
    ----------
    n_nodes : int
        The nodes of the quadrature, from 5 to 161. By default they are added until the
        log-likelihood is right to 0.002. A fit that stays over 0.05 from it has not converged.
    classes, link, family, nonparallel, formula, n_jobs
        As in `OrdinalLasso`.

    Attributes
    ----------
    coef_, thresholds_, log_likelihood_
        These and the other attributes of `OrdinalLasso`.
    group_sd_ : float
        The standard deviation of b.
    group_p_value_ : float
        From the likelihood-ratio test that it is 0.
    group_effects_ : Series
        Each group's likeliest b. It is not saved, as it holds the ids.
    n_groups_, n_nodes_ : int
        The numbers of groups and of nodes.

    Examples
    --------
    >>> import numpy as np
    >>> import ordhinge as oh
    >>> rng = np.random.default_rng(0)
    >>> patient, dose = np.arange(600) // 4, rng.normal(size=(600, 1))
    >>> health = dose[:, 0] + rng.normal(0, 2, 150)[patient] + rng.logistic(size=600)
    >>> model = oh.OrdinalMixed().fit(dose, np.digitize(health, [-1, 1]), groups=patient)
    >>> round(model.group_sd_)
    2

    References
    ----------
    Hedeker and Gibbons (1994), A random-effects ordinal regression model for multilevel analysis.

    Liu and Pierce (1994), A note on Gauss-Hermite quadrature.
    """

    n_nodes_: int
    group_sd_: float
    group_p_value_: float

    def __init__(
        self,
        *,
        classes: Any = None,
        link: str = "logit",
        family: str = "cumulative",
        nonparallel: Any = None,
        formula: str | None = None,
        n_nodes: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.classes = classes
        self.link = link
        self.family = family
        self.nonparallel = nonparallel
        self.formula = formula
        self.n_nodes = n_nodes
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X, y, sample_weight, groups
            As in `OrdinalLasso.fit`. Groups must be given or found. A weight counts as that many
            repeats of its row within its group.

        Returns
        -------
        OrdinalMixed
            The model itself.
        """
        if self.n_nodes is not None and self.n_nodes not in range(5, _NODES[-1] + 1):
            raise ValueError(
                f"n_nodes must be from 5 to {_NODES[-1]}, or None, not {self.n_nodes!r}."
            )
        self._fit_likelihood(self._read_rows(X, y, sample_weight, groups))
        return self

    def _fit_likelihood(self, rows: Rows) -> None:
        import pandas as pd

        (plain,) = maximise([self._grouped_problem(rows)])
        start = np.r_[plain.problem.values, 1.0]
        choices = _NODES if self.n_nodes is None else (int(self.n_nodes),)
        for self.n_nodes_ in choices:
            problem = replace(plain.problem, quadrature=_rule(self.n_nodes_), values=start)
            path = self._solve(problem, self.tol, penalties=[0])
            fit = Maximum.of(problem, path)
            finer = replace(fit.problem, quadrature=_rule(2 * self.n_nodes_ - 1))
            loss, modes = core.families.integrate(finer)
            error = abs(fit.log_likelihood + problem.total_weight * loss)
            accurate = error < _ACCURACY or self.n_nodes is not None
            if fit.status != "not converged":
                start = path["values"][0]
            # More nodes cannot mend a fit that is accurate already, or whose SD is running away.
            if accurate or abs(path["values"][0, -1]) > _MAX_SD:
                break
        if not (accurate or error < _USABLE):
            path["status"][0] = 1
        if plain.status == "separation" and fit.status == "converged":
            path["status"][0] = 2  # it began at the limit, so it saw no sign of the way there
        self._keep_maximum(rows, problem, path)
        self.group_sd_ = abs(float(path["values"][0, -1]))
        gain = 2 * (self.log_likelihood_ - plain.log_likelihood)
        self.group_p_value_ = float(chdtrc(1, gain) / 2) if gain > 1e-8 else 1.0
        assert rows.grouping is not None
        labels = rows.grouping.labels[np.bincount(rows.grouping.codes, rows.weights) > 0]
        self.group_effects_ = pd.Series(
            self.group_sd_ * modes, pd.Index(labels, name=self.group_name_)
        )

    def _grouped_problem(self, rows: Rows) -> FamilyProblem:
        problem = super()._family_problem(rows, penalised=False)
        if problem.groups is None:
            raise ValueError(
                "A random intercept needs the subject or centre of each row; give groups."
            )
        sizes = np.bincount(problem.groups, problem.weights)
        if len(sizes) < 3 or sizes.max() <= 1:
            raise ValueError(
                "A random intercept needs at least three groups, some with several rows, but there "
                f"are {len(sizes):,} groups in {problem.total_weight:,.10g} rows."
            )
        classes = np.zeros(len(sizes), np.int32)
        classes[problem.groups] = problem.labels
        if np.array_equal(classes[problem.groups], problem.labels):
            raise ValueError(
                "All rows of each group have the same class, so the random intercepts have no "
                "finite SD. Keep one row a group, or use OrdinalLasso(penalty=0) with groups."
            )
        return problem

    def _family_problem(self, rows: Rows, penalised: bool) -> FamilyProblem:
        return replace(self._grouped_problem(rows), quadrature=_rule(self.n_nodes_))

    def _unpenalised(self, **options: Any) -> Self:
        model = self._copy_as(OrdinalMixed, **options)
        model.n_nodes_ = self.n_nodes_
        return model

    def _class_probabilities(self, eta: np.ndarray) -> np.ndarray:
        """By the trapezoid rule, whose error falls exponentially for so smooth an integrand."""
        nodes = np.linspace(-6, 6, min(int(20 * max(1, self.group_sd_)), 2000) + 1)
        density = np.exp(-(nodes**2) / 2)
        given = super()._class_probabilities
        parts = (
            share * given(eta - self.group_sd_ * u)
            for u, share in zip(nodes, density / density.sum(), strict=True)
        )
        return np.asarray(sum(parts))

    def _get_state(self) -> dict[str, Any]:
        names = ("group_sd", "group_p_value", "n_nodes")
        return super()._get_state() | {name: getattr(self, f"{name}_") for name in names}

    def _set_state(self, state: dict[str, Any]) -> None:
        super()._set_state(state)
        self.group_sd_ = abs(float(read_array(state, "group_sd", ())))
        self.group_p_value_, self.n_nodes_ = float(state["group_p_value"]), int(state["n_nodes"])


@cache
def _rule(n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = roots_hermitenorm(n_nodes)
    return nodes, weights / weights.sum()
