"""The body of a measure: its values outside nulls, point masses and formulas, from a latent normal score."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from synth_assets.model.block import Block
from synth_assets.model.copula import CopulaLatent
from synth_assets.model.guess import Guess
from synth_assets.model.latent import GRID, ChainLatent, extended
from synth_assets.model.marginal import Marginal
from synth_assets.model.noise import Noise, locate
from synth_assets.model.rules.rule import class_numbers
from synth_assets.space.compiled import kernel, new_key, random_bits

REACH = 6.0  # of the latent score
STEPS = 4096
CALIBRATION_SCORES = np.linspace(-3.2, 3.2, 97)
CLASS_PRIOR_ROWS = (
    10  # a class of this many rows lies half-way between its own marginal and what the pooled fit gives it
)


@dataclass(frozen=True)
class Body:
    marginal: Marginal
    latent: ChainLatent | CopulaLatent | None  # None for plain noise
    couplings: tuple[tuple[int, float], ...] = ()  # a feature, and the slope that the user imposes on it
    drift: Guess | None = None  # what brings the means of zones and classes back to the source's
    class_column: str | None = None
    class_targets: np.ndarray | None = None  # (classes, GRID): each class's quantiles, as scores of the pooled marginal
    class_rows: np.ndarray | None = None
    calibration: np.ndarray | None = None  # (classes, 2, knots): drawn scores, and those of the marginal that they mean

    @property
    def features(self) -> set[int]:
        coupled = {feature for feature, _ in self.couplings}
        return coupled.union(self.latent.features if self.latent else (), self.drift.inputs if self.drift else ())

    @cached_property
    def _table(self) -> np.ndarray:
        """(classes, STEPS, 2): the value at the start of each step of the latent score, and its rise over the step."""
        edges = np.linspace(-REACH, REACH, STEPS + 1)
        scores = np.array(
            [edges] if self.calibration is None else [extended(edges, *knots) for knots in self.calibration]
        )
        shares, marginal = ndtr(scores), self.marginal
        values = marginal.quantile(shares)
        # A step that crosses a gap in the marginal stays on one side of it.
        gaps = marginal.shares[1:][(np.diff(marginal.shares) == 0) & (np.diff(marginal.values) > 0)]
        crosses = np.diff(np.searchsorted(gaps, shares, side="right")) > 0
        starts = np.where(crosses, marginal.quantile((shares[:, :-1] + shares[:, 1:]) / 2), values[:, :-1])
        return np.stack([starts, np.where(crosses, 0, np.diff(values))], axis=2)

    def scores(self, block: Block, noise: Noise, rng: np.random.Generator) -> np.ndarray:
        scores = self.latent.draw(block, noise, rng) if self.latent else noise.normals(block, rng)
        if self.drift:
            scores += self.drift.apply(block)
        for feature, slope in self.couplings:
            scores = (scores + np.float32(slope) * block.scores[feature]) / np.float32(np.hypot(1, slope))
        return scores

    def classes(self, block: Block) -> np.ndarray:
        if self.class_column is None or self.calibration is None:
            return np.zeros(len(block), np.uint32)
        return class_numbers(block.values[self.class_column], len(self.calibration))

    def values(self, block: Block, scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        heaping, ends = self.marginal.heaping, (self.marginal.low, self.marginal.high)
        return _values(
            scores,
            self.classes(block),
            self._table,
            heaping.per_unit,
            heaping.grains,
            heaping.shares,
            *ends,
            new_key(rng),
        )

    def calibrated(self, scores: np.ndarray, classes: np.ndarray | None) -> "Body":
        """The body that turns scores distributed as these into its marginal, or into each class's own."""

        def knots(drawn: np.ndarray) -> np.ndarray:
            found = np.interp(ndtr(CALIBRATION_SCORES) * len(drawn) - 0.5, np.arange(len(drawn)), np.sort(drawn))
            return found + CALIBRATION_SCORES * 1e-4  # strictly rising

        pooled = np.array([knots(scores), CALIBRATION_SCORES])
        if self.class_targets is None or self.class_rows is None or classes is None:
            return replace(self, calibration=pooled[None])
        calibration = np.array([pooled] * len(self.class_rows))
        if self.calibration is not None:  # a class that these rows lack keeps what it has
            calibration[self.class_rows > 0] = self.calibration[self.class_rows > 0]
        number = class_numbers(classes, len(self.class_rows))
        for k in np.flatnonzero(self.class_rows):
            if (number == k).sum() > 1:
                own, trust = knots(scores[number == k]), self.class_rows[k] / (self.class_rows[k] + CLASS_PRIOR_ROWS)
                target = np.interp(CALIBRATION_SCORES, GRID, self.class_targets[k])
                reach = np.interp(
                    ndtri(np.array([0.5, self.class_rows[k] - 0.5]) / self.class_rows[k]), GRID, self.class_targets[k]
                )
                calibration[k] = own, trust * target + (1 - trust) * extended(own, *pooled).clip(*reach)
        return replace(self, calibration=calibration)


@kernel
def _values(
    scores: np.ndarray,
    classes: np.ndarray,
    table: np.ndarray,
    per_unit: float,
    grains: np.ndarray,
    shares: np.ndarray,
    low: float,
    high: float,
    key: np.uint64,
) -> np.ndarray:
    size, flat = len(scores), table.ravel()
    out, spread, entry, along = (
        np.empty(size),
        np.empty(size, np.bool_),
        np.empty(size, np.uint32),
        np.empty(size, np.float32),
    )
    for i in range(size):
        step, along[i] = locate(scores[i], np.float32(-REACH), np.float32(STEPS / 2 / REACH), STEPS)
        entry[i] = (classes[i] * np.uint32(STEPS) + step) * np.uint32(2)
    for i in range(size):
        rise = flat[entry[i] + np.uint32(1)]
        out[i], spread[i] = flat[entry[i]] + along[i] * rise, rise > 0
    if not per_unit:
        return out
    finest = grains[0]
    if len(grains) > 1:
        grain, luck = np.full(len(out), finest), np.empty(len(out), np.float32)
        for i in range(len(out)):
            luck[i] = np.float32(np.int32(random_bits(key, i) >> np.uint64(40))) * np.float32(2.0**-24) * spread[i]
        for k in range(1, len(grains)):
            coarser, share = grains[k], np.float32(shares[k - 1])
            for i in range(len(out)):
                grain[i] = coarser if luck[i] > share else grain[i]
        for i in range(len(out)):
            heaped = np.rint(out[i] * per_unit / grain[i]) * grain[i] / per_unit
            out[i] = heaped if low <= heaped <= high else out[i]
    for i in range(len(out)):
        out[i] = np.rint(out[i] * (per_unit / finest)) * finest / per_unit + 0.0  # adding zero turns -0 into 0
    return out
