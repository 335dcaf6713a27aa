"""A measure's normal score under a copula: mean(class, place) + scale(class, place) × its part of one joint draw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth_assets.model.block import Block
from synth_assets.model.families import Family
from synth_assets.model.guess import Guess
from synth_assets.model.noise import Noise
from synth_assets.model.rules.rule import class_numbers

VARIANCE_RATIOS = (0.2, 5.0)  # how far class and place may move a variance


@dataclass(frozen=True)
class Copula:
    family: Family
    correlations: np.ndarray  # (classes, d, d), of the residuals
    class_column: str | None = None

    @cached_property
    def _factors(self) -> np.ndarray:
        return np.linalg.cholesky(self.correlations).astype(np.float32)

    def draw(self, block: Block, rng: np.random.Generator) -> np.ndarray:
        if self.class_column is None:
            return self.family.draw(self._factors[0], len(block), rng)
        joint = np.empty((self.correlations.shape[1], len(block)), np.float32)
        number = class_numbers(block.values[self.class_column], len(self.correlations))
        for k in np.unique(number):
            joint[:, number == k] = self.family.draw(self._factors[k], np.count_nonzero(number == k), rng)
        return joint


@dataclass(frozen=True)
class CopulaLatent:
    index: int  # in the joint draw
    mean: Guess
    deviation: float
    variance_ratio: Guess

    @property
    def features(self) -> set[int]:
        guesses = (self.mean, self.variance_ratio)
        return {int(feature) for guess in guesses for feature in (*guess.features, *guess.labels)}

    def draw(self, block: Block, noise: Noise, rng: np.random.Generator) -> np.ndarray:
        assert block.joint is not None
        scores = np.sqrt(self.variance_ratio.apply(block).clip(*VARIANCE_RATIOS))
        scores *= block.joint[self.index]
        scores *= self.deviation
        scores += self.mean.apply(block)
        return scores
