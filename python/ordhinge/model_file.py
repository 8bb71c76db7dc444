"""Fitted models as versioned JSON. Loading one runs no code from the file."""

import json
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import ordhinge
from ordhinge._inputs import FeatureEncoder
from ordhinge._output import staged_file, to_plain, write_json

if TYPE_CHECKING:
    from ordhinge._estimator import Estimator
    from ordhinge.mars.classifier import NNMARSClassifier
    from ordhinge.ordinal.lasso import OrdinalLasso
    from ordhinge.ordinal.lasso_cv import OrdinalLassoCV
    from ordhinge.ordinal.mixed import OrdinalMixed
    from ordhinge.ordinal.regressor import OrdinalRegressor

    Model = NNMARSClassifier | OrdinalLasso | OrdinalLassoCV | OrdinalMixed | OrdinalRegressor

FORMAT = "ordhinge model"
VERSION = 2
_MODELS = ("NNMARSClassifier", "OrdinalLasso", "OrdinalLassoCV", "OrdinalMixed", "OrdinalRegressor")
# An option that a file lacks takes its default, except these, which decide what the model predicts.
# Each comes with the first version that has it.
_REQUIRED = {"link": 1, "family": 2, "formula": 2}


def save_model(model: "Estimator", path: str | PathLike[str]) -> None:
    kind = next(base for base in type(model).__mro__ if base.__name__ in _MODELS)
    parameters = {}
    for name in kind().get_params():
        with suppress(TypeError):  # a splitter or a generator has no bearing on predictions
            parameters[name] = to_plain(getattr(model, name))
    record = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"ordhinge {ordhinge.__version__}",
        "model": kind.__name__,
        "parameters": parameters,
        "inputs": model.encoder_.to_json(),
        "classes": model.ordered_classes_,
        "fitted": model._get_state(),
    }
    with staged_file(path) as staged:
        write_json(record, staged)


def load_model(path: str | PathLike[str]) -> "Model":
    """Open a model file. This runs no code from the file.

    Parameters
    ----------
    path : str or Path
        A file that a model's `save` wrote, or the `model.json` of a command.

    Returns
    -------
    estimator
        The fitted model, of the class that was saved. A file that is damaged, or whose format is
        newer than this ordhinge, raises a ValueError.

    Examples
    --------
    >>> import ordhinge as oh
    >>> X, y, *_ = oh.simulate.ordinal_regression(300, 4, coef=[1.5, -1])
    >>> model = oh.OrdinalLasso(penalty=0).fit(X, y)
    >>> model.save("model.json")
    >>> oh.load_model("model.json")
    OrdinalLasso(penalty=0)
    """
    try:
        record = json.loads(Path(path).expanduser().read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not an ordhinge model file, or is damaged: {error}") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise ValueError(f"{path} is not an ordhinge model file.")
    if record.get("version") not in range(1, VERSION + 1):
        raise ValueError(
            f"{path} has format version {record.get('version')!r}, but this ordhinge reads "
            f"versions up to {VERSION}. Upgrade ordhinge, or fit the model again."
        )
    try:
        return _restore(record)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"The model file {path} is damaged: {cause}.") from None


def read_array(
    state: dict[str, Any], name: str, shape: tuple[int | None, ...], *, finite: bool = True
) -> np.ndarray:
    """A saved array of floats, checked against `shape`, in which None stands for any length."""
    array = np.array(state[name], np.float64)
    if array.ndim != len(shape) or any(
        wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    ):
        raise ValueError(f"{name} has shape {array.shape}, not {shape}")
    if finite and not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite")
    return array


def _restore(record: dict[str, Any]) -> "Model":
    from ordhinge._links import FAMILIES, LINKS

    if record["model"] not in _MODELS:
        raise ValueError(f"{record['model']!r} is not a known model")
    model = getattr(ordhinge, record["model"])(**record["parameters"])
    options = model.get_params()
    for name, since in _REQUIRED.items():
        if record["version"] >= since and name in options and name not in record["parameters"]:
            raise KeyError(name)
    for name, known in ("link", LINKS), ("family", FAMILIES):
        if options.get(name, known[0]) not in known:
            raise ValueError(f"{options[name]!r} is not a known {name}")
    labels = list(record["classes"])
    if len(set(labels)) != len(labels) or len(labels) < 2:
        raise ValueError("it needs at least two distinct classes")
    classes = np.array(labels, object if any(isinstance(label, str) for label in labels) else None)
    model._describe_inputs(FeatureEncoder.from_json(record["inputs"]), classes)
    model._set_state(record["fitted"])
    # Thresholds have no order in other families, or where a term moves them by different amounts.
    ordered = options.get("family", "cumulative") == "cumulative" and not len(
        getattr(model, "_free", ())
    )
    if model.thresholds_.shape != (len(classes) - 1,) or (
        ordered and np.any(np.diff(model.thresholds_) < 0)
    ):
        raise ValueError("its thresholds are out of order, or do not match its classes")
    return model
