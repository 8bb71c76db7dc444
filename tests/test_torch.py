"""ordhinge.torch against plain torch, scipy and the estimator."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

import ordhinge as oh
from mars_oracles import by_hand, clinic

torch = pytest.importorskip("torch")

from ordhinge.torch import (  # noqa: E402
    NNMARS,
    CumulativeLogit,
    HingePair,
    cumulative_logit_loss,
    hinge_pair,
)


def plain(x, knots, slopes, per_feature=False):
    hinges = torch.stack([knots[:, 0] - x, x - knots[:, 1]], -1).relu() * slopes
    return hinges.sum(-1) if per_feature else hinges.sum((-1, -2))


def arguments(*shape, dtype=torch.float64):
    torch.manual_seed(0)
    shapes = shape, (shape[-1], 2), (shape[-1], 2)
    return [torch.randn(size, dtype=dtype, requires_grad=True) for size in shapes]


def with_gradients(function, inputs, **options):
    output = function(*inputs, **options)
    return output, *torch.autograd.grad(output.square().sum(), inputs)


@pytest.mark.parametrize("per_feature", [False, True])
@pytest.mark.parametrize("shape", [(3,), (0, 3), (6, 2), (2, 3, 13)])
def test_values_and_gradients(shape, per_feature):
    inputs = arguments(*shape)
    torch.testing.assert_close(
        with_gradients(hinge_pair, inputs, per_feature=per_feature),
        with_gradients(plain, inputs, per_feature=per_feature),
    )


@pytest.mark.parametrize("per_feature", [False, True])
def test_gradcheck_and_opcheck(per_feature):
    def function(*inputs):
        return hinge_pair(*inputs, per_feature=per_feature)

    inputs = arguments(4, 3)
    assert torch.autograd.gradcheck(
        function, inputs, check_forward_ad=True, check_batched_grad=True
    )
    assert torch.autograd.gradgradcheck(function, inputs)
    torch.library.opcheck(torch.ops.ordhinge.hinge_pair, (*inputs, per_feature))
    bare = [tensor.detach() for tensor in (function(*inputs), *inputs)]
    torch.library.opcheck(torch.ops.ordhinge.hinge_pair_backward, (*bare, per_feature, per_feature))


def test_compiles_to_one_graph():
    module, x, y = NNMARS(3, 4), torch.randn(20, 3), torch.arange(20) % 4
    compiled = torch.compile(module.loss, fullgraph=True, backend="aot_eager")
    found = [
        torch.autograd.grad(f(x, y), list(module.parameters())) for f in (compiled, module.loss)
    ]
    torch.testing.assert_close(*found)


def test_compiled_forward_jacobians_are_the_eager_ones():
    x, transform = torch.randn(5, 3), torch.func.jacfwd
    for module in (HingePair(3), NNMARS(3).init_knots(3 * torch.randn(50, 3))):
        torch.compiler.reset()
        expected = transform(module)(x)
        assert expected.abs().max() > 0
        torch.testing.assert_close(
            torch.compile(transform(module), backend="aot_eager")(x), expected
        )


def test_function_transforms_and_tracers():
    from torch.fx.experimental.proxy_tensor import make_fx

    x, knots, slopes = (tensor.detach() for tensor in arguments(5, 3))
    by_row = [
        torch.vmap(torch.func.grad(f, 1), (0, None, None))(x, knots, slopes)
        for f in (hinge_pair, plain)
    ]
    torch.testing.assert_close(*by_row)
    traced = make_fx(lambda x: hinge_pair(x, knots, slopes))(x)
    torch.testing.assert_close(traced(2 * x), plain(2 * x, knots, slopes))


def test_other_types_layouts_and_devices():
    x, knots, slopes = (tensor.detach() for tensor in arguments(8, 4, dtype=torch.float32))
    for other in (x.T.contiguous().T, x[::2], x[:1].expand(3, 4), (3 * x).long(), x.double()):
        torch.testing.assert_close(hinge_pair(other, knots, slopes), plain(other, knots, slopes))
    halves = [tensor.bfloat16() for tensor in (x, knots, slopes)]
    torch.testing.assert_close(hinge_pair(*halves), plain(*halves), atol=0.05, rtol=0.02)
    assert HingePair(4, device="meta")(x.to("meta")).shape == (8,)
    x[0, 0], x[1, 1] = torch.nan, knots[1, 0]
    inputs = [tensor.requires_grad_() for tensor in (x, knots, slopes)]
    found = with_gradients(hinge_pair, inputs), with_gradients(plain, inputs)
    torch.testing.assert_close(*found, equal_nan=True)
    with pytest.raises(ValueError, match=r"\(features, 2\)"):
        hinge_pair(x, knots.T, slopes)


def test_contiguous_input_is_not_copied():
    import tracemalloc

    x, layer = torch.randn(20_000, 50), HingePair(50)
    layer(x[:1]).sum().backward()
    tracemalloc.start()
    with torch.profiler.profile(profile_memory=True) as profile:
        layer(x).sum().backward()
    by_numpy = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert max(by_numpy, *(event.cpu_memory_usage for event in profile.events())) < x.nbytes / 4


def test_knots_start_from_the_data():
    x = torch.stack([torch.linspace(100, 200, 101), (torch.arange(101) > 10).float()], 1)
    expected = torch.tensor([[125.0, 175], [0, 0]])
    torch.testing.assert_close(HingePair(2).init_knots(x[None]).knots.detach(), expected)
    torch.testing.assert_close(NNMARS(2).init_knots(x).knots.detach(), expected)


def test_the_layer_trains_alike_in_any_units():
    X, y, *_ = oh.simulate.hinge_classification(600)
    losses = []
    for values in (X, X * [1e-4, 3e3] + [0, 5e4]):
        torch.manual_seed(0)
        x, head = torch.tensor(values), CumulativeLogit(2, dtype=torch.float64)
        layer = HingePair(2, dtype=torch.float64).init_knots(x)
        optimiser = torch.optim.Adam([*layer.parameters(), *head.parameters()], lr=0.05)
        for _ in range(200):
            optimiser.zero_grad()
            (loss := head.loss(layer(x), torch.tensor(y))).backward()
            optimiser.step()
        losses.append(loss.item())
    best = log_loss(y, oh.NNMARSClassifier(0).fit(X, y).predict_proba(X))
    assert losses[1] == pytest.approx(losses[0], abs=1e-4) and losses[1] < best + 0.01
    torch.testing.assert_close(layer(x), plain(x, layer.knots, layer.slopes))


def test_states_load_into_new_modules():
    x = 100 + 15 * torch.randn(40, 3)
    for kind in (HingePair, NNMARS):
        source, target = kind(3).init_knots(x), kind(3)
        target.load_state_dict(source.state_dict())
        torch.testing.assert_close(target(2 * x), source(2 * x))
    released = {"knots": x[:2].T.sort().values, "slopes": torch.randn(3, 2)}  # as 0.1.0 saved it
    layer = HingePair(3).init_knots(x)
    layer.load_state_dict(released)
    torch.testing.assert_close(layer(x), plain(x, **released))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_conversion_keeps_blanks_limits_and_products(n_classes):
    X, y = clinic(1500, n_classes=n_classes)
    model = oh.NNMARSClassifier(n_pairs=3, interactions=4).fit(X, y)
    new = pd.concat(
        [X, X.assign(age=30 * X.age), X.assign(ward=X.ward.where(X.age < 0), dose=np.nan)]
    )
    x = torch.tensor(model.encoder_.transform(new, blanks=True))
    module = NNMARS.from_estimator(model, dtype=torch.float64)
    np.testing.assert_allclose(
        module.predict_proba(x).detach(), model.predict_proba(new), atol=1e-9
    )
    torch.testing.assert_close(torch.vmap(module)(x), module(x))
    single = NNMARS.from_estimator(model).predict_proba(x.float())
    np.testing.assert_allclose(single.detach(), model.predict_proba(new), atol=1e-3)
    np.testing.assert_allclose(
        module.to_estimator(X, y).summary().slope, model.summary().slope, atol=1e-9
    )
    optimiser, before = torch.optim.Adam(module.parameters(), lr=0.1), module.extras.weights
    for _ in range(5):
        optimiser.zero_grad()
        module.loss(x[: len(X)], torch.tensor(y)).backward()
        optimiser.step()
    assert (module.extras.weights != before).all()
    back, seen = module.to_estimator(X, y), new[: 2 * len(X)]
    found = module.predict_proba(x[: len(seen)]).detach()
    np.testing.assert_allclose(back.predict_proba(seen), found, atol=1e-9)
    np.testing.assert_allclose(by_hand(back.formula(), seen)[:, 0], found[:, 0], atol=1e-9)


def test_cumulative_logit_loss():
    score, target = torch.linspace(-3, 3, 8, dtype=torch.float64), torch.arange(8) % 4
    thresholds, weight = torch.tensor([-1.0, 0.5, 2], dtype=torch.float64), torch.arange(8.0)
    below = expit(np.r_[-np.inf, thresholds.numpy(), np.inf] - score.numpy()[:, None])
    expected = -np.log(np.diff(below))
    head = CumulativeLogit(4, dtype=torch.float64)
    torch.testing.assert_close(head(score.new_zeros(())).exp(), score.new_full((4,), 0.25))
    head.set_thresholds(thresholds)
    np.testing.assert_allclose(-head(score).detach(), expected)
    mean = np.average(expected[range(8), target], weights=weight)
    assert head.loss(score[:, None], target, weight=weight).item() == pytest.approx(mean)
    assert torch.autograd.gradcheck(
        lambda s, t: cumulative_logit_loss(s, target, t),
        (score.requires_grad_(), thresholds.requires_grad_()),
    )
    # In single precision the two cumulative probabilities are both 1 here.
    far = cumulative_logit_loss(torch.tensor([-20.0]), torch.tensor([1]), torch.tensor([0.0, 1]))
    assert far.item() == pytest.approx(20 - np.log(1 - np.exp(-1)))
    for bad in (target - 1, target + 1, target.double(), target[1:]):
        with pytest.raises((IndexError, RuntimeError, ValueError)):
            cumulative_logit_loss(score, bad, thresholds)


@pytest.mark.parametrize(("n_classes", "free_middle"), [(2, False), (4, True)])
def test_conversion_keeps_predictions(n_classes, free_middle):
    X, y, *_ = oh.simulate.hinge_classification(500, 3, n_classes=n_classes)
    X = 50 + 10 * X
    model = oh.NNMARSClassifier(1, free_middle=free_middle).fit(X, y)
    module, x = NNMARS.from_estimator(model, dtype=torch.float64), torch.tensor(X)
    torch.testing.assert_close(module.predict_proba(x), model.predict_proba(x))
    torch.testing.assert_close(module(x), model.predict_latent(x))
    module.hinges.knots.data[0] = torch.tensor([0.5, -0.5])  # crossed, as training may leave them
    back = module.to_estimator(X, y)
    torch.testing.assert_close(back.predict_proba(x), module.predict_proba(x))
    assert (back.summary().groupby("term")["rows"].sum() == 500).all()


def test_training_reaches_the_estimators_loss():
    X, y, *_ = oh.simulate.hinge_classification(600, n_classes=3)
    torch.manual_seed(0)
    x, target = torch.tensor(200 + 30 * X, dtype=torch.float32), torch.tensor(y)
    module = NNMARS(2, 3).init_knots(x)
    optimiser = torch.optim.Adam(module.parameters(), lr=0.05)
    for _ in range(400):
        optimiser.zero_grad()
        module.loss(x, target).backward()
        optimiser.step()
    best = NNMARS.from_estimator(oh.NNMARSClassifier(0).fit(x, target))
    assert module.loss(x, target).item() == pytest.approx(best.loss(x, target).item(), abs=0.005)


@pytest.mark.parametrize("gpu", ["cuda"], indirect=True)
@pytest.mark.parametrize("per_feature", [False, True])
def test_gpu_tensors_use_the_kernels_on_the_current_stream(gpu, per_feature):
    if not torch.cuda.is_available():
        pytest.skip("torch was built without CUDA")
    inputs = [t.detach().to(gpu).requires_grad_() for t in arguments(3, 70, 5)]
    assert "_Eager" in hinge_pair(*inputs).grad_fn.name()
    expected = with_gradients(plain, inputs, per_feature=per_feature)
    torch.library.opcheck(torch.ops.ordhinge.hinge_pair, (*inputs, per_feature))
    compiled = torch.compile(hinge_pair, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(with_gradients(compiled, inputs, per_feature=per_feature), expected)
    # A capture sees only its own stream, and forbids any copy to the host.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph), torch.no_grad():
        output = hinge_pair(*inputs, per_feature=per_feature)
    output.zero_()
    graph.replay()
    torch.testing.assert_close(output, expected[0])
