"""NN-MARS against plain torch, EBM and earth; its kernels; and its growth with the data."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

import ordhinge as oh
from mars_peers import DATA_SETS, earth, ebm, load, row_splits, scores
from results import Comparison, Exhibit
from timing import Missing, best_time, extra_memory, need

TITLE = "NN-MARS: speed"


def run(quick: bool) -> Iterator[Comparison | Exhibit]:
    budget = 0.05 if quick else 1.0
    try:
        need("torch").set_num_threads(1)
    except Missing as missing:
        yield Comparison("NN-MARS and its kernels", "torch", np.nan, None, str(missing))
    else:
        yield paper_fit(200 if quick else 10_000, budget)
        for shape in (2000, 2), (256, 64):
            yield from kernels(*shape, budget)
        yield from kernels(10_000 if quick else 100_000, 100, budget, large=not quick)
    for name in ["Haberman"] if quick else DATA_SETS:
        yield from tuned_fit(name, budget)
    sizes = [(10_000, 10), (100_000, 10), (1_000_000, 10), (10_000, 100), (100_000, 100)]
    yield growth([(20_000, 10)] if quick else sizes)


def plain_hinges(x, knots, slopes):
    return (knots[:, 0] - x).relu() @ slopes[:, 0] + (x - knots[:, 1]).relu() @ slopes[:, 1]


def elementwise_hinges(x, knots, slopes):
    """The form that torch.compile fuses best."""
    left, right = (knots[:, 0] - x).relu(), (x - knots[:, 1]).relu()
    return (left * slopes[:, 0] + right * slopes[:, 1]).sum(1)


def paper_fit(epochs: int, budget: float) -> Comparison:
    import torch

    X, y, *_ = oh.simulate.hinge_classification()
    x, target = torch.tensor(X, dtype=torch.float32), torch.tensor(y, dtype=torch.float32)

    def descend() -> float:
        knots = torch.tensor([[-0.67, 0.67]] * 2, requires_grad=True)
        slopes, intercept = (torch.zeros(size, requires_grad=True) for size in [(2, 2), 1])
        optimiser = torch.optim.Adam([knots, slopes, intercept], lr=0.01)
        for _ in range(epochs):
            optimiser.zero_grad()
            score = intercept + plain_hinges(x, knots, slopes)
            loss = torch.nn.functional.binary_cross_entropy_with_logits(score, target)
            loss.backward()
            optimiser.step()
        return loss.item()

    torch.optim.Adam([torch.zeros(1)])  # its imports are not part of the time
    theirs, their_loss = best_time(descend, budget=0)
    ours, model = best_time(partial(oh.NNMARSClassifier(0, n_jobs=1).fit, X, y), budget=budget)
    loss = log_loss(y, model.predict_proba(X))
    return Comparison(
        "One unpenalised NN-MARS fit of the paper's simulation, 2,000 x 2",
        f"{epochs:,} epochs of Adam in torch {torch.__version__}",
        ours,
        theirs,
        f"cross-entropy {loss:.6f}, theirs {their_loss:.6f}",
        loss <= their_loss + 1e-6,  # torch's loss is in single precision
    )


def kernels(rows: int, features: int, budget: float, large: bool = False) -> Iterator[Comparison]:
    import torch

    from ordhinge.torch import hinge_pair

    torch.manual_seed(0)
    x, upstream = torch.randn(rows, features), torch.randn(rows)
    parameters = [torch.randn(features, 2, requires_grad=True) for _ in range(2)]

    def both_ways(function):
        output = function(x, *parameters)
        return output.detach(), *torch.autograd.grad(output, parameters, upstream)

    work = f"Hinge pair forward and backward, {rows:,} x {features}, float32"
    ours, found = best_time(partial(both_ways, hinge_pair), budget=budget)
    peers = {"eager": [plain_hinges, elementwise_hinges]}
    if large:
        peers["compiled"] = [torch.compile(form) for form in peers["eager"]]
    for name, forms in peers.items():
        for form in forms:
            expected = both_ways(form)
        theirs = min(best_time(partial(both_ways, form), budget=budget / 2)[0] for form in forms)
        error = max(
            float((a - b).abs().max() / b.abs().max()) for a, b in zip(found, expected, strict=True)
        )
        accuracy = f"largest relative difference {error:.0e}; the faster of two ways to write it"
        yield Comparison(
            work, f"torch {torch.__version__}, {name}", ours, theirs, accuracy, error < 1e-3
        )
    if large:
        floor, _ = best_time(lambda: (x.sum(), x.sum()), budget=budget)
        yield Comparison(work, "reading X twice (torch.sum)", ours, floor, "a floor, not a peer")


def tuned_fit(name: str, budget: float) -> Iterator[Comparison]:
    work = f"Default NN-MARS fit with tuning, {name}"
    try:
        X, y = load(name)
    except Missing as missing:
        yield Comparison(work, "EBM, earth", np.nan, None, str(missing))
        return
    ((train, test),) = splits = row_splits(y, 1)

    def timed(model) -> dict:
        seconds, model = best_time(partial(model.fit, X[train], y[train]), budget=budget)
        return {"seconds": seconds, "risks": [model.predict_proba(X)[:, 1]]}

    def describe(result: dict) -> str:
        return "{AUC:.3f} and {log-loss:.3f}".format_map(scores(y[test], result["risks"][0][test]))

    ours = timed(oh.NNMARSClassifier(n_jobs=1))
    work += f", {len(train):,} x {X.shape[1]}"
    peers = {
        "EBM without interactions": lambda: timed(ebm()) | {"version": version("interpret-core")},
        "earth": lambda: earth(X, y, splits, budget),
    }
    for peer, fit in peers.items():
        try:
            theirs = fit()
        except Missing as missing:
            yield Comparison(work, peer, ours["seconds"], None, str(missing))
            continue
        accuracy = f"test AUC and log-loss {describe(ours)}, theirs {describe(theirs)}"
        yield Comparison(
            work, f"{peer} {theirs['version']}", ours["seconds"], theirs["seconds"], accuracy
        )


def growth(sizes: list[tuple[int, int]]) -> Exhibit:
    records = []
    for rows, features in sizes:
        for dtype in ("float64", "float32") if rows * features >= 10**7 else ("float64",):
            X, y, *_ = oh.simulate.hinge_classification(rows, features)
            X = X.astype(dtype)
            fit = partial(oh.NNMARSClassifier(1, n_jobs=1).fit, X, y)
            copies, seconds = extra_memory(fit) / X.nbytes, best_time(fit, budget=0.3)[0]
            records.append(
                (rows, features, dtype, seconds, 1e9 * seconds / rows / features, copies)
            )
    return Exhibit(
        "NN-MARS by size of the data",
        "A fit at penalty 1 to the paper's simulation with added noise columns, on one thread. "
        "Memory is the rise of the peak resident size over the size of X (Linux).",
        pd.DataFrame(
            records,
            columns=["rows", "features", "type", "seconds", "ns a value", "extra memory / X"],
        ),
    )
