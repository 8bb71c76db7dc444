"""Read what the shared options name, and say what was read."""

from argparse import Namespace
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordhinge._inputs import listing
from ordhinge._inputs.frames import has_ids
from ordhinge._inputs.labels import as_number
from ordhinge._inputs.lineages import Taxonomy
from ordhinge.data import read_table
from ordhinge.data.join import join_by_id, join_tables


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
    metadata: pd.DataFrame | None  # all its columns; blank for a sample that it lacks
    dropped: dict[str, str]  # the reason, by sample id

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """X, split by file."""
        return {name: self.X[columns] for name, columns in self.columns_by_file.items() if columns}

    @property
    def repeated_id(self) -> str | None:
        """The name of the id column, if some id is in several rows."""
        return None if self.X.index.is_unique else str(self.X.index.name or "id")


def read_file(args: Namespace, text_columns: Collection[str] = ()) -> pd.DataFrame:
    """FILE. Rows without ids are numbered from 1."""
    return _read(args.file, args, text_columns)


def _read(path: Path, args: Namespace, text_columns: Collection[str]) -> pd.DataFrame:
    names = ("orientation", "id_column", "sheet", "decimal", "encoding")
    table = read_table(path, text_columns=text_columns, **{n: vars(args)[n] for n in names})
    ids = f", with ids such as {table.index[0]!r}" if has_ids(table.index) else ""
    print(f"Read {len(table):,} samples and {table.shape[1]:,} columns{ids}.")
    return table if ids else table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))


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
    paths = args.file if isinstance(args.file, list) else [args.file]
    tables = {n: _read(path, args, as_text) for n, path in zip(_stems(paths), paths, strict=True)}
    dropped: dict[str, str] = {}
    if len(tables) > 1:
        tables, dropped = join_tables(tables)
        table = pd.concat(tables.values(), axis=1)
        parts = (part.attrs.get("taxonomy", {}).items() for part in tables.values())
        table.attrs["taxonomy"] = Taxonomy(item for items in parts for item in items)
    else:
        (table,) = tables.values()
    if table.index.name in roles and table.index.name not in table:
        table = table.reset_index().set_axis(table.index.rename(None))
    variables, metadata = list(table.columns), None
    if args.metadata is not None:
        wanted = [name for name in dict.fromkeys([*roles, *args.columns]) if name not in table]
        if not wanted and not all_metadata:
            raise ValueError("No option names a column of --metadata, so it would not be used.")
        table, metadata = _add_metadata(table, args, wanted, as_text, dropped)
    excluded = [name for name in args.exclude if name != table.index.name]
    require_columns(table, [*roles, *args.columns, *excluded, *args.categorical])
    set_aside = {*roles, *args.exclude}
    variables = [name for name in args.columns or variables if name not in set_aside]
    table = table[variables + roles]
    table = drop_missing(table, args, dropped, allowed=variables if blanks else ())
    for name in set(args.categorical) & set(table.columns) - {target}:
        table[name] = _as_numbers(table[name]).astype("category")
    y, classes = (None, None) if target is None else _outcome(table[target], args.classes)
    home = {column: name for name, part in tables.items() for column in part.columns}
    columns_by_file: dict[str, list[str]] = {name: [] for name in tables}
    for column in variables:
        columns_by_file.setdefault(home.get(column, "metadata"), []).append(column)
    return Samples(
        X=table[variables],
        columns_by_file=columns_by_file,
        y=y,
        classes=classes,
        sample_weight=None if weights is None else table[weights],
        groups=None if args.groups is None else table[args.groups],
        by=None if by is None else table[by],
        covariates=table[covariates] if covariates else None,
        metadata=None if metadata is None else metadata.reindex(table.index),
        dropped=dropped,
    )


def _stems(paths: list[Path]) -> list[str]:
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    return stems if len(set(stems)) == len(stems) else list(map(str, paths))


def require_columns(table: pd.DataFrame, names: Iterable[str]) -> None:
    for name in names:
        if name not in table.columns:
            known = {column.casefold(): column for column in table.columns}
            close = [known[key] for key in get_close_matches(name.casefold(), known)]
            hint = f"Similar: {listing(close)}" if close else f"There are {listing(table, 12)}"
            raise ValueError(f"There is no column {name!r}. {hint}.")


def drop_missing(
    table: pd.DataFrame, args: Namespace, dropped: dict[str, str], allowed: Collection[str] = ()
) -> pd.DataFrame:
    """The complete rows, if the user allows dropping the others. Else `allowed` may have blanks."""
    blank = (table if args.drop_missing else table.drop(columns=list(allowed))).isna()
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
    wanted: list[str],
    as_text: list[str],
    dropped: dict[str, str],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table with the wanted columns of the metadata, and all the metadata by sample id."""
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
    rows, unused = join_by_id(table.index, metadata, "the metadata")
    if unused:
        print(f"Ids that are in the metadata alone: {listing(unused)}.")
    metadata = rows.set_axis(table.index[rows.index])
    if not wanted:
        return table, metadata
    if absent := table.index.delete(rows.index.tolist()).tolist():
        print(f"{len(absent):,} samples have no metadata, and were left out: {listing(absent)}.")
        dropped.update(dict.fromkeys(absent, "its id is not in the metadata"))
    return table.iloc[rows.index].assign(**{name: rows[name].array for name in wanted}), metadata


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
