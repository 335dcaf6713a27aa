import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import synth_assets as sa
from synth_assets.model.marginals.marginal import fit_marginal, protected_ends

EVEN = (np.arange(100_000) + 0.5) / 100_000


def fit(values, units=None, min_group=5, decimals=None):
    values = np.asarray(values, float)
    units = np.arange(len(values)) if units is None else units
    return fit_marginal(values, units, min_group=min_group, decimals=decimals)


@pytest.mark.parametrize("truth", [stats.norm(3, 2), stats.lognorm(1.5), stats.t(2), stats.beta(0.3, 0.3)])
def test_a_known_distribution_is_recovered(rng, truth):
    marginal = fit(truth.rvs(20_000, random_state=rng))
    # 20,000 draws lie within 0.0115 of their own distribution 99 times in 100.
    assert np.abs(truth.cdf(marginal.quantile(EVEN)) - EVEN).max() < 0.0115


def test_the_table_does_not_grow_with_the_source_or_hold_its_values(rng):
    values = rng.normal(size=200_000)
    marginal = fit(values)
    assert len(marginal.values) < 300
    assert not np.isin(marginal.values, values).any()


@pytest.mark.parametrize("min_group", [2, 5, 20])
def test_the_ends_are_the_means_of_the_outermost_group(rng, min_group):
    values = np.sort(rng.normal(size=1000))
    expected = pytest.approx((values[:min_group].mean(), values[-min_group:].mean()))
    marginal = fit(rng.permutation(values), min_group=min_group)
    assert (marginal.low, marginal.high) == expected
    assert protected_ends(values, np.arange(1000), min_group) == expected


def test_the_ends_count_units_and_not_rows():
    values, units = np.arange(1000.0), np.arange(1000) // 10
    assert protected_ends(values, units, 5) == (values[:41].mean(), values[-41:].mean())


@pytest.mark.parametrize("min_group", [5, 20])
def test_no_knot_follows_one_unit(rng, min_group):
    """A knot that is a mean of `min_group` units moves by that fraction of what any one of them does."""
    values, nudge = rng.lognormal(size=300), 1e-7
    knots = fit(values, min_group=min_group).values
    moves = [fit(values + nudge * one, min_group=min_group).values - knots for one in np.eye(300)]
    assert np.abs(moves).max() == pytest.approx(nudge / min_group, rel=1e-3)


def test_a_wild_value_cannot_be_read_from_the_end(rng):
    values = rng.normal(100, 10, 1000)
    assert fit([*values, 1e9]).high == fit([*values, 1e12]).high < 200


def test_wild_values_do_not_make_an_end_of_the_next_units_value(rng):
    values = rng.normal(100, 10, 1000)
    assert fit([*values, 1e6, 2e6, 3e6, 4e6]).high not in values


def test_point_masses_keep_their_values_and_shares(rng):
    values = rng.permutation([*np.zeros(3000), *rng.uniform(1, 99, 6500), *np.full(500, 100)])
    masses, shares = fit(values).point_masses()
    assert masses.tolist() == [0, 100]
    assert shares == pytest.approx([0.3, 0.05])


def test_a_value_that_too_few_units_repeat_is_no_point_mass(rng):
    values = np.append(rng.uniform(0, 100, 900), np.full(100, 41.5))
    for holders, expected in ((4, []), (5, [41.5])):
        units = np.append(np.arange(900), 900 + np.arange(100) % holders)
        assert fit(values, units).point_masses()[0].tolist() == expected


def test_the_gap_between_two_modes_stays_empty(rng):
    drawn = fit([*rng.uniform(0, 1, 700), *rng.uniform(100, 101, 300)]).quantile(EVEN)
    assert not ((drawn > 2) & (drawn < 99)).any()
    assert np.mean(drawn < 50) == pytest.approx(0.7)


def test_nulls_and_infinities_are_left_out(rng):
    values = rng.normal(size=500)
    assert np.array_equal(fit([*values, np.nan, np.inf, -np.inf]).values, fit(values).values)


def test_the_cdf_of_whole_numbers_is_their_running_share(rng):
    values = rng.integers(1, 7, 6000)
    marginal, faces = fit(values, decimals=0), np.arange(8.0)
    assert marginal.cdf(faces) == pytest.approx([np.mean(values <= face) for face in faces])
    assert marginal.below(faces) == pytest.approx([np.mean(values < face) for face in faces])


@given(st.lists(st.integers(-5, 5) | st.integers(-(10**9), 10**9), min_size=5, max_size=200), st.integers(0, 3))
def test_any_column_gives_a_rising_table_inside_its_range(whole, decimals):
    values = np.array(whole) / 10**decimals
    marginal = fit(values, decimals=decimals)
    assert marginal.shares[[0, -1]].tolist() == [0, 1]
    assert (np.diff(marginal.shares) >= 0).all()
    assert (np.diff(marginal.values) >= 0).all()
    assert values.min() <= marginal.low <= marginal.high <= values.max()


@pytest.mark.parametrize("method", ["chain", "copula", "independent"])
def test_drawn_values_stay_inside_the_protected_ends(rng, method):
    size = rng.lognormal(size=1000)
    real = pd.DataFrame({"size": size, "value": size * rng.lognormal(size=1000)})
    drawn = sa.fit(real, method=method).sample(100_000)
    for name, values in real.items():
        assert drawn[name].min() >= values.nsmallest(5).mean() * (1 - 1e-6)
        assert drawn[name].max() <= values.nlargest(5).mean() * (1 + 1e-6)


def test_a_group_with_no_multiple_of_its_grain_inside_its_range_is_drawn_inside_it():
    real = pd.DataFrame({"kitchens": [1] * 900 + [2] * 95 + [0, 0, 0, 3, 3]})
    assert set(sa.fit(real).sample(20_000).kitchens) == {1, 2}
