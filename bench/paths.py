"""The lasso path and the knockoff sweep against glmnet, adelie and ordinalNet."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import ordhinge as oh
from ordhinge.knockoffs.settings import Settings
from ordhinge.knockoffs.sweep import run_sweep
from ordhinge.scoring.latent import find_latent
from problems import chains, regression
from results import Comparison, Exhibit, number
from timing import Missing, best_time, data_file, extra_memory, handed_over, run_peer

TITLE = "Paths and sweeps"
DEFAULT_TOL = 1e-6  # ours is tightened to a peer's residual where that is smaller
TWO_CLASS_PEERS = {"glmnet": "glmnet.R", "adelie": "adelie_path.py"}
ORDINAL_DATA = {
    "red wine": ("winequality-red.csv", "quality", None),
    "hccframe": ("hccframe.csv", "group", ["Normal", "Cirrhosis non-HCC", "Tumor"]),
}


def run(quick: bool) -> Iterator[Comparison | Exhibit]:
    budget, sizes = (
        (0.05, [(200, 400)]) if quick else (2, [(200, 400), (10_000, 200), (500, 10_000)])
    )
    cases = [(n, p, 0, 0.05) for n, p in sizes]
    for n, p, correlation, end in cases + (
        [] if quick else [(1000, 1000, 0.9, 0.01), (5000, 1000, 0, 0.001)]
    ):
        work = f"Two-class path, 100 penalties to {end:.1%}, {n:,} x {p:,}".replace(".0%", "%")
        work += f", correlation {correlation}" if correlation else ""
        yield from compare(
            work, *regression(n, p, 2, correlation), TWO_CLASS_PEERS, budget, min_ratio=end
        )
    for name, (file, target, classes) in ORDINAL_DATA.items():
        work = f"Ordinal path, 20 penalties to 1%, {name}"
        try:
            X = oh.read_table(data_file(file))
        except Missing as missing:
            yield Comparison(work, "ordinalNet", np.nan, None, str(missing))
            continue
        y = pd.Categorical(X.pop(target), classes).codes
        yield from compare(
            work, X.to_numpy(), y, {"ordinalNet": "ordinal_net.R"}, budget, n_points=20
        )
    yield from sweep(200, budget)
    yield threads_and_memory(
        [(2000, 200)] if quick else [(10_000, 200), (500, 10_000), (100_000, 200)], budget
    )


def standardised(X: np.ndarray) -> np.ndarray:
    return np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0))


def residual(X: np.ndarray, y: np.ndarray, fit: np.ndarray) -> float:
    """The worst violation of the optimality conditions, in rows of penalty, thresholds and coef."""
    worst, n_cuts = 0.0, y.max()
    for row in fit.reshape(-1, 1 + n_cuts + X.shape[1]):
        penalty, ends, coef = row[0], np.r_[-np.inf, row[1 : 1 + n_cuts], np.inf], row[1 + n_cuts :]
        upper, lower = (expit(ends[y + side] - X @ coef) for side in (1, 0))
        gradient = X.T @ (1 - upper - lower) / len(y)
        excess = np.where(
            coef == 0, abs(gradient) - penalty, abs(gradient + penalty * np.sign(coef))
        )
        worst = max(worst, excess.max())
    return worst


def compare(
    work: str, X: np.ndarray, y: np.ndarray, peers: dict[str, str], budget: float, **options: float
) -> Iterator[Comparison]:
    X = standardised(X)
    fit = partial(oh.lasso_path, X, y, n_jobs=1, **options)

    def timed(tol: float) -> tuple[float, float]:
        seconds, path = best_time(partial(fit, tol=tol), budget=budget)
        return seconds, residual(
            X, y, np.column_stack([path.penalties, path.thresholds, path.coef])
        )

    with handed_over(x=X, y=y, penalties=fit().penalties) as folder:
        for name, script in peers.items():
            try:
                theirs = run_peer(script, folder, len(y), budget)
            except Missing as missing:
                yield Comparison(work, name, timed(DEFAULT_TOL)[0], None, str(missing))
                continue
            other = residual(X, y, np.fromfile(folder / "fit"))
            ours, mine = timed(min(DEFAULT_TOL, other))
            accuracy = f"optimality residual {mine:.0e}, theirs {other:.0e}"
            if other > 2 * DEFAULT_TOL:
                accuracy += f"; {number(theirs['seconds'] / timed(other)[0])}x with tol at theirs"
            peer = f"{name} {theirs['version']}"
            yield Comparison(work, peer, ours, theirs["seconds"], accuracy, mine <= other < 0.01)


def sweep(size: int, budget: float) -> Iterator[Comparison]:
    work = f"One-draw sweep, {size} x {size}, max_entries=60"
    latent = find_latent(chains(size, size).table, 1)
    X, labels = latent.design(), latent.responses

    def follow(threads: int):
        settings = Settings("gaps", 0.1, 1, 60, threads, "cpu", False)
        return run_sweep(X, 0, labels, np.arange(len(labels)), settings, np.random.default_rng(0))

    ours, contests = best_time(partial(follow, 1), budget=budget)
    both = standardised(np.hstack([X, X[np.random.default_rng(0).permutation(size)]]))
    first = contests.path == 0
    left_out = np.where(np.arange(both.shape[1]) % len(labels) == 0, np.inf, 1)
    exact = oh.lasso_path(both, labels[0], penalty_factor=left_out, n_points=2).entry_penalty
    found, exact = contests.penalty[first], exact.reshape(2, -1).T[contests.variable[first]]
    mine = abs(found - exact)[found > 0].max()
    halves = (np.median(X, axis=0) < X).astype(int)
    try:
        with handed_over(x=both, y=halves) as folder:
            theirs = run_peer("glmnet.R", folder, size, budget, "sweep")
            other = residual(both[:, left_out == 1], halves[:, 0], np.fromfile(folder / "fit"))
    except Missing as missing:
        yield Comparison(work, "glmnet", ours, None, str(missing))
    else:
        accuracy = (
            f"first path: our entry penalties within {mine:.0e} of exact, their residual "
            f"{other:.0e}; we fit eight classes, they two on a grid of 25"
        )
        yield Comparison(
            work, f"glmnet {theirs['version']}", ours, theirs["seconds"], accuracy, mine <= other
        )
    paired, again = best_time(partial(follow, 2), budget=budget)
    same = np.array_equal(again.penalty, contests.penalty)
    yield Comparison(f"{work}, two threads", "one thread", paired, ours, "identical entries", same)


def threads_and_memory(sizes: list[tuple[int, int]], budget: float) -> Exhibit:
    rows = []
    for n, p in sizes:
        X, y = regression(n, p, 5)
        fits = [partial(oh.lasso_path, X, y, min_ratio=0.05, n_jobs=k) for k in (1, 2)]
        one, two = (best_time(fit, budget=budget)[0] for fit in fits)
        rows.append((n, p, one, one / two, (extra_memory(fits[1]) - 100 * p * 8) / X.nbytes))
    return Exhibit(
        "One path on two threads, and its memory",
        "Five classes, 100 penalties to 5%. Memory is the rise of the peak resident size, less the "
        "coefficients returned, over the size of X.",
        pd.DataFrame(rows, columns=["rows", "columns", "seconds", "speed-up", "extra memory / X"]),
    )
