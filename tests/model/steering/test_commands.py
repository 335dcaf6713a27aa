"""Steering through `run` and `sample`: the same rows as in Python, whatever the workers, judged like with like."""

import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import synth_assets as sa
from synth_assets.model.steering import filling
from tests.cli.conftest import command  # noqa: F401
from tests.parcels import parcels, read_rows, write_config


def located(rows):
    return gpd.GeoDataFrame(
        rows.drop(columns=["lon", "lat"]), geometry=gpd.points_from_xy(rows.lon, rows.lat), crs=4326
    )


@pytest.fixture
def run(command, tmp_path):  # noqa: F811
    """Runs a config with these keys, and `sample` with the same from its model. Gives the model, rows and output."""

    def run(**keys):
        located(parcels(2000)).to_parquet(tmp_path / "lots.parquet")
        done = command("run", write_config(tmp_path, source="lots.parquet", seed=3, **keys), "--out", "run")
        assert done.status == 0, done
        settings = [part for key, value in keys.items() for part in ("--set", f"{key}={spelt(value)}")]
        again = command("sample", "run/model", "--out", "again", "--seed", 3, "--workers", 1, *settings)
        assert read_rows(tmp_path / "again") == read_rows(tmp_path / "run")
        return sa.load("run/model"), gpd.read_parquet("run/synthetic"), (done.out, again.out)

    def spelt(value):
        return json.dumps(value) if isinstance(value, dict) else value

    return run


def test_where_and_mix(run):
    keys = {
        "where": "x > -93.62 AND inside('POLYGON ((-94 42, -93 42, -93 43, -94 42))') AND price > 1.3e5",
        "mix": {"kind": {"flat": 0.8}},
    }
    model, written, (printed, _) = run(**keys)
    assert (written.kind == "flat").sum() == 1600
    assert "real ones chosen likewise" in printed
    drawn = model.sample(seed=3, **keys)
    order = ["area", "price", "kind"]
    pd.testing.assert_frame_equal(*(rows[order].sort_values(order, ignore_index=True) for rows in (drawn, written)))


def test_at(run, monkeypatch):
    monkeypatch.setattr(filling, "FEWEST_ROWS", 400)  # so that there are several tiles
    points = located(parcels(1500, seed=1)).to_crs(32615)
    lots = points.assign(ref=np.arange(len(points)), geometry=points.buffer(8))[["ref", "kind", "geometry"]]
    lots.loc[:4, "geometry"] = lots.geometry.head().translate(50_000)
    lots.to_file("mine.gpkg")
    model, written, printed = run(at="mine.gpkg")
    assert list(written) == ["area", "price", "kind", "ref", "geometry"]
    assert written.crs == lots.crs
    assert written.ref.equals(lots.ref)
    assert written.geometry.geom_equals_exact(lots.geometry, 0).all()
    assert "real ones chosen likewise" in printed[0]
    assert all("of 1,500 features lie far" in text for text in printed)
    with pytest.warns(UserWarning, match="lie far"):
        pd.testing.assert_frame_equal(model.sample(at=lots, seed=3), written)
