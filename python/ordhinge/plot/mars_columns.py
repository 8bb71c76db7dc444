"""Which columns, levels and rows of an NN-MARS model the plots show."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ordhinge.mars.training import find_terms

if TYPE_CHECKING:
    from ordhinge.mars.classifier import NNMARSClassifier

MOST_POINTS = 3000
MOST_LEVELS = 12


def bulk(model: "NNMARSClassifier", column: int) -> tuple[float, float]:
    """The range of a column of numbers, less its far values."""
    term = model.curves_.starts[column]
    return model.extents_.minimum[term], model.extents_.maximum[term]


def level_shares(model: "NNMARSClassifier", column: int) -> np.ndarray:
    shares = model.extents_.mean[slice(*model.curves_.starts[column : column + 2])]
    return np.r_[1 - shares.sum(), shares][: len(model.encoder_.levels[column])]


def common_levels(model: "NNMARSClassifier", column: int) -> np.ndarray:
    """The codes of as many levels as a panel has room for."""
    return np.sort(np.argsort(-level_shares(model, column), kind="stable")[:MOST_LEVELS])


def strongest_columns(model: "NNMARSClassifier") -> np.ndarray:
    """The columns in order of how much their effects vary over their usual values."""
    curves, extents, spreads = model.curves_, model.extents_, []
    scores = np.linspace(-2, 2, 9)
    for column, term in enumerate(curves.starts[:-1]):
        if column in model.encoder_.levels:
            effects, shares = curves.level_effects(column)[:-2], level_shares(model, column)
        else:
            points = (extents.mean[term] + extents.scale[term] * scores).clip(*bulk(model, column))
            effects, shares = curves.along(term, points), np.exp(-(scores**2) / 2)
        spreads.append(shares @ abs(effects - shares @ effects / shares.sum()) / shares.sum())
    return np.argsort(-np.array(spreads), kind="stable")


def chosen_columns(model: "NNMARSClassifier", features: Any) -> np.ndarray:
    if not (listed := list(features) if np.ndim(features) else [features]):
        raise ValueError("features is empty.")
    encoder = model.encoder_
    return encoder.term_columns[[find_terms(encoder, name, "features")[0] for name in listed]]


def thinned(rows: np.ndarray) -> np.ndarray:
    """Evenly spaced rows, no more than can be told apart."""
    return rows[:: -(-len(rows) // MOST_POINTS)]
