"""A source's coordinates as places on the ground: metric positions, and a flat chart without a cut through the data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pyproj import CRS, Transformer

DEGREES_IN_TURN = 360.0


@dataclass(frozen=True)
class Ground:
    crs: str | None
    geographic: bool = False
    west: float = -180.0  # where the source's longitudes start: -180 or 0
    cut: float = -180.0  # the meridian, in the widest gap of the data, at which the chart starts
    squeeze: float = 1.0  # the length of a unit of x, in units of y, in the middle of the data

    @cached_property
    def _crs(self) -> CRS:
        return CRS.from_user_input(self.crs)

    def metres(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Positions between which straight lines are distances in metres: earth-centred, where there is a CRS."""
        if self.crs is None or self._crs.geodetic_crs is None or self._crs.ellipsoid is None:
            return np.column_stack([x, y])
        if not self.geographic:
            x, y = Transformer.from_crs(self._crs, self._crs.geodetic_crs, always_xy=True).transform(x, y)
        major, minor = self._crs.ellipsoid.semi_major_metre, self._crs.ellipsoid.semi_minor_metre
        radians = self._crs.geodetic_crs.axis_info[0].unit_conversion_factor  # not every CRS counts degrees
        longitude, latitude = x * radians, y * radians
        across, up = major * np.cos(latitude), minor * np.sin(latitude)
        normal = np.hypot(across, up)
        radius = major * across / normal
        return np.column_stack([radius * np.cos(longitude), radius * np.sin(longitude), minor * up / normal])

    def unwrap(self, x: np.ndarray) -> np.ndarray:
        """x on the chart, where it runs on across the antimeridian."""
        return np.where(x < self.cut, x + DEGREES_IN_TURN, x) if self.geographic else x

    def wrap(self, x: np.ndarray) -> np.ndarray:
        """x from the chart, in the source's convention."""
        if not self.geographic or (x.size and self.west <= x.min() and x.max() <= self.west + DEGREES_IN_TURN):
            return x
        return (x - self.west) % DEGREES_IN_TURN + self.west


def fit_ground(x: np.ndarray, y: np.ndarray, crs: str | None) -> Ground:
    located = np.isfinite(x) & np.isfinite(y)
    if crs is None or not CRS.from_user_input(crs).is_geographic:
        return Ground(crs)
    if not located.any():
        return Ground(crs, True)
    west = 0.0 if x[located].max() > DEGREES_IN_TURN / 2 else -180.0
    # Tens of degrees, so that what is stored says nothing of one site.
    taken = np.unique(np.floor(x[located] / 10) * 10)
    gaps = np.diff(taken, prepend=taken[-1] - DEGREES_IN_TURN)
    widest = gaps.argmax()
    cut = west if widest == 0 else float(taken[widest] - gaps[widest] // 20 * 10 + 10 * (gaps[widest] >= 20))
    return Ground(crs, True, west, cut, max(float(np.cos(np.radians(np.round(np.median(y[located]))))), 0.05))
