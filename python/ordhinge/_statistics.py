"""Small pieces of statistics, for which importing SciPy would take longer than a whole network."""

import math

import numpy as np

Z_95 = 1.959963984540054


def normal_tail(z: np.ndarray) -> np.ndarray:
    return np.fromiter(map(math.erfc, (z / math.sqrt(2)).tolist()), float, len(z)) / 2


def benjamini_hochberg(p_values: np.ndarray) -> np.ndarray:
    """The lowest false discovery rate at which each test is taken."""
    order, q = np.argsort(-p_values), np.empty(len(p_values))
    q[order] = np.minimum.accumulate(len(q) * p_values[order] / np.arange(len(q), 0, -1))
    return np.minimum(q, 1)
