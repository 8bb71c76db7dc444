"""Penalised cumulative-link regression: the path and the estimators built on it."""
