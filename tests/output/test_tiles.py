import json
import shutil
from dataclasses import replace

import duckdb
import geopandas
import pandas as pd
import pyarrow.parquet as pq
import pyproj
import pytest

import synth_assets as sa
from synth_assets.output.geoparquet import geo_metadata
from synth_assets.output.tiles import write_tile
from synth_assets.output.workers import fill
from tests.parcels import names, parcels


def test_tiles_are_geoparquet_that_three_readers_agree_on(model, staging, tmp_path):
    fill(model, model.plan(1000), staging, tmp_path)
    frame = geopandas.read_parquet(staging)
    assert list(frame) == [*parcels(), "geometry"]
    assert frame.crs == "EPSG:4326"
    assert (frame.geometry.x == frame.lon).all()
    assert len(pd.read_parquet(staging)) == 1000
    assert duckdb.read_parquet(f"{staging}/*.parquet").sum("price").fetchall() == [(frame.price.sum(),)]


def test_metadata_has_what_version_1_1_requires(model, staging, tmp_path):
    fill(model, model.plan(10), staging, tmp_path)
    for path in staging.iterdir():
        geo = json.loads(pq.read_metadata(path).metadata[b"geo"])
        crs = geo["columns"]["geometry"].pop("crs")
        assert pyproj.CRS.from_json_dict(crs).to_epsg() == 4326
        column = {"encoding": "WKB", "geometry_types": ["Point"]}
        assert geo == {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}


def test_an_unknown_crs_is_null_since_a_missing_one_means_wgs_84(model):
    schema = replace(model.schema, location=replace(model.schema.location, crs=None))
    assert json.loads(geo_metadata(schema)["geo"])["columns"]["geometry"]["crs"] is None


def test_a_plain_table_is_plain_parquet(staging, tmp_path):
    model = sa.fit(parcels()[["area", "price"]], tiles=2)
    fill(model, model.plan(100), staging, tmp_path)
    rows = pq.read_table(staging)
    assert (rows.column_names, rows.num_rows) == (["area", "price"], 100)
    assert b"geo" not in rows.schema.metadata


def test_an_empty_tile_is_a_valid_file(model, staging, tmp_path):
    tiles, _ = fill(model, model.plan(1), staging, tmp_path)
    assert sorted(tile.rows for tile in tiles.values()) == [0, 0, 0, 1]
    assert len(geopandas.read_parquet(staging)) == 1


def test_the_files_are_the_same_whatever_the_workers_or_the_order(model, tmp_path):
    plan = model.plan(5000, seed=3)
    for name in ("one", "three", "backwards"):
        (tmp_path / name).mkdir()
    fill(model, plan, tmp_path / "one", tmp_path, workers=1)
    fill(model, plan, tmp_path / "three", tmp_path, workers=3)
    for tile in reversed(plan.tiles):
        write_tile(model, plan, tile, tmp_path / "backwards")
    assert names(tmp_path / "one") == names(tmp_path / "three") == names(tmp_path / "backwards")


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-100]), flip_a_bit]
)
def test_only_a_damaged_tile_is_drawn_again(model, staging, tmp_path, damage):
    plan = model.plan(5000)
    whole, _ = fill(model, plan, staging, tmp_path)
    damage(staging / whole["01-00"].name)
    assert fill(model, plan, staging, tmp_path) == (whole, {"01-00"})


def test_tiles_of_another_plan_are_cleared_away(model, staging, tmp_path):
    fill(model, model.plan(100, seed=0), staging, tmp_path)
    tiles, drawn = fill(model, model.plan(100, seed=1), staging, tmp_path)
    assert len(drawn) == 4
    assert names(staging) == sorted(tile.name for tile in tiles.values())


def test_published_tiles_are_taken_over(model, staging, tmp_path):
    (published := tmp_path / "published").mkdir()
    tiles, _ = fill(model, model.plan(100), published, tmp_path)
    assert fill(model, model.plan(100), staging, published) == (tiles, set())
    assert names(staging) == names(published)


def test_progress_ends_at_the_total(model, staging, tmp_path):
    seen = []
    fill(model, model.plan(5000), staging, tmp_path, on_progress=seen.append)
    assert str(seen[-1]).startswith("5,000 of 5,000 rows, ")


def test_an_interrupt_stops_the_workers_and_leaves_no_part_of_a_tile(model, staging, tmp_path):
    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fill(model, model.plan(40_000_000), staging, tmp_path, workers=1, on_progress=interrupt)
    assert names(staging) == []


@pytest.mark.parametrize("rows", [100_000, 10**12])
def test_more_rows_than_the_disk_holds_are_refused(model, staging, tmp_path, monkeypatch, rows):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=1_000_000))
    with pytest.raises(sa.InputError, match="1 MB free"):
        fill(model, model.plan(rows), staging, tmp_path)
    assert names(staging) == []
    fill(model, model.plan(10_000), staging, tmp_path)
