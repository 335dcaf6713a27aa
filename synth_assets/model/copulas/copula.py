"""A measure's normal score under a copula: mean(class, place) + scale(class, place) × its part of one joint draw."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from synth_assets.model.chain.guess import Guess
from synth_assets.model.copulas.families import Family, correlate
from synth_assets.model.rules.rule import class_numbers
from synth_assets.model.sampling.block import Block
from synth_assets.model.sampling.noise import Noise
from synth_assets.space.compiled import kernel
from synth_assets.space.field import Field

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
        """The joint draw, and below it, where the block has a field, fields that are correlated alike."""
        size = self.correlations.shape[1]
        joint = np.zeros((2 * size if isinstance(block.field, Field) else size, len(block)), np.float32)
        for stream, row in enumerate(joint[size:]):
            cast(Field, block.field).blend(row, -1 - stream, 1.0)
        if self.class_column is None:
            joint[:size] = self.family.draw(self._factors[0], len(block), rng)
            correlate(joint[size:], self._factors[0][: len(joint) - size])
            return joint
        number = class_numbers(block.values[self.class_column], len(self.correlations))
        for k in np.unique(number):
            rows = np.flatnonzero(number == k)
            fields = joint[size:].take(rows, axis=1)
            correlate(fields, self._factors[k][: len(fields)])
            joint[:, rows] = np.vstack([self.family.draw(self._factors[k], len(rows), rng), fields])
        return joint


@dataclass(frozen=True)
class CopulaLatent:
    index: int  # in the joint draw
    mean: Guess
    deviation: float
    variance_ratio: Guess

    @property
    def features(self) -> set[int]:
        return self.mean.inputs | self.variance_ratio.inputs

    def draw(self, block: Block, noise: Noise, rng: np.random.Generator) -> np.ndarray:
        assert block.joint is not None
        share = noise.field_share if isinstance(block.field, Field) else 0.0
        own, shared = block.joint[self.index], block.joint[self.index + len(block.joint) // 2 if share else self.index]
        weights = self.deviation * np.sqrt([1 - share, share], dtype=np.float32)
        return _shift_and_scale(self.mean.apply(block), self.variance_ratio.apply(block), own, shared, weights)


@kernel
def _shift_and_scale(
    mean: np.ndarray, ratio: np.ndarray, own: np.ndarray, shared: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    own_weight, shared_weight, low, high = (
        weights[0],
        weights[1],
        np.float32(VARIANCE_RATIOS[0]),
        np.float32(VARIANCE_RATIOS[1]),
    )
    for i in range(len(mean)):
        mean[i] += np.sqrt(min(max(ratio[i], low), high)) * (own_weight * own[i] + shared_weight * shared[i])
    return mean
