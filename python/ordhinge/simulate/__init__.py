"""Simulated data with a known answer, in the settings of the two papers."""

from ordhinge.simulate.mars import SimulatedHinges, hinge_classification
from ordhinge.simulate.network import SimulatedNetwork, zero_inflated_network
from ordhinge.simulate.ordinal import SimulatedRegression, ordinal_regression

__all__ = [
    "SimulatedHinges",
    "SimulatedNetwork",
    "SimulatedRegression",
    "hinge_classification",
    "ordinal_regression",
    "zero_inflated_network",
]
