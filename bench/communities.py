"""Tables with a known graph, and the troubles of real ones."""

from collections.abc import Callable

import networkx
import numpy as np
from scipy.special import expit
from scipy.stats import rankdata

Problem = tuple[np.ndarray, np.ndarray]  # samples x variables, and the true adjacency matrix
Random = np.random.Generator


def latent(rng: Random, n: int, p: int, graph: str = "guilds") -> Problem:
    """Gaussian rows on about p edges, whose strengths differ threefold; two thirds are positive."""
    seed = int(rng.integers(2**31))
    nodes = {
        "guilds": lambda: networkx.planted_partition_graph(p // 10, 10, 0.2, 0.3 / p, seed),
        "hubs": lambda: networkx.barabasi_albert_graph(p, 1, seed),
        "dense": lambda: networkx.gnm_random_graph(p, 4 * p, seed),
        "none": lambda: networkx.empty_graph(p),
    }[graph]()
    truth = networkx.to_numpy_array(nodes, range(p)) > 0
    upper = np.triu(truth) * rng.uniform(1, 3, (p, p)) * rng.choice([-1, -1, 1], (p, p))
    # Dividing by the root of the ends' total strengths keeps the precision positive definite.
    strength = np.sqrt(abs(upper + upper.T).sum(axis=1) + 1e-9)
    covariance = np.linalg.inv(np.eye(p) + 0.9 * (upper + upper.T) / np.outer(strength, strength))
    rows = rng.standard_normal((n, p)) @ np.linalg.cholesky(covariance).T
    return rows / np.sqrt(np.diag(covariance)), truth


def sequence(rng: Random, logs: np.ndarray, depth: float = 3000, shape: float = 0) -> np.ndarray:
    """Reads of a community with uneven abundances. `shape` adds gamma noise to every cell."""
    amounts = np.exp(1.8 * logs + rng.normal(0, 1.8, logs.shape[1]))
    if shape:
        amounts *= rng.gamma(shape, size=logs.shape)
    depths = rng.lognormal(np.log(depth), 0.8, len(logs)).astype(int) + 20
    return rng.multinomial(depths, amounts / amounts.sum(axis=1, keepdims=True))


def _gradient(rng: Random, z: np.ndarray, share: float = 1, size: float = 0.6) -> np.ndarray:
    n, p = z.shape
    return z + np.outer(rng.uniform(-1.7, 1.7, n), rng.normal(0, size, p) * (rng.random(p) < share))


def _niches(rng: Random, z: np.ndarray) -> np.ndarray:
    return z - 0.4 * (rng.uniform(-1.5, 1.5, (len(z), 1)) - rng.uniform(-1.5, 1.5, z.shape[1])) ** 2


def _sites(rng: Random, z: np.ndarray) -> np.ndarray:
    return z + rng.normal(0, 0.8, (5, z.shape[1]))[rng.integers(5, size=len(z))]


def _log_ratios(reads: np.ndarray) -> np.ndarray:
    logs = np.log(reads + 1)
    return logs - logs.mean(axis=1, keepdims=True)


def _detected(rng: Random, z: np.ndarray) -> np.ndarray:
    values = np.exp(z + 0.5 * rng.standard_normal((len(z), 1)))
    return values * (
        rng.random(z.shape) < expit(4 * (np.log(values) - rng.normal(-0.7, 0.5, z.shape[1])))
    )


def _ratings(rng: Random, z: np.ndarray) -> np.ndarray:
    styled = z * rng.lognormal(0, 0.3, (len(z), 1)) + 0.5 * rng.standard_normal((len(z), 1))
    return np.digitize(styled + rng.normal(0, 0.5, z.shape[1]), [-1.4, -0.5, 0.4, 1.3])


# How each kind of table shows the latent values, and its graph.
KINDS: dict[str, tuple[Callable[[Random, np.ndarray], np.ndarray], str]] = {
    "reads": (sequence, "guilds"),
    "shallow reads": (lambda r, z: sequence(r, z, 300), "guilds"),
    "overdispersed reads": (lambda r, z: sequence(r, z, shape=1), "guilds"),
    "a fifth of the reads lost": (
        lambda r, z: sequence(r, z - 20 * (r.random(z.shape) < 0.2)),
        "guilds",
    ),
    "hubs": (sequence, "hubs"),
    "a dense graph": (sequence, "dense"),
    "one gradient": (lambda r, z: sequence(r, _gradient(r, z)), "guilds"),
    "a gradient on a quarter of the taxa": (
        lambda r, z: sequence(r, _gradient(r, z, 0.25, 1)),
        "guilds",
    ),
    "niches along a gradient": (lambda r, z: sequence(r, _niches(r, z)), "guilds"),
    "five sites": (lambda r, z: sequence(r, _sites(r, z)), "guilds"),
    "centred log-ratios": (lambda r, z: _log_ratios(sequence(r, z)), "guilds"),
    "presence and absence": (lambda r, z: 1 * (sequence(r, z, 500) > 0), "guilds"),
    "metabolites with a detection limit": (_detected, "guilds"),
    "heavy tails": (lambda r, z: z / np.sqrt(r.chisquare(4, (len(z), 1))), "guilds"),
    "ratings with response styles": (_ratings, "guilds"),
}


def problem(kind: str, seed: int, n: int = 300, p: int = 100, empty: bool = False) -> Problem:
    rng, (observe, graph) = np.random.default_rng([seed, len(kind)]), KINDS[kind]
    z, truth = latent(rng, n, p, "none" if empty else graph)
    return observe(rng, z), truth


def with_real_margins(reads: np.ndarray, seed: int) -> Problem:
    """A known graph, in which each taxon has exactly the counts of a real one."""
    z, truth = latent(np.random.default_rng(seed), len(reads), reads.shape[1] // 10 * 10)
    places = rankdata(z, "ordinal", axis=0).astype(int) - 1
    return np.take_along_axis(np.sort(reads[:, : len(truth)], axis=0), places, axis=0), truth
