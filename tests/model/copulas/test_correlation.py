import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal, norm

from synth_assets.model.copulas.correlation import latent_correlation, realised_spearman, spearman

CONTINUOUS = np.full(5000, 1 / 5000)
MOSTLY_ZERO = np.r_[0.9, np.full(500, 0.1 / 500)]
COIN = np.array([0.5, 0.5])


def pair(value):
    return np.array([[1, value], [value, 1]])


@pytest.mark.parametrize("seed", range(5))
def test_spearman_agrees_with_pandas_under_ties_and_nulls(seed):
    rng = np.random.default_rng(seed)
    values = (rng.normal(size=(300, 8)) @ rng.normal(size=(8, 8))).round(seed - 1)
    values[:, 3:][values[:, :5] > rng.normal(size=(300, 5))] = np.nan
    expected = pd.DataFrame(values).corr("spearman").fillna(0).to_numpy(copy=True)
    np.fill_diagonal(expected, 1)
    assert spearman(values) == pytest.approx(expected, abs=1e-12)


def test_constant_empty_and_disjoint_columns_score_zero():
    nan = np.nan
    values = np.array([[7, nan, 1, nan], [7, nan, 2, nan], [7, nan, nan, 1], [7, nan, nan, 2]])
    assert np.array_equal(spearman(values), np.eye(4))
    assert np.array_equal(spearman(values[:0]), np.eye(4))


@pytest.mark.parametrize("target", [-1, -0.95, -0.3, 0, 0.6, 0.99, 1])
def test_closed_forms(target):
    untied = latent_correlation(pair(target), [CONTINUOUS, CONTINUOUS])[0, 1]
    assert untied == pytest.approx(2 * np.sin(np.pi * target / 6), abs=1e-4)
    coins = latent_correlation(pair(target), [COIN, COIN])[0, 1]
    assert coins == pytest.approx(np.sin(np.pi * target / 2), abs=3e-4)


@pytest.mark.parametrize("rho", [-0.9, 0.4, 0.98])
def test_flags_agree_with_the_bivariate_normal_distribution(rho):
    p, q = 0.97, 0.8
    both = multivariate_normal(cov=pair(rho)).cdf(norm.ppf([p, q]))
    expected = (both - p * q) / np.sqrt(p * (1 - p) * q * (1 - q))
    shares = [np.array([p, 1 - p]), np.array([q, 1 - q])]
    assert realised_spearman(pair(rho), shares)[0, 1] == pytest.approx(expected, abs=1e-4)


def test_tied_columns_realise_their_targets_in_a_simulation():
    shares = [MOSTLY_ZERO, CONTINUOUS, np.array([0.1, 0.6, 0.3])]
    target = np.array([[1, 0.39, -0.2], [0.39, 1, -0.5], [-0.2, -0.5, 1]])
    latent = latent_correlation(target, shares)
    u = norm.cdf(np.random.default_rng(0).multivariate_normal(np.zeros(3), latent, 200_000))
    drawn = pd.DataFrame({j: share.cumsum().searchsorted(u[:, j]) for j, share in enumerate(shares)})
    assert drawn.corr("spearman").to_numpy() == pytest.approx(target, abs=0.008)  # four standard errors
    assert realised_spearman(latent, shares) == pytest.approx(target, abs=1e-5)


def test_a_target_at_the_bound_does_not_force_a_singular_matrix():
    rare = np.array([0.98, 0.02])
    exclusive = -0.02 / 0.98
    latent = latent_correlation(pair(exclusive), [rare, rare])
    assert -0.8 < latent[0, 1] < -0.3
    assert realised_spearman(latent, [rare, rare])[0, 1] == pytest.approx(exclusive, abs=5e-4)


def test_a_constant_column_is_uncorrelated():
    assert np.array_equal(latent_correlation(pair(0.5), [np.array([0.0, 1.0]), COIN]), np.eye(2))
