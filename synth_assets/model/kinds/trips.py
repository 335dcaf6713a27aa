"""Trips: a destination drawn given the origin, from cells that protect it as the origin's do.

Zone-to-zone chances follow a gravity model, fitted by iterative proportional fitting (Wilson 1967): each destination's
pull, times a factor for the distance, times one for the flow between coarse districts where enough units make it. Each
origin zone tilts the second towards near or far: an airport sends out few short trips.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from synth_assets.model.groups import count_units, has_group
from synth_assets.model.marginals.marginal import fit_marginal
from synth_assets.model.marginals.variables import HIDDEN
from synth_assets.space.cells import cut_cells
from synth_assets.space.placement import Cells

TO_X, TO_Y, LENGTH = f"{HIDDEN}destination x", f"{HIDDEN}destination y", f"{HIDDEN}trip length"
MAX_ZONES = 1024  # at each end; the table of chances has their square
MAX_DISTRICTS = 64
TRIPS_PER_FLOW = 10  # on average, between two districts
BANDS = 24  # of distance
FITTING_ROUNDS = 30
TILT_PRIOR = 0.4  # how firmly a tilt is held to those of the zones around it: about as ten trips would
TILT_ZONES = 6
CANDIDATES = 4  # points in the chosen zone, of which one is picked by its distance
TRIAL_TRIPS, TRIAL_ROUNDS = 30_000, 4


@dataclass(frozen=True)
class Zones:
    """Groups of cells. Each cell off the map is a zone and a district of its own."""

    of_cell: np.ndarray
    district: np.ndarray  # of each zone
    centres: np.ndarray  # in metres; NaN off the map


@dataclass(frozen=True)
class Trips:
    cells: Cells  # of destinations
    origins: Zones
    destinations: Zones
    pulls: np.ndarray  # by destination zone
    band_edges: np.ndarray  # metres
    decay: np.ndarray  # by band of the distance between zones, and last for a zone off the map
    tilts: np.ndarray  # by origin zone: the log-odds that the farthest band gains on the nearest
    flows: np.ndarray  # by origin and destination district
    preference: np.ndarray  # among candidates, by band of their distance
    round_trips: float  # share of trips on the map that end exactly where they began

    def bands(self, distance: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.append(self.band_edges, np.inf), distance)  # NaN sorts last

    @cached_property
    def zone_bands(self) -> np.ndarray:
        squares = sum(
            (a[:, None] - b) ** 2 for a, b in zip(self.origins.centres.T, self.destinations.centres.T, strict=True)
        )
        return self.bands(np.sqrt(squares))

    @cached_property
    def farness(self) -> np.ndarray:
        """Of each pair of zones, from -0.5 to 0.5; 0 off the map."""
        return np.append(np.linspace(-0.5, 0.5, len(self.band_edges) + 1), 0)[self.zone_bands]

    @cached_property
    def _cumulative(self) -> np.ndarray:
        """Each origin zone's running chances, raised by the zone's number, so that one search serves them all."""
        between = self.flows[np.ix_(self.origins.district, self.destinations.district)]
        between *= np.exp(self.tilts[:, None] * self.farness)
        running = np.cumsum((self.decay[self.zone_bands] * between + 1e-30) * self.pulls, axis=1)
        return (running / running[:, -1:] + np.arange(len(running))[:, None]).ravel()

    @cached_property
    def _members(self) -> tuple[np.ndarray, np.ndarray]:
        """Cells zone by zone, and their running share of the zone, raised likewise."""
        zone = self.destinations.of_cell
        order = zone.argsort(kind="stable")
        weights = self.cells.weights + 1e-30
        return order.astype(np.int32), (weights / np.bincount(zone, weights)[zone])[order].cumsum()

    def draw(
        self, cell: np.ndarray, x: np.ndarray, y: np.ndarray, rng: np.random.Generator, field_key: object
    ) -> dict[str, np.ndarray]:
        """What `describe` gives, for a destination drawn for each of these origins."""
        n, origin = len(cell), self.origins.of_cell[cell]
        zone = np.searchsorted(self._cumulative, origin + _open_uniforms(rng, n)) % len(self.pulls)
        order, running = self._members
        to_cell = order[np.searchsorted(running, zone.repeat(CANDIDATES) + _open_uniforms(rng, n * CANDIDATES))]
        to_x, to_y = self.cells.draw(to_cell, rng)
        start, ends = self.cells.ground.metres(x, y), self.cells.ground.metres(to_x, to_y)
        lengths = np.linalg.norm(ends.reshape(n, CANDIDATES, ends.shape[1]) - start[:, None], axis=2)
        race = self.preference[self.bands(lengths)] / rng.standard_exponential(lengths.shape)
        picked = np.arange(n) * CANDIDATES + race.argmax(axis=1)
        to_cell, to_x, to_y = to_cell[picked], to_x[picked], to_y[picked]
        back = np.flatnonzero((rng.random(n) < self.round_trips) & np.isfinite(self.origins.centres[origin, 0]))
        if len(back):
            to_cell[back], to_x[back], to_y[back] = self.cells.locate(x[back], y[back]), x[back], y[back]
        return self.describe(x, y, to_cell, to_x, to_y)

    def describe(
        self, x: np.ndarray, y: np.ndarray, to_cell: np.ndarray, to_x: np.ndarray, to_y: np.ndarray
    ) -> dict[str, np.ndarray]:
        """What columns are predicted from."""
        ground = self.cells.ground
        with np.errstate(invalid="ignore"):
            length = np.linalg.norm(ground.metres(to_x, to_y) - ground.metres(x, y), axis=1)
        return {
            TO_X: to_x,
            TO_Y: to_y,
            LENGTH: np.where(self.cells.on_map[to_cell], length, np.nan),
            f"{HIDDEN}destination cell": to_cell.astype(float),
        }


def fit_trips(
    origins: Cells,
    cell: np.ndarray,
    cells: Cells,
    to_cell: np.ndarray,
    points: np.ndarray,
    units: np.ndarray,
    min_group: int,
) -> Trips:
    """`points` holds x and y of each real trip's origin, and then of its destination."""
    districts = int(np.clip(np.sqrt(len(cell) / TRIPS_PER_FLOW), 1, MAX_DISTRICTS))
    start, end = _zones(origins, districts), _zones(cells, districts)
    mapped = origins.on_map[cell] & cells.on_map[to_cell] & np.isfinite(points).all(axis=0)
    back = mapped & (points[:2] == points[2:]).all(axis=0)
    back &= has_group(units[back], min_group)
    away = mapped & ~back
    lengths = np.linalg.norm(cells.ground.metres(*points[2:, away]) - cells.ground.metres(*points[:2, away]), axis=1)
    edges = np.empty(0)
    if has_group(units[away], min_group):
        marginal = fit_marginal(lengths, units[away], min_group=min_group, decimals=None)
        count = int(np.clip(len(np.unique(units[away])) // (4 * min_group), 1, BANDS))
        edges = np.unique(marginal.quantile(np.sin(np.pi / 2 * np.arange(1, count) / count) ** 2))
    ones, flows = np.ones(len(edges) + 2), np.ones((start.district.max() + 1, end.district.max() + 1))
    pulls, tilts = np.ones(len(end.district)), np.zeros(len(start.district))
    trips = Trips(cells, start, end, pulls, edges, ones, tilts, flows, ones, back.sum() / max(mapped.sum(), 1))
    moving = ~back | back.all()
    trips = _fit_gravity(trips, start.of_cell[cell[moving]], end.of_cell[to_cell[moving]], units[moving], min_group)
    return _fit_preference(trips, origins, lengths) if len(edges) else trips


def _zones(cells: Cells, districts: int) -> Zones:
    def grouped(members: np.ndarray, within: np.ndarray, count: int) -> np.ndarray:
        """Into at most `count` groups of cells."""
        size, groups = -(-len(members) // count), np.empty(len(cells), np.int64)
        east, north = cells.centres[members].T.copy()
        groups[members] = cut_cells(
            east, north, members, within, sites=size, units=1, geographic=cells.ground.geographic
        )
        groups[~cells.on_map] = groups[members].max() + 1 + np.arange((~cells.on_map).sum())
        return groups

    mapped = np.flatnonzero(cells.on_map)
    district = grouped(mapped, np.zeros(len(mapped), np.int64), districts)
    zone = grouped(mapped, district[mapped], MAX_ZONES)
    positions = np.full((len(cells), cells.index.m), np.nan)
    positions[mapped] = cells.index.data
    centres = np.column_stack([np.bincount(zone, axis) / np.bincount(zone) for axis in positions.T])
    return Zones(zone, district[np.unique(zone, return_index=True)[1]], centres)


def _fit_gravity(trips: Trips, origin: np.ndarray, destination: np.ndarray, units: np.ndarray, min_group: int) -> Trips:
    """Scale each factor in turn until the trips expected in its classes are those counted."""
    pairs = trips.origins.district[:, None] * trips.flows.shape[1] + trips.destinations.district
    zones = np.broadcast_to(np.arange(len(trips.pulls)), pairs.shape)
    pools, classes = [], []
    for table, size in ((trips.zone_bands, len(trips.decay)), (pairs, trips.flows.size), (zones, len(trips.pulls))):
        # Classes that too few units fall in share one factor.
        is_common = count_units(table[origin, destination], units, size) >= min_group
        pools.append(np.where(is_common, np.arange(size), size))
        classes.append(pools[-1][table])
    factors = [np.ones(len(pool) + 1) for pool in pools]
    chances, leaving = np.ones(pairs.shape), np.bincount(origin, minlength=len(pairs))
    far, tilts = trips.farness, np.zeros(len(pairs))
    reached = np.bincount(origin, far[origin, destination], len(pairs))
    distinct = count_units(origin, units, len(pairs))
    evidence = np.where(distinct >= min_group, distinct, 0)
    around = _nearest_zones(trips.origins)
    for _ in range(FITTING_ROUNDS):
        shares = chances / chances.sum(axis=1, keepdims=True)
        mean, square = np.einsum("ij,ij->i", shares, far), np.einsum("ij,ij,ij->i", shares, far, far)
        pull = evidence * (reached / np.maximum(leaving, 1) - mean) - TILT_PRIOR * (tilts - tilts[around].mean(1))
        step = (pull / (evidence * (square - mean**2) + TILT_PRIOR)).clip(-1, 1)  # Newton's
        tilts += step
        chances *= np.exp(step[:, None] * far)
        for factor, table in zip(factors, classes, strict=True):
            expected = chances * (leaving / chances.sum(axis=1))[:, None]
            counted = np.bincount(table[origin, destination], minlength=len(factor))
            change = (counted + 1e-3) / (np.bincount(table.ravel(), expected.ravel(), len(factor)) + 1e-3)
            factor *= change
            chances *= change[table]
    decay, flows, pulls = (factor[pool] for factor, pool in zip(factors, pools, strict=True))
    pulls *= np.bincount(trips.destinations.of_cell, trips.cells.weights) > 0  # a boundary may have emptied a zone
    return replace(trips, decay=decay, tilts=tilts, flows=flows.reshape(trips.flows.shape), pulls=pulls)


def _nearest_zones(zones: Zones) -> np.ndarray:
    """For each zone: itself and its neighbours. One off the map has only itself."""
    mapped = np.flatnonzero(np.isfinite(zones.centres[:, 0]))
    around = np.arange(len(zones.centres))[:, None].repeat(count := min(TILT_ZONES, len(mapped)), axis=1)
    around[mapped] = mapped[KDTree(zones.centres[mapped]).query(zones.centres[mapped], range(1, count + 1))[1]]
    return around


def _fit_preference(trips: Trips, origins: Cells, lengths: np.ndarray) -> Trips:
    """Zones cannot tell lengths below their own width apart. The choice among candidates makes up for it."""
    rng = np.random.default_rng(0)
    cell = rng.choice(len(origins), TRIAL_TRIPS, p=origins.weights)
    cell = cell[origins.on_map[cell]]
    points = origins.draw(cell, rng)

    def shares(found: np.ndarray) -> np.ndarray:
        return np.bincount(trips.bands(found[found > 0]), minlength=len(trips.preference)) / len(found) + 1e-3

    for _ in range(TRIAL_ROUNDS):
        drawn = trips.draw(cell, *points, rng, None)[LENGTH]
        trips = replace(trips, preference=trips.preference * (shares(lengths) / shares(drawn)) ** 2)
    return trips


def _open_uniforms(rng: np.random.Generator, n: int) -> np.ndarray:
    """Clear of 0 and 1 by more than a running sum's rounding error."""
    return rng.uniform(1e-9, 1 - 1e-9, n)
