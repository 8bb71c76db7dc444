"""From the user's table to what the sweep needs: orient, join, choose a normalisation, filter."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ordhinge._inputs import FeatureEncoder, encode_groups, listing
from ordhinge._inputs.subjects import repeated_ids
from ordhinge.data import log_ratios
from ordhinge.data.filters import MIN_SAMPLES, Sieve
from ordhinge.data.join import join_by_id, join_tables
from ordhinge.data.normalization import Normalization, choose_normalization
from ordhinge.data.tidy import tidy_table

_FEWEST_COMPARED = 10


class Part(NamedTuple):
    """One of the tables that go into a network."""

    name: str  # empty if it is the only one, and was given no name
    normalization: Normalization
    min_depth: float | None  # as applied


@dataclass(frozen=True)
class PreparedTable:
    """The samples and variables that go into a network. Per-sample arrays follow `samples`."""

    values: np.ndarray  # kept samples x kept variables, not normalised; NaN is a blank
    names: list[str]  # of every input variable
    kept: np.ndarray  # the positions in `names` of the columns of `values`
    parts: list[Part]
    homes: np.ndarray  # for every input variable, the position of its table in `parts`
    samples: pd.Index  # the ids of the rows of `values`
    covariates: np.ndarray  # samples x terms, float64, no constant column; it may have no columns
    covariate_terms: list[str]
    groups: np.ndarray | None  # int32 codes from 0
    by: pd.Categorical | None  # of two levels, if they are to be compared
    metadata: pd.DataFrame | None  # with blanks for the samples that it lacks
    left_out: pd.DataFrame  # kind ("sample" or "variable"), name, reason
    taxonomy: list[str] | None  # of every input variable
    min_prevalence: float  # as applied
    notes: list[str]

    @property
    def n_input_samples(self) -> int:
        return len(self.samples) + int((self.left_out["kind"] == "sample").sum())

    def with_left_out(self, samples: Mapping[str, str]) -> Self:
        """The same table, with reasons for samples that were left out before it was prepared."""
        rows = [*(("sample", *entry) for entry in samples.items()), *self.left_out.to_numpy()]
        return replace(self, left_out=pd.DataFrame(rows, columns=self.left_out.columns))


def prepare_table(
    table: Any,
    *,
    covariates: Any = None,
    groups: Any = None,
    by: Any = None,
    levels: Any = None,
    metadata: Any = None,
    normalize: str | Mapping[str, str] = "auto",
    min_prevalence: float | None = None,
    min_depth: float | None = None,
    orientation: str = "auto",
    published_rule: bool = False,
) -> PreparedTable:
    """Check, join and filter the tables. All options but the last are `compare_networks`'s."""
    for name, value, limit in ("min_prevalence", min_prevalence, 1), ("min_depth", min_depth, 1e18):
        if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= limit):
            raise ValueError(f"{name} must be a number from 0 to {limit:g}, not {value!r}.")
    notes: list[str] = []
    frames, unmatched = _join(table, orientation, notes)
    if isinstance(normalize, Mapping) and (unknown := set(normalize) - set(frames)):
        raise ValueError(f"normalize names tables that were not given: {listing(sorted(unknown))}.")
    home = {name: k for k, part in enumerate(frames.values()) for name in part.columns}
    lineages: dict[str, str] = {}
    for part in frames.values():
        lineages.update(part.attrs.get("taxonomy") or {})
    frame = pd.concat(frames.values(), axis=1) if len(frames) > 1 else next(iter(frames.values()))
    frame, covariates = _take_columns(frame, covariates, "covariates")
    independent = groups is False
    frame, groups = _take_columns(frame, None if independent else groups, "groups")
    frame, by = _take_columns(frame, by, "by")
    names, values = _as_numbers(frame)
    homes = np.array([home[name] for name in frame.columns], np.intp)
    methods = {
        name: normalize.get(name, "auto") if isinstance(normalize, Mapping) else normalize
        for name in frames
    }
    for k, name in enumerate(frames):
        if not published_rule and methods[name] == "auto":
            values = _without_logs(values, homes == k, name, notes)

    sieve, joined = Sieve(values), {}
    for what, given in ("covariates", covariates), ("groups", groups), ("by", by):
        if given is not None:
            joined[what], unused = join_by_id(frame.index, given, what)
            absent = ~np.isin(np.arange(len(frame)), joined[what].index)
            sieve.drop_samples(absent, f"its id is not in {what}")
            if unused:
                notes.append(f"Ids in {what} that are not in the table: {listing(unused)}.")
    if by is not None:
        by = _two_levels(joined["by"].reindex(range(len(frame))), levels)
        sieve.drop_samples(
            by.isna(), f"it is in neither {' nor '.join(map(repr, map(str, by.categories)))}"
        )
    sieve.drop_samples(np.isnan(values).all(axis=1), "blank in every variable")
    parts = [
        _sift(sieve, homes == k, name, methods[name], min_depth) for k, name in enumerate(frames)
    ]
    if copies := sieve.drop_copies(
        frame.index, np.argsort(frame.index.to_flat_index().astype(str), kind="stable")
    ):
        notes.append(
            f"Samples that are exact copies of others were counted once: {copies:,} left out."
        )
    relative = [homes == k for k, part in enumerate(parts) if part.normalization.relative]
    applied = sieve.drop_rare_variables(min_prevalence, relative)
    for level in () if by is None else by.categories:
        if (size := np.sum(sieve.samples & (by == level))) < _FEWEST_COMPARED:
            raise ValueError(
                f"A comparison needs {_FEWEST_COMPARED} samples in each group, but "
                f"{str(level)!r} has {size}."
            )
        sieve.drop_rare_variables(min_prevalence, [], by == level, f" of {str(level)!r}")
    # The model gives each variable its own noise, and would take shared noise for a factor.
    if not published_rule and (copies := sieve.drop_copied_variables(names)):
        notes.append(
            f"Variables that are exact copies of others were counted once: {copies:,} left out."
        )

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
    joined = {what: given.loc[rows] for what, given in joined.items()}
    matrix, terms = _encode_covariates(joined.get("covariates"), len(rows), notes)
    if groups is None and samples.dtype.kind == "O" and not samples.is_unique:
        repeated = listing(samples[samples.duplicated()].unique())
        raise ValueError(
            f"Sample ids repeat: {repeated}. Remove the repeats or, if these are several samples "
            "of one subject, give groups."
        )
    if metadata is not None:
        metadata = (
            join_by_id(frame.index, metadata, "metadata").rows.reindex(rows).set_axis(samples)
        )
    if groups is None and not independent:
        facts = pd.DataFrame(index=samples) if metadata is None else metadata
        adjusted = joined["covariates"].columns if "covariates" in joined else ()
        if (ids := repeated_ids(facts, adjusted)) is not None:
            joined["groups"] = ids.to_frame()
            notes.append(f"The ids in {ids.name!r} repeat, so they were taken for groups.")
    prepared = PreparedTable(
        values=values.take(rows, axis=0).take(kept, axis=1),
        names=names,
        kept=kept,
        parts=parts,
        homes=homes,
        samples=samples,
        covariates=matrix,
        covariate_terms=terms,
        groups=encode_groups(joined.get("groups"), len(rows)),
        by=None if by is None else by[rows],
        metadata=metadata,
        left_out=left_out,
        taxonomy=[lineages.get(name, "") for name in names] if lineages else None,
        min_prevalence=applied,
        notes=notes,
    )
    return prepared.with_left_out(unmatched) if unmatched else prepared


def _join(
    table: Any, orientation: str, notes: list[str]
) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """The tables by name, with the same rows, and the samples that not all of them have."""
    frames = {}
    for name, given in table.items() if isinstance(table, Mapping) else [("", table)]:
        frame, done = tidy_table(given, orientation)
        _refuse_symmetric(frame)
        prefix = f"{name}: " if name else ""
        notes += [prefix + note for note in [*frame.attrs.get("notes", ()), *done]]
        frames[str(name)] = frame
    return (frames, {}) if len(frames) == 1 else join_tables(frames)


def _two_levels(by: pd.DataFrame, levels: Any) -> pd.Categorical:
    """The samples' labels, blank unless they are one of the two that are compared."""
    if by.shape[1] != 1:
        raise ValueError(f"by must be one column of labels, but has {by.shape[1]}.")
    labels = pd.Categorical(by.iloc[:, 0].convert_dtypes()).remove_unused_categories()
    known = {str(level): level for level in labels.categories}
    wanted = list(known) if levels is None else [str(level) for level in np.ravel(levels)]
    if len(wanted) != 2 or wanted[0] == wanted[1] or not set(wanted) <= set(known):
        raise ValueError(
            f"A comparison needs two groups, and by has {len(known):,}: {listing(known, 12)}."
            + (" Name two of them with levels=[...]." if len(known) > 1 else "")
        )
    return labels.set_categories([known[name] for name in wanted])


def _refuse_symmetric(frame: pd.DataFrame) -> None:
    if len(frame) == frame.shape[1] > 2 and all(dtype.kind in "biuf" for dtype in frame.dtypes):
        values = frame.to_numpy(float, na_value=np.nan)
        if np.nanmax(values) > np.nanmin(values) and np.allclose(
            values, values.T, atol=0, equal_nan=True
        ):
            raise ValueError(
                "The table is square and symmetric, as a correlation or distance matrix is. A "
                "network needs the samples themselves, one in each row."
            )


def _without_logs(values: np.ndarray, own: np.ndarray, name: str, notes: list[str]) -> np.ndarray:
    """`values`, or a copy with abundances in one table's columns if those are log-ratios."""
    if (amounts := log_ratios.undo_log_ratios(values if own.all() else values[:, own])) is None:
        return values
    notes.append((f"{name}: " if name else "") + log_ratios.NOTE)
    values = values.copy()  # it may be the user's own array
    values[:, own] = amounts
    return values


def _sift(
    sieve: Sieve,
    own: np.ndarray,
    name: str,
    method: str,
    min_depth: float | None,
) -> Part:
    """Choose one table's normalisation, and leave out the samples that show too little of it."""
    sieve.drop_total_column(own)
    values = sieve.remaining(own)
    normalization = choose_normalization(values, method)
    depth, blank = np.nansum(values, axis=1), np.isnan(values).all(axis=1)
    if normalization.counts and min_depth is None:
        min_depth = min(1000, max(2, math.ceil(np.median(depth[~blank]) / 10)))
    elif not (own.all() or normalization.counts):  # among several tables, it is for those of reads
        min_depth = None
    if min_depth is not None:
        sieve.drop_shallow_samples(np.where(blank, np.inf, depth), min_depth)
    if normalization.relative:
        sieve.drop_single_taxon_samples(own)
    return Part(name, normalization, min_depth)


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
    encoder, matrix = FeatureEncoder.fit(frame, what="the table", blanks=True)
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
