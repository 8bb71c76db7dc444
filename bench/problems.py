"""Simulated inputs that several benchmarks share."""

import numpy as np
from scipy.linalg import block_diag

from ordhinge.simulate import SimulatedNetwork, zero_inflated_network


def regression(
    n: int, p: int, n_classes: int, correlation: float = 0, zeros: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Equally correlated normal columns, of which up to ten matter; `zeros` blanks the lowest."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    if correlation:
        X = np.sqrt(1 - correlation) * X + np.sqrt(correlation) * rng.standard_normal((n, 1))
    if zeros:
        X = np.maximum(X - np.quantile(X, zeros), 0)
        X /= X.std()
    latent = X[:, :10] @ np.linspace(1, 0.1, 10)[:p] + rng.logistic(size=n)
    return X, np.quantile(latent, np.arange(1, n_classes) / n_classes).searchsorted(latent)


def chains(n: int, p: int, **options: float) -> SimulatedNetwork:
    """The slides' zero-inflated chain, repeated for every 200 variables."""
    parts = [
        zero_inflated_network(n, min(200, p - first), random_state=first, **options)
        for first in range(0, p, 200)
    ]
    table = np.hstack([part.table for part in parts])
    return SimulatedNetwork(table, block_diag(*(part.adjacency for part in parts)), np.empty(0))
