"""A table in, a network out."""

from collections.abc import Mapping
from inspect import signature
from numbers import Integral
from typing import Any

from ordhinge._inputs.options import check_choice
from ordhinge.knockoffs.draws import check_draws, generator
from ordhinge.knockoffs.settings import Settings, is_published
from ordhinge.latent.model import Model
from ordhinge.network.prepare import PreparedTable, prepare_table
from ordhinge.network.result import Network
from ordhinge.network.rules import LatentRule, PublishedRule, model_of

MAX_VARIABLES = 50_000
MAX_PATHS = 5_000_000


def infer_network(
    table: Any,
    *,
    rule: str = "fdr",
    fdr: float = 0.1,
    combine: str | None = None,
    covariates: Any = None,
    groups: Any = None,
    metadata: Any = None,
    hidden_factors: int | str = "auto",
    normalize: str | Mapping[str, str] = "auto",
    min_prevalence: float | None = None,
    min_depth: float | None = None,
    orientation: str = "auto",
    n_draws: int | None = None,
    max_entries: int | None = None,
    n_jobs: int | None = None,
    device: str = "cpu",
    random_state: Any = 0,
    progress: bool | None = None,
) -> Network:
    """Find which variables of a table depend directly on each other.

    Each value is taken as a view of a latent Gaussian value, through ordered classes and the noise
    of counting. Covariates, sequencing depth and hidden factors move many of these at once, and a
    sparse graph links what is left. A knockoff sweep proposes the graph's first edges.

    Parameters
    ----------
    table : table, or dict of tables
        Samples by variables: counts, proportions, measurements or ratings. Blank cells are unknown
        values. Several tables, such as `{"bacteria": a, "fungi": b}`, are joined by sample id.
    rule : {"fdr", "changepoint", "gaps"}
        "fdr" keeps the expected share of false edges near or below `fdr`. The other two are the
        published rules; they have no error control, and find edges in pure noise.
    fdr : float
        The false discovery rate. `Network.with_fdr` changes it afterwards at no cost.
    combine : {None, "and", "or"}
        Each pair is looked at from both ends. "and" needs both, and "or" needs one. None pools the
        two for "fdr", and means "and" for the published rules.
    covariates : table, array or column names
        What to adjust for, without penalty. A DataFrame is joined by sample id.
    groups : Series, array or column name
        The subject of each sample, so that repeats do not count as independent evidence. By default
        it is a column of `metadata` whose ids repeat, such as "subject". False turns that off.
    metadata : table
        Facts about the samples. The summary says which of them the hidden factors follow.
    hidden_factors : "auto" or int
        How many unmeasured causes to adjust for. "auto" learns the number, and 0 turns them off.
        The published rules have none.
    normalize : {"auto", "size_factor", "clr", "none"}, or a dict with one for each table
        "auto" takes "size_factor" for read counts and proportions and "none" for anything else, and
        the result says which. Under the default rule it first turns centred log-ratios of sparse
        counts back into counts.
    min_prevalence : float
        Leave out variables that are non-zero in a smaller share of the samples. The default is 0.1,
        or 20 samples if that is fewer.
    min_depth : float
        Leave out samples with fewer reads. The default is a tenth of the median, at most 1,000.
    orientation : {"auto", "samples-in-rows", "samples-in-columns"}
        See `read_table`.
    n_draws : int
        How many permutations the sweep races: by default 2, or 1 for the published rules, which
        select a neighbour if at least half of the draws do.
    max_entries : int
        End each path of the sweep when this many variables and knockoffs have entered.
    n_jobs : int
        Threads. The default is all, and the result does not depend on it.
    device : {"cpu", "cuda"}
        Where the sweep runs.
    random_state : int, Generator or None
        The seed.
    progress : bool
        Whether to show a progress bar; by default, for long runs in a terminal.

    Returns
    -------
    Network
        The edges, nodes and hidden factors. Print it for a summary.

    Examples
    --------
    >>> import ordhinge as oh
    >>> truth = oh.simulate.zero_inflated_network(300, 20)
    >>> net = oh.infer_network(truth.table)
    >>> truth.compare(net.adjacency)["recall"] > 0.9
    True

    References
    ----------
    Karmann, Gégout-Petit and Muller-Gueudin (2019), Penalized ordinal logistic regression using
    cumulative logits. hal-02354731.
    """
    rule_object, record = choose_rule(
        rule,
        fdr,
        combine,
        hidden_factors,
        n_draws,
        max_entries,
        n_jobs,
        device,
        random_state,
        progress,
    )
    prepared = prepare_table(
        table,
        covariates=covariates,
        groups=rule_object.settings.allowed_groups(groups),
        metadata=metadata,
        normalize=normalize,
        min_prevalence=min_prevalence,
        min_depth=min_depth,
        orientation=orientation,
        published_rule=is_published(rule),
    )
    return fit_network(prepared, rule_object, record)


def split_options(**options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """These options of `infer_network` and its defaults: for `prepare_table`, for `choose_rule`."""
    arguments = signature(infer_network).bind_partial(**options)
    arguments.apply_defaults()
    for_rule = {name: arguments.arguments.pop(name) for name in signature(choose_rule).parameters}
    return arguments.arguments, for_rule


def choose_rule(
    rule: str,
    fdr: float,
    combine: str | None,
    hidden_factors: Any,
    n_draws: int | None,
    max_entries: int | None,
    n_jobs: int | None,
    device: str,
    random_state: Any,
    progress: bool | None,
) -> tuple[LatentRule | PublishedRule, dict[str, Any]]:
    """The rule for these options of `infer_network`, and their record for `settings.json`."""
    published = is_published(rule)
    n_draws = (1 if published else 2) if n_draws is None else n_draws
    settings = Settings(rule, fdr, n_draws, max_entries, n_jobs, device, progress)
    check_choice(combine, "combine", (None, "and", "or"))
    count = None if hidden_factors == "auto" else hidden_factors
    if count is not None and (
        isinstance(count, bool) or not isinstance(count, Integral) or count < 0
    ):
        raise ValueError(f"hidden_factors must be 'auto' or a whole number >= 0, not {count!r}.")
    if published and count:
        raise ValueError(f"hidden_factors needs rule='fdr', not the published rule {rule!r}.")
    if not isinstance(random_state, Integral):  # the record needs a seed that repeats the run
        random_state = generator(random_state).integers(2**63)
    chosen = (
        PublishedRule(settings, combine or "and")
        if published
        else LatentRule(settings, combine, None if count is None else int(count))
    )
    return chosen, {
        "rule": rule,
        "fdr": None if published else float(fdr),
        "combine": chosen.combine,
        "hidden_factors": 0 if published else hidden_factors,
        "n_draws": int(n_draws),
        "max_entries": max_entries and int(max_entries),
        "device": device,
        "random_state": int(random_state),
    }


def fit_network(
    table: PreparedTable,
    rule: LatentRule | PublishedRule,
    record: dict[str, Any],
    model: Model | None = None,
) -> Network:
    """`model` is the table's, if the caller has built it already."""
    (n, p), n_draws = table.values.shape, rule.settings.n_draws
    if p > MAX_VARIABLES or p * n_draws > MAX_PATHS:
        raise ValueError(
            f"{p:,} variables with {n_draws:,} draws are over the limit of {MAX_VARIABLES:,} "
            f"variables and {MAX_PATHS:,} paths. Raise min_prevalence or lower n_draws."
        )
    check_draws(n_draws, n)
    model = model or model_of(table, rule.settings.threads)
    found = rule.find(table, model, generator(record["random_state"]))
    return Network(table, found.pairs, record, found.notes, found.fit)
