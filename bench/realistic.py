"""The default network on tables with the troubles of real ones, and what each stage adds."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

import ordhinge as oh
from communities import KINDS, Problem, problem, with_real_margins
from networks import huge
from ordhinge.latent.decoys import q_values
from ordhinge.latent.network import sample_network
from ordhinge.network.infer import choose_rule, split_options
from ordhinge.network.prepare import prepare_table
from ordhinge.network.rules import model_of
from ordhinge.simulate import SimulatedNetwork
from results import Exhibit
from timing import Missing, data_file

TITLE = "False discoveries"
LEVELS = (0.01, 0.05, 0.1)


def run(quick: bool) -> Iterator[Exhibit]:
    if quick:
        small = {"one gradient": partial(problem, "one gradient", n=100, p=30)}
        yield from (accuracy(small, 1), few_variables([(100, 20)], 1), stages(small, 1))
        return
    kinds = {kind: partial(problem, kind) for kind in KINDS}
    try:
        gut = oh.read_table(data_file("amgut1_filt.csv")).to_numpy(int)
        kinds["American Gut's own counts"] = partial(with_real_margins, gut)
        halves = random_halves(oh.read_table(data_file("tools/baxter.shared")), 20)
    except Missing as missing:
        halves = Exhibit("Random halves", f"Missing: {missing}.")
    yield accuracy(kinds, 6)
    yield few_variables([(300, 20), (150, 30), (1000, 30), (300, 50)], 6)
    yield stages({k: kinds[k] for k in ("reads", "hubs", "five sites", "heavy tails")}, 3)
    yield halves


def judge(truth: np.ndarray, found: np.ndarray) -> dict[str, float]:
    return SimulatedNetwork(np.empty(0), truth, np.empty(0)).compare(found)


def accuracy(kinds: dict[str, Callable[[int], Problem]], repeats: int) -> Exhibit:
    def one(make: Callable[[int], Problem], seed: int) -> list[float]:
        table, truth = make(100 + seed)
        net = oh.infer_network(table)
        scores = [judge(truth, net.with_fdr(level).adjacency) for level in LEVELS]
        theirs = {"false_share": np.nan, "f1": np.nan}
        try:
            if seed < 2:
                theirs = judge(truth, huge(table, "stars")[1])
        except Missing:
            pass
        ours = [*(found["false_share"] for found in scores), scores[-1]["f1"], net.factors.shape[1]]
        return [*ours, theirs["false_share"], theirs["f1"]]

    columns = [
        *(f"false at {level}" for level in LEVELS),
        "F1 at 0.1",
        "factors",
        "huge: false",
        "huge: F1",
    ]
    rows = {
        kind: pd.DataFrame([one(make, s) for s in range(repeats)], columns=columns).mean()
        for kind, make in kinds.items()
    }
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    return Exhibit(
        "Realistic tables",
        f"Means over {repeats} tables of about 300 samples and 100 variables, from "
        "`bench/communities.py`, with default options. huge with StARS, as in SpiecEasi, "
        "ran on the first two of each; it has no level to choose. Its columns are blank if it is "
        "not installed.",
        table.round(2).reset_index(names="table"),
    )


def few_variables(shapes: list[tuple[int, int]], repeats: int) -> Exhibit:
    def one(kind: str, seed: int, shape: tuple[int, int]) -> dict[str, float]:
        table, truth = problem(kind, 100 + seed, *shape)
        net = oh.infer_network(table)
        return judge(truth, net.adjacency) | {"factors": net.factors.shape[1]}

    rows = []
    for kind in "reads", "hubs", "one gradient", "five sites":
        for shape in shapes:
            means = pd.DataFrame(one(kind, seed, shape) for seed in range(repeats)).mean()
            rows.append((kind, *shape, *means[["false_share", "f1", "factors"]]))
    return Exhibit(
        "Few variables",
        f"Means at `fdr=0.1` over {repeats} tables. A gradient is one hidden factor, and five "
        "sites are four.",
        pd.DataFrame(
            rows, columns=["table", "samples", "variables", "false share", "F1", "factors"]
        ).round(2),
    )


def stages(kinds: dict[str, Callable[[int], Problem]], repeats: int) -> Exhibit:
    def one(table: np.ndarray, truth: np.ndarray) -> dict[str, dict[str, float]]:
        rule = choose_rule(**split_options()[1])[0]
        prepared, rng = prepare_table(table), np.random.default_rng(0)
        model, scores = model_of(prepared, 1).with_factors(None, 1)
        pairs, _ = rule.propose(scores, rng)
        start, none = pairs.frequency("and") == 1, np.empty((0, 2), int)
        sample = partial(
            sample_network, model.with_decoys(rng), seed=0, threads=1, drops_factors=True
        )
        alone, both = sample(none, np.empty(0, bool)), sample(pairs.ends, start)
        found = {
            "the sweep's first graph": model.variables[pairs.ends[start]],
            "the model, with no sweep": alone.ends[
                q_values(alone.probability, np.empty(0), 0) <= 0.1
            ],
            "both": both.ends[q_values(both.probability, np.empty(0), 0) <= 0.1],
            "both, with the decoys' cut": both.ends[
                q_values(both.probability, both.decoys, both.decoy_weight) <= 0.1
            ],
        }
        results = {}
        for name, ends in found.items():
            matrix = np.zeros_like(truth)
            matrix[*prepared.kept[ends].T] = True
            results[name] = judge(truth, matrix | matrix.T)
        return results

    runs = pd.concat(
        pd.DataFrame(one(*make(200 + s))).T for make in kinds.values() for s in range(repeats)
    )
    table = runs.groupby(level=0, sort=False).mean()[["recall", "false_share", "f1"]]
    return Exhibit(
        "What each stage adds",
        f"Means at `fdr=0.1` over {repeats} tables of each of these kinds: {', '.join(kinds)}.",
        table.round(3).set_axis(["recall", "false share", "F1"], axis=1).reset_index(names="stage"),
    )


def random_halves(table: pd.DataFrame, repeats: int) -> Exhibit:
    halves = (np.random.default_rng(seed).permutation(len(table)) % 2 for seed in range(repeats))
    results = [oh.compare_networks(table, by=labels) for labels in halves]
    row = {
        "splits": repeats,
        "with a difference at 0.1": sum(len(result.differences) > 0 for result in results),
        "with an overall p under 0.05": sum(result.p_value < 0.05 for result in results),
    }
    return Exhibit(
        "Random halves",
        "`compare_networks` on random halves of the 490 samples of Baxter et al. (2016). Every "
        "difference is false.",
        pd.DataFrame([row]),
    )
