"""`hinge_pair`, and its registration with autograd and torch.compile."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from ordhinge.torch.kernels import (
    DTYPES,
    KERNELS,
    empty_gradients,
    empty_output,
    has_kernels,
    unfused,
)

_PLAIN = (Tensor, torch.nn.Parameter)


def hinge_pair(x: Tensor, knots: Tensor, slopes: Tensor, *, per_feature: bool = False) -> Tensor:
    """slopes[j, 0] [knots[j, 0] - x_j]+ + slopes[j, 1] [x_j - knots[j, 1]]+, summed over j.

    Parameters
    ----------
    x : Tensor
        Of shape (..., features).
    knots, slopes : Tensor
        Of shape (features, 2), for the left and the right hinge.
    per_feature : bool
        Return each feature's own value, not their sum.

    Returns
    -------
    Tensor
        Of shape (...), or that of `x` with `per_feature`. It is differentiable in all three inputs.

    Examples
    --------
    >>> import torch
    >>> from ordhinge.torch import hinge_pair
    >>> knots, slopes = torch.tensor([[0.0, 1.0]]), torch.tensor([[2.0, 3.0]])
    >>> hinge_pair(torch.tensor([[-1.0], [0.5], [2.0]]), knots, slopes)
    tensor([2., 0., 3.])

    References
    ----------
    Guyomard, Barbosa and Fillatre (2022), Adaptive splines-based logistic regression with a ReLU
    neural network.
    """
    if not (isinstance(x, Tensor) and isinstance(knots, Tensor) and isinstance(slopes, Tensor)):
        raise TypeError("x, knots and slopes must be tensors; convert with torch.as_tensor.")
    if x.ndim == 0 or not knots.shape == slopes.shape == (x.shape[-1], 2):
        raise ValueError(
            "x must have shape (..., features), and knots and slopes (features, 2); got "
            f"{tuple(x.shape)}, {tuple(knots.shape)} and {tuple(slopes.shape)}."
        )
    if not x.dtype == knots.dtype == slopes.dtype:
        dtype = torch.promote_types(x.dtype, torch.promote_types(knots.dtype, slopes.dtype))
        x, knots, slopes = x.to(dtype), knots.to(dtype), slopes.to(dtype)
    device = x.device
    if not (
        x.dtype in DTYPES
        and device == knots.device == slopes.device
        and has_kernels(device.type, device.index)
    ):
        return unfused(x, knots, slopes, per_feature)
    if torch.compiler.is_compiling():
        plain = _is_transformed()  # the registered operator has no forward derivative
        return (unfused if plain else torch.ops.ordhinge.hinge_pair)(x, knots, slopes, per_feature)
    if _is_intercepted() or not (
        type(x) in _PLAIN and type(knots) in _PLAIN and type(slopes) in _PLAIN
    ):
        return unfused(x, knots, slopes, per_feature)
    return _Eager.apply(x, knots, slopes, per_feature)


def _is_transformed() -> bool:
    """Whether vmap, one of torch.func's derivatives, or forward-mode AD is under way."""
    return (
        torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0
    )


def _is_intercepted() -> bool:
    """Whether a transform or a tracer must see each operation; a kernel hides them."""
    return bool(_is_transformed() or torch._C._len_torch_dispatch_stack() or torch._C._is_tracing())


def _save(ctx: Any, inputs: tuple[Tensor, Tensor, Tensor, bool], output: Any = None) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.per_feature = inputs[3]


def _differentiate(kernel: Any, ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
    wants_x = ctx.needs_input_grad[0]
    if kernel is None or torch.is_grad_enabled():  # as when the gradient is itself differentiated
        plain = partial(unfused, per_feature=ctx.per_feature)
        in_x, in_knots, in_slopes = torch.func.vjp(plain, *ctx.saved_tensors)[1](upstream)
    else:
        in_x, in_knots, in_slopes = kernel(upstream, *ctx.saved_tensors, ctx.per_feature, wants_x)
    return in_x if wants_x else None, in_knots, in_slopes, None


class _Eager(torch.autograd.Function):
    """Calls the kernels directly: on a small batch the dispatcher costs more than they do."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, knots: Tensor, slopes: Tensor, per_feature: bool) -> Tensor:
        _save(ctx, (x, knots, slopes, per_feature))
        return KERNELS[x.device.type].forward(x, knots, slopes, per_feature)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        batched = torch._C._functorch.is_legacy_batchedtensor(upstream)
        hidden = batched or _is_intercepted() or type(upstream) is not Tensor
        return _differentiate(
            None if hidden else KERNELS[upstream.device.type].backward, ctx, upstream
        )


_ARGUMENTS = "Tensor x, Tensor knots, Tensor slopes, bool per_feature"
_library = torch.library.Library("ordhinge", "DEF")
_library.define(f"hinge_pair({_ARGUMENTS}) -> Tensor")
_library.define(
    f"hinge_pair_backward(Tensor upstream, {_ARGUMENTS}, bool inputs) -> (Tensor, Tensor, Tensor)"
)
for _device, _kernels in KERNELS.items():
    _library.impl("hinge_pair", torch.no_grad()(_kernels.forward), _device.upper())
    _library.impl("hinge_pair_backward", torch.no_grad()(_kernels.backward), _device.upper())
torch.library.register_fake("ordhinge::hinge_pair", empty_output, lib=_library)
torch.library.register_fake("ordhinge::hinge_pair_backward", empty_gradients, lib=_library)
torch.library.register_autograd(
    "ordhinge::hinge_pair",
    partial(_differentiate, torch.ops.ordhinge.hinge_pair_backward),
    setup_context=_save,
    lib=_library,
)
