"""Reading and filtering large tables: time and memory against the table's size."""

import gzip
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import ordhinge as oh
from ordhinge.cli.options import add_column_arguments
from ordhinge.cli.reading import read_samples
from ordhinge.network.prepare import prepare_table
from results import Comparison, Exhibit, duration
from timing import best_time, extra_memory

TITLE = "Reading tables"
SHAPES = (200, 2000), (2000, 2000), (2000, 20_000)


def run(quick: bool) -> Iterator[Comparison | Exhibit]:
    rows, shapes = [], [(40, 300)] if quick else SHAPES
    with TemporaryDirectory() as name:
        folder = Path(name)
        for n, p in shapes:
            cases = wide_cases(sparse_counts(n, p), folder)
            rows += [measure(work, case, n, p) for work, case in cases.items()]
        size = f"{n:,} x {p:,}"
        text = partial(pd.read_csv, sep="\t", index_col=0)
        yield against_pandas(f"counts, {size}", folder / "wide", "read_csv", text)
        yield against_pandas(f"counts with blanks, {size}", folder / "gaps", "read_csv", text)
        n = 100 if quick else 500_000
        write(sparse_counts(n, 10), folder / "long", "sample")
        yield against_pandas(f"a long table, {n:,} x 10", folder / "long", "read_csv", text)
        n, p = shapes[0]
        sparse_counts(n, p).to_excel(folder / "book.xlsx")
        book = partial(pd.read_excel, index_col=0)
        yield against_pandas(f"a workbook, {n:,} x {p:,}", folder / "book.xlsx", "read_excel", book)
    yield Exhibit(
        "Time and memory by size",
        "Read counts with 90% zeros, as text separated by tabs. Memory is the peak above the level "
        "before the call; the table itself takes 8 bytes a cell.",
        pd.DataFrame(rows).sort_values("work", kind="stable"),
    )


def wide_cases(counts: pd.DataFrame, folder: Path) -> dict[str, Callable[[], object]]:
    wide, tall, gaps, commas, packed, metadata = (
        folder / name for name in ("wide", "tall", "gaps", "commas", "packed", "metadata")
    )
    write(counts, wide, "sample")
    write(counts.T, tall, "#OTU ID")
    gaps.write_bytes(wide.read_bytes().replace(b"\t7\t", b"\t\t"))
    commas.write_bytes(wide.read_bytes().replace(b"\t7\t", b"\t7,5\t"))
    packed.write_bytes(gzip.compress(wide.read_bytes(), 1))
    write(pd.DataFrame({"site": np.arange(len(counts)) % 2}, counts.index[::-1]), metadata, "id")
    taxonomy = {name: f"k__B; f__F{j % 50}; g__G{j % 500}" for j, name in enumerate(counts)}
    halves = {"a": counts.iloc[:, ::2], "b": counts.iloc[::-1, 1::2]}
    copied = counts.iloc[np.r_[: len(counts) - 3, :3]].set_axis(counts.index)
    return {
        "read, samples in rows": partial(oh.read_table, wide),
        "read, taxa in rows": partial(oh.read_table, tall),
        "read, with blank cells": partial(oh.read_table, gaps),
        "read, with decimal commas": partial(oh.read_table, commas),
        "read, gzipped": partial(oh.read_table, packed),
        "read and sum to genus": partial(oh.read_table, tall, taxonomy=taxonomy, rank="genus"),
        "read with `--metadata` and `--where`": partial(
            read_as_command, wide, "--metadata", metadata, "--where", "site=1"
        ),
        "filter for a network": partial(prepare_table, counts),
        "filter, with copied samples": partial(prepare_table, copied),
        "join two tables and filter": partial(prepare_table, halves),
    }


def read_as_command(*words: object) -> object:
    parser = ArgumentParser()
    add_column_arguments(parser)
    with redirect_stdout(None):
        return read_samples(parser.parse_args(map(str, words)), blanks=True)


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


def against_pandas(what: str, path: Path, name: str, read: Callable[[Path], Any]) -> Comparison:
    ours, table = best_time(partial(oh.read_table, path), budget=0)
    theirs, frame = best_time(partial(read, path), budget=0)
    same = np.array_equal(table, frame, equal_nan=True)
    peer = f"pandas {pd.__version__} `{name}`"
    return Comparison(f"`read_table`, {what}", peer, ours, theirs, "equal", same)
