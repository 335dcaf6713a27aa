import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely

from synth_assets.errors import InputError
from synth_assets.tables import sampling
from synth_assets.tables.copies import copied_coordinates
from synth_assets.tables.geometry import coordinates
from synth_assets.tables.ingest import conform
from synth_assets.tables.schema import Location

ROWS = 400


@pytest.fixture
def lon(rng):
    return rng.uniform(-123, -121, ROWS).round(5)


@pytest.fixture
def lat(rng):
    return rng.uniform(37, 39, ROWS).round(5)


@pytest.fixture
def utm(lon, lat):
    return np.round(pyproj.Transformer.from_crs(4326, 32610, always_xy=True).transform(lon, lat))


@pytest.mark.parametrize(
    "names",
    [
        "lon lat",
        "LONG LAT",
        "lng Lat",
        "Longtitude Lattitude",
        "longitud latitud",
        "decimalLongitude decimalLatitude",
        "INTPTLON INTPTLAT",
        "long_dd lat_dd",
        "gps.longitude latitude",
        "X Y",
        "POINT_X POINT_Y",
    ],
)
def test_coordinates_are_found_by_name_and_value(read, lon, lat, names):
    x, y = names.split()
    schema = read(pd.DataFrame({"altitude": lat + 1, y: lat, x: lon})).schema
    assert schema.location == Location("EPSG:4326", x, y, decimals=5)
    assert [column.role for column in schema.columns] == ["measure", "coordinate", "coordinate"]


def test_what_only_sounds_like_coordinates_is_not(read, rng, lon, lat):
    x = rng.normal(size=ROWS)
    for columns in ({"x": x, "y": x + rng.normal(size=ROWS)}, {"long": x > 0, "lat": lat}, {"long": lon, "flat": lat}):
        assert read(pd.DataFrame(columns)).schema.location is None
    assert read(pd.DataFrame({"price_x": lat * 1e4, "price_y": lat * 2e4})).schema.location is None
    assert read(pd.DataFrame({"lon": lon, "lat": lat}), location="none").schema.location is None


def test_projected_coordinates_need_their_crs(read, utm):
    for x, y in (("x", "y"), ("Easting", "Northing"), ("lon", "lat")):
        frame = pd.DataFrame({x: utm[0], y: utm[1]})
        with pytest.raises(InputError, match=r"not degrees.*Set location\.crs"):
            read(frame)
        assert read(frame, location={"crs": 32610}).schema.location == Location("EPSG:32610", x, y, decimals=0)


def test_impossible_locations_give_the_cause(read, lon, lat, utm):
    with pytest.raises(InputError, match=r'swapped.*location: \{x: "lat", y: "lon"\}'):
        read(pd.DataFrame({"lon": lat, "lat": lon}))
    with pytest.raises(InputError, match="hold degrees, but EPSG:32610 is projected"):
        read(pd.DataFrame({"lon": lon, "lat": lat}), location={"crs": 32610})
    with pytest.raises(InputError, match="no CRS that PROJ knows"):
        read(pd.DataFrame({"lon": lon, "lat": lat}), location={"crs": "Mercatr"})
    with pytest.raises(InputError, match="cannot be in EPSG:4326"):
        read(gpd.GeoDataFrame(geometry=gpd.points_from_xy(*utm), crs=4326))
    with pytest.raises(InputError, match="signed decimal degrees"):
        read(pd.DataFrame({"lon": ["122°10'W"], "lat": ["37°5'N"]}))


def test_placeholders_off_the_globe_are_no_location_and_zeros_stay(read, lon, lat):
    lon[:50], lat[:50], lon[50:60], lat[50:60] = -999, -999, 0, 0
    table = read(pd.DataFrame({"lon": lon, "lat": lat}))
    x, _ = coordinates(table.rows, table.schema)
    assert (np.isnan(x).sum(), (x == 0).sum()) == (50, 10)


def test_a_second_pair_is_the_destination_and_a_third_is_withheld(read, lon, lat, rng):
    pairs = {"dropoff": 1, "pickup": 2, "depot": 3}
    columns = {f"{end}_{axis}": rng.permutation(v) for end in pairs for axis, v in (("lon", lon), ("lat", lat))}
    schema = read(pd.DataFrame(columns)).schema
    assert (schema.location.x, schema.destination.x) == ("pickup_lon", "dropoff_lon")
    assert schema["depot_lon"].is_withheld and schema["depot_lat"].is_withheld


def test_short_trips_are_not_taken_for_a_copy_of_the_location(read, lon, lat, rng):
    step = rng.normal(0, 0.002, (2, ROWS))
    schema = read(pd.DataFrame({"lon1": lon, "lat1": lat, "lon2": lon + step[0], "lat2": lat + step[1]})).schema
    assert (schema.destination.x, schema.copies) == ("lon2", ())


def test_errors_in_degrees_are_no_destination(read, lon, lat):
    schema = read(pd.DataFrame({"lon": lon, "lat": lat, "lon_error": lat / 999, "lat_error": lat / 777})).schema
    assert (schema.destination, schema["lon_error"].role) == (None, "measure")


def test_trips_on_a_national_grid(read, utm, rng):
    ends = utm + rng.normal(0, 200, utm.shape)
    schema = read(
        pd.DataFrame({"x1": utm[0], "y1": utm[1], "x2": ends[0], "y2": ends[1]}), location={"crs": 32610}
    ).schema
    assert (schema.location.x, schema.destination.x, schema.destination.crs) == ("x1", "x2", "EPSG:32610")


def test_the_same_place_in_another_crs_is_computed_from_the_location(read, lon, lat, utm):
    schema = read(pd.DataFrame({"x_coord": utm[0], "y_coord": utm[1], "lon": lon, "lat": lat})).schema
    assert (schema.location.x, schema.destination) == ("lon", None)
    copied = copied_coordinates(np.array([-122.0]), np.array([38.0]), schema)
    true = pyproj.Transformer.from_crs(4326, 32610, always_xy=True).transform(-122, 38)
    np.testing.assert_allclose([copied["x_coord"][0], copied["y_coord"][0]], true, atol=2)  # both are whole metres


def test_coordinates_beside_a_geometry_follow_it(read, lon, lat):
    schema = read(gpd.GeoDataFrame({"lon": lon, "lat": lat}, geometry=gpd.points_from_xy(lon, lat), crs=4326)).schema
    copied = copied_coordinates(np.array([-122.12345]), np.array([38.5]), schema)
    assert (copied["lon"][0], copied["lat"][0]) == (-122.12345, 38.5)


def test_faulty_geometry_is_counted(read):
    wkt = ["POLYGON Z ((0 0 1, 1 0 1, 1 1 1, 0 0 1))", "MULTIPOLYGON (((0 0, 1 1, 1 0, 0 1, 0 0)))", None, None]
    table = read(gpd.GeoDataFrame(geometry=gpd.GeoSeries.from_wkt(wkt), crs=3857))
    assert table.schema.location.geometry_types == ("Polygon", "MultiPolygon")
    assert not shapely.from_wkb(table.rows["geometry"][0].as_py()).has_z
    assert {"1 geometries are invalid.", "2 rows have no location."} < set(table.notes)


def test_an_attribute_named_geometry_keeps_its_name(read, lon, lat):
    schema = read(pd.DataFrame({"lon": lon, "lat": lat, "geometry": ["round", "square"] * (ROWS // 2)})).schema
    assert (schema["geometry"].role, schema.geometry) == ("category", "geometry_")


def test_another_table_is_brought_into_the_real_one_s_crs(read, lon, lat, utm):
    real = gpd.GeoDataFrame(geometry=gpd.points_from_xy(*utm), crs=32610)
    schema = read(real).schema
    np.testing.assert_allclose(coordinates(conform(real.to_crs(4326), schema).rows, schema), utm)


@pytest.fixture
def readings(lon, lat, rng):
    site = np.repeat(np.arange(40), 10)
    days = np.tile(pd.date_range("2024-01-01", periods=10), 40)
    return pd.DataFrame({"key": site, "lon": lon[site], "lat": lat[site], "on": days, "pm": rng.random(ROWS)})


@pytest.mark.parametrize(
    ("name", "spell"), [("station_id", int), ("station", int), ("place", lambda n: "abcdefgh"[n % 8] * (n // 8 + 1))]
)
def test_a_key_that_repeats_at_one_place_is_a_site(read, readings, name, spell):
    schema = read(readings.assign(key=readings.key.map(spell)).rename(columns={"key": name})).schema
    assert (schema.site, schema.time, schema.unit, schema[name].role) == (name, "on", name, "identifier")


def test_shared_coordinates_or_a_moving_key_make_no_site(read, readings, rng):
    assert read(readings.drop(columns="key")).schema.site is None
    moving = read(readings.assign(key=rng.permutation(readings.key))).schema
    assert (moving.site, moving.unit) == (None, "key")
    assert read(readings, site="none").schema.site is None


def test_a_large_sensor_table_is_sampled_by_whole_sites(read, readings, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_ROWS", 300)
    table = read(readings)
    assert (len(table), table.source_rows) == (300, ROWS)
    assert set(table.rows["key"].to_pandas().value_counts()) == {10}
    monkeypatch.setattr(sampling, "MAX_ROWS", 150)
    with pytest.raises(InputError, match="the whole series of only 1"):
        read(readings)
