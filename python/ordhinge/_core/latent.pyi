from collections.abc import Callable
from typing import Any

import numpy as np

from ordhinge.latent.model import Model
from ordhinge.latent.subjects import Subjects

BLANK: int
CHAINS: int

def choose_factors(
    model: Model, *, least: int, most: int, threads: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
def network(
    model: Model,
    ends: np.ndarray,
    linked: np.ndarray,
    *,
    fixed: bool,
    combine: str,
    drops_factors: bool,
    most_sweeps: int,
    tolerance: float,
    seed: int,
    threads: int,
    progress: Callable[[int], None] | None,
) -> dict[str, Any]: ...
def selection(
    outcome: np.ndarray,
    terms: np.ndarray,
    covariates: np.ndarray,
    subjects: Subjects,
    *,
    real_terms: int,
    variables: float,
    shares: np.ndarray,
    clumping: float,
    first_terms: np.ndarray,
    chains: int,
    sweeps: int,
    seed: int,
    threads: int,
    progress: Callable[[int], None] | None,
) -> dict[str, Any]: ...
