"""The hinge-pair layer."""

from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from ordhinge._backend import core
from ordhinge._inputs import FeatureEncoder
from ordhinge._inputs.options import check_count
from ordhinge.torch.operator import hinge_pair


class Initialised(nn.Module):
    """A module with tensors that are None until data set them. It takes them from a state too."""

    _from_data: ClassVar[tuple[str, ...]]

    def _set(self, name: str, values: Any) -> None:
        """Give a buffer or parameter these values, in the module's type and on its device."""
        like, present = next(self.parameters()), getattr(self, name)
        if values is not None:
            values = torch.as_tensor(values).detach().to(like, copy=True)
            if present is not None:
                present.data = values  # an optimiser may hold it
                return
            values = nn.Parameter(values) if name in self._parameters else values
        setattr(self, name, values)

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        if any(key.startswith(prefix) for key in state):
            for name in self._from_data:
                self._set(name, state.get(prefix + name))
        super()._load_from_state_dict(state, prefix, *rest)


class HingePair(Initialised):
    """Two hinges for each feature.

    It maps (..., n_features) to their sum (...) or, with `per_feature`, to the same shape. The
    knots start at the quartiles of a standard normal. After `init_knots` the layer takes features
    in their own units, and one learning rate suits them all.

    Parameters
    ----------
    n_features : int
    per_feature : bool
        Return each feature's own value, not their sum.
    device, dtype
        Those of the parameters, as for any torch module.

    Attributes
    ----------
    knots, slopes : (n_features, 2), in the features' units.
    standard_knots, standard_slopes : the parameters, which are those of (x - centre) / scale.
        Before `init_knots` they are `knots` and `slopes` themselves.

    Examples
    --------
    >>> import torch
    >>> from ordhinge.torch import HingePair
    >>> x = 100 + 15 * torch.randn(50, 3)
    >>> HingePair(3).init_knots(x)(x).shape
    torch.Size([50])

    References
    ----------
    Guyomard, Barbosa and Fillatre (2022). Adaptive splines-based logistic regression with a ReLU
    neural network. JOBIM.
    """

    _from_data = ("centre", "scale")
    centre: Tensor | None
    scale: Tensor | None

    def __init__(
        self, n_features: int, *, per_feature: bool = False, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__()
        self.n_features, self.per_feature = check_count(n_features, "n_features"), per_feature
        self.standard_knots = nn.Parameter(torch.empty(n_features, 2, device=device, dtype=dtype))
        self.standard_slopes = nn.Parameter(torch.empty_like(self.standard_knots))
        self.register_buffer("centre", None)
        self.register_buffer("scale", None)
        self.reset_parameters()

    @property
    def knots(self) -> Tensor:
        if self.centre is None or self.scale is None:
            return self.standard_knots
        return torch.addcmul(self.centre[:, None], self.scale[:, None], self.standard_knots)

    @property
    def slopes(self) -> Tensor:
        slopes = self.standard_slopes
        return slopes if self.scale is None else slopes / self.scale[:, None]

    @torch.no_grad()
    def reset_parameters(self) -> None:
        self.standard_knots.copy_(torch.tensor([-0.6745, 0.6745]))
        bound = 1 if self.per_feature else (2 * self.n_features) ** -0.5
        self.standard_slopes.uniform_(-bound, bound)

    @torch.no_grad()
    def init_knots(self, x: Any) -> Self:
        """Take each feature's centre and scale from the rows of `x`, and put the knots at its
        quartiles, or at the minimum of a two-valued feature."""
        matrix = read_features(x, self.n_features)
        centre, scale = core.hinge.find_bulks(matrix).T[2:]
        self._set("centre", centre)
        self._set("scale", scale)
        self.standard_knots.copy_(starting_knots((matrix - centre) / scale))
        return self

    def forward(self, x: Tensor) -> Tensor:
        """The hinges of `x`, which has shape (..., n_features)."""
        return hinge_pair(x, self.knots, self.slopes, per_feature=self.per_feature)

    def extra_repr(self) -> str:
        return f"n_features={self.n_features}, per_feature={self.per_feature}"

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        for name in ("knots", "slopes"):  # as 0.1.0 saved them
            if prefix + name in state:
                state[f"{prefix}standard_{name}"] = state.pop(prefix + name)
        super()._load_from_state_dict(state, prefix, *rest)


def read_features(x: Any, n_features: int, blanks: bool = False) -> np.ndarray:
    if isinstance(x, Tensor) and x.ndim > 2:
        x = x.flatten(0, -2)
    matrix = FeatureEncoder.fit(x, what="x", blanks=blanks)[1]
    if matrix.shape[1] != n_features:
        raise ValueError(f"x has {matrix.shape[1]} features, but the layer has {n_features}.")
    return matrix


def starting_knots(matrix: np.ndarray) -> Tensor:
    matrix = np.where(np.isnan(matrix).all(axis=0), 0, matrix)
    low, *quartiles, high = np.nanquantile(matrix, [0, 0.25, 0.75, 1], axis=0)
    binary = ~((matrix > low) & (matrix < high)).any(axis=0)
    knots = np.where(binary, low, quartiles)
    knots[1] = np.where(knots[1] == high, knots[0], knots[1])  # or that hinge could never learn
    return torch.from_numpy(knots.T)
