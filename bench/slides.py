"""The detection rates of Karmann et al.'s slides, for the published rules and the default."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import ordhinge as oh
from results import Exhibit

TITLE = "The slides' experiments"
RULES = ("changepoint", "gaps", "fdr")


def run(quick: bool) -> Iterator[Exhibit]:
    yield variables(3 if quick else 100)
    yield edges(*((2, 30) if quick else (50, 200)))


def draw(ax, stack: np.ndarray, truth: np.ndarray, title: str) -> None:
    oh.plot.detection_rates(stack, truth=truth, ax=ax)
    ax.set_title(title, loc="left", fontsize=10)
    ax.label_outer()


def variables(repeats: int) -> Exhibit:
    figure, rows = Figure(figsize=(11, 5.6), layout="constrained"), []
    for n, axes in zip((200, 100), figure.subplots(2, 3), strict=True):
        problems = [oh.simulate.ordinal_regression(n, random_state=seed) for seed in range(repeats)]
        for rule, ax in zip(RULES, axes, strict=True):
            stack = np.array(
                [
                    oh.KnockoffSelector(rule=rule, random_state=seed).fit(X, y).get_support()
                    for seed, (X, y, *_) in enumerate(problems)
                ]
            )
            draw(ax, stack, problems[0].coef, f"{rule}, n = {n}")
            rows.append((n, rule, *stack[:, :4].mean(axis=0), stack[:, 4:].sum() / repeats))
    return Exhibit(
        "Detection of variables",
        f"50 correlated variables, three classes, coefficients 8, 6, 4, 2; {repeats} repetitions.",
        pd.DataFrame(rows, columns=["samples", "rule", "X1", "X2", "X3", "X4", "false a run"]),
        figure,
    )


def edges(repeats: int, size: int) -> Exhibit:
    figure, rows = Figure(figsize=(11, 3.2), layout="constrained"), []
    truths = [oh.simulate.zero_inflated_network(200, size, random_state=s) for s in range(repeats)]
    for rule, ax in zip(RULES, figure.subplots(1, 3), strict=True):
        stack = np.array([oh.infer_network(t.table, rule=rule, n_jobs=2).adjacency for t in truths])
        draw(ax, stack, truths[0].adjacency, rule)
        scores = pd.DataFrame(map(truths[0].compare, stack)).mean()
        rows.append((rule, *scores[["edges", "recall", "false_share", "f1"]]))
    return Exhibit(
        "Detection of edges",
        f"A chain of {size} variables with 12% zeros, 200 samples; {repeats} repetitions. The "
        'published rules join their neighbourhoods by "and".',
        pd.DataFrame(rows, columns=["rule", "edges", "recall", "false share", "F1"]),
        figure,
    )
