"""The terms of a regression, and the variables that they belong to.

A term is one column of the design, with one coefficient. A variable is what a user names and tests:
a column of numbers, a factor with all its levels, a spline or an interaction.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ordhinge._inputs import FeatureEncoder, listing


class Part(NamedTuple):
    """One of the quantities whose product is a term."""

    label: str  # such as "age", "log(dose)" or "site"
    level: str | None = None  # of a factor
    basis: int | None = None  # its number among the columns of a spline or polynomial

    def __str__(self) -> str:
        if self.level is not None:
            return f"{self.label}={self.level}"
        return self.label if self.basis is None else f"{self.label}[{self.basis}]"


class Terms:
    """Each input column as one variable. `formula.FormulaTerms` makes others."""

    def __init__(self, encoder: FeatureEncoder) -> None:
        self.encoder = encoder

    @cached_property
    def names(self) -> list[str]:
        return self.encoder.terms

    @cached_property
    def variables(self) -> list[str]:
        return self.encoder.columns

    @cached_property
    def owners(self) -> np.ndarray:
        """For each term, the position of its variable. A variable's terms lie together."""
        return self.encoder.term_columns

    @cached_property
    def parts(self) -> list[tuple[Part, ...]]:
        labels = (self.variables[j] for j in self.owners)
        return [
            (Part(label, name[len(label) + 1 :] or None),)
            for label, name in zip(labels, self.names, strict=True)
        ]

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """Those of each factor that has a reference level, which comes first."""
        return {self.variables[j]: found for j, found in self.encoder.levels.items()}

    def expand(self, matrix: Any) -> Any:
        """The design, from the encoder's matrix."""
        return matrix

    def inputs(self, variable: int) -> list[str]:
        """The input columns that a variable is made of."""
        return [self.variables[variable]]

    def relatives(self, variable: int) -> list[int]:
        """The interactions that contain a variable."""
        return []

    def with_main_effects(self, chosen: np.ndarray) -> np.ndarray:
        """A mask of terms, widened to the variables that its interactions contain."""
        return chosen

    def get_state(self) -> Any:
        return None

    def by_name(self, values: Mapping[Any, Any], default: float, option: str) -> np.ndarray:
        """A value for each term, from those of terms, of variables or of their only column."""
        alone = [
            inputs[0] if len(inputs := self.inputs(v)) == 1 else None
            for v in range(len(self.variables))
        ]
        if unknown := set(values) - {*self.names, *self.variables, *alone}:
            raise ValueError(
                f"{option} names no column or term: {listing(unknown)}. "
                f"The model has {listing(self.variables, 12)}."
            )
        found = [
            values.get(name, values.get(self.variables[v], values.get(alone[v], default)))
            for name, v in zip(self.names, self.owners, strict=True)
        ]
        return np.array(found, float)

    def whole(self, chosen: np.ndarray) -> np.ndarray:
        """A mask of terms, widened to whole variables."""
        return np.isin(self.owners, self.owners[chosen])


def level_codes(encoder: FeatureEncoder, matrix: np.ndarray, column: int) -> np.ndarray:
    """The position of each row's level, for a categorical column of an encoded matrix."""
    block = matrix[:, encoder.term_columns == column]
    return (block @ np.arange(len(encoder.levels[column]))[-block.shape[1] :]).astype(np.intp)
