"""COPOD: a row's score is the sum over columns of −log(tail probability) under the empirical copula.

Li, Zhao, Botta, Ionescu and Hu (2020), "COPOD: Copula-Based Outlier Detection". Tails are chosen as PyOD chooses them.
"""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Tails:
    """One column of the reference."""

    values: np.ndarray  # distinct, ascending
    below: np.ndarray  # rows less than each value, then all rows
    skew: float  # its sign
    typical: float = 0.0  # the reference's mean surprise, which a missing value gets so that it is neutral

    def surprise(self, x: np.ndarray, *, in_reference: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each value's term of the score, and whether it lies in the upper tail.

        A value from outside counts as if it alone had joined the reference, so no other row changes its score.
        """
        joined = int(not in_reference)
        place = np.searchsorted(self.values, x)
        tied = self.values.take(place, mode="clip") == x
        rows = self.below[-1]
        lower = np.log((rows + joined) / np.maximum(self.below[place + tied] + joined, 1))
        upper = np.log((rows + joined) / np.maximum(rows - self.below[place] + joined, 1))
        skewed = lower * (self.skew <= 0) + upper * (self.skew >= 0)
        return np.where(np.isnan(x), self.typical, np.maximum(skewed, (lower + upper) / 2)), upper > lower


def fit_tails(column: np.ndarray) -> Tails | None:
    """None for a column with no finite value."""
    finite = column[np.isfinite(column)]
    if not len(finite):
        return None
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    centred = finite - finite.mean()
    centred /= np.abs(centred).max() or 1.0
    skew = np.sign((centred * centred) @ centred) if len(values) > 1 else 0.0
    tails = Tails(values, np.append(0, counts.cumsum()), float(skew))
    return replace(tails, typical=float(np.average(tails.surprise(values, in_reference=True)[0], weights=counts)))
