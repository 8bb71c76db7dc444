"""How alike the rows of one subject are, learned across the columns and without their order.

The rows' covariance is the identity but for a few modes: patterns over one subject's rows that vary
more than the rest. A subject's own level is one mode, and the drift of a time series gives others.
Scaling the modes down ("whitening") leaves rows that are close to independent.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np

_PARTNERS = 64  # columns with which each one's clumping is measured
_LARGEST_VARIANCE = 1e3


@dataclass(frozen=True)
class Subjects:
    """A value for each mode, but in `patterns`, where their entries follow one another."""

    firsts: np.ndarray = field(default_factory=partial(np.zeros, 0, np.intp))  # the first row
    sizes: np.ndarray = field(default_factory=partial(np.zeros, 0, np.intp))
    variances: np.ndarray = field(default_factory=partial(np.zeros, 0))
    patterns: np.ndarray = field(default_factory=partial(np.zeros, 0))

    @classmethod
    def of_levels(cls, sizes: np.ndarray, ratio: float) -> Self:
        """Subjects that differ in level, with `ratio` times the variance within a subject."""
        variances = np.minimum(1 + sizes * ratio, _LARGEST_VARIANCE)
        return cls(sizes.cumsum() - sizes, sizes, variances, np.repeat(sizes**-0.5, sizes))

    @classmethod
    def learn(cls, scores: np.ndarray, sizes: np.ndarray) -> Self:
        """From variables x samples, where the subjects follow one another with these sizes."""
        scores = scores / (scores.std(axis=1, keepdims=True, dtype=float) + 1e-12)
        firsts = sizes.cumsum() - sizes
        means = np.add.reduceat(scores, firsts, axis=1) / sizes
        within = _without_factors(
            scores - np.repeat(means, sizes, axis=1), sizes.sum() - len(sizes)
        )
        spectra = [
            (first, *np.linalg.svd(within[:, first : first + size], full_matrices=False)[1:])
            for first, size in zip(firsts, sizes, strict=True)
            if size > 2
        ]
        p, total, freedom = len(scores), np.sum(within**2), sizes.sum() - len(sizes)
        # A mode must stand above the largest eigenvalue of noise, by Marchenko and Pastur's law.
        # Each one found lowers the variance that is left, which may uncover more.
        floor, drifts = total / p / freedom, []
        for _ in range(3):
            drifts = [
                (first, value**2 / p, pattern)
                for first, values, patterns in spectra
                for value, pattern in zip(
                    values, patterns[: min(patterns.shape) // 2], strict=False
                )
                if value**2 / p > 1.2 * floor * (1 + np.sqrt(len(pattern) / p)) ** 2
            ]
            floor = (total / p - sum(drift[1] for drift in drifts)) / (freedom - len(drifts))
        floor = max(floor, 1 / _LARGEST_VARIANCE)
        inside = np.sum((scores - np.repeat(means, sizes, axis=1)) ** 2) / p / freedom
        between = max(np.sum(sizes * np.mean(means**2, axis=0) - inside) / sizes.sum(), 0)
        levels = cls.of_levels(sizes, between / floor)
        return cls(
            np.r_[levels.firsts, [drift[0] for drift in drifts]].astype(np.intp),
            np.r_[levels.sizes, [len(drift[2]) for drift in drifts]].astype(np.intp),
            np.r_[levels.variances, [max(drift[1] / floor, 1) for drift in drifts]],
            np.concatenate([levels.patterns, *(drift[2] for drift in drifts)]),
        )

    def whiten(self, values: np.ndarray) -> np.ndarray:
        """Each row of `values` has a value for each sample."""
        if not len(self.sizes):
            return values
        values = values.copy()
        patterns = np.split(self.patterns, self.sizes.cumsum()[:-1])
        for first, variance, pattern in zip(self.firsts, self.variances, patterns, strict=True):
            part = values[:, first : first + len(pattern)]
            part += np.outer(np.einsum("ji,i->j", part, pattern), (variance**-0.5 - 1) * pattern)
        return values


def _without_factors(centred: np.ndarray, freedom: int) -> np.ndarray:
    """Shrink what many columns share down to the size of noise, or it would pass for a mode."""
    left, values, right = np.linalg.svd(centred, full_matrices=False)
    p = len(centred)
    edge = np.sqrt(np.sum(values**2) / p / freedom) * (np.sqrt(p) + np.sqrt(freedom))
    # Rounded, as the last digits of LAPACK's results may depend on its threads.
    return ((left * np.minimum(values, edge)) @ right).round(5)


def clumping(scores: np.ndarray, partners: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each row of `scores`, how much more its products with `partners` vary from subject to
    subject than they would if the samples were independent. Whitening should leave this near 1."""
    if len(sizes) < 2:
        return np.ones(len(scores))
    firsts, n = sizes.cumsum() - sizes, sizes.sum()
    partners = partners[:_PARTNERS]
    ratios = np.zeros(len(scores))
    for partner in partners:
        products = scores * partner
        products -= products.mean(axis=1, keepdims=True)
        by_subject = np.sum(np.add.reduceat(products, firsts, axis=1) ** 2, axis=1)
        ratios += by_subject / (np.sum(products**2, axis=1) + 1e-12)
    ratios /= len(partners) * (1 - np.sum((sizes / n) ** 2))
    # With few subjects the columns differ mostly by chance, and are drawn towards their mean.
    mean = ratios.mean()
    noise = 2 * mean**2 / len(partners) / (1 / np.sum((sizes / n) ** 2) - 1)
    return mean + (ratios - mean) * max(1 - noise / (ratios.var() + 1e-12), 0)


def swap_subjects(sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A permutation of the rows that moves each subject whole, where another has its size."""
    firsts, rows = sizes.cumsum() - sizes, np.arange(sizes.sum())
    alone = np.bincount(sizes)[sizes] == 1
    for size in np.unique(sizes[~alone]):
        chosen = rng.permutation(firsts[sizes == size])
        rows[chosen[:, None] + np.arange(size)] = np.roll(chosen, 1)[:, None] + np.arange(size)
    rest = np.repeat(alone, sizes)
    rows[rest] = rng.permutation(rows[rest])
    return rows


def run_lengths(groups: np.ndarray) -> np.ndarray:
    """The sizes of groups whose rows lie together."""
    return np.diff(np.flatnonzero(np.r_[True, groups[1:] != groups[:-1], True]))
