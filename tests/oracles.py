"""The model written out literally, in NumPy and SciPy, with none of the package's code."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, ndtr

CDFS = {"logit": expit, "probit": ndtr, "cloglog": lambda x: -np.expm1(-np.exp(np.minimum(x, 50)))}
DENSITIES = {
    "logit": lambda x: expit(x) * expit(-x),
    "probit": lambda x: np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi),
    "cloglog": lambda x: np.exp(x - np.exp(np.minimum(x, 50))),
}


def loss_and_gradients(X, y, coef, thresholds, weights=None, offset=0, link="logit"):
    """The mean negative log-likelihood, and its gradients in `coef` and `thresholds`."""
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    ends, score = np.r_[-1e3, thresholds, 1e3], X @ coef + offset
    upper, lower = ends[y + 1] - score, ends[y] - score
    probability = np.maximum(CDFS[link](upper) - CDFS[link](lower), 1e-300)
    above, below = (shares * DENSITIES[link](end) / probability for end in (upper, lower))
    in_ends = np.bincount(y, below, len(ends)) - np.bincount(y + 1, above, len(ends))
    return -shares @ np.log(probability), X.T @ (above - below), in_ends[1:-1]


def lasso(X, y, l1, l2=0, **options):
    """Coefficients and thresholds, by bounded quasi-Newton on the positive and negative parts."""
    p, n_cuts = X.shape[1], y.max()

    def objective(v):
        coef, steps = v[:p] - v[p : 2 * p], v[2 * p :]
        loss, in_coef, in_cuts = loss_and_gradients(X, y, coef, steps.cumsum(), **options)
        value = loss + np.sum(l1 * (v[:p] + v[p : 2 * p]) + l2 * coef**2 / 2)
        smooth = in_coef + l2 * coef
        return value, np.r_[smooth + l1, l1 - smooth, in_cuts[::-1].cumsum()[::-1]]

    bounds = [(0, None)] * (2 * p) + [(None, None)] + [(1e-3, None)] * (n_cuts - 1)
    start = np.r_[np.zeros(2 * p), -0.5, np.full(n_cuts - 1, 1 / n_cuts)]
    limits = {"ftol": 0, "gtol": 1e-11, "maxiter": 20_000}
    v = minimize(objective, start, jac=True, bounds=bounds, method="L-BFGS-B", options=limits).x
    return v[:p] - v[p : 2 * p], v[2 * p :].cumsum()


def regression(n, p, n_classes=3, seed=0, correlation=0.3):
    """Standardised, equally correlated columns, of which the first three matter."""
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * rng.normal(size=(n, p))
    X += np.sqrt(correlation) * rng.normal(size=(n, 1))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    latent = X[:, :3] @ np.array([1.5, -1, 0.7])[:p] + rng.logistic(size=n)
    return X, np.quantile(latent, np.arange(1, n_classes) / n_classes).searchsorted(latent)
