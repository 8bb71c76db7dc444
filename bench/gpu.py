"""The CUDA kernels against torch.compile, the card's bandwidth and all CPU cores."""

import os
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from mars_speed import elementwise_hinges
from ordhinge._cuda_backend import find_missing
from ordhinge.knockoffs.scores import find_latent
from ordhinge.knockoffs.settings import Settings
from ordhinge.knockoffs.sweep import Contests, run_sweep
from problems import chains
from results import Comparison
from timing import Missing, best_time, need

TITLE = "GPU"
LAYER, SWEEP = "Hinge pair forward and backward on the GPU", "sweep on the GPU"


def run(quick: bool) -> Iterator[Comparison]:
    try:
        if missing := find_missing(0):
            raise Missing(missing)
        yield sweep("fdr", *((100, 100) if quick else (500, 2000)))
        yield sweep("gaps", *((60, 60) if quick else (400, 400)))
        for rows, features in (
            [(10_000, 100)] if quick else [(256, 64), (10**7, 2), (10**6, 100), (10**5, 1000)]
        ):
            yield from layer(rows, features)
    except Missing as missing:
        yield Comparison("CUDA kernels", "torch.compile, CPU", np.nan, None, str(missing))


def sweep(rule: str, n: int, p: int) -> Comparison:
    cores = os.cpu_count() or 1
    latent = find_latent(chains(n, p).table, cores)

    def follow(device: str) -> Contests:
        settings = Settings(rule, 0.1, 5, None, cores, device, False)
        X, rng = latent.design(), np.random.default_rng(0)
        return run_sweep(X, 0, latent.responses, np.arange(len(X.T)), settings, rng)

    (ours, found), (theirs, expected) = (
        best_time(partial(follow, d), budget=3) for d in ("cuda", "cpu")
    )
    least = 0.99 if rule == "fdr" else 0.9  # rounding may give a stride one more correction
    keys = [contests.path * p + contests.variable for contests in (found, expected)]
    _, left, right = np.intersect1d(*keys, return_indices=True)
    close = np.isclose(found.statistic[left], expected.statistic[right], rtol=0.01).sum() / len(
        keys[1]
    )
    accuracy = " ".join([f"{close:.2%} of the statistics within 1%.", *found.notes])
    work = f"Five-draw {SWEEP}, rule {rule}, {n:,} x {p:,}"
    return Comparison(work, f"{cores} CPU threads", ours, theirs, accuracy, close > least)


def layer(rows: int, features: int) -> Iterator[Comparison]:
    torch = need("torch")
    if not torch.cuda.is_available():
        raise Missing("torch was built without CUDA")
    hinge_pair = need("ordhinge.torch").hinge_pair
    x, upstream = torch.randn(rows, features, device="cuda"), torch.randn(rows, device="cuda")
    parameters = [torch.randn(features, 2, device="cuda", requires_grad=True) for _ in range(2)]

    def timed(work: Callable[[], object]) -> tuple[float, object]:
        def twenty() -> object:
            results = [work() for _ in range(20)]
            torch.cuda.synchronize()
            return results[0]

        twenty()
        seconds, result = best_time(twenty)
        return seconds / 20, result

    def both_ways(function: Callable) -> object:
        return torch.cat(torch.autograd.grad(function(x, *parameters), parameters, upstream))

    work = f"{LAYER}, {rows:,} x {features:,}, {torch.cuda.get_device_name()}"
    ours, found = timed(partial(both_ways, hinge_pair))
    theirs, expected = timed(partial(both_ways, torch.compile(elementwise_hinges, dynamic=False)))
    error = float((found - expected).abs().max() / expected.abs().max())
    yield Comparison(
        work, "torch.compile", ours, theirs, f"relative difference {error:.0e}", error < 1e-3
    )
    floor, _ = timed(lambda: (x.sum(), x.sum()))
    yield Comparison(work, "reading X twice (torch.sum)", ours, floor, "a floor, not a peer")
