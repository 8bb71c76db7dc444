"""`ordhinge compare`: find the edges that differ between two groups of samples."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

import ordhinge
from ordhinge.cli import network
from ordhinge.cli.figures import SHARED_OUTPUTS, figure_options
from ordhinge.cli.reading import read_samples

OUTPUTS = (
    *SHARED_OUTPUTS,
    *("differences.csv", "tested.csv", "comparison.png", "left_out.csv", "settings.json"),
    *("edges_1.csv", "nodes_1.csv", "network_1.graphml"),
    *("edges_2.csv", "nodes_2.csv", "network_2.graphml"),
)


def add_arguments(parser: ArgumentParser) -> None:
    network.add_arguments(parser, by=True)
    parser.add_argument(
        "--between",
        nargs=2,
        metavar=("REFERENCE", "OTHER"),
        help="the two values of --by to compare; needed if it has more than two",
    )


def run(args: Namespace) -> None:
    samples = read_samples(args, blanks=True, all_metadata=True)
    options, compare = figure_options(args, samples), ordhinge.compare_networks
    with network.fitting(args):
        result = compare(
            by=samples.by, levels=args.between, **network.network_arguments(samples, args)
        )
    pooled = replace(result.pooled, table=result.table.with_left_out(samples.dropped))
    result = replace(result, pooled=pooled)
    print(result.summary())
    result.save(args.out, **options)
    print(f"Wrote report.html, differences.csv, a figure and more to {args.out}")
