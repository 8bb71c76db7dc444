"""NN-MARS as a scikit-learn classifier."""

import warnings
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ordhinge._backend import thread_count
from ordhinge._estimator import CumulativeClassifier
from ordhinge._inputs import FeatureEncoder, is_pandas, like_input, listing
from ordhinge._inputs.options import check_choice
from ordhinge.mars.bootstrap import MAX_RESAMPLES, MIN_RESAMPLES, run_bootstrap
from ordhinge.mars.curves import Tallies
from ordhinge.mars.fitted import Fitted
from ordhinge.mars.training import Trainer

if TYPE_CHECKING:
    import pandas as pd


class NNMARSClassifier(CumulativeClassifier):
    """Logistic or ordinal regression in which each feature has two hinges with learned knots.

        score = intercept + sum over j of
                slopes[j, 0] [knots[j, 0] - x_j]+ + slopes[j, 1] [x_j - knots[j, 1]]+

    With two classes P(y = ordered_classes_[1]) = sigmoid(score), and with more
    P(y <= ordered_classes_[k]) = sigmoid(thresholds_[k] - score): a higher score means higher
    classes. A curve levels off beyond the bulk of its training data. Blanks are allowed: they get
    a learned effect, or the column's average effect if it had no blank in training.

    Parameters
    ----------
    penalty : "cv" or float
        The fit minimises summed cross-entropy + `penalty / 2 * |slopes|^2`, on standardised
        features.
    n_pairs : int or "auto"
        The most pairs of knots in one curve. A step at a value that many rows share, such as zero,
        counts as a pair. With "auto" they are added for as long as the held-out loss gains.
    interactions : int or "auto"
        How many products to add, of two hinges, a hinge and a level, or two levels. With "auto"
        they are added for as long as the held-out loss gains.
    cv : int, splitter or (train, test) pairs, optional
        The folds that choose the penalty and judge "auto". They keep together the `groups` given
        to `fit`. The default is five folds, of which a large table uses only as many as it needs.
    classes : list, optional
        The classes, lowest first. Three or more text labels need it.
    free_middle : bool
        Learn a slope between the knots too, where the paper's curve is flat.
    monotone : dict or list, optional
        1 for a column whose curve may only rise, -1 for one whose curve may only fall.
    linear : list or True, optional
        Columns, by name or position, that get a straight line.
    min_segment : int, optional
        The rows that the slope beyond a knot needs. By default it is min(n / 6, 3 sqrt(n)), or as
        little as a quarter of that, and at least 5, where the data clearly call for it.
    new_levels : "error" or "average"
        Whether a level that was neither seen nor declared as a category in training is refused,
        or gets its column's average effect.
    n_bootstrap : int
        Resamples, of groups if they are given, for the intervals in tables and plots.
    solver : "scan" or "gradient"
        The knot scan, or the paper's gradient descent. The latter stops early in place of tuning
        a penalty, so it reads penalty="cv" as 0.
    epochs, learning_rate, validation_fraction, patience
        For gradient descent, which keeps the epoch with the lowest validation loss and stops
        `patience` epochs after it. With `validation_fraction=None` it runs every epoch.
    n_jobs : int, optional
        Threads; all by default. Results do not depend on it.
    random_state : int or Generator
        Seeds the bootstrap. Nothing else is random.

    Attributes
    ----------
    terms_ : the features after encoding, which the arrays below follow.
    knots_, slopes_ : terms x (left, right), in the data's units.
    limits_ : terms x (low, high), beyond which each curve is level.
    missing_effects_ : by column, the log odds ratio of a blank against the average effect.
    interactions_ : the pairs of columns that interact. `summary` lists their products.
    middle_slopes_, intercept_, thresholds_, ordered_classes_, penalty_
    cv_penalties_, cv_loss_ : the penalties tried, and the held-out log-loss of each.
    validation_loss_ : the loss after each epoch of gradient descent.
    converged_ : False if the classes are separated and there is no penalty.

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.hinge_classification(2000)
    >>> model = oh.NNMARSClassifier(n_pairs="auto", interactions="auto").fit(X, y)
    >>> model.knots_.shape, model.interactions_
    ((2, 2), [])

    References
    ----------
    Guyomard, Barbosa and Fillatre (2022). Adaptive splines-based logistic regression with a ReLU
    neural network. JOBIM. Further knots and products follow Friedman (1991), Multivariate adaptive
    regression splines, Annals of Statistics 19.
    """

    penalty_: float
    converged_: bool

    def __init__(
        self,
        penalty: float | str = "cv",
        *,
        n_pairs: int | str = 1,
        interactions: int | str = 0,
        cv: Any = None,
        classes: Any = None,
        free_middle: bool = False,
        monotone: Any = None,
        linear: Any = None,
        min_segment: int | None = None,
        new_levels: str = "error",
        n_bootstrap: int = 0,
        solver: str = "scan",
        epochs: int = 10_000,
        learning_rate: float = 0.01,
        validation_fraction: float | None = 0.2,
        patience: int = 200,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.penalty = penalty
        self.n_pairs = n_pairs
        self.interactions = interactions
        self.cv = cv
        self.classes = classes
        self.free_middle = free_middle
        self.monotone = monotone
        self.linear = linear
        self.min_segment = min_segment
        self.new_levels = new_levels
        self.n_bootstrap = n_bootstrap
        self.solver = solver
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the knots and slopes.

        Parameters
        ----------
        X : table
            Samples by features. It may have blanks and text columns.
        y : array
            Each sample's class.
        sample_weight : array
            How many times each row counts.
        groups : array, str or False
            Each row's subject, or the name of the column that holds it. The folds and the bootstrap
            keep a subject's rows together. By default, ids that repeat in a DataFrame's index or id
            column are used; False takes all rows to be independent.

        Returns
        -------
        NNMARSClassifier
            The model itself.
        """
        count = self.n_bootstrap
        if not isinstance(count, Integral) or not (
            count == 0 or MIN_RESAMPLES <= count <= MAX_RESAMPLES
        ):
            raise ValueError(
                f"n_bootstrap must be 0 or {MIN_RESAMPLES} to {MAX_RESAMPLES:,}, not {count!r}."
            )
        check_choice(self.new_levels, "new_levels", ("error", "average"))
        matrix, codes, weights = self._read_training_data(X, y, sample_weight)
        grouping = self._read_groups(X, groups, len(codes))
        return self._fit_encoded(matrix, codes, weights, grouping.codes if grouping else None)

    def _fit_encoded(
        self,
        matrix: np.ndarray,
        codes: np.ndarray,
        weights: np.ndarray | None,
        groups: np.ndarray | None,
    ) -> Self:
        trainer = Trainer(self, matrix, codes, weights)
        result = trainer.train(groups)
        self.penalty_, self.converged_ = result["penalty"], not result["separated"]
        if "penalties" in result:
            self.cv_penalties_, self.cv_loss_ = result["penalties"], result["held_out"]
        elif self.solver == "gradient":
            self.validation_loss_ = result["held_out"]
        if not self.converged_:
            warnings.warn(
                "Separation: some slopes grow without limit, so their size means nothing and no "
                "intervals are given. Use a positive penalty, or penalty='cv'.",
                ConvergenceWarning,
                stacklevel=3,
            )
        (curves, extents), resamples = trainer.curves(result), None
        if self.n_bootstrap and self.converged_:
            count, rng = int(self.n_bootstrap), np.random.default_rng(self.random_state)
            resamples = run_bootstrap(trainer, curves, groups, self.penalty_, count, rng)
        tallies = Tallies.of(curves, matrix, weights)
        self._adopt(Fitted(curves, result["thresholds"][0], extents, tallies, resamples))
        return self

    def _adopt(self, fitted: Fitted) -> None:
        curves, cuts, self.extents_, self.tallies_, self.bootstrap_ = fitted
        self.curves_, self.knots_, self.limits_ = curves, curves.knots, curves.limits
        self.slopes_, self.middle_slopes_ = curves.slopes[:, :2], curves.slopes[:, 2]
        self.intercept_ = -float(cuts[0]) if len(cuts) == 1 else 0.0
        self.thresholds_ = cuts + self.intercept_

    @property
    def terms_(self) -> list[str]:
        return self.encoder_.terms

    @property
    def missing_effects_(self) -> dict[str, float]:
        curves, names = self.curves_, self.encoder_.columns
        learned = np.flatnonzero(self.extents_.blank[curves.starts[:-1]])
        return {names[column]: float(curves.missing[column]) for column in learned}

    @property
    def interactions_(self) -> list[tuple[str, str]]:
        names = self.encoder_.columns
        return [(names[first], names[second]) for first, second in self.curves_.pairs]

    def _allows_blanks(self) -> bool:
        # A model file of version 1 does not hold the columns' average effects.
        return not (hasattr(self, "curves_") and np.isnan(self.curves_.averages[0]))

    def _fit_encoder(self, X: Any) -> tuple[FeatureEncoder, np.ndarray]:
        return FeatureEncoder.fit(X, blanks=True, codes=True)

    def _encode(self, X: Any) -> np.ndarray:
        self._check_fitted()
        current = self._allows_blanks()
        matrix = self.encoder_.transform(
            X,
            model=type(self).__name__,
            blanks=True,
            codes=True,
            new_levels=current and self.new_levels == "average",
        )
        if not current and (blank := np.isnan(matrix).any(axis=0)).any():
            names = listing(self.encoder_.columns[j] for j in np.flatnonzero(blank))
            raise ValueError(
                f"X has missing values in {names}, but this model was saved by ordhinge 0.1.0, "
                "which learned no effect for them. Fill them in, or fit the model again."
            )
        return matrix

    def _score(self, matrix: np.ndarray) -> np.ndarray:
        return self.intercept_ + self.curves_.score(matrix, thread_count(self.n_jobs))

    def contributions(self, X: Any) -> Any:
        """What each part of the model adds to the score of each row of `X`.

        Returns
        -------
        DataFrame or array
            A column for each of `terms_`, then "missing(x)" for each of `missing_effects_`, then
            "a:b" for each of `interactions_`. With `intercept_` they sum to the score.
        """
        matrix, curves = self._encode(X), self.curves_
        names, parts = list(self.terms_), [curves.by_term(matrix, thread_count(self.n_jobs))]
        for name, effect in self.missing_effects_.items():
            names.append(f"missing({name})")
            parts.append(effect * np.isnan(matrix[:, self.encoder_.columns.index(name)]))
        names += map(":".join, self.interactions_)
        parts += [curves.sum_extras(matrix, products) for products in curves.pairs.values()]
        values = np.column_stack(parts) if len(parts) > 1 else parts[0]
        if not is_pandas(X):
            return like_input(values, X)
        import pandas as pd

        return pd.DataFrame(values, index=X.index, columns=names)

    def importances(self, X: Any) -> "pd.Series":
        """How far each column, and each interaction, moves the scores of the rows of `X`.

        Returns
        -------
        Series
            The mean distance, in log odds, from the average effect in training; largest first.
        """
        from ordhinge.mars.report import departures

        sizes = departures(self, self._encode(X)).abs().mean().rename("importance")
        return sizes.sort_values(ascending=False, kind="stable")

    def summary(self, *, per: Any = 1, level: float = 0.95) -> "pd.DataFrame":
        """A row for each segment of each term: its ends, its rows, its slope and its odds ratio.

        The odds ratio is for a rise of `per` units: a number, a dict by column, or "auto" for a
        power of ten near each term's standard deviation. After a bootstrap, `low` and `high` bound
        it at `level`. Steps, blanks and products have rows too.
        """
        from ordhinge.mars.report import segment_table

        self._check_fitted()
        return segment_table(self, per, level)

    def knot_table(self, *, level: float = 0.95) -> "pd.DataFrame":
        """Each term's knots, blank where the curve does not bend.

        After a bootstrap it adds intervals at `level`, and whether a straight line does as well.
        """
        from ordhinge.mars.report import knot_table

        self._check_fitted()
        return knot_table(self, level)

    def formula(self, digits: int | None = None, *, all_blanks: bool = False) -> str:
        """The model as text. It equals `predict_proba`, unless `digits` rounds its numbers.

        It covers blanks in the columns that had some in training. `all_blanks` adds the average
        effects that stand in for any other blank, and for a level that training did not have.
        """
        from ordhinge.mars.formula import formula

        self._check_fitted()
        return formula(self, digits, all_blanks)

    def _get_state(self) -> dict[str, Any]:
        cuts = self.thresholds_ - self.intercept_
        fitted = Fitted(self.curves_, cuts, self.extents_, self.tallies_, self.bootstrap_)
        return {"penalty": self.penalty_, "converged": self.converged_, **fitted.to_state()}

    def _set_state(self, state: dict[str, Any]) -> None:
        self.penalty_, self.converged_ = float(state["penalty"]), bool(state["converged"])
        self._adopt(Fitted.from_state(state, self.encoder_))
