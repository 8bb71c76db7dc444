"""Refits on resampled rows or groups, and the intervals and the test that they give."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ordhinge._backend import progress_bar
from ordhinge._inputs.options import check_share
from ordhinge.mars.curves import Curves

if TYPE_CHECKING:
    from ordhinge.mars.training import Trainer

MIN_RESAMPLES, MAX_RESAMPLES = 20, 100_000
N_POINTS = 50
MIN_BLANKS = 10
RESAMPLED = ("knots", "slopes", "missing", "weights")  # the fields of Curves that each one refits
# The penalty that predicts best pulls slopes toward 0 and knots inward. Resamples take this share
# of it, so that their intervals do not inherit that bias.
PENALTY_SHARE = 0.25
_BATCH_VALUES = 2**22  # weights held at a time


@dataclass(frozen=True)
class Bootstrap:
    """The curves of each resample, and for each term the quantiles at which curves are compared."""

    curves: Curves
    points: np.ndarray  # terms x N_POINTS

    def band(
        self, fitted: Curves, term: int, x: np.ndarray, level: float, steps: bool = True
    ) -> np.ndarray:
        """Pointwise limits (low, high) at `x`. Only a curve's shape is estimated, not its height,
        so each resample is first moved to the fitted curve's mean over the data."""
        points = self.points[term]
        offsets = fitted.along(term, points).mean() - self.curves.along(term, points).mean(axis=1)
        return interval(self.curves.along(term, x, steps) + offsets[:, None], level)

    def blank_effects(self, column: int, rows: float) -> np.ndarray | None:
        """A blank's effect in each resample, or None if `rows` blanks are too few to resample."""
        return self.curves.missing[:, column] if rows >= MIN_BLANKS else None

    def line_p_value(self, term: int) -> float:
        """Tests that the true curve is straight. A curve's bend is what its best line leaves; this
        is how often a resample's bend lies as far from the mean bend as that lies from none."""
        points = self.points[term]
        lines, _ = np.linalg.qr(np.column_stack([np.ones(len(points)), points - points.mean()]))
        values = self.curves.along(term, points)
        bends = values - values @ lines @ lines.T
        if abs(bends).max() < 1e-8:
            return 1.0
        bends /= bends.std(axis=0) + 1e-8
        mean = bends.mean(axis=0)
        farther = np.count_nonzero(np.square(bends - mean).sum(axis=1) >= mean @ mean)
        return float(1 + farther) / (1 + len(bends))


def interval(resampled: np.ndarray, level: float) -> np.ndarray:
    """Percentile limits (low, high) over the first axis."""
    tail = (1 - check_share(level, "level")) / 2
    return np.quantile(resampled, [tail, 1 - tail], axis=0, method="weibull")


def run_bootstrap(
    trainer: "Trainer",
    fitted: Curves,
    groups: np.ndarray | None,
    penalty: float,
    count: int,
    rng: np.random.Generator,
) -> Bootstrap:
    """Relearn the knots and slopes on `count` resamples; `penalty` is that of the fit.

    Each keeps the fit's extra terms, and relearns their coefficients.
    """
    matrix = trainer.matrix
    weights = np.ones(len(matrix)) if trainer.weights is None else trainer.weights
    if groups is not None and np.ptp(groups[weights > 0]) == 0:
        raise ValueError("A bootstrap needs at least two groups, but groups has only one.")
    batch = max(2, min(64, _BATCH_VALUES // len(matrix)))
    parts, lighter = [], PENALTY_SHARE * penalty / trainer.unit
    with progress_bar(count, "resample", None) as report:
        for done in range(0, count, batch):
            if done:
                report(done)
            drawn = [_draw(weights, groups, rng) for _ in range(min(batch, count - done))]
            parts.append(trainer.problem.resample(np.array(drawn), lighter))
    found: dict[str, Any] = {name: np.concatenate([p[name] for p in parts]) for name in RESAMPLED}
    return Bootstrap(replace(fitted, **found), _quantiles(fitted, matrix, weights))


def _quantiles(curves: Curves, matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Evenly spaced quantiles of each term, within its limits."""
    shares, points = (np.arange(N_POINTS) + 0.5) / N_POINTS, np.zeros((len(curves.knots), N_POINTS))
    for column, x in enumerate(matrix.T):
        terms, known = slice(*curves.starts[column : column + 2]), ~np.isnan(x) & (weights > 0)
        if not known.any():
            continue
        if levels := curves.encoder.levels.get(column):
            sizes = np.bincount(x[known].astype(np.intp), weights[known], len(levels))
            points[terms] = shares > 1 - (sizes[1:, None] if levels[1:] else 0) / sizes.sum()
        else:
            points[terms] = np.quantile(
                x[known], shares, weights=weights[known], method="inverted_cdf"
            )
    return points.clip(*curves.limits.T[..., None])


def _draw(weights: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """The row weights of one resample."""
    if groups is not None:
        present = np.flatnonzero(np.bincount(groups, weights))
        drawn = np.bincount(rng.choice(present, len(present)), minlength=groups.max() + 1)
        return weights * drawn[groups]
    if np.all(weights == 1):
        return np.bincount(rng.integers(len(weights), size=len(weights)), weights, len(weights))
    total = weights.sum()
    draws = min(round(total), 2**53)
    return rng.multinomial(draws, weights / total) * (total / draws)
