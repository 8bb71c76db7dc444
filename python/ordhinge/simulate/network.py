"""The zero-inflated latent Gaussian graph of Karmann and Gégout-Petit's simulation study."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ordhinge.simulate.graphs import gaussian_sample, signed_graph

_DETECTION_NOISE = 0.6  # in latent standard deviations


class SimulatedNetwork(NamedTuple):
    """What `zero_inflated_network` drew, and the truth behind it.

    Attributes
    ----------
    table : array
        Samples by variables.
    adjacency : array
        A symmetric boolean matrix of the true edges.
    partial_correlation : array
        Those of the latent variables. They are zero where there is no edge.
    """

    table: np.ndarray
    adjacency: np.ndarray
    partial_correlation: np.ndarray

    def compare(self, adjacency: Any) -> dict[str, float]:
        """Score an estimated network against the true one.

        Parameters
        ----------
        adjacency : array
            A square boolean matrix, such as `Network.adjacency`.

        Returns
        -------
        dict
            "edges" counts the estimated edges, "recall" is the share of the true edges that were
            found, and "false_share" the share of the estimated ones that are false. "f1" joins the
            two; 1 is perfect.
        """
        found = np.asarray(adjacency, bool)
        edges, true, hits = (
            int(np.triu(matrix, 1).sum())
            for matrix in (found, self.adjacency, found & self.adjacency)
        )
        return {
            "edges": edges,
            "recall": hits / max(true, 1),
            "false_share": (edges - hits) / max(edges, 1),
            "f1": 2 * hits / max(edges + true, 1),
        }


def zero_inflated_network(
    n_samples: int = 200,
    n_variables: int = 200,
    *,
    graph: str = "chain",
    signs: str = "mixed",
    zero_share: float = 0.12,
    depth: float | None = None,
    random_state: int | np.random.Generator | None = 0,
) -> SimulatedNetwork:
    """Draw a table of values that are positive or zero, from a latent Gaussian graph.

    Parameters
    ----------
    n_samples, n_variables : int
        The rows and columns of the table.
    graph : {"chain", "band", "hub", "random", "empty"}
        A band has two neighbours on each side, a hub is a star of ten variables, and a random graph
        has three neighbours on average.
    signs : {"mixed", "positive", "negative"}
        The signs of the partial correlations.
    zero_share : float
        The expected share of zeros. It varies by variable (at 0.12, from none to about two thirds),
        and the lower a latent value, the likelier it is to be seen as zero.
    depth : float
        If given, the table holds sequencing reads instead, with this median total a sample. The
        latent values are then log abundances, and zeros come from the sampling alone.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    SimulatedNetwork
        The table, and the true edges and partial correlations.

    Examples
    --------
    >>> import ordhinge as oh
    >>> truth = oh.simulate.zero_inflated_network(100, 20)
    >>> truth.table.shape, truth.compare(truth.adjacency)["edges"]
    ((100, 20), 19)

    References
    ----------
    Karmann, Gégout-Petit and Muller-Gueudin (2019), Penalized ordinal logistic regression using
    cumulative logits. hal-02354731.
    """
    if n_samples < 1 or n_variables < 2 or not 0 <= zero_share < 1:
        raise ValueError("n_samples >= 1, n_variables >= 2 and 0 <= zero_share < 1 must hold.")
    if depth is not None and not depth > 0:
        raise ValueError(f"depth must be positive, not {depth!r}.")
    rng = np.random.default_rng(random_state)
    edges = signed_graph(graph, n_variables, 3 / (n_variables - 1), signs, rng)
    latent, partial = gaussian_sample(edges, n_samples, rng)
    table = _with_zeros(latent, zero_share, rng) if depth is None else _as_reads(latent, depth, rng)
    return SimulatedNetwork(table, edges != 0, partial)


def _with_zeros(latent: np.ndarray, zero_share: float, rng: np.random.Generator) -> np.ndarray:
    values = np.logaddexp(0, latent + 6)  # about latent + 6, and always positive
    if zero_share == 0:
        return values
    shares = rng.beta(5 * zero_share, 5 * (1 - zero_share), latent.shape[1])
    signal = NormalDist(0, np.hypot(1, _DETECTION_NOISE))
    limits = [signal.inv_cdf(share) for share in np.clip(shares, 1e-9, 1 - 1e-9)]
    return values * (rng.normal(latent, _DETECTION_NOISE) > limits)


def _as_reads(latent: np.ndarray, depth: float, rng: np.random.Generator) -> np.ndarray:
    abundance = rng.lognormal(0, 1.25, latent.shape[1]) * np.exp(1.25 * latent)
    expected = depth * rng.lognormal(0, 0.75, (len(latent), 1))
    return rng.poisson(expected * abundance / abundance.sum(axis=1, keepdims=True))
