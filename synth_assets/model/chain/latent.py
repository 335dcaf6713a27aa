"""A measure's normal score under the chain: a linear guess, trees for what it misses, and noise shaped by a tree."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from synth_assets.model.chain.guess import Guess, fit_guess
from synth_assets.model.chain.training import Lesson
from synth_assets.model.groups import run_ends, run_means
from synth_assets.model.marginals.scale import Scale
from synth_assets.model.sampling.block import GUESS, LOCAL, MEAN, SPREAD, Block, bin_scores
from synth_assets.model.sampling.noise import Noise, locate
from synth_assets.model.trees.boosting import boost
from synth_assets.model.trees.forest import Forest
from synth_assets.model.trees.tree import Tree, grow_tree
from synth_assets.space.compiled import kernel

REACH = 4.0
GRID = np.linspace(-REACH, REACH, 65)  # of standard normal noise, at which quantiles are tabled
KNOT_SHARES = (1 + np.tanh(np.linspace(-3.5, 3.5, 41))) / 2
LEAST_ROWS = 25
MIN_GAIN = 13.0
LEAD_GAIN = np.float32(2)  # the mean's lead over an anchor is small, so its bins are made finer
MAX_LEAVES = 128


@dataclass(frozen=True)
class ChainLatent:
    local: Guess
    guess: Guess
    forest: Forest
    spread: Guess
    tree: Tree
    slopes: np.ndarray  # by leaf, on the mean. Near 0 the leaf holds a distribution of values; near 1, of residuals
    quantiles: np.ndarray  # (leaves, GRID)
    anchor: tuple[str, Scale] | None = (
        None  # a variable that this one lies close to, and from which leaves then measure
    )

    @cached_property
    def features(self) -> set[int]:
        own = self.forest.features | self.tree.features
        return own | self.local.inputs | self.guess.inputs | self.spread.inputs

    def draw(self, block: Block, noise: Noise, rng: np.random.Generator) -> np.ndarray:
        mean = self.guess.apply(block)
        if LOCAL in self.features:
            bin_scores(self.local.apply(block), block.bins[LOCAL])
        bin_scores(mean, block.bins[GUESS])
        self.forest.add_to(mean[None], block.bins)
        if SPREAD in self.features:
            bin_scores(self.spread.apply(block), block.bins[SPREAD])
        if self.anchor:
            near = anchor_scores(self.anchor[1], block.values[self.anchor[0]])
            bin_scores(LEAD_GAIN * (mean - near), block.bins[MEAN])
            mean = near
        else:
            bin_scores(mean, block.bins[MEAN])
        leaf = self.tree.find(block.bins)
        return _shape(mean, leaf, noise.normals(block, rng), self.slopes, self.quantiles)


def anchor_scores(scale: Scale, values: np.ndarray) -> np.ndarray:
    scores = np.empty(len(values), np.float32)
    scale.apply(values, np.empty(len(values), np.uint8), scores)
    return scores


def fit_latent(
    lesson: Lesson,
    untied: np.ndarray,
    local: Guess,
    local_seen: np.ndarray,
    anchors: Mapping[str, tuple[Scale, np.ndarray]],
    rng: np.random.Generator,
) -> ChainLatent:
    """`untied` is the lesson's target with each tie spread over the interval that it stands for.

    `anchors` are variables that this one often equals, with its own scale and their values. When it does not, it may
    still lie just beside one, in a ridge that residuals from the mean would blur. The sharpest fit is kept.
    """
    guess, fitted, _ = fit_guess(lesson)
    scratch = {LOCAL: local_seen, GUESS: fitted}
    no_ramps = np.empty((0, 1, len(fitted)), np.float32)
    boosted = boost(lesson.binned(scratch), lesson.target, fitted[None], no_ramps, rng, min_group=lesson.min_group)
    mean = boosted.fitted[0].astype(float)
    miss = np.sqrt(np.abs(untied - mean))
    spread, scratch[SPREAD], _ = fit_guess(lesson, (miss - miss.mean()) / (miss.std() + 1e-9) * 2)

    def fit_leaves(base: np.ndarray, anchor: tuple[str, Scale] | None) -> tuple[float, ChainLatent]:
        def slope(rows: np.ndarray) -> float:
            return 1.0 if anchor else _slope(base[rows], untied[rows])

        def residuals(rows: np.ndarray) -> np.ndarray:
            return untied[rows] - slope(rows) * base[rows]

        tree, members = grow_tree(
            lesson.binned(scratch | {MEAN: LEAD_GAIN * (mean - base) if anchor else mean}),
            lambda rows: _moments(residuals(rows)),
            least=round(LEAST_ROWS * lesson.caution),
            min_gain=MIN_GAIN * np.sqrt(lesson.rows_per_unit),
            max_leaves=MAX_LEAVES,
            min_group=lesson.min_group,
        )
        group = round(lesson.min_group * lesson.caution)
        quantiles = np.array(
            [normal_quantiles(residuals(rows), lesson.units[rows], min_group=group) for rows in members], np.float32
        )
        entropy = np.log(np.diff(quantiles) + 1e-4) @ np.diff(ndtr(GRID)) @ [len(rows) for rows in members]
        slopes = np.array([slope(rows) for rows in members], np.float32)
        return entropy, ChainLatent(local, guess, boosted.forest, spread, tree, slopes, quantiles, anchor)

    fits = [
        fit_leaves(anchor_scores(scale, values).astype(float), (name, scale))
        for name, (scale, values) in anchors.items()
    ]
    return min([fit_leaves(mean, None), *fits], key=lambda fit: fit[0])[1]


def normal_quantiles(values: np.ndarray, units: np.ndarray, *, min_group: int) -> np.ndarray:
    """Quantiles at GRID, through the means of runs of `min_group` units or more, and straight on past the last."""
    order = values.argsort()
    ends = run_ends(units[order], np.rint(KNOT_SHARES * len(values)).astype(np.int64), min_group)
    if len(ends) < 2:
        return values.mean() + values.std() * GRID
    knots, at = (
        run_means(values[order], ends)[0],
        run_means(ndtri((np.arange(len(values)) + 0.5) / len(values)), ends)[0],
    )
    return extended(GRID, at, knots)


def extended(x: np.ndarray, at: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Linear interpolation that goes on past both ends, at the slope of the outer few knots."""
    inner = min(2, len(at) - 1)
    low, high = ((knots[end] - knots[near]) / (at[end] - at[near]) for end, near in ((0, inner), (-1, -1 - inner)))
    return np.interp(x, at, knots) + low * np.minimum(x - at[0], 0) + high * np.maximum(x - at[-1], 0)


@kernel
def _slope(mean: np.ndarray, target: np.ndarray) -> float:
    centred = mean - mean.mean()
    return min(max((centred * target).sum() / ((centred * centred).sum() + 1e-9), 0.0), 1.2)


@kernel
def _moments(values: np.ndarray) -> np.ndarray:
    """Legendre polynomials of the ranks, which tell distributions apart by place, spread and skew (Neyman 1937)."""
    out = np.empty((len(values), 3), np.float32)
    for rank, row in enumerate(values.argsort()):
        u = (2 * rank + 1) / len(values) - 1
        out[row, 0], out[row, 1], out[row, 2] = (
            3**0.5 * u,
            5**0.5 * (3 * u * u - 1) / 2,
            7**0.5 * (5 * u * u - 3) * u / 2,
        )
    return out


@kernel
def _shape(
    mean: np.ndarray, leaf: np.ndarray, noise: np.ndarray, slopes: np.ndarray, quantiles: np.ndarray
) -> np.ndarray:
    entry, steps, table = np.empty_like(leaf), quantiles.shape[1] - 1, quantiles.ravel()
    for i in range(len(mean)):
        step, noise[i] = locate(noise[i], np.float32(-REACH), np.float32(steps / 2 / REACH), steps)
        entry[i] = leaf[i] * np.uint32(steps + 1) + step
    for i in range(len(mean)):
        low, high = table[entry[i]], table[entry[i] + np.uint32(1)]
        mean[i] = slopes[leaf[i]] * mean[i] + low + noise[i] * (high - low)
    return mean
