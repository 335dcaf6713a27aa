"""Cutting sites into small cells that follow the data, and summarising each as a parallelogram."""

import numpy as np

from synth_assets.space.compiled import kernel

STRAY_RADII = 3.0  # a site this many median radii from its cell's middle would stretch the cell over empty land
REACH = 1.85  # deviations: √3 would match a uniform, but a few sites understate the ground that they were drawn from


@kernel
def _principal_axis(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    dx, dy = x - x.mean(), y - y.mean()
    angle = 0.5 * np.arctan2(2 * (dx * dy).sum(), (dx * dx).sum() - (dy * dy).sum())
    return np.cos(angle), np.sin(angle)


@kernel
def _shortest_run(order: np.ndarray, unit: np.ndarray, sites: int, units: int) -> int:
    """How many sites from the start of `order` it takes to have enough sites and units; past the end if never."""
    seen, count = np.empty(units, np.int64), 0
    for i in range(len(order)):
        if count < units and not (seen[:count] == unit[order[i]]).any():
            seen[count] = unit[order[i]]
            count += 1
        if count == units and i + 1 >= sites:
            return i + 1
    return len(order) + 1


@kernel
def _cut_points(x: np.ndarray, y: np.ndarray, order: np.ndarray, first: int, last: int) -> int:
    """The cut of `order`, from `first` to `last`, that leaves the two sides tightest, so that gaps become borders."""
    size, total_x, total_y = len(order), x.sum(), y.sum()
    best, best_gain, sum_x, sum_y = first, -1.0, 0.0, 0.0
    for i in range(1, last + 1):
        sum_x += x[order[i - 1]]
        sum_y += y[order[i - 1]]
        gain = ((sum_x - total_x * i / size) ** 2 + (sum_y - total_y * i / size) ** 2) / (i * (size - i))
        if i >= first and gain > best_gain:
            best, best_gain = i, gain
    return best


@kernel
def _along_axis(x: np.ndarray, y: np.ndarray, geographic: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    east = (x - x.mean()) * (np.cos(np.radians(y.mean())) if geographic else 1.0)
    north = y - y.mean()
    cos, sin = _principal_axis(east, north)
    return east, north, east * cos + north * sin


def cut_cells(
    x: np.ndarray, y: np.ndarray, unit: np.ndarray, district: np.ndarray, *, sites: int, units: int, geographic: bool
) -> np.ndarray:
    """Each distinct site's cell. No cell crosses a district's border or has fewer than `sites` sites or `units` units.

    Cells are numbered so that neighbours in number are mostly neighbours on the map.
    """
    cell, count = np.empty(len(x), np.int64), 0
    by_district = np.argsort(district, kind="stable")
    pending = np.split(by_district, np.flatnonzero(np.diff(district[by_district])) + 1)
    while pending:
        members = pending.pop()
        if len(members) >= 2 * sites:
            east, north, along = _along_axis(x[members], y[members], geographic)
            order, owners = along.argsort(kind="stable"), unit[members]
            first = _shortest_run(order, owners, sites, units)
            last = len(members) - _shortest_run(order[::-1].copy(), owners, sites, units)
            if first <= last:
                at = _cut_points(east, north, order, first, last)
                pending += [members[order[at:]], members[order[:at]]]
                continue
        cell[members] = count
        count += 1
    return cell


def outline_cells(
    x: np.ndarray, y: np.ndarray, unit: np.ndarray, cell: np.ndarray, *, units: int, squeeze: float
) -> tuple[np.ndarray, np.ndarray]:
    """Centres (cells, 2) and half-axes (cells, 2, 2) of the parallelograms that have their sites' mean and spread."""
    points = np.column_stack([x * squeeze, y])
    counts = np.bincount(cell)
    starts = np.cumsum(counts) - counts

    def medians(values: np.ndarray) -> np.ndarray:
        return values[np.lexsort((values, cell))][starts + counts // 2]

    radius = np.hypot(*(values - medians(values)[cell] for values in points.T))
    kept = radius <= STRAY_RADII * medians(radius)[cell]
    kept_units = np.bincount(np.unique(cell[kept] * (unit.max() + 1) + unit[kept]) // (unit.max() + 1))
    kept |= (kept_units < units)[cell]

    def means(values: np.ndarray) -> np.ndarray:
        return np.bincount(cell, values * kept) / np.bincount(cell, kept)

    centres = np.column_stack([means(values) for values in points.T])
    dx, dy = (points - centres[cell]).T
    spread = np.stack([means(dx * dx), means(dx * dy), means(dx * dy), means(dy * dy)], axis=1).reshape(-1, 2, 2)
    variances, directions = np.linalg.eigh(spread)
    half_axes = directions * REACH * np.sqrt(variances.clip(0))[:, None, :]
    return centres / [squeeze, 1], half_axes / np.array([squeeze, 1])[:, None]
