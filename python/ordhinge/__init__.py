"""Ordinal lasso, knockoff networks and NN-MARS, on a C++ core."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ordhinge import plot as plot
    from ordhinge import simulate as simulate
    from ordhinge.data import read_table as read_table
    from ordhinge.knockoffs.change_points import change_point_selection as change_point_selection
    from ordhinge.mars.classifier import NNMARSClassifier as NNMARSClassifier
    from ordhinge.model_file import load_model as load_model
    from ordhinge.network.compare import compare_networks as compare_networks
    from ordhinge.network.comparison import Comparison as Comparison
    from ordhinge.network.infer import infer_network as infer_network
    from ordhinge.network.result import Network as Network
    from ordhinge.ordinal.lasso import OrdinalLasso as OrdinalLasso
    from ordhinge.ordinal.lasso_cv import OrdinalLassoCV as OrdinalLassoCV
    from ordhinge.ordinal.mixed import OrdinalMixed as OrdinalMixed
    from ordhinge.ordinal.path import LassoPath as LassoPath
    from ordhinge.ordinal.path import lasso_path as lasso_path
    from ordhinge.ordinal.regressor import OrdinalRegressor as OrdinalRegressor
    from ordhinge.selection.selector import KnockoffSelector as KnockoffSelector

__version__ = "0.2.0"

# Each name loads its module on first use, so that a script pays only for what it calls.
_HOMES = {
    "Comparison": "network.comparison",
    "KnockoffSelector": "selection.selector",
    "LassoPath": "ordinal.path",
    "NNMARSClassifier": "mars.classifier",
    "Network": "network.result",
    "OrdinalLasso": "ordinal.lasso",
    "OrdinalLassoCV": "ordinal.lasso_cv",
    "OrdinalMixed": "ordinal.mixed",
    "OrdinalRegressor": "ordinal.regressor",
    "change_point_selection": "knockoffs.change_points",
    "compare_networks": "network.compare",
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
