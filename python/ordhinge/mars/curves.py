"""The score of a fitted model, in the data's units."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ordhinge._backend import core
from ordhinge._inputs import FeatureEncoder
from ordhinge.mars.pieces import Extra, Piece, extra_values

_CHUNK_CELLS = 2**17  # scored at a time, so that they stay in the cache
_HUGE = 1e150  # times any slope, it does not overflow


@dataclass(frozen=True)
class Curves:
    """The sum of a curve for each term, an effect for each blank, and the extra terms.

    With x held within its limits, a term's curve is

        left [left_knot - x]+ + right [x - right_knot]+ + middle [min(x, right_knot) - left_knot]+

    Matrices have a column for each input column, with codes for levels and NaN for blanks. In the
    resamples of a bootstrap, `knots`, `slopes`, `missing` and `weights` have a leading axis.
    """

    encoder: FeatureEncoder
    knots: np.ndarray  # terms x (left, right)
    slopes: np.ndarray  # terms x (left, right, middle)
    limits: np.ndarray  # terms x (low, high); infinite if a curve does not level off
    averages: np.ndarray  # what each term adds on average, and so for a blank
    missing: np.ndarray  # for each column, what a blank adds to its terms' averages
    extras: list[Extra]
    weights: np.ndarray  # the extra terms' coefficients

    @cached_property
    def starts(self) -> np.ndarray:
        """Column j has the terms from starts[j] up to starts[j + 1]."""
        return np.searchsorted(self.encoder.term_columns, np.arange(self.encoder.n_columns + 1))

    @cached_property
    def pairs(self) -> dict[tuple[int, int], list[int]]:
        """The positions in `extras` of the products of each two columns that interact."""
        found: dict[tuple[int, int], list[int]] = {}
        for k, extra in enumerate(self.extras):
            if len(extra) == 2:
                first, second = sorted(piece.column for piece in extra)
                found.setdefault((first, second), []).append(k)
        return found

    def own_extras(self, column: int) -> list[int]:
        """The positions in `extras` of the further pieces of a column's curve."""
        return [k for k, e in enumerate(self.extras) if len(e) == 1 and e[0].column == column]

    def pieces(self, term: int) -> list[tuple[float, Piece]]:
        """A term's curve as coefficients and pieces, with its pair of hinges first."""
        column = int(self.encoder.term_columns[term])
        (low, high), (left, right) = self.limits[term], self.knots[term]
        pair = [("fall", low, left), ("rise", right, high), ("rise", left, right)]
        found = [(s, Piece(column, *p)) for s, p in zip(self.slopes[term], pair, strict=True)]
        return found + [(self.weights[k], self.extras[k][0]) for k in self.own_extras(column)]

    def score(self, matrix: np.ndarray, threads: int = 1) -> np.ndarray:
        step = max(1024, _CHUNK_CELLS // matrix.shape[1])
        chunks = (matrix[start : start + step] for start in range(0, len(matrix), step))
        return np.concatenate([self._score(np.asarray(c, np.float64), threads) for c in chunks])

    def _score(self, matrix: np.ndarray, threads: int) -> np.ndarray:
        numbers = self._numbers
        x = matrix[:, numbers] if self.encoder.levels else matrix
        total = self._hinges(x, self.starts[numbers], False, threads)
        if (rows := np.isnan(total)).any():
            blank, terms = np.isnan(x[rows]), self.starts[numbers]
            filled = np.where(blank, self.knots[terms, 0], x[rows])  # where a pair adds 0
            total[rows] = self._hinges(filled, terms, False, threads)
            total[rows] += blank @ self._blank_effects[numbers]
        for column in self.encoder.levels:
            total += self.column_effect(column, matrix[:, column])
        return total + self.sum_extras(matrix, range(len(self.extras)))

    def by_term(self, matrix: np.ndarray, threads: int = 1) -> np.ndarray:
        """What each term adds to each row, but for `missing` and products."""
        matrix, numbers = np.asarray(matrix, np.float64), self._numbers
        values, terms = np.empty((len(matrix), len(self.knots))), self.starts[numbers]
        hinges = self._hinges(matrix[:, numbers], terms, True, threads)
        values[:, terms] = np.where(np.isnan(matrix[:, numbers]), self.averages[terms], hinges)
        for column in self.encoder.levels:
            span = slice(*self.starts[column : column + 2])
            values[:, span] = self._level_table(column)[self._positions(matrix[:, column])]
        for column in {extra[0].column for extra in self.extras if len(extra) == 1}:
            values[:, self.starts[column]] += self.sum_extras(matrix, self.own_extras(column))
        return values

    def sum_extras(self, matrix: np.ndarray, positions: range | list[int]) -> np.ndarray:
        total, levels = np.zeros(len(matrix)), self.encoder.levels
        for k in positions:
            total += self.weights[k] * extra_values(self.extras[k], matrix, levels)
        return total

    def column_effect(self, column: int, x: np.ndarray) -> np.ndarray:
        """What a column adds at the values `x`, but for its products."""
        if column in self.encoder.levels:
            return self.level_effects(column)[self._positions(x)]
        return np.where(
            np.isnan(x), self._blank_effects[column], self.along(self.starts[column], x)
        )

    def level_effects(self, column: int) -> np.ndarray:
        """What a categorical column adds for each level, then a blank, then an unseen level."""
        effects = self._level_table(column).sum(axis=1)
        effects[-2] += self.missing[column]
        return effects

    def along(self, term: int, x: np.ndarray, steps: bool = True) -> np.ndarray:
        """One term's curve at the values `x`, with a row for each resample. Without `steps`, it
        is the continuous part alone."""
        x = np.asarray(x, np.float64).ravel()
        knots, slopes = self.knots[..., term, :].reshape(-1, 2), self.slopes[..., term, :]
        held = np.repeat(x.clip(*self.limits[term])[:, None], len(knots), 1)
        values = _pair_values(held, knots, slopes.reshape(-1, 3), True, 1)
        values = values.T.reshape(*self.knots.shape[:-2], -1)
        for k in self.own_extras(self.encoder.term_columns[term]):
            (piece,) = self.extras[k]
            if steps or piece.low < piece.high:
                values = values + self.weights[..., k, None] * piece(x)
        return values

    @cached_property
    def _numbers(self) -> np.ndarray:
        return np.delete(np.arange(self.encoder.n_columns), list(self.encoder.levels))

    @cached_property
    def _blank_effects(self) -> np.ndarray:
        return np.add.reduceat(self.averages, self.starts[:-1]) + self.missing

    def _hinges(self, x: np.ndarray, terms: np.ndarray, each: bool, threads: int) -> np.ndarray:
        """The pairs of hinges of some terms, summed unless `each`. NaN passes through."""
        low, high = self.limits[terms].clip(-_HUGE, _HUGE).T
        held = np.maximum(x, low, order="C")
        np.minimum(held, high, out=held)
        return _pair_values(held, self.knots[terms], self.slopes[terms], each, threads)

    def _level_table(self, column: int) -> np.ndarray:
        """What each of a column's terms adds, for each of the rows of `level_effects`."""
        terms, count = (
            np.arange(*self.starts[column : column + 2]),
            len(self.encoder.levels[column]),
        )
        off, on = self._hinges(np.arange(2.0)[:, None].repeat(len(terms), 1), terms, True, 1)
        table = np.where(np.eye(count, dtype=bool)[:, -len(terms) :], on, off)
        return np.vstack([table, self.averages[terms], self.averages[terms]])

    @staticmethod
    def _positions(codes: np.ndarray) -> np.ndarray:
        """A column's rows of `level_effects`. The code of an unseen level is -1, the last."""
        return np.fmax(codes, -2).astype(np.intp)


def _pair_values(
    x: np.ndarray, knots: np.ndarray, slopes: np.ndarray, each: bool, threads: int
) -> np.ndarray:
    total = core.hinge.forward(x, knots, slopes[:, :2], each, threads)
    for j in slopes[:, 2].nonzero()[0]:
        (left, right), target = knots[j], total[:, j] if each else total
        target += slopes[j, 2] * (x[:, j].clip(left, right) - left)
    return total


class Extents(NamedTuple):
    """Where the bulk of the training data lies, with a value for each term."""

    minimum: np.ndarray
    maximum: np.ndarray
    mean: np.ndarray
    scale: np.ndarray  # a standard deviation that far values cannot move, or 1 for a constant
    below: np.ndarray  # rows (or their weight) left of the left knot
    between: np.ndarray
    above: np.ndarray
    blank: np.ndarray

    def is_inner(self, knots: np.ndarray) -> np.ndarray:
        """Which knots bend their curve within the data."""
        return (knots > self.minimum[:, None]) & (knots < self.maximum[:, None])

    def is_indicator(self) -> np.ndarray:
        """Which terms hold only 0 and 1: nothing else in that range has so large a variance."""
        in_range = (self.minimum == 0) & (self.maximum == 1)
        return in_range & np.isclose(self.scale**2, self.mean * (1 - self.mean))


class Tallies(NamedTuple):
    """The training rows (or their weight) at each extra term."""

    before: np.ndarray  # below a piece's low end; 0 for a product
    through: np.ndarray  # up to its high end; for a product, where it is not 0
    mean: np.ndarray  # of the term's values

    @classmethod
    def of(cls, curves: Curves, matrix: np.ndarray, weights: np.ndarray | None) -> Tallies:
        weights, found = np.ones(len(matrix)) if weights is None else weights, []
        for extra in curves.extras:
            values = extra_values(extra, matrix, curves.encoder.levels).astype(np.float64)
            before, through = 0.0, weights @ (values != 0)
            if len(extra) == 1:
                column, _, low, high = extra[0][:4]
                x = matrix[:, column].astype(np.float64).clip(*curves.limits[curves.starts[column]])
                before, through = weights @ (x < low), weights @ (x <= high)
            found.append((before, through, weights @ values / weights.sum()))
        return cls(*np.reshape(found, (-1, 3)).T)
