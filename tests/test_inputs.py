import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from ordhinge._inputs import (
    FeatureEncoder,
    check_vector,
    check_weights,
    encode_groups,
    encode_response,
    like_input,
)

VALUES = np.arange(12.0).reshape(4, 3)
MIXED = pd.DataFrame(
    {
        "age": [30, 40, 50, 60],
        "site": ["oslo", "Bonn", " oslo ", "Rome"],
        "dose": pd.Categorical([2, 1, 2, 1], categories=[2, 1, 9]),
        "ill": [True, False, True, True],
    }
)


def encode(y, **options):
    codes, classes = encode_response(y, n_rows=len(y), **options)
    assert codes.dtype == np.int32
    return codes.tolist(), classes.tolist()


@pytest.mark.parametrize("X", [VALUES, VALUES.astype("f4"), np.asfortranarray(VALUES)])
def test_clean_floats_are_not_copied(X):
    assert FeatureEncoder.fit(X)[1] is X


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        pd.DataFrame,
        sparse.csr_array,
        sparse.coo_matrix,
        lambda X: X.astype(">f8"),
        lambda X: X.astype("u1"),
        lambda X: X.astype(object),
        lambda X: X.astype(str),
        lambda X: pd.DataFrame(X).convert_dtypes(),
    ],
)
def test_containers_agree(convert):
    encoder, matrix = FeatureEncoder.fit(convert(VALUES))
    assert matrix.dtype == np.float64 and np.array_equal(matrix, VALUES)
    assert encoder.terms == ["x0", "x1", "x2"] and encoder.names is None


def test_tensors_go_in_and_come_out():
    torch = pytest.importorskip("torch")
    X = torch.tensor(VALUES, dtype=torch.bfloat16, requires_grad=True)
    assert np.array_equal(FeatureEncoder.fit(X)[1], VALUES)
    assert like_input(VALUES[::-1], X.float()).dtype == torch.float32
    assert like_input(VALUES, VALUES) is VALUES


def test_text_is_encoded_and_survives_json():
    encoder, matrix = FeatureEncoder.fit(MIXED)
    assert encoder.terms == ["age", "site=oslo", "site=Rome", "dose=1", "ill"]
    assert encoder.term_columns.tolist() == [0, 1, 1, 2, 3]
    assert matrix[:2].tolist() == [[30, 1, 0, 0, 1], [40, 0, 0, 1, 0]]
    loaded = FeatureEncoder.from_json(json.loads(json.dumps(encoder.to_json())))
    new = MIXED.iloc[:, ::-1].assign(extra=1).astype({"dose": float})
    assert np.array_equal(loaded.transform(new), matrix)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (MIXED.assign(site="Paris"), "'site'.*'Paris'"),
        (MIXED.assign(age="old"), "'age'.*numbers.*'old'"),
        (MIXED.rename(columns={"age": "Age"}), "lacks.*'age'"),
        (MIXED[["age", "age", "site", "dose", "ill"]], "repeat: 'age'"),
        (VALUES, "3 features"),
    ],
)
def test_other_columns_at_prediction_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        FeatureEncoder.fit(MIXED)[0].transform(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (MIXED.assign(age=["1", "?", "NA", "4"], site=["a", "", "b", "c"]), r"'age' \(2\), 'site'"),
        (MIXED.assign(age=pd.array([1, None, 3, 4])), r"'age' \(1\)"),
        ([[1, np.inf], [2, -np.inf]], r"'x1' \(2\)"),
        (np.ma.masked_equal(VALUES, 4), r"'x1' \(1\)"),
        (MIXED.assign(age=["1", "2", "3", "<0.1"]), "mixes.*<0.1"),
        (pd.DataFrame({"name": [f"s{i}" for i in range(30)]}), "'name'.*an id"),
        (VALUES[:0], "empty"),
        (VALUES[0], "shape"),
        (VALUES * 1j, "Complex"),
        (sparse.coo_array((10**6, 10**6)), "limit"),
    ],
)
def test_bad_predictors_are_named(X, message):
    with pytest.raises(ValueError, match=message):
        FeatureEncoder.fit(X)


def test_dates_are_refused_and_huge_values_are_not():
    with pytest.raises(TypeError, match="'age'"):
        FeatureEncoder.fit(MIXED.assign(age=pd.date_range("2020", periods=4)))
    assert FeatureEncoder.fit(np.full((4, 2), 3e38, "f4"))[1].shape == (4, 2)


def test_class_order():
    assert encode([4, 0, 2, 0]) == ([2, 0, 1, 0], [0, 2, 4])
    assert encode([0.5, -1, 0.5]) == ([1, 0, 1], [-1, 0.5])
    assert encode(["10", "9", "2"]) == ([2, 1, 0], ["2", "9", "10"])
    assert encode(["well", "ill"]) == ([1, 0], ["ill", "well"])
    assert encode([1, 2], classes=[2, 1]) == ([1, 0], [2, 1])
    grades = ["low", "mid", "high"]
    assert encode(grades[::-1], classes=["none", *grades]) == ([2, 1, 0], grades)
    assert encode(pd.Categorical(grades[::-1], grades, ordered=True)) == ([2, 1, 0], grades)
    assert encode([1, 2, 3], weights=np.array([1.0, 0, 1])) == ([0, 0, 1], [1, 3])


@pytest.mark.parametrize(
    ("y", "classes", "message"),
    [
        ([1, 2, np.nan, None], None, "2 missing"),
        (["a", "b", " ", "?"], None, "2 missing"),
        (["low", "mid", "high"], None, "classes="),
        (pd.Categorical([1, 2, 3]), None, "classes="),
        (["a", "b", "c"], ["a", "b"], "not in classes: 'c'"),
        ([1, 2], [1, 2, 1], "twice"),
        ([1, 1], None, "one class"),
        (np.arange(300), None, "qcut"),
        (np.linspace(0, 1, 50), None, "continuous"),
    ],
)
def test_bad_responses_are_named(y, classes, message):
    with pytest.raises(ValueError, match=message):
        encode(y, classes=classes)


def test_row_vectors():
    assert encode_groups([7, 3, 7, 5], 4).tolist() == [0, 1, 0, 2]
    assert check_weights(2, 2).tolist() == [2, 2]
    for weights, message in ([1, -1], "negative"), ([0, 0], "zero"), ([1], "1 values"):
        with pytest.raises(ValueError, match=message):
            check_weights(weights, 2)
    with pytest.raises(ValueError, match="offset has 1 NaN"):
        check_vector([1, np.nan], 2, "offset")


def test_arrays_need_no_other_library():
    script = (
        "import sys; from ordhinge._inputs import *; FeatureEncoder.fit([[1], [2]]);"
        "encode_response([0, 1], n_rows=2);"
        "assert not {'pandas', 'scipy', 'sklearn', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
