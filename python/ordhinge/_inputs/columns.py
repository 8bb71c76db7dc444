"""One column of predictors: whether it holds numbers or levels, and its values as either."""

import re
import unicodedata
from datetime import date, time, timedelta
from functools import cached_property
from typing import Any

import numpy as np

from ordhinge._inputs.arrays import as_floats
from ordhinge._inputs.labels import as_number, factorize, listing

MAX_LEVELS = 1000
UNSEEN = -1  # the code of a level that had no rows in fitting
_MOST_CODES = 20  # whole numbers that can be levels beside words
_PADDED = re.compile(r"0\d")
_QUANTITY = re.compile(r"[-+<>($€£ ]*\d")


class _DatesError(TypeError, ValueError):
    """A column of the wrong type, which callers catch along with any other bad table."""


class Column:
    """One column of a table that is not all numbers."""

    def __init__(self, values: Any) -> None:
        self.values = values
        self.categorical = hasattr(values.dtype, "categories")
        self.numeric = not self.categorical and values.dtype.kind in "biuf"

    @cached_property
    def _factors(self) -> tuple[np.ndarray, list[Any]]:
        return factorize(self.values)

    def _parse(self, title: str) -> list[float | None]:
        if self.values.dtype.kind == "c":
            raise ValueError(f"{title} is complex. Complex data not supported.")
        if self.values.dtype.kind in "mM" or any(
            isinstance(label, date | time | timedelta) for label in self._factors[1]
        ):
            raise _DatesError(
                f"{title} holds dates or times. Turn them into numbers, such as the days since a "
                "start, or leave the column out."
            )
        try:
            return [as_number(label) for label in self._factors[1]]
        except TypeError:
            kinds = {type(label).__name__ for label in self._factors[1]}
            raise TypeError(
                f"{title} holds {listing(sorted(kinds), quote=False)}, but each cell of the "
                "argument must be a string or a number."
            ) from None

    def find_levels(self, title: str) -> list[str]:
        """The column's levels, or none if it holds numbers."""
        if self.numeric:
            return []
        codes, labels = self._factors
        if not self.categorical:
            is_number = np.array([number is not None for number in self._parse(title)], bool)
            if is_number.all():
                return []
            most_rows = is_number.sum() > 1 and is_number[codes[codes >= 0]].mean() >= 0.5
            if most_rows or _are_measurements(labels, is_number):
                text = (labels[k] for k in np.flatnonzero(~is_number))
                raise ValueError(
                    f"{title} mixes numbers with text: {listing(text)}. Correct those cells or, "
                    "if the values are categories, make the column categorical."
                )
            if len(labels) > 10 and all(_QUANTITY.match(str(label)) for label in labels):
                raise ValueError(
                    f"{title} looks like dates or numbers with units ({listing(labels, 3)}). Write "
                    "plain numbers or, if these are categories, make the column categorical."
                )
        if len(labels) > min(MAX_LEVELS, max(10, len(codes) // 2)):
            raise ValueError(
                f"{title} has {len(labels):,} different labels in {len(codes):,} rows "
                f"({listing(labels, 3)}), so it looks like an id, not a predictor. Leave it out."
            )
        levels = list(dict.fromkeys(map(_level_name, labels)))
        if self.categorical:
            return levels
        spellings: dict[str, str] = {}
        for level in levels:
            key = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
            if spellings.setdefault(key, level) != level:
                raise ValueError(
                    f"{title} has both {spellings[key]!r} and {level!r}. Spell them alike or, if "
                    "they do differ, make the column categorical."
                )
        return [spellings[key] for key in sorted(spellings)]

    def unused_levels(self, levels: list[str]) -> list[str]:
        """The declared categories that are not among `levels`."""
        declared = self.values.dtype.categories.tolist() if self.categorical else []
        known = set(levels)
        return [name for label in declared if (name := _level_name(label).strip()) not in known]

    def level_codes(self, levels: list[str], title: str, allowed: list[str] | None) -> np.ndarray:
        """Positions in `levels`, NaN for a blank, or `UNSEEN` if `allowed` (None allows all)."""
        codes, labels = self._factors
        position = dict.fromkeys(allowed or (), UNSEEN) | {name: k for k, name in enumerate(levels)}
        found = [_level_name(label) for label in labels]
        for k, level in enumerate(found):
            if level not in position and (number := as_number(level)) is not None:
                found[k] = _level_name(number)  # the level 2, read from a file as "2.0"
        if allowed is not None and (unseen := [name for name in found if name not in position]):
            raise ValueError(
                f"{title} has levels that were not there in fitting: {listing(unseen)}. "
                f"The known levels are {listing(levels, 12)}."
            )
        return np.array([*(position.get(level, UNSEEN) for level in found), np.nan])[codes]

    def numbers(self, title: str) -> np.ndarray:
        if self.numeric:
            return as_floats(self.values)
        (codes, labels), numbers = self._factors, self._parse(title)
        if text := [label for label, number in zip(labels, numbers, strict=True) if number is None]:
            raise ValueError(f"{title} must hold numbers, but has {listing(text)}.")
        return np.array([*numbers, np.nan])[codes]


def _are_measurements(labels: list[Any], is_number: np.ndarray) -> bool:
    """Whether the numbers beside a common word, such as `<LOD`, are amounts rather than codes."""
    if is_number.sum() <= 5 or is_number.mean() <= 0.5:
        return False
    numbers = [_level_name(labels[k]) for k in np.flatnonzero(is_number)]
    if any(_PADDED.match(number) for number in numbers):
        return False
    bounded = any(str(label).startswith(tuple("<>≤≥")) for label in labels)
    return bounded or len(numbers) > _MOST_CODES or not all(map(str.isdecimal, numbers))


def _level_name(label: Any) -> str:
    """2, 2.0 and "2" are one level, as files and blanks change a column's type."""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)
