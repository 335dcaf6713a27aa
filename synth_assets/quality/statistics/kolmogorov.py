"""The two-sample Kolmogorov-Smirnov distance."""

import numpy as np


def ks_distance(a: np.ndarray, b: np.ndarray) -> float:
    """The largest gap between two empirical distribution functions, NaN aside; NaN if either sample is empty.

    SciPy's `ks_2samp` always computes a p-value too, which at these sizes takes far longer than the distance.
    """
    a, b = np.sort(a[~np.isnan(a)]), np.sort(b[~np.isnan(b)])
    if not len(a) or not len(b):
        return np.nan
    steps = np.concatenate([a, b])
    return float(np.abs(a.searchsorted(steps, "right") / len(a) - b.searchsorted(steps, "right") / len(b)).max())


def ks_noise(n: np.ndarray, m: np.ndarray, risk: float) -> np.ndarray:
    """Smirnov's limit. Ties only make the distance smaller."""
    return np.sqrt(np.log(2 / risk) / 2 * (1 / n + 1 / m))
