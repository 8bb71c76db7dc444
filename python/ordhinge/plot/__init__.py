"""Plots. Each function draws on `ax`, or on a new figure, and returns the matplotlib axes."""

from importlib import import_module
from typing import Any

_HOMES = {
    "class_probabilities": "ordinal",
    "coefficient_path": "ordinal",
    "cross_validation": "ordinal",
    "detection_rates": "selection",
    "hinge_curves": "mars",
    "hinge_partition": "mars",
    "network": "networks",
    "statistics": "selection",
}

__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
