"""Lineages from a file or from a Python object, attached to a table's variables."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ordhinge._inputs import as_pandas, listing
from ordhinge._inputs.frames import has_ids
from ordhinge._inputs.lineages import (
    Taxonomy,
    as_lineage,
    is_lineage,
    taxonomy_columns,
    taxonomy_from_columns,
)
from ordhinge.data.delimited import parse
from ordhinge.data.formats import qiime, unwrap
from ordhinge.data.layout import Layout
from ordhinge.data.source import Source, read_bytes


def as_taxonomy(given: Any, encoding: str = "utf-8-sig") -> Taxonomy:
    """Lineages by name, from a file, a mapping, a Series, or a DataFrame of lineages or ranks."""
    if isinstance(given, Taxonomy):
        return given
    if isinstance(given, str | PathLike):
        try:
            return as_taxonomy(
                _read(Source(read_bytes(Path(given).expanduser()), encoding=encoding))
            )
        except ValueError as error:
            raise ValueError(f"The taxonomy {given} cannot be used: {error}") from None
    given = as_pandas(given)
    if isinstance(given, pd.DataFrame):
        if not has_ids(given.index) and given.shape[1] > 1:
            given = given.set_index(given.columns[0])
        if not taxonomy_columns(given.columns):
            raise ValueError(
                "a taxonomy needs a column named Taxon or Taxonomy, or columns named Kingdom to "
                f"Species, but this one has {listing(given.columns) or 'none'}."
            )
        taxonomy = taxonomy_from_columns(given)
    elif isinstance(given, Mapping | pd.Series):
        taxonomy = Taxonomy((str(name), as_lineage(lineage)) for name, lineage in given.items())
    else:
        raise TypeError(
            "taxonomy must be a path, a DataFrame, or a Series or dict of lineages by name, not a "
            f"{type(given).__name__}."
        )
    if len(taxonomy) < len(given):
        names = pd.Index(given).astype(str) if isinstance(given, Mapping) else given.index
        raise ValueError(f"names repeat in the taxonomy: {listing(names[names.duplicated()])}.")
    return taxonomy


def _read(source: Source) -> pd.DataFrame:
    source = qiime.unpack_taxonomy(source) or unwrap(source)
    if qiime.has_directives(source):
        source, *_ = qiime.without_comments(source)
    head = source.head
    cells = next((cells for cells in head.rows if not cells[0].startswith("#")), head.rows[0])
    k = head.rows.index(cells)
    has_header = any(taxonomy_columns(above) for above in head.rows[: k + 1])
    if not has_header and len(cells) > 1 and is_lineage(cells[1]):
        # mothur's .taxonomy, Greengenes and QIIME 1 have an id, a lineage and perhaps scores.
        names = ["id", "Taxon", *(f"score {j}" for j in range(2, max(map(len, head.rows))))]
        layout = Layout(head.separator, names, head.lines[k] - 1, head.rows[k:])
    else:
        layout = source.layout
    ranks = taxonomy_columns(layout.names[1:])
    others = [name for name in layout.names if name]  # as text, so that no score can be misread
    table = parse(source, 0, others, layout)
    return table[ranks] if ranks else table


def attach(table: pd.DataFrame, taxonomy: Taxonomy, all_taxa: bool, notes: list[str]) -> None:
    """Put the lineages of the table's own variables in its `attrs`."""
    names = list(map(str, table.columns))
    absent = [name for name in names if name not in taxonomy]
    if len(absent) == len(names):
        raise ValueError(
            f"The taxonomy's names ({listing(taxonomy, 3)}) do not match the table's variables "
            f"({listing(names, 3)})."
        )
    notes.append(
        f"The taxonomy names {len(names) - len(absent):,} of the {len(names):,} variables"
        + (f"; it lacks {listing(absent, 3)}." if absent else ".")
    )
    taxa = (name for name in names if all_taxa or name in taxonomy)
    table.attrs["taxonomy"] = Taxonomy((name, taxonomy.get(name, "")) for name in taxa)
