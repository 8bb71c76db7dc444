"""All that a fit learns, and its form in a model file."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ordhinge._inputs import FeatureEncoder
from ordhinge.mars.bootstrap import N_POINTS, RESAMPLED, Bootstrap
from ordhinge.mars.curves import Curves, Extents, Tallies
from ordhinge.mars.pieces import read_extras
from ordhinge.model_file import read_array

_ADDED = {"limits", "averages", "missing", "extras", "weights", "tallies"}  # since version 1


class Fitted(NamedTuple):
    """The model P(y <= j) = sigmoid(cuts[j] - curves), and what its tables need."""

    curves: Curves
    cuts: np.ndarray
    extents: Extents
    tallies: Tallies
    bootstrap: Bootstrap | None = None

    def to_state(self) -> dict[str, Any]:
        curves = self.curves
        state = {
            **{name: getattr(curves, name) for name in RESAMPLED},
            "limits": curves.limits if np.isfinite(curves.limits).all() else None,
            "averages": curves.averages if np.isfinite(curves.averages).all() else None,
            "extras": [[list(piece) for piece in extra] for extra in curves.extras],
            "thresholds": self.cuts,
            "extents": self.extents._asdict(),
            "tallies": self.tallies._asdict(),
        }
        if self.bootstrap is not None:
            resampled = {name: getattr(self.bootstrap.curves, name) for name in RESAMPLED}
            state["bootstrap"] = {**resampled, "points": self.bootstrap.points}
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any], encoder: FeatureEncoder) -> Fitted:
        if not _ADDED & state.keys():
            state = _from_version_1(state, encoder)
        terms, extras = len(encoder.terms), read_extras(state["extras"], encoder.n_columns)

        def read_resampled(record: dict[str, Any], *leading: int) -> dict[str, Any]:
            shapes = (terms, 2), (terms, 3), (encoder.n_columns,), (len(extras),)
            found = {
                name: read_array(record, name, (*leading, *shape))
                for name, shape in zip(RESAMPLED, shapes, strict=True)
            }
            if np.any(found["knots"][..., 0] > found["knots"][..., 1]):
                raise ValueError("a left knot lies above its right knot")
            return found

        limits, averages = np.tile([-np.inf, np.inf], (terms, 1)), np.full(terms, np.nan)
        if state["limits"] is not None:
            limits = read_array(state, "limits", (terms, 2))
        if state["averages"] is not None:
            averages = read_array(state, "averages", (terms,))
        if np.any(limits[:, 0] > limits[:, 1]):
            raise ValueError("a lower limit lies above its upper limit")
        curves = Curves(
            encoder, limits=limits, averages=averages, extras=extras, **read_resampled(state)
        )
        bootstrap = None
        if saved := state.get("bootstrap"):
            resamples = replace(curves, **read_resampled(saved, len(saved["knots"])))
            bootstrap = Bootstrap(resamples, read_array(saved, "points", (terms, N_POINTS)))
        return cls(
            curves,
            read_array(state, "thresholds", (None,)),
            Extents(*(read_array(state["extents"], k, (terms,)) for k in Extents._fields)),
            Tallies(*(read_array(state["tallies"], k, (len(extras),)) for k in Tallies._fields)),
            bootstrap,
        )


def _from_version_1(state: dict[str, Any], encoder: FeatureEncoder) -> dict[str, Any]:
    """Such a model has no blanks or extra terms, and its curves go on in straight lines."""

    def plain(*leading: int) -> dict[str, Any]:
        return {
            "missing": np.zeros((*leading, encoder.n_columns)),
            "weights": np.zeros((*leading, 0)),
        }

    state = state | plain() | {"limits": None, "averages": None, "extras": []}
    state["tallies"] = {name: [] for name in Tallies._fields}
    state["extents"] = {**state["extents"], "blank": np.zeros(len(encoder.terms))}
    if saved := state.get("bootstrap"):
        state["bootstrap"] = saved | plain(len(saved["knots"]))
    return state
