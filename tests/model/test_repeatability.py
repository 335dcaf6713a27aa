"""Same source, config and seed: same rows."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pyarrow as pa
import pytest
from threadpoolctl import threadpool_limits

import synth_assets as sa
from tests.towns import GRID, METHODS, across

ROWS = 30_000


def in_order(frame):
    return frame.sort_values(list(frame), ignore_index=True)


def tile_rows(model, plan, tile):
    return pa.concat_tables([model.arrow_schema.empty_table(), *model.batches(plan, tile)])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("threads", [1, 4])
def test_fitting_ignores_the_seed_the_rows_and_the_threads(houses, fitted, method, threads):
    with threadpool_limits(threads):
        again = sa.fit(houses, location=GRID, method=method, seed=threads, rows=7, workers=threads)
    assert again.fingerprint == fitted(method).fingerprint


def test_another_process_fits_the_same_model_and_draws_the_same_rows(houses, tmp_path):
    """Its sets of strings are in another order."""
    houses.to_parquet(tmp_path / "real.parquet")
    script = (
        "import synth_assets as sa;"
        f"sa.fit('real.parquet', location={GRID}).sample(seed=3, geometry=False).to_parquet('drawn.parquet')"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": "7"}, check=True)
    here = sa.fit(tmp_path / "real.parquet", location=GRID).sample(seed=3, geometry=False)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "drawn.parquet"), here, check_exact=True)


@pytest.mark.parametrize("method", METHODS)
def test_tiles_are_the_same_in_any_order_and_on_any_threads(fitted, method):
    model = fitted(method)
    plan = model.plan(ROWS, 5)
    in_turn = [tile_rows(model, plan, tile) for tile in plan.tiles]
    with ThreadPoolExecutor(5) as pool:
        backwards = list(pool.map(lambda tile: tile_rows(model, plan, tile), plan.tiles[::-1]))
    assert backwards[::-1] == in_turn
    assert [len(rows) for rows in in_turn] == [tile.rows for tile in plan.tiles]


@pytest.mark.parametrize("method", METHODS)
def test_sample_gives_the_tiles_rows_shuffled(fitted, method):
    model = fitted(method)
    plan = model.plan(ROWS, 5)
    tiled = pa.concat_tables(tile_rows(model, plan, tile) for tile in plan.tiles).drop_columns("geometry")
    drawn = model.sample(ROWS, seed=5, geometry=False)
    pd.testing.assert_frame_equal(in_order(drawn), in_order(tiled.to_pandas()), check_exact=True)
    assert across(drawn.head(200)).std(axis=1) == pytest.approx([12**-0.5] * 2, abs=0.04)  # as over the whole square


def test_seeds_share_no_rows_and_tiles_share_no_noise(fitted):
    first, again, second = (fitted().sample(ROWS, seed=seed, geometry=False) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not pd.concat([first, second]).duplicated(["floor", "price", "energy", "sold"]).any()


@pytest.mark.parametrize("rows", [1, 2, 15, 17, 70_001])
def test_the_count_of_rows_is_exact_even_with_empty_tiles(fitted, rows):
    assert sum(tile.rows for tile in fitted().plan(rows, 0).tiles) == len(fitted().sample(rows, geometry=False)) == rows


def test_fitting_leaves_the_frame_alone_and_ignores_its_index(houses, fitted):
    given = houses.set_axis(houses.index[::-1] * 3)
    assert sa.fit(given, location=GRID).fingerprint == fitted().fingerprint
    assert given.reset_index(drop=True).equals(houses)
