"""The optional CUDA module. A stream is the address of a cudaStream_t."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from ordhinge.knockoffs.paths import Paths

def missing(device: int) -> str: ...
def hinge_scratch(rows: int, features: int) -> int: ...
def hinge_forward(
    x: Tensor,
    knots: Tensor,
    slopes: Tensor,
    per_feature: bool,
    output: Tensor,
    device: int,
    stream: int,
) -> None: ...
def hinge_backward(
    upstream: Tensor,
    x: Tensor,
    knots: Tensor,
    slopes: Tensor,
    per_feature: bool,
    in_x: Tensor | None,
    in_knots: Tensor,
    in_slopes: Tensor,
    scratch: Tensor,
    device: int,
    stream: int,
) -> None: ...
def sweep(
    sweep: Paths, *, device: int, capacity: int, progress: Callable[[int], None] | None
) -> dict[str, np.ndarray]: ...
