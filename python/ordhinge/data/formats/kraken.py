"""Kraken 2's reports and Bracken's estimates. For Kraken's mpa layout, see `biobakery.py`."""

import io
import re

import pandas as pd

from ordhinge._inputs.lineages import UNCLASSIFIED
from ordhinge.data.delimited import parse
from ordhinge.data.source import Reading, Source

_ONE_REPORT = re.compile(rb" *\d+\.\d+(\t\d+){2}((\t\d+){2})?\t[URD-]\d*\t\d+\t")
_COMBINED = re.compile(rb"(#[^\n]*\n)*?(?=#?perc\ttot_all\ttot_lvl\t)")
_RANK_CODES = tuple("DKPCOFGS")


def read_reports(source: Source) -> Reading | None:
    """KrakenTools' `combine_kreports.py`: a tree drawn by indenting, with `<sample>_all` reads."""
    if _ONE_REPORT.match(source.text):
        raise ValueError(
            "it is Kraken's report of one sample. Join the samples' reports with KrakenTools' "
            "combine_kreports.py."
        )
    if not (comments := _COMBINED.match(source.text)):
        return None
    body = io.BytesIO(source.text[comments.end() :])
    report = pd.read_csv(body, sep="\t", quoting=3, keep_default_na=False)
    clades, ancestors = {}, list[tuple[int, str]]()
    for row, (code, name) in enumerate(zip(report["lvl_type"], report["name"], strict=True)):
        indent = len(name) - len(name.lstrip())
        ancestors = [(depth, level) for depth, level in ancestors if depth < indent]
        if code in _RANK_CODES:
            ancestors.append((indent, f"{code.lower()}__{name.strip()}"))
            clades[row] = "|".join(level for _, level in ancestors)
    reads = report.iloc[:, 3:].filter(regex="_all$").rename(columns=lambda name: name[:-4])
    table = reads.iloc[list(clades)].set_axis(list(clades.values()))
    # The unindented rows, `unclassified` and `root`, hold all the reads between them.
    total = reads[~report["name"].str.startswith(" ")].sum()
    table.loc[UNCLASSIFIED] = total - table[~table.index.str.contains("|", regex=False)].sum()
    return Reading(table, "combined Kraken 2 reports", taxa_in_rows=True)


def read_bracken(source: Source) -> Reading | None:
    """`combine_bracken_outputs.py`: each sample's reads are `<sample>_num`, beside `_frac`."""
    header = source.header
    if not {"name", "taxonomyid", "taxonomylvl"} <= header.keys():
        return None
    if "newestreads" in header:
        raise ValueError(
            "it is Bracken's estimate for one sample. Join the samples' files with Bracken's "
            "combine_bracken_outputs.py."
        )
    table = parse(source, header["name"])
    suffix = "_num" if any(name.endswith("_num") for name in table.columns) else "_frac"
    table = table.filter(regex=f"{suffix}$").rename(columns=lambda name: name.removesuffix(suffix))
    notes = [f"Took each sample's `{suffix}` column."]
    return Reading(table, "a Bracken table", taxa_in_rows=True, notes=notes)
