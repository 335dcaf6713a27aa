import numpy as np
import pytest
from scipy import stats

from synth_assets.space.field import field_at

OCTAVE = 6.4  # a pitch of 84 units


@pytest.fixture
def points():
    return np.random.default_rng(0).uniform(-50_000, 50_000, (20_000, 2))


def field(points, key=1, stream=0, share=1.0, noise=None):
    values = np.zeros(len(points), np.float32) if noise is None else noise.astype(np.float32)
    east, north = points.T.copy()
    field_at(east, north, np.full(len(points), OCTAVE), np.uint64(key << 32 | key)).blend(values, stream, share)
    return values


def correlation(first, second):
    return np.corrcoef(first, second)[0, 1]


@pytest.mark.parametrize("share", [0.3, 1.0])
def test_noise_stays_standard_normal_with_its_share_from_the_field(points, share):
    values = field(points, share=share, noise=np.random.default_rng(1).normal(size=len(points)))
    assert stats.kstest(values, "norm").statistic < 0.0115  # the 1% point for 20,000 draws
    assert correlation(values, field(points)) ** 2 == pytest.approx(share, abs=0.02)


def test_a_value_depends_on_its_place_and_not_on_the_rows_drawn_with_it(points):
    assert np.array_equal(field(points)[:100:-7], field(points[:100:-7]))


@pytest.mark.parametrize("direction", [(1, 0), (0, 1), (0.6, 0.8)])
def test_near_places_agree_and_far_ones_do_not(points, direction):
    near, middle, far = (correlation(field(points), field(points + np.multiply(direction, d))) for d in (1, 20, 500))
    assert near > 0.98
    assert 0.3 < middle < near
    assert abs(far) < 0.03  # four standard errors


@pytest.mark.parametrize("other", [{"key": 2}, {"stream": 1}, {"stream": 2}])
def test_seeds_and_streams_are_independent(points, other):
    assert abs(correlation(field(points), field(points, **other))) < 0.05


def test_rows_with_no_location_get_noise_of_their_own():
    values = field(np.full((5000, 2), np.nan))
    assert values.std() == pytest.approx(1, abs=0.05)
    assert abs(correlation(values[1:], values[:-1])) < 0.06
