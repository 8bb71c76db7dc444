"""NN-MARS as a scikit-learn classifier."""

import warnings
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ordhinge._backend import thread_count
from ordhinge._estimator import CumulativeClassifier
from ordhinge._inputs import encode_groups, is_pandas, like_input
from ordhinge.mars.bootstrap import MAX_RESAMPLES, MIN_RESAMPLES, N_POINTS, Bootstrap, run_bootstrap
from ordhinge.mars.curves import Curves, Extents
from ordhinge.mars.training import Trainer
from ordhinge.model_file import read_array

if TYPE_CHECKING:
    import pandas as pd


class NNMARSClassifier(CumulativeClassifier):
    """Logistic or ordinal regression in which each feature has two hinges with learned knots.

        score = intercept + sum over j of
                slopes[j, 0] [knots[j, 0] - x_j]+ + slopes[j, 1] [x_j - knots[j, 1]]+

    With two classes P(y = ordered_classes_[1]) = sigmoid(score), and with more
    P(y <= ordered_classes_[k]) = sigmoid(thresholds_[k] - score): a higher score means higher
    classes.

    Parameters
    ----------
    penalty : "cv" or float
        The fit minimises summed cross-entropy + penalty / 2 * |slopes|^2 on standardised features.
    cv : int, splitter or (train, test) pairs
        The folds that choose the penalty. They keep together the `groups` given to `fit`.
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
    middle_slopes_, intercept_, thresholds_, ordered_classes_, penalty_
    cv_penalties_, cv_loss_ : the penalties tried, and the held-out log-loss of each.
    validation_loss_ : the loss after each epoch of gradient descent.
    converged_ : False if the classes are separated and there is no penalty.
    """

    penalty_: float
    converged_: bool

    def __init__(
        self,
        penalty: float | str = "cv",
        *,
        cv: Any = 5,
        classes: Any = None,
        free_middle: bool = False,
        monotone: Any = None,
        linear: Any = None,
        min_segment: int | None = None,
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
        self.cv = cv
        self.classes = classes
        self.free_middle = free_middle
        self.monotone = monotone
        self.linear = linear
        self.min_segment = min_segment
        self.n_bootstrap = n_bootstrap
        self.solver = solver
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the knots and slopes. Rows of one group, such as a person, are never split."""
        count = self.n_bootstrap
        if not isinstance(count, Integral) or not (
            count == 0 or MIN_RESAMPLES <= count <= MAX_RESAMPLES
        ):
            raise ValueError(
                f"n_bootstrap must be 0 or {MIN_RESAMPLES} to {MAX_RESAMPLES:,}, not {count!r}."
            )
        matrix, codes, weights = self._read_training_data(X, y, sample_weight)
        groups = encode_groups(groups, len(codes))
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
                stacklevel=2,
            )
        resamples = None
        if count and self.converged_:
            rng = np.random.default_rng(self.random_state)
            resamples = run_bootstrap(trainer, matrix, groups, self.penalty_, int(count), rng)
        curves = Curves(result["knots"][0], result["slopes"][0])
        self._adopt(curves, result["thresholds"][0], trainer.extents(curves.knots), resamples)
        return self

    def _adopt(
        self, curves: Curves, cuts: np.ndarray, extents: Extents, resamples: Bootstrap | None = None
    ) -> None:
        """Become the model P(y <= j) = sigmoid(cuts[j] - curves)."""
        self.knots_ = curves.knots
        self.slopes_, self.middle_slopes_ = curves.slopes[:, :2].copy(), curves.slopes[:, 2].copy()
        self.extents_, self.bootstrap_ = extents, resamples
        self.intercept_ = -float(cuts[0]) if len(cuts) == 1 else 0.0
        self.thresholds_ = cuts + self.intercept_

    @property
    def terms_(self) -> list[str]:
        return self.encoder_.terms

    @property
    def curves_(self) -> Curves:
        return Curves(self.knots_, np.column_stack([self.slopes_, self.middle_slopes_]))

    def _score(self, matrix: np.ndarray) -> np.ndarray:
        return self.intercept_ + self.curves_.score(matrix, threads=thread_count(self.n_jobs))

    def contributions(self, X: Any) -> Any:
        """What each term adds to each row's score; with `intercept_` they sum to the score."""
        matrix = self._encode(X)
        values = self.curves_.score(matrix, per_term=True, threads=thread_count(self.n_jobs))
        if not is_pandas(X):
            return like_input(values, X)
        import pandas as pd

        return pd.DataFrame(values, index=X.index, columns=self.terms_)

    def summary(self, *, per: Any = 1, level: float = 0.95) -> "pd.DataFrame":
        """A row for each segment of each term: its ends, its rows, its slope and its odds ratio.

        The odds ratio is for a rise of `per` units: a number, a dict by column, or "auto" for a
        power of ten near each term's standard deviation. After a bootstrap, `low` and `high` bound
        it at `level`.
        """
        from ordhinge.mars.report import segment_table

        self._check_fitted()
        return segment_table(self, per, level)

    def knot_table(self, *, level: float = 0.95) -> "pd.DataFrame":
        """Each term's knots, blank where the curve does not bend.

        After a bootstrap it adds their intervals, and whether a straight line does as well.
        """
        from ordhinge.mars.report import knot_table

        self._check_fitted()
        return knot_table(self, level)

    def formula(self, digits: int | None = None) -> str:
        """The model as text. It equals `predict_proba`, unless `digits` rounds its numbers."""
        from ordhinge.mars.report import formula

        self._check_fitted()
        return formula(self, digits)

    def _get_state(self) -> dict[str, Any]:
        state = {
            **self.curves_._asdict(),
            "thresholds": self.thresholds_ - self.intercept_,
            "penalty": self.penalty_,
            "converged": self.converged_,
            "extents": self.extents_._asdict(),
        }
        if self.bootstrap_ is not None:
            resamples = self.bootstrap_
            state["bootstrap"] = {**resamples.curves._asdict(), "points": resamples.points}
        return state

    def _set_state(self, state: dict[str, Any]) -> None:
        terms, resamples = len(self.terms_), None

        def read_curves(record: dict[str, Any], *leading: int) -> Curves:
            knots = read_array(record, "knots", (*leading, terms, 2))
            if np.any(knots[..., 0] > knots[..., 1]):
                raise ValueError("a left knot lies above its right knot")
            return Curves(knots, read_array(record, "slopes", (*leading, terms, 3)))

        if saved := state.get("bootstrap"):
            points = read_array(saved, "points", (terms, N_POINTS))
            resamples = Bootstrap(read_curves(saved, len(saved["knots"])), points)
        extents = Extents(*(read_array(state["extents"], k, (terms,)) for k in Extents._fields))
        self.penalty_, self.converged_ = float(state["penalty"]), bool(state["converged"])
        self._adopt(
            read_curves(state), read_array(state, "thresholds", (None,)), extents, resamples
        )
