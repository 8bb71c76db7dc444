"""From an estimator's options to calls of the compiled trainers."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ordhinge._backend import core, thread_count
from ordhinge._estimator import make_splits
from ordhinge._inputs import FeatureEncoder, listing
from ordhinge._inputs.options import check_choice, check_count, check_share
from ordhinge.mars.curves import Curves, Extents
from ordhinge.mars.pieces import read_extras

if TYPE_CHECKING:
    from ordhinge.mars.classifier import NNMARSClassifier

HEAVIEST, LIGHTEST = 6, -12  # the powers of 2 between which penalties are tried, unless X is wide
MAX_PAIRS, MAX_INTERACTIONS = 100, 500
# The held-out rows, outside the largest class, that are enough to choose a penalty, and terms.
ENOUGH_FOR_PENALTY, ENOUGH_FOR_TERMS = 500, 2000


class Trainer:
    """One data set, standardised once, with the options of `model`.

    Weights act as repeated rows. If they average less than one row they cannot be counts, and
    are measured in `unit`, their mean, wherever a number of rows matters.
    """

    def __init__(
        self,
        model: "NNMARSClassifier",
        matrix: np.ndarray,
        codes: np.ndarray,
        weights: np.ndarray | None,
    ) -> None:
        self.model, self.matrix, self.codes, self.unit = model, matrix, codes, 1.0
        if weights is not None:
            self.unit = min(1.0, float(weights.sum() / np.count_nonzero(weights)))
            weights = weights / self.unit
        self.weights = weights
        self.rows = rows = len(codes) if weights is None else float(weights.sum())
        if model.min_segment is None:
            usual = max(5, min(rows / 6, 3 * math.sqrt(rows)))
            least = max(5, usual / 4)
        else:
            least = usual = check_count(model.min_segment, "min_segment")
        self.problem = core.hinge.Problem(
            matrix,
            codes,
            len(model.ordered_classes_),
            weights,
            *_shapes(model),
            (least, usual),
            thread_count(model.n_jobs),
        )

    def train(self, groups: Any) -> dict[str, Any]:
        """The compiled trainer's result, with the penalty on the scale of the user's weights."""
        model = self.model
        check_choice(model.solver, "solver", ("scan", "gradient"))
        tuned = isinstance(model.penalty, str) and model.penalty == "cv"
        if not tuned and not (isinstance(model.penalty, Real) and 0 <= model.penalty < math.inf):
            raise ValueError(f"penalty must be 'cv' or a number from 0 up, not {model.penalty!r}.")
        penalty = 0.0 if tuned else float(model.penalty) / self.unit
        pieces = _allowance(model.n_pairs, "n_pairs", 1, MAX_PAIRS)
        products = _allowance(model.interactions, "interactions", 0, MAX_INTERACTIONS)
        if model.solver == "gradient":
            if model.free_middle or model.n_bootstrap or (pieces, products) != (0, 0):
                raise ValueError(
                    "free_middle, n_bootstrap, n_pairs and interactions need solver='scan'."
                )
            result = self._descend(penalty, groups)
        else:
            tested = None in (pieces, products)
            enough = ENOUGH_FOR_TERMS if tested else ENOUGH_FOR_PENALTY
            splits = self._splits(groups, enough) if tuned or tested else []
            penalties = self._penalties() if tuned else [penalty]
            result = self.problem.train(penalties, splits, pieces, products)
            if tuned:
                result["penalties"] = self.unit * np.array(penalties[: len(result["held_out"])])
        return result | {"penalty": result["penalty"] * self.unit}

    def curves(self, result: dict[str, Any]) -> tuple[Curves, Extents]:
        """The model that `train` found, and where the data lie about its knots."""
        encoder, extents = self.model.encoder_, self.extents(result["knots"][0])
        curves = Curves(
            encoder,
            limits=np.column_stack([extents.minimum, extents.maximum]),
            extras=read_extras(result["extras"], encoder.n_columns),
            **{
                name: result[name][0]
                for name in ("knots", "slopes", "averages", "missing", "weights")
            },
        )
        curves.missing[extents.blank[curves.starts[:-1]] == 0] = 0
        return curves, extents

    def extents(self, knots: np.ndarray) -> Extents:
        values = self.problem.extents(knots).T.copy()
        values[4:] *= self.unit
        return Extents(*values)

    def _penalties(self) -> list[float]:
        """They start where columns of pure noise would give the scores an SD of at most 1/4.

        Each adds a variance of at most h / (h + penalty)^2, where h = rows / 4 is its curvature.
        """
        curvature = self.rows / 4
        enough = 4 * math.sqrt(self.matrix.shape[1] * curvature) - curvature
        first = math.ceil(math.log2(max(enough, 2**HEAVIEST)))
        return [2.0**power for power in range(first, LIGHTEST - 1, -1)]

    def _splits(self, groups: Any, enough: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """The folds. By default a large table uses only as many of its five as it needs."""
        splits = make_splits(self.model.cv, self.codes, groups)
        if self.model.cv is not None or groups is not None:
            return splits
        sizes = np.bincount(self.codes if self.weights is None else self.codes[self.weights > 0])
        each = (sizes.sum() - sizes.max()) / len(splits)
        return splits[: math.ceil(enough / each)]

    def _descend(self, penalty: float, groups: Any) -> dict[str, Any]:
        model = self.model
        if not (isinstance(model.learning_rate, Real) and 0 < model.learning_rate <= 1000):
            raise ValueError(f"learning_rate must be positive, not {model.learning_rate!r}.")
        if model.validation_fraction is None:
            split = np.arange(len(self.codes)), np.arange(0)
        else:
            split = self._validation_split(groups)
        epochs = check_count(model.epochs, "epochs")
        patience = check_count(model.patience, "patience")
        return self.problem.descend(penalty, float(model.learning_rate), epochs, patience, split)

    def _validation_split(self, groups: Any) -> tuple[np.ndarray, np.ndarray]:
        """Holds out that share of twenty stratified folds, or of fewer if groups are few."""
        share = check_share(self.model.validation_fraction, "validation_fraction")
        folds = [test for _, test in make_splits(20, self.codes, groups)]
        count = min(max(1, round(share * len(folds))), len(folds) - 1)
        held = np.zeros(len(self.codes), bool)
        for k in range(count):
            held[folds[(2 * k + 1) * len(folds) // (2 * count)]] = True
        return np.flatnonzero(~held), np.flatnonzero(held)


def _allowance(value: Any, name: str, least: int, most: int) -> int | None:
    """How many extra terms an option allows, or None if held-out loss is to decide."""
    if isinstance(value, str) and value == "auto":
        return None
    if isinstance(value, bool) or not (isinstance(value, Integral) and least <= int(value) <= most):
        raise ValueError(
            f"{name} must be 'auto' or a whole number from {least} to {most}, not {value!r}."
        )
    return int(value) - least


def _shapes(model: "NNMARSClassifier") -> tuple[np.ndarray, list[int]]:
    """For each column: whether it is linear, whether its middle is free, its direction, and its
    number of levels. Then the direction of each level. Two levels are fitted as a 0/1 number."""
    encoder, by_term = model.encoder_, _term_shapes(model)
    shapes, signs = np.zeros((encoder.n_columns, 4), np.int32), []
    shapes[encoder.term_columns, :3] = by_term
    for column, levels in sorted(encoder.levels.items()):
        if len(levels) > 2:
            shapes[column] = 1, 0, 0, len(levels)
            signs += [0, *by_term[encoder.term_columns == column, 2].tolist()]
    return shapes, signs


def _term_shapes(model: "NNMARSClassifier") -> np.ndarray:
    encoder, linear, monotone = model.encoder_, model.linear, model.monotone
    shapes = np.zeros((len(encoder.term_columns), 3), np.int32)
    check_choice(model.free_middle, "free_middle", (False, True))
    shapes[:, 1] = model.free_middle
    if linear is None or isinstance(linear, bool | np.bool_):
        shapes[:, 0] = bool(linear)
    else:
        for feature in linear if np.ndim(linear) else [linear]:
            shapes[find_terms(encoder, feature, "linear"), 0] = 1
    if monotone is not None and not isinstance(monotone, Mapping):
        if np.shape(monotone) != (encoder.n_columns,):
            raise ValueError(
                f"monotone must be a dict, or hold 1, -1 or 0 for each of the {encoder.n_columns} "
                f"columns; got {monotone!r}."
            )
        monotone = dict(enumerate(monotone))
    for feature, direction in (monotone or {}).items():
        check_choice(direction, f"monotone[{feature!r}]", (1, -1, 0))
        shapes[find_terms(encoder, feature, "monotone"), 2] = direction
    return shapes


def find_terms(encoder: FeatureEncoder, feature: Any, option: str) -> np.ndarray:
    """The terms of a column given by name or position, or one term given by name."""
    if isinstance(feature, Integral) and not isinstance(feature, bool):
        if 0 <= int(feature) < encoder.n_columns:
            return np.flatnonzero(encoder.term_columns == feature)
    elif feature in encoder.columns:
        return np.flatnonzero(encoder.term_columns == encoder.columns.index(feature))
    elif feature in encoder.terms:
        return np.array([encoder.terms.index(feature)])
    raise ValueError(
        f"{option} names {feature!r}, which is neither a column's name nor its position. "
        f"The columns are {listing(encoder.columns, 12)}."
    )
