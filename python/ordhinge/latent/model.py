"""A table as the latent model sees it: ordered classes, depths, covariates and subjects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ordhinge._backend import core
from ordhinge.data.classes import BLANK, SCORE_CUTS, class_tops, cut_into_classes
from ordhinge.data.normalization import (
    Normalization,
    are_scaled_counts,
    in_reads,
)
from ordhinge.latent.decoys import decoy_rows
from ordhinge.latent.order import canonical_order
from ordhinge.latent.subjects import Subjects, clumping, run_lengths

_MOST_FACTORS = 30
_PER_COLUMN = "classes", "tops", "counted", "has_zeros", "tables", "depths", "clumping"


@dataclass(frozen=True)
class Model:
    """cpp/latent/chain.hpp describes the fields that the core reads.

    Matrices have a row for each variable or term. Samples and variables are in a canonical order.
    """

    classes: np.ndarray
    tops: np.ndarray
    counted: np.ndarray
    has_zeros: np.ndarray
    tables: np.ndarray
    depths: np.ndarray
    clumping: np.ndarray
    covariates: np.ndarray
    first_depths: np.ndarray
    first_factors: np.ndarray
    dropouts: np.ndarray  # for each table, the share of zeros by chance that a chain starts with
    subjects: Subjects
    sizes: np.ndarray | None  # of the subjects, whose rows lie together
    samples: np.ndarray  # the position of each in the caller's table
    variables: np.ndarray  # likewise; decoys are not listed

    @property
    def n_variables(self) -> int:
        return len(self.variables)

    @classmethod
    def build(
        cls,
        values: np.ndarray,
        tables: np.ndarray,
        normalizations: Sequence[Normalization],
        covariates: np.ndarray,
        groups: np.ndarray | None,
        threads: int,
    ) -> Self:
        """`values` is samples x variables, and `tables` gives each variable's normalisation."""
        n, p = values.shape
        classes, tops = np.empty((p, n), np.uint8), np.ones((p, BLANK), np.float32)
        counted, has_zeros, depths = np.zeros(p, bool), np.zeros(p, bool), np.full(p, -1)
        for k in np.unique(tables):  # the filters may have left nothing of a table
            own, normalization = tables == k, normalizations[k]
            part, counted[own] = _comparable(values[:, own], normalization)
            (classes[own],) = cut_into_classes(part, SCORE_CUTS)
            has_zeros[own] = np.nanmin(part, axis=1) == 0
            if normalization.relative:
                depths[own] = depths.max() + 1
                tops[own] = _tops(part, classes[own], counted[own][0])
        samples, variables = canonical_order(classes, tables, covariates, groups)
        classes, depths = classes[np.ix_(variables, samples)], depths[variables]
        model = cls(
            classes,
            tops[variables],
            counted[variables],
            has_zeros[variables],
            tables[variables],
            depths,
            clumping=np.ones(p),
            covariates=orthonormal(covariates[samples].T, Subjects()),
            first_depths=np.array(
                [_mean_class(classes[depths == k]) for k in range(depths.max() + 1)]
            ).reshape(-1, n),
            first_factors=np.empty((0, n)),
            dropouts=np.zeros(len(normalizations)),
            subjects=Subjects(),
            sizes=None,
            samples=samples,
            variables=variables,
        )
        if groups is None or (sizes := run_lengths(groups[samples])).max() == 1:
            return model
        subjects = Subjects.learn(model.with_factors(0, threads)[1], sizes)
        return replace(
            model,
            subjects=subjects,
            sizes=sizes,
            covariates=orthonormal(covariates[samples].T, subjects),
            first_depths=subjects.whiten(model.first_depths),
        )

    def with_factors(self, count: int | None, threads: int) -> tuple[Self, np.ndarray]:
        """The model with this many hidden factors, or with as many as earn their place.

        Also returns stand-ins for the latent values, less all that moves many of them at once.
        """
        p, n = self.classes.shape
        room = min(p - 1, n - len(self.covariates) - 3)
        if count is not None and count > max(room, 0):
            raise ValueError(
                f"hidden_factors={count} is more than {n:,} samples of {p:,} variables can show."
            )
        # A factor must move many variables, so a small table has room for few.
        most = min(_MOST_FACTORS, p // 5, room // 5) if count is None else count
        depths, factors, scores = core.latent.choose_factors(
            self, least=count or 0, most=most, threads=threads
        )
        model = replace(self, first_depths=depths, first_factors=factors)
        if self.sizes is not None:
            ratios = clumping(scores, scores, self.sizes)
            model = replace(model, clumping=ratios / np.sqrt(ratios.mean() + 1e-12))
        return model, scores

    def with_decoys(self, rng: np.random.Generator) -> Self:
        """The model with row-permuted copies of some columns after the others."""
        p, n = self.classes.shape
        chosen = np.r_[:p, rng.permutation(p)[: max(16, p // 8)]]
        wider = {name: getattr(self, name)[chosen] for name in _PER_COLUMN}
        for decoy in wider["classes"][p:]:
            decoy[:] = decoy[decoy_rows(n, self.sizes, rng)]
        wider["depths"][p:] = -1
        return replace(self, **wider)


def orthonormal(covariates: np.ndarray, subjects: Subjects) -> np.ndarray:
    """The intercept and the rows of `covariates`, whitened, as orthogonal rows of mean square 1.

    A row that the earlier ones explain is left out.
    """
    n = covariates.shape[1]
    centred = covariates - covariates.mean(axis=1, keepdims=True)
    centred /= abs(centred).max(axis=1, keepdims=True, initial=1e-300)
    basis = np.empty((0, n))
    for row in subjects.whiten(np.vstack([np.ones(n), centred])):
        left = adjusted(adjusted(row[None], basis), basis)  # twice, for the rounding errors
        if np.sum(left**2) > 1e-12 * np.sum(row**2):
            basis = np.vstack([basis, left / np.sqrt(np.mean(left**2))])
    return basis


def adjusted(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Each row less its fit on an `orthonormal` basis. einsum, unlike BLAS, has no threads."""
    basis = basis.astype(values.dtype)
    return values - np.einsum(
        "jk,ki->ji", np.einsum("ji,ki->jk", values, basis) / basis.shape[1], basis
    )


def _comparable(values: np.ndarray, normalization: Normalization) -> tuple[np.ndarray, bool]:
    """Variables x samples, where only the order in a row matters; and whether they are counts."""
    changed, counted = values, normalization.counts
    if normalization.relative and not counted and are_scaled_counts(np.nan_to_num(values)):
        changed, counted = in_reads(values), True
        changed = np.where(np.nanmax(changed, axis=0) > np.nanmin(changed, axis=0), changed, values)
    return np.ascontiguousarray(changed.T), counted


def _tops(values: np.ndarray, classes: np.ndarray, counted: bool) -> np.ndarray:
    """The largest value of each class. For other values than counts, only their ratios matter."""
    tops = class_tops(values, classes)
    if counted:
        return tops.clip(0, 1e30)
    # A zero is taken to end just below the smallest value that was seen.
    least = np.min(values, axis=1, where=values > 0, initial=np.inf, keepdims=True)
    return (tops / least).clip(0.9, 1e30)


def _mean_class(classes: np.ndarray) -> np.ndarray:
    """A first guess at each sample's depth."""
    values = np.where(classes == BLANK, np.nan, classes)
    standard = (values - np.nanmean(values, 1, keepdims=True)) / np.nanstd(values, 1, keepdims=True)
    return 2 * np.nan_to_num(standard).mean(axis=0)
