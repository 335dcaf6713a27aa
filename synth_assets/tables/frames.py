"""Arrow tables from pandas frames, and back with the dtypes that they came with."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from synth_assets.tables.geometry import as_points, coordinates, shapes
from synth_assets.tables.schema import Column, Schema, plain

if TYPE_CHECKING:
    import pandas as pd

NOT_LEVELS = ("interval", "period")  # such as pd.cut makes; their text stands for them


def to_frame(rows: pa.Table, schema: Schema, *, geometry: bool, take_over: bool = False) -> pd.DataFrame:
    """A GeoDataFrame if `geometry` is asked for and the table has a location; else a DataFrame.

    With `take_over`, the frame uses the rows' own memory where it can, and writing to it changes them.
    """
    import pandas as pd

    present = set(rows.column_names)
    columns = {
        column.name: _writable(_series(rows[column.name], column), rows[column.name], take_over)
        for column in schema.columns
        if column.name in present
    }
    frame = pd.DataFrame(columns, index=pd.RangeIndex(rows.num_rows), copy=False)
    if not geometry or schema.location is None:
        return frame
    import geopandas as gpd

    frame[schema.geometry] = gpd.array.from_shapely(_geometries(rows, schema), crs=schema.location.crs)
    return gpd.GeoDataFrame(frame, geometry=schema.geometry, copy=False)


def _geometries(rows: pa.Table, schema: Schema) -> np.ndarray:
    import shapely

    has_column = schema.geometry in rows.column_names
    points = as_points(plain(rows[schema.geometry])) if has_column else coordinates(rows, schema)
    if points is None:
        return shapes(rows[schema.geometry])
    found = shapely.points(*points)
    found[np.isnan(points[0])] = None
    return found


def _writable(series: pd.Series, array: pa.ChunkedArray, take_over: bool) -> pd.Series | np.ndarray:
    """Arrow hands pandas read-only views, in which no cell could be set."""
    if (
        take_over
        and array.num_chunks == 1
        and not array.null_count
        and series.dtype.kind in "iuf"
        and isinstance(series.dtype, np.dtype)
    ):
        chunk = array.chunk(0)
        if (buffer := chunk.buffers()[1]) is not None and buffer.is_mutable:
            return np.frombuffer(buffer, series.dtype, len(chunk), chunk.offset * series.dtype.itemsize)
    return series.copy()


def _series(array: pa.ChunkedArray, column: Column) -> pd.Series:
    import pandas as pd

    if column.dtype is None:
        return array.to_pandas(date_as_object=False)
    if column.dtype == "object":
        return pd.Series(array.to_pylist(), dtype=object)
    if column.dtype == "category":
        return array.to_pandas(date_as_object=False).astype("category")
    dtype = pd.ArrowDtype(array.type) if column.dtype == "arrow" else pd.api.types.pandas_dtype(column.dtype)
    return pd.Series(dtype.__from_arrow__(array), copy=False)


def from_series(series: pd.Series) -> tuple[pa.Array, str | None]:
    """A frame's column in Arrow, and the `Column.dtype` that brings it back."""
    import pandas as pd

    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    elif isinstance(series.dtype, pd.PeriodDtype | pd.IntervalDtype):
        series = series.astype("str")
    elif isinstance(series.dtype, pd.CategoricalDtype) and series.cat.categories.inferred_type in NOT_LEVELS:
        series = series.cat.rename_categories(str)
    dtype = series.dtype
    try:
        array = pa.array(series, from_pandas=True)
    except pa.ArrowException, OverflowError:  # Python objects of several types
        array = pa.array(series.astype("str"), from_pandas=True)
    if isinstance(dtype, pd.ArrowDtype):
        return array, "arrow"
    is_nullable = getattr(dtype, "na_value", None) is pd.NA
    return array, str(dtype) if is_nullable or str(dtype) in ("object", "category") else None
