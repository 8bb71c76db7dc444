from collections.abc import Sequence
from typing import Any

import numpy as np

_Split = tuple[np.ndarray, np.ndarray]

def forward(
    x: np.ndarray, knots: np.ndarray, slopes: np.ndarray, per_feature: bool, threads: int
) -> np.ndarray: ...
def backward(
    upstream: np.ndarray,
    x: np.ndarray,
    knots: np.ndarray,
    slopes: np.ndarray,
    per_feature: bool,
    inputs: bool,
    threads: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
def find_bulks(x: np.ndarray) -> np.ndarray: ...

class Problem:
    def __init__(
        self,
        x: np.ndarray,
        labels: np.ndarray,
        classes: int,
        weights: np.ndarray | None,
        shapes: np.ndarray,
        level_signs: Sequence[int],
        support: tuple[float, float],
        threads: int,
    ) -> None: ...
    def train(
        self,
        penalties: Sequence[float],
        splits: Sequence[_Split],
        pieces: int | None,
        products: int | None,
    ) -> dict[str, Any]: ...
    def descend(
        self, penalty: float, learning_rate: float, epochs: int, patience: int, split: _Split
    ) -> dict[str, Any]: ...
    def extents(self, knots: np.ndarray) -> np.ndarray: ...
    def resample(self, weights: np.ndarray, penalty: float) -> dict[str, Any]: ...
