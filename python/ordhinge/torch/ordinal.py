"""The cumulative-logit likelihood, P(y <= j) = sigmoid(thresholds[j] - score), for any network."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, pad, softplus

from ordhinge._inputs.options import check_choice, check_count


def _intervals(thresholds: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each class's two ends, and the log of the factor that depends on its width alone."""
    widths = pad(torch.log(-torch.expm1(-thresholds.diff())), (1, 1))
    return pad(thresholds, (1, 0), value=-math.inf), pad(thresholds, (0, 1), value=math.inf), widths


def _log_probability(score: Tensor, lower: Tensor, upper: Tensor, width: Tensor) -> Tensor:
    # sigmoid(a) - sigmoid(b) = sigmoid(a) sigmoid(-b) (1 - exp(b - a)), and no factor cancels.
    return logsigmoid(upper - score) + logsigmoid(score - lower) + width


def cumulative_logit_loss(
    score: Tensor,
    target: Tensor,
    thresholds: Tensor,
    *,
    weight: Tensor | None = None,
    reduction: str = "mean",
) -> Tensor:
    """-log P(y = target), for integer classes 0 to len(thresholds) and increasing thresholds.

    Parameters
    ----------
    score, target : Tensor
        They have one shape, but `score` may have a last dimension of size 1 besides.
    thresholds : Tensor
    weight : Tensor
        How much each row counts.
    reduction : {"mean", "sum", "none"}
        "mean" divides by the sum of the weights.

    Returns
    -------
    Tensor

    Examples
    --------
    >>> import torch
    >>> from ordhinge.torch import cumulative_logit_loss
    >>> cumulative_logit_loss(torch.zeros(1), torch.tensor([1]), torch.zeros(1))  # log 2
    tensor(0.6931)

    References
    ----------
    McCullagh (1980), Regression models for ordinal data.
    """
    check_choice(reduction, "reduction", ("mean", "sum", "none"))
    if score.shape == (*target.shape, 1):
        score = score.squeeze(-1)
    if score.shape != target.shape or (weight is not None and weight.shape != target.shape):
        raise ValueError(
            f"score and weight need a value for each target, of shape {tuple(target.shape)}."
        )
    if target.is_floating_point() or thresholds.ndim != 1 or len(thresholds) == 0:
        raise ValueError("target must hold integer classes, and thresholds must be a vector.")
    codes = target.reshape(-1).long()
    ends = (part.index_select(0, codes).view(target.shape) for part in _intervals(thresholds))
    loss = -_log_probability(score, *ends)
    if weight is not None:
        loss = loss * weight
    if reduction == "none":
        return loss
    total = loss.sum()
    return (
        total if reduction == "sum" else total / (loss.numel() if weight is None else weight.sum())
    )


class CumulativeLogit(nn.Module):
    """Learnable thresholds that stay in order. It maps scores (...) to log-probabilities
    (..., n_classes), and starts with all classes equally likely at score 0.

    Parameters
    ----------
    n_classes : int
    device, dtype
        Those of the parameters, as for any torch module.

    Examples
    --------
    >>> import torch
    >>> from ordhinge.torch import CumulativeLogit
    >>> CumulativeLogit(4)(torch.zeros(1)).exp().detach()
    tensor([[0.2500, 0.2500, 0.2500, 0.2500]])

    References
    ----------
    McCullagh (1980), Regression models for ordinal data.
    """

    def __init__(self, n_classes: int, *, device: Any = None, dtype: Any = None) -> None:
        super().__init__()
        if check_count(n_classes, "n_classes") < 2:
            raise ValueError("n_classes must be at least 2.")
        # The first threshold, then each gap to the next through the inverse of softplus.
        self.steps = nn.Parameter(torch.empty(n_classes - 1, device=device, dtype=dtype))
        self.set_thresholds(
            torch.logit(torch.arange(1, n_classes, dtype=torch.float64) / n_classes)
        )

    @property
    def thresholds(self) -> Tensor:
        return torch.cat([self.steps[:1], softplus(self.steps[1:])]).cumsum(0)

    @torch.no_grad()
    def set_thresholds(self, thresholds: Any) -> None:
        """Take these `thresholds`, which must increase."""
        values = torch.as_tensor(thresholds, dtype=torch.float64, device="cpu")
        if values.shape != self.steps.shape or not (values.diff() > 0).all():
            raise ValueError(f"thresholds must be {len(self.steps)} increasing numbers.")
        gaps = values.diff()
        self.steps.copy_(torch.cat([values[:1], gaps + torch.log(-torch.expm1(-gaps))]))

    def forward(self, score: Tensor) -> Tensor:
        """The log-probability of each class at each `score`."""
        return _log_probability(score.unsqueeze(-1), *_intervals(self.thresholds))

    def loss(self, score: Tensor, target: Tensor, **options: Any) -> Tensor:
        """`cumulative_logit_loss` of `score` and `target` at these thresholds, with `options`."""
        return cumulative_logit_loss(score, target, self.thresholds, **options)

    def extra_repr(self) -> str:
        return f"n_classes={len(self.steps) + 1}"
