"""Read the files that the shared options name into one table, and say what was read."""

from argparse import Namespace
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from ordhinge._inputs import listing
from ordhinge._inputs.frames import has_ids
from ordhinge._inputs.labels import as_number
from ordhinge._inputs.lineages import Taxonomy
from ordhinge.cli.options import typed
from ordhinge.data.join import join_by_id, join_tables
from ordhinge.data.read import NO_LINEAGES, read_file
from ordhinge.data.source import Reading


@dataclass
class Files:
    table: pd.DataFrame  # the files side by side, then the columns taken from the metadata
    home: dict[str, str]  # for each column of the files, its file's name without suffixes
    metadata: pd.DataFrame | None  # all its columns, for those samples that it has
    dropped: dict[str, str]  # the reason, by sample id


def read_files(
    args: Namespace, named: Collection[str], as_text: Collection[str], all_metadata: bool = False
) -> Files:
    """The samples that --where keeps. `named` columns that no file has come from the metadata."""
    paths, taxonomies = _as_list(args.file), _as_list(args.taxonomy)
    if len(taxonomies) > len(paths):
        raise ValueError("--taxonomy names more files than there are tables; give one for each.")
    readings = [_read(*pair, args, as_text) for pair in zip_longest(paths, taxonomies)]
    if args.rank and not any(reading.table.attrs.get("taxonomy") for reading in readings):
        raise ValueError(NO_LINEAGES)
    files = _side_by_side(paths, readings)
    table, conditions = files.table, _conditions(args.where)
    named = list(dict.fromkeys([*named, *conditions]))
    if table.index.name in named and table.index.name not in table:
        files.table = table = table.assign(**{str(table.index.name): table.index})
    wanted = [name for name in named if name not in table]
    metadata = next((found.metadata for found in readings if found.metadata is not None), None)
    if args.metadata is not None:
        if not wanted and not all_metadata:
            raise ValueError("No option names a column of --metadata, so it would not be used.")
        metadata = _read_metadata(args, as_text)
    if metadata is not None:
        _add_metadata(files, metadata, wanted)
    require_columns(files.table, conditions)
    for name, values in conditions.items():
        _keep_where(files, name, values)
    return files


def require_columns(table: pd.DataFrame, names: Iterable[str]) -> None:
    for name in names:
        if name not in table.columns:
            known = {column.casefold(): column for column in table.columns}
            close = [known[key] for key in get_close_matches(name.casefold(), known)]
            hint = f"Similar: {listing(close)}" if close else f"There are {listing(table, 12)}"
            raise ValueError(f"There is no column {name!r}. {hint}.")


def _as_list(paths: Path | list[Path] | None) -> list[Path]:
    return [paths] if isinstance(paths, Path) else paths or []


def _read(path: Path, taxonomy: Path | None, args: Namespace, as_text: Collection[str]) -> Reading:
    names = ("rank", "orientation", "id_column", "sheet", "decimal", "encoding")
    options = {name: vars(args)[name] for name in names}
    reading = read_file(path, taxonomy=taxonomy, text_columns=as_text, **options)
    table = reading.table
    ids = f", with ids such as {table.index[0]!r}" if has_ids(table.index) else ""
    print(
        f"Read {len(table):,} samples and {table.shape[1]:,} columns{ids}, from {path.name} "
        f"({reading.format})."
    )
    for note in reading.notes:
        print(f"  {note.replace('sheet=', '--sheet')}")
    return reading


def _side_by_side(paths: list[Path], readings: list[Reading]) -> Files:
    """Rows without ids are numbered from 1."""
    stems = [typed(Path(path.name.removesuffix(".gz")).stem) for path in paths]
    names = stems if len(set(stems)) == len(stems) else [typed(str(path)) for path in paths]
    if len(set(names)) < len(names):
        raise ValueError(f"A file is named twice among {listing(names)}.")
    tables = {name: reading.table for name, reading in zip(names, readings, strict=True)}
    dropped: dict[str, str] = {}
    if len(tables) == 1:
        (table,) = tables.values()
        if not has_ids(table.index):
            table.index = pd.RangeIndex(1, len(table) + 1, name="row")
    else:
        if unnamed := [name for name, part in tables.items() if not has_ids(part.index)]:
            raise ValueError(f"Files are joined by sample id, but {unnamed[0]} has none.")
        tables, dropped = join_tables(tables)
        table = pd.concat(tables.values(), axis=1)
        parts = (part.attrs.get("taxonomy", {}).items() for part in tables.values())
        table.attrs["taxonomy"] = Taxonomy(item for items in parts for item in items)
        others = f"; {len(dropped):,} others were left out ({listing(dropped, 3)})" * bool(dropped)
        print(f"{len(table):,} samples are in every file{others}.")
    home = {column: name for name, part in tables.items() for column in part.columns}
    return Files(table, home, None, dropped)


def _read_metadata(args: Namespace, as_text: Collection[str]) -> pd.DataFrame:
    reading = read_file(
        args.metadata,
        orientation="samples-in-rows",
        id_column=0,
        text_columns=as_text,
        decimal=args.decimal,
        encoding=args.encoding,
    )
    n_samples, n_columns = reading.table.shape
    what = f"{n_columns:,} columns for {n_samples:,} samples"
    print(f"Read {what} from {args.metadata.name} ({reading.format}).", *reading.notes, sep="\n  ")
    return reading.table


def _add_metadata(files: Files, metadata: pd.DataFrame, wanted: list[str]) -> None:
    """If a column is wanted of the metadata, only the samples that it has are kept."""
    table = files.table
    if isinstance(table.index, pd.RangeIndex):
        raise ValueError("--metadata is joined by sample id, but FILE has none; give --id-column.")
    if absent := [name for name in wanted if name not in metadata]:
        require_columns(pd.DataFrame(columns=[*metadata.columns, *table.columns]), absent)
    rows, unused = join_by_id(table.index, metadata, "the metadata")
    if unused := [name for name in unused if name not in files.dropped]:
        print(f"Ids that are in the metadata alone: {listing(unused)}.")
    files.metadata = rows.set_axis(table.index[rows.index])
    if not wanted:
        return
    if lacking := table.index.delete(rows.index.tolist()).tolist():
        print(f"{len(lacking):,} samples have no metadata, and were left out: {listing(lacking)}.")
        files.dropped.update(dict.fromkeys(lacking, "its id is not in the metadata"))
        table = table.iloc[rows.index]
    files.table = table.assign(**{name: rows[name].array for name in wanted})


def _conditions(words: list[str]) -> dict[str, list[str]]:
    """The values that --where allows, by column."""
    conditions: dict[str, list[str]] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals:
            raise ValueError(f"--where takes COLUMN=VALUE, not {word!r}.")
        conditions.setdefault(name.strip(), []).append(value.strip())
    return conditions


def _keep_where(files: Files, name: str, values: list[str]) -> None:
    """A column with one value left says nothing, so it is no longer among the files' variables."""
    codes, labels = pd.factorize(files.table[name])
    numeric = files.table[name].dtype.kind in "iuf"
    chosen: set[int] = set()
    for value in values:
        wanted = as_number(value) if numeric else value
        found = [
            k for k, label in enumerate(labels) if wanted == (label if numeric else str(label))
        ]
        if not found:
            raise ValueError(f"No sample has {name} = {value!r}; there are {listing(labels, 12)}.")
        chosen.update(found)
    keep = np.isin(codes, list(chosen))
    print(
        f"Kept the {keep.sum():,} of {len(keep):,} samples where {name} is {' or '.join(values)}."
    )
    files.table = files.table[keep]
    if len(chosen) == 1:
        files.home.pop(name, None)
