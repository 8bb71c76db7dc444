"""Selecting the variables that matter for an ordinal or binary outcome."""
