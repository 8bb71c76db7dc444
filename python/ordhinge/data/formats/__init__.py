"""A small reader for each format. Each returns None for a file that lacks its signature."""

from ordhinge.data.delimited import parse
from ordhinge.data.formats import (
    biobakery,
    biom,
    foreign,
    frames,
    kraken,
    mothur,
    qiime,
    r_exports,
    workbook,
)
from ordhinge.data.source import Reading, Source

_CONTAINERS = (qiime.read_artifact, biom.read, frames.read_h5ad, frames.read_parquet)
# Those that look at the first lines alone come before those that need a header and rows.
_TEXTS = (
    mothur.read_compressed_counts,
    kraken.read_reports,
    mothur.read_shared,
    mothur.read_counts,
    kraken.read_bracken,
    biobakery.read_humann,
    biobakery.read_clades,
    qiime.refuse_taxonomy,
    qiime.read_metadata,
    qiime.read_classic,
    r_exports.read_melted,
    r_exports.read_sequence_table,
)
_SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}


def read_format(source: Source) -> Reading:
    """The table of the first format whose signature the file has, or else as delimited text."""
    for reader in _CONTAINERS:
        if reading := reader(source):
            return reading
    text = unwrap(source)
    for reader in _TEXTS:
        if reading := reader(text):
            return reading
    if source.archive:
        return Reading(parse(text), "an Excel workbook")
    return Reading(parse(text), f"text separated by {_SEPARATORS[text.layout.separator]}")


def unwrap(source: Source) -> Source:
    """The source as delimited text with standard quotes."""
    if sheet := workbook.as_text(source):
        return sheet
    foreign.refuse(source)
    return r_exports.with_doubled_quotes(source)
