import numpy as np
import pytest
from scipy.special import expit, ndtr

from ordhinge import simulate


@pytest.mark.parametrize(
    ("graph", "edges"), [("chain", 19), ("band", 37), ("hub", 18), ("empty", 0)]
)
def test_latent_values_follow_the_graph(graph, edges):
    truth = simulate.zero_inflated_network(20000, 20, graph=graph, zero_share=0)
    precision = np.linalg.inv(np.cov(truth.table.T))
    scale = np.sqrt(np.diag(precision))
    partial = np.eye(20) - precision / np.outer(scale, scale)
    assert truth.adjacency.sum() == 2 * edges
    np.testing.assert_allclose(partial, truth.partial_correlation, atol=0.03)


def test_zeros_signs_and_reads():
    truth = simulate.zero_inflated_network(graph="random", signs="negative")
    assert np.mean(truth.table == 0) == pytest.approx(0.12, abs=0.03)
    assert truth.table.min() == 0 and truth.partial_correlation.max() == 0
    assert truth.adjacency.sum(axis=0).mean() == pytest.approx(3, abs=0.5)
    reads = simulate.zero_inflated_network(depth=5000).table
    assert reads.dtype.kind == "i" and np.median(reads.sum(axis=1)) == pytest.approx(5000, rel=0.2)


def test_compare():
    truth = simulate.zero_inflated_network(5, 3)
    scores = truth.compare(~np.eye(3, dtype=bool))
    assert scores == {"edges": 3, "recall": 1, "false_share": 1 / 3, "f1": 0.8}


@pytest.mark.parametrize(
    ("link", "cdf"),
    [("logit", expit), ("probit", ndtr), ("cloglog", lambda x: -np.expm1(-np.exp(x)))],
)
def test_classes_follow_the_model(link, cdf):
    X, y, coef, thresholds = simulate.ordinal_regression(40000, 5, coef=[1, -0.5], link=link)
    residual = (y[:, None] <= [0, 1]) - cdf(thresholds - (X @ coef)[:, None])
    assert abs(residual.mean(axis=0)).max() < 0.01
    assert abs(X.T @ residual / len(y)).max() < 0.01


def test_a_graph_over_the_limit_is_refused():
    with pytest.raises(ValueError, match="over the limit"):
        simulate.zero_inflated_network(10, 30_000)
