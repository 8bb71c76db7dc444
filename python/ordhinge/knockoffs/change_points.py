"""The published rules: cut the sorted positive statistics at a change point."""

from typing import Any

import numpy as np

from ordhinge._inputs import like_input, to_numpy
from ordhinge._inputs.options import check_choice
from ordhinge.knockoffs.sweep import Contests


def change_point_selection(w: Any, *, rule: str = "changepoint") -> Any:
    """Select the statistics that lie above a change point, by a published rule.

    Neither rule controls an error rate: both select from pure noise. If there are too few positive
    statistics to split, all the positive ones are kept.

    Parameters
    ----------
    w : array
        A knockoff statistic for each variable, on the penalty scale: large and positive is good.
    rule : {"changepoint", "gaps"}
        "changepoint" splits the sorted positive statistics, and "gaps" splits their differences.

    Returns
    -------
    array of bool
        Whether each variable is selected.

    Examples
    --------
    >>> import ordhinge as oh
    >>> oh.change_point_selection([0.9, 0.02, -0.3, 1.1, 0.01, 0.03]).tolist()
    [True, False, False, True, False, False]

    References
    ----------
    Gégout-Petit, Gueudin and Karmann (2019), The revisited knockoffs method for variable selection
    in L1-penalised regressions. arXiv:1907.03153.
    """
    check_choice(rule, "rule", ("changepoint", "gaps"))
    values = np.asarray(to_numpy(w), np.float64)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise ValueError("w must be a vector of finite numbers, with no NaN or infinity.")
    return like_input(values > _cut(values, rule), w)


def select_in_each_path(contests: Contests, rule: str) -> np.ndarray:
    """For each contest, whether its own path's rule selects the variable."""
    paths = np.split(contests.statistic, np.flatnonzero(np.diff(contests.path)) + 1)
    return np.concatenate([w > _cut(w, rule) for w in paths])


def _cut(w: np.ndarray, rule: str) -> float:
    positive = np.sort(w[w > 0])
    sequence = positive if rule == "changepoint" else np.diff(positive)
    if len(sequence) < 2:
        return 0
    return positive[_first_part(sequence) - (rule == "changepoint")]


def _first_part(sequence: np.ndarray) -> int:
    """Its length: the earlier of the cumulative-sum and the least-squares change points."""
    size = len(sequence)
    lengths = np.arange(1, size)
    squares = np.cumsum(sequence - sequence.mean())[:-1] ** 2
    return 1 + int(min(squares.argmax(), (squares / (lengths * (size - lengths))).argmax()))
