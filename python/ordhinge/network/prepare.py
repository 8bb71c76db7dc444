"""From the user's table to what the sweep needs: orient, join, choose a normalisation, filter."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ordhinge._inputs import FeatureEncoder, encode_groups, listing, to_numpy
from ordhinge.data.join import join_by_id, with_ids
from ordhinge.data.orientation import orient
from ordhinge.network.filters import MIN_SAMPLES, Sieve
from ordhinge.scoring.normalization import choose_normalization


@dataclass(frozen=True)
class PreparedTable:
    """The samples and variables that go into a network. Per-sample arrays follow `samples`."""

    values: np.ndarray  # kept samples x kept variables, float64, not normalised, no constant column
    names: list[str]  # of every input variable
    kept: np.ndarray  # the positions in `names` of the columns of `values`
    samples: pd.Index  # the ids of the rows of `values`
    n_input_samples: int
    normalization: str  # "size_factor", "clr" or "none"; unless "none", no row is all zero
    normalization_reason: str
    covariates: np.ndarray  # samples x terms, float64, no constant column; it may have no columns
    covariate_terms: list[str]
    groups: np.ndarray | None  # int32 codes from 0
    left_out: pd.DataFrame  # kind ("sample" or "variable"), name, reason
    taxonomy: list[str] | None  # of every input variable
    filters: dict[str, float | None]  # min_prevalence and min_depth as applied
    notes: list[str]


def prepare_table(
    table: Any,
    *,
    covariates: Any = None,
    groups: Any = None,
    normalize: str = "auto",
    min_prevalence: float | None = None,
    min_depth: float | None = None,
    orientation: str = "auto",
) -> PreparedTable:
    """Check and filter a table. The options are those of `infer_network`.

    `covariates` and `groups` are pandas objects (joined by sample id), arrays (a row a sample), or
    names of the table's own columns.
    """
    for name, value, limit in ("min_prevalence", min_prevalence, 1), ("min_depth", min_depth, 1e18):
        if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= limit):
            raise ValueError(f"{name} must be a number from 0 to {limit:g}, not {value!r}.")
    frame = orient(with_ids(_as_frame(table)), orientation)
    lineages = frame.attrs.get("taxonomy")
    frame, covariates = _take_columns(frame, covariates, "covariates")
    frame, groups = _take_columns(frame, groups, "groups")
    names, values = _as_numbers(frame)

    sieve = Sieve(values)
    notes, metadata = [], {}
    for what, given in ("covariates", covariates), ("groups", groups):
        if given is not None:
            metadata[what], unused = join_by_id(frame.index, given, what)
            absent = ~np.isin(np.arange(len(frame)), metadata[what].index)
            sieve.drop_samples(absent, f"its id is not in {what}")
            if unused:
                notes.append(f"Ids in {what} that are not in the table: {listing(unused)}.")

    sieve.drop_total_column()
    parts = values if sieve.variables.all() else values[:, sieve.variables]
    normalization = choose_normalization(parts, normalize)
    relative, depth = normalization.method != "none", parts.sum(axis=1)
    if normalization.counts and min_depth is None:
        min_depth = min(1000, max(2, math.ceil(np.median(depth) / 10)))
    if min_depth is not None:
        sieve.drop_shallow_samples(depth, min_depth)
    if relative:
        sieve.drop_single_taxon_samples()
    min_prevalence = sieve.drop_rare_variables(min_prevalence, relative)

    left_out = sieve.report(frame.index, names)
    rows, kept = np.flatnonzero(sieve.samples), np.flatnonzero(sieve.variables)
    if len(rows) < MIN_SAMPLES or len(kept) < 2:
        reasons = (f"{row.kind} {row.name!r} ({row.reason})" for row in left_out.itertuples())
        raise ValueError(
            f"A network needs at least {MIN_SAMPLES} samples and 2 variables, but has {len(rows)} "
            f"of {len(frame)} samples and {len(kept)} of {len(names)} variables. "
            f"Left out: {listing(reasons, 3, quote=False) or 'nothing'}."
        )
    samples = frame.index[rows]
    metadata = {what: given.loc[rows] for what, given in metadata.items()}
    matrix, terms = _encode_covariates(metadata.get("covariates"), len(rows), notes)
    if groups is None and samples.dtype.kind == "O" and not samples.is_unique:
        repeated = listing(samples[samples.duplicated()].unique())
        raise ValueError(
            f"Sample ids repeat: {repeated}. Remove the repeats or, if these are several samples "
            "of one subject, give groups."
        )
    return PreparedTable(
        values=values.take(rows, axis=0).take(kept, axis=1),
        names=names,
        kept=kept,
        samples=samples,
        n_input_samples=len(frame),
        normalization=normalization.method,
        normalization_reason=normalization.reason,
        covariates=matrix,
        covariate_terms=terms,
        groups=encode_groups(metadata.get("groups"), len(rows)),
        left_out=left_out,
        taxonomy=[lineages.get(name, "") for name in names] if lineages else None,
        filters={"min_prevalence": min_prevalence, "min_depth": min_depth},
        notes=notes,
    )


def _as_frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, str) or hasattr(table, "__fspath__"):
        raise TypeError("The table must be data, not a path; use ordhinge.read_table(path).")
    array = to_numpy(table)
    if array.ndim != 2:
        raise ValueError(f"The table must be samples by variables, but has shape {array.shape}.")
    return pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False), copy=False)


def _take_columns(frame: pd.DataFrame, given: Any, what: str) -> tuple[pd.DataFrame, Any]:
    """Move the columns that `given` names out of the table. Anything else passes through."""
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        return frame, given
    if absent := [name for name in names if name not in frame.columns]:
        if len(names) == len(frame):
            return frame, given  # a label for each sample
        raise ValueError(f"{what} names columns that the table lacks: {listing(absent)}.")
    return frame.drop(columns=list(names)), frame[list(names)] if names else None


def _as_numbers(frame: pd.DataFrame) -> tuple[list[str], np.ndarray]:
    """The variables' names and values. An ordered categorical counts by its order."""
    if ordered := [j for j, dtype in enumerate(frame.dtypes) if getattr(dtype, "ordered", False)]:
        frame = frame.copy(deep=False)
        for j in ordered:
            codes = frame.iloc[:, j].cat.codes.to_numpy()
            frame.isetitem(j, np.where(codes < 0, np.nan, codes))
    encoder, matrix = FeatureEncoder.fit(frame, what="the table")
    if encoder.levels:
        text = listing(encoder.columns[j] for j in encoder.levels)
        raise ValueError(
            f"The variables of a network must be numbers or ordered categories, but these hold "
            f"text: {text}. Leave them out, or name them as covariates or groups."
        )
    return encoder.columns, np.ascontiguousarray(matrix, np.float64)


def _encode_covariates(
    covariates: pd.DataFrame | None, n_rows: int, notes: list[str]
) -> tuple[np.ndarray, list[str]]:
    if covariates is None:
        return np.empty((n_rows, 0)), []
    encoder, matrix = FeatureEncoder.fit(covariates, what="covariates")
    terms, varies = np.array(encoder.terms), np.ptp(matrix, axis=0) > 0
    if not varies.all():
        notes.append(f"Covariates that are constant were not used: {listing(terms[~varies])}.")
    if 2 * varies.sum() > n_rows:
        raise ValueError(
            f"covariates has {varies.sum():,} terms, too many to adjust for in {n_rows:,} samples."
        )
    return matrix[:, varies].astype(np.float64), terms[varies].tolist()
