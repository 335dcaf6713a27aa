"""What the gates see of polygons and lines."""

import numpy as np

from synth_assets.model.kinds.shapes import has_shapes
from synth_assets.quality.departures import Departures
from synth_assets.quality.statistics.noise import share_noise
from synth_assets.space.ground import fit_ground
from synth_assets.tables.encoding import group_numbers
from synth_assets.tables.geometry import coordinates, shapes
from synth_assets.tables.schema import Table

# Values are binned, at edges that no round number falls on: where real shapes are all alike, the least difference
# would otherwise be the largest possible KS distance.
RATIO_STEP = 0.02
ANGLE_STEP = 7.5
OVERLAP_TOLERANCE = 0.01
OVERLAP_SAMPLE = 5000


def shape_measures(table: Table) -> dict[str, np.ndarray]:
    """Size, proportions and orientation by bracketed names; nothing for a table of points."""
    location = table.schema.location
    if location is None or not has_shapes(table):
        return {}
    from synth_assets.space.shapes.measures import POLYGONS, dimension_of, measure

    dimension = dimension_of(location.geometry_types)
    ground = fit_ground(*coordinates(table.rows, table.schema), location.crs)
    found = measure(shapes(table.rows[table.schema.geometry]), dimension, ground)
    # 1 along the axes and -1 on the diagonals: unlike the angle, this has no jump for neighbours to fall across.
    orientation = {
        "(shape alignment)": np.cos(4 * np.radians(np.round(found.angle / ANGLE_STEP) * ANGLE_STEP)).round(3)
    }
    if dimension == POLYGONS:
        return {"(shape area)": _binned(found.size), "(shape elongation)": _binned(found.elongation), **orientation}
    return {"(line length)": _binned(found.size), "(line directness)": _binned(1 + found.fill) - 1, **orientation}


def _binned(values: np.ndarray) -> np.ndarray:
    return np.exp(np.round(np.log(values) / RATIO_STEP) * RATIO_STEP)


def overlaps(real: Table, sample: Table, min_group: int, risk: float) -> list[Departures]:
    """Where real polygons keep apart, so must synthetic ones, as long as there are no more of them."""
    location = real.schema.location
    if location is None or not (has_shapes(real) and has_shapes(sample)) or sample.source_rows > real.source_rows:
        return []
    from synth_assets.space.shapes.measures import POLYGONS, dimension_of, usable
    from synth_assets.space.shapes.styling import find_layout, overlapping

    def polygons(table: Table) -> np.ndarray:
        rows, site = table.rows, table.schema.site
        rows = rows.take(np.unique(group_numbers(rows[site]), return_index=True)[1]) if site else rows
        found = usable(shapes(rows[table.schema.geometry]), POLYGONS)
        return found[found != None]  # noqa: E711

    if dimension_of(location.geometry_types) != POLYGONS:
        return []
    both = polygons(real), polygons(sample)
    if min(map(len, both)) < min_group or find_layout(both[0], np.random.default_rng(0))[0] != "apart":
        return []
    tested = [np.random.default_rng(0).permutation(len(each))[:OVERLAP_SAMPLE] for each in both]
    usual, found = (overlapping(each, rows).mean() for each, rows in zip(both, tested, strict=True))
    if not real.schema.site:  # a shape's partner is in a sample only as often as any row is
        usual, found = (min(share * t.source_rows / len(t), 1) for share, t in ((usual, real), (found, sample)))
    noise = usual + share_noise(usual, len(tested[0]), len(tested[1]), risk)
    title, advice = "Share of shapes that overlap another", "Use fewer `tiles`: shapes are packed within each."
    return [Departures("overlaps", title, found, OVERLAP_TOLERANCE, noise, advice, real=usual, synthetic=found)]
