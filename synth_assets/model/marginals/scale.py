"""A column's values as predictors see them: a bin for trees to split on, and a normal score for regressions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from synth_assets.model.marginals.marginal import Marginal
from synth_assets.space.compiled import kernel

MAX_SCORE, MAX_SMOOTH_SCORE = 4.0, 5.5
MIN_NORMALITY = 0.9
HEAVY_SHARE = 0.1  # a point mass this heavy has no say in how the other values are straightened
CHUNK = 1024  # rows that stay in the first-level cache through a search
MAX_MEASURE_BINS = 126
MAX_LABEL_BINS = 255
OWN_BIN_SHARE = 0.02  # a point mass this heavy shares its bin with no other value


@dataclass(frozen=True)
class Scale:
    """Interval 0 is null's. Interval i starts at `edges[i]` with the score `scores[i]`, which rises by `slopes[i]`."""

    edges: np.ndarray  # padded with NaN to a power of two
    bins: np.ndarray
    scores: np.ndarray
    slopes: np.ndarray

    @property
    def width(self) -> int:
        return int(self.bins.max()) + 1

    def apply(self, values: np.ndarray, bins: np.ndarray, scores: np.ndarray) -> None:
        _apply(values, self.edges, self.bins, self.scores, self.slopes, bins, scores)


def normal_score(share: np.ndarray) -> np.ndarray:
    return ndtri(share).clip(-MAX_SCORE, MAX_SCORE)


@dataclass(frozen=True)
class Straightening:
    """A rising map from values to scores that are about standard normal."""

    apply: Callable[[np.ndarray], np.ndarray]
    normality: float  # the correlation of smooth scores with normal ones; 0 for ranks


def straighten(marginal: Marginal) -> Straightening:
    """The values or their logarithms, standardised, if either is near normal; else normal scores of their ranks.

    Ranks stretch each column in its own way wherever it is sparse, which bends ratios and differences between columns.
    """

    def ranks(x: np.ndarray) -> np.ndarray:
        return normal_score((marginal.below(x) + marginal.cdf(x)) / 2)

    masses, shares = marginal.point_masses()
    spread = marginal.quantile((np.arange(400) + 0.5) / 400)
    spread = spread[~np.isin(spread, masses[shares > HEAVY_SHARE])]
    if len(spread) < 120 or spread[0] == spread[-1]:
        return Straightening(ranks, 0.0)
    curves: list[Callable[[np.ndarray], np.ndarray]] = [lambda x: (x - spread[0]) / (spread[-1] - spread[0])]
    if spread[0] > 0 <= marginal.low:
        curves.append(lambda x: np.log(np.maximum(x, marginal.low or spread[0] / 2)))
    normal = ranks(spread)
    normality, curve = max(((float(np.corrcoef(c(spread), normal)[0, 1]), c) for c in curves), key=lambda pair: pair[0])
    if not normality > MIN_NORMALITY:
        return Straightening(ranks, 0.0)
    centre, gain = curve(spread).mean(), normal.std() / curve(spread).std()
    return Straightening(
        lambda x: (normal.mean() + gain * (curve(x) - centre)).clip(-MAX_SMOOTH_SCORE, MAX_SMOOTH_SCORE), normality
    )


def measure_scale(marginal: Marginal, bins: int) -> Scale:
    masses, shares = marginal.point_masses()
    masses = masses[shares >= OWN_BIN_SHARE]
    spread = max(min(bins, MAX_MEASURE_BINS) - 2 * len(masses) - 2, 4)
    grid = np.union1d(np.linspace(0, 1, spread // 2), ndtr(np.linspace(-3.6, 3.6, spread // 2)))
    edges, step = marginal.quantile(grid), marginal.step
    if step:  # half-way between values, out of reach of rounding error
        edges = np.unique(np.concatenate([np.rint(edges / step), np.rint(masses / step), np.rint(masses / step) + 1]))
        edges, first = (edges - 0.5) * step, edges * step
        last = np.append(first[1:] - step, first[-1])
    else:
        edges = first = np.unique(np.concatenate([edges, masses, np.nextafter(masses, np.inf)]))
        last = np.append(np.nextafter(first[1:], -np.inf), first[-1])

    score = straighten(marginal).apply
    slopes = np.divide(
        score(last) - score(first), last - first, out=np.zeros(len(first)), where=last - first > step / 2
    )
    scores = score(first) - slopes * (first - edges)
    # Values below the protected range, which the real table has, fall in the first bin.
    return _padded(
        np.concatenate([[np.nan, -np.inf], edges]),
        np.concatenate([[0, 1], np.arange(len(edges)) + 1]),
        np.concatenate([[0, score(first[:1])[0]], scores]),
        np.concatenate([[0, 0], slopes]),
    )


def label_scale(order: np.ndarray, shares: np.ndarray) -> Scale:
    """For levels that are null, 0, 1 and so on, with these shares, lined up in `order`."""
    middle, bins = np.empty(len(order)), np.empty(len(order))
    middle[order] = np.cumsum(shares[order]) - shares[order] / 2
    bins[order] = np.arange(len(order)) * min(1, MAX_LABEL_BINS / len(order))
    edges = np.concatenate([[np.nan, -np.inf], np.arange(1, len(order) - 1) - 0.5])[: len(order)]
    return _padded(edges, bins, normal_score(middle.clip(0, 1)), np.zeros(len(order)))


def _padded(edges: np.ndarray, bins: np.ndarray, scores: np.ndarray, slopes: np.ndarray) -> Scale:
    padding = np.full(max(1 << (len(edges) - 1).bit_length(), 4) - len(edges), np.nan)
    return Scale(np.append(edges, padding), bins.astype(np.uint8), scores.astype(np.float64), slopes.astype(np.float64))


@kernel
def _apply(
    values: np.ndarray,
    edges: np.ndarray,
    bin_of: np.ndarray,
    score_at: np.ndarray,
    slopes: np.ndarray,
    bins: np.ndarray,
    scores: np.ndarray,
) -> None:
    # A binary search with the rows as the inner loop has no branch to mispredict. NaN is never past an edge.
    found = np.empty(CHUNK, np.uint32)
    for start in range(0, len(values), CHUNK):
        own, own_bins, own_scores = values[start : start + CHUNK], bins[start:], scores[start:]
        stride = np.uint32(len(edges) // 4)
        for i in range(len(own)):  # the first two levels compare with constants, and vectorise
            past = (
                np.uint32(own[i] >= edges[stride])
                + np.uint32(own[i] >= edges[2 * stride])
                + np.uint32(own[i] >= edges[3 * stride])
            )
            found[i] = past * stride
        while stride > 1:
            stride = np.uint32(stride // 2)
            for i in range(len(own)):
                found[i] += stride if own[i] >= edges[found[i] + stride] else np.uint32(0)
        for i in range(len(own)):
            k = found[i]
            rise = slopes[k] * (own[i] - edges[k])
            own_bins[i], own_scores[i] = bin_of[k], score_at[k] + (rise if rise == rise else 0.0)
