"""Tell read counts and proportions from ratings and measurements."""

from typing import NamedTuple

import numpy as np

from ordhinge._inputs.options import check_choice

NORMALIZATIONS = ("auto", "size_factor", "clr", "none")

_SKEWED = 0.6  # the coefficient of variation that abundances exceed and most measurements do not


class Normalization(NamedTuple):
    method: str  # "size_factor", "clr" or "none"
    reason: str  # a sentence for the user
    counts: bool  # whether row totals are read depths


def choose_normalization(values: np.ndarray, normalize: str) -> Normalization:
    """Check the method that the user named, or choose one from the whole, unfiltered table."""
    check_choice(normalize, "normalize", NORMALIZATIONS)
    if normalize == "none":
        return Normalization("none", "Values were used as they are, as asked.", False)
    if values.min() < 0:
        if normalize != "auto":
            raise ValueError(
                f"normalize={normalize!r} takes ratios of counts or proportions, but the table has "
                f"{np.sum(values < 0):,} negative values. If it has been transformed already, use "
                "normalize='none'."
            )
        return _as_they_are("has negative values")
    whole = bool(np.all(values == np.rint(values)))
    if normalize != "auto":
        return Normalization(normalize, f"{_ACTIONS[normalize]}, as asked.", whole)
    values = values[np.ix_(values.any(axis=1), values.any(axis=0))]
    if values.size == 0 or np.all((values == 0) | (values == values.max())):
        return _as_they_are("holds presence and absence")
    return _for_whole_numbers(values) if whole else _for_fractions(values)


_ACTIONS = {
    "size_factor": "Each sample was adjusted for its size factor",
    "clr": "Each sample was turned into centred log-ratios",
}


def _as_they_are(finding: str) -> Normalization:
    return Normalization("none", f"Values were used as they are, as the table {finding}.", False)


def _relative(finding: str, *, counts: bool) -> Normalization:
    reason = f"{_ACTIONS['size_factor']}, as the table {finding}."
    return Normalization("size_factor", reason, counts)


def _undecided(choices: str) -> ValueError:
    return ValueError(
        f"The table could hold {choices}, and that changes the network. Give "
        "normalize='size_factor' if only the ratios within a sample count, or normalize='none'."
    )


def _for_whole_numbers(values: np.ndarray) -> Normalization:
    top = values.max()
    at_top = np.mean(values.max(axis=0) == top)
    if at_top > 0.5:
        return _as_they_are(f"holds ratings that go up to {top:g}")
    if _equal_totals(values):
        return _relative("holds counts with equal totals", counts=True)
    frequencies = np.bincount(np.minimum(values, 11).astype(np.int8).ravel())[:11]
    sparse = frequencies[0] >= values.size / 4 and frequencies[1:].argmax() == 0
    if (sparse and (top > 10 or at_top <= 0.1)) or (top > 10 and _spread(values) >= _SKEWED):
        return _relative("holds read counts", counts=True)
    if (sparse or top > 10) and _rise_together(values):
        raise _undecided("either counts at varying depths, or ratings or measurements")
    return _as_they_are("holds ratings or measurements in whole numbers")


def _for_fractions(values: np.ndarray) -> Normalization:
    if _equal_totals(values):
        return _relative("holds proportions with equal totals", counts=False)
    if _scaled_counts(values):
        return _relative("holds counts scaled sample by sample", counts=False)
    totals = values.sum(axis=1)
    if totals.max() <= 1.01:
        whole, usual_share = 1, 0.5
    elif totals.max() <= 101 and values.max() > 1:
        whole, usual_share = 100, 0.7
    else:
        return _as_they_are("holds measurements")
    shares, skewed = totals / whole, _spread(values) >= _SKEWED
    if np.median(shares) >= (usual_share if skewed else 0.95):
        return _relative(f"holds parts of a total of {whole}, with some left out", counts=False)
    if skewed and shares.max() > 0.1 and (whole == 1 or _rise_together(values == 0)):
        raise _undecided(f"either some of the parts of a total of {whole}, or measurements")
    return _as_they_are("holds measurements")


def _equal_totals(values: np.ndarray) -> bool:
    """Equal to within 1%, and not merely because one large column hardly varies."""
    totals = values.sum(axis=1)
    unconstrained = np.sqrt(values.var(axis=0).sum())
    return bool(np.ptp(totals) <= 0.02 * totals.mean() and totals.std() <= unconstrained / 2)


def _spread(values: np.ndarray) -> float:
    """The median column's coefficient of variation, among its values above zero."""
    present = np.count_nonzero(values, axis=0)
    scaled = values / values.max(axis=0)
    squared = present * np.einsum("ij,ij->j", scaled, scaled) / scaled.sum(axis=0) ** 2 - 1
    telling = present >= min(10, present.max())
    return float(np.sqrt(max(0, np.median(squared[telling]))))


def _rise_together(values: np.ndarray) -> bool:
    """Whether the sum of the standardised columns has thrice the variance of independent ones."""
    deviations = values.std(axis=0)
    varying = deviations > 0
    return bool(np.var(values[:, varying] @ (1 / deviations[varying])) > 3 * varying.sum())


def _scaled_counts(values: np.ndarray) -> bool:
    """Whether most samples are whole multiples of a unit of their own: one read's share."""
    rows = values[:: max(1, len(values) // 50)]
    units = []
    for row in rows:
        distinct = np.unique(row[row > 0])
        small = distinct[distinct < 30 * distinct[0]] / distinct[0]  # rounding blurs larger ones
        if len(small) > 3 and np.all(abs(small - np.rint(small)) < 0.02):
            units.append(distinct[0])
    return len(set(units)) > max(2, len(rows) / 3)
