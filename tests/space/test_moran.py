import numpy as np
import pytest
from scipy.stats import rankdata

from synth_assets.space.moran import agreement_with_variance, morans_i_with_variance, nearest_neighbours


def morans_i(values, neighbours):
    return morans_i_with_variance(values, neighbours)[0]


def hills(rng, n, noise):
    points = rng.uniform(0, 10, (n, 2))
    return points, np.sin(points[:, :1]) + np.cos(points[:, 1:]) + rng.normal(size=(n, len(noise))) * noise


def test_agrees_with_esda():
    from esda import Moran
    from libpysal.weights import KNN

    points, values = hills(np.random.default_rng(0), 400, [0.3, 1, 30])
    values[:, 1] = values[:, 1].round()
    weights = KNN.from_array(points, k=8)
    expected = [Moran(rankdata(column), weights, permutations=0).I for column in values.T]
    assert morans_i(values, nearest_neighbours(points)) == pytest.approx(expected, abs=1e-12)


def test_coincident_points_are_neither_their_own_neighbours_nor_chosen_by_row_order():
    points = np.repeat([[0.0, 0.0], [500.0, 0.0]], 1000, axis=0)
    sorted_noise = np.sort(np.random.default_rng(1).normal(size=(2, 1000))).reshape(-1, 1)
    neighbours = nearest_neighbours(points)
    assert (neighbours != np.arange(2000)[:, None]).all()
    assert (points[neighbours] == points[:, None]).all()
    # The true value is 0, with a standard error of sqrt(2 / (8 * 2000)) = 0.011.
    assert abs(morans_i(sorted_noise, neighbours)[0]) < 0.04


def test_nulls_are_left_out_and_empty_columns_give_zero():
    rng = np.random.default_rng(2)
    points, values = hills(rng, 4000, [0.5])
    gappy = np.where(rng.random((4000, 1)) < 0.5, np.nan, values)
    whole, halved, constant, empty = morans_i(
        np.c_[values, gappy, np.ones(4000), np.full(4000, np.nan)], nearest_neighbours(points)
    )
    assert halved == pytest.approx(whole, abs=0.03)  # three standard errors
    assert constant == empty == 0


@pytest.mark.parametrize("n", [1, 2, 5])
def test_fewer_points_than_neighbours(n):
    points, values = hills(np.random.default_rng(3), n, [1])
    assert morans_i(values, nearest_neighbours(points)) == pytest.approx([-1 / (n - 1) if n > 1 else 0])


def test_variance_covers_that_of_repeated_samples():
    rng = np.random.default_rng(4)
    samples = [hills(rng, 300, [0.5, 1.5, 30]) for _ in range(200)]
    moran, variance = np.stack([morans_i_with_variance(v, nearest_neighbours(p)) for p, v in samples], axis=1)
    ratio = variance.mean(axis=0) / moran.var(axis=0)
    # It must never fall short, and is documented as 1.5 to 3. A variance from 200 samples is uncertain by 10%.
    assert ((ratio > 1.2) & (ratio < 3.6)).all()


def test_agreement_of_labels_runs_from_chance_to_always():
    rng = np.random.default_rng(0)
    side = rng.integers(0, 2, 4000)
    points = rng.uniform(0, 1, (4000, 2)) + 10 * side[:, None]
    codes = np.column_stack([side, rng.integers(0, 5, 4000)]).astype(float)
    assert agreement_with_variance(codes, nearest_neighbours(points))[0] == pytest.approx([1, 0], abs=0.02)
