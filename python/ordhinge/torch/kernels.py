"""The hinge pair's fused kernels for each kind of device, and the same arithmetic in plain torch.

A kernel takes tensors of one device and one of `DTYPES`, in any layout, and returns contiguous
ones. The gradient in x is an empty tensor unless `inputs` asks for it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor

from ordhinge._backend import core
from ordhinge._cuda_backend import find_missing

Gradients = tuple[Tensor, Tensor, Tensor]  # in x, the knots and the slopes


class Kernels(NamedTuple):
    forward: Callable[[Tensor, Tensor, Tensor, bool], Tensor]
    backward: Callable[[Tensor, Tensor, Tensor, Tensor, bool, bool], Gradients]


def unfused(x: Tensor, knots: Tensor, slopes: Tensor, per_feature: bool) -> Tensor:
    values = slopes[:, 0] * (knots[:, 0] - x).relu() + slopes[:, 1] * (x - knots[:, 1]).relu()
    return values if per_feature else values.sum(-1)


def empty_output(x: Tensor, knots: Tensor, slopes: Tensor, per_feature: bool) -> Tensor:
    return x.new_empty(x.shape if per_feature else x.shape[:-1])


def empty_gradients(
    upstream: Tensor, x: Tensor, knots: Tensor, slopes: Tensor, per_feature: bool, inputs: bool
) -> Gradients:
    return x.new_empty(x.shape if inputs else 0), x.new_empty(knots.shape), x.new_empty(knots.shape)


def _cpu_forward(x: Tensor, knots: Tensor, slopes: Tensor, per_feature: bool) -> Tensor:
    arrays = x.numpy(), knots.numpy(), slopes.numpy()
    return torch.from_numpy(core.hinge.forward(*arrays, per_feature, torch.get_num_threads()))


def _cpu_backward(
    upstream: Tensor, x: Tensor, knots: Tensor, slopes: Tensor, per_feature: bool, inputs: bool
) -> Gradients:
    arrays = upstream.numpy(force=True), x.numpy(), knots.numpy(), slopes.numpy()
    found = core.hinge.backward(*arrays, per_feature, inputs, torch.get_num_threads())
    return torch.from_numpy(found[0]), torch.from_numpy(found[1]), torch.from_numpy(found[2])


@contextmanager
def _current_stream(x: Tensor) -> Iterator[tuple[int, int]]:
    """The numbers of x's GPU and of torch's current stream on it."""
    with torch.cuda.device(x.device):
        yield x.device.index, torch.cuda.current_stream().cuda_stream


def _cuda_forward(x: Tensor, knots: Tensor, slopes: Tensor, per_feature: bool) -> Tensor:
    from ordhinge._cuda import hinge_forward

    x, knots, slopes = x.contiguous(), knots.contiguous(), slopes.contiguous()
    output = empty_output(x, knots, slopes, per_feature)
    with _current_stream(x) as stream:
        hinge_forward(x, knots, slopes, per_feature, output, *stream)
    return output


def _cuda_backward(
    upstream: Tensor, x: Tensor, knots: Tensor, slopes: Tensor, per_feature: bool, inputs: bool
) -> Gradients:
    from ordhinge._cuda import hinge_backward, hinge_scratch

    given = upstream.contiguous(), x.contiguous(), knots.contiguous(), slopes.contiguous()
    in_x, in_knots, in_slopes = empty_gradients(*given, per_feature, inputs)
    scratch = x.new_empty(hinge_scratch(x.shape[:-1].numel(), len(knots)), dtype=torch.float64)
    outputs = in_x if inputs else None, in_knots, in_slopes, scratch
    with _current_stream(x) as stream:
        hinge_backward(*given, per_feature, *outputs, *stream)
    return in_x, in_knots, in_slopes


DTYPES = (torch.float32, torch.float64)
KERNELS = {  # by device type; they run without autograd
    "cpu": Kernels(_cpu_forward, _cpu_backward),
    "cuda": Kernels(_cuda_forward, _cuda_backward),
}
_usable_gpus: dict[int, bool] = {}


def has_kernels(kind: str, number: int) -> bool:
    """Whether fused kernels run on this device. The CUDA module loads for the first GPU tensor."""
    if kind != "cuda":
        return kind == "cpu"
    if number not in _usable_gpus:
        _usable_gpus[number] = torch.version.cuda is not None and not find_missing(number)
    return _usable_gpus[number]


# What torch.compiler.assume_constant_result does, less its import of the compiler (1.5 s).
has_kernels._dynamo_marked_constant = True  # type: ignore[attr-defined]
