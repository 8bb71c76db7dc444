"""A network in sentences."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ordhinge.knockoffs.settings import describe_cut
from ordhinge.latent.decoys import describe_decoys
from ordhinge.network.factors import describe_factors
from ordhinge.network.prepare import PreparedTable

if TYPE_CHECKING:
    from ordhinge.network.result import Network

_FACTORS_DESCRIBED = 5


def summarise(net: "Network") -> Iterator[str]:
    signs = net.edges["sign"]
    cut = describe_cut(net.settings["rule"], net.settings.get("fdr"))
    yield f"{len(signs):,} edges ({sum(signs > 0):,} positive, {sum(signs < 0):,} negative) {cut}."
    if signs.empty:
        yield _why_empty(net)
    yield from describe_table(net.table)
    if (fit := net.fit) is not None:
        for part, share in zip(net.table.parts, fit.dropouts, strict=False):
            if share > 0:
                where = f" of {part.name}" if part.name else ""
                yield (
                    f"Up to {share:.0%} of the cells{where} seem to be zero by chance, and count "
                    "as unknown."
                )
        yield from _describe_factors(net)
        if len(signs):
            passed = int(np.sum(fit.decoys >= net.edges["probability"].min()))
            yield describe_decoys(
                passed, fit.n_decoys * len(fit.loadings), fit.decoy_weight, "pairs"
            )
    yield from dict.fromkeys([*net.table.notes, *net.notes])


def describe_table(table: PreparedTable) -> Iterator[str]:
    yield (
        f"Used {len(table.samples):,} of {table.n_input_samples:,} samples and "
        f"{len(table.kept):,} of {len(table.names):,} variables"
        + ("; left_out lists the others." if len(table.left_out) else ".")
    )
    for k, part in enumerate(table.parts):
        count = np.sum(table.homes[table.kept] == k)
        yield (
            f"{part.name} ({count:,} variables): " if part.name else ""
        ) + part.normalization.reason
    if blanks := np.isnan(table.values).sum():
        yield f"{blanks:,} blank cells were taken as unknown values."
    if table.covariate_terms:
        yield f"Adjusted for {', '.join(table.covariate_terms)}."
    if table.groups is not None:
        yield f"The samples come from {table.groups.max() + 1:,} groups."


def _describe_factors(net: "Network") -> Iterator[str]:
    factors = describe_factors(net)
    shares = factors["share_of_variance"]
    if shares.empty:
        yield (
            "Hidden factors were turned off."
            if net.settings.get("hidden_factors") == 0
            else "No hidden factor was found."
            if net.table.groups is None
            else "No hidden factor was found, beyond the patterns that samples of one group share."
        )
        return
    count = (
        f"{len(shares)} hidden factors explain" if len(shares) > 1 else "1 hidden factor explains"
    )
    yield f"{count} {shares.sum():.0%} of the latent variance. The edges are what is left."
    for factor, share, moved, most, follows in factors[:_FACTORS_DESCRIBED].itertuples():
        line = f"  {factor} ({share:.0%}) moves {moved:,} variables, above all {most}"
        yield line + (f"; it follows {follows}." if follows else ".")
    if len(shares) > _FACTORS_DESCRIBED:
        yield f"  {len(shares) - _FACTORS_DESCRIBED} weaker factors are not listed here."


def _why_empty(net: "Network") -> str:
    n, p = net.table.values.shape
    if net.fit is None:
        return f"No pair of the {p * (p - 1) // 2:,} stood out from the knockoffs."
    probability = net.pairs["probability"].to_numpy()
    best = probability.max(initial=0)
    if np.sum(net.fit.decoys >= best) > 1 and 1 - best <= net.settings["fdr"]:
        return "Decoys did as well as the best pairs, so the model does not fit this table."
    why = f"No pair is sure enough: the best has a probability of {best:.2f}"
    if (lowest := net.pairs["q_value"].min()) < 1:
        why += f", and would be taken at a rate of {lowest:.2g}"
    if (expected := probability.sum()) >= 5:
        return (
            f"{why}. There seem to be {expected:.0f} or more links, but {n:,} samples cannot tell "
            "which they are."
        )
    if net.factors.shape[1]:
        return (
            f"{why}. The hidden factors explain all that {n:,} samples show of how the variables "
            "move together."
        )
    if p < 10 and any(part.normalization.relative for part in net.table.parts):
        return f"{why}. The ratios of only {p} variables show none but the strongest links."
    if n < 50:
        return f"{why}. {n} samples are too few to show any but the very strongest links."
    return f"{why}. The variables are independent, or their links too weak for {n:,} samples."
