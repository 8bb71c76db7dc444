"""The default network against huge, on a cluster, and by size."""

import logging
from collections.abc import Iterator
from functools import partial

import joblib
import numpy as np
import pandas as pd
from scipy.signal import lfilter

import ordhinge as oh
from problems import chains
from results import Comparison, Exhibit
from timing import Missing, best_time, extra_memory, handed_over, need, resident_bytes, run_peer

TITLE = "Networks"
CRITERIA = {"StARS": "stars", "RIC": "ric"}


def run(quick: bool) -> Iterator[Comparison | Exhibit]:
    budget = 0.05 if quick else 2
    yield by_size(
        [(100, 100)] if quick else [(200, 200), (2000, 200), (500, 2000), (500, 10_000)], budget
    )
    for n, p in [(100, 40)] if quick else [(200, 200), (500, 2000)]:
        yield from against_huge(n, p, budget)
    yield by_kind(*((60, 30) if quick else (200, 200)), budget / 2)
    yield on_a_cluster(*((100, 100) if quick else (500, 2000)), budget)


def huge(table: np.ndarray, criterion: str, budget: float = 0) -> tuple[dict, np.ndarray]:
    """On normal scores or, for read counts, on centred log-ratios."""
    scale = "clr" if table.dtype.kind == "i" else "npn"
    with handed_over(x=table) as folder:
        result = run_peer("huge.R", folder, len(table), budget, criterion, scale)
        return result, np.fromfile(folder / "fit").reshape(table.shape[1], -1)


def against_huge(n: int, p: int, budget: float) -> Iterator[Comparison]:
    truth, work = chains(n, p), f"Default network, {n:,} x {p:,}"
    ours, net = best_time(partial(oh.infer_network, truth.table, n_jobs=1), budget=budget)
    describe = "{f1:.2f} and {false_share:.2f}".format_map
    for name, criterion in CRITERIA.items():
        try:
            theirs, adjacency = huge(truth.table, criterion, budget)
        except Missing as missing:
            yield Comparison(work, f"huge with {name}", ours, None, str(missing))
            continue
        found = [describe(truth.compare(matrix)) for matrix in (net.adjacency, adjacency)]
        accuracy = "F1 and false share {}, theirs {}".format(*found)
        yield Comparison(
            work, f"huge {theirs['version']} with {name}", ours, theirs["seconds"], accuracy
        )


def by_size(sizes: list[tuple[int, int]], budget: float) -> Exhibit:
    rows = []
    for n, p in sizes:
        truth = chains(n, p)
        infer = partial(oh.infer_network, truth.table, n_jobs=2)
        timed = []
        extra = extra_memory(lambda: timed.extend(best_time(infer, budget=budget)))  # noqa: B023
        peak, scores = resident_bytes("VmHWM"), truth.compare(timed[1].adjacency)
        rows.append(
            (n, p, timed[0], extra / 1e6, peak / 1e6, scores["recall"], scores["false_share"])
        )
    columns = ["samples", "variables", "seconds", "extra MB", "process MB", "recall", "false share"]
    return Exhibit(
        "The default network by size",
        "Zero-inflated chains of 200 variables, on two threads. Memory is the peak resident size: "
        "its rise during the call, and that of the whole process with the input and the truth.",
        pd.DataFrame(rows, columns=columns),
    )


def by_kind(n: int, p: int, budget: float) -> Exhibit:
    rng, plain = np.random.default_rng(0), chains(n, p).table
    noise = rng.standard_normal((n, p))
    walk = lfilter([0.19**0.5], [1, -0.9], noise, axis=1)
    works = {
        "a zero-inflated chain": partial(oh.infer_network, plain),
        "a common factor, correlation 0.9": partial(
            oh.infer_network, noise + 3 * rng.standard_normal((n, 1))
        ),
        "a chain with correlation 0.9": partial(oh.infer_network, walk),
        "a chain in shallow reads": partial(oh.infer_network, chains(n, p, depth=1000).table),
        "a comparison of the first table's halves": partial(
            oh.compare_networks, plain, by=np.arange(n) % 2
        ),
    }
    times = pd.Series(
        {name: best_time(partial(work, n_jobs=1), budget=budget)[0] for name, work in works.items()}
    )
    return Exhibit(
        "The default network by kind of table",
        f"{n} x {p}, on one thread. The chains run until they agree, which takes longer where "
        "links are hard to see.",
        pd.DataFrame(
            {"table": times.index, "seconds": times, "over the first": times / times.iloc[0]}
        ),
    )


def on_a_cluster(n: int, p: int, budget: float) -> Comparison:
    work, peer = f"Default network, {n:,} x {p:,}, on two Dask workers", "two threads"
    infer = partial(oh.infer_network, chains(n, p).table, n_jobs=2)
    try:
        distributed = need("distributed")
    except Missing as missing:
        return Comparison(work, peer, np.nan, None, str(missing))
    local, expected = best_time(infer, budget=budget)
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    with (
        distributed.Client(n_workers=2, threads_per_worker=1, **options),
        joblib.parallel_config(backend="dask"),
    ):
        infer()  # the workers import the package
        spread, found = best_time(infer, budget=budget)
    accuracy = f"identical edges; overhead {spread / local - 1:.0%}"
    return Comparison(work, peer, spread, local, accuracy, found.edges.equals(expected.edges))
