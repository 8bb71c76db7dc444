"""Test whether variables act alike at every threshold.

The wider model gives threshold j a row of coefficients B[j], so that P(y <= j) = F(B[j] . (1, x)).
It has no single score, so it is not a point of the lasso path. Each hypothesis ties some columns of
B across the thresholds, and is fitted by Newton steps from the proportional fit.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import lapack
from scipy.special import chdtrc
from threadpoolctl import threadpool_limits

from ordhinge._backend import core
from ordhinge.ordinal.summary import NotedTable

if TYPE_CHECKING:
    from ordhinge.ordinal.model import OrdinalModel

MAX_COEFFICIENTS = 1500  # in B
_MAX_STEPS = 60


def proportional_odds_table(
    model: "OrdinalModel", matrix: np.ndarray, codes: np.ndarray, weights: np.ndarray | None
) -> NotedTable:
    """The tests for `model`, a maximum-likelihood fit to these rows."""
    terms, cuts = np.flatnonzero(model.coef_), len(model.thresholds_)
    if cuts < 2 or not len(terms):
        raise ValueError("The test of proportional odds needs three classes and a selected term.")
    if model.status_ != "converged":
        raise ValueError(f"Proportional odds cannot be tested on this fit: {model.status_}.")
    if cuts * (len(terms) + 1) > MAX_COEFFICIENTS:
        raise ValueError(
            f"Testing {len(terms):,} terms at {cuts} thresholds is over the limit of "
            f"{MAX_COEFFICIENTS:,} coefficients. Select fewer terms, or merge classes."
        )
    weights = np.ones(len(codes)) if weights is None else weights
    x, codes, weights = matrix[np.ix_(weights > 0, terms)], codes[weights > 0], weights[weights > 0]
    means, scales = x.mean(axis=0, dtype=float), x.std(axis=0, dtype=float)
    wide = _WideModel((x - means) / scales, codes, weights, model.link)
    coef = model.coef_[terms]
    start = np.c_[model.thresholds_ - coef @ means, np.tile(-coef * scales, (cuts, 1))]
    null = wide.evaluate(start, curvature=True)

    owners = model.encoder_.term_columns[terms]
    names = [*(model.encoder_.columns[j] for j in np.unique(owners)), "(all)"]
    freed = [*(owners == j for j in np.unique(owners)), np.ones(len(terms), bool)]
    null_rank = _inverse_root(null.hessian, _ties(cuts, ~freed[-1])).shape[1]
    with threadpool_limits(1, "blas"):  # or NumPy's threads and SciPy's wait for each other
        rows = [_test(wide, null, null_rank, _ties(cuts, free)) for free in freed]
    columns = ["statistic", "df", "p_value", "method", "thresholds_cross"]
    table = NotedTable(rows, pd.Index(names, name="variable"), columns)
    notes = ["A small p_value says that the effect differs between thresholds."]
    if (table["method"] == "score").any():
        notes.append("The score test stands in where the wider model did not converge.")
    if table["thresholds_cross"].any():
        notes.append(
            "Where the wider model's thresholds cross within the data, as they do around a rare "
            "class, the p_value is only a rough guide."
        )
    if model.post_selection_:
        notes.append("The tests are post-selection: they take the terms as given.")
    table.attrs["notes"] = notes
    return table


class _Point(NamedTuple):
    coef: np.ndarray  # B
    loss: float
    gradient: np.ndarray  # in B, row by row
    hessian: np.ndarray


class _WideModel:
    def __init__(self, x: np.ndarray, codes: np.ndarray, weights: np.ndarray, link: str) -> None:
        members = [codes == k for k in range(codes.max() + 1)]
        self.designs = [np.c_[np.ones(rows.sum()), x[rows]] for rows in members]
        self.weights, self.link = [weights[rows] for rows in members], link

    def evaluate(self, coef: np.ndarray, curvature: bool = False) -> _Point:
        """Class k lies between rows k - 1 and k of B; two spare rows stand for the open ends."""
        cuts, width = coef.shape
        loss, gradient = 0.0, np.zeros((cuts + 2, width))
        hessian = np.zeros((cuts + 2, width) * 2 if curvature else (0, 0, 0, 0))
        for k, (x, weights) in enumerate(zip(self.designs, self.weights, strict=True)):
            upper = x @ coef[k] if k < cuts else np.full(len(x), np.inf)
            lower = x @ coef[k - 1] if k > 0 else np.full(len(x), -np.inf)
            if not np.all(upper > lower):
                return _Point(coef, np.inf, gradient, hessian)
            terms = weights * core.regression.row_terms(upper, lower, self.link)
            loss += terms[0].sum()
            gradient[[k + 1, k]] += terms[1:3] @ x
            if curvature:
                hessian[k + 1, :, k + 1] += (x.T * terms[3]) @ x
                hessian[k, :, k] += (x.T * terms[4]) @ x
                hessian[k, :, k + 1] = hessian[k + 1, :, k] = (x.T * terms[5]) @ x
        inner = hessian[1:-1, :, 1:-1].reshape(-1, coef.size)
        return _Point(coef, loss, gradient[1:-1].ravel(), inner)

    def is_ordered(self, coef: np.ndarray) -> bool:
        """Whether every row of the data gets a probability above zero for every class."""
        return all(np.all(x @ np.diff(coef, axis=0).T > 0) for x in self.designs)


def _ties(cuts: int, free: np.ndarray) -> sparse.csr_array:
    """The matrix that spreads a hypothesis's parameters over B. Intercepts are always free."""
    width = len(free) + 1
    labels = np.arange(width) + width * np.outer(np.arange(cuts), np.r_[True, free])
    parameters = np.unique(labels.ravel(), return_inverse=True)[1]
    return sparse.csr_array((np.ones(labels.size), (np.arange(labels.size), parameters)))


def _inverse_root(hessian: np.ndarray, ties: sparse.csr_array) -> np.ndarray:
    """R such that R R' inverts the Hessian within the hypothesis, where it is identified."""
    tied = ties.T @ hessian @ ties
    factor, pivots, rank, _ = lapack.dpstrf(tied, tol=1e-11 * tied.diagonal().max())
    return ties[:, pivots[:rank] - 1] @ np.triu(lapack.dtrtri(factor[:rank, :rank])[0])


def _test(
    wide: _WideModel, null: _Point, null_rank: int, ties: sparse.csr_array
) -> tuple[float, int, float, str, bool]:
    root, point = _inverse_root(null.hessian, ties), null
    df = root.shape[1] - null_rank
    statistic = decrement = float(np.sum((null.gradient @ root) ** 2))
    method = "score"  # the first Newton decrement is the score statistic
    for _ in range(_MAX_STEPS):
        if decrement < 1e-8 * max(1, null.loss / 1e4):
            statistic, method = max(0.0, 2 * (null.loss - point.loss)), "likelihood ratio"
            break
        step = (root @ (point.gradient @ root)).reshape(point.coef.shape)
        trials = (wide.evaluate(point.coef - step / 2**halvings) for halvings in range(30))
        if (better := next((trial for trial in trials if trial.loss < point.loss), None)) is None:
            break
        point = better
        if np.sum((point.gradient @ root) ** 2) > decrement / 20:  # the Hessian has gone stale
            root = _inverse_root(wide.evaluate(point.coef, curvature=True).hessian, ties)
        decrement = float(np.sum((point.gradient @ root) ** 2))
    p_value = float(chdtrc(df, statistic)) if df > 0 else 1.0
    return statistic, df, p_value, method, not wide.is_ordered(point.coef)
