"""The hinge pair's fused kernels for each kind of device, and the same arithmetic in plain torch.

A kernel takes tensors of one device and one of `DTYPES`, in any layout, and returns contiguous
ones. The gradient in x is an empty tensor unless `inputs` asks for it.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from ordhinge._backend import core

Gradients = tuple[Tensor, Tensor, Tensor]  # in x, the knots and the slopes


class Kernels(NamedTuple):
    forward: Callable[[Tensor, Tensor, Tensor, bool], Tensor]
    backward: Callable[[Tensor, Tensor, Tensor, Tensor, bool, bool], Gradients]


def unfused(x: Tensor, knots: Tensor, slopes: Tensor, per_feature: bool) -> Tensor:
    values = slopes[:, 0] * (knots[:, 0] - x).relu() + slopes[:, 1] * (x - knots[:, 1]).relu()
    return values if per_feature else values.sum(-1)


def _cpu_forward(x: Tensor, knots: Tensor, slopes: Tensor, per_feature: bool) -> Tensor:
    arrays = x.numpy(), knots.numpy(), slopes.numpy()
    return torch.from_numpy(core.hinge.forward(*arrays, per_feature, torch.get_num_threads()))


def _cpu_backward(
    upstream: Tensor, x: Tensor, knots: Tensor, slopes: Tensor, per_feature: bool, inputs: bool
) -> Gradients:
    arrays = upstream.numpy(force=True), x.numpy(), knots.numpy(), slopes.numpy()
    found = core.hinge.backward(*arrays, per_feature, inputs, torch.get_num_threads())
    return torch.from_numpy(found[0]), torch.from_numpy(found[1]), torch.from_numpy(found[2])


DTYPES = (torch.float32, torch.float64)
KERNELS = {"cpu": Kernels(_cpu_forward, _cpu_backward)}  # by device type; they run without autograd
