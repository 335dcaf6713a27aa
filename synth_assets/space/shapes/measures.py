"""What is kept of a real shape: its size and proportions on the ground, and the way it lies."""

from dataclasses import dataclass

import numpy as np
import shapely

from synth_assets.space.extent import near_longitude
from synth_assets.space.ground import Ground

STEP = 1e-5  # degrees, or 10⁵ times that in a projected CRS: about a metre
WHOLE = 0.998  # a polygon this full is a plain rectangle, and a line this direct is straight
POLYGONS, LINES = 2, 1  # shapely's dimensions


@dataclass(frozen=True)
class Measures:
    """One value per shape, NaN where there is no shape."""

    size: np.ndarray  # square metres of a polygon, metres of a line
    angle: np.ndarray  # of the long side or the chord, in degrees from the x axis, 0 to 180
    fill: np.ndarray  # a polygon's share of its smallest rectangle; a line's chord over its length
    elongation: np.ndarray  # that rectangle's length over its width; 1 for a line


def dimension_of(geometry_types: tuple[str, ...]) -> int:
    """The highest among GeoParquet's type names: POLYGONS, LINES, or 0 for points."""
    return max((POLYGONS * ("Polygon" in name) + LINES * ("LineString" in name) for name in geometry_types), default=0)


def usable(geometries: np.ndarray, dimension: int) -> np.ndarray:
    """The shapes made valid; None for those that have no extent in that dimension."""
    result = geometries.copy()
    invalid = ~shapely.is_valid(result)
    result[invalid] = shapely.make_valid(result[invalid], method="structure", keep_collapsed=False)
    result[(shapely.get_dimensions(result) != dimension) | shapely.is_empty(result)] = None
    return result


def frames(x: np.ndarray, y: np.ndarray, ground: Ground) -> np.ndarray:
    """At each point, the matrix that turns a small offset in the CRS into metres along and across the x axis."""
    step = STEP if ground.geographic else STEP * 1e5
    y = y.clip(-89.99, 89.99) if ground.geographic else y
    here = ground.metres(x, y)
    along, up = (ground.metres(x + step, y) - here) / step, (ground.metres(x, y + step) - here) / step
    result = np.zeros((len(x), 2, 2))
    result[:, 0, 0] = np.linalg.norm(along, axis=1)
    result[:, 0, 1] = (along * up).sum(axis=1) / result[:, 0, 0]
    result[:, 1, 1] = np.sqrt((up**2).sum(axis=1) - result[:, 0, 1] ** 2)
    return result


def in_metres(geometries: np.ndarray, ground: Ground) -> np.ndarray:
    """Each shape in metres about its own middle."""
    points, owner = shapely.get_coordinates(geometries, return_index=True)
    _, first, owner, counts = np.unique(owner, return_index=True, return_inverse=True, return_counts=True)
    if ground.geographic:
        points[:, 0] = near_longitude(points[:, 0], points[first[owner], 0])
    middles = np.column_stack([np.bincount(owner, values) / counts for values in points.T])
    with np.errstate(invalid="ignore"):
        local = np.einsum("nij,nj->ni", frames(middles[:, 0], middles[:, 1], ground)[owner], points - middles[owner])
    return shapely.set_coordinates(shapely.force_2d(geometries), np.nan_to_num(local, posinf=0, neginf=0))


def measure(geometries: np.ndarray, dimension: int, ground: Ground) -> Measures:
    """Of shapely geometries in the ground's CRS, valid or not."""
    local = in_metres(usable(geometries, dimension), ground)
    size = shapely.area(local) if dimension == POLYGONS else shapely.length(local)
    rows = np.flatnonzero(size > 0)
    direction, fill, elongation = (_polygon_form if dimension == POLYGONS else _line_form)(local[rows])
    values = np.full((4, len(geometries)), np.nan)
    fill = np.where(fill >= WHOLE, 1, fill.round(4))
    values[:, rows] = size[rows], np.degrees(np.angle(direction)) % 180, fill, elongation.round(3)
    values[:, ~np.isfinite(values).all(axis=0)] = np.nan
    return Measures(*values)


def box_sides(polygons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The long and the short side of each polygon's smallest rectangle, as complex numbers."""
    ring = shapely.get_exterior_ring(shapely.oriented_envelope(polygons))
    a, b, c = (_vertex(ring, index) for index in range(3))
    first_is_long = np.abs(b - a) >= np.abs(c - b)
    return np.where(first_is_long, b - a, c - b), np.where(first_is_long, c - b, b - a)


def _vertex(lines: np.ndarray, index: int) -> np.ndarray:
    points = shapely.get_point(lines, index)
    return shapely.get_x(points) + 1j * shapely.get_y(points)


def _polygon_form(polygons: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    long, short = box_sides(polygons)
    return long, shapely.area(polygons) / np.abs(long * short), np.abs(long) / np.abs(short)


def _line_form(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A line of several parts has the form of its longest."""
    parts, owner = shapely.get_parts(shapely.line_merge(lines), return_index=True)
    order = np.lexsort((-shapely.length(parts), owner))
    longest = parts[order[np.searchsorted(owner, np.arange(len(lines)))]]
    chord = _vertex(longest, -1) - _vertex(longest, 0)
    return chord, np.abs(chord) / shapely.length(longest), np.ones(len(lines))
