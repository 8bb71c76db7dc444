"""NN-MARS as a module, and its conversion to and from the estimator."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from ordhinge._backend import core
from ordhinge.mars.curves import Curves, Tallies
from ordhinge.mars.pieces import SLOPED, extra_values
from ordhinge.torch.layers import HingePair, Initialised, read_features, starting_knots
from ordhinge.torch.operator import hinge_pair
from ordhinge.torch.ordinal import CumulativeLogit

if TYPE_CHECKING:
    from ordhinge.mars.classifier import NNMARSClassifier


class ExtraTerms(nn.Module):
    """An estimator's further knots, steps and products. Their coefficients are the parameters."""

    columns: Tensor
    codes: Tensor
    scale: Tensor

    def __init__(self, curves: Curves, term_scales: np.ndarray) -> None:
        super().__init__()
        encoder = self.encoder = curves.encoder
        self.terms, self.categorical = curves.extras, tuple(encoder.levels)
        self.n_columns, codes = encoder.n_columns, np.ones(len(term_scales))
        for column, levels in encoder.levels.items():
            start, stop = curves.starts[column : column + 2]
            codes[start:stop] = np.arange(len(levels))[start - stop :]
        scales = term_scales[curves.starts[:-1]]
        sizes = [
            np.prod([min(p.high - p.low, scales[p.column]) for p in extra if p.kind in SLOPED])
            for extra in curves.extras
        ]
        self.register_buffer("columns", torch.tensor(encoder.term_columns))
        self.register_buffer("codes", torch.tensor(codes))
        self.register_buffer("scale", torch.tensor(sizes))
        self.standard_weights = nn.Parameter(torch.tensor(curves.weights * sizes))

    @property
    def weights(self) -> Tensor:
        return self.standard_weights / self.scale

    def forward(self, x: Tensor) -> Tensor:
        x = x * self.codes  # a column's 0/1 terms then add up to its level's code
        by_column = x.new_zeros(*x.shape[:-1], self.n_columns).index_add(-1, self.columns, x)
        values = [
            extra_values(term, by_column, self.categorical, torch.where) for term in self.terms
        ]
        return (torch.stack(values, -1) * self.weights).sum(-1)


class NNMARS(Initialised):
    """NN-MARS, from features (..., n_features) in their own units to scores (...).

    With two classes the score is the logit of class 1. `hinges` holds the parameters on the scale
    (x - centre) / scale, so that one learning rate suits features of any units.

    Parameters
    ----------
    n_features, n_classes : int
    free_middle : bool
        Learn a slope between the knots too.
    device, dtype
        Those of the parameters, as for any torch module.

    Attributes
    ----------
    knots, slopes : (n_features, 2), in the features' units.
    limits : (n_features, 2), beyond which each curve is level. `init_knots` sets them.
    blanks : what each feature adds where it is NaN. It is a parameter if `init_knots` saw a NaN,
        or if the module came from an estimator.
    extras : the further knots, steps and products of that estimator, or None.

    Examples
    --------
    >>> import torch
    >>> from ordhinge.torch import NNMARS
    >>> x, target = 100 + 15 * torch.randn(50, 3), torch.arange(50) % 2
    >>> NNMARS(3).init_knots(x).loss(x, target).backward()

    References
    ----------
    Guyomard, Barbosa and Fillatre (2022). Adaptive splines-based logistic regression with a ReLU
    neural network. JOBIM.
    """

    _from_data = ("limits", "blanks")
    centre: Tensor
    scale: Tensor
    limits: Tensor | None
    blanks: Tensor | None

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
        self.extras: ExtraTerms | None = None
        self.register_buffer("centre", zeros)
        self.register_buffer("scale", zeros + 1)
        self.register_buffer("limits", None)
        self.register_parameter("blanks", None)

    @property
    def knots(self) -> Tensor:
        return self.centre[:, None] + self.scale[:, None] * self.hinges.knots

    @property
    def slopes(self) -> Tensor:
        return self.hinges.slopes / self.scale[:, None]

    @torch.no_grad()
    def init_knots(self, x: Any) -> Self:
        """Take each feature's limits, scale and starting knots from the rows of `x`."""
        matrix = read_features(x, self.hinges.n_features, blanks=True)
        bulks = core.hinge.find_bulks(matrix)
        low, high, centre, scale = bulks.T
        self._set("limits", bulks[:, :2])
        self._set("centre", centre)
        self._set("scale", scale)
        self._set("blanks", np.zeros(len(scale)) if np.isnan(matrix).any() else None)
        self.hinges.knots.copy_(starting_knots((matrix.clip(low, high) - centre) / scale))
        return self

    def _curves(self, x: Tensor, per_feature: bool) -> Tensor:
        if self.limits is not None:
            x = x.clamp(self.limits[:, 0], self.limits[:, 1])
        knots = self.knots
        values = hinge_pair(x, knots, self.slopes, per_feature=per_feature)
        if self.middle is None:
            return values
        spans = (torch.minimum(x, knots[:, 1]) - knots[:, 0]).relu() * (self.middle / self.scale)
        return values + (spans if per_feature else spans.sum(-1))

    def _total(self, x: Tensor) -> Tensor:
        if self.blanks is None:
            total = self._curves(x, False)
        else:
            blank = x.isnan()
            values = self._curves(x.masked_fill(blank, 0), True)
            total = torch.where(blank, self.blanks, values).sum(-1)
        return total if self.extras is None else total + self.extras(x)

    def forward(self, x: Tensor) -> Tensor:
        """The scores of `x`, which has shape (..., n_features)."""
        total = self._total(x)
        return total - self.head.steps[0] if len(self.head.steps) == 1 else total

    def predict_proba(self, x: Tensor) -> Tensor:
        """P(y = class) for each row of `x`, of shape (..., n_classes)."""
        return self.head(self._total(x)).exp()

    def loss(self, x: Tensor, target: Tensor, **options: Any) -> Tensor:
        """The cross-entropy of the features `x` against the classes `target`, numbered from 0.

        The `options` are those of `cumulative_logit_loss`.
        """
        return self.head.loss(self._total(x), target, **options)

    @classmethod
    @torch.no_grad()
    def from_estimator(
        cls, model: "NNMARSClassifier", *, device: Any = None, dtype: Any = None
    ) -> Self:
        """A module with the predictions of a fitted estimator.

        Parameters
        ----------
        model : NNMARSClassifier
            The module's features are `model.terms_`, as `model.encoder_.transform(X, blanks=True)`
            gives them.
        device, dtype
            Those of the parameters, as for any torch module.

        Returns
        -------
        NNMARS
        """
        model._check_fitted()
        curves, centre, scale = model.curves_, model.extents_.mean, model.extents_.scale
        module = cls(
            len(scale),
            len(model.ordered_classes_),
            free_middle=bool(model.middle_slopes_.any()),
            device=device,
            dtype=dtype,
        )
        module._set("centre", centre)
        module._set("scale", scale)
        module.hinges._set("standard_knots", (model.knots_ - centre[:, None]) / scale[:, None])
        module.hinges._set("standard_slopes", model.slopes_ * scale[:, None])
        if module.middle is not None:
            module._set("middle", model.middle_slopes_ * scale)
        if np.isfinite(model.limits_).all():
            module._set("limits", model.limits_)
        if model._allows_blanks():
            blanks = curves.averages.copy()
            blanks[curves.starts[:-1]] += curves.missing
            module._set("blanks", blanks)
        if curves.extras:
            module.extras = ExtraTerms(curves, scale).to(module.scale)
        module.head.set_thresholds(model.thresholds_ - model.intercept_)
        return module

    @torch.no_grad()
    def to_estimator(self, X: Any, y: Any, *, classes: Any = None) -> "NNMARSClassifier":
        """An estimator with this module's predictions, for tables, plots and the model file.

        Parameters
        ----------
        X, y : table, array
            The training data. Nothing is refitted: they give the names, the rows in each segment,
            and the average effects.
        classes : list
            The labels in y, lowest first.

        Returns
        -------
        NNMARSClassifier
        """
        from ordhinge.mars.classifier import NNMARSClassifier
        from ordhinge.mars.fitted import Fitted
        from ordhinge.mars.training import Trainer

        model = NNMARSClassifier(0.0, classes=classes)
        matrix, codes, _ = model._read_training_data(X, y)
        encoder, cuts = model.encoder_, _array(self.head.thresholds)
        if (len(encoder.terms), len(model.ordered_classes_)) != (len(self.scale), len(cuts) + 1):
            raise ValueError(
                f"The module has {len(self.scale)} features and {len(cuts) + 1} classes, but the "
                f"data have {len(encoder.terms)} and {len(model.ordered_classes_)}."
            )
        if self.extras is not None and self.extras.encoder.levels != encoder.levels:
            raise ValueError("X has other levels than the table that the module's estimator saw.")
        curves, offsets = self._as_curves(model)
        blank = np.isnan(matrix)
        known = np.maximum((~blank).sum(axis=0), 1)[encoder.term_columns]
        curves = replace(curves, averages=curves.by_term(matrix).sum(axis=0) / known)
        if self.blanks is not None:
            beyond = _array(self.blanks) - offsets - curves.averages
            curves.missing[:] = np.add.reduceat(beyond, curves.starts[:-1]) * blank.any(axis=0)
        model.free_middle = bool(curves.slopes[:, 2].any())
        model.penalty_, model.converged_ = 0.0, True
        extents = Trainer(model, matrix, codes, None).extents(curves.knots)
        tallies = Tallies.of(curves, matrix, None)
        model._adopt(Fitted(curves, cuts - offsets.sum(), extents, tallies))
        return model

    def _as_curves(self, model: "NNMARSClassifier") -> tuple[Curves, np.ndarray]:
        """The curves with their knots in order and within limits, and what each thereby loses."""
        encoder, knots, slopes = model.encoder_, _array(self.knots), _array(self.slopes)
        limits = np.tile([-np.inf, np.inf], (len(knots), 1))
        if self.limits is not None:
            limits = _array(self.limits)
        middle = np.zeros(len(knots)) if self.middle is None else _array(self.middle / self.scale)
        # Hinges whose knots have crossed overlap, which is a middle slope between ordered knots.
        middle = np.where(knots[:, 0] > knots[:, 1], slopes[:, 1] - slopes[:, 0], middle)
        knots, slopes = np.sort(knots).clip(*limits.T[..., None]), np.column_stack([slopes, middle])
        is_level = np.isin(encoder.term_columns, list(encoder.levels))
        points = np.where(is_level, 0, _array(self.centre))
        at_point, at_one = _array(
            self._curves(
                torch.tensor(np.array([points, np.ones_like(points)])).to(self.scale), True
            )
        )
        knots[is_level], slopes[is_level] = 0, np.outer(at_one - at_point, [0, 1, 0])[is_level]
        if self.limits is not None:
            limits[is_level] = 0, 1
        zeros = np.zeros(len(knots)), np.zeros(encoder.n_columns)
        curves = Curves(encoder, knots, slopes, limits, *zeros, [], np.zeros(0))
        offsets = at_point - np.concatenate([curves.along(t, x) for t, x in enumerate(points)])
        if self.extras is not None:
            curves = replace(curves, extras=self.extras.terms, weights=_array(self.extras.weights))
        return curves, offsets


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().double().numpy().copy()
