"""`where` gives the rows that filtering an endless sample would."""

import pickle

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import stats

import synth_assets as sa
from tests import features
from tests.model.steering.likeness import unlike

TRIANGLE = "POLYGON ((10.02 50.02, 10.06 50.02, 10.02 50.05, 10.02 50.02))"


@pytest.mark.parametrize("method", ["chain", "copula"])
@pytest.mark.parametrize("name", "abc")
def test_a_normal_given_its_tail(normal, correlation, method, name):
    """E[other | name > t] = ρ φ(t) / Φ(-t). The fit on 20,000 rows knows that to about 0.03."""
    drawn = normal(method).sample(20_000, where=f"{name} > 1.5")
    assert len(drawn) == 20_000
    assert drawn[name].min() > 1.5
    assert not drawn.duplicated().any()
    tail = stats.truncnorm(1.5, np.inf)
    assert drawn.mean().to_numpy() == pytest.approx(correlation[name] * tail.mean(), abs=0.08)
    assert drawn.var().to_numpy() == pytest.approx(1 - correlation[name] ** 2 * (1 - tail.var()), abs=0.08)


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("price > 6e5", "price > 6e5"),
        ("kind = 'villa'", "kind == 'villa'"),
        ("kind IN ('villa', 'flat') AND loft = 0 AND area < 90", "kind != 'terrace' and loft == 0 and area < 90"),
        ("lon BETWEEN 10.03 AND 10.05 AND lat > 50.08", "10.03 <= lon <= 10.05 and lat > 50.08"),
        ("kind = 'villa' AND lat < 50.08 AND price > 2e5", "kind == 'villa' and lat < 50.08 and price > 2e5"),
        ("garden IS NULL AND (lon < 10.01 OR price > 5e5)", "garden.isna() and (lon < 10.01 or price > 5e5)"),
        ("NOT garden < 300", "garden >= 300"),
    ],
)
def test_agrees_with_brute_force(model, population, where, query):
    drawn = model.sample(20_000, where=where, geometry=False)
    assert len(drawn.query(query)) == len(drawn) == drawn.home_id.nunique() == 20_000
    assert (drawn.area == drawn.ground + drawn.loft).all()
    assert unlike(drawn, population.query(query)) == []


def test_many_samples_of_a_few_rows_are_not_biased(model, population):
    """Each tile draws one row. Taking its first match would put them all in one corner."""
    drawn = pd.concat([model.sample(16, seed, where="price > 3e5", geometry=False) for seed in range(30)])
    assert unlike(drawn, population.query("price > 3e5")) == []


def test_places_where_rows_often_break_a_rule_keep_their_share(homes):
    """The sampler tries such rows again. Candidates that only dropped out would thin the east."""
    kept = homes.query("price < 2e5 or ground > 60")[["lon", "lat", "kind", "ground", "price"]]
    model = sa.fit(kept, method="copula", rules=["price < 2e5 OR ground > 60"])
    drawn = model.sample(50_000, where="kind = 'flat'", geometry=False)
    assert unlike(drawn, model.sample(100_000, geometry=False).query("kind == 'flat'"), ["lon", "price"]) == []


def test_a_class_and_a_region_are_drawn_directly(model, homes):
    def rate(where):
        return model.plan(100_000, where=where).strata[0].rate

    assert rate("kind = 'villa'") > 2 * (homes.kind == "villa").mean()
    assert rate("lon BETWEEN 10.07 AND 10.0701 AND lat BETWEEN 50.05 AND 50.0505") > 1e-4  # 3e-6 of the map


def test_a_polygon(model, population):
    drawn = model.sample(10_000, where=f"INSIDE('{TRIANGLE}') and kind <> 'flat'")
    area = shapely.from_wkt(TRIANGLE)
    assert drawn.intersects(area).all()
    expected = population[shapely.contains_xy(area, population.lon, population.lat) & (population.kind != "flat")]
    assert unlike(drawn, expected) == []


def test_a_region_across_the_antimeridian(homes):
    moved = homes[["lon", "lat", "price"]].assign(lon=((homes.lon + 349.925) % 360 - 180).round(6))
    model = sa.fit(moved)
    expected = model.sample(100_000).query("lon > 179.99 or lon < -179.995")
    for where in ("lon > 179.99 OR lon < -179.995", f"inside('{shapely.box(179.99, 49, 180.005, 51)}')"):
        assert unlike(model.sample(5000, where=where), expected, ["lon", "lat"]) == []


def test_polygons_by_the_coordinates_of_their_centroids():
    model, middle = sa.fit(features.footprints()), features.ORIGIN[0] + 700
    with pytest.warns(UserWarning, match="may overlap"):
        drawn = model.sample(300, where=f"x > {middle} AND value > 4.5e5")
    assert isinstance(drawn, gpd.GeoDataFrame)
    assert (drawn.centroid.x > middle - 0.01).all()
    assert drawn.area.mean() > 1.2 * model.sample(300).area.mean()


def test_trips_by_their_destination():
    model = sa.fit(features.trips())
    drawn = model.sample(3000, where="pickup_lon < 10.15 AND dropoff_lon > 10.15", geometry=False)
    expected = model.sample(30_000, geometry=False).query("pickup_lon < 10.15 < dropoff_lon")
    assert unlike(drawn, expected, ["pickup_lon", "dropoff_lon", "km", "fare"]) == []


def test_sensors_keep_the_matching_rows_of_their_series():
    model = sa.fit(features.stations(80, 20))
    high = model.sample(40_000, where="height > 1000 AND lon < 10", geometry=False)
    assert len(high.query("height > 1000 and lon < 10")) == 40_000
    sites = high.groupby("station_id")
    assert (sites[["lon", "height"]].nunique() == 1).all(axis=None)
    assert (sites.date.nunique() == 20).mean() > 0.99

    warm, usual = model.sample(20_000, where="level > 18"), model.sample(100_000).query("level > 18")
    assert not warm.duplicated(["station_id", "date"]).any()
    assert warm.height.mean() == pytest.approx(usual.height.mean(), abs=40)  # 4 errors of 2,000 sites' mean
    with pytest.raises(sa.InputError, match="a model of sensors"):
        model.sample(at=high.head())


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("price < 0", "None of 1,000,000 rows drawn meets `price < 0`"),
        ("kind = 'villa' AND kind = 'flat'", "None of"),
        ("lon > 11", "none in that part of the map"),
        ("kind = 'vila'", 'Did you mean "villa"'),
        ("prize > 1", 'Did you mean "price"'),
        ("home_id = 1000", "not modelled"),
        ("inside('POINT (10 50)')", "takes a polygon"),
        ("kind = 'inside(''x'')'", "has no level"),
        ("price > (SELECT 1 FROM 'prices.csv')", "not allowed"),
        ("", "empty"),
        ({"kind": "villa"}, "should be text"),
    ],
)
def test_refusals(model, where, message):
    with pytest.raises(sa.InputError, match=message):
        model.sample(10, where=where)


def test_a_slice_around_a_real_row_does_not_return_it(model, homes):
    home = homes.iloc[0]
    where = (
        f"lon BETWEEN {home.lon - 2e-4} AND {home.lon + 2e-4} AND lat BETWEEN {home.lat - 2e-4} AND {home.lat + 2e-4}"
    )
    drawn = model.sample(2000, where=where, geometry=False)
    assert drawn.merge(homes.head(1), on=["ground", "loft", "price"]).empty
    assert drawn.price.nunique() > 500


def test_plans_pickle_and_differ_by_their_steering(model):
    plans = [model.plan(100, where=where) for where in (None, "kind = 'villa'", f"inside('{TRIANGLE}')")]
    assert len({plan.fingerprint for plan in plans}) == 3
    for plan in plans:
        copy = pickle.loads(pickle.dumps(plan))
        assert list(model.batches(copy, copy.tiles[3])) == list(model.batches(plan, plan.tiles[3]))
