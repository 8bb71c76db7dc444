"""Simulated data with a known answer, in the settings of the two papers."""

from ordhinge.simulate.network import SimulatedNetwork, zero_inflated_network
from ordhinge.simulate.ordinal import SimulatedRegression, ordinal_regression

__all__ = [
    "SimulatedNetwork",
    "SimulatedRegression",
    "ordinal_regression",
    "zero_inflated_network",
]
