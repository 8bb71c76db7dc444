"""Each back end's hinge pair against NumPy, and what its bindings refuse."""

import sys
from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest

from ordhinge._backend import core


def problem(rows, features, dtype, seed=0):
    rng = np.random.default_rng(seed)
    shapes = (rows, features), (features, 2), (features, 2)
    return [rng.normal(size=shape).astype(dtype) for shape in shapes]


@pytest.fixture
def kernels(device, monkeypatch):
    """One back end's forward and backward, on NumPy arrays."""
    if device == "cpu":
        return (lambda *args: core.hinge.forward(*args, 1)), lambda *args: core.hinge.backward(
            *args, 1
        )
    torch = pytest.importorskip("torch")
    from ordhinge.torch import kernels

    if sys.modules["ordhinge._cuda"].__dict__.get("emulated"):
        device = "cpu"
        monkeypatch.setattr(kernels, "_current_stream", lambda x: nullcontext((0, 0)))

    def call(kernel, *args):
        found = kernel(
            *(a if isinstance(a, bool) else torch.tensor(a, device=device) for a in args)
        )
        return [t.cpu().numpy() for t in found] if isinstance(found, tuple) else found.cpu().numpy()

    return [partial(call, kernel) for kernel in kernels.KERNELS["cuda"]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("per_feature", [False, True])
@pytest.mark.parametrize(
    "shape", [(0, 3), (5, 0), (1, 1), (1031, 2), (515, 5), (7, 12), (1027, 23), (9, 301)]
)
def test_kernels_match_numpy(kernels, shape, per_feature, dtype, monkeypatch):
    monkeypatch.setenv("EMULATED_THREADS", "256" if shape[1] in (2, 12) else "16")
    forward, backward = kernels
    x, knots, slopes = problem(*shape, dtype)
    left = np.maximum(knots[:, 0] - x.astype(float), 0)
    right = np.maximum(x.astype(float) - knots[:, 1], 0)
    values = slopes[:, 0] * left + slopes[:, 1] * right
    expected = values if per_feature else values.sum(axis=1)
    upstream = np.random.default_rng(1).normal(size=expected.shape).astype(dtype)
    up = upstream.astype(float) if per_feature else upstream.astype(float)[:, None]
    in_left, in_right = up * slopes[:, 0] * (left > 0), up * slopes[:, 1] * (right > 0)
    gradients = (
        in_right - in_left,
        np.column_stack([in_left.sum(axis=0), -in_right.sum(axis=0)]),
        np.column_stack([(up * left).sum(axis=0), (up * right).sum(axis=0)]),
    )
    close = {"rtol": 0, "atol": 2e-4 if dtype == np.float32 else 1e-11}

    output = forward(x, knots, slopes, per_feature)
    assert output.dtype == dtype
    np.testing.assert_allclose(output, expected, **close)
    for inputs in (False, True):
        found = backward(upstream, x, knots, slopes, per_feature, inputs)
        for ours, theirs in list(zip(found, gradients, strict=True))[not inputs :]:
            np.testing.assert_allclose(ours, theirs, **close)


def test_sums_repeat_exactly_and_nan_passes_through(kernels):
    forward, backward = kernels
    x, knots, slopes = problem(700, 6, np.float32)
    first, second = (backward(x[:, 0], x, knots, slopes, False, False) for _ in range(2))
    np.testing.assert_array_equal(first[1:], second[1:])
    x[3, 4] = np.nan
    assert np.flatnonzero(np.isnan(forward(x, knots, slopes, False))).tolist() == [3]


@pytest.mark.parametrize("features", [3, 40])
def test_threads_change_nothing(features):
    x, knots, slopes = problem(600_000 // features, features, np.float32)

    def run(threads):
        output = core.hinge.forward(x, knots, slopes, False, threads)
        return output, *core.hinge.backward(output, x, knots, slopes, False, True, threads)

    for one, three in zip(run(1), run(3), strict=True):
        np.testing.assert_array_equal(one, three)


def test_bindings_refuse_what_does_not_fit():
    x, knots, slopes = problem(20, 3, float)
    labels, shapes, rows = np.arange(20) % 2, np.zeros((3, 4)), np.arange(20)
    fitted = core.hinge.Problem(x, labels, 2, None, shapes, [], (5, 5), 1)
    for call in (
        lambda: core.hinge.forward(x, knots[:2], slopes, False, 1),
        lambda: core.hinge.forward(np.array(1.0), knots, slopes, False, 1),
        lambda: core.hinge.backward(np.ones(19), x, knots, slopes, False, True, 1),
        lambda: core.hinge.Problem(x, labels + 1, 2, None, shapes, [], (5, 5), 1),
        lambda: core.hinge.Problem(x, labels[1:], 2, None, shapes, [], (5, 5), 1),
        lambda: core.hinge.Problem(x, labels, 2, np.zeros(20), shapes, [], (5, 5), 1),
        lambda: core.hinge.Problem(x * 1e300, labels, 2, None, shapes, [], (5, 5), 1),
        lambda: core.hinge.Problem(x, labels, 2, None, shapes + 1, [], (5, 5), 1),
        lambda: core.hinge.Problem(x, labels, 2, None, shapes + 1, [0] * 3, (5, 5), 1),
        lambda: fitted.train([1], [], None, 0),
        lambda: fitted.train([], [], 0, 0),
        lambda: fitted.train([-1], [], 0, 0),
        lambda: fitted.train([2, 1], [(rows, rows + 1)], 0, 0),
        lambda: fitted.descend(0, 0.1, 10, 0, (rows, rows)),
        lambda: fitted.resample(np.ones((2, 19)), 1),
        lambda: fitted.resample(-np.arange(40).reshape(2, 20) + 10, 1),
        lambda: fitted.extents(knots[:2]),
    ):
        with pytest.raises(ValueError):
            call()
