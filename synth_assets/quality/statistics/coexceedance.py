"""Co-exceedance: the chance that two columns are both in their tails, given that one is (χ of Coles et al. 1999)."""

import numpy as np
from numpy.typing import ArrayLike

from synth_assets.quality.statistics.noise import share_noise

TAIL = 0.05


def coexceedance(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the upper tails of each pair of columns: χ, and the number of tail rows that it rests on.

    Rows tied at the 95th percentile share what is left of the tail, which is the mean over all ways of breaking the
    tie. A hard cut would make a count's tail jump between samples from 5% of the rows to none.
    """
    present = ~np.isnan(values)
    weights = np.zeros(values.shape, order="F")
    for weight, column, held in zip(weights.T, values.T, present.T, strict=True):
        if held.any():
            cut = np.quantile(column[held], 1 - TAIL, method="inverted_cdf")
            above, tied = column > cut, column == cut
            weight[:] = above + tied * (TAIL * held.sum() - above.sum()) / tied.sum()
    in_tail = weights.T @ present
    rows = (in_tail + in_tail.T) / 2
    return weights.T @ weights / np.where(rows > 0, rows, 1), rows


def coexceedance_noise(chi: np.ndarray, n: ArrayLike, m: ArrayLike, risk: float) -> np.ndarray:
    """For tails of `n` and `m` rows. Ranks fix each tail's size, so the variance is a share's, times 1 - χ/2."""
    gain = 1 - chi / 2
    return share_noise(chi.clip(0, 1), n / gain, m / gain, risk)
