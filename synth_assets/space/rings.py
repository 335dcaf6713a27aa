"""Local means: what a cell, its neighbours and the cells beyond them hold."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from synth_assets.space.placement import Cells

RING_ENDS = (1, 5, 20)  # the cell itself, its 4 nearest cells and the next 15
PRIOR_ROWS = 2.0  # a mean of few rows is shrunk towards zero as if by this many more


def find_rings(cells: Cells) -> tuple[sparse.csr_array, ...]:
    """For each ring, a matrix that sums over the cells in it. Cells off the map have no neighbours."""
    mapped, size = np.flatnonzero(cells.on_map), len(cells)
    near = mapped[cells.index.query(cells.index.data, range(1, min(RING_ENDS[-1], len(mapped)) + 1))[1]]
    rings = [sparse.eye_array(size, format="csr")]
    for start, end in zip(RING_ENDS, RING_ENDS[1:], strict=False):
        ring = near[:, start:end]
        pairs = (mapped.repeat(ring.shape[1]), ring.ravel())
        rings.append(sparse.csr_array((np.ones(ring.size), pairs), shape=(size, size)))
    return tuple(rings)


@dataclass(frozen=True)
class Surroundings:
    """Sums over the rings of some rows, for new rows (by cell) and for these rows with their own unit left out."""

    rings: tuple[sparse.csr_array, ...]
    cell: np.ndarray
    household: np.ndarray  # rows of one unit in one cell share a number
    usable: np.ndarray  # (rings, cells): the ring rests on enough units

    def sums(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rings, cells) and (rings, rows)."""
        own = np.bincount(self.cell, values, self.usable.shape[1])
        by_cell = np.stack([ring @ own for ring in self.rings]) * self.usable
        by_row = by_cell.take(self.cell, axis=1)
        by_row[0] -= np.bincount(self.household, values)[self.household] * self.usable[0, self.cell]
        return by_cell, by_row

    def means(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `sums`, for values that are centred on zero."""
        (cell_sums, row_sums), (cell_counts, row_counts) = self.sums(values), self.sums(np.ones(len(values)))
        return cell_sums / (cell_counts + PRIOR_ROWS), row_sums / (row_counts + PRIOR_ROWS)


def surround(
    rings: tuple[sparse.csr_array, ...], cell: np.ndarray, units: np.ndarray, *, min_group: int
) -> Surroundings:
    size, unit_count = rings[0].shape[0], int(units.max()) + 1
    pairs, household = np.unique(cell.astype(np.int64) * unit_count + units, return_inverse=True)
    # A cell's first few units are enough to tell whether a ring has that many.
    first = np.arange(len(pairs)) - np.searchsorted(pairs, pairs // unit_count * unit_count) < min_group
    present = sparse.csr_array((np.ones(first.sum()), divmod(pairs[first], unit_count)), shape=(size, unit_count))
    usable = np.stack([np.diff((ring @ present).indptr) >= min_group for ring in rings])
    return Surroundings(rings, cell, household, usable)
