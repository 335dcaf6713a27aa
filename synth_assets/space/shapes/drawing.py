"""New shapes of given measures at given places, kept apart and inside a boundary."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import shapely

from synth_assets.errors import InputError
from synth_assets.space.boundary import Boundary
from synth_assets.space.extent import TURNS
from synth_assets.space.ground import DEGREES_IN_TURN, Ground
from synth_assets.space.regions import Regions, make_regions
from synth_assets.space.shapes.measures import POLYGONS, frames
from synth_assets.space.shapes.outlines import LEAST_FILL, Outlines, line_outlines, polygon_outlines, stretched
from synth_assets.space.shapes.packing import REACHES, nudge, settle
from synth_assets.space.shapes.style import COLUMNS, SIZE, Style

JITTER = (2e-5, 1e-4)  # of a size, so that even one that many real shapes share is not repeated exactly
LEAST_SIZE = 1e-4  # square metres or metres: what coordinates in degrees still resolve
MAX_DEGREES = 90  # of a side, so that a shape beside a pole still fits on the map
PARTITION_ROOM = 0.75  # boxes of this scale are pushed apart: a partition's shapes spread evenly but cannot all fit


@dataclass(frozen=True)
class Drawn:
    geometries: np.ndarray  # shapely, None where there was no location
    x: np.ndarray  # of the centroids
    y: np.ndarray


def draw_shapes(
    style: Style,
    x: np.ndarray,
    y: np.ndarray,
    cell: np.ndarray,
    columns: Mapping[str, np.ndarray],
    rng: np.random.Generator,
    *,
    spread: bool = False,
    territory: shapely.Geometry | None = None,
    boundary: Boundary | None = None,
) -> Drawn:
    """A shape for each row of the style's columns, with its centroid at or near (x, y) in the source's CRS.

    With `spread`, shapes are moved apart as the source's are, and kept to `territory` (on the ground's chart), so that
    they stay clear of shapes drawn elsewhere. All lie inside `boundary`, shrunk if there is no room for them.
    """
    ground, rows = style.ground, np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    result = Drawn(np.full(len(x), None, object), np.full(len(x), np.nan), np.full(len(x), np.nan))
    if style.has_points:
        points, rows = rows[np.isnan(columns[SIZE][rows])], rows[~np.isnan(columns[SIZE][rows])]
        result.geometries[points], result.x[points], result.y[points] = (
            shapely.points(x[points], y[points]),
            x[points],
            y[points],
        )
    if not len(rows):
        return result
    values = [np.nan_to_num(columns[name][rows], nan=usual) for name, usual in zip(COLUMNS, style.typical, strict=True)]
    outlines, sides = _forms(style, cell[rows], *values, rng=rng)
    east, north = np.einsum("nij,jnk->ink", np.linalg.inv(frames(x[rows], y[rows], ground)), [sides.real, sides.imag])
    sides = east + 1j * north
    if ground.geographic:
        sides /= np.maximum(np.abs(sides).max(axis=1, keepdims=True) / MAX_DEGREES, 1)
    outlines = [each.centred() if style.dimension == POLYGONS else each.balanced(sides[each.rows]) for each in outlines]
    # Shapes are arranged on the chart with x squeezed, where a step is about as long in any direction.
    centroids = ground.unwrap(x[rows]) * ground.squeeze + 1j * y[rows]
    squeezed = sides.real * ground.squeeze + 1j * sides.imag
    to_middle, half_sides = np.empty(len(rows), complex), np.empty((len(rows), 2), complex)
    for group in outlines:
        parts = np.stack([group.points.real, group.points.imag])
        low, high = parts.min(axis=2).T, parts.max(axis=2).T
        to_middle[group.rows] = (squeezed[group.rows] * (low + high) / 2).sum(axis=1)
        half_sides[group.rows] = squeezed[group.rows] * np.maximum(high - low, 1e-6) / 2
    boxes = np.column_stack([centroids + to_middle, half_sides])
    scale = _arrange(boxes, style, spread, territory, boundary)
    centroids = _in_source_terms(boxes, boxes[:, 0] - to_middle * scale, ground)

    result.x[rows], result.y[rows] = centroids.real, centroids.imag
    sides *= scale[:, None]
    for group in outlines:
        result.geometries[rows[group.rows]] = _geometries(group, centroids, sides, style.dimension)
    multi = rows[rng.random(len(rows)) < style.multi]
    collect = shapely.multipolygons if style.dimension == POLYGONS else shapely.multilinestrings
    result.geometries[multi] = collect(result.geometries[multi, None])
    return result


def _forms(
    style: Style,
    cell: np.ndarray,
    size: np.ndarray,
    elongation: np.ndarray,
    fill: np.ndarray,
    turn: np.ndarray,
    crosswise: np.ndarray,
    *,
    rng: np.random.Generator,
) -> tuple[list[Outlines], np.ndarray]:
    """Outlines, and the two vectors in metres that each one's axes become."""
    size = size.clip(LEAST_SIZE) * (1 + rng.uniform(*JITTER, len(size)) * rng.choice([-1, 1], len(size)))
    turn = turn * style.strays.take(cell, mode="clip") * rng.choice([-1, 1], len(size))
    heading = np.exp(1j * np.radians(style.grains.take(cell, mode="clip") + turn + 90 * crosswise.round()))
    if style.dimension != POLYGONS:
        heading *= rng.choice([-1, 1], len(size))
        return list(line_outlines(fill.clip(0, 1), rng)), np.outer(size * heading, [1, 1j])
    fill, elongation = fill.clip(LEAST_FILL, 1), elongation.clip(1)
    outlines, area = list(polygon_outlines(fill, style.angular, style.holed, rng)), np.empty(len(size))
    for group in outlines:
        area[group.rows] = group.areas()
    width = np.sqrt(size / area / elongation) * heading
    return outlines, np.column_stack([width * elongation, width * 1j])


def _arrange(
    boxes: np.ndarray, style: Style, spread: bool, territory: shapely.Geometry | None, boundary: Boundary | None
) -> np.ndarray:
    """Move the boxes in place. Returns the factor by which each had to shrink."""
    inside = _around(boundary, boxes, style.ground) if boundary else None
    start, scale = boxes[:, 0].copy(), np.full(len(boxes), np.nan)
    if spread and style.layout == "partition":
        boxes[:, 0] = nudge(boxes * [1, PARTITION_ROOM, PARTITION_ROOM])
    elif spread and style.layout == "apart":
        limits = [area for area in (inside, territory) if area is not None]
        region = _squeezed(shapely.intersection_all(limits), style.ground) if limits else None
        boxes[:, 0] = nudge(boxes, region)
        boxes[:, 0], scale = settle(boxes, region, solid=True)
    loose = np.isnan(scale)
    if inside is not None and loose.any():
        strayed = loose & ~shapely.contains_xy(inside, boxes[:, 0].real / style.ground.squeeze, boxes[:, 0].imag)
        boxes[strayed, 0] = start[strayed]
        boxes[loose, 0], scale[loose] = settle(boxes[loose], _squeezed(inside, style.ground), solid=False)
        if np.isnan(scale).any():
            raise InputError("within: a part of the boundary is too thin to hold a shape. Simplify or widen it.")
    return np.nan_to_num(scale, nan=1.0)


def _around(boundary: Boundary, boxes: np.ndarray, ground: Ground) -> shapely.Geometry:
    """The part of the boundary that the boxes can reach, on the chart."""
    x, y = boxes[:, 0].real / ground.squeeze, boxes[:, 0].imag
    margin = 4 * max(REACHES) * np.abs(boxes[:, 1:]).max() / ground.squeeze
    window = shapely.box(x.min() - margin, y.min() - margin, x.max() + margin, y.max() + margin)
    whole = shapely.multipolygons(boundary.regions.polygons())
    turns = TURNS if ground.geographic else TURNS[:1]
    return shapely.union_all([shapely.affinity.translate(whole, turn) & window for turn in turns])


def _squeezed(area: shapely.Geometry, ground: Ground) -> Regions:
    return make_regions(shapely.transform(np.array([area]), lambda xy: xy * [ground.squeeze, 1]), geographic=False)


def _in_source_terms(boxes: np.ndarray, centroids: np.ndarray, ground: Ground) -> np.ndarray:
    """The centroids in the source's coordinates, moved where their shape would cross the antimeridian or a pole."""
    if not ground.geographic:
        return centroids
    x, y = ground.wrap(boxes[:, 0].real / ground.squeeze), boxes[:, 0].imag
    east, north = np.abs(boxes.real[:, 1:]).sum(axis=1) / ground.squeeze, np.abs(boxes.imag[:, 1:]).sum(axis=1)
    east, north = east + 1e-9, north + 1e-9
    x, y = x.clip(ground.west + east, ground.west + DEGREES_IN_TURN - east), y.clip(north - 90, 90 - north)
    offset = centroids - boxes[:, 0]
    return x + offset.real / ground.squeeze + 1j * (y + offset.imag)


def _geometries(group: Outlines, centroids: np.ndarray, sides: np.ndarray, dimension: int) -> np.ndarray:
    def placed(points: np.ndarray) -> np.ndarray:
        moved = centroids[group.rows, None] + stretched(points, sides[group.rows])
        return np.stack([moved.real, moved.imag], axis=2)

    if dimension != POLYGONS:
        return shapely.linestrings(placed(group.points))
    holes = None if group.hole is None else shapely.linearrings(placed(group.hole))[:, None]
    return shapely.polygons(placed(group.points), holes)


def territory_of(sites: np.ndarray, own: np.ndarray, ground: Ground) -> shapely.Geometry | None:
    """The part of the chart that is nearer to one of the `own` among these (n, 2) sites than to any other."""
    if own.all():
        return None
    distinct, first = np.unique(sites * [ground.squeeze, 1], axis=0, return_index=True)
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(distinct), ordered=True))
    return shapely.transform(shapely.union_all(cells[own[first]]), lambda xy: xy / [ground.squeeze, 1])
