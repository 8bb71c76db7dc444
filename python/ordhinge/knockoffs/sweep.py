"""Run the knockoff paths of many responses and draws, and compare each variable with its copy."""

import warnings
from dataclasses import dataclass

import numpy as np

from ordhinge._backend import core, progress_bar
from ordhinge.knockoffs.draws import draw_permutations
from ordhinge.knockoffs.settings import Settings

# Where a path ends, and how closely it is followed. The published rules read the whole path, to
# 1% of its first penalty as in the authors' package. The default rule only screens with it.
_PUBLISHED = {"min_ratio": 0.01, "max_knockoffs": 0, "accuracy": 2e-3}
_SCREENING = {"min_ratio": 0.01, "max_knockoffs": 3, "accuracy": 1e-2}


@dataclass
class Contests:
    """A row for each variable that entered a path, or whose knockoff did, sorted by path."""

    path: np.ndarray  # draw * n_responses + response
    variable: np.ndarray  # not counting covariates
    penalty: np.ndarray  # rows x 2: the entries of the variable and its knockoff; 0 for none
    radius: np.ndarray  # rows x 2: the slides' T; infinite for none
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
    ends = _SCREENING if settings.rule == "fdr" else _PUBLISHED
    with progress_bar(len(labels) * settings.n_draws, "path", settings.progress) as report:
        found = core.ordinal.sweep(
            design=design,
            scales=scales,
            covariates=n_covariates,
            labels=labels,
            own_columns=own_columns,
            permutations=draw_permutations(rng, settings.n_draws, len(matrix)),
            min_ratio=ends["min_ratio"],
            max_entries=settings.max_entries or 0,
            max_knockoffs=int(ends["max_knockoffs"]),
            accuracy=ends["accuracy"],
            threads=settings.threads,
            progress=report,
        )
    return _pair_up(found, n_covariates, matrix.shape[1] - n_covariates)


def _pair_up(found: dict[str, np.ndarray], n_covariates: int, n_variables: int) -> Contests:
    paths = np.repeat(np.arange(len(found["count"])), found["count"])
    is_knockoff, variable = np.divmod(found["column"] - n_covariates, n_variables)
    keys, row = np.unique(paths * n_variables + variable, return_inverse=True)
    penalty, radius = np.zeros((len(keys), 2)), np.full((len(keys), 2), np.inf)
    sign = np.zeros((len(keys), 2), np.int8)
    for table, name in ((penalty, "penalty"), (radius, "radius"), (sign, "sign")):
        table[row, is_knockoff] = found[name]

    total, notes = len(found["count"]), []
    if cut := np.count_nonzero(found["cut_short"]):
        notes.append(f"max_entries cut {cut:,} of {total:,} paths short.")
    if failed := np.count_nonzero(found["status"]):
        notes.append(f"{failed:,} of {total:,} paths stopped converging, and ended early.")
        warnings.warn(notes[-1], UserWarning, stacklevel=5)
    return Contests(keys // n_variables, keys % n_variables, penalty, radius, sign[:, 0], notes)
