"""Class probabilities of a cumulative link model: P(y <= j) = F(thresholds[j] - score)."""

import numpy as np
from scipy.special import expit, ndtr


def _hazard(x: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(x, 700))


# F and 1 - F, each accurate where it is small.
_TAILS = {
    "logit": (expit, lambda x: expit(-x)),
    "probit": (ndtr, lambda x: ndtr(-x)),
    "cloglog": (lambda x: -np.expm1(-_hazard(x)), lambda x: np.exp(-_hazard(x))),
}
LINKS = tuple(_TAILS)


def cumulative_probabilities(score: np.ndarray, thresholds: np.ndarray, link: str) -> np.ndarray:
    """P(y <= j) with the classes on a new last axis; the last class has 1."""
    below = _TAILS[link][0](thresholds - score[..., None])
    return np.concatenate([below, np.ones_like(below[..., :1])], axis=-1)


def class_probabilities(score: np.ndarray, thresholds: np.ndarray, link: str) -> np.ndarray:
    """P(y = j), as a difference in the nearer tail so that small values keep their digits."""
    below, above = (tail(thresholds - score[..., None]) for tail in _TAILS[link])
    inner = np.where(below[..., :-1] < 0.5, np.diff(below), above[..., :-1] - above[..., 1:])
    return np.concatenate([below[..., :1], np.maximum(inner, 0), above[..., -1:]], axis=-1)
