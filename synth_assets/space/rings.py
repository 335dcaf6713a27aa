"""Local means: what the real rows nearest to each patch of a cell hold, in three widening rings."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from synth_assets.space.compiled import kernel
from synth_assets.space.filling import PATCHES
from synth_assets.space.placement import Cells, caution

RING_GROUPS = (1.4, 3.0, 9.0)  # each ring's units, in groups
PRIOR_UNITS = 1.0  # a mean of few units is shrunk towards zero as if by this many more


@dataclass(frozen=True)
class Rings:
    """A holding is the rows of one unit in one patch, and counts once. Private."""

    holding: np.ndarray  # of each row
    unit: np.ndarray  # of each holding
    patch: np.ndarray  # of each holding
    near: np.ndarray  # (patches, any): holdings, nearest first; -1 pads
    min_group: int

    def among(self, rows: np.ndarray) -> Surroundings:
        holding = self.holding[rows]
        sizes = np.bincount(holding, minlength=len(self.unit))
        wanted = np.ceil(np.array(RING_GROUPS) * self.min_group * caution(len(self.unit))).astype(np.int64)
        members, starts, own_ring = _fill_rings(self.near, self.unit, self.patch, sizes > 0, wanted, self.min_group)
        matrix = sparse.csr_array((np.ones(len(members)), members, starts), shape=(len(starts) - 1, len(self.unit)))
        counts = np.diff(starts).reshape(-1, len(wanted)).T
        own = own_ring[holding] == np.arange(len(wanted))[:, None]
        return Surroundings(
            matrix,
            holding,
            np.maximum(sizes, 1),
            self.patch[holding],
            own,
            counts,
            counts[:, self.patch[holding]] - own,
        )


@dataclass(frozen=True)
class Surroundings:
    """The rings around every patch, among some of the rows."""

    matrix: sparse.csr_array  # (patches × rings, holdings)
    holding: np.ndarray  # of each row
    sizes: np.ndarray  # of the holdings
    patch: np.ndarray  # of each row
    own: np.ndarray  # (rings, rows): whether the row is itself in that ring of its patch
    patch_counts: np.ndarray
    row_counts: np.ndarray

    def sums(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rings, patches), for new rows; and (rings, rows), each with its own holding left out."""
        held = np.bincount(self.holding, values, len(self.sizes)) / self.sizes
        by_patch = (self.matrix @ held).reshape(-1, len(self.own)).T
        return by_patch, by_patch.take(self.patch, axis=1) - self.own * held[self.holding]

    def means(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `sums`, for values that are centred on zero."""
        by_patch, by_row = self.sums(values)
        return by_patch / (self.patch_counts + PRIOR_UNITS), by_row / (self.row_counts + PRIOR_UNITS)


def find_rings(
    cells: Cells, patch: np.ndarray, x: np.ndarray, y: np.ndarray, units: np.ndarray, *, min_group: int
) -> Rings:
    _, first, holding = np.unique(
        patch.astype(np.int64) * (units.max() + 1) + units, return_index=True, return_inverse=True
    )
    home, reach = patch[first], int(1.25 * sum(RING_GROUPS) * min_group * caution(len(first)))
    near = np.full((len(cells) * PATCHES, reach), -1, np.int32)
    mapped = np.flatnonzero(cells.on_map[home // PATCHES] & np.isfinite(x[first]))
    centres = cells.patch_centres()[on_map := cells.on_map.repeat(PATCHES)]
    found = KDTree(cells.ground.metres(x[first[mapped]], y[first[mapped]])).query(
        cells.ground.metres(*centres.T), range(1, min(reach, len(mapped)) + 1)
    )[1]
    near[on_map, : found.shape[1]] = mapped[found]
    for spot in (
        np.flatnonzero(~cells.on_map) * PATCHES
    ):  # rows with no place, or a placeholder, are each other's neighbours
        members = np.flatnonzero(home == spot)[:reach]
        near[spot, : len(members)] = members
    return Rings(holding, units[first], home, near, min_group)


@kernel
def _fill_rings(
    near: np.ndarray, unit: np.ndarray, patch: np.ndarray, present: np.ndarray, wanted: np.ndarray, min_group: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each ring's holdings, as a sparse matrix's indices, and the ring of its own patch that each holding is in.

    A patch takes one holding of each unit, and a ring with too few stays empty.
    """
    members, starts = np.empty(near.size, np.int32), np.zeros(len(near) * len(wanted) + 1, np.int32)
    own_ring, taken_by, size = np.full(len(unit), -1, np.int8), np.full(unit.max() + 1, -1), 0
    for p in range(len(near)):
        k = 0
        for ring in range(len(wanted)):
            start = size
            while size - start < wanted[ring] and k < near.shape[1] and near[p, k] >= 0:
                holding, k = near[p, k], k + 1
                if present[holding] and taken_by[unit[holding]] != p:
                    taken_by[unit[holding]], members[size] = p, holding
                    size += 1
            if size - start < min_group:
                size = start
            for holding in members[start:size]:
                if patch[holding] == p:
                    own_ring[holding] = ring
            starts[p * len(wanted) + ring + 1] = size
    return members[:size], starts, own_ring
