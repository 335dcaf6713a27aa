"""A walk over a fitted model, to show that what it stores rests on `min_group` units."""

import sys
from dataclasses import fields, is_dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

import synth_assets as sa
from synth_assets.model.marginals.marginal import Marginal
from synth_assets.model.sampling.step import Step
from synth_assets.model.trees.boosting import boost
from synth_assets.model.trees.forest import Forest
from synth_assets.model.trees.tree import Tree, grow_tree
from synth_assets.space.placement import Cells, fit_cells
from tests.towns import GRID, METHODS, town

MIN_GROUP = 12
SECRET = ["price", "fee"]


def walk(part, kind):
    """Everything of a kind that a model stores."""
    if isinstance(part, kind):
        yield part
    if is_dataclass(part):
        part = [getattr(part, field.name) for field in fields(part)]
    for inner in part.values() if isinstance(part, dict) else part if isinstance(part, tuple | list) else ():
        yield from walk(inner, kind)


def record(patch, function):
    """The arguments and result of each call to a function of the package, from wherever it is imported."""
    calls = []

    def recording(*arguments, **keys):
        calls.append((arguments, result := function(*arguments, **keys)))
        return result

    for name, module in list(sys.modules.items()):
        if name.startswith("synth_assets.") and vars(module).get(function.__name__) is function:
            patch.setattr(module, function.__name__, recording)
    return calls


@pytest.fixture(scope="module")
def real():
    """Each of 400 owners has a block of neighbouring houses, and charges one fee for them all."""
    rng = np.random.default_rng(0)
    houses = town(rng, 4000)
    owner = KDTree(houses[["x", "y"]][:400]).query(houses[["x", "y"]])[1]
    return houses.assign(owner_id=owner, fee=rng.lognormal(3, 1, 400)[owner], price=houses.price + rng.random(4000))


@pytest.fixture(scope="module")
def fit(real):
    keys = {"location": GRID, "privacy": {"min_group": MIN_GROUP, "unit": "owner_id"}}
    fit = sa.fit  # imports all that is to be patched
    with pytest.MonkeyPatch.context() as patch:
        calls = {function.__name__: record(patch, function) for function in (boost, grow_tree, fit_cells)}
        return SimpleNamespace(model=fit(real, **keys), **calls)


def fewest_units(groups, units):
    return pd.Series(units).groupby(groups).nunique().min()


def as_in_a_block(data):
    bins = np.zeros((data.features.max() + 1, len(data.units)), np.uint8)
    bins[data.features] = data.bins
    return bins


def test_units_are_the_owners(fit):
    seen = [arguments[0].units for arguments, _ in fit.boost + fit.grow_tree] + [fit.fit_cells[0][0][2]]
    assert max(len(set(units)) for units in seen) == 400


def test_every_leaf_of_every_boosted_tree(fit):
    lessons = {id(result.forest.splits): arguments[0] for arguments, result in fit.boost}
    counts = []
    for forest in walk(fit.model, Forest):
        for tree, (splits, leaves) in enumerate(zip(forest.splits, forest.leaves, strict=True)):
            data = lessons[id(forest.splits)]
            values = np.zeros((len(leaves), len(data.units)), np.float32)
            Forest(splits[None], forest.leaves[[tree]]).add_to(values, as_in_a_block(data))
            assert set(leaves[0]) == set(values[0])  # no stored value is without rows
            counts.append(fewest_units(values[0], data.units))
    assert min(counts) >= MIN_GROUP


def test_every_leaf_of_every_deep_tree(fit):
    lessons = {id(tree): arguments[0] for arguments, (tree, _) in fit.grow_tree}
    trees = list(walk(fit.model, Tree))
    assert any(tree.features for tree in trees)
    for tree in trees:
        data = lessons[id(tree)]
        leaf = tree.find(as_in_a_block(data))
        assert set(leaf) == set(range(leaf.max() + 1))
        assert fewest_units(leaf, data.units) >= MIN_GROUP


def test_every_cell(fit):
    (((_, _, units, *_), (cells, cell)),) = fit.fit_cells
    (stored,) = walk(fit.model, Cells)
    assert np.array_equal(stored.centres, cells.centres)
    assert len(set(cell)) == len(stored) > 10
    assert fewest_units(cell, units) >= MIN_GROUP


@pytest.mark.parametrize("column", SECRET)
def test_every_knot(fit, real, column):
    """Any three knots in a row span the rows of a whole group."""
    (step,) = (step for step in walk(fit.model, Step) if step.variable.name == column)
    marginals = list(walk(step, Marginal))
    assert marginals
    for marginal in marginals:
        for low, high in zip(marginal.values, marginal.values[2:], strict=False):
            assert real.owner_id[real[column].between(low, high)].nunique() >= MIN_GROUP - 1


def test_no_stored_number_is_one_owners_value_or_site(fit, real):
    stored = np.concatenate([np.ravel(part) for part in walk(fit.model, np.ndarray | float)]).astype(float)
    assert len(stored) > 10_000
    assert not np.isin(real[SECRET], stored).any()
    (cells,) = walk(fit.model, Cells)
    assert KDTree(real[["x", "y"]]).query(cells.centres)[0].min() > 0.1


@pytest.mark.parametrize("method", METHODS)
def test_no_row_or_site_is_copied(houses, fitted, method):
    drawn = fitted(method).sample(50_000, geometry=False)
    # At a decimetre, chance matches 0.01 of these rows to a site; at a cent, about 0.1 to a floor and its price.
    assert len(drawn.merge(houses, on=["x", "y"])) <= 1
    assert len(drawn.merge(houses, on=["floor", "price"])) <= 2


def test_rows_that_a_join_repeated_do_not_become_point_masses(houses):
    repeated = houses.loc[np.arange(100).repeat(8)].drop(columns=["x", "y"])
    assert sa.fit(repeated).sample(5000).price.isin(repeated.price).mean() < 0.01
