"""The empirical variogram (Matheron 1963) of ranks, scaled so that unrelated points score 1."""

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import rankdata

MIN_PAIRS = 30  # the usual least for a lag (Journel and Huijbregts 1978)


def variograms(points: np.ndarray, values: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """(columns, lags): over the pairs further apart than the lag before and no further than this one; NaN if few."""
    distances = pdist(points)
    near = np.flatnonzero(distances <= lags[-1])
    lag = lags.searchsorted(distances[near])
    result = np.full((values.shape[1], len(lags)), np.nan)
    for row, ranks in zip(result, rankdata(values, axis=0, nan_policy="omit").T, strict=True):
        if np.nansum(ranks) and (variance := np.nanvar(ranks)):
            gaps = pdist(ranks[:, None], "sqeuclidean")[near]
            pairs = np.bincount(lag, ~np.isnan(gaps), len(lags))
            np.divide(
                np.bincount(lag, np.nan_to_num(gaps), len(lags)), 2 * variance * pairs, row, where=pairs >= MIN_PAIRS
            )
    return result
