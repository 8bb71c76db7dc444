"""A methods paragraph that states the settings that were used."""

from collections.abc import Iterator

from ordhinge import __version__
from ordhinge.knockoffs.settings import is_published
from ordhinge.network.comparison import Comparison
from ordhinge.network.result import Network
from ordhinge.network.subnetwork import Subnetwork
from ordhinge.network.topology import HUB_SHARE

_NORMALIZED = {
    "size_factor": "sequencing depth was adjusted for with a size factor for each sample",
    "clr": "only the log-ratios within each sample were used",
    "none": "values were not normalised",
}
_COMBINED = {
    None: "the evidence from both ends of a pair was pooled",
    "and": "an edge needed support from both of its ends",
    "or": "an edge needed support from either of its ends",
}


def network_methods(net: Network) -> str:
    whole = net.whole if isinstance(net, Subnetwork) else net
    sentences = [
        f"The network was inferred with ordhinge {__version__}.",
        *_data(whole),
        *_model(whole),
    ]
    if not is_published(whole.settings["rule"]):
        sentences.append(
            f"Edges were selected at a false discovery rate of {whole.settings['fdr']:g}, from "
            "their posterior probabilities, checked against permuted copies of the variables."
        )
    sentences.append(
        "Modules are Louvain communities of the edges, whatever their sign. Centralities were "
        "computed with rustworkx, and only strength uses the weights."
    )
    if whole.fit is not None:
        sentences.append(
            "Intervals for the degrees, and each node's probability of being among the "
            f"{HUB_SHARE:.0%} with the most edges, come from {len(whole.fit.degrees):,} posterior "
            "draws of the graph."
        )
    if whole is not net:
        sentences.append(f"The part that is shown holds {len(net.names):,} of the variables.")
    return " ".join(sentences)


def comparison_methods(result: Comparison) -> str:
    groups = (
        f"{level} ({len(net.table.samples):,} samples)" for level, net in result.networks.items()
    )
    return " ".join(
        [
            f"The networks of {' and '.join(groups)} were compared with ordhinge {__version__}.",
            *_data(result.pooled),
            *_model(result.pooled),
            "Any hidden factors were shared, and each group had its own abundances and depths.",
            f"Each group's latent partial correlations were estimated on one graph of the "
            f"{len(result.pairs):,} pairs that were plausible in either group or in both together, "
            "and their differences were tested on Fisher's z scale.",
            f"Differences were selected at a false discovery rate of {result.settings['fdr']:g} by "
            "a weighted Benjamini-Hochberg procedure that allows for the choice of these pairs.",
            f"The overall p-value ({result.p_value:.2g}) is a Bonferroni combination of the least "
            "q-value and a test of the sum of squared differences.",
        ]
    )


def _data(net: Network) -> Iterator[str]:
    table = net.table
    yield (
        f"The analysis used {len(table.samples):,} of {table.n_input_samples:,} samples and "
        f"{len(table.kept):,} of {len(table.names):,} variables. A variable had to be non-zero in "
        f"at least {100 * table.min_prevalence:.3g}% of the samples."
    )
    for part in table.parts:
        text = _NORMALIZED[part.normalization.method]
        if part.min_depth:
            text = f"samples with fewer than {part.min_depth:,.10g} reads were left out, and {text}"
        yield f"In {part.name}, {text}." if len(table.parts) > 1 else f"{text.capitalize()}."
    if table.covariate_terms:
        yield f"The model adjusted for {', '.join(table.covariate_terms)}."
    if table.groups is not None:
        yield f"Samples were treated as repeats within {table.groups.max() + 1:,} subjects."


def _model(net: Network) -> Iterator[str]:
    settings = net.settings
    details = [
        f"draws of the knockoffs: {settings['n_draws']}",
        f"seed: {settings['random_state']}",
    ]
    if settings["max_entries"]:
        details.append(f"paths ended after {settings['max_entries']:,} entries")
    sweep = f"ordinal lasso regressions with knockoffs (Karmann, 2019; {'; '.join(details)})"
    combined = _COMBINED[settings["combine"]]
    if is_published(settings["rule"]):
        yield (
            f"Each variable's neighbours were chosen from {sweep} by the published "
            f"{settings['rule']} rule, which has no error control, and {combined}."
        )
        return
    count = net.factors.shape[1]
    how = "learned from the data" if settings["hidden_factors"] == "auto" else "set in advance"
    yield (
        "Each variable was modelled as a view of a latent Gaussian value, and a sparse graph of "
        f"partial correlations linked these values given {count or 'no'} hidden "
        f"factor{'s' * (count != 1)} (a number {how})."
    )
    yield f"The graph was sampled by Markov chain Monte Carlo, starting from {sweep}; {combined}."
