"""Join the two ends' paths of a sweep into pairs of variables."""

import numpy as np

from ordhinge.knockoffs.sweep import Contests


class Pairs:
    """The pairs in which either variable won a contest in the other's path."""

    def __init__(self, contests: Contests, won: np.ndarray, n_variables: int, n_draws: int) -> None:
        draw, response = np.divmod(contests.path, n_variables)
        variable = contests.variable
        keys = np.minimum(response, variable) * n_variables + np.maximum(response, variable)
        pairs = np.unique(keys[won])
        self.ends = np.column_stack(np.divmod(pairs, n_variables))  # the lower first
        self._known = np.isin(keys, pairs)
        self._row = pairs.searchsorted(keys[self._known])
        self._direction = (response > variable)[self._known]
        self._draw, self._n_draws, self._won = draw[self._known], n_draws, won

    def mean_by_direction(self, values: np.ndarray) -> np.ndarray:
        """Pairs x 2: the mean of the contests' values over the draws."""
        places, size = 2 * self._row + self._direction, 2 * len(self.ends)
        return np.bincount(places, values[self._known], size).reshape(-1, 2) / self._n_draws

    def frequency(self, combine: str | None) -> np.ndarray:
        """The share of draws with a win in both directions ("and"), or else in either."""
        won = self._won[self._known]
        keys, wins = np.unique((self._row * self._n_draws + self._draw)[won], return_counts=True)
        enough = keys[wins >= (2 if combine == "and" else 1)] // self._n_draws
        return np.bincount(enough, minlength=len(self.ends)) / self._n_draws


def look_up(values: np.ndarray, ends: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each pair in `wanted`, its value among `ends`, or 0. Either end may be first."""
    keys, sought = (
        np.sort(pairs, axis=1).astype(np.int64) @ [1 << 32, 1] for pairs in (ends, wanted)
    )
    order = keys.argsort()
    place = keys[order].searchsorted(sought)
    return np.where(np.r_[keys[order], -1][place] == sought, np.r_[values[order], 0][place], 0)
