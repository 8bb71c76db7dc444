"""Move between NumPy and the containers of other libraries, without importing those libraries."""

import sys
from typing import Any

import numpy as np

MAX_SPARSE_CELLS = 2**29  # 4 GB once dense


def is_instance(value: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def is_pandas(value: object, name: str = "DataFrame") -> bool:
    return is_instance(value, "pandas", name)


def to_numpy(value: Any) -> np.ndarray:
    """`value` as a dense array, sharing its memory where that is possible."""
    if type(value) is np.ndarray:
        return value
    if is_instance(value, "torch", "Tensor"):
        tensor = value.detach().cpu().to_dense()
        narrow = tensor.is_floating_point() and tensor.element_size() < 4  # NumPy has no bfloat16
        return (tensor.float() if narrow else tensor).numpy(force=True)
    if is_sparse(value):
        if np.prod(value.shape, dtype=float) > MAX_SPARSE_CELLS:
            raise ValueError(
                f"A sparse matrix is made dense, and one of shape {value.shape} is over the limit "
                f"of {MAX_SPARSE_CELLS:,} cells. Leave out its rarest columns first."
            )
        return value.toarray()
    if is_instance(value, "numpy.ma", "MaskedArray") and np.ma.is_masked(value):
        return np.where(value.mask, np.nan, value.data.astype(object))
    array = np.asarray(value)
    if array.dtype.kind == "U" and isinstance(value, list | tuple):
        return np.array(value, dtype=object)  # or the numbers beside the text become text
    return array


def like_input(array: np.ndarray, X: object) -> Any:
    """`array` as a tensor on X's device if X is a tensor, and otherwise as it is.

    Floats take X's precision if that is single or double. Text labels stay in NumPy.
    """
    if not is_instance(X, "torch", "Tensor") or array.dtype.kind not in "biuf":
        return array
    torch: Any = sys.modules["torch"]
    source: Any = X
    follows = array.dtype.kind == "f" and source.dtype in (torch.float32, torch.float64)
    dtype = source.dtype if follows else None
    return torch.as_tensor(
        np.require(array, requirements=["C", "W"]), dtype=dtype, device=source.device
    )


def all_finite(array: np.ndarray) -> bool:
    """One pass and no temporary, unless the sum overflows."""
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.isfinite(array.sum()) or np.isfinite([array.min(), array.max()]).all())


def is_sparse(X: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def as_csc(X: Any) -> Any:
    """A sparse matrix of floats by column, in canonical form. X itself is left as it is."""
    matrix = X.tocsc()
    if matrix.dtype not in (np.float64, np.float32):
        matrix = matrix.astype(np.float64)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def as_floats(values: Any) -> np.ndarray:
    array = values if isinstance(values, np.ndarray) else values.to_numpy()
    if array.dtype == object:  # booleans beside numbers, or nullable columns
        array = values.astype(np.float64).to_numpy()
    clean = array.dtype in (np.float64, np.float32) and array.flags.aligned
    return array if clean else array.astype(np.float64)
