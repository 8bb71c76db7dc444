"""Find the read counts among the predictors, and free them of sequencing depth."""

from typing import NamedTuple

import numpy as np

from ordhinge._inputs import FeatureEncoder
from ordhinge.data.filters import Sieve
from ordhinge.data.normalization import SKEWED, Normalization, choose_normalization, equal_totals
from ordhinge.latent.model import Model

FEWEST_TAXA = 10


class Reads(NamedTuple):
    terms: np.ndarray  # a mask of the terms that hold reads or proportions
    normalization: Normalization


def find_reads(matrix: np.ndarray, encoder: FeatureEncoder, normalize: str) -> Reads | None:
    """The predictors that are parts of one sample's reads, beside others such as age and sex."""
    numeric = ~np.isin(encoder.term_columns, list(encoder.levels))
    if normalize == "none" or (normalize == "auto" and numeric.sum() < FEWEST_TAXA):
        return None
    values = np.nan_to_num(matrix)
    terms = numeric & (values.min(axis=0) >= 0)
    if not terms.any() or not equal_totals(values[:, terms]):
        terms = _look_like_taxa(values, terms)
    if normalize != "auto":
        terms = terms if terms.sum() >= FEWEST_TAXA else numeric
        return (
            Reads(terms, choose_normalization(matrix[:, terms], normalize)) if terms.any() else None
        )
    if terms.sum() < FEWEST_TAXA:
        return None
    normalization = choose_normalization(matrix[:, terms], normalize)
    if normalization.counts and not _share_a_depth(values[:, terms]):
        return None
    return Reads(terms, normalization) if normalization.relative else None


def _look_like_taxa(values: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Taxa are skewed or often zero, and are all counts or all shares. Age, BMI and sex are not."""
    scaled = values / abs(values).max(axis=0, initial=1e-300)
    skewed = scaled.std(axis=0) >= SKEWED * scaled.mean(axis=0)
    whole = np.all(values == np.rint(values), axis=0)
    balanced = np.isin(values, (0, 1)).all(axis=0) & (values.mean(axis=0) > 0.25)
    found = candidates & skewed & ~balanced
    counts = 2 * np.sum(found & whole) >= found.sum()
    return found & (whole if counts else ~whole | ~values.any(axis=0))


def _share_a_depth(counts: np.ndarray) -> bool:
    """Whether counts are reads. Counts of events are few, or do not rise and fall together."""
    if equal_totals(counts):
        return True
    if np.median(counts.sum(axis=1)) < 200 and counts.shape[1] < 50:
        return False
    logs = np.log1p(counts)
    logs = logs[:, logs.std(axis=0) > 0]
    return bool(np.var(np.sum(logs / logs.std(axis=0), axis=1)) > 1.5 * logs.shape[1])


class Freed(NamedTuple):
    scores: np.ndarray  # taxa x samples; 0 for a taxon that was left out, NaN for a blank
    depth: np.ndarray  # of each sample
    left_out: dict[str, str]  # the reason, by name


def free_of_depth(
    values: np.ndarray, names: list[str], normalization: Normalization, threads: int
) -> Freed:
    """Each taxon's latent value given the sample's depth, as a network would see it."""
    sieve, (n, p) = Sieve(values), values.shape
    sieve.drop_rare_variables(None, [])
    report = sieve.report(np.arange(n), names)
    scores, depth = np.zeros((p, n)), np.zeros(n)
    kept = np.flatnonzero(sieve.variables & (np.fmax.reduce(values) > np.fmin.reduce(values)))
    if len(kept):
        model = Model.build(
            values[:, kept],
            np.zeros(len(kept), int),
            [normalization],
            np.empty((n, 0)),
            None,
            threads,
        )
        model, found = model.with_factors(0, threads)
        scores[np.ix_(kept[model.variables], model.samples)] = found
        scores[np.isnan(values.T)] = np.nan
        depth[model.samples] = model.first_depths[0]
    return Freed(scores, depth, dict(zip(report["name"], report["reason"], strict=True)))
