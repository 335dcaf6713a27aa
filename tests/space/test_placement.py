import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from synth_assets.errors import InputError
from synth_assets.space.placement import fit_cells


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit(points, units=None, labels=None, min_group=5, decimals=(None, None)):
    x, y = np.transpose(points).copy()
    units = np.arange(len(x)) if units is None else units
    return fit_cells(x, y, units, labels or {}, crs=None, decimals=decimals, min_group=min_group)


def draw(cells, rng, rows=20_000):
    return np.column_stack(cells.draw(rng.choice(len(cells), rows, p=cells.weights).astype(np.int32), rng))


def shore(rng, rows):
    """Sites in a strip 40 m wide around a lake of radius 1 km."""
    angle = rng.uniform(0, 2 * np.pi, rows)
    return rng.uniform(1000, 1040, (rows, 1)) * np.column_stack([np.cos(angle), np.sin(angle)])


def test_points_follow_a_shore_and_leave_the_lake_empty(rng):
    radius = np.hypot(*draw(fit(shore(rng, 3000))[0], rng).T)
    assert np.mean((radius > 990) & (radius < 1050)) > 0.97
    assert radius.min() > 950


def test_a_town_and_its_countryside_keep_their_shares(rng):
    real = np.vstack([rng.normal(0, 100, (2400, 2)), rng.uniform(-5000, 5000, (600, 2))])
    drawn = draw(fit(real)[0], rng)
    for radius in (50, 100, 200, 2500):
        within = [np.mean(np.hypot(*points.T) < radius) for points in (real, drawn)]
        assert within[1] == pytest.approx(within[0], abs=0.02)


def test_points_are_hardly_nearer_to_real_sites_than_to_unseen_ones(rng):
    real, unseen = shore(rng, 3000), shore(rng, 3000)
    drawn = draw(fit(real)[0], rng)
    to_real, to_unseen = (KDTree(sites).query(drawn)[0] for sites in (real, unseen))
    assert np.mean(to_real < to_unseen) < 0.6  # the privacy gate's limit; copies with a little noise score 1
    assert to_real.min() > 0


@pytest.mark.parametrize("min_group", [2, 5, 20])
def test_every_cell_rests_on_enough_units_and_sites(rng, min_group):
    """Owners hold several neighbouring sites, and sites several rows."""
    sites = rng.uniform(0, 1000, (1500, 2))
    owner = KDTree(sites[:300]).query(sites)[1]
    site = rng.integers(0, 1500, 5000)
    cells, cell = fit(sites[site], owner[site], min_group=min_group)
    counts = pd.DataFrame({"owner": owner[site], "site": site}).groupby(cell).nunique()
    assert len(counts) == len(cells) > 5
    assert counts.min().min() >= min_group
    assert cells.weights == pytest.approx(np.bincount(cell) / 5000)


def test_no_cell_follows_one_site(rng):
    """A centre that is a mean of five sites or more moves by at most a fifth of what any one of them does."""
    sites, nudge = rng.standard_t(2, (80, 2)), 1e-7
    centres = fit(sites)[0].centres
    moves = [fit(sites + nudge * one[:, None])[0].centres - centres for one in np.eye(80)]
    assert 0 < np.abs(moves).max() <= 1.001 * nudge / 5


def test_a_lone_remote_site_leaves_no_trace(rng):
    drawn = draw(fit([*rng.uniform(0, 1000, (500, 2)), (50_000, 51_000)])[0], rng)
    assert drawn.max() < 1200


def test_a_tower_of_many_rows_is_not_a_cell_of_its_own(rng):
    tower = np.array([512.3, 487.9])
    drawn = draw(fit([*rng.uniform(0, 1000, (1000, 2)), *np.tile(tower, (300, 1))])[0], rng)
    distance = np.hypot(*(drawn - tower).T)
    assert np.mean(distance < 1) < 0.002
    assert np.mean(distance < 200) > 300 / 1300


def test_no_cell_crosses_the_border_of_a_label_that_is_bound_to_place(rng):
    sites = rng.uniform(0, 1000, (2000, 2))
    ward = KDTree(rng.uniform(0, 1000, (8, 2))).query(sites)[1].astype(float)
    cells, cell = fit(sites, labels={"ward": ward, "colour": rng.integers(0, 8, 2000).astype(float)})
    assert cells.bound_labels == ("ward",)
    assert (pd.Series(ward).groupby(cell).nunique() == 1).all()


def test_each_axis_keeps_its_own_decimals(rng):
    x, y = draw(fit(rng.uniform(0, 100, (500, 2)), decimals=(1, 3))[0], rng).T
    assert (x == x.round(1)).all()
    assert (y == y.round(3)).all()
    assert (y != y.round(2)).any()


def test_a_drawn_point_is_located_in_its_cell_or_one_that_overlaps_it(rng):
    cells, _ = fit(shore(rng, 2000))
    cell = rng.integers(0, len(cells), 5000).astype(np.int32)
    assert np.mean(cells.locate(*cells.draw(cell, rng)) == cell) > 0.85


def test_too_few_sites_are_refused(rng):
    with pytest.raises(InputError, match="too few distinct sites"):
        fit(rng.uniform(0, 100, (4, 2)).repeat(50, axis=0))
