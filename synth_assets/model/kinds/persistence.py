"""Noise that persists within a site: part of it the site's own for good, and part carried from one row to the next."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri

from synth_assets.space.compiled import kernel

HOLDS = (1.0, 0.9, 0.5, 0.0)  # how far a step's first draw, and each retry after it, keeps to the site's noise


@dataclass(frozen=True)
class SiteNoise:
    """Stands in a block for the neighbourhood field. Rows come site after site, in order of time."""

    counts: np.ndarray  # of rows, by site
    persistence: np.ndarray  # (features, 3): the site's share of the variance, and the two roots of the rest's AR(2)
    key: int
    rows: np.ndarray
    hold: float = 1.0
    draws: Counter[int] = field(default_factory=Counter)
    series: dict[int, np.ndarray] = field(default_factory=dict)

    def take(self, rows: np.ndarray) -> SiteNoise:
        return replace(self, rows=self.rows[rows])

    def afresh(self, rows: np.ndarray, hold: float) -> SiteNoise:
        """For drawing these rows again from their first step."""
        return replace(self, rows=rows, hold=hold, draws=Counter())

    def blend(self, noise: np.ndarray, stream: int, share: float) -> None:
        """Each feature has two streams: one for its state and one for its body."""
        if stream not in self.series:
            rng, (own, carried, smoothed) = np.random.default_rng([self.key, stream]), self.persistence[stream // 2]
            sites = len(self.counts)
            levels = ndtri((rng.permutation(sites) + rng.uniform(1e-9, 1 - 1e-9, sites)) / sites)
            fresh, starts = rng.standard_normal(self.counts.sum()), rng.standard_normal(sites)
            wandering = _autoregress(fresh, starts, self.counts, carried, smoothed)
            self.series[stream] = (np.sqrt(own) * levels.repeat(self.counts) + np.sqrt(1 - own) * wandering).astype(
                np.float32
            )
        share *= self.hold * HOLDS[min(self.draws[stream], len(HOLDS) - 1)]
        self.draws[stream] += 1
        noise[:] = np.sqrt(1 - share) * noise + np.sqrt(share) * self.series[stream][self.rows]


@kernel
def _autoregress(noise: np.ndarray, starts: np.ndarray, counts: np.ndarray, a: float, b: float) -> np.ndarray:
    """An AR(1) with root `a`, filtered again with root `b`: standard normal from each site's first row on."""
    first, covariance = 0, 1 / (1 - a * b)
    deviation = np.sqrt(covariance * (1 + a * b) / (1 - b * b))
    for site, count in enumerate(counts):
        once = noise[first]
        twice = covariance * once + np.sqrt(max(deviation**2 - covariance**2, 0.0)) * starts[site]
        noise[first] = twice / deviation
        for row in range(first + 1, first + count):
            once = a * once + np.sqrt(1 - a * a) * noise[row]
            twice = b * twice + once
            noise[row] = twice / deviation
        first += count
    return noise


def serial_correlations(values: np.ndarray, site: np.ndarray) -> np.ndarray:
    """Each site's correlation of a value with the next, for rows in order of site and time. NaN if it has none."""
    pairs = np.flatnonzero((np.diff(site) == 0) & np.isfinite(values[1:] + values[:-1]))
    owner, sites = site[pairs], site.max(initial=-1) + 1
    counts = np.bincount(owner, minlength=sites)
    with np.errstate(invalid="ignore", divide="ignore"):
        a, b = (side - (np.bincount(owner, side, sites) / counts)[owner] for side in (values[pairs], values[pairs + 1]))
        spreads = np.bincount(owner, a * a, sites), np.bincount(owner, b * b, sites)
        varies = (counts > 2) & (np.minimum(*spreads) > 1e-12)
        return np.where(varies, np.bincount(owner, a * b, sites) / np.sqrt(spreads[0] * spreads[1]), np.nan)


def between_share(values: np.ndarray, site: np.ndarray) -> float:
    """The share of the variance that lies between the sites' means."""
    held = np.isfinite(values)
    if not held.any():
        return 0.0
    centred, owner = values[held] - values[held].mean(), site[held]
    return float((np.bincount(owner, centred) ** 2 / np.bincount(owner).clip(1)).sum() / (centred @ centred + 1e-12))
