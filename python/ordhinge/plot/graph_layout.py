"""Node positions, as complex numbers, in which an edge is about one unit long.

Each connected part is placed by stress majorisation, which keeps distances along the graph, and the
parts are packed in rows. networkx's layouts tangle long chains or take seconds at 200 nodes.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

_PIVOTS = 250  # a larger part keeps its distances to this many nodes, and along its edges
_STEPS = 80
_MARGIN = 1.2
_CLEARANCE = 2.2


def layout(size: int, edges: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Positions for nodes 0 to size - 1, each of which has an edge."""
    graph = sparse.coo_array((lengths, tuple(edges.T.astype(np.int32))), (size, size))
    graph = (graph + graph.T).tocsr()
    _, part_of = connected_components(graph)
    parts = np.split(np.argsort(part_of, kind="stable"), np.bincount(part_of).cumsum()[:-1])
    pieces = [graph[part][:, part] for part in parts]
    radii = (max(0.85 * np.sqrt(len(part)), 0.7 * np.sqrt(size), 5) for part in parts)
    shapes = [_folded(_place(g), g.tocoo(), r) for g, r in zip(pieces, radii, strict=True)]
    positions = np.empty(size, complex)
    for part, shape in zip(parts, _packed(shapes), strict=True):
        positions[part] = shape
    return positions


def _place(graph: sparse.csr_array) -> np.ndarray:
    """One connected part, with its long axis level."""
    size = graph.shape[0]
    if size == 2:
        return np.array([0, 1], complex)
    rng = np.random.default_rng(0)
    pivots = np.sort(rng.permutation(size)[:_PIVOTS])
    distances = dijkstra(graph, indices=pivots).T
    # Classical scaling gives the start; a little noise parts nodes that have the same neighbours.
    centred = distances**2 - np.mean(distances**2, axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(centred.T @ centred)
    z = centred @ (vectors[:, -2:] / np.maximum(values[-2:], 1e-6) ** 0.25) @ [1j, 1]
    z = z * distances.max() / np.ptp(z.real) + rng.normal(0, 0.1, (size, 2)) @ [1, 1j]
    z = z.astype(np.complex64)

    inverse = np.divide(1, distances, where=distances > 0, out=np.zeros_like(distances))
    pull = (inverse * np.sqrt(size / len(pivots))).astype(np.float32)
    weights = pull * inverse.astype(np.float32)
    links = graph.tocoo()
    gather = sparse.csr_array((links.data**-2.0, (links.row, np.arange(links.nnz))))
    total = weights.sum(axis=1) + gather.sum(axis=1)
    for _ in range(_STEPS):
        push = pull / (abs(z[:, None] - z[pivots]) + 1e-6)
        along = z[links.row] - z[links.col]
        target = (weights - push) @ z[pivots] + z * push.sum(axis=1)
        target += gather @ (z[links.col] + links.data * along / (abs(along) + 1e-6))
        z += 0.9 * (target / total - z)
    z -= z.mean()
    return z * np.exp(-0.5j * np.angle(np.sum(z**2)))


def _folded(z: np.ndarray, links: sparse.coo_array, radius: float) -> np.ndarray:
    """A part within a disc, with its nodes kept apart. Chains bend instead of shrinking."""
    size = len(z)
    if abs(z).max() < radius and size < 40:
        return z

    def summed(nodes: np.ndarray, moves: np.ndarray) -> np.ndarray:
        return np.bincount(nodes, moves.real, size) + 1j * np.bincount(nodes, moves.imag, size)

    degree = np.bincount(links.row)
    wave = 0.8j * np.sin(z.real / 2)  # a straight chain would not know which way to bend
    z = z + wave if abs(z).max() > radius else z * radius / abs(z).max()
    move = np.zeros(size, complex)
    steps = int(np.clip(4 * abs(z).max(), 60, 800))
    # The wall closes in, and then gives way a little so that the nodes along it can part.
    for wall in np.r_[np.geomspace(abs(z).max(), radius, steps), np.full(40, 1.1 * radius)]:
        near = KDTree(np.c_[z.real, z.imag]).query_pairs(_CLEARANCE, output_type="ndarray")
        apart, along = z[near[:, 0]] - z[near[:, 1]], z[links.row] - z[links.col]
        push = apart * (_CLEARANCE / (abs(apart) + 1e-6) - 1) / 12
        pull = along * (0.8 * links.data / (abs(along) + 1e-6) - 1)
        move = 0.6 * move + summed(near[:, 0], push) - summed(near[:, 1], push)
        move += summed(links.row, pull) / (degree + 1)
        z = (z + move) / np.maximum(1, abs(z + move) / wall)
    return z


def _packed(shapes: list[np.ndarray]) -> list[np.ndarray]:
    """The shapes moved into rows, tallest first, on a page that is about square."""
    boxes = np.array([(np.ptp(z.real), np.ptp(z.imag)) for z in shapes]) + _MARGIN
    page = max(boxes[:, 0].max(), 1.15 * np.sqrt(boxes.prod(axis=1).sum()))
    placed = list(shapes)
    left = top = bottom = 0.0
    for k in np.lexsort((-boxes[:, 0], -boxes[:, 1].round())):
        if left + boxes[k, 0] > page:
            left, top = 0.0, bottom
        placed[k] = shapes[k] + complex(left - shapes[k].real.min(), top - shapes[k].imag.max())
        left, bottom = left + boxes[k, 0], min(bottom, top - boxes[k, 1])
    return placed
