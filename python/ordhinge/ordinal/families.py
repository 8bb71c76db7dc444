"""A regression for the second solver, which fits what the path solver cannot.

That is any family, coefficients that differ between thresholds, factors penalised as wholes, sign
limits, random intercepts and thousands of classes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ordhinge._backend import core
from ordhinge.ordinal.design import Design
from ordhinge.ordinal.problem import STATUSES, Problem

EVERY_CUT = -1
MAX_FREE_COEFFICIENTS = 5000  # that no lasso holds at zero
TOLERANCE = 1e-9
Points = dict[str, np.ndarray]  # along a path, with a row for each point


@dataclass
class FamilyProblem:
    """The core reads the fields down to `values`. Rows are sorted by class, and standardised.

    Coefficient k multiplies column `columns[k]` of the design at the threshold `cuts[k]`.
    """

    design: Design
    labels: np.ndarray
    weights: np.ndarray
    family: str
    link: str
    columns: np.ndarray
    cuts: np.ndarray
    l1: np.ndarray  # as in `Problem`, but an infinite l1 holds a coefficient at its value
    l2: np.ndarray
    signs: np.ndarray
    joined: np.ndarray  # whether it is penalised as one with the coefficient before it
    groups: np.ndarray | None
    quadrature: tuple[np.ndarray, np.ndarray] | None  # gives the groups random intercepts
    values: np.ndarray | None  # where to start: thresholds, coefficients, and any intercepts' SD

    sources: np.ndarray  # the term that each column of the design holds
    nonparallel: np.ndarray  # the terms that may differ between thresholds
    means: np.ndarray  # of every term
    scales: np.ndarray
    rotations: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)  # see `_join`

    @classmethod
    def build(
        cls,
        matrix: Any,
        codes: np.ndarray,
        n_classes: int,
        *,
        weights: np.ndarray | None,
        family: str,
        penalised: bool,
        penalty_factor: np.ndarray,
        nonparallel: np.ndarray,
        parallel_factor: float,
        signs: np.ndarray,
        wholes: np.ndarray | None,
        groups: np.ndarray | None = None,
        **options: Any,
    ) -> Self:
        """The arrays of options have one entry for each term; `wholes` labels those to join.

        The other `options` go to `Problem.build`.
        """
        n_terms, n_cuts = matrix.shape[1], n_classes - 1
        sources = np.flatnonzero(penalty_factor != np.inf)
        matrix = matrix if len(sources) == n_terms else matrix[:, sources]
        factors = penalty_factor[sources]
        if not len(sources):  # the thresholds alone: a constant stands in, and is left out
            matrix, factors = np.zeros((len(codes), 1)), np.ones(1)
        base = Problem.build(
            matrix, codes, n_classes, weights=weights, penalty_factor=factors, **options
        )
        # A stable sort of 16-bit numbers takes linear time.
        order = base.labels.astype(np.uint16 if n_cuts < 2**16 else np.int32).argsort(kind="stable")
        rows = np.arange(len(codes)) if weights is None else np.flatnonzero(weights)
        joins = np.zeros(len(factors), bool)
        if penalised and wholes is not None and len(sources):
            joins = np.bincount(wholes)[wholes[sources]] > 1
        design = Design.of(matrix, base, rows, order, keep_dense=joins)
        if groups is not None:
            groups = (np.cumsum(np.bincount(groups[rows]) > 0) - 1)[groups[rows[order]]]
        means, scales = np.zeros(n_terms), np.ones(n_terms)
        means[sources], scales[sources] = design.means[: len(sources)], base.scales[: len(sources)]

        used = np.flatnonzero(base.l1 < np.inf)
        free = nonparallel[sources[used]] & (n_cuts > 1)
        shrunk = penalised & (base.radius_weights[used] > 0) & (parallel_factor < np.inf)
        columns, cuts = _layout(used[~free | shrunk], used[free], n_cuts)
        shares = np.where((cuts == EVERY_CUT) & np.isin(columns, used[free]), parallel_factor, 1.0)
        problem = cls(
            design=design,
            labels=base.labels[order],
            weights=np.ones(len(order)) if base.weights is None else base.weights[order],
            family=family,
            link=base.link,
            columns=columns,
            cuts=cuts,
            l1=penalised * shares * base.l1[columns],
            l2=penalised * shares * base.l2[columns],
            signs=signs[sources[columns]],
            joined=np.zeros(len(columns), bool),
            groups=groups,
            quadrature=None,
            values=None,
            sources=sources,
            nonparallel=sources[used[free]],
            means=means,
            scales=scales,
        )
        if (count := np.count_nonzero(problem.l1 == 0)) > MAX_FREE_COEFFICIENTS:
            raise ValueError(
                f"{count:,} coefficients with no lasso penalty are over the limit of "
                f"{MAX_FREE_COEFFICIENTS:,} for this kind of model. Use a lasso, or fewer terms."
            )
        if penalised and wholes is not None:
            problem._join(wholes, options["standardize"])
        return problem

    @property
    def n_cuts(self) -> int:
        return int(self.labels[-1])

    @property
    def terms(self) -> np.ndarray:
        """That of each coefficient."""
        return self.sources[self.columns]

    @property
    def coefficients(self) -> np.ndarray:
        assert self.values is not None
        return self.values[self.n_cuts :][: len(self.cuts)]

    @property
    def is_clustered(self) -> bool:
        return self.groups is not None and self.quadrature is None

    @property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    def _join(self, wholes: np.ndarray, standardize: bool) -> None:
        """Penalise each variable's coefficients by their length (Yuan and Lin 2006).

        To standardise is then to make its columns orthonormal, so that the fit does not depend on
        the reference level (Meier, van de Geer and Buehlmann 2008).
        """
        owners = np.where(self.l1 + self.l2 > 0, wholes[self.terms], -1)
        self.joined[1:] = (np.diff(owners) == 0) & (np.diff(self.cuts) == 0) & (owners[1:] >= 0)
        for owner in np.unique(owners[self.joined]):
            members = owners == owner
            if self.signs[members].any():
                raise ValueError("A factor that is penalised as a whole cannot have sign limits.")
            columns = np.unique(self.columns[members])
            places = self.design.places[columns]
            x, scales = self.design.dense[places], self.scales[self.sources[columns]]
            rows = x[:, : len(self.weights)]
            spreads, axes = np.linalg.eigh((rows * self.weights) @ rows.T / self.total_weight)
            real = spreads > 1e-10
            if standardize:
                rotation = axes[:, real] / np.sqrt(spreads[real]) @ axes[:, real].T
            else:
                rotation = np.diag(scales)
                self.l1[members] *= self.scales[self.terms[members]]
                self.l2[members] *= self.scales[self.terms[members]] ** 2
            self.design.dense[places] = rotation @ x
            self.rotations.append((self.sources[columns], rotation))
            self.l1[members] *= np.sqrt(real.sum())
        strength = self.l1 + self.l2
        if not np.allclose(strength[1:][self.joined[1:]], strength[:-1][self.joined[1:]]):
            raise ValueError("A factor that is penalised as a whole needs one penalty_factor.")

    def keeping(self, kept: np.ndarray) -> Self:
        """The problem with only some of its coefficients, by a mask."""
        values = self.values
        if values is not None:
            values = np.delete(values, self.n_cuts + np.flatnonzero(~kept))
        names = ("columns", "cuts", "l1", "l2", "signs", "joined")
        return replace(self, **{name: getattr(self, name)[kept] for name in names}, values=values)

    def within_limits(self) -> Self:
        """The fitted problem without the coefficients that a sign limit holds at zero."""
        return (
            self.keeping((self.signs == 0) | (self.coefficients != 0)) if self.signs.any() else self
        )

    def freeing(self, freed: np.ndarray) -> Self:
        """A fitted, unpenalised problem in which these shared coefficients may differ by cut."""
        assert self.values is not None
        picks, cuts = _layout(np.flatnonzero(~freed), np.flatnonzero(freed), self.n_cuts)
        places = np.r_[
            : self.n_cuts, self.n_cuts + picks, self.n_cuts + len(freed) : len(self.values)
        ]
        names = ("columns", "l1", "l2", "signs", "joined")
        return replace(
            self,
            **{name: getattr(self, name)[picks] for name in names},
            cuts=np.where(cuts == EVERY_CUT, self.cuts[picks], cuts),
            values=self.values[places],
        )

    def with_classes(self, count: int) -> Self:
        """A problem of shared coefficients, with its classes merged into at most `count`."""
        labels = merged_classes(np.bincount(self.labels, self.weights), count)[self.labels]
        return replace(self, labels=labels, values=None)

    def df_beyond(self, narrower: Self) -> int:
        """The coefficients that it has beyond a narrower problem, less those that are redundant."""

        def gain(first_cut: int) -> int:
            wide, narrow = (np.unique(p.columns[p.cuts >= first_cut]) for p in (self, narrower))
            return (
                self.design.rank(wide) - self.design.rank(narrow) if len(wide) > len(narrow) else 0
            )

        return gain(EVERY_CUT) + (self.n_cuts - 1) * gain(0)

    def to_data_units(self, points: Points) -> Points:
        """Adds thresholds, coef (each term's mean over thresholds), nonparallel_coef and radius."""
        values, shared, terms = points["values"], self.cuts == EVERY_CUT, self.terms
        found = values[:, self.n_cuts : self.n_cuts + len(terms)]
        coef = np.zeros((len(values), len(self.scales)))
        coef[:, terms[shared]] = found[:, shared]
        own = coef[:, self.nonparallel, None].repeat(self.n_cuts, axis=2)
        own[:, self.nonparallel.searchsorted(terms[~shared]), self.cuts[~shared]] += found[
            :, ~shared
        ]
        for members, rotation in self.rotations:
            coef[:, members] = coef[:, members] @ rotation
            if members[0] in self.nonparallel:
                places = self.nonparallel.searchsorted(members)
                own[:, places] = rotation @ own[:, places]
        radius = abs(found) @ (self.l1 + self.l2)
        coef /= self.scales
        own /= self.scales[self.nonparallel, None]
        coef[:, self.nonparallel] = 0
        shift = (coef @ self.means)[:, None] + self.means[self.nonparallel] @ own
        coef[:, self.nonparallel] = own.mean(axis=2)
        thresholds = values[:, : self.n_cuts] + shift
        return points | {
            "thresholds": thresholds,
            "coef": coef,
            "nonparallel_coef": own,
            "radius": radius,
        }


def solve(
    problems: Sequence[FamilyProblem],
    penalties: Sequence[float] = (0,),
    *,
    relative: bool = False,
    tolerance: float = TOLERANCE,
    threads: int = 1,
    progress: Callable[[int], None] | None = None,
) -> list[Points]:
    """Each problem's path. With `relative`, penalties are shares of the one at the first entry."""
    paths = core.families.solve(
        list(problems),
        penalties=list(penalties),
        relative=relative,
        tolerance=tolerance,
        threads=threads,
        progress=progress,
    )
    for problem, path in zip(problems, paths, strict=True):
        path["log_likelihood"] = -problem.total_weight * path.pop("loss")
    return paths


@dataclass
class Maximum:
    """A maximum of the likelihood; the problem's `values` are the estimates."""

    problem: FamilyProblem
    log_likelihood: float
    status: str
    thresholds_meet: bool

    @classmethod
    def of(cls, problem: FamilyProblem, path: Points) -> Self:
        values = path["values"][0].copy()
        if problem.quadrature is not None:
            values[-1] = abs(values[-1])  # the likelihood is even in the SD
        return cls(
            replace(problem, values=values),
            float(path["log_likelihood"][0]),
            str(STATUSES[path["status"][0]]),
            bool(path["thresholds_meet"][0]),
        )


def maximise(problems: Sequence[FamilyProblem], threads: int = 1) -> list[Maximum]:
    return list(map(Maximum.of, problems, solve(problems, threads=threads), strict=True))


def merged_classes(sizes: np.ndarray, count: int) -> np.ndarray:
    """A new code for each class, so that neighbours form at most `count` of about equal size."""
    middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
    return np.unique((count * middles).astype(int), return_inverse=True)[1].astype(np.int32)


def _layout(shared: np.ndarray, free: np.ndarray, n_cuts: int) -> tuple[np.ndarray, np.ndarray]:
    """One entry for each of `shared`, then one for each of `free` at every cut, and their cuts."""
    cuts = np.arange(n_cuts if len(free) else 0).repeat(len(free))
    return np.concatenate([shared, np.resize(free, len(cuts))]), np.concatenate(
        [np.full(len(shared), EVERY_CUT), cuts]
    )
