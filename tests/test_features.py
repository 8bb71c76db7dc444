"""The encoder of predictors: sparse matrices, dates and codes."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from ordhinge._inputs import FeatureEncoder


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array, sparse.csc_array])
def test_sparse_matrices_stay_sparse_on_request(kind):
    dense = np.random.default_rng(0).poisson(0.3, (20, 4))
    encoder, matrix = FeatureEncoder.fit(kind(dense), sparse=True)
    for found in (matrix, encoder.transform(kind(dense), sparse=True)):
        assert found.format == "csc" and found.dtype == np.float64
        np.testing.assert_array_equal(found.toarray(), dense)
    assert isinstance(encoder.transform(kind(dense)), np.ndarray)
    with pytest.raises(ValueError, match=r"'x2' \(20\)"):
        encoder.transform(kind(dense + np.array([0, 0, np.nan, 0])), sparse=True)


def test_repeated_sparse_cells_are_added_in_a_copy():
    X = sparse.csc_array(([1.0, 2, 4], [1, 0, 1], [0, 3]), shape=(10**9, 1))
    matrix = FeatureEncoder.fit(X, sparse=True)[1]
    assert (list(matrix.indices), list(matrix.data), X.nnz) == ([0, 1], [2, 5], 3)
    assert FeatureEncoder.fit(sparse.csr_array((3, 2)), sparse=True)[1].nnz == 0


@pytest.mark.parametrize(
    "seen",
    [
        pd.date_range("2020-01-01", periods=3),
        pd.date_range("2020-01-01", periods=3, tz="UTC"),
        pd.to_timedelta([1, 2, 3], "D"),
        [date(2020, 1, day) for day in (1, 2, 3)],
    ],
)
def test_dates_are_named(seen):
    X = pd.DataFrame({"age": [1, 2, 3], "seen": seen})
    for encode in (FeatureEncoder.fit, FeatureEncoder.fit(X.assign(seen=0))[0].transform):
        with pytest.raises(ValueError, match="Column 'seen' of X holds dates"):
            encode(X)
