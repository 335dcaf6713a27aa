"""Reads the part of each covariate layer that lies around the source."""

from typing import TYPE_CHECKING

import numpy as np
from pyproj import CRS

from synth_assets.config import Config, Covariate
from synth_assets.errors import InputError, suggestion
from synth_assets.space.extent import TURNS, Bounds, Extent, make_extent
from synth_assets.space.ground import Ground
from synth_assets.space.layers import AttributeLayer, DistanceLayer, Layer, RasterLayer, Window
from synth_assets.space.regions import make_regions

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from rasterio import DatasetReader

MAX_PIXELS = 4096**2  # 64 MB in the model; a larger window is thinned to this
RASTER_MESH = 256  # over 1,000 km, straight lines between these nodes stray by less than a metre
DISTANCE_MESH = 1024  # distances are right to within about one of its cells
MAX_OUTLINE_POINTS = 500_000  # added along features' edges, for the search of the nearest
NEAR_ENOUGH = 0.005  # a point this share farther than the nearest will do, which makes the search far quicker


def load_covariates(config: Config, crs: str | None, bounds: Bounds) -> tuple[Layer, ...]:
    """The config's covariates over `bounds` (west, south, east, north in `crs`) and a margin."""
    layers = []
    for name, entry in config.covariates.items():
        covariate = entry if isinstance(entry, Covariate) else Covariate(path=entry, band=1)
        try:
            layers.append(_load(name, covariate, make_extent(bounds, crs)))
        except InputError as error:
            raise InputError(f"covariates.{name}: {error}") from None
    return tuple(layers)


def _load(name: str, covariate: Covariate, extent: Extent) -> Layer:
    if not covariate.path.exists():
        raise InputError(f"{covariate.path} does not exist.")
    if covariate.path.suffix.lower() in (".tif", ".tiff"):
        return _raster(name, covariate, extent)

    from synth_assets.space.features import read_features

    features = read_features(covariate.path, covariate.layer)
    if covariate.attribute is None:
        return _distance(name, features, extent)
    return _attribute(name, features, covariate.attribute, extent)


def _raster(name: str, covariate: Covariate, extent: Extent) -> RasterLayer:
    import rasterio

    if covariate.attribute or covariate.layer:
        raise InputError("a raster has bands, not layers or attributes. Set band.")
    try:
        with rasterio.open(covariate.path, driver="GTiff") as raster:
            if covariate.band > raster.count:
                raise InputError(f"{covariate.path} has no band {covariate.band}, only {raster.count}.")
            crs = CRS.from_wkt(raster.crs.to_wkt()) if raster.crs else None
            x, y = extent.mesh_in(crs, RASTER_MESH)
            turns = TURNS if (crs.is_geographic if crs else extent.geographic) else TURNS[:1]
            windows = tuple(window for turn in turns if (window := _window(raster, covariate.band, x + turn, y)))
    except rasterio.errors.RasterioIOError as error:
        raise InputError(f"{covariate.path} cannot be read as a GeoTIFF: {error}") from None
    if not windows:
        raise InputError(f"{covariate.path} has no data where the source lies. Check the CRS of both.")
    return RasterLayer(name, extent, windows)


def _window(raster: DatasetReader, band: int, x: np.ndarray, y: np.ndarray) -> Window | None:
    """The pixels under a mesh, if any of them has data."""
    if np.isnan(x).all():
        return None
    to_pixel = np.reshape(~raster.transform, (3, 3))[[1, 0]]
    places = np.stack([a * x + b * y + c for a, b, c in to_pixel])
    start = np.floor(np.nanmin(places, axis=(1, 2))).clip(0, raster.shape).astype(int)
    stop = np.ceil(np.nanmax(places, axis=(1, 2))).clip(0, raster.shape).astype(int)
    size = stop - start
    if not size.all():
        return None
    shape = np.ceil(size * min(1, np.sqrt(MAX_PIXELS / size.prod()))).astype(int)
    window = tuple(zip(start.tolist(), stop.tolist(), strict=True))
    stored = raster.read(band, window=window, out_shape=tuple(shape), masked=True).astype(np.float32)
    pixels = np.ma.masked_invalid(stored * raster.scales[band - 1] + raster.offsets[band - 1])
    rows, columns = (places - start[:, None, None]) * (shape / size)[:, None, None]
    return Window(pixels.filled(np.nan).astype(np.float32), rows, columns) if pixels.count() else None


def _attribute(name: str, features: GeoDataFrame, attribute: str, extent: Extent) -> AttributeLayer:
    from pandas.api.types import is_numeric_dtype

    from synth_assets.space.features import clip, reproject

    known = features.columns.drop(features.active_geometry_name)
    if attribute not in known:
        raise InputError(f'the layer has no attribute "{attribute}".{suggestion(attribute, known)}')
    pieces, owners = clip(features, extent)
    regions = make_regions(reproject(pieces, features.crs, extent.crs), geographic=extent.geographic)
    if not len(regions.features):
        raise InputError("the layer has no polygon where the source lies. Check the CRS of both.")
    values = features[attribute].iloc[owners]
    if is_numeric_dtype(values):
        return AttributeLayer(name, regions, values.to_numpy(float, na_value=np.nan))
    codes, levels = values.astype("string").factorize(sort=True)
    return AttributeLayer(name, regions, np.where(codes < 0, np.nan, codes), tuple(levels))


def _distance(name: str, features: GeoDataFrame, extent: Extent) -> DistanceLayer:
    """To the nearest feature, which may lie outside the extent. Inside a polygon it is zero."""
    import shapely
    from scipy.spatial import KDTree

    from synth_assets.space.features import clip, reproject

    x, y = extent.mesh(DISTANCE_MESH)
    crs = features.crs.to_wkt() if features.crs and extent.crs else extent.crs
    ground = Ground(crs, crs is not None and CRS.from_user_input(crs).is_geographic)
    near = clip(features, extent)[0]
    layer_x, layer_y = extent.mesh_in(features.crs, 64)
    width = np.hypot(*(np.fmax.reduce(each, None) - np.fmin.reduce(each, None) for each in (layer_x, layer_y)))

    def outline(shapes: np.ndarray) -> np.ndarray:
        step = np.fmax(width / DISTANCE_MESH / 4, shapely.length(shapes).sum() / MAX_OUTLINE_POINTS) or 1.0
        return ground.metres(*shapely.get_coordinates(shapely.segmentize(shapes, step)).T)

    points = np.vstack([outline(near), outline(features.geometry.to_numpy())])
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        raise InputError("the layer's coordinates do not fit its CRS.")
    nodes = Ground(extent.crs, extent.geographic).metres(x.ravel(), y.ravel())
    on_earth = np.isfinite(nodes).all(axis=1)
    metres = np.full(x.size, np.nan, np.float32)
    metres[on_earth] = KDTree(np.unique(points, axis=0)).query(nodes[on_earth], eps=NEAR_ENOUGH)[0]
    regions = make_regions(reproject(near, features.crs, extent.crs), geographic=extent.geographic)
    metres[regions.find(x.ravel(), y.ravel()) >= 0] = 0
    return DistanceLayer(name, extent, metres.reshape(x.shape))
