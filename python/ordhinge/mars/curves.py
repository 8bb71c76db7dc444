"""The piecewise linear curves of a model, in the data's units."""

from typing import NamedTuple

import numpy as np

from ordhinge._backend import core


class Curves(NamedTuple):
    """left [left_knot - x]+ + right [x - right_knot]+ + middle [min(x, right_knot) - left_knot]+

    for each term. The resamples of a bootstrap add a leading axis.
    """

    knots: np.ndarray  # terms x (left, right)
    slopes: np.ndarray  # terms x (left, right, middle)

    def score(self, matrix: np.ndarray, *, per_term: bool = False, threads: int = 1) -> np.ndarray:
        """The curves at each row of `matrix`, summed unless `per_term`."""
        matrix = np.asarray(matrix, np.float64)
        total = core.hinge.forward(matrix, self.knots, self.slopes[:, :2], per_term, threads)
        for j in self.slopes[:, 2].nonzero()[0]:
            (left, right), target = self.knots[j], total[:, j] if per_term else total
            target += self.slopes[j, 2] * (matrix[:, j].clip(left, right) - left)
        return total

    def along(self, term: int, x: np.ndarray) -> np.ndarray:
        """One term's curve at the values `x`, with a row for each resample."""
        each = Curves(
            self.knots[..., term, :].reshape(-1, 2), self.slopes[..., term, :].reshape(-1, 3)
        )
        values = each.score(np.repeat(np.reshape(x, (-1, 1)), len(each.knots), 1), per_term=True)
        return values.T.reshape(*self.knots.shape[:-2], -1)


class Extents(NamedTuple):
    """Where the training data lie, with a value for each term."""

    minimum: np.ndarray
    maximum: np.ndarray
    mean: np.ndarray
    scale: np.ndarray  # the standard deviation, or 1 for a constant
    below: np.ndarray  # rows (or their weight) left of the left knot
    between: np.ndarray
    above: np.ndarray

    def is_inner(self, knots: np.ndarray) -> np.ndarray:
        """Which knots bend their curve within the data."""
        return (knots > self.minimum[:, None]) & (knots < self.maximum[:, None])

    def is_indicator(self) -> np.ndarray:
        """Which terms hold only 0 and 1: nothing else in that range has so large a variance."""
        in_range = (self.minimum == 0) & (self.maximum == 1)
        return in_range & np.isclose(self.scale**2, self.mean * (1 - self.mean))
