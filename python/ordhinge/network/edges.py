"""Join the neighbourhoods of a sweep into scored candidate edges."""

import numpy as np
import pandas as pd

from ordhinge._backend import core
from ordhinge.knockoffs.calibration import KnockoffNull, conditioning_threshold, q_values, unskew
from ordhinge.knockoffs.change_points import select_in_each_path
from ordhinge.knockoffs.settings import Settings
from ordhinge.knockoffs.sweep import Contests
from ordhinge.scoring.scores import Scores

_SIGN_LEVEL = 0.1  # the discoveries at this level show which sign is the more common


class _Pairs:
    """The pairs in which either variable won a contest in the other's path."""

    def __init__(self, contests: Contests, won: np.ndarray, n_variables: int, n_draws: int) -> None:
        draw, response = np.divmod(contests.path, n_variables)
        variable = contests.variable
        keys = np.minimum(response, variable) * n_variables + np.maximum(response, variable)
        pairs = np.unique(keys[won])
        self.first, self.second = np.divmod(pairs, n_variables)
        self._known = np.isin(keys, pairs)
        self._row = pairs.searchsorted(keys[self._known])
        self._direction = (response > variable)[self._known]
        self._draw, self._n_draws, self._won = draw[self._known], n_draws, won

    def mean_by_direction(self, values: np.ndarray) -> np.ndarray:
        """Pairs x 2: the mean of the contests' values over the draws."""
        places, size = 2 * self._row + self._direction, 2 * len(self.first)
        return np.bincount(places, values[self._known], size).reshape(-1, 2) / self._n_draws

    def frequency(self, combine: str | None) -> np.ndarray:
        """The share of draws with a win in both directions ("and"), or else in either."""
        won = self._won[self._known]
        keys, wins = np.unique((self._row * self._n_draws + self._draw)[won], return_counts=True)
        enough = keys[wins >= (2 if combine == "and" else 1)] // self._n_draws
        return np.bincount(enough, minlength=len(self.first)) / self._n_draws


def score_edges(
    contests: Contests,
    scores: Scores,
    settings: Settings,
    combine: str | None,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The `pairs` of a `Network`."""
    p, default = len(scores.values), settings.rule == "fdr"
    won = contests.statistic > 0 if default else select_in_each_path(contests, settings.rule)
    pairs = _Pairs(contests, won, p, settings.n_draws)
    forward, backward, weight = core.discovery.edge_tests(
        scores,
        pairs.first,
        pairs.second,
        threshold=conditioning_threshold(p),
        threads=settings.threads,
    )
    if default:
        skewness = scores.skewness[pairs.first] * scores.skewness[pairs.second]
        n_tests = p * (p - 1) // 2
        null = KnockoffNull(scores, scores, n_tests, rng, settings.threads)

        def test(how: str | None) -> tuple[np.ndarray, np.ndarray]:
            z = unskew(_combine_tests(forward, backward, how), skewness, scores.n_rows)
            z /= np.sqrt(1 + scores.n_rows * scores.blur**2)
            return z, null.p_values(z)

        z, p_values = test(combine)
        if combine == "or":  # Simes' correction for taking the better of two tests
            p_values = np.minimum(2 * p_values, test("and")[1])
        q_value = _signed_q_values(p_values, z > 0, n_tests)
        score, selected = abs(z), q_value <= settings.fdr
        weight = np.copysign(weight, np.where(z == 0, weight, z))
    else:
        join = np.min if combine == "and" else np.max
        score = join(pairs.mean_by_direction(contests.statistic), axis=1)
        selected = join(pairs.mean_by_direction(won), axis=1) >= 0.5
        q_value = np.full(len(score), np.nan)
        entry = pairs.mean_by_direction(contests.sign * contests.penalty[:, 0]).sum(axis=1)
        weight = np.copysign(weight, entry)
    return pd.DataFrame(
        {
            "first": pairs.first,
            "second": pairs.second,
            "sign": np.where(np.signbit(weight), -1, 1),
            "weight": weight,
            "score": score,
            "q_value": q_value,
            "frequency": pairs.frequency(combine),
            "selected": selected,
        }
    )


def _combine_tests(forward: np.ndarray, backward: np.ndarray, combine: str | None) -> np.ndarray:
    if combine is None:
        return (forward + backward) / 2
    stronger = abs(forward) > abs(backward)
    if combine == "or":
        return np.where(stronger, forward, backward)
    return np.where(stronger, backward, forward) * (forward * backward > 0)


def _signed_q_values(p_values: np.ndarray, positive: np.ndarray, n_tests: int) -> np.ndarray:
    """Spend the error budget on the two signs in proportion to the edges found with each.

    Chance links are as often of either sign, so the budget's total does not change.
    """
    found = positive[q_values(p_values, n_tests) <= _SIGN_LEVEL]
    share = np.clip((found.sum() + 5) / (len(found) + 10), 0.1, 0.9)
    return q_values(p_values / (2 * np.where(positive, share, 1 - share)), n_tests)
