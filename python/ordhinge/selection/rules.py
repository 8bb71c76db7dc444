"""The rules that score the terms of a selection. Each fills the same columns."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ordhinge._inputs import FeatureEncoder
from ordhinge.data.normalization import choose_normalization
from ordhinge.knockoffs.change_points import select_in_each_path
from ordhinge.knockoffs.scores import find_latent
from ordhinge.knockoffs.settings import Settings
from ordhinge.knockoffs.sweep import Contests, run_sweep
from ordhinge.latent.decoys import describe_decoys, q_values
from ordhinge.latent.selection import Regression
from ordhinge.selection.marginal import marginal_q_values
from ordhinge.selection.prepare import Data, prepare
from ordhinge.selection.reads import FEWEST_TAXA
from ordhinge.selection.sets import CLEAR_LEAD, find_sets
from ordhinge.selection.terms import Terms, standardised

COLUMNS = (
    *("selected", "rank", "sign", "effect", "probability", "q_value", "set", "marginal_q_value"),
    *("score", "frequency", "T", "T_knockoff", "W"),
)


class Scored(NamedTuple):
    columns: dict[str, np.ndarray]  # some of COLUMNS, with a value for each of the encoder's terms
    notes: list[str]
    left_out: dict[str, str]  # the reason, by name


@dataclass(frozen=True)
class PublishedRule:
    """Karmann's revisited knockoffs: each path's statistics are cut at a change point."""

    settings: Settings
    normalize: str

    def score(self, data: Data, rng: np.random.Generator) -> Scored:
        p, n_draws = data.matrix.shape[1], self.settings.n_draws
        design, notes = self._design(data)
        contests = run_sweep(
            design, design.shape[1] - p, data.codes[None], np.array([-1]), self.settings, rng
        )
        frequency, score, direction = (
            np.bincount(contests.variable, values, p) / n_draws
            for values in (
                select_in_each_path(contests, self.settings.rule),
                contests.statistic,
                contests.sign * contests.penalty[:, 0],
            )
        )
        selected = frequency >= 0.5
        columns = {
            "selected": selected,
            "rank": np.lexsort((-score, ~selected)).argsort() + 1,
            "sign": np.sign(direction).astype(int),
            "set": np.zeros(p, int),
            "score": score,
            "frequency": frequency,
        }
        return Scored(
            columns | _slides_statistics(contests, n_draws, p), notes + contests.notes, {}
        )

    def _design(self, data: Data) -> tuple[np.ndarray, list[str]]:
        """The covariates and then the variables, and what was done to them."""
        has_text = bool(data.encoder.levels)
        if self.normalize != "auto" or not (has_text or data.matrix.shape[1] < FEWEST_TAXA):
            method, reason, _ = choose_normalization(data.matrix, self.normalize)
            if method != "none":
                if has_text:
                    raise ValueError(f"normalize={method!r} needs numbers; make text a covariate.")
                threads = self.settings.threads
                latent = find_latent(
                    data.matrix, threads, normalization=method, covariates=data.covariates
                )
                return latent.design(), [reason]
        if data.covariates.size:
            return np.hstack([data.covariates, data.matrix]), []
        return data.matrix, []


@dataclass(frozen=True)
class LatentRule:
    """The knockoff paths give a start, and the latent model weighs each term given the others."""

    settings: Settings
    normalize: str

    def score(self, data: Data, rng: np.random.Generator) -> Scored:
        settings = self.settings
        terms, regression, scales, notes, left_out = prepare(data, self.normalize, settings.threads)
        p, n_columns = len(scales), data.encoder.n_columns
        contests = run_sweep(
            regression.terms.T,
            0,
            regression.outcome[None].astype(np.int32),
            np.array([-1]),
            settings,
            rng,
        )
        frequency = np.bincount(contests.variable, contests.statistic > 0, p) / settings.n_draws
        first_terms = np.flatnonzero(frequency > 0.5)
        regression, tempering = regression.learn_subjects(first_terms)
        found = regression.sample(first_terms, tempering, rng, settings.progress)

        probability, sets = _by_column(found, terms, regression, data.encoder)
        decoys = found["probability"][p:]
        weight = n_columns / regression.shares[found["decoys"]].sum()
        # A near-copy with no clear lead does not ride in on the others' account.
        alike = (sets > 0) & (probability < CLEAR_LEAD)
        q_value = q_values(np.where(alike, 0, probability), decoys, weight)
        q_value[alike] = np.maximum(1 - probability, q_values(probability, decoys, weight))[alike]
        selected = q_value <= settings.fdr
        if selected.any():
            passed = int(np.sum(decoys >= probability[selected].min()))
            notes.append(describe_decoys(passed, len(decoys), weight, "variables"))
        n_covariates, n = regression.covariates.shape  # each takes a degree of freedom
        varies = regression.terms.any(axis=1)
        marginal = marginal_q_values(
            regression.terms[varies],
            terms.columns[varies],
            regression.null_residuals,
            tempering * n / (n - n_covariates),
            n_columns,
        )
        column = data.encoder.term_columns
        effect = _effects(found["effect"][:p], scales, terms, data.encoder)
        effect /= np.maximum(probability[column], 1 / found["n_draws"])
        z = found["z"][terms.shown]
        columns = {
            "selected": selected[column],
            "rank": np.lexsort((-abs(z), -probability[column], q_value[column])).argsort() + 1,
            "sign": np.sign(np.where(effect == 0, z, effect)).astype(int),
            "effect": np.where(effect != 0, effect, np.nan),
            "probability": probability[column],
            "q_value": q_value[column],
            "set": sets[column],
            "marginal_q_value": marginal[column],
            "score": abs(z),
            "frequency": frequency[terms.shown],
            **{
                name: values[terms.shown]
                for name, values in _slides_statistics(contests, settings.n_draws, p).items()
            },
        }
        return Scored(columns, notes + contests.notes, left_out)


def _by_column(
    found: dict[str, Any], terms: Terms, regression: Regression, encoder: FeatureEncoder
) -> tuple[np.ndarray, np.ndarray]:
    """Each input column's probability that any of its terms matters, and its set."""
    p, n_columns = len(terms.columns), encoder.n_columns
    # Only the columns that some draw had need a row.
    real = found["terms"] < p
    drawn, row = np.unique(terms.columns[found["terms"][real]], return_inverse=True)
    held = np.zeros((len(drawn), found["n_draws"]), bool)
    held[row, found["draws"][real]] = True
    probability = np.bincount(terms.columns, found["probability"][:p], n_columns)
    several = np.bincount(terms.columns)[drawn] > 1
    probability[drawn[several]] = held[several].mean(axis=1)
    probability = probability.clip(0, 1)
    sets, own_terms = np.zeros(n_columns, int), encoder.term_columns.searchsorted(drawn)
    sets[drawn] = find_sets(held, standardised(regression.terms[own_terms].astype(float))[0])
    return probability, sets


def _effects(
    standard: np.ndarray, scales: np.ndarray, terms: Terms, encoder: FeatureEncoder
) -> np.ndarray:
    """For a number, the effect of one standard deviation; for a level, that against the first."""
    per_unit = np.r_[np.divide(standard, scales, out=np.zeros(len(scales)), where=scales > 0), 0]
    is_level = np.isin(encoder.term_columns, list(encoder.levels))
    return np.where(
        is_level, per_unit[terms.shown] - per_unit[terms.references], standard[terms.shown]
    )


def _slides_statistics(contests: Contests, n_draws: int, n_terms: int) -> dict[str, np.ndarray]:
    entered, column = np.unique(contests.variable, return_inverse=True)
    draws = np.full((n_draws, len(entered), 2), np.inf)
    draws[contests.path, column] = contests.radius
    radii = np.full((n_terms, 2), np.inf)
    radii[entered] = np.median(draws, axis=0)
    own, knockoff = radii.T
    return {"T": own, "T_knockoff": knockoff, "W": np.where(own < knockoff, own, -knockoff)}
