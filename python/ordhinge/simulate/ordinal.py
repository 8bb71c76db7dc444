"""The ordinal regression of Karmann and Gégout-Petit's simulation study."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordhinge._inputs.options import check_choice
from ordhinge.simulate.graphs import gaussian_sample, signed_graph


class SimulatedRegression(NamedTuple):
    """What `ordinal_regression` drew, and the truth behind it.

    Attributes
    ----------
    X : array
        Samples by predictors.
    y : array
        The classes, numbered from 0.
    coef, thresholds : array
        The true parameters.
    """

    X: np.ndarray
    y: np.ndarray
    coef: np.ndarray
    thresholds: np.ndarray


def ordinal_regression(
    n_samples: int = 200,
    n_features: int = 50,
    *,
    coef: Sequence[float] = (8, 6, 4, 2),
    n_classes: int = 3,
    density: float = 0.6,
    link: str = "logit",
    random_state: int | np.random.Generator | None = 0,
) -> SimulatedRegression:
    """Draw from P(y <= j | x) = F(thresholds[j] - x . coef), with classes of equal size.

    Parameters
    ----------
    n_samples, n_features : int
        The rows and columns of X. Each column is standard normal.
    coef : list of float
        The coefficients of the first columns. The others are zero.
    n_classes : int
        The number of classes.
    density : float
        The chance that two columns depend directly on each other.
    link : {"logit", "probit", "cloglog"}
        The distribution function F.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    SimulatedRegression
        X, y, and the true coefficients and thresholds.

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, coef, _ = oh.simulate.ordinal_regression(90, 4, coef=[2, -1])
    >>> X.shape, coef.tolist()
    ((90, 4), [2.0, -1.0, 0.0, 0.0])

    References
    ----------
    Karmann, Gégout-Petit and Muller-Gueudin (2019), Penalized ordinal logistic regression using
    cumulative logits. hal-02354731.
    """
    if len(coef) > n_features or not 2 <= n_classes <= n_samples:
        raise ValueError("len(coef) <= n_features and 2 <= n_classes <= n_samples must hold.")
    rng = np.random.default_rng(random_state)
    noise = {
        "logit": rng.logistic,
        "probit": rng.normal,
        "cloglog": lambda size: -rng.gumbel(size=size),
    }
    check_choice(link, "link", list(noise))
    edges = signed_graph("random", n_features, density, "negative", rng)
    X, _ = gaussian_sample(edges, n_samples, rng)
    full = np.pad(np.asarray(coef, float), (0, n_features - len(coef)))
    latent = X @ full + noise[link](size=n_samples)  # type: ignore[operator]
    thresholds = np.quantile(latent, np.arange(1, n_classes) / n_classes)
    return SimulatedRegression(X, thresholds.searchsorted(latent), full, thresholds)
