"""Split what was read by the roles that the options give its columns."""

import re
from argparse import Namespace
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordhinge._inputs import listing
from ordhinge._inputs.labels import as_number
from ordhinge.cli.files import read_files, require_columns


@dataclass
class Samples:
    """Tables with the same rows. A role that no option named is None."""

    X: pd.DataFrame  # the variables of all files
    columns_by_file: dict[str, list[str]]  # X's columns, under each file's name without suffixes
    y: pd.Series | None
    classes: list[Any] | None
    sample_weight: pd.Series | None
    groups: pd.Series | None
    by: pd.Series | None
    covariates: pd.DataFrame | None
    unused: pd.DataFrame  # the files' columns that --columns or --exclude left out
    metadata: pd.DataFrame | None  # all its columns; blank for a sample that it lacks
    dropped: dict[str, str]  # the reason, by sample id

    @property
    def tables(self) -> pd.DataFrame | dict[str, pd.DataFrame]:
        """X, split by file if it comes from several."""
        files = self.columns_by_file
        return {name: self.X[files[name]] for name in files} if len(files) > 1 else self.X


def read_samples(args: Namespace, *, blanks: bool = False, all_metadata: bool = False) -> Samples:
    """The files and their metadata, split by the roles that the options give their columns.

    With `blanks`, variables may have missing values. `all_metadata` says that the command uses
    the metadata even if no option names a column of it.
    """
    target, weights, by = map(vars(args).get, ("target", "weights", "by"))
    covariates = vars(args).get("covariates", [])
    roles = [name for name in (target, weights, by, args.groups, *covariates) if name is not None]
    if len(set(roles)) < len(roles):
        raise ValueError(f"A column is named twice among {listing(roles)}; it can have one role.")
    as_text = [name for name in (target, by, args.groups, *args.categorical) if name is not None]
    files = read_files(args, [*roles, *args.columns], as_text, all_metadata)
    table, dropped = files.table, files.dropped
    excluded = [name for name in args.exclude if name != table.index.name]
    require_columns(table, [*roles, *args.columns, *excluded, *args.categorical])
    set_aside = {*roles, *args.exclude}
    variables = [name for name in args.columns or files.home if name not in set_aside]
    used = {*variables, *roles}
    unused = table[[name for name in files.home if name not in used]]
    if table.columns.tolist() != variables + roles:
        table = table[variables + roles]
    complete = complete_rows(table, args, dropped, allowed=variables if blanks else ())
    table = (table if complete.all() else table[complete]).copy(deep=False)
    for name in set(args.categorical) & set(table.columns) - {target}:
        table[name] = _as_categories(table[name])
    if args.levels:
        _order_ratings(table, [*variables, *([target] if target else [])], _items(args.levels))
    y, classes = (None, None) if target is None else _outcome(table[target], args.classes)
    columns_by_file: dict[str, list[str]] = {name: [] for name in files.home.values()}
    for column in variables:
        columns_by_file.setdefault(files.home.get(column, "metadata"), []).append(column)
    metadata = files.metadata
    if metadata is not None:  # where ids repeat, so do their rows
        metadata = metadata[~metadata.index.duplicated()].reindex(table.index)
    return Samples(
        X=table.iloc[:, : len(variables)],
        columns_by_file={name: columns for name, columns in columns_by_file.items() if columns},
        y=y,
        classes=classes,
        sample_weight=None if weights is None else table[weights],
        groups=None if args.groups is None else table[args.groups],
        by=None if by is None else table[by],
        covariates=table[covariates] if covariates else None,
        unused=unused[complete],
        metadata=metadata,
        dropped=dropped,
    )


def complete_rows(
    table: pd.DataFrame, args: Namespace, dropped: dict[str, str], allowed: Collection[str] = ()
) -> np.ndarray:
    """Which rows to use. Without --drop-missing, a blank outside `allowed` is an error."""
    blank = table.isna()
    if not args.drop_missing:
        blank = blank.drop(columns=list(allowed))
    rows, counts = blank.any(axis=1).to_numpy(), blank.sum()
    if not rows.any():
        return ~rows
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
    return ~rows


def _items(words: list[str]) -> list[str]:
    """Commas may part the items of a list too."""
    return [word.strip() for word in (words[0].split(",") if len(words) == 1 else words)]


def _order_ratings(table: pd.DataFrame, names: list[str], levels: list[str]) -> None:
    """Make each text column that is rated in `levels` an ordered categorical."""
    if len(set(levels)) < len(levels):
        raise ValueError(f"--levels names a level twice: {listing(levels, 12)}.")
    rated = []
    for name in (name for name in names if table[name].dtype.kind == "O"):
        column = table[name].dropna().astype(str)
        known = column.isin(levels)
        if known.mean() > 0.5 and not known.all():
            strays = listing(column[~known].unique())
            raise ValueError(f"Column {name!r} has values that are not in --levels: {strays}.")
        if known.all():
            table[name] = pd.Categorical(table[name].astype("string"), levels, ordered=True)
            rated.append(name)
    if not rated:
        raise ValueError(f"No column is rated in the --levels {listing(levels, 12)}.")
    print(f"Rated {' < '.join(levels)}: {listing(rated)}.")


def _as_numbers(column: pd.Series) -> pd.Series:
    """A column of text as numbers, if every label is one."""
    numbers = {label: as_number(str(label).replace(",", ".")) for label in column.unique()}
    if None in numbers.values():
        return column
    values = column.astype(object).map(numbers)
    return values.astype(np.int64) if (values % 1 == 0).all() else values


def _as_categories(column: pd.Series) -> pd.Series:
    """Codes in the order of their numbers, unless two are one number, as 1.1 and 1.10 are."""
    numbers = _as_numbers(column)
    codes = {re.sub(r"[.,]0+$", "", str(label)) for label in column.dropna().unique()}
    return (numbers if numbers.nunique() == len(codes) else column).astype("category")


def _outcome(column: pd.Series, words: list[str] | None) -> tuple[pd.Series, list[Any] | None]:
    """The outcome, and --classes as its labels."""
    y = _as_numbers(column)
    if words is None:
        return y, None
    classes = pd.Series(_items(words))
    classes = _as_numbers(classes) if y.dtype.kind in "if" else classes
    if absent := [label for label in classes if not (y == label).any()]:
        print(f"No sample has the class {listing(absent)}.")
    return y, classes.tolist()
