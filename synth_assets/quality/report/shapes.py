"""A patch of the synthetic polygons or lines. Real outlines are never drawn."""

import numpy as np
import pyarrow.compute as pc

from synth_assets.quality.report.frame import charted, fit_frame
from synth_assets.quality.report.plot import Mark, Plot, line
from synth_assets.space.ground import fit_ground
from synth_assets.tables.geometry import coordinates, shapes
from synth_assets.tables.schema import Table, plain

PATCH_SHAPES = 200
CANDIDATES = 50  # places tried for the patch; the most crowded wins


def draw_patch(real: Table, synthetic: Table) -> Plot | None:
    """None for points, and for a table with no shapes."""
    schema, location = real.schema, real.schema.location
    if location is None or schema.geometry not in synthetic.rows.column_names:
        return None
    if all("Point" in kind for kind in location.geometry_types):
        return None
    import shapely

    wkb = plain(synthetic.rows[schema.geometry])
    copied = pc.is_in(wkb, value_set=plain(real.rows[schema.geometry]).cast(wkb.type)).to_numpy(zero_copy_only=False)
    x, y = coordinates(synthetic.rows, schema)
    rows = np.flatnonzero(np.isfinite(x) & ~copied)
    if not len(rows):
        return None
    ground = fit_ground(x, y, location.crs)
    centres, count = charted(ground, x[rows], y[rows]), min(PATCH_SHAPES, len(rows))
    distances = (np.abs(centres - centre).max(axis=1) for centre in centres[:CANDIDATES])
    patch = min(distances, key=lambda d: np.partition(d, count - 1)[count - 1]).argsort()[:count]
    frame = fit_frame(ground, centres[patch])
    drawn = shapely.transform(shapes(wkb.take(rows[patch])), lambda xy: frame.pixels(charted(ground, *xy.T)))
    marks = []
    for shape in shapely.simplify(drawn[~shapely.is_missing(drawn)], 0.3):
        is_area = shapely.get_dimensions(shape) == 2
        parts = shapely.get_rings(shapely.get_parts(shape)) if is_area else shapely.get_parts(shape)
        path = "".join(line(*shapely.get_coordinates(part).T) for part in parts)
        marks.append(Mark(path, "synthetic shape" if is_area else "synthetic"))
    return frame.plot(marks)
