"""`where`: a condition on a table's columns and on its rows' places."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from synth_assets.errors import InputError
from synth_assets.model.expressions.expression import Encoded, Expression, parse
from synth_assets.space.boundary import Boundary
from synth_assets.space.placement import Cells
from synth_assets.space.regions import make_regions
from synth_assets.tables.geometry import coordinates
from synth_assets.tables.schema import Column, Schema

# Quoted text is matched too, so that what looks like a region within it is passed over.
REGION = re.compile(r"""(\binside\s*\(\s*'([^'"]*)'\s*\))|'[^']*'|"[^"]*\"""", re.IGNORECASE)
AXES = ("x", "y")  # the names of the coordinates, where the table has only a geometry


@dataclass(frozen=True)
class Where:
    conjuncts: tuple[Expression, ...] = ()
    axes: tuple[str, ...] = ()  # what the conjuncts call x and y
    regions: dict[str, Boundary] = field(default_factory=dict)  # the conjuncts read each as a boolean column

    @property
    def text(self) -> str:
        text = " AND ".join(f"({part.text})" if part.op == "or" else part.text for part in self.conjuncts)
        return text if len(text) <= 200 else f"{text[:200]}…"

    def place_columns(self, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        """The columns that the conjuncts can read of these points."""
        inside = {name: np.where(np.isnan(x), np.nan, area.contains(x, y)) for name, area in self.regions.items()}
        return dict(zip(self.axes, (x, y), strict=True)) | inside

    def places_of(self, rows: pa.Table, schema: Schema) -> dict[str, np.ndarray]:
        """The same of a table's rows."""
        return self.place_columns(*coordinates(rows, schema)) if self.axes else {}

    def holds(self, columns: Encoded) -> np.ndarray:
        """A null does not meet a condition, as in SQL."""
        return np.logical_and.reduce([part.evaluate(columns) == 1 for part in self.conjuncts])

    def reaches(self, cells: Cells) -> np.ndarray:
        """False for the cells that are sure to hold no matching point."""
        rounding = [0.0 if places is None else 10.0**-places for places in cells.decimals]
        reach = np.abs(cells.half_axes).sum(2) + rounding
        low, high = cells.centres - reach, cells.centres + reach
        low[:, 0], high[:, 0] = cells.ground.wrap(low[:, 0]), cells.ground.wrap(high[:, 0])
        wrapped = low[:, 0] > high[:, 0]
        low[wrapped, 0], high[wrapped, 0] = -np.inf, np.inf
        return self._meets(Expression("and", self.conjuncts), low, high)

    def _meets(self, part: Expression, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Whether `part` may hold somewhere in each of the boxes from `low` to `high`."""
        if part.op in ("and", "or") and part.args:
            combine = np.logical_and if part.op == "and" else np.logical_or
            return combine.reduce([self._meets(arg, low, high) for arg in part.args])
        if part.name in self.regions:
            import shapely

            # A region takes longitudes in any convention.
            area, turns = self.regions[part.name].geometry, np.array([[-360, 0], [0, 0], [360, 0]])
            boxes = (shapely.box(*(low + turn).T, *(high + turn).T) for turn in turns)
            return np.logical_or.reduce([np.isinf(low[:, 0]), *(shapely.intersects(area, box) for box in boxes)])
        if part.op in ("eq", "lt", "le") and {arg.op for arg in part.args} == {"column", "constant"}:
            (name,) = part.columns
            if name in self.axes:
                axis = self.axes.index(name)
                left, right = ([arg.evaluate({name: end[:, axis]}) for end in (low, high)] for arg in part.args)
                return (left[0] <= right[1]) & ((right[0] <= left[1]) | (part.op != "eq"))
        return np.ones(len(low), bool)


def parse_where(text: str, schema: Schema) -> Where:
    """Beside the schema's columns, `text` may name `x` and `y` of a geometry, and `inside('POLYGON (...)')`."""
    if not isinstance(text, str):
        raise InputError(f'where should be text such as "price > 1e6", not {type(text).__name__}.')
    location, names = schema.location, {column.name for column in schema.columns}
    if location is None:
        return Where(parse(text, schema).conjuncts())
    regions = {}

    def as_column(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        regions[match[1]] = _region(match[2], location.crs)
        return f'"{match[1]}"'

    text = REGION.sub(as_column, text)
    own = (f"{schema.geometry}.{axis}" if axis in names else axis for axis in AXES)
    axes = (location.x, location.y) if location.x and location.y else tuple(own)
    added = [Column(name, "coordinate", "float", pa.float64()) for name in axes if name not in names]
    added += [Column(name, "measure", "boolean", pa.bool_()) for name in regions]
    return Where(parse(text, replace(schema, columns=(*schema.columns, *added))).conjuncts(), axes, regions)


def _region(wkt: str, crs: str | None) -> Boundary:
    import shapely
    from pyproj import CRS

    area = shapely.from_wkt(wkt, on_invalid="ignore")
    if area is None or not 0 < shapely.make_valid(area).area < np.inf:
        raise InputError("where: inside() takes a polygon as WKT, such as inside('POLYGON ((0 0, 4 0, 0 3, 0 0))').")
    geographic = crs is not None and CRS.from_user_input(crs).is_geographic
    return Boundary(make_regions(shapely.make_valid(np.array([area]), method="structure"), geographic=geographic))
