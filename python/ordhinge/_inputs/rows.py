"""Inputs with one value a row: the response, weights, offsets and groups."""

from typing import Any

import numpy as np

from ordhinge._inputs.arrays import all_finite, is_pandas, to_numpy
from ordhinge._inputs.labels import as_number, factorize, listing
from ordhinge._inputs.tables import as_pandas

MAX_CLASSES = 256


def check_row_order(X: Any, **columns: Any) -> None:
    """Refuse a pandas outcome or weights whose ids show them to be in another order than X."""
    indexed = {n: c for n, c in columns.items() if is_pandas(c, "Series") or is_pandas(c)}
    if indexed and is_pandas(X := as_pandas(X)):
        from ordhinge._inputs.frames import first_misplaced

        for name, column in indexed.items():
            if (row := first_misplaced(X.index, column.index)) is not None:
                ours, theirs = (listing(table.index[[row]]) for table in (X, column))
                raise ValueError(
                    f"{name} has the sample ids of X in another order: row {row + 1} is {ours} in "
                    f"X, but {theirs} in {name}. Pass {name}.loc[X.index] to match them by id, or "
                    f"{name}.to_numpy() if the rows already correspond."
                )


def check_vector(values: Any, n_rows: int, name: str) -> np.ndarray | None:
    """`values` as a finite, contiguous float64 vector. None stays None."""
    if values is None:
        return None
    vector = to_numpy(_one_column(values, n_rows, name))
    try:
        if vector.dtype.kind not in "biufO":
            raise TypeError(f"its type is {vector.dtype}")
        vector = np.ascontiguousarray(vector, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers ({error}).") from None
    if not all_finite(vector):
        raise ValueError(f"{name} has {np.sum(~np.isfinite(vector)):,} NaN or infinite values.")
    return vector


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """Row weights as float64: finite, not negative and not all zero. None stays None."""
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_vector(sample_weight, n_rows, "sample_weight")
    if weights is None:
        return None
    if weights.min() < 0:
        raise ValueError(f"sample_weight has {np.sum(weights < 0):,} negative values.")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row.")
    return weights


def encode_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """int32 codes from 0, in order of first appearance. None stays None."""
    if groups is None:
        return None
    codes, _ = _codes(_one_column(groups, n_rows, "groups"), "groups")
    first_rows = np.unique(codes, return_index=True)[1]
    return np.argsort(np.argsort(first_rows)).astype(np.int32)[codes]


def encode_response(
    y: Any, classes: Any = None, *, n_rows: int, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """int32 codes from 0, and the classes that they index, lowest first.

    Only classes with some weight are returned, so a solver never meets an empty one. The rows of
    the other classes, which all weigh zero, get code 0.
    """
    if y is None:
        raise ValueError("This model requires y to be passed, but the target y is None.")
    column = _one_column(y, n_rows, "y")
    codes, labels = _codes(column, "y")
    if len(labels) > MAX_CLASSES or (classes is None and _is_continuous(labels, n_rows)):
        raise ValueError(
            f"y has {len(labels):,} different values in {n_rows:,} rows, so it looks continuous; "
            f"an ordinal response has at most {MAX_CLASSES} classes. Bin it first, for example "
            "with pandas.qcut(y, 10, duplicates='drop')."
        )
    order = _class_order(column, labels, classes)
    if weights is not None:
        order = order[np.bincount(codes, weights)[order] > 0]
    if len(order) < 2:
        raise ValueError(f"y has only one class ({listing(labels[order])}); at least 2 are needed.")
    rank = np.zeros(len(labels), np.int32)
    rank[order] = np.arange(len(order))
    return rank[codes], labels[order]


def _one_column(values: Any, n_rows: int, name: str) -> Any:
    """A 1-D array or pandas column of the right length."""
    values = as_pandas(values)
    if is_pandas(values) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if not hasattr(getattr(values, "dtype", None), "categories"):
        values = values.to_numpy() if is_pandas(values, "Series") else to_numpy(values)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} must have one value a row, but has shape {values.shape}.")
    if len(values) != n_rows:
        raise ValueError(f"{name} has {len(values):,} values, but there are {n_rows:,} rows.")
    return values


def _codes(column: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Codes and distinct labels; labels of a numeric type come sorted. Blanks are refused."""
    kind = column.dtype.kind
    if kind == "c":
        raise ValueError(f"{name} is complex. Complex data not supported.")
    if kind in "biuf":
        blanks = np.count_nonzero(~np.isfinite(column)) if kind == "f" else 0
        codes, labels = _numeric_codes(column, whole=kind != "f")
    else:
        codes, found = factorize(column)
        blanks = np.count_nonzero(codes < 0)
        numeric = all(isinstance(label, int | float) for label in found)
        labels = np.array(found) if numeric else np.fromiter(found, object)
    if blanks:
        raise ValueError(
            f"{name} has {blanks:,} missing (NaN, blank, '?', 'NA') or infinite values. "
            "Drop those rows."
        )
    return codes, labels


def _numeric_codes(column: np.ndarray, whole: bool) -> tuple[np.ndarray, np.ndarray]:
    if whole and column.min() >= 0 and column.max() < 4096:  # counting is much faster than sorting
        values = column.astype(np.intp, copy=False)
        present = np.bincount(values) > 0
        return (present.cumsum() - 1)[values], present.nonzero()[0].astype(column.dtype)
    labels = np.unique(column)
    return labels.searchsorted(column), labels


def _is_continuous(labels: np.ndarray, n_rows: int) -> bool:
    many = len(labels) > max(10, n_rows // 2)
    return many and labels.dtype.kind == "f" and bool(np.any(labels % 1))


def _class_order(column: Any, labels: np.ndarray, classes: Any) -> np.ndarray:
    """Positions in `labels`, from the lowest class to the highest."""
    if classes is not None:
        if isinstance(classes, str | set | frozenset) or to_numpy(classes).ndim != 1:
            raise ValueError(f"classes must be a list, lowest class first, not {classes!r}.")
        wanted = [c.strip() if isinstance(c, str) else c for c in to_numpy(classes).tolist()]
        rank = {label: k for k, label in enumerate(wanted)}
        if len(rank) < len(wanted):
            raise ValueError(f"classes names a class twice: {listing(wanted, 12)}.")
        if unknown := [label for label in labels.tolist() if label not in rank]:
            raise ValueError(
                f"y has values that are not in classes: {listing(unknown)}. "
                f"classes is {listing(wanted, 12)}. List them all, or leave those rows out (with "
                "--where, on the command line)."
            )
        return np.argsort([rank[label] for label in labels.tolist()])
    if hasattr(column.dtype, "categories"):
        if column.dtype.ordered or len(labels) <= 2:
            return np.arange(len(labels))
    elif labels.dtype != object:
        return labels.argsort()
    else:
        numbers = [as_number(str(label)) for label in labels]
        if None not in numbers and len(set(numbers)) == len(numbers):
            return np.argsort(np.array(numbers))
        if len(labels) <= 2:
            return np.argsort(labels.astype(str))
    raise ValueError(
        f"The labels of y have no order: {listing(labels, 12)}. Give it, lowest first, as "
        "classes=[...], or make y an ordered categorical."
    )
