import csv
import datetime as dt

import geopandas as gpd
import pandas as pd
import pyogrio
import pytest
import shapely

from synth_assets.output.exports import export


def tiles(folder, frame):
    folder.mkdir()
    for key, part in enumerate((frame[:0], frame[:2], frame[2:])):
        part.to_parquet(folder / f"tile-{key}.parquet", index=False)
    return folder


@pytest.fixture(params=["POINT (155000.125 463000)", "POLYGON ((0 0, 1 0, 0.1234567890123 1, 0 0))"])
def frame(request):
    columns = {
        "=kind": pd.Categorical(["=1+1", "-5", "@home"]),
        "fid": [7, 7, -7],
        "area": [0.1, None, 3.0],
        "Area": pd.array([1, None, 3], "Int64"),
        "on": [dt.date(2024, 2, 29), None, dt.date(2024, 3, 1)],
    }
    return gpd.GeoDataFrame(columns, geometry=gpd.GeoSeries.from_wkt([request.param, None, request.param]), crs=28992)


def test_a_geopackage_holds_every_row_and_the_crs(frame, tmp_path):
    folder = tiles(tmp_path / "synthetic", frame)
    for _ in range(2):  # the second replaces the first
        export(folder, tmp_path / "out.gpkg")
    back = pyogrio.read_dataframe(tmp_path / "out.gpkg")
    assert list(back) == ["=kind", "fid", "area", "Area_", "on", "geometry"]
    assert (back.crs, list(back.geometry)) == (frame.crs, list(frame.geometry))
    assert (list(back["=kind"]), list(back.fid), back.on[0].day) == (["=1+1", "-5", "@home"], [7, 7, -7], 29)


def test_text_in_a_csv_is_no_formula(frame, tmp_path):
    export(tiles(tmp_path / "synthetic", frame), tmp_path / "out.csv")
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["'=kind", "fid", "area", "Area", "on", "geometry"]
    assert [row[:-1] for row in rows] == [
        ["'=1+1", "7", "0.1", "1", "2024-02-29"],
        ["-5", "7", "", "", ""],
        ["'@home", "-7", "3", "3", "2024-03-01"],
    ]
    assert [shapely.from_wkt(row[-1] or None) for row in rows] == list(frame.geometry)


def test_a_plain_table(tmp_path):
    frame = pd.DataFrame({"wave": [1.5, 2.5, 3.5]})
    export(tiles(tmp_path / "synthetic", frame), tmp_path / "out.gpkg")
    pd.testing.assert_frame_equal(pyogrio.read_dataframe(tmp_path / "out.gpkg"), frame)
