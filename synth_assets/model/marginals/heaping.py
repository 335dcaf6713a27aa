"""Heaping: people record prices in thousands and areas in tens more often than chance would have it."""

from dataclasses import dataclass

import numpy as np

FACTORS = (2, 5, 3, 10, 25)  # from one grain to the next; 3 is for minutes and dozens
MIN_EXCESS = 5.0  # standard errors above chance
EXACT_INTEGERS = 2.0**52


@dataclass(frozen=True)
class Heaping:
    """A value is rounded to `grains[k] / per_unit`, for the first k whose `shares[k]` is above a uniform draw."""

    per_unit: float  # 10 ** decimals; 0 for values that are not rounded at all
    grains: np.ndarray
    shares: np.ndarray  # cumulative


def fit_heaping(values: np.ndarray, spread: np.ndarray, *, decimals: int | None, min_group: int) -> Heaping:
    """The finest grain is that of all values. Coarser ones are of those marked `spread`, outside any point mass."""
    if decimals is None or np.abs(values).max(initial=0) * 10.0**decimals > EXACT_INTEGERS:
        return Heaping(0.0, np.ones(1), np.ones(1))
    whole = np.rint(values * 10.0**decimals).astype(np.int64)
    grains, heaped = [int(np.gcd.reduce(whole)) or 1], [1.0]  # the share rounded to each grain or a coarser one
    whole = whole[spread]
    coarsest = np.ptp(np.quantile(whole, [0.1, 0.9])) / 8 if len(whole) else 0  # coarser would bend the distribution
    while len(whole) >= 4 * min_group:
        for factor in FACTORS:
            hits, chance = whole % (grains[-1] * factor) == 0, 1 / factor
            excess = (hits.mean() - chance) / np.sqrt(chance * (1 - chance) / len(whole))
            if excess > MIN_EXCESS and (hits.all() or grains[-1] * factor <= coarsest):
                heaped.append(min(heaped[-1], len(whole) / spread.sum() * (hits.mean() - chance) / (1 - chance)))
                grains.append(grains[-1] * factor)
                whole = whole[hits]
                break
        else:
            break
    shares = 1 - np.array([*heaped[1:], 0.0])
    return Heaping(10.0**decimals, np.array(grains, float), shares)
