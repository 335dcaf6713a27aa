"""Each noise formula against simulation: chance passes it no more often than stated, and yet not never."""

import numpy as np
import pytest
from scipy import stats

from synth_assets.model.copulas.correlation import spearman
from synth_assets.quality.statistics.coexceedance import coexceedance, coexceedance_noise
from synth_assets.quality.statistics.kolmogorov import ks_noise
from synth_assets.quality.statistics.noise import crowding, likeness, pooled, rate_not_excluded, share_noise
from synth_assets.quality.statistics.ranks import frobenius_noise, spearman_variance
from synth_assets.quality.statistics.ripley import pair_shares
from synth_assets.quality.statistics.variation import total_variation

RISK = 0.01


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_bounds(gaps, noise, *, slack):
    """The bound holds, within three standard errors of the count, and is no more than `slack` times too wide."""
    assert np.mean(gaps > noise) <= RISK + 3 * np.sqrt(RISK / len(gaps))
    assert np.mean(gaps > noise / slack) >= RISK


def test_ks_noise_is_kolmogorovs_quantile():
    assert ks_noise(400, 100, RISK) == pytest.approx(stats.kstwobign.isf(RISK) / np.sqrt(80), rel=1e-6)


@pytest.mark.parametrize(("share", "n", "m"), [(0.5, 200, 200), (0.01, 200, 50_000), (0.97, 5000, 100)])
def test_share_noise(rng, share, n, m):
    a, b = rng.binomial(n, share, 50_000) / n, rng.binomial(m, share, 50_000) / m
    assert_bounds(np.abs(a - b), share_noise(pooled(a, b, n, m), n, m, RISK), slack=1.6)


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.95, 0.03, 0.02], [1 / 60] * 60])
def test_total_variation_noise(rng, shares):
    a, b = rng.multinomial(300, shares, 20_000) / 300, rng.multinomial(900, shares, 20_000) / 900
    assert_bounds(*total_variation(a, b, 300, 900, RISK), slack=1.6)


@pytest.mark.parametrize("m", [500, 10**7])
def test_rate_not_excluded(rng, m):
    a, b = rng.binomial(500, 0.02, 20_000) / 500, rng.binomial(m, 0.02, 20_000) / m
    assert_bounds(b, rate_not_excluded(a, 500, m, RISK), slack=1.3)


def test_no_exception_in_n_rows_gives_the_rule_of_three():
    assert rate_not_excluded(0, 1000, 10**8, 0.05) == pytest.approx(3 / 1000, rel=0.01)


def test_spearman_variance_and_the_noise_of_the_norm(rng):
    def draw():
        z = rng.normal(size=(300, 4)) + rng.normal(size=(300, 1))
        return np.c_[z[:, :2], z[:, 2:] > 2]  # two continuous columns, and two flags that are mostly off

    samples = [draw() for _ in range(1000)]
    matrices = np.array([spearman(sample) for sample in samples])
    variances = np.mean([spearman_variance(sample) for sample in samples[:100]], axis=0) / 300
    pairs = ~np.eye(4, dtype=bool)
    ratio = variances[pairs] / matrices.var(axis=0)[pairs]
    assert ((ratio > 0.85) & (ratio < 1.8)).all()  # a variance from 1,000 samples is uncertain by 5%
    norms = np.linalg.norm(matrices - matrices.mean(axis=0), axis=(1, 2))
    assert_bounds(norms, frobenius_noise(variances[pairs], matrices.mean(axis=0), RISK), slack=1.8)


def test_coexceedance_noise(rng):
    chi = [coexceedance(rng.normal(size=(1000, 2)) + rng.normal(size=(1000, 1)))[0][0, 1] for _ in range(2000)]
    a, b = np.reshape(chi, (2, -1))
    assert_bounds(np.abs(a - b), coexceedance_noise((a + b) / 2, 50, 50, RISK), slack=1.4)


def test_variance_of_pair_shares(rng):
    shares, variances = np.hstack([pair_shares(rng.normal(size=(200, 2)), np.array([0.5])) for _ in range(300)])
    assert 0.8 < variances.mean() / shares.var() < 1.6


def test_design_effect_of_units(rng):
    units = rng.permutation(np.arange(1000).repeat(10))
    shared = rng.normal(size=1000)[units]
    values = np.c_[shared, shared + rng.normal(size=10_000), rng.normal(size=10_000)]
    assert crowding(units) == 10
    assert likeness(values, units, ordered=True) == pytest.approx([1, 6 / np.pi * np.arcsin(0.25), 0], abs=0.05)
    assert likeness(values > 0, units, ordered=False) == pytest.approx([1, 1 / 3, 0], abs=0.05)
