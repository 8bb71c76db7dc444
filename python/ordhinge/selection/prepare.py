"""From a selector's inputs to the regression that the latent model samples."""

from typing import NamedTuple

import numpy as np

from ordhinge._inputs import FeatureEncoder, listing
from ordhinge.latent.selection import Regression
from ordhinge.latent.subjects import run_lengths
from ordhinge.selection.reads import find_reads, free_of_depth
from ordhinge.selection.terms import Terms, fill_blanks, standardised

_LEAST_FREEDOM = 3  # rows beyond those that the intercept and the covariates take up


class Data(NamedTuple):
    encoder: FeatureEncoder
    matrix: np.ndarray  # samples x the encoder's terms
    codes: np.ndarray  # of the outcome
    covariates: np.ndarray  # samples x terms
    groups: np.ndarray | None


class Prepared(NamedTuple):
    terms: Terms
    regression: Regression
    scales: np.ndarray  # each term's standard deviation
    notes: list[str]
    left_out: dict[str, str]  # the reason, by name


def prepare(data: Data, normalize: str, threads: int) -> Prepared:
    terms, notes = Terms.of(data.matrix, data.encoder), list[str]()
    covariates, left_out = _replace_reads(data, terms, normalize, threads, notes)
    regression, scales = _regression(data, terms, covariates, threads, notes)
    return Prepared(terms, regression, scales, notes, left_out)


def _replace_reads(
    data: Data, terms: Terms, normalize: str, threads: int, notes: list[str]
) -> tuple[np.ndarray, dict[str, str]]:
    """Replace any reads among the terms by scores. Returns the covariates, with the depth."""
    if (reads := find_reads(data.matrix, data.encoder, normalize)) is None:
        return data.covariates, {}
    names, places = np.array(data.encoder.terms, object), np.flatnonzero(reads.terms)
    freed = free_of_depth(terms.values[places].T, list(names[places]), reads.normalization, threads)
    terms.values[places] = freed.scores
    notes.append(reads.normalization.reason)
    if not reads.terms.all():
        notes.append(f"Not taken for reads, and left as they are: {listing(names[~reads.terms])}.")
    if freed.left_out:
        notes.append(f"{len(freed.left_out):,} of {len(places):,} taxa were left out as too rare.")
    return np.c_[data.covariates, freed.depth], freed.left_out


def _regression(
    data: Data, terms: Terms, covariates: np.ndarray, threads: int, notes: list[str]
) -> tuple[Regression, np.ndarray]:
    """The model's inputs, and each term's standard deviation."""
    values, scales = standardised(terms.values)
    codes, covariates, sizes = data.codes, covariates.T, None
    if (blank := np.isnan(terms.values)).any():
        fill_blanks(values, blank, codes - codes.mean())
        notes.append(f"{blank.sum():,} blank cells were predicted from the other variables.")
    if data.groups is not None:
        order = np.argsort(data.groups, kind="stable")
        sizes, codes = run_lengths(data.groups[order]), codes[order]
        values, covariates, firsts = values[:, order], covariates[:, order], sizes.cumsum() - sizes
        if sizes.max() == 1:
            sizes = None
        elif np.array_equal(codes, np.repeat(codes[firsts], sizes)):
            notes.append(
                f"Each of the {len(sizes):,} groups has one outcome, so their means were used."
            )
            values, covariates = (
                np.add.reduceat(part, firsts, axis=1) / sizes for part in (values, covariates)
            )
            values, shrunk = standardised(values)
            codes, scales, sizes = codes[firsts], scales * shrunk, None
        else:
            notes.append(f"Each of the {len(sizes):,} groups has its own baseline.")
    shares = 1 / np.bincount(terms.columns)[terms.columns]
    regression = Regression.build(codes, values, shares, covariates, sizes, threads)
    if len(codes) < (needed := len(regression.covariates) + _LEAST_FREEDOM):
        rows = "samples" if len(codes) == len(data.codes) else "groups with one outcome each"
        adjusted = len(regression.covariates) - 1
        raise ValueError(
            f"There are {len(codes):,} {rows}, but a selection needs at least {needed:,}"
            + (f" to adjust for {adjusted:,} terms of covariates or depth." if adjusted else ".")
        )
    return regression, scales
