"""The held-out log-likelihood along a path."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ordhinge._backend import core, progress_bar
from ordhinge._links import family_probabilities
from ordhinge.ordinal.families import FamilyProblem, solve
from ordhinge.ordinal.problem import Problem
from ordhinge.ordinal.specification import Rows

PATH_TOLERANCE = 1e-6
_BATCH_CELLS = 2**27  # of the working copies that exist at once: 1 GB


@dataclass
class Fold:
    training: Any  # a Problem or a FamilyProblem
    rows: np.ndarray  # held out
    labels: np.ndarray  # of those rows, among the training classes
    weights: np.ndarray


class HeldOut(NamedTuple):
    mean: np.ndarray  # the log-likelihood for each unit of held-out weight, at each penalty
    std_error: np.ndarray  # of that mean, from its spread over the folds
    failures: int  # points of the folds' paths that did not converge


def held_out_log_likelihood(
    rows: Rows,
    splits: list[tuple[np.ndarray, np.ndarray]],
    penalties: np.ndarray,
    build: Callable[[Rows], Problem | FamilyProblem],
    threads: int,
) -> HeldOut:
    """Fit each split at the falling `penalties`. `build` makes the problem of a training part."""
    folds = _folds(rows, splits, build)
    batch_size = 1 if threads == 1 else max(1, _BATCH_CELLS // max(1, rows.matrix.size))
    results: list[tuple[np.ndarray, int]] = []
    totals = []
    with progress_bar(len(splits) * len(penalties), "point", None) as report:
        while batch := list(islice(folds, batch_size)):
            plain = isinstance(batch[0].training, Problem)
            scored = (core.regression.cross_validate if plain else _cross_validate)(
                rows.matrix,
                batch,
                penalties=penalties.tolist(),
                tolerance=PATH_TOLERANCE,
                threads=threads,
                progress=lambda done: report(len(results) * len(penalties) + done),
            )
            results.extend(scored)
            totals += [fold.weights.sum() for fold in batch]
            del batch
    if not results:
        raise ValueError(
            "No fold has two classes to train on and a row to test. Use criterion='bic' instead."
        )
    scores = np.array([sums for sums, _ in results]) / np.array(totals)[:, None]
    mean = np.average(scores, axis=0, weights=totals)
    variance = np.average((scores - mean) ** 2, axis=0, weights=totals) / max(1, len(totals) - 1)
    return HeldOut(mean, np.sqrt(variance), sum(failures for _, failures in results))


def _cross_validate(
    x: Any, folds: list[Fold], *, penalties: list[float], **options: Any
) -> list[tuple[np.ndarray, int]]:
    """Each fold's held-out log-likelihoods and failures, by the second solver."""
    results = []
    paths = solve([fold.training for fold in folds], penalties, **options)
    for fold, path in zip(folds, paths, strict=True):
        problem, held_out, sums = fold.training, x[fold.rows], []
        path = problem.to_data_units(path)
        path["coef"][:, problem.nonparallel] = 0
        scores, free = held_out @ path["coef"].T, held_out[:, problem.nonparallel]
        for thresholds, score, own in zip(
            path["thresholds"], scores.T, path["nonparallel_coef"], strict=True
        ):
            eta = thresholds - score[:, None] - free @ own
            found = family_probabilities(eta, problem.family, problem.link)
            sums.append(fold.weights @ np.log(found[np.arange(len(eta)), fold.labels] + 1e-300))
        results.append((np.array(sums), int(np.count_nonzero(path["status"]))))
    return results


def _folds(
    given: Rows,
    splits: list[tuple[np.ndarray, np.ndarray]],
    build: Callable[[Rows], Problem | FamilyProblem],
) -> Iterator[Fold]:
    """Each fold is standardised on its own training rows, as a fit to those alone would be."""
    codes = given.codes
    weights = np.ones(len(codes)) if given.weights is None else given.weights
    for train, test in splits:
        used = np.bincount(train, minlength=len(codes)) * weights
        present = np.bincount(codes, used) > 0
        # A class with no training rows is scored as the class below it (the lowest, as the one
        # above), which keeps every score finite and treats all penalties alike.
        labels = np.maximum(present.cumsum() - 1, 0).astype(np.int32)[codes]
        rows = test[weights[test] > 0]
        if present.sum() > 1 and len(rows):
            training = build(Rows(given.matrix, labels, used, None))
            yield Fold(training, rows, labels[rows], weights[rows])
