import numpy as np
import pytest
from scipy.special import softmax

from synth_assets.model.trees.boosting import boost
from synth_assets.model.trees.splits import Binned
from synth_assets.model.trees.tree import grow_tree

ROWS, WIDTH = 4000, 32


@pytest.fixture
def data(rng):
    """Four predictors, of which the last is nominal."""
    bins = rng.integers(0, WIDTH, (4, ROWS)).astype(np.uint8)
    return Binned(bins, np.full(4, WIDTH), np.arange(4) == 3, np.arange(4), np.arange(ROWS))


def boosted(data, target, rng, outputs=1):
    no_ramps = np.empty((0, outputs, ROWS), np.float32)
    return boost(data, target, np.zeros((outputs, ROWS)), no_ramps, rng, min_group=5)


def grown(data, target):
    def standardised(rows):
        return ((target[rows] - target[rows].mean()) / target[rows].std())[:, None]

    return grow_tree(data, standardised, least=20, min_gain=25, max_leaves=64, min_group=5)


def test_boosting_learns_an_interaction_and_a_single_level(data, rng):
    truth = 2.0 * ((data.bins[0] > 10) & (data.bins[1] < 20)) + 3.0 * (data.bins[3] == 7)
    fitted = boosted(data, truth + rng.normal(size=ROWS), rng).fitted[0]
    assert np.mean((fitted - truth) ** 2) < 0.05 * truth.var()


def test_boosting_learns_the_chances_of_several_states(data, rng):
    truth = np.where(data.bins[0] < 16, [[0.8], [0.1], [0.1]], [[0.1], [0.3], [0.6]])
    state = (rng.random(ROWS) > truth.cumsum(0)).sum(0)
    assert np.abs(softmax(boosted(data, state, rng, outputs=3).fitted, axis=0) - truth).mean() < 0.04


def test_boosting_learns_next_to_nothing_from_noise(data, rng):
    assert boosted(data, rng.normal(size=ROWS), rng).fitted.var() < 0.01


def test_the_compiled_forest_agrees_with_a_plain_walk(data, rng):
    result = boosted(data, np.sin(data.bins[0] / 4) * data.bins[1] / 16 + (data.bins[3] == 7), rng)
    plain, sums = np.zeros((1, ROWS)), np.zeros((1, ROWS), np.float32)
    for splits, leaves in zip(result.forest.splits, result.forest.leaves, strict=True):
        right = [(data.bins[feature] < low) | (data.bins[feature] > low + span) for feature, low, span in splits]
        plain += leaves[:, 2 ** np.arange(len(splits)) @ right]
    result.forest.add_to(sums, data.bins)
    assert plain.var() > 0.1
    assert sums == pytest.approx(plain, abs=1e-4)
    assert result.fitted == pytest.approx(plain, abs=1e-4)


def test_a_tree_finds_the_true_groups_and_sends_rows_back_to_them(data, rng):
    group = np.where(data.bins[0] < 9, 0, 1 + (data.bins[3] == 7))
    tree, members = grown(data, 3 * group + rng.normal(size=ROWS))
    assert {tuple(rows) for rows in members} == {tuple(np.flatnonzero(group == k)) for k in range(3)}
    assert all((tree.find(data.bins)[rows] == leaf).all() for leaf, rows in enumerate(members))


def test_a_tree_does_not_split_noise(data, rng):
    assert len(grown(data, rng.normal(size=ROWS))[1]) == 1


def test_no_tree_parts_one_units_many_rows_from_the_rest(data, rng):
    theirs = data.bins[3] == 7
    data.units[theirs] = -1
    target = 10.0 * theirs + rng.normal(size=ROWS)
    assert all(len(set(data.units[rows])) >= 5 for rows in grown(data, target)[1])
