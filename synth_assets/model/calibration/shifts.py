"""What a body's latent score needs added: for zones and classes, then for joint extremes, then for correlations."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from synth_assets.model.calibration.drift import Compared, class_groups, find_drift, tail_groups
from synth_assets.model.calibration.slopes import find_slopes
from synth_assets.model.chain.guess import Guess
from synth_assets.model.chain.latent import ChainLatent
from synth_assets.model.chain.training import Training
from synth_assets.model.sampling.block import SCRATCH, Block
from synth_assets.model.sampling.body import Body
from synth_assets.model.sampling.noise import Noise

WILD_SHARE = 0.01
SCORES = np.linspace(-3, 3, 25)  # a value is extreme by as much as its normal score lies beyond 1 or -1
NUDGE = 0.2  # of a latent score, to see how values respond


@dataclass(frozen=True)
class BodyDraw:
    """A body's scores in the trial, of which `rows` count, beside its values in the source's `real_rows`."""

    body: Body
    trial: Block
    rows: np.ndarray
    scores: np.ndarray
    training: Training
    real_rows: np.ndarray
    real: np.ndarray  # of all rows
    rng: np.random.Generator

    def shifts(self, zones: np.ndarray | None, *, slopes: bool) -> Iterator[Guess]:
        """Each is found with those before it in place."""
        finders = [lambda draw: draw._for_classes(zones)]
        if isinstance(self.body.latent, ChainLatent):
            finders += [BodyDraw._for_extremes, BodyDraw._for_correlations] if slopes else [BodyDraw._for_extremes]
        draw = self
        for find in finders:
            if shift := find(draw):
                draw = replace(draw, scores=draw.scores + shift.apply(self.trial))
                yield shift

    @property
    def _features(self) -> list[int]:
        return sorted(f for f in self.body.latent.features if f >= SCRATCH) if self.body.latent else []

    def _compared(self, statistic: Callable[[np.ndarray], np.ndarray]) -> Compared:
        below, drawn, above = (
            statistic(self.body.values(self.trial, self.scores + np.float32(way * NUDGE), self.rng)[self.rows])
            for way in (-1, 0, 1)
        )
        real, response = statistic(self.real[self.real_rows]), (above - below) / (2 * NUDGE)
        return Compared(self.training, self.real_rows, real, self.trial, self.rows, drawn, response)

    def _for_classes(self, zones: np.ndarray | None) -> Guess | None:
        # Wild values, such as a meter left on for a day, would own the means of the zones that they happen to lie in.
        low, inner_low, inner_high, high = self.body.marginal.quantile(np.array([0, WILD_SHARE, 1 - WILD_SHARE, 1]))
        reach = inner_high - inner_low
        tamed = self._compared(lambda values: values.clip(max(low, inner_low - reach), min(high, inner_high + reach)))
        return find_drift(tamed, zones, class_groups(self.training, self._features))

    def _for_extremes(self) -> Guess | None:
        """A gap wider than the step's own noise comes from earlier steps. Closing it would break a tight relation."""
        quantiles = np.quantile(self.real[np.isfinite(self.real)], ndtr(SCORES))
        excess = self._compared(lambda values: np.interp(values, quantiles, SCORES - SCORES.clip(-1, 1)))
        first, second = (self.body.scores(self.trial, Noise(0), self.rng)[self.rows] for _ in range(2))
        noise = float((first - second).std() / np.sqrt(2))
        return find_drift(excess, None, tail_groups(self.training, self._features), most=noise)

    def _for_correlations(self) -> Guess | None:
        slopes = find_slopes(self._compared(np.asarray), [f for f in self._features if f in self.training.tails])
        return slopes and slopes.times(float(self.scores[self.rows].std()))
