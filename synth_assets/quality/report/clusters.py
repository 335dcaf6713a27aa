"""Microaggregation: near points become one dot at their mean, so that a map or scatter plot shows no single row."""

import numpy as np

POINTS_PER_DOT = 8  # in a table too large to be drawn whole, unless min_group is more
THINNEST_ROUND = 0.25  # of the first round's units: the dots of fewer would all sink towards the middle

Points = tuple[np.ndarray, np.ndarray]  # rows of x, y and any values, in random order, and their units


def complete(units: np.ndarray, *columns: np.ndarray) -> Points:
    rows = np.column_stack(columns)
    held = np.isfinite(rows).all(axis=1)
    return rows[held], units[held]


def unit_means(points: Points) -> Points:
    """One row per unit."""
    rows, units = points
    _, first, unit, counts = np.unique(units, return_index=True, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(unit, column, len(counts)) / counts for column in rows.T])
    return means[first.argsort()], np.arange(len(means))


def paired_dots(real: Points, synthetic: Points, min_group: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Dots for both tables, each the mean of one row from each of at least `min_group` units.

    Both sides get equally many dots, made alike, so that neither looks smoother than the other.
    """
    size = max(min_group, min(POINTS_PER_DOT, -(-len(real[0]) // most)))
    (real_rows, real_borders), (rows, borders) = _rounds(real, size), _rounds(synthetic, size)
    count = min(most, real_borders[-1], borders[-1] or most)
    if len(borders) == 2:  # its rows are all of different units, so they can be dealt into rounds as the real ones were
        borders = real_borders
    return (
        cluster_means(real_rows, np.unique(real_borders.clip(0, count)), size),
        cluster_means(rows, np.unique(borders.clip(0, count)), size),
    )


def _rounds(points: Points, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Every unit's first row, then every unit's second, and so on, with the borders of these rounds, in dots."""
    rows, units = points
    by_unit = units.argsort(kind="stable")
    turn = np.empty(len(units), np.int64)
    turn[by_unit] = np.arange(len(units)) - units[by_unit].searchsorted(units[by_unit])
    sizes = np.bincount(turn)
    dots = sizes[sizes >= max(size, THINNEST_ROUND * sizes.max(initial=0))] // size
    rounds = np.split(rows[turn.argsort(kind="stable")], sizes.cumsum())
    kept = [members[: count * size] for members, count in zip(rounds, dots, strict=False)]
    return np.concatenate([rows[:0], *kept]), np.append(0, dots.cumsum())


def cluster_means(rows: np.ndarray, borders: np.ndarray, size: int) -> np.ndarray:
    """Means of `size` rows. Each stretch between borders is halved, again and again, across its wider side."""
    count = borders[-1]
    rows = rows[: count * size]
    # Each stretch is turned by its own angle, or their cuts would line up as stripes.
    turned = (rows[:, 0] + 1j * rows[:, 1]) * np.exp(1j * np.arange(len(borders) - 1)).repeat(np.diff(borders) * size)
    plane, order = np.column_stack([turned.real, turned.imag]), np.arange(len(rows))
    while len(borders) <= count:
        starts = borders[:-1] * size
        group = np.repeat(np.arange(len(starts)), np.diff(borders) * size)
        low = np.minimum.reduceat(plane, starts)
        width = np.maximum.reduceat(plane, starts) - low
        axis = width.argmax(axis=1)[group]
        along = (plane[np.arange(len(rows)), axis] - low[group, axis]) / np.maximum(width[group, axis], 1e-300)
        moved = np.argsort(2 * group + along)
        plane, order = plane[moved], order[moved]
        borders = np.union1d(borders, (borders[:-1] + borders[1:]) // 2)
    return rows[order].reshape(count, size, rows.shape[1]).mean(axis=1)
