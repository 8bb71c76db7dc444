"""Other families, random intercepts and continuous outcomes, against R; and the tests' level."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import ordhinge as oh
from problems import regression
from results import Comparison, Exhibit
from timing import Missing, best_time, data_file, handed_over, run_peer

TITLE = "Ordinal models for real studies"
COLUMNS = ["trt", "age", "sex", "baseline", "time"]
Data = Callable[[], dict[str, np.ndarray]]


def run(quick: bool) -> Iterator[Comparison | Exhibit]:
    budget = 0.05 if quick else 1.0
    if quick:
        yield lasso_path("simulated 60 x 3", partial(simulated, 60, 3), "adjacent", True, budget)
    else:
        yield from against_r(budget)
    yield growth([1_000] if quick else [1_000, 10_000, 100_000, 1_000_000], budget)
    yield type_one_error(10 if quick else 1000)


def against_r(budget: float) -> Iterator[Comparison]:
    medium = partial(simulated, 500, 20)
    for name, data, family, nonparallel in [
        ("liver methylation", liver, "adjacent", True),
        ("liver methylation", liver, "stopping", False),
        ("arthritis", arthritis, "cumulative", True),
        ("simulated 500 x 20", medium, "continuation", True),
        ("simulated 500 x 20", medium, "adjacent", False),
    ]:
        yield lasso_path(name, data, family, nonparallel, budget)
    for name, data, family, nonparallel in [
        ("arthritis", arthritis, "adjacent", False),
        ("arthritis", arthritis, "stopping", True),
        ("white wine", wine, "continuation", False),
        ("white wine", wine, "adjacent", True),
    ]:
        model = oh.OrdinalLasso(penalty=0, family=family, nonparallel=nonparallel, n_jobs=1)
        work = f"{form(family, nonparallel, 'nonparallel')}, with standard errors, {name}"
        yield likelihood(work, data, model, "VGAM", "vglm", budget)
    for name, data in ("arthritis", arthritis), ("300 subjects x 5 visits", subjects):
        work = f"Random intercept with standard errors, 11 nodes, {name}"
        yield likelihood(
            work, data, oh.OrdinalMixed(n_nodes=11, n_jobs=1), "ordinal", "clmm", budget
        )
    work, model = "10,000 distinct values, 10 columns", oh.OrdinalRegressor(n_jobs=1)
    yield likelihood(work, partial(continuous, 10_000), model, "rms", "orm.fit", budget)


def arthritis() -> dict[str, np.ndarray]:
    table = pd.read_csv(data_file("arthritis.csv")).dropna()
    return {
        "x": table[COLUMNS].to_numpy(float),
        "y": table.y.to_numpy(int),
        "groups": table.id.to_numpy(),
    }


def liver() -> dict[str, np.ndarray]:
    table = oh.read_table(data_file("hccframe.csv"))
    y = table.pop("group").map({"Normal": 0, "Cirrhosis non-HCC": 1, "Tumor": 2})
    return {"x": table.to_numpy(float), "y": y.to_numpy(int)}


def wine() -> dict[str, np.ndarray]:
    table = oh.read_table(data_file("winequality-white.csv"))
    return {"y": table.pop("quality").clip(4, 8).to_numpy(), "x": table.to_numpy(float)}


def simulated(n: int, p: int) -> dict[str, np.ndarray]:
    return dict(zip("xy", regression(n, p, 4), strict=True))


def continuous(n: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 10))
    return {"x": x, "y": x[:, :4] @ [1, -0.7, 0.5, 0.3] + rng.logistic(size=n)}


def subjects() -> dict[str, np.ndarray]:
    data, groups = continuous(1500), np.arange(1500) // 5
    latent = data["y"] + np.random.default_rng(1).normal(size=300)[groups]
    return data | {"y": np.digitize(latent, [-2, -0.5, 0.5, 2]), "groups": groups}


def form(family: str, nonparallel: bool, word: str) -> str:
    return f"{family.capitalize()} family, {word if nonparallel else 'parallel'}"


def peer(data: dict[str, np.ndarray], package: str, model: Any, budget: float) -> dict[str, Any]:
    with handed_over(**data) as folder:
        shape = "nonparallel" if model.nonparallel else "parallel"
        return run_peer(
            "ordinal_families.R", folder, len(data["y"]), budget, package, model.family, shape
        )


def lasso_path(name: str, load: Data, family: str, nonparallel: bool, budget: float) -> Comparison:
    """Ours also chooses a penalty by AIC, and fits it again. ordinalNet keeps its tolerances."""
    work = f"{form(family, nonparallel, 'semi-parallel')}, 20 penalties down to 5%, {name}"
    options = {"family": family, "nonparallel": nonparallel, "n_jobs": 1}
    model, ours = oh.OrdinalLassoCV(criterion="aic", n_points=20, min_ratio=0.05, **options), np.nan
    try:
        data = load()
        ours, _ = best_time(partial(model.fit, data["x"], data["y"]), budget=budget)
        theirs = peer(data | {"penalties": model.penalties_}, "ordinalNet", model, budget)
    except Missing as missing:
        return Comparison(work, "ordinalNet", ours, None, str(missing))
    fits = (
        oh.OrdinalLasso(penalty=p, **options).fit(data["x"], data["y"]) for p in model.penalties_
    )
    error = abs(
        np.array([fit.log_likelihood_ for fit in fits]) / theirs["log_likelihood"] - 1
    ).max()
    accuracy = f"log-likelihoods differ by at most {error:.1e} of theirs"
    return Comparison(
        work,
        f"ordinalNet {theirs['version']}",
        ours,
        theirs["seconds"],
        accuracy,
        bool(error < 5e-3),
    )


def likelihood(
    work: str, load: Data, model: Any, package: str, function: str, budget: float
) -> Comparison:
    ours = np.nan
    try:
        data = load()
        groups = data["groups"] if function == "clmm" else None
        ours, _ = best_time(partial(model.fit, data["x"], data["y"], groups=groups), budget=budget)
        theirs = peer(data, package, model, budget)
    except Missing as missing:
        return Comparison(work, function, ours, None, str(missing))
    excess = model.log_likelihood_ - theirs["log_likelihood"]
    accuracy = f"our log-likelihood minus theirs: {excess:.1e}"
    name = f"{function}, {package} {theirs['version']}"
    return Comparison(work, name, ours, theirs["seconds"], accuracy, bool(abs(excess) < 0.01))


def growth(sizes: list[int], budget: float) -> Exhibit:
    rows = []
    for n in sizes:
        fit = partial(oh.OrdinalRegressor(n_jobs=1).fit, *continuous(n).values())
        seconds, model = best_time(fit, budget=budget / 2)
        rows.append((n, seconds, 1e6 * seconds / n, model.status_))
    return Exhibit(
        "OrdinalRegressor by number of distinct values",
        "Ten normal columns and no ties, on one thread, with standard errors.",
        pd.DataFrame(rows, columns=["values", "seconds", "microseconds a value", "status"]),
    )


def type_one_error(n_runs: int) -> Exhibit:
    title = "False positives when the arthritis patients are randomised again"
    try:
        x, y, groups = arthritis().values()
    except Missing as missing:
        return Exhibit(title, f"Not run: {missing}.")
    _, firsts, patients = np.unique(groups, return_index=True, return_inverse=True)
    arms, rng = x[firsts, 0], np.random.default_rng(0)
    fits = {
        "rows taken as independent": (oh.OrdinalLasso(penalty=0), None),
        "clustered on patients": (oh.OrdinalLasso(penalty=0), groups),
        "random intercept": (oh.OrdinalMixed(), groups),
    }
    rejected = dict.fromkeys(fits, 0)
    for _ in range(n_runs):
        x[:, 0] = rng.permutation(arms)[patients]
        for name, (model, given) in fits.items():
            rejected[name] += model.fit(x, y, groups=given).summary().p_value["x0"] < 0.05
    shares = [(name, f"{count / n_runs:.1%}") for name, count in rejected.items()]
    return Exhibit(
        title,
        f"The patients' arms are shuffled {n_runs:,} times, so treatment has no effect, and it is "
        "tested at 5% given age, sex, baseline and time.",
        pd.DataFrame(shares, columns=["analysis", "runs with p < 0.05"]),
    )
