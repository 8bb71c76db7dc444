"""The hinge pair, NN-MARS and the cumulative-logit loss for PyTorch."""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ImportError('ordhinge.torch needs PyTorch: run `pip install ".[torch]"` in the project.')

from ordhinge.torch.layers import HingePair
from ordhinge.torch.model import NNMARS
from ordhinge.torch.operator import hinge_pair
from ordhinge.torch.ordinal import CumulativeLogit, cumulative_logit_loss

__all__ = ["NNMARS", "CumulativeLogit", "HingePair", "cumulative_logit_loss", "hinge_pair"]
