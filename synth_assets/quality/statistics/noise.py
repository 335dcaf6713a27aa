"""How far two samples of one population can differ by chance. `risk` is the probability of differing by more."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri
from scipy.stats import nbinom, rankdata


def deviates(risk: float) -> float:
    """The number of standard errors that a normal variable passes, in either direction, with this probability."""
    return float(-ndtri(risk / 2))


def share_noise(share: ArrayLike, n: ArrayLike, m: ArrayLike, risk: float) -> np.ndarray:
    """For the difference of two shares, with the Cornish-Fisher term for the skew of small counts."""
    share, a, b, z = np.asarray(share), 1 / np.asarray(n), 1 / np.asarray(m), deviates(risk)
    skew = (z**2 - 1) / 6 * np.abs((1 - 2 * share) * (a - b))
    return z * np.sqrt(share * (1 - share) * (a + b)) + skew + (a + b) / 2


def pooled(real: ArrayLike, synthetic: ArrayLike, n: ArrayLike, m: ArrayLike) -> np.ndarray:
    return (np.multiply(real, n) + np.multiply(synthetic, m)) / np.add(n, m)


def rate_not_excluded(rate: ArrayLike, n: np.ndarray | float, m: float, risk: float) -> np.ndarray:
    """The highest rate of a rare event in `m` rows that is compatible with `rate` in `n` others.

    Given the total of two Poisson counts, their split is binomial (Przyborowski and Wilenski 1940).
    """
    return np.minimum(nbinom.isf(risk, np.multiply(rate, n) + 1, n / (n + m)) / m, 1)


def crowding(units: np.ndarray) -> float:
    """How many rows the unit of a random row has."""
    return float((np.bincount(units) ** 2).sum() / max(len(units), 1)) or 1.0


def independent_rows(columns: np.ndarray, units: np.ndarray, *, ordered: bool = False) -> np.ndarray:
    """For each column, how many independent rows would tell as much as these do (Kish 1965)."""
    return len(units) / (1 + (crowding(units) - 1) * likeness(columns, units, ordered=ordered))


def likeness(values: np.ndarray, units: np.ndarray, *, ordered: bool) -> np.ndarray:
    """Each column's intraclass correlation: 1 if a unit's rows are all alike, 0 if they are as unlike as any two.

    Rows must be in random order.
    """
    order = np.argsort(units, kind="stable")
    same = np.diff(units[order]) == 0
    if not same.any():
        return np.zeros(values.shape[1])
    first, second = order[:-1][same], order[1:][same]
    scores = rankdata(values, axis=0, nan_policy="omit") if ordered else values

    def unlikeness(a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> np.ndarray:
        gaps = (a - b) ** 2 if ordered else (a != b).astype(float)
        return weights @ np.nan_to_num(gaps) / np.maximum(weights @ ~np.isnan(gaps), 1)

    within = unlikeness(scores[first], scores[second], np.bincount(units)[units[first]].astype(float))
    between = unlikeness(scores[:-1], scores[1:], np.ones(len(units) - 1))
    # What never varies in this sample would, in another, vary from unit to unit: each unit then counts as one row.
    unknown = (len(units) / (len(units) - same.sum()) - 1) / (crowding(units) - 1)
    return np.where(between > 0, 1 - within / np.maximum(between, 1e-300), unknown).clip(0, 1)
