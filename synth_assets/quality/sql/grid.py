"""The grid of the cell summary. Its edges are round numbers, so they say nothing of any one real row."""

import math
from dataclasses import dataclass

import numpy as np

from synth_assets.quality.groups import round_step, round_to

MAX_SIDE = 32  # cells along the longer side
UNITS_PER_CELL = 4  # times min_group, if rows were evenly spread: most occupied cells can then be shown
STRAY = 0.005  # share of the rows on each side that do not stretch the grid


@dataclass(frozen=True)
class Grid:
    """Cell (i, j) starts at (i × step, j × step) in the source's CRS. The four sides are the outermost i and j."""

    step: float
    west: int
    south: int
    east: int
    north: int
    slack: float = 1e-6  # in cells. It keeps 10.1 in the cell that starts at 10.1, though 10.1 / 0.1 < 101

    @property
    def columns(self) -> int:
        return self.east - self.west + 1

    @property
    def size(self) -> int:
        return self.columns * (self.north - self.south + 1)

    def cells(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Cell numbers, row by row from the south-west, as stg_synthetic gives them; NaN off the grid."""
        i, j = np.floor(x / self.step + self.slack), np.floor(y / self.step + self.slack)
        inside = (self.west <= i) & (i <= self.east) & (self.south <= j) & (j <= self.north)
        return np.where(inside, (j - self.south) * self.columns + i - self.west, np.nan)

    def edges(self, cells: np.ndarray) -> dict[str, np.ndarray]:
        j, i = np.divmod(cells, self.columns)
        i, j = i + self.west, j + self.south
        lines = {"west": i, "south": j, "east": i + 1, "north": j + 1}
        return {side: round_to(line * self.step, self.step) for side, line in lines.items()}


def fit_grid(x: np.ndarray, y: np.ndarray, units: np.ndarray, min_group: int) -> Grid | None:
    """None if too few units have a location."""
    located = ~np.isnan(x)
    first_rows = np.flatnonzero(located)[np.unique(units[located], return_index=True)[1]]
    if len(first_rows) < 2 * min_group:
        return None
    inset = max(min_group - 1, int(STRAY * len(first_rows)))
    (west, east), (south, north) = (np.sort(axis[first_rows])[[inset, -1 - inset]] for axis in (x, y))
    side = min(MAX_SIDE, math.sqrt(len(first_rows) / (UNITS_PER_CELL * min_group)))
    step = float(round_step(max(east - west, north - south) / side or 1.0))
    first, last = (np.floor(np.array(corner) / step).astype(int).tolist() for corner in ((west, south), (east, north)))
    return Grid(step, first[0], first[1], last[0], last[1])
