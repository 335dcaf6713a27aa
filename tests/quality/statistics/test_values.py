"""Each statistic against an independent library, a plain reference or a known answer."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.metrics import roc_auc_score

from synth_assets.quality.statistics.boosting import detection_auc, prediction_r2
from synth_assets.quality.statistics.closeness import closest_share, membership_aucs, near_copies, repeated, row_keys
from synth_assets.quality.statistics.coexceedance import coexceedance
from synth_assets.quality.statistics.kolmogorov import ks_distance
from synth_assets.quality.statistics.means import group_means, members_by_level
from synth_assets.quality.statistics.ripley import pair_shares
from synth_assets.quality.statistics.variation import BINS, binned, joint_shares
from synth_assets.quality.statistics.variogram import variograms
from synth_assets.quality.statistics.wasserstein import sliced_wasserstein
from synth_assets.quality.statistics.zones import zones

tied_numbers = st.lists(st.integers(0, 6), min_size=2, max_size=40).map(lambda values: np.array(values, float))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@given(tied_numbers, tied_numbers)
def test_ks_distance_is_scipys(a, b):
    assert ks_distance(np.append(a, np.nan), b) == pytest.approx(stats.ks_2samp(a, b, method="asymp").statistic)


def test_joint_shares_are_a_crosstab_of_the_binned_levels(rng):
    labels = binned(rng.integers([40, 3], size=(5000, 2)), rng.integers([40, 3], size=(10, 2)))[0]
    table = joint_shares(labels[:, 0], labels[:, 1:]).reshape(BINS, BINS)
    assert table[:, :3] == pytest.approx(pd.crosstab(*labels.T, normalize=True).to_numpy())


def test_group_means_are_pandas(rng):
    labels, units = rng.integers([3, 2], size=(200, 2)), np.arange(200) // 4
    frame = pd.DataFrame(np.where(rng.random((200, 2)) < 0.2, np.nan, rng.normal(size=(200, 2))))
    found = group_means([members_by_level(labels, [3, 2])], frame.to_numpy(), units, np.zeros(2))
    groups = [frame.groupby(label) for label in labels.T]
    assert found.mean == pytest.approx(np.vstack([group.mean() for group in groups]))
    assert found.variance == pytest.approx(np.vstack([group.var(ddof=0) for group in groups]))
    assert found.rows == pytest.approx(np.vstack([group.count() for group in groups]))


def test_the_error_of_a_mean_over_units_is_statsmodels(rng):
    from statsmodels.api import OLS

    units = rng.integers(30, size=600)
    values = rng.normal(size=30)[units] + rng.normal(size=600)
    found = group_means([np.ones((1, 600))], values[:, None], units, np.zeros(1))
    robust = OLS(values, np.ones(600)).fit(cov_type="cluster", cov_kwds={"groups": units, "use_correction": False})
    assert np.sqrt(found.variance / found.size).item() == pytest.approx(robust.bse[0])
    assert found.units.item() == 30


def test_coexceedance_of_a_bivariate_normal(rng):
    normal, cut = stats.multivariate_normal(cov=[[1, 0.6], [0.6, 1]]), stats.norm.ppf(0.05)
    chi, rows = coexceedance(normal.rvs(100_000, rng))
    assert chi[0, 1] == pytest.approx(normal.cdf([cut, cut]) / 0.05, abs=0.02)  # three standard errors
    assert rows[0, 1] == pytest.approx(5000)


def test_coexceedance_under_ties_is_the_mean_over_breaking_them(rng):
    counts = rng.poisson(rng.gamma(1, 0.5, (400, 1)), (400, 2)).astype(float)
    broken = [coexceedance(counts + rng.random(counts.shape) / 2)[0][0, 1] for _ in range(400)]
    assert coexceedance(counts)[0][0, 1] == pytest.approx(np.mean(broken), abs=4 * stats.sem(broken))


def test_zones_hold_equal_shares_and_nest(rng):
    points = rng.lognormal(size=(1024, 2))
    own, same = zones(points, points, 4)
    assert (np.bincount(own) == 64).all()
    assert (own == same).all()
    assert (own >> 1 == zones(points, points, 3)[0]).all()


def test_pair_shares_count_pairs(rng):
    points, radii = rng.random((300, 2)).round(1), np.array([0.05, 0.25])
    assert pair_shares(points, radii)[0] == pytest.approx([(pdist(points) <= r).mean() for r in radii])


def test_variogram_is_flat_for_noise_and_rises_for_a_trend(rng):
    points = rng.random((600, 2))
    values = np.c_[rng.random(600), points[:, 0], np.ones(600)]
    noise, trend, constant = variograms(points, values, np.array([0.1, 0.3]))
    assert noise == pytest.approx(1, abs=0.08)
    # Within a disc of radius r, the mean of dx² is r²/4, and the variance of x is 1/12.
    assert trend[0] == pytest.approx(0.1**2 / 4 / 2 * 12, rel=0.2)
    assert np.isnan(constant).all()


def test_sliced_wasserstein_in_one_dimension_is_scipys(rng):
    a, b = rng.normal(size=(200, 1)), rng.exponential(size=(200, 1))
    assert sliced_wasserstein(a, b, rng) == pytest.approx(stats.wasserstein_distance(a[:, 0], b[:, 0]))


def test_rows_repeat_only_across_units():
    keys = row_keys(np.array([[0.0, np.nan], [-0.0, -np.nan], [1, 2], [1, 2], [2, 1]]))
    assert repeated(keys, np.array([0, 1, 2, 2, 3])).tolist() == [True, True, False, False, False]


def test_near_copies_by_chance_in_a_poisson_process(rng):
    """In the plane, P(d1 < t × d2) = t², for a fresh point and for one of the process's own."""
    points = rng.random((8000, 2))
    assert near_copies(points, rng.random((8000, 2))).mean() == pytest.approx(1 / 16, abs=0.012)
    assert near_copies(points, points, own=True).mean() == pytest.approx(1 / 16, abs=0.016)


def test_closest_share_counts_ties_as_half():
    seen, unseen, queries = np.array([[0.0], [5]]), np.array([[5.0], [9]]), np.array([[0.0], [1], [5], [9]])
    assert closest_share(seen, unseen, queries, np.arange(4))[0] == 2.5 / 4


def test_membership_auc_is_sklearns(rng):
    seen, unseen = rng.random((2, 100, 2))
    drawn, both = seen + rng.normal(0, 0.03, seen.shape), np.vstack([seen, unseen])
    closest = np.linalg.norm(both[:, None] - drawn, axis=2).min(axis=1)
    usual = np.sort(np.linalg.norm(both[:, None] - both, axis=2))[:, :6].mean(axis=1)
    expected = roc_auc_score(np.arange(200) < 100, -closest / usual)
    assert membership_aucs([drawn, seen], seen, unseen, both) == pytest.approx([expected, 1])


def test_trees_come_near_the_best_possible_scores(rng):
    real, drawn = rng.normal(size=(2, 4000, 3))
    testing = np.arange(8000) % 2 == 0
    assert detection_auc(real, drawn, testing) == pytest.approx(0.5, abs=0.03)
    assert detection_auc(real, drawn + np.eye(3)[0], testing) == pytest.approx(stats.norm.cdf(0.5**0.5), abs=0.04)
    real[:, 0] += real[:, 1]
    # Half of the variance can be explained, and 400 leaves fitted to 2,000 rows learn some noise too.
    assert 0.38 < prediction_r2(real[:2000], real[2000:], 0) < 0.53
