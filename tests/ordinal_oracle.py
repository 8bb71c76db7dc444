"""The ordinal families as their definitions state them, slowly and with no shared code."""

import numpy as np
import pandas as pd
from scipy import special

LINKS = {"logit": special.expit, "probit": special.ndtr, "cloglog": lambda x: -np.expm1(-np.exp(x))}


def probabilities(eta, family, link):
    cdf, n = LINKS[link], len(eta)
    if family == "cumulative":
        return np.diff(np.c_[np.zeros(n), cdf(eta), np.ones(n)])
    if family == "adjacent":
        up = np.minimum(cdf(-eta), 1 - 1e-16)
        masses = np.c_[np.ones(n), up / (1 - up)].cumprod(axis=1)
        return masses / masses.sum(axis=1, keepdims=True)
    stop = cdf(eta) if family == "stopping" else 1 - cdf(-eta)
    return np.c_[stop, np.ones(n)] * np.c_[np.ones(n), (1 - stop).cumprod(axis=1)]


def log_likelihood(eta, y, family, link):
    """That of each row."""
    return np.log(probabilities(eta, family, link)[np.arange(len(y)), y])


def numeric_gradient(function, at, step=1e-6):
    """With the parameters on a new last axis."""
    steps = step * np.eye(len(at))
    return np.stack([function(at + s) - function(at - s) for s in steps], axis=-1) / (2 * step)


def arthritis(data):
    """The trial of Bombardier et al. (1986): 888 complete visits of 301 patients."""
    return pd.read_csv(data / "arthritis.csv").dropna()


def close(actual, expected, tolerance=1e-6):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
