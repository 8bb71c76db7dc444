"""`ordhinge network`: infer a network from a file."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import ordhinge
from ordhinge.cli.background import importing
from ordhinge.cli.figures import SHARED_OUTPUTS, add_figure_arguments, figure_options
from ordhinge.cli.options import (
    add_column_arguments,
    add_knockoff_arguments,
    given,
    knockoff_options,
)
from ordhinge.cli.reading import Samples, read_samples
from ordhinge.knockoffs import cluster
from ordhinge.network.result import Network

OUTPUTS = (*SHARED_OUTPUTS, "modules.csv", "properties.csv")
FOR_SAVING = "ordhinge.network.export", "networkx"


def add_arguments(parser: ArgumentParser, *, by: bool = False) -> None:
    add_column_arguments(parser, covariates=True, several=True, by=by)
    group = parser.add_argument_group("preparing the table")
    group.add_argument(
        "--min-prevalence",
        type=float,
        metavar="SHARE",
        help="keep variables that are not zero in this share of samples (default: 0.1, or 20 "
        "samples if that is fewer)",
    )
    group.add_argument(
        "--min-depth",
        type=float,
        metavar="READS",
        help="keep samples with this many reads (default: a tenth of the median, at most 1000)",
    )
    add_knockoff_arguments(parser)
    parser.add_argument(
        "--hidden-factors",
        type=lambda word: word if word == "auto" else int(word),
        metavar="N",
        help="how many unmeasured causes to adjust for; 0 for none (default: auto)",
    )
    parser.add_argument(
        "--combine", choices=("and", "or"), help="an edge needs both, or either, of its directions"
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask scheduler, such as tcp://host:8786"
    )
    add_figure_arguments(parser)


def run(args: Namespace) -> None:
    samples = read_samples(args, blanks=True, all_metadata=True)
    options, infer = figure_options(args, samples), ordhinge.infer_network
    with fitting(args):
        net = infer(**network_arguments(samples, args))
    report(replace(net, table=net.table.with_left_out(samples.dropped)), args, **options)


@contextmanager
def fitting(args: Namespace) -> Iterator[None]:
    connection = cluster.connected(args.scheduler) if args.scheduler else nullcontext()
    with connection, importing(*FOR_SAVING):
        yield


def network_arguments(samples: Samples, args: Namespace) -> dict[str, Any]:
    return {
        "table": samples.tables,
        "orientation": "samples-in-rows",  # as reading has left it
        "covariates": samples.covariates,
        "groups": False if args.independent else samples.groups,
        "metadata": samples.metadata,
        **given(args, "min_prevalence", "min_depth", "combine", "hidden_factors"),
        **knockoff_options(args),
    }


def report(net: Network, args: Namespace, **options: Any) -> None:
    print(net.summary())
    net.save(args.out, **options)
    print(
        f"Wrote report.html, edges.csv, nodes.csv, network.graphml, a figure and more to {args.out}"
    )
