"""Ripley's K (Ripley 1976), as the share of pairs of points within a radius.

That is K divided by the region's area. Two samples of one region have the same area and the same edges, so the ratio
of their K needs neither an area nor an edge correction.
"""

import numpy as np
from scipy.spatial import KDTree


def pair_shares(points: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each radius, the share of pairs that lie within it, and its variance as a U-statistic (Hoeffding 1948)."""
    tree, n = KDTree(points), len(points)
    around = np.array([tree.query_ball_point(points, radius, return_length=True) - 1 for radius in radii]) / (n - 1)
    shares = around.mean(axis=1)
    return shares, 4 * around.var(axis=1) / n + 2 * shares / n**2
