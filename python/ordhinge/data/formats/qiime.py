"""QIIME 2's artifacts and metadata files, and the classic table of QIIME 1 and `biom convert`."""

import csv
import io
import re
import zlib
from dataclasses import replace
from zipfile import BadZipFile

import pandas as pd

from ordhinge._inputs.ids import FEATURE_IDS
from ordhinge._inputs.labels import as_number, is_missing_term, listing, name_key
from ordhinge._inputs.lineages import taxonomy_columns
from ordhinge.data.delimited import parse
from ordhinge.data.formats import biom
from ordhinge.data.layout import clean
from ordhinge.data.source import Reading, Source

_SAMPLE_IDS = {"id", "sampleid", "samplename"}  # the headers that its specification allows
_TAXONOMY_EXTRAS = {*FEATURE_IDS, "", "asv", "otu", "size", "confidence", "consensus"}
_IS_TAXONOMY = "it is a taxonomy, not a table of samples. Give it beside the table, with taxonomy=."


def read_artifact(source: Source) -> Reading | None:
    """A `.qza` is a zip of one folder, with its type in `metadata.yaml` and files in `data/`."""
    kind = _artifact_type(source)
    if kind is None:
        return None
    if kind == "FeatureData[Taxonomy]":
        raise ValueError(_IS_TAXONOMY)
    table = _member(source, "data/feature-table.biom") if kind.startswith("FeatureTable") else None
    if table is None or (reading := biom.read(Source(table))) is None:
        raise ValueError(f"it holds QIIME 2's {kind}, not a FeatureTable.")
    return replace(reading, format="a QIIME 2 feature table")


def unpack_taxonomy(source: Source) -> Source | None:
    """The TSV file inside a taxonomy artifact."""
    kind = _artifact_type(source)
    if kind is None:
        return None
    if (taxonomy := _member(source, "data/taxonomy.tsv")) is None:
        raise ValueError(f"it holds QIIME 2's {kind}, not a FeatureData[Taxonomy].")
    return Source(taxonomy)


def _artifact_type(source: Source) -> str | None:
    match = re.search(rb"^type: (.*)", _member(source, "metadata.yaml") or b"", re.MULTILINE)
    return match[1].decode().strip() if match else None


def _member(source: Source, path: str) -> bytes | None:
    """A file of the artifact itself, and not of the provenance below it."""
    if source.archive is None:
        return None
    names = [name for name in source.archive.namelist() if name.partition("/")[2] == path]
    try:
        return source.archive.read(names[0]) if names else None
    except (BadZipFile, zlib.error) as error:
        raise ValueError(f"it is not a whole .qza file ({error}).") from None


def refuse_taxonomy(source: Source) -> None:
    keys = set(source.header)
    ranks = set(taxonomy_columns(keys))
    if keys - ranks <= _TAXONOMY_EXTRAS and (len(ranks) > 2 or ranks & {"taxon", "taxonomy"}):
        raise ValueError(_IS_TAXONOMY)


def read_classic(source: Source) -> Reading | None:
    """Taxa in rows under `#OTU ID`, with an optional column of lineages."""
    if not source.header.keys() & FEATURE_IDS or source.id_column is not None:
        return None
    return Reading(parse(source), "a classic QIIME table", taxa_in_rows=True)


def read_metadata(source: Source) -> Reading | None:
    """Below an id header, a row that starts with `#` is a comment, or with `#q2:` a directive."""
    if not has_directives(source):
        first = next((cells[0] for cells in source.head.rows if not _is_comment(cells)), "")
        # In a CSV file that merely has a column `id`, `#12` is more likely an id than a comment.
        plain_csv = first.casefold() == "id" and source.head.separator != "\t"
        if name_key(first) not in _SAMPLE_IDS or plain_csv or not re.search(rb'\n"?#', source.text):
            return None
    source, directives, n_comments = without_comments(source)
    types = {name: kind.casefold() for name, kind in directives.get("#q2:types", {}).items()}
    categorical = [name for name, kind in types.items() if kind == "categorical"]
    table = parse(source, text_columns=categorical)
    for name in set(types) & set(table.columns) - set(source.text_columns):
        if name in categorical:
            insdc = directives.get("#q2:missing", {}).get(name) == "INSDC:missing"
            table[name] = _as_categories(table[name], insdc)
        elif types[name] == "numeric" and table[name].dtype.kind == "O":
            table[name] = _as_numbers(table[name])
    notes = [f"Skipped {n_comments:,} comment lines among its rows."] if n_comments else []
    return Reading(table, "QIIME 2 metadata", notes=notes)


def has_directives(source: Source) -> bool:
    return any(cells[0].startswith("#q2:") for cells in source.head.rows)


def _is_comment(cells: list[str]) -> bool:
    first = cells[0].strip()
    is_header = name_key(first) in _SAMPLE_IDS | FEATURE_IDS and not first.startswith("# ")
    return first.startswith("#") and not is_header


def without_comments(source: Source) -> tuple[Source, dict[str, dict[str, str]], int]:
    """The source with those rows blank, each directive's values by column, and the comments."""
    separator, text = source.head.separator, io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    above: list[str] = []  # the header, for a directive
    directives, n_comments = {}, 0
    lines = io.StringIO(source.text.decode())
    for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        if cells and _is_comment(cells):
            if (key := clean(cells[0])).startswith("#q2:"):
                directives[key] = {clean(a): clean(b) for a, b in zip(above, cells, strict=False)}
            else:
                n_comments += bool(above)
            cells = []
        above = cells if any(cells) else above
        writer.writerow(cells)
    return replace(source, data=text.getvalue().encode(), encoding="utf-8"), directives, n_comments


def _as_categories(column: pd.Series, insdc: bool) -> pd.Categorical:
    labels = [label for label in column.dropna().unique() if not (insdc and is_missing_term(label))]
    numbered = None not in map(as_number, labels)
    order = sorted(labels, key=float if numbered else str.casefold)
    return pd.Categorical(column.where(column.isin(labels)), order)


def _as_numbers(column: pd.Series) -> pd.Series:
    """A numeric column that the general reader left as text has no number, or has a word."""
    words = [label for label in column.dropna().unique() if as_number(label) is None]
    if words := [word for word in words if not is_missing_term(word)]:
        raise ValueError(f"#q2:types says {column.name!r} is numeric, but it has {listing(words)}.")
    return pd.to_numeric(column, errors="coerce")
