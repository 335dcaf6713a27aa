"""Vector layers that come beside the source: reading them, and bringing their shapes into its CRS."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS, Transformer

from synth_assets.errors import InputError
from synth_assets.space.extent import TURNS, Extent, near_longitude

PIECES = 1000  # edges are cut to this share of a layer's width, so that they bend as they should in another CRS


def read_features(path: Path, layer: str | None = None) -> gpd.GeoDataFrame:
    """The features that have a geometry, made valid and flat."""
    try:
        is_parquet = path.suffix.lower() in (".parquet", ".geoparquet")
        frame = gpd.read_parquet(path) if is_parquet else gpd.read_file(path, layer=layer)
    except (DataSourceError, DataLayerError, OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a vector layer: {error}") from None
    if not isinstance(frame, gpd.GeoDataFrame) or not frame.count_coordinates().any():
        raise InputError(f"{path} holds no geometry.")
    frame = frame[frame.count_coordinates() > 0]
    return frame.set_geometry(frame.force_2d().make_valid(method="structure"))


def clip(features: gpd.GeoDataFrame, extent: Extent) -> tuple[np.ndarray, np.ndarray]:
    """The pieces that lie around the extent, still in the layer's CRS, and the position of each one's feature."""
    x, y = extent.mesh_in(features.crs, 64)
    if np.isnan(x).all():
        return np.empty(0, object), np.empty(0, int)
    box = shapely.box(np.nanmin(x), np.nanmin(y), np.nanmax(x), np.nanmax(y))
    geographic = features.crs.is_geographic if features.crs else extent.geographic
    pieces, owners = [], []
    for turn in TURNS if geographic else TURNS[:1]:
        window = shapely.affinity.translate(box, turn)
        owners.append(np.flatnonzero(features.intersects(window)))
        pieces.append(features.iloc[owners[-1]].intersection(window).translate(-turn).to_numpy())
    order = np.concatenate(owners).argsort(kind="stable")
    return np.concatenate(pieces)[order], np.concatenate(owners)[order]


def reproject(geometries: np.ndarray, origin: CRS | None, crs: str | None) -> np.ndarray:
    """Shapes in `crs`, unbroken at the antimeridian. Where either CRS is unknown, the two are taken to be the same."""
    if origin is None or crs is None or not len(geometries) or origin.equals(crs, ignore_axis_order=True):
        return geometries
    target = CRS.from_user_input(crs)
    transformer = Transformer.from_crs(origin, target, always_xy=True)
    west, south, east, north = shapely.total_bounds(geometries)
    middle = transformer.transform((west + east) / 2, (south + north) / 2)[0]

    def move(points: np.ndarray) -> np.ndarray:
        x, y = transformer.transform(*points.T)
        if not np.isfinite([x, y]).all():
            raise InputError(f"The layer reaches places that the source's CRS, {target.name}, cannot show. Clip it.")
        if target.is_geographic:
            x = near_longitude(x, points[:, 0] if origin.is_geographic else middle)
        return np.column_stack([x, y])

    return shapely.transform(shapely.segmentize(geometries, max(east - west, north - south) / PIECES or 1.0), move)
