"""Variable selection for an ordinal or binary response, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from ordhinge._inputs import (
    FeatureEncoder,
    encode_groups,
    encode_response,
    is_pandas,
    listing,
    to_numpy,
)
from ordhinge.data.join import join_by_id
from ordhinge.knockoffs.change_points import select_in_each_path
from ordhinge.knockoffs.conditional import ConditionalTests
from ordhinge.knockoffs.draws import generator
from ordhinge.knockoffs.settings import Settings
from ordhinge.knockoffs.sweep import Contests, run_sweep
from ordhinge.scoring.latent import find_latent
from ordhinge.scoring.normalization import choose_normalization

_FEWEST_TAXA = 10


class KnockoffSelector(SelectorMixin, BaseEstimator):
    """Select variables by letting them race their row-permuted copies along the lasso path.

    Parameters
    ----------
    rule : "fdr" keeps the expected share of false selections near or below `fdr`. "changepoint"
        and "gaps" are the published rules; they have no error control, and select from pure noise.
    classes : the classes from lowest to highest; needed for three or more text labels.
    normalize : "size_factor" or "clr" if X holds read counts or proportions: each column is then
        replaced by its normal scores given the depth. "none" takes X as it is. "auto" decides as
        `infer_network` does, but leaves alone a table with text or with under ten columns.
    n_draws : how many permutations to race; by default 20, or 1 for the published rules, which
        select a variable if at least half of the draws do.
    max_entries : end each path when this many variables and knockoffs have entered.
    n_jobs : threads; the result does not depend on them. The default is all.

    Attributes
    ----------
    results_ : a DataFrame with a row for each term, in the order of X:
        `selected`, `rank` (1 is best) and `sign` (positive: towards higher classes);
        `score`, where large is good: |z| for "fdr", else the mean W on the penalty scale;
        `q_value`, the lowest `fdr` that selects it (NaN for the published rules);
        `frequency`, the share of draws in which it beat its knockoff ("fdr") or was selected;
        `T` and `T_knockoff`, the median radii at entry, and the slides' `W` from those two.
    notes_ : sentences about normalisation, and about paths that ended early.
    """

    def __init__(
        self,
        *,
        rule: str = "fdr",
        fdr: float = 0.1,
        classes: Any = None,
        normalize: str = "auto",
        n_draws: int | None = None,
        max_entries: int | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        random_state: Any = 0,
        progress: bool | None = None,
    ) -> None:
        self.rule = rule
        self.fdr = fdr
        self.classes = classes
        self.normalize = normalize
        self.n_draws = n_draws
        self.max_entries = max_entries
        self.n_jobs = n_jobs
        self.device = device
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: Any, groups: Any = None, covariates: Any = None) -> Self:
        """Rows that share a value of `groups` do not count as independent evidence.

        `covariates` are adjusted for without penalty, and are never selected.
        """
        n_draws = (20 if self.rule == "fdr" else 1) if self.n_draws is None else self.n_draws
        settings = Settings(
            self.rule, self.fdr, n_draws, self.max_entries, self.n_jobs, self.device, self.progress
        )
        settings.check_groups(groups)
        rng = generator(self.random_state)
        encoder, matrix = FeatureEncoder.fit(X)
        n, p = matrix.shape
        codes, classes = encode_response(y, self.classes, n_rows=n)
        group_codes = encode_groups(groups, n)
        adjusted = None if covariates is None else _encode_covariates(covariates, X, n)
        matrix, notes = self._normalized(matrix, adjusted, bool(encoder.levels), settings.threads)
        n_covariates = matrix.shape[1] - p

        contests = run_sweep(matrix, n_covariates, codes[None], np.array([-1]), settings, rng)
        won = (
            contests.statistic > 0
            if self.rule == "fdr"
            else select_in_each_path(contests, self.rule)
        )
        frequency, strength, direction = (
            np.bincount(contests.variable, values, p) / n_draws
            for values in (won, contests.statistic, contests.sign * contests.penalty[:, 0])
        )
        if self.rule == "fdr":
            tests = ConditionalTests(matrix, codes, n_covariates, group_codes)
            direction, q_value = tests.run(strength, frequency, rng, settings.threads)
            score, selected = abs(direction), q_value <= self.fdr
            order = np.lexsort((-score, q_value))
        else:
            score, selected, q_value = strength, frequency >= 0.5, np.full(p, np.nan)
            order = np.lexsort((-score, ~selected))

        results = {
            "selected": selected,
            "rank": order.argsort() + 1,
            "sign": np.sign(direction).astype(int),
            "score": score,
            "q_value": q_value,
            "frequency": frequency,
            **_slides_statistics(contests, n_draws, p),
        }
        self.results_ = pd.DataFrame(results, pd.Index(encoder.terms, name="term"))
        self.notes_, self.classes_ = notes + contests.notes, classes
        self.encoder_, self.n_features_in_ = encoder, encoder.n_columns
        self.__dict__.pop("feature_names_in_", None)
        if encoder.names is not None:
            self.feature_names_in_ = np.array(encoder.names, object)
        return self

    def _normalized(
        self, matrix: np.ndarray, covariates: np.ndarray | None, has_text: bool, threads: int
    ) -> tuple[np.ndarray, list[str]]:
        """The covariates and then the variables, and what was done to them."""
        if self.normalize != "auto" or not (has_text or matrix.shape[1] < _FEWEST_TAXA):
            method, reason, _ = choose_normalization(matrix, self.normalize)
            if method != "none":
                if has_text:
                    raise ValueError(f"normalize={method!r} needs numbers; make text a covariate.")
                latent = find_latent(matrix, threads, normalization=method, covariates=covariates)
                return latent.design(), [reason]
        return matrix if covariates is None else np.hstack([covariates, matrix]), []

    def _get_support_mask(self) -> np.ndarray:
        """A categorical column is kept if any of its terms is selected."""
        check_is_fitted(self)
        selected = self.results_["selected"].to_numpy()
        return np.bincount(self.encoder_.term_columns, selected, self.n_features_in_) > 0

    def transform(self, X: Any) -> Any:
        """The selected columns of X, in X's own kind of container."""
        kept = self.get_support(indices=True)
        self.encoder_.transform(X, model=type(self).__name__)  # checks the names and the values
        if is_pandas(X):
            names = pd.Index(map(str, X.columns))
            wanted = pd.Index(self.encoder_.columns)[kept]
            return X.iloc[:, names.get_indexer(wanted) if wanted.isin(names).all() else kept]
        if hasattr(X, "tocsr"):
            return X.tocsr()[:, kept]
        return X[:, kept] if hasattr(X, "detach") else to_numpy(X)[:, kept]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _encode_covariates(covariates: Any, X: Any, n_rows: int) -> np.ndarray:
    """Joined by sample id if both tables have ids, and otherwise by position."""
    ids = X.index if is_pandas(X) else pd.RangeIndex(n_rows)
    joined, _ = join_by_id(ids, covariates, "covariates")
    if len(joined) < n_rows:
        raise ValueError(f"covariates lacks samples of X: {listing(ids.delete(joined.index))}.")
    return FeatureEncoder.fit(joined.sort_index(), what="covariates")[1]


def _slides_statistics(contests: Contests, n_draws: int, n_terms: int) -> dict[str, np.ndarray]:
    entered, column = np.unique(contests.variable, return_inverse=True)
    draws = np.full((n_draws, len(entered), 2), np.inf)
    draws[contests.path, column] = contests.radius
    radii = np.full((n_terms, 2), np.inf)
    radii[entered] = np.median(draws, axis=0)
    own, knockoff = radii.T
    return {"T": own, "T_knockoff": knockoff, "W": np.where(own < knockoff, own, -knockoff)}
