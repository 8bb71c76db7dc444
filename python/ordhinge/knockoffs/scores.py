"""What the published rules sweep: each variable's classes, and its latent scores.

Reads are not divided by anything, as that would tie the rank of every small count to the depth.
Each taxon is instead regressed on the sample's size factor, like any other covariate.
"""

from dataclasses import dataclass

import numpy as np

from ordhinge._backend import core
from ordhinge.data.classes import RESPONSE_CUTS, SCORE_CUTS, cut_into_classes
from ordhinge.data.normalization import in_reads

_CURVED_FROM = 40  # samples needed to adjust for the size factor's square too


@dataclass
class Latent:
    responses: np.ndarray  # variables x samples, class codes
    covariates: np.ndarray  # samples x terms, orthogonal and standardised
    scores: np.ndarray  # variables x samples

    def design(self) -> np.ndarray:
        """Samples by the covariates and then the variables' scores."""
        return (
            np.vstack([self.covariates.T, self.scores]) if self.covariates.size else self.scores
        ).T


def find_latent(
    table: np.ndarray,
    threads: int,
    *,
    normalization: str = "none",
    covariates: np.ndarray | None = None,
) -> Latent:
    """`table` and `covariates` have a row for each sample."""
    n = len(table)
    comparable = _comparable_values(table, normalization)
    responses, fine = cut_into_classes(comparable.T.copy(), RESPONSE_CUTS, SCORE_CUTS)
    covariates = np.empty((n, 0)) if covariates is None else covariates
    if normalization != "none":
        raw, reliability = _regress(fine, np.empty((n, 0)), threads)
        # The mean normal score, which a few dominant taxa cannot sway as they do the total.
        size = np.einsum("ji,j->i", raw[:, :n], np.sqrt(reliability)) / len(raw)
        if normalization == "clr":
            size = np.mean(table > 0, axis=1)  # log-ratios leave the depth in the zeros
        curve = [(size - size.mean()) ** 2] if n >= _CURVED_FROM else []
        covariates = np.column_stack([covariates, size, *curve])
    covariates = _orthogonal_basis(covariates)
    scores = _regress(fine, covariates, threads)[0]
    return Latent(responses.astype(np.int32), covariates, scores[:, :n])


def _comparable_values(values: np.ndarray, normalization: str) -> np.ndarray:
    """Values whose order within a column is what counts. A zero stays a zero."""
    if normalization == "clr":
        logs = np.log(np.where(values > 0, values, 1))
        changed = values / np.exp(logs.sum(axis=1) / (values > 0).sum(axis=1).clip(1))[:, None]
    elif normalization == "size_factor" and not values.all() and np.any(values != np.rint(values)):
        changed = in_reads(values)
    else:
        return values
    return np.where(np.ptp(changed, axis=0) > 0, changed, values)


def _regress(
    labels: np.ndarray, covariates: np.ndarray, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    design = np.zeros((covariates.shape[1], core.ordinal.padded(len(covariates))))
    design[:, : len(covariates)] = covariates.T
    return core.published.latent_scores(design, labels, threads=threads)


def _orthogonal_basis(covariates: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and variance 1 that span the covariates, however collinear those are."""
    if not covariates.size:
        return covariates
    n = len(covariates)
    standardised = core.ordinal.standardize(covariates, threads=1)[0][:, :n]
    _, sizes, directions = np.linalg.svd(standardised, full_matrices=False)
    return directions[sizes > 1e-7 * np.sqrt(n)].T * np.sqrt(n)
