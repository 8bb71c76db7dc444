"""Each variable's link with the outcome on its own, adjusted for the covariates alone."""

import math

import numpy as np

from ordhinge._statistics import benjamini_hochberg, normal_tail


def marginal_q_values(
    terms: np.ndarray, columns: np.ndarray, residuals: np.ndarray, clumping: float, n_columns: int
) -> np.ndarray:
    """Score tests of whitened, adjusted terms against the outcome's residuals, for each column.

    The variance is the larger of the usual one and the sandwich, so neither a rare value nor a
    spread that follows a covariate makes a finding. A category takes its best level, by Bonferroni.
    """
    products = terms * residuals.astype(terms.dtype)
    usual = np.einsum("ji,ji->j", terms, terms) * np.mean(residuals**2)
    variance = np.maximum(usual, np.einsum("ji,ji->j", products, products)) * clumping
    z = abs(products.sum(axis=1)) / np.sqrt(variance + math.ulp(1))
    p_values = np.ones(n_columns)
    np.minimum.at(p_values, columns, 2 * normal_tail(z) * np.bincount(columns)[columns])
    tested = np.unique(columns)
    p_values[tested] = benjamini_hochberg(p_values[tested])
    return p_values
