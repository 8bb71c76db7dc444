"""Class probabilities from a link F and the predictors eta[j] = thresholds[j] - score."""

import numpy as np
from scipy.special import expit, log_ndtr, logit, ndtr, ndtri, softmax


def _hazard(x: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(x, 700))


# F and 1 - F, each accurate where it is small.
_TAILS = {
    "logit": (expit, lambda x: expit(-x)),
    "probit": (ndtr, lambda x: ndtr(-x)),
    "cloglog": (lambda x: -np.expm1(-_hazard(x)), lambda x: np.exp(-_hazard(x))),
}
LINKS = tuple(_TAILS)
FAMILIES = ("cumulative", "adjacent", "stopping", "continuation")
QUANTILES = {"logit": logit, "probit": ndtri, "cloglog": lambda p: np.log(-np.log1p(-p))}
_LOG_ODDS = {
    "logit": lambda x: x,
    "probit": lambda x: log_ndtr(x) - log_ndtr(-x),
    "cloglog": lambda x: (
        _hazard(x) + np.where(x < -30, x, np.log(-np.expm1(-_hazard(x.clip(-30)))))
    ),
}


def cumulative_probabilities(score: np.ndarray, thresholds: np.ndarray, link: str) -> np.ndarray:
    """P(y <= j) with the classes on a new last axis; the last class has 1."""
    below = _TAILS[link][0](thresholds - score[..., None])
    return np.concatenate([below, np.ones_like(below[..., :1])], axis=-1)


def exceedance_probabilities(score: np.ndarray, thresholds: np.ndarray, link: str) -> np.ndarray:
    """P(y > j), with the thresholds on a new last axis."""
    return _TAILS[link][1](thresholds - score[..., None])


def class_probabilities(score: np.ndarray, thresholds: np.ndarray, link: str) -> np.ndarray:
    """P(y = j) in the cumulative family."""
    return _differences(thresholds - score[..., None], link)


def family_probabilities(eta: np.ndarray, family: str, link: str) -> np.ndarray:
    """P(y = j), from a predictor for each threshold on the last axis.

    Cumulative predictors that cross are put in order, so that no probability is negative.
    """
    if family == "cumulative":
        return _differences(np.sort(eta), link)
    ones = np.ones_like(eta[..., :1])
    if family == "adjacent":
        steps = _LOG_ODDS[link](-eta.clip(-1e6, 1e6)).clip(-1e3, 1e3)
        return softmax(np.concatenate([ones, steps], axis=-1).cumsum(axis=-1), axis=-1)
    if family == "stopping":
        stop, go_on = (tail(eta) for tail in _TAILS[link])
    else:
        go_on, stop = (tail(-eta) for tail in _TAILS[link])
    reached = np.concatenate([ones, go_on.cumprod(axis=-1)], axis=-1)
    return reached * np.concatenate([stop, ones], axis=-1)


def _differences(eta: np.ndarray, link: str) -> np.ndarray:
    """Taken in the nearer tail, so that small values keep their digits."""
    below, above = (tail(eta) for tail in _TAILS[link])
    inner = np.where(below[..., :-1] < 0.5, np.diff(below), above[..., :-1] - above[..., 1:])
    return np.concatenate([below[..., :1], np.maximum(inner, 0), above[..., -1:]], axis=-1)
