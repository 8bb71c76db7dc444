"""The data sets and the other methods that the NN-MARS benchmarks share."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neural_network import MLPClassifier

from timing import data_file, handed_over, need, run_peer

Splits = list[tuple[np.ndarray, np.ndarray]]

# File, outcome column, and the test for the modelled class.
DATA_SETS = {
    "Parkinsons": ("parkinsons.csv", "status", "status == 1"),
    "Pima": ("pima.csv", "diabetes", "diabetes == 1"),
    "Indian liver": ("ilpd.csv", "Label", "Label == 1"),
    "Cleveland": ("cleveland.csv", "num", "num > 0"),
    "SA heart": ("saheart.csv", "chd", "chd == 1"),
    "Haberman": ("haberman.csv", "status", "status == 2"),
    "Red wine": ("winequality-red.csv", "quality", "quality >= 6"),
    "Breast cancer": None,  # ships with scikit-learn
}


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Complete rows, with text as indicators. Red wine loses its repeated rows."""
    if DATA_SETS[name] is None:
        return load_breast_cancer(return_X_y=True)
    file, target, positive = DATA_SETS[name]
    wine = name == "Red wine"
    table = pd.read_csv(data_file(file), sep=";" if wine else ",", na_values="?").dropna()
    table = table.drop_duplicates() if wine else table
    X = pd.get_dummies(table.drop(columns=[target, "name"], errors="ignore"), drop_first=True)
    return X.to_numpy(float), table.eval(positive).to_numpy(int)


def row_splits(y: np.ndarray, count: int) -> Splits:
    return list(StratifiedShuffleSplit(count, test_size=0.3, random_state=0).split(y, y))


def scores(y: np.ndarray, risk: np.ndarray) -> dict[str, float]:
    return {
        "accuracy": np.mean((risk > 0.5) == y),
        "AUC": roc_auc_score(y, risk),
        "log-loss": log_loss(y, risk.clip(1e-6, 1 - 1e-6)),
    }


def ebm(interactions: bool = False) -> object:
    """On one thread, with its default number of interactions or with none."""
    kind = need("interpret.glassbox").ExplainableBoostingClassifier
    return kind(n_jobs=1, random_state=0, **({} if interactions else {"interactions": 0}))


def relu_network(neurons: int) -> MLPClassifier:
    """One hidden layer, trained to convergence by a quasi-Newton method with weight decay."""
    return MLPClassifier((neurons,), solver="lbfgs", alpha=1, max_iter=300, random_state=0)


def risks(
    model: object, X: np.ndarray, y: np.ndarray, splits: Splits, groups: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """For each split, the probabilities of all rows from a fit to its training rows."""
    for train, _ in splits:
        options = {} if groups is None else {"groups": groups[train]}
        with warnings.catch_warnings(action="ignore"):
            risk = model.fit(X[train], y[train], **options).predict_proba(X)[:, 1]
        yield risk


def earth(X: np.ndarray, y: np.ndarray, splits: Splits, budget: float = 0) -> dict:
    """R's earth: its version, the seconds for the first split, and `risks` as above."""
    train = [np.isin(np.arange(len(y)), rows) for rows, _ in splits]
    with handed_over(x=X, y=y, train=np.transpose(train)) as folder:
        result = run_peer("earth.R", folder, len(y), budget)
    return result | {"risks": np.array(result["risks"])}
