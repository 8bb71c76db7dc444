"""Probabilities, contrasts and marginal effects, with intervals by the delta method."""

from collections.abc import Iterator, Mapping
from copy import copy
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.base import is_regressor

from ordhinge._inputs import FeatureEncoder, as_pandas, check_row_order, check_weights, listing
from ordhinge._inputs.options import check_share
from ordhinge.ordinal.covariance import Covariance, acts_at, margins
from ordhinge.ordinal.families import EVERY_CUT
from ordhinge.ordinal.summary import require_errors, standing, threshold_names, wald_columns
from ordhinge.ordinal.tables import NotedTable, odds_ratios

if TYPE_CHECKING:
    from ordhinge.ordinal.inference import OrdinalInference
    from ordhinge.ordinal.model import OrdinalModel

_STEP = 1e-4  # of the central differences in a predictor
_CHUNK_CELLS = 2**20


class Population:
    """The rows of X, to be given other values and averaged over."""

    def __init__(self, model: Any, X: Any, sample_weight: Any = None) -> None:
        model._check_fitted()
        X = as_pandas(X)
        check_row_order(X, sample_weight=sample_weight)
        self.model, self.encoder = model, model.encoder_
        self.matrix = self.encoder.transform(X, model=type(model).__name__)
        self._changed, self._set_columns = np.array(self.matrix, float, order="F"), set[int]()
        weights = check_weights(sample_weight, len(self.matrix))
        weights = np.ones(len(self.matrix)) if weights is None else weights
        self.shares = weights / weights.sum()

    def position(self, column: Any) -> int:
        if column not in self.encoder.columns:
            raise ValueError(
                f"The model has no column {column!r}, only {listing(self.encoder.columns, 12)}."
            )
        return self.encoder.columns.index(column)

    def numbers(self, j: int) -> np.ndarray:
        return self.matrix[:, np.searchsorted(self.encoder.term_columns, j)].astype(float)

    def design(self, setting: Mapping[str, Any]) -> np.ndarray:
        """That of the rows, with some columns set to one value, or to one for each row.

        The next call may overwrite it.
        """
        positions = {name: self.position(name) for name in setting}
        for j in self._set_columns - set(positions.values()):
            self._changed[:, self._terms_of(j)] = self.matrix[:, self._terms_of(j)]
        self._set_columns = set(positions.values())
        for name, j in positions.items():
            value = setting[name]
            levels = {0: self.encoder.levels[j]} if j in self.encoder.levels else {}
            column = pd.DataFrame({name: value if np.ndim(value) else [value]})
            encoded = FeatureEncoder(1, [name], levels).transform(column)
            self._changed[:, self._terms_of(j)] = encoded
        return self.model._terms.expand(self._changed)

    def probabilities(self, setting: Mapping[str, Any]) -> np.ndarray:
        """A row for each class: its mean probability, and then the gradient of that."""
        design, count = self.design(setting), len(self.model.ordered_classes_)
        parts = (
            _Slopes.of(self.model, design[rows]).mean(self.shares[rows])
            for rows in _chunks(len(design), count**2)
        )
        return np.asarray(sum(parts))

    def _terms_of(self, j: int) -> slice:
        return slice(*np.searchsorted(self.encoder.term_columns, [j, j + 1]))


class _Slopes(NamedTuple):
    """The classes' probabilities in some rows, and their derivatives."""

    values: np.ndarray  # rows x classes
    in_cuts: np.ndarray  # rows x classes x thresholds
    in_sd: np.ndarray  # rows x classes x (1 with a random intercept, or else 0)
    design: np.ndarray
    covariance: Covariance

    @classmethod
    def of(cls, model: Any, design: np.ndarray) -> _Slopes:
        eta = model._predictors(design)
        values = model._class_probabilities(eta)

        def slopes(step: Any) -> np.ndarray:
            up, down = (model._class_probabilities(eta + s * _STEP * step) for s in (1, -1))
            return (up - down) / (2 * _STEP)

        if model.family == "cumulative":
            in_cuts = _cumulative_slopes(eta, values, slopes(1))
        else:
            in_cuts = np.stack([slopes(step) for step in np.eye(eta.shape[1])], axis=-1)
        in_sd = np.empty((*values.shape, 0))
        if hasattr(model, "group_sd_"):
            wider = copy(model)
            wider.group_sd_ += _STEP
            in_sd = (wider._class_probabilities(eta) - values)[..., None] / _STEP
        return cls(values, in_cuts, in_sd, design, model.covariance_)

    def each(self) -> np.ndarray:
        """Rows x classes x (the probability, and then its derivative in each parameter)."""
        acts = acts_at(self.covariance.cuts, self.in_cuts.shape[-1])
        own = -(self.in_cuts @ acts) * self.design[:, None, self.covariance.terms]
        return np.concatenate([self.values[..., None], self.in_cuts, own, self.in_sd], axis=-1)

    def mean(self, shares: np.ndarray) -> np.ndarray:
        """`each`, summed with these weights over the rows, without forming it."""
        terms, cuts = self.covariance.terms, self.covariance.cuts
        own = -(shares * np.einsum("ikj->ki", self.in_cuts) @ self.design)[:, terms]
        for cut in np.unique(cuts[cuts != EVERY_CUT]):
            columns = self.design[:, terms[cuts == cut]]
            own[:, cuts == cut] = -(shares * self.in_cuts[..., cut].T @ columns)
        values, in_cuts, in_sd = (np.tensordot(shares, part, 1) for part in self[:3])
        return np.column_stack([values, in_cuts, own, in_sd])


def _cumulative_slopes(eta: np.ndarray, values: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The derivatives in each threshold, from `shifts`, those in all of them at once.

    A threshold moves probability only between the two classes beside it. The amount is summed from
    the nearer end, which keeps its digits. Thresholds that cross have changed places.
    """
    below, above = shifts.cumsum(axis=1)[:, :-1], -shifts[:, ::-1].cumsum(axis=1)[:, -2::-1]
    moved = np.where(values.cumsum(axis=1)[:, :-1] < 0.5, below, above)
    slopes = np.zeros((*values.shape, eta.shape[1]))
    rows, lower, cuts = np.arange(len(eta))[:, None], np.arange(eta.shape[1]), eta.argsort()
    slopes[rows, lower, cuts], slopes[rows, lower + 1, cuts] = moved, -moved
    return slopes


def probability_bounds(
    model: "OrdinalModel", design: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """Of each row's probabilities, in the order of `ordered_classes_`."""
    covariance = _covariance(model, level)
    parts = [
        _bounds(covariance, _Slopes.of(model, design[rows]).each(), level)[1:]
        for rows in _chunks(len(design), len(model.ordered_classes_) * len(covariance.df))
    ]
    low, high = np.concatenate(parts, axis=1)
    return low, high


def adjusted_probabilities(
    model: "OrdinalModel", X: Any, at: Mapping[str, Any], level: float, sample_weight: Any
) -> NotedTable:
    covariance, population = _covariance(model, level), Population(model, X, sample_weight)
    values = [list(given) if np.ndim(given) else [given] for given in at.values()]
    if not all(values):
        raise ValueError("at must give each of its columns at least one value.")
    found = np.vstack(
        [
            population.probabilities(dict(zip(at, setting, strict=True)))
            for setting in product(*values)
        ]
    )
    columns = dict(
        zip(("std_error", "low", "high"), _bounds(covariance, found, level), strict=True)
    )
    index = pd.MultiIndex.from_product(
        [*values, model.ordered_classes_.tolist()], names=[*at, "class"]
    )
    note = "Each class's mean probability, if every row had these values and kept its others."
    return _noted(NotedTable({"probability": found[:, 0]} | columns, index), model, note, level)


def contrast(
    model: "OrdinalInference",
    X: Any,
    first: Mapping[str, Any],
    second: Mapping[str, Any],
    level: float,
    sample_weight: Any,
) -> NotedTable:
    covariance, population = _covariance(model, level), Population(model, X, sample_weight)
    change = population.shares @ population.design(first) - population.shares @ population.design(
        second
    )
    cuts = np.arange(len(model.thresholds_) if change[model._free].any() else 1)
    names = [f"score at {name}" for name in threshold_names(model)] if len(cuts) > 1 else ["score"]
    slopes = acts_at(covariance.cuts, len(cuts)) * change[covariance.terms]
    found = np.zeros((len(cuts), 1 + len(covariance.df)))
    found[:, 0] = slopes @ model._coefficients(covariance.terms, covariance.cuts)
    found[:, 1 + covariance.n_thresholds :][:, : slopes.shape[1]] = slopes
    if not is_regressor(model):
        found = np.vstack(
            [found, population.probabilities(first) - population.probabilities(second)]
        )
        names += [f"P({label})" for label in model.ordered_classes_]
    columns = _wald(covariance, found, level)
    if model.link == "logit":
        is_score = np.arange(len(names)) < len(cuts)
        columns |= {
            name: np.where(is_score, ratio, np.nan) for name, ratio in odds_ratios(columns).items()
        }
    note = f"{dict(first)} minus {dict(second)}, as a mean over the rows."
    return _noted(NotedTable(columns, pd.Index(names, name="difference")), model, note, level)


def marginal_effects(
    model: "OrdinalModel", X: Any, columns: Any, level: float, sample_weight: Any
) -> NotedTable:
    covariance, population = _covariance(model, level), Population(model, X, sample_weight)
    if columns is None:
        fitted = np.unique(model._terms.owners[covariance.terms])
        used = {name for v in fitted for name in model._terms.inputs(v)}
        columns = [name for name in population.encoder.columns if name in used]
    labels, found = [], [np.empty((0, 1 + len(covariance.df)))]
    for name in [columns] if isinstance(columns, str) else columns:
        for change, effect in _changes(population, name):
            labels += [(name, change, label) for label in model.ordered_classes_.tolist()]
            found.append(effect)
    index = pd.MultiIndex.from_tuples(labels, names=["column", "change", "class"])
    note = "The change in each class's probability, as a mean over the rows."
    return _noted(NotedTable(_wald(covariance, np.vstack(found), level), index), model, note, level)


def _changes(population: Population, name: str) -> Iterator[tuple[str, np.ndarray]]:
    j, mean = population.position(name), population.probabilities
    values = population.numbers(j)
    levels = population.encoder.levels.get(j) or np.unique(values).tolist()
    if j in population.encoder.levels or len(levels) == 2:
        reference, *others = population.model._terms.levels.get(name, levels)
        base = mean({name: reference})
        for other in others:
            shown = (
                f"{level:g}" if isinstance(level, float) else level for level in (other, reference)
            )
            yield " against ".join(shown), mean({name: other}) - base
    else:
        step = 1e-3 * (values.std() or 1)
        # A smaller step near zero keeps logarithms and roots defined.
        if values.min() > 0:
            step = min(step, 1e-2 * values.min())
        down = 0 if values.min() == 0 else step
        step = step if down else step / 100
        yield (
            "per unit",
            (mean({name: values + step}) - mean({name: values - down})) / (step + down),
        )


def _covariance(model: "OrdinalInference", level: float) -> Covariance:
    check_share(level, "level")
    require_errors(model)
    assert model.covariance_ is not None
    return model.covariance_


def _chunks(n_rows: int, cells_a_row: int) -> Iterator[slice]:
    size = max(1, _CHUNK_CELLS // cells_a_row)
    return (slice(start, start + size) for start in range(0, n_rows, size))


def _bounds(covariance: Covariance, found: np.ndarray, level: float) -> np.ndarray:
    """The error of probabilities, and an interval from the logit scale, which stays in 0 to 1."""
    errors, df = covariance.errors(found[..., 1:])
    p = found[..., 0].clip(1e-300, 1 - 1e-15)
    margin = margins(errors, df, level) / (p * (1 - p))
    return np.array([errors, expit(logit(p) - margin), expit(logit(p) + margin)])


def _wald(covariance: Covariance, found: np.ndarray, level: float) -> dict[str, np.ndarray]:
    return {"estimate": found[:, 0]} | wald_columns(
        found[:, 0], *covariance.errors(found[:, 1:]), level
    )


def _noted(table: NotedTable, model: "OrdinalInference", note: str, level: float) -> NotedTable:
    notes = [f"{note} low and high bound an interval at {100 * level:g}%."]
    if hasattr(model, "group_sd_"):
        notes.append("Probabilities are averaged over the random intercepts.")
    return table.noted([*notes, *standing(model)[:-1]])
