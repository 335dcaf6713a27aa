from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_assets.space.tiling import assign_tiles, share_rows, tile_grid, tile_keys


@given(st.integers(1, 4096))
def test_there_is_one_key_for_each_tile_and_it_suits_a_file_name(tiles):
    keys = tile_keys(tiles)
    assert len(set(keys)) == len(keys) == tiles
    assert all(key.replace("-", "").isdigit() for key in keys)


@pytest.mark.parametrize("tiles", [1, 2, 7, 16, 50])
def test_tiles_are_columns_and_rows_of_near_equal_mass(tiles):
    rng = np.random.default_rng(0)
    centres, weights = rng.lognormal(size=(5000, 2)), rng.dirichlet(np.full(5000, 5))
    tile = assign_tiles(centres, weights, tiles)
    assert np.bincount(tile, weights) == pytest.approx(np.full(tiles, 1 / tiles), abs=2 * weights.max())
    column, row = np.array(tile_grid(tiles))[tile].T
    assert (np.diff(column[centres[:, 0].argsort()]) >= 0).all()
    assert (np.diff(row[np.lexsort((centres[:, 1], column))]) < 0).sum() <= column.max()


@given(
    weights=st.lists(st.integers(0, 1000), min_size=1, max_size=30).filter(any),
    rows=st.integers(1, 5000),
    offset=st.floats(0, 0.999),
    blocks=st.integers(1, 5),
)
def test_every_cell_gets_its_share_to_within_a_row_however_the_rows_are_cut(weights, rows, offset, blocks):
    cumulative = np.cumsum(weights).astype(float)
    whole = share_rows(cumulative, rows, offset, 0, rows)
    cuts = pairwise(np.linspace(0, rows, blocks + 1).astype(int))
    assert np.array_equal(np.concatenate([share_rows(cumulative, rows, offset, *cut) for cut in cuts]), whole)
    counts = np.bincount(whole, minlength=len(weights))
    assert counts.sum() == rows
    assert np.abs(counts - rows * np.array(weights) / sum(weights)).max() <= 1
    assert not counts[np.equal(weights, 0)].any()
