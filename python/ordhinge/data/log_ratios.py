"""Turn centred log-ratios back into abundances.

Log-ratios hide which cells were zero. A zero becomes minus its sample's mean logarithm, so all rare
taxa rise and fall together, and seem to be linked.
"""

from itertools import product

import numpy as np

NOTE = "The values are centred log-ratios, so they were turned back into abundances with zeros."


def undo_log_ratios(values: np.ndarray) -> np.ndarray | None:
    """The abundances, if `values` are log(abundance + a constant) less each row's mean of that."""
    if values.shape[1] < 10 or not np.all(abs(values.mean(axis=1)) < 0.01):
        return None
    above = values - values.min(axis=1, keepdims=True)
    has_zeros = np.mean(np.sum(above == 0, axis=1) > 1) >= 0.9
    # Ratings that were centred have few steps, z-scores one spread, and counts a vast range.
    steps = np.unique(above[above > 0].round(1))
    if not has_zeros or len(steps) < 20 or np.ptp(values.std(axis=1)) < 0.01 or steps[-1] > 30:
        return None
    for base, pseudocount in product((np.e, 2, 10), (1, 0.5)):
        counts = pseudocount * (base**above - 1)
        small = counts[(counts > 0) & (counts < 10)]  # rounding blurs larger ones
        whole = np.rint(small)[abs(small - np.rint(small)) < 0.05]
        # A pseudocount of a half would pass for 1, but with only even counts.
        if len(whole) > 0.9 * len(small) and np.any(whole % 2):
            return np.rint(counts)
    amounts = np.expm1(above)
    return amounts / amounts.sum(axis=1, keepdims=True).clip(1e-300)
