"""Recognise other libraries' data frames, without importing those libraries or pandas."""

from typing import Any

import numpy as np

from ordhinge._inputs.arrays import is_instance, is_pandas


def as_pandas(value: Any) -> Any:
    """Another library's data frame or series, or an AnnData object, as pandas holds it.

    Anything else passes through, and no library is imported for it.
    """
    if type(value) is np.ndarray or is_pandas(value) or is_pandas(value, "Series"):
        return value
    if is_instance(value, "anndata", "AnnData"):
        from ordhinge._inputs.frames import from_anndata

        return from_anndata(value)
    if any(hasattr(type(value), name) for name in ("__arrow_c_stream__", "columns", "to_pandas")):
        from ordhinge._inputs.frames import from_narwhals

        return from_narwhals(value)
    return value
