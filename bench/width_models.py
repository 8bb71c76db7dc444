"""Ordinal regression and NN-MARS through every interface, from tiny inputs to awkward ones."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import ordhinge as oh
from problems import regression
from results import Exhibit
from shapes import ABOUT_SHAPES, Cases, command, time_by_shape, time_by_size
from timing import need

TITLE = "Every interface: ordinal regression and NN-MARS"
_RICH = {"n_pairs": "auto", "interactions": "auto"}


def run(quick: bool) -> Iterator[Exhibit]:
    with warnings.catch_warnings(action="ignore"):
        yield by_shape(quick)
        yield by_size(quick)


def by_shape(quick: bool) -> Exhibit:
    def kinds(X: np.ndarray, y: np.ndarray, folder: Path) -> list[Cases]:
        frame = pd.DataFrame(X).add_prefix("v")
        fits = [ordinal_fits(frame, y), inference(frame, y), mars(frame, y)]
        return fits if quick else [*fits, tensors(X, y), commands(frame, y, folder)]

    return Exhibit(
        "Models: time by shape of the input",
        f"{ABOUT_SHAPES} Fits with no penalty take at most one column for every five rows, and "
        "groups have four rows.",
        time_by_shape(kinds, quick),
    )


def by_size(quick: bool) -> Exhibit:
    return Exhibit(
        "Models: time and memory at ten times the size",
        "One run on one thread. At 1x, Groups has 2,000 groups of four rows, Levels has a factor "
        "of 30 levels in 5,000 rows, and Values has 5,000 distinct outcomes; each has ten columns "
        "of numbers. Sparse is 2,000 x 2,000, with 1% filled. At 10x there are ten times the "
        "groups, levels, values or columns. Memory is the rise of the peak resident size.",
        time_by_size([many_groups, many_levels, many_values, sparse_columns], quick),
    )


def ordinal_fits(X: pd.DataFrame, y: np.ndarray) -> Cases:
    few, groups = _few(X), np.arange(len(y)) // 4
    amounts = y + np.random.default_rng(0).random(len(y))
    formula = "v0 * v1 + ns(v2, 3) + log(abs(v3) + 1)"
    exact, tuned = partial(oh.OrdinalLasso, penalty=0), oh.OrdinalLassoCV
    yield "`OrdinalLasso`", partial(oh.OrdinalLasso().fit, X, y)
    yield "`OrdinalLassoCV`", partial(tuned().fit, X, y)
    for family in "adjacent", "stopping":
        yield f"`OrdinalLassoCV`, {family}", partial(tuned(family=family).fit, X, y)
    yield "`OrdinalLassoCV`, one nonparallel", partial(tuned(nonparallel=["v0"]).fit, X, y)
    yield "`OrdinalLasso`, all nonparallel", partial(oh.OrdinalLasso(nonparallel=True).fit, X, y)
    yield "No penalty, with `summary`", lambda: exact().fit(few, y).summary()
    yield "No penalty, formula", partial(exact(formula=formula).fit, X, y)
    yield "No penalty, groups", partial(exact().fit, few, y, groups=groups)
    yield "`OrdinalMixed`", partial(oh.OrdinalMixed().fit, few, y, groups=groups)
    yield "`OrdinalRegressor`", partial((regressor := oh.OrdinalRegressor()).fit, few, amounts)
    yield "`OrdinalRegressor.predict`", partial(regressor.predict, few)
    yield '`OrdinalRegressor("cv")`', partial(oh.OrdinalRegressor(penalty="cv").fit, X, amounts)


def inference(X: pd.DataFrame, y: np.ndarray) -> Cases:
    X = _few(X)
    model = oh.OrdinalLasso(penalty=0).fit(X, y)
    for name in "predict_proba", "predict_proba_interval", "marginal_effects":
        yield f"`{name}`", partial(getattr(model, name), X)
    yield "`contrast`", partial(model.contrast, X, {"v0": 1}, {"v0": 0})
    yield "`paper_table`", model.paper_table
    for name in "test_terms", "proportional_odds_test", "profile_intervals":
        yield f"`{name}`", partial(getattr(model, name), X, y)


def mars(X: pd.DataFrame, y: np.ndarray) -> Cases:
    kind = oh.NNMARSClassifier
    blanks = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    yield "NN-MARS", partial((model := kind()).fit, X, y)
    yield "NN-MARS: `predict_proba`", partial(model.predict_proba, X)
    yield "NN-MARS, 10% blanks", partial(kind().fit, blanks, y)
    yield 'NN-MARS, "auto"', partial(kind(**_RICH).fit, X, y)
    yield "NN-MARS, 50 resamples", partial((model := kind(n_bootstrap=50)).fit, X, y)
    yield "NN-MARS: `summary`, `knot_table`", lambda: (model.summary(), model.knot_table())


def tensors(X: np.ndarray, y: np.ndarray) -> Cases:
    torch = need("torch")
    x, target = torch.tensor(X, dtype=torch.float32), torch.tensor(y)
    module = oh.torch.NNMARS(X.shape[1], y.max() + 1)
    yield "torch: `OrdinalLasso`", partial(oh.OrdinalLasso().fit, x, target)
    yield "torch: `HingePair`, both ways", lambda: module.hinges(x).sum().backward()
    yield "torch: `NNMARS.loss`, both ways", lambda: module.loss(x, target).backward()
    yield "torch: `init_knots`", partial(module.init_knots, x)
    module = oh.torch.NNMARS.from_estimator(oh.NNMARSClassifier().fit(X, y))
    yield "torch: loss of a converted estimator", lambda: module.loss(x, target).backward()
    yield "torch: `to_estimator`", partial(module.to_estimator, X, y)


def commands(X: pd.DataFrame, y: np.ndarray, folder: Path) -> Cases:
    file = folder / "table.csv"
    X.assign(y=y).to_csv(file, index=False, float_format="%.5f")
    for name in "ordinal", "mars":
        yield command(folder, name, file, "--target", "y")
    yield command(folder, "predict", folder / "ordinal", file)


def many_groups(times: float) -> Cases:
    X, y = regression(int(8000 * times), 10, 3)
    groups = np.arange(len(y)) // 4
    for name, model in {
        "clustered errors": oh.OrdinalLasso(penalty=0),
        "`OrdinalLassoCV`": oh.OrdinalLassoCV(),
        "NN-MARS": oh.NNMARSClassifier(),
        "`OrdinalMixed`": oh.OrdinalMixed(),
    }.items():
        yield f"Groups: {name}", partial(model.fit, X, y, groups=groups)
    yield "Groups: `OrdinalMixed.marginal_effects`", partial(model.marginal_effects, X, ["x0"])


def many_levels(times: float) -> Cases:
    values, y = regression(5000, 10, 3)
    sites = np.random.default_rng(0).integers(int(30 * times), size=len(y))
    X = pd.DataFrame(values).add_prefix("v").assign(site=pd.Categorical(sites))
    for name, model in {
        "`OrdinalLassoCV`": oh.OrdinalLassoCV(),
        "`OrdinalLassoCV`, whole factors": oh.OrdinalLassoCV(whole_factors=True),
        'NN-MARS, "auto"': oh.NNMARSClassifier(**_RICH),
        "no penalty": oh.OrdinalLasso(penalty=0),
    }.items():
        yield f"Levels: {name}", partial(model.fit, X, y)
    yield "Levels: `marginal_effects`", partial(model.marginal_effects, X)
    yield "Levels: `proportional_odds_test`", partial(model.proportional_odds_test, X, y)


def many_values(times: float) -> Cases:
    X, y = regression(int(5000 * times), 10, 3)
    amounts, model = y + np.random.default_rng(0).random(len(y)), oh.OrdinalRegressor()
    yield "Values: `OrdinalRegressor`", partial(model.fit, X, amounts)
    yield "Values: `predict`", partial(model.predict, X)


def sparse_columns(times: float) -> Cases:
    rng = np.random.default_rng(0)
    X = sparse.random_array((2000, int(2000 * times)), density=0.01, format="csr", rng=rng)
    y = np.digitize(X[:, :50].sum(axis=1) * 4 + rng.logistic(size=2000), [0, 2])
    for name, model in {
        "`OrdinalLasso`": oh.OrdinalLasso(penalty=0.04),
        "`OrdinalLasso`, stopping": oh.OrdinalLasso(penalty=0.04, family="stopping"),
        "`OrdinalRegressor`": oh.OrdinalRegressor(penalty=0.04),
    }.items():
        yield f"Sparse: {name}", partial(model.fit, X, y)


def _few(X: pd.DataFrame) -> pd.DataFrame:
    """Columns that are few enough for the likelihood to have a maximum."""
    return X.iloc[:, : len(X) // 5]
