"""What may be published about groups of real rows: which groups, and how exactly."""

import numpy as np

from synth_assets.model.groups import has_group
from synth_assets.model.marginals.marginal import protected_ends
from synth_assets.tables.pooling import units_per_level

ROUND_NUMBERS = (1, 2, 5, 10)


def publishable(groups: np.ndarray, units: np.ndarray, size: int, min_group: int) -> np.ndarray:
    """Which of `size` groups may be shown, given each row's group and unit.

    A total less the groups shown is the rest, so the rest must be large enough too: where it is not, the smallest
    group joins it (secondary suppression).
    """
    counts = units_per_level(groups, units, size)
    shown = counts >= min_group
    rest = units[~shown[groups]]
    if shown.any() and len(rest) and not has_group(rest, min_group):
        shown[np.flatnonzero(shown)[counts[shown].argmin()]] = False
    return shown


def rounded_counts(groups: np.ndarray, units: np.ndarray, size: int, min_group: int) -> np.ndarray:
    """Rows per group, to the nearest multiple of `min_group`; 0 for a group of fewer units.

    Two groups of different tables can differ by one row. Rounded counts do not show it.
    """
    rows = np.bincount(groups, minlength=size)
    rounded = (rows + min_group // 2) // min_group * min_group
    return np.where(units_per_level(groups, units, size) >= min_group, rounded, 0)


def rounded_means(groups: np.ndarray, units: np.ndarray, values: np.ndarray, size: int, min_group: int) -> np.ndarray:
    """Each group's mean over the rows that have a value; NaN where it may not be shown.

    A mean over n units is rounded to at least 1/n of the standard deviation. That is far below its sampling error,
    yet it blurs the group's total by as much as one unit adds to it, so subtracting totals isolates nobody.
    """
    held = ~np.isnan(values)
    groups, units, values = groups[held], units[held], values[held]
    shown = publishable(groups, units, size, min_group)
    means = np.full(size, np.nan)
    if shown.any():
        exact = np.bincount(groups, values, size)[shown] / np.bincount(groups, minlength=size)[shown]
        spread = values.std()
        steps = round_step(spread / units_per_level(groups, units, size)[shown]) if spread > 0 else None
        means[shown] = exact if steps is None else round_to(exact, steps)
    return means


def round_step(least: np.ndarray | float) -> np.ndarray:
    """The smallest of 1, 2 and 5 times a power of ten that is at least `least`."""
    power = 10.0 ** np.floor(np.log10(least))
    return power * np.take(ROUND_NUMBERS, np.searchsorted(ROUND_NUMBERS, least / power), mode="clip")


def round_to(values: np.ndarray | float, steps: np.ndarray | float) -> np.ndarray:
    """The nearest multiples of round steps, with no binary fuzz: 0.3, not 0.30000000000000004."""
    inverse = np.rint(1 / np.minimum(steps, 1))
    multiples = np.rint(values / steps)
    return np.where(inverse > 1, multiples / inverse, multiples * steps)


def within_ends(values: np.ndarray, units: np.ndarray, min_group: int) -> np.ndarray:
    """A measure clipped to its protected ends, so that no statistic of it gives away an extreme.

    Infinite values become NaN, as do all where too few units have one.
    """
    held = np.isfinite(values)
    if not has_group(units[held], min_group):
        return np.full(len(values), np.nan)
    return np.where(held, np.clip(values, *protected_ends(values, units, min_group)), np.nan)
