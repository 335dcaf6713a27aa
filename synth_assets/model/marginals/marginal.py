"""One column's distribution, as a quantile table whose every knot rests on a group of units."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import ndtr

from synth_assets.model.groups import count_units, first_run, has_group, run_ends, run_means
from synth_assets.model.marginals.heaping import Heaping, fit_heaping

# Knots are spread evenly through the middle and thicken towards the tails.
KNOT_SHARES = np.union1d(np.linspace(0, 1, 129)[1:-1], ndtr(np.linspace(-4.5, 4.5, 96)))
POINT_MASS_SHARE = 1 / 400
FENCE = 4.0  # a value this many times further from the median than the end of its group is a slip or a secret
GAP = 3.0  # a step this many times wider than the groups on both sides of it is left empty


@dataclass(frozen=True)
class Marginal:
    """A piecewise linear quantile function. A repeated value is a point mass, and a repeated share is a gap."""

    shares: np.ndarray
    values: np.ndarray
    heaping: Heaping

    @property
    def low(self) -> float:
        return float(self.values[0])

    @property
    def high(self) -> float:
        return float(self.values[-1])

    @property
    def step(self) -> float:
        """The distance between neighbouring values; 0 if they are not rounded."""
        return float(self.heaping.grains[0] / self.heaping.per_unit) if self.heaping.per_unit else 0.0

    def quantile(self, u: np.ndarray) -> np.ndarray:
        return np.interp(u, self.shares, self.values)

    def cdf(self, x: np.ndarray) -> np.ndarray:
        """The share of values that are at most x, once rounded."""
        return np.interp(x + self.step / 2, self.values, self.shares, left=0.0)

    def below(self, x: np.ndarray) -> np.ndarray:
        """The share of values that are less than x, once rounded."""
        return np.interp(self.step / 2 - x, -self.values[::-1], self.shares[::-1], left=1.0)

    def point_masses(self) -> tuple[np.ndarray, np.ndarray]:
        """Values, and the share of each."""
        flat = (np.diff(self.values) == 0) & (np.diff(self.shares) > 0)
        values, which = np.unique(self.values[:-1][flat], return_inverse=True)
        return values, np.bincount(which, np.diff(self.shares)[flat], len(values))


def fit_marginal(values: np.ndarray, units: np.ndarray, *, min_group: int, decimals: int | None) -> Marginal:
    """The marginal of the finite values, which must come from at least `min_group` units."""
    values, units = _fenced(values, units, min_group)
    starts = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    counts = np.diff(starts, append=len(values))
    apart = _gaps(values[starts], min_group)
    heavy = (counts >= POINT_MASS_SHARE * len(values)) | (apart[:-1] & apart[1:])
    heavy[[0, -1]] = True
    heavy &= count_units(np.arange(len(starts)).repeat(counts), units, len(starts)) >= min_group
    borders = np.append(starts, len(values))[apart | np.append(heavy, False) | np.append(False, heavy)]

    wanted = np.rint(KNOT_SHARES * len(values)).astype(np.int64)
    pieces = []  # the positions and values of the knots of each point mass and of each stretch between them
    for start, end in pairwise(borders):
        ends = _piece_ends(units[start:end], wanted - start, min_group)
        if len(ends):
            means, middles = run_means(values[start:end], ends)
            constant = values[start] == values[end - 1]
            pieces.append((start, end, middles + start, values[start : start + 1] if constant else means, constant))
    if not pieces:
        pieces = [(0, len(values), np.zeros(1), values.mean(keepdims=True), True)]
    shares, knots = _join(pieces)
    heaping = fit_heaping(values, ~heavy.repeat(counts), decimals=decimals, min_group=min_group)
    if heaping.per_unit:  # the ends are drawn as values, so they lie on the finest grain, and inside the range
        grain, scaled = heaping.grains[0], knots * heaping.per_unit
        if np.ceil(scaled[0] / grain - 1e-6) > np.floor(scaled[-1] / grain + 1e-6):  # no multiple lies inside
            grain, heaping = 1.0, Heaping(heaping.per_unit, np.ones(1), np.ones(1))
        low = min(np.ceil(scaled[0] / grain - 1e-6) * grain, np.rint(scaled[-1])) / heaping.per_unit
        high = max(np.floor(scaled[-1] / grain + 1e-6) * grain / heaping.per_unit, low)
        knots = knots.clip(knots[0] if pieces[0][4] else low, knots[-1] if pieces[-1][4] else high)
    return Marginal(shares, knots, heaping)


def protected_ends(values: np.ndarray, units: np.ndarray, min_group: int) -> tuple[float, float]:
    """The means of the finite values of the outermost `min_group` units at each end."""
    values, units = _fenced(values, units, min_group)
    low, high = values[: first_run(units, min_group)], values[-first_run(units[::-1], min_group) :]
    return float(low.mean().clip(low[0], low[-1])), float(high.mean().clip(high[0], high[-1]))


def _fenced(values: np.ndarray, units: np.ndarray, min_group: int) -> tuple[np.ndarray, np.ndarray]:
    """The finite values in order, and their units, without those past the fence if a group is left."""
    order = np.flatnonzero(np.isfinite(values))
    order = order[values[order].argsort(kind="stable")]
    values, units = values[order], units[order]
    tame = (values >= _fence(values, units, min_group)) & (values <= -_fence(-values[::-1], units[::-1], min_group))
    return (values[tame], units[tame]) if has_group(units[tame], min_group) else (values, units)


def _fence(values: np.ndarray, units: np.ndarray, min_group: int) -> float:
    """Below this, sorted values lie wildly far from the rest of the first group."""
    edge = values[first_run(units, min_group) - 1]
    quartile = len(values) // 4  # in a short column the group's edge is itself near the median
    reach = (
        max(values[len(values) // 2] - edge, values[-1 - quartile] - values[quartile])
        or values[-1 - len(values) // 20] - edge
    )
    return float(edge - (FENCE - 1) * max(reach, 0))


def _gaps(distinct: np.ndarray, min_group: int) -> np.ndarray:
    """For each place before, between and after the distinct values: whether it parts two clusters, or is an end."""
    places = np.arange(1, len(distinct))
    before = distinct[places - 1] - distinct[np.maximum(places - 2 * min_group, 0)]
    after = distinct[np.minimum(places - 1 + 2 * min_group, len(distinct) - 1)] - distinct[places]
    inner = (places >= min_group) & (places <= len(distinct) - min_group)
    return np.concatenate([[True], inner & (np.diff(distinct) > GAP * np.maximum(before, after)), [True]])


def _piece_ends(units: np.ndarray, wanted: np.ndarray, min_group: int) -> np.ndarray:
    """Runs of which the first and the last are the smallest that may be, since they give the piece its ends."""
    last = len(units) - first_run(units[::-1], min_group)
    inner = run_ends(units[:last], np.append(1, wanted[(wanted > 1) & (wanted < last)]), min_group)
    return np.append(inner, len(units)) if len(inner) else run_ends(units, wanted[:0], min_group)


def _join(pieces: list[tuple[int, int, np.ndarray, np.ndarray, bool]]) -> tuple[np.ndarray, np.ndarray]:
    """One table from the pieces. Rows too few to make a piece give their share to the pieces beside them."""
    total = pieces[-1][1] - pieces[0][0]
    borders = [pieces[0][0], *((a[1] + b[0]) / 2 for a, b in pairwise(pieces)), pieces[-1][1]]
    positions, knots = [], []
    for i, (_, _, middles, means, constant) in enumerate(pieces):
        # A piece's outer knots are means, so values lay beyond them too: reach a little towards its neighbours.
        room = [
            means[0] - pieces[i - 1][3][-1] if i else 0.0,
            pieces[i + 1][3][0] - means[-1] if i + 1 < len(pieces) else 0.0,
        ]
        pace = [means[1] - means[0], means[-1] - means[-2]] if len(means) > 1 else [0.0 if constant else min(room)] * 2
        reach = np.minimum(room, pace) / 2
        inner = slice(1 if i == 0 else 0, -1 if i + 1 == len(pieces) else None) if not constant else slice(0)
        positions += [borders[i], *middles[inner], borders[i + 1]]
        knots += [means[0] - reach[0], *means[inner], means[-1] + reach[1]]
    return (np.array(positions) - borders[0]) / total, np.maximum.accumulate(knots)
