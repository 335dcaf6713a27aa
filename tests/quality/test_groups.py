import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_assets.quality.groups import publishable, round_step, rounded_counts, rounded_means, within_ends


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 30)), min_size=1, max_size=80), st.integers(2, 6))
def test_each_group_shown_and_the_rest_have_enough_units(rows, min_group):
    groups, units = np.array(rows).T
    shown = publishable(groups, units, 6, min_group)
    assert all(len(set(units[groups == group])) >= min_group for group in np.flatnonzero(shown))
    assert not shown.any() or not 0 < len(set(units[~shown[groups]])) < min_group
    assert shown.sum() >= sum(len(set(units[groups == group])) >= min_group for group in range(6)) - 1


def test_counts_are_rounded_and_small_ones_are_zero():
    groups = np.repeat([0, 1, 2, 3], [4, 7, 8, 50])
    units = np.where(groups == 3, 0, np.arange(69))
    assert list(rounded_counts(groups, units, 4, 5)) == [0, 5, 10, 0]


def test_subtracting_two_totals_does_not_isolate_a_row():
    rng, errors = np.random.default_rng(0), []
    for _ in range(300):
        values = rng.normal(size=41)
        whole, rest = (rounded_means(np.zeros(n, int), np.arange(n), values[:n], 1, 5)[0] for n in (41, 40))
        assert abs(whole - values.mean()) < 0.04  # a quarter of its standard error
        errors.append(41 * whole - 40 * rest - values[-1])
    assert np.std(errors) > 0.7  # guessing the mean errs by 1; exact totals by 0


@pytest.mark.parametrize(("least", "step"), [(0.011, 0.02), (1, 1), (3, 5), (51, 100)])
def test_round_steps(least, step):
    assert round_step(least) == pytest.approx(step)


def test_an_extreme_is_clipped_and_too_few_values_are_dropped():
    values = np.append(np.arange(99.0), 1e9)
    assert within_ends(values, np.arange(100), 5).max() < 100
    assert np.isnan(within_ends(values, np.arange(100) % 4, 5)).all()
