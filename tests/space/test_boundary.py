import geopandas as gpd
import numpy as np
import pytest
import shapely
from pyproj import Transformer

from synth_assets.errors import InputError
from synth_assets.space.boundary import load_boundary


def written(path, shapes, crs):
    gpd.GeoSeries(shapes, crs=crs).to_file(path)
    return path


def test_long_edges_bend_and_holes_stay_in_another_crs(tmp_path):
    area = shapely.box(-124, 33, -115, 42) - shapely.box(-120, 36, -118, 38)
    boundary = load_boundary(written(tmp_path / "area.geojson", [area], 4326), "EPSG:3310")
    lon, lat = np.random.default_rng(0).uniform([-125, 32], [-114, 43], (20_000, 2)).T
    x, y = Transformer.from_crs(4326, 3310, always_xy=True).transform(lon, lat)
    expected = shapely.contains_xy(area, lon, lat)
    assert np.array_equal(boundary.contains(x, y), expected)
    assert np.array_equal(shapely.contains_xy(boundary.geometry, x, y), expected)


def test_a_projected_boundary_may_cross_the_antimeridian(tmp_path):
    disc = shapely.Point(Transformer.from_crs(4326, 3460, always_xy=True).transform(180, -17)).buffer(100_000)
    boundary = load_boundary(written(tmp_path / "fiji.gpkg", [disc], 3460), "EPSG:4326")
    assert boundary.contains(np.array([179.5, 180.5, -179.5, 0, 178]), np.full(5, -17)).tolist() == [1, 1, 1, 0, 0]


def test_bad_files_are_refused(tmp_path):
    (tmp_path / "notes.gpkg").write_text("not a database")
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    written(tmp_path / "line.gpkg", [shapely.LineString([(0, 0), (1, 1)])], 4326)
    causes = {
        "none.gpkg": "cannot be read",
        "notes.gpkg": "cannot be read",
        "table.csv": "no geometry",
        "line.gpkg": "no polygon",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            load_boundary(tmp_path / name, "EPSG:4326")
