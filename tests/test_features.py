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


def test_codes_tell_levels_blanks_and_unseen_levels_apart():
    ward = pd.Categorical(["b", "a", None, "b"], ["b", "unused", "a"])
    encoder, matrix = FeatureEncoder.fit(pd.DataFrame({"ward": ward}), blanks=True, codes=True)
    np.testing.assert_array_equal(matrix[:, 0], [0, 1, np.nan, 0])
    encoder = FeatureEncoder.from_json(encoder.to_json())
    new = pd.DataFrame({"ward": ["unused", "a", "c"]})
    np.testing.assert_array_equal(encoder.transform(new[:2], codes=True)[:, 0], [-1, 1])
    assert encoder.transform(new, codes=True, new_levels=True)[2] == -1
    with pytest.raises(ValueError, match="'c'"):
        encoder.transform(new, codes=True)


def test_numbers_beside_a_common_word_are_not_levels():
    with pytest.raises(ValueError, match="mixes numbers with text: '<LOD'"):
        FeatureEncoder.fit(pd.DataFrame({"lead": ["<LOD"] * 60 + list(map(str, range(8))) * 4}))
    for numbers in [f"{k}.5" for k in range(8)], list(map(str, range(30))):
        with pytest.raises(ValueError, match="mixes numbers with text: 'ND'"):
            FeatureEncoder.fit(pd.DataFrame({"lead": ["ND"] * 200 + numbers * 4}))


@pytest.mark.parametrize("spelling", ["{:02}", "{}"])
def test_codes_beside_letters_are_levels(spelling):
    codes = list(map(spelling.format, range(7)))
    encoder, _ = FeatureEncoder.fit(pd.DataFrame({"ward": ["A", "B"] * 30 + codes * 4}))
    assert encoder.levels == {0: [*codes, "A", "B"]}
