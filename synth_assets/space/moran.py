"""Moran's I (Moran 1950) on ranks, with equal weights on each point's nearest neighbours."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.stats import rankdata

NEIGHBOURS = 8
TIE_BREAK = 1e-9  # of the extent: far below any survey's precision, far above float64's


def nearest_neighbours(points: np.ndarray, k: int = NEIGHBOURS) -> np.ndarray:
    """Each point's `k` nearest others (all others, if there are fewer), as an (n, k) array of row numbers.

    Coincident points are parted by a fixed random nudge. Otherwise a point could be its own neighbour, and all the
    points of a pile would choose the same few, by their order in the table.
    """
    k = min(k, len(points) - 1)
    if k < 1:
        return np.empty((len(points), 0), dtype=np.intp)
    centred = points - points.mean(axis=0)
    nudged = centred + np.random.default_rng(0).normal(0, TIE_BREAK * (np.ptp(centred) or 1.0), points.shape)
    return KDTree(nudged).query(nudged, list(range(2, k + 2)))[1]


def morans_i_with_variance(values: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """I for each column of an (n, d) array, and its variance over samples of this size from the same region.

    Pairs with a NaN are left out; a column with nothing to compare gives 0. The variance sums each row's squared
    influence. Like any jackknife it errs high (Efron and Stein 1981), here by a factor of 1.5 to 3.
    """
    n, k = neighbours.shape
    links = sparse.csr_array((np.ones(n * k), neighbours.ravel(), np.arange(n + 1) * k), shape=(n, n))
    links = links + links.T
    present = ~np.isnan(values)
    count = np.maximum(present.sum(axis=0), 1)
    scores = np.nan_to_num(rankdata(values, axis=0, nan_policy="omit") - (count + 1) / 2)
    spread = np.sqrt((scores**2).sum(axis=0) / count)
    scores /= np.where(spread > 0, spread, 1)

    products = scores * (links @ scores)
    degrees = present * (links @ present.astype(float))
    ends = np.maximum(degrees.sum(axis=0), 1)
    moran = products.sum(axis=0) / ends
    influence = 2 * (products - moran * degrees) / ends - moran * (scores**2 - present) / count
    return moran, (influence**2).sum(axis=0)


def agreement_with_variance(codes: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """I for each column of labels' codes: how far neighbours share a level, from chance at 0 to always at 1."""
    codes = np.nan_to_num(codes, nan=-1)
    chance = np.array([((np.unique(column, return_counts=True)[1] / len(codes)) ** 2).sum() for column in codes.T])
    excess = ((codes[neighbours] == codes[:, None]).mean(1) - chance) / (1 - chance + 1e-12)
    return excess.mean(0), 2 * excess.var(0) / len(codes)
