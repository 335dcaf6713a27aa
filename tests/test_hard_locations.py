"""Places that break planar assumptions, through `fit` and `sample`. Shares are compared as in test_hard_inputs."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from scipy import stats

import synth_assets as sa

ROWS = 2_000
SHARE = 0.04


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def synthesize(lon, lat, **keys):
    real = pd.DataFrame({"lon": np.round(lon, 5), "lat": np.round(lat, 5), "a": np.cos(np.arange(len(lon)))})
    return sa.fit(real, **keys).sample(ROWS)


PLACES = {
    "across the antimeridian": lambda u, v: ((178 + 4 * u + 180) % 360 - 180, -18 + 2 * v),
    "past 180": lambda u, v: (178 + 4 * u, -18 + 2 * v),
    "across Greenwich on 0 to 360": lambda u, v: ((358 + 4 * u) % 360, 50 + 2 * v),
    "around the pole": lambda u, v: (360 * u - 180, 90 - 2 * np.sqrt(v)),
    "the globe": lambda u, v: (360 * u - 180, np.degrees(np.arcsin(2 * v - 1))),
    "the globe on 0 to 360": lambda u, v: (360 * u, np.degrees(np.arcsin(2 * v - 1))),
}


@pytest.mark.parametrize("place", PLACES)
def test_points_stay_where_they_were_in_their_own_convention(rng, place):
    lon, lat = PLACES[place](*rng.random((2, ROWS)))
    synthetic = synthesize(lon, lat)
    west = 0 if lon.max() > 180 else -180
    assert synthetic.lon.between(west, west + 360).all() and synthetic.lat.between(-90, 90).all()
    for real, drawn in ((lon, synthetic.lon), (lat, synthetic.lat)):
        assert stats.ks_2samp(real, drawn).statistic < 0.05
    if lon.std() < 90 or np.histogram(lon, 4)[0].min() == 0:  # a patch: nothing on the far side of the world
        assert np.cos(np.radians(synthetic.lon - lon[0])).min() > 0.99


def test_rows_with_no_location_keep_their_share(rng):
    lost = rng.random(ROWS) < 0.15
    synthetic = synthesize(
        np.where(lost, np.nan, rng.uniform(4, 5, ROWS)), np.where(lost, np.nan, 52 + rng.random(ROWS))
    )
    assert synthetic.lon.isna().mean() == pytest.approx(lost.mean(), abs=SHARE)
    assert synthetic.lat.isna().equals(synthetic.lon.isna()) and synthetic.geometry.isna().equals(synthetic.lon.isna())


@pytest.mark.parametrize("pile", [2, 200])
def test_placeholders_at_zero_do_not_smear_across_the_ocean(rng, pile):
    lon, lat = rng.uniform(-74.1, -73.9, ROWS), rng.uniform(40.6, 40.8, ROWS)
    lon[:pile] = lat[:pile] = 0
    synthetic = synthesize(lon, lat)
    at_zero = (synthetic.lon == 0) & (synthetic.lat == 0)
    assert at_zero.mean() == pytest.approx(pile / ROWS, abs=SHARE)
    assert synthetic.lon[~at_zero].between(-74.2, -73.8).all()


def test_within_confines_every_point(rng, tmp_path):
    disc = shapely.Point(4.5, 52.5).buffer(0.3)
    gpd.GeoSeries([disc], crs=4326).to_crs(28992).to_file(tmp_path / "city.gpkg")
    synthetic = synthesize(rng.uniform(4, 5, ROWS), rng.uniform(52, 53, ROWS), within=tmp_path / "city.gpkg")
    assert len(synthetic) == ROWS
    assert synthetic.within(disc.buffer(1e-4)).all()  # its edges are straight in the layer's CRS, not in degrees


def test_the_same_place_in_two_systems_stays_one_place(rng):
    lon, lat = rng.uniform(4, 5, ROWS).round(6), rng.uniform(52, 53, ROWS).round(6)
    to_grid = pyproj.Transformer.from_crs(4326, 28992, always_xy=True).transform
    x, y = np.round(to_grid(lon, lat))
    synthetic = sa.fit(pd.DataFrame({"lon": lon, "lat": lat, "x_coord": x, "y_coord": y})).sample(ROWS)
    np.testing.assert_allclose(to_grid(synthetic.lon, synthetic.lat), (synthetic.x_coord, synthetic.y_coord), atol=3)


def test_a_projected_layer_of_points_alone(rng):
    real = gpd.GeoDataFrame(geometry=gpd.points_from_xy(*rng.integers(150_000, 160_000, (2, ROWS))), crs=28992)
    synthetic = sa.fit(real).sample(ROWS)
    assert (list(synthetic), synthetic.crs) == (["geometry"], real.crs)
    np.testing.assert_allclose(synthetic.total_bounds, real.total_bounds, atol=500)
