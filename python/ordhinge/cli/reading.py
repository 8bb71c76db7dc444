"""Read what the shared options name, and say what was read."""

from argparse import Namespace
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from ordhinge._inputs import listing
from ordhinge._inputs.labels import as_number
from ordhinge.data import read_table
from ordhinge.data.join import has_ids, join_by_id


@dataclass
class Samples:
    """Tables with the same rows. A role that no option named is None."""

    X: pd.DataFrame
    y: pd.Series | None
    classes: list[Any] | None
    sample_weight: pd.Series | None
    groups: pd.Series | None
    covariates: pd.DataFrame | None
    dropped: dict[str, str]  # the reason, by sample id


def read_file(args: Namespace, text_columns: Collection[str] = ()) -> pd.DataFrame:
    """FILE. Rows without ids are numbered from 1."""
    names = ("orientation", "id_column", "sheet", "decimal", "encoding")
    table = read_table(args.file, text_columns=text_columns, **{n: vars(args)[n] for n in names})
    ids = f", with ids such as {table.index[0]!r}" if has_ids(table.index) else ""
    print(f"Read {len(table):,} samples and {table.shape[1]:,} columns{ids}.")
    return table if ids else table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))


def read_samples(args: Namespace) -> Samples:
    """FILE and its metadata, split by the roles that the options give their columns."""
    target, weights = vars(args).get("target"), vars(args).get("weights")
    covariates = vars(args).get("covariates", [])
    roles = [name for name in (target, weights, args.groups, *covariates) if name is not None]
    if len(set(roles)) < len(roles):
        raise ValueError(f"A column is named twice among {listing(roles)}; it can have one role.")
    as_text = [name for name in (target, args.groups, *args.categorical) if name is not None]
    table = read_file(args, as_text)
    if table.index.name in roles and table.index.name not in table:
        table = table.reset_index().set_axis(table.index.rename(None))
    dropped: dict[str, str] = {}
    variables = list(table.columns)
    if args.metadata is not None:
        table = _add_metadata(table, args, [*roles, *args.columns], as_text, dropped)
    excluded = [name for name in args.exclude if name != table.index.name]
    require_columns(table, [*roles, *args.columns, *excluded, *args.categorical])
    set_aside = {*roles, *args.exclude}
    variables = [name for name in args.columns or variables if name not in set_aside]
    table = drop_missing(table[variables + roles], args, dropped)
    for name in set(args.categorical) & set(table.columns) - {target}:
        table[name] = _as_numbers(table[name]).astype("category")
    y, classes = (None, None) if target is None else _outcome(table[target], args.classes)
    return Samples(
        X=table[variables],
        y=y,
        classes=classes,
        sample_weight=None if weights is None else table[weights],
        groups=None if args.groups is None else table[args.groups],
        covariates=table[covariates] if covariates else None,
        dropped=dropped,
    )


def require_columns(table: pd.DataFrame, names: Iterable[str]) -> None:
    for name in names:
        if name not in table.columns:
            known = {column.casefold(): column for column in table.columns}
            close = [known[key] for key in get_close_matches(name.casefold(), known)]
            hint = f"Similar: {listing(close)}" if close else f"There are {listing(table, 12)}"
            raise ValueError(f"There is no column {name!r}. {hint}.")


def drop_missing(table: pd.DataFrame, args: Namespace, dropped: dict[str, str]) -> pd.DataFrame:
    """The complete rows, if the user allows dropping the others."""
    blank = table.isna()
    rows, counts = blank.any(axis=1).to_numpy(), blank.sum()
    if not rows.any():
        return table
    where = listing((f"{name!r} ({n:,})" for name, n in counts[counts > 0].items()), quote=False)
    finding = (
        f"{rows.sum():,} of {len(table):,} samples ({listing(table.index[rows], 4)}) have missing "
        f"values, in {where}"
    )
    if rows.all():
        raise ValueError(f"{finding}. Fill in or exclude those columns.")
    if not args.drop_missing:
        raise ValueError(f"{finding}. Fill them in, or give --drop-missing to leave those out.")
    print(f"{finding}, and were left out.")
    for name, column in blank[rows].idxmax(axis=1).items():
        dropped[str(name)] = f"a missing value in {column}"
    return table[~rows]


def _add_metadata(
    table: pd.DataFrame,
    args: Namespace,
    named: list[str],
    as_text: list[str],
    dropped: dict[str, str],
) -> pd.DataFrame:
    """The samples that have metadata, with the named columns that only the metadata has."""
    wanted = [name for name in dict.fromkeys(named) if name not in table.columns]
    if not wanted:
        raise ValueError("No option names a column of --metadata, so it would not be used.")
    if isinstance(table.index, pd.RangeIndex):
        raise ValueError("--metadata is joined by sample id, but FILE has none; give --id-column.")
    metadata = read_table(
        args.metadata,
        orientation="samples-in-rows",
        id_column=0,
        text_columns=as_text,
        decimal=args.decimal,
        encoding=args.encoding,
    )
    require_columns(metadata, wanted)
    rows, unused = join_by_id(table.index, metadata[wanted], "the metadata")
    if unused:
        print(f"Ids that are in the metadata alone: {listing(unused)}.")
    if absent := table.index.delete(rows.index.tolist()).tolist():
        print(f"{len(absent):,} samples have no metadata, and were left out: {listing(absent)}.")
        dropped.update(dict.fromkeys(absent, "its id is not in the metadata"))
    return table.iloc[rows.index].assign(**{name: rows[name].array for name in wanted})


def _as_numbers(column: pd.Series) -> pd.Series:
    """A column of text as numbers, if every label is one."""
    numbers = {label: as_number(str(label).replace(",", ".")) for label in column.unique()}
    if None in numbers.values():
        return column
    values = column.map(numbers)
    return values.astype(np.int64) if (values % 1 == 0).all() else values


def _outcome(column: pd.Series, words: list[str] | None) -> tuple[pd.Series, list[Any] | None]:
    """The outcome, and --classes as its labels. Commas may separate the classes too."""
    y = _as_numbers(column)
    if words is None:
        return y, None
    if len(words) == 1:
        words = words[0].split(",")
    classes = pd.Series([word.strip() for word in words])
    classes = _as_numbers(classes) if y.dtype.kind in "if" else classes
    if absent := [label for label in classes if not (y == label).any()]:
        print(f"No sample has the class {listing(absent)}.")
    return y, classes.tolist()
