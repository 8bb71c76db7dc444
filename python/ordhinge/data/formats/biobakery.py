"""The merged tables of MetaPhlAn 2 to 4, whose layout Kraken 2 also writes, and of HUMAnN.

Both list wholes beside their parts; `data/ranks.py` settles that.
"""

import re
from dataclasses import replace

from ordhinge._inputs.labels import name_key
from ordhinge._inputs.lineages import is_lineage
from ordhinge.data.delimited import parse
from ordhinge.data.ranks import is_stratum
from ordhinge.data.source import Reading, Source

_TAXON_NUMBERS = ("ncbitaxid", "cladetaxid")
_FUNCTIONS = re.compile(r"# ?(Pathway|Gene Family|Reaction)")
_UNIT = re.compile(r"_(Abundance|Coverage)(-[A-Za-z]+)*$")


def read_clades(source: Source) -> Reading | None:
    """A row for each clade, named `k__Bacteria|p__Firmicutes`."""
    layout, header = source.layout, source.header
    names = [cells[0] for cells in layout.rows]
    if 2 * sum(map(is_lineage, names)) <= len(names) or not any("|" in name for name in names):
        return None
    if header.keys() & {"relativeabundance", "metaphlan2analysis"} or is_lineage(layout.names[0]):
        raise ValueError(
            "it is the profile of one sample. Join the samples' profiles with MetaPhlAn's "
            "merge_metaphlan_tables.py or KrakenTools' combine_mpa.py."
        )
    if name_key(names[0]) == "sampleid":  # MetaPhlAn 2 merges each profile's header in as a row
        layout = replace(layout, body_line=layout.body_line + 1, rows=layout.rows[1:])
    numbers = [header[key] for key in _TAXON_NUMBERS if key in header]
    table = parse(source, 0, numbers, layout)
    for name in numbers:
        del table[name]
    return Reading(
        table, "a table of clades, as MetaPhlAn and Kraken 2 write it", taxa_in_rows=True
    )


def read_humann(source: Source) -> Reading | None:
    """A row for each function, followed by rows named `function|g__Genus.s__Species`."""
    layout = source.layout
    if not (_FUNCTIONS.match(layout.names[0]) or any(is_stratum(row[0]) for row in layout.rows)):
        return None
    table, notes = parse(source, 0), []
    units = [_UNIT.search(name) for name in table.columns]
    if len(suffixes := {unit and unit[0] for unit in units}) == 1 and (suffix := suffixes.pop()):
        table.columns = table.columns.str.removesuffix(str(suffix))
        notes.append(f"Took `{suffix}` off the sample ids.")
    return Reading(table, "a HUMAnN table", taxa_in_rows=True, notes=notes)
