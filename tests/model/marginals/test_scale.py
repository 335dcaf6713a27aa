import numpy as np
import pytest

from synth_assets.model.marginals.marginal import fit_marginal
from synth_assets.model.marginals.scale import label_scale, measure_scale


def apply(scale, values):
    bins, scores = np.empty(len(values), np.uint8), np.empty(len(values), np.float32)
    scale.apply(np.asarray(values, float), bins, scores)
    return bins.astype(int), scores


def scale_of(values, decimals=None):
    return measure_scale(fit_marginal(values, np.arange(len(values)), min_group=5, decimals=decimals), 64)


@pytest.mark.parametrize("bend", [np.positive, np.exp], ids=["normal", "lognormal"])
def test_scores_rise_with_the_value_and_undo_its_skew(rng, bend):
    normal = np.sort(rng.normal(size=5000))
    bins, scores = apply(scale := scale_of(bend(normal)), bend(normal))
    assert (np.diff(bins) >= 0).all()
    assert 32 < len(set(bins)) <= scale.width <= 66
    assert np.corrcoef(scores, normal)[0, 1] > 0.97
    assert (scores.mean(), scores.std()) == pytest.approx((0, 1), abs=0.1)


def test_null_has_a_bin_of_its_own_and_values_out_of_range_take_the_ends(rng):
    scale = scale_of(rng.normal(size=1000))
    bins, scores = apply(scale, [np.nan, -np.inf, -1e9, 1e9, np.inf])
    assert bins.tolist() == [0, 1, 1, scale.width - 1, scale.width - 1]
    assert np.isfinite(scores).all()


def test_a_heavy_point_mass_shares_its_bin_with_no_other_value(rng):
    values = np.where(rng.random(5000) < 0.2, 50, rng.uniform(0, 100, 5000).round(1))
    bins, _ = apply(scale_of(values, decimals=1), [49.9, 50, 50.1])
    assert np.diff(bins).tolist() == [1, 1]


def test_levels_are_scored_at_the_middle_of_their_share_in_the_given_order():
    # Null, then levels 0, 1 and 2, lined up as 2, null, 0, 1.
    bins, scores = apply(label_scale(np.array([3, 0, 1, 2]), np.array([0.1, 0.5, 0.25, 0.15])), [2, np.nan, 0, 1])
    assert bins.tolist() == [0, 1, 2, 3]
    assert scores == pytest.approx([-1.4395, -0.8416, 0, 1.1503], abs=1e-4)  # Φ⁻¹ of 0.075, 0.2, 0.5 and 0.875
