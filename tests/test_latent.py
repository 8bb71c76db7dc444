"""The latent model and its parts, against enumeration, a literal sampler and their definitions."""

import numpy as np
import pytest
from scipy.stats import false_discovery_control, norm

import ordhinge as oh
from latent_oracles import enumerate_graphs, enumerate_subsets, literal_sampler
from ordhinge._statistics import benjamini_hochberg, normal_tail
from ordhinge.data.classes import BLANK, RESPONSE_CUTS, cut_into_classes
from ordhinge.latent.decoys import q_values
from ordhinge.latent.model import orthonormal
from ordhinge.latent.order import canonical_order
from ordhinge.latent.subjects import Subjects, clumping, swap_subjects


def matrix_of(net, column):
    found = np.zeros((len(net.names),) * 2)
    found[net.pairs["first"], net.pairs["second"]] = net.pairs[column]
    return found


def test_edge_probabilities_match_the_enumeration_of_all_graphs():
    errors, unsure = [], 0
    for seed in range(6):
        x = np.random.default_rng(seed).normal(size=(120, 3))
        x[:, 1] += 0.5 * x[:, 0]
        x[:, 2] += 0.25 * x[:, 1]
        found = matrix_of(oh.infer_network(x), "probability")
        exact = enumerate_graphs(norm.ppf((x.argsort(axis=0).argsort(axis=0) + 0.5) / len(x)))
        errors += [found[pair] - value for pair, value in exact.items()]
        unsure += sum(0.1 < value < 0.9 for value in exact.values())
    assert unsure >= 3 and np.abs(errors).max() < 0.2 and np.abs(errors).mean() < 0.04


def test_coarse_columns_match_the_literal_sampler():
    rng = np.random.default_rng(1)
    z = rng.normal(size=(250, 4))
    for j, slope in (1, 0.8), (2, -0.5), (3, 0.15):
        z[:, j] += slope * z[:, j - 1]
    classes = np.column_stack(
        [
            np.digitize(c, cuts)
            for c, cuts in zip(z.T, ([0], [0, 1], [-1, 0, 1], [0.3]), strict=True)
        ]
    )
    chances, weights = literal_sampler(classes, 1200, rng)
    net = oh.infer_network(classes)
    np.testing.assert_allclose(matrix_of(net, "probability"), chances, atol=0.15)
    sure = chances > 0.9
    np.testing.assert_allclose(matrix_of(net, "weight")[sure], weights[sure], atol=0.03)
    assert sure.sum() >= 2


def test_selection_probabilities_match_the_enumeration_of_all_subsets():
    errors, unsure = [], 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(100, 3))
        X[:, 1] += 2 * X[:, 0]
        y = X @ [0.6, 0, 0.25] + rng.normal(size=100) > 0
        exact = enumerate_subsets(X, 1 * y)
        errors += list(oh.KnockoffSelector().fit(X, y).results_["probability"] - exact)
        unsure += np.sum((exact > 0.1) & (exact < 0.9))
    assert unsure >= 4 and np.abs(errors).max() < 0.12


def test_zero_is_its_own_class_and_ties_stay_together():
    rng = np.random.default_rng(0)
    values = rng.poisson(rng.uniform(0.1, 40, (30, 1)), (30, 80)) * rng.choice([-1.0, 1], (30, 80))
    values[0] = np.arange(1, 81)
    (codes,) = cut_into_classes(values, RESPONSE_CUTS)
    assert np.bincount(codes[0]).tolist() == [10] * 8
    for row, labels in zip(values, codes, strict=True):
        assert set(labels) == set(range(labels.max() + 1))
        assert (np.diff(labels[row.argsort()].astype(int)) >= 0).all()
        assert len(set(zip(row, labels, strict=True))) == len(set(row))
        assert set(labels[row == 0]).isdisjoint(labels[row != 0])
    (wider,) = cut_into_classes(np.c_[values, np.full((30, 80), np.nan)], RESPONSE_CUTS)
    assert np.array_equal(wider[:, :80], codes) and (wider[:, 80:] == BLANK).all()


@pytest.mark.parametrize("levels", [2, 25])
def test_the_canonical_order_follows_from_the_content(levels):
    rng = np.random.default_rng(0)
    classes = rng.permuted(np.tile(np.arange(50) % levels, (12, 1)), axis=1).astype(np.uint8)
    groups, covariates = np.arange(50) // 5, rng.integers(2, size=(50, 1)) * 1.0

    def sorted_table(rows, columns):
        table = classes[np.ix_(columns, rows)]
        samples, variables = canonical_order(
            table, np.zeros(12, int), covariates[rows], groups[rows]
        )
        assert np.count_nonzero(np.diff(groups[rows][samples])) == 9
        return table[np.ix_(variables, samples)]

    shuffled = sorted_table(rng.permutation(50), rng.permutation(12))
    assert np.array_equal(shuffled, sorted_table(np.arange(50), np.arange(12)))


def test_q_values_are_the_mean_chance_of_being_false_unless_decoys_show_more():
    probability = np.array([0.8, 1, 0.9, 0.9, 0.2])
    plain = q_values(probability, np.empty(0), 4)
    np.testing.assert_allclose(plain, [0.3 / 4, 0, 0.15 / 3, 0.15 / 3, 0.4])
    np.testing.assert_allclose(q_values(probability, np.array([0.1, 0.15]), 4), plain)
    tightened = q_values(probability, np.full(9, 0.85), 4)
    assert tightened[0] == 1 and np.array_equal(tightened[1:4], plain[1:4])


def test_benjamini_and_hochberg_and_the_normal_tail_match_scipy():
    p = np.random.default_rng(0).random(50) ** 4
    np.testing.assert_allclose(benjamini_hochberg(p), false_discovery_control(p))
    np.testing.assert_allclose(normal_tail(norm.isf(p)), p)


@pytest.mark.parametrize("kind", ["levels", "walks", "none"])
def test_whitening_leaves_a_subjects_rows_independent(kind):
    rng, sizes = np.random.default_rng(0), np.array([10, 6, 1, 13] * 8)
    x = rng.normal(size=(80, sizes.sum()))
    for part in np.split(x, sizes.cumsum()[:-1], axis=1):
        if kind == "levels":
            part += rng.normal(size=(80, 1))
        elif kind == "walks":  # in an order that says nothing
            part[:] = part.cumsum(axis=1)[:, rng.permutation(part.shape[1])]
    white = Subjects.learn(x, sizes).whiten(x)
    before, after = (clumping(values[40:], values, sizes).mean() for values in (x, white))
    assert 0.85 < after < 1.4 and (before > 2.5) == (kind != "none")


def test_decoys_move_subjects_whole():
    sizes = np.array([3, 2, 3, 5, 2, 3, 1])
    rows, subject = swap_subjects(sizes, np.random.default_rng(0)), np.repeat(range(7), sizes)
    assert sorted(rows) == list(range(19))
    for k in 0, 1, 2, 4, 5:
        (source,) = set(subject[rows[subject == k]])
        assert source != k and sizes[source] == sizes[k]


def test_collinear_covariates_give_an_orthonormal_basis():
    a, b = np.random.default_rng(0).normal(size=(2, 30))
    basis = orthonormal(np.array([1e9 * a, b, a - b, np.full(30, 7.0)]), Subjects())
    np.testing.assert_allclose(basis @ basis.T / 30, np.eye(3), atol=1e-12)
    np.testing.assert_allclose(basis.T @ (basis @ b) / 30, b)


@pytest.mark.parametrize("seed", range(24))
def test_awkward_small_tables_give_finite_results(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(12, 40), rng.integers(4, 40)
    z = rng.normal(size=(n, p)) + rng.choice([0, 1, 30]) * rng.normal(size=(n, 1))
    table = [z.copy(), 1.0 * (z > 0), rng.poisson(np.exp(z.clip(-3, 9))) * 1.0][seed % 3]
    table[:, 1] = table[:, 0]
    table[rng.random((n, p)) < rng.choice([0, 0.2])] = np.nan
    options = {
        "groups": rng.integers(rng.integers(1, n), size=n) if seed % 2 else None,
        "covariates": z[:, 2:3] if seed % 4 == 0 else None,
    }
    net = oh.infer_network(table, hidden_factors=1 if seed % 8 == 7 else "auto", **options)
    assert np.isfinite(net.pairs.to_numpy(float)).all() and np.isfinite(net.factors).all(axis=None)
    assert (
        net.pairs["probability"].between(0, 1).all()
        and (net.pairs["low"] < net.pairs["high"]).all()
    )
    results = oh.KnockoffSelector().fit(table, z[:, 3] > np.median(z[:, 3]), **options).results_
    assert (
        results[["probability", "q_value", "marginal_q_value"]]
        .apply(lambda c: c.between(0, 1))
        .all(axis=None)
    )
