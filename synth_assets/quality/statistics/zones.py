"""Zones that hold equal shares of a set of points: a k-d tree's leaves (Bentley 1975)."""

import numpy as np


def zones(reference: np.ndarray, others: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """The zone, below 2**depth, of each point of both sets. `zone >> 1` is its zone one level up."""
    both, n = np.concatenate([reference, others]), len(reference)
    zone = np.zeros(len(both), np.int64)
    for level in range(depth):
        parents, zone = zone, zone * 2
        for parent in range(2**level):
            rows = np.flatnonzero(parents == parent)
            own = both[rows[rows < n]]
            if len(own):
                axis = own.std(axis=0).argmax()
                zone[rows] += both[rows, axis] > np.median(own[:, axis])
    return zone[:n], zone[n:]
