"""The two-feature problem of Guyomard, Barbosa and Fillatre's NN-MARS paper."""

from typing import NamedTuple

import numpy as np

from ordhinge._backend import core
from ordhinge._inputs.options import check_count


class SimulatedHinges(NamedTuple):
    """What `hinge_classification` drew, and the truth behind it.

    Attributes
    ----------
    X : array
        Samples by features.
    y : array
        The classes, numbered from 0.
    score : array
        The true score of each row.
    knots, slopes : array
        The left and right hinge of each of the first two features.
    """

    X: np.ndarray
    y: np.ndarray
    score: np.ndarray
    knots: np.ndarray
    slopes: np.ndarray


def hinge_classification(
    n_samples: int = 2000,
    n_features: int = 2,
    *,
    n_classes: int = 2,
    random_state: int | np.random.Generator | None = 0,
) -> SimulatedHinges:
    """Draw standard normal features, and classes of equal size from a score with hinges.

    Where [t]+ is max(t, 0), the score is::

        -4 [-x1]+ + 2 [x1 - 1]+ - 1.5 [-1 - x2]+ - 3 [x2 - 1]+

    Further features are noise. Two classes are drawn with probability sigmoid(score), and rows are
    then kept until each class is full, as in the paper; that shifts the intercept alone. More
    classes are cut from score + logistic noise at its quantiles.

    Parameters
    ----------
    n_samples, n_features : int
        The rows and columns of X. There must be at least two columns.
    n_classes : int
        The number of classes.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    SimulatedHinges
        X, y, and the true score, knots and slopes.

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.hinge_classification(200)
    >>> X.shape, int(y.sum())
    ((200, 2), 100)

    References
    ----------
    Guyomard, Barbosa and Fillatre (2022), Adaptive splines-based logistic regression with a ReLU
    neural network. hal-03778323.
    """
    if not 2 <= check_count(n_classes, "n_classes") <= check_count(n_samples, "n_samples"):
        raise ValueError("2 <= n_classes <= n_samples must hold.")
    if check_count(n_features, "n_features") < 2:
        raise ValueError("n_features must be at least 2.")
    rng = np.random.default_rng(random_state)
    knots, slopes = np.array([[0.0, 1], [-1, 1]]), np.array([[-4, 2], [-1.5, -3]])

    # A quarter of all rows fall in the rarer class, so this many hold enough of it.
    pool = rng.standard_normal((3 * n_samples + 200 if n_classes == 2 else n_samples, 2))
    score = core.hinge.forward(pool, knots, slopes, False, 1)
    latent = score + rng.logistic(size=len(pool))
    if n_classes == 2:
        y = (latent > 0).astype(np.int64)
        first = [np.flatnonzero(y == k)[: (n_samples + k) // 2] for k in (0, 1)]
        kept = rng.permutation(np.concatenate(first))
        pool, score, y = pool[kept], score[kept], y[kept]
    else:
        y = np.quantile(latent, np.arange(1, n_classes) / n_classes).searchsorted(latent)
    X = np.hstack([pool, rng.standard_normal((len(pool), n_features - 2))])
    return SimulatedHinges(X, y, score, knots, slopes)
