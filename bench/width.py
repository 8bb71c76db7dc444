"""Paths, networks and selection through every interface, from tiny inputs to awkward ones."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import communities
import ordhinge as oh
from results import Exhibit
from shapes import ABOUT_SHAPES, Cases, command, time_by_shape, time_by_size
from timing import need

TITLE = "Every interface: paths, networks and selection"


def run(quick: bool) -> Iterator[Exhibit]:
    def kinds(X: np.ndarray, y: np.ndarray, folder: Path) -> list[Cases]:
        fits = [paths(X, y), networks(X), selections(X, y)]
        return fits if quick else [*fits, tensors(X, y), files(X, y, folder)]

    with warnings.catch_warnings(action="ignore"):
        yield Exhibit(
            "Time by shape of the input",
            f"{ABOUT_SHAPES} Groups have four rows.",
            time_by_shape(kinds, quick),
        )
        yield Exhibit(
            "Time and memory at ten times the size",
            "One run on one thread, on simulated reads with a hidden gradient. 1x is 400 samples "
            "of 200 taxa, and 10x has ten times the samples or the taxa. Groups have ten rows. "
            "Memory is the rise of the peak resident size.",
            time_by_size([more_samples, more_taxa], quick),
        )


def paths(X: np.ndarray, y: np.ndarray) -> Cases:
    path = partial(oh.lasso_path, X, y)
    yield "`lasso_path`", path
    yield "`lasso_path` with entry points", lambda: path().entry_penalty
    yield "`lasso_path`, 1,000 points to 0.1%", partial(path, n_points=1000, min_ratio=0.001)
    yield "`lasso_path`, 20 radii", partial(path, radii=np.linspace(0.1, 5, 20))
    yield "`lasso_path`, probit", partial(path, link="probit")
    yield "`lasso_path`, ridge", partial(path, l1_ratio=0)


def networks(X: np.ndarray) -> Cases:
    infer, rows = partial(oh.infer_network, normalize="none"), np.arange(len(X))
    yield "`infer_network`", partial(infer, X)
    yield "`infer_network`, groups", partial(infer, X, groups=rows // 4)
    yield "`infer_network`, 10% blanks", partial(infer, _with_blanks(X))
    yield "`infer_network`, gaps", partial(infer, X, rule="gaps")
    yield "`compare_networks`", partial(oh.compare_networks, X, by=rows % 2, normalize="none")


def selections(X: np.ndarray, y: np.ndarray) -> Cases:
    fit, frame = oh.KnockoffSelector().fit, pd.DataFrame(X).add_prefix("v")
    yield "`KnockoffSelector`", partial(fit, frame, y)
    yield "`KnockoffSelector`, groups", partial(fit, frame, y, groups=np.arange(len(y)) // 4)
    yield "`KnockoffSelector`, 10% blanks", partial(fit, _with_blanks(X), y)
    yield "`KnockoffSelector`, gaps", partial(oh.KnockoffSelector(rule="gaps").fit, frame, y)


def tensors(X: np.ndarray, y: np.ndarray) -> Cases:
    torch = need("torch")
    x, target = torch.tensor(X, dtype=torch.float32), torch.tensor(y)
    yield "torch: `lasso_path`", partial(oh.lasso_path, x, target)
    yield "torch: `infer_network`", partial(oh.infer_network, x, normalize="none")
    yield "torch: `KnockoffSelector`", partial(oh.KnockoffSelector().fit, x, target)


def files(X: np.ndarray, y: np.ndarray, folder: Path) -> Cases:
    file, half = folder / "table.csv", np.arange(len(y)) % 2
    table = pd.DataFrame(X).add_prefix("v").assign(y=y, half=half)
    table.to_csv(file, index=False, float_format="%.5f")
    yield "`read_table`", partial(oh.read_table, file)
    yield command(folder, "network", file, "--normalize", "none", "--exclude", "y", "half")
    yield command(folder, "compare", file, "--normalize", "none", "--exclude", "y", "--by", "half")
    yield command(folder, "select", file, "--target", "y", "--exclude", "half")


def more_samples(times: float) -> Cases:
    return reads("Samples", max(int(400 * times), 40), 200 if times >= 1 else 20)


def more_taxa(times: float) -> Cases:
    return reads("Taxa", 400 if times >= 1 else 40, int(200 * times))


def reads(label: str, n: int, p: int) -> Cases:
    table = pd.DataFrame(communities.problem("one gradient", 0, n, p)[0]).add_prefix("taxon")
    rng, rows = np.random.default_rng(0), np.arange(n)
    y = np.log1p(table.iloc[:, :5]).sum(axis=1).add(rng.logistic(size=n)).rank() * 3 // (n + 1)
    halves = {"a": table.iloc[:, : p // 2], "b": table.iloc[:, p // 2 :]}
    yield f"{label}: network", partial(oh.infer_network, table)
    yield f"{label}: network, groups", partial(oh.infer_network, table, groups=rows // 10)
    yield f"{label}: network, two tables", partial(oh.infer_network, halves)
    yield f"{label}: comparison", partial(oh.compare_networks, table, by=rows % 2)
    yield f"{label}: selection", partial(oh.KnockoffSelector().fit, table, y)
    yield f"{label}: selection, groups", partial(oh.KnockoffSelector().fit, table, y, rows // 10)


def _with_blanks(X: np.ndarray) -> np.ndarray:
    return np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
