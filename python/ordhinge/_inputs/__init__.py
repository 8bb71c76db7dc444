"""Turn what users pass into checked arrays. Arrays of numbers need no library but NumPy."""

from ordhinge._inputs.arrays import is_pandas, like_input, to_numpy
from ordhinge._inputs.features import FeatureEncoder
from ordhinge._inputs.labels import BLANKS, listing
from ordhinge._inputs.rows import (
    MAX_CLASSES,
    check_row_order,
    check_vector,
    check_weights,
    encode_groups,
    encode_response,
)
from ordhinge._inputs.tables import as_pandas

__all__ = [
    "BLANKS",
    "MAX_CLASSES",
    "FeatureEncoder",
    "as_pandas",
    "check_row_order",
    "check_vector",
    "check_weights",
    "encode_groups",
    "encode_response",
    "is_pandas",
    "like_input",
    "listing",
    "to_numpy",
]
