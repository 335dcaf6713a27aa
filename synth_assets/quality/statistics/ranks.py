"""Sampling noise of Spearman's correlation, pair by pair and over a whole matrix."""

import numpy as np
from scipy.stats import chi2, rankdata


def shared_rows(values: np.ndarray) -> np.ndarray:
    """For each pair of columns, the number of rows in which neither is NaN."""
    present = (~np.isnan(values)).astype(np.float32)
    return (present.T @ present).astype(float)


def spearman_variance(values: np.ndarray) -> np.ndarray:
    """The variance of each pair's correlation, times its number of rows.

    It is the larger of Bonett and Wright's (2000) figure for continuous columns and the delta method's on the ranks,
    which is far larger where both columns are mostly one value.
    """
    present = ~np.isnan(values)
    x = np.nan_to_num(rankdata(values, axis=0, nan_policy="omit") - (present.sum(axis=0) + 1) / 2)
    spread = np.sqrt((x**2).sum(axis=0) / np.maximum(present.sum(axis=0), 1))
    x /= np.where(spread > 0, spread, 1)
    squares, rows = x * x, np.maximum(shared_rows(values), 1)
    r = np.clip(x.T @ x / rows, -1, 1)
    m22, m31, m40 = squares.T @ squares / rows, (squares * x).T @ x / rows, (squares * squares).T @ present / rows
    delta = m22 * (1 + r**2 / 2) - r * (m31 + m31.T) + r**2 / 4 * (m40 + m40.T)
    return np.maximum(delta, (1 - r**2) ** 2 * (1 + r**2 / 2))


def frobenius_noise(variances: np.ndarray, correlation: np.ndarray, risk: float) -> float:
    """For the norm of a difference of matrices whose entries have these variances (NaN for those left out).

    The squared norm is taken as a scaled chi-square. Correlated columns err together, so it has no more degrees of
    freedom than the matrix has effective dimensions.
    """
    freedom = max(len(correlation) ** 2 / (correlation**2).sum() - 1, 1)
    return float(np.sqrt(np.nansum(variances) * chi2.isf(risk, freedom) / freedom))
