"""compare_networks, on groups whose networks are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest

import ordhinge as oh
from ordhinge.network.compare import weigh_differences


def two_groups(seed, changes=()):
    """Reads of a chain. The second group is smaller, shallower, and has other abundances."""
    rng, parts = np.random.default_rng(seed), []
    for n, depth, changed in (600, 8000, ()), (400, 1500, changes):
        links = np.full(23, 0.4)
        for place, value in changed:
            links[place] = value
        covariance = np.linalg.inv(np.eye(24) - np.diag(links, 1) - np.diag(links, -1))
        amounts = np.exp(rng.multivariate_normal(rng.normal(size=24), covariance, n))
        parts.append(rng.multinomial(depth, amounts / amounts.sum(axis=1, keepdims=True)))
    return np.vstack(parts), np.repeat(["a", "b"], [600, 400])


def test_a_lost_edge_and_a_flipped_one_are_found_with_their_weights():
    table, labels = two_groups(0, [(3, 0), (12, -0.4)])
    result = oh.compare_networks(table, by=labels)
    assert np.argwhere(np.triu(result.adjacency)).tolist() == [[3, 4], [12, 13]]
    found = result.differences
    np.testing.assert_allclose(found[["weight_1", "weight_2"]], [[0.4, -0.4], [0.4, 0]], atol=0.15)
    assert (found["low"] < [-0.8, -0.4]).all() and (found["high"] > [-0.8, -0.4]).all()
    assert (
        result.p_value < 1e-6 and result.levels == ("a", "b") and "2 edges differ" in repr(result)
    )
    assert len(result.with_fdr(1e-12).differences) == 1


def test_abundance_depth_and_size_are_not_differences():
    results = [oh.compare_networks(t, by=labels) for t, labels in map(two_groups, range(8))]
    assert sum(result.adjacency.any() for result in results) <= 2
    assert sum(result.p_value < 0.05 for result in results) <= 1


def test_pairs_that_were_chosen_for_one_groups_luck_keep_the_level():
    rng, errors, found, p_values = np.random.default_rng(0), np.array([[0.05], [0.08]]), [], []
    for _ in range(300):
        weights = 0.3 * (np.arange(1770) < 40) + errors * rng.normal(size=(2, 1770))
        chosen = weights[:, (abs(weights) > 3 * errors).any(axis=0)]
        pairs, overall = weigh_differences(chosen, np.broadcast_to(errors, chosen.shape), 60)
        found.append(((pairs["q_value"] <= 0.1).any(), overall < 0.05))
        p_values += list(pairs["p_value"][:3])
    assert (np.mean(found, axis=0) < [0.13, 0.07]).all() and kstest(
        p_values, "uniform"
    ).pvalue > 0.01


def test_levels_are_named_or_listed_and_rare_taxa_go_from_both():
    table, labels = two_groups(0)
    frame = pd.DataFrame(table).add_prefix("t").assign(arm=labels)
    frame.loc[:49, "arm"], frame.loc[605:, "t0"] = "c", 0
    for levels in None, ["a"], ["a", "z"]:
        with pytest.raises(ValueError, match="has 3: 'a', 'b', 'c'"):
            oh.compare_networks(frame, by="arm", levels=levels)
    result = oh.compare_networks(frame, by="arm", levels=["b", "a"], min_depth=1)
    assert [len(net.table.samples) for net in result.networks.values()] == [400, 550]
    assert "samples of 'b'" in result.table.left_out["reason"].iloc[-1]
    with pytest.raises(ValueError, match="10 samples in each group"):
        oh.compare_networks(table[:605], by=labels[:605])
    with pytest.raises(ValueError, match="needs rule='fdr'"):
        oh.compare_networks(table, by=labels, rule="gaps")


def small_group(size, terms):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(120, 8)) @ (np.eye(8) + 0.7 * np.eye(8, k=1) + 0.5 * np.eye(8, k=2))
    labels = np.where(np.arange(120) < size, "rare", "usual")
    return oh.compare_networks(table, by=labels, covariates=rng.normal(size=(120, terms)))


def test_a_group_that_the_covariates_use_up_is_refused():
    with pytest.raises(ValueError, match="12 samples of 'rare' are too few"):
        small_group(12, 15)


@pytest.mark.parametrize(("size", "terms"), [(10, 4), (12, 5)])
def test_a_small_group_with_many_covariates_is_measured(size, terms):
    result = small_group(size, terms)
    assert result.candidates["p_value"].between(0, 1).all() and result.differences.empty


def test_a_group_does_not_deny_the_factor_that_it_was_adjusted_for():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(200, 20)) + rng.normal(size=(200, 1))
    summary = oh.compare_networks(table, by=np.arange(200) % 2).networks[0].summary()
    assert "Adjusted for factor_1." in summary
    assert "No hidden factor was found" not in summary
