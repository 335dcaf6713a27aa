"""Spearman's correlation, and the Gaussian latent correlation that realises it when values are tied.

A column's mid-rank is a step function of its latent normal. Expanded in Hermite polynomials with coefficients a and b,
two such functions have the correlation Σ aₖ·bₖ·ρᵏ at a latent correlation ρ (Mehler's formula).
"""

from collections.abc import Sequence

import numpy as np
from numba import njit
from scipy.special import ndtri

TERMS = 4096  # the slowest series, of two equal flags at ρ = 1, is then about 0.01 short
STEP_WIDTH = 0.02  # steps this near on the latent scale are merged, so that cost does not grow with distinct values
NEGLIGIBLE = 1e-7  # ρᵏ at which a series is cut
BISECTIONS = 24
PLATEAU = 0.02  # share of the highest attainable correlation that is given up to stay clear of a latent ±1


def spearman(values: np.ndarray) -> np.ndarray:
    """Rank correlations of the columns of an (n, d) array, each pair ranked over the rows in which neither is NaN.

    Ties get their mid-rank. A pair in which either column is constant scores 0.
    """
    n, d = values.shape
    present = ~np.isnan(values.T)
    codes = np.full((d, n), -1, np.int32)
    for j in range(d):
        codes[j, present[j]] = np.unique(values[present[j], j], return_inverse=True)[1]

    result = np.zeros((d, d))
    complete = present.all(axis=1)
    ranks = np.empty((complete.sum(), n))
    for rank, code in zip(ranks, codes[complete], strict=True):
        counts = np.bincount(code)
        rank[:] = (2 * counts.cumsum() - counts - n)[code]
    products = ranks @ ranks.T
    scale = np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    result[np.ix_(complete, complete)] = products / np.maximum(scale, 1)

    for i, j in zip(*np.nonzero(np.triu(~np.outer(complete, complete), 1)), strict=True):
        result[i, j] = result[j, i] = _spearman_of_shared_rows(codes[i], codes[j])
    np.fill_diagonal(result, 1.0)
    return result.clip(-1, 1)


@njit(cache=True, nogil=True)
def _spearman_of_shared_rows(a: np.ndarray, b: np.ndarray) -> float:
    counts_a, counts_b = np.zeros(len(a), np.int32), np.zeros(len(b), np.int32)
    for row in range(len(a)):
        if a[row] >= 0 and b[row] >= 0:
            counts_a[a[row]] += 1
            counts_b[b[row]] += 1
    scale = np.sqrt(_counts_to_centred_ranks(counts_a) * _counts_to_centred_ranks(counts_b))
    product = 0.0
    for row in range(len(a)):
        if a[row] >= 0 and b[row] >= 0:
            product += float(counts_a[a[row]]) * counts_b[b[row]]
    return product / max(scale, 1.0)


@njit(cache=True, nogil=True)
def _counts_to_centred_ranks(counts: np.ndarray) -> float:
    """Overwrite each value's count with twice its centred mid-rank. Returns the rows' sum of squared ranks."""
    below, squares = -counts.sum(), 0.0
    for value, count in enumerate(counts):
        counts[value] = below + count
        squares += count * float(below + count) ** 2
        below += 2 * count
    return squares


def latent_correlation(target: np.ndarray, shares: Sequence[np.ndarray]) -> np.ndarray:
    """Pair by pair, the latent correlation whose Spearman is `target`, or as near as ties allow. May need repair.

    `shares[j]` holds column j's probability of each distinct value, in ascending order of value.
    """
    return _map_pairs(np.ascontiguousarray(target, float), _coefficients(shares), True)


def realised_spearman(latent: np.ndarray, shares: Sequence[np.ndarray]) -> np.ndarray:
    """The Spearman matrix of columns with these shares, drawn from a Gaussian copula with this correlation."""
    return _map_pairs(np.ascontiguousarray(latent, float), _coefficients(shares), False)


def _coefficients(shares: Sequence[np.ndarray]) -> np.ndarray:
    """Hermite coefficients 1 to TERMS of each column's standardised mid-rank."""
    result = np.zeros((len(shares), TERMS))
    for row, column in zip(result, shares, strict=True):
        share = column[column > 0] / column.sum()
        if len(share) < 2:
            continue
        at = ndtri(share.cumsum()[:-1].clip(1e-15, 1 - 1e-15))
        rise = (share[:-1] + share[1:]) / 2
        step = np.unique(np.floor(at / STEP_WIDTH), return_inverse=True)[1]
        height = np.bincount(step, rise)
        deviation = np.sqrt((1 - (share**3).sum()) / 12)
        row[:] = _hermite(np.bincount(step, rise * at) / height, height / deviation)
    # Fading the last half out stops the cut series from ringing near ρ = ±1.
    return result * np.sin(np.pi / 2 * np.linspace(2, 0, TERMS).clip(max=1))


@njit(cache=True, nogil=True)
def _hermite(at: np.ndarray, height: np.ndarray) -> np.ndarray:
    """A unit step at t has φ(t)·hₖ₋₁(t)/√k as its kth coefficient, where h are the orthonormal polynomials."""
    result = np.empty(TERMS)
    previous, current = np.zeros(len(at)), height * np.exp(-(at**2) / 2) / np.sqrt(2 * np.pi)
    for k in range(1, TERMS + 1):
        scale, lag = 1 / np.sqrt(k), np.sqrt(k - 1)
        result[k - 1] = current.sum() * scale
        for i in range(len(at)):
            previous[i], current[i] = current[i], (at[i] * current[i] - lag * previous[i]) * scale
    return result


@njit(cache=True, nogil=True)
def _map_pairs(matrix: np.ndarray, coefficients: np.ndarray, invert: bool) -> np.ndarray:
    result = np.eye(len(matrix))
    for i in range(len(matrix)):
        for j in range(i):
            terms = coefficients[i] * coefficients[j]
            result[i, j] = result[j, i] = _solve(terms, matrix[i, j]) if invert else _series(terms, matrix[i, j])
    return result


@njit(cache=True, nogil=True)
def _series(terms: np.ndarray, rho: float) -> float:
    total, power = 0.0, rho
    for term in terms:
        if abs(power) < NEGLIGIBLE:
            break
        total += term * power
        power *= rho
    return total


@njit(cache=True, nogil=True)
def _solve(terms: np.ndarray, target: float) -> float:
    sign = np.sign(target)
    bound = sign * _series(terms, sign)
    if bound <= 0:
        return 0.0
    # Two rare flags that exclude each other are at their bound from ρ = −0.7 on. Answering −1 would realise
    # nothing more, and the repair would make every other pair pay for it.
    goal = min(abs(target), bound * (1 - PLATEAU * (1 - bound)))
    low, high = 0.0, 1.0
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        if sign * _series(terms, sign * middle) < goal:
            low = middle
        else:
            high = middle
    return sign * high
