"""Follow a block of a sweep's paths in this process, on its threads or on its GPU."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ordhinge._backend import core
from ordhinge._cuda_backend import open_device

Report = Callable[[int], None] | None

GPU_CAPACITY = 640  # active parameters, with a stride's candidates, that a path's workspace holds


class Block(NamedTuple):
    """The paths of these responses under each of these draws."""

    responses: np.ndarray
    draws: np.ndarray


class Entries(NamedTuple):
    """What some paths found, in any order. A path is numbered draw * n_responses + response."""

    path: np.ndarray  # this and the next four have a value an entry
    column: np.ndarray
    penalty: np.ndarray
    radius: np.ndarray
    sign: np.ndarray
    cut_short: np.ndarray  # this and the next two list paths
    failed: np.ndarray
    handed_back: np.ndarray  # by the GPU, and followed on the CPU instead

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass
class Paths:
    """A sweep's paths, by all that they share. cpp/ordinal/{sweep,follower}.hpp describe that."""

    design: np.ndarray
    scales: np.ndarray
    covariates: int
    labels: np.ndarray
    own_columns: np.ndarray
    permutations: np.ndarray
    min_ratio: float
    max_entries: int
    max_knockoffs: int
    accuracy: float
    exact_entries: int = 0
    stride_rounds: int = 10
    device: str = "cpu"

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Realign the design after a transfer: a load that straddles cache lines costs two."""
        vars(self).update(state)
        storage = np.empty(self.design.nbytes + 64, np.uint8)
        self.design = np.ndarray(self.design.shape, np.float32, storage, -storage.ctypes.data % 64)
        self.design[:] = state["design"]

    @property
    def whole(self) -> Block:
        return Block(np.arange(len(self.labels)), np.arange(len(self.permutations)))

    def follow(self, block: Block, threads: int = 1, report: Report = None) -> Entries:
        """A path's entries do not depend on the block that it is in."""
        if self.device == "cpu":
            return self._run(core.ordinal.sweep, block, threads=threads, progress=report)
        cuda, device = open_device(self.device)
        found = self._run(cuda.sweep, block, device=device, capacity=GPU_CAPACITY, progress=report)
        parts = [found._replace(failed=found.failed[:0], handed_back=found.failed)]
        # Draws that left the same responses unfinished make one block.
        unfinished = np.isin(self._paths(block), found.failed)
        patterns, pattern_of = np.unique(unfinished, axis=0, return_inverse=True)
        for k in np.flatnonzero(patterns.any(axis=1)):
            rest = Block(block.responses[patterns[k]], block.draws[pattern_of.ravel() == k])
            parts.append(self._run(core.ordinal.sweep, rest, threads=threads, progress=None))
        return Entries.join(parts)

    def _paths(self, block: Block) -> np.ndarray:
        return block.draws[:, None] * len(self.labels) + block.responses

    def _run(self, sweep: Callable[..., dict], block: Block, **execution: Any) -> Entries:
        part = replace(
            self,
            labels=self.labels[block.responses],
            own_columns=self.own_columns[block.responses],
            permutations=self.permutations[block.draws],
        )
        found, paths = sweep(part, **execution), self._paths(block).ravel()
        return Entries(
            np.repeat(paths, found["count"]),
            found["column"],
            found["penalty"],
            found["radius"],
            found["sign"],
            cut_short=paths[found["cut_short"]],
            failed=paths[found["status"] != 0],
            handed_back=paths[:0],
        )
