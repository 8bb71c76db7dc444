"""infer_network on simulated graphs, where the truth is known."""

import numpy as np
import pandas as pd
import pytest

import ordhinge as oh
from ordhinge.simulate import zero_inflated_network


@pytest.mark.parametrize("normalize", ["auto", "size_factor", "clr"])
def test_depth_makes_no_edges_in_counts_or_proportions(normalize):
    reads = zero_inflated_network(150, 60, graph="empty", depth=3000).table
    assert len(oh.infer_network(reads, normalize="none", hidden_factors=0).edges) > 20
    for table in reads, reads / reads.sum(axis=1, keepdims=True):
        assert len(oh.infer_network(table, normalize=normalize).edges) <= 1


@pytest.mark.parametrize("zeros", [0, 0.2])
def test_measured_compositions_with_a_part_that_is_always_the_smallest(zeros):
    parts = np.exp(zero_inflated_network(300, 30, zero_share=0).table)
    parts[:, 0] *= 1e-9
    parts[:, -1] *= np.arange(300) >= 300 * zeros
    net = oh.infer_network(parts / parts.sum(axis=1, keepdims=True))
    assert net.table.parts[0].normalization.method == "size_factor"
    assert np.diag(net.adjacency, 1).mean() > 0.8 and np.triu(net.adjacency, 2).sum() <= 6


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
    assert np.sum(oh.infer_network(table, random_state=1).adjacency != expected.adjacency) <= 4


def test_the_order_of_rows_and_columns_and_the_threads_change_nothing():
    rng = np.random.default_rng(0)
    table = (
        pd.DataFrame(zero_inflated_network(90, 25, depth=800).table)
        .add_prefix("t")
        .rename(index="s{}".format)
    )
    facts = pd.DataFrame({"age": rng.normal(size=90), "who": np.arange(90) // 3}, table.index)

    def pairs(table, n_jobs):
        net = oh.infer_network(
            table, covariates=facts["age"], groups=facts["who"], hidden_factors=1, n_jobs=n_jobs
        )
        found = net.candidates.set_axis(
            map(frozenset, net.candidates[["source", "target"]].to_numpy())
        )
        return found[
            ["probability", "weight", "q_value"]
        ].to_dict(), net.factors.sort_index().to_dict()

    assert pairs(table, 1) == pairs(table.iloc[rng.permutation(90), rng.permutation(25)], 3)


def test_a_common_cause_is_removed_as_a_covariate():
    rng = np.random.default_rng(0)
    site = rng.choice(["bog", "fen", "heath"], 200)
    ph = rng.normal(size=200)
    table = rng.normal(size=(200, 30)) + np.outer(ph, rng.normal(size=30))
    table += pd.get_dummies(site).to_numpy() @ rng.normal(size=(3, 30))
    assert len(oh.infer_network(table, hidden_factors=0).edges) > 15
    assert (
        len(oh.infer_network(table, covariates=pd.DataFrame({"ph": ph, "site": site})).edges) <= 1
    )


def test_repeated_samples_are_not_independent_evidence():
    rng, subjects = np.random.default_rng(0), np.arange(200) // 5
    table = rng.normal(size=(40, 50))[subjects] + 0.7 * rng.normal(size=(200, 50))
    assert len(oh.infer_network(table, hidden_factors=0).edges) > 30
    assert len(oh.infer_network(table, groups=subjects).edges) <= 1
    table[:, 1] += 1.5 * table[:, 0]
    assert oh.infer_network(table, groups=subjects).adjacency[0, 1]


def test_an_exact_copy_of_a_variable_counts_once():
    table = zero_inflated_network(200, 20).table
    net = oh.infer_network(np.column_stack([table, table[:, 3]]))
    assert net.left_out.to_numpy().tolist() == [["variable", "x20", "an exact copy of x3"]]
    pd.testing.assert_frame_equal(net.edges, oh.infer_network(table).edges)
    assert oh.infer_network(np.column_stack([table, table[:, 3]]), rule="gaps").adjacency[3, 20]


def test_a_taxon_split_into_variants_gives_few_false_edges():
    """As when one organism's copies of the 16S gene differ. Depth must not follow the variants."""
    shares = []
    for seed in range(4):
        truth = zero_inflated_network(200, 60, depth=20_000, random_state=seed)
        reads = truth.table.astype(int)
        variants = np.random.default_rng(seed).multinomial(reads[:, 3], [0.25] * 4)
        reads[:, 3] = variants[:, 0]
        found = oh.infer_network(np.column_stack([reads, variants[:, 1:]])).adjacency.copy()
        assert found[3, 60:].any()
        found[3] = found[:, 3] = found[3] | found[60:].any(axis=0)
        found[3, 3] = False
        shares.append(truth.compare(found[:60, :60])["false_share"])
    assert np.mean(shares) < 0.15


def test_too_much_work_is_refused_at_once():
    table = np.random.default_rng(0).normal(size=(10, 600))
    with pytest.raises(ValueError, match="over the limit"):
        oh.infer_network(table, n_draws=10_000)


def test_hidden_factors_are_found_shown_and_adjusted_for():
    rng, truth = np.random.default_rng(0), zero_inflated_network(250, 50, zero_share=0)
    ph, loadings = rng.normal(size=250), rng.normal(0, 0.7, 50)
    table = truth.table + np.outer(ph, loadings)
    net = oh.infer_network(table, metadata=pd.DataFrame({"ph": ph, "noise": rng.normal(size=250)}))
    assert (
        net.factors.shape == (250, 1) and abs(np.corrcoef(net.factors["factor_1"], ph)[0, 1]) > 0.95
    )
    expected = loadings / table.std(axis=0) * np.sign(net.factors["factor_1"] @ ph)
    np.testing.assert_allclose(net.loadings["factor_1"], expected, atol=0.2)
    assert "follows ph" in net.summary() and "noise" not in net.summary()
    assert truth.compare(net.adjacency)["f1"] > 0.9
    assert oh.infer_network(table, hidden_factors=3).loadings.shape == (50, 3)
    assert oh.infer_network(truth.table).factors.shape == (250, 0)
    for bad in -1, 1.5, True, 50:
        with pytest.raises(ValueError, match="hidden_factors"):
            oh.infer_network(table, hidden_factors=bad)


def test_a_hub_in_the_table_is_not_taken_for_a_factor():
    table = np.random.default_rng(0).normal(size=(300, 50))
    table[:, 1:21] += 0.8 * table[:, :1]
    net = oh.infer_network(np.maximum(table, -0.4))
    assert net.factors.shape[1] == 0 and net.adjacency[0, 1:21].all() and len(net.edges) <= 23


def test_rows_that_vary_more_than_others_make_no_edges():
    rng = np.random.default_rng(0)
    assert (
        len(oh.infer_network(rng.normal(size=(300, 80)) / rng.chisquare(3, (300, 1)) ** 0.5).edges)
        <= 1
    )


def test_the_weight_of_yes_or_no_items_is_not_shrunk():
    z = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], (2000, 4))
    edges = oh.infer_network(z.reshape(2000, 8) > 0.4, fdr=0.01).edges
    assert len(edges) == 4 and abs(edges["weight"].mean() - 0.5) < 0.04
    assert (edges["high"] - edges["low"]).between(0.09, 0.16).all()  # the tetrachoric's is 0.12


def test_several_tables_are_joined_by_id_and_keep_their_own_depths():
    truth = zero_inflated_network(200, 36, zero_share=0)
    rng, ids = np.random.default_rng(0), [f"s{k}" for k in range(200)]
    reads = rng.poisson(
        np.exp(1.3 * (truth.table[:, :24] - truth.table.mean()) + rng.normal(3, 1, (200, 1)))
    )
    bacteria, metabolites = (
        pd.DataFrame(reads, ids).add_prefix("b"),
        pd.DataFrame(truth.table[:, 24:], ids).add_prefix("m"),
    )
    net = oh.infer_network({"bacteria": bacteria, "metabolites": metabolites[:0:-1]})
    assert [part.normalization.method for part in net.table.parts] == ["size_factor", "none"]
    assert truth.compare(net.adjacency)["f1"] > 0.85 and "s0" in net.left_out["name"].tolist()
    assert net.nodes["table"].tolist() == ["bacteria"] * 24 + ["metabolites"] * 12
    across = net.edges[net.edges["source_table"] != net.edges["target_table"]]
    assert ["b23", "m0"] in across[["source", "target"]].to_numpy().tolist()
    with pytest.raises(ValueError, match="Several tables need rule='fdr'"):
        oh.infer_network({"a": bacteria, "b": metabolites}, rule="gaps")


def test_a_table_of_which_the_filters_leave_nothing_changes_no_edge():
    rng = np.random.default_rng(0)
    first = pd.DataFrame(zero_inflated_network(100, 10).table).add_prefix("a")
    rare = rng.permutation(0.6 * np.roll(np.eye(100), 1, axis=0) + 0.4 * np.eye(100))
    net = oh.infer_network({"first": first, "rare": pd.DataFrame(rare).add_prefix("b")})
    assert net.table.parts[1].normalization.relative and len(net.left_out) == 100
    assert net.pairs.equals(oh.infer_network(first).pairs)


def test_blank_cells_cost_no_row():
    truth = zero_inflated_network(300, 20, zero_share=0)
    table = np.where(np.random.default_rng(0).random((300, 20)) < 0.25, np.nan, truth.table)
    net = oh.infer_network(table)
    assert len(net.table.samples) == 300 and truth.compare(net.adjacency)["f1"] > 0.9
    with pytest.raises(ValueError, match="Blank cells need rule='fdr'"):
        oh.infer_network(table, rule="gaps")


def test_copied_rows_count_once_but_chance_repeats_stay():
    table = zero_inflated_network(80, 20).table
    net = oh.infer_network(np.vstack([table, table[:50]]))
    assert (
        net.edges.equals(oh.infer_network(table).edges)
        and "counted once: 50 left out" in net.summary()
    )
    answers = np.random.default_rng(0).integers(2, size=(300, 6))
    assert len(oh.infer_network(answers).table.samples) == 300
    assert len(oh.infer_network(np.tile(answers, (3, 1))).table.samples) == 300


def test_public_tables(data):
    gut = oh.read_table(data / "amgut1_filt.csv")
    first, second = (oh.infer_network(gut, random_state=seed).adjacency for seed in (2, 3))
    assert first.sum() > 120 and (first & second).sum() > 0.85 * (first | second).sum()
    soil, metadata = (
        oh.read_table(data / f"soil88_{name}.tsv") for name in ("otu_table", "metadata")
    )
    net = oh.infer_network(soil, metadata=metadata)
    assert "follows ph" in net.summary() and net.nodes["taxonomy"].str.startswith("k__").all()
    assert (
        abs(net.factors["factor_1"].corr(metadata["ph"])) > 0.85
        and (net.loadings**2).sum(axis=1).max() < 1.1
    )


@pytest.mark.parametrize("blank", [None, "", "NA", "not provided"])
def test_samples_with_a_blank_subject_stand_alone(blank):
    table = np.random.default_rng(0).normal(size=(60, 4))
    metadata = pd.DataFrame({"subject": [blank] * 20 + [f"p{row // 2}" for row in range(40)]})
    assert oh.infer_network(table, metadata=metadata).table.groups.max() + 1 == 40
