"""What the trial puts right, each case with its answer in the lines that make it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import synth_assets as sa
from synth_assets.model.calibration.leaning import fit_leanings, telling_levels
from synth_assets.model.calibration.slopes import correlations, fit_slopes

ROWS = 16_000
FEATURES = np.arange(10, 15, dtype=np.int32)


def test_a_slope_goes_to_the_one_predictor_whose_correlation_is_missed(rng):
    scores = rng.normal(size=(5, ROWS)).astype(np.float32)
    drawn = rng.normal(size=ROWS)
    wanted = correlations(drawn + 0.2 * scores[3], scores)
    found = fit_slopes(wanted, 100_000, drawn, scores, FEATURES)
    assert found.features.tolist() == [13]
    assert found.slopes[0] == pytest.approx(0.2, abs=0.04)


def test_no_slope_is_fitted_to_what_a_small_source_shows_by_chance(rng):
    scores = rng.normal(size=(5, ROWS)).astype(np.float32)
    wanted = np.full(5, 0.1)  # a standard error, at 100 units
    assert fit_slopes(wanted, 100, rng.normal(size=ROWS), scores, FEATURES) is None


@pytest.mark.parametrize(("units", "states"), [(10, set()), (500, {1})])
def test_a_state_leans_only_if_it_has_enough_units(rng, units, states):
    scores, terms = rng.normal(size=(1, ROWS)).astype(np.float32), np.array([[10, 1, 0]], np.int32)
    log_odds = np.log(np.float32([[0.495], [0.01], [0.495]])).repeat(ROWS, axis=1)
    sizes = np.array([25_000, units, 25_000])
    state = np.arange(3).repeat(sizes)
    real = (rng.normal(size=(1, len(state))) + 1.5 * (state == 1)).astype(np.float32)
    found = fit_leanings(log_odds, scores, terms, real, state, sizes)
    assert set(found.pairs[:, 0] if found else ()) == states


def test_the_level_that_decides_a_state_is_telling(rng):
    bins = rng.integers(0, 30, (2, ROWS), np.uint8)
    state = (rng.random(ROWS) < np.where(bins[1] == 7, 0.3, 0.1)).astype(int)
    log_odds = np.log(np.float32([[0.9], [0.1]])).repeat(ROWS, axis=1)
    levels = telling_levels(FEATURES[:2], bins, state, bins, log_odds)
    assert (11, 7, 7) in levels
    assert len(levels) <= 2


def test_a_rare_class_keeps_its_share_of_a_rare_state_in_a_small_table(rng):
    kind, size = rng.choice(list("abcdefghijklmnopqrst"), 1500), rng.normal(size=1500)
    kitchens = 1 + (rng.random(1500) < np.where(kind == "k", 0.85, expit(size - 5)))
    real = pd.DataFrame({"kind": kind, "size": size, "kitchens": kitchens})
    drawn = sa.fit(real).sample(50_000)
    assert drawn.kitchens[drawn.kind == "k"].mean() == pytest.approx(real.kitchens[kind == "k"].mean(), abs=0.1)


def test_a_likely_outcome_does_not_become_certain_where_units_hold_several_rows(rng):
    harm = rng.choice(5, 12_000, p=[0.3, 0.25, 0.2, 0.2, 0.05])
    real = pd.DataFrame({"crash_id": rng.integers(0, 1500, 12_000), "harm": harm})
    real["outcome"] = np.where(rng.random(12_000) < np.where(harm == 4, 0.85, 0.005), "died", "lived")
    drawn = sa.fit(real, privacy={"unit": "crash_id"}).sample(50_000)
    assert (drawn.outcome[drawn.harm == 4] == "died").mean() == pytest.approx(0.85, abs=0.05)
