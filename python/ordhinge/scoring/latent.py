"""From a table to responses, covariates and latent scores.

Reads are not divided by anything, as that would tie the rank of every small count to the depth.
Each taxon is instead regressed on the sample's size factor, like any other covariate.
"""

from dataclasses import dataclass

import numpy as np

from ordhinge._backend import core
from ordhinge.scoring.classes import RESPONSE_CUTS, SCORE_CUTS, cut_into_classes
from ordhinge.scoring.scores import Scores

# The scores' reliability counts only the ties, as if a zero were a sharp cut-off. Where zeros fall
# partly at random, up to about this many times as much is lost.
_LEAK_ALLOWANCE, _MOST_LEAK = 2.5, 3
_CURVED_FROM = 40  # samples needed to adjust for the size factor's square too
_SHARED_SAMPLE = 300  # variables from which the compositional bias is estimated


@dataclass
class Latent:
    responses: np.ndarray  # variables x samples, class codes
    covariates: np.ndarray  # samples x terms, orthogonal and standardised
    scores: Scores

    def design(self) -> np.ndarray:
        """Samples by the covariates and then the variables' scores."""
        matrix = self.scores.values[:, : self.scores.n_rows]
        return (np.vstack([self.covariates.T, matrix]) if self.covariates.size else matrix).T


def find_latent(
    table: np.ndarray,
    threads: int,
    *,
    normalization: str = "none",
    covariates: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> Latent:
    """`table` and `covariates` have a row for each sample."""
    n, pull = len(table), None
    comparable = _comparable_values(table, normalization)
    responses, fine = cut_into_classes(comparable.T.copy(), RESPONSE_CUTS, SCORE_CUTS)
    covariates = np.empty((n, 0)) if covariates is None else covariates
    if normalization != "none":
        raw, _, reliability = _regress(fine, np.empty((n, 0)), threads)
        # The mean normal score, which a few dominant taxa cannot sway as they do the total.
        size = np.einsum("ji,j->i", raw[:, :n], np.sqrt(reliability)) / len(raw)
        if normalization == "clr":
            size = np.mean(table > 0, axis=1)  # log-ratios leave the depth in the zeros
        curve = [(size - size.mean()) ** 2] if n >= _CURVED_FROM else []
        covariates = np.column_stack([covariates, size, *curve])
        pull = np.sqrt(reliability)
    covariates = _orthogonal_basis(covariates)
    values, variances, reliability = _regress(fine, covariates, threads)
    if pull is not None:
        pull *= np.einsum("ji,ji->j", raw, values) / n
    scores = Scores(
        values,
        n,
        groups=groups,
        n_adjusted=covariates.shape[1],
        variances=variances if covariates.size else None,
        leaks=np.clip(_LEAK_ALLOWANCE * (1 / reliability - 1), 0, _MOST_LEAK),
        shared=None if pull is None else _compositional_bias(values, pull, n),
        # Ratios of p parts settle a partial correlation only to within about 1 / p.
        blur=0 if pull is None else 1 / len(values),
    )
    return Latent(responses, covariates, scores)


def _comparable_values(values: np.ndarray, normalization: str) -> np.ndarray:
    """Values whose order within a column is what counts. A zero stays a zero."""
    if normalization == "clr":
        logs = np.log(np.where(values > 0, values, 1))
        changed = values / np.exp(logs.sum(axis=1) / (values > 0).sum(axis=1).clip(1))[:, None]
    elif normalization == "size_factor" and not values.all() and np.any(values != np.rint(values)):
        # Where some are zero, a sample's smallest proportion is about one read.
        changed = np.rint(values / values.min(1, where=values > 0, initial=np.inf, keepdims=True))
    else:
        return values
    return np.where(np.ptp(changed, axis=0) > 0, changed, values)


def _regress(
    labels: np.ndarray, covariates: np.ndarray, threads: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    design = np.zeros((covariates.shape[1], core.ordinal.padded(len(covariates))))
    design[:, : len(covariates)] = covariates.T
    return core.discovery.latent_scores(design, labels, threads=threads)


def _orthogonal_basis(covariates: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and variance 1 that span the covariates, however collinear those are."""
    if not covariates.size:
        return covariates
    n = len(covariates)
    standardised = core.ordinal.standardize(covariates, threads=1)[0][:, :n]
    _, sizes, directions = np.linalg.svd(standardised, full_matrices=False)
    return directions[sizes > 1e-7 * np.sqrt(n)].T * np.sqrt(n)


def _compositional_bias(values: np.ndarray, pull: np.ndarray, n: int) -> np.ndarray:
    """Factors whose products undo the negative correlation that a common size factor induces.

    A variable's factor is in proportion to its `pull` on the size factor, and the scale is set so
    that the median pair is uncorrelated.
    """
    used = np.argsort(pull, kind="stable")[:: -(-len(pull) // _SHARED_SAMPLE)]
    used = used[pull[used] > 1e-3]
    if len(used) < 2:
        return np.zeros(len(pull))
    relative = values[used] / pull[used, None]
    products = (relative @ relative.T)[np.triu_indices(len(used), 1)] / n
    # Rounded, as the last digits of a BLAS product may depend on its threads.
    return pull * np.sqrt(max(-float(np.float32(np.median(products))), 0))
