"""The default selection: its errors on real and simulated predictors, and its speed."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import ordhinge as oh
from ordhinge.simulate import ordinal_regression
from problems import regression
from results import Comparison, Exhibit
from timing import Missing, best_time, data_file, handed_over, run_peer

TITLE = "Selection"
LEVELS = (0.05, 0.1, 0.2)


def run(quick: bool) -> Iterator[Comparison | Exhibit]:
    yield by_width([100] if quick else [500, 5000, 50_000])
    yield selection(1 if quick else 40)
    if quick:
        return
    try:
        genes = pd.read_csv(data_file("cervical.csv.gz")).drop(columns="Stage").to_numpy()
        species = pd.read_csv(data_file("crc_species.csv.gz"), index_col=0).to_numpy()
        yield planted(genes, species, 20)
        yield against_glmnet(genes)
    except Missing as missing:
        yield Exhibit("Real predictors", f"Missing: {missing}.")


def plant(
    values: np.ndarray, count: int, effect: float, classes: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """An outcome that depends on `count` columns, of those seen in a tenth of the rows."""
    rng = np.random.default_rng(seed)
    support = rng.choice(np.flatnonzero(np.mean(values != 0, axis=0) >= 0.1), count, replace=False)
    slopes = effect * rng.choice([-1, 1], count) / values[:, support].std(axis=0)
    return pd.qcut(
        values[:, support] @ slopes + rng.logistic(size=len(values)), classes
    ).codes, support


def planted(genes: np.ndarray, species: np.ndarray, repeats: int) -> Exhibit:
    logs = np.log1p(species / 1e-5)
    rows = []
    for name, X, acting, count, effect, classes in (
        ("cervical genes", genes, genes, 15, 1, 4),
        ("cervical genes", genes, genes, 5, 1.5, 2),
        ("species, by log abundance", species, logs, 10, 0.8, 2),
        ("species, by presence", species, 1.0 * (species > np.median(species, axis=0)), 10, 0.8, 4),
        ("species, by proportion", species, species, 10, 1.5, 4),
    ):
        found = []
        for seed in range(repeats):
            y, support = plant(acting, count, effect, classes, seed)
            results = oh.KnockoffSelector().fit(X, y).results_
            chosen, in_set = results["selected"].to_numpy(), results["set"].to_numpy() > 0
            false = np.delete(chosen, support).sum() / max(chosen.sum(), 1)
            found.append([false, chosen[support].mean(), (chosen | in_set)[support].mean()])
        rows.append((name, f"{count} of {effect}", classes, *np.mean(found, axis=0)))
    columns = ["predictors", "effects", "classes", "false share", "power", "with sets"]
    return Exhibit(
        "Outcomes planted on real predictors",
        f"Means over {repeats} outcomes at `fdr=0.1`; effects are log-odds for each SD. The "
        "selector always gets the species as proportions, however they act. The last column also "
        "counts true variables in a set. Data: The Cancer Genome Atlas (242 x 2,009) and "
        "curatedMetagenomicData (551 x 484).",
        pd.DataFrame(rows, columns=columns).round(3),
    )


def against_glmnet(genes: np.ndarray) -> Comparison:
    y, work = plant(genes, 15, 1, 2, 0)[0], "Default selection, cervical genes, two classes"
    ours, _ = best_time(partial(oh.KnockoffSelector(n_jobs=1).fit, genes, y), budget=2)
    with handed_over(x=genes, y=y) as folder:
        theirs = run_peer("cv_glmnet_default.R", folder, len(y), 2)
    peer = f"cv.glmnet {theirs['version']}"
    return Comparison(work, peer, ours, theirs["seconds"], "it tunes a lasso, with no error rate")


def by_width(widths: list[int]) -> Exhibit:
    rows = []
    for p in widths:
        seconds, _ = best_time(
            partial(oh.KnockoffSelector(n_jobs=1).fit, *regression(250, p, 3)), budget=0
        )
        rows.append((p, seconds, 1e6 * seconds / p))
    return Exhibit(
        "Time by number of columns",
        "250 rows, three classes and ten true variables, on one thread.",
        pd.DataFrame(rows, columns=["columns", "seconds", "microseconds a column"]),
    )


def selection(repeats: int) -> Exhibit:
    rows = []
    for n, p, coef in [
        (200, 50, (8, 6, 4, 2)),
        (100, 50, (8, 6, 4, 2)),
        (50, 50, (8, 6, 4, 2)),
        (200, 50, (1, -1, 0.7, -0.5)),
        (100, 200, (1.5,)),
        (2000, 50, (0.3,) * 10),
        (100, 50, ()),
    ]:
        found = []
        for seed in range(repeats):
            X, y, *_ = ordinal_regression(n, p, coef=coef, random_state=1000 + seed)
            chosen = (
                oh.KnockoffSelector().fit(X, y).results_["q_value"].to_numpy()[:, None] <= LEVELS
            )
            false = chosen[len(coef) :].sum(axis=0) / np.maximum(chosen.sum(axis=0), 1)
            found.append([*false, chosen[: len(coef), 1].mean() if coef else np.nan])
        shown = f"{len(coef)} of {coef[0]}" if len(set(coef)) == 1 else ", ".join(map(str, coef))
        rows.append((n, p, shown or "none", *np.mean(found, axis=0)))
    columns = [
        "samples",
        "variables",
        "coefficients",
        *(f"at {level}" for level in LEVELS),
        "power",
    ]
    return Exhibit(
        "False selections at three levels",
        f"The mean false share over {repeats} data sets from `simulate.ordinal_regression`, and "
        "the power at 0.1.",
        pd.DataFrame(rows, columns=columns).round(3),
    )
