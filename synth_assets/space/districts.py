"""Labels that are bound to place, such as postcodes, and the districts that they cut the map into."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial import KDTree

MIN_AGREEMENT = 0.8  # Cohen's kappa between a site's label and its nearest neighbour's


def find_districts(
    points: np.ndarray, labels: Mapping[str, np.ndarray], unit: np.ndarray, *, sites: int, units: int
) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels bound to place, and each distinct site's district. Districts too small for a cell join a neighbour."""
    district = np.zeros(len(points), np.int64)
    if not labels:
        return (), district
    nearest = KDTree(points).query(points, 2)[1][:, 1]
    bound = []
    for name, values in labels.items():
        codes = np.unique(values, return_inverse=True)[1]
        chance = ((np.bincount(codes) / len(codes)) ** 2).sum()
        if chance < 1 and (np.mean(codes == codes[nearest]) - chance) / (1 - chance) >= MIN_AGREEMENT:
            bound.append(name)
            district = np.unique(district * len(codes) + codes, return_inverse=True)[1]
    owners = np.bincount(np.unique(district * (unit.max() + 1) + unit) // (unit.max() + 1))
    large = ((np.bincount(district) >= sites) & (owners >= units))[district]
    if not large.any():
        return (), np.zeros_like(district)
    if not large.all():
        district[~large] = district[large][KDTree(points[large]).query(points[~large])[1]]
    return tuple(bound), district
