"""`ordhinge network`: infer a network from a file."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from dataclasses import replace

import pandas as pd

import ordhinge
from ordhinge.cli.options import (
    add_column_arguments,
    add_knockoff_arguments,
    given,
    knockoff_options,
)
from ordhinge.cli.reading import read_samples
from ordhinge.knockoffs import cluster
from ordhinge.network.result import Network


def add_arguments(parser: ArgumentParser) -> None:
    add_column_arguments(parser, covariates=True)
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
        "--combine", choices=("and", "or"), help="an edge needs both, or either, of its directions"
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask scheduler, such as tcp://host:8786"
    )


def run(args: Namespace) -> None:
    samples = read_samples(args)
    with cluster.connected(args.scheduler) if args.scheduler else nullcontext():
        net = ordhinge.infer_network(
            samples.X,
            orientation="samples-in-rows",  # as reading has left it
            covariates=samples.covariates,
            groups=samples.groups,
            **given(args, "min_prevalence", "min_depth", "combine"),
            **knockoff_options(args),
        )
    if samples.dropped:
        rows = [("sample", name, reason) for name, reason in samples.dropped.items()]
        left_out = pd.DataFrame([*rows, *net.left_out.to_numpy()], columns=net.left_out.columns)
        n_read = net.table.n_input_samples + len(rows)
        net = replace(net, table=replace(net.table, left_out=left_out, n_input_samples=n_read))
    report(net, args)


def report(net: Network, args: Namespace) -> None:
    print(net.summary())
    net.save(args.out)
    print(f"Wrote edges.csv, nodes.csv, network.graphml, network.png and more to {args.out}")
