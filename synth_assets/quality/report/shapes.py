"""Patches of the synthetic polygons or lines. Real outlines are never drawn."""

import numpy as np
import pyarrow.compute as pc

from synth_assets.quality.report.frame import HIGHEST, WIDTH, Frame, charted
from synth_assets.quality.report.plot import Mark, Plot, line
from synth_assets.space.ground import fit_ground
from synth_assets.tables.geometry import coordinates, shapes
from synth_assets.tables.schema import Table, plain

PATCH_SHAPES = 80  # whose centres are in view
CANDIDATES = 40  # places from which the two patches are picked
OVERHANG = 1.5  # shapes centred this far out, in half-widths of the view, may reach into it
HEIGHT = HIGHEST * 3 // 4


def draw_patches(real: Table, synthetic: Table) -> list[Plot]:
    """A crowded place and a sparser one; none for points."""
    schema, location = real.schema, real.schema.location
    if location is None or schema.geometry not in synthetic.rows.column_names:
        return []
    if all("Point" in kind for kind in location.geometry_types):
        return []
    sample = synthetic.rows.slice(0, real.source_rows)
    wkb = plain(sample[schema.geometry])
    copied = pc.is_in(wkb, value_set=plain(real.rows[schema.geometry]).cast(wkb.type)).to_numpy(zero_copy_only=False)
    x, y = coordinates(sample, schema)
    rows = np.flatnonzero(np.isfinite(x) & ~copied)
    if not len(rows):
        return []
    ground = fit_ground(x, y, location.crs)
    centres = charted(ground, x[rows], y[rows])
    distances = np.array([(np.abs(centres - at) / [WIDTH, HEIGHT]).max(axis=1) for at in centres[:CANDIDATES]])
    reaches = np.sort(distances, axis=1)[:, min(PATCH_SHAPES, len(rows)) - 1].clip(1e-12)
    patches = []
    for place in reaches.argsort()[[0, len(reaches) * 2 // 3]]:
        frame = Frame(ground, centres[place], 0.5 / reaches[place], HEIGHT)
        near = distances[place].argsort()[: 4 * PATCH_SHAPES]
        near = near[distances[place, near] <= OVERHANG * reaches[place]]
        patches.append(frame.plot(_outlines(shapes(wkb.take(rows[near])), frame)))
    return patches


def _outlines(geometries: np.ndarray, frame: Frame) -> list[Mark]:
    import shapely

    drawn = shapely.transform(geometries, lambda xy: frame.pixels(charted(frame.ground, *xy.T)))
    marks = []
    for shape in shapely.simplify(drawn[~shapely.is_missing(drawn)], 0.3):
        is_area = shapely.get_dimensions(shape) == 2
        parts = shapely.get_rings(shapely.get_parts(shape)) if is_area else shapely.get_parts(shape)
        path = "".join(line(*shapely.get_coordinates(part).T) for part in parts)
        marks.append(Mark(path, "synthetic shape" if is_area else "synthetic"))
    return marks
