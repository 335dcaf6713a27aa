import numpy as np
import pandas as pd
import pytest

import synth_assets as sa
from synth_assets.config import Config
from synth_assets.model.fitting import fit_table
from synth_assets.model.rules import find_rules
from synth_assets.quality.comparison import Comparison
from synth_assets.quality.evaluation import judge
from synth_assets.quality.holdout import find_trial
from synth_assets.quality.samples import fit_layout
from synth_assets.tables.ingest import ingest

METRES_PER_DEGREE = 111_320


def moved(rows, x, y, metres):
    bearing = np.random.default_rng(0).uniform(0, 2 * np.pi, len(rows))
    step = metres / METRES_PER_DEGREE
    east, north = step * np.cos(bearing) / np.cos(np.radians(rows[y])), step * np.sin(bearing)
    return rows.assign(**{x: rows[x] + east, y: rows[y] + north})


def figures(verdict):
    return {figure.measure: figure for figure in verdict.gates["privacy"].figures}


def test_the_source_itself_fails_privacy_alone(ames, failing):
    verdict = sa.evaluate(ames, ames)
    assert failing(verdict).keys() == {"privacy"}
    assert failing(verdict)["privacy"] >= {"copied_rows", "copied_sites"}


def test_the_source_moved_3_metres_fails_with_no_holdout(ames, failing):
    verdict = sa.evaluate(ames, moved(ames, "Longitude", "Latitude", 3))
    assert failing(verdict) == {"privacy": {"copied_attributes", "near_rows", "near_sites"}}
    assert "need a holdout" in verdict.notes[0]


def test_new_attributes_at_real_sites_fail(town, failing):
    real = town(2000, 0)[["lon", "lat", "garden"]]
    drawn = real.assign(garden=town(2000, 1).garden)
    assert "copied_sites" in failing(sa.evaluate(real, drawn))["privacy"]
    assert "near_sites" in failing(sa.evaluate(real, moved(drawn, "lon", "lat", 3)))["privacy"]


def test_a_few_copied_rows_among_fresh_ones(town):
    real = town(4000, 0)
    copied = figures(sa.evaluate(real, pd.concat([town(3920, 1), real[:80]])))["copied_rows"]
    assert copied.value == pytest.approx(0.02)
    assert not copied.passed


def test_rows_with_a_little_noise_are_near_copies(failing):
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.normal(size=(1000, 8))).add_prefix("v")
    assert failing(sa.evaluate(real, real + rng.normal(0, 0.03, real.shape))) == {"privacy": {"near_rows"}}


def test_matches_on_a_coarse_grid_are_chance(town, failing):
    real, fresh = (town(3000, seed).round({"lon": 3, "lat": 3}) for seed in (0, 1))
    verdict = sa.evaluate(real, fresh)
    assert figures(verdict)["copied_sites"].synthetic > 0.6
    assert failing(verdict) == {}
    assert "copied_sites" in failing(sa.evaluate(real, fresh.assign(lon=real.lon, lat=real.lat)))["privacy"]


def test_a_full_grid_leaves_points_nowhere_else_to_go():
    rng = np.random.default_rng(0)
    lon, lat = (np.mgrid[:40, :40].reshape(2, -1) / 10).round(1)
    real = pd.DataFrame({"lon": lon, "lat": lat, **{name: rng.normal(size=1600) for name in "abc"}})
    drawn = real.sample(1600, replace=True, random_state=0).assign(**{name: rng.normal(size=1600) for name in "abc"})
    assert sa.evaluate(real, drawn).gates["privacy"].passed


def test_a_holdout_shows_closeness_that_no_copy_does(failing):
    rng = np.random.default_rng(0)
    real, holdout, fresh = (pd.DataFrame(rng.normal(size=(1500, 8))).add_prefix("v") for _ in range(3))
    blurred = (real + rng.normal(0, 0.4, real.shape)) / np.hypot(1, 0.4)
    assert sa.evaluate(real, blurred).gates["privacy"].passed
    assert failing(sa.evaluate(real, blurred, holdout=holdout))["privacy"] == {"closest_record", "membership"}

    honest = sa.evaluate(real, fresh, holdout=holdout)
    assert honest.passed
    assert not honest.notes
    for measure in ("closest_record", "membership"):  # both are a half, with a standard error of about 0.02
        assert figures(honest)[measure].value == pytest.approx(0.5, abs=0.06)


def test_closest_site_share(town, failing):
    real, holdout = town(2000, 0), town(500, 1)
    assert figures(sa.evaluate(real, town(2000, 2), holdout=holdout))["closest_site"].value == pytest.approx(
        0.5, abs=0.06
    )
    assert "closest_site" in failing(sa.evaluate(real, moved(real, "lon", "lat", 3), holdout=town(2000, 1)))["privacy"]


def test_a_unit_repeating_itself_is_no_excuse_for_copying_it(town, failing):
    real = town(300, 0).assign(owner_id=np.arange(300)).sample(2400, replace=True, random_state=0)
    drawn = real.assign(owner_id=np.arange(2400) + 1000)
    assert failing(sa.evaluate(real, drawn, privacy={"unit": "owner_id"}))["privacy"] >= {"copied_rows", "copied_sites"}


def test_rare_near_copies_add_up_in_a_large_release(failing):
    """One row in 60 is a blurred real one. That is little in a table of the source's size, and all of it in 20,000."""
    rng = np.random.default_rng(0)
    real, holdout, drawn = (pd.DataFrame(rng.normal(size=(n, 8))).add_prefix("v") for n in (300, 300, 20_000))
    drawn[:300] = real + rng.normal(0, 0.15, real.shape)
    assert failing(sa.evaluate(real, drawn, holdout=holdout)) == {"privacy": {"membership_many"}}


def test_a_twin_stands_in_for_the_holdout(ames_table):
    model = fit_table(ames_table, Config())
    verdict = judge(ames_table, model.table(3000, 0), Config(), model=model)
    assert verdict.gates["privacy"].passed
    assert figures(verdict).keys() >= {"closest_record", "closest_site", "membership", "membership_many"}
    assert "twin of the model, fitted on 1,465 rows" in verdict.notes[0]


def test_on_a_small_source_every_row_is_attacked_unseen_once(town):
    real, config = ingest(town(120, 0), Config()), Config(method="independent")
    layout = fit_layout(real, 5)
    both = Comparison(layout, *[layout.sample(real)] * 3, find_rules(real, config), config)
    folds = find_trial(real, both, None, with_twin=True)[0].folds
    places = [{*map(tuple, fold.unseen.axes)} for fold in folds]
    assert sum(map(len, places)) == len(set().union(*places)) == 120
    for fold, unseen in zip(folds, places, strict=True):
        assert len(fold.seen) == 96
        assert unseen.isdisjoint(map(tuple, fold.seen.axes))
