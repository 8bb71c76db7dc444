"""Ordinal regression against clm, statsmodels and cv.glmnet, and its growth with the rows."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

import ordhinge as oh
from problems import regression
from results import Comparison, Exhibit
from timing import Missing, best_time, data_file, extra_memory, handed_over, need, run_peer

TITLE = "Ordinal regression"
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
    OrderedModel = need("statsmodels.miscmodels.ordinal_model").OrderedModel
    scaled = (X - X.mean()) / X.std()
    with warnings.catch_warnings(action="ignore"):
        seconds, fit = best_time(
            lambda: OrderedModel(y, scaled, distr="logit").fit(method="bfgs", disp=False),
            budget=budget,
        )
    return {
        "version": need("statsmodels").__version__,
        "seconds": seconds,
        "log_likelihood": fit.llf,
    }


def cross_validation(n: int, p: int, budget: float) -> Comparison:
    work = f"5-fold cross-validation, two classes, 100 penalties down to 5%, {n:,} x {p:,}"
    X, y = regression(n, p, 2)
    folds = np.arange(n) % 5
    splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(5)]
    model = oh.OrdinalLassoCV(cv=splits, min_ratio=0.05, n_jobs=1)
    ours, _ = best_time(lambda: model.fit(X, y), budget=budget)
    with handed_over(x=X, y=y, folds=folds + 1, penalties=model.penalties_) as folder:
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
        X, y = regression(n, 50, 5)
        for penalty in 0, 0.01:
            fit = partial(oh.OrdinalLasso(penalty=penalty, n_jobs=1).fit, X, y)
            seconds, model = best_time(fit, budget=budget / 2)
            copies = extra_memory(fit) / X.nbytes
            rows.append((n, penalty, seconds, 1e6 * seconds / n, copies, model.status_))
    columns = ["rows", "penalty", "seconds", "microseconds a row", "extra memory / X", "status"]
    return Exhibit(
        "OrdinalLasso by number of rows",
        "50 independent normal columns and five classes, on one thread. Penalty 0 includes the "
        "standard errors. Memory is the rise of the peak resident size over the size of X.",
        pd.DataFrame(rows, columns=columns),
    )
