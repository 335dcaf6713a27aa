"""Columns that restate the location: in another CRS, or beside a geometry. They are computed from it, not modelled."""

import numpy as np

from synth_assets.tables.schema import Copy, Schema

DEGREE = 5  # of the polynomial: within a metre of a map projection across a country
ROWS_PER_TERM = 10  # so that the polynomial describes a projection, and no row
MAX_ROWS = 5_000
TOLERANCE = 0.02  # of the spread: a label point is near its polygon's centroid, not on it


def fit_copy(name: str, values: np.ndarray, x: np.ndarray, y: np.ndarray) -> Copy | None:
    """The column as a polynomial of the location, if it is one."""
    usable = np.flatnonzero(np.isfinite(values + x + y) & (values != 0) & ((x != 0) | (y != 0)))
    usable = usable[:: len(usable) // MAX_ROWS + 1]
    values, x, y = values[usable], x[usable], y[usable]
    degree = next((d for d in range(DEGREE, 0, -1) if len(values) >= ROWS_PER_TERM * (d + 1) ** 2), 1)
    if len(values) < ROWS_PER_TERM:
        return None
    centre, scale = (float(x.mean()), float(y.mean())), float(np.hypot(x.std(), y.std())) or 1.0
    # The lowest degree that is exact is the least likely to swing past the outermost rows.
    for order in range(1, degree + 1):
        terms = np.polynomial.polynomial.polyvander2d((x - centre[0]) / scale, (y - centre[1]) / scale, [order] * 2)
        weights = np.linalg.lstsq(terms, values)[0]
        error = np.quantile(np.abs(terms @ weights - values), 0.9) / (values.std() or 1.0)
        if error < 1e-4:
            break
    return (
        Copy(name, centre, scale, tuple(map(tuple, weights.reshape(order + 1, -1).tolist())))
        if error < TOLERANCE
        else None
    )


def copied_coordinates(x: np.ndarray, y: np.ndarray, schema: Schema) -> dict[str, np.ndarray]:
    """The encoded values of every column that restates the location (x, y)."""
    copied = {}
    for copy in schema.copies:
        across, up = (x - copy.centre[0]) / copy.scale, (y - copy.centre[1]) / copy.scale
        values = np.polynomial.polynomial.polyval2d(across, up, np.array(copy.weights))
        values[(x == 0) & (y == 0)] = 0  # a placeholder stays one
        decimals = schema[copy.name].decimals
        copied[copy.name] = values if decimals is None else values.round(decimals)
    return copied
