import json
import zipfile

import duckdb
import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely
from scipy import stats

from synth_assets.errors import InputError
from synth_assets.tables import sampling
from synth_assets.tables.files import source_files
from synth_assets.tables.geometry import coordinates, shapes

OUTLINES = [
    "POINT (30 10)",
    "LINESTRING (30 10, 10 30, 40 40)",
    "POLYGON ((35 10, 45 45, 15 40, 10 20, 35 10), (20 30, 35 35, 30 20, 20 30))",
    "MULTIPOINT ((10 40), (40 30))",
    "MULTILINESTRING ((10 10, 20 20), (40 40, 30 30))",
    "MULTIPOLYGON (((30 20, 45 40, 10 40, 30 20)), ((15 5, 40 10, 10 20, 15 5)))",
]


@pytest.fixture
def layer(shops):
    points = gpd.points_from_xy(shops.lon, shops.lat, crs=4326).to_crs(28992)
    return gpd.GeoDataFrame(shops[["kind", "zip", "rent", "visits"]], geometry=points)


def assert_reads_as(table, layer):
    assert table.rows.drop_columns("geometry").to_pydict() == layer.drop(columns="geometry").to_dict("list")
    np.testing.assert_allclose(coordinates(table.rows, table.schema), (layer.geometry.x, layer.geometry.y))
    assert pyproj.CRS(table.schema.location.crs) == layer.crs


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "fgb"])
def test_vector_formats(read, layer, tmp_path, suffix):
    options = {"SPATIAL_INDEX": "NO"} if suffix == "fgb" else {}  # the index reorders rows
    layer.to_file(tmp_path / f"shops.{suffix}", **options)
    assert_reads_as(read(tmp_path / f"shops.{suffix}"), layer)


def test_frames_and_geoparquet(read, layer, tmp_path):
    layer.set_index(np.arange(len(layer)) % 7).to_parquet(tmp_path / "shops.parquet", write_covering_bbox=True)
    for source in (layer, tmp_path / "shops.parquet", pa.table(layer.to_arrow())):
        assert_reads_as(read(source), layer)


@pytest.mark.parametrize("wkt", OUTLINES)
@pytest.mark.parametrize("encoding", ["WKB", "geoarrow", "WKT"])
def test_every_geometry_encoding_reads_as_its_wkt(read, tmp_path, wkt, encoding):
    expected = [wkt, wkt.split()[0] + " EMPTY", None]
    frame = gpd.GeoDataFrame({"n": [1, 2, 3]}, geometry=gpd.GeoSeries.from_wkt(expected), crs=4326)
    path = tmp_path / ("a.csv" if encoding == "WKT" else "a.parquet")
    frame.to_csv(path, index=False) if encoding == "WKT" else frame.to_parquet(path, geometry_encoding=encoding)
    table = read(path)
    assert list(shapely.to_wkt(shapes(table.rows["geometry"]))) == expected
    assert table.schema.location.geometry_types == (frame.geom_type[0],)


def test_postgis_exports_name_their_crs(read, layer, saved):
    marked = shapely.set_srid(layer.geometry.values, 28992)
    for geom in (shapely.to_wkb(marked, hex=True, include_srid=True), "SRID=28992;" + layer.geometry.to_wkt()):
        text = layer.drop(columns="geometry").assign(geom=geom).to_csv(index=False)
        assert_reads_as(read(saved(text)), layer)


def test_shapefiles_zipped_or_with_files_missing(read, layer, tmp_path):
    layer.to_file(tmp_path / "shops.shp", encoding="cp1252")
    (tmp_path / "shops.cpg").unlink()
    files = source_files(tmp_path / "shops.shp")
    assert {path.suffix for path in files} == {".shp", ".shx", ".dbf", ".prj"}
    with zipfile.ZipFile(tmp_path / "shops.zip", "w") as archive:
        for path in files:
            archive.write(path, f"export/{path.name}")
    assert_reads_as(read(tmp_path / "shops.zip"), layer)
    (tmp_path / "shops.prj").unlink()
    with pytest.raises(InputError, match=r"\.prj.*Set location\.crs"):
        read(tmp_path / "shops.shp")
    assert_reads_as(read(tmp_path / "shops.shp", location={"crs": 28992}), layer)
    (tmp_path / "shops.dbf").unlink()
    with pytest.raises(InputError, match=r"shops\.dbf"):
        read(tmp_path / "shops.shp", location={"crs": 28992})


def test_a_choice_of_layer(read, layer, tmp_path):
    path = tmp_path / "city.gpkg"
    layer.head(9).to_file(path, layer="markets")
    layer.to_file(path, layer="shops")
    with pytest.raises(InputError, match="several layers: markets, shops"):
        read(path)
    with pytest.raises(InputError, match='Did you mean "shops"'):
        read(path, layer="shop")
    assert_reads_as(read(path, layer="shops"), layer)


def test_a_spreadsheet_with_a_title_and_a_sheet_of_notes(read, shops, tmp_path):
    with pd.ExcelWriter(tmp_path / "shops.xlsx") as writer:
        pd.DataFrame(["From the city"]).to_excel(writer, sheet_name="Read me")
        shops.to_excel(writer, index=False, startrow=3, startcol=1)
        writer.sheets["Sheet1"]["A1"] = "Shops in 2024"
    assert read(tmp_path / "shops.xlsx").rows.to_pydict() == shops.to_dict("list")


def test_a_duckdb_table(read, shops, tmp_path):
    with duckdb.connect(tmp_path / "city.duckdb") as connection:
        connection.sql('create table "a""b" as select * from shops; create table other as select 1')
    assert read(tmp_path / "city.duckdb", layer='a"b').rows.to_pydict() == shops.to_dict("list")


def test_parts_in_a_folder_or_a_pattern(read, saved, shops, tmp_path):
    saved(shops[:30].to_csv(index=False), "parts/a.csv")
    saved(shops[30:].iloc[:, ::-1].to_csv(index=False, sep=";"), "parts/b.csv")
    saved("About these files", "parts/README.txt")
    for source in (tmp_path / "parts", tmp_path / "parts" / "*.csv"):
        assert read(source).rows.to_pydict() == shops.to_dict("list")
    saved(shops.rename(columns={"rent": "fee"}).to_csv(index=False), "parts/c.csv")
    with pytest.raises(InputError, match=r"c\.csv.*differ in their columns: fee, rent"):
        read(tmp_path / "parts")


def test_partition_folders_are_a_column(read, shops, tmp_path):
    shops.to_parquet(tmp_path / "parts", partition_cols=["kind", "zip"])
    frame = read(tmp_path / "parts").rows.to_pandas().sort_values("rent")[list(shops)]
    assert frame.to_dict("list") == shops.sort_values("rent").to_dict("list")


def test_parts_whose_types_differ(read, tmp_path):
    pq.write_table(pa.table({"a": [1, 2]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"a": [2.5]}), tmp_path / "2.parquet")
    assert read(tmp_path).rows["a"].to_pylist() == [1, 2, 2.5]
    pq.write_table(pa.table({"a": ["x"]}), tmp_path / "3.parquet")
    with pytest.raises(InputError, match=r"3\.parquet.*differ in a column's type"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["a.parquet", "a.gpkg", "a.xlsx", "a.zip", "a.duckdb", "a.csv.gz", "a.json", "a.pdf"])
def test_a_file_that_is_not_what_its_name_says(read, saved, name):
    with pytest.raises(InputError, match=name):
        read(saved(json.dumps([1, 2, 3]) * 20, name))


def test_a_missing_file_suggests_its_neighbour(read, saved):
    with pytest.raises(InputError, match=r'does not exist\. Did you mean "table\.csv"'):
        read(saved("a\n1\n").with_name("tabel.csv"))


def test_too_many_columns(read):
    with pytest.raises(InputError, match="2,001 columns, and the limit is 2,000"):
        read(pa.table({f"c{n}": [1] for n in range(2001)}))


def test_a_large_source_is_sampled_uniformly_however_it_is_batched(read, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_ROWS", 2_000)
    rows = pa.table({"share": np.linspace(0, 1, 50_000)})
    table = read(rows)
    assert (len(table), table.source_rows) == (2_000, 50_000)
    assert "Of 50,000 rows, 2,000 are used: a uniform sample." in table.notes
    assert stats.kstest(table.rows["share"], "uniform").pvalue > 0.01
    assert sampling.uniform_sample(rows.slice(start, 700) for start in range(0, 50_000, 700))[0].equals(table.rows)
