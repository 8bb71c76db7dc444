"""Read tables of samples by variables from the files that users have."""

from ordhinge.data.read import read_table

__all__ = ["read_table"]
