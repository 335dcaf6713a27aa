"""The neighbourhood field: smooth standard normal noise that depends only on position and seed.

It is gradient noise (Perlin 1985) on a triangular lattice, which averages out over a few of the lattice's steps and so
leaves the means of districts alone. Two lattices, an octave apart, are blended so that the grain follows the local
spacing of real sites: fine in towns and coarse in the country. Tiles play no part.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from synth_assets.space.compiled import inlined, kernel
from synth_assets.space.placement import Cells

PITCH_IN_RADII = 1.8  # patches of about the eight neighbours that Moran's I looks at
GRAIN_NEIGHBOURS = 5
TABLE_SIZE = 4096
_NORMALS = np.random.default_rng(0).permutation(ndtri((np.arange(TABLE_SIZE) + 0.5) / TABLE_SIZE)).astype(np.float32)
_STREAM_STRIDE = 1531  # odd, so that each stream reads the table at a shift of its own
CORNERS = 6
ROOT_3 = 3**0.5
ALONG, UP, OUT = 73856093, 2654435761, 83492791  # large odd numbers that make one of a corner's place and octave


@dataclass(frozen=True)
class Field:
    """The lattice corners around each of some points."""

    corners: np.ndarray  # (CORNERS, points) hashes
    weights: np.ndarray  # (CORNERS, points), whose squares sum to 1

    def take(self, rows: np.ndarray) -> Field:
        return Field(self.corners.take(rows, axis=1), self.weights.take(rows, axis=1))

    def blend(self, noise: np.ndarray, stream: int, share: float) -> None:
        """Make `share` of the variance of standard normal `noise` come from the field. Streams are independent."""
        own, shared = np.float32(np.sqrt(1 - share)), np.float32(np.sqrt(share))
        _blend(
            noise, self.corners, self.weights, _NORMALS, np.uint32(stream * _STREAM_STRIDE % TABLE_SIZE), own, shared
        )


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
    origin, du, dv = np.empty(size, np.uint32), np.empty(size, np.float32), np.empty(size, np.float32)
    share, total = np.empty(size, np.float32), np.full(size, np.float32(1e-20))
    for coarse in range(2):
        for i in range(size):
            level = np.floor(octave[i])
            share[i] = np.sqrt(np.float32(octave[i] - level if coarse else 1 - (octave[i] - level)))
            scale = np.int64((1023 - np.int64(level) - coarse) << 52).view(np.float64)  # 2 to the minus level
            u, v = (east[i] - north[i] / ROOT_3) * scale + 0.31, north[i] * (2 / ROOT_3) * scale + 0.17
            lost = not abs(u) + abs(v) < 1e15  # a row with no location gets a spot of its own
            u, v = (3 * i + 0.3 if lost else u), (0.3 if lost else v)
            a, b = np.floor(u), np.floor(v)
            du[i], dv[i] = u - a, v - b
            origin[i] = (
                np.int64(a) * ALONG
                + np.int64(b) * UP
                + (np.int64(level) + coarse) * OUT
                + np.int64(key >> np.uint64(32))
            )
        for k in range(3):
            corner, weight = corners[3 * coarse + k], weights[3 * coarse + k]
            for i in range(size):
                upper = du[i] + dv[i] > 1
                right, up = (upper if k == 0 else k == 1), (upper if k == 0 else k == 2)
                bits = _scramble(np.uint32(origin[i] + np.uint32(ALONG if right else 0) + np.uint32(UP if up else 0)))
                ou, ov = du[i] - np.float32(right), dv[i] - np.float32(up)
                hat = np.float32(1) - max(abs(ou), abs(ov), abs(ou + ov))
                across, along = np.float32(np.int8(bits >> np.uint32(16))), np.float32(np.int8(bits >> np.uint32(24)))
                slope = across * (ou + np.float32(0.5) * ov) + (along + np.float32(0.5)) * np.float32(ROOT_3 / 2) * ov
                corner[i], weight[i] = bits, share[i] * hat * slope
                total[i] += weight[i] * weight[i]
    for i in range(size):
        total[i] = np.float32(1) / np.sqrt(total[i])
    for k in range(CORNERS):
        for i in range(size):
            weights[k, i] *= total[i]
    return corners, weights


@inlined
def _scramble(bits: np.uint32) -> np.uint32:
    """MurmurHash3's finaliser, in 32 bits so that it vectorises."""
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.uint32(bits ^ (bits >> np.uint32(16)))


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
