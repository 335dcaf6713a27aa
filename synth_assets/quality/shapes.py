"""What the gates see of polygons and lines."""

import numpy as np

from synth_assets.model.kinds.shapes import has_shapes
from synth_assets.space.ground import fit_ground
from synth_assets.tables.geometry import coordinates, shapes
from synth_assets.tables.schema import Table

# Values are binned, at edges that no round number falls on: where real shapes are all alike, the least difference
# would otherwise be the largest possible KS distance.
RATIO_STEP = 0.02
ANGLE_STEP = 7.5


def shape_measures(table: Table) -> dict[str, np.ndarray]:
    """Size, proportions and orientation by bracketed names; nothing for a table of points."""
    location = table.schema.location
    if location is None or not has_shapes(table):
        return {}
    from synth_assets.space.shapes.measures import POLYGONS, dimension_of, measure

    dimension = dimension_of(location.geometry_types)
    ground = fit_ground(*coordinates(table.rows, table.schema), location.crs)
    found = measure(shapes(table.rows[table.schema.geometry]), dimension, ground)
    orientation = {"(shape orientation)": np.round(found.angle / ANGLE_STEP) * ANGLE_STEP % 90}
    if dimension == POLYGONS:
        return {"(shape area)": _binned(found.size), "(shape elongation)": _binned(found.elongation), **orientation}
    return {"(line length)": _binned(found.size), "(line directness)": _binned(1 + found.fill) - 1, **orientation}


def _binned(values: np.ndarray) -> np.ndarray:
    return np.exp(np.round(np.log(values) / RATIO_STEP) * RATIO_STEP)
