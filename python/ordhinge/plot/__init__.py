"""Plots. Each function draws on `ax`, or on a new figure, and returns the matplotlib axes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ordhinge.plot.calibration_curve import calibration as calibration
    from ordhinge.plot.factors import hidden_factors as hidden_factors
    from ordhinge.plot.mars import hinge_contributions as hinge_contributions
    from ordhinge.plot.mars import hinge_curves as hinge_curves
    from ordhinge.plot.mars import hinge_importance as hinge_importance
    from ordhinge.plot.mars_pairs import hinge_interaction as hinge_interaction
    from ordhinge.plot.mars_pairs import hinge_partition as hinge_partition
    from ordhinge.plot.networks import comparison as comparison
    from ordhinge.plot.networks import network as network
    from ordhinge.plot.ordinal import class_probabilities as class_probabilities
    from ordhinge.plot.ordinal import coefficient_path as coefficient_path
    from ordhinge.plot.ordinal import cross_validation as cross_validation
    from ordhinge.plot.ordinal import outcome_quantiles as outcome_quantiles
    from ordhinge.plot.selection import detection_rates as detection_rates
    from ordhinge.plot.selection import selected_variables as selected_variables
    from ordhinge.plot.selection import statistics as statistics

# No function may have a module's name, which importing that module would bind here.
_HOMES = {
    "calibration": "calibration_curve",
    "class_probabilities": "ordinal",
    "coefficient_path": "ordinal",
    "comparison": "networks",
    "cross_validation": "ordinal",
    "detection_rates": "selection",
    "hidden_factors": "factors",
    "hinge_contributions": "mars",
    "hinge_curves": "mars",
    "hinge_importance": "mars",
    "hinge_interaction": "mars_pairs",
    "hinge_partition": "mars_pairs",
    "network": "networks",
    "outcome_quantiles": "ordinal",
    "selected_variables": "selection",
    "statistics": "selection",
}

__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
