import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod, Transformer

from synth_assets.space.ground import fit_ground


@pytest.mark.parametrize(
    ("crs", "place"),
    [
        ("EPSG:4326", (10, 0)),
        ("EPSG:4326", (25, 78)),
        ("EPSG:4326", (180, -17)),
        ("EPSG:3857", (25, 60)),  # stretched twofold there
        ("EPSG:2263", (-74, 40.7)),  # in feet
        ("EPSG:27572", (2, 47)),  # its geographic system is in grads
    ],
)
def test_distances_are_those_of_the_geodesic(crs, place):
    lon, lat = np.random.default_rng(0).normal(place, 0.05, (100, 2)).T
    lon = (lon + 180) % 360 - 180
    x, y = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(lon, lat)
    straight = np.linalg.norm(np.diff(fit_ground(x, y, crs).metres(x, y), axis=0), axis=1)
    assert straight == pytest.approx(Geod(ellps="WGS84").line_lengths(lon, lat), rel=1e-3)


def test_coordinates_with_no_crs_are_taken_as_they_are():
    x, y = np.array([0.0, 3]), np.array([0.0, 4])
    assert fit_ground(x, y, None).metres(x, y).tolist() == [[0, 0], [3, 4]]


@given(centre=st.floats(-180, 180), width=st.floats(0.01, 200), west=st.sampled_from([-180, 0]))
def test_the_chart_has_no_cut_through_the_data_and_gives_its_longitudes_back(centre, width, west):
    x = (centre + np.linspace(0, width, 101) - west) % 360 + west
    ground = fit_ground(x, np.zeros(101), "EPSG:4326")
    assert np.ptp(ground.unwrap(x)) == pytest.approx(width)
    assert ground.wrap(ground.unwrap(x)) == pytest.approx(x, abs=1e-9)
