"""Modules, centralities and summary figures of a graph.

The nodes are numbered from 0, and `ends` has a row for each edge. Paths are counted in edges,
whatever their sign and weight.
"""

import os
from functools import cache

import numpy as np
import pandas as pd
import rustworkx

from ordhinge._backend import thread_count

HUB_SHARE = 0.05  # the hubs are this share of the nodes, those with the most edges
_HIGH_ZI, _HIGH_PI = 2.5, 0.62  # Olesen et al. (2007), The modularity of pollination networks
_PARALLEL_FROM = 500  # nodes; a smaller graph takes a few hundredths of a second on one thread
_MOST_DENSE = 700  # nodes, up to which a dense solver is quicker than importing a sparse one


def find_modules(size: int, ends: np.ndarray) -> np.ndarray:
    """Louvain communities, numbered from 1 by size. A node with no edge has 0."""
    modules = np.zeros(size, int)
    if len(ends):
        import networkx

        found = networkx.community.louvain_communities(
            networkx.Graph(sorted(map(tuple, ends.tolist()))), seed=0
        )
        for number, members in enumerate(sorted(found, key=lambda m: (-len(m), min(m))), 1):
            modules[list(members)] = number
    return modules


def centralities(size: int, ends: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """Only strength uses the weights. With them, one tight pair would be the eigenvector."""
    sizes = np.nan_to_num(abs(weights))
    graph = _graph(size, ends)
    shared = size >= _PARALLEL_FROM and thread_count(None) > 1 and _pool_owner() == os.getpid()
    threshold = 0 if shared else size + 1
    found = {
        "betweenness": rustworkx.graph_betweenness_centrality(graph, parallel_threshold=threshold),
        "closeness": rustworkx.graph_closeness_centrality(graph, parallel_threshold=threshold),
    }
    table = pd.DataFrame({name: dict(values.items()) for name, values in found.items()})
    table.insert(0, "strength", np.bincount(ends.ravel(), sizes.repeat(2), size))
    leading = np.where(table["closeness"] > 0, _leading_vector(graph, ends), 0)
    table["eigenvector"] = (leading / (leading.max() or 1)).round(4)
    return table.round(12)  # threads add up their paths in any order


def _leading_vector(graph: rustworkx.PyGraph, ends: np.ndarray) -> np.ndarray:
    size = graph.num_nodes()
    try:
        found = rustworkx.graph_eigenvector_centrality(graph, max_iter=3000, tol=1e-11)
        return np.array([found[node] for node in range(size)])
    except rustworkx.FailedToConverge:  # as on long chains
        if size <= _MOST_DENSE:
            values, vectors = np.linalg.eigh(rustworkx.graph_adjacency_matrix(graph))
            tied = vectors[:, values > values[-1] - 1e-9]  # equal components share the lead
            return abs(tied @ tied.sum(axis=0))
        from scipy.sparse import coo_array
        from scipy.sparse.linalg import eigsh

        half = coo_array((np.ones(len(ends)), tuple(ends.T)), (size, size)).tocsr()
        _, vectors = eigsh(half + half.T, 1, which="LA", v0=np.ones(size), ncv=60, tol=1e-10)
        return abs(vectors[:, 0])


@cache
def _pool_owner() -> int:
    """The process that first used rustworkx's threads. A fork of it would wait for them forever."""
    return os.getpid()


def _graph(size: int, ends: np.ndarray) -> rustworkx.PyGraph:
    graph: rustworkx.PyGraph = rustworkx.PyGraph()
    graph.add_nodes_from(range(size))
    graph.extend_from_edge_list(list(map(tuple, ends.tolist())))
    return graph


def connectivities(ends: np.ndarray, modules: np.ndarray) -> pd.DataFrame:
    """Zi and Pi of Guimerà and Amaral (2005), and their role. All are blank without an edge."""
    size = len(modules)
    reached, counts = np.unique(
        np.c_[ends.ravel(), modules[ends[:, ::-1].ravel()]], axis=0, return_counts=True
    )
    node, module = reached.T
    degree = pd.Series(np.bincount(node, counts, size)).where(lambda degree: degree > 0)
    within = pd.Series(np.bincount(node, counts * (module == modules[node]), size))
    peers = within.groupby(modules)
    zi = ((within - peers.transform("mean")) / peers.transform("std", ddof=0)).fillna(0)
    pi = 1 - np.bincount(node, counts**2, size) / degree**2
    roles = np.array(["peripheral", "connector", "module hub", "network hub"], object)
    role = roles[2 * (zi >= _HIGH_ZI) + (pi > _HIGH_PI)]
    return pd.DataFrame({"zi": zi, "pi": pi, "role": role}).where(degree.notna(), axis=0)


def degree_uncertainty(draws: np.ndarray) -> pd.DataFrame:
    """From each node's degree in draws of the graph: its mean, interval and chance to be a hub.

    Nodes that tie for the last places among the hubs share them, and no hub is without an edge.
    """
    columns = ["expected_degree", "degree_low", "degree_high", "hub_probability"]
    size = draws.shape[1]
    if not len(draws):
        return pd.DataFrame(np.nan, range(size), columns)
    places = int(np.ceil(HUB_SHARE * size))
    last = np.partition(draws, -places, axis=1)[:, [-places]]
    above, tied = draws > last, draws == last
    share = (places - above.sum(axis=1, keepdims=True)) / tied.sum(axis=1, keepdims=True)
    hub = (above + tied * share * (last > 0)).mean(axis=0)
    low, high = np.quantile(draws, [0.025, 0.975], axis=0, method="inverted_cdf")
    return pd.DataFrame(np.c_[draws.mean(axis=0), low, high, hub].round(4), columns=columns)


def properties(ends: np.ndarray, signs: np.ndarray, nodes: pd.DataFrame) -> pd.Series:
    """The figures of the whole graph. `nodes` has each one's degree, module and betweenness."""
    size, count = len(nodes), len(ends)
    degree, modules = nodes["degree"].to_numpy(), nodes["module"].to_numpy()
    graph = _graph(size, ends)
    parts = np.array([len(part) for part in rustworkx.connected_components(graph)])
    positive = modularity = path_length = np.nan
    if count:
        positive = float(np.mean(signs > 0))
        inside = np.mean(modules[ends[:, 0]] == modules[ends[:, 1]])
        modularity = inside - np.sum((np.bincount(modules, degree) / (2 * count)) ** 2)
        # A shortest path of d edges adds d - 1 to the betweenness of the nodes along it.
        passed = nodes["betweenness"].sum() * (size - 1) * (size - 2)
        path_length = 1 + passed / np.sum(parts * (parts - 1))
    figures = {
        "nodes": size,
        "linked_nodes": int(np.count_nonzero(degree)),
        "edges": count,
        "positive_share": positive,
        "density": 2 * count / max(size * (size - 1), 1),
        "mean_degree": 2 * count / size,
        "components": int(np.sum(parts > 1)),
        "largest_component": int(parts.max()),
        "mean_path_length": path_length,
        "clustering": rustworkx.graph_transitivity(graph),
        "modules": len(set(modules.tolist()) - {0}),
        "modularity": modularity,
    }
    return pd.Series(figures, dtype=object, name="value").rename_axis("property")
