"""Graphs, and Gaussian samples whose conditional dependences follow them."""

import numpy as np

from ordhinge._inputs.options import check_choice

GRAPHS = ("chain", "hub", "band", "random", "empty")
HUB_SIZE = 10
MAX_SIZE = 10_000  # the covariance matrix is dense
_NEGATIVE_SHARE = {"positive": 0.0, "negative": 1.0, "mixed": 0.5}


def signed_graph(
    graph: str, size: int, density: float, signs: str, rng: np.random.Generator
) -> np.ndarray:
    """A symmetric matrix with +1 or -1 on each edge. `density` applies to the random graph."""
    check_choice(graph, "graph", GRAPHS)
    check_choice(signs, "signs", list(_NEGATIVE_SHARE))
    if size > MAX_SIZE:
        raise ValueError(f"{size:,} simulated variables are over the limit of {MAX_SIZE:,}.")
    first, second = np.triu_indices(size, 1)
    if graph == "random":
        linked = rng.random(len(first)) < density
    elif graph == "hub":
        linked = first == second - second % HUB_SIZE
    else:
        linked = second - first <= {"empty": 0, "chain": 1, "band": 2}[graph]
    matrix = np.zeros((size, size))
    negative = rng.random(linked.sum()) < _NEGATIVE_SHARE[signs]
    matrix[first[linked], second[linked]] = np.where(negative, -1, 1)
    return matrix + matrix.T


def gaussian_sample(
    edges: np.ndarray, n_samples: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Standard normal columns, and their partial correlations, which are `edges` times a constant.

    The precision matrix has -0.3 x `edges` off its diagonal, and the constant diagonal that makes
    its smallest eigenvalue 0.2.
    """
    values, vectors = np.linalg.eigh(0.3 * edges)
    diagonal = values[-1] + 0.2
    root = (vectors / np.sqrt(diagonal - values)) @ vectors.T  # symmetric, so it is unique
    sample = rng.standard_normal((n_samples, len(edges))) @ (root / np.linalg.norm(root, axis=0))
    return sample, 0.3 * edges / diagonal
