"""Reads the style of real shapes: their measures, their manner, and whether they overlap."""

import numpy as np
import shapely

from synth_assets.errors import InputError
from synth_assets.space.ground import Ground
from synth_assets.space.shapes.measures import POLYGONS, box_sides, dimension_of, in_metres, measure, usable
from synth_assets.space.shapes.style import COLUMNS, Layout, Style

SAMPLE = 2000  # shapes that the shared traits are read from
SLIVER = 0.01  # an overlap of less than this share of a shape is an error of digitising
FEW_OVERLAPS = 0.1  # share of shapes; surveyed footprints have a few, such as a tower drawn on its base
PARTITION_COVER = 0.78  # of the ground around a shape: unmatched shapes cannot be packed more tightly
EASY_COVER = 0.3  # on average: the denser parts of such a layer can still be packed
CAPACITY = (1.1, 10.0)
LEAST_STRAY = 0.3  # degrees
MEDIAN_ROUNDS = 10
SQUARE_DEGREES = 10  # an edge this near to its box's sides runs along them


def fit_style(
    geometries: np.ndarray, geometry_types: tuple[str, ...], cell: np.ndarray, ground: Ground, *, min_group: int
) -> tuple[Style, dict[str, np.ndarray]]:
    """The style of shapely geometries in numbered cells, and COLUMNS for each: NaN where there is no usable shape."""
    dimension = dimension_of(geometry_types)
    shapes = usable(geometries, dimension)
    found = measure(shapes, dimension, ground)
    measured = np.isfinite(found.size)
    if measured.sum() < min_group:
        raise InputError(
            f"Only {measured.sum()} shapes have a size, too few to protect (privacy.min_group is {min_group})."
        )

    grains = _grains(found.angle[measured], cell[measured], cell.max() + 1, min_group)
    crosswise, turn = np.divmod((found.angle - grains[cell] + 45) % 180, 90)
    turn = np.abs(turn - 45)
    strays = np.bincount(cell[measured], np.log(turn[measured] + LEAST_STRAY), len(grains))
    counts = np.bincount(cell[measured], minlength=len(grains))
    strays = np.exp(np.where(counts >= min_group, strays / counts.clip(1), strays.sum() / counts.sum())).round(1)
    values = found.size, found.elongation, found.fill, (turn / strays[cell]).round(2), crosswise
    typical = tuple(float(f"{np.nanmedian(column):.1g}") for column in values)

    def share(flags: np.ndarray) -> float:
        return round(float(flags.mean()), 2) if flags.sum() >= min_group else 0.0

    layout: Layout = "overlapping"
    capacity = angular = holed = 0.0
    if dimension == POLYGONS:
        rng = np.random.default_rng(0)
        layout, capacity = find_layout(shapes[measured], rng)
        sample = in_metres(shapes[rng.permutation(np.flatnonzero(found.fill < 1))[:SAMPLE]], ground)
        is_angular = _square_share(sample) > 2 / 3
        angular = share(is_angular)
        holed = share(shapely.get_num_interior_rings(shapely.get_geometry(sample[is_angular], 0)) > 0)
    single = "Polygon" if dimension == POLYGONS else "LineString"
    is_multi = shapely.get_type_id(geometries[measured]) >= shapely.GeometryType.MULTIPOINT
    multi = share(is_multi) if any(name.startswith(single) for name in geometry_types) else 1.0
    notes = _notes(geometries, measured, layout)
    style = Style(
        ground,
        dimension,
        layout,
        capacity,
        grains,
        strays,
        multi,
        angular,
        holed,
        typical,
        notes,
        "Point" in geometry_types,
    )
    return style, dict(zip(COLUMNS, values, strict=True))


def _grains(angle: np.ndarray, cell: np.ndarray, cells: int, min_group: int) -> np.ndarray:
    """Each cell's median direction on the circle of a quarter turn, by Weiszfeld's iteration, in degrees."""

    def medians(group: np.ndarray, size: int) -> np.ndarray:
        points, weights = np.exp(4j * np.radians(angle)), np.ones(len(angle))
        for _ in range(MEDIAN_ROUNDS):
            sums = np.bincount(group, weights * points.real, size) + 1j * np.bincount(
                group, weights * points.imag, size
            )
            weights = 1 / (np.abs(points - np.exp(1j * np.angle(sums))[group]) + 0.1)
        return np.degrees(np.angle(sums)) / 4

    overall = medians(np.zeros_like(cell), 1)
    own = np.where(np.bincount(cell, minlength=cells) >= min_group, medians(cell, cells), overall)
    return np.round(overall + (own - overall + 45) % 90 - 45, 1)  # all near one, so that crosswise means one thing


def overlapping(polygons: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Whether each of `rows` among valid polygons shares more than a sliver of its area with another."""
    own, other = shapely.STRtree(polygons).query(polygons[rows])
    keep = rows[own] != other
    own, other = own[keep], other[keep]
    result = np.zeros(len(rows), bool)
    # Neighbour by neighbour, so that in a crowded layer most shapes are decided by their first few.
    rank = np.arange(len(own)) - np.searchsorted(own, own)
    for batch in np.unique(np.log2(rank + 1).astype(int)):
        pairs = (np.log2(rank + 1).astype(int) == batch) & ~result[own]
        shapes = polygons[rows[own[pairs]]]
        shared = shapely.area(shapely.intersection(shapes, polygons[other[pairs]]))
        result[own[pairs][shared > SLIVER * shapely.area(shapes)]] = True
    return result


def find_layout(polygons: np.ndarray, rng: np.random.Generator) -> tuple[Layout, float]:
    rows = rng.permutation(len(polygons))[:SAMPLE]
    if overlapping(polygons, rows).mean() > FEW_OVERLAPS:
        return "overlapping", 0.0
    middles = shapely.get_coordinates(shapely.centroid(polygons))
    long, short = box_sides(polygons[rows])
    along, across = rng.uniform(-2.5, 2.5, (2, 4 * SAMPLE // len(rows), len(rows)))
    spots = (middles[rows].view(complex).T + along * long + across * short)[np.maximum(abs(along), abs(across)) > 0.5]
    probes = shapely.points(spots.real, spots.imag)
    probes = probes[shapely.intersects_xy(shapely.multipoints(middles).convex_hull, spots.real, spots.imag)]
    covered = np.unique(shapely.STRtree(polygons).query(probes, "intersects")[0])
    cover = (len(covered) + 1) / (len(probes) + 2)
    capacity = round(float(np.clip(EASY_COVER / cover, *CAPACITY)), 1)
    return "partition" if cover > PARTITION_COVER else "apart", capacity


def _square_share(polygons: np.ndarray) -> np.ndarray:
    """How much of each polygon's outline runs along the sides of its box."""
    points, owner = shapely.get_coordinates(polygons, return_index=True)
    edges = np.diff(points.view(complex).ravel()) * (np.diff(owner) == 0)
    slant = np.degrees(np.abs(np.angle((edges / box_sides(polygons)[0][owner[1:]]) ** 4))) / 4
    along, total = (np.bincount(owner[1:], np.abs(edges) * kept, len(polygons)) for kept in (slant < SQUARE_DEGREES, 1))
    return along / total


def _notes(geometries: np.ndarray, measured: np.ndarray, layout: Layout) -> tuple[str, ...]:
    null = shapely.is_missing(geometries) | shapely.is_empty(geometries)
    counts = {
        "null or empty": null,
        "invalid and measured after repair": measured & ~shapely.is_valid(geometries),
        "not measured (collapsed, or of a lower dimension)": ~measured & ~null,
    }
    found = ", ".join(f"{rows.sum():,} {what}" for what, rows in counts.items() if rows.any())
    notes = [f"Source geometry: {found}."] if found else []
    if layout == "partition":
        notes.append(
            "The source's shapes partition their region. The synthetic ones are representative shapes of the right "
            "area: they form no partition, and have gaps and overlaps."
        )
    return tuple(notes)
