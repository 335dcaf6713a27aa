"""Microaggregation: near points become one dot at their mean, so that a map or scatter plot shows no single row."""

import numpy as np

from synth_assets.quality.samples import Sample

POINTS_PER_DOT = 8  # a large table is cut to this many, or to min_group if that is more


def one_per_unit(sample: Sample, places: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
    """A row for each unit that has a place and a value: its first place, then the mean of its values, if given."""
    held = np.isfinite(places).all(axis=1) & (values is None or np.isfinite(values))
    _, first, unit = np.unique(sample.units[held], return_index=True, return_inverse=True)
    rows = places[held][first]
    if values is not None:
        rows = np.column_stack([rows, np.bincount(unit, values[held]) / np.bincount(unit)])
    return rows[first.argsort()]  # in the sample's random order again


def paired_dots(real: np.ndarray, synthetic: np.ndarray, min_group: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Dots for both tables, from equally many units, so that neither looks smoother than the other."""
    size = min(len(real), len(synthetic) or len(real), most * max(POINTS_PER_DOT, min_group))
    count = min(most, size // min_group)
    return cluster_means(real[:size], count), cluster_means(synthetic[:size], count)


def cluster_means(rows: np.ndarray, count: int) -> np.ndarray:
    """The means of `count` groups of equal size, cut again and again across the wider of the first two columns."""
    if not count or not len(rows):
        return rows[:0]
    borders = np.array([0, count])
    while len(borders) <= count:
        cuts = borders * len(rows) // count
        group = np.repeat(np.arange(len(cuts) - 1), np.diff(cuts))
        low = np.minimum.reduceat(rows[:, :2], cuts[:-1])
        width = np.maximum.reduceat(rows[:, :2], cuts[:-1]) - low
        axis = width.argmax(axis=1)[group]
        along = (rows[np.arange(len(rows)), axis] - low[group, axis]) / np.maximum(width[group, axis], 1e-300)
        rows = rows[np.argsort(2 * group + along)]
        borders = np.union1d(borders, (borders[:-1] + borders[1:]) // 2)
    cuts = borders * len(rows) // count
    return np.add.reduceat(rows, cuts[:-1]) / np.diff(cuts)[:, None]
