"""The lasso path and the knockoff sweep against glmnet, adelie and ordinalNet."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

import ordhinge as oh
from problems import regression
from results import Comparison, Exhibit, number
from sweeps import compare_sweeps
from timing import Missing, best_time, data_file, extra_memory, handed_over, run_peer

TITLE = "Paths and sweeps"
DEFAULT_TOL = 1e-6  # ours is tightened to a peer's residual where that is smaller
TWO_CLASS_PEERS = {"glmnet": "glmnet.R", "adelie": "adelie_path.py"}
SPARSE_CASES = [(20_000, 5000, False, 0.1), (20_000, 5000, True, 0.1), (3000, 8000, True, 0.02)]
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
    for n, p, ones, end in [(1000, 200, False, 0.1)] if quick else SPARSE_CASES:
        work = f"Sparse two-class path, 100 penalties to {end:.0%}, {n:,} x {p:,}, 1% filled"
        X, y = sparse_regression(n, p, ones)
        work += " with ones" * ones
        yield from compare(work, X, y, {"glmnet": "glmnet.R"}, budget, min_ratio=end)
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
    yield from compare_sweeps(quick, budget)
    yield other_shapes(*((70, 30) if quick else (700, 300)), budget / 8)
    yield threads_and_memory(
        [(2000, 200)] if quick else [(10_000, 200), (500, 10_000), (100_000, 200)], budget
    )


def sparse_regression(n: int, p: int, ones: bool) -> tuple[sparse.csc_array, np.ndarray]:
    """Ten columns matter. Normal non-zeros have weak effects, so half of the columns enter."""
    rng = np.random.default_rng(0)
    values = (lambda size: np.ones(size)) if ones else rng.standard_normal
    X = sparse.random_array((n, p), density=0.01, format="csc", rng=rng, data_sampler=values)
    latent = X[:, :10] @ np.linspace(1, 0.1, 10) * (5 if ones else 1) + rng.logistic(size=n)
    return X, (latent > np.median(latent)).astype(int)


def standardised(X: Any) -> Any:
    if sparse.issparse(X):  # it is only scaled
        spread = np.sqrt(X.power(2).mean(axis=0) - X.mean(axis=0) ** 2)
        return sparse.csc_array(X / np.where(spread > 0, spread, 1))
    return np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0))


def residual(X: Any, y: np.ndarray, fit: np.ndarray) -> float:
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
    work: str, X: Any, y: np.ndarray, peers: dict[str, str], budget: float, **options: float
) -> Iterator[Comparison]:
    X = standardised(X)
    fit = partial(oh.lasso_path, X, y, n_jobs=1, **options)

    def timed(tol: float) -> tuple[float, float]:
        seconds, path = best_time(partial(fit, tol=tol), budget=budget)
        return seconds, residual(
            X, y, np.column_stack([path.penalties, path.thresholds, path.coef])
        )

    arrays, memory = {"x": X}, ""
    if sparse.issparse(X):
        arrays = {"x": X.data, "indices": X.indices, "indptr": X.indptr}
        extra = extra_memory(fit) - 100 * X.shape[1] * 8  # less the coefficients returned
        memory = f"; extra memory {extra / X.nnz:.0f} bytes a non-zero"
    with handed_over(**arrays, y=y, penalties=fit().penalties) as folder:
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
            yield Comparison(
                work, peer, ours, theirs["seconds"], accuracy + memory, mine <= other < 0.01
            )


def other_shapes(n: int, p: int, budget: float) -> Exhibit:
    zeros, y = regression(n, 10 * p, 4, zeros=0.9)
    cases: dict[str, tuple[Any, np.ndarray]] = {
        "tiny": regression(12, 3, 4),
        "usual": regression(n, p, 4),
        "ten times the rows": regression(10 * n, p, 4),
        "a hundred times the rows": regression(100 * n, p, 4),
        "wide": regression(n, 10 * p, 4),
        "ten times as wide": regression(n, 100 * p, 4),
        "wide, 30 classes": regression(n, 10 * p, 30),
        "wide, correlation 0.9": regression(n, 10 * p, 4, 0.9),
        "wide, 90% zeros": (zeros, y),
        "the same in float32": (zeros.astype(np.float32), y),
        "the same, sparse": (sparse.csr_array(zeros), y),
    }
    rows = []
    for name, (X, y) in cases.items():
        fit = partial(oh.lasso_path, X, y, n_jobs=1)
        seconds, path = best_time(fit, budget=budget)
        last = best_time(partial(fit, penalties=path.penalties[-1:]), budget=budget)[0]
        active = np.count_nonzero(path.coef[-1])
        rows.append((name, *X.shape, active, 1e3 * seconds, 1e3 * last, extra_memory(fit) / 1e6))
    columns = ["table", "rows", "columns", "active", "path (ms)", "last point (ms)", "extra MB"]
    return Exhibit(
        "Paths of other shapes",
        "Four classes unless stated, and 100 penalties to 1%. The last point is also timed alone, "
        "and `active` counts its non-zero coefficients.",
        pd.DataFrame(rows, columns=columns),
    )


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
