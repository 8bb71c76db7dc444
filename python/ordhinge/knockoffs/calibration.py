"""From z scores to q-values, with the null distribution measured on knockoffs."""

import math
from statistics import NormalDist

import numpy as np

from ordhinge._backend import core
from ordhinge.knockoffs.draws import draw_permutations
from ordhinge.scoring.scores import Scores

# Knockoffs mimic pairs that are independent, not pairs with an indirect link that went unseen.
# This factor on the expected number of false discoveries allows for those.
INDIRECT_ALLOWANCE = 1.25

_FLOOR = 1.8  # smaller knockoff scores are not kept
_TRUSTED = 30  # the fewest knockoffs whose count is taken as a tail probability
# Pairs of knockoffs by the number of tests: fifty for each, or twenty where they cost more.
_TESTS, _PAIRS = (400, 8_000, 20_000, 100_000), (20_000, 400_000, 400_000, 2_000_000)
_MOST_DRAWS, _MOST_PERMUTED_ROWS = 400, 4_000_000


def conditioning_threshold(n_variables: int) -> float:
    """The |z| that earns a place in other tests' conditioning sets.

    One regression in five takes in a variable by chance. It does not depend on `fdr`, so neither
    do the q-values.
    """
    return NormalDist().inv_cdf(1 - 0.1 / n_variables)


def unskew(z: np.ndarray, skewness: np.ndarray, n_rows: int) -> np.ndarray:
    """Shrink z on its long-tailed side, by Wilson and Hilferty's cube root.

    `skewness` is the product of the two columns' own. Rare taxa meet by chance far more often
    than the normal tail allows.
    """
    size = abs(z)
    skew = np.maximum(np.sign(z) * skewness / math.sqrt(n_rows), 1e-6)
    shrunk = 6 / skew * (np.cbrt(1 + skew * size / 2) - 1) + skew / 6
    return np.copysign(np.minimum(size, shrunk), z)


class KnockoffNull:
    """The z scores of `responses` against row-permuted copies of `columns`."""

    def __init__(
        self,
        responses: Scores,
        columns: Scores,
        n_tests: int,
        rng: np.random.Generator,
        threads: int,
    ) -> None:
        n, p = columns.n_rows, len(columns.values)
        wanted = math.ceil(np.interp(n_tests, _TESTS, _PAIRS) / p)
        used = np.argsort(responses.skewness, kind="stable")
        used = used[len(used) // wanted // 2 :: max(1, len(used) // wanted)]
        n_draws = min(math.ceil(wanted / len(used)), _MOST_DRAWS, max(1, _MOST_PERMUTED_ROWS // n))
        left, right, z = core.discovery.knockoff_tests(
            responses.values[used],
            columns.values,
            draw_permutations(rng, n_draws, n),
            floor=_FLOOR,
            threads=threads,
        )
        self._z = unskew(z, responses.skewness[used[left]] * columns.skewness[right], n)
        self._total = n_draws * len(used) * p

    def p_values(self, z: np.ndarray) -> np.ndarray:
        """Two-sided: from the normal tail or the knockoffs' tail on that side, if it is heavier."""
        tail = np.empty(len(z))
        for sign, side in ((1, z >= 0), (-1, z < 0)):
            null, size = np.sort(sign * self._z[sign * self._z > 0]), abs(z[side])
            counted = (len(null) - null.searchsorted(size)) / self._total
            if len(null) >= _TRUSTED:
                # Past the last trusted count, continue with a normal tail that passes through it.
                last = null[-_TRUSTED]
                stretch = min(1, -NormalDist().inv_cdf(_TRUSTED / self._total) / last)
                counted[size > last] = _normal_tail(stretch * size[size > last])
            tail[side] = np.maximum(counted, _normal_tail(size))
        return np.minimum(2 * tail, 1)


def q_values(p_values: np.ndarray, n_tests: int) -> np.ndarray:
    """Benjamini and Hochberg's, where the tests that are not given count as failed."""
    order = np.argsort(-p_values)
    ranks = np.arange(len(order), 0, -1)
    q = np.empty(len(order))
    q[order] = np.minimum.accumulate(INDIRECT_ALLOWANCE * n_tests * p_values[order] / ranks)
    return np.minimum(q, 1)


def _normal_tail(z: np.ndarray) -> np.ndarray:
    # Importing scipy.special for this would take longer than a whole network.
    return np.fromiter(map(math.erfc, (z / math.sqrt(2)).tolist()), float, len(z)) / 2
