"""The published sweep against glmnet and against exact entries, and the screening sweep's cost."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd

from ordhinge._backend import VARIANT, usable_variants
from ordhinge.knockoffs import sweep
from ordhinge.knockoffs.change_points import select_in_each_path
from ordhinge.knockoffs.draws import draw_permutations
from ordhinge.knockoffs.scores import Latent, find_latent
from ordhinge.knockoffs.settings import Settings
from problems import chains
from results import Comparison, Exhibit
from timing import Missing, best_time, handed_over, run_peer

LEAST_AGREEMENT = 0.98


def compare_sweeps(quick: bool, budget: float) -> Iterator[Comparison | Exhibit]:
    for size in [60] if quick else [200, 500]:
        yield from against_glmnet(size, budget)
    tables = other_tables(*((60, 40) if quick else (300, 150)))
    yield against_exact_entries(tables)
    yield screening(tables, budget / 4)


def follow(latent: Latent, rule: str = "gaps", threads: int = 1) -> sweep.Contests:
    settings = Settings(rule, 0.1, 5 if rule == "fdr" else 1, None, threads, "cpu", False)
    own, rng = np.arange(len(latent.responses)), np.random.default_rng(0)
    return sweep.run_sweep(latent.design(), 0, latent.responses, own, settings, rng)


def follow_exactly(latent: Latent) -> sweep.Contests:
    with patch.object(sweep, "EXACT_ENTRIES", 10**9):
        return follow(latent)


def agreement(found: sweep.Contests, exact: sweep.Contests, rule: str) -> float:
    """Of the edges in either network, the share that is in both."""
    networks = []
    for contests in found, exact:
        chosen = select_in_each_path(contests, rule)
        arrows = set(zip(contests.path[chosen], contests.variable[chosen], strict=True))
        networks.append({(a, b) for a, b in arrows if (b, a) in arrows})
    return len(set.intersection(*networks)) / len(set.union(*networks))


def against_glmnet(size: int, budget: float) -> Iterator[Comparison]:
    work = f"Published sweep, {size} x {size}"
    latent = find_latent(chains(size, size).table, 1)
    ours, found = best_time(partial(follow, latent), budget=budget)
    paired, again = best_time(partial(follow, latent, threads=2), budget=budget)
    slow, exact = best_time(partial(follow_exactly, latent), budget=0)
    same = agreement(found, exact, "gaps")
    accuracy = f"{same:.1%} of edges as with exact entries"

    X = latent.design()
    both = np.hstack([X, X[draw_permutations(np.random.default_rng(0), 1, size)[0]]])
    try:
        with handed_over(x=both, y=np.median(X, axis=0) < X) as folder:
            theirs = run_peer("glmnet_sweep.R", folder, size)
    except Missing as missing:
        yield Comparison(work, "glmnet", ours, None, str(missing))
    else:
        both_fit = f"{accuracy}; we fit up to nine classes, they two on a grid of 100"
        peer = f"glmnet {theirs['version']}"
        yield Comparison(work, peer, ours, theirs["seconds"], both_fit)
        if size >= 500 and VARIANT == "avx512" and "avx2" in usable_variants():
            older = subprocess.check_output(
                [sys.executable, __file__, str(size)], env=os.environ | {"ORDHINGE_VARIANT": "avx2"}
            )
            yield Comparison(f"{work}, our AVX2 build", peer, float(older), theirs["seconds"])
    # One path whose cut is a near tie weighs too much in a small network.
    holds = same >= LEAST_AGREEMENT or size < 200
    yield Comparison(work, "every entry exact", ours, slow, accuracy, holds)
    identical = np.array_equal(again.penalty, found.penalty)
    yield Comparison(
        f"{work}, two threads", "one thread", paired, ours, "identical entries", identical
    )


def other_tables(n: int, p: int) -> dict[str, Latent]:
    rng = np.random.default_rng(1)
    noise = rng.standard_normal((n, p))
    series = noise.copy()
    for j in range(1, p):
        series[:, j] = 0.95 * series[:, j - 1] + np.sqrt(1 - 0.95**2) * noise[:, j]
    tables = {
        "chains": chains(n, p).table,
        "chains, tall": chains(4 * n, p // 2).table,
        "chains, wide": chains(n // 3, 3 * p).table,
        "noise": noise,
        "a common factor": noise + rng.standard_normal((n, 1)),
        "neighbours correlated 0.95": series,
    }
    return {name: find_latent(table, 1) for name, table in tables.items()}


def against_exact_entries(tables: dict[str, Latent]) -> Exhibit:
    rows = []
    for name, latent in tables.items():
        (ours, found), (slow, exact) = (
            best_time(partial(work, latent), budget=0) for work in (follow, follow_exactly)
        )
        shares = [100 * agreement(found, exact, rule) for rule in ("gaps", "changepoint")]
        rows.append((name, *latent.design().shape, ours, slow / ours, *shares))
    columns = ["table", "samples", "variables", "seconds", "speed-up", "gaps %", "changepoint %"]
    return Exhibit(
        "The published sweep against exact entries",
        "The speed-up is over finding every entry one by one. For each rule, the last columns give "
        "the share of the edges in either of the two networks that are in both.",
        pd.DataFrame(rows, columns=columns),
    )


def screening(tables: dict[str, Latent], budget: float) -> Exhibit:
    seconds = {
        name: best_time(partial(follow, latent, "fdr"), budget=budget)[0]
        for name, latent in tables.items()
        if "," not in name
    }
    return Exhibit(
        "The screening sweep on correlated columns",
        "Five draws of the default rule's first stage, on the tables above.",
        pd.DataFrame(
            [(name, time, time / seconds["chains"]) for name, time in seconds.items()],
            columns=["table", "seconds", "over chains"],
        ),
    )


if __name__ == "__main__":  # the published sweep's seconds, for a caller with another build loaded
    table = chains(int(sys.argv[1]), int(sys.argv[1])).table
    print(best_time(partial(follow, find_latent(table, 1)), budget=0)[0])
