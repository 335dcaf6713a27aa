"""Which polygon holds each point: exact, quick, and safe in threads, which GEOS's prepared geometries are not."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth_assets.space.compiled import kernel
from synth_assets.space.ground import DEGREES_IN_TURN

ENTRIES = 4  # an index is as fine as lists each box or edge about this many times


@dataclass(frozen=True)
class Regions:
    """Polygons as plain arrays. Where two overlap, the first counts."""

    vertices: np.ndarray  # (n, 2), ring after ring, each closed
    ring_sizes: np.ndarray
    ring_polygons: np.ndarray  # ascending, each polygon's shell first
    features: np.ndarray  # of each polygon
    geographic: bool  # longitudes then match in any convention

    def find(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The feature at each point, or -1."""
        if not len(self.features):
            return np.full(len(x), -1)
        x, y = np.asarray(x, float), np.asarray(y, float)
        polygon = _find(x, y, DEGREES_IN_TURN * self.geographic, *self._index)
        return np.append(self.features, -1)[polygon]

    def edges(self) -> np.ndarray:
        """x and y of the start and of the end of each."""
        starts = np.delete(np.arange(len(self.vertices)), self.ring_sizes.cumsum() - 1)
        return np.hstack([self.vertices[starts], self.vertices[starts + 1]])

    def polygons(self) -> np.ndarray:
        import shapely

        rings = shapely.linearrings(self.vertices, indices=np.arange(len(self.ring_sizes)).repeat(self.ring_sizes))
        return shapely.polygons(rings, indices=self.ring_polygons)

    @cached_property
    def _index(self) -> tuple[np.ndarray, ...]:
        """A grid that lists the polygons near each cell and, within a polygon, bands that list their edges."""
        edges = self.edges()
        polygon = self.ring_polygons.repeat(self.ring_sizes - 1)
        first = np.searchsorted(polygon, np.arange(len(self.features)))
        low, high = np.minimum.reduceat(edges[:, :2], first), np.maximum.reduceat(edges[:, :2], first)

        heights = high[:, 1] - low[:, 1]
        crossings = np.bincount(polygon, np.abs(edges[:, 3] - edges[:, 1])) / heights
        bands = np.ceil(ENTRIES * np.bincount(polygon) / crossings).astype(np.int64)
        first_band, band_scale = (bands + 1).cumsum() - bands - 1, bands / heights
        spans = (np.sort(edges[:, 1::2]) - low[polygon, 1:]) * band_scale[polygon, None]
        edge, band = _spread(*(spans.astype(np.int64) + first_band[polygon, None]).T)

        origin, size = low.min(axis=0), high.max(axis=0) - low.min(axis=0)
        cover = ((high - low) / size).prod(axis=1).sum()
        side = int(np.sqrt(ENTRIES * len(low) / max(cover, 0.25))) + 1
        corners = (np.stack([low, high]) - origin) * (side / size)
        (west, south), (east, north) = corners.astype(np.int64).transpose(0, 2, 1)
        in_row, row = _spread(south, north)
        entry, cell = _spread(row * (side + 1) + west[in_row], row * (side + 1) + east[in_row])
        return (
            np.array([*origin, *(side / size), side]),
            *_grouped(in_row[entry], cell, (side + 1) ** 2),
            np.column_stack([low, high, band_scale, first_band]),
            *_grouped(edges[edge], band, int((bands + 1).sum())),
        )


def make_regions(geometries: np.ndarray, *, geographic: bool) -> Regions:
    """From valid shapely geometries, numbered as given. Parts without area are left out."""
    import shapely

    members, of_geometry = shapely.get_parts(geometries, return_index=True)
    parts, of_member = shapely.get_parts(members, return_index=True)  # a collection may hold multipolygons
    has_area = shapely.area(parts) > 0
    rings, ring_polygons = shapely.get_rings(parts[has_area], return_index=True)
    sizes = shapely.get_num_coordinates(rings)
    return Regions(shapely.get_coordinates(rings), sizes, ring_polygons, of_geometry[of_member[has_area]], geographic)


def _spread(first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(i, k) for every k from first[i] to last[i]."""
    counts = last - first + 1
    item = np.arange(len(counts)).repeat(counts)
    return item, np.arange(len(item)) + (first - counts.cumsum() + counts)[item]


def _grouped(items: np.ndarray, bucket: np.ndarray, buckets: int) -> tuple[np.ndarray, np.ndarray]:
    order = bucket.argsort(kind="stable")
    return np.searchsorted(bucket[order], np.arange(buckets + 1)), items[order]


@kernel
def _find(
    xs: np.ndarray,
    ys: np.ndarray,
    period: float,
    grid: np.ndarray,
    cell_starts: np.ndarray,
    cell_polygons: np.ndarray,
    boxes: np.ndarray,
    band_starts: np.ndarray,
    edges: np.ndarray,
) -> np.ndarray:
    result = np.full(len(xs), -1)
    side = int(grid[4])
    for i in range(len(xs)):
        x, y = xs[i], ys[i]
        if period:
            x -= period * np.floor((x - grid[0]) / period)
        column, row = (x - grid[0]) * grid[2], (y - grid[1]) * grid[3]
        if not (0 <= column <= side and 0 <= row <= side):
            continue
        cell = int(row) * (side + 1) + int(column)
        for entry in range(cell_starts[cell], cell_starts[cell + 1]):
            p = cell_polygons[entry]
            if not (boxes[p, 0] <= x <= boxes[p, 2] and boxes[p, 1] <= y <= boxes[p, 3]):
                continue
            band, inside = int(boxes[p, 5]) + int((y - boxes[p, 1]) * boxes[p, 4]), False
            for e in range(band_starts[band], band_starts[band + 1]):
                x0, y0, x1, y1 = edges[e, 0], edges[e, 1], edges[e, 2], edges[e, 3]
                is_west = ((x - x0) * (y1 - y0) - (x1 - x0) * (y - y0)) * (y1 - y0) < 0
                inside ^= is_west & ((y0 > y) != (y1 > y))
            if inside:
                result[i] = p
                break
    return result
