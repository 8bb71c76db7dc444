"""Row permutations, which turn a table into its knockoffs."""

from typing import Any

import numpy as np

MAX_PERMUTED_ROWS = 2**28


def generator(random_state: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except TypeError, ValueError:
        raise ValueError(
            f"random_state must be None, a Generator or a whole number >= 0, not {random_state!r}."
        ) from None


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for the core's own generator."""
    return int(rng.integers(2**63))


def check_draws(n_draws: int, n_rows: int) -> None:
    if n_draws * n_rows > MAX_PERMUTED_ROWS:
        raise ValueError(
            f"{n_draws:,} draws of {n_rows:,} rows are over the limit of {MAX_PERMUTED_ROWS:,} "
            "in all. Lower n_draws."
        )


def draw_permutations(rng: np.random.Generator, n_draws: int, n_rows: int) -> np.ndarray:
    """One permutation a row. Knockoff row i is the table's row permutation[i]."""
    check_draws(n_draws, n_rows)
    draws = np.tile(np.arange(n_rows, dtype=np.int32), (n_draws, 1))
    return rng.permuted(draws, axis=1, out=draws)
