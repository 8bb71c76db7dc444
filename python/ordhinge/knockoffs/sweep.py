"""Run the knockoff paths of many responses and draws, and compare each variable with its copy."""

import warnings
from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy as np

from ordhinge._backend import core, progress_bar
from ordhinge.knockoffs import cluster
from ordhinge.knockoffs.draws import draw_permutations
from ordhinge.knockoffs.paths import Entries, Paths
from ordhinge.knockoffs.settings import Settings, is_published

# The published rules read the whole path, to 1% of its first penalty as in the authors' package.
_MIN_RATIO = 0.01
# The default rule only screens, and its paths end when three knockoffs have entered. If the columns
# share a factor, most of them enter before that. So a network's paths also end after this many
# entries, which loses little, since either of a pair's two paths can propose it.
_MOST_SCREENED = 20
# A published rule's path finds this many entries one by one, plus the square root of the number of
# variables, and the rest in strides.
EXACT_ENTRIES = 24
_EXACT_IN_SELECTION = 128  # entries; a selection has few paths, and reports every statistic


@dataclass
class Contests:
    """A row for each variable that entered a path, or whose knockoff did, sorted by path."""

    path: np.ndarray  # draw * n_responses + response
    variable: np.ndarray  # not counting covariates
    penalty: np.ndarray  # rows x 2: the entries of the variable and its knockoff; 0 for none
    radius: np.ndarray  # rows x 2: the path's radius at those entries; infinite for none
    sign: np.ndarray  # of the variable's coefficient on entry
    notes: list[str]  # about paths that ended early

    @property
    def statistic(self) -> np.ndarray:
        """W on the penalty scale: positive only if the variable entered strictly first."""
        own, knockoff = self.penalty.T
        return np.where(own > knockoff, own, -knockoff)


def run_sweep(
    matrix: np.ndarray,
    n_covariates: int,
    labels: np.ndarray,
    own_columns: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
) -> Contests:
    """Regress each row of `labels` on `matrix` and its knockoffs, less its own column (or -1).

    The first `n_covariates` columns are unpenalised and have no knockoffs.
    """
    design, _, scales = core.ordinal.standardize(matrix, single=True, threads=settings.threads)
    limits = _limits(settings, len(labels), matrix.shape[1] - n_covariates)
    paths = Paths(
        design,
        scales,
        n_covariates,
        labels,
        own_columns,
        draw_permutations(rng, settings.n_draws, len(matrix)),
        min_ratio=_MIN_RATIO,
        **limits,
        device=settings.device,
    )
    total = len(labels) * settings.n_draws
    with progress_bar(total, "path", settings.progress) as report:
        if backend := cluster.active_backend():
            found = cluster.spread(paths, backend, report)
        else:
            found = paths.follow(paths.whole, settings.threads, report)
    if settings.max_entries is None:
        found = found._replace(cut_short=found.cut_short[:0])
    return _pair_up(found, n_covariates, matrix.shape[1] - n_covariates, total)


def _limits(settings: Settings, n_responses: int, n_variables: int) -> dict[str, Any]:
    """Where each path ends, and how closely it is followed."""
    network, most = n_responses > 1, settings.max_entries or 0
    if not is_published(settings.rule):  # it only screens
        most = most or (_MOST_SCREENED if network else 0)
        return {"max_entries": most, "max_knockoffs": 3, "accuracy": 1e-2}
    exact = max(EXACT_ENTRIES + isqrt(n_variables), 0 if network else _EXACT_IN_SELECTION)
    return {"max_entries": most, "max_knockoffs": 0, "accuracy": 2e-3, "exact_entries": exact}


def _pair_up(found: Entries, n_covariates: int, n_variables: int, total: int) -> Contests:
    is_knockoff, variable = np.divmod(found.column - n_covariates, n_variables)
    keys, row = np.unique(found.path * n_variables + variable, return_inverse=True)
    penalty, radius = np.zeros((len(keys), 2)), np.full((len(keys), 2), np.inf)
    sign = np.zeros((len(keys), 2), np.int8)
    for table, values in ((penalty, found.penalty), (radius, found.radius), (sign, found.sign)):
        table[row, is_knockoff] = values

    notes = []
    if handed_back := len(found.handed_back):
        notes.append(f"The GPU left {handed_back:,} of {total:,} paths for the CPU to finish.")
    if cut := len(found.cut_short):
        notes.append(f"max_entries cut {cut:,} of {total:,} paths short.")
    if failed := len(found.failed):
        notes.append(f"{failed:,} of {total:,} paths stopped converging, and ended early.")
        warnings.warn(notes[-1], UserWarning, stacklevel=5)
    return Contests(keys // n_variables, keys % n_variables, penalty, radius, sign[:, 0], notes)
