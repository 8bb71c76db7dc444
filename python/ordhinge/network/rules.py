"""The rules that turn a prepared table into scored pairs. Each fills the same columns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordhinge._statistics import Z_95
from ordhinge.data.classes import RESPONSE_CUTS, cut_into_classes
from ordhinge.knockoffs.change_points import select_in_each_path
from ordhinge.knockoffs.draws import draw_seed
from ordhinge.knockoffs.scores import find_latent
from ordhinge.knockoffs.settings import Settings
from ordhinge.knockoffs.sweep import run_sweep
from ordhinge.latent.decoys import q_values
from ordhinge.latent.model import Model
from ordhinge.latent.network import Fit, sample_network
from ordhinge.network.pairs import Pairs, look_up
from ordhinge.network.prepare import PreparedTable


@dataclass(frozen=True)
class Found:
    pairs: pd.DataFrame  # as in `Network`
    fit: Fit | None  # of the default rule
    notes: list[str]


def model_of(table: PreparedTable, threads: int) -> Model:
    normalizations = [part.normalization for part in table.parts]
    return Model.build(
        table.values,
        table.homes[table.kept],
        normalizations,
        table.covariates,
        table.groups,
        threads,
    )


@dataclass(frozen=True)
class LatentRule:
    """The knockoff sweep proposes candidates and a first graph; the latent model weighs them."""

    settings: Settings
    combine: str | None
    hidden_factors: int | None  # None: as many as earn their place

    def find(self, table: PreparedTable, model: Model, rng: np.random.Generator) -> Found:
        threads = self.settings.threads
        model, scores = model.with_factors(self.hidden_factors, threads)
        pairs, notes = self.propose(scores, rng)
        fit = sample_network(
            model.with_decoys(rng),
            pairs.ends,
            pairs.frequency("and") == 1,
            seed=draw_seed(rng),
            threads=threads,
            progress=self.settings.progress,
            combine=self.combine,
            drops_factors=self.hidden_factors is None,
        )
        q_value = q_values(fit.probability, fit.decoys, fit.decoy_weight)
        found = _table(
            fit.ends,
            np.sign(fit.weight),
            fit.weight,
            fit.error,
            probability=fit.probability,
            score=abs(fit.z),
            q_value=q_value,
            frequency=look_up(pairs.frequency(self.combine), model.variables[pairs.ends], fit.ends),
            selected=q_value <= self.settings.fdr,
        )
        return Found(found, fit, notes)

    def propose(self, scores: np.ndarray, rng: np.random.Generator) -> tuple[Pairs, list[str]]:
        """The pairs in which either end beat its knockoff in the other's path."""
        (responses,) = cut_into_classes(scores, RESPONSE_CUTS)
        p = len(scores)
        contests = run_sweep(
            scores.T, 0, responses.astype(np.int32), np.arange(p), self.settings, rng
        )
        return Pairs(contests, contests.statistic > 0, p, self.settings.n_draws), contests.notes


@dataclass(frozen=True)
class PublishedRule:
    """Karmann's revisited knockoffs: each path's statistics are cut at a change point."""

    settings: Settings
    combine: str

    def find(self, table: PreparedTable, model: Model, rng: np.random.Generator) -> Found:
        settings, p = self.settings, len(table.kept)
        for lacking, what in (
            (len(table.parts) > 1, "Several tables"),
            (np.isnan(table.values).any(), "Blank cells"),
        ):
            if lacking:
                raise ValueError(
                    f"{what} need rule='fdr', not the published rule {settings.rule!r}."
                )
        latent = find_latent(
            table.values,
            settings.threads,
            normalization=table.parts[0].normalization.method,
            covariates=table.covariates,
        )
        fixed = latent.covariates.shape[1]
        contests = run_sweep(
            latent.design(), fixed, latent.responses, fixed + np.arange(p), settings, rng
        )
        won = select_in_each_path(contests, settings.rule)
        pairs = Pairs(contests, won, p, settings.n_draws)
        join = np.min if self.combine == "and" else np.max
        selected = join(pairs.mean_by_direction(won), axis=1) >= 0.5
        sign = np.copysign(
            1, pairs.mean_by_direction(contests.sign * contests.penalty[:, 0]).sum(axis=1)
        )
        # The latent model only measures the edges that the rule chose.
        ends = model.variables.argsort()[pairs.ends]
        fit = sample_network(
            model, ends, selected, seed=draw_seed(rng), threads=settings.threads, fixed_sweeps=8
        )
        weight, error = (
            look_up(values, fit.ends, pairs.ends) for values in (fit.weight, fit.error)
        )
        found = _table(
            pairs.ends,
            sign,
            np.copysign(weight, sign),
            error,
            probability=np.nan,
            score=join(pairs.mean_by_direction(contests.statistic), axis=1),
            q_value=np.nan,
            frequency=pairs.frequency(self.combine),
            selected=selected,
        )
        return Found(found, None, contests.notes)


def _table(
    ends: np.ndarray,
    sign: np.ndarray,
    weight: np.ndarray,
    error: np.ndarray,
    **others: np.ndarray | float,
) -> pd.DataFrame:
    """`weight` and its standard error are on Fisher's scale."""
    return pd.DataFrame(
        {
            "first": ends[:, 0],
            "second": ends[:, 1],
            "sign": np.where(sign < 0, -1, 1),
            "weight": np.tanh(weight),
            "low": np.tanh(weight - Z_95 * error),
            "high": np.tanh(weight + Z_95 * error),
            **others,
        }
    )
