"""Each fault is planted in a fresh sample of the population, which would otherwise pass, and trips its own gate."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import synth_assets as sa

ROWS = 3000


@pytest.fixture(scope="module")
def real(town):
    return town(ROWS, 10)


@pytest.fixture
def fresh(town):
    return town(ROWS, 11)


def shuffled(frame, *groups):
    rng, result = np.random.default_rng(0), frame.copy()
    for names in groups:
        result[names] = frame[names].iloc[rng.permutation(len(frame))].reset_index(drop=True)
    return result


def normals(rows, matrix, seed):
    values = np.random.default_rng(seed).multivariate_normal(np.zeros(len(matrix)), matrix, rows)
    return pd.DataFrame(values).add_prefix("v")


def test_columns_shuffled_independently(real, fresh, failing):
    verdict = sa.evaluate(real, shuffled(fresh, *([name] for name in fresh)))
    assert failing(verdict)["frobenius"] == {"frobenius", "worst_pair", "label_pairs"}
    assert verdict.gates["ks"].passed
    assert verdict.measures["detection"].value > 0.8
    assert verdict.measures["utility"].value > 0.5


def test_one_pair_decoupled_among_30_columns(failing):
    matrix = np.eye(30)
    matrix[3, 17] = matrix[17, 3] = 0.7
    verdict = sa.evaluate(normals(ROWS, matrix, 0), normals(ROWS, np.eye(30), 1))
    assert failing(verdict)["frobenius"] == {"worst_pair"}  # the norm alone misses it
    assert "v3 with v17" in verdict.gates["frobenius"].detail


def test_a_shifted_marginal(real, fresh, failing):
    fresh["garden"] *= 1.3
    verdict = sa.evaluate(real, fresh)
    gate = verdict.gates["ks"]
    assert failing(verdict)["ks"] == {"ks"}
    assert gate.value == pytest.approx(stats.ks_2samp(real.garden.dropna(), fresh.garden.dropna()).statistic)
    assert "garden" in gate.detail
    assert f"{gate.value:.3g}" in gate.detail


def test_shifted_levels_and_lost_nulls(real, fresh, failing):
    fresh.loc[:900, "heating"] = "gas"
    fresh["garden"] = fresh.garden.ffill()
    assert failing(sa.evaluate(real, fresh))["ks"] == {"total_variation", "null_share"}


def test_class_labels_shuffled(real, fresh, failing):
    verdict = sa.evaluate(real, shuffled(fresh, ["kind", "heating"]))
    assert failing(verdict) == {"conditional": {"conditional_mean"}}
    assert "downstairs where kind is villa" in verdict.gates["conditional"].detail


def test_locations_shuffled_among_rows(real, fresh, failing):
    assert failing(sa.evaluate(real, shuffled(fresh, ["lon", "lat"]))) == {"spatial": {"moran", "local_mean"}}


def test_a_district_that_ignores_position(real, fresh, failing):
    real, fresh = (rows.assign(district=np.where(rows.lon > -1.53, "east", "west")) for rows in (real, fresh))
    assert failing(sa.evaluate(real, shuffled(fresh, ["district"])))["spatial"] == {"local_labels"}


def test_points_that_ignore_the_towns(real, fresh, failing):
    rng = np.random.default_rng(0)
    fresh[["lon", "lat"]] = rng.multivariate_normal(real[["lon", "lat"]].mean(), real[["lon", "lat"]].cov(), ROWS)
    assert failing(sa.evaluate(real, fresh))["spatial"] >= {"density", "ripley", "off_map"}


@pytest.mark.parametrize(("sign", "measure"), [(1, "upper_tail"), (-1, "lower_tail")])
def test_a_gaussian_copula_of_joint_extremes(failing, sign, measure):
    """Like wave and surge: a shared storm in one row of 25, and little to do with each other in the rest."""
    rng = np.random.default_rng(0)
    storms = (rng.random((ROWS, 1)) < 0.04) * rng.exponential(4, (ROWS, 1))
    real = pd.DataFrame(sign * (rng.normal(size=(ROWS, 2)) + storms)).add_prefix("v")
    latent = 2 * np.sin(np.pi * real.corr("spearman") / 6)
    copula = normals(ROWS, latent, 1).apply(lambda z: np.quantile(real[z.name], stats.norm.cdf(z)))
    assert failing(sa.evaluate(real, copula))["tail"] == {measure}


def test_a_broken_sum(real, fresh, failing):
    fresh.loc[::20, "area"] += 3
    verdict = sa.evaluate(real, fresh)
    assert failing(verdict) == {"rules": {"found_rules"}}
    assert verdict.gates["rules"].value == pytest.approx(0.05)


def test_one_row_breaks_a_declared_rule(real, fresh, failing):
    fresh.loc[7, "area"] += 3
    verdict = sa.evaluate(real, fresh, rules=["area = upstairs + downstairs"])
    assert failing(verdict) == {"rules": {"declared_rules"}}


def test_one_fraction_and_one_unknown_code(real, fresh, failing):
    real, fresh = (rows.assign(zip=10_000 + np.arange(ROWS) % 12) for rows in (real, fresh.astype({"upstairs": float})))
    fresh.loc[7, "upstairs"] += 0.25
    fresh.loc[8, "zip"] = 99_999
    assert failing(sa.evaluate(real, fresh, columns={"zip": "code"})) == {"rules": {"types", "codes"}}


def test_values_and_levels_that_the_source_cannot_have_missed(real, fresh, failing):
    fresh.loc[:45, "garden"] = -1
    fresh.loc[:45, "kind"] = "castle"
    assert failing(sa.evaluate(real, fresh))["rules"] == {"ranges", "codes"}


def test_one_invalid_shape(real, fresh, failing):
    import geopandas as gpd
    import shapely

    def footprints(rows):
        boxes = shapely.box(rows.lon, rows.lat, rows.lon + 1e-4, rows.lat + 1e-4)
        return gpd.GeoDataFrame(rows.drop(columns=["lon", "lat"]), geometry=boxes, crs=4326)

    drawn = footprints(fresh)
    corners = shapely.get_coordinates(drawn.geometry[0])
    drawn.loc[0, "geometry"] = shapely.Polygon(corners[[0, 2, 1, 3]])
    drawn.loc[1, "geometry"] = None
    verdict = sa.evaluate(footprints(real), drawn)
    assert failing(verdict) == {"rules": {"geometry"}}
    assert verdict.gates["rules"].value == 1 / ROWS


def test_an_imposed_correlation_is_judged_against_the_request(failing):
    real, asked = normals(ROWS, np.eye(2), 0), {"method": "copula", "correlations": [["v0", "v1", 0.6]]}
    latent = 2 * np.sin(np.pi * 0.6 / 6)
    assert failing(sa.evaluate(real, normals(ROWS, [[1, latent], [latent, 1]], 1), **asked)) == {}
    assert failing(sa.evaluate(real, normals(ROWS, np.eye(2), 1), **asked)) == {"frobenius": {"imposed"}}


def test_a_coupling_frees_its_column_from_all_but_its_marginal(real, fresh, failing):
    fresh["price"] = np.sort(fresh.price)[fresh.lat.rank(method="first").astype(int) - 1]
    asked = {"couplings": [["price", "northing", 3.0]]}
    assert {"frobenius", "conditional", "spatial"} <= failing(sa.evaluate(real, fresh)).keys()
    assert failing(sa.evaluate(real, fresh, **asked)) == {}
    assert "ks" in failing(sa.evaluate(real, fresh.assign(price=fresh.price * 1.3), **asked))


def test_trips_of_the_wrong_length(real, fresh, failing):
    def trips(rows, seed):
        steps = np.random.default_rng(seed).normal(0, 0.002, (2, ROWS))
        return rows[["lon", "lat"]].assign(to_lon=rows.lon + steps[0], to_lat=rows.lat + steps[1])

    ends = {"location": {"x": "lon", "y": "lat"}, "destination": {"x": "to_lon", "y": "to_lat"}}
    assert failing(sa.evaluate(trips(real, 0), trips(fresh, 1), **ends)) == {}
    verdict = sa.evaluate(trips(real, 0), shuffled(trips(fresh, 1), ["to_lon", "to_lat"]), **ends)
    assert [f.columns for f in verdict.gates["ks"].breakdown if not f.passed] == [("(trip length)",)]


def test_a_coupling_frees_what_is_derived_from_its_column(real, fresh, failing):
    fresh["downstairs"] = np.sort(fresh.downstairs)[fresh.lat.rank(method="first").astype(int) - 1]
    fresh["area"] = fresh.upstairs + fresh.downstairs
    assert "spatial" not in failing(sa.evaluate(real, fresh, couplings=[["downstairs", "northing", 3.0]]))
