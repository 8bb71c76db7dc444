"""Run the chains of a network, and put what they found in the caller's order."""

from dataclasses import dataclass

import numpy as np

from ordhinge._backend import core, progress_bar
from ordhinge.latent.model import Model

# The chains stop once the variance of the probabilities from run to run, summed over the pairs, is
# below this for each edge. Sparse tables get there later, so the work has a limit too. Below
# _SMALL cells sweeps cost little, and more is asked in proportion.
_TOLERANCE, _SMALL = 0.002, 30_000
_MOST_CELL_SWEEPS, _SWEEPS = 2.5e7, (320, 800)


@dataclass(frozen=True)
class Fit:
    ends: np.ndarray  # pairs x 2, the lower first
    probability: np.ndarray
    z: np.ndarray
    weight: np.ndarray  # the partial correlation on Fisher's scale, if the pair is linked
    error: np.ndarray  # its standard error
    decoys: np.ndarray  # the probabilities of the pairs with a decoy
    n_decoys: int
    factors: np.ndarray  # samples x factors, each with variance 1, the strongest first
    loadings: np.ndarray  # variables x factors
    degrees: np.ndarray  # draws x variables
    dropouts: np.ndarray  # for each table, the share of cells that seem to be zero by chance

    @property
    def decoy_weight(self) -> float:
        """How many pairs of real variables there are for each pair with a decoy."""
        return (len(self.loadings) - 1) / 2 / self.n_decoys


def sample_network(
    model: Model,
    ends: np.ndarray,
    linked: np.ndarray,
    *,
    seed: int,
    threads: int,
    progress: bool | None = False,
    combine: str | None = None,
    drops_factors: bool = False,
    fixed_sweeps: int | None = None,
) -> Fit:
    """`ends` are the first candidates, in the model's order, and `linked` the first edges.

    With `fixed_sweeps`, those edges stay as they are, and each candidate's weight is estimated.
    """
    sweeps = fixed_sweeps or int(np.clip(_MOST_CELL_SWEEPS / model.classes.size, *_SWEEPS))
    with progress_bar(core.latent.CHAINS * sweeps, "sweep", progress) as report:
        found = core.latent.network(
            model,
            ends,
            linked,
            fixed=fixed_sweeps is not None,
            combine=combine or "pooled",
            drops_factors=drops_factors,
            most_sweeps=sweeps,
            tolerance=0 if fixed_sweeps else _TOLERANCE * min(model.classes.size / _SMALL, 1),
            seed=seed,
            threads=threads,
            progress=report,
        )
    p = model.n_variables
    real = found["second"] < p
    factors, loadings = _principal_axes(found["factors"].T, found["loadings"][:p])
    return Fit(
        np.sort(model.variables[np.c_[found["first"][real], found["second"][real]]], axis=1),
        found["probability"][real],
        found["z"][real],
        found["weight"][real],
        np.sqrt(found["variance"][real].clip(0)),
        decoys=found["probability"][~real],
        n_decoys=len(model.classes) - p,
        factors=factors[model.samples.argsort()],
        loadings=loadings[model.variables.argsort()],
        degrees=found["degrees"].reshape(-1, p)[:, model.variables.argsort()],
        dropouts=found["dropouts"],
    )


def _principal_axes(factors: np.ndarray, loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The factors, turned so that the first explains most, with their largest loadings positive."""
    factors, loadings = factors.astype(float), loadings.astype(float)
    if not factors.shape[1]:
        return factors, loadings
    left, sizes, turn = np.linalg.svd(loadings, full_matrices=False)
    signs = np.where(np.sum(left**3, axis=0) < 0, -1, 1)
    turned = (factors - factors.mean(axis=0)) @ turn.T * signs
    # Where depth works against a factor, the factor alone would explain more than all the variance.
    loadings = left * sizes * signs
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True).clip(1)
    return (turned / turned.std(axis=0)).round(6), loadings.round(6)
