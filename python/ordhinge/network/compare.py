"""Do two groups have the same network?"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordhinge._inputs import encode_groups
from ordhinge._statistics import Z_95, benjamini_hochberg, normal_tail
from ordhinge.knockoffs.draws import draw_seed, generator
from ordhinge.latent.model import Model
from ordhinge.latent.network import sample_network
from ordhinge.network.comparison import Comparison
from ordhinge.network.infer import choose_rule, fit_network, split_options
from ordhinge.network.pairs import look_up
from ordhinge.network.prepare import PreparedTable, prepare_table
from ordhinge.network.result import Network
from ordhinge.network.rules import LatentRule, model_of

_PLAUSIBLE = 0.2  # the probability, in any of the three networks, from which a pair is measured
_SWEEPS = 120
_EDGES_SHARE = 0.8  # of the error budget; the rest is spread over all other pairs


def compare_networks(
    table: Any, *, by: Any, levels: Any = None, fdr: float = 0.1, **options: Any
) -> Comparison:
    """Find the edges that differ between two groups of samples.

    Each group's latent partial correlations are measured on one graph, which holds every edge that
    either group may have. Each group has its own abundances and depths, so a difference in those is
    not taken for a difference in the network.

    Parameters
    ----------
    table : table, or dict of tables
        As for `infer_network`.
    by : Series, array or column name
        The group of each sample. A Series is joined by sample id.
    levels : list
        The two groups to compare, the reference first. By default `by` must have just two, which
        are taken in sorted order, or in a categorical's own.
    fdr : float
        The false discovery rate among the differences.
    **options
        Those of `infer_network`, such as `covariates`, `groups` and `hidden_factors`.

    Returns
    -------
    Comparison
        The differences, an overall p-value and each group's network. Print it for a summary.

    Examples
    --------
    >>> import numpy as np
    >>> import ordhinge as oh
    >>> table = oh.simulate.zero_inflated_network(400, 10).table
    >>> table[200:, 0] = table[200:, 0][::-1]  # x0 loses its edge in the second half
    >>> result = oh.compare_networks(table, by=np.arange(400) // 200)
    >>> result.differences[["source", "target"]].to_numpy().tolist()
    [['x0', 'x1']]
    """
    for_table, for_rule = split_options(fdr=fdr, **options)
    rule, record = choose_rule(**for_rule)
    if not isinstance(rule, LatentRule):
        raise ValueError(
            f"A comparison needs rule='fdr', not the published rule {record['rule']!r}."
        )
    if by is None:
        raise ValueError("by must give the group of each sample.")
    prepared = prepare_table(table, by=by, levels=levels, **for_table)
    labels = prepared.by
    assert labels is not None
    # The groups share their hidden factors, or one that only one found would seem a difference.
    both = replace(prepared, covariates=np.c_[prepared.covariates, labels.codes])
    pooled = replace(fit_network(both, rule, record), table=prepared)
    threads, networks, models = rule.settings.threads, {}, []
    for level in labels.categories:
        group = _group(pooled, labels == level)
        models.append(model := model_of(group, threads))
        if 2 * (len(model.covariates) - 1) > len(group.samples):
            raise ValueError(
                f"The {len(group.samples):,} samples of {str(level)!r} are too few to measure its "
                f"edges and adjust for {len(model.covariates) - 1:,} terms of covariates and "
                "hidden factors. Give fewer covariates, or lower hidden_factors."
            )
        networks[level] = fit_network(
            group, replace(rule, hidden_factors=0), record | {"hidden_factors": 0}, model
        )
    plausible = (
        net.pairs[net.pairs["probability"] >= _PLAUSIBLE] for net in (pooled, *networks.values())
    )
    ends = np.unique(pd.concat(plausible)[["first", "second"]].to_numpy(np.intp), axis=0)
    rng = generator(record["random_state"])
    weights, errors = np.stack(
        [_measure(model, pooled, ends, rng, threads) for model in models],
        axis=1,
    )
    pairs, p_value = weigh_differences(weights, errors, len(prepared.kept))
    pairs = pd.DataFrame(ends, columns=["first", "second"]).join(pairs)
    return Comparison(pooled, networks, pairs, p_value, record)


def _group(pooled: Network, rows: np.ndarray) -> PreparedTable:
    """One group's samples, with the hidden factors among their covariates."""
    table = pooled.table
    return replace(
        table,
        values=table.values[rows],
        samples=table.samples[rows],
        covariates=np.c_[table.covariates, pooled.factors][rows],
        covariate_terms=[*table.covariate_terms, *pooled.factors.columns],
        groups=None if table.groups is None else encode_groups(table.groups[rows], rows.sum()),
        by=None,
        metadata=None if table.metadata is None else table.metadata[rows],
    )


def _measure(
    model: Model,
    pooled: Network,
    ends: np.ndarray,
    rng: np.random.Generator,
    threads: int,
) -> np.ndarray:
    """The weights of a given graph on Fisher's scale, and their standard errors."""
    assert pooled.fit is not None
    model = replace(model, dropouts=pooled.fit.dropouts).with_factors(0, threads)[0]
    # Sorted in the model's order, so that the order of the user's columns changes nothing.
    inside = np.unique(np.sort(model.variables.argsort()[ends], axis=1), axis=0)
    fit = sample_network(
        model,
        inside,
        np.ones(len(ends), bool),
        seed=draw_seed(rng),
        threads=threads,
        fixed_sweeps=_SWEEPS,
    )
    return np.array([look_up(values, fit.ends, ends) for values in (fit.weight, fit.error)])


def weigh_differences(
    weights: np.ndarray, errors: np.ndarray, n_variables: int
) -> tuple[pd.DataFrame, float]:
    """Test each pair, from two rows of weights on Fisher's scale; and give an overall p-value.

    The pairs were chosen by looking at each group, which favours those that differ by chance. Only
    the groups' weighted mean is independent of their difference. So the pairs whose mean stands out
    share most of the error budget, and any other must stand out among all pairs of variables.
    """
    n_pairs, precisions = n_variables * (n_variables - 1) // 2, errors**-2.0
    z = (weights[1] - weights[0]) / np.hypot(*errors)
    p_values = 2 * normal_tail(abs(z))
    mean_z = np.sum(weights * precisions, axis=0) / np.sqrt(precisions.sum(axis=0))
    edge = 2 * normal_tail(abs(mean_z)) < min(0.01, 1 / n_pairs)
    tests = np.where(edge, edge.sum() / _EDGES_SHARE, n_pairs / (1 - _EDGES_SHARE))
    q_values = benjamini_hochberg(p_values * tests / max(len(z), 1))

    # A few large differences show in the least q-value, and many small ones in the sum of squares,
    # here made normal by Wilson and Hilferty's cube root.
    overall = q_values.min(initial=1)
    if count := edge.sum():
        spread = 2 / (9 * count)
        summed = (np.cbrt(np.mean(z[edge] ** 2)) - 1 + spread) / np.sqrt(spread)
        overall = min(1, 2 * overall, 2 * normal_tail(np.array([summed]))[0])

    # Zou's (2007) interval for a difference of correlations, from the interval of each.
    first, second = values = np.tanh(weights)
    below, above = (
        values - np.tanh(weights - Z_95 * errors),
        np.tanh(weights + Z_95 * errors) - values,
    )
    table = {
        "weight_1": first,
        "weight_2": second,
        "difference": second - first,
        "low": second - first - np.hypot(below[1], above[0]),
        "high": second - first + np.hypot(above[1], below[0]),
        "p_value": p_values,
        "q_value": q_values,
    }
    return pd.DataFrame(table), float(overall)
