import geopandas as gpd
import numpy as np
import pytest
import shapely
from pyproj import Geod

from synth_assets.errors import InputError
from synth_assets.space.boundary import Boundary
from synth_assets.space.ground import Ground, fit_ground
from synth_assets.space.regions import make_regions
from synth_assets.space.shapes.drawing import draw_shapes, territory_of
from synth_assets.space.shapes.measures import LINES, POLYGONS, measure
from synth_assets.space.shapes.style import COLUMNS, Style
from synth_assets.space.shapes.styling import fit_style, overlapping

PLANE = Ground(None)
ELL = shapely.Polygon([(0, 0), (40, 0), (40, 10), (20, 10), (20, 20), (0, 20)])


def style(dimension=POLYGONS, ground=PLANE, layout="apart", multi=0.0, angular=0.7):
    return Style(
        ground,
        dimension,
        layout,
        1.0,
        np.array([20.0]),
        np.ones(1),
        multi,
        angular,
        0.3,
        (100.0, 2.0, 0.8, 10.0, 0.0),
        (),
    )


def columns(n, seed=0):
    rng = np.random.default_rng(seed)
    fill = np.minimum(rng.uniform(0.4, 1.1, n).round(2), 1)
    values = rng.lognormal(5, 0.6, n), rng.uniform(1.1, 3, n), fill, rng.uniform(1, 15, n), rng.integers(2, size=n)
    return dict(zip(COLUMNS, values, strict=True))


def draw(style, x, y, values, **options):
    return draw_shapes(style, x, y, np.zeros(len(x), int), values, np.random.default_rng(1), **options)


def fit(shapes, types=("Polygon",)):
    return fit_style(np.array(shapes), types, np.zeros(len(shapes), int), PLANE, min_group=5)


def grid(side, pitch=10):
    x, y = np.indices((12, 12)).reshape(2, -1) * pitch
    return shapely.box(x, y, x + side, y + side)


@pytest.mark.parametrize("crs", [3067, 4326, 3857, 3035])
def test_measures_are_metric_in_any_crs(crs):
    shapes = gpd.GeoSeries([ELL, None], crs=3067).rotate(30, (0, 0)).translate(500_000, 6_700_000).to_crs(crs)
    found = measure(shapes.to_numpy(), POLYGONS, Ground(f"EPSG:{crs}", crs == 4326))
    area = Geod(ellps="GRS80").geometry_area_perimeter(shapes.to_crs(4326)[0])[0]
    assert [found.size[0], found.fill[0], found.elongation[0]] == pytest.approx([area, 0.75, 2], rel=1e-3)
    assert crs == 3035 or found.angle[0] == pytest.approx(30, abs=0.01)  # that CRS's x axis does not point east there
    assert np.isnan(found.size[1])


def test_lines_and_shapes_split_at_the_antimeridian_are_measured():
    lines = shapely.from_wkt(["LINESTRING (0 0, 3 0, 3 3)", "MULTILINESTRING ((9 9, 9 10), (0 0, 5 0))", "POINT (1 1)"])
    found = measure(lines, LINES, PLANE)
    np.testing.assert_allclose(
        [found.size, found.fill, found.angle], [[6, 6, np.nan], [0.7071, 1, np.nan], [45, 0, np.nan]]
    )
    split = shapely.box(179.99, 0, 180, 0.01) | shapely.box(-180, 0, -179.99, 0.01)
    sizes = measure(np.array([split, shapely.box(0, 0, 0.02, 0.01)]), POLYGONS, Ground("EPSG:4326", True)).size
    assert sizes[0] == pytest.approx(sizes[1])


@pytest.mark.parametrize("dimension", [POLYGONS, LINES])
@pytest.mark.parametrize(("crs", "at"), [(None, (0, 0)), ("EPSG:4326", (25, 70)), ("EPSG:2227", (6e6, 2e6))])
def test_drawn_shapes_have_the_measures_and_centroids_asked_for(dimension, crs, at):
    x, y = np.random.default_rng(0).random((2, 600)) + np.array(at)[:, None]
    ground, wanted = fit_ground(x, y, crs), columns(600)
    size, elongation, fill, turn, crosswise = wanted.values()
    shapes = draw(style(dimension, ground), x, y, wanted).geometries
    assert shapely.is_valid(shapes).all()
    assert shapely.get_coordinates(shapely.centroid(shapes)) == pytest.approx(np.column_stack([x, y]), abs=1e-6)
    found = measure(shapes, dimension, ground)
    assert found.size == pytest.approx(size, rel=2e-4)
    assert not np.isclose(found.size, size, rtol=1e-6).any()
    assert found.fill == pytest.approx(fill, abs=0.02)
    # Once stretched, about one rough polygon in fifty fits a turned rectangle slightly better than its own.
    assert np.isclose(abs(found.angle - 20 - 90 * crosswise), turn, atol=0.5).mean() > 0.98
    assert dimension == LINES or np.isclose(found.elongation, elongation, rtol=0.01).mean() > 0.98


@pytest.mark.parametrize("dimension", [POLYGONS, LINES])
def test_extreme_and_missing_values_give_valid_shapes_on_the_globe(dimension):
    rng = np.random.default_rng(0)
    options = [0, 1e-9, 1, 1e8, np.nan], [0, 1, 500, np.nan], [0, 1e-5, 0.02, 0.9979, 2, np.nan], [0, 90], [0, 1]
    values = {name: rng.choice(each, 2000) for name, each in zip(COLUMNS, options, strict=True)}
    values[COLUMNS[0]] **= dimension / 2
    x, y = rng.choice([-180, 179.9999, 25, np.nan], 2000), rng.choice([-90, 0, 60], 2000)
    shapes = draw(style(dimension, Ground("EPSG:4326", True), multi=1.0), x, y, values).geometries
    assert np.array_equal(shapely.is_valid(shapes), np.isfinite(x))
    assert {shape.geom_type for shape in shapes if shape} == {"MultiPolygon" if dimension == 2 else "MultiLineString"}
    assert shapely.box(-180, -90, 180, 90).covers(shapely.box(*shapely.total_bounds(shapes)))


def test_footprints_drawn_in_separate_territories_do_not_overlap_and_keep_their_areas():
    rng = np.random.default_rng(0)
    sites = rng.uniform(0, 800, (80, 2))
    x, y = rng.uniform(0, 800, (2, 1200))  # their boxes cover 45% of the ground
    part = (np.hypot(x[:, None] - sites[:, 0], y[:, None] - sites[:, 1])).argmin(axis=1)
    wanted, shapes = columns(1200), np.empty(1200, object)
    for own in (sites[:, 0] < 400, sites[:, 0] >= 400):
        rows = own[part]
        values, territory = {name: each[rows] for name, each in wanted.items()}, territory_of(sites, own, PLANE)
        shapes[rows] = draw(style(), x[rows], y[rows], values, spread=True, territory=territory).geometries
    first, second = shapely.STRtree(shapes).query(shapes, "intersects")
    assert np.array_equal(first, second)
    assert np.isclose(shapely.area(shapes), wanted[COLUMNS[0]], rtol=1e-3).mean() > 0.99
    assert np.median(shapely.distance(shapely.centroid(shapes), shapely.points(x, y))) < 12  # a typical shape's width
    assert overlapping(draw(style(), x, y, wanted).geometries, np.arange(1200)).mean() > 0.5


@pytest.mark.parametrize(("dimension", "spread"), [(POLYGONS, True), (POLYGONS, False), (LINES, False)])
def test_whole_shapes_lie_inside_a_boundary(dimension, spread):
    area = (shapely.Point(0, 0).buffer(300) - shapely.box(-50, -50, 50, 50)) | shapely.box(0, 0, 900, 3)
    boundary = Boundary(make_regions(np.array([area]), geographic=False))
    x, y = np.random.default_rng(0).uniform(-300, 300, (2, 300))
    x, y = np.append(x[boundary.contains(x, y)], 880), np.append(y[boundary.contains(x, y)], 1.5)
    drawn = draw(style(dimension), x, y, columns(len(x)), spread=spread, boundary=boundary)
    assert shapely.contains(area, drawn.geometries).all()
    assert shapely.get_x(shapely.centroid(drawn.geometries)) == pytest.approx(drawn.x)


@pytest.mark.parametrize(("side", "layout"), [(3, "apart"), (8, "apart"), (10, "partition"), (12, "overlapping")])
def test_the_layout_is_recognised(side, layout):
    found = fit(grid(side))[0]
    assert found.layout == layout
    assert any("no partition" in note for note in found.notes) == (layout == "partition")


def test_neighbours_that_line_up_share_a_grain():
    turned = [shapely.affinity.rotate(ELL, angle) for angle in (-2, 2, 88, 92, 178, 272)]
    found, values = fit(turned)
    assert values[COLUMNS[3]].max() * found.strays[0] <= 4
    assert abs(found.grains[0]) <= 2
    assert (values[COLUMNS[4]] == values[COLUMNS[4]][0]).tolist() == [1, 1, 0, 0, 1, 0]
    assert (found.angular, found.holed) == (1, 0)


def test_bad_geometry_is_counted_and_too_little_is_refused():
    bad = shapely.from_wkt(
        [None, "POLYGON EMPTY", "POLYGON ((0 0, 2 2, 2 0, 0 2, 0 0))", "POLYGON ((0 0, 1 1, 2 2, 0 0))"]
    )
    found, values = fit([*bad, *grid(3)])
    np.testing.assert_allclose(values[COLUMNS[0]][:5], [np.nan, np.nan, 2, np.nan, 9])
    assert found.notes[0].startswith("Source geometry: 2 null or empty, 1 invalid and measured after repair, 1 not")
    with pytest.raises(InputError, match="too few"):
        fit(bad)
