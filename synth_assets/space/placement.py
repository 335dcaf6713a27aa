"""Where features lie: a point process that fills small cells, each a summary of many real sites."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from synth_assets.errors import InputError
from synth_assets.space.cells import cut_cells, outline_cells
from synth_assets.space.compiled import new_key
from synth_assets.space.districts import find_districts
from synth_assets.space.filling import QUADRANTS, SLICES, fill, find_patches
from synth_assets.space.ground import Ground, fit_ground

if TYPE_CHECKING:
    from synth_assets.space.boundary import Boundary

SITES_PER_GROUP = 2  # smaller cells put points measurably nearer to real sites than unseen real points are
SMALL_TABLE, MAX_CAUTION = 1000, 2.5
BOUNDARY_PROBES = 64
BOUNDARY_ROUNDS = 2000  # a cell with one probe in 64 inside fails all of them once in 10^13 points
CANDIDATE_CELLS = 6
POLE = 90.0
LONG = 2.0  # the ratio of its sides past which a cell is sliced, not quartered


@dataclass(frozen=True)
class Cells:
    ground: Ground
    centres: np.ndarray  # (cells, 2) on the chart; NaN for the cell of rows that have no location
    half_axes: np.ndarray  # (cells, 2, 2); zero for a pile of placeholders
    weights: np.ndarray  # each cell's share of the rows
    decimals: tuple[int | None, int | None]  # of x and of y
    bound_labels: tuple[str, ...] = ()  # columns whose borders no cell crosses
    boundary: Boundary | None = None

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def on_map(self) -> np.ndarray:
        """False for piles and for the cell of rows with no location."""
        return np.abs(self.half_axes).sum((1, 2)) > 0

    @cached_property
    def radii(self) -> np.ndarray:
        """Each cell's size, in units of y."""
        return np.sqrt(((self.half_axes * np.array([self.ground.squeeze, 1])[:, None]) ** 2).sum((1, 2)) / 2)

    @cached_property
    def index(self) -> KDTree:
        """Of the cells on the map, in metres."""
        return KDTree(self.ground.metres(*self.centres[self.on_map].T))

    @property
    def resolution(self) -> float:
        """The median width of a cell, in metres."""
        centres, radii = self.centres[self.on_map], self.radii[self.on_map]
        beside = self.ground.metres(centres[:, 0], centres[:, 1] - np.copysign(radii, centres[:, 1]))
        return float(2 * np.median(np.linalg.norm(beside - self.index.data, axis=1)))

    def bounds(self) -> tuple[float, float, float, float]:
        """The box on the chart that holds every cell on the map."""
        reach = np.abs(self.half_axes[self.on_map]).sum(2)
        low, high = (self.centres[self.on_map] - reach).min(0), (self.centres[self.on_map] + reach).max(0)
        return float(low[0]), float(low[1]), float(high[0]), float(high[1])

    def draw(self, cell: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A point in each of the given cells, in the source's coordinates and at their precision."""
        x, y = self._fill(cell, rng)
        if self.boundary is None:
            return x, y
        pending = np.flatnonzero(np.isfinite(x))
        for _ in range(BOUNDARY_ROUNDS):
            pending = pending[~self.boundary.contains(x[pending], y[pending])]
            if not len(pending):
                return x, y
            x[pending], y[pending] = self._fill(cell[pending], rng)
        raise InputError("within: a part of the boundary is too thin to place points in. Simplify or widen it.")

    def _fill(self, cell: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        x, y = fill(self.centres, self.half_axes, cell, POLE if self.ground.geographic else np.inf, new_key(rng))
        x = self.ground.wrap(x)
        east, north = self.decimals
        return x if east is None else x.round(east), y if north is None else y.round(north)

    @cached_property
    def _is_long(self) -> np.ndarray:
        short, long = np.linalg.norm(self.half_axes * np.array([self.ground.squeeze, 1])[:, None], axis=1).T
        return long > LONG * short

    @cached_property
    def _inverse_axes(self) -> np.ndarray:
        return np.linalg.pinv(self.half_axes)

    def patch(self, cell: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The patch that each point lies in, among those of its cell."""
        return find_patches(self.centres, self._inverse_axes, self._is_long, cell, self.ground.unwrap(x), y)

    def patch_centres(self) -> np.ndarray:
        offsets = np.where(self._is_long[:, None, None], SLICES, QUADRANTS)
        return (self.centres[:, None] + offsets @ self.half_axes.transpose(0, 2, 1)).reshape(-1, 2)

    @cached_property
    def _densities(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell as a normal density, widened a little so that a thin one still claims what lies beside it."""
        spread = self.half_axes @ self.half_axes.transpose(0, 2, 1) / 3
        spread += np.eye(2) * (0.02 * self.radii**2 + ~self.on_map)[:, None, None]
        return np.linalg.inv(spread), np.linalg.slogdet(spread)[1]

    def locate(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The cell that each point fits best. A point with no location gets the cell of such rows, or the heaviest."""
        nowhere = np.flatnonzero(np.isnan(self.centres[:, 0]))
        cell = np.full(len(x), nowhere[0] if len(nowhere) else self.weights.argmax(), np.int32)
        located = np.isfinite(x) & np.isfinite(y)
        ranks = range(1, min(CANDIDATE_CELLS, self.index.n) + 1)
        near = np.flatnonzero(self.on_map)[self.index.query(self.ground.metres(x[located], y[located]), ranks)[1]]
        offsets = np.column_stack([self.ground.unwrap(x[located]), y[located]])[:, None] - self.centres[near]
        precision, volume = self._densities
        own, (dx, dy) = precision[near], offsets.transpose(2, 0, 1)
        misfit = own[..., 0, 0] * dx**2 + 2 * own[..., 0, 1] * dx * dy + own[..., 1, 1] * dy**2 + volume[near]
        cell[located] = near[np.arange(len(near)), misfit.argmin(1)]
        return cell


def caution(sites: int) -> float:
    """By how much to widen cells and local means. In a small table each site stands out, and a slight pull finds it."""
    return float(np.clip(np.sqrt(SMALL_TABLE / sites), 1, MAX_CAUTION))


def fit_cells(
    x: np.ndarray,
    y: np.ndarray,
    units: np.ndarray,
    labels: Mapping[str, np.ndarray],
    *,
    crs: str | None,
    decimals: tuple[int | None, int | None],
    min_group: int,
    key: str = "location",
) -> tuple[Cells, np.ndarray]:
    """The cells of a source's points, and each row's cell. `key` is the config's, for messages."""
    located = np.isfinite(x) & np.isfinite(y)
    piles = _placeholders(x, y, located)
    mapped = np.flatnonzero(located & ~np.any([np.zeros_like(located), *piles], axis=0))
    ground = fit_ground(x[mapped], y[mapped], crs)
    east = ground.unwrap(x)
    _, first, site = np.unique(east[mapped] + 1j * y[mapped], return_index=True, return_inverse=True)
    first = mapped[first]
    if len(np.unique(units[first])) < min_group:
        raise InputError(
            f"The table has too few distinct sites to protect: {len(first)}, where every cell of the map needs those "
            f"of {min_group} units (privacy.min_group). Set {key}: none to treat the coordinates as numbers."
        )
    least = {"sites": round(SITES_PER_GROUP * min_group * caution(len(first))), "units": min_group}
    site_labels = {name: values[first] for name, values in labels.items()}
    bound, district = find_districts(ground.metres(x[first], y[first]), site_labels, units[first], **least)
    cell_of_site = cut_cells(east[first], y[first], units[first], district, geographic=ground.geographic, **least)
    centres, half_axes = outline_cells(
        east[first], y[first], units[first], cell_of_site, units=min_group, squeeze=ground.squeeze
    )
    cell = np.full(len(x), -1, np.int32)
    cell[mapped] = cell_of_site[site]
    for rows in [*piles, ~located]:
        if len(np.unique(units[rows])) >= min_group:
            cell[rows] = len(centres)
            spot = [east[rows][0], y[rows][0]] if located[rows][0] else [np.nan, np.nan]
            centres, half_axes = np.vstack([centres, spot]), np.vstack([half_axes, np.zeros((1, 2, 2))])
    weights = np.bincount(cell[cell >= 0]) / (cell >= 0).sum()
    cell[cell < 0] = weights.argmax()  # too few to keep a share of their own
    return Cells(ground, centres, half_axes, weights, decimals, bound), cell


def _placeholders(x: np.ndarray, y: np.ndarray, located: np.ndarray) -> list[np.ndarray]:
    """The rows at each of the spots such as 0,0 or -999,-999 that stand for an unknown place."""
    suspect = located & (x == y) & (x == np.round(x))
    rest = located & ~suspect
    if not suspect.any() or not rest.any():
        return []
    spots, counts = np.unique(x[suspect], return_counts=True)
    busiest = np.unique(x[rest] + 1j * y[rest], return_counts=True)[1].max()
    inside = (x[rest].min() <= spots) & (spots <= x[rest].max()) & (y[rest].min() <= spots) & (spots <= y[rest].max())
    return [suspect & (x == spot) for spot in spots[(counts > 2 * busiest) | (~inside & (spots <= 0))]]


def confine(cells: Cells, boundary: Boundary, rng: np.random.Generator) -> Cells:
    """The cells with every point drawn inside `boundary`. Cells that lie outside it lose their share."""
    x, y = cells.draw(np.arange(len(cells), dtype=np.int32).repeat(BOUNDARY_PROBES), rng)
    inside = boundary.contains(x, y).reshape(-1, BOUNDARY_PROBES).sum(1)
    reached = inside > 1  # one probe may have hit a sliver
    if not reached.any():
        raise InputError("within: none of the source's features lie inside the boundary. Check both layers' CRS.")
    weights = cells.weights * (reached | np.isnan(cells.centres[:, 0]))
    return replace(cells, weights=weights / weights.sum(), boundary=boundary)
