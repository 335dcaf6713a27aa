"""`at` gives the user's features back as they came, with attributes that fit their places and their columns."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import shapely

import synth_assets as sa
from synth_assets.model.steering.features import cut
from synth_assets.tables.formats.source import Source
from tests import features
from tests.model.steering.likeness import unlike


@pytest.fixture(scope="module")
def spots():
    lon, lat = np.random.default_rng(1).uniform([10, 50], [10.15, 50.1], (3000, 2)).T
    return pd.DataFrame({"lon": lon, "lat": lat})


def spearman(first, second):
    return pd.Series(np.asarray(first)).corr(pd.Series(np.asarray(second)), method="spearman")


@pytest.mark.parametrize("method", ["chain", "copula"])
@pytest.mark.parametrize("given", [{"a": 1.5}, {"b": -1.5}, {"c": 2.0}, {"a": 1.0, "c": -0.5}, {"b": 1.0, "c": 1.5}])
def test_the_conditionals_of_a_normal(normal, correlation, method, given):
    """Whichever columns the chain draws first. The fit, and the blur of a given value, cost a few hundredths."""
    known, free = list(given), [name for name in "abc" if name not in given]
    slopes = np.linalg.solve(correlation.loc[known, known], correlation.loc[known, free]).T
    spread = correlation.loc[free, free] - slopes @ correlation.loc[known, free].to_numpy()
    drawn = normal(method).sample(at=pd.DataFrame(given, range(4000)))
    assert (drawn[known] == pd.Series(given)).all(axis=None)
    assert drawn[free].mean().to_numpy() == pytest.approx(slopes @ list(given.values()), abs=0.1)
    assert drawn[free].cov().to_numpy() == pytest.approx(spread.to_numpy(), abs=0.1)


def test_polygons_in_another_crs_come_back_untouched(model, homes, spots):
    lots = gpd.GeoSeries(shapely.points(spots), crs=4326).to_crs(25832).buffer(10)
    at = gpd.GeoDataFrame({"ref": pd.Categorical(spots.index % 7), 5: 1.5, "lot": lots}, geometry="lot")
    at.index = [f"lot {number}" for number in range(len(at), 0, -1)]
    before = at.copy()
    drawn = model.sample(at=at)
    assert list(drawn) == [*homes, "ref", 5, "lot"]
    pd.testing.assert_frame_equal(drawn[["ref", "lot"]], before[["ref", "lot"]])
    pd.testing.assert_frame_equal(at, before)
    assert drawn.crs == at.crs
    assert drawn[["lon", "lat"]].to_numpy() == pytest.approx(spots.to_numpy(), abs=1e-6)
    assert spearman(drawn.price, spots.lon) == pytest.approx(spearman(homes.price, homes.lon), abs=0.06)
    assert drawn.home_id.is_unique
    assert "lot" not in model.sample(at=at, geometry=False)
    assert model.sample(at=lots).price.equals(drawn.price.reset_index(drop=True))


def test_a_given_class_is_kept_and_conditioned_on(model, homes, spots):
    kinds = np.resize(["villa", "flat"], len(spots))
    drawn = model.sample(at=spots.assign(kind=kinds))
    assert drawn.kind.tolist() == kinds.tolist()
    assert drawn.garden[kinds == "flat"].isna().all()
    expected = homes.groupby("kind").ground.median()[["flat", "villa"]]
    assert drawn.groupby("kind").ground.median().to_numpy() == pytest.approx(expected.to_numpy(), rel=0.1)


@pytest.mark.parametrize("given", [["price"], ["garden"], ["area"], ["area", "loft"], ["loft", "price"]])
def test_given_columns_of_its_own_rows_it_draws_their_like(model, population, given):
    """The joint distribution is then the unsteered one, wherever in the chain the given columns come."""
    rows = population.head(6000)
    drawn = model.sample(at=rows[["lon", "lat", *given]], geometry=False)
    pd.testing.assert_frame_equal(drawn[given], rows[given])
    assert (drawn.area == drawn.ground + drawn.loft).all()
    assert drawn.garden[drawn.kind == "flat"].isna().all()
    assert (drawn.loft == 0).mean() == pytest.approx((rows.loft == 0).mean(), abs=0.035)  # four standard errors

    def correlations(frame):
        numbers = frame[["lon", "ground", "loft", "area", "price"]].assign(villa=frame.kind == "villa")
        return numbers.assign(garden=frame.garden.fillna(0)).corr("spearman").to_numpy()

    assert correlations(drawn) == pytest.approx(correlations(rows), abs=0.06)  # 0.02 is one standard error


def test_at_real_sites_no_real_row_comes_back(model, homes):
    drawn = model.sample(at=homes[["lon", "lat", "kind"]])
    columns = ["ground", "loft", "price"]
    assert not (drawn[columns] == homes[columns]).all(axis=1).any()
    assert not drawn.home_id.isin(homes.home_id).any()


def test_far_missing_and_unknown_are_counted(model, spots):
    at = spots.head(10).assign(kind=["barn"] * 4 + [None] + ["flat"] * 5)
    at.loc[:2, "lon"], at.loc[9, "lat"] = 11, np.nan
    with pytest.warns(UserWarning, match="features") as caught:
        drawn = model.sample(at=at)
    far, nowhere, unknown = (str(warning.message) for warning in caught)
    assert far.startswith("3 of 10 features lie far")
    assert nowhere.startswith("1 of 10 features have no location")
    assert unknown.startswith("4 features have a level of kind")
    pd.testing.assert_frame_equal(drawn[list(at)], at)
    assert drawn.price.notna().all()
    assert model.plan(at=spots).notes == ()


@pytest.mark.parametrize("given", [{"kind": "barn"}, {"kind": None}, {"price": np.nan}, {"area": np.nan}])
@pytest.mark.filterwarnings("ignore:.*level of kind")
def test_what_tells_nothing_changes_nothing(model, population, given):
    rows = population.head(10_000)
    drawn = model.sample(at=rows[["lon", "lat"]].assign(**given), geometry=False)
    assert unlike(drawn, rows, ["ground", "loft", "garden"]) == []


def test_a_file_gives_the_rows_that_its_frame_does(model, spots, tmp_path):
    at = spots.assign(kind="terrace", postcode="01234", rank=spots.index, note="=1+1")
    at.to_csv(tmp_path / "at.csv", index=False)
    pd.testing.assert_frame_equal(model.sample(at=tmp_path / "at.csv"), model.sample(at=at))
    before = model.plan(at=tmp_path / "at.csv").fingerprint
    at.assign(kind="flat").to_csv(tmp_path / "at.csv", index=False)
    assert model.plan(at=tmp_path / "at.csv").fingerprint != before


@pytest.mark.parametrize(("start", "stop"), [(0, 23), (4, 5), (5, 17), (22, 23)])
def test_blocks_do_not_depend_on_the_batches_that_are_read(start, stop):
    batches = [pa.table({"row": rows}) for rows in np.split(np.arange(23), [1, 5, 5, 16])]
    blocks = [block["row"].to_pylist() for block in cut(Source(batches), start, stop, 4)]
    assert blocks == [list(range(first, min(first + 4, stop))) for first in range(start, stop, 4)]


def test_the_size_of_a_polygon_is_conditioned_on():
    real, mine = features.footprints(), features.footprints(seed=1)
    drawn = sa.fit(real).sample(at=mine.geometry)
    assert drawn.geometry.equals(mine.geometry)
    assert spearman(drawn.value, mine.area) == pytest.approx(spearman(real.value, real.area), abs=0.08)


def test_trips_follow_a_given_destination():
    mine = features.trips(1000, seed=1)
    drawn = sa.fit(features.trips()).sample(at=mine.iloc[:, :4], geometry=False)
    pd.testing.assert_frame_equal(drawn.iloc[:, :4], mine.iloc[:, :4])
    assert spearman(drawn.fare, features.trip_lengths(mine)) > 0.85


def test_no_features_give_no_rows(model, homes, spots):
    assert model.sample(at=spots.head(0)).shape == (0, homes.shape[1] + 1)


def test_refusals(model, normal, spots):
    for keys, message in (
        ({"at": spots, "rows": 5}, "Leave out rows"),
        ({"at": spots, "where": "price > 0"}, "at cannot go with where"),
        ({"at": spots[["lon"]]}, "no location"),
        ({"at": spots.assign(price="dear")}, "price holds words"),
        ({"at": [1, 2]}, "not list"),
        ({"at": "missing.csv"}, "does not exist"),
    ):
        with pytest.raises(sa.InputError, match=message):
            model.sample(**keys)
    with pytest.raises(sa.InputError, match="none of its columns"):
        normal("chain").sample(at=spots)
