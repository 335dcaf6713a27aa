"""From the variables that a model draws to the columns of its table."""

from collections.abc import Callable, Collection, Iterator

import numpy as np
import pyarrow as pa

from synth_assets.model.kinds.shapes import WKB
from synth_assets.model.kinds.sites import SITE
from synth_assets.model.kinds.trips import TO_X, TO_Y
from synth_assets.model.sampling.setting import X, Y
from synth_assets.tables.copies import copied_coordinates
from synth_assets.tables.encoding import decode_column
from synth_assets.tables.geometry import point_wkb
from synth_assets.tables.schema import Column, Schema
from synth_assets.tables.standins import stand_ins

Values = dict[str, np.ndarray]
Each = Callable[..., Iterator[pa.Array]]  # `map`, or a pool's


def variable_of(schema: Schema) -> dict[str, str]:
    """For each column that is drawn, the name that its values go by."""
    names = {column.name: column.name for column in schema.columns if column.is_modelled}
    for place, axes in ((schema.location, (X, Y)), (schema.destination, (TO_X, TO_Y))):
        names |= {place.x: axes[0], place.y: axes[1]} if place and place.x and place.y else {}
    return names


def columns_of(schema: Schema, values: Values) -> Values:
    """The encoded columns that the variables drawn so far give."""
    drawn = {column: values[name] for column, name in variable_of(schema).items() if name in values}
    return drawn | (copied_coordinates(values[X], values[Y], schema) if schema.copies else {})


def decode(
    schema: Schema,
    values: Values,
    row_numbers: np.ndarray,
    *,
    site_keys: Collection[str] = (),
    without: Collection[str] = (),
    each: Each = map,
) -> dict[str, pa.Array]:
    """Every column but those in `without`. Stand-ins go by the row's number, or by its site's in `site_keys`."""
    drawn = columns_of(schema, values)
    columns = [column for column in schema.columns if column.name not in without]

    def array(column: Column) -> pa.Array:
        if column.name in drawn:
            return decode_column(drawn[column.name], column)
        return stand_ins(column, values[SITE] if column.name in site_keys else row_numbers)

    return {column.name: decoded for column, decoded in zip(columns, each(array, columns), strict=True)}


def geometry_of(values: Values) -> pa.Array:
    return pa.array(values[WKB], pa.binary()) if WKB in values else point_wkb(values[X], values[Y])
