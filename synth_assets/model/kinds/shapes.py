"""Polygons and lines: their measures are drawn with the columns, as hidden ones, and then become geometry."""

from dataclasses import dataclass, replace

import numpy as np

from synth_assets.model.groups import has_group
from synth_assets.model.marginals.hidden import Hidden
from synth_assets.model.marginals.variables import HIDDEN
from synth_assets.model.sampling.setting import X, Y
from synth_assets.space.placement import Cells
from synth_assets.space.shapes.style import DECIMALS, SIZE, Style
from synth_assets.tables.encoding import encode_column, units
from synth_assets.tables.geometry import shapes
from synth_assets.tables.schema import Table

WKB = f"{HIDDEN}wkb"
SAME_RATIO = 0.01  # a column this near to a fixed multiple of the size, in nearly every row, states the size


@dataclass(frozen=True)
class Shapes:
    style: Style
    size_column: str | None = None  # a column that states each shape's area or length
    size_unit: float = 1.0  # in square metres or metres

    def draw(
        self, values: dict[str, np.ndarray], cells: Cells, rng: np.random.Generator, room: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """WKB, and X and Y of the centroid, for drawn rows.

        `room` marks the cells whose rows are all here. Given it, shapes are spread out as the source's are.
        """
        import shapely

        from synth_assets.space.shapes.drawing import draw_shapes, territory_of

        columns = {name: values.get(HIDDEN + name, np.full(len(values[X]), np.nan)) for name in DECIMALS}
        if self.size_column:
            columns[SIZE] = values[self.size_column] * self.size_unit
        territory = None
        if room is not None and self.style.layout == "apart":
            territory = territory_of(cells.centres[cells.on_map], room[cells.on_map], cells.ground)
        x, y, spread = values[X], values[Y], room is not None
        drawn = draw_shapes(
            self.style,
            x,
            y,
            cells.locate(x, y),
            columns,
            rng,
            spread=spread,
            territory=territory,
            boundary=cells.boundary,
        )
        x, y = (
            v if places is None else v.round(places)
            for v, places in zip((drawn.x, drawn.y), cells.decimals, strict=True)
        )
        return {WKB: shapely.to_wkb(drawn.geometries), X: x, Y: y}


def has_shapes(table: Table) -> bool:
    location = table.schema.location
    is_extended = location is not None and any("Point" not in name for name in location.geometry_types)
    return is_extended and table.schema.geometry in table.rows.column_names


def fit_shapes(table: Table, cells: Cells, cell: np.ndarray, min_group: int) -> tuple[Shapes, list[Hidden]]:
    """The shapes' style, and the measures that differ between them."""
    from synth_assets.space.shapes.styling import fit_style

    assert table.schema.location is not None
    geometries, types = shapes(table.rows[table.schema.geometry]), table.schema.location.geometry_types
    style, columns = fit_style(geometries, types, cell, cells.ground, min_group=min_group)
    kept = float(np.mean(cells.weights[cell] > 0))  # a boundary crowds all rows into these cells
    found = Shapes(
        replace(style, capacity=round(style.capacity * kept, 2)), *_size_column(table, columns[SIZE], min_group)
    )
    if found.size_column:
        del columns[SIZE]
    return found, [Hidden(HIDDEN + name, values, DECIMALS[name]) for name, values in columns.items()]


def _size_column(table: Table, size: np.ndarray, min_group: int) -> tuple[str | None, float]:
    measured = np.isfinite(size)
    if np.nanstd(size) < 10 * SAME_RATIO * np.nanmean(size) or not has_group(units(table)[measured], min_group):
        return None, 1.0
    for column in table.schema.columns:
        if column.role == "measure":
            with np.errstate(all="ignore"):
                stated = encode_column(table.rows[column.name], column)[measured]
                unit = float(np.median(np.nan_to_num(size[measured] / stated, posinf=0)))
            if np.isclose(stated * unit, size[measured], rtol=SAME_RATIO, atol=0).mean() > 0.9:
                return column.name, float(f"{unit:.5g}")
    return None, 1.0
