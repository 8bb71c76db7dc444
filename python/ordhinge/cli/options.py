"""Options that several commands share."""

import unicodedata
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from ordhinge._inputs.lineages import RANKS
from ordhinge.data.normalization import NORMALIZATIONS


def add_file_arguments(parser: ArgumentParser, *, several: bool = False) -> None:
    """FILE and how to read it, for `files.read_files`. With `several`, FILE is a list."""
    parser.add_argument(
        "file",
        type=Path,
        nargs="+" if several else None,
        metavar="FILE",
        help="a table: CSV, TSV, xlsx, Parquet, BIOM, .qza, .h5ad, or as mothur, MetaPhlAn, "
        "Kraken, Bracken, HUMAnN or DADA2 write it" + "; several are joined by sample id" * several,
    )
    repeatable: dict[str, Any] = {"nargs": "+", "action": "extend"} if several else {}
    group = parser.add_argument_group("reading FILE")
    group.add_argument(
        "--taxonomy",
        type=Path,
        metavar="FILE",
        help="the lineages of the variables" + "; one for each table, in their order" * several,
        **repeatable,
    )
    group.add_argument(
        "--rank",
        type=str.lower,
        choices=RANKS,
        metavar="RANK",
        help="sum taxa to it, such as genus",
    )
    group.add_argument(
        "--metadata",
        type=Path,
        metavar="FILE",
        help="a table, joined by sample id, in which to find the columns that other options name",
    )
    group.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help="keep only these samples; repeat it for further values or columns",
    )
    group.add_argument(
        "--orientation",
        choices=("auto", "samples-in-rows", "samples-in-columns"),
        default="auto",
        help="auto means rows, unless the format or the names show that the rows are taxa",
    )
    group.add_argument(
        "--id-column",
        metavar="COLUMN",
        help="the column of ids (default: the first, if it is text with no repeats or is named "
        "like an id)",
    )
    group.add_argument(
        "--no-id-column",
        action="store_false",
        dest="id_column",
        default=None,
        help="the table has no column of ids",
    )
    group.add_argument(
        "--sheet", help="the sheet, .h5ad layer or mothur label, if there are several"
    )
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ','")
    group.add_argument("--encoding", default="utf-8-sig", help="if it is not UTF-8")
    group.add_argument(
        "--drop-missing",
        action="store_true",
        help="leave out samples with a blank in a used column",
    )


def add_column_arguments(
    parser: ArgumentParser, *, covariates: bool = False, several: bool = False, by: bool = False
) -> None:
    """FILE, its metadata and the roles of their columns, for `reading.read_samples`."""
    add_file_arguments(parser, several=several)
    if by:
        parser.add_argument(
            "--by", required=True, metavar="COLUMN", help="the column that splits the samples"
        )
    group = parser.add_argument_group("columns")
    names: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
    group.add_argument("--columns", **names, help="use only these variables")
    group.add_argument("--exclude", **names, help="leave out these variables")
    group.add_argument("--categorical", **names, help="read these as categories, not numbers")
    group.add_argument(
        "--levels",
        nargs="+",
        metavar="LEVEL",
        help="the order of ratings that are written as text, lowest first",
    )
    subjects = group.add_mutually_exclusive_group()
    subjects.add_argument(
        "--groups",
        metavar="COLUMN",
        help="the subject, if samples are repeated (default: a column whose ids repeat)",
    )
    subjects.add_argument(
        "--independent", action="store_true", help="take rows as independent though ids repeat"
    )
    if covariates:
        group.add_argument("--covariates", **names, help="adjust for these, without penalty")


def add_target_arguments(
    parser: ArgumentParser, *, covariates: bool = False, weights: bool = False
) -> None:
    """All that a model of one outcome needs, for `reading.read_samples`."""
    parser.add_argument("--target", required=True, metavar="COLUMN", help="the outcome")
    parser.add_argument(
        "--classes",
        nargs="+",
        metavar="CLASS",
        help="the classes from lowest to highest; of two, the second is the one modelled",
    )
    if weights:
        parser.add_argument("--weights", metavar="COLUMN", help="how many times each row counts")
    add_column_arguments(parser, covariates=covariates)


def add_threads_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--n-jobs", type=int, metavar="N", help="threads (default: all)")


def add_knockoff_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("knockoffs")
    group.add_argument(
        "--rule",
        choices=("fdr", "gaps", "changepoint"),
        help="fdr (the default) limits false discoveries; the two published rules do not",
    )
    group.add_argument("--fdr", type=float, help="the share of false discoveries (default: 0.1)")
    group.add_argument("--normalize", choices=NORMALIZATIONS, help="for depth (default: auto)")
    group.add_argument("--n-draws", type=int, metavar="N", help="draws of the knockoffs")
    group.add_argument(
        "--max-entries", type=int, metavar="N", help="stop each path after N entries"
    )
    group.add_argument("--seed", type=int, dest="random_state", metavar="N", help="(default: 0)")
    group.add_argument("--device", help="cpu (the default) or cuda")
    add_threads_argument(parser)


def typed(word: str) -> str:
    """A word of the command line as a table spells it, even if the locale could not decode it."""
    text = word.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
    return unicodedata.normalize("NFC", text)


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """The named options that the user gave, so that the library's defaults hold for the others."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def knockoff_options(args: Namespace) -> dict[str, Any]:
    names = "rule", "fdr", "normalize", "n_draws", "max_entries", "random_state", "device", "n_jobs"
    return given(args, *names)
