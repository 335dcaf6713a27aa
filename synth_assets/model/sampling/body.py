"""The body of a measure: its values outside nulls, point masses and formulas, from a latent normal score."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from synth_assets.model.chain.guess import Guess
from synth_assets.model.chain.latent import ChainLatent, extended
from synth_assets.model.copulas.copula import CopulaLatent
from synth_assets.model.marginals.marginal import Marginal
from synth_assets.model.rules.rule import class_numbers
from synth_assets.model.sampling.block import Block
from synth_assets.model.sampling.noise import Noise, locate
from synth_assets.space.compiled import kernel, new_key, random_bits

REACH = 6.0  # of the latent score
STEPS = 4096
CALIBRATION_SCORES = np.linspace(-3.2, 3.2, 97)
CLASS_PRIOR_UNITS = 10  # a class this large lies half-way between its own marginal and what the pooled fit gives it
LEAST_ROWS = 8  # of a class in a trial, to calibrate it by


@dataclass(frozen=True)
class Body:
    marginal: Marginal
    latent: ChainLatent | CopulaLatent | None  # None for plain noise
    couplings: tuple[tuple[int, float], ...] = ()  # a feature, and the slope that the user imposes on it
    drift: Guess | None = None  # what brings groups' means, and correlations, back to the source's
    class_column: str | None = None
    classes: tuple[tuple[Marginal, float] | None, ...] = ()  # each one's own marginal and its weight, if it has a group
    calibration: np.ndarray | None = (
        None  # quantiles of the drawn scores: a row for each class, and the pooled one last
    )

    @property
    def features(self) -> set[int]:
        coupled = {feature for feature, _ in self.couplings}
        return coupled.union(self.latent.features if self.latent else (), self.drift.inputs if self.drift else ())

    @cached_property
    def _table(self) -> np.ndarray:
        """(classes, STEPS, 2): the value at the start of each step of the latent score, and its rise over the step."""
        pooled = _tabulate(self.marginal, None if self.calibration is None else self.calibration[-1])
        tables = [pooled] * max(len(self.classes), 1)
        for k, own in enumerate(self.classes):
            if own and self.calibration is not None:
                marginal, weight = own
                shrunk = pooled[:, 0].clip(marginal.low, marginal.high)
                tables[k] = weight * _tabulate(marginal, self.calibration[k])
                tables[k] += (1 - weight) * np.column_stack([shrunk, np.diff(shrunk, append=shrunk[-1])])
        return np.array(tables)

    def scores(self, block: Block, noise: Noise, rng: np.random.Generator) -> np.ndarray:
        scores = self.latent.draw(block, noise, rng) if self.latent else noise.normals(block, rng)
        if self.drift:
            scores += self.drift.apply(block)
        for feature, slope in self.couplings:
            scores = (scores + np.float32(slope) * block.scores[feature]) / np.float32(np.hypot(1, slope))
        return scores

    def _class_numbers(self, block: Block) -> np.ndarray:
        if self.class_column is None:
            return np.zeros(len(block), np.uint32)
        return class_numbers(block.values[self.class_column], len(self.classes))

    def values(self, block: Block, scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        heaping, ends = self.marginal.heaping, (self.marginal.low, self.marginal.high)
        return _values(
            scores,
            self._class_numbers(block),
            self._table,
            heaping.per_unit,
            heaping.grains,
            heaping.shares,
            *ends,
            new_key(rng),
        )

    def calibrated(self, scores: np.ndarray, block: Block, rows: np.ndarray) -> Body:
        """The body that turns scores distributed as those of `rows` into its marginal, or into each class's own."""
        calibration = np.array([_knots(scores[rows])] * (len(self.classes) + 1))
        number = self._class_numbers(block)
        for k, own in enumerate(self.classes):
            if own and len(drawn := scores[rows & (number == k)]) >= LEAST_ROWS:
                calibration[k] = _knots(drawn)
        return replace(self, calibration=calibration)


def class_weight(units: int) -> float:
    """Of a class's own marginal, against what the pooled fit gives it. A large class keeps its point masses whole."""
    return 1.0 if units >= 10 * CLASS_PRIOR_UNITS else units / (units + CLASS_PRIOR_UNITS)


def _knots(scores: np.ndarray) -> np.ndarray:
    found = np.interp(ndtr(CALIBRATION_SCORES) * len(scores) - 0.5, np.arange(len(scores)), np.sort(scores))
    return found + CALIBRATION_SCORES * 1e-4  # strictly rising


def _tabulate(marginal: Marginal, knots: np.ndarray | None) -> np.ndarray:
    edges = np.linspace(-REACH, REACH, STEPS + 1)
    shares = ndtr(edges if knots is None else extended(edges, knots, CALIBRATION_SCORES))
    values = marginal.quantile(shares)
    # A step that crosses a gap in the marginal stays on one side of it.
    gaps = marginal.shares[1:][(np.diff(marginal.shares) == 0) & (np.diff(marginal.values) > 0)]
    crosses = np.diff(np.searchsorted(gaps, shares, side="right")) > 0
    starts = np.where(crosses, marginal.quantile((shares[:-1] + shares[1:]) / 2), values[:-1])
    return np.column_stack([starts, np.where(crosses, 0, np.diff(values))])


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
