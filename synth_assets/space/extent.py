"""The box to which layers are clipped, and values on an even mesh over it."""

from dataclasses import dataclass

import numpy as np
from pyproj import CRS, Transformer

from synth_assets.space.compiled import kernel
from synth_assets.space.ground import DEGREES_IN_TURN

MARGIN = 0.1  # of the longer side, so that points drawn or asked for just past the source's edge have values
TURNS = (0.0, -DEGREES_IN_TURN, DEGREES_IN_TURN)
Bounds = tuple[float, float, float, float]


@dataclass(frozen=True)
class Extent:
    """A box in the source's CRS. Its longitudes run on across the antimeridian."""

    bounds: Bounds
    crs: str | None
    geographic: bool

    def mesh(self, side: int) -> list[np.ndarray]:
        """x and y of nodes over the box, `side` of them along its longer side, in rows from the south."""
        west, south, east, north = self.bounds
        size = np.array([east - west, north - south])
        columns, rows = np.ceil(size / size.max() * side).astype(int) + 1
        return list(np.meshgrid(np.linspace(west, east, columns), np.linspace(south, north, rows)))

    def mesh_in(self, crs: CRS | None, side: int) -> tuple[np.ndarray, np.ndarray]:
        """The mesh in another CRS: NaN where that has no place for a node, and with no jump in longitude."""
        x, y = self.mesh(side)
        if crs is None or self.crs is None:
            return x, y
        moved = np.array(Transformer.from_crs(self.crs, crs, always_xy=True).transform(x, y))
        moved[:, ~np.isfinite(moved).all(axis=0)] = np.nan
        if crs.is_geographic:
            moved[0] = near_longitude(moved[0], x if self.geographic else moved[0, len(x) // 2, x.shape[1] // 2])
        return moved[0], moved[1]

    def interpolate(self, nodes: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Values given on a mesh, read bilinearly at the points; NaN outside the box."""
        period = DEGREES_IN_TURN * self.geographic
        return _bilinear(nodes, np.array(self.bounds), period, np.asarray(x, float), np.asarray(y, float))


def make_extent(bounds: Bounds, crs: str | None) -> Extent:
    """The bounds with a margin. Longitudes may cross the antimeridian either as 170 to 190 or as 170 to -170."""
    west, south, east, north = map(float, bounds)
    geographic = crs is not None and CRS.from_user_input(crs).is_geographic
    if geographic and east < west:
        east += DEGREES_IN_TURN
    margin = MARGIN * (max(east - west, north - south) or 1.0)
    west, south, east, north = west - margin, south - margin, east + margin, north + margin
    if geographic:
        east, south, north = min(east, west + DEGREES_IN_TURN), max(south, -90.0), min(north, 90.0)
    return Extent((west, south, east, north), crs, geographic)


def near_longitude(longitude: np.ndarray, reference: np.ndarray | float) -> np.ndarray:
    """The same meridians, each spelled within half a turn of its reference."""
    return longitude + DEGREES_IN_TURN * np.round((reference - longitude) / DEGREES_IN_TURN)


@kernel
def _bilinear(nodes: np.ndarray, bounds: np.ndarray, period: float, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    result = np.full(len(xs), np.nan)
    rows, columns = nodes.shape[0] - 1, nodes.shape[1] - 1
    for i in range(len(xs)):
        east = xs[i] - bounds[0]
        if period:
            east -= period * np.floor(east / period)
        u, v = east / (bounds[2] - bounds[0]) * columns, (ys[i] - bounds[1]) / (bounds[3] - bounds[1]) * rows
        if 0 <= u <= columns and 0 <= v <= rows:
            column, row = min(int(u), columns - 1), min(int(v), rows - 1)
            u, v = u - column, v - row
            below = nodes[row, column] * (1 - u) + nodes[row, column + 1] * u
            above = nodes[row + 1, column] * (1 - u) + nodes[row + 1, column + 1] * u
            result[i] = below * (1 - v) + above * v
    return result
