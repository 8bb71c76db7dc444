"""What R writes: DADA2's sequence table, phyloseq's `psmelt`, and the quotes of `write.table`."""

import re
from dataclasses import replace

from ordhinge._inputs.lineages import is_sequence, taxonomy_columns, taxonomy_from_columns
from ordhinge.data.delimited import parse
from ordhinge.data.source import Reading, Source, check_cells

# A line whose quotes each enclose a whole cell, with any quote inside it doubled.
_WELL_QUOTED = re.compile(rb'(?:[^"]|(?<![^\s,;])"(?:[^"]|"")*+"(?![^\s,;]))*+')


def with_doubled_quotes(source: Source) -> Source:
    r"""`write.table` puts a backslash before a quote inside a cell, where CSV doubles it."""
    if b'\\"' not in source.text:
        return source

    def doubled(line: bytes) -> bytes:
        if b'\\"' not in line or _WELL_QUOTED.fullmatch(line):
            return line
        changed = line.replace(b'\\"', b'""')
        return changed if _WELL_QUOTED.fullmatch(changed) else line

    return replace(
        source, data=b"\n".join(map(doubled, source.text.split(b"\n"))), encoding="utf-8"
    )


def read_sequence_table(source: Source) -> Reading | None:
    """DADA2 names each column by its sequence."""
    names = source.layout.names
    if len(names) < 2 or not all(map(is_sequence, names[1:])):
        return None
    return Reading(parse(source), "a DADA2 sequence table", taxa_in_rows=False)


def read_melted(source: Source) -> Reading | None:
    """`psmelt` gives a row for each taxon in each sample, with the metadata and ranks beside it."""
    if not {"OTU", "Sample", "Abundance"} <= set(source.layout.names):
        return None
    row_numbers = not source.layout.names[0]
    rows = parse(source, 0 if row_numbers else False, ["OTU", "Sample"]).set_index("Sample")
    reads = rows.set_index("OTU", append=True)["Abundance"]
    if reads.index.has_duplicates:
        raise ValueError("it is phyloseq's long table, but has some taxon twice in one sample.")
    samples, taxa = rows[~rows.index.duplicated()], rows.drop_duplicates("OTU").set_index("OTU")
    check_cells(len(samples), len(taxa))
    # A pair with no row has no reads: zeros are often filtered out of such a table.
    table = reads.unstack(fill_value=0).rename_axis(index="sample", columns=None)
    if taxonomy := taxonomy_from_columns(taxa):
        table.attrs["taxonomy"] = taxonomy
    metadata = samples.drop(columns=["OTU", "Abundance", *taxonomy_columns(rows.columns)])
    return Reading(table, "phyloseq's long table", False, None if metadata.empty else metadata)
