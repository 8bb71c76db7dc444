"""Tell read counts and proportions from ratings and measurements.

A table that is taken for reads gets a depth of its own in the model, and filters for shallow
samples. If it is not, depth is left for a hidden factor to find.
"""

from typing import NamedTuple

import numpy as np

from ordhinge._inputs.options import check_choice

NORMALIZATIONS = ("auto", "size_factor", "clr", "none")

SKEWED = 0.6  # the coefficient of variation that abundances exceed and most measurements do not
_ACTIONS = {
    "size_factor": "Each sample was adjusted for its size factor",
    "clr": "Only the log-ratios within each sample were used",
    "none": "Values were used as they are",
}


class Normalization(NamedTuple):
    method: str  # "size_factor", "clr" or "none"
    reason: str  # a sentence for the user
    counts: bool  # whether row totals are read depths

    @property
    def relative(self) -> bool:
        """Whether only the ratios within a sample mean anything."""
        return self.method != "none"


def choose_normalization(values: np.ndarray, normalize: str) -> Normalization:
    """Check the method that the user named, or choose one from the whole, unfiltered table."""
    check_choice(normalize, "normalize", NORMALIZATIONS)
    values = np.where(blank, 0, values) if (blank := np.isnan(values)).any() else values
    negative = values.min(initial=0) < 0
    whole = not negative and all(np.all(rows == np.rint(rows)) for rows in _blocks(values))
    if normalize == "auto":
        finding, relative = ("has negative values", False) if negative else _look(values, whole)
        method = "size_factor" if relative else "none"
        reason = f"{_ACTIONS[method]}, as the table {finding}."
        return Normalization(method, reason, whole and relative)
    if negative and normalize != "none":
        raise ValueError(
            f"normalize={normalize!r} takes ratios of counts or proportions, but the table has "
            f"{np.sum(values < 0):,} negative values. If it has been transformed already, use "
            "normalize='none'."
        )
    return Normalization(
        normalize, f"{_ACTIONS[normalize]}, as asked.", whole and normalize != "none"
    )


def _blocks(values: np.ndarray) -> list[np.ndarray]:
    """A few rows at a time, so that no temporary is as large as the table."""
    return np.array_split(values, values.size // 2**16 + 1)


def _look(values: np.ndarray, whole: bool) -> tuple[str, bool]:
    """What a table with no negative value holds, and whether that is relative."""
    for axis in 0, 1:
        if not (filled := values.any(axis=1 - axis)).all():
            values = values.compress(filled, axis)
    top = values.max(initial=0)
    if all(np.all((rows == 0) | (rows == top)) for rows in _blocks(values)):
        return "holds presence and absence", False
    if whole:
        at_top = np.mean(values.max(axis=0) == top)
        if at_top > 0.5:
            return f"holds ratings that go up to {top:g}", False
        frequencies = np.sum(
            [
                np.bincount(np.minimum(rows, 11).astype(int).ravel(), None, 12)
                for rows in _blocks(values)
            ],
            axis=0,
        )[:11]
        sparse = frequencies[0] >= values.size / 4 and frequencies[1:].argmax() == 0
        if (
            equal_totals(values)
            or (sparse and at_top <= 0.1)
            or (top > 10 and (sparse or _skewed(values)))
        ):
            return "holds read counts", True
        return "holds ratings or measurements in whole numbers", False
    if equal_totals(values) or are_scaled_counts(values):
        return "holds proportions", True
    totals = values.sum(axis=1)
    shares = totals / (100 if top > 1 else 1)
    if shares.max() <= 1.01 and np.median(shares) >= (0.5 if _skewed(values) else 0.95):
        return "holds proportions that add up to less than the whole", True
    return "holds measurements", False


def equal_totals(values: np.ndarray) -> bool:
    """Equal to within 1%, and not merely because one large column hardly varies."""
    totals = values.sum(axis=1)
    equal = np.ptp(totals) <= 0.02 * totals.mean()
    return bool(equal and totals.std() <= np.sqrt(values.var(axis=0).sum()) / 2)


def _skewed(values: np.ndarray) -> bool:
    """By the median column's coefficient of variation, among its values above zero."""
    present = np.count_nonzero(values, axis=0)
    scaled = values / values.max(axis=0)
    squared = present * np.einsum("ij,ij->j", scaled, scaled) / scaled.sum(axis=0) ** 2 - 1
    return bool(np.median(squared[present >= min(10, present.max())]) >= SKEWED**2)


def are_scaled_counts(values: np.ndarray) -> bool:
    """Whether most samples are whole multiples of a unit of their own: one read's share."""
    # The rows that are looked at do not depend on their order.
    rows = values[np.argsort(values.max(axis=1))[:: max(1, len(values) // 50)]]
    units = []
    for row in filter(np.any, rows):
        distinct = np.unique(row[row > 0])
        small = distinct[distinct < 30 * distinct[0]] / distinct[0]  # rounding blurs larger ones
        if len(small) > 3 and np.all(abs(small - np.rint(small)) < 0.02):
            units.append(distinct[0])
    return len(set(units)) > max(2, len(rows) / 3)


def in_reads(values: np.ndarray) -> np.ndarray:
    """Proportions as counts: where some are zero, a sample's smallest is about one read."""
    return np.rint(values / values.min(1, where=values > 0, initial=np.inf, keepdims=True))
