"""NN-MARS against boosting, on four larger tables as they come: blanks, text and outliers."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

import ordhinge as oh
from mars_peers import ebm, row_splits
from results import Comparison, Exhibit
from timing import Missing, best_time, data_file

TITLE = "NN-MARS: larger tables"
TABLES = {"spam": "spam", "churn": "churn", "SUPPORT2": "support2", "adult": "adult"}
RICH = {"n_pairs": "auto", "interactions": "auto"}
BOOSTING = "HistGradientBoostingClassifier"
MODELS = {
    "NN-MARS": partial(oh.NNMARSClassifier, n_jobs=1),
    'NN-MARS, "auto"': partial(oh.NNMARSClassifier, n_jobs=1, **RICH),
    BOOSTING: partial(HistGradientBoostingClassifier, random_state=0),
}


def run(quick: bool) -> Iterator[Comparison | Exhibit]:
    losses = {}
    for name in ["churn"] if quick else TABLES:
        try:
            X, y = load(name, 1000 if quick else None)
        except Missing as missing:
            yield Comparison(f"NN-MARS, {name}", "boosting", np.nan, None, str(missing))
            continue
        splits = row_splits(y, 1 if quick else 3)
        yield from speed(name, X, y, splits[0], quick)
        losses[name] = {
            method: np.mean([held_out(make(), X, y, split, 0)[1] for split in splits])
            for method, make in MODELS.items()
        }
    if losses:
        table = pd.DataFrame(losses).T
        table.loc["mean"] = table.mean()
        yield Exhibit(
            "Held-out log-loss on the larger tables",
            f'Means over {len(splits)} stratified 70/30 splits. "auto" is the value of both '
            "`n_pairs` and `interactions`. EBM is fitted once a table, in the comparisons above.",
            table.round(3).reset_index(names="data"),
        )
    yield false_interactions([300] if quick else [300, 1000, 4000], 3 if quick else 40)


def load(name: str, rows: int | None) -> tuple[pd.DataFrame, np.ndarray]:
    table = pd.read_csv(data_file(f"{TABLES[name]}.csv.gz"), nrows=rows)
    X = table.drop(columns="y")
    text = [column for column in X if X[column].dtype.kind not in "iufb"]
    return X.astype(dict.fromkeys(text, "category")), table["y"].to_numpy()


def held_out(model, X: pd.DataFrame, y: np.ndarray, split: tuple, budget: float) -> tuple:
    """The seconds for a fit, and its log-loss on the test rows."""
    train, test = split
    seconds, model = best_time(partial(model.fit, X.iloc[train], y[train]), budget=budget)
    return seconds, log_loss(y[test], model.predict_proba(X.iloc[test]))


def speed(
    name: str, X: pd.DataFrame, y: np.ndarray, split: tuple, quick: bool
) -> Iterator[Comparison]:
    budget, size = 0 if quick else 1, f"{name}, {len(split[0]):,} x {X.shape[1]}"
    plain, rich, boosted = (held_out(make(), X, y, split, budget) for make in MODELS.values())

    def compare(work: str, ours: tuple, peer: str, theirs: tuple) -> Comparison:
        accuracy = f"test log-loss {ours[1]:.3f}, theirs {theirs[1]:.3f}"
        return Comparison(work, peer, ours[0], theirs[0], accuracy)

    boosting, work = f"{BOOSTING} {version('scikit-learn')}", f'NN-MARS fit with "auto", {size}'
    yield compare(f"Default NN-MARS fit with tuning, {size}", plain, boosting, boosted)
    yield compare(work, rich, boosting, boosted)
    if quick:
        return
    try:
        theirs = held_out(ebm(interactions=True), X, y, split, 0)
    except Missing as missing:
        yield Comparison(work, "EBM with interactions", rich[0], None, str(missing))
    else:
        yield compare(work, rich, f"EBM with interactions {version('interpret-core')}", theirs)


def false_interactions(sizes: list[int], repeats: int) -> Exhibit:
    def found(rows: int, seed: int, n_pairs: int | str) -> bool:
        rng = np.random.default_rng(seed)
        X = 0.6 * rng.normal(size=(rows, 8)) + 0.8 * rng.normal(size=(rows, 1))
        score = 2 * np.maximum(X[:, 0], 0) - X[:, 1] + 1.5 * np.sin(2 * X[:, 2]) + X[:, 3] ** 2 / 2
        model = oh.NNMARSClassifier(n_pairs=n_pairs, interactions="auto", n_jobs=1)
        return bool(model.fit(X, score - 1 > rng.logistic(size=rows)).interactions_)

    shares = {
        f"n_pairs={n_pairs!r}": [
            np.mean([found(rows, seed, n_pairs) for seed in range(repeats)]) for rows in sizes
        ]
        for n_pairs in (1, "auto")
    }
    return Exhibit(
        "Interactions found where there is none",
        f'The share of {repeats} draws in which `interactions="auto"` adds a product. The truth is '
        "a sum of a hinge, a line, a sine and a parabola, among eight columns correlated at 0.64.",
        pd.DataFrame(shares, sizes).reset_index(names="rows"),
    )
