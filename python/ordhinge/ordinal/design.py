"""The second solver's working copy of X."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array, issparse

from ordhinge._backend import core
from ordhinge.ordinal.problem import Problem

_MOST_FILLED = 1 / 16  # of a column, for its products to be faster in sparse form
_LEAST_ZEROS = 2**15  # in a dense table's thin columns, to be worth converting


@dataclass(eq=False)
class Design:
    """Columns of unit variance. One that is mostly zero stays sparse, and so is not centred."""

    dense: np.ndarray  # a padded row for each column
    sparse: Any  # a CSC matrix, or None
    places: np.ndarray  # of each column: its row of `dense`, or ~(its column of `sparse`)
    means: np.ndarray  # what was subtracted from each
    n_rows: int

    @classmethod
    def of(
        cls,
        matrix: Any,
        base: Problem,
        rows: np.ndarray,
        order: np.ndarray,
        keep_dense: np.ndarray,
    ) -> Self:
        """Takes over the copy in `base` of these `rows` of `matrix`, and puts them in `order`."""
        thin = _thin_columns(matrix) & ~keep_dense
        places, dense, means = np.arange(len(thin)), base.design, np.where(thin, 0, base.means)
        if issparse(matrix):
            dense, places[~thin] = np.empty((0, core.ordinal.padded(len(rows)))), range(sum(~thin))
            if not thin.all():
                dense, means[~thin], _ = core.ordinal.standardize(
                    matrix[:, ~thin].toarray(), rows=rows, weights=base.weights, threads=1
                )
        for place in places[~thin]:
            dense[place, : len(order)] = dense[place].take(order)
        sparse = None
        if thin.any():
            sparse = csc_array(matrix[:, thin], dtype=np.float64)[rows[order]]
            sparse.sort_indices()
            sparse.data /= base.scales[thin].repeat(np.diff(sparse.indptr))
            places[thin] = ~np.arange(sparse.shape[1])
            # The core would otherwise convert these for each of the models that share them.
            sparse.indices, sparse.indptr = sparse.indices.astype("i4"), sparse.indptr.astype("i8")
        return cls(dense, sparse, places, means, len(order))

    def centred(self) -> np.ndarray:
        """A dense row for each column."""
        filled, x = self.places >= 0, np.empty((len(self.places), self.n_rows))
        x[filled] = self.dense[self.places[filled], : self.n_rows]
        if self.sparse is not None:
            x[~filled] = self.sparse.T.toarray()
        x -= x.mean(axis=1, keepdims=True)
        return x

    def rank(self, columns: np.ndarray) -> int:
        """That of some columns, once they are centred."""
        return len(columns) if self._is_full_rank else self._rank(columns)

    def _rank(self, columns: np.ndarray) -> int:
        spreads = np.linalg.eigvalsh(self._covariance[np.ix_(columns, columns)])
        return int(np.sum(spreads > 1e-11))

    @cached_property
    def _is_full_rank(self) -> bool:
        return self._rank(np.arange(len(self.places))) == len(self.places)

    @cached_property
    def _covariance(self) -> np.ndarray:
        x = self.centred()
        return x @ x.T / self.n_rows


def _thin_columns(matrix: Any) -> np.ndarray:
    n_rows = matrix.shape[0]
    if issparse(matrix):
        return np.diff(matrix.indptr) <= _MOST_FILLED * n_rows
    thin = (matrix[:: max(1, n_rows // 251)] != 0).mean(axis=0) <= _MOST_FILLED
    return thin & (thin.sum() * n_rows >= _LEAST_ZEROS)
