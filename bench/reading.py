"""Reading and filtering large tables: time and memory against the table's size."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import ordhinge as oh
from ordhinge.network.prepare import prepare_table
from results import Comparison, Exhibit, duration
from timing import best_time, extra_memory

TITLE = "Reading tables"
SHAPES = (500, 5000), (2000, 5000), (500, 20_000), (2000, 20_000)


def run(quick: bool) -> Iterator[Comparison | Exhibit]:
    rows, shapes = [], [(40, 300)] if quick else SHAPES
    for n, p in shapes:
        counts = sparse_counts(n, p)
        with TemporaryDirectory() as folder:
            wide, tall, gaps = (Path(folder) / name for name in ("wide", "tall", "gaps"))
            write(counts, wide, "sample")
            write(counts.T, tall, "#OTU ID")
            gaps.write_bytes(wide.read_bytes().replace(b"\t7\t", b"\t\t"))
            taxonomy = {name: f"k__B; f__F{j % 50}; g__G{j % 500}" for j, name in enumerate(counts)}
            cases: dict[str, Callable[[], object]] = {
                "read, samples in rows": partial(oh.read_table, wide),
                "read, with blank cells": partial(oh.read_table, gaps),
                "read, taxa in rows": partial(oh.read_table, tall),
                "read and sum to genus": partial(
                    oh.read_table, tall, taxonomy=taxonomy, rank="genus"
                ),
                "filter for a network": partial(prepare_table, counts),
            }
            for work, case in cases.items():
                rows.append(measure(work, case, n, p))
            if (n, p) == shapes[-1]:
                yield against_pandas(wide, counts)
    yield Exhibit(
        "Time and memory by size",
        "Read counts with 90% zeros, as text separated by tabs. Memory is the peak above the level "
        "before the call; the table itself takes 8 bytes a cell.",
        pd.DataFrame(rows).sort_values("work", kind="stable"),
    )


def sparse_counts(n: int, p: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    present = rng.random((n, p), np.float32) < rng.beta(0.3, 2.7, p)
    counts = np.zeros((n, p), np.int64)
    counts[present] = rng.lognormal(1.5, 1.5, present.sum()) + 1
    return pd.DataFrame(counts, copy=False).rename(index="s{}".format, columns="t{}".format)


def write(table: pd.DataFrame, path: Path, corner: str) -> None:
    """Several times faster than `to_csv`."""
    with path.open("w") as file:
        print(corner, *table.columns, sep="\t", file=file)
        for name, row in zip(table.index, table.to_numpy(), strict=True):
            print(name, "\t".join(map(str, row.tolist())), sep="\t", file=file)


def measure(work: str, case: Callable[[], object], n: int, p: int) -> dict[str, object]:
    times: list[float] = []
    peak = extra_memory(lambda: times.append(best_time(case, budget=0)[0]))
    return {
        "work": work,
        "samples x taxa": f"{n:,} x {p:,}",
        "time": duration(times[0]),
        "ns a cell": 1e9 * times[0] / (n * p),
        "memory (MB)": peak / 1e6,
        "bytes a cell": peak / (n * p),
    }


def against_pandas(path: Path, counts: pd.DataFrame) -> Comparison:
    ours, table = best_time(partial(oh.read_table, path), budget=0)
    theirs, frame = best_time(partial(pd.read_csv, path, sep="\t", index_col=0), budget=0)
    same = np.array_equal(table, counts) and np.array_equal(frame, counts)
    work = "`read_table`, {:,} x {:,}".format(*counts.shape)
    return Comparison(work, f"pandas {pd.__version__} `read_csv`", ours, theirs, "equal", same)
