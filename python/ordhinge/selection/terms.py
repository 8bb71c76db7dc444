"""From a table of predictors to the terms that the latent model selects among."""

from dataclasses import dataclass

import numpy as np

from ordhinge._inputs import FeatureEncoder

_MOST_FILLED = 500  # columns whose blanks are predicted from others; the rest get their mean
_HELPERS = 5  # columns that predict one column's blanks


@dataclass(frozen=True)
class Terms:
    """A number is one term. A category has one for each of its levels, each against the others, so
    that no level is special; the column is in the model if any of them is."""

    values: np.ndarray  # terms x samples; NaN is a blank
    columns: np.ndarray  # the input column of each
    references: np.ndarray  # for each of the encoder's terms, the one it is compared with, or -1

    @property
    def shown(self) -> slice:
        """The encoder's own terms, which come first."""
        return slice(len(self.references))

    @classmethod
    def of(cls, matrix: np.ndarray, encoder: FeatureEncoder) -> Terms:
        columns, extra = encoder.term_columns, list[tuple[int, np.ndarray]]()
        references = np.full(len(columns), -1)
        for column, levels in encoder.levels.items():
            if len(levels) > 2:
                references[columns == column] = len(columns) + len(extra)
                extra.append((column, 1 - matrix[:, columns == column].sum(axis=1)))
        return cls(
            np.vstack([matrix.T, *(values for _, values in extra)]).astype(float, copy=False),
            np.r_[columns, [column for column, _ in extra]].astype(np.intp),
            references,
        )


def standardised(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row with mean 0 and variance 1 and its blanks at 0, and its standard deviation.

    A value so far out that it would hold much of the row's variance is first moved in. A row that
    is constant, but for rounding, becomes 0.
    """
    blank = np.isnan(values)
    seen = np.maximum(np.sum(~blank, axis=1, keepdims=True), 1)
    size = np.max(abs(values), axis=1, keepdims=True, where=~blank, initial=1e-300)
    scaled = np.where(blank, 0, values / size)

    def centre(rows: np.ndarray | slice) -> np.ndarray:
        scaled[rows] -= scaled[rows].sum(axis=1, keepdims=True) / seen[rows]
        scaled[rows] *= ~blank[rows]
        return np.sqrt(np.sum(scaled[rows] ** 2, axis=1) / seen[rows, 0])

    spread = centre(slice(None))
    limit = np.clip(np.sqrt(values.shape[1]) / 2, 1, 6)
    wild = np.flatnonzero(abs(scaled).max(axis=1) > limit * spread)
    for j in wild:
        scaled[j, ~blank[j]] = _clipped(values[j, ~blank[j]] / size[j], limit)
    size[wild, 0] *= (rescale := abs(scaled[wild]).max(axis=1, initial=1e-300))
    scaled[wild] /= rescale[:, None]
    spread[wild] = centre(wild)
    varies = spread > 1e-12
    return scaled / np.where(varies, spread, np.inf)[:, None], spread * size[:, 0] * varies


def _clipped(values: np.ndarray, limit: float) -> np.ndarray:
    """The values about their median, clipped at `limit` times the spread that is then left."""
    centred = values - np.median(values)
    squares = np.sort(centred**2)
    # With the m largest clipped at t: t^2 = limit^2 (the sum of the others + m t^2) / n.
    m = np.arange(int(np.ceil(len(values) / limit**2)))
    levels = limit**2 * np.cumsum(squares)[::-1][m] / (len(values) - m * limit**2)
    settled = levels >= squares[::-1][m]
    least = np.min(squares, where=squares > 0, initial=squares[-1])  # a rare value stays apart
    level = np.sqrt(max(levels[settled.argmax() if settled.any() else -1], least))
    return centred.clip(-level, level)


def fill_blanks(terms: np.ndarray, blank: np.ndarray, outcome: np.ndarray) -> None:
    """Predict the blanks of `standardised` terms from the terms that are most like them.

    With its mean in a blank, a true variable would leave its signal there to its proxies. The
    outcome only decides which terms are worth the work.
    """
    gapped = np.flatnonzero(blank.any(axis=1))
    promising = np.argsort(-abs(np.einsum("ji,i->j", terms[gapped], outcome)), kind="stable")
    chosen, known = gapped[promising[:_MOST_FILLED]], terms.copy()
    for j, products in zip(chosen, (known[chosen] @ known.T).round(4), strict=True):
        products[j], seen = 0, ~blank[j]
        best = np.argsort(-abs(products), kind="stable")[:_HELPERS]
        best = best[products[best] ** 2 > 2 * np.log(2 * len(terms)) * seen.sum()]
        if len(best):
            helpers = known[np.ix_(best, seen)]
            slopes = np.linalg.solve(
                helpers @ helpers.T + np.eye(len(best)), helpers @ known[j, seen]
            )
            terms[j, ~seen] = (slopes @ known[np.ix_(best, ~seen)]).round(6)
