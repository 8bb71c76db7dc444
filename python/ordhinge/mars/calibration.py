"""Predicted against observed risk."""

import numpy as np


def calibration_groups(
    events: np.ndarray, risks: np.ndarray, weights: np.ndarray, n_groups: int = 10
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean risk, the share of events and the weight, in groups of equal weight by risk."""
    shares = np.arange(1, n_groups) / n_groups
    cuts = np.quantile(risks, shares, weights=weights, method="inverted_cdf")
    group = np.searchsorted(cuts, risks)
    sizes, predicted, observed = (np.bincount(group, weights * v) for v in (1, risks, events))
    kept = sizes > 0
    return predicted[kept] / sizes[kept], observed[kept] / sizes[kept], sizes[kept]
