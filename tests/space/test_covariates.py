import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from pyproj import Geod, Transformer

from synth_assets.config import make_config
from synth_assets.errors import InputError
from synth_assets.space import covariates

BOUNDS = (-122.0, 36.0, -120.0, 38.0)
LON, LAT = np.random.default_rng(0).uniform(BOUNDS[:2], BOUNDS[2:], (2000, 2)).T
TO_ALBERS = Transformer.from_crs(4326, 3310, always_xy=True)


@pytest.fixture(autouse=True)
def coarse_distances(monkeypatch):
    monkeypatch.setattr(covariates, "DISTANCE_MESH", 256)


def load(entry, crs="EPSG:4326", bounds=BOUNDS):
    return covariates.load_covariates(make_config({"covariates": {"z": entry}}), crs, bounds)[0]


def raster(path, pixels, crs, west, north, size, **tags):
    height, width = pixels.shape
    transform = rasterio.Affine(size, 0, west, 0, -size, north)
    with rasterio.open(path, "w", "GTiff", width, height, 1, crs, transform, pixels.dtype, nodata=-9) as file:
        file.write(pixels, 1)
        for tag, value in tags.items():
            setattr(file, tag, value)
    return path


@pytest.fixture
def terrain(tmp_path):
    pixels = np.random.default_rng(1).integers(-9, 20, (600, 600), np.int16)
    return raster(tmp_path / "terrain.tif", pixels, "EPSG:3310", -600_000, 600_000, 2000, scales=[0.5], offsets=[100])


def test_a_raster_in_another_crs_reads_as_rasterio_samples_it(terrain):
    layer = load(terrain)
    with rasterio.open(terrain) as file:
        stored = np.ravel(list(file.sample(zip(*TO_ALBERS.transform(LON, LAT), strict=True))))
    np.testing.assert_array_equal(layer.at(LON, LAT), np.where(stored == -9, np.nan, stored / 2 + 100))
    assert layer.windows[0].pixels.size < 600**2 / 10
    assert np.isnan(layer.at(np.array([-118, np.nan]), np.array([37, 37]))).all()


def test_a_large_window_is_thinned(tmp_path, monkeypatch):
    monkeypatch.setattr(covariates, "MAX_PIXELS", 2500)
    eastward = np.tile(np.arange(400, dtype=np.float32), (400, 1))
    layer = load(raster(tmp_path / "ramp.tif", eastward, "EPSG:4326", -123, 39, 0.01))
    assert layer.windows[0].pixels.size < 2700
    assert layer.at(LON, LAT) == pytest.approx((LON + 123) * 100, abs=4)


@pytest.mark.parametrize("raster_west", [-180, 0])
@pytest.mark.parametrize("bounds", [(170, -20, 190, -10), (170, -20, -170, -10), (-10, -20, 10, -10)])
def test_a_world_raster_serves_any_convention_of_longitude(tmp_path, raster_west, bounds):
    degrees = np.tile((np.arange(360, dtype=np.int16) + raster_west) % 360, (180, 1))
    layer = load(raster(tmp_path / "world.tif", degrees, "EPSG:4326", raster_west, 90, 1), bounds=bounds)
    x = bounds[0] + np.arange(20) + 0.5
    for spelled in (x, (x + 180) % 360 - 180):
        assert np.array_equal(layer.at(spelled, np.full(20, -15.0)), np.floor(x) % 360)


@pytest.fixture
def zones(tmp_path):
    discs = shapely.buffer(shapely.points(*TO_ALBERS.transform([-121.5, -121, -120.5, -116], [37] * 4)), 20_000)
    values = {"use": ["park", "farm", None, "desert"], "rate": [1.5, np.nan, 3, 4]}
    frame = gpd.GeoDataFrame(values, geometry=discs, crs=3310)
    frame.to_file(tmp_path / "zones.gpkg")
    frame.to_parquet(tmp_path / "zones.parquet")
    return frame


@pytest.mark.parametrize("file", ["zones.gpkg", "zones.parquet"])
def test_polygon_attributes_agree_with_a_spatial_join(tmp_path, zones, file):
    joined = gpd.GeoDataFrame(geometry=gpd.points_from_xy(LON, LAT, crs=4326)).to_crs(3310).sjoin(zones, how="left")
    rate, use = (load({"path": tmp_path / file, "attribute": name}) for name in ("rate", "use"))
    assert (rate.levels, use.levels) == ((), ("farm", "park"))
    np.testing.assert_array_equal(rate.at(LON, LAT), joined["rate"])
    np.testing.assert_array_equal(use.at(LON, LAT), joined["use"].map({"farm": 0, "park": 1}))


def test_distance_to_polygons_is_metric_and_zero_inside(tmp_path, zones):
    expected = gpd.GeoSeries.from_xy(LON, LAT, crs=4326).to_crs(3310).distance(zones.union_all()).to_numpy()
    found = load(tmp_path / "zones.gpkg").at(LON, LAT)
    assert found == pytest.approx(expected, abs=500, rel=0.005)  # half a cell; Albers distorts lengths a little
    assert (found == 0).mean() > 0.8 * (expected == 0).mean() > 0


def test_the_nearest_feature_may_lie_outside_and_the_source_be_in_feet(tmp_path):
    gpd.GeoSeries([shapely.LineString([(-124, 30), (-124, 45)])], crs=4326).to_file(tmp_path / "coast.geojson")
    x, y = Transformer.from_crs(4326, 2227, always_xy=True).transform(LON, LAT)
    layer = load(tmp_path / "coast.geojson", "EPSG:2227", (x.min(), y.min(), x.max(), y.max()))
    assert layer.at(x, y) == pytest.approx(
        Geod(ellps="WGS84").inv(LON, LAT, np.full_like(LON, -124), LAT)[2], rel=0.005
    )


def test_planar_data_with_no_crs(tmp_path):
    gpd.GeoDataFrame(geometry=[shapely.Point(0, 0)]).to_parquet(tmp_path / "well.parquet")
    layer = load(tmp_path / "well.parquet", None, (0, 0, 10, 10))
    assert layer.at(np.array([3.0]), np.array([4.0])) == pytest.approx([5], abs=0.01)


def test_bad_layers_are_refused_by_name(tmp_path, terrain, zones):
    (tmp_path / "text.tif").write_text("not a raster")
    far = (10, 50, 11, 51)
    for entry, bounds, cause in [
        (tmp_path / "none.tif", BOUNDS, "does not exist"),
        (tmp_path / "text.tif", BOUNDS, "cannot be read"),
        ({"path": terrain, "band": 2}, BOUNDS, "no band 2"),
        ({"path": terrain, "attribute": "use"}, BOUNDS, "Set band"),
        (terrain, far, "no data where"),
        ({"path": tmp_path / "zones.gpkg", "attribute": "use"}, far, "no polygon where"),
        ({"path": tmp_path / "zones.gpkg", "attribute": "rates"}, BOUNDS, 'Did you mean "rate"'),
        ({"path": tmp_path / "zones.gpkg", "layer": "roads"}, BOUNDS, "roads"),
    ]:
        with pytest.raises(InputError, match=f"covariates.z: .*{cause}"):
            load(entry, bounds=bounds)
