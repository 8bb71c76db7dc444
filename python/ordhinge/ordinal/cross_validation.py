"""The held-out log-likelihood along a path."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ordhinge._backend import core, progress_bar
from ordhinge.ordinal.problem import Problem

PATH_TOLERANCE = 1e-6
_BATCH_CELLS = 2**27  # of the working copies that exist at once: 1 GB


@dataclass
class Fold:
    training: Problem
    rows: np.ndarray  # held out
    labels: np.ndarray  # of those rows, among the training classes
    weights: np.ndarray


class HeldOut(NamedTuple):
    mean: np.ndarray  # the log-likelihood for each unit of held-out weight, at each penalty
    std_error: np.ndarray  # of that mean, from its spread over the folds
    failures: int  # points of the folds' paths that did not converge


def held_out_log_likelihood(
    matrix: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray | None,
    splits: list[tuple[np.ndarray, np.ndarray]],
    penalties: np.ndarray,
    options: dict[str, Any],
) -> HeldOut:
    """Fit each split at the falling `penalties`. `options` go to `Problem.build`."""
    folds = _folds(matrix, codes, weights, splits, options)
    threads = options["threads"]
    batch_size = 1 if threads == 1 else max(1, _BATCH_CELLS // matrix.size)
    results: list[tuple[np.ndarray, int]] = []
    totals = []
    with progress_bar(len(splits) * len(penalties), "point", None) as report:
        while batch := list(islice(folds, batch_size)):
            scored = core.regression.cross_validate(
                matrix,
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


def _folds(
    matrix: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray | None,
    splits: list[tuple[np.ndarray, np.ndarray]],
    options: dict[str, Any],
) -> Iterator[Fold]:
    """Each fold is standardised on its own training rows, as a fit to those alone would be."""
    weights = np.ones(len(codes)) if weights is None else weights
    for train, test in splits:
        used = np.bincount(train, minlength=len(codes)) * weights
        present = np.bincount(codes, used) > 0
        # A class with no training rows is scored as the class below it (the lowest, as the one
        # above), which keeps every score finite and treats all penalties alike.
        labels = np.maximum(present.cumsum() - 1, 0).astype(np.int32)[codes]
        rows = test[weights[test] > 0]
        if (n_classes := int(present.sum())) > 1 and len(rows):
            yield Fold(
                Problem.build(matrix, labels, n_classes, weights=used, **options),
                rows,
                labels[rows],
                weights[rows],
            )
