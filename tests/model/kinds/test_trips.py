import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy.spatial import KDTree
from scipy.stats import ks_2samp, spearmanr

import synth_assets as sa
from tests.features import trip_lengths, trips

END = ["dropoff_lon", "dropoff_lat"]


@pytest.fixture(scope="module")
def real():
    return trips()


@pytest.fixture(scope="module")
def model(real):
    return sa.fit(real)


@pytest.fixture(scope="module")
def drawn(model):
    return model.sample(10_000)


def seconds(frame):
    return (frame.dropped_off - frame.picked_up).dt.total_seconds()


@pytest.mark.parametrize("measure", [trip_lengths, seconds, lambda frame: trip_lengths(frame) / seconds(frame)])
def test_length_duration_and_speed_are_the_sources(real, drawn, measure):
    assert ks_2samp(measure(real), measure(drawn)).statistic < 0.05


def test_fare_and_distance_follow_the_straight_line(real, drawn):
    found, expected = (spearmanr(trip_lengths(frame), frame.fare).statistic for frame in (drawn, real))
    assert found == pytest.approx(expected, abs=0.03)
    assert (drawn.km + 0.01 >= trip_lengths(drawn) / 1000 * 0.95).all()


def test_flows_keep_their_direction(drawn):
    crossing = (drawn.dropoff_lon > 10.15).groupby(drawn.pickup_lon > 10.15).mean()
    assert crossing.tolist() == pytest.approx([0.2, 1], abs=0.03)


def test_destinations_lie_on_the_map_and_copy_none(real, drawn):
    distances = KDTree(real[END]).query(drawn[END])[0]
    assert np.quantile(distances, 0.99) < 0.005
    assert (distances == 0).mean() < 0.001
    assert np.array_equal(drawn[END], drawn[END].round(6))


def test_a_saved_model_streams_the_sampled_rows(model, written):
    streamed, sampled = (
        frame.sort_values(END, ignore_index=True) for frame in (written(model, 500), model.sample(500))
    )
    pd.testing.assert_frame_equal(streamed, sampled)


def test_placeholders_nulls_and_round_trips_keep_their_shares():
    real = trips(2000)
    real.loc[:99, ["pickup_lon", "pickup_lat", *END]] = 0.0
    real.loc[100:199, END] = np.nan
    real.loc[200:399, END] = real.loc[200:399, ["pickup_lon", "pickup_lat"]].to_numpy()
    drawn = sa.fit(real, method="copula").sample(10_000)
    nowhere = drawn.pickup_lon == 0
    assert (drawn.dropoff_lon[nowhere] == 0).mean() > 0.95  # flows that no trip makes keep a small chance
    shares = nowhere.mean(), drawn.dropoff_lon.isna().mean(), (trip_lengths(drawn[~nowhere]) == 0).sum() / len(drawn)
    assert shares == pytest.approx((0.05, 0.05, 0.1), abs=0.012)


def test_both_ends_lie_within_the_boundary(real, tmp_path):
    gpd.GeoSeries([shapely.box(9, 49, 10.01, 51)], crs=4326).to_file(tmp_path / "west.geojson")
    drawn = sa.fit(real, within=tmp_path / "west.geojson", method="copula").sample()
    assert drawn[["pickup_lon", "dropoff_lon"]].max(axis=None) <= 10.01


def test_a_place_that_sends_out_only_long_trips_still_does(rng):
    start = rng.uniform(0, 0.2, (2, 4000))
    station = (np.abs(start - 0.1) < 0.015).all(axis=0)
    heading = rng.uniform(0, 2 * np.pi, 4000)
    end = start + np.where(station, 0.08, rng.exponential(0.02, 4000)) * np.array([np.cos(heading), np.sin(heading)])
    real = pd.DataFrame(np.vstack([start, end]).T + 10, columns=["pickup_lon", "pickup_lat", *END]).round(6)
    drawn = sa.fit(real.assign(fare=rng.gamma(4, 3, 4000).round(2))).sample(100_000)
    leaving = drawn[((drawn[["pickup_lon", "pickup_lat"]] - 10.1).abs() < 0.01).all(axis=1)]
    assert np.median(trip_lengths(leaving)) > 2 * np.median(trip_lengths(drawn))


@pytest.mark.parametrize("where", ["fare > 0", "pickup_lon < 10.15"])
def test_flows_are_the_same_under_a_condition_that_every_western_trip_meets(model, where):
    plain, steered = (model.sample(40_000, where=each).query("pickup_lon < 10.15") for each in (None, where))
    assert (steered.dropoff_lon > 10.15).mean() == pytest.approx((plain.dropoff_lon > 10.15).mean(), abs=0.012)
