"""How columns depend on place: labels with borders, neighbourhoods, covariates and imposed couplings."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from scipy.spatial import KDTree

import synth_assets as sa
from tests.towns import CORNER, GRID, METHODS, SIDE, across, ks, moran, spearman, square

ROWS = 3000
LAPSE = -0.0065  # degrees per metre
pytestmark = pytest.mark.parametrize("method", METHODS)


def patches(rng, east, north):
    """Smooth noise of variance 1, alike over about 200 m: a sum of random waves."""
    waves, phases = rng.normal(0, 50, (200, 2)), rng.uniform(0, 2 * np.pi, 200)
    return np.cos(np.column_stack([east, north]) @ waves.T + phases).sum(1) / 10


@pytest.fixture
def neighbourly(rng):
    real, east, north = square(rng, ROWS)
    return real.assign(rent=patches(rng, east, north) + rng.normal(0, 0.5, ROWS), luck=rng.normal(size=ROWS))


def test_a_label_with_borders_agrees_with_the_position(rng, method):
    real, east, north = square(rng, ROWS)
    seats = KDTree(rng.random((25, 2)))
    real = real.assign(postcode=10_000 + seats.query(np.column_stack([east, north]))[1], rent=rng.normal(size=ROWS))
    drawn = sa.fit(real, location=GRID, method=method).sample(20_000)
    # The nearest real site itself lies across a border from 5% of places.
    assert np.mean(drawn.postcode == 10_000 + seats.query(across(drawn).T)[1]) > 0.92


def test_neighbours_are_as_alike_as_real_ones(neighbourly, method):
    model = sa.fit(neighbourly, location=GRID, method=method)
    draws = [model.sample(seed=seed) for seed in range(3)]
    assert moran(neighbourly, "rent") > 0.4
    for name in ("rent", "luck"):
        assert np.mean([moran(drawn, name) for drawn in draws]) == pytest.approx(moran(neighbourly, name), abs=0.04)


@pytest.mark.parametrize("rows", [100, 400])
def test_no_likeness_is_invented_in_a_small_table(rng, method, rows):
    real = square(rng, rows)[0].assign(**{name: rng.normal(size=rows) for name in "abcdef"})
    drawn = sa.fit(real, location=GRID, method=method).sample()
    # One column's figure has a standard error of 0.05 at 100 rows.
    assert np.mean([moran(drawn, name) for name in "abcdef"]) < 0.07


def test_the_borders_of_tiles_leave_no_seam(neighbourly, method):
    """Close pairs astride the borders of 64 tiles are as alike as those astride the same lines in a single tile."""
    tiled, whole = (sa.fit(neighbourly, location=GRID, method=method, tiles=tiles) for tiles in (64, 1))
    plan = tiled.plan(60_000, 1)
    marks = pd.concat(
        rows.to_pandas().assign(key=tile.key) for tile in plan.tiles for rows in tiled.batches(plan, tile)
    )

    def likeness(model):
        drawn = model.sample(100_000, geometry=False)
        tile = pd.factorize(marks.key)[0][KDTree(marks[["x", "y"]]).query(drawn[["x", "y"]])[1]]
        pairs = KDTree(drawn[["x", "y"]]).query_pairs(25, output_type="ndarray")
        return np.corrcoef(drawn.rent.to_numpy()[pairs[tile[pairs[:, 0]] != tile[pairs[:, 1]]]].T)[0, 1]

    assert likeness(whole) > 0.4
    # Each figure varies by 0.03 from seed to seed. A field drawn afresh for each tile takes 0.4 off the first.
    assert likeness(tiled) == pytest.approx(likeness(whole), abs=0.15)


@pytest.fixture
def hills(rng, tmp_path):
    """A raster of hills 100 m across, far finer than any cell, and the elevation of a frame's rows."""
    heights = rng.uniform(0, 2000, (120, 120)).astype("float32")
    west, top = CORNER[0] - 1000, CORNER[1] + SIDE + 1000
    grid = {"width": 120, "height": 120, "transform": rasterio.Affine(100, 0, west, 0, -100, top), "crs": GRID["crs"]}
    with rasterio.open(path := tmp_path / "dem.tif", "w", "GTiff", count=1, dtype="float32", **grid) as raster:
        raster.write(heights, 1)
    return path, lambda rows: heights[((top - rows.y) // 100).astype(int), ((rows.x - west) // 100).astype(int)]


def test_temperature_falls_with_a_rasters_elevation_at_the_real_rate(rng, hills, method):
    path, elevation = hills
    real = square(rng, ROWS)[0]
    real["temperature"] = 20 + LAPSE * elevation(real) + rng.normal(0, 2, ROWS)
    real["frost"] = np.exp(-LAPSE * elevation(real) / 4 + rng.normal(size=ROWS))
    drawn = sa.fit(real, location=GRID, method=method, covariates={"elevation": path}).sample(20_000)
    assert np.polyfit(elevation(drawn), drawn.temperature, 1)[0] == pytest.approx(LAPSE, rel=0.05)
    assert spearman(drawn, "temperature", "frost") == pytest.approx(spearman(real, "temperature", "frost"), abs=0.03)
    assert max(ks(real[name], drawn[name]) for name in ("temperature", "frost")) < 0.02


def test_a_covariate_sets_the_spread(rng, hills, method):
    path, elevation = hills
    real = square(rng, ROWS)[0]
    real["gust"] = rng.normal(0, np.exp(elevation(real) / 2000))
    drawn = sa.fit(real, location=GRID, method=method, covariates={"elevation": path}).sample(20_000)
    low, high = drawn.gust.groupby(elevation(drawn) > 1000).std()
    assert high / low == pytest.approx(np.exp(0.5), rel=0.15)


def test_a_column_follows_the_attribute_of_narrow_polygons(rng, tmp_path, method):
    west = CORNER[0] + np.arange(-1000, SIDE + 1000, 100)
    strips = shapely.box(west, CORNER[1] - 1000, west + 100, CORNER[1] + SIDE + 1000)
    soils = gpd.GeoDataFrame({"soil": np.where(west % 200, "clay", "sand")}, geometry=strips, crs=GRID["crs"])
    soils.to_parquet(path := tmp_path / "soils.parquet")
    real = square(rng, ROWS)[0]
    real["harvest"] = rng.normal(2.0 * (real.x % 200 >= 100))
    drawn = sa.fit(real, location=GRID, method=method, covariates={"soil": {"path": path, "attribute": "soil"}})
    rows = drawn.sample(20_000)
    assert rows.harvest.groupby(rows.x % 200 >= 100).mean().tolist() == pytest.approx([0, 2], abs=0.12)


@pytest.mark.parametrize("beta", [-0.5, 1.0])
def test_an_imposed_coupling_moves_its_column_and_no_marginal(rng, method, beta):
    """Adding β times a standard score to a standard normal gives a correlation of β / √(1 + β²)."""
    real = square(rng, ROWS)[0].assign(rent=rng.lognormal(size=ROWS), luck=rng.normal(size=ROWS))
    drawn = sa.fit(real, location=GRID, method=method, couplings=[["rent", "northing", beta]]).sample(30_000)
    assert spearman(drawn, "rent", "y") == pytest.approx(beta / np.hypot(1, beta), abs=0.05)
    assert abs(spearman(drawn, "luck", "y")) < 0.06
    assert ks(real.rent, drawn.rent) < 0.02  # 0.083 at β = 1, without a new calibration


def test_a_coupling_can_be_imposed_on_a_raster(rng, hills, method):
    path, elevation = hills
    real = square(rng, ROWS)[0].assign(snow=rng.gamma(2, 10, ROWS))
    keys = {"covariates": {"elevation": path}, "couplings": [["snow", "elevation", 1.0]]}
    drawn = sa.fit(real, location=GRID, method=method, **keys).sample(20_000)
    assert spearman(drawn.assign(height=elevation(drawn)), "snow", "height") == pytest.approx(0.5**0.5, abs=0.05)


@pytest.mark.parametrize(("coupling", "named"), [(["rent", "northin"], "northing"), (["rents", "northing"], "rent")])
def test_a_mistyped_coupling_is_refused(neighbourly, method, coupling, named):
    with pytest.raises(sa.InputError, match=f'Did you mean "{named}"'):
        sa.fit(neighbourly, location=GRID, method=method, couplings=[[*coupling, 1.0]])
