"""Cut each variable into ordered classes. Ties stay together, and zero is a class of its own."""

from statistics import NormalDist

import numpy as np

from ordhinge._backend import core

BLANK = core.latent.BLANK  # the code of a missing value; every class has a lower one

# A response has about eight classes of equal size. Latent scores need finer ones, above all in the
# tails, so theirs are equally wide on the normal scale.
RESPONSE_CUTS = np.arange(1, 8) / 8
SCORE_CUTS = np.array([NormalDist().cdf(z) for z in np.linspace(-2.2, 2.2, 23)])


def cut_into_classes(values: np.ndarray, *cuts: np.ndarray) -> list[np.ndarray]:
    """For each list of quantiles, the class codes of each row of `values`, from 0."""
    order = np.argsort(values, axis=1)  # blanks go last
    ordered = np.take_along_axis(values, order, axis=1)
    n, blank = values.shape[1], np.isnan(ordered)
    seen = np.maximum(n - blank.sum(axis=1, keepdims=True, dtype=np.int32), 1)
    steps = ordered[:, 1:] != ordered[:, :-1]
    places = np.arange(1, n, dtype=np.int32)
    first, end = np.zeros(values.shape, np.int32), np.full(values.shape, n, np.int32)
    first[:, 1:] = np.maximum.accumulate(steps * places, axis=1)
    end[:, -2::-1] = np.minimum.accumulate(np.where(steps, places, n)[:, ::-1], axis=1)
    beside_zero = steps & ((ordered[:, 1:] == 0) | (ordered[:, :-1] == 0))
    middle = first + end  # a run of ties falls into the class of its middle
    if blank.any():
        middle = np.minimum(middle * (n / seen), 2 * n - 1).astype(np.int32)

    found = []
    for quantiles in cuts:
        bins = quantiles.searchsorted(np.arange(2 * n) / (2 * n)).astype(np.int8)[middle]
        codes, labels = np.zeros(values.shape, np.uint8), np.empty(values.shape, np.uint8)
        np.cumsum((bins[:, 1:] != bins[:, :-1]) | beside_zero, axis=1, out=codes[:, 1:])
        codes[blank] = BLANK
        np.put_along_axis(labels, order, codes, axis=1)
        found.append(labels)
    return found


def class_tops(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each row of `values`, the largest value in each of its classes."""
    tops = np.zeros((len(values), BLANK + 1))
    places = classes + (BLANK + 1) * np.arange(len(values))[:, None]
    np.maximum.at(tops.ravel(), places.ravel(), np.nan_to_num(values).ravel())
    return tops[:, :BLANK]
