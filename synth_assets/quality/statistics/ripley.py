"""Ripley's K (Ripley 1976), as the share of pairs of points within a radius.

That is K divided by the region's area. Two samples of one region have the same area and the same edges, so the ratio
of their K needs neither an area nor an edge correction.
"""

import numpy as np

from synth_assets.space.compiled import kernel


def pair_shares(points: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each radius, the share of pairs that lie within it, and its variance as a U-statistic (Hoeffding 1948)."""
    n = len(points)
    around = (_count_within(np.ascontiguousarray(points.T, float), np.square(radii, dtype=float)) - 1) / (n - 1)
    shares = around.mean(axis=1)
    return shares, 4 * around.var(axis=1) / n + 2 * shares / n**2


@kernel
def _count_within(axes: np.ndarray, squared_radii: np.ndarray) -> np.ndarray:
    """(radii, points), each point included. The radii hold up to a third of all pairs, so a tree would be slower."""
    size = axes.shape[1]
    counts, squares = np.zeros((len(squared_radii), size), np.int64), np.empty(size)
    for i in range(size):
        squares[:] = 0
        for axis in axes:
            for j in range(size):
                squares[j] += (axis[j] - axis[i]) ** 2
        for k, limit in enumerate(squared_radii):
            for j in range(size):
                counts[k, j] += squares[j] <= limit
    return counts
