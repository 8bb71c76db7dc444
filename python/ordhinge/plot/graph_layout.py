"""Node positions, as complex numbers, in which each module fills a disc of its own.

A module gets its shape by stress majorisation, which keeps distances along the graph. The discs are
packed so that linked modules lie close, and the nodes then settle, about one unit apart or more.
networkx's layouts tangle long chains or take seconds at 200 nodes.
"""

from typing import NamedTuple

import numpy as np

_PIVOTS = 60  # a larger module keeps its distances to this many nodes
_MOST_PACKED = 60  # smaller modules go in rows below, as do the tiny ones that stand alone
_CLEARANCE = 1.5


class Layout(NamedTuple):
    nodes: np.ndarray
    centres: np.ndarray  # of the modules, in the order of their numbers
    radii: np.ndarray


def layout(modules: np.ndarray, ends: np.ndarray) -> Layout:
    """`modules` has a number for each node, and `ends` a row for each edge."""
    _, module, sizes = np.unique(modules, return_inverse=True, return_counts=True)
    links = np.r_[ends, ends[:, ::-1]]
    links = links[np.lexsort((links[:, 1], links[:, 0], module[links[:, 0]]))]
    inside = module[links[:, 0]] == module[links[:, 1]]
    within, between = links[inside], links[~inside]
    radii = 0.8 * np.sqrt(sizes) - 0.4
    # The more edges leave a module, the more room they need around it.
    leaving = np.bincount(module[between[:, 0]], minlength=len(sizes))
    margins = 0.5 + 0.1 * radii + 0.12 * np.sqrt(leaving)
    centres = _pack(radii + margins, sizes, module[between])
    # Each node's pull towards the other modules that it has edges to.
    towards = np.diff(centres[module[between]]).ravel()
    outward = _sums(between[:, 0], towards / abs(towards), len(module))

    z = np.empty(len(module), complex)
    rng = np.random.default_rng(0)
    members = np.split(module.argsort(kind="stable"), sizes.cumsum()[:-1])
    own = np.split(within, np.bincount(module[within[:, 0]], minlength=len(sizes)).cumsum()[:-1])
    for rows, edges in zip(members, own, strict=True):
        z[rows] = _turned(_shape(len(rows), rows.searchsorted(edges), rng), outward[rows])
    z = _settled(z, module, centres, radii, within, rng)
    return Layout(z + centres[module], centres, radii)


def _sums(nodes: np.ndarray, moves: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(nodes, moves.real, size) + 1j * np.bincount(nodes, moves.imag, size)


def _pack(radii: np.ndarray, sizes: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Centres for discs. Each is set against the earlier ones, near those that it is linked to."""
    order = np.argsort(-sizes, kind="stable")
    in_rows = (sizes < 5) & ~np.isin(np.arange(len(sizes)), links)
    packed = order[~in_rows[order]][:_MOST_PACKED]
    place = np.full(len(sizes), len(packed))
    place[packed] = np.arange(len(packed))
    ties = np.zeros((len(packed) + 1,) * 2)
    np.add.at(ties, tuple(place[links.T]), 1)
    centres, around = np.zeros(len(sizes), complex), np.exp(2j * np.pi * np.arange(36) / 36)
    # Rows below will add to the height, so the packed part grows wider to leave a square.
    aspect = (np.sum(radii[packed] ** 2) / np.sum(radii**2)) ** 0.25
    done, waiting = list(packed[:1]), list(packed[1:])
    while waiting:
        pulls = ties[place[waiting]][:, place[done]]
        best = int(np.argmax((pulls.sum(axis=1) + 0.1) * sizes[waiting]))
        k, pull = waiting.pop(best), pulls[best]
        spots = (centres[done, None] + (radii[done, None] + radii[k]) * around).ravel()
        distances = abs(spots[:, None] - centres[done])
        cost = distances @ pull / max(pull.sum(), 1)
        off_centre = spots - np.average(centres[done], weights=sizes[done])
        cost += 1.2 * np.hypot(aspect * off_centre.real, off_centre.imag / aspect)
        cost[(distances < radii[done] + radii[k] - 1e-9).any(axis=1)] = np.inf
        centres[k] = spots[cost.argmin()]
        done.append(k)

    rest = order[place[order] == len(packed)]
    start, end = (
        (centres.real - radii)[packed].min(initial=0),
        (centres.real + radii)[packed].max(initial=0),
    )
    width = max(end - start, 2.2 * np.linalg.norm(radii))
    start = (start + end - width) / 2
    left = 0.0
    top = bottom = (centres.imag - radii)[packed].min(initial=0)
    for k in rest:
        if left + 2 * radii[k] > width:
            left, top = 0.0, bottom
        centres[k] = complex(start + left + radii[k], top - radii[k])
        left, bottom = left + 2 * radii[k], min(bottom, top - 2 * radii[k])
    return centres


def _shape(size: int, links: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One module about the origin, with edges of about one unit. `links` are sorted."""
    if size <= 3:
        return 0.6 * (size - 1) * np.exp(2j * np.pi * np.arange(size) / size)
    pivots = rng.permutation(size)[:_PIVOTS]
    distances = _distances(size, links, pivots)
    # Classical scaling gives the start; a little noise parts nodes that have the same neighbours.
    centred = distances**2 - np.mean(distances**2, axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(centred.T @ centred)
    z = centred @ (vectors[:, -2:] / np.maximum(values[-2:], 1e-6) ** 0.25) @ [1j, 1]
    z = z * distances.max() / np.ptp(z.real) + rng.normal(0, 0.1, (size, 2)) @ [1, 1j]
    pull = np.divide(1, distances, where=distances > 0, out=np.zeros_like(distances))
    weights = pull**2
    for _ in range(30):
        push = pull / (abs(z[:, None] - z[pivots]) + 1e-6)
        target = (weights - push) @ z[pivots] + z * push.sum(axis=1)
        z += 0.9 * (target / weights.sum(axis=1) - z)
    z -= z.mean()
    z *= np.exp(-0.5j * np.angle(np.sum(z**2)))
    # A chain is too long for its disc, and would not know which way to bend.
    spare = np.clip(np.ptp(z.real) / np.sqrt(size) - 1.7, 0, 1)
    return z + 1j * spare * np.sqrt(size) * np.sin(2 * np.pi * z.real / np.ptp(z.real))


def _distances(size: int, links: np.ndarray, pivots: np.ndarray) -> np.ndarray:
    """Steps from each node to each pivot. What cannot be reached is one step beyond the rest."""
    reached = np.arange(size)[:, None] == pivots
    distances = np.zeros(reached.shape)
    linked, starts = np.unique(links[:, 0], return_index=True)
    count = 0
    while count < (count := reached.sum()):
        distances += ~reached
        if len(links):
            reached[linked] |= np.logical_or.reduceat(reached[links[:, 1]], starts)
    return distances


def _turned(z: np.ndarray, outward: np.ndarray) -> np.ndarray:
    """The shape, turned or mirrored so that its nodes face the modules that they are linked to."""
    z = max(z, z.conj(), key=lambda shape: abs(np.vdot(shape, outward)))
    return z * np.exp(1j * np.angle(np.vdot(z, outward)))


def _settled(
    z: np.ndarray,
    module: np.ndarray,
    centres: np.ndarray,
    radii: np.ndarray,
    links: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Positions within each disc, where edges pull and close nodes push each other away."""
    size, wall = len(z), radii[module]
    reach = np.full(len(radii), 1e-6)
    np.maximum.at(reach, module, abs(z))
    z = z * wall / reach[module]
    stiffness = 1 / (np.bincount(links[:, 0], minlength=size) + 1)
    move = np.zeros(size, complex)
    for cooling in np.linspace(1, -0.3, 110).clip(0):
        near, other = _neighbours(z + centres[module], rng)
        apart, along = z[near] - z[other], z[links[:, 0]] - z[links[:, 1]]
        push = apart * np.maximum(_CLEARANCE / (abs(apart) + 1e-6) - 1, 0)
        push *= module[near] == module[other]
        pull = along * (0.8 * _CLEARANCE / (abs(along) + 1e-6) - 1)
        move = 0.5 * move + 0.2 * (_sums(near, push, size) - _sums(other, push, size))
        move += 0.1 * cooling * stiffness * _sums(links[:, 0], pull, size)
        z = (z + move) / np.maximum(1, abs(z + move) / wall)
    return z


def _neighbours(z: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Most of the close pairs: those that follow each other along bands of a random direction."""
    z = z * np.exp(2j * np.pi * rng.random())
    order = np.lexsort((z.real, np.floor(z.imag / (3 * _CLEARANCE) + rng.random())))
    steps = range(1, 7)
    return np.concatenate([order[:-k] for k in steps]), np.concatenate([order[k:] for k in steps])
