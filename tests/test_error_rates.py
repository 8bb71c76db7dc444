"""The default rule's errors and power over repeated simulations, where the truth is known."""

import numpy as np
import pandas as pd
import pytest

import ordhinge as oh
from oracles import regression
from ordhinge.simulate import zero_inflated_network


def mean_scores(repeats, *shape, fdr=0.1, **options):
    truths = (zero_inflated_network(*shape, random_state=s, **options) for s in range(repeats))
    return pd.DataFrame(
        t.compare(oh.infer_network(t.table, fdr=fdr).adjacency) for t in truths
    ).mean()


@pytest.mark.parametrize(
    ("options", "recall"),
    [
        ({}, 0.9),
        ({"graph": "hub"}, 0.8),
        ({"graph": "band"}, 0.6),
        ({"graph": "random", "zero_share": 0.4}, 0.4),
        ({"depth": 3000}, 0.75),
    ],
)
def test_false_edges_stay_near_the_level_and_true_ones_are_found(options, recall):
    scores = mean_scores(12, 200, 60, **options)
    assert scores["false_share"] < 0.13 and scores["recall"] > recall


@pytest.mark.parametrize("options", [{}, {"zero_share": 0.8}, {"depth": 300}, {"depth": 30_000}])
def test_independent_variables_give_almost_no_edges(options):
    assert mean_scores(8, 100, 60, graph="empty", **options)["edges"] < 0.7


def test_many_samples_of_few_taxa_do_not_turn_compositionality_into_edges():
    scores = mean_scores(6, 3000, 20, depth=3000)
    assert scores["false_share"] < 0.15 and scores["recall"] > 0.95


@pytest.mark.parametrize(("shape", "shift"), [((1000, 30), 0.8), ((400, 40), 0.5)])
def test_five_sites_among_few_variables_become_factors_and_not_edges(shape, shift):
    scores = []
    for seed in range(6):
        truth = zero_inflated_network(*shape, zero_share=0, random_state=seed)
        sites = np.random.default_rng(seed).normal(0, shift, (5, shape[1]))
        net = oh.infer_network(truth.table + sites[np.arange(shape[0]) % 5])
        scores.append(truth.compare(net.adjacency))
    scores = pd.DataFrame(scores).mean()
    assert scores["false_share"] < 0.25 and scores["recall"] > 0.9


def test_hubs_that_first_pass_for_a_factor_get_their_edges_back():
    """With only two hubs, the ratios also fit a wrong graph, and 4 tables in 10 end there. Which do
    depends on rounding, so that case counts the tables that come out right."""
    hubs = {"graph": "hub", "signs": "positive", "depth": 3000}
    scores = mean_scores(3, 1000, 40, **hubs)
    assert scores["false_share"] < 0.1 and scores["recall"] > 0.95
    truths = (zero_inflated_network(1000, 20, random_state=s, **hubs) for s in range(16))
    assert sum(t.compare(oh.infer_network(t.table).adjacency)["f1"] > 0.9 for t in truths) >= 5


def test_false_discoveries_stay_near_the_level_and_signals_are_found():
    chosen = np.array(
        [oh.KnockoffSelector().fit(*regression(200, 30, seed=s)).get_support() for s in range(60)]
    )
    assert chosen[:, :3].mean() > 0.85
    assert np.mean(chosen[:, 3:].sum(axis=1) / np.maximum(chosen.sum(axis=1), 1)) < 0.13


@pytest.mark.parametrize("kind", ["normal", "rare"])
def test_noise_seldom_gives_a_selection(kind):
    rng = np.random.default_rng(0)

    def selects():
        X = rng.normal(size=(100, 30))
        X, y = (
            (X, rng.integers(3, size=100)) if kind == "normal" else (X > 1.5, np.arange(100) < 10)
        )
        return oh.KnockoffSelector(n_draws=5).fit(X, y).get_support().any()

    assert np.mean([selects() for _ in range(60)]) < 0.15


def test_the_weights_intervals_cover_the_truth():
    covered = []
    for truth in (zero_inflated_network(400, 30, zero_share=0, random_state=s) for s in range(5)):
        net = oh.infer_network(np.maximum(truth.table, np.median(truth.table)))
        true = truth.partial_correlation[*net.edge_indices.T]
        covered += list(((net.edges["low"] < true) & (true < net.edges["high"]))[true != 0])
    assert 0.88 < np.mean(covered) < 0.995
