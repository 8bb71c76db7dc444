"""Ordinal lasso, knockoff networks and NN-MARS, on a C++ core."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name loads its module on first use, so that a script pays only for what it calls.
_HOMES = {
    "KnockoffSelector": "selection.selector",
    "LassoPath": "ordinal.path",
    "NNMARSClassifier": "mars.classifier",
    "Network": "network.result",
    "OrdinalLasso": "ordinal.lasso",
    "OrdinalLassoCV": "ordinal.lasso_cv",
    "change_point_selection": "knockoffs.change_points",
    "infer_network": "network.infer",
    "lasso_path": "ordinal.path",
    "load_model": "model_file",
    "read_table": "data",
}
_SUBMODULES = ("plot", "simulate")

__all__ = [*_HOMES, *_SUBMODULES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES or name == "torch":
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
