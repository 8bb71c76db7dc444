"""Ordinal regression against clm, statsmodels and cv.glmnet, and its growth with the rows."""

import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import ordhinge as oh
from results import Comparison, Exhibit
from timing import Missing, best_time, data_file, run_peer

WINE = "winequality-white.csv"
UNPENALISED = "Maximum likelihood with standard errors, white wine"


def run(quick: bool) -> Iterator[Comparison | Exhibit]:
    budget = 0.1 if quick else 1.0
    yield from unpenalised(budget)
    for shape in [(200, 400)] if quick else [(200, 400), (10_000, 200), (500, 10_000)]:
        yield cross_validation(*shape, budget)
    yield growth([1_000, 10_000] if quick else [10_000, 100_000, 1_000_000], budget)


def unpenalised(budget: float) -> Iterator[Comparison]:
    try:
        X = oh.read_table(data_file(WINE))
    except Missing as missing:
        yield Comparison(UNPENALISED, "clm, statsmodels", np.nan, None, str(missing))
        return
    y = X.pop("quality")
    ours, model = best_time(partial(oh.OrdinalLasso(penalty=0, n_jobs=1).fit, X, y), budget=budget)
    peers: dict[str, Callable[[], dict]] = {
        "clm, ordinal": lambda: run_peer("clm.R", data_file(WINE), "quality", budget),
        "statsmodels": lambda: ordered_model(X, y, budget),
    }
    for name, peer in peers.items():
        try:
            theirs = peer()
        except Missing as missing:
            yield Comparison(UNPENALISED, name, ours, None, str(missing))
            continue
        excess = model.log_likelihood_ - theirs["log_likelihood"]
        accuracy = f"our log-likelihood minus theirs: {excess:.1e}"
        name = f"{name} {theirs['version']}"
        yield Comparison(UNPENALISED, name, ours, theirs["seconds"], accuracy, -1e-6 < excess < 0.1)


def ordered_model(X: pd.DataFrame, y: pd.Series, budget: float) -> dict:
    """statsmodels by BFGS on standardised columns, its fastest way to the optimum."""
    try:
        import statsmodels
        from statsmodels.miscmodels.ordinal_model import OrderedModel
    except ImportError:
        raise Missing("statsmodels is not installed") from None
    scaled = (X - X.mean()) / X.std()
    with warnings.catch_warnings(action="ignore"):
        seconds, fit = best_time(
            lambda: OrderedModel(y, scaled, distr="logit").fit(method="bfgs", disp=False),
            budget=budget,
        )
    return {"version": statsmodels.__version__, "seconds": seconds, "log_likelihood": fit.llf}


def independent_problem(n: int, p: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    latent = X[:, :10] @ np.linspace(1, 0.1, 10) + rng.logistic(size=n)
    return X, np.quantile(latent, np.arange(1, n_classes) / n_classes).searchsorted(latent)


def cross_validation(n: int, p: int, budget: float) -> Comparison:
    work = f"5-fold cross-validation, two classes, 100 penalties down to 5%, {n:,} x {p:,}"
    X, y = independent_problem(n, p, 2)
    folds = np.arange(n) % 5
    splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(5)]
    model = oh.OrdinalLassoCV(cv=splits, min_ratio=0.05, n_jobs=1)
    ours, _ = best_time(lambda: model.fit(X, y), budget=budget)
    with TemporaryDirectory() as folder:
        arrays = {"x": X.T, "y": y, "folds": folds + 1, "penalties": model.penalties_}
        for name, array in arrays.items():
            np.ascontiguousarray(array, float).tofile(Path(folder) / name)
        try:
            theirs = run_peer("cv_glmnet.R", folder, n, budget)
        except Missing as missing:
            return Comparison(work, "cv.glmnet", ours, None, str(missing))
    deviance = np.array(theirs["deviance"])
    error = abs(-2 * model.scores_[: len(deviance)] / deviance - 1).max()
    accuracy = f"held-out deviances differ by at most {error:.1e} of theirs"
    peer = f"cv.glmnet {theirs['version']}"
    return Comparison(work, peer, ours, theirs["seconds"], accuracy, bool(error < 5e-3))


def growth(sizes: list[int], budget: float) -> Exhibit:
    rows = []
    for n in sizes:
        X, y = independent_problem(n, 50, 5)
        for penalty in 0, 0.01:
            fit = partial(oh.OrdinalLasso(penalty=penalty, n_jobs=1).fit, X, y)
            seconds, model = best_time(fit, budget=budget / 2)
            tracemalloc.start()
            fit()
            copies = tracemalloc.get_traced_memory()[1] / X.nbytes
            tracemalloc.stop()
            rows.append((n, penalty, seconds, 1e6 * seconds / n, copies, model.status_))
    columns = ["rows", "penalty", "seconds", "microseconds a row", "peak arrays / X", "status"]
    return Exhibit(
        "OrdinalLasso by number of rows",
        "50 independent normal columns and five classes, on one thread. Penalty 0 includes the "
        "standard errors. Memory is the peak of NumPy's arrays during the fit, over the size of X.",
        pd.DataFrame(rows, columns=columns),
    )
