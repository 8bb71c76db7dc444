"""From an ordinal estimator's options and data to the problem that a solver takes."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ordhinge._backend import thread_count
from ordhinge._estimator import Estimator
from ordhinge._groups import Grouping
from ordhinge._inputs import (
    FeatureEncoder,
    as_pandas,
    to_numpy,
)
from ordhinge._inputs.options import check_choice
from ordhinge._links import FAMILIES
from ordhinge.ordinal.families import TOLERANCE, FamilyProblem
from ordhinge.ordinal.problem import Problem
from ordhinge.ordinal.terms import Terms


class Rows(NamedTuple):
    matrix: Any  # a column for each term; it may be sparse
    codes: np.ndarray
    weights: np.ndarray | None
    grouping: Grouping | None

    def count_groups(self) -> int:
        assert self.grouping is not None
        return int(np.count_nonzero(np.bincount(self.grouping.codes, self.weights)))


class Specification(Estimator):
    """The options below hold for a subclass that does not take them as parameters."""

    link: str
    formula: str | None
    family: str = "cumulative"
    nonparallel: Any = None
    parallel_factor: float = 1.0
    l1_ratio: float = 1.0
    penalty_factor: Any = None
    whole_factors: bool = False
    signs: Any = None
    standardize: bool = True
    tol: float = TOLERANCE
    n_jobs: int | None = None

    _terms: Terms

    def _fit_encoder(self, X: Any) -> tuple[FeatureEncoder, Any]:
        if self.formula is not None:
            from ordhinge.ordinal.formula import FormulaTerms

            self._terms, matrix = FormulaTerms.fit(self.formula, X)
            return self._terms.encoder, matrix
        if _lacks_columns(X):  # as after a selector that selects nothing
            encoder, matrix = FeatureEncoder(0), np.empty(X.shape)
        else:
            encoder, matrix = FeatureEncoder.fit(X, sparse=True)
        self._terms = Terms(encoder)
        return encoder, matrix

    def _encode(self, X: Any) -> Any:
        self._check_fitted()
        if not self.encoder_.n_columns and _lacks_columns(X):
            return np.empty(X.shape)
        name, sparse = type(self).__name__, self.formula is None
        return self._terms.expand(self.encoder_.transform(X, model=name, sparse=sparse))

    def _read_rows(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Rows:
        """The training data. Any earlier fit is forgotten."""
        X = as_pandas(X)
        matrix, codes, weights = self._read_training_data(X, y, sample_weight)
        return Rows(matrix, codes, weights, self._read_groups(X, groups, len(codes)))

    def _penalty_factors(self) -> np.ndarray:
        factors, terms = self.penalty_factor, self._terms
        if factors is None:
            return np.ones(len(terms.owners))
        if isinstance(factors, Mapping):
            return terms.by_name(factors, 1, "penalty_factor")
        factors = np.array(to_numpy(factors), float)
        if factors.shape == terms.owners.shape:
            return factors
        if factors.shape != (len(terms.variables),):
            raise ValueError(
                f"penalty_factor needs one value for each of the {len(terms.variables)} columns or "
                f"{len(terms.owners)} terms, but has shape {factors.shape}."
            )
        return factors[terms.owners]

    def _nonparallel_terms(self) -> np.ndarray:
        names = self.nonparallel
        if names is None or isinstance(names, bool | np.bool_):
            return np.full(len(self._terms.owners), bool(names))
        if not np.iterable(names):
            raise ValueError(f"nonparallel must be a list of names, or True, not {names!r}.")
        names = [names] if isinstance(names, str) else names
        chosen = self._terms.by_name(dict.fromkeys(names, 1), 0, "nonparallel") > 0
        return self._terms.whole(chosen) if self.whole_factors else chosen

    def _sign_limits(self) -> np.ndarray:
        if self.signs is None:
            return np.zeros(len(self._terms.owners))
        if not isinstance(self.signs, Mapping) or any(
            s not in (-1, 0, 1) for s in self.signs.values()
        ):
            raise ValueError(f"signs must be a dict that gives names 1 or -1, not {self.signs!r}.")
        return self._terms.by_name(self.signs, 0, "signs")

    def _suits_path_solver(self, penalised: bool) -> bool:
        owners = self._terms.owners
        joins = penalised and self.whole_factors and np.any(np.diff(owners) == 0)
        special = joins or self._nonparallel_terms().any() or self._sign_limits().any()
        return self.family == "cumulative" and len(owners) > 0 and not special

    def _options(self) -> dict[str, Any]:
        """For `Problem.build`."""
        if not (isinstance(self.tol, Real) and 0 < self.tol < np.inf):
            raise ValueError(f"tol must be positive, not {self.tol!r}.")
        options = {name: getattr(self, name) for name in ("link", "l1_ratio", "standardize")}
        threads = thread_count(self.n_jobs)
        return options | {"penalty_factor": self._penalty_factors(), "threads": threads}

    def _family_problem(self, rows: Rows, penalised: bool) -> FamilyProblem:
        check_choice(self.family, "family", FAMILIES)
        if not (isinstance(self.parallel_factor, Real) and float(self.parallel_factor) >= 0):
            raise ValueError(f"parallel_factor must be at least 0, not {self.parallel_factor!r}.")
        return FamilyProblem.build(
            rows.matrix,
            rows.codes,
            int(rows.codes.max()) + 1,
            weights=rows.weights,
            family=self.family,
            penalised=penalised,
            nonparallel=self._nonparallel_terms(),
            parallel_factor=self.parallel_factor,
            signs=self._sign_limits(),
            wholes=self._terms.owners if self.whole_factors else None,
            groups=rows.grouping.codes if rows.grouping and not penalised else None,
            **self._options(),
        )

    def _problem(self, rows: Rows, penalised: bool = True) -> Problem | FamilyProblem:
        """For the path solver where it can do the work, as it is the faster."""
        if (rows.grouping and not penalised) or not self._suits_path_solver(penalised):
            return self._family_problem(rows, penalised)
        n_classes = int(rows.codes.max()) + 1
        return Problem.build(
            rows.matrix, rows.codes, n_classes, weights=rows.weights, **self._options()
        )


def check_strength(value: Any, name: str) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")


def _lacks_columns(X: Any) -> bool:
    shape = tuple(getattr(X, "shape", ()))
    return len(shape) == 2 and shape[0] > 0 and shape[1] == 0
