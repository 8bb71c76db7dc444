"""Rows and columns keep their meaning, in any library's containers."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import get_scorer, log_loss, roc_auc_score

import ordhinge as oh
from ordhinge._groups import groups_by_id
from ordhinge._inputs import FeatureEncoder, as_pandas, check_row_order
from ordhinge.data.join import as_table, follow_rows, join_by_id, join_tables

X, Y, *_ = oh.simulate.ordinal_regression(120, 3, coef=[2, -1])
FRAME = pd.DataFrame(X, [f"s{k}" for k in range(120)], list("abc"))
ORDER = np.random.default_rng(0).permutation(120)
GRADES = ["mild", "severe", "fatal"]


def test_rows_are_matched_by_id_if_both_sides_have_ids():
    rows = pd.Series(np.arange(120), FRAME.index)
    for join in lambda *pair: follow_rows(*pair, "groups"), groups_by_id:
        assert join(FRAME, rows.iloc[ORDER])[0].tolist() == list(range(120))
        with pytest.raises(ValueError, match="groups lacks samples of X: 's0'"):
            join(FRAME, rows[1:])
    found, unused = join_by_id(FRAME.index[:3], rows.iloc[[2, 9, 0]].reset_index(), "metadata")
    assert found[0].to_dict() == {0: 0, 2: 2} and unused == ["s9"]


def test_rows_are_matched_by_position_if_either_side_has_none():
    shuffled = pd.Series(np.arange(120), ORDER)
    for table, metadata in (X, shuffled), (X, shuffled.set_axis(FRAME.index)), (FRAME, range(120)):
        found, _ = join_by_id(as_table(table).index, pd.Series(metadata), "covariates")
        assert found[0].tolist() == list(range(120))


def test_row_numbers_are_ids_only_where_nothing_else_fits():
    numbered = pd.DataFrame({"row": range(120)})
    assert follow_rows(numbered[5:9], numbered, "covariates").row.tolist() == [5, 6, 7, 8]
    with pytest.raises(ValueError, match="same row numbers in different orders"):
        follow_rows(numbered, numbered.iloc[ORDER], "covariates")
    with pytest.raises(ValueError, match="do not match"):
        follow_rows(X[:5], numbered, "covariates")


def test_tables_are_joined():
    fungi = FRAME.iloc[:1:-1, :2].rename(columns={"b": "d"})
    fungi.attrs["taxonomy"] = {"a": "k__Fungi"}
    tables, left_out = join_tables({"bacteria": FRAME[:-1], "fungi": fungi})
    assert list(left_out) == ["s0", "s1", "s119"]
    joined = pd.concat(tables.values(), axis=1)
    assert joined.columns.tolist() == ["bacteria:a", "b", "c", "fungi:a", "d"]
    np.testing.assert_array_equal(joined, X[2:-1, [0, 1, 2, 0, 1]])
    assert tables["fungi"].attrs["taxonomy"] == {"fungi:a": "k__Fungi", "d": ""}


@pytest.mark.parametrize("model", [oh.OrdinalLasso(), oh.NNMARSClassifier()], ids=repr)
def test_an_outcome_or_weights_in_another_order_are_refused(model):
    y = pd.Series(Y, FRAME.index)
    with pytest.raises(ValueError, match="y has the sample ids of X in another order"):
        model.fit(FRAME, y.iloc[ORDER])
    with pytest.raises(ValueError, match="sample_weight has the sample ids"):
        model.fit(FRAME, y, sample_weight=y.iloc[ORDER] + 1)
    with pytest.raises(ValueError, match="another order"):
        model.fit(FRAME, y).score(FRAME, y[::-1])


def test_a_split_outcome_beside_renumbered_predictors_is_in_order():
    y = pd.Series(Y).iloc[ORDER[:90]]
    check_row_order(pd.DataFrame(X[ORDER[:90]]), y=y)
    with pytest.raises(ValueError, match="another order"):
        check_row_order(pd.DataFrame(X).iloc[ORDER[:90]].sort_index(), y=y)


def test_polars_keeps_names_and_orders():
    pl = pytest.importorskip("polars")
    frame = FRAME.assign(ward=["x", "b", "a"] * 40, dose=np.arange(120) % 4)
    theirs = pl.DataFrame(frame.to_dict("list"))
    grades = np.array(GRADES)[Y]
    expected = oh.OrdinalLasso(classes=GRADES).fit(frame, grades).predict_proba(frame)
    model = oh.OrdinalLasso().fit(theirs, pl.Series(grades, dtype=pl.Enum(GRADES)))
    assert model.ordered_classes_.tolist() == GRADES
    for new in theirs[theirs.columns[::-1]], theirs.lazy(), frame:
        np.testing.assert_allclose(model.predict_proba(new), expected, atol=1e-12)
    ordered = theirs.with_columns(pl.col("ward").cast(pl.Enum(["x", "b", "a"])))
    assert FeatureEncoder.fit(ordered)[0].levels == {3: ["x", "b", "a"]}
    gaps = as_pandas(pl.DataFrame({"n": [1, None], "text": ["a", None]}))
    assert gaps.isna().to_numpy().tolist() == [[False, False], [True, True]]


def test_arrow_and_anndata():
    pa, anndata = pytest.importorskip("pyarrow"), pytest.importorskip("anndata")
    assert as_pandas(pa.table(FRAME.to_dict("list"))).to_dict("list") == FRAME.to_dict("list")
    var = pd.DataFrame({"Phylum": ["F", "F", None], "Genus": ["G", None, None]}, FRAME.columns)
    table = as_table(anndata.AnnData(sparse.csr_matrix(X), FRAME[[]], var))
    assert table.to_dict() == FRAME.to_dict()
    assert table.attrs["taxonomy"] == {"a": "p__F; g__G", "b": "p__F", "c": ""}


def test_words_for_missing_among_numbers_are_blanks():
    bmi = [*map(str, range(17, 34)), *["not provided", "Not applicable", "missing: control"] * 9]
    encoder, matrix = FeatureEncoder.fit(pd.DataFrame({"bmi": bmi}), blanks=True)
    assert encoder.terms == ["bmi"] and np.isnan(matrix[17:]).all() and matrix[0, 0] == 17
    diet = pd.DataFrame({"diet": ["meat", "not provided", "plants"]})
    assert FeatureEncoder.fit(diet)[0].levels == {0: ["meat", "not provided", "plants"]}


@pytest.mark.parametrize("kind", [oh.OrdinalLasso, oh.OrdinalLassoCV, oh.NNMARSClassifier])
def test_scorers_are_right_whatever_the_order_of_the_classes(kind, tmp_path):
    by_code, grades = kind().fit(X, Y).predict_proba(X), np.array(GRADES)[Y]
    kind(classes=GRADES).fit(X, grades).save(tmp_path / "model.json")
    model = oh.load_model(tmp_path / "model.json")
    assert model.classes_.tolist() == sorted(GRADES) and model.ordered_classes_.tolist() == GRADES
    assert -get_scorer("neg_log_loss")(model, X, grades) == pytest.approx(log_loss(Y, by_code))
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == model.predict(X)).all()
    np.testing.assert_allclose(model.predict_cumulative_proba(X), by_code.cumsum(axis=1))

    model = kind(classes=[2, 1]).fit(X, 2 - (Y > 0))
    auc = roc_auc_score(Y > 0, model.predict_latent(X))
    assert auc > 0.8 and get_scorer("roc_auc")(model, X, 2 - (Y > 0)) == pytest.approx(auc)
