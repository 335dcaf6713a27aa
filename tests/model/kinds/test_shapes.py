import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy.stats import ks_2samp

import synth_assets as sa
from synth_assets.model.sampling import dealing
from tests.features import footprints


@pytest.fixture(scope="module")
def real():
    return footprints()


@pytest.fixture(scope="module")
def model(real):
    return sa.fit(real)


def touching(frame):
    return len(frame.sindex.query(frame.geometry, "intersects")[0]) - len(frame)


def test_footprints_are_new_valid_and_apart(real, model):
    drawn = model.sample()
    assert drawn.crs == real.crs
    assert list(drawn.columns) == list(real.columns)
    assert set(drawn.geom_type) == {"Polygon"}
    assert drawn.is_valid.all()
    assert touching(drawn) == 0
    assert not np.isin(drawn.area, real.area).any()
    assert ks_2samp(drawn.area, real.area).statistic < 0.07  # two real samples pass this once in forty


def test_area_goes_with_value_and_neighbours_line_up(real, model):
    drawn = model.sample()
    assert drawn.area.corr(drawn.value, "spearman") == pytest.approx(real.area.corr(real.value, "spearman"), abs=0.05)
    corners = shapely.get_coordinates(drawn.geometry).reshape(-1, 5, 2)
    angle = np.degrees(np.angle(np.diff(corners[:, :2], axis=1)[:, 0] @ [1, 1j]))
    expected = 30 * (drawn.centroid.x > real.centroid.x.mean())
    assert (np.abs((angle - expected + 45) % 90 - 45) < 4).mean() > 0.85  # all but those beside the border


def test_blocks_keep_clear_of_each_other_and_stream_the_sampled_rows(real, written, monkeypatch):
    monkeypatch.setattr(dealing, "BLOCK_ROWS", 200)
    model = sa.fit(real, tiles=2)
    streamed = written(model, len(real))
    assert touching(streamed) == 0
    assert sorted(streamed.geometry.to_wkb()) == sorted(model.sample().geometry.to_wkb())


def test_more_shapes_than_there_is_room_for_keep_their_sizes(real, model):
    assert ks_2samp(model.sample(20_000).area, real.area).statistic < 0.03


def test_a_column_that_states_the_area_agrees_with_the_shape(real):
    drawn = sa.fit(real.assign(square_feet=(real.area * 10.7639).round())).sample()
    assert np.isclose(drawn.square_feet, drawn.area * 10.7639, rtol=0.002).mean() > 0.99


def test_lines_keep_their_type_length_and_nulls(real):
    lines = real.set_geometry(
        shapely.linestrings(shapely.get_coordinates(real.geometry).reshape(-1, 5, 2)[:, :3]), crs=real.crs
    )
    lines.loc[::10, "geometry"] = None
    model = sa.fit(lines.to_crs(4326))
    drawn = model.sample(3000).to_crs(real.crs)
    assert set(drawn.geom_type.dropna()) == {"LineString"}
    assert drawn.geometry.isna().mean() == pytest.approx(0.1, abs=0.001)
    assert ks_2samp(drawn.length.dropna(), lines.length.dropna()).statistic < 0.04
    assert "90 null or empty" in model.notes[0]


def test_points_among_polygons_keep_their_share(real):
    drawn = sa.fit(real.set_geometry(real.geometry.where(real.floors > 1, real.centroid))).sample(3000)
    assert ((drawn.geom_type == "Point") == (drawn.floors == 1)).mean() > 0.98


def test_a_partition_keeps_its_areas_and_is_noted(real):
    cells = real.set_geometry(real.centroid.voronoi_polygons().clip(real.total_bounds).to_numpy(), crs=real.crs)
    model = sa.fit(cells)
    assert any("no partition" in note for note in model.notes)
    assert model.sample().area.sum() == pytest.approx(
        cells.area.sum(), rel=0.06
    )  # 900 areas that vary by half their mean


def test_whole_shapes_lie_within_the_boundary(real, tmp_path):
    disc = real.union_all().centroid.buffer(350)
    gpd.GeoSeries([disc], crs=real.crs).to_file(tmp_path / "disc.gpkg")
    model = sa.fit(real, within=tmp_path / "disc.gpkg")
    for rows in (400, 5000):
        assert model.sample(rows).within(disc).all()


def test_the_rows_of_a_site_share_one_shape(real):
    panel = pd.concat([real.assign(parcel_id=real.index + 1000, year=year) for year in (2020, 2021, 2022)])
    drawn = sa.fit(panel, site="parcel_id", time="year").sample()
    assert (drawn.geometry.to_wkb().groupby(drawn.parcel_id).agg(["nunique", "size"]) == [1, 3]).all(axis=None)
