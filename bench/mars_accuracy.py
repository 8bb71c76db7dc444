"""The NN-MARS paper's table 1 and figure 3, accuracy on other data, and the intervals' coverage."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import ordhinge as oh
from mars_peers import DATA_SETS, Splits, earth, ebm, load, relu_network, risks, row_splits, scores
from ordhinge.mars.bootstrap import interval
from ordhinge.plot.canvas import BLUE, GREEN, GREY, ORANGE
from results import Exhibit
from timing import Missing, data_file

TITLE = "NN-MARS: accuracy"


def run(quick: bool) -> Iterator[Exhibit]:
    try:
        for by_person in False, True:
            yield table_1(1 if quick else 20, by_person, with_ebm=not quick)
        yield other_data(["Haberman"] if quick else list(DATA_SETS), 1 if quick else 10, not quick)
    except Missing as missing:
        yield Exhibit("NN-MARS on real data", f"Missing: {missing}.")
    yield figure_3(
        [100, 500] if quick else [50, 100, 200, 500, 1000, 2000, 5000], 2 if quick else 20
    )
    yield coverage([500] if quick else [250, 500, 2000, 8000], 5 if quick else 400)


class NaturalSplines(FunctionTransformer):
    """A natural cubic spline of each column, with knots at four evenly spaced quantiles."""

    def fit(self, X, y=None):
        self.knots_ = np.quantile(X, [0.2, 0.4, 0.6, 0.8], axis=0)
        return self

    def transform(self, X):
        cubes = np.maximum(X - self.knots_[:, None], 0) ** 3
        parts = (cubes[:-1] - cubes[-1]) / (self.knots_[-1] - self.knots_[:-1])[:, None]
        return np.hstack([X, *(parts[:-1] - parts[-1])])


def scaled(*steps):
    return make_pipeline(*steps[:-1], StandardScaler(), steps[-1])


def summarise(methods: dict, y: np.ndarray, splits: Splits) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each method's scores on the training and test rows of each split; empty if it is missing."""
    for name, predict in methods.items():
        try:
            records = [
                {
                    f"{part} {key}": value
                    for part, rows in zip(("train", "test"), split, strict=True)
                    for key, value in scores(y[rows], risk[rows]).items()
                }
                for split, risk in zip(splits, predict(), strict=True)
            ]
        except Missing as missing:
            name, records = f"{name} (missing: {missing})", []
        yield name, pd.DataFrame(records)


def table_1(count: int, by_person: bool, with_ebm: bool) -> Exhibit:
    X, y = load("Parkinsons")
    splits, groups = row_splits(y, count), None
    if by_person:
        names = pd.read_csv(data_file("parkinsons.csv"))["name"]
        groups = pd.factorize(names.str.split("_").str[2])[0]
        people = row_splits(pd.Series(y).groupby(groups).first().to_numpy(), count)
        splits = [
            tuple(np.flatnonzero(np.isin(groups, part)) for part in split) for split in people
        ]

    def fitted(model, groups=None):
        return lambda: risks(model, X, y, splits, groups)

    methods = {
        "logistic regression": fitted(scaled(LogisticRegression(max_iter=1000))),
        "decision tree": fitted(
            DecisionTreeClassifier(max_depth=3, min_samples_leaf=5, random_state=0)
        ),
        "natural splines": fitted(scaled(NaturalSplines(), LogisticRegression(max_iter=1000))),
        "MARS (earth)": lambda: earth(X, y, splits)["risks"],
        "ReLU network, 16": fitted(scaled(relu_network(16))),
        "ReLU network, 70": fitted(scaled(relu_network(70))),
        **({"EBM": lambda: risks(ebm(), X, y, splits)} if with_ebm else {}),
        "NN-MARS, gradient descent": fitted(oh.NNMARSClassifier(solver="gradient"), groups),
        "NN-MARS": fitted(oh.NNMARSClassifier(), groups),
    }
    rows = [
        {"method": name}
        | {
            key: f"{x.mean():.3f} ({x.std(ddof=0):.3f})"
            for key, x in found.items()
            if key != "train log-loss"
        }
        for name, found in summarise(methods, y, splits)
    ]
    return Exhibit(
        f"The NN-MARS paper's table 1: Parkinsons, split by {'person' if by_person else 'row'}",
        f"Mean (SD) over {count} stratified 70/30 splits, with all 22 features. No method sees the "
        "test rows. Logistic regression, the splines and the networks have a fixed ridge of 1, and "
        "the tree has depth 3. The paper splits by row and reports AUC 0.91 and accuracy 0.83.",
        pd.DataFrame(rows),
    )


def other_data(names: list[str], count: int, with_ebm: bool) -> Exhibit:
    def one(name: str) -> dict:
        X, y = load(name)
        splits = row_splits(y, count)
        methods = {
            "NN-MARS": lambda: risks(oh.NNMARSClassifier(), X, y, splits),
            **({"EBM": lambda: risks(ebm(), X, y, splits)} if with_ebm else {}),
            "earth": lambda: earth(X, y, splits)["risks"],
        }
        return {
            f"{method} {key}": found[f"test {key}"].mean() if len(found) else np.nan
            for method, found in summarise(methods, y, splits)
            for key in ("AUC", "log-loss")
        }

    table = pd.DataFrame([one(name) for name in names], names)
    table.loc["mean"] = table.mean()
    return Exhibit(
        "NN-MARS on real data",
        f"Test scores with default settings, as means over {count} stratified 70/30 splits.",
        table.round(3).reset_index(names="data"),
    )


def figure_3(sizes: list[int], repeats: int) -> Exhibit:
    models = {
        "NN-MARS": (oh.NNMARSClassifier(), BLUE),
        "ReLU network, 4": (relu_network(4), GREEN),
        "ReLU network, 30": (relu_network(30), ORANGE),
    }
    test = oh.simulate.hinge_classification(20_000, random_state=repeats)
    records = []
    for size in sizes:
        for seed in range(repeats):
            train = oh.simulate.hinge_classification(size, random_state=seed)
            X, y = np.vstack([train.X, test.X]), np.r_[train.y, test.y]
            for name, (model, _) in models.items():
                (risk,) = risks(model, X, y, [(np.arange(size), None)])
                records.append(
                    (
                        name,
                        size,
                        roc_auc_score(train.y, risk[:size]),
                        roc_auc_score(test.y, risk[size:]),
                    )
                )
    table = pd.DataFrame(records, columns=["method", "rows", "train", "test"])
    means = table.groupby(["method", "rows"]).mean()
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    ax = figure.add_subplot(xscale="log", xlabel="training rows", ylabel="AUC")
    for name, (_, colour) in models.items():
        ax.plot(means.loc[name, "test"], "o-", color=colour, label=name)
        ax.plot(means.loc[name, "train"], "--", color=colour, linewidth=1)
    ax.axhline(roc_auc_score(test.y, test.score), color=GREY, label="the true score")
    ax.set_xticks(sizes, map(str, sizes))
    ax.legend(title="solid: test; dashed: training", frameon=False)
    return Exhibit(
        "The NN-MARS paper's figure 3: AUC against sample size",
        f"The paper's simulation: means over {repeats} training sets, with 20,000 test rows. The "
        "table gives the test AUC.",
        means["test"].unstack("method").round(3).reset_index().rename_axis(columns=None),
        figure,
    )


def coverage(sizes: list[int], repeats: int) -> Exhibit:
    def one(size: int, seed: int) -> list[float]:
        truth = oh.simulate.hinge_classification(size, 3, random_state=seed)
        model = oh.NNMARSClassifier(n_bootstrap=200).fit(truth.X, truth.y)
        low, high = interval(model.bootstrap_.curves.knots[:, :2], 0.95)
        covered = ((low <= truth.knots) & (truth.knots <= high)).ravel()
        bent = ~model.knot_table()["line_does_as_well"].to_numpy()
        return [*covered, covered.mean(), np.mean(high - low), bent[:2].mean(), bent[2]]

    columns = [
        "x1 left",
        "x1 right",
        "x2 left",
        "x2 right",
        "all knots",
        "mean width",
        "bends found",
        "noise called bent",
    ]
    rows = [np.mean([one(size, seed) for seed in range(repeats)], axis=0) for size in sizes]
    return Exhibit(
        "Coverage of NN-MARS's 95% knot intervals",
        f"The share of {repeats} draws of the paper's simulation, with one noise column added, in "
        "which the interval from 200 resamples holds the true knot. The last two columns are the "
        "power and the size of the straight-line test at 5%.",
        pd.DataFrame(rows, sizes, columns).round(3).reset_index(names="rows"),
    )
