"""Lineages as the field's tools spell them: their ranks, and short labels for plots.

`k__Bacteria; p__Firmicutes` (QIIME), `k__Bacteria|p__Firmicutes` (MetaPhlAn, Kraken),
`D_0__Bacteria;D_1__Firmicutes` (SILVA 132) and `Bacteria(100);Firmicutes(98);` (mothur) all parse.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

from ordhinge._inputs.labels import BLANKS, name_key

RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
UNCLASSIFIED = "unclassified"
PREFIXES = dict(zip(RANKS, "dkpcofgst", strict=True))

_BY_PREFIX = {prefix: rank for rank, prefix in PREFIXES.items()} | {"sk": "domain"}
_BY_PREFIX |= {f"D_{k}": rank for k, rank in enumerate(RANKS[1:-1])}
_BY_HEADER = {rank: rank for rank in RANKS} | {"superkingdom": "domain"}
_BY_HEADER |= {f"rank{k}": rank for k, rank in enumerate(RANKS[1:-1], 1)}  # phyloseq's
_DOMAINS = {"archaea", "bacteria", "eukarya", "eukaryota", "fungi", "root", "viruses"}
_LINEAGE_HEADERS = {"taxonomy", "consensuslineage", "taxon", "lineage"}
_PREFIXED = re.compile(r"([a-z]|sk|D_\d+)__(.*)", re.DOTALL)
_CONFIDENCE = re.compile(r"\(\d{1,3}(\.\d+)?\)$")
# How classifiers fill the ranks that they could not reach.
_UNNAMED = re.compile(r"_*|unassigned|unclassified|unidentified|unknown", re.IGNORECASE)
_SEQUENCE = re.compile(r"[ACGTUN]{40,}", re.IGNORECASE)
_HASH = re.compile(r"[0-9a-f]{32,}")


class Taxonomy(dict[str, str]):
    """Lineages by variable name. pandas deep-copies `attrs` at every step; this is shared."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Level(NamedTuple):
    rank: str | None  # None between or below the ranks of RANKS
    name: str
    text: str  # the name with its prefix, as the lineage spells it


@lru_cache(maxsize=2**16)
def levels(lineage: str) -> tuple[Level, ...]:
    """The named levels, from the top. Without prefixes, they count from the kingdom down."""
    parts = [part.strip().strip('"') for part in _parts(lineage)]
    if all(_CONFIDENCE.search(part) for part in parts if part):
        parts = [_CONFIDENCE.sub("", part).strip('"') for part in parts]
    if parts[0].casefold() == "root":
        del parts[0]
    matches = [_PREFIXED.fullmatch(part) for part in parts]
    found: list[Level] = []
    for k, (part, match) in enumerate(zip(parts, matches, strict=True)):
        if match:
            rank, name = _BY_PREFIX.get(match[1]), match[2].strip()
        else:
            rank, name = (None if any(matches) or k > 6 else RANKS[k + 1]), part
        # mothur repeats the last name that it reached, as `Lachnospiraceae_unclassified`. Under a
        # new prefix, such a name is one of MetaPhlAn's clades.
        filler = name.endswith("_unclassified") and (
            not match or (found and found[-1].rank == rank)
        )
        if not (filler or name in BLANKS or _UNNAMED.fullmatch(name)):
            found.append(Level(rank, name, part))
    return tuple(found)


def _parts(lineage: str) -> list[str]:
    """The first separator is the only one, as names may contain the other."""
    separator = re.search("[;|]", lineage)
    return lineage.split(separator[0]) if separator else [lineage]


def spell(named: Sequence[Level], separator: str) -> str:
    """Levels as a lineage. Prefixes are added if the position of a name would not give its rank."""
    ranks = tuple("kingdom" if level.rank == "domain" else level.rank for level in named)
    in_place = ranks == RANKS[1:-1][: len(named)]
    return separator.join(
        f"{PREFIXES[rank]}__{text}" if rank and text == name and not in_place else text
        for rank, name, text in named
    )


def split_ranks(lineage: str) -> dict[str, str]:
    """The names by rank, from the top. Ranks that the lineage leaves empty are absent."""
    return {level.rank: level.name for level in levels(lineage) if level.rank}


def name_at(lineage: str, rank: str) -> str | None:
    """The name at a rank, if there is one. Domain and kingdom stand in for each other."""
    names = split_ranks(lineage)
    other = {"domain": "kingdom", "kingdom": "domain"}.get(rank, rank)
    return names.get(rank) or names.get(other)


def is_lineage(name: object) -> bool:
    """Whether a name spells a lineage: it has a rank's prefix, or starts from a domain."""
    if not isinstance(name, str) or not ("__" in name or ";" in name or "|" in name):
        return False
    first, *rest = _parts(name)
    if match := _PREFIXED.fullmatch(first):
        return match[1] in _BY_PREFIX or match[1] == "r"
    return bool(rest) and _is_top(first)


def _is_top(name: str) -> bool:
    """Whether a name is a domain, or stands for the reads that reached none."""
    plain = _CONFIDENCE.sub("", name).casefold()
    return plain in _DOMAINS or bool(plain and _UNNAMED.fullmatch(plain))


def is_sequence(name: object) -> bool:
    """Whether a name is DNA, as DADA2 names its variants."""
    return isinstance(name, str) and bool(_SEQUENCE.fullmatch(name))


def is_hash(name: object) -> bool:
    """Whether a name is the hash of a sequence, as QIIME 2 names its features."""
    return isinstance(name, str) and bool(_HASH.fullmatch(name))


def short_label(name: str, lineage: str = "") -> str:
    """A name for a plot: a lineage's lowest taxon, or an id with the lowest taxon of `lineage`."""
    if is_lineage(name):
        taxon = _lowest_taxon(name)
        stops_early = taxon and _parts(name)[-1] == UNCLASSIFIED
        return f"{taxon} (uncl.)" if stops_early else taxon or name
    brief = name[:6] if is_hash(name) else f"{name[:4]}…{name[-4:]}" if is_sequence(name) else name
    taxon = _lowest_taxon(lineage)
    return f"{taxon} {brief}" if taxon and taxon != brief.replace("_", " ") else brief


def short_labels(names: Iterable[str], taxonomy: Mapping[str, str] | None = None) -> list[str]:
    """`short_label` of each name. Labels that would be equal are numbered."""
    labels = [short_label(name, (taxonomy or {}).get(name, "")) for name in names]
    repeats, seen = Counter(labels), Counter[str]()
    for k, label in enumerate(labels):
        if repeats[label] > 1:
            seen[label] += 1
            labels[k] = f"{label} #{seen[label]}"
    return labels


def _lowest_taxon(lineage: str) -> str:
    found = levels(lineage)
    if not found:
        return ""
    name = found[-1].name
    # `coli` and `uncultured` mean nothing without the name above them.
    if name[0].islower() and len(found) > 1:
        name = f"{found[-2].name} {name}"
    return name.replace("_", " ")


def taxonomy_columns(names: Iterable[Any]) -> list[Any]:
    """Those of a table's columns that hold lineages or single ranks."""
    headers = _LINEAGE_HEADERS | _BY_HEADER.keys()
    return [name for name in names if name_key(name) in headers]


def taxonomy_from_names(names: Iterable[Any]) -> Taxonomy:
    """Names that are lineages are their own taxonomy."""
    words = [name for name in names if isinstance(name, str)]
    if not any(map(is_lineage, words)):
        return Taxonomy()
    return Taxonomy((name, name) for name in words if is_lineage(name) or _is_top(name))


def taxonomy_from_columns(table: Any) -> Taxonomy:
    """The lineages in a DataFrame of taxa: from its column of lineages, or its columns of ranks."""
    cells = {
        name_key(name): list(map(as_lineage, table[name].tolist()))
        for name in taxonomy_columns(table.columns)
    }
    ranks = {_BY_HEADER[key]: column for key, column in cells.items() if key in _BY_HEADER}
    whole = [column for key, column in cells.items() if key in _LINEAGE_HEADERS]
    if whole and (not ranks or any(";" in cell or "|" in cell for cell in whole[0])):
        lineages = whole[0]
    else:
        order = sorted(ranks, key=RANKS.index)
        rows = zip(*(ranks[rank] for rank in order), strict=True)
        lineages = [_from_ranks(order, names) for names in rows]
    return Taxonomy(zip(map(str, table.index), lineages, strict=False))


def _from_ranks(ranks: list[str], names: tuple[str, ...]) -> str:
    pairs = zip(ranks, names, strict=True)
    named = [level._replace(rank=rank) for rank, name in pairs for level in levels(name)[-1:]]
    return spell(named, "; ")


def as_lineage(value: Any) -> str:
    """One text for a lineage that may be text, a list of names with gaps, or missing."""
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, str):
        return value.strip()
    return "; ".join(map(as_lineage, value)).rstrip("; ") if isinstance(value, Iterable) else ""
