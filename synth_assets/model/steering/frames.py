"""The rows of a draw under `at` as a frame."""

from typing import Any

import pandas as pd
import pyarrow as pa

from synth_assets.tables.frames import to_frame
from synth_assets.tables.schema import Schema


def as_frame(rows: pa.Table, layout: Schema, at: Any, *, geometry: bool) -> pd.DataFrame:
    """Where `at` is a frame, its index, its columns and its geometry come back as the objects that they were."""
    if not isinstance(at, pd.DataFrame | pd.Series):
        return to_frame(rows, layout, geometry=geometry)
    at = at.to_frame("geometry") if isinstance(at, pd.Series) else at
    active = getattr(at, "active_geometry_name", None) if layout.location else None
    shapes = (active, layout.geometry) if layout.location else ()
    labels = {str(label): label for label in at.columns if label not in shapes}
    frame = to_frame(rows.drop_columns(list(labels)), layout, geometry=geometry and active is None)
    for name, label in labels.items():
        frame[name] = at[label].reset_index(drop=True)
    frame = frame[[name for name in rows.column_names if name in frame]].rename(columns=labels).set_axis(at.index)
    if active is None or not geometry or layout.location is None:
        return frame
    import geopandas as gpd

    frame[active] = at[active].array.copy()
    return gpd.GeoDataFrame(frame, geometry=active, crs=at[active].crs or layout.location.crs)
