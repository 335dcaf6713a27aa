"""How close records or sites lie to real ones, beside how close they would lie by chance."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.neighbors import NearestNeighbors

NEAR = 0.25  # a near copy is this much closer to one real point than to the next (the ratio test of Lowe 2004)
TREE_DIMENSIONS = 6  # past it, a k-d tree is slower than comparing all pairs
CALIBRATION_NEIGHBOURS = 5
DIMENSION_PROBES = 200


def nearest(points: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Distances to each query's `k` nearest points, and their row numbers."""
    algorithm = "kd_tree" if points.shape[1] <= TREE_DIMENSIONS else "brute"
    return NearestNeighbors(n_neighbors=k, algorithm=algorithm).fit(points).kneighbors(queries)


def row_keys(rows: np.ndarray) -> np.ndarray:
    """64-bit hashes that are equal for equal rows, with NaN equal to NaN."""
    canonical = np.where(np.isnan(rows), np.nan, rows + 0.0)  # one NaN, and no negative zero
    return pd.util.hash_pandas_object(pd.DataFrame(canonical), index=False).to_numpy()


def repeated(keys: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Whether another unit has each row's key too: whether the row would look copied, had its unit been held out."""
    return pd.Series(units).groupby(keys).transform("nunique").to_numpy() > 1


def near_copies(distinct: np.ndarray, queries: np.ndarray, *, own: bool = False) -> np.ndarray:
    """Whether each query singles out one of the distinct points. With `own`, each is itself one, and is left out."""
    distances = nearest(distinct, queries, 2 + own)[0]
    return distances[:, -2] < NEAR * distances[:, -1]


def dimension(distinct: np.ndarray) -> float:
    """How many dimensions points really fill, from how the distance to neighbours grows (Farahmand et al. 2007)."""
    distances = nearest(distinct, distinct[:DIMENSION_PROBES], min(len(distinct), 17))[0]
    growth = np.median(distances[:, -1] / np.maximum(distances[:, distances.shape[1] // 4], np.finfo(float).eps))
    return float(np.log(4) / np.log(max(growth, 1.01)))


def closest_share(seen: np.ndarray, unseen: np.ndarray, queries: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """The share of queries nearer to a seen point than to an unseen one (Platzer and Reutterer 2021), and its error.

    Ties count half. The error is that of dealing the `units`, of the seen points and then the unseen, to the two
    sides at random: a unit that is nearest to many queries takes them all with it.
    """
    (a, first), (b, second) = nearest(seen, queries, 1), nearest(unseen, queries, 1)
    tied = np.isclose(a, b, rtol=1e-9, atol=0)
    drawn = np.bincount(units[np.where(a < b, first, second + len(seen))[~tied]]) / len(queries)
    return float(np.where(tied, 0.5, a < b).mean()), float(np.sqrt((drawn**2).sum()) / 2)


def membership_aucs(
    releases: list[np.ndarray], seen: np.ndarray, unseen: np.ndarray, population: np.ndarray
) -> list[float]:
    """For each release of synthetic records, how well nearness to one of them tells seen records from unseen ones.

    Each distance is divided by the record's distance to its neighbours in the `population`, which holds both sets,
    so that being in a crowd is not taken for having been seen (the calibrated attack of Chen et al. 2020).
    """
    targets = np.concatenate([seen, unseen])
    usual = nearest(population, targets, CALIBRATION_NEIGHBOURS + 1)[0].mean(axis=1)
    distances = np.array([nearest(release, targets, 1)[0][:, 0] for release in releases])
    ranks = rankdata(-distances / np.maximum(distances + usual, np.finfo(float).tiny), axis=1)
    return ((ranks[:, : len(seen)].mean(axis=1) - (len(seen) + 1) / 2) / len(unseen)).tolist()
