"""Predictors: from any table to a finite matrix of floats, the same way at fit and at predict."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from ordhinge._inputs.arrays import (
    all_finite,
    as_csc,
    as_floats,
    is_pandas,
    is_sparse,
    to_numpy,
)
from ordhinge._inputs.columns import UNSEEN as UNSEEN
from ordhinge._inputs.columns import Column
from ordhinge._inputs.labels import listing
from ordhinge._inputs.tables import as_pandas


@dataclass(frozen=True)
class FeatureEncoder:
    """How input columns become terms, the columns of the matrix that a solver sees.

    A column of numbers is one term. A text or categorical column is one 0/1 term for each level
    but the first (alphabetical for text), named `column=level`.
    """

    n_columns: int
    names: list[str] | None = None  # None if the input had no column names
    levels: dict[int, list[str]] = field(default_factory=dict)  # by column, the reference first
    unused: dict[int, list[str]] = field(default_factory=dict)  # declared categories with no rows

    @classmethod
    def fit(
        cls,
        X: Any,
        *,
        what: str = "X",
        blanks: bool = False,
        sparse: bool = False,
        codes: bool = False,
    ) -> tuple[Self, Any]:
        """The encoder of X, and X encoded. A clean array of floats is not copied.

        With `blanks`, a missing value becomes NaN in each of its column's terms. With `sparse`, a
        SciPy sparse matrix stays sparse: it comes back as CSC, with sorted rows and no repeats.
        With `codes`, a text or categorical column stays one column, of positions in its `levels`.
        """
        table, names = _as_table(X, what, sparse)
        encoder = cls(table.shape[1], names)
        columns = _split(table)
        for j, column in enumerate(columns or ()):
            levels = column.find_levels(f"Column {encoder.columns[j]!r} of {what}")
            if codes and not levels:  # a categorical column may be all blank
                levels = column.unused_levels([])[:1]
            if levels:
                encoder.levels[j] = levels
                if codes and (unused := column.unused_levels(levels)):
                    encoder.unused[j] = unused
        if encoder.levels:
            _refuse_repeats(encoder.terms, f"The encoded terms of {what} repeat")
        return encoder, encoder._encode(table, columns, what, blanks, codes)

    def transform(
        self,
        X: Any,
        *,
        model: str = "the model",
        blanks: bool = False,
        sparse: bool = False,
        codes: bool = False,
        new_levels: bool = False,
    ) -> Any:
        """X encoded. Columns are matched by name if both tables have names, else by position.

        With `codes`, an unused category is `UNSEEN`, and with `new_levels` so is any other label.
        """
        table, names = _as_table(X, "X", sparse and not self.levels)
        if names is not None and self.names is not None and names != self.names:
            position = {name: j for j, name in enumerate(names)}
            if absent := [name for name in self.names if name not in position]:
                raise ValueError(f"X lacks columns that {model} was fitted on: {listing(absent)}.")
            table = table.iloc[:, [position[name] for name in self.names]]
        if table.shape[1] != self.n_columns:
            raise ValueError(
                f"X has {table.shape[1]} features, but {model} is expecting {self.n_columns} "
                "features as input."
            )
        columns = _split(table, always=bool(self.levels))
        return self._encode(table, columns, "X", blanks, codes, new_levels)

    @cached_property
    def columns(self) -> list[str]:
        """The input columns' names, or x0, x1, ... if they had none."""
        return self.names or [f"x{j}" for j in range(self.n_columns)]

    @cached_property
    def terms(self) -> list[str]:
        if not self.levels:
            return self.columns
        return [
            name if level is None else f"{name}={level}"
            for j, name in enumerate(self.columns)
            for level in self._coded_levels(j)
        ]

    @cached_property
    def term_columns(self) -> np.ndarray:
        """For each term, the position of the input column that it came from."""
        widths = np.ones(self.n_columns, np.intp)
        for j in self.levels:
            widths[j] = len(self._coded_levels(j))
        return np.repeat(np.arange(self.n_columns), widths)

    def to_json(self) -> dict[str, Any]:
        levels = {str(j): found for j, found in self.levels.items()}
        record = {"n_columns": self.n_columns, "names": self.names, "levels": levels}
        if self.unused:
            record["unused"] = {str(j): found for j, found in self.unused.items()}
        return record

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        n_columns, names = int(record["n_columns"]), record["names"]
        levels, unused = (
            {int(j): list(map(str, found)) for j, found in saved.items()}
            for saved in (record["levels"], record.get("unused", {}))
        )
        if not all(0 <= j < n_columns and found for j, found in levels.items()) or (
            names is not None and len(set(names)) != n_columns
        ):
            raise ValueError("its columns, names and levels do not agree")
        return cls(n_columns, names and list(map(str, names)), levels, unused)

    def _coded_levels(self, j: int) -> list[str] | list[None]:
        # A column with one level keeps a constant term, so that every column has a term.
        return (self.levels[j][1:] or self.levels[j]) if j in self.levels else [None]

    def _encode(
        self,
        table: Any,
        columns: list[Column] | None,
        what: str,
        blanks: bool,
        codes: bool,
        new_levels: bool = False,
    ) -> Any:
        sources = np.arange(self.n_columns) if codes else self.term_columns
        if is_sparse(table):
            matrix = as_csc(table)
        elif columns is None:
            matrix = as_floats(table)
        else:
            matrix = np.empty((len(table), len(sources)), order="F")
            starts = np.searchsorted(sources, np.arange(self.n_columns + 1))
            for j, column in enumerate(columns):
                title = f"Column {self.columns[j]!r} of {what}"
                block = matrix[:, starts[j] : starts[j + 1]]
                if j not in self.levels:
                    block[:, 0] = column.numbers(title)
                elif codes:
                    unseen = None if new_levels else self.unused.get(j, [])
                    block[:, 0] = column.level_codes(self.levels[j], title, unseen)
                else:
                    found = column.level_codes(self.levels[j], title, [])
                    block[:] = found[:, None] == np.arange(len(self.levels[j]))[-block.shape[1] :]
                    block[np.isnan(found)] = np.nan
        self._refuse_non_finite(matrix, sources, what, blanks)
        return matrix

    def _refuse_non_finite(self, matrix: Any, sources: np.ndarray, what: str, blanks: bool) -> None:
        values = matrix.data if is_sparse(matrix) else matrix
        if all_finite(values):
            return
        wrong = np.isinf(values) if blanks else ~np.isfinite(values)
        if is_sparse(matrix):
            bad = np.diff(np.r_[0, wrong.cumsum()][matrix.indptr])
        else:
            bad = np.count_nonzero(wrong, axis=0)
        if bad.any():
            kinds = "infinite" if blanks else "missing (NaN, blank, '?', 'NA') or infinite"
            counts = {self.columns[sources[t]]: bad[t] for t in np.flatnonzero(bad)}
            where = listing((f"{name!r} ({n:,})" for name, n in counts.items()), 12, quote=False)
            raise ValueError(
                f"{what} has {kinds} values in columns {where}. Drop those rows or fill them in."
            )


def _refuse_repeats(names: list[str], message: str) -> None:
    if len(set(names)) < len(names):
        repeated = (name for name, count in Counter(names).items() if count > 1)
        raise ValueError(f"{message}: {listing(repeated)}. Give each column its own name.")


def _as_table(X: Any, what: str, sparse: bool) -> tuple[Any, list[str] | None]:
    """X as a DataFrame or a 2-D array that is not empty, and its column names."""
    X, names = as_pandas(X), None
    if not is_pandas(X):
        X = X if sparse and is_sparse(X) and X.dtype.kind in "biuf" else to_numpy(X)
    elif not (is_pandas(X.columns, "RangeIndex") and X.columns.equals(type(X.columns)(X.shape[1]))):
        names = list(map(str, X.columns.tolist()))
        _refuse_repeats(names, f"Column names of {what} repeat")
    if X.ndim != 2:
        raise ValueError(
            f"{what} must be a table of samples by variables, but has shape {X.shape}. Reshape "
            "your data: .reshape(-1, 1) for one variable, or .reshape(1, -1) for one sample."
        )
    if 0 in X.shape:
        raise ValueError(
            f"{what} is empty: it has 0 {'feature' if X.shape[0] else 'sample'}(s) "
            f"(shape={X.shape}) while a minimum of 1 is required."
        )
    return X, names


def _split(table: Any, always: bool = False) -> list[Column] | None:
    """The table's columns, or None if they all have a numeric type."""
    if is_sparse(table):
        return None
    if isinstance(table, np.ndarray):
        return list(map(Column, table.T)) if always or table.dtype.kind not in "biuf" else None
    if always or any(dtype.kind not in "biuf" for dtype in set(table.dtypes.to_numpy())):
        return [Column(column) for _, column in table.items()]
    return None
