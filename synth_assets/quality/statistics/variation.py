"""Total variation: the share of rows that would have to change level for two distributions to agree."""

import numpy as np
from numpy.typing import ArrayLike

from synth_assets.quality.statistics.noise import deviates, pooled

BINS = 12  # of a label in a joint table: with more, most cells would be empty and noise would swamp any difference


def total_variation(
    real: np.ndarray, synthetic: np.ndarray, n: ArrayLike, m: ArrayLike, risk: float
) -> tuple[np.ndarray, np.ndarray]:
    """The distance between shares along the last axis, and its noise for samples of `n` and `m` independent rows.

    The noise is the mean distance plus a Gaussian concentration bound (Borell 1975), in which no set of levels
    varies more than the one whose share is nearest a half.
    """
    n, m = np.asarray(n), np.asarray(m)
    shares = pooled(real, synthetic, n[..., None], m[..., None])
    mean = np.sqrt(shares * (1 - shares).clip(0) / (2 * np.pi)).sum(axis=-1)
    widest = shares.max(axis=-1).clip(0.5, 1)
    noise = (mean + deviates(2 * risk) * np.sqrt(widest * (1 - widest))) * np.sqrt(1 / n + 1 / m)
    return np.abs(real - synthetic).sum(axis=-1) / 2, noise


def level_shares(codes: np.ndarray, levels: int) -> np.ndarray:
    return np.bincount(codes, minlength=levels) / len(codes)


def joint_shares(first: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The joint table of one binned label with each column of `others`, flattened: (columns, BINS²)."""
    tables = [level_shares(first * BINS + column, BINS**2) for column in others.T]
    return np.reshape(tables, (others.shape[1], BINS**2))


def binned(real: np.ndarray, synthetic: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels with at most BINS levels each: in order of their frequency, levels are dealt round the bins."""
    results = np.empty(real.shape, np.uint8, "F"), np.empty(synthetic.shape, np.uint8, "F")
    for j, columns in enumerate(zip(real.T, synthetic.T, strict=True)):
        bins = np.argsort(np.argsort(-np.bincount(np.concatenate(columns)), kind="stable")) % BINS
        for result, column in zip(results, columns, strict=True):
            result[:, j] = bins[column]
    return results
