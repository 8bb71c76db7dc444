import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from ordhinge import (
    OrdinalLasso,
    OrdinalLassoCV,
    OrdinalRegressor,
    lasso_path,
    load_model,
    plot,
    simulate,
)

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

CDFS = {"logit": stats.logistic.cdf, "probit": stats.norm.cdf, "cloglog": stats.gumbel_l.cdf}
MODELS = [
    OrdinalLasso(penalty=0),
    OrdinalLasso(penalty=0.03),
    OrdinalLasso(radius=1.0),
    OrdinalLasso(penalty=0.03, l1_ratio=0.5, link="probit"),
    OrdinalLasso(penalty=0, link="cloglog"),
    OrdinalLassoCV(criterion="bic", n_points=20),
    OrdinalLasso(penalty=0, family="adjacent", nonparallel=True),
    OrdinalLasso(penalty=0.02, nonparallel=True),
]
GRADES = ["low", "medium", "high"]


def problem(seed=0, n=200, p=6, n_classes=4):
    return simulate.ordinal_regression(
        n, p, coef=[1, -0.7, 0.4], n_classes=n_classes, random_state=seed
    )[:2]


def survey():
    X, y = problem(n_classes=3, p=3)
    frame = pd.DataFrame({"age": 50 + 9 * X[:, 0], "=SUM(A1)": X[:, 2]})
    frame["site"] = pd.cut(X[:, 1], [-9, -0.5, 0.5, 9], labels=["a", "$b_$", "_c"]).astype(str)
    return frame, np.array(GRADES)[y]


def close(actual, expected, tolerance=1e-6):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "model",
    [
        OrdinalLasso(),
        OrdinalLassoCV(cv=3, n_points=8),
        OrdinalLasso(family="stopping"),
        OrdinalRegressor(penalty=0.01),
    ],
    ids=repr,
)
def test_sklearn_checks(model):
    expected = {
        "check_classifiers_classes": "three text labels have no order, and are never sorted",
        "check_estimators_empty_data_messages": "no columns give the model of thresholds alone",
    }
    check_estimator(model, expected_failed_checks=expected)


@pytest.mark.parametrize("link", CDFS)
def test_estimates_and_errors_match_a_plain_likelihood(link):
    X, y = problem(p=3)
    X, weights = 2 * X + 1, np.random.default_rng(0).uniform(0.5, 2, len(y))

    def loss(values):
        ends, score = np.r_[-np.inf, values[3:], np.inf], X @ values[:3]
        return -weights @ np.log(CDFS[link](ends[y + 1] - score) - CDFS[link](ends[y] - score))

    model = OrdinalLasso(penalty=0, link=link).fit(X, y, weights)
    table = model.summary(level=0.9)
    values, steps = table.estimate.to_numpy(), 1e-4 * np.eye(6)
    close(model.log_likelihood_, -loss(values))
    assert optimize.minimize(loss, values).fun > loss(values) - 1e-8
    hessian = [
        [sum(s * t * loss(values + s * a + t * b) for s in (1, -1) for t in (1, -1)) for a in steps]
        for b in steps
    ]
    close(table.std_error, np.sqrt(np.diag(np.linalg.inv(np.array(hessian) / 4e-8))), 1e-4)
    close(table.high, stats.norm.ppf(0.95, values, table.std_error))
    assert ("odds_ratio" in table) == (link == "logit")
    close(model.predict_cumulative_proba(X)[:, :3], CDFS[link](values[3:] - X @ values[:3, None]))


def test_two_classes_are_logistic_regression_of_the_named_class():
    X, y = problem(n_classes=2)
    peer = LogisticRegression(alpha=0, tol=1e-12).fit(X, y == 0)
    model = OrdinalLasso(penalty=0, classes=[2, 1]).fit(X, y + 1)
    close(model.predict_proba(X)[:, ::-1], peer.predict_proba(X), 1e-5)
    assert "favours 1 rather than 2" in " ".join(repr(model.summary()).split())


def test_text_predictors_give_the_estimates_of_polr(data):
    table = pd.read_csv(data / "wvs.csv")
    model = OrdinalLasso(penalty=0, classes=["Too Little", "About Right", "Too Much"])
    summary = model.fit(table.drop(columns="poverty"), table.poverty).summary()
    polr = {  # MASS::polr with reltol = 1e-14
        "religion=yes": (0.17973341, 0.077346038),
        "degree=yes": (0.14091778, 0.066193103),
        "country=Norway": (-0.32235201, 0.073766021),
        "country=Sweden": (-0.60329983, 0.079493920),
        "country=USA": (0.61777766, 0.070664753),
        "age": (0.01114098, 0.001560585),
        "gender=male": (0.17636986, 0.052972249),
        "Too Little|About Right": (0.72976876, 0.104061645),
        "About Right|Too Much": (2.53248220, 0.110349789),
    }
    assert list(summary.index) == list(polr)
    close(summary[["estimate", "std_error"]], list(polr.values()), 1e-5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_invariances(model, seed):
    X, y = problem(seed)
    rng = np.random.default_rng(seed)
    base = clone(model).fit(X, y)
    scales, shifts = 10.0 ** rng.integers(-6, 7, 6), rng.normal(0, 100, 6)
    moved = clone(model).fit((X + shifts) * scales, y)
    close(moved.predict_proba((X + shifts) * scales), base.predict_proba(X))
    rows, columns = rng.permutation(len(y)), rng.permutation(6)
    close(clone(model).fit(X[rows][:, columns], y[rows]).coef_, base.coef_[columns])
    repeats = rng.integers(0, 4, len(y))
    weighted = clone(model).fit(X, y, sample_weight=repeats)
    repeated = clone(model).fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    close(weighted.summary().iloc[:, 1:], repeated.summary().iloc[:, 1:])
    if model.link != "cloglog":
        flipped = clone(model).set_params(classes=[3, 2, 1, 0]).fit(X, y)
        close(flipped.coef_, -base.coef_)
        close(flipped.thresholds_, -base.thresholds_[::-1])
    wild = rng.uniform(-1.7, 1.7, (600, 6)) * 10.0 ** rng.choice([0, 1, 2, 50, 308], (600, 1))
    probabilities = moved.predict_proba(wild)
    assert probabilities.min() >= 0
    close(probabilities.sum(axis=1), 1, 1e-12)


def test_a_fit_is_a_point_of_the_path():
    X, y = problem()
    options = {"l1_ratio": 0.7, "penalty_factor": [0, 1, 2, 1, np.inf, 1], "standardize": False}
    path = lasso_path(X, y, penalties=[0.05], tol=1e-10, **options)
    close(OrdinalLasso(penalty=0.05, **options).fit(X, y).coef_, path.coef[0])
    by_radius = OrdinalLasso(radius=path.radii[0], **options).fit(X, y)
    close(by_radius.coef_, path.coef[0])
    close(by_radius.penalty_, 0.05)


def test_containers_and_predictions():
    X, y = problem()
    model = OrdinalLasso().fit(X, 2 * y)
    close(OrdinalLasso().fit(sparse.csr_array(X), y).coef_, model.coef_)
    close(model.predict_latent(X), X @ model.coef_)
    medians = [2 * np.searchsorted(row.cumsum(), 0.5) for row in model.predict_proba(X)]
    assert model.predict(X, kind="median").tolist() == medians
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(X, dtype=torch.float32)
    fitted = OrdinalLasso().fit(tensor, torch.tensor(y))
    assert fitted.predict_proba(tensor).dtype == torch.float32
    assert fitted.predict(tensor).dtype == torch.int64
    close(fitted.coef_, model.coef_, 1e-5)


def test_pipelines_and_searches_keep_names():
    X, y = problem()
    frame = pd.DataFrame(X).add_prefix("gene")
    steps = make_pipeline(StandardScaler().set_output(transform="pandas"), OrdinalLasso())
    grid = {"ordinallasso__penalty": [0.01, 1.0]}
    best = GridSearchCV(steps, grid, scoring="neg_log_loss").fit(frame, y).best_estimator_[-1]
    assert best.penalty == 0.01 and list(best.feature_names_in_) == list(frame.columns)


def test_a_penalised_fit_has_no_p_values_and_its_refit_is_labelled():
    X, y = problem()
    model = OrdinalLasso(penalty=0.08).fit(X, y)
    assert list(model.summary().columns) == ["kind", "estimate", "odds_ratio"]
    kept, refit = model.coef_ != 0, model.refit(X, y).summary()
    assert 0 < kept.sum() < 6 and "post-selection" in repr(refit[["p_value"]])
    close(refit.iloc[:, 1:], OrdinalLasso(penalty=0).fit(X[:, kept], y).summary().iloc[:, 1:])


def test_refit_keeps_a_whole_factor_and_the_main_effects_of_an_interaction():
    X, y = survey()
    X = X[["age", "site"]]
    model = OrdinalLasso(penalty=0.05, classes=GRADES, penalty_factor={"site=a": 99}).fit(X, y)
    assert np.count_nonzero(model.coef_[1:]) == 1
    whole = OrdinalLasso(penalty=0, classes=GRADES).fit(X, y).summary()
    close(model.refit(X, y).summary().iloc[:, 1:], whole.iloc[:, 1:])
    options = {"formula": "age * site", "penalty_factor": {"age": 99, "site": 99}}
    model = OrdinalLasso(penalty=0.01, classes=GRADES, **options).fit(X, y)
    assert not model.coef_[:3].any() and model.refit(X, y).coef_.all()


@pytest.mark.filterwarnings("ignore:No features were selected")
@pytest.mark.parametrize(
    "model", [OrdinalLasso(), OrdinalLasso(penalty=0), OrdinalLassoCV()], ids=repr
)
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_nothing_selected_gives_the_thresholds_alone(model, output, tmp_path):
    X, y = problem()
    steps = make_pipeline(SelectKBest(k=0).set_output(transform=output), clone(model)).fit(X, y)
    close(steps.predict_proba(X[:2]), [np.bincount(y) / len(y)] * 2)
    assert steps[-1].summary().kind.tolist() == ["threshold"] * 3
    steps[-1].save(tmp_path / "model.json")
    close(load_model(tmp_path / "model.json").predict_proba(X[:2, :0]), steps.predict_proba(X[:2]))


@pytest.mark.parametrize("model", [*MODELS[:2], OrdinalLassoCV(n_points=8), MODELS[-1]], ids=repr)
def test_sparse_predictors_give_the_dense_answer(model):
    X, y = problem()
    X[:, 1:] *= abs(X[:, 1:]) > 1
    weights = np.random.default_rng(0).integers(0, 3, len(y))
    dense, thin = (clone(model).fit(x, y, weights) for x in (X, sparse.csr_array(X)))
    close(thin.summary().iloc[:, 1:], dense.summary().iloc[:, 1:])
    close(thin.predict_proba(sparse.coo_matrix(X)), dense.predict_proba(X))
    close(getattr(thin, "scores_", 0), getattr(dense, "scores_", 0), 1e-5)


def test_sparse_predictors_are_never_made_dense():
    rng, n = np.random.default_rng(0), 30_000
    rows, columns = rng.integers(0, n, (2, 2 * n))
    X = sparse.csr_array((np.ones(2 * n), (rows, np.where(rows % 4, columns, 0))), (n, n))  # 7 GB
    y = (X[:, [0]].toarray()[:, 0] + rng.logistic(size=n) > 0.5).astype(int)
    model = OrdinalLassoCV(cv=2, penalties=[0.1, 0.03]).fit(X, y)
    assert np.flatnonzero(model.coef_).tolist() == [0] and model.score(X, y) > 0.6
    assert model.refit(X, y).coef_[0] == pytest.approx(1, abs=0.1)


def test_constants_twins_and_all_dummies():
    X, y = problem(p=3)
    dummies = np.eye(2)[(X[:, 2] > 0).astype(int)]
    wide = np.c_[X[:, :2], X[:, 1], np.full(len(y), 7), dummies]
    lean = OrdinalLasso(penalty=0).fit(wide[:, [0, 1, 4]], y)
    model = OrdinalLasso(penalty=0).fit(wide, y)
    close(model.predict_proba(wide), lean.predict_proba(wide[:, [0, 1, 4]]))
    table = model.summary()
    assert model.coef_[3] == 0 and table.std_error[1:6].isna().all() and "collinear" in repr(table)
    close(table.std_error["x0"], lean.summary().std_error["x0"])
    assert OrdinalLassoCV().fit(wide, y).coef_[3] == 0


@pytest.mark.parametrize("link", CDFS)
@pytest.mark.parametrize("complete", [True, False])
def test_separation_is_named(link, complete):
    X, y = problem()
    X[:, 5] = y + X[:, 5] / 20 if complete else (y == 3) & (X[:, 5] > 0.5)
    with pytest.warns(ConvergenceWarning, match="separation"):
        model = OrdinalLasso(penalty=0, link=link).fit(X, y)
    table = model.summary()
    assert model.status_ == "separation"
    if complete:
        assert list(table.columns) == ["kind", "estimate"]
    else:
        assert table.std_error.isna().tolist() == [name == "x5" for name in table.index]
    assert np.isfinite(table.estimate).all() and np.isfinite(model.predict_proba(X)).all()
    assert complete or "terms ('x5') predict" in " ".join(repr(table).split())


def test_many_classes_and_a_rare_binary_column():
    X, y = problem(n=600, p=50, n_classes=14)
    X[:, 49] = np.arange(600) < 4
    assert OrdinalLasso(penalty=0).fit(X, y).summary().std_error.notna().all()


@pytest.mark.parametrize("model", [OrdinalLasso(penalty=0), OrdinalLassoCV()], ids=repr)
def test_the_model_file(model, tmp_path):
    X, y = survey()
    model, file = clone(model).set_params(classes=GRADES).fit(X, y), tmp_path / "model.json"
    model.save(file)
    for loaded in load_model(file), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(loaded.predict_proba(X.iloc[:, ::-1]), model.predict_proba(X))
        assert (
            loaded.summary().equals(model.summary()) and loaded.get_params() == model.get_params()
        )
    record = json.loads(file.read_text())
    for change, message in [
        ({"version": 99}, "version 99"),
        ({"format": "other"}, "not an ordhinge model"),
        ({"model": "read_table"}, "not a known model"),
        ({"classes": GRADES[:2]}, "do not match"),
        ({"fitted": record["fitted"] | {"coef": [1]}}, "coef has shape"),
        ({"fitted": record["fitted"] | {"thresholds": [1, 0]}}, "out of order"),
        ({"inputs": {}}, "lacks 'n_columns'"),
        ({"parameters": {}}, "lacks 'link'"),
    ]:
        file.write_text(json.dumps(record | change))
        with pytest.raises(ValueError, match=message):
            load_model(file)
    file.write_text(json.dumps(record)[:200])
    with pytest.raises(ValueError, match="damaged"):
        load_model(file)


@pytest.mark.parametrize("status", ["converged", "separation"])
def test_a_file_of_version_1_opens(status, tmp_path):
    matrix = [[0.04, 0.01, "nan"], [0.01, 0.09, "nan"], ["nan"] * 3]
    fitted = {"coef": [0.6, 9], "scales": [1, 1], "thresholds": [0.2], "penalty": 0, "radius": 9.6}
    fitted |= {"log_likelihood": -9, "n_samples": 30, "status": status, "post_selection": False}
    record = {"format": "ordhinge model", "version": 1, "model": "OrdinalLasso", "classes": [0, 1]}
    record |= {"parameters": {"penalty": 0, "link": "logit"}}
    record |= {"inputs": {"n_columns": 2, "names": ["a", "b"], "levels": {}}}
    record |= {"fitted": fitted | {"covariance": {"terms": [0, 1], "matrix": matrix}}}
    (tmp_path / "model.json").write_text(json.dumps(record))
    table = load_model(tmp_path / "model.json").summary()
    assert "'b'" in repr(table) and "'a'" not in repr(table)
    if status == "converged":
        close(table.std_error, [0.3, np.nan, 0.2])
    else:
        assert "std_error" not in table


def test_more_terms_than_rows_are_separated_at_once():
    with pytest.warns(ConvergenceWarning, match="separation"):
        assert "std_error" not in OrdinalLasso(penalty=0).fit(*problem(n=20, p=30)).summary()


@pytest.mark.parametrize("kind", [OrdinalLasso, OrdinalLassoCV])
def test_bad_input_is_named(kind):
    X, y = survey()
    for features, labels, classes, message in [
        (X, y, None, "classes="),
        (X, np.r_[[""] * 4, y[4:]], GRADES, "4 missing"),
        (X.assign(age=X.age.mask(X.index < 2)), y, GRADES, r"'age' \(2\)"),
        (X.assign(name=X.index.map("p{}".format)), y, GRADES, "an id"),
        (X, X.age, None, "qcut"),
    ]:
        with pytest.raises(ValueError, match=message):
            kind(classes=classes).fit(features, labels)
    model = kind(classes=GRADES).fit(X, y)
    with pytest.raises(ValueError, match="'Paris'"):
        model.predict(X.assign(site="Paris"))
    with pytest.raises(ValueError, match="link"):
        model.set_params(link="cauchit").fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_plots_show_the_model():
    X, y = survey()
    model = OrdinalLassoCV(classes=GRADES, penalty_factor={"site": 0}).fit(X, y)
    assert np.all(model.coef_path_[0, 2:] != 0) and not model.coef_path_[0, :2].any()
    curve, path = plot.cross_validation(model), plot.coefficient_path(model, against="radius")
    close(curve.lines[0].get_ydata(), model.scores_)
    assert {"=SUM(A1)", "site=_c"} <= {text.get_text() for text in path.get_legend().texts}
    along, levels = (plot.class_probabilities(model, X, name) for name in ("age", "site"))
    close(sum(line.get_ydata() for line in along.lines[:3]), 1)
    assert np.all(np.diff(along.lines[2].get_ydata()) > 0)
    for ax in path, levels, plot.coefficient_path(lasso_path(X, y, classes=GRADES)):
        ax.figure.canvas.draw()  # "$b_$" would fail as mathematics
