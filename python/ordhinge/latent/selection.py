"""Run the chains of a selection: the outcome's column of the latent model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ordhinge._backend import core, progress_bar
from ordhinge.data.classes import BLANK, SCORE_CUTS, cut_into_classes
from ordhinge.knockoffs.draws import draw_seed
from ordhinge.latent.decoys import decoy_rows
from ordhinge.latent.model import adjusted, orthonormal
from ordhinge.latent.subjects import Subjects, clumping

_MOST_CELL_SWEEPS, _SWEEPS = 1.5e8, (200, 1200)
_MOST_TERMS = 3000  # a wider table is screened first, by a short run on all of it


@dataclass(frozen=True)
class Regression:
    """Matrices have a row for each term or covariate. Each subject's samples lie together."""

    outcome: np.ndarray  # class codes
    raw_terms: np.ndarray  # standardised
    raw_covariates: np.ndarray
    shares: np.ndarray  # each term's share of its variable's prior odds
    sizes: np.ndarray | None  # of the subjects
    subjects: Subjects
    covariates: np.ndarray  # whitened and orthonormal
    terms: np.ndarray  # whitened, and less their fit on those
    threads: int

    @classmethod
    def build(
        cls,
        codes: np.ndarray,
        terms: np.ndarray,
        shares: np.ndarray,
        covariates: np.ndarray,
        sizes: np.ndarray | None,
        threads: int,
    ) -> Self:
        if codes.max() >= BLANK:
            codes = cut_into_classes(codes[None] + 1.0, SCORE_CUTS)[0][0]
        terms, outcome = terms.astype(np.float32), codes.astype(np.uint8)
        return cls(
            outcome, terms, covariates, shares, sizes, Subjects(), covariates, terms, threads
        )._whitened(Subjects())

    def _whitened(self, subjects: Subjects) -> Self:
        covariates = orthonormal(self.raw_covariates, subjects)
        terms = adjusted(subjects.whiten(self.raw_terms), covariates)
        explained = np.einsum("ji,ji->j", terms, terms) < 1e-8 * terms.shape[1]
        terms[explained] = 0
        return replace(self, subjects=subjects, covariates=covariates, terms=terms)

    def learn_subjects(self, first_terms: np.ndarray) -> tuple[Self, float]:
        """The regression with the subjects' levels learned from the outcome's residuals, and by how
        much the rows still count for less than their number."""
        if (sizes := self.sizes) is None:
            return self, 1
        fitted, ratio, firsts = self, 1.0, sizes.cumsum() - sizes
        for _ in range(6):
            fitted = self._whitened(Subjects.of_levels(sizes, ratio))
            residuals = fitted._run(fitted.terms, self.shares, first_terms)["residuals"]
            levels = np.mean(np.add.reduceat(residuals, firsts, axis=1) ** 2, axis=0) / sizes
            within = (np.sum(residuals**2) / len(residuals) - levels.sum()) / (
                sizes.sum() - len(sizes)
            )
            # Each draw follows the present ratio in part, so the step is taken twice over.
            variances = (1 + sizes * ratio) * (levels.mean() / within) ** 2
            ratio = float(np.clip(np.mean((variances - 1) / sizes), 0, 100))
        fitted = self._whitened(Subjects.of_levels(sizes, ratio))
        ratios = clumping(fitted.terms, fitted.null_residuals[None], sizes)
        return fitted, max(float(ratios.mean()), 1)

    @cached_property
    def null_residuals(self) -> np.ndarray:
        """The outcome's expected latent residuals, given the covariates alone."""
        nothing = np.zeros((1, len(self.outcome)))
        found = self._run(nothing, np.ones(1), np.empty(0), chains=16)
        return adjusted(found["residuals"].mean(axis=0, dtype=float)[None], self.covariates)[0]

    def sample(
        self,
        first_terms: np.ndarray,
        tempering: float,
        rng: np.random.Generator,
        progress: bool | None,
    ) -> dict[str, Any]:
        """The core's result, in which decoys follow the terms. `decoys` lists what they copy."""
        p, n = self.terms.shape
        chosen = rng.permutation(p)[: max(50, p // 8)]
        decoys = np.array([self.raw_terms[j, decoy_rows(n, self.sizes, rng)] for j in chosen])
        terms = np.vstack([self.terms, adjusted(self.subjects.whiten(decoys), self.covariates)])
        shares, kept = np.r_[self.shares, self.shares[chosen]], np.arange(len(terms))
        options = {"clumping": tempering, "seed": draw_seed(rng)}
        found = {
            "probability": np.zeros(len(terms)),
            "effect": np.zeros(len(terms)),
            "z": np.zeros(len(terms)),
        }
        if p > _MOST_TERMS:
            # A term stays if it shows something given the others or, like a near-copy, on its own.
            found["z"] = self._run(terms, shares, first_terms, real_terms=p, **options)["z"]
            alone = np.einsum("ji,i->j", terms, self.null_residuals.astype(np.float32))
            best = (
                np.argsort(-abs(z), kind="stable")[: _MOST_TERMS // 2] for z in (found["z"], alone)
            )
            kept = np.unique(np.concatenate([first_terms, *best]))
        chains = core.latent.CHAINS
        sweeps = int(np.clip(_MOST_CELL_SWEEPS / len(kept) / n, *_SWEEPS))
        with progress_bar(chains * sweeps, "sweep", progress) as report:
            run = self._run(
                terms[kept],
                shares[kept],
                kept.searchsorted(first_terms),
                real_terms=int(np.sum(kept < p)),
                chains=chains,
                sweeps=sweeps,
                progress=report,
                **options,
            )
        for name, values in found.items():
            values[kept] = run[name]
        return run | found | {"terms": kept[run["terms"]], "decoys": chosen}

    def _run(
        self, terms: np.ndarray, shares: np.ndarray, first_terms: np.ndarray, **options: Any
    ) -> dict[str, Any]:
        """A short run, unless the core's `options` say otherwise."""
        short: dict[str, Any] = {
            "real_terms": len(terms),
            "clumping": 1,
            "chains": 2,
            "sweeps": 32,
            "seed": 0,
            "progress": None,
        }
        return core.latent.selection(
            self.outcome,
            terms,
            self.covariates,
            self.subjects,
            variables=self.shares.sum(),
            shares=shares,
            first_terms=first_terms,
            threads=self.threads,
            **short | options,
        )
