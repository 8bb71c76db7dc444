"""Held-out predictions of a model and of its straight-line rival, and how good they are."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from ordhinge import _links
from ordhinge._estimator import make_splits
from ordhinge._inputs import encode_groups
from ordhinge.mars.calibration import calibration_groups
from ordhinge.mars.classifier import NNMARSClassifier

_STRAIGHT = {"linear": True, "n_pairs": 1, "interactions": 0, "solver": "scan", "penalty": "cv"}
_LEAST_CHANCE = 1e-6


class Validation(NamedTuple):
    """Each outcome is split at each threshold, so that ordered classes count as yes and no."""

    scores: pd.DataFrame  # a row for each model
    events: np.ndarray  # held-out rows x thresholds: whether the class lies above
    risks: dict[str, np.ndarray]  # by model, the held-out chance of each event
    weights: np.ndarray


def validate(
    model: NNMARSClassifier, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
) -> Validation:
    """Cross-validate `model` beside a regression that differs only in having straight lines.

    Each fold chooses its own penalty, knots and products, so nothing has seen its test rows.
    """
    whole = clone(model).set_params(n_bootstrap=0)
    matrix, codes, weights = whole._read_training_data(X, y, sample_weight)
    grouping = whole._read_groups(X, groups, len(codes))
    groups = grouping.codes if grouping else None
    weights, count = np.ones(len(codes)) if weights is None else weights, len(whole.classes_)
    used = np.flatnonzero(weights)
    folds = make_splits(model.cv, codes[used], None if groups is None else groups[used])
    inner = model.cv if isinstance(model.cv, int) else None  # other splits name the whole's rows

    def held_out(options: dict[str, Any], train: np.ndarray, test: np.ndarray) -> np.ndarray:
        present, own_codes = np.unique(codes[train], return_inverse=True)
        chances = np.zeros((len(test), count))
        chances[:, present] = 1
        if len(present) > 1:
            part = clone(whole).set_params(**options, cv=inner)
            part._describe_inputs(whole.encoder_, whole.ordered_classes_[present])
            own_groups = None if groups is None else encode_groups(groups[train], len(train))
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                part._fit_encoded(matrix[train], own_codes, weights[train], own_groups)
            score = part._score(matrix[test])
            chances[:, present] = _links.class_probabilities(score, part.thresholds_, "logit")
        return chances

    tested = used[np.concatenate([test for _, test in folds])]
    events, rival = codes[tested, None] > np.arange(count - 1), "logistic regression"
    scores, risks = {}, {}
    for name, options in (
        ("NN-MARS", {}),
        (rival if count == 2 else f"ordinal {rival}", _STRAIGHT),
    ):
        chances = np.vstack([held_out(options, used[train], used[test]) for train, test in folds])
        risks[name] = (1 - chances.cumsum(axis=1)[:, :-1]).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        losses = -np.log(chances[np.arange(len(tested)), codes[tested]].clip(_LEAST_CHANCE))
        scores[name] = _score(events, risks[name], losses, weights[tested])
    table = pd.DataFrame.from_dict(scores, orient="index").rename_axis("model")
    return Validation(table, events, risks, weights[tested])


def _score(
    events: np.ndarray, risks: np.ndarray, losses: np.ndarray, weights: np.ndarray
) -> dict[str, float]:
    """Means over the thresholds, each counting for as many rows as lie on its rarer side."""
    found, weights = [], weights / weights.mean()
    for event, risk in zip(events.T, risks.T, strict=True):
        line = LogisticRegression(alpha=1e-4).fit(logit(risk)[:, None], event, weights)
        predicted, observed, sizes = calibration_groups(event, risk, weights)
        error = np.average(abs(predicted - observed), weights=sizes)
        found.append([roc_auc_score(event, risk, sample_weight=weights), line.coef_[0, 0], error])
    rarer = np.minimum(weights @ events, weights @ ~events)
    auc, slope, error = np.average(found, axis=0, weights=rarer)
    loss = np.average(losses, weights=weights)
    return {"auc": auc, "log_loss": loss, "calibration_slope": slope, "calibration_error": error}
