"""What the scikit-learn estimators share: inputs, predictions from a latent score, and saving."""

import warnings
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError

from ordhinge import _links, model_file
from ordhinge._groups import Grouping, read_groups
from ordhinge._inputs import (
    FeatureEncoder,
    as_pandas,
    check_row_order,
    check_weights,
    encode_groups,
    encode_response,
    like_input,
    to_numpy,
)
from ordhinge._inputs.arrays import all_finite


class Estimator(BaseEstimator):
    """A model of an ordered outcome through a latent score of the predictors.

    A subclass's `fit` starts with `_read_training_data` and sets `thresholds_`. It defines
    `_score`, and `_get_state` and `_set_state` for the model file.
    """

    classes: Any
    classes_: np.ndarray  # sorted, as scikit-learn requires
    ordered_classes_: np.ndarray  # from the lowest to the highest
    thresholds_: np.ndarray
    encoder_: FeatureEncoder

    def _score(self, matrix: np.ndarray) -> np.ndarray:
        """The latent score of each row of an encoded matrix."""
        raise NotImplementedError

    def _get_state(self) -> dict[str, Any]:
        """The fitted values to save: arrays, numbers, text, and lists and dicts of them."""
        raise NotImplementedError

    def _set_state(self, state: dict[str, Any]) -> None:
        """Restore `_get_state()`, checking it with `model_file.read_array`.

        `encoder_` and `ordered_classes_` are set. Afterwards `thresholds_` must be readable.
        """
        raise NotImplementedError

    def _read_training_data(
        self, X: Any, y: Any, sample_weight: Any = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The encoded matrix, the class codes and the weights. Any earlier fit is forgotten."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        X = as_pandas(X)
        check_row_order(X, y=y, sample_weight=sample_weight)
        encoder, matrix = self._fit_encoder(X)
        weights = check_weights(sample_weight, matrix.shape[0])
        codes, classes = self._encode_response(y, matrix.shape[0], weights)
        if not hasattr(y, "name") and to_numpy(y).ndim == 2:
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        self._describe_inputs(encoder, classes)
        return matrix, codes, weights

    def _fit_encoder(self, X: Any) -> tuple[FeatureEncoder, Any]:
        return FeatureEncoder.fit(X, blanks=self._allows_blanks())

    def _encode_response(
        self, y: Any, n_rows: int, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        return encode_response(y, self.classes, n_rows=n_rows, weights=weights)

    def _read_groups(self, X: Any, groups: Any, n_rows: int) -> Grouping | None:
        factors = [self.encoder_.columns[j] for j in self.encoder_.levels]
        return read_groups(as_pandas(X), groups, n_rows, factors)

    def _describe_inputs(self, encoder: FeatureEncoder, classes: np.ndarray) -> None:
        self.encoder_, self.n_features_in_ = encoder, encoder.n_columns
        self.ordered_classes_, self.classes_ = classes, classes[_sorting(classes)]
        if encoder.names is not None:
            self.feature_names_in_ = np.array(encoder.names, object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "thresholds_")

    def _allows_blanks(self) -> bool:
        """Whether `_score` takes NaN for a missing value."""
        return False

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")

    def _encode(self, X: Any) -> np.ndarray:
        self._check_fitted()
        return self.encoder_.transform(X, model=type(self).__name__, blanks=self._allows_blanks())

    def _latent(self, X: Any) -> np.ndarray:
        matrix = self._encode(X)
        with np.errstate(over="ignore", invalid="ignore"):
            score = np.asarray(self._score(matrix), np.float64)
        if not all_finite(score):  # it overflowed: only the direction of such a row matters
            huge = ~np.isfinite(score)
            rows = matrix[huge].astype(np.float64)
            score[huge] = self._score(rows / np.maximum(1, abs(rows).max(1, keepdims=True) / 1e150))
        return score

    def predict_latent(self, X: Any) -> Any:
        """The latent score of each row of `X`. A higher score means higher classes."""
        return like_input(self._latent(X), X)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to `path` as JSON, for `ordhinge.load_model` and `ordhinge predict`."""
        self._check_fitted()
        model_file.save_model(self, path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._allows_blanks()
        return tags


class CumulativeClassifier(ClassifierMixin, Estimator):
    """A model in which P(y <= class j | x) = F(thresholds_[j] - score(x)).

    A subclass has a `classes` parameter, and a `link` parameter unless F is always logistic.
    Every prediction comes from `_probabilities`.
    """

    def _probabilities(self, X: Any, cumulative: bool = False) -> np.ndarray:
        compute = _links.cumulative_probabilities if cumulative else _links.class_probabilities
        return compute(self._latent(X), self.thresholds_, getattr(self, "link", "logit"))

    def predict_proba(self, X: Any) -> Any:
        """P(y = class) for each row of `X`, with a column for each of the sorted `classes_`."""
        probabilities = self._probabilities(X)
        if self.classes_.tolist() != self.ordered_classes_.tolist():
            probabilities = probabilities[:, _sorting(self.ordered_classes_)]
        return like_input(probabilities, X)

    def predict_cumulative_proba(self, X: Any) -> Any:
        """P(y <= class) for each row of `X`, with a column for each of `ordered_classes_`."""
        return like_input(self._probabilities(X, cumulative=True), X)

    def predict(self, X: Any, *, kind: str = "mode") -> Any:
        """Predict the class of each row.

        Parameters
        ----------
        X : table
            Samples, with the columns that the model was fitted to.
        kind : {"mode", "median"}
            The most likely class, or the median class.

        Returns
        -------
        array
        """
        if kind == "mode":
            chosen = self._probabilities(X).argmax(axis=1)
        elif kind == "median":
            chosen = (self._probabilities(X, cumulative=True) < 0.5).sum(axis=1)
        else:
            raise ValueError(f"kind must be 'mode' or 'median', not {kind!r}.")
        return like_input(self.ordered_classes_[chosen], X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose most likely class is the true one.

        Parameters
        ----------
        X : table
            Samples, with the columns that the model was fitted to.
        y : array
            The true classes.
        sample_weight : array
            How many times each row counts.

        Returns
        -------
        float
        """
        check_row_order(X, y=y, sample_weight=sample_weight)
        predicted = self.ordered_classes_[self._probabilities(X).argmax(axis=1)]
        right = predicted == to_numpy(y).reshape(len(predicted))
        return float(np.average(right, weights=check_weights(sample_weight, len(right))))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # sklearn's test classes have no order
        return tags


def odds_of(ordered_classes: np.ndarray) -> str:
    """What a higher score favours, in words."""
    classes = list(map(str, ordered_classes))
    if len(classes) == 2:
        return f"{classes[1]} rather than {classes[0]}"
    shown = classes if len(classes) <= 8 else [*classes[:2], "...", classes[-1]]
    return f"a higher class ({' < '.join(shown)})"


def _sorting(classes: np.ndarray) -> list[int]:
    """The order that sorts the labels, with any numbers before any text."""
    return sorted(range(len(classes)), key=lambda k: (isinstance(classes[k], str), classes[k]))


def make_splits(
    cv: Any, codes: np.ndarray, groups: Any = None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """(train, test) row numbers for a number of folds, a scikit-learn splitter, or given splits.

    A number of folds involves no randomness: they are stratified by class, and keep each group
    together. There are fewer if the rows or groups are too few.
    """
    n_rows = len(codes)
    group_codes = encode_groups(groups, n_rows)
    if cv is None or isinstance(cv, Integral):
        n_folds = 5 if cv is None else int(cv)
        if n_folds < 2:
            raise ValueError(f"cv must be at least 2 folds, not {cv!r}.")
        folds = _deal_folds(n_folds, codes, group_codes)
        return [((folds != k).nonzero()[0], (folds == k).nonzero()[0]) for k in np.unique(folds)]
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise ValueError(f"cv must be a number of folds, a splitter or (train, test) pairs: {cv!r}")
    if hasattr(cv, "split"):
        cv = cv.split(np.empty((n_rows, 1)), codes, group_codes)
    rows = np.arange(n_rows)
    try:
        splits = [(rows[to_numpy(train)], rows[to_numpy(test)]) for train, test in cv]
    except (IndexError, TypeError) as error:
        raise ValueError(f"cv must give (train, test) pairs of row numbers: {error}.") from None
    if not splits or not all(part.ndim == 1 and len(part) for split in splits for part in split):
        raise ValueError("cv gave no splits, or one whose training or test part is empty.")
    return splits


def _deal_folds(n_folds: int, codes: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """The fold of each row. Dealing in turn spreads any trend in the rows' order over all folds."""
    if groups is None:
        folds = np.empty(len(codes), np.intp)
        folds[codes.astype(np.uint8).argsort(kind="stable")] = np.arange(len(codes)) % n_folds
        return folds
    counts = np.zeros((groups.max() + 1, codes.max() + 1))
    if len(counts) < 2:
        raise ValueError("Cross-validation needs at least two groups, but groups has only one.")
    np.add.at(counts, (groups, codes), 1)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    filled = np.zeros((n_folds, shares.shape[1]))
    folds = np.empty(len(counts), np.intp)
    # The heaviest group goes first, each to the fold that has least of that group's classes.
    for group in np.argsort(-shares.sum(axis=1), kind="stable"):
        folds[group] = np.argmin(filled @ (shares[group] + 1e-9))
        filled[folds[group]] += shares[group]
    return folds[groups]
