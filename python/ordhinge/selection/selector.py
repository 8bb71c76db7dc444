"""Variable selection for an ordinal or binary response, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from ordhinge._inputs import (
    FeatureEncoder,
    as_pandas,
    check_row_order,
    encode_groups,
    encode_response,
    is_pandas,
    listing,
    to_numpy,
)
from ordhinge._inputs.options import check_choice
from ordhinge._inputs.subjects import repeated_index
from ordhinge.data.join import follow_rows
from ordhinge.data.normalization import NORMALIZATIONS
from ordhinge.knockoffs.draws import check_draws, generator
from ordhinge.knockoffs.settings import Settings, describe_cut, is_published
from ordhinge.selection.prepare import Data
from ordhinge.selection.rules import COLUMNS, LatentRule, PublishedRule
from ordhinge.selection.sets import COVERAGE


class KnockoffSelector(SelectorMixin, BaseEstimator):
    """Select the variables that matter for an ordinal or binary outcome, given the others.

    Each variable races its row-permuted copy along the lasso path. Under the default rule that
    gives the start for a latent model, which weighs all the plausible sets of variables.

    Parameters
    ----------
    rule : {"fdr", "changepoint", "gaps"}
        "fdr" keeps the expected share of false selections near or below `fdr`. The other two are
        the published rules; they have no error control, and select from pure noise.
    fdr : float
        The false discovery rate.
    classes : list
        The classes from lowest to highest; needed for three or more text labels.
    normalize : {"auto", "size_factor", "clr", "none"}
        Read counts and proportions are adjusted for depth, and their rare taxa left out. "auto"
        looks for ten or more such columns, which may stand beside others. "none" takes X as it is.
    n_draws : int
        How many permutations to race: by default 5, or 1 for the published rules, which select a
        variable if at least half of the draws do.
    max_entries : int
        End each path when this many variables and knockoffs have entered.
    n_jobs : int
        Threads. The default is all, and the result does not depend on it.
    device : {"cpu", "cuda"}
        Where the paths are followed.
    random_state : int, Generator or None
        The seed.
    progress : bool
        Whether to show a progress bar; by default, for long runs in a terminal.

    Attributes
    ----------
    results_ : DataFrame
        A row for each term, in the order of X. The levels of a categorical column share its
        probability and q-values. The published rules leave blank what only the latent model gives.

        - `selected`; `rank`, where 1 is best; `sign`, positive towards higher classes.
        - `effect`: if the variable matters, how far one standard deviation of it (or this level,
          against the first) moves the latent outcome, in residual standard deviations.
        - `probability` that it matters, and `q_value`, the lowest `fdr` that selects it.
        - `set`: near-copies of which one very probably matters share a number; 0 is none.
        - `marginal_q_value`: for the variable on its own, adjusted for covariates and depth.
        - `score`, where large is good: the size of z, or the mean W under a published rule.
        - `frequency`: the share of draws in which it beat its knockoff, or was selected.
        - `T` and `T_knockoff`, the median radii at entry, and the slides' `W` from those two.
    left_out_ : dict
        The reason for each taxon that was too rare to use.
    notes_ : list of str
        What was done to the table, and how the decoys fared.
    classes_ : array
        The classes, lowest first.

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, coef, _ = oh.simulate.ordinal_regression(200, 50)
    >>> oh.KnockoffSelector().fit(X, y).get_support(indices=True)
    array([0, 1, 2, 3])

    References
    ----------
    Karmann, Gégout-Petit and Muller-Gueudin (2019), Penalized ordinal logistic regression using
    cumulative logits. hal-02354731.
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
        """Score each variable.

        Parameters
        ----------
        X : table
            Samples by variables. Under the default rule it may have blanks.
        y : array
            The outcome.
        groups : Series or array
            The subject of each row, so that repeats do not count as independent evidence. By
            default they are the ids in X's index, if those repeat. False turns that off.
        covariates : table
            Adjusted for without penalty, and never selected. Like `groups`, they are joined by
            sample id if both sides have ids.

        Returns
        -------
        KnockoffSelector
        """
        published = is_published(self.rule)
        n_draws = (1 if published else 5) if self.n_draws is None else self.n_draws
        settings = Settings(
            self.rule, self.fdr, n_draws, self.max_entries, self.n_jobs, self.device, self.progress
        )
        groups = settings.allowed_groups(groups)
        check_choice(self.normalize, "normalize", NORMALIZATIONS)
        X = as_pandas(X)
        check_row_order(X, y=y)
        encoder, matrix = FeatureEncoder.fit(X, blanks=not published)
        n = len(matrix)
        check_draws(n_draws, n)
        codes, classes = encode_response(y, self.classes, n_rows=n)
        adjusted = np.empty((n, 0))
        if covariates is not None:
            adjusted = FeatureEncoder.fit(
                follow_rows(X, covariates, "covariates"), what="covariates"
            )[1]
        notes = []
        if groups is None and (groups := repeated_index(X)) is not None:
            notes.append("The sample ids repeat, so they were taken for groups.")
        if groups is False:
            groups = None
        elif groups is not None:
            groups = encode_groups(follow_rows(X, groups, "groups"), n)
        rule = (PublishedRule if published else LatentRule)(settings, self.normalize)
        data = Data(encoder, matrix, codes, adjusted.astype(float), groups)
        columns, self.notes_, self.left_out_ = rule.score(data, generator(self.random_state))
        self.results_ = pd.DataFrame(columns, pd.Index(encoder.terms, name="term")).reindex(
            columns=COLUMNS
        )
        self.notes_, self.classes_ = notes + self.notes_, classes
        self.encoder_, self.n_features_in_ = encoder, encoder.n_columns
        self.__dict__.pop("feature_names_in_", None)
        if encoder.names is not None:
            self.feature_names_in_ = np.array(encoder.names, object)
        return self

    def summary(self) -> str:
        """What was selected, which near-copies stand for each other, and what was done."""
        check_is_fitted(self)
        results = self.results_.set_axis(
            np.array(self.encoder_.columns, object)[self.encoder_.term_columns]
        )
        results = results.sort_values("rank")
        results = results.loc[~results.index.duplicated()]
        chosen = results.index[results["selected"]]
        cut = describe_cut(self.rule, self.fdr)
        lines = [
            f"Selected {len(chosen):,} of {len(results):,} variables {cut}"
            + (f": {listing(chosen, 10)}." if len(chosen) else ".")
        ]
        sets = results[results["set"] > 0].groupby("set")["probability"]
        if len(sets):
            lines.append(
                f"In each of these sets one variable matters with a probability of at least "
                f"{COVERAGE:g}, but the data cannot say which:"
            )
        for number, members in sets:
            names = (f"{name!r} ({chance:.2f})" for name, chance in members.items())
            lines.append(f"  set {number}: {listing(names, 8, quote=False)}")
        if others := int(
            np.sum(
                (results["marginal_q_value"] <= self.fdr)
                & ~results["selected"]
                & (results["set"] == 0)
            )
        ):
            lines.append(
                f"{others:,} more are linked to the outcome on their own; see marginal_q_value."
            )
        return "\n".join([*lines, *self.notes_])

    def _get_support_mask(self) -> np.ndarray:
        """A categorical column is kept if any of its terms is selected."""
        check_is_fitted(self)
        selected = self.results_["selected"].to_numpy()
        return np.bincount(self.encoder_.term_columns, selected, self.n_features_in_) > 0

    def transform(self, X: Any) -> Any:
        """The selected columns of `X`, in X's own kind of container."""
        kept = self.get_support(indices=True)
        X = as_pandas(X)
        # This checks the names and the values.
        self.encoder_.transform(X, model=type(self).__name__, blanks=not is_published(self.rule))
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
        tags.input_tags.allow_nan = not is_published(self.rule)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
