import numpy as np
import pytest
import shapely

from synth_assets.space.regions import make_regions


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_shapely_on_tangled_overlapping_polygons(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 100, (30, 1, 2)) + rng.normal(size=(30, 15, 2)) * rng.uniform(1, 25, (30, 1, 1))
    shapes = shapely.make_valid(shapely.polygons(corners.round(seed)))
    x, y = rng.uniform(-30, 130, (2, 5000))
    inside = shapely.contains_xy(shapes[:, None], x, y)
    expected = np.where(inside.any(axis=0), inside.argmax(axis=0), -1)
    assert np.array_equal(make_regions(shapes, geographic=False).find(x, y), expected)


def test_a_point_on_a_shared_edge_has_one_of_its_polygons():
    regions = make_regions(shapely.box([0, 1], 0, [1, 2], 1), geographic=False)
    assert regions.find(np.array([1.0]), np.array([0.5]))[0] in (0, 1)


def test_longitudes_match_in_either_convention():
    regions = make_regions(shapely.box([170, -180], 0, [180, -170], 1), geographic=True)
    x = np.array([175, 185, -175, -185, 0, np.nan, np.inf])
    assert regions.find(x, np.full(7, 0.5)).tolist() == [0, 1, 1, 0, -1, -1, -1]
