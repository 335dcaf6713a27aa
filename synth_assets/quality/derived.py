"""Quantities that no column holds, and that no gate on columns could see going wrong.

Whatever is returned here is gated like a measure: its distribution, correlations, means, tails and spatial pattern.
"""

import numpy as np

from synth_assets.quality.kinds.shapes import shape_measures
from synth_assets.quality.kinds.trips import trip_measures
from synth_assets.space.ground import fit_ground
from synth_assets.tables.geometry import coordinates
from synth_assets.tables.schema import Location, Table


def derived_measures(table: Table, *, shapes: bool = True) -> dict[str, np.ndarray]:
    """By a name in brackets, which marks it off from the columns: one float per row, NaN where there is none."""
    return (shape_measures(table) if shapes else {}) | trip_measures(table)


def positions(table: Table, location: Location) -> np.ndarray:
    """One row per row, between which straight lines are metres; NaN for a row that is nowhere on the ground."""
    x, y = coordinates(table.rows, table.schema, location)
    with np.errstate(invalid="ignore"):
        return fit_ground(x, y, location.crs).metres(x, y)
