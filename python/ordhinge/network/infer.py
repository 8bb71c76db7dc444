"""A table in, a network out."""

from numbers import Integral
from typing import Any

import numpy as np

from ordhinge._inputs.options import check_choice
from ordhinge.knockoffs.draws import generator
from ordhinge.knockoffs.settings import Settings
from ordhinge.knockoffs.sweep import run_sweep
from ordhinge.network.edges import score_edges
from ordhinge.network.prepare import prepare_table
from ordhinge.network.result import Network
from ordhinge.scoring.latent import find_latent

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
    normalize: str = "auto",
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

    Each variable is cut into ordered classes, with zero as its own, and regressed on all the
    others and their knockoffs along the ordinal lasso path.

    Parameters
    ----------
    table : samples by variables: counts, proportions, measurements or ratings.
    rule : "fdr" keeps the expected share of false edges near or below `fdr`. "changepoint" and
        "gaps" are the published rules; they have no error control, and find edges in pure noise.
    combine : "and" needs an edge to hold in both directions, and "or" in one. None pools the two
        for "fdr", and means "and" for the published rules.
    covariates : what to adjust for, without penalty. A DataFrame is joined by sample id.
    groups : the subject of each sample, so that repeats do not count as independent evidence.
    normalize : "size_factor", "clr" or "none". "auto" takes the first for read counts and
        proportions and the last for anything else, and the result says which.
    min_prevalence : leave out variables that are non-zero in a smaller share of the samples.
    min_depth : leave out samples with fewer reads.
    orientation : whether the samples are in rows or columns; see `read_table`.
    n_draws : how many permutations to race; by default 5, or 1 for the published rules, which
        select a neighbour if at least half of the draws do.
    max_entries : end each path when this many variables and knockoffs have entered.
    n_jobs : threads; the result does not depend on them. The default is all.
    progress : whether to show a progress bar; by default, for long runs in a terminal.
    """
    if n_draws is None:
        n_draws = 5 if rule == "fdr" else 1
    settings = Settings(rule, fdr, n_draws, max_entries, n_jobs, device, progress)
    settings.check_groups(groups)
    check_choice(combine, "combine", (None, "and", "or"))
    if combine is None and rule != "fdr":
        combine = "and"
    if not isinstance(random_state, Integral):  # the record needs a seed that repeats the run
        random_state = generator(random_state).integers(2**63)
    rng = generator(random_state)

    prepared = prepare_table(
        table,
        covariates=covariates,
        groups=groups,
        normalize=normalize,
        min_prevalence=min_prevalence,
        min_depth=min_depth,
        orientation=orientation,
    )
    p = len(prepared.kept)
    if p > MAX_VARIABLES or p * n_draws > MAX_PATHS:
        raise ValueError(
            f"{p:,} variables with {n_draws:,} draws are over the limit of {MAX_VARIABLES:,} "
            f"variables and {MAX_PATHS:,} paths. Raise min_prevalence or lower n_draws."
        )
    latent = find_latent(
        prepared.values,
        settings.threads,
        normalization=prepared.normalization,
        covariates=prepared.covariates,
        groups=prepared.groups,
    )
    matrix, n_covariates = latent.design(), latent.covariates.shape[1]
    own_columns = n_covariates + np.arange(p)
    contests = run_sweep(matrix, n_covariates, latent.responses, own_columns, settings, rng)
    record = {
        "rule": rule,
        "fdr": float(fdr) if rule == "fdr" else None,
        "combine": combine,
        "n_draws": int(n_draws),
        "max_entries": max_entries and int(max_entries),
        "device": device,
        "random_state": int(random_state),
    }
    pairs = score_edges(contests, latent.scores, settings, combine, rng)
    return Network(prepared, pairs, record, contests.notes)
