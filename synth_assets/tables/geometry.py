"""Where rows lie: coordinates from columns or geometry, and geometry from coordinates."""

import numpy as np
import pyarrow as pa

from synth_assets.tables.encoding import encode_column
from synth_assets.tables.schema import Location, Schema, plain

WKB_POINT = np.dtype([("little_endian", "u1"), ("type", "<u4"), ("x", "<f8"), ("y", "<f8")])


def coordinates(rows: pa.Table, schema: Schema, location: Location | None = None) -> tuple[np.ndarray, np.ndarray]:
    """x and y in the source's CRS, NaN for a row with no location; for lines and polygons, of the centroid.

    `location` is the schema's own unless another, such as its destination, is given.
    """
    location = location or schema.location
    if location is None:
        raise ValueError("The table has no location.")
    if location.x is not None and location.y is not None and {location.x, location.y} <= set(rows.column_names):
        x, y = (encode_column(rows[name], schema[name]) for name in (location.x, location.y))
    else:
        x, y = centroids(plain(rows[schema.geometry]))
    located = np.isfinite(x) & np.isfinite(y)
    return np.where(located, x, np.nan), np.where(located, y, np.nan)


def centroids(wkb: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    points = as_points(wkb)
    if points is not None:
        return points
    import shapely

    bounds = shapely.bounds(shapely.centroid(shapes(wkb)))  # unlike get_x, NaN for an empty shape
    return bounds[:, 0], bounds[:, 1]


def shapes(wkb: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Shapely geometries; None where the WKB is null or cannot be read."""
    import shapely

    return shapely.from_wkb(wkb.to_numpy(zero_copy_only=False), on_invalid="ignore")


def as_points(wkb: pa.Array) -> tuple[np.ndarray, np.ndarray] | None:
    """x and y, read straight from the bytes, if every geometry is a plain point."""
    try:
        fixed = wkb.drop_null().cast(pa.binary(WKB_POINT.itemsize))
    except pa.ArrowInvalid:
        return None
    x, y = np.full((2, len(wkb)), np.nan)
    if len(fixed):
        records = np.frombuffer(fixed.buffers()[1], WKB_POINT, len(fixed), fixed.offset * WKB_POINT.itemsize)
        if not ((records["little_endian"] == 1) & (records["type"] == 1)).all():
            return None
        present = wkb.is_valid().to_numpy(zero_copy_only=False)
        x[present], y[present] = records["x"], records["y"]
    return x, y


def point_wkb(x: np.ndarray, y: np.ndarray) -> pa.Array:
    """Points as WKB; null where a coordinate is NaN."""
    records = np.empty(len(x), WKB_POINT)
    records["little_endian"], records["type"], records["x"], records["y"] = 1, 1, x, y
    located = ~(np.isnan(x) | np.isnan(y))
    validity = None if located.all() else pa.py_buffer(np.packbits(located, bitorder="little"))
    fixed = pa.Array.from_buffers(pa.binary(WKB_POINT.itemsize), len(x), [validity, pa.py_buffer(records.view("u1"))])
    return fixed.cast(pa.binary())
