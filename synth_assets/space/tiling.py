"""Tiles: columns and rows of cells, of near-equal mass."""

from math import isqrt

import numpy as np


def tile_grid(tiles: int) -> list[tuple[int, int]]:
    """Each tile's column and row. Known before any fit, so that Dagster's partitions can be static."""
    columns = isqrt(tiles - 1) + 1
    return [(column, row) for column in range(columns) for row in range((tiles + column) // columns)]


def tile_keys(tiles: int) -> list[str]:
    return [f"{column:02}-{row:02}" for column, row in tile_grid(tiles)]


def assign_tiles(centres: np.ndarray, weights: np.ndarray, tiles: int) -> np.ndarray:
    """Each cell's tile, as an index into `tile_grid`."""
    column_of_tile = np.array(tile_grid(tiles))[:, 0]
    column = column_of_tile[_equal_parts(centres[:, 0], weights, tiles)]
    tile = np.empty(len(weights), np.int64)
    for c in np.unique(column):
        members, own = column == c, np.flatnonzero(column_of_tile == c)
        tile[members] = own[_equal_parts(centres[members, 1], weights[members], len(own))]
    return tile


def _equal_parts(position: np.ndarray, weights: np.ndarray, parts: int) -> np.ndarray:
    order = position.argsort(kind="stable")
    middle = np.empty(len(order))
    middle[order] = (np.cumsum(weights[order]) - weights[order] / 2) / (weights.sum() or 1)
    return np.minimum(middle * parts, parts - 1).astype(np.int64)


def share_rows(cumulative: np.ndarray, rows: int, offset: float, start: int, stop: int) -> np.ndarray:
    """The cell of each of the rows `start` to `stop`, when `rows` are dealt out evenly along the cumulative weights.

    Every cell then gets its share to within one row. `offset`, from 0 to 1, settles which get the odd ones.
    """
    ends = np.ceil(cumulative / cumulative[-1] * rows - offset).clip(start, stop).astype(np.int64)
    return np.arange(len(ends), dtype=np.int32).repeat(np.diff(ends, prepend=start))
