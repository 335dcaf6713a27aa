"""The neighbourhood field: smooth standard normal noise that depends only on position and seed.

It interpolates hashed values at the corners of a triangular lattice. Two lattices, an octave apart, are blended so
that the grain follows the local spacing of real sites: fine in towns and coarse in the country. Tiles play no part.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from synth_assets.space.compiled import kernel, random_bits
from synth_assets.space.placement import Cells

PITCH_IN_RADII = 2.0
GRAIN_NEIGHBOURS = 5
TABLE_SIZE = 4096
_NORMALS = np.random.default_rng(0).permutation(ndtri((np.arange(TABLE_SIZE) + 0.5) / TABLE_SIZE)).astype(np.float32)
_STREAM_STRIDE = 1531  # odd, so that each stream reads the table at a shift of its own
CORNERS = 6


@dataclass(frozen=True)
class Field:
    """The lattice corners around each of some points."""

    corners: np.ndarray  # (CORNERS, points) hashes
    weights: np.ndarray  # (CORNERS, points), whose squares sum to 1

    def take(self, rows: np.ndarray) -> "Field":
        return Field(self.corners.take(rows, axis=1), self.weights.take(rows, axis=1))

    def blend(self, noise: np.ndarray, stream: int, share: float) -> None:
        """Make `share` of the variance of standard normal `noise` come from the field. Streams are independent."""
        own, shared = np.float32(np.sqrt(1 - share)), np.float32(np.sqrt(share))
        _blend(noise, self.corners, self.weights, _NORMALS, np.uint32(stream * _STREAM_STRIDE), own, shared)


def field_octaves(cells: Cells) -> np.ndarray:
    """The base-2 logarithm of the lattice's pitch at each cell, smoothed over its neighbours."""
    near = cells.index.query(cells.index.data, range(1, min(GRAIN_NEIGHBOURS, cells.index.n) + 1))[1]
    octaves = np.zeros(len(cells))
    octaves[cells.on_map] = np.log2(PITCH_IN_RADII * cells.radii[cells.on_map])[near].mean(1)
    return octaves


def field_at(east: np.ndarray, north: np.ndarray, octave: np.ndarray, key: np.uint64) -> Field:
    return Field(*_corners(east, north, octave, key))


@kernel
def _corners(east: np.ndarray, north: np.ndarray, octave: np.ndarray, key: np.uint64) -> tuple[np.ndarray, np.ndarray]:
    size = len(east)
    corners, weights = np.empty((CORNERS, size), np.uint16), np.empty((CORNERS, size), np.float32)
    per_unit, last, scale = np.empty(size), np.nan, 0.0
    for i in range(size):
        if octave[i] != last:
            last = octave[i]
            scale = 2.0 ** -np.floor(last)
        per_unit[i] = scale
    for coarse in range(2):
        for i in range(size):
            level = np.floor(octave[i])
            share = octave[i] - level if coarse else 1 - (octave[i] - level)
            scale = per_unit[i] * (0.5 if coarse else 1.0)
            u, v = (east[i] - north[i] * 0.57735) * scale, north[i] * 1.1547 * scale
            if not abs(u) + abs(v) < 1e15:  # no location, or a placeholder: a corner of the row's own
                u, v = np.float64(i), 1e15
            a, b = np.floor(u), np.floor(v)
            du, dv = u - a, v - b
            upper = du + dv > 1
            w0, w1, w2 = abs(1 - du - dv), (1 - dv if upper else du), (1 - du if upper else dv)
            norm = np.sqrt(np.float32(share / (w0 * w0 + w1 * w1 + w2 * w2)))
            base = np.int64(a) * 73856093 + np.int64(b) * 2654435761 + (np.int64(level) + coarse) * 1099511628211
            corners[3 * coarse, i] = random_bits(key, base + (73856093 + 2654435761 if upper else 0))
            corners[3 * coarse + 1, i] = random_bits(key, base + 73856093)
            corners[3 * coarse + 2, i] = random_bits(key, base + 2654435761)
            weights[3 * coarse, i] = w0 * norm
            weights[3 * coarse + 1, i] = w1 * norm
            weights[3 * coarse + 2, i] = w2 * norm
    return corners, weights


@kernel
def _blend(
    noise: np.ndarray,
    corners: np.ndarray,
    weights: np.ndarray,
    normals: np.ndarray,
    shift: np.uint32,
    own: np.float32,
    shared: np.float32,
) -> None:
    for i in range(len(noise)):
        total = np.float32(0)
        for k in range(CORNERS):
            total += weights[k, i] * normals[(corners[k, i] + shift) & np.uint32(TABLE_SIZE - 1)]
        noise[i] = own * noise[i] + shared * total
