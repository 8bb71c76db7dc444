"""`ordhinge demo`: a zero-inflated chain, from simulation to picture."""

import time
from argparse import ArgumentParser, Namespace

import numpy as np
import pandas as pd

import ordhinge
from ordhinge._output import staged_file, write_csv
from ordhinge.cli import network
from ordhinge.cli.background import importing
from ordhinge.cli.options import add_knockoff_arguments, knockoff_options

OUTPUTS = network.OUTPUTS


def add_arguments(parser: ArgumentParser) -> None:
    add_knockoff_arguments(parser)


def run(args: Namespace) -> None:
    truth = ordhinge.simulate.zero_inflated_network(200, 200, random_state=args.random_state or 0)
    table = pd.DataFrame(truth.table.round(4), columns=[f"x{j + 1}" for j in range(200)])
    print(
        "Simulated 200 samples of 200 variables that form a chain of 199 edges, with "
        f"{np.mean(truth.table == 0):.0%} zeros."
    )
    infer_network = ordhinge.infer_network  # loads the module before the clock starts
    with importing(*network.FOR_SAVING):
        start = time.perf_counter()
        net = infer_network(table, **knockoff_options(args))
        seconds = time.perf_counter() - start
    network.report(net, args)
    with staged_file(args.out / "demo_table.csv") as path:
        write_csv(table, path)
    scores = truth.compare(net.adjacency)
    print(
        f"Recall {scores['recall']:.2f}, false share {scores['false_share']:.2f}, "
        f"inferred in {seconds:.2f} s."
    )
