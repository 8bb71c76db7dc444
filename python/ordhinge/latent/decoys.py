"""From probabilities to q-values, checked against decoys.

A decoy is a copy of a column with its rows permuted. It goes through the model with the others, and
whatever it is linked to is false by construction.
"""

import numpy as np

from ordhinge.latent.subjects import swap_subjects


def decoy_rows(n_rows: int, sizes: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """The permutation for one decoy. `sizes` are those of the subjects, if there are any."""
    return rng.permutation(n_rows) if sizes is None else swap_subjects(sizes, rng)


def q_values(probability: np.ndarray, decoys: np.ndarray, weight: float) -> np.ndarray:
    """The lowest false discovery rate at which each finding is taken.

    That is the mean chance of being false among the findings that are at least as probable. The
    last one's chance counts half, as in a mid-p-value, or a short list would always stop well below
    the rate. The share that the decoys show is taken instead if it is clearly higher; one decoy
    stands for `weight` false findings. A finding also needs odds of 1 to 10 times the rate, such as
    evens at 0.1, so that sure findings cannot carry hopeless ones in with them.
    """
    ranked = np.sort(probability)[::-1]
    count = np.arange(1, len(ranked) + 1)
    passed = len(decoys) - np.sort(decoys).searchsorted(ranked)
    surely = np.maximum(np.sqrt(passed) - 0.7, 0) ** 2  # a 90% lower bound on a Poisson mean
    q = np.maximum(np.cumsum(1 - ranked) - (1 - ranked) / 2, weight * surely) / count
    q = np.maximum(q, (1 - ranked) / (10 * ranked + 1e-12))
    q = np.minimum.accumulate(q[::-1])[::-1].clip(0, 1)
    return q[len(ranked) - 1 - ranked[::-1].searchsorted(probability)]  # ties share the last


def describe_decoys(passed: int, total: int, weight: float, unit: str) -> str:
    return f"{passed:,} of {total:,} decoy {unit} got through the same cut" + (
        f", so chance alone would give about {passed * weight:,.0f} among the real {unit}."
        if passed
        else "."
    )
