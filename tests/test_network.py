"""infer_network on simulated graphs, where the truth is known."""

import numpy as np
import pandas as pd
import pytest

import ordhinge as oh
from ordhinge.data.classes import RESPONSE_CUTS, cut_into_classes
from ordhinge.simulate import zero_inflated_network


def mean_scores(repeats, *shape, fdr=0.1, **options):
    truths = (zero_inflated_network(*shape, random_state=s, **options) for s in range(repeats))
    return pd.DataFrame(
        t.compare(oh.infer_network(t.table, fdr=fdr).adjacency) for t in truths
    ).mean()


def test_zero_is_its_own_class_and_ties_stay_together():
    rng = np.random.default_rng(0)
    values = rng.poisson(rng.uniform(0.1, 40, (30, 1)), (30, 80)) * rng.choice([-1.0, 1], (30, 80))
    values[0] = np.arange(1, 81)
    (codes,) = cut_into_classes(values, RESPONSE_CUTS)
    assert np.bincount(codes[0]).tolist() == [10] * 8
    for row, labels in zip(values, codes, strict=True):
        assert set(labels) == set(range(labels.max() + 1))
        assert (np.diff(labels[row.argsort()]) >= 0).all()
        assert len(set(zip(row, labels, strict=True))) == len(set(row))
        assert set(labels[row == 0]).isdisjoint(labels[row != 0])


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
    assert mean_scores(15, 100, 60, graph="empty", **options)["edges"] < 0.7


@pytest.mark.parametrize("normalize", ["auto", "size_factor", "clr"])
def test_depth_makes_no_edges_in_counts_or_proportions(normalize):
    reads = zero_inflated_network(150, 60, graph="empty", depth=3000).table
    assert len(oh.infer_network(reads, normalize="none").edges) > 20
    for table in reads, reads / reads.sum(axis=1, keepdims=True):
        assert len(oh.infer_network(table, normalize=normalize).edges) <= 1


@pytest.mark.parametrize("zeros", [0, 0.2])
def test_measured_compositions_with_a_part_that_is_always_the_smallest(zeros):
    parts = np.exp(zero_inflated_network(300, 30, zero_share=0).table)
    parts[:, 0] *= 1e-9
    parts[:, -1] *= np.arange(300) >= 300 * zeros
    net = oh.infer_network(parts / parts.sum(axis=1, keepdims=True))
    assert net.table.normalization == "size_factor"
    assert np.diag(net.adjacency, 1).mean() > 0.8 and np.triu(net.adjacency, 2).sum() <= 6


def test_many_samples_of_few_taxa_do_not_turn_compositionality_into_edges():
    scores = mean_scores(6, 3000, 20, depth=3000)
    assert scores["false_share"] < 0.15 and scores["recall"] > 0.95


def test_signs_and_weights_estimate_the_partial_correlations():
    truth = zero_inflated_network(3000, 6, zero_share=0)
    net = oh.infer_network(truth.table, fdr=0.01)
    np.testing.assert_array_equal(net.adjacency, truth.adjacency)
    assert (net.edges["sign"] == np.sign(truth.partial_correlation[*net.edge_indices.T])).all()
    np.testing.assert_allclose(
        net.edges["weight"], truth.partial_correlation[*net.edge_indices.T], atol=0.05
    )


def test_a_single_edge_among_many_variables_is_found():
    table = np.random.default_rng(0).normal(size=(100, 80))
    table[:, 5] -= table[:, 60]
    assert oh.infer_network(table, fdr=0.05).edges[
        ["source", "target", "sign"]
    ].to_numpy().tolist() == [["x5", "x60", -1]]


@pytest.mark.parametrize("rule", ["fdr", "gaps", "changepoint"])
def test_and_is_stricter_than_or(rule):
    truth = zero_inflated_network(200, 40, graph="band")
    both, either = (
        oh.infer_network(truth.table, rule=rule, combine=c).adjacency for c in ("and", "or")
    )
    assert both.sum() < either.sum() and (either >= both).all()
    assert truth.compare(both)["recall"] > 0.2 and (both == both.T).all()


def test_max_entries_is_reported():
    net = oh.infer_network(zero_inflated_network(60, 20).table, rule="gaps", max_entries=5)
    assert "max_entries cut 20 of 20 paths short." in net.summary()


def test_only_the_order_within_a_measured_column_matters():
    table = zero_inflated_network(120, 30).table
    expected = oh.infer_network(table)
    pd.testing.assert_frame_equal(
        oh.infer_network(table**3, normalize="none").edges, expected.edges
    )
    order = np.random.default_rng(0).permutation(30)
    for other in (
        oh.infer_network(table[:, order]).adjacency[np.ix_(order.argsort(), order.argsort())],
        oh.infer_network(table, random_state=1).adjacency,
    ):
        assert np.sum(other != expected.adjacency) <= 4


def test_a_common_cause_is_removed_as_a_covariate():
    rng = np.random.default_rng(0)
    site = rng.choice(["bog", "fen", "heath"], 200)
    ph = rng.normal(size=200)
    table = rng.normal(size=(200, 30)) + np.outer(ph, rng.normal(size=30))
    table += pd.get_dummies(site).to_numpy() @ rng.normal(size=(3, 30))
    assert len(oh.infer_network(table).edges) > 15
    assert (
        len(oh.infer_network(table, covariates=pd.DataFrame({"ph": ph, "site": site})).edges) <= 1
    )


def test_repeated_samples_are_not_independent_evidence():
    rng, subjects = np.random.default_rng(0), np.arange(200) // 5
    table = rng.normal(size=(40, 50))[subjects] + 0.7 * rng.normal(size=(200, 50))
    assert len(oh.infer_network(table).edges) > 30
    assert len(oh.infer_network(table, groups=subjects).edges) <= 1
    table[:, 1] += 1.5 * table[:, 0]
    assert oh.infer_network(table, groups=subjects).adjacency[0, 1]


def test_twin_columns_are_linked_and_the_rest_is_sound():
    truth = zero_inflated_network(200, 20)
    net = oh.infer_network(np.column_stack([truth.table, truth.table[:, 3]]))
    assert net.adjacency[3, 20] and np.isfinite(net.candidates["score"]).all()
    assert truth.compare(net.adjacency[:20, :20])["f1"] > 0.8


def test_too_much_work_is_refused_at_once():
    table = np.random.default_rng(0).normal(size=(10, 600))
    with pytest.raises(ValueError, match="over the limit"):
        oh.infer_network(table, n_draws=10_000)


def test_public_tables(data):
    gut = oh.infer_network(oh.read_table(data / "amgut_qiime_otu_table.tsv"))
    assert len(gut.edges) > 500 and gut.nodes["taxonomy"].str.startswith("k__").all()
    soil, metadata = (
        oh.read_table(data / f"soil88_{name}.tsv") for name in ("otu_table", "metadata")
    )
    assert len(oh.infer_network(soil, covariates=metadata["ph"]).edges) < len(
        oh.infer_network(soil).edges
    )


def test_the_seed_changes_few_edges_even_under_a_strong_gradient(data):
    table = oh.read_table(data / "soil88_otu_table.tsv")
    first, second = (oh.infer_network(table, random_state=seed).adjacency for seed in (2, 3))
    assert (first & second).sum() > 0.7 * (first | second).sum()
