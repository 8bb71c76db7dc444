"""The hinge-pair layer, and NN-MARS as a module."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from ordhinge._inputs import FeatureEncoder
from ordhinge._inputs.options import check_count
from ordhinge.mars.curves import Curves
from ordhinge.torch.operator import hinge_pair
from ordhinge.torch.ordinal import CumulativeLogit

if TYPE_CHECKING:
    from ordhinge.mars.classifier import NNMARSClassifier


class HingePair(nn.Module):
    """Two hinges for each feature, with `knots` and `slopes` of shape (n_features, 2).

    It maps (..., n_features) to their sum (...) or, with `per_feature`, to the same shape. The
    knots start at the quartiles of a standard normal; `init_knots` takes them from data.
    """

    def __init__(
        self, n_features: int, *, per_feature: bool = False, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__()
        self.n_features, self.per_feature = check_count(n_features, "n_features"), per_feature
        self.knots = nn.Parameter(torch.empty(n_features, 2, device=device, dtype=dtype))
        self.slopes = nn.Parameter(torch.empty_like(self.knots))
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        self.knots.copy_(torch.tensor([-0.6745, 0.6745]))
        bound = 1 if self.per_feature else (2 * self.n_features) ** -0.5
        self.slopes.uniform_(-bound, bound)

    @torch.no_grad()
    def init_knots(self, x: Any) -> Self:
        """Put the knots at the quartiles of `x`, or at the minimum of a two-valued feature."""
        if isinstance(x, Tensor) and x.ndim > 2:
            x = x.flatten(0, -2)
        matrix = _matrix(x, self.n_features)
        low, high = matrix.min(axis=0), matrix.max(axis=0)
        binary = ((matrix == low) | (matrix == high)).all(axis=0)
        knots = np.where(binary, low, np.quantile(matrix, [0.25, 0.75], axis=0))
        knots[1] = np.where(knots[1] == high, knots[0], knots[1])  # or that hinge could never learn
        self.knots.copy_(torch.from_numpy(knots.T))
        return self

    def forward(self, x: Tensor) -> Tensor:
        return hinge_pair(x, self.knots, self.slopes, per_feature=self.per_feature)

    def extra_repr(self) -> str:
        return f"n_features={self.n_features}, per_feature={self.per_feature}"


class NNMARS(nn.Module):
    """NN-MARS, from features (..., n_features) in their own units to scores (...).

    With two classes the score is the logit of class 1. `hinges` holds the parameters on the scale
    (x - centre) / scale, so that one learning rate suits features of any units.
    """

    centre: Tensor
    scale: Tensor

    def __init__(
        self,
        n_features: int,
        n_classes: int = 2,
        *,
        free_middle: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.hinges = HingePair(n_features, device=device, dtype=dtype)
        self.head = CumulativeLogit(n_classes, device=device, dtype=dtype)
        zeros = torch.zeros(n_features, device=device, dtype=dtype)
        self.middle = nn.Parameter(zeros.clone()) if free_middle else None
        self.register_buffer("centre", zeros)
        self.register_buffer("scale", zeros + 1)

    @property
    def knots(self) -> Tensor:
        """(n_features, 2), in the features' units."""
        return self.centre[:, None] + self.scale[:, None] * self.hinges.knots

    @property
    def slopes(self) -> Tensor:
        return self.hinges.slopes / self.scale[:, None]

    @torch.no_grad()
    def init_knots(self, x: Any) -> Self:
        """Take each feature's scale and starting knots from the rows of `x`."""
        matrix = _matrix(x, self.hinges.n_features).astype(np.float64)
        centre = matrix.mean(axis=0)
        scale = np.where(np.ptp(matrix, axis=0) > 0, matrix.std(axis=0), 1)
        self.centre.copy_(torch.from_numpy(centre))
        self.scale.copy_(torch.from_numpy(scale))
        self.hinges.init_knots((matrix - centre) / scale)
        return self

    def _sum_curves(self, x: Tensor) -> Tensor:
        knots = self.knots
        total = hinge_pair(x, knots, self.slopes)
        if self.middle is None:
            return total
        spans = (torch.minimum(x, knots[:, 1]) - knots[:, 0]).relu()
        return total + (spans * (self.middle / self.scale)).sum(-1)

    def forward(self, x: Tensor) -> Tensor:
        total = self._sum_curves(x)
        return total - self.head.steps[0] if len(self.head.steps) == 1 else total

    def predict_proba(self, x: Tensor) -> Tensor:
        """P(y = class), of shape (..., n_classes)."""
        return self.head(self._sum_curves(x)).exp()

    def loss(self, x: Tensor, target: Tensor, **options: Any) -> Tensor:
        """The cross-entropy of classes 0, 1, ...; options as in `cumulative_logit_loss`."""
        return self.head.loss(self._sum_curves(x), target, **options)

    @classmethod
    def from_estimator(
        cls, model: "NNMARSClassifier", *, device: Any = None, dtype: Any = None
    ) -> Self:
        """A module with the predictions of a fitted estimator. Its features are `model.terms_`."""
        model._check_fitted()
        centre, scale = model.extents_.mean, model.extents_.scale
        free_middle = bool(model.middle_slopes_.any())
        module = cls(
            len(scale),
            len(model.ordered_classes_),
            free_middle=free_middle,
            device=device,
            dtype=dtype,
        )
        values = {
            "centre": centre,
            "scale": scale,
            "hinges.knots": (model.knots_ - centre[:, None]) / scale[:, None],
            "hinges.slopes": model.slopes_ * scale[:, None],
            "middle": model.middle_slopes_ * scale,
        }
        module.load_state_dict(
            {name: torch.tensor(array) for name, array in values.items()}, strict=False
        )
        module.head.set_thresholds(model.thresholds_ - model.intercept_)
        return module

    def to_estimator(self, X: Any, y: Any, *, classes: Any = None) -> "NNMARSClassifier":
        """An estimator with this module's predictions, for tables, plots and the model file.

        Nothing is refitted: the training data give the names, and the rows in each segment.
        """
        from ordhinge.mars.classifier import NNMARSClassifier
        from ordhinge.mars.training import Trainer

        def array(tensor: Tensor) -> np.ndarray:
            return tensor.detach().cpu().double().numpy().copy()

        knots, slopes, cuts = array(self.knots), array(self.slopes), array(self.head.thresholds)
        middle = np.zeros(len(knots)) if self.middle is None else array(self.middle / self.scale)
        # Hinges whose knots have crossed overlap, which is a middle slope between ordered knots.
        overlap = np.maximum(knots[:, 0] - knots[:, 1], 0)
        middle = np.where(overlap > 0, slopes[:, 1] - slopes[:, 0], middle)
        cuts -= overlap @ slopes[:, 0]

        model = NNMARSClassifier(0.0, classes=classes, free_middle=bool(middle.any()))
        matrix, codes, _ = model._read_training_data(X, y)
        if (matrix.shape[1], len(model.ordered_classes_)) != (len(knots), len(cuts) + 1):
            raise ValueError(
                f"The module has {len(knots)} features and {len(cuts) + 1} classes, but the data "
                f"have {matrix.shape[1]} and {len(model.ordered_classes_)}."
            )
        curves = Curves(np.sort(knots), np.column_stack([slopes, middle]))
        model.penalty_, model.converged_ = 0.0, True
        model._adopt(curves, cuts, Trainer(model, matrix, codes, None).extents(curves.knots))
        return model


def _matrix(x: Any, n_features: int) -> np.ndarray:
    matrix = FeatureEncoder.fit(x, what="x")[1]
    if matrix.shape[1] != n_features:
        raise ValueError(f"x has {matrix.shape[1]} features, but the layer has {n_features}.")
    return matrix
