"""Checks of single options, with messages that name them."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any


def check_count(value: Any, name: str) -> int:
    if not isinstance(value, Integral) or not 1 <= int(value) < 2**31:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)


def check_share(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {value!r}.")
    return float(value)


def check_choice(value: Any, name: str, choices: Sequence[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
